/* PAPI for Fortran. Every argument comes by reference, and the lengths of the strings follow the
 * last one. A string is padded with blanks, and has no terminator. */
#include <stdint.h>
#include <string.h>

#include "lib/papi/shared.h"

/* Most compilers add an underscore to a name; xlf adds none, and f2c's convention two. */
#define SUBROUTINE(name, ...)                                                                      \
    void papif_##name##_(__VA_ARGS__);                                                             \
    void papif_##name(__VA_ARGS__) __attribute__((alias("papif_" #name "_")));                     \
    void papif_##name##__(__VA_ARGS__) __attribute__((alias("papif_" #name "_")));                 \
    void papif_##name##_(__VA_ARGS__)

/* Those that pass their arguments on, and leave the C function's result in the last one. */
#define CALL(name, arguments, ...)                                                                 \
    SUBROUTINE(name, __VA_ARGS__, int *result)                                                     \
    {                                                                                              \
        *result = PAPI_##name arguments;                                                           \
    }
#define GET(name, type)                                                                            \
    SUBROUTINE(name, type *result)                                                                 \
    {                                                                                              \
        *result = (type)PAPI_##name();                                                             \
    }

struct text {
    char text[PAPI_HUGE_STR_LEN];
};

static struct text from_fortran(const char *string, size_t length)
{
    struct text own;
    while (length && string[length - 1] == ' ')
        length--;
    snprintf(own.text, sizeof own.text, "%.*s", (int)MIN(length, sizeof own.text - 1), string);
    return own;
}

static void to_fortran(char *string, size_t length, const char *text)
{
    memset(string, ' ', length);
    memcpy(string, text, strnlen(text, length));
}

#define CALL_WITH_NAME(name)                                                                       \
    SUBROUTINE(name, const char *string, int *result, size_t length)                               \
    {                                                                                              \
        *result = PAPI_##name(from_fortran(string, length).text);                                  \
    }

/* clang-format off */
GET(is_initialized, int)
GET(multiplex_init, int)
GET(register_thread, int)
GET(unregister_thread, int)
GET(thread_id, int)
GET(num_hwctrs, int)
GET(num_counters, int)
GET(rate_stop, int)
GET(hl_stop, int)
GET(get_real_cyc, long long)
GET(get_real_nsec, long long)
GET(get_real_usec, long long)
GET(get_virt_cyc, long long)
GET(get_virt_nsec, long long)
GET(get_virt_usec, long long)

CALL_WITH_NAME(query_named_event)
CALL_WITH_NAME(hl_region_begin)
CALL_WITH_NAME(hl_read)
CALL_WITH_NAME(hl_region_end)

CALL(lock, (*lock), const int *lock)
CALL(unlock, (*lock), const int *lock)
CALL(set_debug, (*level), const int *level)
CALL(set_domain, (*domain), const int *domain)
CALL(set_cmp_domain, (*domain, *component), const int *domain, const int *component)
CALL(set_granularity, (*granularity), const int *granularity)
CALL(set_cmp_granularity, (*granularity, *component), const int *granularity, const int *component)
CALL(num_cmp_hwctrs, (*component), const int *component)
CALL(get_dmem_info, (memory), PAPI_dmem_info_t *memory)
CALL(query_event, (*code), const int *code)
CALL(enum_event, (code, *modifier), int *code, const int *modifier)

CALL(create_eventset, (set), int *set)
CALL(destroy_eventset, (set), int *set)
CALL(cleanup_eventset, (*set), const int *set)
CALL(assign_eventset_component, (*set, *component), const int *set, const int *component)
CALL(set_multiplex, (*set), const int *set)
CALL(get_multiplex, (*set), const int *set)
CALL(add_event, (*set, *code), const int *set, const int *code)
CALL(remove_event, (*set, *code), const int *set, const int *code)
CALL(add_events, (*set, codes, *count), const int *set, int *codes, const int *count)
CALL(remove_events, (*set, codes, *count), const int *set, int *codes, const int *count)
CALL(list_events, (*set, codes, count), const int *set, int *codes, int *count)
CALL(num_events, (*set), const int *set)
CALL(state, (*set, state), const int *set, int *state)
CALL(start, (*set), const int *set)
CALL(reset, (*set), const int *set)
CALL(read, (*set, values), const int *set, long long *values)
CALL(read_ts, (*set, values, cycles), const int *set, long long *values, long long *cycles)
CALL(accum, (*set, values), const int *set, long long *values)
CALL(write, (*set, values), const int *set, long long *values)
CALL(stop, (*set, values), const int *set, long long *values)

