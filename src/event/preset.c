#include "event/preset.h"

#include <strings.h>

#include "base/memory.h"

#define BY_CPU "the kernel's nearest event, which differs by CPU"
#define LAST_LEVEL "the last level on Intel, but level 2 on AMD Zen and level 1 on Arm"
#define LOADS_ONLY "loads only, on most CPUs"
#define SPECULATIVE "includes instructions that were not retired"
#define UNIFIED "includes instruction fetches"
#define FMA_TWICE "a fused multiply-add counts twice"

#define ZEN_L2 "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:"
#define ZEN_STALLS "DISPATCH_RESOURCE_STALL_CYCLES_1:"
#define ZEN_TO_L2 "REQUESTS_TO_L2_GROUP1:"
/* Its unit masks from bit 0 up: double, then single, for scalars and 128, 256 and 512 bits. From
 * Ice Lake on, libpfm4 combines them by number only. */
#define FP_ARITH "FP_ARITH_INST_RETIRED:"
/* An instruction weighs as much as it has elements. Those of 512 bits go by name, which libpfm4 has
 * only for the CPUs that have them. */
#define SP_TO_256 FP_ARITH "0x02+4*" FP_ARITH "0x08+8*" FP_ARITH "0x20"
#define DP_TO_256 FP_ARITH "0x01+2*" FP_ARITH "0x04+4*" FP_ARITH "0x10"
#define FP_TO_256 FP_ARITH "0x03+2*" FP_ARITH "0x04+4*" FP_ARITH "0x18+8*" FP_ARITH
#define SP_512 "+16*" FP_ARITH "512B_PACKED_SINGLE"
#define DP_512 "+8*" FP_ARITH "512B_PACKED_DOUBLE"

/* Lower-case names with underscores are Arm's, which sysfs lists only where they count. A preset
 * without a recipe for a CPU is refused there. */
