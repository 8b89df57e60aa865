/* The producer of the off-cpu event: turns the BPF program's sums of waiting time into samples.
 *
 * A sample is what one thread has waited under one stack since the last look. The main thread opens
 * it; while the collector runs, only the collector touches it. */
#pragma once

#include "sample/pipeline.h"
#include "sample/settings.h"
#include "tasks/target.h"

struct off_cpu;

/* Adds it to the pipeline. NULL on failure. The target and the pipeline outlive it. */
struct off_cpu *off_cpu_open(const struct event *event, uint16_t id, const struct target *target,
                             const struct sampling *sampling, struct pipeline *pipeline,
                             struct error *error);
/* The caller has finished the pipeline's stacks. */
void off_cpu_close(struct off_cpu *off_cpu);
/* For an edge-triggered epoll. */
int off_cpu_descriptor(const struct off_cpu *off_cpu);

/* Begins, also for the threads that are asleep, unless they are a `held` command. */
void off_cpu_start(struct off_cpu *off_cpu, const struct id_list *processes, bool held);
/* Has one more process's stacks unwound from copies; 0 for none. Safe while the collector runs. */
void off_cpu_focus(const struct off_cpu *off_cpu, pid_t process);
