#include "check/check.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/trial.h"
#include "query/query.h"

enum { FEWEST_SAMPLES = 10, FEWEST_TO_JUDGE = 50, SPLIT_PCT = 75, SPLIT_SLACK_PCT = 7 };

/* Prefetchers and page walks add to the misses, and a predictor guesses half of the coins. */
static const struct expectation expectations[] = {
    {"cycles", WORK_LONG_LOOP, NULL, 0, 0},
    {"cache-misses", WORK_CHASE, "loads of evicted lines", 0.5, 8},
    {"branch-misses", WORK_COINS, "coin flips", 0.3, 1},
    {"instructions", WORK_LONG_LOOP, "rounds of two instructions", 1.98, 2.02},
    {"cpu-clock", WORK_LONG_LOOP, NULL, 0, 0},
    {"page-faults", WORK_PAGES, "new pages", 1, 1.05},
    {"context-switches", WORK_NAPS, "sleeps", 0.9, 1.1},
};

struct trial {
    struct workloads workloads;
    struct session *session;
    pid_t child;
};

static void trial_end(struct trial *trial)
{
    session_close(trial->session);
    if (trial->child > 0) {
        kill(trial->child, SIGKILL);
        waitpid(trial->child, NULL, 0);
    }
    trial->session = NULL;
    trial->child = 0;
}

static void trial_close(struct trial *trial)
{
    trial_end(trial);
    workloads_close(&trial->workloads);
}

/* Each event has its workload in one stretch, as the kernel needs a moment to find its period. */
static _Noreturn void work_when_told(const struct workloads *workloads, int gate)
{
    enum { TURNS = 30, SHORT_MS = 7, STRETCH_MS = 300 };
    const uint64_t *steps = workloads->steps_in_ms;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (read(gate, &(char){0}, 1) != 1)
        _exit(1);
    for (int turn = 0; turn < TURNS; turn++) {
        workload_run(workloads, WORK_LONG_LOOP, steps[WORK_LONG_LOOP] * SHORT_MS * 3);
        workload_run(workloads, WORK_SHORT_LOOP, steps[WORK_LONG_LOOP] * SHORT_MS);
    }
    for (enum workload which = WORK_CHASE; which < WORKLOAD_COUNT; which++)
        workload_run(workloads, which, steps[which] * STRETCH_MS);
    _exit(0);
}

/* `events` is NULL for those that the sampling calls for. */
static bool sample_workloads(struct trial *trial, const char *events,
                             const struct sampling *sampling, struct error *error)
{
    int ends[2];
    char pid[16];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_system(error, "cannot start the workloads");
    AUTO_CLOSE int gate = ends[0];
    AUTO_CLOSE int opener = ends[1];
    if ((trial->child = fork()) < 0)
        return fail_system(error, "cannot start the workloads");
    if (!trial->child) {
        close(opener);
        work_when_told(&trial->workloads, gate);
    }
    text_format(pid, sizeof pid, "%d", trial->child);
    struct session_request request = {
        .target.processes = pid, .events = events, .sampling = *sampling};
    request.sampling.batch_interval_ns = 100 * NS_PER_MS;
    if (!(trial->session = session_open(&request, error)) || !session_start(trial->session, error))
        return false;
    if (write(opener, "", 1) != 1)
        return fail_system(error, "cannot start the workloads");
    while (trial->session->state == SESSION_SAMPLING) {
        struct pollfd watched[SESSION_DESCRIPTORS];
        session_watch(trial->session, watched);
        poll(watched, COUNT_OF(watched), -1);
        session_update(trial->session);
    }
    return true;
}

struct blame {
    const struct profile *profile;
    uint16_t event;
    struct code_range code;
    struct amount amount;
};

/* Of branch records, only those that were mispredicted. */
static struct amount amount_to_blame(const struct profile *profile, const struct site *site)
{
    const struct store *store = &profile->store;
    if (!profile->events.items[site->key.event].counts_branches)
        return site->total;
    uint32_t id = TABLE_FIND(store->values, &(uint32_t){(uint32_t)(site - store->sites.items)});
    uint64_t missed = id == NO_ID ? 0 : store->values.items[id].total.of[VALUE_MISPREDICTED];
    return (struct amount){missed, missed};
}

