/* What the BPF program on an allocator's probes shares with its loader. */
#pragma once

#include "bpf/stack/keyed_record.h"

enum { ALLOCATING_PROCESSES = 32, ALLOCATION_MOST_CALLS = 1024 };

/* The slot that a probe's action enters. A probe at a return has the first bit of `returns`. */
enum allocator_call {
    FREES_FIRST,     /* of its arguments */
    SIZE_IS_FIRST,   /* malloc */
    SIZE_IS_SECOND,  /* realloc, aligned_alloc */
    SIZE_IS_PRODUCT, /* calloc */
    FILLS_FIRST,     /* posix_memalign */
    MAPS_FIRST,      /* sbrk */
    MAPS_SECOND,     /* mmap */
    MAPS_THIRD,      /* mremap */
};

/* The program adds to all but `pid`. */
struct allocating_process {
    __u64 hits, cost_ns;
    __u32 pid, lost;
};

enum { RECORD_OF_BLOCK = RECORD_OF_STACK + 1, RECORD_OF_MAPPING, RECORD_OF_FREEING };

struct allocation {
    __u64 type, time_ns, address;
    __u64 size, stack; /* not of a freeing; the stack is 0 if it found no room */
    __u32 pid, unused;
};
