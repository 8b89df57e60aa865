/* PAPI's events: numbers that stand for names. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "lib/papi/shared.h"

static _Atomic(char *) names[65536]; /* of native events; a place is filled once, for good */

const char *papi_event_name(int code)
{
    if (code < 0)
        return papi_preset(code) ? papi_preset(code)->name : NULL;
    size_t native = (unsigned)code ^ PAPI_NATIVE_MASK;
    return native < COUNT_OF(names) ? names[native] : NULL;
}

static const char *without_component(const char *name)
{
    static const char ours[] = "perf_event:::";
    return name && strncmp(name, ours, sizeof ours - 1) == 0 ? name + sizeof ours - 1 : name;
}

int papi_native_code(const char *name, int *code)
{
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *known = names[i];
        if (!known) {
            char *copy = strdup(name);
            if (!copy)
                return PAPI_ENOMEM;
            if (atomic_compare_exchange_strong(&names[i], &known, copy))
                known = copy;
            else
                free(copy);
        }
        if (strcmp(known, name) == 0) {
            *code = PAPI_NATIVE_MASK | (int)i;
            return PAPI_OK;
        }
    }
    return PAPI_ENOMEM;
}

/* A code stands for one value, so a list or a wildcard is no event. */
int papi_try_event(const char *name, pmutop_set **set)
{
    struct settings settings = papi_default_settings();
    int result = papi_check_component(0);
    settings.inherits = false;
    *set = NULL;
    if (!result)
        result = papi_code_of(pmutop_set_create(set, name, papi_flags_of(settings)));
    if (result || pmutop_set_size(*set) == 1)
        return result;
    pmutop_set_destroy(*set);
    *set = NULL;
    return PAPI_ENOEVNT;
}

int papi_query(const char *name)
{
    pmutop_set *set;
    int result = papi_try_event(name, &set);
    pmutop_set_destroy(set);
    return result;
}

int PAPI_query_named_event(const char *name)
{
    return papi_answer(papi_query(without_component(name)));
}

int PAPI_query_event(int code)
{
    return PAPI_query_named_event(papi_event_name(code));
}

static bool has_code(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(names) && names[i]; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

int PAPI_event_name_to_code(const char *name, int *code)
{
    if (!name || !code || !PAPI_is_initialized())
        return papi_result(name && code ? PAPI_ENOINIT : PAPI_EINVAL);
    for (int preset = PAPI_PRESET_MASK; papi_preset(preset); preset++) {
        if (strcasecmp(name, papi_preset(preset)->name) == 0) {
            *code = preset;
            return PAPI_OK;
        }
    }
    name = without_component(name);
    int result = has_code(name) ? PAPI_OK : papi_query(name);
    /* One that cannot be counted without a unit mask has a code, for its masks to be listed. */
    if (result == PAPI_ENOEVNT && papi_native_index(name) != SIZE_MAX)
        result = PAPI_OK;
    return papi_result(result ? result : papi_native_code(name, code));
}

int PAPI_event_code_to_name(int code, char *name)
{
    const char *known = papi_event_name(code);
    if (!name || !known)
        return papi_result(name ? PAPI_ENOEVNT : PAPI_EINVAL);
    snprintf(name, PAPI_MAX_STR_LEN, "%s", known);
    return PAPI_OK;
}

static bool preset_fits(const struct papi_preset *preset, int modifier)
{
    if (modifier == PAPI_PRESET_ENUM_AVAIL)
        return papi_query(preset->name) == PAPI_OK;
    return modifier <= PAPI_ENUM_FIRST || preset->kinds >> modifier & 1;
}

static int next_preset(int *code, int modifier)
{
    if (modifier > PAPI_PRESET_ENUM_FP)
        return PAPI_EINVAL;
    for (int next = modifier == PAPI_ENUM_FIRST ? PAPI_PRESET_MASK : *code + 1; papi_preset(next);
         next++) {
        if (preset_fits(papi_preset(next), modifier)) {
            *code = next;
            return PAPI_OK;
        }
    }
    return PAPI_ENOEVNT;
}

static int next_native(int *code, int modifier)
{
    size_t next = 0;
    if (modifier > PAPI_NTV_ENUM_UMASKS)
        return PAPI_ENOIMPL;
    if (modifier != PAPI_ENUM_FIRST) {
        const char *name = papi_event_name(*code);
        size_t index = name ? papi_native_index(name) : SIZE_MAX;
        if (index == SIZE_MAX)
            return PAPI_ENOEVNT;
        next = index + 1;
    }
    bool wants_mask = modifier == PAPI_NTV_ENUM_UMASKS;
    const struct papi_native *native = papi_native_at(next);
    while (native && native->is_mask && !wants_mask)
        native = papi_native_at(++next);
    return native && native->is_mask == wants_mask ? papi_native_code(native->name, code)
                                                   : PAPI_ENOEVNT;
}

int PAPI_enum_cmp_event(int *code, int modifier, int component)
{
    int result = code && modifier >= 0 && modifier <= PAPI_NTV_ENUM_GROUPS
                     ? papi_check_component(component)
                     : PAPI_EINVAL;
    if (result)
        return papi_result(result);
    result = IS_PRESET(*code)   ? next_preset(code, modifier)
             : IS_NATIVE(*code) ? next_native(code, modifier)
                                : PAPI_ENOEVNT;
    return result == PAPI_ENOEVNT ? papi_answer(result) : papi_result(result);
}

int PAPI_enum_event(int *code, int modifier)
{
    return PAPI_enum_cmp_event(code, modifier, 0);
}
