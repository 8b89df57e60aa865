/* Counting a target, in total and split by CPU or task: the engine of `stat`. The main thread. */
#pragma once

#include "count/census.h"
#include "count/counts.h"
#include "count/powercap.h"

struct meter_request {
    const struct target *target; /* these three outlive the meter */
    const struct plan *plan;
    const struct machine *machine;
    enum split split;
    size_t memory_bytes;
    bool without_bpf;
    bool in_intervals;
};

struct meter {
    struct meter_request request;
    ARRAY(struct counters) sets;
    struct census census;     /* for a split by task */
    struct powercap powercap; /* for the energy events that the plan cannot count */
    struct notes notes;
    uint64_t began_ns, taken_ns, cpus_stamp;
};

/* On failure too, the caller calls meter_close(). */
bool meter_open(struct meter *meter, const struct meter_request *request, struct error *error);
/* Just before a command is released. */
void meter_start(struct meter *meter);
/* How often meter_poll() is due; 0 for never. */
uint64_t meter_period_ns(const struct meter *meter);
void meter_poll(struct meter *meter);
/* What has been counted since the start or the last call. The caller frees the counts. */
void meter_take(struct meter *meter, bool last, struct counts *counts);
/* For a command that has ended, with its times in the counts: says so if the kernel took the
 * counters from it or its children. */
void meter_note_unwatched(const struct meter *meter, struct counts *counts);
void meter_close(struct meter *meter);
