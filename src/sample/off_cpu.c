#include "sample/off_cpu.h"

#include "base/text.h"
#include "runtime/runtime_frames.h"
#include "sample/stacks/keyed_stacks.h"
#include "sample/stacks/sleepers.h"
#include "symbolize/kernel.h"
#include "tasks/members.h"

/* Well within the time for which the tracker remembers a thread that has left. */
#define READING_NS (400 * NS_PER_MS)
/* Who ends a wait is known only then. So where no screen needs it now, its time is held back. */
#define LONGEST_HOLD_NS (5 * NS_PER_S)

enum { READINGS_KEPT = 16 };

/* A thread that has been in a wait during a reading. */
struct long_waiter {
    uint32_t key; /* its id */
    uint64_t counted_until_ns, seen_in;
    uint64_t found_stack, found_since_ns; /* of the wait in which it was found asleep */
    bool awaits_stack; /* there was no room yet for more than the kernel's part of that */
};

struct due_wait {
    struct wait_cause cause;
    struct wait_sum sum;
};

struct off_cpu {
    struct producer producer;
    struct waits *waits;
    struct pipeline *pipeline;
    const struct target *target;
    struct parked_tasks *parked;
    uint16_t ids[2];
    size_t id_count;
    bool copies_all;
    pid_t copied_process;
    struct wait_reader reader;
    struct keyed_stacks stacks;
    TABLE(struct long_waiter) waiters;
    ARRAY(struct due_wait) due; /* until their stacks are unwound */
    uint64_t read_ns, stopped_ns, hold_ns, dropped;
    uint64_t edition; /* of the runtimes' names, at the last reading */
    enum { NOT_STARTED, TIMING, STOPPING, STOPPED } state;
    bool has_read; /* in this round */
    bool tells_all;
    bool stacks_are_awaited; /* by some waiter */
};

static struct long_waiter *waiter_of(struct off_cpu *off_cpu, uint32_t tid)
{
    uint32_t id = TABLE_INTERN(off_cpu->waiters, &tid);
    off_cpu->waiters.items[id].seen_in = off_cpu->stacks.reading;
    return &off_cpu->waiters.items[id];
}

/* What has not been counted yet of a single wait. */
static void add_rest(struct off_cpu *off_cpu, struct wait_cause cause, struct time_range wait,
                     uint64_t count, uint64_t least_ns)
{
    struct long_waiter *waiter = waiter_of(off_cpu, cause.tid);
    struct time_range rest = {MIN(MAX(wait.begin_ns, waiter->counted_until_ns), wait.end_ns),
                              wait.end_ns};
    bool is_found = wait.begin_ns == waiter->found_since_ns;
    keyed_stacks_use(&off_cpu->stacks, cause.stack);
    if (is_found)
        cause.stack = waiter->found_stack;
    keyed_stacks_use(&off_cpu->stacks, cause.stack);
    if (time_range_length_ns(rest) < least_ns ||
        (is_found && waiter->awaits_stack && !count && !off_cpu->tells_all))
        return;
    waiter->counted_until_ns = MAX(waiter->counted_until_ns, wait.end_ns);
    ARRAY_PUSH(off_cpu->due,
               (struct due_wait){cause,
                                 {time_range_length_ns(rest), count, time_range_length_ns(wait),
                                  rest.begin_ns, rest.end_ns}});
}

static void take_stack(void *context, const struct keyed_stack *stack)
{
    parked_tasks_hear_of(((struct off_cpu *)context)->parked, (pid_t)stack->pid);
    keyed_stacks_add(&((struct off_cpu *)context)->stacks, stack);
}

static void take_end(void *context, const struct wait_end *end)
{
    add_rest(context, end->cause, (struct time_range){end->since_ns, end->until_ns}, 1, 0);
}

static void take_wait_under_way(void *context, const struct wait_thread *thread)
{
    struct off_cpu *off_cpu = context;
    struct wait_cause cause = thread->cause;
    bool is_last = off_cpu->state == STOPPING;
    parked_tasks_hear_of(off_cpu->parked, (pid_t)cause.pid);
    if (thread->since_ns >= off_cpu->read_ns)
        return;
    if (cause.ending == ENDED_UNSEEN)
        cause.ending = NOT_ENDED;
    add_rest(off_cpu, cause, (struct time_range){thread->since_ns, off_cpu->read_ns}, is_last,
             is_last ? 0 : MAX(off_cpu->tells_all ? 0 : off_cpu->hold_ns, 1));
}

