/* Samples a target: chooses how to follow it, opens its events, and runs the collector.
 *
 * The main thread makes all of these calls, and reads the histogram. The target, the modules and
 * the notes outlive the sampler. */
#pragma once

#include "base/notes.h"
#include "perf/rights.h"
#include "sample/histogram.h"
#include "sample/settings.h"
#include "tasks/target.h"

struct sampler;

/* May narrow a default target to the user's own processes. */
struct sampler *sampler_open(struct target *target, const struct sampling *sampling,
                             struct modules *modules, struct notes *notes, struct error *error);
void sampler_close(struct sampler *sampler);

/* Adds one event or one group, under the ids from `first_id` on. An event that may only see user
 * space is renamed. On failure nothing has changed. */
bool sampler_add(struct sampler *sampler, struct event *events, size_t count, uint16_t first_id,
                 struct error *error);
void sampler_drop(struct sampler *sampler, uint16_t id);
/* A paused event gives up its counter. Its group's other members pause with their leader. */
void sampler_pause(struct sampler *sampler, uint16_t id, bool paused);
/* As the event was opened; NULL if it is not open. */
const struct perf_event_attr *sampler_attr(const struct sampler *sampler, uint16_t id);
/* Opens an event again at the next lower precision. */
void sampler_lower_precision(struct sampler *sampler, uint16_t id);
bool sampler_set_stacks(struct sampler *sampler, enum stack_method stacks, struct error *error);

/* Chooses whose stacks are copied: the ranked event's, and with frame pointers for the rest, those
 * of one process, if `focus` is not 0. A failure is told once. */
bool sampler_aim_stacks(struct sampler *sampler, uint16_t ranked, pid_t focus, struct error *error);

/* Begins to sample, and lets a held command run. */
bool sampler_start(struct sampler *sampler, struct error *error);
/* Call now and then: follows a user's new processes, and CPUs that come and go. */
void sampler_maintain(struct sampler *sampler);
/* Publishes what has been sampled up to now. False if the reader must first release a batch. */
bool sampler_flush(struct sampler *sampler);
/* Closes the events for good. Their last samples come with the next flush. */
void sampler_stop(struct sampler *sampler);

struct histogram *sampler_histogram(const struct sampler *sampler);
/* Rung for each batch. */
int sampler_bell(const struct sampler *sampler);
/* How the target is followed: "cpu", "bpf", "inherit" or "thread". */
const char *sampler_method(const struct sampler *sampler);
