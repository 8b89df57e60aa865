/* Counting by births, for a command. Each new task gets counters of its own as soon as the kernel
 * tells of it. Nothing holds the task meanwhile: ptrace could, but would take setuid programs their
 * rights, and debuggers and leak checkers their use.
 *
 * The thread of the news owns the state until the last update has stopped it. */
#include <errno.h>
#include <unistd.h>

#include "accounts/task_counters.h"
#include "accounts/task_news.h"
#include "base/text.h"

enum { RING_BYTES = 64 * 1024 };

struct born {
    struct identity id;
    struct counters set; /* closed at its exit */
    struct count_tally *tallies;
    bool has_exited;
};

struct latest_birth {
    pid_t key;
    size_t latest;
};

struct birth_state {
    const struct plan *plan;
    bool has_lost;
    struct counters whole; /* inherited, so they miss nothing */
    int whole_time;
    struct task_news news;
    ARRAY(struct born) tasks; /* in the order of their births */
    TABLE(struct latest_birth) by_tid;
    struct error refusal; /* the latest, but for tasks that were gone */
};

static struct born *find_task(struct birth_state *state, uint32_t tid)
{
    uint32_t entry = TABLE_FIND(state->by_tid, &(pid_t){(pid_t)tid});
    return entry == NO_ID ? NULL : &state->tasks.items[state->by_tid.items[entry].latest];
}

static void add_task(struct birth_state *state, struct identity id, bool from_exec)
{
    struct born task = {id, .tallies =
                                memory_zeroed(state->plan->events.count + 1, sizeof *task.tallies)};
    struct placement placement = {{SCOPE_TASK, id.tid}, .cpu = -1, .from_exec = from_exec};
    struct error error;
    if (!counters_open(&task.set, state->plan, placement, &error) && error.code != ESRCH)
        state->refusal = error;
    if (!from_exec)
        counters_enable(&task.set, true);
    uint32_t entry = TABLE_INTERN(state->by_tid, &id.tid);
    state->by_tid.items[entry].latest = state->tasks.count;
    ARRAY_PUSH(state->tasks, task);
}

/* Counters that came too late have seen nothing, which is not a count of 0. */
static void finish_task(struct birth_state *state, struct born *task)
{
    counters_read(&task->set, task->tallies);
    counters_close(&task->set);
    task->has_exited = true;
    for (size_t i = 0; i < state->plan->events.count; i++)
        task->tallies[i].measured &= task->tallies[i].enabled_ns > 0;
}

/* A thread that calls exec goes on as the first, once all the others have exited. */
static void rename_task(struct birth_state *state, struct born *task, const char *comm)
{
    for (struct born *other = task + 1;
         task->has_exited && other < state->tasks.items + state->tasks.count; other++) {
        if (other->id.pid != task->id.tid || other->has_exited)
            continue;
        counters_read(&other->set, other->tallies);
        task->set = other->set;
        other->set = (struct counters){0};
        other->has_exited = true;
        task->has_exited = false;
    }
    text_copy(task->id.comm, sizeof task->id.comm, comm);
}

static void take_item(struct birth_state *state, const struct news_item *item)
{
    struct born *task = find_task(state, item->type == PERF_RECORD_FORK   ? item->life.parent_tid
                                         : item->type == PERF_RECORD_EXIT ? item->life.tid
                                                                          : item->task.tid);
    if (item->type == PERF_RECORD_FORK)
        add_task(state, news_newborn(item, task ? &task->id : NULL), false);
    else if (item->type == PERF_RECORD_EXIT && task)
        finish_task(state, task);
    else if (item->type == PERF_RECORD_COMM && task)
        rename_task(state, task, item->task.comm);
    state->has_lost |= item->type == PERF_RECORD_LOST;
}

static size_t take_news(void *state, const struct news_item *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        take_item(state, &items[i]);
    return count;
}

/* A second set of hardware events would make both take turns, so of those only the time is kept. */
static bool open_whole(struct birth_state *state, pid_t pid, struct error *error)
{
    struct placement placement = {
        {SCOPE_TASK, pid}, .cpu = -1, .inherit = true, .from_exec = true, .without_hardware = true};
    struct perf_event_attr attr = event_dummy_attr();
    attr.inherit = attr.enable_on_exec = 1;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    state->whole_time = event_open(&attr, placement.scope, -1, -1);
    return state->whole_time >= 0 ? counters_open(&state->whole, state->plan, placement, error)
                                  : fail_system(error, "cannot follow process %d", pid);
}

