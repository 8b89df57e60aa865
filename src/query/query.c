#include "query/query.h"

#include "base/clock.h"
#include "base/pattern.h"
#include "profile/inlining.h"
#include "query/frequent_ids.h"
#include "query/heap/holders.h"
#include "query/names/named_callers.h"
#include "query/waits/reasons.h"

/* With this many of each event, a ratio's standard error is a fifth of it. */
enum { FEWEST_SAMPLES_FOR_RATIO = 50 };
/* A row stays while the narrowest trend still shows something of it. */
enum { QUIET_POINTS_KEPT = 6 };

/* What is known of a site in this run. */
struct site_memo {
    uint32_t row;
    uint8_t known : 1, has_size : 1, verdict;
    int8_t column; /* -1 if its event has none */
};

/* The rows of a location as a caller, for the task and labels that last asked. */
struct caller_memo {
    uint32_t first; /* in `caller_rows` */
    uint8_t count;
    uint32_t task_plus_one, labels;
};

/* What one program adds to one row. */
struct row_program {
    struct {
        uint32_t row;
        char comm[COMM_SIZE];
    } key;
    uint32_t task;
    uint64_t period;
};

struct run {
    struct profile *profile;
    const struct query *query;
    struct result *result;
    struct site_memo *sites;
    struct caller_memo *callers;
    ARRAY(uint32_t) caller_rows;
    TABLE(struct row_program) programs;
    struct named_callers named_callers;
    struct frequent_ids frequent; /* among the rows */
    bool by_task, by_site, by_line, by_type, with_inlined;
    uint32_t stack_serial;
    uint64_t compared_whole;
};

double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static uint32_t row_for(struct run *run, struct row_sample sample)
{
    struct row_key key = grouping_key(&run->query->grouping, run->profile, sample);
    uint32_t id = TABLE_INTERN(run->result->all, &key);
    struct row *row = &run->result->all.items[id];
    /* The newest task has the name that a process or thread goes by now. But a guess at a type
     * marks its whole row. */
    bool is_guess = run->by_type && sample_access(run->profile, sample).is_guess;
    if (is_guess != row->has_guess ? is_guess : sample.task >= row->sample.task)
        row->sample = sample;
    row->has_guess |= is_guess;
    return id;
}

static struct row_sample sample_at(const struct run *run, const struct site *site, uint32_t id)
{
    struct names *names = run->profile->names;
    struct location *location = &run->profile->store.locations.items[id];
    return (struct row_sample){site->key.task, site->key.labels, names_resolve(names, location),
                               run->by_line ? inline_chain_at(names, location).items->line
                                            : LINE_UNKNOWN,
                               (uint32_t)(site - run->profile->store.sites.items)};
}

static const struct site_memo *judge_site(struct run *run, uint32_t id)
{
    struct site_memo *memo = &run->sites[id];
    if (memo->known)
        return memo;
    const struct site *site = &run->profile->store.sites.items[id];
    *memo = (struct site_memo){NO_ID, true, false, SITE_OUTSIDE, -1};
    for (size_t column = 0; column < run->query->event_count; column++)
        if (run->query->events[column] == site->key.event)
            memo->column = (int8_t)column;
    if (memo->column >= 0)
        memo->verdict = (uint8_t)selection_judge(&run->query->selection, run->profile, site);
    if (memo->verdict != SITE_SHOWN)
        return memo;
    uint32_t location = site_location(run->profile, site);
    struct row_sample sample = sample_at(run, site, location);
    if (run->by_line && known_by_of(run->profile, site->key.labels))
        sample.line = holder_line(run->profile, location);
    memo->row = row_for(run, sample);
    return memo;
}

static bool is_ranked(const struct run *run, const struct site_memo *memo)
{
    return memo->column == (int)run->query->ranked;
}

/* NULL if it is another event's. A site that is known is not looked at: that would miss the cache.
 */
