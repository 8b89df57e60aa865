/* What producers yield: samples, and the metadata that tells whose they are and what was mapped.
 * Nothing in them says whether they came from a ring, a file or a BPF program. Plain values. */
#pragma once

#include "perf/abi.h"
#include "perf/module_id.h"

/* Our own last words for a chain, in the range of the kernel's context marks. Without one, it was
 * taken by frame pointers, and may have ended early. */
#define CHAIN_WHOLE ((uint64_t)-4000)
#define CHAIN_CUT ((uint64_t)-4001)
#define CHAIN_UNPROVEN ((uint64_t)-4002)

static inline bool chain_word_ends(uint64_t word)
{
    return word >= CHAIN_UNPROVEN && word <= CHAIN_WHOLE;
}

/* A mode and a context mark of our own, for frames that are no addresses, such as an interpreter's.
 * Their words come from task_history_name_frame(). */
enum { MODE_NAMED = PERF_RECORD_MISC_CPUMODE_MASK };
#define CHAIN_NAMED ((uint64_t)-3999)
/* Stands for frames that are missing in the middle of a chain. */
#define CHAIN_GAP ((uint64_t)-3998)

static inline uint32_t chain_mode_of_mark(uint64_t mark)
{
    return mark == (uint64_t)PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
           : mark == (uint64_t)PERF_CONTEXT_USER ? PERF_RECORD_MISC_USER
           : mark == CHAIN_NAMED                 ? MODE_NAMED
                                                 : PERF_RECORD_MISC_CPUMODE_UNKNOWN;
}

/* Where copying every stack would cost too much, an event is sampled twice: often for its leaves,
 * and seldom for its stacks. Each kind alone adds up to the whole. */
enum sample_part { PART_WHOLE, PART_LEAF, PART_STACK };

/* What only some samples have. */
enum sample_extra {
    HAS_ADDRESS = 1,
    HAS_LATENCY = 2,
    HAS_SOURCE = 4,
    HAS_BRANCHES = 8,
    HAS_CALLS = 16,    /* its branches are the calls that had not returned */
    HAS_STACK_TOP = 32 /* its copy only serves to tell a runtime's function, and is not unwound */
};

struct sample {
    uint64_t ip, time, period, id;
    int32_t pid, tid;
    uint32_t cpu;
    uint32_t mode;  /* PERF_RECORD_MISC_KERNEL, _USER and so on */
    uint16_t event; /* its id in the profile, which the producer sets */
    uint16_t flags; /* the record's `misc` */
    uint8_t part;
    bool precise; /* the IP is where the event happened; all else is from the interrupt after it */
    const uint64_t *chain; /* as the kernel writes it, with its context marks */
    size_t chain_length;
    const uint64_t *counters;  /* PERF_SAMPLE_READ, as `read_format` lays it out; or NULL */
    const uint32_t *raw;       /* a tracepoint's data, after their size; or NULL */
    const uint64_t *registers; /* in user space, for a 64-bit task with a copied stack; or NULL */
    uint64_t register_mask;    /* this and the next two only with registers */
    const char *stack;
    size_t stack_size;
    uint8_t extras;        /* a bit for each of the following that is set */
    uint16_t branch_event; /* that counts its branches, or 0; the producer sets it with them */
    uint64_t address, latency, source;        /* of the data; the last as perf_mem_data_src */
    const struct perf_branch_entry *branches; /* newest first */
    size_t branch_count;
};

/* The kernel gives the id -1 to a task that has lost its own. */
#define EXITING_TASK_NAME                                                                          \
    ((struct meta){.kind = META_NAME, .pid = -1, .tid = -1, .text = "[exiting]"})

enum meta_kind {
    META_MAP,
    META_DATA_MAP, /* of memory that holds no code */
    META_NAME,
    META_EXEC,
    META_FORK,
    META_EXIT,
    META_UNMAP_KERNEL_SYMBOL,
    META_JIT_CODE, /* takes the addresses of earlier code; its offset tells the two apart */
    META_SWITCH,   /* only ever handed on, to a recording */
    META_LOST,
    META_THROTTLE,
    META_CGROUP, /* the path of a process's, from then on */
};

/* Any record that is not a sample. */
struct meta {
    enum meta_kind kind;
    uint64_t time; /* 0 if the record has none */
    uint64_t id;   /* of the event that lost or was throttled */
    int32_t pid, tid;
    int32_t parent_pid, parent_tid;
    bool shared;            /* a mapping with MAP_SHARED */
    bool holds_since_start; /* a cgroup that the process has had since its last fork or exec */
    bool without_mappings;  /* a fork that only says who the parent is */
    bool keeps_mappings;    /* an exec whose own mappings may have gone untold */
    uint16_t flags, cpu;    /* of a switch: the record's `misc`, and where */
    uint64_t start, size, offset;
    struct module_identity identity;
    uint64_t generation; /* of the inode; 0 if unknown */
    uint64_t lost;
    uint64_t position; /* of its record in a file */
    const char *text;  /* a path or a name; never NULL */
};
