/* Visits the sites and the stacks of a profile. */
#include "profile/profile.h"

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
        if (in_one_function(profile->names, &locations[site->key.location],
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
        uint32_t index = names_resolve(profile->names, &locations[location]);
        const struct function *function = &profile->names->functions.items[index];
        /* One with no name counts only as the very last, and as a caller. */
        if (function->can_be_root && (function->named || (depth == 1 && stack.count > 1)))
            return (struct stack){stack.locations, stack.count - 1};
    }
    return stack;
}

static struct amount weigh(const struct profile *profile, uint32_t site, struct amount amount)
{
    if (profile->by_wall_time) {
        uint32_t labels = profile->store.sites.items[site].key.labels;
        uint64_t running = store_label(&profile->store, labels, LABEL_RUNNING);
        amount.period /= MAX(running, 1);
    }
    return amount;
}

static void each_gross_site(const struct profile *profile, struct time_range range,
                            site_visitor *visit, void *context)
{
    const struct store *store = &profile->store;
    if (time_range_is_all(range)) {
        for (uint32_t id = 0; id < store->sites.count; id++)
            if (!amount_is_empty(store->sites.items[id].total))
                visit(context, id, weigh(profile, id, store->sites.items[id].total));
        return;
    }
    struct step_span span = timeline_steps_in(&profile->timeline, range);
    STEPS_EACH(step, span) {
        DELTAS_EACH(delta, step->layers[LAYER_SITES])
            visit(context, delta.id, weigh(profile, delta.id, delta.amount));
    }
}

static bool can_return(const struct profile_event *event)
{
    return event->values & 1U << VALUE_RETURNED_PERIOD;
}

struct net_walk {
    const struct profile *profile;
    site_visitor *visit;
    void *context;
    struct id_sums held;
};

static bool site_can_return(const struct profile *profile, uint32_t site)
{
    return can_return(&profile->events.items[profile->store.sites.items[site].key.event]);
}

static void visit_others(void *context, uint32_t site, struct amount amount)
{
    const struct net_walk *walk = context;
    if (!site_can_return(walk->profile, site))
        walk->visit(walk->context, site, amount);
}

static void add_gross(void *context, uint32_t site, struct amount amount)
{
    struct net_walk *walk = context;
    if (site_can_return(walk->profile, site))
        id_sums_add(&walk->held, site, amount);
}

static void take_returned(void *context, uint32_t site, enum value_kind kind, uint64_t value)
{
    if (kind == VALUE_RETURNED_PERIOD || kind == VALUE_RETURNED_SAMPLES)
        amount_take(id_sums_at(&((struct net_walk *)context)->held, site),
                    kind == VALUE_RETURNED_PERIOD ? (struct amount){0, value}
                                                  : (struct amount){value, 0});
}

/* Step by step, as a site can return in a range what it had before that. So what it holds is how
 * far it has risen from its lowest. */
void profile_each_site(const struct profile *profile, struct time_range range, site_visitor *visit,
                       void *context)
{
    struct net_walk walk = {profile, visit, .context = context};
    struct step_span span = timeline_steps_in(&profile->timeline, range);
    bool has_returns = false;
    ARRAY_EACH(event, profile->events)
        has_returns |= can_return(event) && !event->dropped;
    if (!has_returns) {
        each_gross_site(profile, range, visit, context);
        return;
    }
    each_gross_site(profile, range, visit_others, &walk);
    if (!span.count) {
        each_gross_site(profile, range, add_gross, &walk);
        profile_each_value(profile, range, take_returned, &walk);
    }
    STEPS_EACH(step, span) {
        each_gross_site(profile, step->time, add_gross, &walk);
        profile_each_value(profile, step->time, take_returned, &walk);
    }
    ARRAY_EACH(held, walk.held.list) {
        if (held->amount.period)
            visit(context, held->id, held->amount);
    }
    id_sums_free(&walk.held);
}

void profile_each_value(const struct profile *profile, struct time_range range,
                        value_visitor *visit, void *context)
{
    if (time_range_is_all(range)) {
        ARRAY_EACH(site, profile->store.values) {
            for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
                if (site->total.of[kind])
                    visit(context, site->key, kind, site->total.of[kind]);
        }
        return;
    }
    struct step_span span = timeline_steps_in(&profile->timeline, range);
    STEPS_EACH(step, span) {
        DELTAS_EACH(delta, step->layers[LAYER_VALUES])
            visit(context, delta.id / VALUE_KIND_COUNT, delta.id % VALUE_KIND_COUNT,
                  delta.amount.period);
    }
}

/* Cells are visited in groups, so that the cache misses on their stacks overlap. */
enum { CELLS_AT_ONCE = 32 };

struct stack_walk {
    const struct profile *profile;
    const struct store *store;
    uint16_t event;
    struct amount *stackless; /* by site */
    stack_visitor *visit;
    void *context;
    double subset_scale; /* 0 if there is no subset */
    size_t count;
    struct {
        struct cell_key key;
        struct amount amount;
    } group[CELLS_AT_ONCE];
};

static bool has_subset(const struct profile *profile, uint32_t site, uint16_t event)
{
    struct site_key key = profile->store.sites.items[site].key;
    return key.event == event && store_label(&profile->store, key.labels, LABEL_PART);
}

struct subset_sums {
    const struct profile *profile;
    uint16_t event;
    double leaves, stacks;
};

