/* The functions that are being measured: their probes in each process of the target, and the watch
 * on what those cost. Setting and removing probes is slow. One thread at a time. */
#pragma once

#include "bpf/probes/calls.h"
#include "calls/call_table.h"
#include "calls/plan/function_search.h"
#include "calls/plan/probe_plan.h"
#include "calls/probe_cost.h"
#include "calls/probe_set.h"

struct probed_function {
    char *symbol;
    uint32_t slot;
    uint32_t family; /* of the set that has its probes; 0 until they are set */
    struct probe_plan plan;
    uint64_t began_ns, ended_ns; /* the second is 0 while its probes are on */
    uint64_t judged_cost_ns;     /* in all, when the present stretch of judging began */
    char sharers[192];           /* what else its figures count; or empty */
    char ending[128];            /* why it was taken off */
};

struct probe_family {
    uint32_t number, edition;
    bool is_for_settled; /* its code might be copied, so a process has it only well after its start
                          */
    struct probe_set *set;
};

/* Zeroed, but for the first four, it has none. */
struct function_probes {
    const struct target *target;
    const struct call_timer *timer; /* while there are functions */
    struct notes *notes;
    double most_cost_pct;
    bool is_held; /* the target is a command before its exec */
    struct probe_cost cost;
    ARRAY(struct probed_function) list;
    ARRAY(struct probe_family) families;
    uint32_t editions;
    uint64_t judged_ns, judged_cpu_ns, swept_ns;
    double cost_pct; /* in the last stretch that was judged */
};

/* NULL if that one is not measured. */
struct probed_function *function_probes_find(const struct function_probes *probes,
                                             const struct code_file *file, uint64_t address);
/* Plans its probes, or refuses it. */
bool function_probes_add(struct function_probes *probes, struct code_files *files,
                         const struct found_function *found, struct error *error);
/* Sets the probes of those that have been added. On failure, they are dropped. */
bool function_probes_set(struct function_probes *probes, struct error *error);
void function_probes_remove(struct function_probes *probes, uint32_t slot);
/* Call several times a second: follows new processes, and takes off what costs too much. */
void function_probes_maintain(struct function_probes *probes);
void function_probes_free(struct function_probes *probes);
