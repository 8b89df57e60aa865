#include "count/counters.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "count/user_read.h"

enum { TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING };

static const struct planned *planned_of(const struct counters *counters,
                                        const struct counter *counter)
{
    return &counters->plan->events.items[counter->event];
}

/* Reading an inherited group fails for good if a child was born while the group was being built. */
static bool reads_groups(const struct counters *counters)
{
    return !counters->placement.inherit;
}

static void place(struct perf_event_attr *attr, const struct counters *counters, bool leads)
{
    const struct placement *placement = &counters->placement;
    attr->read_format = TIMES | (reads_groups(counters) ? PERF_FORMAT_GROUP : 0);
    attr->disabled = leads;
    attr->precise_ip = 0;
    attr->inherit = placement->inherit;
    attr->enable_on_exec = leads && placement->from_exec;
    attr->inherit_stat = attr->sample_id_all = placement->exit_records;
    attr->sample_type = placement->exit_records ? PERF_SAMPLE_TIME : 0;
}

static void place_inside(struct perf_event_attr *attr, const struct event *event)
{
    if (event->period) {
        attr->sample_period = event->period;
        attr->sample_type = PERF_SAMPLE_IP;
        attr->wakeup_events = 1;
    } else if (event_is_hardware(event)) {
        user_read_request(attr);
    }
}

/* A program that counts itself has the use of all its descriptors. */
static int open_placed(const struct counters *counters, struct perf_event_attr *attr, int cpu,
                       int leader)
{
    const struct placement *placement = &counters->placement;
    return (placement->inside ? event_open : event_open_sparing)(attr, placement->scope, cpu,
                                                                 leader);
}

static size_t find_leader(const struct counters *counters, const struct planned *planned,
                          size_t part)
{
    for (size_t i = 0; i < counters->list.count; i++) {
        const struct counter *other = &counters->list.items[i];
        const struct planned *its = planned_of(counters, other);
        if (other->leader == i && its->group == planned->group &&
            event_parts_go_together(&its->event, other->part, &planned->event, part))
            return i;
    }
    return counters->list.count;
}

static bool open_part(struct counters *counters, size_t event, size_t part, struct error *error)
{
    const struct planned *planned = &counters->plan->events.items[event];
    const struct placement *placement = &counters->placement;
    size_t own = counters->list.count;
    for (size_t leader = find_leader(counters, planned, part);; leader = own) {
        struct perf_event_attr attr = event_attr(&planned->event, part);
        place(&attr, counters, leader == own);
        if (placement->inside)
            place_inside(&attr, &planned->event);
        int descriptor = open_placed(counters, &attr, placement->cpu,
                                     leader == own ? -1 : counters->list.items[leader].descriptor);
        descriptor = event_set_filter(&planned->event, descriptor);
        if (descriptor >= 0) {
            ARRAY_PUSH(counters->list, (struct counter){descriptor, event, part, .leader = leader});
            if (placement->inside && !attr.sample_period && event_is_hardware(&planned->event))
                ARRAY_LAST(counters->list).page = user_read_map(descriptor);
            return true;
        }
        if (leader == own || planned->braced)
            return event_explain(&planned->event, &attr, placement->scope, errno, error);
    }
}

static bool open_presence(struct counters *counters, int cpu, struct error *error)
{
    struct perf_event_attr attr = event_dummy_attr();
    place(&attr, counters, true);
    attr.read_format = TIMES;
    int descriptor = open_placed(counters, &attr, cpu, -1);
    if (descriptor < 0)
        return fail_system(error, "cannot follow thread %d", counters->placement.scope.id);
    ARRAY_PUSH(counters->presence, (struct presence){{.descriptor = descriptor}, cpu, 0});
    return true;
}

/* A task's time where an event cannot count must not pass for time without a counter. */
static bool open_presences(struct counters *counters, struct error *error)
{
    const struct placement *placement = &counters->placement;
    struct cpus places = {{0}};
    if (placement->scope.kind != SCOPE_TASK || placement->exit_records)
        return true;
    if (placement->cpu >= 0)
        cpus_add(&places, placement->cpu);
    ARRAY_EACH(counter, counters->list) {
        const struct event *event = &planned_of(counters, counter)->event;
        const struct cpus *own = event->parts[counter->part].cpus;
        counter->on_some_cores = placement->cpu < 0 && own && !event_core_types(event);
        for (int cpu = -1; counter->on_some_cores && (cpu = cpus_next(own, cpu + 1)) >= 0;)
            cpus_add(&places, cpu);
    }
    CPUS_EACH(cpu, &places) {
        if (!open_presence(counters, cpu, error) && error->code != ENODEV)
            return false;
    }
    return true;
}

bool counters_open(struct counters *counters, const struct plan *plan, struct placement placement,
                   struct error *error)
{
    *counters = (struct counters){.plan = plan, .placement = placement};
    bool opened = true;
    for (size_t i = 0; opened && i < plan->events.count; i++) {
        const struct event *event = &plan->events.items[i].event;
        if (plan->events.items[i].reason[0] || event->whole_machine != placement.sockets ||
            (placement.without_hardware && event_is_hardware(event)))
            continue;
        bool needs_holder = event_is_uprobe(event) && placement.scope.kind == SCOPE_TASK;
        int holder = needs_holder ? event_open_holder(placement.scope) : -1;
        if (holder >= 0)
            ARRAY_PUSH(counters->holders, holder);
        for (size_t part = 0; opened && part < event->part_count; part++)
            if (placement.cpu < 0 || event_part_runs_on(&event->parts[part], placement.cpu))
                opened = open_part(counters, i, part, error);
    }
    opened = opened && open_presences(counters, error);
    if (!opened)
        counters_close(counters);
    return opened;
}

