#include "event/native.h"

#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>

#include "base/text.h"

static void initialize(void)
{
    pfm_initialize();
}

static void start_library(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialize);
}

static bool describe_pmu(pfm_pmu_t id, pfm_pmu_info_t *info)
{
    *info = (pfm_pmu_info_t){.size = sizeof *info};
    return pfm_get_pmu_info(id, info) == PFM_SUCCESS && info->is_present;
}

static bool is_own_core(const pfm_pmu_info_t *pmu)
{
    return pmu->type == PFM_PMU_TYPE_CORE && pmu->pmu != PFM_PMU_INTEL_X86_ARCH;
}

static bool describe_event(int index, pfm_event_info_t *info)
{
    *info = (pfm_event_info_t){.size = sizeof *info};
    return pfm_get_event_info(index, PFM_OS_PERF_EVENT, info) == PFM_SUCCESS;
}

enum native_result native_lookup(struct catalog *catalog, const char *name, struct event *event,
                                 struct error *error)
{
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t request = {.attr = &attr, .size = sizeof request};
    start_library();
    int status = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
                                           PFM_OS_PERF_EVENT_EXT, &request);
    if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_NOINIT || status == PFM_ERR_NOTSUPP)
        return NATIVE_UNKNOWN;
    if (status != PFM_SUCCESS) {
        error_set(error, true, 0, "cannot use the event '%s': %s", name, pfm_strerror(status));
        return NATIVE_MALFORMED;
    }
    struct event_part part = {.code = {attr.type, {attr.config, attr.config1, attr.config2}}};
    ARRAY_EACH(pmu, catalog->pmus.list) {
        if (pmu->type == attr.type && pmu->has_cpus) {
            part.cpus = &pmu->cpus;
            event->whole_machine = pmu->uncore;
        }
    }
    event_add_parts(event, &catalog->parts, &part, 1);
    if (!event->whole_machine) {
        event->modifiers.exclude_user = attr.exclude_user;
        event->modifiers.exclude_kernel = attr.exclude_kernel;
        event->modifiers.levels_given = attr.exclude_user || attr.exclude_kernel;
        event->modifiers.precise = attr.precise_ip;
    }
    if (attr.freq)
        event->frequency = attr.sample_freq;
    else
        event->period = attr.sample_period;
    return NATIVE_FOUND;
}

static void visit_event(const pfm_pmu_info_t *pmu, const pfm_event_info_t *event,
                        event_visitor *visit, void *context)
{
    char name[EVENT_NAME_SIZE] = "";
    if (!pmu->is_dfl && !is_own_core(pmu))
        text_format(name, sizeof name, "%s::", pmu->name);
    text_append(name, sizeof name, "%s", event->name);
    bool has_masks = false;
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        char masked[EVENT_NAME_SIZE];
        char description[1024];
        if (pfm_get_event_attr_info(event->idx, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        has_masks = true;
        text_format(masked, sizeof masked, "%s:%s", name, mask.name);
        text_format(description, sizeof description, "%s: %s", event->desc, mask.desc);
        visit(context, &(struct event_entry){KIND_NATIVE, masked, NULL, description});
    }
    if (!has_masks)
        visit(context, &(struct event_entry){KIND_NATIVE, name, NULL, event->desc});
}

void native_each(event_visitor *visit, void *context)
{
    start_library();
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu;
        pfm_event_info_t event;
        /* The library's "perf" PMU repeats the generic events and the tracepoints. */
        if (!describe_pmu(id, &pmu) || pmu.type == PFM_PMU_TYPE_OS_GENERIC)
            continue;
        for (int index = pmu.first_event; index >= 0; index = pfm_get_event_next(index))
            if (describe_event(index, &event))
                visit_event(&pmu, &event, visit, context);
    }
}

bool native_describe_cpu(struct native_cpu *cpu)
{
    start_library();
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu;
        if (describe_pmu(id, &pmu) && is_own_core(&pmu)) {
            *cpu = (struct native_cpu){pmu.name, pmu.desc};
            return true;
        }
    }
    return false;
}
