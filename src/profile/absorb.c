/* Takes the histogram's batches into a profile: first what they define, and then their counts. */
#include "base/text.h"
#include "profile/profile.h"
#include "sample/kinds/prediction.h"

enum { AHEAD = 8 }; /* how far to prefetch */

static void define_stacks(struct profile *profile, const struct batch *batch)
{
    struct store *store = &profile->store;
    struct symbolizer *symbolizer = profile->names->symbolizer;
    ARRAY(uint32_t) locations = {0};
    ARRAY_EACH(stack, batch->stacks) {
        locations.count = 0;
        for (size_t i = 0; i < stack->frame_count; i++) {
            const struct frame *frame = &batch->frames.items[stack->first_frame + i];
            uint32_t id = TABLE_FIND(store->locations, frame);
            if (id == NO_ID) {
                id = TABLE_ADD(store->locations, frame);
                if (frame->module)
                    symbolizer_request(symbolizer, frame->module, stack->pid);
            }
            ARRAY_PUSH(locations, id);
        }
        uint32_t id =
            pool_intern(&store->stacks, 0, locations.items, locations.count * sizeof(uint32_t));
        ARRAY_PUSH(profile->stack_ids, id);
    }
    ARRAY_FREE(locations);
}

/* With the store's ids for the batch's. */
static void take_labels(struct profile *profile, const struct batch *batch, uint32_t set,
                        struct label_list *labels)
{
    struct batch_labels span = set ? batch->label_sets.items[set - 1] : (struct batch_labels){0};
    labels->count = 0;
    for (size_t i = span.first; i < span.first + span.count; i++) {
        struct label label = batch->labels.items[i];
        if (label_types[label.key].kind == LABEL_IS_STACK)
            label.value = (uint32_t)(profile->stack_ids.items[label.value - 1] + 1);
        else if (label_types[label.key].kind == LABEL_IS_TEXT)
            label.value = store_add_text(&profile->store, batch->texts.items + label.value - 1);
        label_list_set(labels, (enum label_key)label.key, label.value);
    }
}

static void define_tasks(struct profile *profile, struct batch *batch)
{
    struct store *store = &profile->store;
    struct label_list labels;
    ARRAY_EACH(task, batch->tasks) {
        take_labels(profile, batch, task->labels, &labels);
        uint64_t cgroup = labels_get(label_list_view(&labels), LABEL_CGROUP);
        if (cgroup) {
            const struct cgroup_owners *owners = cgroup_names_of(
                &profile->cgroup_names, pool_string(&store->texts, (uint32_t)cgroup - 1));
            label_list_set(&labels, LABEL_SERVICE, store_add_text(store, owners->service));
            label_list_set(&labels, LABEL_CONTAINER, store_add_text(store, owners->container));
            label_list_set(&labels, LABEL_POD, store_add_text(store, owners->pod));
        }
        task->labels = store_add_labels(store, label_list_view(&labels));
    }
}

static void define_keys(struct profile *profile, const struct batch *batch)
{
    struct store *store = &profile->store;
    struct label_list labels;
    ARRAY_EACH(key, batch->keys) {
        const struct task *task = &batch->tasks.items[key->task];
        struct profile_event *event = &profile->events.items[key->event];
        uint32_t stack = key->stack == NO_ID ? NO_ID : profile->stack_ids.items[key->stack];
        if (key->leaf.module)
            symbolizer_request(profile->names->symbolizer, key->leaf.module, task->pid);
        take_labels(profile, batch, key->labels, &labels);
        uint64_t part = labels_get(label_list_view(&labels), LABEL_PART);
        uint64_t prediction = labels_get(label_list_view(&labels), LABEL_PREDICTION);
        struct holding_key held = holding_key_take(&labels);
        if (part) /* the two parts share their sites */
            label_list_set(&labels, LABEL_PART, PART_LEAF);
        if (event->labels_own_stack) {
            label_list_set(&labels, LABEL_OWN_PLACE,
                           store_add_place(store, TABLE_INTERN(store->locations, &key->leaf)));
            label_list_set(&labels, LABEL_OWN_CALLERS, part ? 0 : (uint32_t)(stack + 1));
        }
        event->has_subset |= part == PART_STACK;
        event->tells_mispredictions |=
            prediction == PREDICTION_WRONG || prediction == PREDICTION_RIGHT;
        event->has_stacks |= key->stack != NO_ID;
        struct site_key site = {.labels = store_add_labels(store, label_list_view(&labels)),
                                .event = key->event,
                                .kernel = key->kernel};
        struct cell_key cell = {store_site(store, task, key->leaf, site), stack};
        uint32_t id = stack == NO_ID ? NO_ID : TABLE_INTERN(store->cells, &cell);
        struct key_ids ids = {part == PART_STACK ? NO_ID : cell.site, id};
        if (held.holding)
            ids = holdings_define(&profile->holdings, (uint32_t)profile->key_ids.count, held, ids);
        ARRAY_PUSH(profile->key_ids, ids);
    }
}

