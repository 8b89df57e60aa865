#include "sample/heap/heap.h"

#include <errno.h>
#include <unistd.h>

#include "base/user/lent.h"
#include "event/tracing.h"
#include "runtime/runtime_frames.h"
#include "sample/heap/fault_rate.h"
#include "sample/heap/growth.h"
#include "tasks/members.h"

#define USUAL_PAUSE_NS (200 * NS_PER_MS)
/* A run that ends with a process shows what that held at its end. */
#define LINGERING_NS NS_PER_S

/* The pauses are at least so many times the CPU time of the looks. */
enum { PAUSE_FACTOR = 25, MOST_PROCESSES = 1024, LOOKS_KEPT = 32 };
/* A process that was not named gets probes once it has grown by so much. */
enum { PROBED_GROWTH_BYTES = 512 * 1024 };
/* What a page and a block take, each with its part of a stack. */
enum { PAGE_BYTES = 256, BLOCK_BYTES = 96, FEWEST_KEPT = 64 };

struct heap {
    struct producer producer;
    struct sample_claim claim;
    const struct target *target;
    struct growth_tools tools;
    struct allocations *allocations; /* or NULL */
    struct error refusal;            /* why there are none */
    TABLE(struct growth) processes;
    size_t memory_bytes;
    pid_t focus;
    enum { NOT_STARTED, LOOKING, STOPPING, STOPPED } state;
    bool is_due;
    uint64_t looked_ns, least_pause_ns;
    struct fault_rate rate;
    _Atomic uint64_t period; /* these three are for the main thread, and order nothing */
    atomic_uint runtimes;    /* a bit for each that has been met */
    atomic_bool is_crowded;
};

/* NULL if there is no room. */
static struct growth *need_growth(struct heap *heap, pid_t pid)
{
    uint32_t id = TABLE_FIND(heap->processes, &pid);
    if (id == NO_ID && (pid <= 0 || heap->processes.count == MOST_PROCESSES))
        return NULL;
    if (id == NO_ID) {
        id = TABLE_ADD(heap->processes, &pid);
        heap->processes.items[id].slot = -1;
    }
    return &heap->processes.items[id];
}

static void take_fault(struct sample_claim *claim, const struct sample *sample)
{
    struct heap *heap = (struct heap *)((char *)claim - offsetof(struct heap, claim));
    uint64_t page = -(uint64_t)getpagesize();
    bool is_of_code = (sample->address & page) == (sample->ip & page);
    struct growth *growth = is_of_code ? NULL : need_growth(heap, sample->pid);
    if (sample->period == heap->rate.period) /* and not from before the last change */
        heap->rate.faults += sample->period;
    if (growth && !growth->ended_ns)
        pages_add(&growth->pages, sample->address, sample->period, sample->time,
                  heap_stacks_add(&heap->tools.stacks, sample), sample->ip);
}

static void take_stack(void *context, const struct keyed_stack *stack)
{
    keyed_stacks_add(&((struct heap *)context)->tools.keyed, stack);
}

static void take_block(void *context, const struct allocation *record)
{
    struct heap *heap = context;
    pid_t pid = (pid_t)record->pid;
    uint32_t id = TABLE_FIND(heap->processes, &pid);
    if (id != NO_ID)
        growth_add_allocation(&heap->processes.items[id], record);
}

static void begin_round(struct producer *producer, bool batch_is_due)
{
    struct heap *heap = (struct heap *)producer;
    uint64_t passed_ns = clock_now_ns() - heap->looked_ns;
    heap->is_due =
        heap->state == STOPPING || (heap->state == LOOKING && passed_ns >= heap->least_pause_ns &&
                                    (batch_is_due || passed_ns >= USUAL_PAUSE_NS));
    if (heap->allocations)
        allocations_take(heap->allocations,
                         &(struct allocation_reader){take_stack, take_block, heap});
}

