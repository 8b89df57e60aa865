#include "event/event.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "event/tracing.h"

struct event event_dummy(const char *name)
{
    static const struct event_part dummy = {.code = {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_DUMMY}}};
    struct event event = {.parts = &dummy, .part_count = 1};
    text_copy(event.name, sizeof event.name, name);
    return event;
}

void event_add_parts(struct event *event, struct pool *pool, const struct event_part *parts,
                     size_t count)
{
    size_t total = event->part_count + count;
    AUTO_FREE struct event_part *all = memory_zeroed(total, sizeof *all);
    for (size_t i = 0; i < total; i++) { /* by field, so that equal lists are equal bytes */
        const struct event_part *part =
            i < event->part_count ? &event->parts[i] : &parts[i - event->part_count];
        all[i].code.type = part->code.type;
        memcpy(all[i].code.config, part->code.config, sizeof part->code.config);
        all[i].cpus = part->cpus;
        all[i].weight = part->weight;
    }
    uint32_t id = pool_intern(pool, 0, all, total * sizeof *all);
    event->parts = pool->entries.items[id].data;
    event->part_count = total;
}

enum event_role event_role(const struct perf_event_attr *attr)
{
    uint32_t config = (uint32_t)attr->config; /* the upper half names a hybrid CPU's PMU */
    if (attr->type == PERF_TYPE_HARDWARE && config == PERF_COUNT_HW_CPU_CYCLES)
        return ROLE_CYCLES;
    if (attr->type == PERF_TYPE_HARDWARE && config == PERF_COUNT_HW_INSTRUCTIONS)
        return ROLE_INSTRUCTIONS;
    if (attr->type == PERF_TYPE_HARDWARE && config == PERF_COUNT_HW_BRANCH_MISSES)
        return ROLE_BRANCH_MISSES;
    if (attr->type != PERF_TYPE_SOFTWARE)
        return ROLE_OTHER;
    if (config == SOFTWARE_OFF_CPU || config == SOFTWARE_WALL_CLOCK)
        return ROLE_WAITING;
    if (config == SOFTWARE_HEAP)
        return ROLE_HEAP;
    if (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK)
        return ROLE_CLOCK;
    if (config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS ||
        config == PERF_COUNT_SW_CGROUP_SWITCHES)
        return ROLE_KERNEL_ONLY;
    return ROLE_OTHER;
}

struct perf_event_attr event_attr(const struct event *event, size_t part)
{
    const struct event_code *code = &event->parts[part].code;
    const struct event_modifiers *modifiers = &event->modifiers;
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = code->type,
        .config = code->config[0],
        .config1 = code->config[1],
        .config2 = code->config[2],
        /* A member that is enabled after its leader may wait for a switch that never comes. */
        .disabled = !event->joins_previous,
        .pinned = modifiers->pinned && !event->joins_previous,
        .exclude_user = modifiers->exclude_user,
        .exclude_kernel = modifiers->exclude_kernel,
        .exclude_hv = modifiers->exclude_hypervisor,
        .exclude_idle = modifiers->exclude_idle,
        .exclude_host = modifiers->exclude_host,
        .exclude_guest = !modifiers->include_guest && !event->whole_machine,
        .precise_ip = modifiers->precise & 3,
    };
}

bool event_is_hardware(const struct event *event)
{
    uint32_t type = event->parts[0].code.type;
    return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT;
}

bool event_is_weighted(const struct event *event)
{
    for (size_t part = 0; part < event->part_count; part++)
        if (event->parts[part].weight)
            return true;
    return false;
}

bool event_is_tracepoint(const struct event *event)
{
    return event->parts[0].code.type == PERF_TYPE_TRACEPOINT;
}

bool event_is_uprobe(const struct event *event)
{
    return text_starts_with(event->name, "uprobe:");
}

bool event_times_waits(const struct event *event)
{
    struct perf_event_attr attr = event_attr(event, 0);
    return event_role(&attr) == ROLE_WAITING;
}

bool event_is_wall_clock(const struct event *event)
{
    return event_times_waits(event) && event->parts[0].code.config[0] == SOFTWARE_WALL_CLOCK;
}

struct event event_running_part(const struct event *wall_clock)
{
    static const struct event_part clock = {
        .code = {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_CPU_CLOCK}}};
    struct event running = *wall_clock;
    running.parts = &clock;
    running.modifiers.exclude_idle = true;
    return running;
}

bool event_is_heap(const struct event *event)
{
    struct perf_event_attr attr = event_attr(event, 0);
    return event_role(&attr) == ROLE_HEAP;
}

bool event_needs_stacks(const struct event *event)
{
    return event_times_waits(event) || event_is_heap(event);
}

struct event event_faulting_part(const struct event *heap)
{
    static const struct event_part faults = {
        .code = {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_PAGE_FAULTS_MIN}}};
    struct event faulting = *heap;
    faulting.parts = &faults;
    return faulting;
}

int event_set_filter(const struct event *event, int descriptor)
{
    if (descriptor < 0 || !event->filter ||
        ioctl(descriptor, PERF_EVENT_IOC_SET_FILTER, event->filter) == 0)
        return descriptor;
    close(descriptor);
    errno = EBADMSG;
    return -1;
}

bool event_part_runs_on(const struct event_part *part, int cpu)
{
    return !part->cpus || cpus_has(part->cpus, cpu);
}

bool event_parts_go_together(const struct event *one, size_t one_part, const struct event *other,
                             size_t other_part)
{
    return one->parts[one_part].cpus == other->parts[other_part].cpus ||
           (one->part_count == 1 && other->part_count == 1);
}

bool event_runs_on(const struct event *event, int cpu)
{
    for (size_t part = 0; part < event->part_count; part++)
        if (event_part_runs_on(&event->parts[part], cpu))
            return true;
    return false;
}

size_t event_core_types(const struct event *event)
{
    struct cpus online;
    size_t types = 0;
    cpus_online(&online);
    CPUS_EACH(cpu, &online) {
        if (!event_runs_on(event, cpu))
            return 0;
    }
    for (size_t part = 0; part < event->part_count; part++) {
        size_t first = 0;
        while (event->parts[first].cpus != event->parts[part].cpus)
            first++;
        types += first == part;
    }
    return types;
}

bool event_same(const struct event *left, const struct event *right)
{
    if (left->part_count != right->part_count || left->filter != right->filter ||
        left->branch_type != right->branch_type ||
        left->modifiers.exclude_user != right->modifiers.exclude_user ||
        left->modifiers.exclude_kernel != right->modifiers.exclude_kernel)
        return false;
    for (size_t i = 0; i < left->part_count; i++) {
        const struct event_code *one = &left->parts[i].code;
        const struct event_code *other = &right->parts[i].code;
        if (one->type != other->type || memcmp(one->config, other->config, sizeof one->config) != 0)
            return false;
    }
    return true;
}

size_t event_group_size(const struct event_list *list, size_t first)
{
    size_t end = first + 1;
    while (end < list->events.count && list->events.items[end].joins_previous)
        end++;
    return end - first;
}

void event_restrict_to_user(struct event *event)
{
    event->modifiers.exclude_kernel = true;
    event->modifiers.exclude_hypervisor = true;
    event->modifiers.levels_given = true;
    const char *colon = strrchr(event->name, ':');
    bool has_modifiers =
        text_ends_with(event->name, "/") || (colon && !colon[1 + strspn(colon + 1, "IGHpPD")]);
    text_append(event->name, sizeof event->name, "%s", has_modifiers ? "u" : ":u");
}

void event_list_free(struct event_list *list)
{
    ARRAY_FREE(list->events);
}
