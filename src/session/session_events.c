/* What a session asks its sampler for: which events, whose stacks, and what pauses. */
#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/cpu_family.h"
#include "event/records/records.h"
#include "event/trial.h"
#include "perf/rights.h"
#include "session/session.h"

static struct wanted_event *find_wanted(const struct session *session, uint16_t id)
{
    ARRAY_EACH(wanted, session->wanted.events) {
        if (wanted->id == id)
            return wanted;
    }
    return NULL;
}

/* For a change that nobody is waiting to hear about. */
static void apply_or_note(struct session *session)
{
    struct error error;
    if (!sampler_apply(session->sampler, &session->wanted, &error))
        notes_set(&session->notes, "collector", "some events could not be changed: %s",
                  error.cause);
}

static bool add_group(struct session *session, struct event *events, size_t count,
                      struct error *error)
{
    size_t first_id = session->profile.events.count;
    if (first_id + count * 2 > UINT16_MAX || session->wanted.events.count + count > MAX_EVENTS)
        return fail(error, E2BIG, "too many events");
    for (size_t i = 0; i < count; i++)
        if (!sampler_fit_event(session->sampler, &events[i], error))
            return false;
    for (size_t i = 0, next_id = first_id + count; i < count; i++) {
        bool lists = branch_type_lists_branches(events[i].branch_type) && !session->is_recording;
        ARRAY_PUSH(session->wanted.events,
                   (struct wanted_event){events[i], (uint16_t)(first_id + i), false,
                                         lists ? (uint16_t)next_id : 0});
        next_id += lists;
    }
    if (!sampler_apply(session->sampler, &session->wanted, error)) {
        session->wanted.events.count -= count;
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        struct perf_event_attr asked = event_attr(&events[i], 0);
        const struct perf_event_attr *opened =
            sampler_attr(session->sampler, (uint16_t)(first_id + i));
        profile_add_event(&session->profile, events[i].name, opened ? opened : &asked);
        ARRAY_LAST(session->profile.events).dropped = event_name_is_helper(events[i].name);
    }
    for (size_t i = session->wanted.events.count - count; i < session->wanted.events.count; i++)
        if (session->wanted.events.items[i].branch_event)
            profile_add_branch_event(&session->profile, session->wanted.events.items[i].id);
    return true;
}

static uint32_t find_sampled(const struct session *session, const struct event *event)
{
    struct event as_user = *event;
    if (!event->modifiers.levels_given && !event_times_waits(event) && !rights_probe().kernel)
        event_restrict_to_user(&as_user);
    ARRAY_EACH(wanted, session->wanted.events) {
        if (event_same(&wanted->event, &as_user))
            return wanted->id;
    }
    return NO_ID;
}

static bool needs_stacks_turned_on(const struct session *session, const struct event_list *list)
{
    ARRAY_EACH(event, list->events) {
        if (event_needs_stacks(event))
            return session->stacks == STACKS_OFF;
    }
    return false;
}

static bool add_list(struct session *session, struct event_list *list, bool skip_repeats,
                     uint16_t *first_id, struct error *error)
{
    bool turns_on = needs_stacks_turned_on(session, list);
    bool added = !turns_on || session_set_stacks(session, true, error);
    for (size_t first = 0, count; added && first < list->events.count; first += count) {
        count = event_group_size(list, first);
        struct event *group = &list->events.items[first];
        uint32_t id = skip_repeats && count == 1 ? find_sampled(session, group) : NO_ID;
        if (!first)
            *first_id = (uint16_t)(id == NO_ID ? session->profile.events.count : id);
        added = id != NO_ID || add_group(session, group, count, error);
        if (added && id == NO_ID && event_needs_stacks(group)) /* its program takes long to load */
            ARRAY_LAST(session->profile.events).since_ns = clock_now_ns();
    }
    if (turns_on && !added)
        session_set_stacks(session, false, &(struct error){0});
    return added;
}

bool session_add_events(struct session *session, const char *list, uint16_t *first_id,
                        struct error *error)
{
    CLEANUP(event_list_free) struct event_list parsed = {0};
    if (session->state != SESSION_SAMPLING)
        return fail(error, 0, "sampling is over, so no event can be added");
    if (!catalog_parse(&session->catalog, list, &parsed, error))
        return false;
    session_freeze(session, false);
    session_catch_up(session);
    return add_list(session, &parsed, true, first_id, error);
}

bool session_add_branch_event(struct session *session, const char *name, uint16_t *id,
                              struct error *error)
{
    CLEANUP(event_list_free) struct event_list parsed = {0};
    if (!catalog_parse(&session->catalog, name, &parsed, error))
        return false;
    parsed.events.items->branch_type = PERF_SAMPLE_BRANCH_ANY;
    session_freeze(session, false);
    session_catch_up(session);
    return add_list(session, &parsed, true, id, error);
}

