/* PAPI's options: those of a set, the defaults for new sets, and the questions about the rest. */
#include <stdatomic.h>
#include <stdlib.h>

#include "lib/papi/sets.h"

static atomic_int default_domain = PAPI_DOM_USER, default_granularity = PAPI_GRN_THR;
static atomic_bool inherits_by_default;

struct settings papi_default_settings(void)
{
    return (struct settings){default_domain, default_granularity, inherits_by_default, 0,
                             PMUTOP_ANY};
}

void papi_reset_defaults(void)
{
    default_domain = PAPI_DOM_USER;
    default_granularity = PAPI_GRN_THR;
    inherits_by_default = false;
}

unsigned papi_flags_of(struct settings settings)
{
    return (settings.domain & PAPI_DOM_KERNEL ? 0 : PMUTOP_USER_SPACE) |
           (settings.domain & PAPI_DOM_USER ? 0 : PMUTOP_KERNEL_SPACE) |
           (settings.inherits ? PMUTOP_INHERIT : 0);
}

int papi_available_domains(void)
{
    return PAPI_DOM_USER | (pmutop_query("task-clock:k") ? 0 : PAPI_DOM_KERNEL);
}

/* Gives the domain that will be counted, or a failure. PAPI_DOM_ALL is all that is allowed. */
static int settle_domain(int domain)
{
    if (domain == PAPI_DOM_ALL)
        return papi_available_domains();
    if (domain & ~PAPI_DOM_ALL || !(domain & (PAPI_DOM_USER | PAPI_DOM_KERNEL)))
        return PAPI_EINVAL;
    return domain & PAPI_DOM_KERNEL & ~papi_available_domains() ? PAPI_EPERM : domain;
}

static int check_granularity(int granularity)
{
    if (granularity == PAPI_GRN_THR || granularity == PAPI_GRN_SYS)
        return PAPI_OK;
    bool known = granularity == PAPI_GRN_PROC || granularity == PAPI_GRN_PROCG ||
                 granularity == PAPI_GRN_SYS_CPU;
    return known ? PAPI_ECMP : PAPI_EINVAL;
}

static int check_inheritance(int inherit)
{
    return inherit == PAPI_INHERIT_ALL || inherit == PAPI_INHERIT_NONE ? PAPI_OK : PAPI_EINVAL;
}

int papi_set_default_inheritance(int inherit)
{
    int result = check_inheritance(inherit);
    if (!result)
        inherits_by_default = inherit;
    return result;
}

int PAPI_set_cmp_domain(int domain, int component)
{
    int settled = component ? PAPI_ENOCMP : settle_domain(domain);
    if (settled < 0)
        return papi_result(settled);
    default_domain = settled;
    return PAPI_OK;
}

int PAPI_set_domain(int domain)
{
    return PAPI_set_cmp_domain(domain, 0);
}

int PAPI_set_cmp_granularity(int granularity, int component)
{
    int result = component ? PAPI_ENOCMP : check_granularity(granularity);
    if (!result)
        default_granularity = granularity;
    return papi_result(result);
}

int PAPI_set_granularity(int granularity)
{
    return PAPI_set_cmp_granularity(granularity, 0);
}

/* The kernel gives the turns on the counters, at a pace that only root can set. */
static int turn_ns(void)
{
    static const char *const paths[] = {
        "/sys/bus/event_source/devices/cpu/perf_event_mux_interval_ms",
        "/sys/bus/event_source/devices/software/perf_event_mux_interval_ms"};
    char text[16];
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        FILE *file = fopen(paths[i], "re");
        bool has_read = file && fgets(text, sizeof text, file);
        if (file)
            fclose(file);
        if (has_read)
            return (int)MIN(strtol(text, NULL, 10) * 1000000, INT_MAX);
    }
    return 0;
}

/* NULL unless the option is one of a set's. */
static const int *set_named_by(int option, const PAPI_option_t *value)
{
    switch (option) {
    case PAPI_DOMAIN:
        return &value->domain.eventset;
    case PAPI_GRANUL:
        return &value->granularity.eventset;
    case PAPI_INHERIT:
        return &value->inherit.eventset;
    case PAPI_ATTACH:
    case PAPI_DETACH:
        return &value->attach.eventset;
    case PAPI_CPU_ATTACH:
        return &value->cpu.eventset;
    case PAPI_MULTIPLEX:
        return &value->multiplex.eventset;
    default:
        return NULL;
    }
}

static int apply(int option, const PAPI_option_t *value, struct settings *settings)
{
    bool attached = settings->tid || settings->cpu != PMUTOP_ANY;
    switch (option) {
    case PAPI_DOMAIN:
        settings->domain = settle_domain(value->domain.domain);
        return settings->domain == PAPI_EINVAL ? PAPI_EINVAL_DOM : MIN(settings->domain, PAPI_OK);
    case PAPI_GRANUL:
        settings->granularity = value->granularity.granularity;
        return check_granularity(settings->granularity);
    case PAPI_INHERIT:
        settings->inherits = value->inherit.inherit;
        return check_inheritance(value->inherit.inherit);
    case PAPI_ATTACH:
        settings->tid = papi_kernel_tid(value->attach.tid);
        return attached || !settings->tid ? PAPI_EINVAL : PAPI_OK;
    case PAPI_CPU_ATTACH:
        settings->cpu = (int)MIN(value->cpu.cpu_num, INT_MAX);
        return settings->tid ? PAPI_EINVAL : PAPI_OK;
    default:
        settings->tid = 0;
        settings->cpu = PMUTOP_ANY;
        return attached ? PAPI_OK : PAPI_EINVAL;
    }
}

