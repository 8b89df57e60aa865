#include "perf/rights.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/cpus.h"
#include "base/file.h"
#include "base/memory.h"

static int try_dummy(bool kernel, struct scope scope)
{
    struct perf_event_attr attr = event_dummy_attr();
    attr.exclude_kernel = !kernel;
    int cpu = scope.kind == SCOPE_EVERYONE ? sched_getcpu() : -1;
    AUTO_CLOSE int descriptor = event_open(&attr, scope, cpu, -1);
    return descriptor < 0 && errno != EMFILE ? errno : 0;
}

struct rights rights_probe(void)
{
    const struct scope self = {SCOPE_TASK, 0};
    return (struct rights){
        .paranoid = (int)file_read_number(2, "/proc/sys/kernel/perf_event_paranoid"),
        .refusal = try_dummy(false, self),
        .kernel = !try_dummy(true, self),
        .everyone = !try_dummy(false, (struct scope){SCOPE_EVERYONE, 0}),
    };
}

static bool explain_nothing_allowed(const struct rights *rights, struct error *error)
{
    int code = rights->refusal;
    /* The paranoid level answers EACCES; a container's filter answers EPERM or ENOSYS. */
    if (code != EACCES && prctl(PR_GET_SECCOMP) > 0) {
        error_set(error, false, code,
                  "a seccomp filter, as in a container, blocks perf_event_open");
        return fail_fix(error, "start the container with --cap-add PERFMON (or with "
                               "--security-opt seccomp=unconfined), or run pmutop on the host");
    }
    if (code == ENOSYS) {
        error_set(error, false, code, "this kernel has no perf_event_open");
        return fail_fix(error, "use a kernel built with CONFIG_PERF_EVENTS");
    }
    if (rights->paranoid > 2) {
        error_set(error, false, code,
                  "kernel.perf_event_paranoid is %d, which lets ordinary users measure nothing",
                  rights->paranoid);
        return fail_fix(error, "run with sudo, or allow users their own processes: "
                               "sudo sysctl kernel.perf_event_paranoid=2");
    }
    error_set(error, false, code, "a security policy (SELinux, AppArmor) forbids perf_event_open");
    return fail_fix(error, "run with sudo, or allow perf events in the policy");
}

static bool explain_level(const char *what, const struct rights *rights, int needed, int code,
                          struct error *error)
{
    error_set(error, false, code, "not allowed to measure %s: kernel.perf_event_paranoid is %d",
              what, rights->paranoid);
    return fail_fix(error, "run with sudo, or: sudo sysctl kernel.perf_event_paranoid=%d", needed);
}

bool rights_explain(const char *name, const struct perf_event_attr *attr, struct scope scope,
                    int code, struct error *error)
{
    struct rights rights = rights_probe();
    char what[sizeof error->cause / 2];
    if (rights.refusal)
        return explain_nothing_allowed(&rights, error);
    if (scope.kind != SCOPE_TASK && !rights.everyone)
        return explain_level("whole CPUs", &rights, 0, code, error);
    snprintf(what, sizeof what, "'%s' in the kernel", name);
    if (!attr->exclude_kernel && !rights.kernel)
        return explain_level(*name ? what : "the kernel", &rights, 1, code, error);
    if (scope.kind == SCOPE_TASK && scope.id && try_dummy(false, scope)) {
        error_set(error, false, code,
                  "not allowed to watch process %d: it belongs to another user, or is not dumpable",
                  scope.id);
        return fail_fix(error, "run with sudo");
    }
    error_set(error, false, code, "the kernel does not permit the event '%s'", name);
    return fail_fix(error, "run with sudo, or choose another event");
}

bool rights_lock_any_memory(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return sets[0].effective & CAP_TO_MASK(CAP_IPC_LOCK) ||
           file_read_number(2, "/proc/sys/kernel/perf_event_paranoid") < 0;
}

void rights_raise_limits(void)
{
    static const int resources[] = {RLIMIT_NOFILE, RLIMIT_MEMLOCK};
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        struct rlimit limit;
        if (getrlimit((__rlimit_resource_t)resources[i], &limit) == 0) {
            limit.rlim_cur = limit.rlim_max;
            setrlimit((__rlimit_resource_t)resources[i], &limit);
        }
    }
}
