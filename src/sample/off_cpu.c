#include "sample/off_cpu.h"

#include "base/text.h"
#include "bpf/futex_kind.h"
#include "runtime/runtime_frames.h"
#include "sample/keyed_stacks.h"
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
    uint64_t found_stack, found_ns; /* for a wait that began no later, if it was found asleep */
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
    uint64_t read_ns, hold_ns, dropped;
    uint64_t edition; /* of the runtimes' names, at the last reading */
    enum { NOT_STARTED, TIMING, STOPPING, STOPPED } state;
    bool has_read; /* in this round */
    bool tells_all;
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
    if (wait.begin_ns <= waiter->found_ns)
        cause.stack = waiter->found_stack;
    keyed_stacks_use(&off_cpu->stacks, cause.stack);
    if (time_range_length_ns(rest) < least_ns)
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
    struct id_list threads;   /* of the target, sorted */
    struct id_list processes; /* whose runtimes have just been found, sorted; empty for all */
    uint64_t began_ns;
    pid_t process; /* the only one that is wanted; or 0 */
};

static bool is_copied(const struct off_cpu *off_cpu, uint32_t pid)
{
    return off_cpu->copies_all || off_cpu->copied_process == (pid_t)pid;
}

/* The program could not read its memory. */
static uint16_t kind_of_sleeper(const struct off_cpu *off_cpu, const struct keyed_stack *found)
{
    const struct saved_registers saved = SAVED_REGISTERS;
    const __u64 *registers = found->registers;
    if (found->kind != WAIT_LOCK || !is_copied(off_cpu, found->pid) ||
        !futex_may_be_young_condition(registers[saved.arguments[1]],
                                      (uint32_t)registers[saved.arguments[2]]))
        return (uint16_t)found->kind;
    struct condition_head head = {0};
    keyed_stacks_read_memory(found, condition_head_address(registers[saved.arguments[0]]), &head,
                             sizeof head);
    return is_young_condition(&head) ? WAIT_CONDITION : WAIT_LOCK;
}

/* Gives it a stack, and returns its key. */
static uint64_t take_sleeper(const struct search *search, const struct keyed_stack *found)
{
    struct off_cpu *off_cpu = search->off_cpu;
    AUTO_FREE struct keyed_stack *stack =
        memcpy(memory_resize(NULL, 1, sizeof *stack), found, STACK_HEAD_BYTES);
    stack->key = hash_mix(search->began_ns, found->tid);
    stack->time_ns = search->began_ns;
    keyed_stacks_add_sleeper(&off_cpu->stacks, stack, is_copied(off_cpu, found->pid));
    return stack->key;
}

static void use_for_wait(const struct search *search, uint32_t tid, uint64_t key)
{
    struct long_waiter *waiter = waiter_of(search->off_cpu, tid);
    waiter->found_stack = key;
    waiter->found_ns = search->began_ns;
}

static void adopt_sleeper(void *context, const struct keyed_stack *found)
{
    const struct search *search = context;
    struct off_cpu *off_cpu = search->off_cpu;
    struct task_status status;
    if (!id_list_sorted_has(&search->threads, (pid_t)found->tid) ||
        (search->process && search->process != (pid_t)found->pid) ||
        !procfs_status((pid_t)found->tid, &status) ||
        !target_covers_cpu(off_cpu->target, status.cpu))
        return;
    uint64_t key = take_sleeper(search, found);
    struct wait_thread thread = {.since_ns = search->began_ns,
                                 .cause = {key, found->pid, found->tid, (uint32_t)status.cpu,
                                           .kind = kind_of_sleeper(off_cpu, found)}};
    use_for_wait(search, found->tid, key);
    /* It may have been woken before the program knew of it. */
    if (waits_add_sleeper(off_cpu->waits, &thread) &&
        (!procfs_status((pid_t)found->tid, &status) || status.state == 'R' || status.exiting))
        waits_remove_sleeper(off_cpu->waits, found->tid);
}

