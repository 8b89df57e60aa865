/* Measures a target's calls of chosen functions, and its system calls. What is not measured costs
 * nothing. Its calls can be slow. One thread at a time. */
#pragma once

#include "calls/call_counters.h"
#include "calls/function_probes.h"

#define DEFAULT_MOST_COST_PCT 10.0

struct call_request {
    const struct target *target; /* these two outlive the tracer */
    const struct plan *counters;
    double most_cost_pct;
    bool held;           /* the target is a command, until call_tracer_start() */
    size_t memory_bytes; /* for its maps */
};

/* Stays where it is once open. */
struct call_tracer {
    struct code_files files;
    bool knows_files; /* of the target */
    struct call_counters counters;
    struct call_timer *function_timer, *system_timer;
    struct function_probes functions;
    size_t memory_bytes;
    uint64_t began_ns, system_began_ns;
    struct call_refusals refusals;
    struct notes notes;
};

void call_tracer_open(struct call_tracer *tracer, const struct call_request *request);
void call_tracer_close(struct call_tracer *tracer);

/* By patterns of function_search(), with commas between them. */
bool call_tracer_add_named(struct call_tracer *tracer, const char *patterns, struct error *error);
/* The function around an offset in a file that `pid` has mapped. One that is measured is stopped.
 */
bool call_tracer_toggle(struct call_tracer *tracer, const struct module *module, pid_t pid,
                        uint64_t offset, struct error *error);
void call_tracer_remove(struct call_tracer *tracer, uint32_t slot);
bool call_tracer_set_system_calls(struct call_tracer *tracer, bool on, struct error *error);

/* Counts from zero, and from now. */
void call_tracer_start(struct call_tracer *tracer);
/* Call several times a second. */
void call_tracer_maintain(struct call_tracer *tracer);
void call_tracer_read(const struct call_tracer *tracer, struct call_table *table);
