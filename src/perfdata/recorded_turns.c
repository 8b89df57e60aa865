#include "perfdata/recorded_turns.h"

enum { TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING };

void recorded_turns_add(struct recorded_turns *store, const struct perf_header *header,
                        uint32_t event, int32_t tid, const uint64_t *counters)
{
    const struct perf_event_attr *attr = &header->events.items[event].attr;
    uint64_t format = attr->read_format;
    if ((format & TIMES) != TIMES)
        return;
    bool group = format & PERF_FORMAT_GROUP;
    bool of_tasks = header->of_tasks || attr->enable_on_exec;
    struct turns turns = {counters[1], counters[2]};
    const uint64_t *id = counters + (group ? 4 : 3);
    for (size_t left = group ? MIN(counters[0], UINT16_MAX) : 1; left; left--) {
        struct counter_turns wanted = {.key = {0, event, of_tasks ? (uint32_t)tid : 0}};
        if (format & PERF_FORMAT_ID) {
            wanted.key.id = *id;
            wanted.key.event = perf_header_event_with(header, *id);
        }
        uint32_t known = TABLE_INTERN(store->counters, &wanted.key);
        if (turns.enabled_ns > store->counters.items[known].turns.enabled_ns)
            store->counters.items[known].turns = turns;
        id += read_format_entry_words(format);
    }
}

/* A thread's counter on one CPU is enabled while the thread runs on any, so they share one time. */
struct turns recorded_turns_of(const struct recorded_turns *store, uint32_t event)
{
    struct longest {
        uint32_t key;
        uint64_t enabled_ns;
    };
    TABLE(struct longest) threads = {0};
    struct turns sum = {0};
    ARRAY_EACH(counter, store->counters) {
        struct turns turns = counter->turns;
        if (counter->key.event != event)
            continue;
        if (counter->key.thread) {
            uint32_t id = TABLE_INTERN(threads, &counter->key.thread);
            uint64_t *longest_ns = &threads.items[id].enabled_ns;
            turns.enabled_ns -= MIN(turns.enabled_ns, *longest_ns);
            *longest_ns += turns.enabled_ns;
        }
        turns_add(&sum, turns);
    }
    TABLE_FREE(threads);
    return sum;
}

void recorded_turns_free(struct recorded_turns *store)
{
    TABLE_FREE(store->counters);
}
