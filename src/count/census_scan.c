/* The census by scanning /proc: counters for each thread, opened when it is first seen. For a view,
 * only the busy processes and those on the screen get them; of the others, the CPU time is known.
 */
#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "count/census.h"

enum { MOST_THREADS_FOR_A_VIEW = 1024, ROUNDS_KEPT_IDLE = 10 };

/* A running process's CPU clock lags by up to a tick. */
#define CLOCK_LAG_NS (10 * NS_PER_MS)

struct watch {
    ARRAY(struct counters) sets; /* one, or one for each CPU of the target */
    uint64_t seen_round;
    /* Of a process: */
    bool counted, refused;
    uint64_t cpu_ns, ran_ns, counted_ns, needed_round;
};

struct scan_census {
    uint64_t round;
    size_t threads;
    size_t clock; /* the event that counts CPU time; or SIZE_MAX */
    bool started;
    struct error refusal; /* the latest */
};

static struct watch *watch_of(struct account *account)
{
    if (!account->watch)
        account->watch = memory_zeroed(1, sizeof *account->watch);
    return account->watch;
}

static void close_thread(struct scan_census *state, struct watch *watch)
{
    state->threads -= watch->sets.count > 0;
    ARRAY_EACH(set, watch->sets)
        counters_close(set);
    ARRAY_FREE(watch->sets);
}

static bool open_thread(struct census *census, struct account *account)
{
    struct scan_census *state = census->state;
    const struct target *target = census->request.target;
    struct watch *watch = watch_of(account);
    struct placement placement = {{SCOPE_TASK, account->id.tid},
                                  .cpu = target->has_cpus ? cpus_next(&target->cpus, 0) : -1,
                                  .from_exec = census->request.from_exec && !state->started};
    do {
        struct counters set;
        if (!counters_open(&set, census->request.plan, placement, &state->refusal)) {
            close_thread(state, watch);
            return state->refusal.code == ESRCH;
        }
        if (state->started)
            counters_enable(&set, true);
        state->threads += !watch->sets.count;
        ARRAY_PUSH(watch->sets, set);
        placement.cpu = target->has_cpus ? cpus_next(&target->cpus, placement.cpu + 1) : -1;
    } while (placement.cpu >= 0);
    return true;
}

static void open_threads(struct census *census, struct account *process)
{
    struct scan_census *state = census->state;
    CLEANUP(id_list_free) struct id_list threads = {0};
    procfs_threads(process->id.pid, &threads);
    process->watch->counted = true;
    ARRAY_EACH(tid, threads.ids) {
        struct account *thread = ledger_meet_running(&census->ledger, process->id.pid, *tid);
        if (!thread)
            continue;
        watch_of(thread)->seen_round = state->round;
        bool room = !census->request.for_view || state->threads < MOST_THREADS_FOR_A_VIEW;
        if (!thread->member || thread->watch->sets.count || !room || open_thread(census, thread))
            continue;
        process->watch->refused = state->refusal.code != EMFILE;
        process->watch->counted = false;
        if (!census->request.for_view || !process->watch->refused)
            notes_set(census->request.notes, "refused", "%s; %s", state->refusal.cause,
                      state->refusal.fix);
        return;
    }
}

/* Any user may read this clock, and it costs far less than a file of /proc. */
static void read_cpu_time(struct account *process, bool first)
{
    struct watch *watch = process->watch;
    clockid_t clock;
    uint64_t cpu_ns = clock_getcpuclockid(process->id.pid, &clock) ? 0 : clock_read_ns(clock);
    watch->ran_ns = first || cpu_ns < watch->cpu_ns ? 0 : cpu_ns - watch->cpu_ns;
    watch->cpu_ns = cpu_ns;
    watch->counted_ns = 0;
}

static void look_at_process(struct census *census, pid_t pid)
{
    const struct scan_census *state = census->state;
    bool for_view = census->request.for_view;
    struct account *process = ledger_find(&census->ledger, pid);
    if (!process || !process->watch || process->id.pid != pid)
        process = ledger_meet_running(&census->ledger, pid, pid);
    if (!process)
        return;
    struct watch *watch = watch_of(process);
    watch->seen_round = state->round;
    read_cpu_time(process, !state->started);
    if (watch->ran_ns)
        ledger_judge(&census->ledger, process);
    bool has_members = process->member;
    for (size_t i = 0; census->request.target->kind == TARGET_THREADS && !state->started &&
                       i < census->request.target->roots.count;
         i++)
        has_members |= procfs_process_of(census->request.target->roots.items[i].id) == pid;
    if (!for_view || process->wanted || watch->ran_ns > CLOCK_LAG_NS || !process->member)
        watch->needed_round = state->round + ROUNDS_KEPT_IDLE;
    if (state->round > watch->needed_round)
        watch->counted = false;
    else if (has_members && !watch->refused && (watch->ran_ns || !watch->counted))
        open_threads(census, process);
    if (has_members && watch->ran_ns && !watch->counted)
        ledger_meet_running(&census->ledger, pid, pid); /* for its name */
}

