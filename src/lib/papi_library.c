/* PAPI's calls that concern no event set: starting up, errors, names, timers and the machine. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "lib/papi_shared.h"

#define NAME_OF(preset) #preset,
static const char *const presets[] = {PMUTOP_PAPI_PRESETS(NAME_OF)};
static _Atomic(char *) natives[4096]; /* a place is filled once, and never emptied */

static atomic_bool initialized, counts_kernel;
static unsigned long (*_Atomic identify_thread)(void);
static _Thread_local int last_failure;

int papi_result(int code)
{
    if (code < 0)
        last_failure = code;
    return code;
}

int papi_result_of(int status)
{
    static const int codes[] = {
        [-PMUTOP_INVALID] = PAPI_EINVAL,   [-PMUTOP_NO_MEMORY] = PAPI_ENOMEM,
        [-PMUTOP_NO_EVENT] = PAPI_ENOEVNT, [-PMUTOP_NOT_ALLOWED] = PAPI_EPERM,
        [-PMUTOP_RUNNING] = PAPI_EISRUN,   [-PMUTOP_STOPPED] = PAPI_ENOTRUN,
        [-PMUTOP_SYSTEM] = PAPI_ESYS,
    };
    return papi_result((size_t)-status < COUNT_OF(codes) ? codes[-status] : PAPI_EMISC);
}

char *PAPI_strerror(int code)
{
    static const char *const texts[] = {
        [PAPI_OK] = "No error",
        [-PAPI_EINVAL] = "Invalid argument",
        [-PAPI_ENOMEM] = "Out of memory",
        [-PAPI_ESYS] = "A system call failed",
        [-PAPI_ECMP] = "The component cannot do this",
        [-PAPI_ECLOST] = "The counters were taken away",
        [-PAPI_EBUG] = "Internal error",
        [-PAPI_ENOEVNT] = "The event is unknown, or this machine cannot count it",
        [-PAPI_ECNFLCT] = "The event conflicts with another in the set",
        [-PAPI_ENOTRUN] = "The event set is not running",
        [-PAPI_EISRUN] = "The event set is running",
        [-PAPI_ENOEVST] = "There is no such event set",
        [-PAPI_ENOTPRESET] = "The event is not a preset",
        [-PAPI_ENOCNTR] = "This machine has no hardware counters",
        [-PAPI_EMISC] = "Unknown error",
        [-PAPI_EPERM] = "Not permitted: see kernel.perf_event_paranoid",
        [-PAPI_ENOINIT] = "PAPI_library_init has not been called",
        [-PAPI_ENOCMP] = "There is no such component",
        [-PAPI_ENOSUPP] = "Not supported",
        [-PAPI_ENOIMPL] = "Not implemented",
        [-PAPI_EBUF] = "The buffer is too small",
    };
    return code <= 0 && code > -(int)COUNT_OF(texts) ? (char *)texts[-code] : NULL;
}

/* The one call that prints, since that is all that it is for. */
void PAPI_perror(const char *prefix)
{
    fprintf(stderr, "%s%s%s\n", prefix ? prefix : "", prefix && *prefix ? ": " : "",
            PAPI_strerror(last_failure));
}

int PAPI_library_init(int version)
{
    if (version >> 16 != PAPI_VER_CURRENT >> 16)
        return papi_result(PAPI_EINVAL);
    initialized = true;
    return PAPI_VER_CURRENT;
}

int PAPI_is_initialized(void)
{
    return initialized ? PAPI_LOW_LEVEL_INITED : PAPI_NOT_INITED;
}

void PAPI_shutdown(void)
{
    papi_end_high_level();
    papi_destroy_all_sets();
    initialized = counts_kernel = false;
    identify_thread = NULL;
}

int PAPI_register_thread(void)
{
    return papi_result(initialized ? PAPI_OK : PAPI_ENOINIT);
}

int PAPI_unregister_thread(void)
{
    papi_end_high_level();
    return PAPI_register_thread();
}

int PAPI_thread_init(unsigned long (*identify)(void))
{
    if (initialized)
        identify_thread = identify;
    return PAPI_register_thread();
}

unsigned long PAPI_thread_id(void)
{
    unsigned long (*identify)(void) = identify_thread;
    return identify ? identify() : (unsigned long)papi_result(PAPI_EMISC);
}

/* Any set takes turns on the counters when it must. */
int PAPI_multiplex_init(void)
{
    return PAPI_OK;
}

int PAPI_set_domain(int domain)
{
    if (!(domain & PAPI_DOM_USER))
        return papi_result(domain & PAPI_DOM_KERNEL ? PAPI_ENOSUPP : PAPI_EINVAL);
    counts_kernel = domain & PAPI_DOM_KERNEL;
    return PAPI_OK;
}

unsigned papi_set_flags(void)
{
    return counts_kernel ? 0 : PMUTOP_USER_SPACE;
}

