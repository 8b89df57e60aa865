#include "event/trial.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "event/tracing.h"
#include "perf/rights.h"

static int try_part(const struct event_part *part, struct perf_event_attr attr, struct scope scope)
{
    struct cpus online;
    cpus_online(&online);
    CPUS_EACH(cpu, &online) {
        if (event_part_runs_on(part, cpu)) {
            AUTO_CLOSE int descriptor = event_open(&attr, scope, cpu, -1);
            return descriptor < 0 ? errno : 0;
        }
    }
    return ENODEV;
}

int event_try(const struct event *event, struct perf_event_attr attr, struct scope scope)
{
    int code = ENODEV;
    if (event_times_waits(event) || event_is_heap(event) ||
        (attr.sample_period && event_is_weighted(event)))
        return EOPNOTSUPP;
    /* The boxes of an uncore PMU are alike, and a core type may have no CPU online. */
    for (size_t i = 0; i < (event->whole_machine ? 1 : event->part_count); i++) {
        attr.type = event->parts[i].code.type;
        attr.config = event->parts[i].code.config[0];
        attr.config1 = event->parts[i].code.config[1];
        attr.config2 = event->parts[i].code.config[2];
        int own = try_part(&event->parts[i], attr, scope);
        if (own && own != ENODEV)
            return own;
        code = own ? code : 0;
    }
    return code;
}

static bool is_unsupported(int code)
{
    return code == ENOENT || code == ENODEV || code == EOPNOTSUPP || code == ENXIO;
}

int event_open_cycles(void)
{
    struct perf_event_attr attr = event_dummy_attr();
    attr.type = PERF_TYPE_HARDWARE;
    attr.config = PERF_COUNT_HW_CPU_CYCLES;
    attr.exclude_guest = 1;
    return event_open(&attr, (struct scope){SCOPE_TASK, 0}, -1, -1);
}

bool machine_has_counters(void)
{
    AUTO_CLOSE int descriptor = event_open_cycles();
    return descriptor >= 0 || !is_unsupported(errno);
}

/* The kernel refuses a group that needs more counters than there are. */
static unsigned largest_group(struct perf_event_attr attr, int cpu)
{
    int members[64];
    unsigned count = 0;
    attr.enable_on_exec = 1; /* or Arm's driver would leave the disabled leader out of its check */
    while (count < COUNT_OF(members) &&
           (members[count] = event_open(&attr, (struct scope){SCOPE_TASK, 0}, cpu,
                                        count ? members[0] : -1)) >= 0) {
        attr.disabled = 0;
        count++;
    }
    for (unsigned i = count; i-- > 0;)
        close(members[i]);
    return count < COUNT_OF(members) ? count : 0;
}

unsigned machine_count_counters(uint32_t pmu_type, int cpu)
{
    /* No CPU has a fixed counter for the first. */
    static const uint64_t events[] = {PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_INSTRUCTIONS};
    struct perf_event_attr attr = event_dummy_attr();
    unsigned count = 0;
    attr.type = PERF_TYPE_HARDWARE;
    attr.exclude_guest = 1;
    for (size_t i = 0; !count && i < COUNT_OF(events); i++) {
        attr.config = events[i] | (uint64_t)pmu_type << PERF_PMU_TYPE_SHIFT;
        count = largest_group(attr, cpu);
    }
    return count;
}

const char *machine_counters_missing_reason(void)
{
    char start[4096];
    file_read(start, sizeof start, "/proc/cpuinfo");
    return strstr(start, " hypervisor") ? "this virtual machine exposes no hardware counters"
                                        : "this machine exposes no hardware counters";
}

static bool explain_unsupported(const struct event *event, const struct perf_event_attr *attr,
                                int code, struct error *error)
{
    struct perf_event_attr counting = event_attr(event, 0);
    struct scope scope = {event->whole_machine ? SCOPE_EVERYONE : SCOPE_TASK, 0};
    if (attr->sample_period && !event_try(event, counting, scope)) {
        error_set(error, false, code, "this machine can count '%s' but cannot sample it",
                  event->name);
        return fail_fix(error, "sample cpu-clock instead");
    }
    if (event_is_hardware(event) && attr->type < PERF_TYPE_MAX && !machine_has_counters()) {
        error_set(error, false, code, "cannot open '%s': %s", event->name,
                  machine_counters_missing_reason());
        return fail_fix(error, "use a software event such as cpu-clock, or turn on the "
                               "hypervisor's virtual PMU");
    }
    if (code == EINVAL)
        error_set(error, false, code, "the kernel rejects the settings of '%s'", event->name);
    else
        error_set(error, false, code, "this machine does not have the event '%s'", event->name);
    return fail_fix(error, "`pmutop list --available` names those that it has");
}