static inline const struct site_memo *ranked_site(struct run *run, uint32_t id)
{
    const struct site_memo *memo = &run->sites[id];
    if (memo->known)
        return is_ranked(run, memo) ? memo : NULL;
    uint16_t event = run->profile->store.sites.items[id].key.event;
    return event == run->query->events[run->query->ranked] ? judge_site(run, id) : NULL;
}

static void add_to_program(struct run *run, uint32_t site, uint64_t period)
{
    const struct store *store = &run->profile->store;
    uint32_t task = store->sites.items[site].key.task;
    struct row_program wanted = {.key.row = run->sites[site].row};
    text_copy(wanted.key.comm, COMM_SIZE, store->tasks.items[task].key.process_comm);
    uint32_t id = TABLE_INTERN(run->programs, &wanted.key);
    run->programs.items[id].task = task;
    run->programs.items[id].period += period;
}

static void choose_programs(struct run *run)
{
    AUTO_FREE uint64_t *heaviest = memory_zeroed(run->result->all.count, sizeof *heaviest);
    ARRAY_EACH(program, run->programs) {
        struct row *row = &run->result->all.items[program->key.row];
        row->program_count++;
        if (program->period >= heaviest[program->key.row]) {
            heaviest[program->key.row] = program->period;
            row->program_task = program->task;
        }
    }
    TABLE_FREE(run->programs);
}

static void add_wait(const struct run *run, struct row *row, uint32_t site, uint64_t period)
{
    uint32_t labels = run->profile->store.sites.items[site].key.labels;
    row->own_wait_period += period;
    row->idle_period += wait_reason_of(run->profile, labels).is_idle ? period : 0;
    row->sampled_period += wait_is_sampled(run->profile, labels) ? period : 0;
}

static unsigned known_way_of(const struct run *run, uint32_t site)
{
    return 1U << known_by_of(run->profile, run->profile->store.sites.items[site].key.labels);
}

static void add_self(void *context, uint32_t site, struct amount amount)
{
    struct run *run = context;
    struct result *result = run->result;
    const struct site_memo *memo = judge_site(run, site);
    if (memo->verdict == SITE_IDLE && is_ranked(run, memo))
        result->idle_period += amount.period;
    if (memo->verdict >= SITE_OUTSIDE)
        return;
    amount_add(&result->whole[memo->column], amount);
    if (memo->row == NO_ID)
        return;
    struct row *row = &result->all.items[memo->row];
    amount_add(&row->self[memo->column], amount);
    if (is_ranked(run, memo))
        row->total_period += amount.period;
    if (is_ranked(run, memo) && result->has_heap && amount.period)
        row->known_ways |= known_way_of(run, site);
    if (is_ranked(run, memo) && result->judges_waits)
        add_wait(run, row, site, amount.period);
    if (is_ranked(run, memo) && run->query->finds_programs)
        add_to_program(run, site, amount.period);
}

static void add_to_sum(void *context, uint32_t site, struct amount amount)
{
    amount_add((struct amount *)context + site, amount);
}

/* In a range a site comes once for each step, and its row is too large to visit that often. */
static void add_sites(struct run *run)
{
    struct time_range range = run->query->selection.range;
    if (time_range_is_all(range)) {
        profile_each_site(run->profile, range, add_self, run);
        return;
    }
    size_t count = run->profile->store.sites.count;
    AUTO_FREE struct amount *sums = memory_zeroed(count, sizeof *sums);
    profile_each_site(run->profile, range, add_to_sum, sums);
    for (uint32_t site = 0; site < count; site++)
        if (!amount_is_empty(sums[site]))
            add_self(run, site, sums[site]);
}

static void add_value(void *context, uint32_t site, enum value_kind kind, uint64_t value)
{
    struct run *run = context;
    const struct site_memo *memo = ranked_site(run, site);
    /* What was there before a range is the first size in it. */
    if (memo && kind == VALUE_RESIDENT_BYTES && !memo->has_size) {
        run->sites[site].has_size = true;
        kind = time_range_is_all(run->query->selection.range) ? kind : VALUE_EARLIER_BYTES;
    } else if (kind == VALUE_EARLIER_BYTES && !time_range_is_all(run->query->selection.range)) {
        return;
    }
    if (memo && memo->verdict < SITE_OUTSIDE)
        value_merge(&run->result->whole_values.of[kind], kind, value);
    if (!memo || memo->row == NO_ID)
        return;
    struct row *row = &run->result->all.items[memo->row];
    value_merge(&row->values.of[kind], kind, value);
    if ((kind == VALUE_ALLOCATED_BYTES || kind == VALUE_EARLIER_BYTES) &&
        !row->self[run->query->ranked].period)
        row->known_ways |= known_way_of(run, site);
}