static void adopt_sleepers(struct off_cpu *off_cpu, const struct id_list *processes, pid_t only)
{
    struct search search = {off_cpu, .began_ns = clock_now_ns(), .process = only};
    target_threads(off_cpu->target, processes, &search.threads);
    id_list_sort(&search.threads);
    waits_find_sleepers(off_cpu->waits, &(struct wait_reader){adopt_sleeper, .context = &search});
    id_list_free(&search.threads);
}

static void renew_sleeper(void *context, const struct keyed_stack *found)
{
    const struct search *search = context;
    const struct off_cpu *off_cpu = search->off_cpu;
    struct runtime_frames *frames = off_cpu->pipeline->runtime_frames;
    if ((search->processes.ids.count &&
         !id_list_sorted_has(&search->processes, (pid_t)found->pid)) ||
        !runtime_frames_cover(frames, found) ||
        !waits_since(off_cpu->waits, found->tid, search->began_ns))
        return;
    uint64_t key = take_sleeper(search, found);
    if (waits_since(off_cpu->waits, found->tid, search->began_ns))
        use_for_wait(search, found->tid, key);
}

/* Reads anew the stacks of the waits that are under way in these processes; with none, in all that
 * have a runtime. */
static void renew_sleepers(struct off_cpu *off_cpu, const int32_t *pids, size_t count)
{
    struct search search = {off_cpu, .began_ns = clock_now_ns()};
    ARRAY_APPEND(search.processes.ids, pids, count);
    id_list_sort(&search.processes);
    waits_find_sleepers(off_cpu->waits, &(struct wait_reader){renew_sleeper, .context = &search});
    id_list_free(&search.processes);
}

/* The sums are read only now and then, unless a batch is due. */
static void begin_round(struct producer *producer, bool batch_is_due)
{
    struct off_cpu *off_cpu = (struct off_cpu *)producer;
    uint64_t now_ns = clock_now_ns();
    off_cpu->has_read = batch_is_due || now_ns - off_cpu->read_ns >= READING_NS;
    if (off_cpu->state == NOT_STARTED || off_cpu->state == STOPPED)
        return;
    if (!off_cpu->has_read) {
        waits_take_records(off_cpu->waits, &off_cpu->reader);
        return;
    }
    off_cpu->read_ns = now_ns;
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

static void forget_old_waiters(struct off_cpu *off_cpu)
{
    __typeof__(off_cpu->waiters) all = off_cpu->waiters;
    memset(&off_cpu->waiters, 0, sizeof off_cpu->waiters);
    ARRAY_EACH(waiter, all) {
        if (waiter->seen_in + 2 >= off_cpu->stacks.reading) {
            uint32_t id = TABLE_ADD(off_cpu->waiters, &waiter->key);
            off_cpu->waiters.items[id] = *waiter;
        }
    }
    TABLE_FREE(all);
}

static void keep_house(struct off_cpu *off_cpu)
{
    uint64_t dropped = waits_dropped(off_cpu->waits);
    pipeline_tally(off_cpu->pipeline, off_cpu->ids[0])->lost += dropped - off_cpu->dropped;
    off_cpu->dropped = dropped;
    bool is_crowded = off_cpu->stacks.table.count > waits_most_stacks(off_cpu->waits) / 2;
    bool is_due = off_cpu->stacks.reading % READINGS_KEPT == 0;
    if (is_crowded || is_due)
        keyed_stacks_retire(&off_cpu->stacks, off_cpu->waits, is_crowded ? 1 : READINGS_KEPT);
    if (is_due)
        forget_old_waiters(off_cpu);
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

void off_cpu_stop(struct off_cpu *off_cpu)
{
    if (off_cpu->state == TIMING)
        off_cpu->state = STOPPING;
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
    struct waits_setup setup = {request->target,
                                request->event,
                                budget_share_out(sampling->memory_bytes).wait_bytes,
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
        .stacks = {pipeline, bounds[SCHEDULER_START], .scheduler_end = bounds[SCHEDULER_END]},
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
