#include "stat/live_counts.h"

#include "base/clock.h"
#include "base/text.h"
#include "stat/live_counts_cpus.h"
#include "stat/vitals.h"
#include "tasks/cgroup_search.h"

enum { TICKS_BETWEEN_CGROUP_CHECKS = 8 };

static const char events[] = "task-clock,page-faults,major-faults,context-switches,cpu-migrations,"
                             "cycles,instructions,cache-references,cache-misses,branches,"
                             "branch-misses";

bool live_counts_prepare(struct live_counts *live, const struct live_counts_request *request,
                         struct error *error)
{
    *live = (struct live_counts){.request = *request};
    if (request->instead)
        ARRAY_APPEND(live->plan.events, request->instead->events.items,
                     MIN(request->instead->events.count, LIVE_EVENTS));
    else if (!plan_add(&live->plan, request->catalog, events, error))
        return false;
    live->request.instead = NULL;
    while (live->plan.events.count < LIVE_EVENTS)
        ARRAY_PUSH(live->plan.events, planned_missing("dummy", "an unused place"));
    if (plan_settle(&live->plan, request->by_cpu, error))
        return true;
    if (request->by_cpu) /* how busy they are needs no rights */
        notes_set(request->notes, "rights", "%s; %s", error->cause, error->fix);
    return request->by_cpu;
}

static bool open_counters(struct live_counts *live, struct error *error)
{
    const struct live_counts_request *own = &live->request;
    struct task_counters_request request = {own->target,
                                            &live->plan,
                                            own->notes,
                                            own->memory_bytes,
                                            own->without_bpf,
                                            .for_view = true,
                                            .spare_tallies = LIVE_SLOTS - LIVE_EVENTS};
    live->cpus_stamp = cpus_stamp();
    if (own->by_cpu) {
        live_cpus_open(live);
        return true;
    }
    if (!task_counters_open(&live->task_counters, &request, error))
        return false;
    live->began_ticks = procfs_now_ticks();
    vitals_update(live, true);
    task_counters_start(&live->task_counters);
    /* A CPU's counters start one after another, and the first tick begins when all of them run. */
    if (live->task_counters.method == &task_counters_by_bpf) {
        task_counters_update(&live->task_counters, false);
        accounts_zero(&live->task_counters.accounts);
    }
    return true;
}

bool live_counts_start(struct live_counts *live, struct error *error)
{
    bool opened = open_counters(live, error);
    live->began_ns = live->ticked_ns = clock_now_ns();
    return opened;
}

static float *tick_of(struct history *history, uint64_t tick)
{
    uint64_t first = MAX(history->end_tick, tick - MIN(tick, HISTORY_TICKS));
    for (uint64_t skipped = first; skipped <= tick; skipped++)
        memset(history->ticks[skipped % HISTORY_TICKS], 0, sizeof history->ticks[0]);
    history->end_tick = MAX(history->end_tick, tick + 1);
    return history->ticks[tick % HISTORY_TICKS];
}

static void record(struct history *history, uint64_t tick, const struct count_tally *tallies,
                   size_t slots)
{
    float *values = tick_of(history, tick);
    for (size_t i = 0; i < slots; i++) {
        double value = tally_value(&tallies[i]);
        tally_add(&history->total[i], &tallies[i]);
        values[i] += isnan(value) ? 0 : (float)value;
    }
}

static struct history *needed(struct history **history)
{
    if (!*history)
        *history = memory_zeroed(1, sizeof **history);
    return *history;
}

static void merge(struct history **into, const struct history *history, uint64_t ticks)
{
    if (!history)
        return;
    tick_of(needed(into), ticks - 1);
    for (size_t i = 0; i < LIVE_SLOTS; i++) {
        tally_add(&(*into)->total[i], &history->total[i]);
        for (uint64_t tick = ticks - MIN(ticks, HISTORY_TICKS); tick < history->end_tick; tick++)
            (*into)->ticks[tick % HISTORY_TICKS][i] += history->ticks[tick % HISTORY_TICKS][i];
    }
}

static bool has_run(const struct account *account)
{
    return account->tallies[SLOT_CLOCK].scaled > 0;
}

/* What an exited thread counted stays with its process, and a process's with its parent's tree. */
static void file_away(struct live_counts *live, struct account *account)
{
    struct history **into = &account->history;
    if (account->expired && account->process != account)
        into = &account->process->history;
    else if (account->expired)
        into = account->parent ? &account->parent->departed : NULL;
    if (!into || !account->member)
        return;
    if (has_run(account))
        record(needed(into), live->ticks - 1, account->tallies, LIVE_SLOTS);
    if (account->expired) {
        merge(into, account->history, live->ticks);
        merge(into, account->departed, live->ticks);
    }
}

static void tick_tasks(struct live_counts *live)
{
    struct accounts *accounts = &live->task_counters.accounts;
    ARRAY_EACH(each, accounts->list) {
        struct account *account = *each;
        account->expired = account->exited && !account->watch && account != live->pinned;
        account->process->expired &= account->expired;
    }
    /* Backwards, so that a process has heard from its threads and children before it goes. */
    for (size_t i = accounts->list.count; live->ticks && i--;)
        file_away(live, accounts->list.items[i]);
    accounts_sweep(accounts);
    accounts_zero(accounts);
    task_counters_update(&live->task_counters, false);
    vitals_update(live, false);
    ARRAY_EACH(each, accounts->list) {
        struct account *account = *each;
        if (has_run(account) && !account->exited &&
            (live->ticks + account->serial) % TICKS_BETWEEN_CGROUP_CHECKS == 0)
            account->process->cgroup = 0;
    }
}

