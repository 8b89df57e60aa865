/* What the BPF programs that time calls share with their loader. */
#pragma once

#include "bpf/saved_registers.h"

enum {
    CALL_MOST_FUNCTIONS = 256,
    CALL_NUMBERS = 511, /* of system calls; the one slot after them is for all others */
    CALL_MOST_COUNTERS = 6,
    CALL_STEPS = 16, /* buckets from one power of two to the next */
    CALL_BUCKETS = 40 * CALL_STEPS,
};

/* A probe's cookie is its function's slot, and these. */
enum { COOKIE_SLOT_MASK = 0xffff, COOKIE_GO = 1 << 16, COOKIE_RETURNED = 1 << 17 };
enum { COOKIE_OWN_NS_SHIFT = 32 };

struct call_reading {
    __u64 value, enabled_ns, running_ns;
};

/* Of one function or system call, on some of the CPUs. */
struct call_sums {
    __u64 count, errors, total_ns, longest_ns;
    __u64 other_hits; /* of its probes besides the first, by whichever caller */
    __u64 counted;    /* the calls that `counters` are of */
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
