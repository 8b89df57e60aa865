#include "check/abilities.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "bpf/filter.h"
#include "event/native.h"
#include "event/trial.h"
#include "perf/rights.h"
#include "symbolize/kernel.h"

struct probe {
    struct catalog *catalog;
    struct rights rights;
};

typedef bool prober(const struct probe *probe, struct ability *ability);

static const struct scope self = {SCOPE_TASK, 0};

static bool lacks_right(const struct probe *probe, bool kernel, struct scope scope,
                        struct ability *ability)
{
    struct perf_event_attr attr = event_dummy_attr();
    attr.exclude_kernel = !kernel;
    return rights_explain("", &attr, scope, probe->rights.refusal ? probe->rights.refusal : EACCES,
                          &ability->lack);
}

static bool probe_own_processes(const struct probe *probe, struct ability *ability)
{
    return !probe->rights.refusal || lacks_right(probe, false, self, ability);
}

static bool probe_kernel(const struct probe *probe, struct ability *ability)
{
    return probe->rights.kernel || lacks_right(probe, true, self, ability);
}

static bool probe_whole_machine(const struct probe *probe, struct ability *ability)
{
    return probe->rights.everyone ||
           lacks_right(probe, false, (struct scope){SCOPE_EVERYONE, 0}, ability);
}

static bool opens(const struct probe *probe, const char *name, bool sampling,
                  struct ability *ability)
{
    CLEANUP(event_list_free) struct event_list list = {0};
    if (!catalog_parse(probe->catalog, name, &list, &ability->lack))
        return false;
    struct perf_event_attr attr = event_attr(list.events.items, 0);
    attr.sample_period = sampling;
    int code = event_try_alone(list.events.items, sampling);
    return !code || event_explain(list.events.items, &attr, self, code, &ability->lack);
}

static bool probe_counting(const struct probe *probe, struct ability *ability)
{
    if (machine_has_counters())
        return opens(probe, "cycles:u", false, ability);
    error_set(&ability->lack, false, ENOENT, "%s", machine_counters_missing_reason());
    return fail_fix(&ability->lack,
                    "turn on the hypervisor's virtual PMU (QEMU: -cpu host), or use "
                    "bare metal; software events work without");
}

static bool probe_sampling(const struct probe *probe, struct ability *ability)
{
    return probe_counting(probe, ability) && opens(probe, "cycles:u", true, ability);
}

static bool probe_precision(const struct probe *probe, struct ability *ability)
{
    CLEANUP(event_list_free) struct event_list list = {0};
    if (!probe_sampling(probe, ability) ||
        !catalog_parse(probe->catalog, probe->rights.kernel ? "cycles:P" : "cycles:uP", &list,
                       &ability->lack))
        return false;
    struct perf_event_attr attr = event_attr(list.events.items, 0);
    attr.sample_period = TRIAL_PERIOD;
    /* As this user would sample: older kernels have AMD's IBS for whole CPUs only. */
    struct cpus online;
    cpus_online(&online);
    int cpu = cpus_next(&online, 0);
    while (cpu >= 0 && !event_part_runs_on(list.events.items->parts, cpu))
        cpu = cpus_next(&online, cpu + 1);
    AUTO_CLOSE int descriptor = event_open(
        &attr, probe->rights.everyone ? (struct scope){SCOPE_EVERYONE, 0} : self, cpu, -1);
#ifdef __aarch64__
    attr.precise_ip = 0; /* the driver accepts any precision, and gives none */
#endif
    text_format(ability->detail, sizeof ability->detail, "up to :%.*s", (int)attr.precise_ip,
                "ppp");
    if (descriptor >= 0 && attr.precise_ip)
        return true;
    error_set(&ability->lack, false, EOPNOTSUPP,
              "the PMU offers no precise samples, so they land a few instructions late");
    return fail_fix(&ability->lack, "use an Intel CPU with PEBS, or an AMD one with IBS as root, "
                                    "outside a virtual machine");
}

static bool probe_native_names(const struct probe *probe, struct ability *ability)
{
    struct native_cpu cpu;
    (void)probe;
    if (native_describe_cpu(&cpu)) {
        text_format(ability->detail, sizeof ability->detail, "%s (%s)", cpu.description, cpu.name);
        return true;
    }
    error_set(&ability->lack, false, ENOENT, "libpfm4 is missing, or does not know this CPU");
    return fail_fix(&ability->lack, "install a newer libpfm4, or use raw codes and sysfs names");
}

static bool probe_tracepoints(const struct probe *probe, struct ability *ability)
{
    if (catalog_tracefs(probe->catalog) >= 0)
        return opens(probe, "sched:sched_switch", true, ability);
    errno = probe->catalog->tracefs_errno;
    error_set_system(&ability->lack, "cannot read tracefs");
    return fail_fix(&ability->lack, "run with sudo, or make /sys/kernel/tracing readable");
}

static bool probe_kernel_symbols(const struct probe *probe, struct ability *ability)
{
    AUTO_CLOSE int list = kernel_open_list();
    (void)probe;
    if (list < 0) {
        error_set_system(&ability->lack, "cannot read /proc/kallsyms");
        return fail_fix(&ability->lack, "use a kernel built with CONFIG_KALLSYMS");
    }
    if (kernel_list_shows_addresses(list))
        return true;
    error_set(&ability->lack, false, EACCES, "/proc/kallsyms hides its addresses from this user");
    if (!geteuid())
        return fail_fix(&ability->lack, "sysctl kernel.kptr_restrict=1; in a container, add "
                                        "--cap-add SYSLOG");
    return fail_fix(&ability->lack, "run with sudo, or: sudo sysctl kernel.kptr_restrict=0 "
                                    "kernel.perf_event_paranoid=1");
}

static bool probe_bpf(const struct probe *probe, struct ability *ability)
{
    struct filter *filter = filter_open(&(struct target){.kind = TARGET_PROCESSES}, &ability->lack);
    bool loaded = filter != NULL;
    filter_close(filter);
    if (loaded)
        return probe_whole_machine(probe, ability);
    if (!PMUTOP_HAS_BPF)
        return false;
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
        error_set(&ability->lack, false, ENOENT, "this kernel has no BTF");
        return fail_fix(&ability->lack, "use a kernel built with CONFIG_DEBUG_INFO_BTF");
    }
    return fail_fix(&ability->lack, "run with sudo, or with CAP_BPF and CAP_PERFMON; without, "
                                    "short threads are sampled too little");
}

static const struct {
    const char *key, *title;
    prober *run;
} probes[] = {
    {"own_processes", "Your processes", probe_own_processes},
    {"kernel", "Kernel time", probe_kernel},
    {"whole_machine", "Whole machine", probe_whole_machine},
    {"kernel_symbols", "Kernel symbols", probe_kernel_symbols},
    {"hardware_counting", "Hardware counting", probe_counting},
    {"hardware_sampling", "Hardware sampling", probe_sampling},
    {"precise_sampling", "Precise sampling", probe_precision},
    {"native_names", "Native event names", probe_native_names},
    {"tracepoints", "Tracepoints", probe_tracepoints},
    {"bpf", "BPF", probe_bpf},
};

void abilities_probe(struct abilities *abilities, struct catalog *catalog)
{
    struct probe probe = {catalog, rights_probe()};
    *abilities = (struct abilities){0};
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        struct ability ability = {.key = probes[i].key, .title = probes[i].title};
        ability.present = probes[i].run(&probe, &ability);
        ARRAY_PUSH(abilities->list, ability);
    }
}

void abilities_free(struct abilities *abilities)
{
    ARRAY_FREE(abilities->list);
}
