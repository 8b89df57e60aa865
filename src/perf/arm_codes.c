#include "perf/arm_codes.h"

#include <stdint.h>

#include "base/memory.h"

#define HARDWARE(name, number)                                                                     \
    {                                                                                              \
        PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name, number                                           \
    }
#define CACHE(cache, operation, result, number)                                                    \
    {                                                                                              \
        PERF_TYPE_HW_CACHE,                                                                        \
            PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |                \
                PERF_COUNT_HW_CACHE_RESULT_##result << 16,                                         \
            number                                                                                 \
    }

/* clang-format off */
static const struct {
    uint32_t type, config, number;
} codes[] = {
    HARDWARE(CPU_CYCLES, 0x11), HARDWARE(INSTRUCTIONS, 0x08), HARDWARE(BUS_CYCLES, 0x1d),
    HARDWARE(CACHE_REFERENCES, 0x04), HARDWARE(CACHE_MISSES, 0x03),
    HARDWARE(BRANCH_INSTRUCTIONS, 0x0c), HARDWARE(BRANCH_MISSES, 0x10),
    HARDWARE(STALLED_CYCLES_FRONTEND, 0x23), HARDWARE(STALLED_CYCLES_BACKEND, 0x24),
    CACHE(L1D, READ, ACCESS, 0x04), CACHE(L1D, READ, MISS, 0x03),
    CACHE(L1D, WRITE, ACCESS, 0x41), CACHE(L1D, WRITE, MISS, 0x43),
    CACHE(L1I, READ, ACCESS, 0x14), CACHE(L1I, READ, MISS, 0x01),
    CACHE(LL, READ, ACCESS, 0x36), CACHE(LL, READ, MISS, 0x37),
    CACHE(DTLB, READ, ACCESS, 0x25), CACHE(DTLB, READ, MISS, 0x05),
    CACHE(ITLB, READ, ACCESS, 0x26), CACHE(ITLB, READ, MISS, 0x02),
    CACHE(BPU, READ, ACCESS, 0x12), CACHE(BPU, READ, MISS, 0x10),
};
/* clang-format on */

bool arm_code_for(struct perf_event_attr *attr)
{
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (codes[i].type == attr->type && codes[i].config == (uint32_t)attr->config) {
            attr->type = (uint32_t)(attr->config >> PERF_PMU_TYPE_SHIFT);
            attr->config = codes[i].number;
            return true;
        }
    }
    return false;
}