static void add_caller_row(struct run *run, struct row_sample sample)
{
    if (selection_shows_function(&run->query->selection, run->profile, sample.function)) {
        uint32_t row = row_for(run, sample);
        ARRAY_PUSH(run->caller_rows, row);
        ARRAY_EXTEND(run->frequent.bits, (size_t)row + 1);
    }
}

static __attribute__((noinline)) const struct caller_memo *
find_caller_rows(struct run *run, const struct site *site, uint32_t location)
{
    struct caller_memo *memo = &run->callers[location];
    if (memo->task_plus_one && !run->by_site &&
        (!run->by_task ||
         (memo->task_plus_one == site->key.task + 1 && memo->labels == site->key.labels)))
        return memo;
    size_t first = run->caller_rows.count;
    struct row_sample sample = sample_at(run, site, location);
    struct inline_chain chain = {0};
    if (run->with_inlined)
        chain =
            inline_chain_at(run->profile->names, &run->profile->store.locations.items[location]);
    else
        add_caller_row(run, sample);
    for (size_t i = 0; i < chain.count; i++) {
        sample.function = chain.items[i].function;
        sample.line = chain.items[i].line;
        add_caller_row(run, sample);
    }
    *memo = (struct caller_memo){(uint32_t)first, (uint8_t)(run->caller_rows.count - first),
                                 site->key.task + 1, site->key.labels};
    return memo;
}

/* With no branch, as recursion makes the first visit to a row hard to predict. */
static inline void credit_row(struct row *row, uint32_t stack_serial, uint64_t period)
{
    row->total_period += period & -(uint64_t)(row->last_stack != stack_serial);
    row->last_stack = stack_serial;
}

/* Returns the bits of the frequent rows, which are credited at the end of the stack. */
static inline uint64_t credit_caller(struct run *run, const struct site *site, uint32_t location,
                                     uint64_t period)
{
    const struct caller_memo *memo = &run->callers[location];
    if (run->by_task || !memo->task_plus_one)
        memo = find_caller_rows(run, site, location);
    uint64_t met = 0;
    for (size_t i = memo->first, end = i + memo->count; i < end; i++) {
        uint32_t row = run->caller_rows.items[i];
        uint64_t bit = frequent_ids_bit(&run->frequent, row);
        if (!bit)
            credit_row(&run->result->all.items[row], run->stack_serial, period);
        met |= bit;
    }
    return met;
}

static void add_callers(void *context, uint32_t site_id, uint32_t stack_id, struct amount amount)
{
    struct run *run = context;
    const struct store *store = &run->profile->store;
    const struct site *site = &store->sites.items[site_id];
    const struct site_memo *memo = judge_site(run, site_id);
    if (memo->verdict >= SITE_OUTSIDE)
        return;
    struct stack stack = profile_stack(run->profile, site, stack_id);
    if (stack_id == NO_ID)
        run->result->stackless_period += amount.period;
    else if (stack_is_cut(store, stack))
        run->result->truncated_period += amount.period;
    if (memo->verdict == SITE_HIDDEN)
        return;
    if (stack_id == NO_ID && run->query->selection.of_stacks_only) {
        if (memo->row != NO_ID)
            run->result->all.items[memo->row].stackless_period += amount.period;
        return;
    }
    if (run->query->finds_named_callers && memo->row != NO_ID)
        named_callers_add(&run->named_callers, run->profile, memo->row,
                          run->result->all.items[memo->row].sample.function, stack, amount.period);
    run->stack_serial++;
    if (memo->row != NO_ID)
        run->result->all.items[memo->row].last_stack = run->stack_serial;
    frequent_ids_begin_stack(&run->frequent);
    uint64_t met =
        run->with_inlined ? credit_caller(run, site, site->key.location, amount.period) : 0;
    for (size_t i = 0; i < stack.count; i++)
        met |= credit_caller(run, site, stack.locations[i], amount.period);
    while (met)
        credit_row(&run->result->all.items[frequent_ids_take(&run->frequent, &met)],
                   run->stack_serial, amount.period);
}

