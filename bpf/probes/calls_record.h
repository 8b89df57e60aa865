/* What the BPF programs that time calls share with their loader. */
#pragma once

#include "bpf/saved_registers.h"

enum {
    CALL_MOST_FUNCTIONS = 256,
    CALL_MEASURING_SLOT = CALL_MOST_FUNCTIONS - 1, /* for probes on pmutop itself */
    CALL_MOST_PROBES = 16384,
    CALL_MOST_UNDER_WAY = 32768,
    /* A system call's slot is its number, and the last is for all higher ones. As many slots follow
     * for the calls that only 32-bit programs have. */
    CALL_NUMBERS = 512,
    CALL_SYSTEM_SLOTS = 2 * CALL_NUMBERS,
    CALL_MOST_COUNTERS = 6,
    CALL_STEPS = 16, /* buckets from one power of two to the next */
    CALL_BUCKETS = 40 * CALL_STEPS,
};

enum { NO_SLOT = 0xffff };

/* A probe, as it was defined to the kernel. */
struct probe_key {
    __u64 offset;
    char path[24];
};

/* What a hit does. Several functions can end in one return, by their tail calls. */
struct probe_action {
    __u32 family, edition;
    __u32 cost_ns;
    __u16 payer;                      /* the slot that bears the cost, unless a call does */
    __u16 enters, loops, passes_loop; /* slots, or NO_SLOT */
    __u32 is_go;
    __u64 returns[CALL_MOST_FUNCTIONS / 64]; /* a bit for each slot */
};

/* A call is known by its place on the stack, so recursion, threads and coroutines need nothing
 * more. A goroutine's stack moves, so there it is the goroutine and the depth. A function that was
 * entered by a tail call has its caller's place, and the next level. */
struct call_key {
    __u64 owner, depth;
    __u32 pid, family, level, unused;
};

struct call_reading {
    __u64 value, enabled_ns, running_ns;
};

/* Of one function or system call, on some of the CPUs. */
struct call_sums {
    __u64 count, errors, total_ns, longest_ns;
    __u64 cost_ns; /* of all hits of its probes, by whichever caller */
    __u64 unkept;  /* the calls that found no room among those under way */
    __u64 counted; /* the calls that `counters` are of */
    struct call_reading counters[CALL_MOST_COUNTERS];
    __u64 buckets[CALL_BUCKETS];
};

struct call_failure {
    __u32 slot, code;
};

/* Where a bucket begins. Each is a sixteenth wider than the last, at most. */
static inline __u64 call_bucket_ns(__u32 bucket)
{
    return bucket < CALL_STEPS
               ? bucket
               : (__u64)(CALL_STEPS + bucket % CALL_STEPS) << (bucket / CALL_STEPS - 1);
}