static void take_sum(void *context, const struct wait_cause *cause, const struct wait_sum *sum)
{
    ARRAY_PUSH(((struct off_cpu *)context)->due, (struct due_wait){*cause, *sum});
}

struct search {
    struct off_cpu *off_cpu;
    struct sleeper_reader reader;
    struct id_list threads;   /* of the target, sorted */
    struct id_list processes; /* whose runtimes have just been found, sorted; empty for all */
    pid_t process;            /* the only one that is wanted; or 0 */
    bool unwinds;             /* each stack at once, as only a round may */
};

static struct search begin_search(struct off_cpu *off_cpu)
{
    return (struct search){off_cpu, .reader = {.runtimes = off_cpu->pipeline->runtime_frames,
                                               .time_ns = clock_now_ns()}};
}

static void run_search(struct search *search, void (*take)(void *, const struct keyed_stack *))
{
    waits_find_sleepers(search->off_cpu->waits, &(struct wait_reader){take, .context = search});
    sleeper_reader_free(&search->reader);
    id_list_free(&search->threads);
    id_list_free(&search->processes);
}

static bool is_copied(const struct off_cpu *off_cpu, uint32_t pid)
{
    return off_cpu->copies_all || off_cpu->copied_process == (pid_t)pid;
}

/* Sleepers take only half the room of the stacks that wait for unwind rules. The others are read
 * when those have been unwound. */
static bool has_room_for_sleepers(const struct off_cpu *off_cpu)
{
    return off_cpu->stacks.pending_bytes < off_cpu->stacks.most_pending_bytes / 2;
}

struct sleeper_stack {
    uint64_t key;
    bool is_awaited;
};

static struct sleeper_stack take_sleeper(struct search *search, const struct keyed_stack *found)
{
    struct off_cpu *off_cpu = search->off_cpu;
    enum sleeper_depth depth = !has_room_for_sleepers(off_cpu)  ? SLEEPER_IN_KERNEL
                               : is_copied(off_cpu, found->pid) ? SLEEPER_WITH_COPY
                                                                : SLEEPER_WITH_FRAMES;
    const struct keyed_stack *stack = sleeper_read_stack(&search->reader, found, depth);
    keyed_stacks_add(&off_cpu->stacks, stack);
    if (search->unwinds)
        keyed_stacks_unwind_one(&off_cpu->stacks, stack->key);
    return (struct sleeper_stack){stack->key, depth == SLEEPER_IN_KERNEL};
}

static void use_for_wait(struct off_cpu *off_cpu, uint32_t tid, uint64_t since_ns,
                         struct sleeper_stack stack)
{
    struct long_waiter *waiter = waiter_of(off_cpu, tid);
    waiter->found_stack = stack.key;
    waiter->found_since_ns = since_ns;
    waiter->awaits_stack = stack.is_awaited;
    off_cpu->stacks_are_awaited |= stack.is_awaited;
}

/* Unless its wait began during the search, or ends meanwhile. */
static void read_again(struct search *search, const struct keyed_stack *found)
{
    struct off_cpu *off_cpu = search->off_cpu;
    uint64_t since_ns = waits_since_ns(off_cpu->waits, found->tid);
    if (!since_ns || since_ns > search->reader.time_ns)
        return;
    struct sleeper_stack stack = take_sleeper(search, found);
    if (waits_since_ns(off_cpu->waits, found->tid) == since_ns)
        use_for_wait(off_cpu, found->tid, since_ns, stack);
}

static void adopt_sleeper(void *context, const struct keyed_stack *found)
{
    struct search *search = context;
    struct off_cpu *off_cpu = search->off_cpu;
    if (!id_list_sorted_has(&search->threads, (pid_t)found->tid) ||
        (search->process && search->process != (pid_t)found->pid) ||
        !target_covers_cpu(off_cpu->target, (int)found->cpu))
        return;
    if (waits_since_ns(off_cpu->waits, found->tid)) {
        read_again(search, found);
        return;
    }
    struct sleeper_stack stack = take_sleeper(search, found);
    uint32_t kind =
        is_copied(off_cpu, found->pid) ? sleeper_read_kind(&search->reader, found) : found->kind;
    struct wait_thread thread = {
        .since_ns = search->reader.time_ns,
        .cause = {stack.key, found->pid, found->tid, found->cpu, .kind = (uint16_t)kind}};
    if (waits_add_sleeper(off_cpu->waits, &thread))
        use_for_wait(off_cpu, found->tid, thread.since_ns, stack);
}