static void add_sites_in(void *context, const struct procfs_mapping *mapping)
{
    struct blame *blame = context;
    const struct store *store = &blame->profile->store;
    if (blame->code.start < mapping->start || blame->code.start >= mapping->end)
        return;
    ARRAY_EACH(site, store->sites) {
        struct frame frame = store->locations.items[site->key.location].key;
        uint64_t address = frame.offset - mapping->offset + mapping->start;
        if (site->key.event == blame->event && frame.module &&
            text_equal(frame.module->path, mapping->path) && address >= blame->code.start &&
            address < blame->code.end)
            amount_add(&blame->amount, amount_to_blame(blame->profile, site));
    }
}

/* The child is a copy of this process, with its code at the same addresses. */
static struct amount blamed_on(const struct profile *profile, uint16_t event, enum workload which)
{
    struct blame blame = {profile, event, workload_code(which), {0}};
    procfs_each_mapping(getpid(), add_sites_in, &blame);
    return blame.amount;
}

static void check_blame(struct check *check, const struct expectation *known,
                        const struct profile *profile, uint16_t id)
{
    struct amount whole = {0};
    ARRAY_EACH(site, profile->store.sites) {
        if (site->key.event == id)
            amount_add(&whole, amount_to_blame(profile, site));
    }
    struct amount own = blamed_on(profile, id, known->workload);
    bool splits = known->workload == WORK_LONG_LOOP;
    if (known->workload == WORK_NAPS) {
        check_conclude(check, CHECK_SKIPPED, "every switch happens in the kernel's scheduler");
    } else if (whole.samples < (splits ? 4 : 1) * FEWEST_TO_JUDGE) {
        check_conclude(check, CHECK_SKIPPED, "too few samples to judge");
    } else if (splits) {
        uint64_t both = own.period + blamed_on(profile, id, WORK_SHORT_LOOP).period;
        double pct = percent_of(own.period, both);
        check_conclude(check, fabs(pct - SPLIT_PCT) <= SPLIT_SLACK_PCT ? CHECK_OK : CHECK_WRONG,
                       "%.1f to %.1f, for two loops whose work is 75 to 25", pct,
                       both ? 100 - pct : 0);
    } else {
        /* The kernel's work for the later workloads has such events too. */
        uint64_t all = 0;
        for (enum workload which = 0; which < WORK_NAPS; which++)
            all += blamed_on(profile, id, which).period;
        double pct = percent_of(own.period, all);
        check_conclude(check, pct >= SPLIT_PCT ? CHECK_OK : CHECK_WRONG,
                       "%.0f%% of those in the workloads fall on the %s", pct, known->steps);
    }
}

static struct check *add_check(struct checks *checks, const char *name, const char *event)
{
    ARRAY_PUSH(checks->list, (struct check){.name = name, .event = event});
    return &ARRAY_LAST(checks->list);
}

static unsigned count_hardware_events(const struct profile *profile)
{
    unsigned count = 0;
    ARRAY_EACH(event, profile->events)
        count += event->hardware && !event->dropped;
    return count;
}

/* The kernel's watchdog may hold one counter, so half of the even share will do. */
void check_turns(struct check *check, double share, unsigned events, unsigned counters)
{
    if (share < 1 && counters && events > counters && share >= 0.5 * counters / events)
        check_conclude(check, CHECK_OK,
                       "it had a counter for %.0f%% of the time, as %u events take turns on %u",
                       100 * share, events, counters);
    else
        check_conclude(check, share >= 1 ? CHECK_OK : CHECK_WRONG,
                       "it had a counter for %.0f%% of the time%s", 100 * share,
                       share < 1 ? "; another profiler may hold some" : "");
}

static void check_sampled(struct checks *checks, struct trial *trial,
                          const struct expectation *known, uint16_t id)
{
    struct session *session = trial->session;
    const struct profile_event *event = &session->profile.events.items[id];
    check_conclude(add_check(checks, "opens", known->event), CHECK_OK, "%s%s%.*s",
                   event->excludes_kernel ? "in user space" : "with the kernel",
                   event->precision ? ", at precision :" : "", event->precision, "ppp");
    if (event->hardware)
        check_turns(add_check(checks, "runs_full_time", known->event),
                    profile_running_is_known(event) ? profile_running_share(event) : 0,
                    count_hardware_events(&session->profile), machine_count_counters(0, -1));
    check_conclude(add_check(checks, "gives_samples", known->event),
                   event->total.samples >= FEWEST_SAMPLES && !event->lost ? CHECK_OK : CHECK_WRONG,
                   "%s samples, %s lost%s", text_grouped(event->total.samples).text,
                   text_grouped(event->lost).text, event->silent ? ", though it counts" : "");
    check_count(add_check(checks, "counts_right", known->event), known, &trial->workloads,
                &session->catalog);
    check_blame(add_check(checks, "blames_right", known->event), known, &session->profile, id);
}

