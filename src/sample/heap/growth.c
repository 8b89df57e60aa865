#include "sample/heap/growth.h"

#include <fcntl.h>
#include <math.h>

#include "runtime/runtime_frames.h"
#include "sample/heap/owners.h"

/* A burst is shorter than this. Probes that have been on for as long are there to stay. */
#define STEADY_NS (150 * NS_PER_MS)

/* The kernel's count of a process's pages lags by about so much. */
enum { NOISE_BYTES = 256 * 1024 };

void growth_begin(struct growth *growth)
{
    growth->has_baseline = procfs_size(procfs_running_thread(growth->key), &growth->least);
}

void growth_add_allocation(struct growth *growth, const struct allocation *record)
{
    bool is_mapping = record->type == RECORD_OF_MAPPING;
    if (record->type == RECORD_OF_FREEING) {
        blocks_mark_freed(&growth->blocks, record->address);
        return;
    }
    /* A runtime maps arenas, and whoever happens to run then does not own them. */
    if (is_mapping && growth->runtimes)
        return;
    blocks_add(&growth->blocks, (struct block){record->address, record->size, record->time_ns,
                                               record->stack, .is_mapping = is_mapping});
    uint64_t stack = record->stack;
    uint32_t id = TABLE_INTERN(growth->allocating, &stack);
    growth->allocating.items[id].bytes += (double)record->size;
    growth->allocating.items[id].is_mapping = is_mapping;
}

void growth_stop_probing(struct growth *growth, struct growth_tools *tools)
{
    if (growth->slot >= 0)
        allocator_probes_remove(tools->probes, growth->slot);
    growth->slot = -1;
}

static void forget_program(struct growth *growth)
{
    task_programs_release(growth->program);
    growth->program = NULL;
    growth->runtimes = 0;
    blocks_free(&growth->blocks);
    own_records_free(&growth->records);
}

/* False if it is gone, or its id is another's now. */
static bool follow_program(struct growth *growth, struct growth_tools *tools, pid_t tid)
{
    struct task_status status;
    struct task_status first;
    if (!procfs_status(growth->key, &first) || !procfs_status(tid, &status) ||
        (growth->start_ticks && growth->start_ticks != first.start_ticks))
        return false;
    struct program_key key = {status.start_code, status.end_code, status.start_stack};
    if (growth->start_ticks && memcmp(&key, &growth->program_key, sizeof key) != 0) {
        growth_stop_probing(growth, tools);
        forget_program(growth);
        growth->has_baseline = false;
    }
    growth->start_ticks = first.start_ticks;
    growth->program_key = key;
    const struct runtime_frames *frames = tools->teller.pipeline->runtime_frames;
    if (frames && !growth->program && key.start_code)
        growth->program = task_programs_use(&tools->programs, tid);
    if (growth->program && growth->program->is_read && growth->program->runtime &&
        growth->program->runtime->heap_limits)
        growth->runtimes |= runtime_bit(growth->program->runtime);
    const struct runtime_program *found;
    for (size_t i = 0; frames && (found = runtime_finder_program(&frames->finder, key, i)); i++)
        growth->runtimes |= runtime_bit(runtime_of_walker(found->walker));
    return true;
}

/* From the program's key to ours. False while it waits for unwind rules. */
static bool resolve_stack(struct growth_tools *tools, uint64_t *stack)
{
    const struct known_stack *known = keyed_stacks_use(&tools->keyed, *stack);
    struct sample native = {0};
    struct sample interpreted;
    if (known->pending)
        return false;
    bool is_interpreted = keyed_stacks_apply(&tools->keyed, known, &native, &interpreted);
    *stack = heap_stacks_add_caller(&tools->stacks, is_interpreted ? &interpreted : &native);
    return true;
}

/* What the bursts have seen stands for the time between them too. That is too little where the
 * probes have slowed the program. */
static void tell_allocated(struct growth *growth, struct growth_tools *tools,
                           struct probed_time time)
{
    uint64_t seen_ns = time.seen_ns - growth->told_time.seen_ns;
    double scale =
        1 + (double)(time.unseen_ns - growth->told_time.unseen_ns) / (double)MAX(seen_ns, 1);
    __typeof__(growth->allocating) all = growth->allocating;
    memset(&growth->allocating, 0, sizeof growth->allocating);
    ARRAY_EACH(each, all) {
        uint64_t stack = each->key;
        if (!seen_ns || !resolve_stack(tools, &stack)) {
            uint32_t id = TABLE_ADD(growth->allocating, &each->key);
            growth->allocating.items[id] = *each;
        } else if (stack) {
            ledger_add_allocated(&growth->ledger,
                                 (struct holder_key){stack, each->is_mapping ? KNOWN_BY_MAPPING
                                                                             : KNOWN_BY_ALLOCATOR},
                                 each->bytes * scale, scale > 1);
        }
    }
    if (seen_ns)
        growth->told_time = time;
    TABLE_FREE(all);
}

