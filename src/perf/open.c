#include "perf/open.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "perf/arm_codes.h"
#include "perf/syscall.h"

#ifdef __aarch64__
enum { IS_ARM = 1 };
#else
enum { IS_ARM = 0 };
#endif

/* Before Linux 6.6, Arm's driver knows no generic event that names a core type, not even cycles. */
static bool refuses_core_types(const struct perf_event_attr *attr)
{
    struct perf_event_attr cycles = event_dummy_attr();
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = attr->config & ~(uint64_t)PERF_HW_EVENT_MASK;
    AUTO_CLOSE int descriptor = perf_syscall_open(&cycles, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    bool refuses = descriptor < 0 && errno == ENOENT;
    errno = ENOENT;
    return refuses;
}

static int open_once(const struct perf_event_attr *attr, struct scope scope, int cpu, int leader)
{
    unsigned long flags = PERF_FLAG_FD_CLOEXEC;
    if (scope.kind == SCOPE_CGROUP)
        flags |= PERF_FLAG_PID_CGROUP;
    pid_t pid = scope.kind == SCOPE_EVERYONE ? -1 : scope.id;
    int descriptor = perf_syscall_open(attr, pid, cpu, leader, flags);
    bool generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    if (descriptor >= 0 || errno != ENOENT || !generic || !(attr->config >> PERF_PMU_TYPE_SHIFT))
        return descriptor;
    struct perf_event_attr other = *attr;
    if (cpu >= 0) /* the CPU implies the core type */
        other.config &= PERF_HW_EVENT_MASK;
    else if (!IS_ARM || !refuses_core_types(attr) || !arm_code_for(&other))
        return -1;
    return perf_syscall_open(&other, pid, cpu, leader, flags);
}

/* Newest feature first. False when nothing is left to drop. */
static bool drop_optional_feature(struct perf_event_attr *attr)
{
    if (attr->read_format & PERF_FORMAT_LOST)
        attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
    else if (attr->ksymbol)
        attr->ksymbol = 0;
    else if (attr->exclude_guest)
        attr->exclude_guest = 0;
    else
        return false;
    return true;
}

int event_open(struct perf_event_attr *attr, struct scope scope, int cpu, int leader)
{
    for (unsigned precise = attr->precise_ip;; precise--) {
        struct perf_event_attr trial = *attr;
        trial.precise_ip = precise & 3;
        int descriptor;
        do {
            descriptor = open_once(&trial, scope, cpu, leader);
        } while (descriptor < 0 && (errno == EINVAL || errno == EOPNOTSUPP) &&
                 drop_optional_feature(&trial));
        if (descriptor >= 0)
            *attr = trial;
        /* Too much precision is refused with several errors, by CPU maker. */
        if (descriptor >= 0 || !precise || errno == EMFILE || errno == ESRCH)
            return descriptor;
    }
}

int event_open_sparing(struct perf_event_attr *attr, struct scope scope, int cpu, int leader)
{
    enum { SPARED = 10 };
    struct rlimit limit = {0};
    int descriptor = event_open(attr, scope, cpu, leader);
    /* The kernel gives the lowest free number, so the highest ones stay free. */
    if (descriptor < 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
        (rlim_t)descriptor + SPARED < limit.rlim_cur)
        return descriptor;
    close(descriptor);
    errno = EMFILE;
    return -1;
}

struct perf_event_attr event_dummy_attr(void)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
}

uint64_t event_highest_frequency(void)
{
    return (uint64_t)file_read_number(INT64_MAX, "/proc/sys/kernel/perf_event_max_sample_rate");
}

int event_open_holder(struct scope scope)
{
    struct perf_event_attr attr = event_dummy_attr();
    struct perf_event_attr uninherited = attr;
    attr.inherit = 1;
    attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
    int holder = event_open_sparing(&attr, scope, -1, -1);
    return holder < 0 ? event_open_sparing(&uninherited, scope, -1, -1) : holder;
}
