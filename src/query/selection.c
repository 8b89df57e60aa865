#include "query/selection.h"

#include "base/text.h"
#include "profile/calls.h"

static bool list_has_id(const char *list, int32_t id)
{
    char text[16];
    text_format(text, sizeof text, "%d", id);
    return text_list_has(list, text);
}

static bool passes_task_filters(const struct filters *filters, const struct task *task,
                                uint16_t cpu)
{
    return (!filters->comms || text_list_has(filters->comms, task->comm)) &&
           (!filters->processes || list_has_id(filters->processes, task->pid)) &&
           (!filters->threads || list_has_id(filters->threads, task->tid)) &&
           (!filters->cpus || (cpu != NO_CPU && cpus_has(filters->cpus, cpu)));
}

static bool passes_filters(const struct filters *filters, struct names *names, uint32_t function,
                           bool kernel)
{
    return !(kernel ? filters->hide_kernel : filters->hide_user) &&
           (!filters->objects || text_list_has(filters->objects, names_object(names, function)) ||
            (kernel && text_list_has(filters->objects, "[kernel]"))) &&
           (!filters->symbols || text_list_has(filters->symbols, names_symbol(names, function)));
}

static bool in_code_zoom(const struct zoom *zoom, const struct function *function, bool kernel)
{
    return (!zoom->object || zoom->object == function->key.object + 1) &&
           (!zoom->kernel_only || kernel);
}

static bool in_task_zoom(const struct zoom *zoom, const struct names *names,
                         const struct task *task)
{
    return (!zoom->process_serial || zoom->process_serial == task->process_serial) &&
           (!zoom->thread_serial || zoom->thread_serial == task->thread_serial) &&
           (!zoom->comm || text_equal(pool_string(&names->strings, zoom->comm - 1), task->comm));
}

bool zoom_equal(const struct zoom *one, const struct zoom *other)
{
    return memcmp(one, other, offsetof(struct zoom, kernel_only)) == 0 &&
           one->kernel_only == other->kernel_only && one->hide_idle == other->hide_idle;
}

struct zoom zoom_of_tasks(const struct zoom *zoom)
{
    return (struct zoom){.process_serial = zoom->process_serial,
                         .thread_serial = zoom->thread_serial,
                         .comm = zoom->comm,
                         .cpu = zoom->cpu,
                         .hide_idle = zoom->hide_idle};
}

static bool in_source_zoom(const struct zoom *zoom, struct profile *profile,
                           const struct site *site)
{
    if (!zoom->file && !zoom->line)
        return true;
    uint32_t line =
        calls_at(&profile->names, &profile->store.locations.items[site->key.location]).items->line;
    return (!zoom->line || zoom->line == line + 1) &&
           (!zoom->file || zoom->file == profile->names.lines.items[line].key.file + 1);
}

enum verdict selection_judge(const struct selection *selection, struct profile *profile,
                             const struct site *site)
{
    const struct zoom *zoom = &selection->zoom;
    const struct task *task = &profile->store.tasks.items[site->key.task].key;
    if (!in_task_zoom(zoom, &profile->names, task) || !in_source_zoom(zoom, profile, site) ||
        (zoom->cpu && zoom->cpu != site->key.cpu + 1U))
        return SITE_OUTSIDE;
    uint32_t id =
        names_resolve(&profile->names, &profile->store.locations.items[site->key.location]);
    const struct function *function = &profile->names.functions.items[id];
    if (!in_code_zoom(zoom, function, site->key.kernel) ||
        (zoom->function && zoom->function != id + 1))
        return SITE_OUTSIDE;
    /* Not all of the idle task: interrupts that it takes are work. */
    if (zoom->hide_idle && !task->tid && function->waits &&
        profile->events.items[site->key.event].role == ROLE_CLOCK)
        return SITE_IDLE;
    if (!passes_task_filters(&selection->filters, task, site->key.cpu))
        return SITE_HIDDEN;
    return passes_filters(&selection->filters, &profile->names, id, site->key.kernel)
               ? SITE_SHOWN
               : SITE_FILTERED;
}

bool selection_shows_function(const struct selection *selection, struct profile *profile,
                              uint32_t function)
{
    const struct function *entry = &profile->names.functions.items[function];
    bool kernel = entry->module && module_is_kernel(entry->module);
    return entry->module && in_code_zoom(&selection->zoom, entry, kernel) &&
           passes_filters(&selection->filters, &profile->names, function, kernel);
}