static void add_to_timeline(struct profile *profile, struct key_ids ids, struct amount amount,
                            uint32_t cpu)
{
    struct timeline *timeline = &profile->timeline;
    struct site_key key = profile->store.sites.items[ids.site].key;
    enum event_role role = profile->events.items[key.event].role;
    timeline_add(timeline, LAYER_SITES, ids.site, amount);
    if (ids.cell != NO_ID)
        timeline_add(timeline, LAYER_CELLS, ids.cell, amount);
    if (cpu < MAX_CPUS && (role == ROLE_CLOCK || role == ROLE_CYCLES) &&
        profile->store.tasks.items[key.task].key.tid)
        timeline_add(timeline, LAYER_CPUS, key.event * (uint32_t)MAX_CPUS + cpu, amount);
}

static void add_stack_alone(struct profile *profile, uint32_t cell, struct amount amount)
{
    amount_add(&profile->store.cells.items[cell].total, amount);
    if (timeline_is_kept(&profile->timeline))
        timeline_add(&profile->timeline, LAYER_CELLS, cell, amount);
}

static void add_scaled(struct profile *profile, const struct batch *batch, struct key_ids ids,
                       struct amount amount, uint32_t cpu)
{
    struct site *site = &profile->store.sites.items[ids.site];
    struct profile_event *event = &profile->events.items[site->key.event];
    double share = batch->tallies.items[site->key.event].running_share;
    share = share > 0 ? share : event->last_share;
    event->unscaled_period += amount.period;
    if (share > 1e-6 && share < 1)
        amount.period = (uint64_t)(scale_by_share((double)amount.period, share) + 0.5);
    amount_add(&event->total, amount);
    amount_add(&site->total, amount);
    if (ids.cell != NO_ID)
        amount_add(&profile->store.cells.items[ids.cell].total, amount);
    if (timeline_is_kept(&profile->timeline))
        add_to_timeline(profile, ids, amount, cpu);
}

/* Returns where the amount is to be added, if anywhere. */
static struct key_ids count_holding(struct profile *profile, struct batch_count count)
{
    struct holding_change change = holdings_count(&profile->holdings, count.key, count.amount);
    struct values values = {.of = {[VALUE_RETURNED_PERIOD] = change.returned.period,
                                   [VALUE_RETURNED_SAMPLES] = change.returned.samples}};
    if (change.returned_site != NO_ID)
        profile_add_values(profile, change.returned_site, &values);
    return change.added_to;
}

static void add_run(struct profile *profile, const struct batch *batch, const struct batch_run *run)
{
    /* Counts come in no order, so each would wait for memory twice. */
    const struct batch_count *counts = batch->counts.items;
    const struct key_ids *ids = profile->key_ids.items;
    for (size_t i = run->first_count; i < run->end_count; i++) {
        if (i + AHEAD + AHEAD < batch->counts.count) {
            struct key_ids soon = ids[counts[i + AHEAD].key];
            __builtin_prefetch(&ids[counts[i + AHEAD + AHEAD].key]);
            if (soon.site != NO_ID)
                __builtin_prefetch(&profile->store.sites.items[soon.site].total);
            if (soon.cell != NO_ID)
                __builtin_prefetch(&profile->store.cells.items[soon.cell].total);
        }
        struct key_ids own = ids[counts[i].key];
        if (own.site == NO_ID && own.cell == NO_ID)
            own = count_holding(profile, counts[i]);
        if (own.site != NO_ID)
            add_scaled(profile, batch, own, counts[i].amount, run->cpu);
        else if (own.cell != NO_ID)
            add_stack_alone(profile, own.cell, counts[i].amount);
    }
    for (size_t i = run->first_values; i < run->end_values; i++)
        if (ids[batch->values.items[i].key].site != NO_ID)
            profile_add_values(profile, ids[batch->values.items[i].key].site,
                               &batch->values.items[i].values);
}

