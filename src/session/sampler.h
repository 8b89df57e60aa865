/* Samples a target. It is told the state that is wanted, and opens and closes what differs.
 *
 * The main thread makes all of these calls, and reads the histogram. The target, the modules and
 * the notes outlive the sampler. */
#pragma once

#include "base/notes.h"
#include "sample/pipeline.h"
#include "session/group_plan.h"

struct sampler;

/* May narrow a default target to the user's own processes. */
struct sampler *sampler_open(struct target *target, const struct sampling *sampling,
                             const struct pipeline_setup *setup, struct notes *notes,
                             struct error *error);
void sampler_close(struct sampler *sampler);

/* Renames an event that may only see user space, and fails if it cannot be sampled at all. */
bool sampler_fit_event(const struct sampler *sampler, struct event *event, struct error *error);
/* On failure, the state before it holds again. */
bool sampler_apply(struct sampler *sampler, const struct sampler_state *wanted,
                   struct error *error);
/* As the event was opened; NULL if it is not open. */
const struct perf_event_attr *sampler_attr(const struct sampler *sampler, uint16_t id);

/* Begins to sample, and lets a held command run. */
bool sampler_start(struct sampler *sampler, struct error *error);
/* Call now and then: follows tasks that inherit nothing from us, and CPUs that come and go. */
void sampler_maintain(struct sampler *sampler);
/* It changes when that has followed a change of the CPUs. */
uint64_t sampler_cpus_stamp(const struct sampler *sampler);
/* Publishes what has been sampled up to now. False if the reader must first release a batch. */
bool sampler_flush(struct sampler *sampler);
/* Hands the sink all that has been sampled, and calls `change` while nothing else reaches it. The
 * sink then hears of the target anew, as a new file needs. */
void sampler_restart_sink(struct sampler *sampler, void (*change)(void *context), void *context);
/* Closes the events for good. Their last samples come with the next flush. */
void sampler_stop(struct sampler *sampler);

struct histogram *sampler_histogram(const struct sampler *sampler);
/* Rung for each batch. */
int sampler_bell(const struct sampler *sampler);
/* How the target is followed: "cpu", "bpf", "inherit" or "thread". */
const char *sampler_method(const struct sampler *sampler);
