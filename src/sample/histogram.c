#include "sample/histogram.h"

#include <sys/random.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/clock.h"
#include "base/pool.h"
#include "base/queue.h"
#include "base/table.h"
#include "base/text.h"

enum { BATCH_COUNT = 3, GROUP_SIZE = 24, CACHED_ENTRIES = 512, IDLE_BATCH_BYTES = 256 * 1024 };
enum { STORM_KEYS = 16384, STORM_TASKS = 256, URGENT_COUNTS = 65536 };

/* A stack is known by 128 bits of a hash with a random secret, so no program can aim at a
 * collision, and none will come by chance. Comparing its frames would wait for memory. */
struct fingerprint {
    uint64_t low, high;
};

struct known_stack {
    struct fingerprint key;
};

/* In whole words: a word that is stored in pieces and read back at once stalls the CPU. The
 * fingerprint of a sample's stack is added to the first two. */
struct key {
    uint64_t ip;
    uint64_t versions; /* of the user's mappings, and of the kernel's */
    uint64_t context;  /* the thread's name serial, the event and the mode */
    uint64_t labels;   /* their id, plus one */
};

/* A sample on its way in. Lookups in large tables wait for memory, so a group of samples goes
 * through each step together, and their waits overlap. */
struct arrival {
    struct key key; /* without the stack */
    struct fingerprint stack;
    uint64_t period;
    const uint64_t *callers;
    size_t caller_count;
    uint32_t key_hash;
    uint16_t event;
    uint32_t mode;
    bool late; /* the callers start with where a later interrupt came */
    struct sample_origin origin;
};

struct pending_values {
    uint32_t key; /* an entry */
    struct values values;
};

struct entry {
    struct key key;
    struct amount pending;
};

struct histogram {
    /* The writer's own. Stacks are looked up only for a new entry. */
    const struct task_history *history;
    size_t budget_bytes, used_bytes;
    struct pool labels, texts;
    TABLE(struct known_stack) stacks;
    TABLE(struct entry) entries;
    ARRAY(uint32_t) changed;
    TABLE(struct pending_values) values;
    struct batch *filling;
    uint16_t last_at[256]; /* by the low bits of an address: a guess at its entry */
    struct arrival arrivals[GROUP_SIZE];
    size_t arrival_count;
    uint64_t last_task_serials;
    bool has_new_module;
    uint64_t step_ns;      /* 0 if time is not kept */
    uint64_t run_begin_ns; /* the pending amounts are of this step and this CPU */
    uint32_t run_cpu;
    uint64_t most_frames;
    unsigned char secret[XXH3_SECRET_DEFAULT_SIZE];

    struct queue published, spare;
    atomic_bool restart_requested; /* carries no data, so it pairs with nothing */
    struct batch batches[BATCH_COUNT];
};

struct histogram *histogram_create(const struct task_history *history, size_t budget_bytes)
{
    struct histogram *histogram = memory_zeroed(1, sizeof *histogram);
    histogram->history = history;
    histogram->budget_bytes = budget_bytes;
    histogram->filling = &histogram->batches[0];
    /* The library's own secret stays if the system has no random numbers yet. */
    memcpy(histogram->secret, XXH3_kSecret, sizeof histogram->secret);
    (void)!getrandom(histogram->secret, sizeof histogram->secret, GRND_NONBLOCK);
    for (size_t i = 1; i < BATCH_COUNT; i++)
        queue_push(&histogram->spare, &histogram->batches[i]);
    return histogram;
}

void histogram_keep_time(struct histogram *histogram, uint64_t step_ns)
{
    histogram->step_ns = step_ns;
}

void histogram_limit_stacks(struct histogram *histogram, uint64_t most_frames)
{
    histogram->most_frames = most_frames;
}

uint64_t histogram_step_ns(const struct histogram *histogram)
{
    return histogram->step_ns;
}

static void batch_free(struct batch *batch)
{
    ARRAY_FREE(batch->frames);
    ARRAY_FREE(batch->stacks);
    ARRAY_FREE(batch->tasks);
    ARRAY_FREE(batch->label_sets);
    ARRAY_FREE(batch->labels);
    ARRAY_FREE(batch->texts);
    ARRAY_FREE(batch->runs);
    ARRAY_FREE(batch->values);
    ARRAY_FREE(batch->keys);
    ARRAY_FREE(batch->counts);
    ARRAY_FREE(batch->tallies);
    ARRAY_EACH(module, batch->released.list)
        module_free(*module);
    ARRAY_FREE(batch->released.list);
}

