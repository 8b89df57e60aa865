#include "sample/settings.h"

#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "symbolize/registers.h"

enum {
    KIB = 1024,
    SMALLEST_WANTED_RING = 64 * KIB,
    LARGEST_WANTED_RING = 2048 * KIB,
    METADATA_RING = 512 * KIB,
    ASSUMED_RATE = 50000, /* of an event with a fixed period */
    PLAIN_SAMPLE_BYTES = 40,
    STACK_SAMPLE_BYTES = 300,
    DEFAULT_STACK_BYTES = 32 * KIB,
    /* A ring of stack copies may be this much larger than others, and must hold some. */
    COPIES_RING_FACTOR = 2,
    FEWEST_COPIES = 16,
    LARGEST_RING_OF_COPIES = 16384 * KIB,
};

/* One clock for all, so that metadata and samples can be compared. */
static struct perf_event_attr common_attr(void)
{
    return (struct perf_event_attr){.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                                    .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                   PERF_FORMAT_TOTAL_TIME_RUNNING |
                                                   PERF_FORMAT_LOST,
                                    .sample_id_all = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC};
}

struct perf_event_attr sampling_attr(const struct sampling *sampling, const struct event *event,
                                     bool per_task)
{
    struct perf_event_attr attr = common_attr();
    bool own_rate = event->period || event->frequency;
    uint64_t period = own_rate ? event->period : sampling->period;
    uint64_t frequency = own_rate ? event->frequency : sampling->frequency;
    if (!period && !frequency && event_is_tracepoint(event))
        period = 1;
    attr.sample_type |= PERF_SAMPLE_IP;
    if (period) {
        /* With PERF_SAMPLE_PERIOD, a software event ignores its period and samples every time. */
        attr.sample_period = period;
        if (period == 1)
            attr.sample_type |= PERF_SAMPLE_PERIOD;
    } else {
        attr.freq = 1;
        attr.sample_freq = frequency ? frequency : DEFAULT_FREQUENCY;
        attr.sample_type |= PERF_SAMPLE_PERIOD;
    }
    if (per_task)
        attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
    if (sampling->tap)
        attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_CPU |
                            (event_is_tracepoint(event) ? PERF_SAMPLE_RAW : 0);
    if (sampling->stacks != STACKS_OFF)
        attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (sampling->stacks == STACKS_UNWOUND && architecture_native()) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr.sample_regs_user = architecture_perf_mask(architecture_native());
        attr.sample_stack_user =
            sampling->stack_bytes ? sampling->stack_bytes : DEFAULT_STACK_BYTES;
    }
    return attr;
}

struct perf_event_attr metadata_attr(bool of_kernel)
{
    struct perf_event_attr attr = common_attr();
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
    attr.ksymbol = of_kernel;
    return attr;
}

size_t sampling_ring_bytes(const struct sampling *sampling, const struct perf_event_attr *attr,
                           size_t limit_bytes)
{
    size_t page = (size_t)getpagesize();
    size_t rate = attr->freq ? attr->sample_freq : ASSUMED_RATE;
    size_t sample_bytes =
        attr->sample_type & PERF_SAMPLE_CALLCHAIN ? STACK_SAMPLE_BYTES : PLAIN_SAMPLE_BYTES;
    /* Half a second's worth: the collector wakes when a ring is half full. */
    size_t wanted = MIN(MAX(rate * sample_bytes / 2, SMALLEST_WANTED_RING), LARGEST_WANTED_RING);
    if (attr->sample_stack_user)
        wanted = MIN(rate * attr->sample_stack_user / 4, LARGEST_RING_OF_COPIES);
    if (attr->mmap)
        wanted = METADATA_RING;
    else if (sampling->ring_pages)
        wanted = sampling->ring_pages * page;
    size_t bytes = page;
    while (bytes < wanted && bytes * 2 <= limit_bytes)
        bytes *= 2;
    return bytes;
}

size_t sampling_ring_limit(const struct sampling *sampling, const struct perf_event_attr *attr,
                           size_t rings_per_cpu)
{
    struct cpus online;
    struct rlimit locked = {0};
    cpus_online(&online);
    size_t cpus = cpus_count(&online);
    /* Rings cannot be swapped out, so even those that were asked for leave most of the memory. */
    size_t machine_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
    size_t total = sampling->ring_pages ? machine_bytes / 16 : sampling->memory_bytes / 4;
    if (attr->sample_stack_user && sampling->copies_for_ranked_only)
        rings_per_cpu = 2; /* the others stay small */
    if (attr->sample_stack_user && !sampling->ring_pages)
        total = MAX(total * COPIES_RING_FACTOR,
                    cpus * rings_per_cpu * FEWEST_COPIES * attr->sample_stack_user);
    if (geteuid() && getrlimit(RLIMIT_MEMLOCK, &locked) == 0 && locked.rlim_cur < total / 2) {
        int64_t per_cpu_kib = file_read_number(0, "/proc/sys/kernel/perf_event_mlock_kb");
        total = MIN(total, locked.rlim_cur + (size_t)per_cpu_kib * KIB * cpus);
    }
    return total / cpus / rings_per_cpu;
}
