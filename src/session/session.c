#include "session/session.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "event/cpu_family.h"
#include "event/records/records.h"
#include "event/trial.h"
#include "session/advice.h"
#include "session/history/stores.h"

void session_catch_up(struct session *session)
{
    struct histogram *histogram = sampler_histogram(session->sampler);
    do
        profile_absorb(session_latest(session), histogram);
    while (!sampler_flush(session->sampler));
    profile_absorb(session_latest(session), histogram);
}

void session_freeze(struct session *session, bool frozen)
{
    if (frozen == (session->ahead != NULL))
        return;
    if (frozen) {
        session->ahead = memory_zeroed(1, sizeof *session->ahead);
        profile_copy(session->ahead, &session->profile);
        return;
    }
    struct profile shown = session->profile;
    session->profile = *session->ahead;
    *session->ahead = shown;
    profile_close(session->ahead);
    free(session->ahead);
    session->ahead = NULL;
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

static bool open_target(struct session *session, struct target_request request,
                        struct sampling *sampling, struct error *error)
{
    struct command_setup command;
    if (request.command) {
        command = *request.command;
        request.command = &command;
        runtime_launch_prepare(&session->launch, &command, &session->notes);
        sampling->expected_walkers = runtime_launch_expected(command.argv);
    }
    if (!target_open(&session->target, &request, error))
        return false;
    size_t descendants = session->target.descendants;
    if (descendants && !sampling->is_watched) /* the screen's title says it */
        notes_set(&session->notes, "descendants",
                  "-p includes %zu running descendant%s; --no-inherit leaves descendants out",
                  descendants, descendants == 1 ? "" : "s");
    return true;
}

bool session_can_sample_memory(struct session *session, struct error *error)
{
    CLEANUP(event_list_free) struct event_list list = {0};
    if (!memory_events(&session->catalog.pmus, error) ||
        !catalog_parse(&session->catalog, "mem", &list, error))
        return false;
    struct perf_event_attr attr = event_attr(list.events.items, 0);
    int code = event_try_alone(list.events.items, true);
    attr.sample_period = TRIAL_PERIOD;
    return !code ||
           event_explain(list.events.items, &attr, (struct scope){SCOPE_TASK, 0}, code, error);
}

/* In place of the default events, if those cannot give what is asked for; or NULL. */
static const char *events_for(struct session *session, const struct sampling *sampling)
{
    if (sampling->branch_type)
        return "cycles";
    if (!sampling->details.addresses)
        return NULL;
    return sampling->details.by_latency || session_can_sample_memory(session, &(struct error){0})
               ? "mem"
               : "page-faults";
}

static bool open_events(struct session *session, const struct session_request *request,
                        struct error *error)
{
    CLEANUP(event_list_free) struct event_list list = {0};
    struct sampling sampling = request->sampling;
    const char *events = request->events ? request->events : events_for(session, &sampling);
    if ((events && !catalog_parse(&session->catalog, events, &list, error)) ||
        !open_target(session, request->target, &sampling, error))
        return false;
    /* Other programs' stack memory is not copied unasked. */
    bool chosen_tasks = session->target.roots.count > 0;
    session->stacks_when_on =
        sampling.stacks == STACKS_FRAME_POINTERS || sampling.stacks == STACKS_UNWOUND
            ? sampling.stacks
        : chosen_tasks ? STACKS_UNWOUND
                       : STACKS_FRAME_POINTERS;
    session->unwinds_on_zoom =
        !chosen_tasks && (sampling.stacks == STACKS_OFF || sampling.stacks == STACKS_BY_TARGET);
    session->stacks = session->wanted.stacks = sampling.stacks =
        sampling.stacks == STACKS_OFF ? STACKS_OFF : session->stacks_when_on;
    ARRAY_EACH(event, list.events)
        sampling.details.addresses |= event->samples_memory;
    session->wanted.addresses = session->needs_addresses = sampling.details.addresses;
    struct pipeline_setup setup = {&session->modules, session->names.sources, true,
                                   sampling.details,  sampling.sink,          NULL};
    session->sampler = sampler_open(&session->target, &sampling, &setup, &session->notes, error);
    if (session->sampler && request->keeps_timeline) {
        struct timeline *timeline = &session->profile.timeline;
        timeline->budget_bytes = session->names.sources.budget.timeline_bytes;
        timeline_choose_step(timeline, 0);
        histogram_keep_time(sampler_histogram(session->sampler), timeline_step_ns(timeline));
    }
    return session->sampler &&
           session_open_events(session, events ? &list : NULL, request->adds_off_cpu, error) &&
           session_check_running(session, error) && session_check_addresses(session, error);
}

static void describe_command(struct origin *origin, const struct command_setup *command)
{
    for (char *const *word = command ? command->argv : NULL; word && *word; word++)
        text_append(origin->command, sizeof origin->command, "%s%s",
                    word == command->argv ? "" : " ", *word);
}

static void describe_here_and_now(struct origin *origin)
{
    struct utsname names = {0};
    uname(&names);
    origin->date = time(NULL);
    origin->has_time_of_day = true;
    origin->to_unix_ns = clock_to_unix_ns();
    text_copy(origin->host, sizeof origin->host, names.nodename);
    text_copy(origin->kernel, sizeof origin->kernel, names.release);
    text_copy(origin->missed_cache, sizeof origin->missed_cache,
              cpu_cache_of_misses(machine_identify("/sys").maker, names.machine));
}

bool session_start(struct session *session, struct error *error)
{
    describe_here_and_now(&session->origin);
    watch_for_exit(session);
    profile_zero(&session->profile, clock_now_ns());
    if (session->duration_ns)
        session->deadline_ns = session->profile.begin_ns + session->duration_ns;
    return sampler_start(session->sampler, error);
}

struct session *session_create(const struct symbol_sources *sources, struct error *error)
{
    struct session *session = memory_zeroed(1, sizeof *session);
    struct symbol_sources own = *sources;
    own.began_ns = clock_now_ns();
    if (!names_open(&session->names, &own, error)) {
        free(session);
        return NULL;
    }
    session->source = &recordings_source;
    session->exit_watch = -1;
    session->state = SESSION_FINISHED;
    session->modules.recorded = session->profile.is_recorded = sources->recorded;
    session->profile.budget_bytes = sources->budget.profile_bytes;
    profile_open(&session->profile, &session->names);
    return session;
}

struct session *session_open(const struct session_request *request, struct error *error)
{
    struct symbol_sources sources = request->sources;
    sources.budget = budget_share_out(request->sampling.memory_bytes);
    struct session *session = session_create(&sources, error);
    if (!session)
        return NULL;
    session->source = &live_source;
    session->state = SESSION_SAMPLING;

    session->details = request->sampling.details;
    session->is_recording = request->sampling.sink != NULL;
    session->profile.by_wall_time = request->by_wall_time;
    session->diagnoses = request->diagnoses;
    session->duration_ns = request->duration_ns;
    session->later_defaults_hz = request->later_defaults_hz;
    session->profile.refresh_ns = request->refresh_ns;
    session->profile.recent_ns = request->recent_ns;
    catalog_open(&session->catalog, "/sys");
    session->catalog.define_uprobe = uprobe_define;
    session->catalog.command = request->target.command ? *request->target.command->argv : NULL;
    describe_command(&session->origin, request->target.command);
    session->catalog.levels = request->levels;
    if (open_events(session, request, error))
        return session;
    session_close(session);
    return NULL;
}

void session_end_command(struct session *session)
{
    command_end(&session->target.command, SIGTERM);
    runtime_launch_clean_up(&session->launch, session->target.command.pid);
}

void session_close(struct session *session)
{
    if (!session)
        return;
    sampler_close(session->sampler);
    uprobe_keepers_free(&session->uprobe_keepers);
    session_end_command(session);
    target_close(&session->target);
    cleanup_descriptor(&session->exit_watch);
    session_freeze(session, false);
    profile_close(&session->profile);
    names_close(&session->names);
    modules_free(&session->modules);
    runs_free(&session->runs);
    readings_free(&session->readings);
    stores_close(session->stores);
    ARRAY_FREE(session->wanted.events);
    if (!session->modules.recorded)
        catalog_close(&session->catalog);
    notes_free(&session->notes);
    free(session);
}

uint64_t session_watch(const struct session *session, struct pollfd watched[SESSION_DESCRIPTORS])
{
    bool follows = session->state == SESSION_SAMPLING;
    watched[0] = (struct pollfd){session->profile.names->bell, POLLIN, 0};
    watched[1] = (struct pollfd){follows ? sampler_bell(session->sampler) : -1, POLLIN, 0};
    watched[2] = (struct pollfd){follows ? session->exit_watch : -1, POLLIN, 0};
    return session->state == SESSION_SAMPLING ? session->deadline_ns
                                              : stores_due_ns(session->stores);
}

static void take_reading_if_due(struct session *session)
{
    enum { MOST_CYCLES_IN_A_NS = 6 };
    if (!session->diagnoses || clock_now_ns() < session->readings.due_ns)
        return;
    const struct profile *profile = session_latest(session);
    uint32_t id = profile_busy_event(profile);
    const struct profile_event *busy = id == NO_ID ? NULL : &profile->events.items[id];
    readings_take(&session->readings, &session->target,
                  !busy                       ? 0
                  : busy->role == ROLE_CYCLES ? busy->total.period / MOST_CYCLES_IN_A_NS
                                              : busy->total.period);
}

void session_finish(struct session *session)
{
    if (session->state != SESSION_SAMPLING)
        return;
    uint64_t now_ns = clock_now_ns();
    session->state = SESSION_FINISHED;
    session_freeze(session, false);
    sampler_stop(session->sampler);
    session_catch_up(session);
    session->profile.end_ns = now_ns; /* closing events can take a while */
    advice_update(&session->profile, &session->notes);
}

/* Returns whether there is anything new to show. */
static bool update_names(struct session *session)
{
    struct names *names = session->profile.names;
    char text[256];
    bool changed = names_update(names);
    size_t notes = session->notes.list.count;
    notes_add_new(&session->notes, &session->catalog.notes);
    notes_add_new(&session->notes, line_service_problems(names->line_service));
    if (symbolizer_describe_downloads(names->symbolizer, text, sizeof text)) {
        notes_set(&session->notes, "downloads", "%s", text);
        return changed || names_are_loading(names);
    }
    notes_remove(&session->notes, "downloads");
    return changed || notes != session->notes.list.count;
}

unsigned session_update(struct session *session)
{
    unsigned news = update_names(session) ? NEWS_NAMES : 0;
    if (session->state != SESSION_SAMPLING)
        return stores_follow(session) ? NEWS_NAMES : news;
    if (session->deadline_ns && clock_now_ns() >= session->deadline_ns) {
        session_finish(session);
        return news | NEWS_END;
    }
    if (poll(&(struct pollfd){session->exit_watch, POLLIN, 0}, 1, 0) > 0)
        cleanup_descriptor(&session->exit_watch);
    if (session->exit_watch < 0 && target_has_ended(&session->target)) {
        session_finish(session);
        session->state = SESSION_TARGET_EXITED;
        return news | NEWS_END;
    }
    struct profile *profile = session_latest(session);
    uint64_t before_ns = profile->end_ns;
    bell_clear(sampler_bell(session->sampler));
    bool completed = profile_absorb(profile, sampler_histogram(session->sampler));
    session_lower_silent_precision(session);
    take_reading_if_due(session);
    if (completed) {
        advice_update(profile, &session->notes);
        news |= NEWS_REFRESH;
    }
    sampler_maintain(session->sampler);
    uprobes_keep(&session->uprobe_keepers, &session->catalog, &session->target);
    return news | (profile->end_ns != before_ns ? NEWS_SAMPLES : 0);
}

void session_zero(struct session *session)
{
    session_freeze(session, false);
    session_catch_up(session);
    profile_zero(&session->profile, clock_now_ns());
    readings_zero(&session->readings);
}

bool session_check_running(struct session *session, struct error *error)
{
    bool can_tell = !session->details.running;
    ARRAY_EACH(event, session->profile.events)
        can_tell |= event->ticks_evenly;
    if (can_tell)
        return true;
    error_set(error, true, 0, "no event tells how many threads were running");
    return fail_fix(error, "%s with cpu-clock, or with cycles at a frequency",
                    session->source->to_take);
}

bool session_check_addresses(struct session *session, struct error *error)
{
    bool has_addresses = false;
    bool has_latencies = false;
    bool has_branches = false;
    ARRAY_EACH(event, session->profile.events) {
        has_addresses |= event->has_addresses;
        has_latencies |= event->has_latencies;
        has_branches |= event->branch_event != 0;
        event->by_latency = event->has_latencies && session->details.by_latency;
        event->unit = event->by_latency ? UNIT_CYCLES : event->unit;
    }
    const char *how = session->source->to_take;
    if (session->details.by_latency && !has_latencies) {
        error_set(error, false, EINVAL, "no event has the latencies that --mem-mode weighs by");
        return fail_fix(error, "%s with -e mem", how);
    }
    if (session->needs_addresses && !has_addresses) {
        error_set(error, false, EINVAL, "no event has the addresses of data");
        return fail_fix(error,
                        "%s with %s-e mem or -e page-faults; --sort type works for any event", how,
                        session->sampler ? "" : "-d, and ");
    }
    if (session->needs_branches && !has_branches) {
        error_set(error, false, EINVAL, "no event has branch records");
        return fail_fix(error,
                        "record with -b; for branch-misses, --sort branch gives an estimate");
    }
    return true;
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

struct advice_text session_truncation_fix(const struct session *session, uint16_t event)
{
    const struct runtime *runtime = session->names.runtime;
    struct advice_text fix = {""};
    if (session->stores && session->stacks != STACKS_UNWOUND)
        return (struct advice_text){
            "code without frame pointers needs a daemon that copies stacks"};
    if (session->unwinds_on_zoom)
        return (struct advice_text){
            "code without frame pointers needs -p, a zoom to one process, or --call-graph dwarf"};
    if (session->stacks != STACKS_UNWOUND && session->sampler)
        return (struct advice_text){"code without frame pointers needs --call-graph dwarf"};
    if (runtime && runtime->frames) {
        text_copy(fix.text, sizeof fix.text, runtime->frames->depth_advice);
        return fix;
    }
    enum event_role role = session->profile.events.items[event].role;
    if (session->stacks == STACKS_UNWOUND && (role == ROLE_HEAP || role == ROLE_WAITING))
        return (struct advice_text){"only the innermost 16 KiB of these stacks are read"};
    text_format(fix.text, sizeof fix.text, "%s --call-graph dwarf,65528",
                session->stacks == STACKS_UNWOUND
                    ? "deep stacks need"
                    : "deep stacks, and code without frame pointers, need recording with");
    return fix;
}