static void read_thread(struct census *census, struct account *thread)
{
    struct scan_census *state = census->state;
    struct watch *watch = thread->watch;
    struct watch *process = thread->process->watch;
    const struct count_tally *clock =
        state->clock == SIZE_MAX ? NULL : &thread->tallies[state->clock];
    bool alive = process && process->seen_round == state->round;
    bool idle = alive && !process->ran_ns && census->request.for_view;
    double before_ns = clock ? clock->scaled : 0;
    if (idle && (watch->sets.count || process->counted || !process->refused))
        ledger_mark_counted(&census->ledger, thread);
    for (size_t i = 0; !idle && i < watch->sets.count; i++)
        counters_read(&watch->sets.items[i], thread->tallies);
    if (alive && clock)
        process->counted_ns += (uint64_t)(clock->scaled - before_ns);
    bool listed = alive && process->counted && process->ran_ns && thread->process->member;
    thread->exited |= !alive || (listed && watch->seen_round != state->round);
    if (thread->exited || !process->counted)
        close_thread(state, watch);
}

/* The time of the threads that had no counters. */
static void charge_the_rest(struct census *census, struct account *process)
{
    const struct scan_census *state = census->state;
    const struct watch *watch = process->watch;
    if (state->clock == SIZE_MAX || census->request.target->has_cpus)
        return;
    uint64_t rest_ns = watch->ran_ns - MIN(watch->counted_ns, watch->ran_ns);
    if (watch->counted_ns && rest_ns < CLOCK_LAG_NS)
        rest_ns = 0;
    tally_add_reading(&process->tallies[state->clock], (struct reading){rest_ns, 0, 0});
}

static void update_census(struct census *census, bool last)
{
    struct scan_census *state = census->state;
    CLEANUP(id_list_free) struct id_list processes = {0};
    (void)last;
    state->round++;
    procfs_processes(&processes);
    ARRAY_EACH(pid, processes.ids)
        look_at_process(census, *pid);
    ARRAY_EACH(account, census->ledger.accounts) {
        if ((*account)->watch && state->started)
            read_thread(census, *account);
    }
    ARRAY_EACH(each, census->ledger.accounts) {
        struct account *account = *each;
        const struct watch *process = account->process->watch;
        bool alive = process && process->seen_round == state->round;
        if (alive && account == account->process && census->request.for_view && state->started)
            charge_the_rest(census, account);
        if (!alive || (account->exited && account != account->process)) {
            account->exited = true;
            if (account->watch)
                close_thread(state, account->watch);
            free(account->watch);
            account->watch = NULL;
        }
    }
}

static bool open_census(struct census *census, struct error *error)
{
    const struct plan *plan = census->request.plan;
    struct scan_census *state = census->state = memory_zeroed(1, sizeof *state);
    state->clock = SIZE_MAX;
    for (size_t i = plan->events.count; i--;) {
        struct perf_event_attr attr = event_attr(&plan->events.items[i].event, 0);
        if (event_role(&attr) == ROLE_CLOCK)
            state->clock = i;
    }
    update_census(census, false);
    *error = state->refusal;
    return state->threads || census->request.for_view || !error->code || error->code == ESRCH;
}

static void start_census(struct census *census)
{
    struct scan_census *state = census->state;
    state->started = true;
    ARRAY_EACH(account, census->ledger.accounts) {
        const struct watch *watch = (*account)->watch;
        for (size_t i = 0; watch && !census->request.from_exec && i < watch->sets.count; i++)
            counters_enable(&watch->sets.items[i], true);
    }
}

static void close_census(struct census *census)
{
    ARRAY_EACH(account, census->ledger.accounts) {
        if ((*account)->watch)
            close_thread(census->state, (*account)->watch);
        free((*account)->watch);
    }
    free(census->state);
}

const struct census_method census_by_scan = {
    "scan", false, 100 * NS_PER_MS, open_census, start_census, update_census, close_census};
