#include "calls/allocators/allocator_probes.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>

#include "base/index.h"
#include "base/thread.h"
#include "calls/allocators/allocator_plan.h"
#include "calls/allocators/bursts.h"
#include "calls/allocators/starvation.h"
#include "calls/probe_cost.h"
#include "calls/probe_set.h"

/* The pauses between two looks at the cost: early in a phase, later in it, and with no probe on. */
enum { SHORTEST_PAUSE_MS = 1, USUAL_PAUSE_MS = 4, LONGEST_PAUSE_MS = 20, EARLY_MS = 30 };
enum { MOST_PROGRAMS = 8 };

/* The probes for the processes that have the same files. */
struct program {
    uint64_t key;                           /* a hash of those; 0 for a free place */
    struct probe_set *allocating, *freeing; /* NULL if it is refused */
    bool is_for_settled;
};

/* The first four are shared with the collector, and order nothing. */
struct slot {
    _Atomic uint64_t wanted; /* a serial, and below it the process */
    _Atomic uint64_t whole_since_ns, seen_ns, unseen_ns;
    uint64_t served;
    struct program *program; /* NULL until it is planned */
    struct bursts bursts;
    uint64_t looked_ns, changed_ns;
    struct probe_spending spent;
    uint32_t lost;
    struct starvation starvation;
};

struct allocator_probes {
    struct allocations *allocations;
    struct symbol_sources sources;
    pthread_t thread;
    int stop_bell;
    uint32_t serial; /* the collector's */
    struct slot slots[ALLOCATING_PROCESSES];
    struct program programs[MOST_PROGRAMS];
    struct probe_cost cost;
    pthread_mutex_t lock; /* for the notes */
    struct notes notes;
};

static pid_t pid_of(const struct slot *slot)
{
    return (pid_t)(uint32_t)slot->served;
}

static void note_refusal(struct allocator_probes *probes, const char *cause)
{
    pthread_mutex_lock(&probes->lock);
    notes_set(&probes->notes, "allocator",
              "rows say only who first touched a page, where the allocator cannot be asked: %s",
              cause);
    pthread_mutex_unlock(&probes->lock);
}

