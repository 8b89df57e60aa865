#include "query/traces.h"

#include "base/pattern.h"
#include "profile/inlining.h"

/* Where the functions of a location, or the verdict on a site, were put when first needed. */
struct location_memo {
    uint32_t count;
    uint32_t first; /* in `expansions`; the function itself if there is one only */
};

struct site_memo {
    uint32_t command; /* 0 until it is known */
    enum verdict verdict;
};

struct collection {
    struct profile *profile;
    const struct selection *selection;
    struct traces *traces;
    struct location_memo *locations;
    struct site_memo *sites;
    ARRAY(uint32_t) expansions;
    bool skips_stackless;
    uint32_t no_stack; /* the location that stands for the callers of a sample without; or NO_ID */
};

static void collection_open(struct collection *collection, struct profile *profile,
                            const struct selection *selection, uint16_t event,
                            struct traces *traces)
{
    struct store *store = &profile->store;
    const struct frame mark = {NULL, MARK_NO_STACK};
    *collection = (struct collection){profile, selection, traces, .no_stack = NO_ID};
    if (profile->events.items[event].has_stacks)
        collection->no_stack = TABLE_INTERN(store->locations, &mark);
    collection->locations = memory_zeroed(store->locations.count, sizeof *collection->locations);
    collection->sites = memory_zeroed(store->sites.count, sizeof *collection->sites);
}

static void collection_close(struct collection *collection)
{
    free(collection->locations);
    free(collection->sites);
    ARRAY_FREE(collection->expansions);
}

static void study_location(struct collection *collection, uint32_t id)
{
    struct names *names = collection->profile->names;
    struct location *location = &collection->profile->store.locations.items[id];
    struct inline_chain chain = collection->selection->without_inlined
                                    ? (struct inline_chain){0}
                                    : inline_chain_at(names, location);
    if (chain.count <= 1) {
        collection->locations[id] = (struct location_memo){1, names_resolve(names, location)};
        return;
    }
    collection->locations[id] =
        (struct location_memo){(uint32_t)chain.count, (uint32_t)collection->expansions.count};
    for (size_t i = 0; i < chain.count; i++)
        ARRAY_PUSH(collection->expansions, chain.items[i].function);
}

static uint32_t *add_location(struct collection *collection, uint32_t id, uint32_t *out)
{
    const struct location_memo *memo = &collection->locations[id];
    if (!memo->count)
        study_location(collection, id);
    if (memo->count == 1)
        *out = memo->first;
    else if (collection->expansions.items)
        memcpy(out, collection->expansions.items + memo->first, memo->count * sizeof *out);
    return out + memo->count;
}

static const struct site_memo *study_site(struct collection *collection, uint32_t id)
{
    struct profile *profile = collection->profile;
    const struct site *site = &profile->store.sites.items[id];
    struct site_memo *memo = &collection->sites[id];
    if (!memo->command) {
        enum sort_key key = collection->selection->keeps_commands ? SORT_COMM : SORT_POOL;
        memo->command = FRAME_IS_COMMAND |
                        sort_keys[key].value(profile, (struct row_sample){.task = site->key.task});
        memo->verdict = selection_judge(collection->selection, profile, site);
    }
    return memo;
}

static void add_trace(void *context, uint32_t site_id, uint32_t stack_id, struct amount amount)
{
    enum { MOST_FRAMES = UINT16_MAX / DEEPEST_INLINING - 2 };
    struct collection *collection = context;
    struct traces *traces = collection->traces;
    const struct site *site = &collection->profile->store.sites.items[site_id];
    const struct site_memo *memo = study_site(collection, site_id);
    if (memo->verdict < SITE_OUTSIDE && stack_id == NO_ID && collection->skips_stackless) {
        traces->left_out_period += amount.period;
        return;
    }
    if (memo->verdict < SITE_OUTSIDE)
        amount_add(&traces->whole, amount);
    if (memo->verdict != SITE_SHOWN)
        return;
    struct stack stack = profile_stack(collection->profile, site, stack_id);
    stack.count = MIN(stack.count, MOST_FRAMES);
    if (stack_id == NO_ID) {
        stack = (struct stack){&collection->no_stack, collection->no_stack != NO_ID};
        traces->stackless_period += amount.period;
    } else if (stack_is_cut(&collection->profile->store, stack)) {
        traces->truncated_period += amount.period;
    }
    ARRAY_RESERVE(traces->frames, (stack.count + 2) * DEEPEST_INLINING);
    uint32_t *start = traces->frames.items + traces->frames.count;
    uint32_t *out = add_location(collection, site->key.location, start);
    uint8_t leaf = (uint8_t)(out - start - 1);
    const struct location_memo *locations = collection->locations;
    for (size_t i = 0; i < stack.count; i++) {
        struct location_memo known = locations[stack.locations[i]];
        if (__builtin_expect(known.count == 1, 1))
            *out++ = known.first;
        else
            out = add_location(collection, stack.locations[i], out);
    }
    *out++ = memo->command;
    ARRAY_PUSH(traces->list, (struct trace){(uint32_t)traces->frames.count, site_id,
                                            (uint16_t)(out - start), leaf, amount});
    traces->frames.count += (size_t)(out - start);
}

