#include "profile/profile.h"

#include <malloc.h>

#include "base/text.h"
#include "profile/fold.h"
#include "sample/concurrency.h"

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

void profile_add_values(struct profile *profile, uint32_t site, const struct values *values)
{
    store_merge_values(&profile->store, site, values);
    if (timeline_is_kept(&profile->timeline))
        timeline_add_values(&profile->timeline, site, values);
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