static void estimate_by_pages(struct growth *growth, struct growth_tools *tools,
                              const struct process_memory *memory, uint64_t now_ns)
{
    struct probed_time time =
        growth->slot >= 0 ? allocator_probes_time(tools->probes, growth->slot) : growth->told_time;
    bool is_steady =
        growth->slot >= 0 && time.whole_since_ns && time.whole_since_ns + STEADY_NS < now_ns;
    struct ownership_rules rules = {is_steady ? time.whole_since_ns : 0,
                                    is_steady ? UINT64_MAX : now_ns - STEADY_NS,
                                    tools->most_blocks};
    blocks_sort(&growth->blocks);
    ARRAY_EACH(block, growth->blocks.table) {
        if (!block->is_resolved && (!block->is_freed || block->has_lasted))
            block->is_resolved = resolve_stack(tools, &block->stack);
    }
    blocks_verify(&growth->blocks, &growth->pages, memory,
                  is_steady ? time.whole_since_ns : now_ns);
    owners_estimate(&growth->pages, &growth->blocks, rules, &growth->ledger);
    blocks_sweep(&growth->blocks, now_ns - 4 * STEADY_NS, !is_steady);
    tell_allocated(growth, tools, time);
}

/* Negative if its runtime keeps no records. */
static double estimate_by_records(struct growth *growth, struct growth_tools *tools,
                                  struct process_memory *memory)
{
    const struct task_program *program = growth->program;
    if (!program || !program->is_read || !program->runtime || !program->runtime->look_at_heap)
        return -1;
    growth->records.has_begun |= growth->start_ticks >= tools->began_ticks;
    struct heap_look look = {memory, .bias = growth->program_key.start_code - program->code_start};
    return own_records_estimate(&growth->records, program, look, &tools->stacks, &growth->ledger);
}

static void estimate_rest(struct growth *growth, enum frame_mark mark, double bytes)
{
    if (bytes > NOISE_BYTES)
        ledger_estimate(&growth->ledger, holder_of_mark(mark), bytes, 0);
}

static uint64_t above_least(uint64_t *least, uint64_t bytes)
{
    *least = MIN(*least, bytes);
    return bytes - *least;
}

static uint64_t bytes_in(struct process_size size)
{
    return size.private_bytes + size.file_bytes + size.shared_bytes;
}

static void use_stacks(const struct growth *growth, struct heap_stacks *stacks)
{
    ARRAY_EACH(page, growth->pages.list)
        heap_stacks_use(stacks, page->toucher);
    ARRAY_EACH(block, growth->blocks.table)
        heap_stacks_use(stacks, block->stack);
    ARRAY_EACH(holder, growth->ledger.holders)
        heap_stacks_use(stacks, holder->key.stack);
}

/* The size is read after the pages, so a process that ends meanwhile is seen to. */
void growth_look(struct growth *growth, struct growth_tools *tools, uint64_t now_ns)
{
    struct process_memory memory = {growth->key, procfs_running_thread(growth->key), 0, NULL};
    AUTO_CLOSE int pagemap = procfs_open(memory.tid, "pagemap", O_RDONLY);
    double claimed = pages_check(&growth->pages, pagemap);
    struct process_size size;
    if (!follow_program(growth, tools, memory.tid) || !procfs_size(memory.tid, &size)) {
        growth->ended_ns = now_ns;
        growth_stop_probing(growth, tools);
        use_stacks(growth, &tools->stacks);
        return;
    }
    if (!growth->has_baseline) {
        growth->least = size;
        growth->least.private_bytes -= MIN((uint64_t)claimed, size.private_bytes);
        growth->has_baseline = true;
    }
    growth->grown_bytes = above_least(&growth->least.private_bytes, size.private_bytes);
    double grown = growth->grown_bytes > NOISE_BYTES ? (double)growth->grown_bytes : 0;
    double weighed = pages_weigh(&growth->pages, grown);
    double recorded = estimate_by_records(growth, tools, &memory);
    if (recorded < 0)
        estimate_by_pages(growth, tools, &memory, now_ns);
    /* Pages that are being unmapped are gone a moment before the size says so. */
    estimate_rest(growth, recorded < 0 ? MARK_UNATTRIBUTED : MARK_KEPT,
                  recorded < 0 ? fmin(grown - weighed, growth->unattributed_bytes)
                               : grown - recorded);
    growth->unattributed_bytes = grown - weighed;
    estimate_rest(growth, MARK_FILES,
                  (double)above_least(&growth->least.file_bytes, size.file_bytes));
    estimate_rest(growth, MARK_SHARED,
                  (double)above_least(&growth->least.shared_bytes, size.shared_bytes));
    struct values values = {.of[VALUE_RESIDENT_BYTES] = bytes_in(size),
                            .of[VALUE_EARLIER_BYTES] =
                                growth->was_told ? 0 : bytes_in(growth->least)};
    ledger_tell(&growth->ledger, &tools->teller, growth->key, now_ns, values);
    growth->was_told = true;
    pages_thin(&growth->pages, tools->most_pages);
    use_stacks(growth, &tools->stacks);
}

void growth_give_back(struct growth *growth, struct growth_tools *tools, uint64_t now_ns)
{
    ledger_tell(&growth->ledger, &tools->teller, growth->key, now_ns, (struct values){{0}});
}

void growth_free(struct growth *growth)
{
    forget_program(growth);
    pages_free(&growth->pages);
    TABLE_FREE(growth->allocating);
    ledger_free(&growth->ledger);
}
