#include "profile/profile.h"

#include <malloc.h>

#include "base/text.h"
#include "profile/fold.h"
#include "sample/concurrency.h"
#include "sample/kinds/prediction.h"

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
    memset(&to->cgroup_names, 0, sizeof to->cgroup_names);
    memset(&to->gaps, 0, sizeof to->gaps);
    memset(&to->wait_reasons, 0, sizeof to->wait_reasons);
    ARRAY_APPEND(to->gaps, from->gaps.items, from->gaps.count);
    ARRAY_APPEND(to->events, from->events.items, from->events.count);
    ARRAY_APPEND(to->stack_ids, from->stack_ids.items, from->stack_ids.count);
    ARRAY_APPEND(to->key_ids, from->key_ids.items, from->key_ids.count);
    holdings_copy(&to->holdings, &from->holdings);
    store_copy(&to->store, &from->store);
    timeline_copy(&to->timeline, &from->timeline);
    profile_open(to, from->names);
}

void profile_close(struct profile *profile)
{
    for (size_t i = profile->names ? profile->names->stores.count : 0; i-- > 0;)
        if (profile->names->stores.items[i] == &profile->store)
            ARRAY_REMOVE(profile->names->stores, i, 1);
    store_free(&profile->store);
    timeline_free(&profile->timeline);
    holdings_free(&profile->holdings);
    ARRAY_FREE(profile->events);
    ARRAY_FREE(profile->gaps);
    cgroup_names_free(&profile->cgroup_names);
    ARRAY_FREE(profile->wait_reasons.by_labels);
    ARRAY_FREE(profile->stack_ids);
    ARRAY_FREE(profile->key_ids);
}

void profile_describe_event(struct profile_event *event, const struct perf_event_attr *attr)
{
    static const struct {
        enum unit unit;
        unsigned values;
        bool labels_own_stack;
    } by_role[] = {
        [ROLE_CYCLES] = {UNIT_CYCLES, 0, false},
        [ROLE_CLOCK] = {UNIT_NANOSECONDS, 0, false},
        [ROLE_WAITING] = {UNIT_NANOSECONDS, 1U << VALUE_LONGEST_NS, true},
        [ROLE_HEAP] = {UNIT_BYTES,
                       1U << VALUE_RETURNED_PERIOD | 1U << VALUE_RETURNED_SAMPLES |
                           1U << VALUE_ALLOCATED_BYTES | 1U << VALUE_BURST_BYTES |
                           1U << VALUE_EARLIER_BYTES | 1U << VALUE_RESIDENT_BYTES,
                       true},
    };
    event->role = event_role(attr);
    event->unit = by_role[event->role].unit;
    event->values = by_role[event->role].values;
    event->labels_own_stack = by_role[event->role].labels_own_stack;
    event->type = attr->type;
    event->sample_type = attr->sample_type;
    event->excludes_user = attr->exclude_user;
    event->excludes_kernel = attr->exclude_kernel;
    event->hardware = attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
    uint64_t config = attr->config & UINT32_MAX; /* above that is the type of core */
    event->counts_cache =
        attr->type == PERF_TYPE_HARDWARE &&
        (config == PERF_COUNT_HW_CACHE_MISSES || config == PERF_COUNT_HW_CACHE_REFERENCES);
    event->precision = attr->precise_ip;
    event->ticks_evenly = concurrency_interval_ns(attr) > 0;
    event->has_addresses |= (attr->sample_type & PERF_SAMPLE_ADDR) != 0;
    event->has_latencies = attr->sample_type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT);
    event->filters_branches |= (attr->branch_sample_type & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL) &&
                               !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_ANY);
    /* AMD's IBS is exact without being asked to be. */
    event->skids =
        event->role == ROLE_CLOCK || (event->hardware && attr->precise_ip < 2 &&
                                      !(event->has_latencies && attr->type >= PERF_TYPE_MAX));
}

uint16_t profile_add_event(struct profile *profile, const char *name,
                           const struct perf_event_attr *attr)
{
    struct profile_event event = {.since_ns = profile->is_recorded ? 0 : profile->end_ns};
    profile_describe_event(&event, attr);
    text_copy(event.name, sizeof event.name, name);
    ARRAY_PUSH(profile->events, event);
    return (uint16_t)(profile->events.count - 1);
}

