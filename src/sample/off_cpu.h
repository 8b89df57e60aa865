/* The off-cpu event: turns the BPF program's sums of waiting time into samples for the histogram.
 *
 * A sample is what one thread has waited under one stack since the last look. The main thread opens
 * it; while the collector runs, only the collector touches it. */
#pragma once

#include "maps/tracker.h"
#include "sample/histogram.h"
#include "sample/settings.h"
#include "tasks/target.h"
#include "unwind/unwind.h"

struct off_cpu;

/* Where the samples go. */
struct off_cpu_sink {
    struct tracker *tracker;
    struct unwinder *unwinder;
    struct histogram *histogram;
};

/* NULL on failure. The target and the sink's parts outlive it. */
struct off_cpu *off_cpu_open(const struct event *event, uint16_t id, const struct target *target,
                             const struct sampling *sampling, struct off_cpu_sink sink,
                             struct error *error);
void off_cpu_close(struct off_cpu *off_cpu);
uint16_t off_cpu_id(const struct off_cpu *off_cpu);
/* For an edge-triggered epoll. */
int off_cpu_descriptor(const struct off_cpu *off_cpu);

/* Begins, also for the threads that are asleep, unless they are a `held` command. */
void off_cpu_start(struct off_cpu *off_cpu, const struct id_list *processes, bool held);
/* Has one more process's stacks unwound from copies; 0 for none. Safe while the collector runs. */
void off_cpu_focus(const struct off_cpu *off_cpu, pid_t process);

/* The two halves of a round, between which the metadata is applied. The sums are read only now and
 * then, unless a batch is due. */
void off_cpu_read(struct off_cpu *off_cpu, bool batch_is_due);
/* False while a stack waits for unwind rules, and so needs the mappings of its time. */
bool off_cpu_count(struct off_cpu *off_cpu, enum unwind_haste haste);