bool session_set_addresses(struct session *session, bool on, struct error *error)
{
    struct sampler_state wanted = session->wanted;
    wanted.addresses = on || session->needs_addresses;
    if (session->state != SESSION_SAMPLING)
        return true;
    if (!sampler_apply(session->sampler, &wanted, error))
        return false;
    session->wanted = wanted;
    session_freeze(session, false);
    session_lower_silent_precision(session); /* which describes each event anew */
    return true;
}

/* A miss is counted well after the instruction that caused it, so precision would be welcome. But
 * level 3 has only one counter on recent Intel CPUs. The older ones open any level for these events
 * and then give no samples, and other makers' drivers refuse or ignore it. */
static unsigned default_precision(const struct session *session, const char *name)
{
    if (!text_equal(name, "branch-misses"))
        return 0;
    struct machine_id id = machine_identify("/sys");
    return cpu_family_of(&id, &session->catalog.pmus) & (CPU_ICE_LAKE | CPU_E_CORE) ? 2 : 0;
}

static bool add_default(struct session *session, const char *name, struct error *error)
{
    CLEANUP(event_list_free) struct event_list list = {0};
    if (!catalog_parse(&session->catalog, name, &list, error))
        return false;
    struct event_modifiers *modifiers = &list.events.items[0].modifiers;
    if (session_is_later_default(name))
        list.events.items[0].frequency = session->later_defaults_hz;
    modifiers->precise = default_precision(session, name);
    modifiers->precise_at_most = modifiers->precise_by_default = true;
    return add_group(session, list.events.items, 1, error);
}

static bool is_out_of_resources(const struct error *error)
{
    return error->code == EMFILE || error->code == ENFILE || error->code == ENOBUFS;
}

static const char *const hardware[] = {"cycles", "cache-misses", "branch-misses", "instructions",
                                       NULL};
static const char *const software[] = {"cpu-clock", "page-faults", "context-switches", NULL};

bool session_is_later_default(const char *name)
{
    char plain[EVENT_NAME_SIZE];
    bool found = false;
    text_copy_span(plain, sizeof plain, name, strcspn(name, ":"));
    for (size_t i = 1; hardware[i]; i++)
        found |= text_equal(plain, hardware[i]);
    for (size_t i = 1; software[i]; i++)
        found |= text_equal(plain, software[i]);
    return found;
}

static bool add_defaults(struct session *session, struct error *error)
{
    const char *const *set = hardware;
    if (!add_default(session, hardware[0], error)) {
        if (is_out_of_resources(error))
            return false;
        notes_set(&session->notes, "counters", "%s: sampling software events",
                  machine_has_counters() ? error->cause : machine_counters_missing_reason());
        set = software;
        if (!add_default(session, software[0], error))
            return false;
    }
    char missing[128] = "";
    for (size_t i = 1; set[i]; i++) {
        if (add_default(session, set[i], error))
            continue;
        if (is_out_of_resources(error))
            notes_set(&session->notes, "resources", "%s; %s", error->cause, error->fix);
        else if (error->code != EACCES) /* the note on rights covers that */
            text_append(missing, sizeof missing, "%s%s", missing[0] ? " or " : "", set[i]);
    }
    if (missing[0])
        notes_set(&session->notes, "missing", "this machine cannot sample %s", missing);
    return true;
}

bool session_open_events(struct session *session, struct event_list *list, bool adds_off_cpu,
                         struct error *error)
{
    CLEANUP(event_list_free) struct event_list waits = {0};
    uint16_t first_id;
    return (list ? add_list(session, list, false, &first_id, error)
                 : add_defaults(session, error)) &&
           (!adds_off_cpu || (catalog_parse(&session->catalog, "off-cpu", &waits, error) &&
                              add_list(session, &waits, true, &first_id, error)));
}

void session_drop_event(struct session *session, uint16_t id)
{
    struct wanted_event *wanted = find_wanted(session, id);
    session_freeze(session, false);
    if (wanted && session->state == SESSION_SAMPLING) {
        if (wanted < &ARRAY_LAST(session->wanted.events))
            wanted[1].event.joins_previous &= wanted->event.joins_previous;
        ARRAY_REMOVE(session->wanted.events, (size_t)(wanted - session->wanted.events.items), 1);
        apply_or_note(session);
    }
    session->profile.events.items[id].dropped = true;
    notes_remove(&session->notes, session->profile.events.items[id].name);
}

