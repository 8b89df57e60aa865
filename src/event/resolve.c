#include "event/resolve.h"

#include <ctype.h>
#include <errno.h>

#include "base/text.h"
#include "event/generic.h"
#include "event/native.h"
#include "event/preset.h"

struct part_list {
    ARRAY(struct event_part) parts;
};

static void part_list_free(struct part_list *list)
{
    ARRAY_FREE(list->parts);
}

static void add_part(struct part_list *list, struct event_code code, const struct pmu *pmu)
{
    ARRAY_PUSH(list->parts, (struct event_part){code, pmu && pmu->has_cpus ? &pmu->cpus : NULL, 0});
}

static void set_parts(struct catalog *catalog, struct event *event, const struct part_list *list)
{
    event->part_count = 0;
    event_add_parts(event, &catalog->parts, list->parts.items, list->parts.count);
}

/* Without a PMU in its upper half, the kernel would count a hardware event on one core type. */
static void add_on_every_core_type(const struct pmus *pmus, struct part_list *list,
                                   struct event_code code)
{
    if (pmus->core_count < 2 || code.type == PERF_TYPE_SOFTWARE) {
        add_part(list, code, NULL);
        return;
    }
    ARRAY_EACH(pmu, pmus->list) {
        struct event_code own = code;
        if (code.type == PERF_TYPE_RAW)
            own.type = pmu->type;
        else
            own.config[0] |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
        if (pmu->core)
            add_part(list, own, pmu);
    }
}

static bool lookup_raw(const char *name, struct event_code *code)
{
    if (name[0] != 'r')
        return false;
    const char *digits = name + (text_starts_with(name, "r0x") ? 3 : 1);
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    *code = (struct event_code){PERF_TYPE_RAW, {strtoull(digits, NULL, 16)}};
    return length && length <= 16 && !digits[length];
}

/* A `pmu_name` of NULL stands for each that has the event. */
bool resolve_terms(struct catalog *catalog, const char *pmu_name, const char *terms,
                   struct event *event, struct error *error)
{
    CLEANUP(part_list_free) struct part_list list = {0};
    ARRAY_EACH(pmu, catalog->pmus.list) {
        if (pmu_name ? !pmu_answers_to(pmu, pmu_name) : !pmu_has_event(pmu, terms))
            continue;
        struct event_code code = {.type = pmu->type};
        if (!pmu_apply_terms(pmu, terms, &code, event, error))
            return false;
        if (catalog->pmus.core_count == 1 && pmu->core && code.type != pmu->type)
            code.config[0] = (uint32_t)code.config[0];
        add_part(&list, code, pmu);
        event->whole_machine = pmu->uncore;
    }
    set_parts(catalog, event, &list);
    return true;
}

static bool resolve_kernel_name(struct catalog *catalog, const char *name, struct event *event,
                                struct error *error)
{
    CLEANUP(part_list_free) struct part_list list = {0};
    struct event_code code;
    if (!generic_lookup(name, &code) && !lookup_raw(name, &code))
        return resolve_terms(catalog, NULL, name, event, error);
    add_on_every_core_type(&catalog->pmus, &list, code);
    set_parts(catalog, event, &list);
    return true;
}

/* Keeps the parts of those core types that have all `terms` of the sum. Returns how many do, and
 * with none leaves the event as it was, for opening it to say why. */
static size_t keep_core_types_that_count(struct catalog *catalog, struct event *event, size_t terms)
{
    CLEANUP(part_list_free) struct part_list kept = {0};
    char names[sizeof event->only_on] = "";
    size_t types = 0;
    ARRAY_EACH(pmu, catalog->pmus.list) {
        size_t before = kept.parts.count;
        for (size_t i = 0; pmu->core && i < event->part_count; i++) {
            const struct event_part *part = &event->parts[i];
            if ((catalog->pmus.core_count == 1 || part->cpus == &pmu->cpus) &&
                !catalog_finds_lacking(catalog, &(struct event){.parts = part, .part_count = 1}))
                ARRAY_PUSH(kept.parts, *part);
        }
        if (kept.parts.count - before == terms)
            text_append(names, sizeof names, "%s%s", types++ ? " and " : "", pmu->name);
        else
            kept.parts.count = before;
    }
    if (types && types < catalog->pmus.core_count) {
        set_parts(catalog, event, &kept);
        text_copy(event->only_on, sizeof event->only_on, names);
    }
    return types;
}

/* Returns the number of terms, or 0 if this CPU has no name for one of them. */
static size_t resolve_recipe(struct catalog *catalog, const struct preset_recipe *recipe,
                             struct event *event)
{
    AUTO_FREE char *terms = memory_copy_string(recipe->terms);
    struct error error;
    size_t count = 0;
    event->recipe = recipe;
    for (char *rest = terms, *name; (name = strsep(&rest, "+")); count++) {
        struct event term = {0};
        unsigned weight = (unsigned)strtoul(name, &name, 10);
        name += *name == '*';
        resolve_kernel_name(catalog, name, &term, &error);
        if (!term.part_count && isupper((unsigned char)name[0]))
            native_lookup(catalog, name, &term, &error);
        if (term.whole_machine || !term.part_count)
            return 0;
        for (size_t i = 0; i < term.part_count; i++) {
            struct event_part part = term.parts[i];
            part.weight = weight;
            event_add_parts(event, &catalog->parts, &part, 1);
        }
    }
    return count;
}

/* The first recipe that opens on the most core types. If none opens, the first that has names. */
static bool resolve_preset(struct catalog *catalog, const struct preset *preset,
                           struct event *event, struct error *error)
{
    struct event best = {0};
    size_t most_types = 0;
    for (size_t i = 0; i < PRESET_RECIPES && preset->recipes[i].terms &&
                       most_types < MAX(catalog->pmus.core_count, 1);
         i++) {
        struct event trial = *event;
        size_t terms = resolve_recipe(catalog, &preset->recipes[i], &trial);
        size_t types = terms ? keep_core_types_that_count(catalog, &trial, terms) : 0;
        bool whole = terms && trial.part_count == terms * MAX(catalog->pmus.core_count, 1);
        if (types > most_types || (whole && !best.part_count)) {
            best = trial;
            most_types = types;
        }
    }
    if (best.part_count) {
        *event = best;
        return true;
    }
    error_set(error, false, ENOENT, "no event of this CPU fits the preset %s", preset->name);
    return fail_fix(error, "`pmutop list --available preset` names those that work here");
}

bool resolve_name(struct catalog *catalog, const char *name, struct event *event,
                  struct error *error)
{
    const struct preset *preset = preset_find(name);
    if (preset)
        return resolve_preset(catalog, preset, event, error);
    if (!resolve_kernel_name(catalog, name, event, error))
        return false;
    if (catalog->pmus.core_count > 1 && event->part_count && !event->whole_machine)
        keep_core_types_that_count(catalog, event, 1);
    return true;
}
