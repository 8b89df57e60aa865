#include "sample/ring_sizes.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/budget.h"
#include "base/file.h"
#include "perf/rights.h"

enum {
    KIB = 1024,
    /* Starting a small program takes about a KiB of records. */
    METADATA_RING = 512 * KIB,
    LEAST_METADATA_RING = 128 * KIB,
    LEAST_RING = 64 * KIB,
    RING_FOR_BURSTS = 256 * KIB,
    LARGEST_RING = 2048 * KIB,
    LARGEST_RING_OF_COPIES = 16384 * KIB,
    ASSUMED_RATE = 50000, /* of an event with a fixed period */
    PLAIN_SAMPLE_BYTES = 48,
    STACK_SAMPLE_BYTES = 300,
    BRANCH_RECORD_BYTES = 32 * 24,
    SHORTEST_COPY = 8 * KIB,
    LONGEST_COPY = 32 * KIB,
    FEWEST_COPIES = 32,
};

size_t ring_lockable_pages(size_t page_bytes, size_t cpus, size_t kib_per_cpu, size_t limit_bytes)
{
    return kib_per_cpu / (page_bytes / KIB) * cpus + limit_bytes / page_bytes;
}

struct ring_limits ring_limits_for(const struct sampling *sampling, size_t page_bytes,
                                   size_t machine_bytes)
{
    size_t share = budget_share_out(sampling->memory_bytes).ring_bytes;
    if (sampling->stacks == STACKS_OFF)
        share = MIN(share, sampling->memory_bytes / 4);
    /* Rings cannot be swapped out, so even those that were asked for leave most of the memory. */
    return (struct ring_limits){page_bytes, sampling->ring_pages ? machine_bytes / 16 : share,
                                SIZE_MAX};
}

struct ring_limits ring_limits_here(const struct sampling *sampling)
{
    size_t page_bytes = (size_t)getpagesize();
    struct ring_limits limits =
        ring_limits_for(sampling, page_bytes, (size_t)sysconf(_SC_PHYS_PAGES) * page_bytes);
    struct rlimit locked = {0};
    struct cpus online;
    cpus_online(&online);
    getrlimit(RLIMIT_MEMLOCK, &locked);
    if (!rights_lock_any_memory())
        limits.lockable_pages = ring_lockable_pages(
            page_bytes, cpus_count(&online),
            (size_t)file_read_number(0, "/proc/sys/kernel/perf_event_mlock_kb"), locked.rlim_cur);
    return limits;
}

void ring_demand_add(struct ring_demand *demand, const struct perf_event_attr *attr,
                     size_t asked_bytes)
{
    if (attr->mmap) {
        demand->wanted_bytes = METADATA_RING;
        demand->least_bytes = LEAST_METADATA_RING;
        demand->record_bytes = 2 * PATH_MAX;
        return;
    }
    size_t rate = attr->freq ? attr->sample_freq : ASSUMED_RATE;
    size_t copy_bytes = attr->sample_stack_user;
    size_t sample_bytes =
        attr->sample_type & PERF_SAMPLE_CALLCHAIN ? STACK_SAMPLE_BYTES : PLAIN_SAMPLE_BYTES;
    sample_bytes += attr->sample_type & PERF_SAMPLE_BRANCH_STACK ? BRANCH_RECORD_BYTES : 0;
    /* Half a second's worth, and of stack copies a quarter. */
    size_t more = copy_bytes ? rate * copy_bytes / 4 : rate * sample_bytes / 2;
    /* After a quiet spell the kernel has made the period tiny, and samples come in a burst. */
    if (attr->freq && attr->type != PERF_TYPE_SOFTWARE && !asked_bytes)
        demand->burst_bytes = RING_FOR_BURSTS;
    size_t largest = copy_bytes ? LARGEST_RING_OF_COPIES : LARGEST_RING;
    demand->record_bytes = MAX(demand->record_bytes, copy_bytes * 2);
    demand->least_bytes = MAX(demand->least_bytes, copy_bytes * FEWEST_COPIES);
    if (!asked_bytes)
        demand->least_bytes = MAX(demand->least_bytes, LEAST_RING);
    demand->wanted_bytes = asked_bytes ? asked_bytes : MIN(demand->wanted_bytes + more, largest);
}

size_t ring_demands_pages(const struct ring_demand *demands, size_t count, size_t page_bytes)
{
    size_t pages = 0;
    for (size_t i = 0; i < count; i++) /* each has a page for its positions */
        pages += demands[i].count * (1 + demands[i].bytes / page_bytes);
    return pages;
}

/* Halves the rings that are furthest above their least size. False if none can be. */
static bool halve_one(struct ring_demand *demands, size_t count, size_t page_bytes,
                      bool below_least)
{
    struct ring_demand *chosen = NULL;
    double most_slack = 0;
    for (struct ring_demand *demand = demands; demand < demands + count; demand++) {
        size_t floor = MAX(page_bytes, below_least ? demand->record_bytes : demand->least_bytes);
        double slack = (double)demand->bytes / (double)MAX(demand->least_bytes, LEAST_RING);
        if (demand->bytes / 2 >= floor && slack > most_slack) {
            chosen = demand;
            most_slack = slack;
        }
    }
    if (chosen)
        chosen->bytes /= 2;
    return chosen != NULL;
}

bool ring_demands_fit(struct ring_demand *demands, size_t count, struct ring_limits limits)
{
    size_t page_bytes = limits.page_bytes;
    size_t rings = 0;
    for (struct ring_demand *demand = demands; demand < demands + count; demand++) {
        size_t wanted = MAX(MAX(demand->wanted_bytes, demand->burst_bytes), demand->least_bytes);
        for (demand->bytes = page_bytes; demand->bytes < MIN(wanted, SIZE_MAX >> 20);)
            demand->bytes *= 2;
        rings += demand->count;
    }
    size_t affordable = MIN(limits.budget_bytes / page_bytes + rings, limits.lockable_pages);
    while (ring_demands_pages(demands, count, page_bytes) > affordable &&
           halve_one(demands, count, page_bytes, false))
        continue;
    while (ring_demands_pages(demands, count, page_bytes) > limits.lockable_pages)
        if (!halve_one(demands, count, page_bytes, true))
            return false;
    return true;
}

/* What comes in bursts wakes it early, and so leaves it more time. */
uint32_t ring_wakeup_bytes(const struct perf_event_attr *attr, size_t ring_bytes)
{
    return (uint32_t)(ring_bytes / (attr->mmap || attr->sample_stack_user ? 4 : 2));
}

uint32_t ring_stack_bytes(struct ring_limits limits, size_t cpus)
{
    size_t pages = MIN(limits.budget_bytes / limits.page_bytes, limits.lockable_pages) / cpus;
    uint32_t bytes = LONGEST_COPY;
    while (bytes > SHORTEST_COPY &&
           (size_t)bytes * FEWEST_COPIES + LEAST_METADATA_RING > pages * limits.page_bytes)
        bytes /= 2;
    return bytes;
}

uint64_t ring_stack_frequency(uint32_t stack_bytes, size_t streams)
{
    return MAX(MOST_COPIED_BYTES_A_SECOND / MAX(stack_bytes * streams, 1), 1);
}

uint32_t ring_stack_bytes_here(const struct sampling *sampling)
{
    return sampling->stack_bytes
               ? sampling->stack_bytes
               : ring_stack_bytes(ring_limits_here(sampling), (size_t)get_nprocs());
}
