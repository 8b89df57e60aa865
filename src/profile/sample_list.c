#include "profile/sample_list.h"

#include "maps/data_space.h"

struct arrival {
    struct sample_list *list;
    const struct task_history *history;
    const struct sample_origin *origin;
};

static uint32_t add_frame(const struct arrival *arrival, struct frame frame, uint64_t address,
                          bool is_past)
{
    struct sample_list *list = arrival->list;
    struct store *store = &list->profile->store;
    struct symbolizer *symbolizer = list->profile->names->symbolizer;
    size_t known = store->locations.count;
    struct listed_frame_key key = {address, TABLE_INTERN(store->locations, &frame), is_past};
    if (store->locations.count != known)
        symbolizer_request(symbolizer, frame.module, arrival->origin->pid);
    return TABLE_INTERN(list->frames, &key);
}

static uint32_t add_code(const struct arrival *arrival, uint32_t mode, uint64_t address,
                         bool is_past)
{
    struct frame frame;
    task_history_translate(arrival->history, arrival->origin, mode, address - is_past, &frame);
    return add_frame(arrival, frame,
                     mode == MODE_NAMED ? 0
                     : frame.module->identity.kind == MODULE_FILE ||
                             frame.module->identity.kind == MODULE_VDSO
                         ? frame.offset + is_past
                         : address,
                     is_past);
}

/* As perf has them, a stack that was unwound is of calls, and any other of return addresses. */
static struct stack translate(const struct arrival *arrival, uint32_t mode, const uint64_t *words,
                              size_t count)
{
    uint32_t *frames = arena_allocate(&arrival->list->arena, (count + 1) * sizeof *frames);
    bool is_unwound = count && chain_word_ends(words[count - 1]);
    bool is_return = mode != MODE_NAMED;
    size_t length = 0;
    for (const uint64_t *word = words; word < words + count; word++) {
        if (*word < (uint64_t)PERF_CONTEXT_MAX) {
            bool is_call = is_return && is_unwound && mode == PERF_RECORD_MISC_USER;
            frames[length++] = add_code(arrival, mode, *word - is_call, is_return && !is_call);
            is_return = mode != MODE_NAMED;
        } else if (*word != CHAIN_GAP) {
            mode = chain_mode_of_mark(*word);
            is_return = false;
        }
    }
    return (struct stack){frames, length};
}

static void add_chain(const struct arrival *arrival, const struct sample *sample,
                      struct listed_sample *listed)
{
    struct sample_list *list = arrival->list;
    const uint64_t *word = sample->chain;
    const uint64_t *end = word + sample->chain_length;
    uint32_t mode = sample->mode;
    for (; word < end && *word >= (uint64_t)PERF_CONTEXT_MAX; word++)
        mode = chain_mode_of_mark(*word);
    if (word == end)
        return;
    listed->leaf = *word == sample->ip && mode == sample->mode
                       ? listed->own
                       : add_code(arrival, mode, *word, false);
    size_t count = (size_t)(end - ++word);
    uint64_t versions =
        (uint64_t)arrival->origin->kernel_version << 32 | arrival->origin->user_version;
    listed->callers = pool_intern(&list->chains, versions * 8 + mode, word, count * sizeof *word);
    if (listed->callers == list->stacks.count)
        ARRAY_PUSH(list->stacks, translate(arrival, mode, word, count));
}

static const struct listed_extras *add_extras(const struct arrival *arrival,
                                              const struct sample *sample)
{
    struct arena *arena = &arrival->list->arena;
    struct listed_extras extras = {.data = NO_ID};
    if (sample->extras & HAS_ADDRESS) {
        struct frame data = data_space_find(arrival->origin, sample->address, sample->time);
        extras.address = sample->address;
        extras.data = data.module ? add_frame(arrival, data, 0, false) : NO_ID;
    }
    if (sample->extras & HAS_LATENCY)
        extras.latency = sample->latency;
    if (sample->extras & HAS_BRANCHES && sample->branch_count) {
        extras.branch_count = sample->branch_count;
        extras.branches =
            arena_copy(arena, sample->branches, sample->branch_count * sizeof *sample->branches);
    }
    if (sample->raw)
        extras.raw = arena_copy(arena, sample->raw, sizeof *sample->raw + *sample->raw);
    return arena_copy(arena, &extras, sizeof extras);
}

static void take(struct sample_listener *listener, const struct task_history *history,
                 const struct sample *sample, const struct sample_origin *origin)
{
    struct sample_list *list = (struct sample_list *)listener;
    struct store *store = &list->profile->store;
    const struct arrival arrival = {list, history, origin};
    struct listed_sample listed = {sample->time,       sample->period, sample->ip,
                                   .cpu = sample->cpu, .leaf = NO_ID,  .callers = NO_ID};
    struct task task;
    listed.own = add_code(&arrival, sample->mode, sample->ip, false);
    task_history_describe(history, origin, &task);
    listed.site = store_site(
        store, &task, store->locations.items[list->frames.items[listed.own].key.location].key,
        (struct site_key){
            .labels = store_add_labels(
                store, (struct labels){&(struct label){LABEL_CPU_PLUS_ONE, sample->cpu + 1},
                                       sample->cpu < MAX_CPUS}),
            .event = sample->event,
            .kernel = sample->mode == PERF_RECORD_MISC_KERNEL});
    if (sample->chain_length)
        add_chain(&arrival, sample, &listed);
    if (sample->extras || sample->raw)
        listed.extras = add_extras(&arrival, sample);
    ARRAY_PUSH(list->samples, listed);
}

void sample_list_open(struct sample_list *list, struct profile *profile)
{
    *list = (struct sample_list){{take}, .profile = profile};
}

static int earliest_first(const void *left, const void *right)
{
    const struct listed_sample *one = left;
    const struct listed_sample *other = right;
    return one->time_ns != other->time_ns ? COMPARE(one->time_ns, other->time_ns)
                                          : COMPARE(one->site, other->site);
}

void sample_list_sort(struct sample_list *list)
{
    size_t sorted = 1;
    while (sorted < list->samples.count &&
           list->samples.items[sorted - 1].time_ns <= list->samples.items[sorted].time_ns)
        sorted++;
    if (sorted < list->samples.count)
        ARRAY_SORT(list->samples, earliest_first);
}

void sample_list_close(struct sample_list *list)
{
    ARRAY_FREE(list->samples);
    TABLE_FREE(list->frames);
    pool_free(&list->chains);
    ARRAY_FREE(list->stacks);
    arena_free(&list->arena);
}
