#include "profile/profile.h"

#include <malloc.h>

#include "base/text.h"
#include "profile/fold.h"

enum { AHEAD = 8 }; /* how far to prefetch */

bool profile_open(struct profile *profile, const struct symbol_sources *sources,
                  struct error *error)
{
    return names_open(&profile->names, sources, error);
}

void profile_close(struct profile *profile)
{
    names_close(&profile->names);
    store_free(&profile->store);
    ARRAY_FREE(profile->events);
    ARRAY_FREE(profile->stack_ids);
    ARRAY_FREE(profile->key_ids);
}

void profile_describe_event(struct profile_event *event, const struct perf_event_attr *attr)
{
    event->role = event_role(attr);
    event->excludes_user = attr->exclude_user;
    event->excludes_kernel = attr->exclude_kernel;
    event->hardware = attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
    event->precision = attr->precise_ip;
    event->skids = event->role == ROLE_CLOCK || (event->hardware && attr->precise_ip < 2);
}

uint16_t profile_add_event(struct profile *profile, const char *name,
                           const struct perf_event_attr *attr)
{
    struct profile_event event = {.since_ns = profile->end_ns};
    profile_describe_event(&event, attr);
    text_copy(event.name, sizeof event.name, name);
    ARRAY_PUSH(profile->events, event);
    return (uint16_t)(profile->events.count - 1);
}

void profile_zero(struct profile *profile, uint64_t now_ns)
{
    struct store *store = &profile->store;
    ARRAY_EACH(site, store->sites)
        site->sum = (struct sum){0};
    ARRAY_EACH(cell, store->cells)
        cell->sum = (struct sum){0};
    while (store->slices.count)
        store_drop_oldest_slice(store);
    if (profile->slice_ns)
        store_open_slice(store, now_ns);
    ARRAY_EACH(event, profile->events) {
        event->total = (struct amount){0};
        event->unscaled_period = event->counted = 0;
        event->turns = (struct turns){0};
        event->lost = event->throttled = event->overflow = 0;
        event->since_ns = now_ns;
    }
    profile->lost_metadata = 0;
    profile->begin_ns = profile->end_ns = now_ns;
}

static void define_stacks(struct profile *profile, const struct batch *batch)
{
    struct store *store = &profile->store;
    ARRAY(uint32_t) locations = {0};
    ARRAY_EACH(stack, batch->stacks) {
        locations.count = 0;
        for (size_t i = 0; i < stack->frame_count; i++) {
            const struct frame *frame = &batch->frames.items[stack->first_frame + i];
            uint32_t id = TABLE_FIND(store->locations, frame);
            if (id == NO_ID) {
                id = TABLE_ADD(store->locations, frame);
                if (frame->module)
                    symbolizer_request(profile->names.symbolizer, frame->module, stack->pid);
            }
            ARRAY_PUSH(locations, id);
        }
        uint32_t id =
            pool_intern(&store->stacks, 0, locations.items, locations.count * sizeof(uint32_t));
        ARRAY_PUSH(profile->stack_ids, id);
    }
    ARRAY_FREE(locations);
}

static void define_keys(struct profile *profile, const struct batch *batch)
{
    struct store *store = &profile->store;
    ARRAY_EACH(key, batch->keys) {
        symbolizer_request(profile->names.symbolizer, key->leaf.module, key->task.pid);
        struct site_key site = {.event = key->event, .cpu = key->cpu, .kernel = key->kernel};
        struct cell_key cell = {store_site(store, &key->task, key->leaf, site),
                                key->stack == NO_ID ? NO_ID : profile->stack_ids.items[key->stack]};
        uint32_t id = cell.stack == NO_ID ? NO_ID : TABLE_INTERN(store->cells, &cell);
        ARRAY_PUSH(profile->key_ids, (struct key_ids){cell.site, id});
    }
}

