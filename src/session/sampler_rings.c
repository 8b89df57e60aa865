/* Keeps a sampler's rings at the sizes that its events need and its memory allows. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "sample/ring_sizes.h"
#include "session/slots.h"

enum { KIB = 1024 };

static struct ring_demand demand_of(const struct sampler *sampler, struct ring_set *set)
{
    size_t need = ring_set_need(set);
    /* Threads come and go, and each change of size leaves a gap. */
    if (!set->events.items[0]->per_thread)
        set->room = need;
    else if (need > set->room)
        set->room = need + need / 2;
    struct ring_demand demand = {.count = set->room};
    ARRAY_EACH(sampled, set->events)
        ring_demand_add(&demand, &(*sampled)->attrs[0],
                        sampler->sampling.ring_pages * (size_t)getpagesize());
    return demand;
}

/* Takes what the rings hold, with their events stopped until there are new ones. */
static void retire(struct sampler *sampler, struct ring_set *set)
{
    if (set->mapped && sampler->started) {
        ARRAY_EACH(slot, sampler->slots) {
            ARRAY_EACH(sampled, set->events) {
                if (slot->sampled == *sampled) {
                    sampled_event_enable(*sampled, false);
                    slot->waiting = true;
                }
            }
        }
        intake_round(&sampler->collector.intake);
    }
    ring_set_close(set);
}

static bool resize(struct sampler *sampler, const struct ring_demand *demands, struct error *error)
{
    struct collector *collector = &sampler->collector;
    /* All that shrink first, to free their locked memory. */
    for (size_t i = 0; i < collector->intake.ring_sets.count; i++) {
        struct ring_set *set = collector->intake.ring_sets.items[i];
        if (set->ring_bytes != demands[i].bytes)
            retire(sampler, set);
        set->ring_bytes = demands[i].bytes;
    }
    bool whole = true;
    ARRAY_EACH(set, collector->intake.ring_sets) {
        whole &= ring_set_open(*set, error); /* the rings that it has are still of use */
        if (sampler->has_rings && !ring_set_connect(*set, collector->epoll, error))
            return false;
    }
    return whole;
}

static void note_sizes(struct sampler *sampler, const struct ring_demand *demands, size_t count)
{
    size_t bytes = 0;
    size_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += demands[i].count * demands[i].bytes;
        if (demands[i].bytes / 2 >= demands[i].wanted_bytes && demands[i].record_bytes)
            largest = MAX(largest, demands[i].bytes);
    }
    notes_remove(sampler->notes, "rings");
    if (sampler->sampling.ring_pages && largest)
        notes_set(sampler->notes, "rings",
                  "the rings of -m would hold too few stack copies, so they have %zu KiB",
                  largest / KIB);
    else if (!sampler->sampling.ring_pages && bytes > sampler->sampling.memory_bytes)
        notes_set(sampler->notes, "rings",
                  "the rings alone take %zu KiB, which is over --max-memory: smaller ones would "
                  "lose samples",
                  bytes / KIB);
}

static bool explain_locked_memory(struct error *error)
{
    error_set(error, false, ENOBUFS,
              "not enough locked memory for even the smallest ring buffers (%" PRId64
              " KiB a CPU, shared by all of this user's profilers)",
              file_read_number(0, "/proc/sys/kernel/perf_event_mlock_kb"));
    return fail_fix(error, "end other profilers, or raise ulimit -l or kernel.perf_event_mlock_kb");
}

static bool fit_and_resize(struct sampler *sampler, struct error *error)
{
    const struct intake *intake = &sampler->collector.intake;
    size_t count = intake->ring_sets.count;
    AUTO_FREE struct ring_demand *demands = memory_zeroed(count, sizeof *demands);
    struct ring_limits limits = ring_limits_here(&sampler->sampling);
    for (size_t i = 0; i < count; i++)
        demands[i] = demand_of(sampler, intake->ring_sets.items[i]);
    limits.lockable_pages = MIN(limits.lockable_pages, sampler->lockable_pages);
    while (ring_demands_fit(demands, count, limits)) {
        if (resize(sampler, demands, error)) {
            sampler->lockable_pages = limits.lockable_pages;
            note_sizes(sampler, demands, count);
            return true;
        }
        if (error->code != ENOBUFS)
            return false;
        limits.lockable_pages = ring_demands_pages(demands, count, limits.page_bytes) - 1;
    }
    ARRAY_EACH(set, intake->ring_sets)
        (*set)->room = 0;
    return explain_locked_memory(error);
}

bool sampler_arrange_rings(struct sampler *sampler, struct error *error)
{
    collector_stop(&sampler->collector);
    bool arranged = fit_and_resize(sampler, error);
    ARRAY_EACH(slot, sampler->slots) {
        /* After a failure, the caller may take a new event back. */
        if (!(arranged || slot->has_run) || !sampler->started || !slot->waiting || !slot->sampled)
            continue;
        slot->waiting = false;
        slot->has_run = true;
        sampled_event_enable(slot->sampled, !slot->paused);
        if (slot->sampled->metadata) /* it has heard nothing meanwhile */
            tracker_doubt(sampler_tracker(sampler));
    }
    sampler_resume(sampler);
    return arranged;
}