static int change_set(struct eventset *own, int option, PAPI_option_t *value)
{
    int result = eventset_check_stopped(own);
    if (result)
        return result;
    if (option == PAPI_MULTIPLEX) {
        result = own->multiplexed ? PAPI_EINVAL : PAPI_OK;
        own->multiplexed = true;
        value->multiplex.ns = turn_ns();
        return result;
    }
    struct settings settings = own->settings;
    result = apply(option, value, &settings);
    return result ? result : eventset_change(own, settings);
}

/* Those of timers that the kernel's multiplexing does without, and of hardware that Linux lacks. */
static bool is_beyond_component(int option)
{
    return option == PAPI_DEF_ITIMER || option == PAPI_DEF_ITIMER_NS || option == PAPI_DEF_MPX_NS ||
           option == PAPI_DATA_ADDRESS || option == PAPI_INSTR_ADDRESS ||
           option == PAPI_USER_EVENTS_FILE;
}

int PAPI_set_opt(int option, PAPI_option_t *value)
{
    if (!value)
        return papi_result(PAPI_EINVAL);
    if (option == PAPI_DEBUG)
        return papi_result(papi_set_debug(value->debug));
    if (!PAPI_is_initialized())
        return papi_result(PAPI_ENOINIT);
    if (option == PAPI_DEFDOM)
        return PAPI_set_cmp_domain(value->defdomain.domain, value->defdomain.def_cidx);
    if (option == PAPI_DEFGRN)
        return PAPI_set_cmp_granularity(value->defgranularity.granularity,
                                        value->defgranularity.def_cidx);
    const int *set = set_named_by(option, value);
    if (set)
        return papi_result(change_set(eventset_find(*set), option, value));
    return papi_result(is_beyond_component(option) ? PAPI_ECMP : PAPI_EINVAL);
}

int PAPI_attach(int set, unsigned long tid)
{
    return PAPI_set_opt(PAPI_ATTACH, &(PAPI_option_t){.attach = {set, tid}});
}

int PAPI_detach(int set)
{
    return PAPI_set_opt(PAPI_DETACH, &(PAPI_option_t){.attach = {set, 0}});
}

static int ask_set(const struct eventset *own, int option, PAPI_option_t *value)
{
    if (!own)
        return PAPI_ENOEVST;
    switch (option) {
    case PAPI_DOMAIN:
        value->domain.domain = own->settings.domain;
        return PAPI_OK;
    case PAPI_GRANUL:
        value->granularity.granularity = own->settings.granularity;
        return PAPI_OK;
    case PAPI_INHERIT:
        value->inherit.inherit = own->settings.inherits;
        return PAPI_OK;
    case PAPI_CPU_ATTACH:
        value->cpu.cpu_num = (unsigned)MAX(own->settings.cpu, 0);
        return own->settings.cpu != PMUTOP_ANY;
    case PAPI_MULTIPLEX:
        value->multiplex.ns = turn_ns();
        value->multiplex.flags = PAPI_MULTIPLEX_DEFAULT;
        return own->multiplexed;
    default:
        value->attach.tid = (unsigned long)own->settings.tid;
        return own->settings.tid != 0;
    }
}

static int describe(int option, PAPI_option_t *value)
{
    const int *set = set_named_by(option, value);
    if (set)
        return ask_set(eventset_find(*set), option, value);
    switch (option) {
    case PAPI_DEBUG:
        value->debug = papi_debug();
        return PAPI_OK;
    case PAPI_DEF_MPX_NS:
        value->multiplex.ns = turn_ns();
        return value->multiplex.ns ? PAPI_OK : PAPI_ESYS;
    case PAPI_PRELOAD:
        value->preload = (PAPI_preload_info_t){"LD_PRELOAD", ' ', "LD_LIBRARY_PATH", ':'};
        return PAPI_OK;
    case PAPI_HWINFO:
        value->hw_info = (PAPI_hw_info_t *)PAPI_get_hardware_info();
        return PAPI_OK;
    case PAPI_EXEINFO:
        value->exe_info = (PAPI_exe_info_t *)PAPI_get_executable_info();
        return PAPI_OK;
    case PAPI_SHLIBINFO:
        value->shlib_info = (PAPI_shlib_info_t *)PAPI_get_shared_lib_info();
        return value->shlib_info ? PAPI_OK : PAPI_ENOMEM;
    case PAPI_COMPONENTINFO:
        value->cmp_info = (PAPI_component_info_t *)PAPI_get_component_info(0);
        return PAPI_OK;
    default:
        return is_beyond_component(option) ? PAPI_ECMP : PAPI_EINVAL;
    }
}

/* Some options give their answer as the result. */
static int ask(int option, PAPI_option_t *value)
{
    if (option != PAPI_LIB_VERSION && option != PAPI_DEBUG && !PAPI_is_initialized())
        return PAPI_ENOINIT;
    switch (option) {
    case PAPI_LIB_VERSION:
        return PAPI_VERSION;
    case PAPI_DEFDOM:
        return default_domain;
    case PAPI_DEFGRN:
        return default_granularity;
    case PAPI_CLOCKRATE:
        return PAPI_get_hardware_info()->cpu_max_mhz;
    case PAPI_MAX_CPUS:
        return PAPI_get_hardware_info()->totalcpus;
    case PAPI_MAX_HWCTRS:
        return PAPI_num_hwctrs();
    case PAPI_MAX_MPX_CTRS:
        return MOST_CODES;
    default:
        return value ? describe(option, value) : PAPI_EINVAL;
    }
}

int PAPI_get_cmp_opt(int option, PAPI_option_t *value, int component)
{
    return papi_result(component ? PAPI_ENOCMP : ask(option, value));
}

int PAPI_get_opt(int option, PAPI_option_t *value)
{
    return PAPI_get_cmp_opt(option, value, 0);
}
