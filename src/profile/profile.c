#include "profile/profile.h"

#include <malloc.h>

#include "base/text.h"
#include "profile/fold.h"

enum { AHEAD = 8 }; /* how far to prefetch */

void profile_open(struct profile *profile, struct names *names)
{
    profile->names = names;
    ARRAY_PUSH(names->stores, &profile->store);
}

void profile_copy(struct profile *to, const struct profile *from)
{
    *to = *from;
    memset(&to->events, 0, sizeof to->events);
    memset(&to->stack_ids, 0, sizeof to->stack_ids);
    memset(&to->key_ids, 0, sizeof to->key_ids);
    ARRAY_APPEND(to->events, from->events.items, from->events.count);
    ARRAY_APPEND(to->stack_ids, from->stack_ids.items, from->stack_ids.count);
    ARRAY_APPEND(to->key_ids, from->key_ids.items, from->key_ids.count);
    store_copy(&to->store, &from->store);
    profile_open(to, from->names);
}

void profile_close(struct profile *profile)
{
    for (size_t i = profile->names ? profile->names->stores.count : 0; i-- > 0;)
        if (profile->names->stores.items[i] == &profile->store)
            ARRAY_REMOVE(profile->names->stores, i, 1);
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
                    symbolizer_request(profile->names->symbolizer, frame->module, stack->pid);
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
        const struct task *task = &batch->tasks.items[key->task];
        symbolizer_request(profile->names->symbolizer, key->leaf.module, task->pid);
        struct site_key site = {.event = key->event, .kernel = key->kernel};
        struct cell_key cell = {store_site(store, task, key->leaf, &key->attributes, site),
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
    share = share > 0 ? share : event->last_share;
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
        if (tally->running_share > 0) {
            event->last_share = tally->running_share;
            event->never_ran = tally->running_share < 1e-6 && !event->total.samples;
        }
        if (tally->overflow.samples)
            add_scaled(profile, batch,
                       (struct key_ids){store_overflow_site(&profile->store, (uint16_t)id), NO_ID},
                       tally->overflow);
    }
    profile->lost_metadata += batch->lost_metadata;
    if (batch->unwatched[0])
        text_copy(profile->unwatched, sizeof profile->unwatched, batch->unwatched);
}

static size_t budget_with_names(const struct profile *profile)
{
    return profile->budget_bytes + profile->budget_bytes / 4;
}

static bool is_over_budget(const struct profile *profile)
{
    size_t stored = store_bytes(&profile->store);
    size_t named = names_bytes(profile->names);
    /* Names that the last sweep had to keep are no reason to try again. */
    return stored > profile->budget_bytes ||
           (stored + named > budget_with_names(profile) &&
            named > profile->names->swept_bytes + profile->budget_bytes / 8);
}

static void fold(struct profile *profile, struct histogram *histogram)
{
    CLEANUP(renumbering_free) struct renumbering numbers;
    /* Names take room in proportion to the store, so both come down to half of what they may have.
     */
    double stored = (double)store_bytes(&profile->store);
    double share =
        (double)budget_with_names(profile) / (stored + (double)names_bytes(profile->names));
    store_fold(&profile->store, MIN(profile->budget_bytes, (size_t)(stored * share)) / 2, &numbers);
    ARRAY_EACH(id, profile->stack_ids)
        *id = *id == NO_ID ? NO_ID : numbers.stacks[*id];
    ARRAY_EACH(ids, profile->key_ids) {
        ids->site = numbers.sites[ids->site];
        ids->cell = ids->cell == NO_ID ? NO_ID : numbers.cells[ids->cell];
    }
    profile->folds++;
    names_sweep(profile->names);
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
        ARRAY_EACH(module, batch->released.list)
            symbolizer_adopt(profile->names->symbolizer, *module);
        batch->released.list.count = 0;
        histogram_release(histogram, batch);
        if (is_over_budget(profile))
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

bool profile_uses_slices(const struct profile *profile, enum window window)
{
    return window == WINDOW_RECENT && profile->store.slices.count;
}

uint64_t profile_window_begin_ns(const struct profile *profile, enum window window)
{
    return profile_uses_slices(profile, window)
               ? profile->store.slices.items[profile_first_recent_slice(profile)].begin_ns
               : profile->begin_ns;
}

void profile_keep_window(struct profile *profile, enum window window)
{
    struct store *store = &profile->store;
    if (!profile_uses_slices(profile, window))
        return;
    profile->begin_ns = profile_window_begin_ns(profile, window);
    ARRAY_EACH(site, store->sites)
        site->sum.total = (struct amount){0};
    ARRAY_EACH(cell, store->cells)
        cell->sum.total = (struct amount){0};
    for (size_t i = profile_first_recent_slice(profile); i < store->slices.count; i++) {
        ARRAY_EACH(delta, store->slices.items[i].sites.list)
            amount_add(&store->sites.items[delta->id].sum.total,
                       (struct amount){delta->samples, delta->period});
        ARRAY_EACH(delta, store->slices.items[i].cells.list)
            amount_add(&store->cells.items[delta->id].sum.total,
                       (struct amount){delta->samples, delta->period});
    }
    while (store->slices.count)
        store_drop_oldest_slice(store);
}

double profile_running_share(const struct profile_event *event)
{
    return event->never_ran ? 0 : turns_rough_share(event->turns);
}

bool profile_running_is_known(const struct profile_event *event)
{
    return !event->hardware || event->turns.enabled_ns;
}

size_t profile_event_ids(const struct profile *profile, uint16_t *ids, size_t room)
{
    size_t count = 0;
    for (size_t id = 0; id < profile->events.count; id++) {
        if (profile->events.items[id].dropped)
            continue;
        if (count < room)
            ids[count] = (uint16_t)id;
        count++;
    }
    return count;
}
