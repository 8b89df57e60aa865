#include "count/frequency.h"

#include "base/clock.h"
#include "base/cpus.h"
#include "base/file.h"

/* CPUs may be many, and before Linux 5.18 one read can take 10 ms. So they take turns. */
#define READING_NS (NS_PER_MS / 4)

static void read_some(struct frequency_gauge *gauge, const struct cpus *online)
{
    uint64_t end_ns = clock_now_ns() + READING_NS;
    for (size_t left = cpus_count(online); left; left--) {
        int cpu = cpus_next(online, gauge->next_cpu);
        cpu = cpu < 0 ? cpus_next(online, 0) : cpu;
        int64_t khz =
            file_read_number(0, "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", cpu);
        ARRAY_EXTEND(gauge->mhz, (size_t)cpu + 1);
        gauge->mhz.items[cpu] = (double)khz / 1000;
        gauge->next_cpu = cpu + 1;
        if (clock_now_ns() > end_ns)
            return;
    }
}

void frequency_gauge_read(struct frequency_gauge *gauge)
{
    struct cpus online;
    double sum = 0;
    int known = 0;
    if (gauge->mhz.count && !(gauge->mean_mhz > 0))
        return; /* there is no cpufreq, as in most virtual machines */
    cpus_online(&online);
    read_some(gauge, &online);
    for (size_t cpu = 0; cpu < gauge->mhz.count; cpu++) {
        bool counts = cpus_has(&online, (int)cpu) && gauge->mhz.items[cpu] > 0;
        sum += counts ? gauge->mhz.items[cpu] : 0;
        known += counts;
    }
    gauge->mean_mhz = known ? sum / known : 0;
}

void frequency_gauge_close(struct frequency_gauge *gauge)
{
    ARRAY_FREE(gauge->mhz);
}
