/* The machine's CPUs, caches and memory, as the kernel describes them. Any thread. */
#pragma once

#include "base/array.h"
#include "base/cpus.h"

struct machine_cpu {
    int cpu;
    int core; /* distinct within its die only */
    int socket, die, node;
};

/* All of the caches that are alike. A hybrid CPU has several of one level and type. */
struct machine_cache {
    int level;
    char type[16];  /* "data", "instruction" or "unified" */
    uint64_t bytes; /* of each; this and the next two are 0 if unknown */
    unsigned line_bytes, ways;
    size_t instances;
};

/* Of the first CPU. The revision is x86's stepping. On Arm the model is the part, and r1p2 is 0x12.
 */
struct machine_id {
    enum cpu_maker { MAKER_OTHER, MAKER_INTEL, MAKER_AMD, MAKER_ARM } maker;
    unsigned family, model, revision;
};

struct machine {
    struct machine_id id;
    char model[128];
    char architecture[72], kernel[72];
    bool is_virtual; /* false where that cannot be told */
    double mhz;      /* the nominal frequency, else the highest or the present one; 0 if unknown */
    struct cpus online;
    ARRAY(struct machine_cpu) cpus; /* those online, ascending */
    size_t cores, sockets, nodes;
    ARRAY(struct machine_cache) caches; /* by level */
    uint64_t memory_bytes;
};

/* `sysfs` is "/sys", or a tree that describes another machine; "proc" is looked for beside it. */
void machine_load(struct machine *machine, const char *sysfs);
struct machine_id machine_identify(const char *sysfs);
void machine_free(struct machine *machine);

/* NULL if the CPU is not online. */
const struct machine_cpu *machine_find_cpu(const struct machine *machine, int cpu);
/* The first cache that holds data at a level, or NULL. */
const struct machine_cache *machine_data_cache(const struct machine *machine, int level);