static void add_totals(struct run *run)
{
    const struct query *query = run->query;
    struct result *result = run->result;
    uint64_t whole = result->whole[query->ranked].period;
    run->callers = memory_zeroed(run->profile->store.locations.count, sizeof *run->callers);
    profile_each_stack(run->profile, query->selection.range, query->events[query->ranked],
                       add_callers, run);
    bool scales = query->selection.of_stacks_only && result->stackless_period &&
                  result->stackless_period < whole;
    ARRAY_EACH(row, result->all) {
        if (scales)
            row->total_period =
                (uint64_t)((double)(row->total_period -
                                    MIN(row->stackless_period, row->total_period)) *
                           (double)whole / (double)(whole - result->stackless_period));
        /* With stacks for a subset, its own samples and those of its callees are two estimates. */
        row->total_period = MIN(row->total_period, whole);
    }
    named_callers_finish(&run->named_callers, result);
    free(run->callers);
    ARRAY_FREE(run->caller_rows);
    ARRAY_FREE(run->frequent.bits);
}

static void add_compared(void *context, uint32_t site, struct amount amount)
{
    struct run *run = context;
    const struct site_memo *memo = ranked_site(run, site);
    if (!memo)
        return;
    run->compared_whole += memo->verdict < SITE_OUTSIDE ? amount.period : 0;
    if (memo->row != NO_ID)
        run->result->all.items[memo->row].compared_period += amount.period;
}

static void compare_rows(struct run *run)
{
    profile_each_site(run->profile, run->query->compared, add_compared, run);
    double whole = (double)run->result->whole[run->query->ranked].period;
    ARRAY_EACH(row, run->result->all)
        row->compared_period =
            (uint64_t)(percent_of(row->compared_period, run->compared_whole) / 100 * whole);
}

/* Summed apart from the rows, which are too large to stay in the cache. */
struct trend_point {
    struct run *run;
    ARRAY(uint64_t) periods; /* by row */
};

static void add_to_point(void *context, uint32_t site, struct amount amount)
{
    struct trend_point *point = context;
    const struct site_memo *memo = ranked_site(point->run, site);
    if (!memo || memo->row == NO_ID)
        return;
    if (memo->row >= point->periods.count)
        ARRAY_EXTEND(point->periods, (size_t)memo->row + 1);
    point->periods.items[memo->row] += amount.period;
}

static void add_point(struct run *run, size_t index, struct time_range time)
{
    struct result *result = run->result;
    struct trend_point point = {.run = run};
    double seconds = seconds_from_ns(time_range_length_ns(profile_clip(run->profile, time)));
    profile_each_site(run->profile, time, add_to_point, &point);
    ARRAY_EXTEND(result->trends, result->all.count * result->trend_length);
    for (size_t row = 0; row < point.periods.count; row++) {
        uint64_t period = point.periods.items[row];
        if (period)
            result->trends.items[row * result->trend_length + index] =
                (float)((double)period / seconds);
        if (index + QUIET_POINTS_KEPT >= result->trend_length)
            result->all.items[row].trend_period += period;
    }
    ARRAY_FREE(point.periods);
}

/* A point is a refresh, in whole steps. The step that is under way is too short to judge by. */
static void add_trends(struct run *run)
{
    const struct profile *profile = run->profile;
    uint64_t step_ns = timeline_step_ns(&profile->timeline);
    uint64_t point_ns = MAX(profile->refresh_ns / step_ns, 1) * step_ns;
    uint64_t end_ns = time_range_around(profile->end_ns, step_ns).begin_ns;
    for (size_t index = run->result->trend_length; index-- > 0 && end_ns > profile->begin_ns;) {
        struct time_range time = {end_ns - MIN(end_ns, point_ns), end_ns};
        add_point(run, index, time);
        end_ns = time.begin_ns;
    }
    ARRAY_EXTEND(run->result->trends, run->result->all.count * run->result->trend_length);
}

