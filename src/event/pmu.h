/* The PMUs that sysfs describes, and the encoding of their events. One thread at a time. */
#pragma once

#include "base/error.h"
#include "event/entry.h"
#include "event/event.h"

struct pmu {
    char name[64];
    char directory[256];
    uint32_t type;
    bool core;     /* counts what a CPU executes */
    bool uncore;   /* counts for a socket, through the CPUs in `cpus` */
    bool has_cpus; /* otherwise it works on every CPU */
    struct cpus cpus;
};

struct pmus {
    ARRAY(struct pmu) list; /* sorted by name */
    size_t core_count;      /* more than 1 on a hybrid CPU */
};

/* `sysfs` is "/sys", or a tree that describes another machine. */
void pmus_load(struct pmus *pmus, const char *sysfs);
void pmus_free(struct pmus *pmus);
void pmus_each_event(const struct pmus *pmus, event_visitor *visit, void *context);

/* The length of a name without the "_N" that tells the boxes of one PMU apart. */
size_t pmu_family_length(const struct pmu *pmu);
/* For the first of them, their number; and for the others 0. */
size_t pmu_box_count(const struct pmus *pmus, const struct pmu *pmu);
/* "imc" and "uncore_imc" both name every uncore_imc_N, and "cpu" names every core PMU. */
bool pmu_answers_to(const struct pmu *pmu, const char *name);
bool pmu_has_event(const struct pmu *pmu, const char *name);

/* Applies "event=0x3c,inv" or the name of one of the PMU's events to a code. Terms that are not
 * part of the encoding (name=, period=, freq=) go to the event; they need no PMU. */
bool pmu_apply_terms(const struct pmu *pmu, const char *terms, struct event_code *code,
                     struct event *event, struct error *error);