/* A thread may have been woken between its finding and its adoption. */
static void drop_woken_sleepers(const struct off_cpu *off_cpu, uint64_t adopted_ns)
{
    CLEANUP(id_list_free) struct id_list asleep = {0};
    waits_list_sleepers(off_cpu->waits, &asleep);
    ARRAY_EACH(waiter, off_cpu->waiters) {
        if (waiter->found_since_ns == adopted_ns &&
            !id_list_sorted_has(&asleep, (pid_t)waiter->key) &&
            waits_since_ns(off_cpu->waits, waiter->key) == adopted_ns)
            waits_remove_sleeper(off_cpu->waits, waiter->key);
    }
}

static void adopt_sleepers(struct off_cpu *off_cpu, const struct id_list *processes, pid_t only)
{
    struct search search = begin_search(off_cpu);
    search.process = only;
    target_threads(off_cpu->target, processes, &search.threads);
    id_list_sort(&search.threads);
    run_search(&search, adopt_sleeper);
    drop_woken_sleepers(off_cpu, search.reader.time_ns);
}

static void renew_sleeper(void *context, const struct keyed_stack *found)
{
    struct search *search = context;
    if ((!search->processes.ids.count ||
         id_list_sorted_has(&search->processes, (pid_t)found->pid)) &&
        runtime_frames_cover(search->reader.runtimes, found))
        read_again(search, found);
}

/* Reads anew the stacks of the waits that are under way in these processes; with none, in all that
 * have a runtime. */
static void renew_sleepers(struct off_cpu *off_cpu, const int32_t *pids, size_t count)
{
    struct search search = begin_search(off_cpu);
    ARRAY_APPEND(search.processes.ids, pids, count);
    id_list_sort(&search.processes);
    run_search(&search, renew_sleeper);
}

static void complete_sleeper(void *context, const struct keyed_stack *found)
{
    struct search *search = context;
    if (id_list_sorted_has(&search->threads, (pid_t)found->tid))
        read_again(search, found);
}

static void read_awaited_stacks(struct off_cpu *off_cpu)
{
    if (!off_cpu->stacks_are_awaited || !has_room_for_sleepers(off_cpu))
        return;
    struct search search = begin_search(off_cpu);
    search.unwinds = true;
    off_cpu->stacks_are_awaited = false;
    ARRAY_EACH(waiter, off_cpu->waiters) {
        if (waiter->awaits_stack)
            ARRAY_PUSH(search.threads.ids, (pid_t)waiter->key);
        waiter->awaits_stack = false;
    }
    id_list_sort(&search.threads);
    run_search(&search, complete_sleeper);
}

/* The sums are read only now and then, unless a batch is due. */
static void begin_round(struct producer *producer, bool batch_is_due)
{
    struct off_cpu *off_cpu = (struct off_cpu *)producer;
    uint64_t now_ns = clock_now_ns();
    off_cpu->has_read = batch_is_due || now_ns - off_cpu->read_ns >= READING_NS;
    if (off_cpu->state == NOT_STARTED || off_cpu->state == STOPPED)
        return;
    if (off_cpu->state == STOPPING && off_cpu->stacks_are_awaited)
        off_cpu->has_read = false;
    if (!off_cpu->has_read) {
        waits_take_records(off_cpu->waits, &off_cpu->reader);
        return;
    }
    off_cpu->read_ns = off_cpu->state == STOPPING ? off_cpu->stopped_ns : now_ns;
    off_cpu->stacks.reading++;
    const struct runtime_frames *frames = off_cpu->pipeline->runtime_frames;
    if (frames && frames->edition != off_cpu->edition) { /* their frames have lost their names */
        off_cpu->edition = frames->edition;
        renew_sleepers(off_cpu, NULL, 0);
    }
    waits_read(off_cpu->waits, now_ns, &off_cpu->reader);
    if (off_cpu->state == STOPPING)
        off_cpu->state = STOPPED;
}

