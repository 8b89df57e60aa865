#include "query/selection.h"

#include "base/text.h"
#include "profile/inlining.h"
#include "query/heap/holders.h"
#include "query/waits/reasons.h"

static bool list_has_id(const char *list, int32_t id)
{
    char text[16];
    text_format(text, sizeof text, "%d", id);
    return text_list_has(list, text);
}

static bool passes_task_filters(const struct filters *filters, const struct task *task,
                                uint64_t cpu_plus_one)
{
    return (!filters->comms || text_list_has(filters->comms, task->comm)) &&
           (!filters->processes || list_has_id(filters->processes, task->pid)) &&
           (!filters->threads || list_has_id(filters->threads, task->tid)) &&
           (!filters->cpus ||
            (cpu_plus_one - 1 < MAX_CPUS && cpus_has(filters->cpus, (int)cpu_plus_one - 1)));
}

static bool passes_filters(const struct filters *filters, struct names *names, uint32_t function,
                           bool kernel)
{
    return !(kernel ? filters->hide_kernel : filters->hide_user) &&
           (!filters->hide_unnamed || names->functions.items[function].named) &&
           (!filters->objects || text_list_has(filters->objects, names_object(names, function)) ||
            (kernel && text_list_has(filters->objects, "[kernel]"))) &&
           (!filters->symbols || text_list_has(filters->symbols, names_symbol(names, function)));
}

static bool is_in_zoom(const struct zoom *zoom, struct profile *profile, struct row_sample sample,
                       enum key_scope scope)
{
    for (size_t i = 0; i < zoom->key_count; i++) {
        enum sort_key key = zoom->keys[i];
        if (sort_keys[key].scope == scope &&
            sort_keys[key].value(profile, sample) != zoom->values[key])
            return false;
    }
    return true;
}

static bool zoom_needs_lines(const struct zoom *zoom)
{
    for (size_t i = 0; i < zoom->key_count; i++)
        if (sort_keys[zoom->keys[i]].needs & NEEDS_LINES)
            return true;
    return false;
}

static void list_keys(struct zoom *zoom)
{
    memset(zoom->keys, 0, sizeof zoom->keys);
    zoom->key_count = 0;
    for (enum sort_key key = 0; key < SORT_KEY_COUNT; key++)
        if (zoom->has[key])
            zoom->keys[zoom->key_count++] = (uint8_t)key;
}

void zoom_set(struct zoom *zoom, enum sort_key key, uint32_t value)
{
    zoom->has[key] = true;
    zoom->values[key] = value;
    list_keys(zoom);
}

void zoom_clear(struct zoom *zoom, enum sort_key key)
{
    zoom->has[key] = false;
    zoom->values[key] = 0;
    list_keys(zoom);
}

void zoom_narrow(struct zoom *zoom, struct profile *profile, struct row_sample sample,
                 enum sort_key key)
{
    struct names *names = profile->names;
    const struct task *task = &profile->store.tasks.items[sample.task].key;
    names_pin(names, PIN_FUNCTION, sample.function);
    names_pin(names, PIN_LINE, sample.line);
    names_pin(names, PIN_STRING, pool_intern_string(&names->strings, task->comm));
    names_pin(names, PIN_STRING, pool_intern_string(&names->strings, task->process_comm));
    zoom_set(zoom, key, sort_keys[key].value(profile, sample));
    if (sort_keys[key].pin)
        sort_keys[key].pin(names, zoom->values[key]);
}

bool zoom_equal(const struct zoom *one, const struct zoom *other)
{
    return memcmp(one, other, offsetof(struct zoom, kernel_only)) == 0 &&
           one->kernel_only == other->kernel_only && one->hide_idle == other->hide_idle &&
           one->hide_idle_waits == other->hide_idle_waits;
}

struct zoom zoom_of_tasks(const struct zoom *zoom)
{
    struct zoom wider = *zoom;
    wider.kernel_only = false;
    for (enum sort_key key = 0; key < SORT_KEY_COUNT; key++)
        if (sort_keys[key].scope != OF_SAMPLE)
            zoom_clear(&wider, key);
    return wider;
}

struct zoom zoom_to_row(struct zoom zoom, const struct grouping *grouping, struct row_key key)
{
    for (size_t i = 0; i < grouping->count; i++)
        zoom_set(&zoom, grouping->keys[i], key.fields[grouping->keys[i]]);
    return zoom;
}

enum verdict selection_judge(const struct selection *selection, struct profile *profile,
                             const struct site *site)
{
    const struct zoom *zoom = &selection->zoom;
    const struct task *task = &profile->store.tasks.items[site->key.task].key;
    struct location *location = &profile->store.locations.items[site_location(profile, site)];
    struct row_sample sample = {site->key.task, site->key.labels, 0, LINE_UNKNOWN,
                                (uint32_t)(site - profile->store.sites.items)};
    if (!is_in_zoom(zoom, profile, sample, OF_SAMPLE) || (zoom->kernel_only && !site->key.kernel))
        return SITE_OUTSIDE;
    sample.function = names_resolve(profile->names, location);
    if (!is_in_zoom(zoom, profile, sample, OF_OBJECT))
        return SITE_OUTSIDE;
    if (zoom_needs_lines(zoom))
        sample.line =
            known_by_of(profile, sample.labels)
                ? holder_line(profile, (uint32_t)(location - profile->store.locations.items))
                : inline_chain_at(profile->names, location).items->line;
    if (!is_in_zoom(zoom, profile, sample, OF_CODE))
        return SITE_OUTSIDE;
    /* Not all of the idle task: interrupts that it takes are work. */
    if (zoom->hide_idle && !task->tid && profile->names->functions.items[sample.function].waits &&
        profile->events.items[site->key.event].role == ROLE_CLOCK)
        return SITE_IDLE;
    if (zoom->hide_idle_waits && profile->events.items[site->key.event].role == ROLE_WAITING &&
        wait_reason_of(profile, sample.labels).is_idle)
        return SITE_IDLE;
    if (!passes_task_filters(&selection->filters, task,
                             sample_label(profile, sample, LABEL_CPU_PLUS_ONE)))
        return selection->filters.are_relative ? SITE_OUTSIDE : SITE_HIDDEN;
    return passes_filters(&selection->filters, profile->names, sample.function, site->key.kernel)
               ? SITE_SHOWN
           : selection->filters.are_relative ? SITE_OUTSIDE
                                             : SITE_FILTERED;
}

bool selection_shows_function(const struct selection *selection, struct profile *profile,
                              uint32_t function)
{
    const struct function *entry = &profile->names->functions.items[function];
    bool kernel = entry->module && module_is_kernel(entry->module);
    return entry->module && (kernel || !selection->zoom.kernel_only) &&
           is_in_zoom(&selection->zoom, profile, (struct row_sample){.function = function},
                      OF_OBJECT) &&
           passes_filters(&selection->filters, profile->names, function, kernel);
}