static bool explain_invalid(const struct event *event, const struct perf_event_attr *attr,
                            struct scope scope, struct error *error)
{
    uint64_t highest = event_highest_frequency();
    if (attr->freq && attr->sample_freq > highest) {
        error_set(error, false, EINVAL, "%llu samples a second is above the kernel's limit",
                  attr->sample_freq);
        return fail_fix(error, "use -F %" PRIu64 ", or raise kernel.perf_event_max_sample_rate",
                        highest);
    }
    struct perf_event_attr rounded = *attr;
    rounded.sample_period += PERIOD_GRAIN - attr->sample_period % PERIOD_GRAIN;
    if (!attr->freq && attr->sample_period % PERIOD_GRAIN && event_try(event, *attr, scope) &&
        !event_try(event, rounded, scope)) {
        error_set(error, false, EINVAL, "the period of '%s' must be a multiple of %d here",
                  event->name, PERIOD_GRAIN);
        return fail_fix(error, "use -c %llu", rounded.sample_period);
    }
    if (event->joins_previous && !event_try(event, *attr, scope)) {
        error_set(error, false, EINVAL,
                  "'%s' opens alone but not in its group: the group needs more counters than the "
                  "CPU has, or mixes PMUs",
                  event->name);
        return fail_fix(error, "make the group smaller, or drop the braces to take turns");
    }
    return explain_unsupported(event, attr, EINVAL, error);
}

static bool explain_descriptors(const struct event *event, struct error *error)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    error_set(error, false, EMFILE, "cannot open '%s': the limit of %ju open files is used up",
              event->name, (uintmax_t)limit.rlim_cur);
    return fail_fix(error, "raise the hard limit on descriptors (ulimit -Hn), or ask for fewer "
                           "events (-e) or threads (-t)");
}

bool event_explain(const struct event *event, const struct perf_event_attr *attr,
                   struct scope scope, int code, struct error *error)
{
    if (event_times_waits(event) || event_is_heap(event))
        return fail(error, code, "%s cannot be counted: `pmutop -e %s` shows it", event->name,
                    event->name);
    if (attr->sample_period && event_is_weighted(event)) {
        error_set(error, false, code,
                  "'%s' is a weighted sum, which can be counted but not sampled", event->name);
        return fail_fix(error, "count it with `pmutop stat`, or sample PAPI_FP_INS");
    }
    if (code == EBADMSG && event->filter) {
        error_set(error, true, code, "the kernel rejects the filter '%s' for %s", event->filter,
                  event->name);
        return fail_fix(error, "compare the fields that its format file in tracefs lists, as in "
                               "'fd == 2 && count > 100'");
    }
    if (code == EACCES || code == EPERM || code == ENOSYS)
        return rights_explain(event->name, attr, scope, code, error);
    if (is_unsupported(code))
        return explain_unsupported(event, attr, code, error);
    if (code == EINVAL)
        return explain_invalid(event, attr, scope, error);
    if (code == EMFILE)
        return explain_descriptors(event, error);
    if (code == EBUSY) {
        error_set(error, false, code, "cannot open '%s': another program has the PMU to itself",
                  event->name);
        return fail_fix(error, "stop the other profiler");
    }
    errno = code;
    return fail_system(error, "cannot open '%s'", event->name);
}

int event_try_alone(const struct event *event, bool sampling)
{
    struct event faults = event_faulting_part(event);
    if (event_is_heap(event) && sampling)
        event = &faults;
    if (event_times_waits(event)) {
        int code = tracing_try();
        return code || sampling ? code : EOPNOTSUPP;
    }
    struct perf_event_attr attr = event_attr(event, 0);
    struct scope scope = {event->whole_machine ? SCOPE_EVERYONE : SCOPE_TASK, 0};
    attr.sample_period = sampling ? TRIAL_PERIOD : 0;
    int code = event_try(event, attr, scope);
    /* Older kernels have AMD's IBS for whole CPUs only, which is how root samples anyway. */
    if (sampling && code == EINVAL && !event_try(event, attr, (struct scope){SCOPE_EVERYONE, 0}))
        return 0;
    if ((code != EACCES && code != EPERM) || event->modifiers.levels_given ||
        event_role(&attr) == ROLE_KERNEL_ONLY || event_is_tracepoint(event))
        return code;
    attr.exclude_kernel = attr.exclude_hv = 1;
    return event_try(event, attr, scope) ? code : 0;
}
