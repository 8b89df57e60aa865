#include "profile/timeline.h"

#include "base/user/calendar.h"

enum { LIVE_TIER = 1, MOST_RECORDED_STEPS = 6000, ALLOCATION_BYTES = 24 };

static const struct tier {
    uint64_t step_ns;
    uint64_t age_ns; /* at which a live run's steps come to this length */
    size_t share;    /* of the budget, when that is short */
} tiers[TIER_COUNT] = {
    {10 * NS_PER_MS, 0, 1},
    {LIVE_STEP_NS, 0, 6},
    {NS_PER_S, 5 * NS_PER_MINUTE, 2},
    {10 * NS_PER_S, 30 * NS_PER_MINUTE, 1},
    {NS_PER_MINUTE, 3 * NS_PER_HOUR, 1},
    {10 * NS_PER_MINUTE, 12 * NS_PER_HOUR, 1},
    {NS_PER_HOUR, 24 * NS_PER_HOUR, 2},
    {UINT64_MAX, 24 * NS_PER_HOUR, 1},
};

void timeline_choose_step(struct timeline *timeline, uint64_t duration_ns)
{
    timeline->finest = duration_ns ? 0 : LIVE_TIER;
    while (duration_ns / timeline_step_ns(timeline) > MOST_RECORDED_STEPS)
        timeline->finest++;
}

void timeline_lengthen_step(struct timeline *timeline, uint64_t step_ns)
{
    while (timeline_step_ns(timeline) < step_ns)
        timeline->finest++;
}

uint64_t timeline_step_ns(const struct timeline *timeline)
{
    return tiers[timeline->finest].step_ns;
}

static size_t step_bytes(const struct time_step *step)
{
    size_t bytes = 0;
    for (int layer = 0; layer < LAYER_COUNT; layer++)
        bytes += step->layers[layer].size ? step->layers[layer].size + ALLOCATION_BYTES : 0;
    return bytes;
}

static size_t count_before(const struct timeline *timeline, uint64_t time_ns)
{
    return ARRAY_PARTITION(timeline->steps, step, step->time.begin_ns < time_ns);
}

static void fill_step(struct timeline *timeline, struct time_step *step)
{
    timeline->delta_bytes -= step_bytes(step);
    for (int layer = 0; layer < LAYER_COUNT; layer++)
        deltas_append(&step->layers[layer], &timeline->open[layer]);
    timeline->delta_bytes += step_bytes(step);
    step->serial = ++timeline->last_serial;
}

static void empty_step(struct timeline *timeline, struct time_step *step)
{
    timeline->delta_bytes -= step_bytes(step);
    for (int layer = 0; layer < LAYER_COUNT; layer++) {
        free(step->layers[layer].bytes);
        step->layers[layer] = (struct deltas){0};
    }
}

void timeline_add_values(struct timeline *timeline, uint32_t site, const struct values *values)
{
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
        if (values->of[kind])
            timeline_add(timeline, LAYER_VALUES, site * VALUE_KIND_COUNT + kind,
                         (struct amount){0, values->of[kind]});
}

/* A step that has to be made for the time takes what is free of `range`. */
static void commit(struct timeline *timeline, uint64_t time_ns, struct time_range range,
                   uint64_t lost)
{
    bool has_news = lost > 0;
    for (int layer = 0; layer < LAYER_COUNT; layer++)
        has_news |= timeline->open[layer].list.count > 0;
    if (!timeline_is_kept(timeline) || !has_news)
        return;
    size_t at = ARRAY_PARTITION(timeline->steps, step, step->time.end_ns <= time_ns);
    if (at == timeline->steps.count || timeline->steps.items[at].time.begin_ns > time_ns) {
        struct time_range gap = {
            at ? timeline->steps.items[at - 1].time.end_ns : 0,
            at < timeline->steps.count ? timeline->steps.items[at].time.begin_ns : UINT64_MAX};
        ARRAY_INSERT(timeline->steps, at,
                     (struct time_step){.time = time_range_overlap(range, gap)});
    }
    timeline->steps.items[at].lost += lost;
    fill_step(timeline, &timeline->steps.items[at]);
}

