#include "query/row_paths.h"

#include "profile/inlining.h"
#include "query/traces.h"

struct distinct_stack {
    struct row_sample sample;
    struct amount amount;
};

struct search {
    struct profile *profile;
    const struct query *query;
    const struct result *result;
    struct row_paths *paths;
    uint32_t *last_stacks; /* by row, plus one, so that recursion counts once */
};

static uint32_t row_of(const struct search *search, struct row_sample sample)
{
    struct row_key key = grouping_key(&search->query->grouping, search->profile, sample);
    return TABLE_FIND(search->result->all, &key);
}

static struct row_sample sample_of(const struct search *search, uint32_t id)
{
    struct profile *profile = search->profile;
    struct site_key site = profile->store.sites.items[id].key;
    struct location *location = &profile->store.locations.items[site.location];
    bool by_line = grouping_needs(&search->query->grouping, NEEDS_LINES);
    return (struct row_sample){
        site.task, site.labels, names_resolve(profile->names, location),
        by_line ? inline_chain_at(profile->names, location).items->line : LINE_UNKNOWN, id};
}

static void add_path(const struct search *search, uint32_t stack, struct row_path path)
{
    if (path.row == NO_ID || search->last_stacks[path.row] == stack + 1)
        return;
    search->last_stacks[path.row] = stack + 1;
    ARRAY_PUSH(search->paths->list, path);
}

static void add_stack(const struct search *search, uint32_t id, struct distinct_stack stack,
                      bool downward)
{
    const struct pool_entry *entry = &search->paths->stacks.entries.items[id];
    const uint32_t *functions = entry->data;
    uint32_t length = (uint32_t)(entry->size / sizeof *functions);
    add_path(search, id, (struct row_path){(uint32_t)entry->tag, length, functions, stack.amount});
    for (uint32_t step = 0; search->query->children != CHILDREN_OFF && step < length; step++) {
        uint32_t at = downward ? length - 1 - step : step;
        stack.sample.function = functions[at];
        add_path(search, id,
                 (struct row_path){row_of(search, stack.sample), downward ? at + 1 : length - at,
                                   functions + (downward ? 0 : at), stack.amount});
    }
}

static int by_row(const void *left, const void *right)
{
    return COMPARE(((const struct row_path *)left)->row, ((const struct row_path *)right)->row);
}

void row_paths_collect(struct profile *profile, const struct query *query,
                       const struct result *result, bool downward, struct row_paths *paths)
{
    CLEANUP(traces_free) struct traces traces;
    AUTO_FREE uint32_t *last_stacks = memory_zeroed(result->all.count + 1, sizeof *last_stacks);
    struct search search = {profile, query, result, paths, last_stacks};
    ARRAY(struct distinct_stack) stacks = {0};
    *paths = (struct row_paths){0};
    traces_collect(profile, &query->selection, query->events[query->ranked], &traces);
    ARRAY_EACH(trace, traces.list) {
        struct row_sample sample = sample_of(&search, trace->site);
        uint32_t id =
            pool_intern(&paths->stacks, row_of(&search, sample), traces.frames.items + trace->first,
                        (trace->length - 1U) * sizeof(uint32_t));
        ARRAY_EXTEND(stacks, (size_t)id + 1);
        stacks.items[id].sample = sample;
        amount_add(&stacks.items[id].amount, trace->amount);
    }
    for (uint32_t id = 0; id < stacks.count; id++)
        add_stack(&search, id, stacks.items[id], downward);
    ARRAY_FREE(stacks);
    ARRAY_SORT(paths->list, by_row);
}

struct row_path *row_paths_of(const struct row_paths *paths, uint32_t row, size_t *count)
{
    size_t first = ARRAY_PARTITION(paths->list, path, path->row < row);
    *count = ARRAY_PARTITION(paths->list, path, path->row <= row) - first;
    return *count ? paths->list.items + first : NULL;
}

void row_paths_free(struct row_paths *paths)
{
    pool_free(&paths->stacks);
    ARRAY_FREE(paths->list);
}