static size_t batch_definition_bytes(const struct batch *batch)
{
    return ARRAY_BYTES(batch->frames) + ARRAY_BYTES(batch->stacks) + ARRAY_BYTES(batch->tasks) +
           ARRAY_BYTES(batch->labels) + ARRAY_BYTES(batch->texts) + ARRAY_BYTES(batch->keys);
}

static void clear_tables(struct histogram *histogram)
{
    TABLE_FREE(histogram->stacks);
    pool_free(&histogram->labels);
    pool_free(&histogram->texts);
    TABLE_FREE(histogram->values);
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
    return TABLE_BYTES(histogram->stacks) + TABLE_BYTES(histogram->entries) +
           pool_bytes(&histogram->labels) + pool_bytes(&histogram->texts);
}

static void measure(struct histogram *histogram)
{
    const struct batch *batch = histogram->filling;
    histogram->used_bytes = table_bytes(histogram) + batch->frames.count * sizeof(struct frame) +
                            batch->tasks.count * sizeof(struct task) + batch->texts.count +
                            batch->labels.count * sizeof(struct label) +
                            batch->keys.count * sizeof(struct batch_key);
}

/* In a storm of short processes nearly every sample is a new key, and a large table would only
 * miss the cache. It starts over early then, and in the same memory, as fresh pages cost much. */
static bool is_in_storm(const struct histogram *histogram)
{
    const struct batch *batch = histogram->filling;
    uint64_t samples = 0;
    if (batch->keys.count < STORM_KEYS || batch->tasks.count < STORM_TASKS || batch->stacks.count)
        return false;
    ARRAY_EACH(tally, batch->tallies)
        samples += tally->received.samples;
    return batch->keys.count > samples / 4 * 3;
}

bool histogram_is_crowded(const struct histogram *histogram)
{
    return histogram->used_bytes > histogram->budget_bytes / 2 || is_in_storm(histogram);
}

