#include "sample/histogram.h"

#include "base/queue.h"
#include "base/table.h"

enum { BATCH_COUNT = 3, IDLE_BATCH_BYTES = 256 * 1024 };

struct key {
    uint64_t ip;
    uint32_t name_serial, user_version, kernel_version;
    uint32_t stack;
    uint16_t event, cpu;
    uint32_t mode;
};

struct entry {
    struct key key;
    struct amount pending;
};

struct histogram {
    /* The writer's own. Stacks are apart from entries, as many IPs share their callers. */
    const struct spaces *spaces;
    size_t budget_bytes, used_bytes;
    bool by_cpu;
    struct pool stacks;
    TABLE(struct entry) entries;
    ARRAY(uint32_t) changed;
    struct batch *filling;

    struct queue published, spare;
    atomic_bool restart_requested; /* carries no data, so it pairs with nothing */
    struct batch batches[BATCH_COUNT];
};

struct histogram *histogram_create(const struct spaces *spaces, size_t budget_bytes, bool by_cpu)
{
    struct histogram *histogram = memory_zeroed(1, sizeof *histogram);
    histogram->spaces = spaces;
    histogram->budget_bytes = budget_bytes;
    histogram->by_cpu = by_cpu;
    histogram->filling = &histogram->batches[0];
    for (size_t i = 1; i < BATCH_COUNT; i++)
        queue_push(&histogram->spare, &histogram->batches[i]);
    return histogram;
}

static void batch_free(struct batch *batch)
{
    ARRAY_FREE(batch->frames);
    ARRAY_FREE(batch->stacks);
    ARRAY_FREE(batch->keys);
    ARRAY_FREE(batch->counts);
    ARRAY_FREE(batch->tallies);
}

static size_t batch_definition_bytes(const struct batch *batch)
{
    return ARRAY_BYTES(batch->frames) + ARRAY_BYTES(batch->stacks) + ARRAY_BYTES(batch->keys);
}

static void clear_tables(struct histogram *histogram)
{
    pool_free(&histogram->stacks);
    TABLE_FREE(histogram->entries);
    ARRAY_FREE(histogram->changed);
}

void histogram_destroy(struct histogram *histogram)
{
    if (!histogram)
        return;
    clear_tables(histogram);
    for (size_t i = 0; i < BATCH_COUNT; i++)
        batch_free(&histogram->batches[i]);
    free(histogram);
}

static size_t table_bytes(const struct histogram *histogram)
{
    return pool_bytes(&histogram->stacks) + TABLE_BYTES(histogram->entries);
}

static void measure(struct histogram *histogram)
{
    const struct batch *batch = histogram->filling;
    histogram->used_bytes = table_bytes(histogram) + batch->frames.count * sizeof(struct frame) +
                            batch->keys.count * sizeof(struct batch_key);
}

bool histogram_is_crowded(const struct histogram *histogram)
{
    return histogram->used_bytes > histogram->budget_bytes / 2;
}

struct tally *histogram_tally(struct histogram *histogram, uint16_t event)
{
    if (event >= histogram->filling->tallies.count)
        ARRAY_EXTEND(histogram->filling->tallies, (size_t)event + 1);
    return &histogram->filling->tallies.items[event];
}

void histogram_lost_metadata(struct histogram *histogram, uint64_t count)
{
    histogram->filling->lost_metadata += count;
}

static uint32_t mode_of_mark(uint64_t mark)
{
    return mark == (uint64_t)PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
           : mark == (uint64_t)PERF_CONTEXT_USER ? PERF_RECORD_MISC_USER
                                                 : PERF_RECORD_MISC_CPUMODE_UNKNOWN;
}

static void describe_stack(struct histogram *histogram, const struct place *place, uint32_t mode,
                           const uint64_t *words, size_t count)
{
    struct batch *batch = histogram->filling;
    size_t first = batch->frames.count;
    bool interrupted = false; /* the next address is where it ran, not where it returns to */
    for (size_t i = 0; i < count && words[i]; i++) {
        struct frame frame;
        if (words[i] >= (uint64_t)PERF_CONTEXT_MAX) {
            mode = mode_of_mark(words[i]);
            interrupted = true;
        } else if (spaces_translate(histogram->spaces, place, mode, words[i] - !interrupted,
                                    &frame)) {
            ARRAY_PUSH(batch->frames, frame);
            interrupted = false;
        } else if (mode == PERF_RECORD_MISC_USER) {
            /* That was no return address, so all that follows it is guesswork too. */
            ARRAY_PUSH(batch->frames, (struct frame){0});
            break;
        }
    }
    ARRAY_PUSH(
        batch->stacks,
        (struct batch_stack){(uint32_t)first, (uint32_t)(batch->frames.count - first), place->pid});
}

