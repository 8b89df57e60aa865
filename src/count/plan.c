#include "count/plan.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

/* A larger group would take most counters, and leave the others few turns. */
enum { LARGEST_OWN_GROUP = 4 };

bool plan_add(struct plan *plan, struct catalog *catalog, const char *list, struct error *error)
{
    CLEANUP(event_list_free) struct event_list parsed = {0};
    if (!catalog_parse(catalog, list, &parsed, error))
        return false;
    for (size_t first = 0, size; first < parsed.events.count; first += size) {
        size_t group = plan->events.count;
        size = event_group_size(&parsed, first);
        for (size_t i = first; i < first + size; i++) {
            ARRAY_PUSH(plan->events, (struct planned){parsed.events.items[i], group, size > 1, ""});
            if (text_list_has(TIME_EVENTS, parsed.events.items[i].name))
                text_copy(ARRAY_LAST(plan->events).reason, REASON_SIZE,
                          "it is known only for the whole run of a command");
        }
    }
    return true;
}

bool plan_add_leniently(struct plan *plan, struct catalog *catalog, const char *list,
                        struct error *error)
{
    if (strpbrk(list, "{/(")) /* where a comma need not end an event */
        return plan_add(plan, catalog, list, error);
    AUTO_FREE char *copy = memory_copy_string(list);
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        if (!*(name = text_trim(name)) || plan_add(plan, catalog, name, error))
            continue;
        ARRAY_PUSH(plan->events, planned_missing(name, error->cause));
        ARRAY_LAST(plan->events).group = plan->events.count - 1;
    }
    return true;
}

struct planned planned_missing(const char *name, const char *reason)
{
    struct planned planned = {.event = event_dummy(name)};
    text_copy(planned.reason, sizeof planned.reason, reason);
    return planned;
}

static bool may_be_joined(const struct planned *planned)
{
    return !planned->braced && planned_follows_tasks(planned) &&
           event_is_hardware(&planned->event) && !planned->event.modifiers.pinned;
}

void plan_join(struct plan *plan, size_t one, size_t other)
{
    const struct planned *events = plan->events.items;
    size_t kept = MIN(events[one].group, events[other].group);
    size_t merged = MAX(events[one].group, events[other].group);
    size_t size = 0;
    ARRAY_EACH(planned, plan->events)
        size += planned->group == kept || planned->group == merged;
    if (size > LARGEST_OWN_GROUP || !may_be_joined(&events[one]) || !may_be_joined(&events[other]))
        return;
    ARRAY_EACH(planned, plan->events) {
        if (planned->group == merged)
            planned->group = kept;
    }
}

struct descriptors {
    ARRAY(int) list;
};

static void descriptors_close(struct descriptors *descriptors)
{
    while (descriptors->list.count)
        close(descriptors->list.items[--descriptors->list.count]);
    ARRAY_FREE(descriptors->list);
}

/* Opens the parts of a group for one core type on our own thread. Returns false if one does not. */
static bool open_pinned(const struct plan *plan, size_t group, size_t first_part,
                        struct descriptors *descriptors)
{
    const struct event *first = &plan->events.items[group].event;
    ARRAY_EACH(planned, plan->events) {
        for (size_t part = 0; planned->group == group && part < planned->event.part_count; part++) {
            if (!event_parts_go_together(first, first_part, &planned->event, part))
                continue;
            struct perf_event_attr attr = event_attr(&planned->event, part);
            int leader = descriptors->list.count ? descriptors->list.items[0] : -1;
            attr.pinned = attr.disabled = leader < 0;
            attr.precise_ip = 0;
            int descriptor = event_open(&attr, (struct scope){SCOPE_TASK, 0}, -1, leader);
            if (descriptor < 0)
                return false;
            ARRAY_PUSH(descriptors->list, descriptor);
        }
    }
    return true;
}

/* A pinned group that finds no room reads as the end of a file. One that does not even open is
 * split when it is opened in earnest. */
