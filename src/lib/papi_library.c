/* PAPI's calls that concern no event: starting up, errors, timers and the machine. */
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "lib/papi_shared.h"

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
        [-PAPI_EINVAL_DOM] = "The domain is not supported",
        [-PAPI_EATTR] = "An attribute of the event is wrong or missing",
        [-PAPI_ECOUNT] = "There are too many events or attributes",
        [-PAPI_ECOMBO] = "These features do not go together",
        [-PAPI_ECMP_DISABLED] = "The component is turned off",
        [-PAPI_EDELAY_INIT] = "The component has not been started yet",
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
    return initialized ? PAPI_LOW_LEVEL_INITED | (identify_thread ? PAPI_THREAD_LEVEL_INITED : 0)
                       : PAPI_NOT_INITED;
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

int PAPI_num_components(void)
{
    return 1;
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

static PAPI_exe_info_t executable;

/* The program is the first object. */
static int take_segments(struct dl_phdr_info *object, size_t size, void *context)
{
    PAPI_address_map_t *map = context;
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        char *start = (char *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            map->text_start = map->text_start ? map->text_start : start;
            map->text_end = start + segment->p_memsz;
        } else if (segment->p_type == PT_LOAD && segment->p_flags & PF_W) {
            map->data_start = map->data_start ? map->data_start : start;
            map->data_end = map->bss_start = start + segment->p_filesz;
            map->bss_end = start + segment->p_memsz;
        }
    }
    return 1;
}

static void describe_executable(void)
{
    if (readlink("/proc/self/exe", executable.fullname, PAPI_HUGE_STR_LEN - 1) < 0)
        snprintf(executable.fullname, PAPI_HUGE_STR_LEN, "%s", program_invocation_name);
    snprintf(executable.address_info.name, PAPI_HUGE_STR_LEN, "%s", basename(executable.fullname));
    dl_iterate_phdr(take_segments, &executable.address_info);
}

const PAPI_exe_info_t *PAPI_get_executable_info(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_executable);
    return &executable;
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