bool histogram_is_urgent(const struct histogram *histogram)
{
    return histogram->has_new_module || histogram->filling->counts.count > URGENT_COUNTS ||
           histogram->filling->frames.count * sizeof(struct frame) > IDLE_BATCH_BYTES / 2 ||
           histogram_is_crowded(histogram);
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

void histogram_unwatched(struct histogram *histogram, const char *program)
{
    text_copy(histogram->filling->unwatched, sizeof histogram->filling->unwatched, program);
}

struct module_list *histogram_released_modules(struct histogram *histogram)
{
    return &histogram->filling->released;
}

static inline struct key with_stack(const struct arrival *arrival)
{
    struct key key = arrival->key;
    key.ip += arrival->stack.low;
    key.versions += arrival->stack.high;
    return key;
}

static void describe_module(struct histogram *histogram, const struct module *module)
{
    histogram->has_new_module |= !module->uses->described;
    module->uses->described = true;
}

static bool translate(struct histogram *histogram, const struct sample_origin *origin,
                      uint32_t mode, uint64_t address, struct frame *frame)
{
    bool mapped = task_history_translate(histogram->history, origin, mode, address, frame);
    if (frame->module)
        describe_module(histogram, frame->module);
    return mapped;
}

static void describe_stack(struct histogram *histogram, const struct arrival *arrival)
{
    const struct sample_origin *origin = &arrival->origin;
    const uint64_t *words = arrival->callers;
    uint32_t mode = arrival->mode;
    struct batch *batch = histogram->filling;
    size_t first = batch->frames.count;
    if (arrival->late)
        ARRAY_PUSH(batch->frames, (struct frame){NULL, MARK_LATE});
    /* The next address is where it ran, not where it returns to. */
    bool interrupted = mode == MODE_NAMED;
    uint64_t end = CHAIN_UNPROVEN;
    for (size_t i = 0; i < arrival->caller_count && words[i]; i++) {
        struct frame frame;
        if (chain_word_ends(words[i])) {
            end = words[i];
            mode = PERF_RECORD_MISC_USER;
        } else if (words[i] == CHAIN_GAP) {
            ARRAY_PUSH(batch->frames, (struct frame){NULL, MARK_TRUNCATED});
        } else if (words[i] >= (uint64_t)PERF_CONTEXT_MAX) {
            mode = chain_mode_of_mark(words[i]);
            interrupted = true;
        } else if (translate(histogram, origin, mode, words[i] - !interrupted, &frame)) {
            ARRAY_PUSH(batch->frames, frame);
            interrupted = mode == MODE_NAMED;
        } else if (mode == PERF_RECORD_MISC_USER) {
            break; /* that was no return address, so all that follows it is guesswork too */
        }
    }
    if (mode == PERF_RECORD_MISC_USER && end != CHAIN_WHOLE)
        ARRAY_PUSH(batch->frames,
                   (struct frame){NULL, end == CHAIN_CUT ? MARK_TRUNCATED : MARK_UNPROVEN});
    if (histogram->most_frames)
        batch->frames.count =
            MIN(batch->frames.count, first + arrival->late + histogram->most_frames - 1);
    ARRAY_PUSH(batch->stacks,
               (struct batch_stack){(uint32_t)first, (uint32_t)(batch->frames.count - first),
                                    origin->pid});
}

/* The same words are another stack under another tag. */
static __attribute__((noinline)) struct fingerprint
fingerprint_of(const struct histogram *histogram, const uint64_t *words, size_t count, uint64_t tag)
{
    XXH128_hash_t hash = XXH3_128bits_withSecret(words, count * sizeof *words, histogram->secret,
                                                 sizeof histogram->secret);
    return (struct fingerprint){hash.low64, hash.high64 + tag};
}

static inline void take_fingerprint(const struct histogram *histogram, struct arrival *arrival)
{
    uint64_t tag = (arrival->key.versions * 2 + (arrival->mode == PERF_RECORD_MISC_KERNEL)) * 2 +
                   arrival->late;
    arrival->stack = fingerprint_of(histogram, arrival->callers, arrival->caller_count, tag);
}

static bool has_room_for_stacks(const struct histogram *histogram)
{
    return histogram->used_bytes <= histogram->budget_bytes / 4 * 3;
}

static uint32_t intern_stack(struct histogram *histogram, const struct arrival *arrival)
{
    uint32_t id = TABLE_FIND(histogram->stacks, &arrival->stack);
    if (id != NO_ID || !has_room_for_stacks(histogram))
        return id;
    id = TABLE_ADD(histogram->stacks, &arrival->stack);
    describe_stack(histogram, arrival);
    measure(histogram);
    return id;
}

static uint64_t describe_text(struct batch *batch, const char *text)
{
    size_t at = batch->texts.count;
    ARRAY_APPEND(batch->texts, text, strlen(text) + 1);
    return at + 1;
}

/* Plus one; 0 if none have been added since `first`. */
static uint32_t end_label_set(struct batch *batch, size_t first)
{
    if (first == batch->labels.count)
        return 0;
    ARRAY_PUSH(batch->label_sets,
               (struct batch_labels){(uint32_t)first, (uint32_t)(batch->labels.count - first)});
    return (uint32_t)batch->label_sets.count;
}

/* A ring's samples come in runs of one thread. */
static uint32_t describe_task(struct histogram *histogram, const struct sample_origin *origin)
{
    struct batch *batch = histogram->filling;
    uint64_t serials = (uint64_t)origin->name_serial << 32 | origin->user_version;
    if (!batch->tasks.count || serials != histogram->last_task_serials) {
        struct whereabouts where = task_history_whereabouts(histogram->history, origin);
        size_t first = batch->labels.count;
        if (where.host)
            ARRAY_PUSH(batch->labels, (struct label){LABEL_HOST, describe_text(batch, where.host)});
        if (where.cgroup)
            ARRAY_PUSH(batch->labels,
                       (struct label){LABEL_CGROUP, describe_text(batch, where.cgroup)});
        ARRAY_PUSH(batch->tasks, (struct task){0});
        task_history_describe(histogram->history, origin, &ARRAY_LAST(batch->tasks));
        ARRAY_LAST(batch->tasks).labels = end_label_set(batch, first);
        histogram->last_task_serials = serials;
    }
    return (uint32_t)batch->tasks.count - 1;
}

/* Both ids are plus one. */
static uint32_t describe_labels(struct histogram *histogram, uint32_t id)
{
    struct batch *batch = histogram->filling;
    if (!id)
        return 0;
    const struct pool_entry *set = &histogram->labels.entries.items[id - 1];
    size_t first = batch->labels.count;
    ARRAY_APPEND(batch->labels, set->data, set->size / sizeof(struct label));
    for (struct label *label = batch->labels.items + first; label <= &ARRAY_LAST(batch->labels);
         label++)
        if (label_types[label->key].kind == LABEL_IS_TEXT)
            label->value =
                describe_text(batch, pool_string(&histogram->texts, (uint32_t)label->value - 1));
    return end_label_set(batch, first);
}

static __attribute__((noinline)) uint32_t add_entry(struct histogram *histogram,
                                                    const struct arrival *arrival)
{
    struct key key = with_stack(arrival);
    uint32_t stack = arrival->callers && histogram->used_bytes <= histogram->budget_bytes / 8 * 7
                         ? intern_stack(histogram, arrival)
                         : NO_ID;
    if (arrival->callers && stack == NO_ID) {
        key = arrival->key;
        uint32_t id = TABLE_FIND(histogram->entries, &key);
        if (id != NO_ID)
            return id;
    }
    if (histogram->used_bytes > histogram->budget_bytes)
        return NO_ID;
    struct batch_key described = {.stack = stack,
                                  .event = arrival->event,
                                  .kernel = arrival->mode == PERF_RECORD_MISC_KERNEL};
    described.labels = describe_labels(histogram, (uint32_t)key.labels);
    described.task = describe_task(histogram, &arrival->origin);
    translate(histogram, &arrival->origin, arrival->mode, arrival->key.ip, &described.leaf);
    ARRAY_PUSH(histogram->filling->keys, described);
    uint32_t id = TABLE_ADD(histogram->entries, &key);
    measure(histogram);
    return id;
}

/* Word by word, so that a key that was just computed stays in registers. */
static inline bool keys_are_equal(const struct key *other, struct key key)
{
    return !((other->ip ^ key.ip) | (other->versions ^ key.versions) |
             (other->context ^ key.context) | (other->labels ^ key.labels));
}

static inline uint32_t find_entry(const struct histogram *histogram, struct key key, uint32_t hash)
{
    uint32_t cursor = hash;
    for (uint32_t id; (id = index_next(&histogram->entries.index, hash, &cursor)) != NO_ID;) {
        if (keys_are_equal(&histogram->entries.items[id].key, key))
            return id;
    }
    return NO_ID;
}

static inline uint32_t hash_of(struct key key)
{
    return hash_bytes(&key, sizeof key, 0);
}

static inline void count_entry(struct histogram *histogram, uint32_t id, uint16_t event,
                               struct amount amount)
{
    struct tally *tally = event < histogram->filling->tallies.count
                              ? &histogram->filling->tallies.items[event]
                              : histogram_tally(histogram, event);
    amount_add(&tally->received, amount);
    if (id == NO_ID) {
        amount_add(&tally->overflow, amount);
        return;
    }
    struct entry *entry = &histogram->entries.items[id];
    if (amount_is_empty(entry->pending))
        ARRAY_PUSH(histogram->changed, id);
    amount_add(&entry->pending, amount);
}

static inline uint32_t entry_of_arrival(struct histogram *histogram, const struct arrival *arrival)
{
    uint32_t id = find_entry(histogram, with_stack(arrival), arrival->key_hash);
    return id == NO_ID ? add_entry(histogram, arrival) : id;
}

static void prefetch_entry(const struct histogram *histogram, const struct arrival *arrival)
{
    uint32_t id = index_guess(&histogram->entries.index, arrival->key_hash);
    if (id != NO_ID) {
        __builtin_prefetch(&histogram->entries.items[id].key);
        __builtin_prefetch(&histogram->entries.items[id].pending.period);
    }
}

void histogram_settle(struct histogram *histogram)
{
    size_t count = histogram->arrival_count;
    for (size_t i = 0; histogram->entries.count > CACHED_ENTRIES && i < count; i++)
        prefetch_entry(histogram, &histogram->arrivals[i]);
    for (struct arrival *each = histogram->arrivals; each < histogram->arrivals + count; each++)
        count_entry(histogram, entry_of_arrival(histogram, each), each->event,
                    (struct amount){1, each->period});
    histogram->arrival_count = 0;
}

/* Where the part of a chain starts that is in the sample's own mode, or else its length. */
static size_t find_own_part(const struct sample *sample)
{
    size_t at = 0;
    while (at < sample->chain_length && chain_mode_of_mark(sample->chain[at]) != sample->mode)
        at++;
    return at;
}

static inline __attribute__((always_inline)) void take_callers(const struct histogram *histogram,
                                                               const struct sample *sample,
                                                               struct arrival *arrival)
{
    const uint64_t *chain = sample->chain;
    /* A chain starts with the sample's own mode and IP, which the key has already. But after a
     * precise address, the thread may have gone on to another function, or into the kernel. */
    size_t own = sample->precise ? find_own_part(sample) : 0;
    bool has_start = own + 2 <= sample->chain_length &&
                     chain_mode_of_mark(chain[own]) == sample->mode &&
                     chain[own + 1] < (uint64_t)PERF_CONTEXT_MAX;
    arrival->late = has_start && sample->precise && chain[own + 1] != sample->ip;
    if (!has_start)
        own = chain[0] == sample->ip;
    else if (!arrival->late)
        own += 2;
    arrival->callers = chain + own;
    arrival->caller_count = sample->chain_length - own;
    take_fingerprint(histogram, arrival);
}

/* Plus one. */
static __attribute__((noinline)) uint32_t intern_labels(struct histogram *histogram,
                                                        struct labels labels)
{
    return pool_intern(&histogram->labels, 0, labels.items, labels.count * sizeof *labels.items) +
           1;
}

static void end_run(struct histogram *histogram)
{
    struct batch *batch = histogram->filling;
    size_t first = batch->counts.count;
    if (!histogram->changed.count)
        return;
    ARRAY_RESERVE(batch->counts, histogram->changed.count);
    ARRAY_EACH(id, histogram->changed) {
        struct entry *entry = &histogram->entries.items[*id];
        batch->counts.items[batch->counts.count++] = (struct batch_count){*id, entry->pending};
        entry->pending = (struct amount){0};
    }
    histogram->changed.count = 0;
    size_t first_values = batch->values.count;
    ARRAY_EACH(pending, histogram->values)
        ARRAY_PUSH(batch->values, (struct batch_values){pending->key, pending->values});
    if (histogram->values.count)
        TABLE_CLEAR(histogram->values);
    ARRAY_PUSH(batch->runs,
               (struct batch_run){histogram->run_begin_ns, histogram->run_cpu, (uint32_t)first,
                                  (uint32_t)batch->counts.count, (uint32_t)first_values,
                                  (uint32_t)batch->values.count});
}

/* A ring's samples are in order of time, so this is rare. While the reader takes no batch, the runs
 * cannot pile up for ever: the last then goes on, and its samples lose their time. */
static __attribute__((noinline)) void begin_run(struct histogram *histogram,
                                                const struct sample *sample)
{
    size_t bytes = histogram->filling->counts.count * sizeof(struct batch_count) +
                   histogram->filling->values.count * sizeof(struct batch_values);
    if (bytes > MAX(histogram->budget_bytes / 2, sizeof(struct batch_count) * 2 * URGENT_COUNTS))
        return;
    histogram_settle(histogram);
    end_run(histogram);
    histogram->run_begin_ns = time_range_around(sample->time, histogram->step_ns).begin_ns;
    histogram->run_cpu = sample->cpu;
}

/* It is all in the cache, so there is no wait to overlap, and hashing is most of the cost. */
static inline uint32_t find_in_small_table(struct histogram *histogram, struct key key)
{
    uint16_t *guess = &histogram->last_at[key.ip % COUNT_OF(histogram->last_at)];
    if (*guess < histogram->entries.count &&
        keys_are_equal(&histogram->entries.items[*guess].key, key))
        return *guess;
    uint32_t id = find_entry(histogram, key, hash_of(key));
    *guess = (uint16_t)id;
    return id;
}

/* Also begins the sample's run. */
static inline struct key key_of(struct histogram *histogram, const struct sample *sample,
                                const struct sample_origin *origin, struct labels labels)
{
    if (histogram->step_ns && (sample->time - histogram->run_begin_ns >= histogram->step_ns ||
                               sample->cpu != histogram->run_cpu))
        begin_run(histogram, sample);
    return (struct key){
        .ip = sample->ip,
        .versions = (uint64_t)origin->kernel_version << 32 | origin->user_version,
        .context =
            (uint64_t)origin->name_serial << 32 | (uint64_t)sample->event << 16 | sample->mode,
        .labels = labels.count ? intern_labels(histogram, labels) : 0,
    };
}

static inline void arrive(const struct histogram *histogram, struct arrival *arrival,
                          struct key key, const struct sample *sample,
                          const struct sample_origin *origin)
{
    arrival->key = key;
    arrival->period = sample->period;
    arrival->event = sample->event;
    arrival->mode = sample->mode;
    arrival->origin = *origin;
    arrival->callers = NULL;
    arrival->stack = (struct fingerprint){0};
    if (sample->chain_length)
        take_callers(histogram, sample, arrival);
    arrival->key_hash = hash_of(with_stack(arrival));
    index_prefetch(&histogram->entries.index, arrival->key_hash);
}

void histogram_add(struct histogram *histogram, const struct sample *sample,
                   const struct sample_origin *origin, struct labels labels)
{
    struct key key = key_of(histogram, sample, origin, labels);
    uint32_t id = !sample->chain_length && histogram->entries.count <= CACHED_ENTRIES
                      ? find_in_small_table(histogram, key)
                      : NO_ID;
    if (id != NO_ID) {
        count_entry(histogram, id, sample->event, (struct amount){1, sample->period});
        return;
    }
    arrive(histogram, &histogram->arrivals[histogram->arrival_count++], key, sample, origin);
    if (histogram->arrival_count == GROUP_SIZE)
        histogram_settle(histogram);
}

void histogram_add_counted(struct histogram *histogram, const struct sample *sample,
                           const struct sample_origin *origin, struct labels labels, uint64_t count,
                           const struct values *values)
{
    struct arrival arrival;
    if (!count && !sample->period && !values_has_any(values))
        return;
    arrive(histogram, &arrival, key_of(histogram, sample, origin, labels), sample, origin);
    uint32_t id = entry_of_arrival(histogram, &arrival);
    count_entry(histogram, id, sample->event, (struct amount){count, sample->period});
    if (id == NO_ID) {
        values_merge(&histogram_tally(histogram, sample->event)->overflow_values, values);
        return;
    }
    uint32_t pending = TABLE_INTERN(histogram->values, &id);
    values_merge(&histogram->values.items[pending].values, values);
}

uint32_t histogram_add_text(struct histogram *histogram, const char *text)
{
    return *text ? pool_intern_string(&histogram->texts, text) + 1 : 0;
}

uint32_t histogram_add_chain(struct histogram *histogram, const struct sample_origin *origin,
                             const uint64_t *chain, size_t length)
{
    struct arrival arrival = {.key.versions =
                                  (uint64_t)origin->kernel_version << 32 | origin->user_version,
                              .callers = chain,
                              .caller_count = length,
                              .mode = PERF_RECORD_MISC_USER,
                              .origin = *origin};
    take_fingerprint(histogram, &arrival);
    return intern_stack(histogram, &arrival) + 1;
}

uint32_t histogram_add_frame(struct histogram *histogram, struct frame frame, int32_t pid)
{
    const uint64_t words[] = {frame.module->serial, frame.offset};
    const uint64_t tag = UINT64_MAX; /* which no chain has */
    struct batch *batch = histogram->filling;
    struct fingerprint stack = fingerprint_of(histogram, words, COUNT_OF(words), tag);
    uint32_t id = TABLE_FIND(histogram->stacks, &stack);
    if (id != NO_ID || !has_room_for_stacks(histogram))
        return id + 1;
    describe_module(histogram, frame.module);
    ARRAY_PUSH(batch->stacks, (struct batch_stack){(uint32_t)batch->frames.count, 1, pid});
    ARRAY_PUSH(batch->frames, frame);
    return TABLE_ADD(histogram->stacks, &stack) + 1;
}

bool histogram_publish(struct histogram *histogram, uint64_t now_ns)
{
    struct batch *next = queue_pop(&histogram->spare);
    if (!next)
        return false;
    struct batch *batch = histogram->filling;
    end_run(histogram);
    batch->end_ns = now_ns;
    bool in_storm = batch->in_storm = is_in_storm(histogram);
    queue_push(&histogram->published, batch);

    histogram->filling = next;
    histogram->has_new_module = false;
    bool is_full = table_bytes(histogram) > histogram->budget_bytes / 8 * 3;
    next->restarts =
        atomic_exchange_explicit(&histogram->restart_requested, false, memory_order_relaxed) ||
        is_full || in_storm;
    if (in_storm && !is_full && !histogram->stacks.count)
        TABLE_CLEAR(histogram->entries);
    else if (next->restarts)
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
    if (!batch->in_storm && batch_definition_bytes(batch) > IDLE_BATCH_BYTES)
        batch_free(batch);
    batch->frames.count = batch->stacks.count = batch->tasks.count = batch->keys.count = 0;
    batch->label_sets.count = batch->labels.count = batch->texts.count = 0;
    batch->counts.count = batch->runs.count = batch->tallies.count = 0;
    batch->values.count = batch->lost_metadata = 0;
    batch->unwatched[0] = '\0';
    queue_push(&histogram->spare, batch);
}

void histogram_request_restart(struct histogram *histogram)
{
    atomic_store_explicit(&histogram->restart_requested, true, memory_order_relaxed);
}