static bool is_chosen(const struct heap *heap, const struct growth *growth)
{
    enum target_kind kind = heap->target->kind;
    /* Its program may yet turn out to keep records of its own. */
    bool is_unread = growth->slot < 0 && growth->program && !growth->program->is_read;
    if (growth->ended_ns || growth->records.state || is_unread || growth->key == getpid())
        return false;
    if (kind == TARGET_SYSTEM || kind == TARGET_USER)
        return growth->key == heap->focus;
    return growth->slot >= 0 || growth->grown_bytes >= PROBED_GROWTH_BYTES ||
           target_names(heap->target, growth->key, 0);
}

static void choose_probes(struct heap *heap, struct growth *growth)
{
    struct allocator_probes *probes = heap->tools.probes;
    if (!probes || !is_chosen(heap, growth)) {
        growth_stop_probing(growth, &heap->tools);
    } else if (growth->slot < 0) {
        growth->slot = allocator_probes_add(probes, growth->key);
        if (growth->slot >= 0)
            growth->told_time = allocator_probes_time(probes, growth->slot);
        else
            heap->is_crowded = true;
    }
}

static void forget_ended(struct heap *heap, uint64_t now_ns)
{
    ARRAY_EACH(growth, heap->processes) {
        if (growth->ended_ns && growth->ended_ns + LINGERING_NS < now_ns && heap->state == LOOKING)
            growth_give_back(growth, &heap->tools, now_ns);
        if (growth->ended_ns && !growth->ledger.holders.count)
            growth_free(growth);
    }
    TABLE_KEEP(heap->processes, growth, !growth->ended_ns || growth->ledger.holders.count);
}

/* A process that hardly grows needs next to no room. */
static void share_out_room(struct heap *heap)
{
    size_t growing = 1;
    ARRAY_EACH(growth, heap->processes)
        growing += growth->pages.list.count > FEWEST_KEPT;
    size_t bytes = heap->memory_bytes / 4 / MAX(growing - 1, 1);
    heap->tools.most_pages = MAX(bytes / PAGE_BYTES, FEWEST_KEPT);
    heap->tools.most_blocks = MAX(bytes / BLOCK_BYTES, FEWEST_KEPT);
}

static void look_at_all(struct heap *heap)
{
    struct growth_tools *tools = &heap->tools;
    uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t now_ns = clock_now_ns();
    task_programs_update(&tools->programs);
    share_out_room(heap);
    ARRAY_EACH(growth, heap->processes) {
        if (!growth->ended_ns)
            growth_look(growth, tools, now_ns);
        choose_probes(heap, growth);
        heap->runtimes |= growth->runtimes;
    }
    forget_ended(heap, now_ns);
    heap_stacks_sweep(&tools->stacks);
    bool is_crowded = tools->keyed.table.count > tools->keyed.sent.most / 2;
    if (heap->allocations && (++tools->keyed.reading % LOOKS_KEPT == 0 || is_crowded))
        keyed_stacks_retire(&tools->keyed, is_crowded ? 1 : LOOKS_KEPT);
    heap->looked_ns = now_ns;
    heap->least_pause_ns = PAUSE_FACTOR * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
}

/* The last look waits for the stacks that wait for unwind rules. */
static bool read_samples(struct producer *producer, struct pipeline *pipeline)
{
    struct heap *heap = (struct heap *)producer;
    fault_rate_judge(&heap->rate, clock_now_ns());
    if (atomic_exchange(&heap->period, heap->rate.period) != heap->rate.period &&
        pipeline->announce)
        pipeline->announce(pipeline->listener);
    keyed_stacks_unwind(&heap->tools.keyed);
    bool is_settled = !heap->tools.keyed.pending_bytes;
    if (heap->state == STOPPING && (!is_settled || pipeline->backlog.samples.count))
        return false;
    if (heap->is_due)
        look_at_all(heap);
    if (heap->state == STOPPING)
        heap->state = STOPPED;
    return is_settled;
}

static bool may_probe(const struct sampling *sampling, struct error *error)
{
    if (sampling->without_bpf)
        return fail(error, 0, "that needs BPF, which --no-bpf forbids");
    if (tracing_try() == EPERM || lent_rights_are_held())
        return fail(error, EACCES, "that takes root, so run with sudo");
    return tracing_may_read_user_memory(error);
}

