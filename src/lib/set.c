#include "lib/set.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/preset.h"
#include "lib/overflow.h"
#include "metric/planning.h"

static unsigned forks;

static void count_fork(void)
{
    forks++;
    overflow_forget_all();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

/* Unlike a thread id or a pthread_t, it is never reused. */
static uint64_t this_thread(void)
{
    static atomic_uint_least64_t last;
    static _Thread_local uint64_t own;
    if (!own)
        own = ++last;
    return own;
}

int pmutop_set_is_running(const pmutop_set *set)
{
    return set && set->running && set->forks == forks;
}

/* After a fork the descriptors are the parent's events, and their mappings are not there. */
void set_close(pmutop_set *set)
{
    bool inherited = set->forks != forks;
    overflow_close(set->listener, inherited);
    set->listener = NULL;
    ARRAY_EACH(place, set->places) {
        ARRAY_EACH(counter, place->list)
            counter->page = inherited ? NULL : counter->page;
        if (set->running && !inherited) /* a child may hold the descriptors open */
            counters_enable(place, false);
        counters_close(place);
    }
    ARRAY_FREE(set->places);
    set->running = false;
}

/* A group is one read. Software events never wait for a counter, so they have their own. */
static void join_groups(struct plan *plan)
{
    struct planned *events = plan->events.items;
    size_t software = SIZE_MAX;
    plan_join_metrics(plan, NULL);
    for (size_t i = 0; i < plan->events.count; i++) {
        if (event_is_hardware(&events[i].event)) {
            for (size_t earlier = 0; earlier < i; earlier++)
                plan_join(plan, earlier, i);
        } else if (!events[i].braced && !events[i].event.modifiers.pinned) {
            software = MIN(software, i);
            events[i].group = software;
        }
    }
    plan_fit_groups(plan);
}

static bool add_place(pmutop_set *set, struct placement placement, struct error *error)
{
    struct counters place;
    if (!counters_open(&place, &set->plan, placement, error))
        return false;
    if (place.list.count || !placement.sockets)
        ARRAY_PUSH(set->places, place);
    return true;
}

static struct scope scope_of(int tid)
{
    return tid == PMUTOP_ANY ? (struct scope){SCOPE_EVERYONE, 0} : (struct scope){SCOPE_TASK, tid};
}

static bool open_places(void *context, struct error *error)
{
    pmutop_set *set = context;
    struct cpus online = {{0}};
    join_groups(&set->plan);
    ARRAY_EACH(planned, set->plan.events) {
        if (planned->event.whole_machine)
            cpus_online(&online);
    }
    struct placement placement = {scope_of(set->tid), .cpu = set->cpu,
                                  .inherit = set->flags & PMUTOP_INHERIT && set->tid != PMUTOP_ANY,
                                  .inside = set_is_inside(set)};
    if (!add_place(set, placement, error))
        return false;
    CPUS_EACH(cpu, &online) {
        if (!add_place(set, (struct placement){.cpu = cpu, .sockets = true}, error))
            return false;
    }
    return overflow_open(set, error);
}

int set_open(pmutop_set *set)
{
    if (set->places.count && (set->tid || set->thread == this_thread()) && set->forks == forks)
        return PMUTOP_OK;
    set_close(set);
    set->thread = this_thread();
    set->forks = forks;
    int status = guarded(open_places, set);
    if (status)
        set_close(set);
    return status;
}

/* Only tasks that start after the opening are heirs, so it cannot wait for the start. That tells
 * of a failure. */
static void open_for_heirs(pmutop_set *set)
{
    if (set->flags & PMUTOP_INHERIT && set->plan.events.count)
        set_open(set);
}

struct extension {
    pmutop_set *set;
    plan_extender *extend;
    const char *names;
    bool lenient;
    struct plan added, whole;
    struct count_tally *tallies;
    struct watch *watches;
};

static void leave_out_kernel(struct event *event)
{
    struct perf_event_attr attr = event_attr(event, 0);
    if (!event->modifiers.levels_given && event_role(&attr) != ROLE_KERNEL_ONLY &&
        !event_is_tracepoint(event) && !event->whole_machine) {
        struct event restricted = *event;
        event_restrict_to_user(&restricted);
        if (!event_try_alone(&restricted, false)) /* some PMUs cannot tell the levels apart */
            *event = restricted;
    }
}

static void leave_out_user_space(struct event *event)
{
    struct event restricted = *event;
    restricted.modifiers.exclude_user = restricted.modifiers.levels_given = true;
    text_append(restricted.name, sizeof restricted.name, "%s",
                text_ends_with(event->name, "/") ? "k" : ":k");
    if (!event->modifiers.levels_given && !event_is_tracepoint(event) && !event->whole_machine)
        *event = restricted;
}

static bool build_extension(void *context, struct error *error)
{
    struct extension *own = context;
    pmutop_set *set = own->set;
    size_t before = set->plan.events.count;
    if (!own->extend(&own->added, &set->catalog, own->names, error))
        return false;
    ARRAY_EACH(planned, own->added.events) {
        planned->event.period = 0;
        if (set->flags & PMUTOP_USER_SPACE)
            leave_out_kernel(&planned->event);
        if (set->flags & PMUTOP_KERNEL_SPACE)
            leave_out_user_space(&planned->event);
    }
    if (!plan_settle(&own->added, false, error))
        return false;
    ARRAY_APPEND(own->whole.events, set->plan.events.items, before);
    ARRAY_EACH(planned, own->added.events) {
        if (planned->reason[0] && !own->lenient)
            return fail(error, event_try_alone(&planned->event, false), "cannot count '%s': %s",
                        planned->event.name, planned->reason);
        planned->group += before;
        ARRAY_PUSH(own->whole.events, *planned);
    }
    if (own->whole.events.count > MAX_EVENTS)
        return fail(error, E2BIG, "a set holds up to %d events", MAX_EVENTS);
    own->whole.user_only = set->plan.user_only || own->added.user_only;
    own->tallies = memory_zeroed(own->whole.events.count, sizeof *own->tallies);
    own->watches = memory_zeroed(own->whole.events.count, sizeof *own->watches);
    array_copy(own->watches, set->watches, before * sizeof *own->watches);
    return true;
}

static int check_stopped(const pmutop_set *set)
{
    if (!set)
        return refuse(PMUTOP_INVALID, "the set is NULL");
    return pmutop_set_is_running(set) ? refuse(PMUTOP_RUNNING, "the set is running") : PMUTOP_OK;
}

int set_check_changeable(pmutop_set *set, size_t event)
{
    if (set && event >= set->plan.events.count)
        return refuse(PMUTOP_INVALID, "the set has no event %zu", event);
    return check_stopped(set);
}

int set_extend(pmutop_set *set, plan_extender *extend, const char *names, bool lenient)
{
    struct extension own = {set, extend, names, .lenient = lenient};
    int status = names ? check_stopped(set) : refuse(PMUTOP_INVALID, "the names are NULL");
    if (!status)
        status = guarded(build_extension, &own);
    plan_free(&own.added);
    if (status) {
        plan_free(&own.whole);
        free(own.tallies);
        return status;
    }
    set_close(set);
    plan_free(&set->plan);
    free(set->tallies);
    free(set->watches);
    set->plan = own.whole;
    set->tallies = own.tallies;
    set->watches = own.watches;
    open_for_heirs(set);
    return PMUTOP_OK;
}

int pmutop_set_add(pmutop_set *set, const char *events)
{
    return set_extend(set, plan_add, events, false);
}

int pmutop_set_remove(pmutop_set *set, size_t event)
{
    int status = set_check_changeable(set, event);
    if (status)
        return status;
    set_close(set);
    ARRAY_REMOVE(set->plan.events, event, 1);
    size_t later = set->plan.events.count - event;
    array_copy(set->watches + event, set->watches + event + 1, later * sizeof *set->watches);
    array_copy(set->tallies + event, set->tallies + event + 1, later * sizeof *set->tallies);
    size_t heir = SIZE_MAX; /* the new first event of a group that has lost its own */
    for (size_t i = event; i < set->plan.events.count; i++) {
        size_t *group = &set->plan.events.items[i].group;
        if (*group == event)
            *group = heir = MIN(heir, i);
        else
            *group -= *group > event;
    }
    open_for_heirs(set);
    return PMUTOP_OK;
}

struct attachment {
    int tid, cpu;
};

static bool try_attachment(void *context, struct error *error)
{
    const struct attachment *wanted = context;
    struct perf_event_attr attr = event_dummy_attr();
    struct scope scope = scope_of(wanted->tid);
    AUTO_CLOSE int descriptor = event_open(&attr, scope, wanted->cpu, -1);
    int code = errno;
    if (descriptor >= 0)
        return true;
    if (code == ESRCH)
        return fail(error, code, "there is no thread %d", wanted->tid);
    struct event dummy = event_dummy("a counter");
    return event_explain(&dummy, &attr, scope, code, error);
}

int pmutop_set_attach(pmutop_set *set, int tid, int cpu)
{
    struct cpus online;
    int status = check_stopped(set);
    if (status)
        return status;
    cpus_online(&online);
    if (tid < PMUTOP_ANY ||
        (cpu == PMUTOP_ANY ? tid == PMUTOP_ANY : cpu < 0 || !cpus_has(&online, cpu)))
        return refuse(PMUTOP_INVALID, "cannot attach to thread %d on CPU %d", tid, cpu);
    ARRAY_EACH(planned, set->plan.events) {
        if (planned->event.period && (tid || cpu != PMUTOP_ANY))
            return refuse(PMUTOP_INVALID, "a set that has callbacks cannot be attached");
    }
    status = guarded(try_attachment, &(struct attachment){tid, cpu});
    if (status)
        return status;
    set_close(set);
    set->tid = tid;
    set->cpu = cpu;
    open_for_heirs(set);
    return PMUTOP_OK;
}

static bool open_catalog(void *catalog, struct error *error)
{
    (void)error;
    catalog_open(catalog, "/sys");
    return true;
}

int pmutop_set_create(pmutop_set **set, const char *events, unsigned flags)
{
    if (!set)
        return refuse(PMUTOP_INVALID, "there is no place for the set");
    *set = NULL;
    const unsigned levels = PMUTOP_USER_SPACE | PMUTOP_KERNEL_SPACE;
    if (flags & ~(levels | PMUTOP_INHERIT) || (flags & levels) == levels)
        return refuse(PMUTOP_INVALID, "unknown or contrary flags %#x", flags);
    pmutop_set *made = calloc(1, sizeof *made);
    if (!made)
        return refuse(PMUTOP_NO_MEMORY, "out of memory");
    made->flags = flags;
    made->cpu = PMUTOP_ANY;
    int status = guarded(open_catalog, &made->catalog);
    if (!status && events)
        status = pmutop_set_add(made, events);
    if (status)
        pmutop_set_destroy(made);
    else
        *set = made;
    return status;
}

void pmutop_set_destroy(pmutop_set *set)
{
    if (!set)
        return;
    set_close(set);
    plan_free(&set->plan);
    catalog_close(&set->catalog);
    free(set->tallies);
    free(set->watches);
    free(set);
}

size_t pmutop_set_size(const pmutop_set *set)
{
    return set ? set->plan.events.count : 0;
}

const char *pmutop_set_name(const pmutop_set *set, size_t event)
{
    return event < pmutop_set_size(set) ? set->plan.events.items[event].event.name : NULL;
}

const char *pmutop_set_unit(const pmutop_set *set, size_t event, double *scale)
{
    if (event >= pmutop_set_size(set))
        return NULL;
    const struct event *own = &set->plan.events.items[event].event;
    struct perf_event_attr attr = event_attr(own, 0);
    if (scale)
        *scale = own->scale > 0 ? own->scale : 1;
    return event_role(&attr) == ROLE_CLOCK ? "ns" : own->unit;
}

const char *pmutop_set_recipe(const pmutop_set *set, size_t event, const char **caveat)
{
    const struct preset_recipe *recipe =
        event < pmutop_set_size(set) ? set->plan.events.items[event].event.recipe : NULL;
    if (caveat)
        *caveat = recipe ? recipe->caveat : NULL;
    return recipe ? recipe->terms : NULL;
}

double pmutop_set_share(const pmutop_set *set, size_t event)
{
    return event < pmutop_set_size(set) ? tally_share(&set->tallies[event]) : NAN;
}

static void read_places(pmutop_set *set, bool inside)
{
    if (set->reading)
        return;
    set->reading = true;
    ARRAY_EACH(place, set->places) {
        if (inside && place->placement.inside)
            counters_read_inside(place, set->tallies);
        else
            counters_read(place, set->tallies);
    }
    set->reading = false;
    if (set->listener)
        overflow_catch_up(set->listener);
}

void set_update(pmutop_set *set)
{
    if (pmutop_set_is_running(set))
        read_places(set, set->thread == this_thread());
}

static void zero(pmutop_set *set)
{
    for (size_t i = 0; i < set->plan.events.count; i++) {
        set->tallies[i] = (struct count_tally){0};
        set->watches[i].written = 0;
    }
    set->began_ns = set->ended_ns = clock_now_ns();
}

static int64_t value_of(const pmutop_set *set, size_t event)
{
    const struct count_tally *tally = &set->tallies[event];
    double value = tally->measured ? tally_value(tally) : 0;
    /* NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative, and spares a call */
    return isnan(value) ? PMUTOP_UNCOUNTED : (int64_t)(value + 0.5) + set->watches[event].written;
}

int pmutop_set_start(pmutop_set *set)
{
    int status = set_check_changeable(set, 0);
    if (!status)
        status = set_open(set);
    if (status)
        return status;
    zero(set);
    set->running = true;
    for (size_t i = set->places.count; i--;)
        counters_enable(&set->places.items[i], true);
    return PMUTOP_OK;
}

__attribute__((flatten)) int pmutop_set_read(pmutop_set *set, int64_t *values)
{
    if (!set || !values)
        return refuse(PMUTOP_INVALID, "the set or the values are NULL");
    set_update(set);
    for (size_t i = 0; i < set->plan.events.count; i++)
        values[i] = value_of(set, i);
    return PMUTOP_OK;
}

int pmutop_set_accumulate(pmutop_set *set, int64_t *values)
{
    if (!set || !values)
        return refuse(PMUTOP_INVALID, "the set or the values are NULL");
    set_update(set);
    set->began_ns = set->ended_ns = clock_now_ns();
    for (size_t i = 0; i < set->plan.events.count; i++) {
        int64_t value = value_of(set, i);
        if (value == PMUTOP_UNCOUNTED)
            continue; /* its time stays, and is scaled for once the event has had a counter */
        values[i] += value;
        set->tallies[i] = (struct count_tally){0};
        set->watches[i].written = 0;
    }
    return PMUTOP_OK;
}

int pmutop_set_reset(pmutop_set *set)
{
    if (!set)
        return refuse(PMUTOP_INVALID, "the set is NULL");
    set_update(set);
    zero(set);
    return PMUTOP_OK;
}

int pmutop_set_write(pmutop_set *set, const int64_t *values)
{
    if (!set || !values)
        return refuse(PMUTOP_INVALID, "the set or the values are NULL");
    for (size_t i = 0; i < set->plan.events.count; i++)
        if (values[i] < 0)
            return refuse(PMUTOP_INVALID, "a count cannot be negative");
    pmutop_set_reset(set);
    for (size_t i = 0; i < set->plan.events.count; i++)
        set->watches[i].written = values[i];
    return PMUTOP_OK;
}

int pmutop_set_stop(pmutop_set *set, int64_t *values)
{
    if (!pmutop_set_is_running(set))
        return refuse(set ? PMUTOP_STOPPED : PMUTOP_INVALID, "the set is not running");
    ARRAY_EACH(place, set->places)
        counters_enable(place, false);
    read_places(set, false);
    set->running = false;
    set->ended_ns = clock_now_ns();
    return values ? pmutop_set_read(set, values) : PMUTOP_OK;
}
