/* Counting by exits, for a tree that starts as one thread. The kernel writes each heir's counts
 * to a ring when it exits, and what is left of the total is the first thread's. */
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "accounts/task_counters.h"
#include "accounts/task_news.h"
#include "base/clock.h"
#include "base/text.h"

/* An ordinary user may lock 516 KiB for each CPU. */
enum { RING_BYTES_PER_CPU = 384 * 1024, LARGEST_RING = 64 * 1024 };

/* Records come through several rings, so they wait this long for the older ones. */
#define SETTLING_NS NS_PER_S

struct exit_state {
    struct account *root;
    ARRAY(struct counters) sets; /* by CPU; a counter's `before` sums the heirs that have exited */
    ARRAY(int) dummies;
    struct task_news news;
    bool has_lost;
};

static bool open_cpu(struct task_counters *task_counters, int cpu, struct error *error)
{
    struct exit_state *state = task_counters->state;
    struct placement placement = {{SCOPE_TASK, state->root->id.pid},
                                  .cpu = cpu,
                                  .inherit = true,
                                  .from_exec = task_counters->request.from_exec,
                                  .exit_records = true};
    struct counters set;
    if (!counters_open(&set, task_counters->request.plan, placement, error))
        return false;
    ARRAY_PUSH(state->sets, set);
    ARRAY_EACH(counter, set.list) {
        if (!task_news_add_counter(&state->news, counter, error))
            return false;
    }
    return task_news_follow(&state->news, state->root->id.pid, cpu, error);
}

/* When one task follows a relative on a CPU, the kernel may swap their counters and then exchange
 * the values pair by pair, which mixes up events that the two opened in different orders. An event
 * that is not inherited stops that for the first task, on any kernel. */
static bool hold_counters_in_place(struct exit_state *state, struct error *error)
{
    struct scope scope = {SCOPE_TASK, state->root->id.pid};
    struct perf_event_attr attr = event_dummy_attr();
    int descriptor = event_open(&attr, scope, -1, -1);
    if (descriptor < 0)
        return fail_system(error, "cannot follow process %d", scope.id);
    ARRAY_PUSH(state->dummies, descriptor);
    descriptor = event_open_holder(scope);
    if (descriptor >= 0)
        ARRAY_PUSH(state->dummies, descriptor);
    return true;
}

/* Many kernels, Linux 6.1 among them, accept the request and write nothing. */
static bool kernel_writes_exit_records(void)
{
    struct perf_event_attr attr = event_dummy_attr();
    /* As in hold_counters_in_place(): or the child might exit with our event instead of its own. */
    AUTO_CLOSE int anchor = event_open(&attr, (struct scope){SCOPE_TASK, 0}, -1, -1);
    if (anchor < 0)
        return false;
    attr.disabled = 0;
    attr.inherit = attr.inherit_stat = 1;
    AUTO_CLOSE int descriptor =
        event_open(&attr, (struct scope){SCOPE_TASK, 0}, sched_getcpu(), -1);
    CLEANUP(ring_unmap) struct ring ring = {0};
    if (!ring_map(&ring, descriptor, (size_t)getpagesize()))
        return false;
    pid_t child = fork();
    if (!child)
        _exit(0);
    if (child < 0 || waitpid(child, NULL, 0) != child)
        return false;
    ring_mark(&ring);
    return ring.head > 0;
}

static bool open_method(struct task_counters *task_counters, struct error *error)
{
    const struct target *target = task_counters->request.target;
    struct exit_state *state = task_counters->state = memory_zeroed(1, sizeof *state);
    struct task_status status;
    struct cpus online;
    pid_t pid = target_is_tree(target) && target->roots.count == 1 ? target->roots.items[0].id : 0;
    if (pid && !target->descendants && !target->has_cpus && procfs_status(pid, &status) &&
        status.threads == 1)
        state->root = accounts_meet_running(&task_counters->accounts, pid, pid);
    if (!state->root)
        return fail(error, 0, "the target is not a single thread");
    state->news.ring_bytes = (size_t)getpagesize();
    /* Before that, a descendant with counters of its own can mix up the values. */
    if (!procfs_kernel_is_from("6.12") || !kernel_writes_exit_records())
        return fail(error, 0, "this kernel writes no exit records that can be trusted");
    while (state->news.ring_bytes < LARGEST_RING &&
           2 * state->news.ring_bytes * (task_counters->request.plan->events.count + 1) <=
               RING_BYTES_PER_CPU)
        state->news.ring_bytes *= 2;
    cpus_online(&online);
    CPUS_EACH(cpu, &online) {
        if (!open_cpu(task_counters, cpu, error))
            return false;
    }
    state->news.context = task_counters;
    return hold_counters_in_place(state, error) && task_news_start(&state->news, error);
}

static void start_method(struct task_counters *task_counters)
{
    const struct exit_state *state = task_counters->state;
    for (size_t i = 0; !task_counters->request.from_exec && i < state->sets.count; i++)
        counters_enable(&state->sets.items[i], true);
}

static void take_birth(struct task_counters *task_counters, const struct news_item *birth)
{
    const struct account *maker =
        accounts_find(&task_counters->accounts, (pid_t)birth->life.parent_tid);
    struct identity id = news_newborn(birth, maker ? &maker->id : NULL);
    accounts_meet(&task_counters->accounts, &id)->member = true;
}

