#include "sample/values.h"

const struct value_type value_types[VALUE_KIND_COUNT] = {
    [VALUE_LONGEST_NS] = {"longest_ns", UNIT_NANOSECONDS, MERGE_MOST},
    [VALUE_MISPREDICTED] = {"mispredicted", UNIT_EVENTS, MERGE_SUM},
    [VALUE_TIMED_BRANCHES] = {"timed_branches", UNIT_EVENTS, MERGE_SUM},
    [VALUE_BRANCH_CYCLES] = {"branch_cycles", UNIT_CYCLES, MERGE_SUM},
    [VALUE_RETURNED_PERIOD] = {"returned_period", UNIT_BYTES, MERGE_SUM},
    [VALUE_RETURNED_SAMPLES] = {"returned_samples", UNIT_EVENTS, MERGE_SUM},
    [VALUE_ALLOCATED_BYTES] = {"allocated_bytes", UNIT_BYTES, MERGE_SUM},
    [VALUE_BURST_BYTES] = {"burst_bytes", UNIT_BYTES, MERGE_SUM},
    [VALUE_EARLIER_BYTES] = {"earlier_bytes", UNIT_BYTES, MERGE_SUM},
    [VALUE_RESIDENT_BYTES] = {"resident_bytes", UNIT_BYTES, MERGE_MOST},
};