static void add_scaled(struct profile *profile, const struct batch *batch, struct key_ids ids,
                       struct amount amount)
{
    uint16_t id = profile->store.sites.items[ids.site].key.event;
    struct profile_event *event = &profile->events.items[id];
    double share = batch->tallies.items[id].running_share;
    event->unscaled_period += amount.period;
    if (share > 1e-6 && share < 1)
        amount.period = (uint64_t)(scale_by_share((double)amount.period, share) + 0.5);
    amount_add(&event->total, amount);
    store_add(&profile->store, ids.site, ids.cell, amount);
}

static void add_counts(struct profile *profile, const struct batch *batch)
{
    /* Counts come in no order, so each would wait for memory twice. */
    const struct batch_count *counts = batch->counts.items;
    const struct key_ids *ids = profile->key_ids.items;
    for (size_t i = 0; i < batch->counts.count; i++) {
        if (i + AHEAD + AHEAD < batch->counts.count) {
            uint32_t cell = ids[counts[i + AHEAD].key].cell;
            __builtin_prefetch(&ids[counts[i + AHEAD + AHEAD].key]);
            if (cell != NO_ID)
                __builtin_prefetch(&profile->store.cells.items[cell].sum);
        }
        add_scaled(profile, batch, ids[counts[i].key], counts[i].amount);
    }
}

static void add_tallies(struct profile *profile, const struct batch *batch)
{
    for (size_t id = 0; id < MIN(batch->tallies.count, profile->events.count); id++) {
        const struct tally *tally = &batch->tallies.items[id];
        struct profile_event *event = &profile->events.items[id];
        event->lost += tally->lost;
        event->throttled += tally->throttled;
        event->overflow += tally->overflow.samples;
        event->counted += tally->counted;
        turns_add(&event->turns, tally->turns);
        if (tally->delivery != DELIVERY_UNKNOWN)
            event->delivery = tally->delivery;
        event->silent = event->delivery == DELIVERY_SILENT ||
                        (event->silent && event->delivery != DELIVERY_WORKS);
        if (tally->running_share > 0)
            event->never_ran = tally->running_share < 1e-6 && !event->total.samples;
        if (tally->overflow.samples)
            add_scaled(profile, batch,
                       (struct key_ids){store_overflow_site(&profile->store, (uint16_t)id), NO_ID},
                       tally->overflow);
    }
    profile->lost_metadata += batch->lost_metadata;
    if (batch->unwatched[0])
        text_copy(profile->unwatched, sizeof profile->unwatched, batch->unwatched);
}

static void fold(struct profile *profile, struct histogram *histogram)
{
    CLEANUP(renumbering_free) struct renumbering numbers;
    store_fold(&profile->store, profile->budget_bytes / 2, &numbers);
    ARRAY_EACH(id, profile->stack_ids)
        *id = *id == NO_ID ? NO_ID : numbers.stacks[*id];
    ARRAY_EACH(ids, profile->key_ids) {
        ids->site = numbers.sites[ids->site];
        ids->cell = ids->cell == NO_ID ? NO_ID : numbers.cells[ids->cell];
    }
    profile->folds++;
    malloc_trim(0); /* the old store lay scattered among what stays */
    /* Else a folded stack that turns hot would go on counting as a leaf. */
    histogram_request_restart(histogram);
}

static bool advance_time(struct profile *profile, uint64_t now_ns)
{
    struct store *store = &profile->store;
    profile->end_ns = MAX(profile->end_ns, now_ns);
    if (!store->slices.count)
        return false;
    struct slice *open = &ARRAY_LAST(store->slices);
    open->end_ns = profile->end_ns;
    /* Batches come a little early or late, and a slice should not wait for one more. */
    if (open->end_ns - open->begin_ns < profile->slice_ns - profile->slice_ns / 10)
        return false;
    store_open_slice(store, profile->end_ns);
    size_t stale = profile_first_recent_slice(profile);
    for (size_t i = 0; i < stale; i++)
        ARRAY_FREE(store->slices.items[i].cells.list);
    for (; stale && (store->slices.count > TREND_SLICES + 1 ||
                     store_slice_bytes(store) > profile->budget_bytes / 4);
         stale--)
        store_drop_oldest_slice(store);
    return true;
}