/* False if it must wait for unwind rules. */
static bool count_wait(struct off_cpu *off_cpu, const struct due_wait *due)
{
    const struct wait_cause *cause = &due->cause;
    const struct known_stack *own = keyed_stacks_use(&off_cpu->stacks, cause->stack);
    const struct known_stack *wakers = keyed_stacks_use(&off_cpu->stacks, cause->waker.stack);
    if (own->pending || wakers->pending)
        return false;
    struct sample sample = {.time = due->sum.last_ns,
                            .period = due->sum.total_ns,
                            .pid = (int32_t)cause->pid,
                            .tid = (int32_t)cause->tid,
                            .cpu = cause->cpu};
    struct sample waker = {.time = due->sum.last_ns,
                           .pid = (int32_t)cause->waker.pid,
                           .tid = (int32_t)cause->waker.tid};
    struct sample interpreted[2];
    bool is_interpreted = keyed_stacks_apply(&off_cpu->stacks, own, &sample, &interpreted[0]);
    bool waker_is_interpreted =
        keyed_stacks_apply(&off_cpu->stacks, wakers, &waker, &interpreted[1]);
    struct wait wait = {(enum wait_kind)cause->kind,
                        (enum wait_ending)cause->ending,
                        {due->sum.first_ns, due->sum.last_ns},
                        due->sum.count,
                        due->sum.longest_ns,
                        (int32_t)cause->waker.pid,
                        (int32_t)cause->waker.tid,
                        "",
                        waker.chain,
                        waker.chain_length,
                        is_interpreted ? &interpreted[0] : NULL,
                        waker_is_interpreted ? &interpreted[1] : NULL};
    text_copy_span(wait.waker_comm, COMM_SIZE, cause->waker.comm,
                   strnlen(cause->waker.comm, COMM_SIZE));
    parked_tasks_hear_of(off_cpu->parked, sample.pid);
    for (size_t i = 0; i < off_cpu->id_count; i++) {
        sample.event = interpreted[0].event = off_cpu->ids[i];
        pipeline_add_wait(off_cpu->pipeline, &sample, &wait);
    }
    return true;
}

static void keep_house(struct off_cpu *off_cpu)
{
    uint64_t dropped = waits_dropped(off_cpu->waits);
    pipeline_tally(off_cpu->pipeline, off_cpu->ids[0])->lost += dropped - off_cpu->dropped;
    off_cpu->dropped = dropped;
    bool is_crowded = off_cpu->stacks.table.count > off_cpu->stacks.sent.most / 2;
    bool is_due = off_cpu->stacks.reading % READINGS_KEPT == 0;
    if (is_crowded || is_due)
        keyed_stacks_retire(&off_cpu->stacks, is_crowded ? 1 : READINGS_KEPT);
    if (is_due)
        TABLE_KEEP(off_cpu->waiters, waiter, waiter->seen_in + 2 >= off_cpu->stacks.reading);
}

/* Between readings, the program holds samples back. */
static bool read_samples(struct producer *producer, struct pipeline *pipeline)
{
    struct off_cpu *off_cpu = (struct off_cpu *)producer;
    size_t kept = 0;
    const struct runtime_frames *frames = pipeline->runtime_frames;
    /* A wait that began before its process's runtime was found has only native frames so far. */
    if (frames && frames->finder.newly_told.count && off_cpu->state == TIMING)
        renew_sleepers(off_cpu, frames->finder.newly_told.items, frames->finder.newly_told.count);
    keyed_stacks_unwind(&off_cpu->stacks);
    read_awaited_stacks(off_cpu);
    ARRAY_EACH(due, off_cpu->due) {
        if (!count_wait(off_cpu, due))
            off_cpu->due.items[kept++] = *due;
        pipeline_make_room(pipeline);
    }
    off_cpu->due.count = kept;
    if (off_cpu->has_read)
        keep_house(off_cpu);
    return off_cpu->has_read && !kept;
}

