/* PAPI's description of an event, and of the native events that a preset is made of. */
#include <stdlib.h>
#include <string.h>

#include "lib/papi/shared.h"

/* In PAPI's notation, A+2*B is N0|N1|2|*|+|. */
static void add_to_postfix(PAPI_event_info_t *info, unsigned long weight)
{
    char factor[32] = "";
    size_t used = strlen(info->postfix);
    if (weight)
        snprintf(factor, sizeof factor, "%lu|*|", weight);
    snprintf(info->postfix + used, sizeof info->postfix - used, "N%u|%s%s", info->count, factor,
             info->count ? "+|" : "");
}

static int describe_terms(PAPI_event_info_t *info, const char *recipe)
{
    for (const char *term = recipe; *term && info->count < PAPI_MAX_INFO_TERMS; info->count++) {
        char *name;
        int code;
        add_to_postfix(info, strtoul(term, &name, 10));
        name += *name == '*';
        size_t length = strcspn(name, "+");
        snprintf(info->name[info->count], sizeof *info->name, "%.*s", (int)length, name);
        if (papi_native_code(info->name[info->count], &code))
            return PAPI_ENOMEM;
        info->code[info->count] = (unsigned)code;
        term = name + length + (name[length] == '+');
    }
    bool weighted = strchr(recipe, '*');
    PAPI_COPY(info->derived, weighted          ? "DERIVED_POSTFIX"
                             : info->count > 1 ? "DERIVED_ADD"
                                               : "NOT_DERIVED");
    if (!weighted)
        info->postfix[0] = '\0';
    return PAPI_OK;
}

static int describe_counting(PAPI_event_info_t *info, const pmutop_set *set)
{
    const char *caveat;
    double scale;
    const char *recipe = pmutop_set_recipe(set, 0, &caveat);
    const char *unit = pmutop_set_unit(set, 0, &scale);
    if (scale == 1)
        PAPI_COPY(info->units, unit);
    else
        snprintf(info->units, sizeof info->units, "%g %s", scale, unit);
    PAPI_COPY(info->note, caveat ? caveat : "");
    info->count = !recipe;
    return recipe ? describe_terms(info, recipe) : PAPI_OK;
}

static const char *description_of(int code, const char *name)
{
    if (papi_preset(code))
        return papi_preset(code)->description;
    const struct papi_native *native = papi_native_at(papi_native_index(name));
    return native && *native->description ? native->description : name;
}

static int check_code(int code, const void *info)
{
    if (info && papi_event_name(code))
        return PAPI_OK;
    /* Programs ask for every number that a preset could have. */
    return !info ? papi_result(PAPI_EINVAL)
                 : papi_answer(code < 0 ? PAPI_ENOTPRESET : PAPI_ENOEVNT);
}

int PAPI_get_event_info(int code, PAPI_event_info_t *info)
{
    const char *name = papi_event_name(code);
    pmutop_set *set;
    int result = check_code(code, info);
    if (result)
        return result;
    *info = (PAPI_event_info_t){(unsigned)code, .derived = "NOT_DERIVED"};
    info->event_type = papi_preset(code) ? papi_preset(code)->kinds : 0;
    PAPI_COPY(info->symbol, name);
    PAPI_COPY(info->long_descr, description_of(code, name));
    PAPI_COPY(info->short_descr, description_of(code, name));
    result = papi_try_event(name, &set) ? PAPI_OK : describe_counting(info, set);
    pmutop_set_destroy(set);
    return papi_result(result);
}

/* Programs that were built against release 0.1.0 have room for the fields up to `count`. */
#undef PAPI_get_event_info
int PAPI_get_event_info(int code, void *short_info);

int PAPI_get_event_info(int code, void *short_info)
{
    const char *name = papi_event_name(code);
    int result = check_code(code, short_info);
    if (result)
        return result;
    PAPI_event_info_t info = {(unsigned)code, .count = papi_query(name) == PAPI_OK};
    PAPI_COPY(info.symbol, name);
    PAPI_COPY(info.short_descr, name);
    PAPI_COPY(info.long_descr, name);
    memcpy(short_info, &info, offsetof(PAPI_event_info_t, units));
    return PAPI_OK;
}
