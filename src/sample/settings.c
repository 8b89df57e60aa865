#include "sample/settings.h"

#include <time.h>

#include "event/records/records.h"
#include "symbolize/dwarf/registers.h"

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

struct perf_event_attr sampling_attr(const struct sampling *sampling, const struct event *event)
{
    struct perf_event_attr attr = common_attr();
    bool own_rate = event->period || event->frequency;
    uint64_t period = own_rate ? event->period : sampling->period;
    uint64_t frequency = own_rate ? event->frequency : sampling->frequency;
    if (!period && !frequency && event_is_tracepoint(event))
        period = 1;
    attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP;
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
    if (sampling->sink && event_is_tracepoint(event))
        attr.sample_type |= PERF_SAMPLE_RAW;
    if (sampling->details.addresses || event->samples_memory)
        attr.sample_type |= event_access_fields(event);
    if (event->branch_type)
        attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
    attr.branch_sample_type = event->branch_type;
    if (sampling->stacks != STACKS_OFF)
        attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
    bool only_top = sampling->stacks == STACKS_OFF && sampling->copies_tops;
    if ((sampling->stacks == STACKS_UNWOUND || only_top) && architecture_native()) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr.sample_regs_user = architecture_perf_mask(architecture_native());
        attr.sample_stack_user = only_top ? STACK_TOP_BYTES : sampling->stack_bytes;
    }
    return attr;
}

struct perf_event_attr waiting_attr(const struct event *event)
{
    struct perf_event_attr attr = event_attr(event, 0);
    struct perf_event_attr common = common_attr();
    attr.sample_type = common.sample_type | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
                       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
    attr.sample_period = 1;
    attr.sample_id_all = attr.use_clockid = 1;
    attr.clockid = common.clockid;
    return attr;
}

struct perf_event_attr metadata_attr(const struct sampling *sampling, bool of_kernel, bool of_data)
{
    struct perf_event_attr attr = common_attr();
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
    attr.ksymbol = of_kernel;
    attr.mmap_data = of_data;
    attr.context_switch = sampling->sink && sampling->sink->wants_switches;
    attr.sample_type |= attr.context_switch ? PERF_SAMPLE_CPU : 0;
    return attr;
}

size_t sampling_default_budget(size_t cpus, size_t machine_bytes)
{
    const size_t mib = (size_t)1024 * 1024;
    return MAX(128 * mib, MIN(cpus * 2 * mib, machine_bytes / 16));
}