static bool finds_room(const struct plan *plan, size_t group)
{
    const struct event *first = &plan->events.items[group].event;
    bool found = true;
    for (size_t part = 0; found && part < first->part_count; part++) {
        CLEANUP(descriptors_close) struct descriptors descriptors = {0};
        uint64_t value;
        if (open_pinned(plan, group, part, &descriptors) && descriptors.list.count &&
            ioctl(descriptors.list.items[0], PERF_EVENT_IOC_ENABLE, 0) == 0)
            found = read(descriptors.list.items[0], &value, sizeof value) != 0;
    }
    return found;
}

void plan_fit_groups(struct plan *plan)
{
    AUTO_FREE bool *fits = memory_zeroed(plan->events.count, sizeof *fits);
    for (size_t i = plan->events.count; i-- > 0;) {
        struct planned *planned = &plan->events.items[i];
        size_t group = planned->group;
        if (group == i || !may_be_joined(planned) || fits[group])
            continue;
        fits[group] = finds_room(plan, group);
        planned->group = fits[group] ? group : i;
    }
}

static bool is_refusal(int code)
{
    return code == EACCES || code == EPERM || code == ENOSYS;
}

static bool settle_event(struct plan *plan, struct event *event, bool whole_cpus,
                         struct error *error)
{
    struct scope scope = {whole_cpus || event->whole_machine ? SCOPE_EVERYONE : SCOPE_TASK, 0};
    struct perf_event_attr attr = event_attr(event, 0);
    bool in_kernel = event_role(&attr) == ROLE_KERNEL_ONLY;
    attr.disabled = 1;
    if (in_kernel && attr.exclude_kernel)
        return fail(error, 0, "this event happens only in the kernel, which is excluded");
    int code = event_try(event, attr, scope);
    if (is_refusal(code) && !event->modifiers.levels_given && !in_kernel &&
        !event_is_tracepoint(event)) {
        struct perf_event_attr as_user = attr;
        as_user.exclude_kernel = as_user.exclude_hv = 1;
        int user_code = event_try(event, as_user, scope);
        if (!user_code) {
            event_restrict_to_user(event);
            plan->user_only = true;
        }
        code = user_code == EINVAL ? code : user_code;
    }
    if (code == ENOENT && event_is_hardware(event) && !machine_has_counters())
        return fail(error, code, "%s", machine_counters_missing_reason());
    if (code == ENOENT)
        return fail(error, code, "this CPU does not have the event");
    return !code || event_explain(event, &attr, scope, code, error);
}

/* Tracepoints of one system open with the same rights. */
static bool is_like(const struct event *event, const struct event *other)
{
    return event_is_tracepoint(event) && event_is_tracepoint(other) &&
           strncmp(event->name, other->name, strcspn(event->name, ":") + 1) == 0;
}

bool plan_settle(struct plan *plan, bool whole_cpus, struct error *error)
{
    bool refused = false;
    bool any = false;
    const struct event *tried = NULL; /* the last that opened */
    ARRAY_EACH(planned, plan->events) {
        struct error own;
        const struct planned *leader = &plan->events.items[planned->group];
        if (planned->reason[0])
            continue;
        /* The kernel takes these only behind `slots`, so they cannot be tried alone. */
        if (leader != planned && text_starts_with(leader->event.name, "slots")) {
            text_copy(planned->reason, sizeof planned->reason, leader->reason);
            if (leader->event.modifiers.exclude_kernel && !planned->event.modifiers.levels_given)
                event_restrict_to_user(&planned->event);
            continue;
        }
        /* Each trial of one takes the kernel tens of milliseconds to undo. */
        if (tried && is_like(&planned->event, tried))
            continue;
        if (settle_event(plan, &planned->event, whole_cpus, &own)) {
            tried = &planned->event;
            any = true;
            continue;
        }
        text_copy(planned->reason, sizeof planned->reason, own.cause);
        if (is_refusal(own.code) && !refused) {
            refused = true;
            *error = own;
        }
    }
    return any || !refused;
}

void plan_free(struct plan *plan)
{
    ARRAY_FREE(plan->events);
}