bool session_set_stacks(struct session *session, bool on, struct error *error)
{
    struct sampler_state wanted = session->wanted;
    wanted.stacks = on ? session->stacks_when_on : STACKS_OFF;
    wanted.focus = session->refused_focus = 0;
    if (session->state != SESSION_SAMPLING)
        return fail(error, 0, "sampling is over, so stacks cannot be turned on or off");
    if (!sampler_apply(session->sampler, &wanted, error))
        return false;
    session->wanted = wanted;
    session->stacks = wanted.stacks;
    session_latest(session)->stacks_since_ns = on ? clock_now_ns() : 0;
    return true;
}

bool session_set_copying(struct session *session, bool on, struct error *error)
{
    enum stack_method before = session->stacks_when_on;
    session->stacks_when_on = on ? STACKS_UNWOUND : STACKS_FRAME_POINTERS;
    if (!session_set_stacks(session, true, error)) {
        session->stacks_when_on = before;
        return false;
    }
    session->unwinds_on_zoom = !on && !session->target.roots.count;
    return true;
}

static pid_t process_in_zoom(const struct session *session, const struct zoom *zoom)
{
    if (!zoom_has(zoom, SORT_PID) && !zoom_has(zoom, SORT_TID))
        return 0;
    ARRAY_EACH(task, session->profile.store.tasks) {
        if (zoom_has(zoom, SORT_TID) ? task->key.thread_serial == zoom->values[SORT_TID]
                                     : task->key.process_serial == zoom->values[SORT_PID])
            return MAX(task->key.pid, 0);
    }
    return 0;
}

bool session_aim_stacks(struct session *session, uint16_t ranked, const struct zoom *zoom,
                        struct error *error)
{
    struct sampler_state *wanted = &session->wanted;
    bool focuses = session->unwinds_on_zoom && session->stacks != STACKS_OFF;
    pid_t focus = focuses ? process_in_zoom(session, zoom) : 0;
    if (focus != session->refused_focus)
        session->refused_focus = 0;
    else
        focus = 0;
    if (session->state != SESSION_SAMPLING || (ranked == wanted->ranked && focus == wanted->focus))
        return true;
    wanted->ranked = ranked;
    wanted->focus = focus;
    if (sampler_apply(session->sampler, wanted, error))
        return true;
    session->refused_focus = focus;
    wanted->focus = 0;
    if (focus)
        apply_or_note(session);
    return false;
}

static bool is_in_group_of(const struct session *session, const struct wanted_event *wanted,
                           uint32_t id)
{
    while (wanted->event.joins_previous)
        wanted--;
    while (wanted->id != id && wanted < &ARRAY_LAST(session->wanted.events) &&
           wanted[1].event.joins_previous)
        wanted++;
    return wanted->id == id;
}

void session_lend_counters(struct session *session, uint32_t kept)
{
    bool changed = false;
    ARRAY_EACH(wanted, session->wanted.events) {
        struct profile_event *event = &session_latest(session)->events.items[wanted->id];
        bool lent = kept != NO_ID && !is_in_group_of(session, wanted, kept) &&
                    event_is_hardware(&wanted->event);
        if (session->state != SESSION_SAMPLING || lent == wanted->paused)
            continue;
        changed = true;
        wanted->paused = event->lent = lent;
        event->since_ns = clock_now_ns(); /* no ratio may span the gap */
    }
    if (changed)
        apply_or_note(session);
}

static void lower_precision(struct session *session, struct wanted_event *wanted)
{
    struct event_modifiers *modifiers = &wanted->event.modifiers;
    session_catch_up(session);
    /* Levels 1 and 2 differ only in how the same records are corrected. */
    modifiers->precise = session_latest(session)->events.items[wanted->id].precision == 3 ? 2 : 0;
    modifiers->precise_at_most = true;
    apply_or_note(session);
    session_catch_up(session); /* its last word on the old one */
    if (!modifiers->precise_by_default)
        notes_set(&session->notes, wanted->event.name,
                  "%s gave no samples at the precision asked for, so it is sampled with "
                  "less: its samples may land a little late",
                  wanted->event.name);
}

void session_lower_silent_precision(struct session *session)
{
    ARRAY_EACH(wanted, session->wanted.events) {
        struct profile_event *event = &session_latest(session)->events.items[wanted->id];
        /* Without precision, a load or a store would have no address. */
        if (event->delivery == DELIVERY_SILENT && event->precision &&
            !wanted->event.samples_memory) {
            lower_precision(session, wanted);
            event->delivery = DELIVERY_AWAITED;
        }
        const struct perf_event_attr *attr = sampler_attr(session->sampler, wanted->id);
        if (attr)
            profile_describe_event(event, attr);
    }
}
