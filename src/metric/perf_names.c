#include "metric/perf_names.h"

#include <strings.h>

#include "base/memory.h"

static const char *const pairs[][2] = {
    {"insn_per_cycle", "ins_per_cycle"},
    {"tma_info_thread_ipc", "ins_per_cycle"},
    {"tma_info_thread_cpi", "cycles_per_ins"},
    {"cpu_utilization", "cpus_utilized"},
    {"cycles_frequency", "ghz"},
    {"average_frequency", "ghz"},
    {"branch_miss_rate", "branch_miss_pct"},
    {"branch_misprediction_ratio", "branch_miss_pct"},
    {"branch_mpki", "branch_misses_per_1k_ins"},
    {"l1d_miss_rate", "l1d_load_miss_pct"},
    {"l1i_miss_rate", "l1i_load_miss_pct"},
    {"llc_miss_rate", "llc_load_miss_pct"},
    {"dtlb_miss_rate", "dtlb_load_miss_pct"},
    {"itlb_miss_rate", "itlb_load_miss_pct"},
    {"frontend_cycles_idle", "frontend_stall_pct"},
    {"backend_cycles_idle", "backend_stall_pct"},
    {"dram_bw_use", "dram_gb_s"},
    {"TopdownL1", "topdown"},
    {"PipelineL1", "topdown"},
    {"TopdownL2", "topdown2"},
    {"PipelineL2", "topdown2"},
    {"Summary", "basic"},
    {"Default", "basic"},
    {"Power", "energy"},
    {"MemoryBW", "memory"},
    {"CacheMisses", "cache"},
    {"Branches", "branch"},
};

static bool is_known(const struct metric_list *own, const char *name)
{
    return metric_check_names(own, name, &(struct error){0});
}

static void write_name(const struct metric_list *own, const char *name, FILE *out)
{
    char slots[64]; /* as tma_frontend_bound is frontend_bound_pct */
    const char *ours = name;
    text_format(slots, sizeof slots, "%s_pct", name + (strncasecmp(name, "tma_", 4) ? 0 : 4));
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        ours = strcasecmp(name, pairs[i][0]) == 0 ? pairs[i][1] : ours;
    if (ours == name && is_known(NULL, slots))
        ours = slots;
    fputs(is_known(own, name) ? name : ours, out);
}

char *metric_names_from_perf(const struct metric_list *own, const char *names)
{
    CLEANUP(memory_stream_free) struct memory_stream memory;
    AUTO_FREE char *copy = memory_copy_string(names);
    FILE *out = memory_stream_open(&memory);
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        write_name(own, text_trim(name), out);
        fputs(rest ? "," : "", out);
    }
    return memory_copy_string(memory_stream_text(&memory));
}
