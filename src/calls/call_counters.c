#include "calls/call_counters.h"

#include "base/text.h"

bool call_counters_open(struct call_counters *counters, struct error *error)
{
    const struct plan *plan = counters->plan;
    struct cpus online;
    if (counters->sets.count)
        return true;
    counters->count = 0;
    for (size_t i = 0; i < plan->events.count; i++) {
        const struct planned *planned = &plan->events.items[i];
        size_t parts = planned_follows_tasks(planned) ? planned->event.part_count : 0;
        if (i >= CALL_MOST_COUNTERS || counters->count + parts > CALL_MOST_COUNTERS)
            return fail_usage(error, "a call is measured with at most %d counters",
                              CALL_MOST_COUNTERS);
        while (parts--)
            counters->events[counters->count++] = i;
    }
    cpus_online(&online);
    CPUS_EACH(cpu, &online) {
        struct counters set;
        if (!counters_open(&set, plan, (struct placement){.cpu = cpu}, error)) {
            call_counters_close(counters);
            return false;
        }
        counters_enable(&set, true);
        ARRAY_PUSH(counters->sets, set);
    }
    return true;
}

bool call_counters_connect(const struct call_counters *counters, const struct call_timer *timer,
                           struct error *error)
{
    ARRAY_EACH(set, counters->sets) {
        ARRAY_EACH(counter, set->list) {
            size_t first = 0;
            while (counters->events[first] != counter->event)
                first++;
            if (!call_timer_add_counter(timer, set->placement.cpu, first + counter->part,
                                        counter->descriptor))
                return fail_system(error, "BPF cannot read '%s'",
                                   counters->plan->events.items[counter->event].event.name);
        }
    }
    return true;
}

void call_counters_name(const struct call_counters *counters, struct call_table *table)
{
    table->counter_count = MIN(counters->plan->events.count, CALL_MOST_COUNTERS);
    for (size_t i = 0; i < table->counter_count; i++) {
        const struct planned *planned = &counters->plan->events.items[i];
        text_copy(table->counter_names[i], EVENT_NAME_SIZE, planned->event.name);
        if (!planned_follows_tasks(planned))
            notes_set(&table->notes, planned->event.name, "%s is not counted: %s",
                      planned->event.name,
                      planned->reason[0] ? planned->reason : "it belongs to a whole socket");
    }
}

void call_counters_read(const struct call_counters *counters, const struct call_sums *sums,
                        struct call_row *row)
{
    struct count_tally tallies[CALL_MOST_COUNTERS] = {{0}};
    for (size_t i = 0, part = 0; sums->counted && i < counters->count; i++) {
        const struct call_reading *own = &sums->counters[i];
        size_t event = counters->events[i];
        part = i && counters->events[i - 1] == event ? part + 1 : 0;
        tally_add_part(&tallies[event], &counters->plan->events.items[event].event, part,
                       (struct reading){own->value, own->enabled_ns, own->running_ns});
    }
    for (size_t i = 0; i < CALL_MOST_COUNTERS; i++)
        row->counters[i] = tally_value(&tallies[i]) / (double)MAX(sums->counted, 1);
}

void call_counters_close(struct call_counters *counters)
{
    ARRAY_EACH(set, counters->sets)
        counters_close(set);
    ARRAY_FREE(counters->sets);
}
