#include "base/cpus.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

static bool parse_cpu(const char **text, long *cpu)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    *cpu = strtol(*text, &end, 10);
    *text = end;
    return *cpu < MAX_CPUS;
}

bool cpus_parse(struct cpus *set, const char *list)
{
    *set = (struct cpus){{0}};
    for (;; list++) {
        long first;
        if (!parse_cpu(&list, &first))
            return false;
        long last = first;
        if (*list == '-') {
            list++;
            if (!parse_cpu(&list, &last) || last < first)
                return false;
        }
        for (long cpu = first; cpu <= last; cpu++)
            cpus_add(set, (int)cpu);
        if (*list != ',')
            return !*list;
    }
}

void cpus_format(const struct cpus *set, char *text, size_t size)
{
    text[0] = '\0';
    CPUS_EACH(cpu, set) {
        if (!cpus_has(set, cpu - 1))
            text_append(text, size, "%s%d", text[0] ? "," : "", cpu);
        else if (!cpus_has(set, cpu + 1))
            text_append(text, size, "-%d", cpu);
    }
}

void cpus_online(struct cpus *set)
{
    char list[4096];
    if (file_read(list, sizeof list, "/sys/devices/system/cpu/online") && cpus_parse(set, list))
        return;
    *set = (struct cpus){{0}};
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    for (int cpu = 0; cpu < MIN(count, MAX_CPUS); cpu++)
        cpus_add(set, cpu);
}

uint64_t cpus_stamp(void)
{
    struct cpus online;
    uint64_t stamp = 0;
    cpus_online(&online);
    CPUS_EACH(cpu, &online) {
        /* This directory is made anew each time, and sysfs does not reuse inode numbers. */
        char path[64];
        struct stat topology = {0};
        text_format(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology", cpu);
        stat(path, &topology);
        stamp = stamp * 1000003 + topology.st_ino + (uint64_t)cpu + 1;
    }
    return stamp;
}

void cpus_add(struct cpus *set, int cpu)
{
    set->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

bool cpus_has(const struct cpus *set, int cpu)
{
    return cpu >= 0 && cpu < MAX_CPUS && (set->words[cpu / 64] >> (cpu % 64) & 1);
}

int cpus_next(const struct cpus *set, int cpu)
{
    for (; cpu < MAX_CPUS; cpu = (cpu / 64 + 1) * 64) {
        uint64_t rest = set->words[cpu / 64] >> (cpu % 64);
        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}

size_t cpus_count(const struct cpus *set)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        count += (size_t)__builtin_popcountll(set->words[i]);
    return count;
}
