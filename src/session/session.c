#include "session/session.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "event/cpu_family.h"
#include "event/trial.h"
#include "session/advice.h"

/* Takes what has been sampled up to this moment. */
static void catch_up(struct session *session)
{
    struct histogram *histogram = sampler_histogram(session->sampler);
    do
        profile_absorb(&session->profile, histogram);
    while (!sampler_flush(session->sampler));
    profile_absorb(&session->profile, histogram);
}

static uint32_t find_sampled(const struct session *session, const struct event *event)
{
    struct event as_user = *event;
    if (!event->modifiers.levels_given && !event_is_off_cpu(event) && !rights_probe().kernel)
        event_restrict_to_user(&as_user);
    for (uint32_t id = 0; id < session->events.events.count; id++)
        if (!session->profile.events.items[id].dropped &&
            event_same(&session->events.events.items[id], &as_user))
            return id;
    return NO_ID;
}

static bool add_group(struct session *session, struct event *events, size_t count,
                      struct error *error)
{
    size_t first_id = session->profile.events.count;
    if (first_id + count > UINT16_MAX || session_event_ids(session, NULL, 0) + count > MAX_EVENTS)
        return fail(error, E2BIG, "too many events");
    if (!sampler_add(session->sampler, events, count, (uint16_t)first_id, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct perf_event_attr asked = event_attr(&events[i], 0);
        const struct perf_event_attr *opened =
            sampler_attr(session->sampler, (uint16_t)(first_id + i));
        profile_add_event(&session->profile, events[i].name, opened ? opened : &asked);
        ARRAY_PUSH(session->events.events, events[i]);
    }
    return true;
}

/* Waiting time says little without stacks. */
static bool wants_stacks(const struct event_list *list)
{
    ARRAY_EACH(event, list->events) {
        if (event_is_off_cpu(event))
            return true;
    }
    return false;
}

static bool add_list(struct session *session, struct event_list *list, bool skip_repeats,
                     uint16_t *first_id, struct error *error)
{
    for (size_t first = 0, count; first < list->events.count; first += count) {
        count = event_group_size(list, first);
        struct event *group = &list->events.items[first];
        uint32_t id = skip_repeats && count == 1 ? find_sampled(session, group) : NO_ID;
        if (!first)
            *first_id = (uint16_t)(id == NO_ID ? session->profile.events.count : id);
        if (id == NO_ID && !add_group(session, group, count, error))
            return false;
    }
    return true;
}

bool session_add_events(struct session *session, const char *list, uint16_t *first_id,
                        struct error *error)
{
    CLEANUP(event_list_free) struct event_list parsed = {0};
    if (session->state != SESSION_SAMPLING)
        return fail(error, 0, "sampling is over, so no event can be added");
    if (!catalog_parse(&session->catalog, list, &parsed, error))
        return false;
    catch_up(session);
    bool turns_on = session->stacks == STACKS_OFF && wants_stacks(&parsed);
    if (turns_on && !session_set_stacks(session, true, error))
        return false;
    bool added = add_list(session, &parsed, true, first_id, error);
    if (turns_on && !added)
        session_set_stacks(session, false, &(struct error){0});
    return added;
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
    modifiers->precise = default_precision(session, name);
    modifiers->precise_at_most = modifiers->precise_by_default = true;
    return add_group(session, list.events.items, 1, error);
}

static bool is_out_of_resources(const struct error *error)
{
    return error->code == EMFILE || error->code == ENFILE || error->code == ENOBUFS;
}

static bool add_defaults(struct session *session, struct error *error)
{
    static const char *const hardware[] = {"cycles", "cache-misses", "branch-misses",
                                           "instructions", NULL};
    static const char *const software[] = {"cpu-clock", "page-faults", "context-switches", NULL};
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

static void watch_for_exit(struct session *session)
{
    const struct target *target = &session->target;
    pid_t pid = target->command.pid;
    if (!pid && target->roots.count)
        pid = target->roots.items[0].id;
    /* Without this, the exit is noticed at the next batch. */
    session->exit_watch = pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
}

static bool open_events(struct session *session, const struct session_request *request,
                        struct error *error)
{
    CLEANUP(event_list_free) struct event_list list = {0};
    uint16_t first_id;
    if ((request->events && !catalog_parse(&session->catalog, request->events, &list, error)) ||
        !target_open(&session->target, &request->target, error))
        return false;
    struct sampling sampling = request->sampling;
    /* Other programs' stack memory is not copied unasked. */
    bool chosen_tasks = session->target.roots.count > 0;
    session->stacks_when_on =
        sampling.stacks == STACKS_FRAME_POINTERS || sampling.stacks == STACKS_UNWOUND
            ? sampling.stacks
        : chosen_tasks ? STACKS_UNWOUND
                       : STACKS_FRAME_POINTERS;
    session->unwinds_on_zoom =
        !chosen_tasks && (sampling.stacks == STACKS_OFF || sampling.stacks == STACKS_BY_TARGET);
    session->stacks = sampling.stacks = sampling.stacks == STACKS_OFF && !wants_stacks(&list)
                                            ? STACKS_OFF
                                            : session->stacks_when_on;
    session->sampler =
        sampler_open(&session->target, &sampling, &session->modules, &session->notes, error);
    if (!session->sampler)
        return false;
    return request->events ? add_list(session, &list, false, &first_id, error)
                           : add_defaults(session, error);
}

bool session_start(struct session *session, struct error *error)
{
    watch_for_exit(session);
    profile_zero(&session->profile, clock_now_ns());
    if (session->duration_ns)
        session->deadline_ns = session->profile.begin_ns + session->duration_ns;
    return sampler_start(session->sampler, error);
}

struct session *session_create(const struct symbol_sources *sources, size_t profile_bytes,
                               struct error *error)
{
    struct session *session = memory_zeroed(1, sizeof *session);
    session->exit_watch = -1;
    session->state = SESSION_FINISHED;
    session->sources = *sources;
    session->sources.began_ns = clock_read_ns(CLOCK_REALTIME);
    session->modules.recorded = sources->recorded;
    session->profile.budget_bytes = profile_bytes;
    if (profile_open(&session->profile, &session->sources, error))
        return session;
    free(session);
    return NULL;
}

struct session *session_open(const struct session_request *request, struct error *error)
{
    struct session *session =
        session_create(&request->sources, request->sampling.memory_bytes / 4, error);
    if (!session)
        return NULL;
    session->state = SESSION_SAMPLING;

    session->by_cpu = request->sampling.by_cpu;
    session->duration_ns = request->duration_ns;
    session->profile.slice_ns = request->refresh_ns;
    session->profile.recent_ns = request->recent_ns;
    catalog_open(&session->catalog, "/sys");
    if (open_events(session, request, error))
        return session;
    session_close(session);
    return NULL;
}

void session_add_recording(struct session *session, const char *name, uint64_t duration_ns)
{
    char *label = session->target.label;
    if (session->recording_count++)
        text_format(label, sizeof session->target.label, "%zu recordings",
                    session->recording_count);
    else
        text_copy(label, sizeof session->target.label, name);
    session->profile.end_ns = MAX(session->profile.end_ns, duration_ns);
    /* The next has a histogram of its own, whose numbers start anew. */
    session->profile.stack_ids.count = session->profile.key_ids.count = 0;
    advice_update(&session->profile, &session->notes);
}

void session_close(struct session *session)
{
    if (!session)
        return;
    sampler_close(session->sampler);
    target_close(&session->target);
    cleanup_descriptor(&session->exit_watch);
    profile_close(&session->profile);
    modules_free(&session->modules);
    event_list_free(&session->events);
    if (!session->modules.recorded)
        catalog_close(&session->catalog);
    notes_free(&session->notes);
    free(session);
}

uint64_t session_watch(const struct session *session, bool hold,
                       struct pollfd watched[SESSION_DESCRIPTORS])
{
    bool follows = session->state == SESSION_SAMPLING && !hold;
    watched[0] = (struct pollfd){session->profile.names.bell, POLLIN, 0};
    watched[1] = (struct pollfd){follows ? sampler_bell(session->sampler) : -1, POLLIN, 0};
    watched[2] = (struct pollfd){follows ? session->exit_watch : -1, POLLIN, 0};
    return session->state == SESSION_SAMPLING ? session->deadline_ns : 0;
}

void session_finish(struct session *session)
{
    if (session->state != SESSION_SAMPLING)
        return;
    uint64_t now_ns = clock_now_ns();
    session->state = SESSION_FINISHED;
    sampler_stop(session->sampler);
    catch_up(session);
    session->profile.end_ns = now_ns; /* closing events can take a while */
    advice_update(&session->profile, &session->notes);
}

/* Returns whether there is anything new to show. */
static bool update_names(struct session *session)
{
    struct names *names = &session->profile.names;
    char text[256];
    bool changed = names_update(names);
    size_t notes = session->notes.list.count;
    if (symbolizer_describe_downloads(names->symbolizer, text, sizeof text)) {
        notes_set(&session->notes, "downloads", "%s", text);
        return changed || names_are_loading(names);
    }
    notes_remove(&session->notes, "downloads");
    return changed || notes != session->notes.list.count;
}

/* An event can open at a precision that it cannot give. It then counts, and gives no samples. */
static void lower_precision_of_silent(struct session *session)
{
    for (uint16_t id = 0; id < session->profile.events.count; id++) {
        struct profile_event *event = &session->profile.events.items[id];
        if (event->delivery == DELIVERY_SILENT && !event->dropped && event->precision) {
            catch_up(session);
            sampler_lower_precision(session->sampler, id);
            catch_up(session); /* its last word on the old one */
            event->delivery = DELIVERY_AWAITED;
            if (!session->events.events.items[id].modifiers.precise_by_default)
                notes_set(&session->notes, event->name,
                          "%s gave no samples at the precision asked for, so it is sampled with "
                          "less: its samples may land a little late",
                          event->name);
        }
        const struct perf_event_attr *attr = sampler_attr(session->sampler, id);
        if (attr)
            profile_describe_event(event, attr);
    }
}

unsigned session_update(struct session *session, bool hold)
{
    unsigned news = update_names(session) ? NEWS_NAMES : 0;
    if (session->state != SESSION_SAMPLING)
        return news;
    if (session->deadline_ns && clock_now_ns() >= session->deadline_ns) {
        session_finish(session);
        return news | NEWS_END;
    }
    if (hold)
        return news;
    if (poll(&(struct pollfd){session->exit_watch, POLLIN, 0}, 1, 0) > 0)
        cleanup_descriptor(&session->exit_watch);
    if (session->exit_watch < 0 && target_has_ended(&session->target)) {
        session_finish(session);
        session->state = SESSION_TARGET_EXITED;
        return news | NEWS_END;
    }
    uint64_t before_ns = session->profile.end_ns;
    bell_clear(sampler_bell(session->sampler));
    bool completed = profile_absorb(&session->profile, sampler_histogram(session->sampler));
    lower_precision_of_silent(session);
    if (completed) {
        advice_update(&session->profile, &session->notes);
        news |= NEWS_SLICE;
    }
    sampler_maintain(session->sampler);
    return news | (session->profile.end_ns != before_ns ? NEWS_SAMPLES : 0);
}

void session_drop_event(struct session *session, uint16_t id)
{
    if (session->state == SESSION_SAMPLING)
        sampler_drop(session->sampler, id);
    session->profile.events.items[id].dropped = true;
    notes_remove(&session->notes, session->profile.events.items[id].name);
}

bool session_set_stacks(struct session *session, bool on, struct error *error)
{
    enum stack_method stacks = on ? session->stacks_when_on : STACKS_OFF;
    if (session->state != SESSION_SAMPLING)
        return fail(error, 0, "sampling is over, so stacks cannot be turned on or off");
    if (!sampler_set_stacks(session->sampler, stacks, error))
        return false;
    session->stacks = stacks;
    return true;
}

static pid_t process_in_zoom(const struct session *session, const struct zoom *zoom)
{
    if (!zoom->process_serial && !zoom->thread_serial)
        return 0;
    ARRAY_EACH(task, session->profile.store.tasks) {
        if (zoom->thread_serial ? task->key.thread_serial == zoom->thread_serial
                                : task->key.process_serial == zoom->process_serial)
            return MAX(task->key.pid, 0);
    }
    return 0;
}

bool session_aim_stacks(struct session *session, uint16_t ranked, const struct zoom *zoom,
                        struct error *error)
{
    bool focuses = session->unwinds_on_zoom && session->stacks != STACKS_OFF;
    return session->state != SESSION_SAMPLING ||
           sampler_aim_stacks(session->sampler, ranked,
                              focuses ? process_in_zoom(session, zoom) : 0, error);
}

void session_lend_counters(struct session *session, uint32_t kept)
{
    const struct event_list *list = &session->events;
    for (size_t first = 0, end; first < list->events.count; first = end) {
        end = first + event_group_size(list, first);
        for (size_t id = first; session->state == SESSION_SAMPLING && id < end; id++) {
            struct profile_event *event = &session->profile.events.items[id];
            bool lent = kept != NO_ID && (kept < first || kept >= end) &&
                        event_is_hardware(&list->events.items[id]);
            if (lent == event->lent)
                continue;
            sampler_pause(session->sampler, (uint16_t)id, lent);
            event->lent = lent;
            event->since_ns = clock_now_ns(); /* no ratio may span the gap */
        }
    }
}

void session_zero(struct session *session)
{
    catch_up(session);
    profile_zero(&session->profile, clock_now_ns());
}

bool session_target_was_idle(const struct session *session, uint16_t id)
{
    const struct profile_event *event = &session->profile.events.items[id];
    return session->sampler && !session->target.has_cpus && !event->never_ran && !event->lost &&
           event->delivery != DELIVERY_SILENT && event->delivery != DELIVERY_AWAITED &&
           !session->profile.unwatched[0] &&
           (event->role == ROLE_CLOCK || event->role == ROLE_CYCLES) &&
           !notes_has(&session->notes, "coverage");
}

const char *session_truncation_fix(const struct session *session)
{
    if (session->unwinds_on_zoom)
        return "code without frame pointers needs -p, a zoom to one process, or --call-graph dwarf";
    if (session->stacks != STACKS_UNWOUND)
        return session->sampler ? "code without frame pointers needs --call-graph dwarf"
                                : "deep stacks, and code without frame pointers, need recording "
                                  "with --call-graph dwarf,65528";
    return "deep stacks need --call-graph dwarf,65528, and JIT code needs frame pointers";
}

size_t session_event_ids(const struct session *session, uint16_t *ids, size_t room)
{
    size_t count = 0;
    for (size_t id = 0; id < session->profile.events.count; id++) {
        if (session->profile.events.items[id].dropped)
            continue;
        if (count < room)
            ids[count] = (uint16_t)id;
        count++;
    }
    return count;
}