static bool matches_search(const struct run *run, const struct row *row,
                           const struct pattern *search)
{
    const struct query *query = run->query;
    if (!*search->text)
        return true;
    for (size_t i = 0; i < query->grouping.count; i++) {
        AUTO_FREE char *text =
            caption_text(sample_caption(run->profile, row->sample, query->grouping.keys[i]));
        if (pattern_matches(search, text))
            return true;
    }
    return row->program_count &&
           pattern_matches(search,
                           run->profile->store.tasks.items[row->program_task].key.process_comm);
}

static uint64_t weight_of(const struct query *query, const struct row *row)
{
    uint64_t own =
        query->children == CHILDREN_RANKED ? row->total_period : row->self[query->ranked].period;
    return MAX(own, row->compared_period);
}

static int heaviest_first(const void *left, const void *right, void *context)
{
    const struct query *query = context;
    const struct row *one = *(const struct row *const *)left;
    const struct row *other = *(const struct row *const *)right;
    if (weight_of(query, one) - one->idle_period != weight_of(query, other) - other->idle_period)
        return COMPARE(weight_of(query, other) - other->idle_period,
                       weight_of(query, one) - one->idle_period);
    if (weight_of(query, one) != weight_of(query, other))
        return COMPARE(weight_of(query, other), weight_of(query, one));
    if (one->total_period != other->total_period)
        return COMPARE(other->total_period, one->total_period);
    if (one->values.of[VALUE_ALLOCATED_BYTES] != other->values.of[VALUE_ALLOCATED_BYTES])
        return COMPARE(other->values.of[VALUE_ALLOCATED_BYTES],
                       one->values.of[VALUE_ALLOCATED_BYTES]);
    if (one->trend_period != other->trend_period)
        return COMPARE(other->trend_period, one->trend_period);
    return memcmp(&one->key, &other->key, sizeof one->key);
}

static int earliest_first(const void *left, const void *right, void *context)
{
    const struct run *run = context;
    const struct store *store = &run->profile->store;
    const struct row *one = *(const struct row *const *)left;
    const struct row *other = *(const struct row *const *)right;
    int order = COMPARE(store_label(store, one->sample.labels, LABEL_TIME),
                        store_label(store, other->sample.labels, LABEL_TIME));
    return order ? order : heaviest_first(left, right, (void *)run->query);
}

static void rank_rows(struct run *run)
{
    const struct query *query = run->query;
    struct result *result = run->result;
    uint64_t whole = result->whole[query->ranked].period;
    CLEANUP(pattern_close) struct pattern search;
    pattern_open(&search, query->search);
    uint64_t idle = 0; /* which must not push the other waits under the limit */
    ARRAY_EACH(row, result->all)
        idle += row->idle_period;
    ARRAY_EACH(row, result->all) {
        if ((row->self[query->ranked].samples || row->total_period || row->trend_period ||
             row->compared_period || row->values.of[VALUE_ALLOCATED_BYTES] ||
             row->values.of[VALUE_EARLIER_BYTES] || query->ranks_any_event) &&
            row->self[query->ranked].samples >= query->least_samples &&
            percent_of(weight_of(query, row), row_is_idle(row) ? whole : whole - idle) >=
                query->percent_limit &&
            matches_search(run, row, &search))
            ARRAY_PUSH(result->rows, row);
    }
    if (result->rows.count)
        qsort_r(result->rows.items, result->rows.count, sizeof(const struct row *), heaviest_first,
                (void *)query);
    if (query->row_limit)
        result->rows.count = MIN(result->rows.count, query->row_limit);
    if (result->rows.count && query->in_time_order && grouping_has(&query->grouping, SORT_TIME))
        qsort_r(result->rows.items, result->rows.count, sizeof(const struct row *), earliest_first,
                run);
}

