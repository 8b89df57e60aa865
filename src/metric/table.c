#include "metric/table.h"

/* Skid, multiplexing and speculation can push a share of the slots a little out of range. */
#define SHARE(fraction) "100 * min(max(" fraction ", 0), 1)"
#define PART(name, ...)                                                                            \
    {                                                                                              \
        name, NULL, NULL, 0,                                                                       \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

/* Clocks count nanoseconds. The events of the earlier rows are the first to share a group. Names
 * that are no events of the kernel's or PAPI's are those of cpu_events.c. */
/* clang-format off */
const struct metric built_in_metrics[] = {
    {"cpus_utilized", "basic", "CPUs utilized", 3, {"task-clock / 1e9 / elapsed_s"}},
    {"ins_per_cycle", "basic", "insn per cycle", 2, {"instructions / cycles"}},
    {"cache_miss_pct", "cache", "% of cache references", 2,
        {"100 * cache-misses / cache-references"}},
    {"branch_miss_pct", "branch", "% of branches", 2,
        {"100 * branch-misses / branches", "100 * PAPI_BR_MSP / branches"}},
    {"l1d_load_miss_pct", "cache", "% of L1 data loads", 2,
        {"100 * L1-dcache-load-misses / L1-dcache-loads"}},
    {"llc_load_miss_pct", "cache", "% of last-level loads", 2,
        {"100 * LLC-load-misses / LLC-loads"}},
    {"l1i_load_miss_pct", "cache", "% of L1 instruction loads", 2,
        {"100 * L1-icache-load-misses / L1-icache-loads"}},
    {"dtlb_load_miss_pct", "tlb", "% of data TLB loads", 2,
        {"100 * dTLB-load-misses / dTLB-loads"}},
    {"itlb_load_miss_pct", "tlb", "% of instruction TLB loads", 2,
        {"100 * iTLB-load-misses / iTLB-loads"}},
    {"cache_misses_per_1k_ins", "cache", "per 1,000 instructions", 2,
        {"1000 * cache-misses / instructions"}},
    {"branch_misses_per_1k_ins", "branch", "per 1,000 instructions", 2,
        {"1000 * branch-misses / instructions", "1000 * PAPI_BR_MSP / instructions"}},
    {"frontend_stall_pct", "stalls", "% frontend cycles idle", 2,
        {"100 * stalled-cycles-frontend / cycles"}},
    {"backend_stall_pct", "stalls", "% backend cycles idle", 2,
        {"100 * stalled-cycles-backend / cycles"}},
    {"ghz", "basic", "GHz", 3, {"cycles / task-clock"}},
    {"cycles_per_ins", "basic", "cycles per instruction", 3, {"cycles / instructions"}},

    {"package_joules", "energy", "J in the packages", 2, {"energy-pkg"}},
    {"package_watts", "energy", "W in the packages", 2, {"energy-pkg / elapsed_s"}},
    {"dram_joules", "energy", "J in DRAM", 2, {"energy-ram"}},
    {"dram_watts", "energy", "W in DRAM", 2, {"energy-ram / elapsed_s"}},
    {"mean_mhz", "energy", "MHz while busy", 0,
        {"1000 * 'msr/aperf/' / 'msr/mperf/' * 'msr/tsc/' / task-clock",
         "clock_mhz * cycles / ref-cycles"}},

    PART("_slots", "topdown-retiring + topdown-bad-spec + topdown-fe-bound + topdown-be-bound"),
    PART("_speculated", "(topdown-slots-issued - topdown-slots-retired + topdown-recovery-bubbles)"
        " / topdown-total-slots"),
    PART("_arm_used", "1 - arm-stall-slots / arm-slots", "1 - n2-early-stall-slots / arm-slots + 0.2"),
    PART("_arm_kept", "arm-ops-retired / arm-ops-speculated"),
    PART("_arm_flushes", "arm-mispredict-slots / arm-slots"),
    {"retiring_pct", "topdown", "% of slots retiring", 1, {
        SHARE("topdown-retiring / _slots"),
        SHARE("topdown-slots-retired / topdown-total-slots"),
        SHARE("zen-ops-retired / zen-slots"),
        SHARE("_arm_kept * _arm_used")}},
    {"bad_speculation_pct", "topdown", "% of slots lost to bad speculation", 1, {
        SHARE("topdown-bad-spec / _slots"),
        SHARE("_speculated"),
        SHARE("(zen-ops-dispatched - zen-ops-retired) / zen-slots"),
        SHARE("(1 - _arm_kept) * _arm_used + 4 * _arm_flushes")}},
    PART("_arm_frontend", "n2-frontend-slots / arm-slots - _arm_flushes",
        "n2-early-frontend-slots / arm-slots - 0.2 - _arm_flushes",
        "v1-frontend-slots / arm-slots - 4 * _arm_flushes"),
    {"frontend_bound_pct", "topdown", "% of slots frontend bound", 1, {
        SHARE("topdown-fe-bound / _slots"),
        SHARE("topdown-fetch-bubbles / topdown-total-slots"),
        SHARE("zen-frontend-slots / zen-slots"),
        SHARE("_arm_frontend")}},
    {"backend_bound_pct", "topdown", "% of slots backend bound", 1, {
        SHARE("topdown-be-bound / _slots"),
        "max(100 - retiring_pct - 100 * max(_speculated, 0) - frontend_bound_pct, 0)",
        SHARE("zen-backend-slots / zen-slots"),
        SHARE("n2-backend-slots / arm-slots - 3 * _arm_flushes"),
        SHARE("v1-backend-slots / arm-slots")}},
    {"smt_contention_pct", "topdown", "% of slots given to the SMT sibling", 1,
        {SHARE("zen-smt-slots / zen-slots")}},
    {"ecore_retiring_pct", "topdown", "% of E-core slots retiring", 1,
        {SHARE("ecore-retiring / ecore-slots")}},
    {"ecore_bad_speculation_pct", "topdown", "% of E-core slots lost to bad speculation", 1, {
        SHARE("ecore-bad-spec / ecore-slots"),
        SHARE("1 - (ecore-retiring + ecore-fe-bound + ecore-be-bound) / ecore-slots")}},
    {"ecore_frontend_bound_pct", "topdown", "% of E-core slots frontend bound", 1,
        {SHARE("ecore-fe-bound / ecore-slots")}},
    {"ecore_backend_bound_pct", "topdown", "% of E-core slots backend bound", 1,
        {SHARE("ecore-be-bound / ecore-slots")}},

    {"heavy_operations_pct", "topdown2", "% of slots retiring heavy operations", 1, {
        SHARE("topdown-heavy-ops / _slots"),
        "retiring_pct * min(zen-microcode-ops / zen-ops-retired, 1)"}},
    {"branch_mispredicts_pct", "topdown2", "% of slots lost to mispredicted branches", 1, {
        SHARE("topdown-br-mispredict / _slots"),
        "bad_speculation_pct * topdown-mispredicts / (topdown-mispredicts + topdown-clears)"}},
    {"fetch_latency_pct", "topdown2", "% of slots bound by fetch latency", 1, {
        SHARE("topdown-fetch-lat / _slots"),
        "min(100 * topdown-unfed-slots / topdown-total-slots, frontend_bound_pct)",
        "min(100 * zen-unfed-slots / zen-slots, frontend_bound_pct)"}},
    {"memory_bound_pct", "topdown2", "% of slots bound by memory", 1, {
        SHARE("topdown-mem-bound / _slots"),
        "backend_bound_pct * min(zen-load-waits / zen-retire-waits, 1)"}},
    {"light_operations_pct", "topdown2", "% of slots retiring light operations", 1,
        {"max(retiring_pct - heavy_operations_pct, 0)"}},
    {"machine_clears_pct", "topdown2", "% of slots lost to machine clears", 1,
        {"max(bad_speculation_pct - branch_mispredicts_pct, 0)"}},
    {"fetch_bandwidth_pct", "topdown2", "% of slots bound by fetch bandwidth", 1,
        {"max(frontend_bound_pct - fetch_latency_pct, 0)"}},
    {"core_bound_pct", "topdown2", "% of slots bound by the core", 1,
        {"max(backend_bound_pct - memory_bound_pct, 0)"}},

    PART("_dp_packed", "2 * fp-128-double + 4 * fp-256-double + 8 * fp-512-double"),
    PART("_sp_packed", "4 * fp-128-single + 8 * fp-256-single + 16 * fp-512-single"),
    PART("_packed_ins", "fp-128-double + fp-256-double + fp-512-double + fp-128-single"
        " + fp-256-single + fp-512-single"),
    {"flops", "flop", "floating-point operations", 0, {
        "fp-scalar-double + _dp_packed + fp-scalar-single + _sp_packed", "fp-operations",
        "PAPI_FP_OPS", "PAPI_DP_OPS + PAPI_SP_OPS"}},
    {"mflops", "flop", "MFLOP/s", 3, {"flops / 1e6 / elapsed_s"}},
    {"gflops", "flop", "GFLOP/s", 3, {"flops / 1e9 / elapsed_s"}},
    {"dp_gflops", "flop", "GFLOP/s in double precision", 3,
        {"(fp-scalar-double + _dp_packed) / 1e9 / elapsed_s", "PAPI_DP_OPS / 1e9 / elapsed_s"}},
    {"sp_gflops", "flop", "GFLOP/s in single precision", 3,
        {"(fp-scalar-single + _sp_packed) / 1e9 / elapsed_s", "PAPI_SP_OPS / 1e9 / elapsed_s"}},
    {"vector_ratio", "flop", "of the FLOPs are in vectors", 3, {"(_dp_packed + _sp_packed) / flops"}},
    {"vector_ins_ratio", "flop", "of the FP instructions are vectors", 3,
        {"_packed_ins / (_packed_ins + fp-scalar-double + fp-scalar-single)"}},
    {"dram_bytes", "memory", "bytes to and from DRAM, of whole sockets", 0, {
        "dram-read + dram-written",
        "dram-0 + dram-1 + dram-2 + dram-3 + dram-4 + dram-5 + dram-6 + dram-7"}},
    {"dram_gb_s", "memory", "GB/s to and from DRAM, of whole sockets", 3,
        {"dram_bytes / 1e9 / elapsed_s"}},
    {"flops_per_byte", "flop", "FLOPs per byte of DRAM traffic", 3, {"flops / dram_bytes"}},

    {"fp_ins_per_cycle", "perfsuite", "floating-point instructions per cycle", 3,
        {"PAPI_FP_INS / cycles"}},
    {"vec_ins_per_cycle", "perfsuite", "vector instructions per cycle", 3,
        {"PAPI_VEC_INS / cycles"}},
    {"fp_ins_per_ins", "perfsuite", "floating-point instructions per instruction", 3,
        {"PAPI_FP_INS / instructions"}},
    {"vec_ins_per_ins", "perfsuite", "vector instructions per instruction", 3,
        {"PAPI_VEC_INS / instructions"}},
    {"fp_ins_per_l1d_access", "perfsuite", "floating-point instructions per L1 data access", 3,
        {"PAPI_FP_INS / PAPI_L1_DCA"}},
    {"issued_per_cycle", "perfsuite", "issued instructions per cycle", 3,
        {"PAPI_TOT_IIS / cycles"}},
    {"ins_per_issued", "perfsuite", "of the issued instructions retire", 3,
        {"instructions / PAPI_TOT_IIS"}},
    {"issued_per_l1i_miss", "perfsuite", "issued instructions per L1 instruction miss", 3,
        {"PAPI_TOT_IIS / PAPI_L1_ICM"}},
    {"ins_per_l1i_miss", "perfsuite", "instructions per L1 instruction miss", 3,
        {"instructions / PAPI_L1_ICM"}},
    {"l1_ins_cache_miss_ratio", "perfsuite", "L2 instruction reads per L1 instruction read", 3,
        {"PAPI_L2_ICR / PAPI_L1_ICR"}},
    {"l1d_access_per_ins", "perfsuite", "L1 data accesses per instruction", 3,
        {"PAPI_L1_DCA / instructions"}},
    {"pct_fp_ins", "perfsuite", "% of instructions are floating-point", 3,
        {"100 * PAPI_FP_INS / instructions"}},
    {"pct_cycles_stalled", "perfsuite", "% of cycles stalled on any resource", 3,
        {"100 * PAPI_RES_STL / cycles"}},
    {"l1i_miss_per_issued", "perfsuite", "L1 instruction misses per issued instruction", 3,
        {"PAPI_L1_ICM / PAPI_TOT_IIS"}},
    {"l1i_read_miss_ratio", "perfsuite", "of L1 instruction reads miss", 3,
        {"PAPI_L1_ICM / PAPI_L1_ICR"}},
    {"l1d_miss_ratio", "perfsuite", "of L1 data accesses miss", 3, {"PAPI_L1_DCM / PAPI_L1_DCA"}},
    {"l1i_miss_ratio", "perfsuite", "of L1 instruction accesses miss", 3,
        {"PAPI_L1_ICM / PAPI_L1_ICA"}},
    {"l2_miss_ratio", "perfsuite", "of L2 accesses miss", 3, {"PAPI_L2_TCM / PAPI_L2_TCA"}},
    {"l3_miss_ratio", "perfsuite", "of L3 accesses miss", 3, {"PAPI_L3_TCM / PAPI_L3_TCA"}},
    {"l1_bandwidth_mb_s", "perfsuite", "MB/s into L1, while on a CPU", 3,
        {"PAPI_L1_TCM * l1_line_bytes / 1e6 / cpu_seconds"}},
    {"l2_bandwidth_mb_s", "perfsuite", "MB/s into L2, while on a CPU", 3,
        {"PAPI_L2_TCM * l2_line_bytes / 1e6 / cpu_seconds"}},
    {"mflips_cycles", "perfsuite", "MFLIPS, by cycles", 3, {"PAPI_FP_INS / 1e6 / cpu_seconds"}},
    {"mflips_wall", "perfsuite", "MFLIPS, by the wall clock", 3, {"PAPI_FP_INS / 1e6 / elapsed_s"}},
    {"mvops_cycles", "perfsuite", "MVOPS, by cycles", 3, {"PAPI_VEC_INS / 1e6 / cpu_seconds"}},
    {"mvops_wall", "perfsuite", "MVOPS, by the wall clock", 3, {"PAPI_VEC_INS / 1e6 / elapsed_s"}},
    {"mips_cycles", "perfsuite", "MIPS, by cycles", 3, {"instructions / 1e6 / cpu_seconds"}},
    {"mips_wall", "perfsuite", "MIPS, by the wall clock", 3, {"instructions / 1e6 / elapsed_s"}},
    {"cpu_seconds", "perfsuite", "seconds of cycles at the nominal clock", 3,
        {"cycles / (clock_mhz * 1e6)"}},
    {"wall_seconds", "perfsuite", "seconds by the wall clock", 3, {"elapsed_s"}},
    {"pct_cpu_utilization", "perfsuite", "% CPU utilization, by cycles", 3,
        {"100 * cpu_seconds / elapsed_s"}},
};
/* clang-format on */

const size_t built_in_metric_count = COUNT_OF(built_in_metrics);