#define RATE float *real_s, float *process_s, long long *count, float *rate
CALL(ipc, (real_s, process_s, count, rate), RATE)
CALL(flops, (real_s, process_s, count, rate), RATE)
CALL(flips, (real_s, process_s, count, rate), RATE)
CALL(flops_rate, (*code, real_s, process_s, count, rate), const int *code, RATE)
CALL(flips_rate, (*code, real_s, process_s, count, rate), const int *code, RATE)
CALL(epc, (*code, real_s, process_s, reference, cycles, count, rate), const int *code, float *real_s,
     float *process_s, long long *reference, long long *cycles, long long *count, float *rate)
CALL(start_counters, (codes, *count), int *codes, const int *count)
CALL(read_counters, (values, *count), long long *values, const int *count)
CALL(accum_counters, (values, *count), long long *values, const int *count)
CALL(stop_counters, (values, *count), long long *values, const int *count)

SUBROUTINE(library_init, int *version)
/* clang-format on */
{
    *version = PAPI_library_init(*version);
}

SUBROUTINE(shutdown, void)
{
    PAPI_shutdown();
}

SUBROUTINE(perror, const char *prefix, size_t length)
{
    PAPI_perror(from_fortran(prefix, length).text);
}

static int (*_Atomic identify_thread)(void);

/* An INTEGER function leaves the upper half of its result undefined. */
static unsigned long widened_thread_id(void)
{
    return (unsigned)identify_thread();
}

SUBROUTINE(thread_init, int (*identify)(void), int *result)
{
    identify_thread = identify;
    *result = PAPI_thread_init(widened_thread_id);
}

SUBROUTINE(add_named_event, const int *set, const char *name, int *result, size_t length)
{
    *result = PAPI_add_named_event(*set, from_fortran(name, length).text);
}

SUBROUTINE(remove_named_event, const int *set, const char *name, int *result, size_t length)
{
    *result = PAPI_remove_named_event(*set, from_fortran(name, length).text);
}

SUBROUTINE(event_name_to_code, const char *name, int *code, int *result, size_t length)
{
    *result = PAPI_event_name_to_code(from_fortran(name, length).text, code);
}

SUBROUTINE(event_code_to_name, const int *code, char *name, int *result, size_t length)
{
    char own[PAPI_MAX_STR_LEN] = "";
    *result = PAPI_event_code_to_name(*code, own);
    to_fortran(name, length, own);
}

SUBROUTINE(get_event_info, const int *code, char *symbol, char *long_text, char *short_text,
           int *count, char *note, int *flags, int *result, size_t symbol_length,
           size_t long_length, size_t short_length, size_t note_length)
{
    PAPI_event_info_t info;
    *result = PAPI_get_event_info(*code, &info);
    if (*result)
        return;
    to_fortran(symbol, symbol_length, info.symbol);
    to_fortran(long_text, long_length, info.long_descr);
    to_fortran(short_text, short_length, info.short_descr);
    to_fortran(note, note_length, info.note);
    *count = (int)info.count;
    *flags = info.count > 1 ? PAPI_DERIVED : 0;
}

/* `mode` is the option: that of the default, whose value is the result, or that of a set. */
static int get_setting(int mode, PAPI_option_t *option, const int *in_option, int *setting)
{
    int result = PAPI_get_opt(mode, option);
    if (result >= 0)
        *setting = result ? result : *in_option;
    return MIN(result, PAPI_OK);
}

SUBROUTINE(get_domain, const int *set, int *domain, const int *mode, int *result)
{
    PAPI_option_t option = {.domain.eventset = *set};
    bool known = *mode == PAPI_DEFDOM || *mode == PAPI_DOMAIN;
    *result = known ? get_setting(*mode, &option, &option.domain.domain, domain)
                    : papi_result(PAPI_EINVAL);
}