bool profile_absorb(struct profile *profile, struct histogram *histogram)
{
    bool completed = false;
    for (struct batch *batch; (batch = histogram_take(histogram));) {
        if (batch->restarts)
            profile->stack_ids.count = profile->key_ids.count = 0;
        define_stacks(profile, batch);
        define_keys(profile, batch);
        add_counts(profile, batch);
        add_tallies(profile, batch);
        completed |= advance_time(profile, batch->end_ns);
        histogram_release(histogram, batch);
        if (store_bytes(&profile->store) > profile->budget_bytes)
            fold(profile, histogram);
    }
    return completed;
}

size_t profile_first_recent_slice(const struct profile *profile)
{
    const struct store *store = &profile->store;
    if (store->slices.count < 2)
        return 0;
    size_t first = store->slices.count - 2;
    uint64_t end_ns = store->slices.items[first].end_ns;
    while (first && end_ns - store->slices.items[first].begin_ns + profile->slice_ns / 2 <
                        profile->recent_ns)
        first--;
    return first;
}

static bool uses_slices(const struct profile *profile, enum window window)
{
    return window == WINDOW_RECENT && profile->store.slices.count;
}

uint64_t profile_window_begin_ns(const struct profile *profile, enum window window)
{
    return uses_slices(profile, window)
               ? profile->store.slices.items[profile_first_recent_slice(profile)].begin_ns
               : profile->begin_ns;
}

double profile_running_share(const struct profile_event *event)
{
    return event->never_ran ? 0 : turns_rough_share(event->turns);
}

bool profile_running_is_known(const struct profile_event *event)
{
    return !event->hardware || event->turns.enabled_ns;
}

static bool in_one_function(struct names *names, struct location *one, struct location *other)
{
    enum { NEAR_BYTES = 256 };
    if (!one->key.module || one->key.module != other->key.module)
        return false;
    uint32_t function = names_resolve(names, one);
    uint64_t distance =
        MAX(one->key.offset, other->key.offset) - MIN(one->key.offset, other->key.offset);
    return function == names_resolve(names, other) ||
           (!names->functions.items[function].named && distance < NEAR_BYTES);
}

/* The stack starts where the interrupt found the thread. If that is in the sampled function, or in
 * one that it has called since, the callers come after it. If not, the function has returned, and
 * the whole stack is its callers. */
static struct stack from_sampled_function(struct profile *profile, const struct site *site,
                                          struct stack late)
{
    enum { MOST_CALLS_SINCE = 4 };
    struct location *locations = profile->store.locations.items;
    for (size_t i = 0; i < MIN(late.count, MOST_CALLS_SINCE); i++)
        if (in_one_function(&profile->names, &locations[site->key.location],
                            &locations[late.locations[i]]))
            return (struct stack){late.locations + i + 1, late.count - i - 1};
    return late;
}

struct stack profile_stack(struct profile *profile, const struct site *site, uint32_t id)
{
    enum { ROOT_DEPTH = 3 };
    struct stack stack = store_stack(&profile->store, id);
    struct location *locations = profile->store.locations.items;
    const struct frame *first = stack.count ? &locations[stack.locations[0]].key : NULL;
    if (first && !first->module && first->offset == MARK_LATE)
        stack = from_sampled_function(profile, site,
                                      (struct stack){stack.locations + 1, stack.count - 1});
    struct frame last =
        stack.count ? locations[stack.locations[stack.count - 1]].key : (struct frame){0};
    if (last.module || last.offset != MARK_UNPROVEN)
        return stack;
    for (size_t depth = 1; depth <= MIN(stack.count, ROOT_DEPTH); depth++) {
        uint32_t location =
            depth < stack.count ? stack.locations[stack.count - 1 - depth] : site->key.location;
        uint32_t index = names_resolve(&profile->names, &locations[location]);
        const struct function *function = &profile->names.functions.items[index];
        /* One with no name counts only as the very last, and as a caller. */
        if (function->can_be_root && (function->named || (depth == 1 && stack.count > 1)))
            return (struct stack){stack.locations, stack.count - 1};
    }
    return stack;
}

