#include "perf/data_source.h"

#include "base/memory.h"
#include "perf/abi.h"

enum { NUMBER_SHIFT = 33, REMOTE_SHIFT = 37 };

static const struct {
    const char *name;
    unsigned bits;   /* of mem_lvl, any of which mean it */
    unsigned number; /* of mem_lvl_num; or 0 */
    bool is_remote;
} levels[] = {
    {"[unknown]", 0, 0, false},
    {"L1 miss", 0, 0, false}, /* all that most CPUs tell of a store */
    {"L1", PERF_MEM_LVL_L1, 1, false},
    {"LFB", PERF_MEM_LVL_LFB, 12, false},
    {"L2", PERF_MEM_LVL_L2, 2, false},
    {"L2 miss buffer", 0, 5, false},
    {"L3", PERF_MEM_LVL_L3, 3, false},
    {"L4", 0, 4, false},
    {"memory-side cache", 0, 6, false},
    {"another cache", 0, 11, false},
    {"DRAM", PERF_MEM_LVL_LOC_RAM, 13, false},
    {"PMEM", 0, 14, false},
    {"CXL", 0, 9, false},
    {"I/O", PERF_MEM_LVL_IO, 10, false},
    {"uncached", PERF_MEM_LVL_UNC, 8, false},
    {"remote cache", PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, 11, true},
    {"remote cache", 0, 3, true},
    {"remote cache", 0, 4, true},
    {"remote DRAM", PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, 13, true},
    {"remote PMEM", 0, 14, true},
    {"remote CXL", 0, 9, true},
};

static uint8_t level_of(uint64_t word)
{
    uint64_t bits = word >> PERF_MEM_LVL_SHIFT & 0x3fff;
    uint64_t number = word >> NUMBER_SHIFT & 15;
    bool is_remote = word >> REMOTE_SHIFT & 1;
    if (bits & PERF_MEM_LVL_MISS && !(bits & PERF_MEM_LVL_HIT))
        return (bits & PERF_MEM_LVL_L1) != 0;
    for (size_t i = 0; number && i < COUNT_OF(levels); i++)
        if (levels[i].number == number && levels[i].is_remote == is_remote)
            return (uint8_t)i;
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (levels[i].bits & bits)
            return (uint8_t)i;
    return 0;
}

struct data_source data_source_of(uint64_t word)
{
    return (struct data_source){level_of(word), word >> PERF_MEM_OP_SHIFT & PERF_MEM_OP_STORE,
                                word >> PERF_MEM_SNOOP_SHIFT & PERF_MEM_SNOOP_HITM};
}

uint64_t data_source_pack(struct data_source source)
{
    return (uint64_t)source.level << 2 | (uint64_t)source.is_store << 1 | source.was_modified;
}

struct data_source data_source_unpack(uint64_t value)
{
    return (struct data_source){value >> 2 < COUNT_OF(levels) ? (uint8_t)(value >> 2) : 0,
                                value & 2, value & 1};
}

const char *data_level_name(uint8_t level)
{
    return levels[level].name;
}
