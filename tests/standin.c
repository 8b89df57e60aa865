/* Takes the place of src/perf/syscall.c, so that tests see a CPU with hardware counters on any
 * machine. Each hardware event becomes a software one whose profile the workloads make known.
 *
 * STANDIN_LOG       a file that gets a line for each hardware event asked for
 * STANDIN_PRECISE   the highest precise_ip (1)
 * STANDIN_SILENT    from this precise_ip up, hardware events count and give no samples
 * STANDIN_LACKS     a hardware event's number that this CPU lacks, or "all"
 * STANDIN_IBS       precise events need a whole CPU and a period of 16s, as on AMD with Linux 6.1
 * STANDIN_ERRNO     refuse every call with this errno */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "perf/syscall.h"

static long setting(const char *name, long fallback)
{
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : fallback;
}

static int refusal(const struct perf_event_attr *attr, pid_t pid)
{
    const char *lacks = getenv("STANDIN_LACKS");
    if (lacks && (strcmp(lacks, "all") == 0 || strtoull(lacks, NULL, 10) == attr->config))
        return ENOENT;
    if (getenv("STANDIN_IBS") && attr->precise_ip &&
        (pid != -1 || (!attr->freq && attr->sample_period % 16)))
        return EINVAL;
    return attr->precise_ip > setting("STANDIN_PRECISE", 1) ? EOPNOTSUPP : 0;
}

static void log_request(const struct perf_event_attr *attr, int code)
{
    const char *path = getenv("STANDIN_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (!log)
        return;
    fprintf(log, "%llu %u %d\n", attr->config, (unsigned)attr->precise_ip, code);
    fclose(log);
}

int perf_syscall_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
                      unsigned long flags)
{
    struct perf_event_attr copy = *attr;
    int code = (int)setting("STANDIN_ERRNO", 0);
    if (!code && attr->type == PERF_TYPE_HARDWARE) {
        code = refusal(attr, pid);
        log_request(attr, code);
        copy.type = PERF_TYPE_SOFTWARE;
        copy.config = attr->config == PERF_COUNT_HW_CACHE_MISSES    ? PERF_COUNT_SW_PAGE_FAULTS
                      : attr->config == PERF_COUNT_HW_BRANCH_MISSES ? PERF_COUNT_SW_CONTEXT_SWITCHES
                                                                    : PERF_COUNT_SW_CPU_CLOCK;
    }
    if (attr->type == PERF_TYPE_HARDWARE && attr->precise_ip >= setting("STANDIN_SILENT", 4))
        copy.sample_period = copy.freq = 0;
    errno = code;
    return code ? -1 : (int)syscall(SYS_perf_event_open, &copy, pid, cpu, leader, flags);
}