void profile_add_branch_event(struct profile *profile, uint16_t id)
{
    const struct profile_event *owner = &profile->events.items[id];
    struct profile_event event = {.counts_branches = true,
                                  .values = 1U << VALUE_MISPREDICTED | 1U << VALUE_TIMED_BRANCHES |
                                            1U << VALUE_BRANCH_CYCLES,
                                  .dropped = true,
                                  .since_ns = owner->since_ns,
                                  .is_unscaled = profile->is_recorded};
    text_copy(event.name, sizeof event.name, owner->name);
    profile->events.items[id].branch_event = (uint16_t)profile->events.count;
    ARRAY_PUSH(profile->events, event);
}

void profile_event_merge(struct profile_event *sum, const struct profile_event *event)
{
    sum->since_ns = MIN(sum->since_ns, event->since_ns);
    sum->lost += event->lost;
    sum->throttled += event->throttled;
    sum->overflow += event->overflow;
    turns_add(&sum->turns, event->turns);
    sum->has_stacks |= event->has_stacks;
    sum->has_subset |= event->has_subset;
    sum->has_addresses |= event->has_addresses;
    sum->tells_mispredictions |= event->tells_mispredictions;
    sum->filters_branches |= event->filters_branches;
    sum->is_unscaled |= event->is_unscaled;
    sum->never_ran &= event->never_ran;
    sum->dropped &= event->dropped;
}

static void zero_totals(struct store *store)
{
    ARRAY_EACH(site, store->sites)
        site->total = (struct amount){0};
    ARRAY_EACH(cell, store->cells)
        cell->total = (struct amount){0};
    TABLE_FREE(store->values);
}

static void zero_events(struct profile *profile, uint64_t since_ns)
{
    ARRAY_EACH(event, profile->events) {
        event->total = (struct amount){0};
        event->unscaled_period = event->counted = 0;
        event->turns = (struct turns){0};
        event->lost = event->throttled = event->overflow = 0;
        event->since_ns = since_ns;
    }
    profile->lost_metadata = 0;
}

void profile_zero(struct profile *profile, uint64_t now_ns)
{
    zero_totals(&profile->store);
    holdings_zero(&profile->holdings);
    timeline_clear(&profile->timeline);
    zero_events(profile, now_ns);
    profile->begin_ns = profile->end_ns = profile->refreshed_ns = now_ns;
}

void profile_empty(struct profile *profile)
{
    store_free(&profile->store);
    timeline_clear(&profile->timeline);
    zero_events(profile, 0);
    profile->folds++;
}

void profile_forget_before(struct profile *profile, uint64_t time_ns)
{
    profile_keep_range(profile, (struct time_range){time_ns, UINT64_MAX});
    zero_events(profile, time_ns);
}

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

