/* PAPI's components. There is one: the CPU's. */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/utsname.h>

#include "lib/papi/shared.h"

#define NAME "perf_event"

static atomic_bool disabled;
static PAPI_component_info_t info = {
    .name = NAME,
    .short_name = "perf",
    .description = "The CPU's counters and the kernel's events, through libpmutop",
    .version = PMUTOP_VERSION,
    .num_mpx_cntrs = MOST_CODES,
    .available_granularities = PAPI_GRN_THR | PAPI_GRN_SYS,
    .hardware_intr_sig = SIGURG,
    .hardware_intr = 1,
    .kernel_multiplex = 1,
    .fast_real_timer = 1,
    .attach = 1,
    /* Not so, but PAPI's says it, and some programs never resume their child on the other path. */
    .attach_must_ptrace = 1,
    .cntr_umasks = 1,
    .cpu = 1,
    .inherit = 1,
};

int papi_check_component(int component)
{
    return component ? PAPI_ENOCMP : disabled ? PAPI_ECMP_DISABLED : PAPI_OK;
}

static void survey(void)
{
    struct utsname system = {0};
    const struct papi_preset *preset;
    const struct papi_native *native;
    uname(&system);
    PAPI_COPY(info.kernel_version, system.release);
    info.num_cntrs = PAPI_num_hwctrs();
    info.available_domains = papi_available_domains();
    for (int code = PAPI_PRESET_MASK; (preset = papi_preset(code)); code++)
        info.num_preset_events += pmutop_query(preset->name) == PMUTOP_OK;
    for (size_t i = 0; (native = papi_native_at(i)); i++)
        info.num_native_events += !native->is_mask;
}

/* Another thread may be reading, so only a change is written. */
static void refresh(int *field, int value)
{
    if (*field != value)
        *field = value;
}

const PAPI_component_info_t *PAPI_get_component_info(int component)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (component)
        return NULL;
    pthread_once(&once, survey);
    pthread_mutex_lock(&lock);
    refresh(&info.initialized, PAPI_is_initialized() && !disabled);
    refresh(&info.default_domain, papi_default_settings().domain);
    refresh(&info.default_granularity, papi_default_settings().granularity);
    pthread_mutex_unlock(&lock);
    return &info;
}

int PAPI_num_components(void)
{
    return 1;
}

static int index_of(const char *name)
{
    return !name ? PAPI_EINVAL : strcmp(name, NAME) == 0 ? 0 : PAPI_ENOCMP;
}

int PAPI_get_component_index(const char *name)
{
    return papi_answer(index_of(name));
}

int PAPI_get_event_component(int code)
{
    return papi_result(papi_event_name(code) ? 0 : PAPI_ENOEVNT);
}

int PAPI_disable_component(int component)
{
    if (component || PAPI_is_initialized())
        return papi_result(PAPI_is_initialized() ? PAPI_ENOINIT : PAPI_ENOCMP);
    disabled = true;
    info.disabled = PAPI_ECMP_DISABLED;
    PAPI_COPY(info.disabled_reason, "The program has turned it off");
    return PAPI_OK;
}

int PAPI_disable_component_by_name(const char *name)
{
    return name ? PAPI_disable_component(index_of(name)) : papi_result(PAPI_EINVAL);
}

int PAPI_num_hwctrs(void)
{
    return (int)pmutop_machine(PMUTOP_COUNTERS);
}

int PAPI_num_cmp_hwctrs(int component)
{
    return component ? papi_result(PAPI_ENOCMP) : PAPI_num_hwctrs();
}
