#include "sample/concurrency.h"

#include "base/clock.h"
#include "event/event.h"

/* Longer than a sample waits for unwind rules. */
#define KEPT_NS (10 * NS_PER_S)

uint64_t concurrency_interval_ns(const struct perf_event_attr *attr)
{
    enum event_role role = event_role(attr);
    if (attr->freq && attr->sample_freq && (role == ROLE_CLOCK || role == ROLE_CYCLES))
        return NS_PER_S / attr->sample_freq;
    return !attr->freq && role == ROLE_CLOCK ? attr->sample_period : 0;
}

/* The first event that is heard counts, until it has been quiet for a while. */
static bool is_heeded(struct concurrency *concurrency, uint32_t event,
                      const struct perf_event_attr *attr, uint64_t time_ns)
{
    if (concurrency->interval_ns && event == concurrency->event)
        return true;
    uint64_t interval_ns = concurrency_interval_ns(attr);
    if (!interval_ns || (concurrency->interval_ns && (interval_ns != concurrency->interval_ns ||
                                                      time_ns < concurrency->last_ns + KEPT_NS)))
        return false;
    concurrency->event = event;
    concurrency->interval_ns = interval_ns;
    return true;
}

static void add_thread(struct concurrency *concurrency, uint64_t interval)
{
    uint64_t key = interval / INTERVALS_IN_A_BLOCK;
    uint32_t id = TABLE_INTERN(concurrency->blocks, &key);
    uint16_t *threads = &concurrency->blocks.items[id].threads[interval % INTERVALS_IN_A_BLOCK];
    if (*threads < UINT16_MAX)
        ++*threads;
}

/* Samples come a little early or late, so a thread that runs on can have two in one interval and
 * none in the next. It counts once in each. */
void concurrency_note(struct concurrency *concurrency, uint32_t event,
                      const struct perf_event_attr *attr, const struct sample *sample)
{
    if (!sample->tid || !is_heeded(concurrency, event, attr, sample->time))
        return;
    struct last_sample *last = &concurrency->last[(uint32_t)sample->tid % REMEMBERED_THREADS];
    uint64_t length_ns = concurrency->interval_ns;
    uint64_t interval = sample->time / length_ns;
    bool runs_on =
        last->thread == sample->tid && sample->time - last->time_ns < length_ns + length_ns / 2;
    uint64_t first = runs_on ? last->time_ns / length_ns + 1 : interval;
    for (uint64_t left = interval + 1 - first; left; left--)
        add_thread(concurrency, interval + 1 - left);
    *last = (struct last_sample){sample->tid, sample->time};
    concurrency->last_ns = sample->time;
}

uint32_t concurrency_at(const struct concurrency *concurrency, uint64_t time_ns)
{
    uint64_t interval = time_ns / MAX(concurrency->interval_ns, 1);
    uint64_t key = interval / INTERVALS_IN_A_BLOCK;
    uint32_t id = TABLE_FIND(concurrency->blocks, &key);
    return id == NO_ID
               ? 1
               : MAX(concurrency->blocks.items[id].threads[interval % INTERVALS_IN_A_BLOCK], 1U);
}

void concurrency_forget_old(struct concurrency *concurrency)
{
    if (!concurrency->interval_ns)
        return;
    uint64_t block_ns = concurrency->interval_ns * INTERVALS_IN_A_BLOCK;
    uint64_t kept = KEPT_NS / block_ns + 2;
    if (concurrency->blocks.count < 2 * kept)
        return;
    TABLE_KEEP(concurrency->blocks, block, block->key + kept > concurrency->last_ns / block_ns);
}

void concurrency_free(struct concurrency *concurrency)
{
    TABLE_FREE(concurrency->blocks);
}