static void sum_leaves(void *context, uint32_t site, struct amount amount)
{
    struct subset_sums *sums = context;
    sums->leaves += has_subset(sums->profile, site, sums->event) ? (double)amount.period : 0;
}

static void sum_stacks(struct subset_sums *sums, uint32_t cell, struct amount amount)
{
    uint32_t site = sums->profile->store.cells.items[cell].key.site;
    if (has_subset(sums->profile, site, sums->event))
        sums->stacks += (double)weigh(sums->profile, site, amount).period;
}

/* What makes the subset's stacks weigh as much as the samples that they stand for; or 0. */
static double subset_scale(const struct profile *profile, struct time_range range, uint16_t event)
{
    struct subset_sums sums = {profile, event, 0, 0};
    if (!profile->events.items[event].has_subset)
        return 0;
    profile_each_site(profile, range, sum_leaves, &sums);
    if (time_range_is_all(range)) {
        for (uint32_t id = 0; id < profile->store.cells.count; id++)
            sum_stacks(&sums, id, profile->store.cells.items[id].total);
    } else {
        struct step_span span = timeline_steps_in(&profile->timeline, range);
        STEPS_EACH(step, span) {
            DELTAS_EACH(delta, step->layers[LAYER_CELLS])
                sum_stacks(&sums, delta.id, delta.amount);
        }
    }
    return sums.stacks > 0 ? MAX(sums.leaves, 1) / sums.stacks : 0;
}

void profile_join_subset(struct profile *profile, uint16_t event)
{
    struct store *store = &profile->store;
    double scale = subset_scale(profile, (struct time_range){0}, event);
    for (uint32_t site = 0; scale > 0 && site < store->sites.count; site++)
        if (has_subset(profile, site, event))
            store->sites.items[site].total = (struct amount){0};
    ARRAY_EACH(cell, store->cells) {
        if (scale > 0 && has_subset(profile, cell->key.site, event)) {
            cell->total.period = (uint64_t)((double)cell->total.period * scale);
            amount_add(&store->sites.items[cell->key.site].total, cell->total);
        }
    }
    profile->events.items[event].has_subset = false;
}

static bool is_in_subset(const struct stack_walk *walk, uint32_t site)
{
    return walk->subset_scale > 0 && has_subset(walk->profile, site, walk->event);
}

static void credit_site(void *context, uint32_t site, struct amount amount)
{
    const struct stack_walk *walk = context;
    if (walk->store->sites.items[site].key.event == walk->event && !is_in_subset(walk, site))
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
    if (amount_is_empty(amount) || walk->store->sites.items[key.site].key.event != walk->event)
        return;
    struct amount *rest = &walk->stackless[key.site];
    amount = weigh(walk->profile, key.site, amount);
    if (is_in_subset(walk, key.site)) {
        amount.period = (uint64_t)((double)amount.period * walk->subset_scale);
    } else {
        rest->samples -= amount.samples;
        rest->period -= MIN(amount.period, rest->period); /* weighing rounds */
    }
    if (key.stack != NO_ID)
        __builtin_prefetch(&walk->store->stacks.entries.items[key.stack]);
    walk->group[walk->count].key = key;
    walk->group[walk->count++].amount = amount;
    if (walk->count == CELLS_AT_ONCE)
        visit_group(walk);
}

/* A stack is costly to visit, so its steps are added up first. */
static void visit_cells_in(struct stack_walk *walk, struct step_span span)
{
    CLEANUP(id_sums_free) struct id_sums sums = {0};
    STEPS_EACH(step, span) {
        DELTAS_EACH(delta, step->layers[LAYER_CELLS])
            id_sums_add(&sums, delta.id, delta.amount);
    }
    ARRAY_EACH(sum, sums.list)
        visit_cell(walk, sum->id, sum->amount);
}

/* Such an event's sites have one stack each. */
static void visit_own_stack(void *context, uint32_t site, struct amount amount)
{
    const struct stack_walk *walk = context;
    struct site_key key = walk->store->sites.items[site].key;
    if (key.event == walk->event)
        walk->visit(walk->context, site,
                    (uint32_t)store_label(walk->store, key.labels, LABEL_OWN_CALLERS) - 1, amount);
}

void profile_each_stack(const struct profile *profile, struct time_range range, uint16_t event,
                        stack_visitor *visit, void *context)
{
    const struct store *store = &profile->store;
    AUTO_FREE struct amount *stackless = memory_zeroed(store->sites.count, sizeof *stackless);
    struct stack_walk walk = {profile,
                              store,
                              event,
                              stackless,
                              visit,
                              context,
                              .subset_scale = subset_scale(profile, range, event)};
    if (can_return(&profile->events.items[event])) {
        profile_each_site(profile, range, visit_own_stack, &walk);
        return;
    }
    profile_each_site(profile, range, credit_site, &walk);
    if (time_range_is_all(range)) {
        for (uint32_t id = 0; id < store->cells.count; id++)
            visit_cell(&walk, id, store->cells.items[id].total);
    } else {
        visit_cells_in(&walk, timeline_steps_in(&profile->timeline, range));
    }
    visit_group(&walk);
    for (uint32_t site = 0; site < store->sites.count; site++)
        if (stackless[site].samples || (stackless[site].period && !profile->by_wall_time))
            visit(context, site, NO_ID, stackless[site]);
}