bool events_are_comparable(const struct profile *profile, struct time_range range,
                           const struct profile_event *one, const struct profile_event *other)
{
    struct time_range time = profile_clip(profile, range);
    uint64_t earlier_ns = MAX(MIN(one->since_ns, other->since_ns), time.begin_ns);
    uint64_t later_ns = MAX(MAX(one->since_ns, other->since_ns), time.begin_ns);
    return !one->lent && !other->lent && later_ns <= time.end_ns &&
           one->excludes_user == other->excludes_user &&
           one->excludes_kernel == other->excludes_kernel &&
           (later_ns - earlier_ns) * 50 <= time.end_ns - earlier_ns;
}

static void find_ipc_columns(struct run *run)
{
    const struct query *query = run->query;
    run->result->cycles = run->result->instructions = -1;
    for (size_t i = 0; i < query->event_count * query->event_count; i++) {
        size_t one = i / query->event_count;
        size_t other = i % query->event_count;
        const struct profile_event *cycles = &run->profile->events.items[query->events[one]];
        const struct profile_event *work = &run->profile->events.items[query->events[other]];
        if (cycles->role == ROLE_CYCLES && work->role == ROLE_INSTRUCTIONS &&
            events_are_comparable(run->profile, query->selection.range, cycles, work)) {
            run->result->cycles = (int)one;
            run->result->instructions = (int)other;
            return;
        }
    }
}

void query_run(struct profile *profile, const struct query *query, struct result *result)
{
    const struct grouping *grouping = &query->grouping;
    *result =
        (struct result){.trend_length = query->trend_length, .column_count = query->event_count};
    memcpy(result->events, query->events, sizeof result->events);
    AUTO_FREE struct site_memo *sites = memory_zeroed(profile->store.sites.count, sizeof *sites);
    struct run run = {.profile = profile, .query = query, .result = result, .sites = sites};
    run.by_task = grouping_has_scope(grouping, OF_SAMPLE);
    run.by_site = grouping_needs(grouping, NEEDS_ANALYSIS);
    run.by_type = grouping_has(grouping, SORT_TYPE) || grouping_has(grouping, SORT_TYPEOFF);
    run.by_line = grouping_needs(grouping, NEEDS_LINES);
    run.with_inlined = !query->selection.without_inlined && grouping_has_scope(grouping, OF_CODE);
    result->has_waits = profile->events.items[query->events[query->ranked]].role == ROLE_WAITING;
    result->has_heap = profile->events.items[query->events[query->ranked]].role == ROLE_HEAP;
    result->judges_waits = result->has_waits && grouping_needs(grouping, NEEDS_WAITS);
    add_sites(&run);
    choose_programs(&run);
    result->has_branches = profile->events.items[query->events[0]].counts_branches;
    result->has_mispredictions = profile->events.items[query->events[0]].tells_mispredictions;
    if (profile->events.items[query->events[query->ranked]].values)
        profile_each_value(profile, query->selection.range, add_value, &run);
    if (query->children != CHILDREN_OFF)
        add_totals(&run);
    if (!time_range_is_all(query->compared))
        compare_rows(&run);
    if (query->trend_length)
        add_trends(&run);
    rank_rows(&run);
    find_ipc_columns(&run);
}

void result_free(struct result *result)
{
    TABLE_FREE(result->all);
    ARRAY_FREE(result->rows);
    ARRAY_FREE(result->trends);
}

const float *result_trend(const struct result *result, const struct row *row)
{
    return result->trends.items + (size_t)(row - result->all.items) * result->trend_length;
}

bool result_ipc(const struct result *result, const struct row *row, double *ipc)
{
    if (result->cycles < 0)
        return false;
    struct amount cycles = row->self[result->cycles];
    struct amount instructions = row->self[result->instructions];
    if (MIN(cycles.samples, instructions.samples) < FEWEST_SAMPLES_FOR_RATIO || !cycles.period)
        return false;
    *ipc = (double)instructions.period / (double)cycles.period;
    return true;
}