void traces_collect(struct profile *profile, const struct selection *selection, uint16_t event,
                    struct traces *traces)
{
    CLEANUP(collection_close) struct collection collection;
    collection_open(&collection, profile, selection, event, traces);
    *traces = (struct traces){0};
    collection.skips_stackless = selection->of_stacks_only;
    profile_each_stack(profile, selection->range, event, add_trace, &collection);
    if (!traces->left_out_period || !amount_is_empty(traces->whole))
        return;
    /* None has a stack, and their own functions are better than nothing. */
    traces->left_out_period = 0;
    collection.skips_stackless = false;
    profile_each_stack(profile, selection->range, event, add_trace, &collection);
}

static bool passes(const struct stack_filter *filter, const uint32_t *frames, size_t length)
{
    bool passed = !filter->through;
    for (size_t i = 0; !passed && i < length; i++)
        passed = frames[i] == filter->through - 1;
    passed &= filter->path_length <= length;
    for (size_t i = 0; passed && i < filter->path_length; i++)
        passed = frames[filter->inverted ? i : length - 1 - i] == filter->path[i];
    return passed;
}

struct restriction {
    struct collection collection;
    const struct stack_filter *filter;
    struct pattern search;
    ARRAY(int8_t) matches; /* by function: 1, -1, or 0 until it has been looked at */
};

static bool frame_matches(struct restriction *restriction, uint32_t frame)
{
    struct profile *profile = restriction->collection.profile;
    const struct pattern *search = &restriction->search;
    if (frame & FRAME_IS_COMMAND)
        return false;
    ARRAY_EXTEND(restriction->matches, (size_t)frame + 1);
    int8_t *known = &restriction->matches.items[frame];
    if (!*known)
        *known = pattern_matches(search, trace_frame_name(profile, frame)) ||
                         pattern_matches(search, names_object(profile->names, frame))
                     ? 1
                     : -1;
    return *known > 0;
}

static bool stays(struct restriction *restriction, uint32_t site, uint32_t stack)
{
    struct traces *one = restriction->collection.traces;
    one->list.count = one->frames.count = 0;
    add_trace(&restriction->collection, site, stack, (struct amount){0});
    if (!one->list.count) /* what the selection hides is still part of the whole */
        return true;
    const struct store *store = &restriction->collection.profile->store;
    const char *comm = store->tasks.items[store->sites.items[site].key.task].key.comm;
    bool found = !restriction->filter->search || pattern_matches(&restriction->search, comm);
    for (size_t i = 0; !found && i < one->frames.count; i++)
        found = frame_matches(restriction, one->frames.items[i]);
    return found && passes(restriction->filter, one->frames.items, one->frames.count);
}

void traces_restrict(struct profile *profile, const struct selection *selection, uint16_t event,
                     const struct stack_filter *filter)
{
    struct store *store = &profile->store;
    CLEANUP(traces_free) struct traces one = {0};
    AUTO_FREE struct amount *kept = memory_zeroed(store->sites.count, sizeof *kept);
    struct restriction restriction = {.filter = filter};
    profile_join_subset(profile, event);
    collection_open(&restriction.collection, profile, selection, event, &one);
    pattern_open(&restriction.search, filter->search);
    ARRAY_EACH(cell, store->cells) {
        struct site *site = &store->sites.items[cell->key.site];
        if (site->key.event != event || amount_is_empty(cell->total))
            continue;
        site->total.samples -= cell->total.samples;
        site->total.period -= cell->total.period;
        if (!stays(&restriction, cell->key.site, cell->key.stack))
            cell->total = (struct amount){0};
        amount_add(&kept[cell->key.site], cell->total);
    }
    /* What is left in a site has no stack. */
    for (uint32_t id = 0; id < store->sites.count; id++) {
        struct site *site = &store->sites.items[id];
        if (site->key.event != event)
            continue;
        if (amount_is_empty(site->total) || !stays(&restriction, id, NO_ID))
            site->total = (struct amount){0};
        amount_add(&site->total, kept[id]);
    }
    if (profile->events.items[event].role ==
        ROLE_HEAP) /* which is read from the steps, if there are any */
        timeline_clear(&profile->timeline);
    collection_close(&restriction.collection);
    pattern_close(&restriction.search);
    ARRAY_FREE(restriction.matches);
}

void traces_free(struct traces *traces)
{
    ARRAY_FREE(traces->list);
    ARRAY_FREE(traces->frames);
}

const char *trace_frame_name(struct profile *profile, uint32_t frame)
{
    return frame & FRAME_IS_COMMAND
               ? pool_string(&profile->names->strings, frame & ~FRAME_IS_COMMAND)
               : names_symbol(profile->names, frame);
}

const struct function *trace_frame_function(const struct profile *profile, uint32_t frame)
{
    return frame & FRAME_IS_COMMAND ? NULL : &profile->names->functions.items[frame];
}