void off_cpu_start(struct off_cpu *off_cpu, const struct id_list *processes, bool held)
{
    waits_start(off_cpu->waits, processes, held);
    off_cpu->state = TIMING;
    if (!held)
        adopt_sleepers(off_cpu, processes, 0);
}

void off_cpu_set_copying(struct off_cpu *off_cpu, bool all, pid_t process,
                         const struct id_list *processes)
{
    bool copies_more =
        !off_cpu->copies_all && (all || (process && process != off_cpu->copied_process));
    off_cpu->copies_all = all;
    off_cpu->copied_process = process;
    waits_set_copying(off_cpu->waits, all, process);
    if (copies_more && off_cpu->state == TIMING)
        adopt_sleepers(off_cpu, processes, all ? 0 : process);
}

void off_cpu_tell_all(struct off_cpu *off_cpu, bool on)
{
    if (off_cpu)
        off_cpu->tells_all = on;
}

void off_cpu_stop(struct off_cpu *off_cpu, uint64_t end_ns)
{
    if (off_cpu->state != TIMING)
        return;
    off_cpu->state = STOPPING;
    off_cpu->stopped_ns = end_ns;
}

int off_cpu_descriptor(const struct off_cpu *off_cpu)
{
    return waits_descriptor(off_cpu->waits);
}

enum { SCHEDULER_START, SCHEDULER_END, INTERRUPTS_START, INTERRUPTS_END, BOUND_COUNT };

static void find_bounds(uint64_t addresses[BOUND_COUNT])
{
    static const char *const symbols[BOUND_COUNT] = {
        "__sched_text_start", "__sched_text_end", "__irqentry_text_start", "__irqentry_text_end"};
    CLEANUP(pool_free) struct pool names = {0};
    for (size_t i = 0; i < BOUND_COUNT; i++)
        pool_intern_string(&names, symbols[i]);
    kernel_find_addresses(&names, addresses);
}

struct off_cpu *off_cpu_open(const struct off_cpu_request *request, struct pipeline *pipeline,
                             struct error *error)
{
    const struct sampling *sampling = request->sampling;
    uint64_t bounds[BOUND_COUNT] = {0};
    if (sampling->without_bpf) {
        error_set(error, true, 0, "%s needs BPF, which --no-bpf forbids", request->event->name);
        return NULL;
    }
    find_bounds(bounds);
    struct budget budget = budget_share_out(sampling->memory_bytes);
    struct waits_setup setup = {request->target,
                                request->event,
                                budget.wait_bytes,
                                sampling->stack_bytes,
                                sampling->details.cpu || sampling->sink,
                                bounds[INTERRUPTS_START],
                                bounds[INTERRUPTS_END],
                                pipeline->runtime_frames
                                    ? runtime_frames_need_reader(pipeline->runtime_frames, false)
                                    : NULL};
    struct waits *waits = waits_open(&setup, error);
    if (!waits)
        return NULL;
    struct off_cpu *off_cpu = memory_zeroed(1, sizeof *off_cpu);
    *off_cpu = (struct off_cpu){
        .producer = {begin_round, NULL, read_samples, NULL},
        .waits = waits,
        .pipeline = pipeline,
        .target = request->target,
        .parked = request->parked,
        .ids = {request->ids[0], request->ids[1]},
        .id_count = request->id_count,
        .reader = {take_stack, take_end, take_wait_under_way, take_sum, off_cpu},
        .stacks = {pipeline, bounds[SCHEDULER_START], .scheduler_end = bounds[SCHEDULER_END],
                   .sent = waits_stacks(waits), .most_pending_bytes = budget.backlog_bytes},
        .hold_ns = sampling->is_watched ? 0 : LONGEST_HOLD_NS};
    off_cpu_set_copying(off_cpu, sampling->stacks == STACKS_UNWOUND, 0, NULL);
    pipeline_add_producer(pipeline, &off_cpu->producer);
    return off_cpu;
}

void off_cpu_close(struct off_cpu *off_cpu)
{
    if (!off_cpu)
        return;
    pipeline_remove_producer(off_cpu->pipeline, &off_cpu->producer);
    waits_close(off_cpu->waits);
    keyed_stacks_free(&off_cpu->stacks);
    TABLE_FREE(off_cpu->waiters);
    ARRAY_FREE(off_cpu->due);
    free(off_cpu);
}