void counters_enable(const struct counters *counters, bool on)
{
    unsigned long request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
    for (size_t i = 0; i < counters->list.count; i++)
        if (counters->list.items[i].leader == i)
            ioctl(counters->list.items[i].descriptor, request, 0);
    ARRAY_EACH(presence, counters->presence)
        ioctl(presence->counter.descriptor, request, 0);
}

/* A pinned event that lost its counter reads as the end of a file: time passes, and it is unseen.
 */
static void read_alone(struct counter *counter)
{
    struct reading reading;
    if (read(counter->descriptor, &reading, sizeof reading) == sizeof reading)
        counter->now = reading;
    else
        counter->now.enabled_ns++;
}

static void read_group(struct counters *counters, size_t leader)
{
    enum { HEAD = 3 }; /* the number of values, and the two times */
    uint64_t words[HEAD + MAX_EVENTS];
    ssize_t size = read_in_place(counters->list.items[leader].descriptor, words, sizeof words);
    size_t next = HEAD;
    for (size_t i = leader; i < counters->list.count; i++) {
        struct counter *counter = &counters->list.items[i];
        if (counter->leader != leader)
            continue;
        if (size >= (ssize_t)((next + 1) * sizeof *words))
            counter->now = (struct reading){words[next++], words[1], words[2]};
        else
            counter->now.enabled_ns++;
    }
}

struct reading counter_take_difference(struct counter *counter)
{
    struct reading before = counter->before;
    counter->before = counter->now;
    return reading_since(before, counter->now);
}

static uint64_t time_where_it_counts(const struct counters *counters, const struct event *event)
{
    uint64_t sum_ns = 0;
    ARRAY_EACH(presence, counters->presence)
        sum_ns += event_runs_on(event, presence->cpu) ? presence->recent_ns : 0;
    return sum_ns;
}

/* A task's time on one core type looks like multiplexing to the other's counter, so the parts are
 * added before they are scaled. Returns how many counters the event has. */
static size_t account_core_types(struct counters *counters, size_t first, struct count_tally *tally)
{
    struct counter *list = counters->list.items;
    const struct event_part *parts = planned_of(counters, &list[first])->event.parts;
    struct reading sum = {0};
    size_t count = 0;
    for (; first + count < counters->list.count && list[first + count].event == list[first].event;
         count++) {
        struct reading part = counter_take_difference(&list[first + count]);
        bool new_type = true;
        for (size_t earlier = 0; earlier < count; earlier++)
            new_type &= parts[earlier].cpus != parts[count].cpus;
        part.running_ns = new_type ? part.running_ns : 0;
        reading_add_elsewhere(&sum, reading_weighed(part, &parts[list[first + count].part]));
    }
    if (list[first].on_some_cores)
        sum.enabled_ns = time_where_it_counts(counters, &planned_of(counters, &list[first])->event);
    tally_add_reading(tally, sum);
    return count;
}

static void account(struct counters *counters, struct count_tally *tallies)
{
    ARRAY_EACH(presence, counters->presence)
        presence->recent_ns = counter_take_difference(&presence->counter).running_ns;
    for (size_t i = 0; i < counters->list.count;) {
        struct counter *counter = &counters->list.items[i];
        const struct event *event = &planned_of(counters, counter)->event;
        if (counters->placement.cpu < 0 && event->parts[0].cpus) {
            i += account_core_types(counters, i, &tallies[counter->event]);
            continue;
        }
        struct reading difference = counter_take_difference(counter);
        if (counters->presence.count && counters->placement.cpu >= 0)
            difference.enabled_ns = event_is_hardware(event) ? time_where_it_counts(counters, event)
                                                             : difference.running_ns;
        tally_add_part(&tallies[counter->event], event, counter->part, difference);
        i++;
    }
}

void counters_fetch(struct counters *counters)
{
    ARRAY_EACH(presence, counters->presence)
        read_alone(&presence->counter);
    for (size_t i = 0; i < counters->list.count; i++) {
        if (!reads_groups(counters))
            read_alone(&counters->list.items[i]);
        else if (counters->list.items[i].leader == i)
            read_group(counters, i);
    }
}

void counters_read(struct counters *counters, struct count_tally *tallies)
{
    counters_fetch(counters);
    account(counters, tallies);
}

static bool read_group_registers(struct counters *counters, size_t leader)
{
    for (size_t i = leader; i < counters->list.count; i++) {
        struct counter *counter = &counters->list.items[i];
        if (counter->leader == leader &&
            !(counter->page && user_read(counter->page, &counter->now)))
            return false;
    }
    return true;
}

/* Flat, since each return that follows a system call may be mispredicted. */
__attribute__((flatten)) void counters_read_inside(struct counters *counters,
                                                   struct count_tally *tallies)
{
    for (size_t i = 0; i < counters->list.count; i++)
        if (counters->list.items[i].leader == i && !read_group_registers(counters, i))
            read_group(counters, i);
    ARRAY_EACH(presence, counters->presence)
        read_alone(&presence->counter);
    account(counters, tallies);
}

void counters_close(struct counters *counters)
{
    ARRAY_EACH(counter, counters->list) {
        user_read_unmap(counter->page);
        close(counter->descriptor);
    }
    ARRAY_EACH(presence, counters->presence)
        close(presence->counter.descriptor);
    ARRAY_FREE(counters->list);
    ARRAY_FREE(counters->presence);
    ARRAY_EACH(holder, counters->holders)
        close(*holder);
    ARRAY_FREE(counters->holders);
}
