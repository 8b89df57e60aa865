/* Sets of CPUs, as the kernel lists them: "0-3,8". Plain values. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_CPUS = 8192 };

struct cpus {
    uint64_t words[MAX_CPUS / 64];
};

#define CPUS_EACH(cpu, set)                                                                        \
    for (int cpu = cpus_next(set, 0); (cpu) >= 0; (cpu) = cpus_next(set, (cpu) + 1))

bool cpus_parse(struct cpus *set, const char *list);
void cpus_format(const struct cpus *set, char *text, size_t size);
void cpus_online(struct cpus *set);
/* Changes whenever a CPU goes offline or online, and also if it has gone and come back since the
 * last call. The kernel ends the events of a CPU that goes, and never restarts them. */
uint64_t cpus_stamp(void);
void cpus_add(struct cpus *set, int cpu);
bool cpus_has(const struct cpus *set, int cpu);
/* The first member at or after `cpu`, or -1. */
int cpus_next(const struct cpus *set, int cpu);
size_t cpus_count(const struct cpus *set);