SUBROUTINE(get_granularity, const int *set, int *granularity, const int *mode, int *result)
{
    PAPI_option_t option = {.granularity.eventset = *set};
    bool known = *mode == PAPI_DEFGRN || *mode == PAPI_GRANUL;
    *result = known ? get_setting(*mode, &option, &option.granularity.granularity, granularity)
                    : papi_result(PAPI_EINVAL);
}

SUBROUTINE(set_event_domain, const int *set, const int *domain, int *result)
{
    *result = PAPI_set_opt(PAPI_DOMAIN, &(PAPI_option_t){.domain = {0, *set, *domain}});
}

/* It names no set, so it is for those that are made later. */
SUBROUTINE(set_inherit, const int *inherit, int *result)
{
    *result = papi_result(papi_set_default_inheritance(*inherit));
}

SUBROUTINE(get_clockrate, int *mhz)
{
    *mhz = PAPI_get_opt(PAPI_CLOCKRATE, NULL);
}

SUBROUTINE(get_preload, char *variable, int *result, size_t length)
{
    PAPI_option_t option = {0};
    *result = PAPI_get_opt(PAPI_PRELOAD, &option);
    to_fortran(variable, length, option.preload.lib_preload_env);
}

SUBROUTINE(get_hardware_info, int *cpus_per_node, int *nodes, int *cpus, int *vendor,
           char *vendor_name, int *model, char *model_name, float *revision, float *mhz,
           size_t vendor_length, size_t model_length)
{
    const PAPI_hw_info_t *hardware = PAPI_get_hardware_info();
    *cpus_per_node = hardware->ncpu;
    *nodes = hardware->nnodes;
    *cpus = hardware->totalcpus;
    *vendor = hardware->vendor;
    *model = hardware->model;
    *revision = hardware->revision;
    *mhz = hardware->mhz;
    to_fortran(vendor_name, vendor_length, hardware->vendor_string);
    to_fortran(model_name, model_length, hardware->model_string);
}

SUBROUTINE(get_exe_info, char *path, char *name, intptr_t *text_start, intptr_t *text_end,
           intptr_t *data_start, intptr_t *data_end, intptr_t *bss_start, intptr_t *bss_end,
           int *result, size_t path_length, size_t name_length)
{
    const PAPI_exe_info_t *executable = PAPI_get_executable_info();
    const PAPI_address_map_t *map = &executable->address_info;
    to_fortran(path, path_length, executable->fullname);
    to_fortran(name, name_length, map->name);
    *text_start = (intptr_t)map->text_start;
    *text_end = (intptr_t)map->text_end;
    *data_start = (intptr_t)map->data_start;
    *data_end = (intptr_t)map->data_end;
    *bss_start = (intptr_t)map->bss_start;
    *bss_end = (intptr_t)map->bss_end;
    *result = PAPI_OK;
}

/* Fortran's handle of a type of device is its id. */
static void *device_type(int id)
{
    return id == PAPI_DEV_TYPE_ID__CPU ? (void *)PAPI_get_hardware_info() : NULL;
}

SUBROUTINE(enum_dev_type, const int *modifier, int *handle, int *result)
{
    void *type;
    *result = PAPI_enum_dev_type(*modifier, &type);
    *handle = *result ? PAPI_NULL : PAPI_DEV_TYPE_ID__CPU;
}

SUBROUTINE(get_dev_type_attr, const int *handle, const int *attribute, int *number, char *string,
           int *result, size_t length)
{
    const char *text = NULL;
    bool is_text = *attribute == PAPI_DEV_TYPE_ATTR__CHAR_NAME ||
                   *attribute == PAPI_DEV_TYPE_ATTR__CHAR_STATUS;
    *result =
        PAPI_get_dev_type_attr(device_type(*handle), *attribute, is_text ? (void *)&text : number);
    if (text)
        to_fortran(string, length, text);
}

SUBROUTINE(get_dev_attr, const int *handle, const int *id, const int *attribute, int *number,
           char *string, int *result, size_t length)
{
    const char *text = NULL;
    bool is_text = *attribute == PAPI_DEV_ATTR__CPU_CHAR_NAME;
    *result =
        PAPI_get_dev_attr(device_type(*handle), *id, *attribute, is_text ? (void *)&text : number);
    if (text)
        to_fortran(string, length, text);
}
