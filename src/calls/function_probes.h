/* The functions that are being measured: their probes in each process of the target, and the watch
 * on what those cost. Setting and removing probes is slow. One thread at a time. */
#pragma once

#include "calls/call_table.h"
#include "calls/probe_cost.h"
#include "calls/probe_plan.h"

struct attachment {
    pid_t pid;
    ARRAY(struct call_probe *) probes;
};

struct probed_function {
    char *symbol;
    uint32_t slot;
    struct probe_plan plan;
    ARRAY(struct attachment) attachments;
    uint64_t began_ns, ended_ns; /* the second is 0 while its probes are on */
    double judged_cost_ns;       /* in all, at the last look */
    char ending[192];            /* why it was taken off */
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
    struct id_list examined; /* the processes at the last look */
    uint64_t judged_ns, judged_cpu_ns;
    double cost_pct; /* between the last two looks */
};

/* NULL if that one is not measured. */
struct probed_function *function_probes_find(const struct function_probes *probes,
                                             const struct code_file *file, uint64_t address);
bool function_probes_add(struct function_probes *probes, struct code_files *files,
                         struct code_file *file, uint64_t address, const char *symbol,
                         struct error *error);
void function_probes_remove(struct function_probes *probes, uint32_t slot);
/* Call several times a second: follows new processes, and takes off what costs too much. */
void function_probes_maintain(struct function_probes *probes);
/* Of all its hits so far. */
double probed_function_cost_ns(const struct function_probes *probes,
                               const struct probed_function *function);
void function_probes_free(struct function_probes *probes);
