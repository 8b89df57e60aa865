/* How large the ring buffers are: what each kind should hold, and how they share the memory that
 * may be spent and locked. Plain values. */
#pragma once

#include "sample/settings.h"

struct ring_limits {
    size_t page_bytes;
    size_t budget_bytes;   /* for all rings; it gives way to their least sizes */
    size_t lockable_pages; /* by the kernel's rules, which give way to nothing */
};

/* Some rings that are alike: one for each CPU, or for each thread. */
struct ring_demand {
    size_t count;
    size_t wanted_bytes; /* enough for a collector that is held up */
    size_t burst_bytes;  /* wanted too, whatever the number of events */
    size_t least_bytes;  /* below this, ordinary work loses records */
    size_t record_bytes; /* of the largest, where that exceeds a page */
    size_t bytes;        /* the result: a power of two */
};

/* For this user on this machine. */
struct ring_limits ring_limits_here(const struct sampling *sampling);
struct ring_limits ring_limits_for(const struct sampling *sampling, size_t page_bytes,
                                   size_t machine_bytes);
/* An ordinary user has some KiB for each CPU, and then the limit of the process. */
size_t ring_lockable_pages(size_t page_bytes, size_t cpus, size_t kib_per_cpu, size_t limit_bytes);

/* Makes room in a demand for one more event. */
void ring_demand_add(struct ring_demand *demand, const struct perf_event_attr *attr,
                     size_t asked_bytes);
/* Sets each `bytes`. False if not even the smallest rings that work can be locked. */
bool ring_demands_fit(struct ring_demand *demands, size_t count, struct ring_limits limits);
size_t ring_demands_pages(const struct ring_demand *demands, size_t count, size_t page_bytes);

/* How full a ring is when it wakes the collector. */
uint32_t ring_wakeup_bytes(const struct perf_event_attr *attr, size_t ring_bytes);
enum { MOST_COPIED_BYTES_A_SECOND = 64 * 1024 * 1024 };

/* On a whole machine, how many stacks each of so many events and CPUs may copy in a second. */
uint64_t ring_stack_frequency(uint32_t stack_bytes, size_t streams);
/* How much of a stack to copy, so that a CPU's ring holds enough copies. */
uint32_t ring_stack_bytes(struct ring_limits limits, size_t cpus);
/* Or what was asked for. */
uint32_t ring_stack_bytes_here(const struct sampling *sampling);
