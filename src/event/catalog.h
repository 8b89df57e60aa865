/* Every event name that this machine knows, and the parser of event lists.
 *
 * Events point into the catalog, so close it after them. One thread at a time. */
#pragma once

#include "base/notes.h"
#include "event/entry.h"
#include "event/pmu.h"
#include "event/tracepoint.h"

/* What perf's stat takes as events, though nothing counts them. */
#define TIME_EVENTS "duration_time,user_time,system_time"

/* Where the events count that do not say so themselves. */
enum event_levels { COUNT_EVERYWHERE, COUNT_IN_USER, COUNT_IN_KERNEL };

struct catalog_probe {
    int remover; /* it lasts until this is closed */
    struct probe_ids ids;
};

struct catalog {
    enum event_levels levels;
    bool takes_times; /* TIME_EVENTS parse, as events that count nothing */
    struct pmus pmus;
    struct pool parts; /* of the events that have been parsed */
    bool is_ours;      /* it describes this machine, so its events can be tried */
    bool tracefs_tried;
    int tracefs; /* opened on first use */
    int tracefs_errno;
    /* uprobe_define(), in a program that can read symbols and start processes; else NULL. */
    bool (*define_uprobe)(struct catalog *catalog, const char *place, uint64_t *id,
                          struct error *error);
    ARRAY(struct catalog_probe) probes;
    const char *command; /* that the probes are for; or NULL */
    struct notes notes;  /* on what they count */
};

/* `sysfs` is "/sys", or a tree that describes another machine. */
void catalog_open(struct catalog *catalog, const char *sysfs);
void catalog_close(struct catalog *catalog);

/* The tracefs events directory, or -1 with `tracefs_errno` set. */
int catalog_tracefs(struct catalog *catalog);
void catalog_each(struct catalog *catalog, event_visitor *visit, void *context);
const char *catalog_kind_name(enum event_kind kind);

/* Whether a trial shows that the CPU does not have an event. A lack of rights shows nothing. */
bool catalog_finds_lacking(const struct catalog *catalog, const struct event *event);

/* The few names nearest to a wrong one, comma-separated; empty if none is near. */
void catalog_suggest(struct catalog *catalog, const char *name, char *text, size_t size);

/* Appends the events of a list in perf's syntax: "cycles:u,{r01c7,cpu/event=0x3c/},sched:*".
 * A tracepoint may have a filter after it, in parentheses. */
bool catalog_parse(struct catalog *catalog, const char *text, struct event_list *list,
                   struct error *error);
/* The list, with each of its events under one more filter. The caller frees it. */
char *catalog_add_filter(const char *text, const char *filter);