/* clang-format off */
static const struct preset presets[] = {
    {"PAPI_TOT_CYC", "Cycles", {{"cycles", NULL}}},
    {"PAPI_REF_CYC", "Cycles at the nominal frequency", {{"ref-cycles", NULL}}},
    {"PAPI_TOT_INS", "Instructions retired", {{"instructions", NULL}}},
    {"PAPI_TOT_IIS", "Instructions issued", {{"inst_spec", NULL},
        {"UOPS_ISSUED:ANY", "micro-operations, not instructions"}}},
    {"PAPI_LD_INS", "Load instructions", {{"MEM_INST_RETIRED:ALL_LOADS", NULL},
        {"ld_retired", NULL}, {"MEM_UOPS_RETIRED:ALL_LOADS", "micro-operations, not instructions"},
        {"LS_DISPATCH:LD_DISPATCH", SPECULATIVE}}},
    {"PAPI_SR_INS", "Store instructions", {{"MEM_INST_RETIRED:ALL_STORES", NULL},
        {"st_retired", NULL}, {"MEM_UOPS_RETIRED:ALL_STORES", "micro-operations, not instructions"},
        {"LS_DISPATCH:STORE_DISPATCH", SPECULATIVE}}},
    {"PAPI_RES_STL", "Cycles stalled on any resource", {
        {"RESOURCE_STALLS:ANY", NULL}, {"stalled-cycles-backend", "stalls of the back end"},
        {ZEN_STALLS "INT_PHY_REG_FILE_RSRC_STALL:LOAD_QUEUE_RSRC_STALL:STORE_QUEUE_RSRC_STALL:"
            "FP_REG_FILE_RSRC_STALL", "stalls for registers, and for the load and store queues"}}},
    {"PAPI_HW_INT", "Hardware interrupts", {{"HW_INTERRUPTS:RECEIVED", NULL},
        {"INTERRUPT_TAKEN", NULL}}},

    {"PAPI_BR_INS", "Branches", {{"branches", NULL}}},
    {"PAPI_BR_MSP", "Conditional branches mispredicted", {
        {"branch-misses", "includes indirect branches and returns"}}},
    {"PAPI_BR_CN", "Conditional branches", {{"BR_INST_RETIRED:COND", NULL},
        {"BR_INST_RETIRED:CONDITIONAL", NULL}, {"RETIRED_CONDITIONAL_BRANCH_INSTRUCTIONS", NULL}}},
    {"PAPI_BR_TKN", "Conditional branches taken", {{"BR_INST_RETIRED:COND_TAKEN", NULL},
        {"BR_INST_RETIRED:NEAR_TAKEN", "includes unconditional branches"},
        {"RETIRED_TAKEN_BRANCH_INSTRUCTIONS", "includes unconditional branches"}}},
    {"PAPI_BR_NTK", "Conditional branches not taken", {{"BR_INST_RETIRED:COND_NTAKEN", NULL},
        {"BR_INST_RETIRED:NOT_TAKEN", NULL}}},

    {"PAPI_L1_DCA", "Level 1 data cache accesses", {{"l1d_cache", NULL},
        {"L1-dcache-loads+L1-dcache-stores", BY_CPU},
        {"LS_DISPATCH:LD_DISPATCH:STORE_DISPATCH:LD_ST_DISPATCH", SPECULATIVE},
        {"L1-dcache-loads", BY_CPU}}},
    {"PAPI_L1_DCR", "Level 1 data cache reads", {{"L1-dcache-loads", BY_CPU}}},
    {"PAPI_L1_DCW", "Level 1 data cache writes", {{"L1-dcache-stores", BY_CPU}}},
    {"PAPI_L1_DCM", "Level 1 data cache misses", {{"L1-dcache-load-misses", BY_CPU}}},
    {"PAPI_L1_LDM", "Level 1 load misses", {{"L1-dcache-load-misses", BY_CPU}}},
    {"PAPI_L1_STM", "Level 1 store misses", {{"L1-dcache-store-misses", BY_CPU}}},
    {"PAPI_L1_ICA", "Level 1 instruction cache accesses", {{"L1-icache-loads", BY_CPU}}},
    {"PAPI_L1_ICR", "Level 1 instruction cache reads", {{"L1-icache-loads", BY_CPU}}},
    {"PAPI_L1_ICM", "Level 1 instruction cache misses", {{"L1-icache-load-misses", BY_CPU}}},
    {"PAPI_L1_TCM", "Level 1 cache misses", {
        {"L1-dcache-load-misses+L1-icache-load-misses", BY_CPU}}},

    {"PAPI_L2_DCA", "Level 2 data cache accesses", {{"l2d_cache", UNIFIED},
        {"L2_RQSTS:ALL_DEMAND_DATA_RD+L2_RQSTS:ALL_RFO", "leaves out prefetches"},
        {ZEN_TO_L2 "RD_BLK_L:RD_BLK_X", NULL}}},
    {"PAPI_L2_DCR", "Level 2 data cache reads", {{"L2_RQSTS:ALL_DEMAND_DATA_RD", NULL},
        {ZEN_TO_L2 "RD_BLK_L", NULL}}},
    {"PAPI_L2_DCW", "Level 2 data cache writes", {{"L2_RQSTS:ALL_RFO", "reads for ownership"},
        {ZEN_TO_L2 "RD_BLK_X", "reads for ownership"}}},
    {"PAPI_L2_DCM", "Level 2 data cache misses", {{"l2d_cache_refill", UNIFIED},
        {"L2_RQSTS:DEMAND_DATA_RD_MISS+L2_RQSTS:RFO_MISS", "leaves out prefetches"},
        {ZEN_L2 "LS_RD_BLK_C", NULL}}},
    {"PAPI_L2_LDM", "Level 2 load misses", {{"L2_RQSTS:DEMAND_DATA_RD_MISS", NULL}}},
    {"PAPI_L2_STM", "Level 2 store misses", {{"L2_RQSTS:RFO_MISS", NULL}}},
    {"PAPI_L2_ICA", "Level 2 instruction cache accesses", {{"L2_RQSTS:ALL_CODE_RD", NULL},
        {ZEN_TO_L2 "CACHEABLE_IC_READ", NULL}}},
    {"PAPI_L2_ICR", "Level 2 instruction cache reads", {{"L2_RQSTS:ALL_CODE_RD", NULL},
        {ZEN_TO_L2 "CACHEABLE_IC_READ", NULL}}},
    {"PAPI_L2_ICM", "Level 2 instruction cache misses", {{"L2_RQSTS:CODE_RD_MISS", NULL},
        {ZEN_L2 "IC_FILL_MISS", NULL}}},
    {"PAPI_L2_TCA", "Level 2 cache accesses", {{"l2d_cache", NULL}, {"L2_RQSTS:REFERENCES", NULL},
        {"L2_RQSTS:ALL_DEMAND_REFERENCES", "leaves out prefetches"},
        {ZEN_TO_L2 "RD_BLK_L:RD_BLK_X:CACHEABLE_IC_READ", "leaves out level 2's prefetches"}}},
    {"PAPI_L2_TCM", "Level 2 cache misses", {{"l2d_cache_refill", NULL}, {"L2_RQSTS:MISS", NULL},
        {"L2_RQSTS:ALL_DEMAND_MISS", "leaves out prefetches"},
        {ZEN_L2 "LS_RD_BLK_C:IC_FILL_MISS", "leaves out level 2's prefetches"}}},

    {"PAPI_L3_TCA", "Level 3 cache accesses", {{"l3d_cache", NULL},
        {"cache-references", LAST_LEVEL}}},
    {"PAPI_L3_TCM", "Level 3 cache misses", {{"l3d_cache_refill", NULL},
        {"cache-misses", LAST_LEVEL}}},
    {"PAPI_L3_LDM", "Level 3 load misses", {{"LLC-load-misses", BY_CPU}}},
    {"PAPI_L3_STM", "Level 3 store misses", {{"LLC-store-misses", BY_CPU}}},
    {"PAPI_CA_CLN", "Requests for a clean line, to own it", {
        {"OFFCORE_REQUESTS:DEMAND_RFO", "reads for ownership that left the core"}}},
    {"PAPI_CA_SHR", "Requests for a shared line", {
        {"OFFCORE_REQUESTS:ALL_DATA_RD", "data reads that left the core"}}},

    {"PAPI_TLB_DM", "Data TLB misses", {{"dTLB-load-misses", LOADS_ONLY}}},
    {"PAPI_TLB_IM", "Instruction TLB misses", {{"iTLB-load-misses", BY_CPU}}},
    {"PAPI_TLB_TL", "TLB misses", {{"dTLB-load-misses+iTLB-load-misses", LOADS_ONLY}}},

    {"PAPI_FP_INS", "Floating-point instructions", {
        {FP_ARITH "0xff", FMA_TWICE},
        {"RETIRED_MMX_FP_INSTRUCTIONS:SSE_INSTR:X87_INSTR", "includes moves and integer vectors"},
        {"VFP_SPEC", "scalar only, and " SPECULATIVE}}},
    {"PAPI_FP_OPS", "Floating-point operations", {{"RETIRED_SSE_AVX_FLOPS:ANY", NULL},
        {FP_TO_256 "0x60" SP_512, NULL}, {FP_TO_256 "0x20", NULL}}},
    {"PAPI_SP_OPS", "Single-precision operations", {{"FP_SP_FIXED_OPS_SPEC", SPECULATIVE},
        {SP_TO_256 SP_512, NULL}, {SP_TO_256, NULL}}},
    {"PAPI_DP_OPS", "Double-precision operations", {{"FP_DP_FIXED_OPS_SPEC", SPECULATIVE},
        {DP_TO_256 DP_512, NULL}, {DP_TO_256, NULL}}},
    {"PAPI_FML_INS", "Floating-point multiplications", {
        {"RETIRED_SSE_AVX_FLOPS:MULT_FLOPS", "operations, not instructions"}}},
    {"PAPI_FAD_INS", "Floating-point additions", {
        {"RETIRED_SSE_AVX_FLOPS:ADD_SUB_FLOPS", "operations, not instructions"}}},
    {"PAPI_FDV_INS", "Floating-point divisions", {
        {"RETIRED_SSE_AVX_FLOPS:DIV_FLOPS", "operations, with square roots"}}},
    {"PAPI_FMA_INS", "Fused multiply-adds", {
        {"RETIRED_SSE_AVX_FLOPS:MAC_FLOPS", "operations, two for each element"}}},
    {"PAPI_VEC_INS", "Vector instructions", {
        {FP_ARITH "0xfc", "floating point only; " FMA_TWICE},
        {"RETIRED_MMX_FP_INSTRUCTIONS:SSE_INSTR", "includes scalar SSE and AVX instructions"},
        {"ASE_SPEC", SPECULATIVE}}},
    {"PAPI_VEC_SP", "Single-precision vector instructions", {{FP_ARITH "0xa8", FMA_TWICE}}},
    {"PAPI_VEC_DP", "Double-precision vector instructions", {{FP_ARITH "0x54", FMA_TWICE}}},
};
/* clang-format on */

const struct preset *preset_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(presets); i++)
        if (strcasecmp(name, presets[i].name) == 0)
            return &presets[i];
    return NULL;
}

void preset_each(event_visitor *visit, void *context)
{
    for (size_t i = 0; i < COUNT_OF(presets); i++)
        visit(context,
              &(struct event_entry){KIND_PRESET, presets[i].name, NULL, presets[i].description});
}
