#include "metric/inputs.h"

#include "base/text.h"
#include "event/generic.h"
#include "event/preset.h"
#include "metric/cpu_events.h"

/* Returns the levels that the modifiers name, or 0. */
static unsigned cut_modifiers(char *name)
{
    char *colon = strrchr(name, ':');
    char *slash = strrchr(name, '/');
    char *mark = colon && (!slash || colon > slash) ? colon : slash;
    if (!mark || mark[1 + strspn(mark + 1, "ukhIGHpPD")])
        return 0;
    unsigned levels =
        (strchr(mark, 'u') ? LEVELS_USER : 0U) | (strchr(mark, 'k') ? LEVELS_KERNEL : 0U);
    mark[mark == slash] = '\0';
    return levels;
}

struct input input_of(const char *event_name, bool usable)
{
    /* Of these there is one, so that "power/energy-pkg/" and "energy-pkg" cannot differ. */
    static const char *const single_pmus[] = {"cpu/", "power/", "msr/"};
    struct input input = {.usable = usable};
    struct event_code code;
    char whole[EVENT_NAME_SIZE];
    char *name = whole;
    text_copy(whole, sizeof whole, event_name);
    unsigned levels = cut_modifiers(whole);
    input.levels = levels ? levels : LEVELS_BOTH;
    for (size_t i = 0; i < COUNT_OF(single_pmus) && text_ends_with(name, "/"); i++) {
        if (text_starts_with(whole, single_pmus[i]) && !strpbrk(whole, "=,")) {
            name += strlen(single_pmus[i]);
            name[strcspn(name, "/")] = '\0';
        }
    }
    if (text_starts_with(name, "cpu_core/topdown-") && text_ends_with(name, "/")) {
        name += strlen("cpu_core/"); /* the E-cores' have other names here */
        name[strlen(name) - 1] = '\0';
    }
    const struct preset *preset = strncasecmp(name, "PAPI_", 5) == 0 ? preset_find(name) : NULL;
    const char *generic = preset && !preset->recipes[0].caveat ? preset->recipes[0].terms : name;
    /* The search is slow enough to show at short intervals, and most names need none. */
    bool may_be_generic = !text_starts_with(generic, "PAPI_") && !cpu_event_is_known(generic);
    if (!may_be_generic || !generic_lookup(generic, &code) ||
        !generic_name(&code, input.name, sizeof input.name))
        text_copy(input.name, sizeof input.name, name);
    if (text_equal(input.name, "cpu-clock"))
        text_copy(input.name, sizeof input.name, "task-clock");
    return input;
}

bool metric_event_is(const char *name, const char *generic)
{
    return text_equal(input_of(name, true).name, generic);
}

struct search {
    const struct input_list *inputs;
    unsigned levels;
    bool only_usable;
};

static bool find_input(void *context, const char *event, unsigned *index)
{
    const struct search *search = context;
    struct input wanted = input_of(event, true);
    unsigned levels = wanted.levels == LEVELS_BOTH ? search->levels : wanted.levels;
    for (*index = 0; *index < search->inputs->list.count; ++*index) {
        const struct input *input = &search->inputs->list.items[*index];
        /* What could not be opened was never restricted to the levels of the others. */
        bool fits = input->usable ? input->levels == levels
                                  : !search->only_usable && (input->levels & levels) == levels;
        if (fits && strcasecmp(input->name, wanted.name) == 0)
            return true;
    }
    return false;
}

bool input_list_bind(const struct input_list *inputs, const struct metric_list *own,
                     const struct metric *metric, unsigned levels, struct formula *formula,
                     struct error *error)
{
    struct search search = {inputs, levels, true};
    struct metric_inputs source = {own, find_input, &search};
    if (metric_compile(metric, source, formula, error))
        return true;
    ARRAY_EACH(input, inputs->list)
        search.only_usable &= input->usable;
    return !search.only_usable && metric_compile(metric, source, formula, error);
}

bool input_list_has_levels(const struct input_list *inputs, unsigned levels)
{
    ARRAY_EACH(input, inputs->list) {
        if (input->levels == levels)
            return true;
    }
    return !inputs->list.count && levels == LEVELS_BOTH;
}

void input_list_free(struct input_list *inputs)
{
    ARRAY_FREE(inputs->list);
}