/* What the machine or the user's rights do not offer is no fault. */
static void check_unsampled(struct checks *checks, struct catalog *catalog, const char *name)
{
    CLEANUP(event_list_free) struct event_list list = {0};
    struct check *check = add_check(checks, "opens", name);
    struct error error;
    if (!catalog_parse(catalog, name, &list, &error)) {
        check_conclude(check, CHECK_WRONG, "%s", error.cause);
        return;
    }
    const struct event *event = list.events.items;
    struct perf_event_attr attr = event_attr(event, 0);
    int code = event_try_alone(event, true);
    attr.sample_period = 1;
    if (code)
        event_explain(event, &attr, (struct scope){SCOPE_TASK, 0}, code, &error);
    if (code && event_is_hardware(event) && !machine_has_counters())
        check_conclude(check, CHECK_SKIPPED, "%s", machine_counters_missing_reason());
    else if (code == ENOENT || code == EOPNOTSUPP || code == EACCES)
        check_conclude(check, CHECK_SKIPPED, "%s", error.cause);
    else
        check_conclude(check, CHECK_WRONG, "%s",
                       code ? error.cause : "it opens alone, but is not among the default events");
}

static uint32_t find_event(const struct profile *profile, const char *name)
{
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const char *own = profile->events.items[id].name;
        if (text_starts_with(own, name) && (!own[strlen(name)] || own[strlen(name)] == ':'))
            return id;
    }
    return NO_ID;
}

/* Each has a run of its own, as they are no part of the default view. */
static void check_records(struct checks *checks, struct trial *trial, struct sampling sampling,
                          bool of_branches)
{
    const struct expectation known = {of_branches ? "branch records" : "mem",
                                      of_branches ? WORK_COINS : WORK_CHASE,
                                      of_branches ? "coin flips" : "loads of evicted lines", 0, 0};
    struct check *check = add_check(checks, "blames_right", known.event);
    struct error error;
    sampling.branch_type = of_branches ? PERF_SAMPLE_BRANCH_ANY : 0;
    sampling.details.by_latency = sampling.details.addresses = !of_branches;
    trial_end(trial);
    if (!sample_workloads(trial, of_branches ? "cycles" : "mem", &sampling, &error)) {
        check_conclude(check, CHECK_SKIPPED, "%s", error.cause);
        return;
    }
    const struct profile *profile = &trial->session->profile;
    uint16_t id =
        of_branches ? profile->events.items->branch_event : profile->events.items->dropped;
    if (!profile->events.items[id].total.samples)
        check_conclude(check, CHECK_WRONG, "it opens, but gives no %s",
                       of_branches ? "branches" : "samples");
    else
        check_blame(check, &known, profile, id);
}

bool checks_run(struct checks *checks, const struct sampling *sampling, struct error *error)
{
    enum { HARDWARE_EVENTS = 4 };
    CLEANUP(trial_close) struct trial trial = {0};
    if (!workloads_open(&trial.workloads, error) ||
        !sample_workloads(&trial, NULL, sampling, error))
        return false;
    const struct profile *profile = &trial.session->profile;
    size_t count = profile->events.items[0].hardware ? HARDWARE_EVENTS : COUNT_OF(expectations);
    for (const struct expectation *known = expectations; known < expectations + count; known++) {
        uint32_t id = find_event(profile, known->event);
        if (id == NO_ID)
            check_unsampled(checks, &trial.session->catalog, known->event);
        else
            check_sampled(checks, &trial, known, (uint16_t)id);
    }
    notes_add_new(&checks->notes, &trial.session->notes);
    check_records(checks, &trial, *sampling, false);
    check_records(checks, &trial, *sampling, true);
    return true;
}

void check_conclude(struct check *check, enum check_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(check->detail, sizeof check->detail, format, arguments);
    va_end(arguments);
    check->status = status;
}

void checks_free(struct checks *checks)
{
    ARRAY_FREE(checks->list);
    notes_free(&checks->notes);
}