/* A sample can be a little older than the moment at which the counts were zeroed. */
static void commit_step(struct profile *profile, uint64_t time_ns, uint64_t lost)
{
    timeline_commit(&profile->timeline, MAX(time_ns + profile->shift_ns, profile->begin_ns), lost);
}

static int earliest_first(const void *left, const void *right)
{
    return COMPARE(((const struct batch_run *)left)->time_ns,
                   ((const struct batch_run *)right)->time_ns);
}

static void add_runs(struct profile *profile, struct batch *batch)
{
    ARRAY_SORT(batch->runs, earliest_first);
    ARRAY_EACH(run, batch->runs) {
        add_run(profile, batch, run);
        if (run == &ARRAY_LAST(batch->runs) || run[1].time_ns != run->time_ns)
            commit_step(profile, run->time_ns, 0);
    }
}

static void add_tallies(struct profile *profile, const struct batch *batch)
{
    uint64_t lost = 0;
    for (size_t id = 0; id < MIN(batch->tallies.count, profile->events.count); id++) {
        const struct tally *tally = &batch->tallies.items[id];
        struct profile_event *event = &profile->events.items[id];
        lost += tally->lost;
        event->lost += tally->lost;
        event->throttled += tally->throttled;
        event->overflow += tally->overflow.samples;
        /* What it counted while it gave no samples has a note of its own. */
        event->counted = tally->delivery == DELIVERY_SILENT ? event->unscaled_period
                                                            : event->counted + tally->counted;
        turns_add(&event->turns, tally->turns);
        if (tally->delivery != DELIVERY_UNKNOWN)
            event->delivery = tally->delivery;
        event->silent = event->delivery == DELIVERY_SILENT ||
                        (event->silent && event->delivery != DELIVERY_WORKS);
        if (tally->running_share > 0) {
            event->last_share = tally->running_share;
            event->never_ran = tally->running_share < 1e-6 && !event->total.samples;
        }
        if (amount_is_empty(tally->overflow))
            continue;
        uint32_t site = store_overflow_site(&profile->store, (uint16_t)id);
        add_scaled(profile, batch, (struct key_ids){site, NO_ID}, tally->overflow, UINT32_MAX);
        if (event->values)
            profile_add_values(profile, site, &tally->overflow_values);
    }
    /* The kernel tells of a loss once it is over. A recording's losses have times of their own. */
    if (profile->is_recorded)
        commit_step(profile, batch->runs.count ? ARRAY_LAST(batch->runs).time_ns : 0, 0);
    else
        commit_step(profile, batch->end_ns - 1, lost);
    profile->lost_metadata += batch->lost_metadata;
    if (batch->unwatched[0])
        text_copy(profile->unwatched, sizeof profile->unwatched, batch->unwatched);
}

static bool advance_time(struct profile *profile, uint64_t now_ns)
{
    profile->end_ns = MAX(profile->end_ns, now_ns);
    /* Batches come a little early or late, and a refresh should not wait for one more. */
    if (!profile->refresh_ns ||
        profile->end_ns - profile->refreshed_ns < profile->refresh_ns - profile->refresh_ns / 10)
        return false;
    profile->refreshed_ns = profile->end_ns;
    return true;
}

bool profile_absorb(struct profile *profile, struct histogram *histogram)
{
    bool completed = false;
    for (struct batch *batch; (batch = histogram_take(histogram));) {
        if (batch->restarts)
            profile->stack_ids.count = profile->key_ids.count = profile->holdings.keys.count = 0;
        define_stacks(profile, batch);
        define_tasks(profile, batch);
        define_keys(profile, batch);
        add_runs(profile, batch);
        add_tallies(profile, batch);
        completed |= advance_time(profile, batch->end_ns);
        if (profile->is_recorded)
            timeline_fit(&profile->timeline);
        else if (timeline_is_kept(&profile->timeline))
            timeline_age(&profile->timeline, profile->end_ns, profile_recent(profile).begin_ns);
        ARRAY_EACH(module, batch->released.list)
            symbolizer_adopt(profile->names->symbolizer, *module);
        batch->released.list.count = 0;
        histogram_release(histogram, batch);
        /* Else a folded stack that turns hot would go on counting as a leaf. */
        if (profile_keep_budget(profile))
            histogram_request_restart(histogram);
    }
    return completed;
}
