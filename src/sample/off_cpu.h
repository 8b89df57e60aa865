/* The producer of waits, for the events off-cpu and wall-clock: turns the BPF program's sums and
 * records into samples.
 *
 * A sample is what one thread has waited, for one cause, since the last reading. The main thread
 * opens it; while the collector runs, only the collector touches it. */
#pragma once

#include "sample/parked/parked_tasks.h"
#include "sample/pipeline.h"
#include "sample/settings.h"
#include "tasks/target.h"

struct off_cpu;

struct off_cpu_request {
    const struct event *event; /* the first */
    uint16_t ids[2];           /* each event that gets the waits */
    size_t id_count;
    const struct target *target;
    const struct sampling *sampling;
    struct parked_tasks *parked; /* is told of the processes that wait; or NULL */
};

/* Adds it to the pipeline. NULL on failure. The target and the pipeline outlive it. */
struct off_cpu *off_cpu_open(const struct off_cpu_request *request, struct pipeline *pipeline,
                             struct error *error);
/* For an edge-triggered epoll. */
int off_cpu_descriptor(const struct off_cpu *off_cpu);

/* Begins, also for the threads that are asleep, unless they are a `held` command. */
void off_cpu_start(struct off_cpu *off_cpu, const struct id_list *processes, bool held);
/* Has the stacks of all processes unwound from copies, or of one, or with 0 of none. `processes`
 * are the target's. */
void off_cpu_set_copying(struct off_cpu *off_cpu, bool all, pid_t process,
                         const struct id_list *processes);
/* The next reading is the last, and counts the waits that are under way. */
void off_cpu_stop(struct off_cpu *off_cpu, uint64_t end_ns);
/* While on, no time of the waits under way is held back, as the end of a file needs. Takes NULL. */
void off_cpu_tell_all(struct off_cpu *off_cpu, bool on);
/* The caller has stopped it, and finished the pipeline's stacks. */
void off_cpu_close(struct off_cpu *off_cpu);