/* The kernel ends the counters of a CPU that goes offline, and never restarts them. */
static void start_over(struct live_counts *live)
{
    struct error error;
    if (live->request.by_cpu) {
        live_cpus_close(live);
        open_counters(live, &error);
    } else if (task_counters_reopen(&live->task_counters, &error)) {
        live->cpus_stamp = cpus_stamp();
    } else {
        notes_set(live->request.notes, "task counters", "counting has stopped: %s", error.cause);
    }
}

void live_counts_tick(struct live_counts *live)
{
    uint64_t now_ns = clock_now_ns();
    if (cpus_stamp() != live->cpus_stamp)
        start_over(live);
    ARRAY_EACH(cpu, live->cpus) {
        if (live->ticks)
            record(&cpu->history, live->ticks - 1, cpu->tallies, LIVE_SLOTS);
    }
    if (live->request.by_cpu)
        live_cpus_read(live, now_ns - live->ticked_ns);
    else
        tick_tasks(live);
    memmove(live->tick_s, live->tick_s + 1, sizeof live->tick_s - sizeof *live->tick_s);
    live->tick_s[HISTORY_TICKS - 1] = seconds_from_ns(now_ns - live->ticked_ns);
    live->ticked_ns = now_ns;
    live->ticks++;
}

void live_counts_zero(struct live_counts *live)
{
    live_counts_tick(live);
    ARRAY_EACH(account, live->task_counters.accounts.list) {
        free((*account)->history);
        free((*account)->departed);
        (*account)->history = (*account)->departed = NULL;
    }
    accounts_zero(&live->task_counters.accounts);
    ARRAY_EACH(cpu, live->cpus) {
        memset(&cpu->history, 0, sizeof cpu->history);
        memset(cpu->tallies, 0, sizeof cpu->tallies);
    }
    memset(live->tick_s, 0, sizeof live->tick_s);
    ARRAY_EACH(cgroup, live->cgroup_details)
        cgroup->read_ns = 0;
    live->ticks = 0;
    live->began_ns = live->ticked_ns;
}

void live_counts_close(struct live_counts *live)
{
    task_counters_close(&live->task_counters);
    live_cpus_close(live);
    pool_free(&live->cgroups);
    ARRAY_FREE(live->cgroup_details);
    cgroup_names_free(&live->cgroup_names);
    plan_free(&live->plan);
}

static uint32_t add_cgroup(struct live_counts *live, const char *path)
{
    char name[CGROUP_NAME_SIZE];
    cgroup_name_of_path(path, name);
    uint32_t id = pool_intern_string(&live->cgroups, name);
    if (id < live->cgroup_details.count)
        return id;
    ARRAY_EXTEND(live->cgroup_details, (size_t)id + 1);
    text_copy(live->cgroup_details.items[id].pod, CGROUP_NAME_SIZE,
              cgroup_names_of(&live->cgroup_names, path)->pod);
    return id;
}

void live_counts_read_quota(struct live_counts *live, struct account *process)
{
    uint32_t id = live_counts_cgroup(live, process);
    struct live_cgroup *cgroup = &live->cgroup_details.items[id];
    if (process->exited || cgroup->read_ns == live->ticked_ns)
        return;
    if (!live->cgroup_root[0])
        cgroup_find_root(live->cgroup_root, sizeof live->cgroup_root);
    struct throttling now = throttling_of_process(live->cgroup_root, process->id.pid);
    if (!now.periods && cgroup->latest.periods && !procfs_exists(process->id.pid))
        return;
    if (!cgroup->read_ns || now.periods < cgroup->latest.periods)
        cgroup->first = cgroup->latest = now;
    cgroup->earlier = cgroup->latest;
    cgroup->latest = now;
    cgroup->read_ns = live->ticked_ns;
}

double live_cgroup_throttled_percent(const struct live_cgroup *cgroup, bool since_start)
{
    const struct throttling *from = since_start ? &cgroup->first : &cgroup->earlier;
    double periods = (double)cgroup->latest.periods - (double)from->periods;
    double throttled = (double)cgroup->latest.throttled_periods - (double)from->throttled_periods;
    return !cgroup->latest.periods ? NAN : periods > 0 ? fmin(100 * throttled / periods, 100) : 0;
}

uint32_t live_counts_cgroup(struct live_counts *live, struct account *process)
{
    char path[CGROUP_PATH_SIZE];
    if (process->cgroup)
        return process->cgroup - 1;
    if (cgroup_path_of_process(process->id.pid, path))
        process->cgroup = add_cgroup(live, path) + 1;
    else if (process->parent && process->parent->cgroup)
        process->cgroup = process->parent->cgroup;
    else
        process->cgroup = add_cgroup(live, "[unknown]") + 1;
    return process->cgroup - 1;
}

void history_add_ticks(const struct history *history, uint64_t tick_count,
                       float ticks[HISTORY_TICKS][LIVE_SLOTS])
{
    for (uint64_t tick = tick_count - MIN(tick_count, HISTORY_TICKS); tick < history->end_tick;
         tick++)
        for (size_t i = 0; i < LIVE_SLOTS; i++)
            ticks[tick + HISTORY_TICKS - tick_count][i] += history->ticks[tick % HISTORY_TICKS][i];
}
