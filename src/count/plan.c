#include "count/plan.h"

#include <errno.h>

#include "base/text.h"

/* With the watchdog on one counter, a larger group might open and yet never run. */
enum { LARGEST_OWN_GROUP = 4 };

bool plan_add(struct plan *plan, struct catalog *catalog, const char *list, struct error *error)
{
    CLEANUP(event_list_free) struct event_list parsed = {0};
    if (!catalog_parse(catalog, list, &parsed, error))
        return false;
    for (size_t first = 0, size; first < parsed.events.count; first += size) {
        size_t group = plan->events.count;
        size = event_group_size(&parsed, first);
        for (size_t i = first; i < first + size; i++)
            ARRAY_PUSH(plan->events, (struct planned){parsed.events.items[i], group, size > 1, ""});
    }
    return true;
}

bool plan_add_leniently(struct plan *plan, struct catalog *catalog, const char *list,
                        struct error *error)
{
    if (strpbrk(list, "{/")) /* where a comma need not end an event */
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
    struct planned planned = {
        .event = {.parts = {{{PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_DUMMY}}, NULL}}, .part_count = 1}};
    text_copy(planned.event.name, sizeof planned.event.name, name);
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

bool plan_settle(struct plan *plan, bool whole_cpus, struct error *error)
{
    bool refused = false;
    bool any = false;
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
        if (settle_event(plan, &planned->event, whole_cpus, &own)) {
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