/* A tally holds the unscaled sum of the CPUs' counters until scale_tallies(). */
static void add_unscaled(const struct plan *plan, struct account *account,
                         const struct counter *counter, struct reading reading)
{
    struct count_tally *tally = &account->tallies[counter->event];
    struct reading sum = {(uint64_t)tally->scaled, tally->enabled_ns, tally->running_ns};
    const struct event *event = &plan->events.items[counter->event].event;
    reading_add_elsewhere(&sum, reading_weighed(reading, &event->parts[counter->part]));
    *tally =
        (struct count_tally){(double)sum.value, sum.enabled_ns, sum.running_ns, .measured = true};
}

static void scale_tallies(const struct plan *plan, struct account *account)
{
    for (size_t i = 0; i < plan->events.count; i++) {
        const struct event *event = &plan->events.items[i].event;
        struct count_tally *tally = &account->tallies[i];
        size_t parts_on_a_cpu = 0;
        for (size_t part = 0; part < event->part_count; part++)
            parts_on_a_cpu += event->parts[part].cpus == event->parts[0].cpus;
        struct reading sum = {(uint64_t)tally->scaled, tally->enabled_ns,
                              tally->running_ns / MAX(parts_on_a_cpu, 1)};
        if (!tally->measured)
            continue;
        /* Time on a core type that lacks the event is no time without a counter. */
        if (!event_is_hardware(event) || (event->parts[0].cpus && !event_core_types(event)))
            sum.enabled_ns = sum.running_ns;
        *tally = (struct count_tally){0};
        tally_add_reading(tally, sum);
    }
}

static void take_count(const struct plan *plan, struct account *account,
                       const struct news_item *news)
{
    reading_add(&news->counter->before, news->task.reading);
    add_unscaled(plan, account, news->counter, news->task.reading);
    account->exited = true;
}

/* A thread that calls exec goes on as the first, once all the others have exited, and its counts
 * will come under that one's id. */
static void take_name(struct accounts *accounts, struct account *account, const char *comm)
{
    for (size_t i = 0; account->exited && i < accounts->list.count; i++)
        accounts->list.items[i]->exited |= accounts->list.items[i]->process == account;
    account->exited = false;
    text_copy(account->id.comm, sizeof account->id.comm, comm);
}

static void take_item(struct task_counters *task_counters, const struct news_item *news)
{
    struct exit_state *state = task_counters->state;
    struct account *account = accounts_find(&task_counters->accounts, (pid_t)news->task.tid);
    if (news->type == PERF_RECORD_FORK)
        take_birth(task_counters, news);
    else if (news->type == PERF_RECORD_COMM && account)
        take_name(&task_counters->accounts, account, news->task.comm);
    else if (news->type == PERF_RECORD_READ && account && news->counter)
        take_count(task_counters->request.plan, account, news);
    else if (news->type == PERF_RECORD_EXIT && (pid_t)news->life.tid == state->root->id.tid)
        state->root->exited = true;
    state->has_lost |= news->type == PERF_RECORD_LOST;
}

static size_t take_all(void *task_counters, const struct news_item *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        take_item(task_counters, &items[i]);
    return count;
}

static size_t take_settled(void *task_counters, const struct news_item *items, size_t count)
{
    size_t settled = 0;
    while (settled < count && items[settled].time_ns + SETTLING_NS <= items[count - 1].time_ns)
        settled++;
    return take_all(task_counters, items, settled);
}

/* The kernel has only one sum for the first thread and for all that have not exited. That is the
 * first process's if it has them all. Otherwise no row can have it but one of its own. */
static struct account *owner_of_the_rest(struct task_counters *task_counters)
{
    const struct exit_state *state = task_counters->state;
    struct account *root = state->root;
    size_t threads = 0;
    size_t others = 0;
    ARRAY_EACH(account, task_counters->accounts.list) {
        if ((*account)->member && !(*account)->exited && *account != root)
            ++*((*account)->process == root ? &threads : &others);
    }
    if (!others && !state->has_lost && (!threads || !task_counters->request.by_thread))
        return root;
    struct account *rest = accounts_meet(
        &task_counters->accounts, &(struct identity){.parent = root->id.pid, .comm = "[several]"});
    rest->member = true;
    notes_set(task_counters->request.notes, "running",
              "[several] has the counts of the first thread and of those %s; with BPF they are "
              "told apart",
              state->has_lost ? "that exited too fast" : "that had not exited");
    return rest;
}

static void charge_the_rest(struct task_counters *task_counters)
{
    struct exit_state *state = task_counters->state;
    struct account *owner = owner_of_the_rest(task_counters);
    ARRAY_EACH(set, state->sets) {
        ARRAY_EACH(counter, set->list)
            add_unscaled(task_counters->request.plan, owner, counter,
                         counter_take_difference(counter));
    }
    ARRAY_EACH(account, task_counters->accounts.list)
        scale_tallies(task_counters->request.plan, *account);
}

static void update_method(struct task_counters *task_counters, bool last)
{
    struct exit_state *state = task_counters->state;
    for (size_t i = 0; last && i < state->sets.count; i++) {
        counters_enable(&state->sets.items[i], false);
        counters_fetch(&state->sets.items[i]);
    }
    task_news_take(&state->news, last ? take_all : take_settled);
    if (last)
        charge_the_rest(task_counters);
}

static void close_method(struct task_counters *task_counters)
{
    struct exit_state *state = task_counters->state;
    task_news_close(&state->news);
    ARRAY_EACH(set, state->sets)
        counters_close(set);
    ARRAY_EACH(dummy, state->dummies)
        close(*dummy);
    ARRAY_FREE(state->sets);
    ARRAY_FREE(state->dummies);
    free(state);
}

const struct task_counters_method task_counters_by_exits = {
    "exits", true, SETTLING_NS, open_method, start_method, update_method, close_method};