static void set_probes(struct allocator_probes *probes, struct slot *slot, enum burst_phase phase)
{
    const struct program *program = slot->program;
    uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    bool are_set = true;
    slot->whole_since_ns = 0;
    if (phase != BURST_ALL)
        probe_set_remove_process(program->allocating, pid_of(slot));
    if (phase == BURST_OFF)
        probe_set_remove_process(program->freeing, pid_of(slot));
    else
        are_set = probe_set_add_process(program->freeing, pid_of(slot));
    if (phase == BURST_ALL && are_set)
        are_set = probe_set_add_process(program->allocating, pid_of(slot));
    if (!are_set)
        note_refusal(probes, "the kernel does not set the probes");
    slot->bursts.phase = phase;
    slot->changed_ns = clock_now_ns();
    slot->whole_since_ns = phase == BURST_ALL && are_set ? slot->changed_ns : 0;
    slot->bursts.debt_ns += (double)(clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
}

/* Before anything slow, during which nobody would watch the cost. */
static void take_all_off(struct allocator_probes *probes)
{
    for (struct slot *slot = probes->slots; slot < probes->slots + ALLOCATING_PROCESSES; slot++)
        if (slot->bursts.phase != BURST_OFF)
            set_probes(probes, slot, BURST_OFF);
}

static void free_program(struct program *program)
{
    probe_set_destroy(program->allocating);
    probe_set_destroy(program->freeing);
    *program = (struct program){0};
}

static bool define_set(struct probe_set *set, struct error *error)
{
    return probe_set_define(set, error) &&
           (probe_set_anchor_apart(set) || fail_system(error, "the kernel sets no probes"));
}

static bool make_sets(struct allocator_probes *probes, struct program *program,
                      const struct allocator_plan *plan, struct error *error)
{
    struct probe_handler handler = allocations_handler(probes->allocations);
    if (probes->cost.stepped_ns <= 0 && !probe_cost_measure(handler, 0, &probes->cost, error))
        return false;
    program->is_for_settled = plan->is_for_settled;
    program->allocating = probe_set_create(handler, 0, 0, HEIRS_NO_CHILD_OR_EXEC);
    program->freeing = probe_set_create(handler, 0, 0, HEIRS_NO_CHILD_OR_EXEC);
    ARRAY_EACH(each, plan->points) {
        const struct probe_point *point = &each->point;
        struct probe_action *action =
            probe_set_action(each->is_of_freeing ? program->freeing : program->allocating,
                             point->file->descriptor, point->offset);
        action->cost_ns =
            (uint32_t)(point->is_stepped ? probes->cost.stepped_ns : probes->cost.emulated_ns);
        if (point->role == PROBE_ENTRY)
            action->enters = (uint16_t)each->call;
    }
    return define_set(program->allocating, error) && define_set(program->freeing, error);
}

static void hash_mapping(void *context, const struct procfs_mapping *mapping)
{
    uint64_t *key = context;
    if (mapping->inode)
        *key +=
            hash_mix(mapping->inode, (uint64_t)mapping->major << 32 | mapping->minor | 1U << 31);
}

static bool is_used(const struct allocator_probes *probes, const struct program *program)
{
    for (size_t i = 0; i < ALLOCATING_PROCESSES; i++)
        if (probes->slots[i].program == program)
            return true;
    return false;
}

/* NULL if there is no room, or the process has gone. */
static struct program *program_of(struct allocator_probes *probes, pid_t pid)
{
    uint64_t key = 0;
    struct program *unused = NULL;
    procfs_each_mapping(procfs_running_thread(pid), hash_mapping, &key);
    for (struct program *each = probes->programs; key && each < probes->programs + MOST_PROGRAMS;
         each++) {
        if (each->key == key)
            return each;
        if (!is_used(probes, each) && (!unused || unused->key))
            unused = each;
    }
    if (!unused)
        return NULL;
    CLEANUP(allocator_plan_free) struct allocator_plan plan;
    struct error error;
    take_all_off(probes);
    free_program(unused);
    if (!allocator_plan_make(&plan, &probes->sources, pid, &error) ||
        !make_sets(probes, unused, &plan, &error)) {
        free_program(unused);
        if (procfs_has_left(pid))
            return NULL;
        if (error.code != ALLOCATOR_IS_NOT_NEEDED)
            note_refusal(probes, error.cause);
    }
    unused->key = key;
    return unused;
}

static void serve(struct allocator_probes *probes, struct slot *slot,
                  struct allocating_process *shared, uint64_t wanted)
{
    if (slot->bursts.phase != BURST_OFF)
        set_probes(probes, slot, BURST_OFF);
    slot->served = wanted;
    slot->program = NULL;
    shared->pid = (uint32_t)pid_of(slot);
    if (pid_of(slot))
        slot->program = program_of(probes, pid_of(slot));
    slot->bursts = bursts_begin();
    slot->starvation = (struct starvation){0};
    slot->looked_ns = clock_now_ns();
    slot->spent = (struct probe_spending){shared->hits, shared->cost_ns};
}

static struct probe_spending take_spending(struct slot *slot,
                                           const volatile struct allocating_process *shared)
{
    struct probe_spending before = slot->spent;
    slot->spent = (struct probe_spending){shared->hits, shared->cost_ns};
    return (struct probe_spending){slot->spent.hits - before.hits,
                                   slot->spent.cost_ns - before.cost_ns};
}

static void look_at_cost(struct allocator_probes *probes, struct slot *slot,
                         const volatile struct allocating_process *shared)
{
    uint64_t passed_ns = clock_now_ns() - slot->looked_ns;
    struct probe_spending spent = take_spending(slot, shared);
    enum burst_phase before = slot->bursts.phase;
    slot->looked_ns += passed_ns;
    *(before == BURST_ALL ? &slot->seen_ns : &slot->unseen_ns) += passed_ns;
    if (shared->lost != slot->lost && slot->whole_since_ns)
        slot->whole_since_ns = slot->looked_ns;
    slot->lost = shared->lost;
    double starved = starvation_share(&slot->starvation, pid_of(slot), slot->looked_ns);
    enum burst_phase phase =
        bursts_advance(&slot->bursts, (uint64_t)((double)passed_ns * (1 - starved)), spent);
    if (phase == before)
        return;
    set_probes(probes, slot, phase);
    if (phase == BURST_ALL) /* the frees were hit while the others were being set */
        slot->bursts.debt_ns += (double)take_spending(slot, shared).cost_ns;
}

/* Returns how soon it needs another look. */
static int keep_slot(struct allocator_probes *probes, size_t index)
{
    struct slot *slot = &probes->slots[index];
    struct allocating_process *shared = &allocations_processes(probes->allocations)[index];
    uint64_t wanted = slot->wanted;
    if (wanted != slot->served)
        serve(probes, slot, shared, wanted);
    if (!slot->program || !slot->program->allocating ||
        (slot->program->is_for_settled && slot->bursts.phase == BURST_OFF &&
         !probe_plan_has_settled(pid_of(slot))))
        return LONGEST_PAUSE_MS;
    look_at_cost(probes, slot, shared);
    return slot->bursts.phase == BURST_OFF                            ? LONGEST_PAUSE_MS
           : clock_now_ns() - slot->changed_ns < EARLY_MS * NS_PER_MS ? SHORTEST_PAUSE_MS
                                                                      : USUAL_PAUSE_MS;
}

static void *keep_probes(void *argument)
{
    struct allocator_probes *probes = argument;
    struct pollfd stop = {probes->stop_bell, POLLIN, 0};
    priority_raise(&(struct priority){0}); /* or a busy target would have to wait for its relief */
    for (int pause_ms = 0; poll(&stop, 1, pause_ms) <= 0;) {
        pause_ms = LONGEST_PAUSE_MS;
        for (size_t i = 0; i < ALLOCATING_PROCESSES; i++) {
            int own_ms = keep_slot(probes, i);
            pause_ms = MIN(pause_ms, own_ms);
        }
    }
    take_all_off(probes);
    for (size_t i = 0; i < MOST_PROGRAMS; i++)
        free_program(&probes->programs[i]);
    return NULL;
}

static void free_probes(struct allocator_probes *probes)
{
    cleanup_descriptor(&probes->stop_bell);
    pthread_mutex_destroy(&probes->lock);
    notes_free(&probes->notes);
    free(probes);
}

struct allocator_probes *allocator_probes_open(struct allocations *allocations,
                                               const struct symbol_sources *sources,
                                               struct error *error)
{
    struct allocator_probes *probes = memory_zeroed(1, sizeof *probes);
    probes->allocations = allocations;
    probes->sources = *sources;
    pthread_mutex_init(&probes->lock, NULL);
    if ((probes->stop_bell = bell_open(error)) >= 0 &&
        thread_start(&probes->thread, "pmutop-probes", keep_probes, probes, error))
        return probes;
    free_probes(probes);
    return NULL;
}

void allocator_probes_close(struct allocator_probes *probes)
{
    if (!probes)
        return;
    bell_ring(probes->stop_bell);
    pthread_join(probes->thread, NULL);
    free_probes(probes);
}

int allocator_probes_add(struct allocator_probes *probes, pid_t pid)
{
    for (int i = 0; i < ALLOCATING_PROCESSES; i++) {
        if (!probes->slots[i].wanted) {
            probes->slots[i].wanted = (uint64_t)++probes->serial << 32 | (uint32_t)pid;
            return i;
        }
    }
    return -1;
}

void allocator_probes_remove(struct allocator_probes *probes, int slot)
{
    probes->slots[slot].wanted = 0;
}

struct probed_time allocator_probes_time(const struct allocator_probes *probes, int slot)
{
    const struct slot *own = &probes->slots[slot];
    return (struct probed_time){own->whole_since_ns, own->seen_ns, own->unseen_ns};
}

void allocator_probes_note(struct allocator_probes *probes, struct notes *notes)
{
    pthread_mutex_lock(&probes->lock);
    ARRAY_EACH(note, probes->notes.list)
        notes_set(notes, note->topic, "%s", note->text);
    pthread_mutex_unlock(&probes->lock);
}