void timeline_commit(struct timeline *timeline, uint64_t time_ns, uint64_t lost)
{
    time_ns = MIN(time_ns, UINT64_MAX - 1);
    commit(timeline, time_ns, time_range_around(time_ns, timeline_step_ns(timeline)), lost);
}

void timeline_commit_range(struct timeline *timeline, struct time_range range, uint64_t lost)
{
    uint64_t begin_ns = MIN(range.begin_ns, UINT64_MAX - 1);
    commit(timeline, begin_ns, (struct time_range){begin_ns, MAX(range.end_ns, begin_ns + 1)},
           lost);
}

static struct time_step merge_steps(struct timeline *timeline, struct time_step *steps,
                                    size_t count)
{
    struct time_step merged = {.time = {steps[0].time.begin_ns, steps[count - 1].time.end_ns}};
    for (struct time_step *step = steps; step < steps + count; step++) {
        for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
            DELTAS_EACH(delta, step->layers[layer])
                timeline_add(timeline, layer, delta.id, delta.amount);
        merged.lost += step->lost;
        empty_step(timeline, step);
    }
    fill_step(timeline, &merged);
    return merged;
}

/* Where the step of a tier ends that begins at this time. */
static uint64_t end_in_tier(const struct timeline *timeline, int tier, uint64_t begin_ns)
{
    uint64_t end_ns = time_range_around(begin_ns, tiers[tier].step_ns).end_ns;
    if (begin_ns < timeline->kept.begin_ns)
        end_ns = MIN(end_ns, timeline->kept.begin_ns);
    return begin_ns < timeline->kept.end_ns ? MIN(end_ns, timeline->kept.end_ns) : end_ns;
}

/* Gives a tier's length to the steps that begin before a time. */
static void advance_edge(struct timeline *timeline, int tier, uint64_t edge_ns)
{
    if (edge_ns <= timeline->edges_ns[tier])
        return;
    /* The step at the old edge may be short of its length. */
    uint64_t from_ns = time_range_around(timeline->edges_ns[tier], tiers[tier].step_ns).begin_ns;
    struct time_step *steps = timeline->steps.items;
    size_t kept = count_before(timeline, from_ns);
    size_t end = count_before(timeline, edge_ns);
    for (size_t first = kept, next; first < end; first = next) {
        uint64_t end_ns = end_in_tier(timeline, tier, steps[first].time.begin_ns);
        for (next = first + 1; next < end && steps[next].time.begin_ns < end_ns;)
            next++;
        steps[kept++] =
            next - first > 1 ? merge_steps(timeline, steps + first, next - first) : steps[first];
    }
    if (kept < end)
        ARRAY_REMOVE(timeline->steps, kept, end - kept);
    for (; tier > 0; tier--)
        timeline->edges_ns[tier] = MAX(timeline->edges_ns[tier], edge_ns);
}

/* Moves the oldest steps of the tier that is furthest above its share up by one tier. False if
 * there is none left to move. */
static bool relieve_fullest_tier(struct timeline *timeline, uint64_t fresh_ns)
{
    int fullest = 0;
    size_t most = 0;
    uint64_t edge_ns = 0;
    for (int tier = timeline->finest; tier + 1 < TIER_COUNT; tier++) {
        struct time_range time = {timeline->edges_ns[tier + 1],
                                  tier == timeline->finest ? fresh_ns : timeline->edges_ns[tier]};
        struct step_span span =
            time_range_length_ns(time) ? timeline_steps_in(timeline, time) : (struct step_span){0};
        size_t bytes = 0;
        STEPS_EACH(step, span)
            bytes += step_bytes(step) + sizeof *step;
        if (bytes / tiers[tier].share <= most)
            continue;
        most = bytes / tiers[tier].share;
        fullest = tier;
        /* The last tier has one step only, and takes the others one at a time. */
        uint64_t length_ns = tiers[MIN(tier + 1, TIER_COUNT - 2)].step_ns;
        edge_ns = MIN(time_range_around(span.first->time.begin_ns, length_ns).end_ns, time.end_ns);
    }
    if (most)
        advance_edge(timeline, fullest + 1, edge_ns);
    return most > 0;
}

