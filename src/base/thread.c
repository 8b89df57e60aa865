#include "base/thread.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                  struct error *error)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int code = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (code) {
        errno = code;
        return fail_system(error, "cannot start a thread");
    }
    pthread_setname_np(*thread, name);
    return true;
}

int bell_open(struct error *error)
{
    int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell < 0)
        error_set_system(error, "cannot create an eventfd");
    return bell;
}

void bell_ring(int bell)
{
    eventfd_write(bell, 1);
}

void bell_clear(int bell)
{
    eventfd_t rings;
    eventfd_read(bell, &rings);
}

/* The kernel's struct sched_attr, which only the newest C libraries have. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
};

static bool set_scheduling(int nice, uint64_t slice_ns)
{
    struct scheduling wanted = {sizeof wanted, SCHED_OTHER, .nice = nice, .slice_ns = slice_ns};
    return syscall(SYS_sched_setattr, 0, &wanted, 0) == 0;
}

void priority_raise(struct priority *priority)
{
    /* From Linux 6.12 on, a short slice brings a thread's turn forward. It takes no rights. */
    enum { SHORTEST_SLICE_NS = 100000 };
    struct rlimit allowed = {0};
    int nice = getpriority(PRIO_PROCESS, 0);
    if (priority->raised || nice > 0 || sched_getscheduler(0) != SCHED_OTHER)
        return;
    *priority = (struct priority){true, nice};
    getrlimit(RLIMIT_NICE, &allowed);
    if (!set_scheduling(PRIO_MIN, SHORTEST_SLICE_NS))
        set_scheduling(MIN(nice, PRIO_MAX - (int)MIN(allowed.rlim_cur, PRIO_MAX - PRIO_MIN)),
                       SHORTEST_SLICE_NS);
}

void priority_restore(struct priority *priority)
{
    if (priority->raised)
        set_scheduling(priority->nice, 0);
    priority->raised = false;
}
