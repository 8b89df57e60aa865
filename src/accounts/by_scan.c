/* Counting by scanning /proc: counters for each thread, opened when it is first seen. For a view,
 * only the busy processes and those on the screen get them; of the others, the CPU time is known.
 */
#include <errno.h>

#include "accounts/task_counters.h"
#include "base/clock.h"
#include "base/text.h"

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

struct scan_state {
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

static void close_thread(struct scan_state *state, struct watch *watch)
{
    state->threads -= watch->sets.count > 0;
    ARRAY_EACH(set, watch->sets)
        counters_close(set);
    ARRAY_FREE(watch->sets);
}

static bool open_thread(struct task_counters *task_counters, struct account *account)
{
    struct scan_state *state = task_counters->state;
    const struct target *target = task_counters->request.target;
    struct watch *watch = watch_of(account);
    struct placement placement = {{SCOPE_TASK, account->id.tid},
                                  .cpu = target->has_cpus ? cpus_next(&target->cpus, 0) : -1,
                                  .from_exec = task_counters->request.from_exec && !state->started};
    do {
        struct counters set;
        if (!counters_open(&set, task_counters->request.plan, placement, &state->refusal)) {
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

static void open_threads(struct task_counters *task_counters, struct account *process)
{
    struct scan_state *state = task_counters->state;
    CLEANUP(id_list_free) struct id_list threads = {0};
    procfs_threads(process->id.pid, &threads);
    process->watch->counted = true;
    ARRAY_EACH(tid, threads.ids) {
        struct account *thread =
            accounts_meet_running(&task_counters->accounts, process->id.pid, *tid);
        if (!thread)
            continue;
        watch_of(thread)->seen_round = state->round;
        bool room = !task_counters->request.for_view || state->threads < MOST_THREADS_FOR_A_VIEW;
        if (!thread->member || thread->watch->sets.count || !room ||
            open_thread(task_counters, thread))
            continue;
        process->watch->refused = state->refusal.code != EMFILE;
        process->watch->counted = false;
        if (!task_counters->request.for_view || !process->watch->refused)
            notes_set(task_counters->request.notes, "refused", "%s; %s", state->refusal.cause,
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

static void look_at_process(struct task_counters *task_counters, pid_t pid)
{
    const struct scan_state *state = task_counters->state;
    bool for_view = task_counters->request.for_view;
    struct account *process = accounts_find(&task_counters->accounts, pid);
    if (!process || !process->watch || process->id.pid != pid)
        process = accounts_meet_running(&task_counters->accounts, pid, pid);
    if (!process)
        return;
    struct watch *watch = watch_of(process);
    watch->seen_round = state->round;
    read_cpu_time(process, !state->started);
    if (watch->ran_ns)
        accounts_judge(&task_counters->accounts, process);
    bool has_members = process->member;
    for (size_t i = 0; task_counters->request.target->kind == TARGET_THREADS && !state->started &&
                       i < task_counters->request.target->roots.count;
         i++)
        has_members |= procfs_process_of(task_counters->request.target->roots.items[i].id) == pid;
    if (!for_view || process->wanted || watch->ran_ns > CLOCK_LAG_NS || !process->member)
        watch->needed_round = state->round + ROUNDS_KEPT_IDLE;
    if (state->round > watch->needed_round)
        watch->counted = false;
    else if (has_members && !watch->refused && (watch->ran_ns || !watch->counted))
        open_threads(task_counters, process);
    if (has_members && watch->ran_ns && !watch->counted)
        accounts_meet_running(&task_counters->accounts, pid, pid); /* for its name */
}

static void read_thread(struct task_counters *task_counters, struct account *thread)
{
    struct scan_state *state = task_counters->state;
    struct watch *watch = thread->watch;
    struct watch *process = thread->process->watch;
    const struct count_tally *clock =
        state->clock == SIZE_MAX ? NULL : &thread->tallies[state->clock];
    bool alive = process && process->seen_round == state->round;
    bool idle = alive && !process->ran_ns && task_counters->request.for_view;
    double before_ns = clock ? clock->scaled : 0;
    if (idle && (watch->sets.count || process->counted || !process->refused))
        accounts_mark_counted(&task_counters->accounts, thread);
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
static void charge_the_rest(struct task_counters *task_counters, struct account *process)
{
    const struct scan_state *state = task_counters->state;
    const struct watch *watch = process->watch;
    if (state->clock == SIZE_MAX || task_counters->request.target->has_cpus)
        return;
    uint64_t rest_ns = watch->ran_ns - MIN(watch->counted_ns, watch->ran_ns);
    if (watch->counted_ns && rest_ns < CLOCK_LAG_NS)
        rest_ns = 0;
    tally_add_reading(&process->tallies[state->clock], (struct reading){rest_ns, 0, 0});
}

static void update_method(struct task_counters *task_counters, bool last)
{
    struct scan_state *state = task_counters->state;
    CLEANUP(id_list_free) struct id_list processes = {0};
    (void)last;
    state->round++;
    procfs_processes(&processes);
    ARRAY_EACH(pid, processes.ids)
        look_at_process(task_counters, *pid);
    ARRAY_EACH(account, task_counters->accounts.list) {
        if ((*account)->watch && state->started)
            read_thread(task_counters, *account);
    }
    ARRAY_EACH(each, task_counters->accounts.list) {
        struct account *account = *each;
        const struct watch *process = account->process->watch;
        bool alive = process && process->seen_round == state->round;
        if (alive && account == account->process && task_counters->request.for_view &&
            state->started)
            charge_the_rest(task_counters, account);
        if (!alive || (account->exited && account != account->process)) {
            account->exited = true;
            if (account->watch)
                close_thread(state, account->watch);
            free(account->watch);
            account->watch = NULL;
        }
    }
}

static bool open_method(struct task_counters *task_counters, struct error *error)
{
    const struct plan *plan = task_counters->request.plan;
    struct scan_state *state = task_counters->state = memory_zeroed(1, sizeof *state);
    state->clock = SIZE_MAX;
    for (size_t i = plan->events.count; i--;) {
        struct perf_event_attr attr = event_attr(&plan->events.items[i].event, 0);
        if (event_role(&attr) == ROLE_CLOCK)
            state->clock = i;
    }
    update_method(task_counters, false);
    *error = state->refusal;
    return state->threads || task_counters->request.for_view || !error->code ||
           error->code == ESRCH;
}

static void start_method(struct task_counters *task_counters)
{
    struct scan_state *state = task_counters->state;
    state->started = true;
    ARRAY_EACH(account, task_counters->accounts.list) {
        const struct watch *watch = (*account)->watch;
        for (size_t i = 0; watch && !task_counters->request.from_exec && i < watch->sets.count; i++)
            counters_enable(&watch->sets.items[i], true);
    }
}

static void close_method(struct task_counters *task_counters)
{
    ARRAY_EACH(account, task_counters->accounts.list) {
        if ((*account)->watch)
            close_thread(task_counters->state, (*account)->watch);
        free((*account)->watch);
    }
    free(task_counters->state);
}

const struct task_counters_method task_counters_by_scan = {
    "scan", false, 100 * NS_PER_MS, open_method, start_method, update_method, close_method};
