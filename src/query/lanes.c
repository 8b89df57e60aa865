#include "query/lanes.h"

enum { NO_LANE = 1 };

struct search {
    struct profile *profile;
    const struct lanes_request *request;
    struct lanes *lanes;
    uint32_t *by_site; /* a lane plus two; NO_LANE; or 0 until it is known */
};

static uint32_t study_site(const struct search *search, uint32_t id)
{
    const struct site *site = &search->profile->store.sites.items[id];
    if (site->key.event != search->request->event ||
        selection_judge(&search->request->selection, search->profile, site) >= SITE_HIDDEN)
        return NO_LANE;
    enum sort_key by = search->request->kind == LANES_OF_CPUS ? SORT_CPU : SORT_TID;
    uint32_t key = sort_keys[by].value(
        search->profile, (struct row_sample){.task = site->key.task, .labels = site->key.labels});
    return by == SORT_CPU && key >= MAX_CPUS ? NO_LANE : TABLE_INTERN(search->lanes->all, &key) + 2;
}

/* Of a delta's id; or NO_ID. */
static uint32_t lane_of(const struct search *search, uint32_t id)
{
    if (search->request->kind == LANES_OF_CPU_TOTALS) {
        uint32_t cpu = id % MAX_CPUS;
        return id / MAX_CPUS == search->request->event ? TABLE_INTERN(search->lanes->all, &cpu)
                                                       : NO_ID;
    }
    if (!search->by_site[id])
        search->by_site[id] = study_site(search, id);
    return search->by_site[id] == NO_LANE ? NO_ID : search->by_site[id] - 2;
}

static struct deltas deltas_of(const struct search *search, const struct time_step *step)
{
    return step->layers[search->request->kind == LANES_OF_CPU_TOTALS ? LAYER_CPUS : LAYER_SITES];
}

static void add_periods(const struct search *search, struct step_span span, bool selected)
{
    STEPS_EACH(step, span) {
        DELTAS_EACH(delta, deltas_of(search, step)) {
            uint32_t id = lane_of(search, delta.id);
            if (id == NO_ID)
                continue;
            struct lane *lane = &search->lanes->all.items[id];
            /* A thread goes by the name that it had last. */
            if (search->request->kind == LANES_OF_THREADS && (!selected || !lane->period))
                lane->task = search->profile->store.sites.items[delta.id].key.task;
            *(selected ? &lane->selected_period : &lane->period) += delta.amount.period;
        }
    }
}

static int by_key(const void *left, const void *right)
{
    return COMPARE((*(const struct lane *const *)left)->key,
                   (*(const struct lane *const *)right)->key);
}

/* By the order of magnitude only, so that threads that do the same work keep their places. */
static int busiest_first(const void *left, const void *right)
{
    int one = __builtin_clzll((*(const struct lane *const *)left)->period | 1) / 2;
    int other = __builtin_clzll((*(const struct lane *const *)right)->period | 1) / 2;
    return one != other ? COMPARE(one, other) : by_key(left, right);
}

static void plot_step(const struct search *search, const struct time_step *step,
                      const uint32_t *positions, struct id_sums *sums)
{
    const struct lanes *lanes = search->lanes;
    struct time_range time = profile_clip(search->profile, step->time);
    struct column_span span = axis_columns(search->request->axis, time);
    sums->list.count = 0;
    DELTAS_EACH(delta, deltas_of(search, step)) {
        uint32_t id = lane_of(search, delta.id);
        if (id != NO_ID)
            id_sums_add(sums, id, delta.amount);
    }
    for (size_t column = span.first; column < span.end; column++) {
        double rate = axis_rate(search->profile, search->request->axis, column, time);
        ARRAY_EACH(sum, sums->list) {
            float added = (float)((double)sum->amount.period * rate);
            lanes_row(lanes, lanes->shown.count)[column] += added;
            if (positions[sum->id])
                lanes_row(lanes, positions[sum->id] - 1)[column] += added;
        }
    }
}

void lanes_find(struct profile *profile, const struct lanes_request *request, struct lanes *lanes)
{
    const struct timeline *timeline = &profile->timeline;
    AUTO_FREE uint32_t *by_site = memory_zeroed(profile->store.sites.count, sizeof *by_site);
    struct search search = {profile, request, lanes, by_site};
    struct step_span span = timeline_steps_in(
        timeline, timeline_snap(timeline, axis_range(request->axis, 0, request->axis.count)));
    *lanes = (struct lanes){.columns = request->axis.count};
    add_periods(&search, span, false);
    add_periods(&search, timeline_steps_in(timeline, request->selection.range), true);
    ARRAY_EACH(lane, lanes->all)
        ARRAY_PUSH(lanes->shown, lane);
    array_sort(lanes->shown.items, lanes->shown.count, sizeof(const struct lane *),
               request->kind == LANES_OF_THREADS ? busiest_first : by_key);
    lanes->shown.count = MIN(lanes->shown.count, MOST_LANES);

    AUTO_FREE uint32_t *positions = memory_zeroed(lanes->all.count, sizeof *positions);
    CLEANUP(id_sums_free) struct id_sums sums = {0};
    for (size_t i = 0; i < lanes->shown.count; i++)
        positions[lanes->shown.items[i] - lanes->all.items] = (uint32_t)i + 1;
    lanes->rates = memory_zeroed((lanes->shown.count + 1) * lanes->columns, sizeof *lanes->rates);
    STEPS_EACH(step, span)
        plot_step(&search, step, positions, &sums);
}

void lanes_free(struct lanes *lanes)
{
    TABLE_FREE(lanes->all);
    ARRAY_FREE(lanes->shown);
    free(lanes->rates);
    lanes->rates = NULL;
}