/* What came before a task had its counters goes to an account that is no member, and so is only in
 * the totals. For a hardware event that is time without a counter, for which they are scaled. */
static void charge_the_rest(struct birth_state *state, struct accounts *accounts)
{
    size_t events = state->plan->events.count;
    AUTO_FREE struct count_tally *seen = memory_zeroed(2 * events + 1, sizeof *seen);
    struct count_tally *whole = seen + events;
    struct reading time = {0};
    uint64_t seen_ns = 0;
    counters_read(&state->whole, whole);
    if (read(state->whole_time, &time, sizeof time) != sizeof time)
        time.enabled_ns = 0;
    for (size_t i = 0; i < events; i++) {
        ARRAY_EACH(task, state->tasks)
            tally_add(&seen[i], &task->tallies[i]);
        seen_ns = MAX(seen_ns, seen[i].enabled_ns);
    }
    struct account *rest = accounts_meet(accounts, &(struct identity){0});
    uint64_t unseen_ns = time.enabled_ns - MIN(seen_ns, time.enabled_ns);
    rest->member = false;
    for (size_t i = 0; i < events; i++) {
        if (whole[i].measured)
            rest->tallies[i] = (struct count_tally){fmax(whole[i].scaled - seen[i].scaled, 0),
                                                    unseen_ns, unseen_ns, .measured = true};
        else if (seen[i].measured)
            tally_add_reading(&rest->tallies[i], (struct reading){.enabled_ns = unseen_ns});
    }
}

static bool open_method(struct task_counters *task_counters, struct error *error)
{
    const struct target *target = task_counters->request.target;
    struct birth_state *state = task_counters->state = memory_zeroed(1, sizeof *state);
    struct cpus online;
    pid_t pid = target->command.pid;
    state->plan = task_counters->request.plan;
    state->whole_time = -1;
    state->news.ring_bytes = RING_BYTES;
    state->news.take_at_once = take_news;
    state->news.context = state;
    const struct account *root = task_counters->request.from_exec && !target->has_cpus
                                     ? accounts_meet_running(&task_counters->accounts, pid, pid)
                                     : NULL;
    if (!root)
        return fail(error, 0, "only a command's births are followed");
    add_task(state, root->id, true);
    if (state->refusal.cause[0]) {
        *error = state->refusal;
        return false;
    }
    cpus_online(&online);
    CPUS_EACH(cpu, &online) {
        if (!task_news_follow(&state->news, pid, cpu, error))
            return false;
    }
    return open_whole(state, pid, error) && task_news_start(&state->news, error);
}

static void update_method(struct task_counters *task_counters, bool last)
{
    struct birth_state *state = task_counters->state;
    if (!last)
        return;
    task_news_stop(&state->news);
    task_news_take(&state->news, take_news);
    ARRAY_EACH(task, state->tasks) {
        struct account *account = accounts_meet(&task_counters->accounts, &task->id);
        finish_task(state, task);
        account->id = task->id;
        account->member = account->exited = true;
        memcpy(account->tallies, task->tallies, state->plan->events.count * sizeof *task->tallies);
    }
    charge_the_rest(state, &task_counters->accounts);
    if (state->refusal.cause[0] || state->has_lost)
        notes_set(task_counters->request.notes, "refused", "some tasks are only in the totals: %s",
                  state->has_lost ? "they came too fast" : state->refusal.cause);
}

static void close_method(struct task_counters *task_counters)
{
    struct birth_state *state = task_counters->state;
    task_news_close(&state->news);
    ARRAY_EACH(task, state->tasks) {
        counters_close(&task->set);
        free(task->tallies);
    }
    counters_close(&state->whole);
    cleanup_descriptor(&state->whole_time);
    ARRAY_FREE(state->tasks);
    TABLE_FREE(state->by_tid);
    free(state);
}

const struct task_counters_method task_counters_by_births = {
    "births", true, 0, open_method, NULL, update_method, close_method};