static void open_probes(struct heap *heap, const struct sampling *sampling, size_t backlog_bytes)
{
    struct pipeline *pipeline = heap->tools.teller.pipeline;
    if (!may_probe(sampling, &heap->refusal))
        return;
    struct allocations_setup setup = {
        heap->target, heap->memory_bytes,
        pipeline->runtime_frames ? runtime_frames_need_reader(pipeline->runtime_frames, false)
                                 : NULL};
    heap->allocations = allocations_open(&setup, &heap->refusal);
    if (!heap->allocations)
        return;
    heap->tools.keyed =
        (struct keyed_stacks){pipeline, .sent = allocations_stacks(heap->allocations),
                              .most_pending_bytes = backlog_bytes};
    heap->tools.probes =
        allocator_probes_open(heap->allocations, &pipeline->setup.sources, &heap->refusal);
}

struct heap *heap_open(uint16_t event, const struct target *target, const struct sampling *sampling,
                       struct pipeline *pipeline)
{
    struct budget budget = budget_share_out(sampling->memory_bytes);
    struct heap *heap = memory_zeroed(1, sizeof *heap);
    heap->producer = (struct producer){begin_round, NULL, read_samples, NULL};
    heap->claim = (struct sample_claim){event, take_fault};
    heap->target = target;
    heap->period = heap->rate.period = FIRST_FAULT_PERIOD;
    heap->memory_bytes = budget.heap_bytes;
    heap->tools.teller = (struct teller){pipeline, &heap->tools.stacks, .event = event};
    task_programs_open(&heap->tools.programs);
    open_probes(heap, sampling, budget.backlog_bytes);
    pipeline_add_producer(pipeline, &heap->producer);
    pipeline->claim = &heap->claim;
    return heap;
}

int heap_descriptor(const struct heap *heap)
{
    return heap->allocations ? allocations_descriptor(heap->allocations) : -1;
}

void heap_start(struct heap *heap, const struct id_list *processes, bool held)
{
    heap->state = LOOKING;
    heap->tools.began_ticks = held ? 0 : procfs_now_ticks() + 1;
    for (size_t i = 0; !held && i < processes->ids.count; i++) {
        struct growth *growth = need_growth(heap, processes->ids.items[i]);
        if (growth)
            growth_begin(growth);
    }
}

void heap_set_focus(struct heap *heap, pid_t pid)
{
    heap->focus = pid;
    struct growth *growth = need_growth(heap, pid);
    if (growth && !growth->has_baseline)
        growth_begin(growth);
}

uint64_t heap_fault_period(const struct heap *heap)
{
    return heap->period;
}

void heap_stop(struct heap *heap)
{
    if (heap->state == LOOKING)
        heap->state = STOPPING;
}

void heap_note(struct heap *heap, struct notes *notes)
{
    if (heap->tools.probes)
        allocator_probes_note(heap->tools.probes, notes);
    else
        notes_set(notes, "allocator",
                  "rows say only who first touched a page, as the allocator is not asked: %s",
                  heap->refusal.cause);
    if (heap->is_crowded)
        notes_set(notes, "allocators",
                  "the allocator is asked in %d processes only; -p chooses which",
                  ALLOCATING_PROCESSES);
    RUNTIME_EACH(row)
    {
        if (heap->runtimes & runtime_bit(*row) && (*row)->heap_limits)
            notes_set(notes, (*row)->heap_limits, "%s", (*row)->heap_limits);
    }
}

void heap_close(struct heap *heap)
{
    struct growth_tools *tools = &heap->tools;
    pipeline_remove_producer(tools->teller.pipeline, &heap->producer);
    tools->teller.pipeline->claim = NULL;
    allocator_probes_close(tools->probes);
    allocations_close(heap->allocations);
    ARRAY_EACH(growth, heap->processes)
        growth_free(growth);
    TABLE_FREE(heap->processes);
    task_programs_close(&tools->programs);
    keyed_stacks_free(&tools->keyed);
    heap_stacks_free(&tools->stacks);
    ARRAY_FREE(tools->teller.free_holdings);
    free(heap);
}
