#include "perf/syscall.h"

#include <sys/syscall.h>
#include <unistd.h>

int perf_syscall_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
                      unsigned long flags)
{
    struct perf_event_attr copy = *attr; /* the kernel writes its own size here on E2BIG */
    return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, leader, flags);
}