void profile_add_values(struct profile *profile, uint32_t site, const struct values *values)
{
    store_merge_values(&profile->store, site, values);
    if (timeline_is_kept(&profile->timeline))
        timeline_add_values(&profile->timeline, site, values);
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

static void renumber(struct key_ids *ids, const struct renumbering *numbers)
{
    ids->site = ids->site == NO_ID ? NO_ID : numbers->sites[ids->site];
    ids->cell = ids->cell == NO_ID ? NO_ID : numbers->cells[ids->cell];
}

static void fold(struct profile *profile, struct fold_limits limits)
{
    CLEANUP(renumbering_free) struct renumbering numbers;
    store_fold(&profile->store, limits, &numbers);
    timeline_renumber(&profile->timeline, LAYER_SITES, numbers.sites);
    timeline_renumber(&profile->timeline, LAYER_VALUES, numbers.sites);
    timeline_renumber(&profile->timeline, LAYER_CELLS, numbers.cells);
    ARRAY_EACH(id, profile->stack_ids)
        *id = *id == NO_ID ? NO_ID : numbers.stacks[*id];
    ARRAY_EACH(ids, profile->key_ids)
        renumber(ids, &numbers);
    ARRAY_EACH(key, profile->holdings.keys)
        renumber(&key->ids, &numbers);
    ARRAY_EACH(holding, profile->holdings.list)
        renumber(&holding->ids, &numbers);
    names_sweep(profile->names);
    malloc_trim(0); /* the old store lay scattered among what stays */
}

bool profile_keep_budget(struct profile *profile)
{
    if (!is_over_budget(profile))
        return false;
    /* Names take room in proportion to the store, so both come down to half of what they may have.
     */
    double stored = (double)store_bytes(&profile->store);
    double share =
        (double)budget_with_names(profile) / (stored + (double)names_bytes(profile->names));
    struct fold_limits limits = {.bytes = MIN(profile->budget_bytes, (size_t)(stored * share)) / 2};
    if (!profile->is_recorded)
        limits.recent = timeline_steps_in(&profile->timeline, profile_recent(profile));
    fold(profile, limits);
    profile->folds++;
    return true;
}

void profile_drop_unused(struct profile *profile)
{
    fold(profile, (struct fold_limits){.bytes = SIZE_MAX, .drops_unused = true});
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

struct time_range profile_recent(const struct profile *profile)
{
    const struct timeline *timeline = &profile->timeline;
    uint64_t step_ns = timeline_step_ns(timeline);
    uint64_t back_ns = MAX(profile->recent_ns, step_ns) - step_ns / 2;
    uint64_t begin_ns = profile->end_ns - MIN(profile->end_ns, back_ns);
    /* Samples with stacks and samples without make a poor mix. */
    uint64_t with_stacks_ns = time_range_around(profile->stacks_since_ns, step_ns).end_ns;
    if (profile->stacks_since_ns && with_stacks_ns + step_ns / 4 <= profile->end_ns)
        begin_ns = MAX(begin_ns, with_stacks_ns);
    return (struct time_range){
        timeline_snap(timeline, (struct time_range){begin_ns, begin_ns + 1}).begin_ns, UINT64_MAX};
}

struct time_range profile_clip(const struct profile *profile, struct time_range range)
{
    struct time_range sampled = {profile->begin_ns, profile->end_ns};
    return time_range_is_all(range) ? sampled : time_range_overlap(range, sampled);
}

uint64_t profile_missing_ns(const struct profile *profile, struct time_range time)
{
    uint64_t missing_ns = 0;
    ARRAY_EACH(gap, profile->gaps)
        missing_ns += time_range_length_ns(time_range_overlap(time, *gap));
    return missing_ns;
}

double profile_seconds(const struct profile *profile, struct time_range range, uint64_t since_ns)
{
    struct time_range time =
        time_range_overlap(profile_clip(profile, range), (struct time_range){since_ns, UINT64_MAX});
    return seconds_from_ns(time_range_length_ns(time) - profile_missing_ns(profile, time));
}

void profile_keep_range(struct profile *profile, struct time_range range)
{
    struct store *store = &profile->store;
    uint64_t lost = 0;
    if (time_range_is_all(range))
        return;
    zero_totals(store);
    timeline_crop(&profile->timeline, range);
    ARRAY_EACH(step, profile->timeline.steps) {
        DELTAS_EACH(delta, step->layers[LAYER_SITES])
            amount_add(&store->sites.items[delta.id].total, delta.amount);
        DELTAS_EACH(delta, step->layers[LAYER_CELLS])
            amount_add(&store->cells.items[delta.id].total, delta.amount);
        DELTAS_EACH(delta, step->layers[LAYER_VALUES]) {
            struct values values = {{0}};
            values.of[delta.id % VALUE_KIND_COUNT] = delta.amount.period;
            store_merge_values(store, delta.id / VALUE_KIND_COUNT, &values);
        }
        lost += step->lost;
    }
    ARRAY_EACH(event, profile->events)
        event->lost = MIN(event->lost, lost);
    struct time_range kept = profile_clip(profile, range);
    profile->begin_ns = kept.begin_ns;
    profile->end_ns = kept.end_ns;
}

uint32_t profile_busy_event(const struct profile *profile)
{
    uint32_t found = NO_ID;
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const struct profile_event *event = &profile->events.items[id];
        if (event->role == ROLE_CLOCK && !event->dropped)
            return id;
        if (event->role == ROLE_CYCLES && !event->dropped && found == NO_ID)
            found = id;
    }
    return found;
}

uint16_t profile_branch_event(const struct profile *profile, uint16_t preferred)
{
    uint16_t found = profile->events.items[preferred].branch_event;
    ARRAY_EACH(event, profile->events)
        found = found || event->dropped ? found : event->branch_event;
    return found;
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

size_t profile_process_event_ids(const struct profile *profile, uint16_t *ids, size_t room)
{
    size_t count = 0;
    for (size_t id = 0; id < profile->events.count && count < room; id++)
        if (profile->events.items[id].of_processes)
            ids[count++] = (uint16_t)id;
    return count;
}