static uint32_t intern_stack(struct histogram *histogram, const struct sample *sample,
                             const struct place *place)
{
    const uint64_t *callers = sample->chain;
    size_t count = sample->chain_length;
    uint32_t mode = sample->mode;
    /* A chain starts with the sample's own mode and IP, which the key has already. */
    size_t own = count >= 2 && mode_of_mark(callers[0]) == mode ? 2 : callers[0] == sample->ip;
    callers += own;
    count -= own;
    uint64_t tag = (uint64_t)place->user_version << 32 |
                   (place->kernel_version << 1 | (mode == PERF_RECORD_MISC_KERNEL));
    uint32_t id = pool_find(&histogram->stacks, tag, callers, count * sizeof *callers);
    if (id != NO_ID || histogram->used_bytes > histogram->budget_bytes / 4 * 3)
        return id;
    id = pool_intern(&histogram->stacks, tag, callers, count * sizeof *callers);
    describe_stack(histogram, place, mode, callers, count);
    measure(histogram);
    return id;
}

static __attribute__((noinline)) uint32_t add_entry(struct histogram *histogram, struct key key,
                                                    const struct place *place)
{
    if (key.stack != NO_ID && histogram->used_bytes > histogram->budget_bytes / 8 * 7) {
        key.stack = NO_ID;
        uint32_t id = TABLE_FIND(histogram->entries, &key);
        if (id != NO_ID)
            return id;
    }
    if (histogram->used_bytes > histogram->budget_bytes)
        return NO_ID;
    struct batch_key described = {.stack = key.stack,
                                  .event = key.event,
                                  .cpu = key.cpu,
                                  .kernel = key.mode == PERF_RECORD_MISC_KERNEL};
    spaces_describe(histogram->spaces, place, &described.task);
    spaces_translate(histogram->spaces, place, key.mode, key.ip, &described.leaf);
    ARRAY_PUSH(histogram->filling->keys, described);
    uint32_t id = TABLE_ADD(histogram->entries, &key);
    measure(histogram);
    return id;
}

void histogram_add(struct histogram *histogram, uint16_t event, const struct sample *sample,
                   const struct place *place)
{
    const struct amount one = {1, sample->period};
    struct key key = {
        .ip = sample->ip,
        .name_serial = place->name_serial,
        .user_version = place->user_version,
        .kernel_version = place->kernel_version,
        .stack = sample->chain_length ? intern_stack(histogram, sample, place) : NO_ID,
        .event = event,
        .cpu = histogram->by_cpu ? (uint16_t)MIN(sample->cpu, NO_CPU) : NO_CPU,
        .mode = sample->mode,
    };
    uint32_t id = TABLE_FIND(histogram->entries, &key);
    if (id == NO_ID)
        id = add_entry(histogram, key, place);
    struct tally *tally = histogram_tally(histogram, event);
    amount_add(&tally->received, one);
    if (id == NO_ID) {
        amount_add(&tally->overflow, one);
        return;
    }
    struct entry *entry = &histogram->entries.items[id];
    if (!entry->pending.samples)
        ARRAY_PUSH(histogram->changed, id);
    amount_add(&entry->pending, one);
}

bool histogram_publish(struct histogram *histogram, uint64_t now_ns)
{
    struct batch *next = queue_pop(&histogram->spare);
    if (!next)
        return false;
    struct batch *batch = histogram->filling;
    ARRAY_EACH(id, histogram->changed) {
        struct entry *entry = &histogram->entries.items[*id];
        ARRAY_PUSH(batch->counts, (struct batch_count){*id, entry->pending});
        entry->pending = (struct amount){0};
    }
    histogram->changed.count = 0;
    batch->end_ns = now_ns;
    queue_push(&histogram->published, batch);

    histogram->filling = next;
    next->restarts =
        atomic_exchange_explicit(&histogram->restart_requested, false, memory_order_relaxed) ||
        table_bytes(histogram) > histogram->budget_bytes / 8 * 3;
    if (next->restarts)
        clear_tables(histogram);
    measure(histogram);
    return true;
}

struct batch *histogram_take(struct histogram *histogram)
{
    return queue_pop(&histogram->published);
}

void histogram_release(struct histogram *histogram, struct batch *batch)
{
    /* Definitions come in bursts, and the memory of a burst need not stay. */
    if (batch_definition_bytes(batch) > IDLE_BATCH_BYTES)
        batch_free(batch);
    batch->frames.count = batch->stacks.count = batch->keys.count = 0;
    batch->counts.count = batch->tallies.count = 0;
    batch->lost_metadata = 0;
    queue_push(&histogram->spare, batch);
}

void histogram_request_restart(struct histogram *histogram)
{
    atomic_store_explicit(&histogram->restart_requested, true, memory_order_relaxed);
}