void timeline_age(struct timeline *timeline, uint64_t now_ns, uint64_t fresh_ns)
{
    for (int tier = timeline->finest + 1; tier < TIER_COUNT; tier++) {
        uint64_t old_ns = MIN(now_ns - MIN(now_ns, tiers[tier].age_ns), fresh_ns);
        uint64_t length_ns = tiers[MIN(tier, TIER_COUNT - 2)].step_ns;
        advance_edge(timeline, tier, time_range_around(old_ns, length_ns).begin_ns);
    }
    while (timeline_bytes(timeline) > timeline->budget_bytes &&
           relieve_fullest_tier(timeline, fresh_ns))
        continue;
}

void timeline_fit(struct timeline *timeline)
{
    while (timeline_bytes(timeline) > timeline->budget_bytes && timeline->steps.count > 1) {
        timeline->finest = MIN(timeline->finest + 1, TIER_COUNT - 1);
        timeline->edges_ns[timeline->finest] = 0;
        advance_edge(timeline, timeline->finest, UINT64_MAX);
    }
}

struct step_span timeline_steps_in(const struct timeline *timeline, struct time_range range)
{
    size_t first = count_before(timeline, range.begin_ns);
    size_t end = count_before(timeline, time_range_is_all(range) ? UINT64_MAX : range.end_ns);
    return first < end ? (struct step_span){timeline->steps.items + first, end - first}
                       : (struct step_span){0};
}

/* The step that has a time, or the one that would be made for it. */
static struct time_range step_around(const struct timeline *timeline, uint64_t time_ns)
{
    size_t at = ARRAY_PARTITION(timeline->steps, step, step->time.end_ns <= time_ns);
    return at < timeline->steps.count && timeline->steps.items[at].time.begin_ns <= time_ns
               ? timeline->steps.items[at].time
               : time_range_around(time_ns, timeline_step_ns(timeline));
}

struct time_range timeline_snap(const struct timeline *timeline, struct time_range range)
{
    if (time_range_is_all(range))
        return range;
    return (struct time_range){step_around(timeline, range.begin_ns).begin_ns,
                               step_around(timeline, MAX(range.end_ns - 1, range.begin_ns)).end_ns};
}

void timeline_renumber(struct timeline *timeline, enum layer layer, const uint32_t *ids)
{
    uint32_t kinds = layer == LAYER_VALUES ? VALUE_KIND_COUNT : 1;
    id_sums_free(&timeline->open[layer]);
    ARRAY_EACH(step, timeline->steps) {
        DELTAS_EACH(delta, step->layers[layer]) {
            uint32_t id = ids[delta.id / kinds];
            if (id != NO_ID)
                timeline_add(timeline, layer, id * kinds + delta.id % kinds, delta.amount);
        }
        timeline->delta_bytes -= step_bytes(step);
        free(step->layers[layer].bytes);
        step->layers[layer] = (struct deltas){0};
        timeline->delta_bytes += step_bytes(step);
        fill_step(timeline, step);
    }
}

void timeline_crop(struct timeline *timeline, struct time_range range)
{
    size_t kept = 0;
    ARRAY_EACH(step, timeline->steps) {
        if (time_range_has(range, step->time.begin_ns))
            timeline->steps.items[kept++] = *step;
        else
            empty_step(timeline, step);
    }
    timeline->steps.count = kept;
}

void timeline_clear(struct timeline *timeline)
{
    ARRAY_EACH(step, timeline->steps)
        empty_step(timeline, step);
    ARRAY_FREE(timeline->steps);
    memset(timeline->edges_ns, 0, sizeof timeline->edges_ns);
}

size_t timeline_bytes(const struct timeline *timeline)
{
    return timeline->delta_bytes + timeline->steps.count * sizeof(struct time_step);
}

void timeline_copy(struct timeline *to, const struct timeline *from)
{
    *to = *from;
    memset(&to->steps, 0, sizeof to->steps);
    memset(to->open, 0, sizeof to->open);
    ARRAY_APPEND(to->steps, from->steps.items, from->steps.count);
    ARRAY_EACH(step, to->steps) {
        for (int layer = 0; layer < LAYER_COUNT; layer++)
            step->layers[layer] = deltas_copy(step->layers[layer]);
    }
}

void timeline_free(struct timeline *timeline)
{
    timeline_clear(timeline);
    for (int layer = 0; layer < LAYER_COUNT; layer++)
        id_sums_free(&timeline->open[layer]);
    *timeline = (struct timeline){0};
}
