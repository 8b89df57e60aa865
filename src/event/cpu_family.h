/* Which CPUs have the same events, by the numbers that a CPU gives of itself. Any thread. */
#pragma once

#include "event/machine.h"
#include "event/pmu.h"

enum cpu_family {
    CPU_SANDY_BRIDGE = 1 << 0, /* to Haswell */
    CPU_SKYLAKE = 1 << 1,      /* and Broadwell */
    CPU_ICE_LAKE = 1 << 2,     /* and later, with big cores alone */
    CPU_GRACEMONT = 1 << 3,    /* these three name the E-cores, whether or not there are others */
    CPU_CRESTMONT = 1 << 4,
    CPU_SKYMONT = 1 << 5,
    CPU_ZEN_2 = 1 << 6, /* and 3 */
    CPU_ZEN_4 = 1 << 7,
    CPU_ZEN_5 = 1 << 8,
    CPU_EARLY_N2 = 1 << 9, /* before r0p3 it counts one stalled slot too many in each cycle */
    CPU_N2 = 1 << 10,
    CPU_V1 = 1 << 11,
    CPU_V2 = 1 << 12,

    CPU_E_CORE = CPU_GRACEMONT | CPU_CRESTMONT | CPU_SKYMONT,
};

/* One of the above, or 0. */
unsigned cpu_family_of(const struct machine_id *id, const struct pmus *pmus);
/* The cache that the kernel takes cache-misses and cache-references to mean; empty if unknown. */
const char *cpu_cache_of_misses(enum cpu_maker maker, const char *architecture);