const char *papi_event_name(int code)
{
    if (code > PMUTOP_PAPI_BEFORE && code < PMUTOP_PAPI_AFTER)
        return presets[code - PMUTOP_PAPI_BEFORE - 1];
    size_t native = (unsigned)code ^ PAPI_NATIVE_MASK;
    return native < COUNT_OF(natives) ? natives[native] : NULL;
}

static int native_code(const char *name, int *code)
{
    for (size_t i = 0; i < COUNT_OF(natives); i++) {
        char *known = natives[i];
        if (!known) {
            int status = PAPI_query_named_event(name);
            char *copy = status ? NULL : strdup(name);
            if (!copy)
                return papi_result(status ? status : PAPI_ENOMEM);
            if (atomic_compare_exchange_strong(&natives[i], &known, copy))
                known = copy;
            else
                free(copy);
        }
        if (strcmp(known, name) == 0) {
            *code = PAPI_NATIVE_MASK | (int)i;
            return PAPI_OK;
        }
    }
    return papi_result(PAPI_ENOMEM);
}

int PAPI_event_name_to_code(const char *name, int *code)
{
    if (!name || !code || !initialized)
        return papi_result(name && code ? PAPI_ENOINIT : PAPI_EINVAL);
    for (size_t i = 0; i < COUNT_OF(presets); i++) {
        if (strcasecmp(name, presets[i]) == 0) {
            *code = PMUTOP_PAPI_BEFORE + 1 + (int)i;
            return PAPI_OK;
        }
    }
    return native_code(name, code);
}

int PAPI_event_code_to_name(int code, char *name)
{
    const char *known = papi_event_name(code);
    if (!name || !known)
        return papi_result(name ? PAPI_ENOEVNT : PAPI_EINVAL);
    snprintf(name, PAPI_MAX_STR_LEN, "%s", known);
    return PAPI_OK;
}

/* A code stands for one value, so a list or a wildcard is no event. */
int PAPI_query_named_event(const char *name)
{
    pmutop_set *set;
    int status = pmutop_set_create(&set, name, papi_set_flags());
    if (!status && pmutop_set_size(set) != 1)
        status = PMUTOP_NO_EVENT;
    pmutop_set_destroy(set);
    return papi_result_of(status);
}

int PAPI_query_event(int code)
{
    return PAPI_query_named_event(papi_event_name(code));
}

int PAPI_num_hwctrs(void)
{
    return (int)pmutop_machine(PMUTOP_COUNTERS);
}

int PAPI_num_cmp_hwctrs(int component)
{
    return component ? papi_result(PAPI_ENOCMP) : PAPI_num_hwctrs();
}

static PAPI_hw_info_t hardware;

static int ratio_of(enum pmutop_fact whole, enum pmutop_fact part)
{
    return (int)(pmutop_machine(whole) / MAX(pmutop_machine(part), 1));
}

static void describe_hardware(void)
{
    const char *model = pmutop_machine_model();
    hardware = (PAPI_hw_info_t){.ncpu = ratio_of(PMUTOP_CPUS, PMUTOP_NODES),
                                .threads = ratio_of(PMUTOP_CPUS, PMUTOP_CORES),
                                .cores = ratio_of(PMUTOP_CORES, PMUTOP_SOCKETS),
                                .sockets = (int)pmutop_machine(PMUTOP_SOCKETS),
                                .nnodes = (int)pmutop_machine(PMUTOP_NODES),
                                .totalcpus = (int)pmutop_machine(PMUTOP_CPUS),
                                .mhz = (float)pmutop_machine(PMUTOP_CLOCK_KHZ) / 1000};
    hardware.cpu_max_mhz = hardware.cpu_min_mhz = (int)hardware.mhz;
    snprintf(hardware.model_string, PAPI_MAX_STR_LEN, "%s", model);
    snprintf(hardware.vendor_string, PAPI_MAX_STR_LEN, "%.*s", (int)strcspn(model, " ("), model);
}

const PAPI_hw_info_t *PAPI_get_hardware_info(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_hardware);
    return &hardware;
}

/* At the nominal clock; where that is unknown, a cycle is a nanosecond. */
static long long cycles_in(uint64_t ns)
{
    uint64_t khz = pmutop_machine(PMUTOP_CLOCK_KHZ);
    return (long long)(khz ? (__uint128_t)ns * khz / 1000000 : ns);
}

long long PAPI_get_real_nsec(void)
{
    return (long long)pmutop_real_ns();
}

long long PAPI_get_real_usec(void)
{
    return PAPI_get_real_nsec() / 1000;
}

long long PAPI_get_real_cyc(void)
{
    return cycles_in(pmutop_real_ns());
}

long long PAPI_get_virt_nsec(void)
{
    return (long long)pmutop_thread_ns();
}

long long PAPI_get_virt_usec(void)
{
    return PAPI_get_virt_nsec() / 1000;
}

long long PAPI_get_virt_cyc(void)
{
    return cycles_in(pmutop_thread_ns());
}