void profile_each_site(const struct profile *profile, enum window window, site_visitor *visit,
                       void *context)
{
    const struct store *store = &profile->store;
    if (!uses_slices(profile, window)) {
        for (uint32_t id = 0; id < store->sites.count; id++)
            if (store->sites.items[id].sum.total.samples)
                visit(context, id, store->sites.items[id].sum.total);
        return;
    }
    for (size_t i = profile_first_recent_slice(profile); i < store->slices.count; i++) {
        ARRAY_EACH(delta, store->slices.items[i].sites.list)
            visit(context, delta->id, (struct amount){delta->samples, delta->period});
    }
}

/* Cells are visited in groups, so that the cache misses on their stacks overlap. */
enum { CELLS_AT_ONCE = 32 };

struct stack_walk {
    const struct store *store;
    uint16_t event;
    struct amount *stackless; /* by site */
    stack_visitor *visit;
    void *context;
    size_t count;
    struct {
        struct cell_key key;
        struct amount amount;
    } group[CELLS_AT_ONCE];
};

static void credit_site(void *context, uint32_t site, struct amount amount)
{
    const struct stack_walk *walk = context;
    if (walk->store->sites.items[site].key.event == walk->event)
        amount_add(&walk->stackless[site], amount);
}

static void visit_group(struct stack_walk *walk)
{
    enum { IDS_IN_A_LINE = 16 };
    for (size_t i = 0; i < walk->count; i++) {
        struct stack stack = store_stack(walk->store, walk->group[i].key.stack);
        for (size_t at = 0; stack.count && at < stack.count + IDS_IN_A_LINE; at += IDS_IN_A_LINE)
            __builtin_prefetch(stack.locations + MIN(at, stack.count - 1));
    }
    for (size_t i = 0; i < walk->count; i++)
        walk->visit(walk->context, walk->group[i].key.site, walk->group[i].key.stack,
                    walk->group[i].amount);
    walk->count = 0;
}

static void visit_cell(struct stack_walk *walk, uint32_t cell, struct amount amount)
{
    struct cell_key key = walk->store->cells.items[cell].key;
    if (!amount.samples || walk->store->sites.items[key.site].key.event != walk->event)
        return;
    walk->stackless[key.site].samples -= amount.samples;
    walk->stackless[key.site].period -= amount.period;
    if (key.stack != NO_ID)
        __builtin_prefetch(&walk->store->stacks.entries.items[key.stack]);
    walk->group[walk->count].key = key;
    walk->group[walk->count++].amount = amount;
    if (walk->count == CELLS_AT_ONCE)
        visit_group(walk);
}

void profile_each_stack(const struct profile *profile, enum window window, uint16_t event,
                        stack_visitor *visit, void *context)
{
    const struct store *store = &profile->store;
    AUTO_FREE struct amount *stackless = memory_zeroed(store->sites.count, sizeof *stackless);
    struct stack_walk walk = {store, event, stackless, visit, context, .count = 0};
    profile_each_site(profile, window, credit_site, &walk);
    if (uses_slices(profile, window)) {
        for (size_t i = profile_first_recent_slice(profile); i < store->slices.count; i++) {
            ARRAY_EACH(delta, store->slices.items[i].cells.list)
                visit_cell(&walk, delta->id, (struct amount){delta->samples, delta->period});
        }
    } else {
        for (uint32_t id = 0; id < store->cells.count; id++)
            visit_cell(&walk, id, store->cells.items[id].sum.total);
    }
    visit_group(&walk);
    for (uint32_t site = 0; site < store->sites.count; site++)
        if (stackless[site].samples)
            visit(context, site, NO_ID, stackless[site]);
}
