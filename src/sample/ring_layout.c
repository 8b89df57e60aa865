#include "sample/ring_layout.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "sample/ring_sizes.h"

enum { KIB = 1024 };

static struct ring_demand demand_of(const struct ring_layout *layout, struct ring_set *set)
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
                        layout->sampling->ring_pages * (size_t)getpagesize());
    return demand;
}

/* Takes what the rings hold, with their events stopped until there are new ones. */
static void retire(struct ring_layout *layout, struct ring_set *set)
{
    if (set->mapped && layout->started) {
        ARRAY_EACH(sampled, set->events) {
            sampled_event_enable(*sampled, false);
            (*sampled)->waiting = true;
        }
        pipeline_round(layout->reader->pipeline, false);
    }
    ring_set_close(set);
}

static bool resize(struct ring_layout *layout, const struct ring_demand *demands,
                   struct error *error)
{
    /* All that shrink first, to free their locked memory. */
    for (size_t i = 0; i < layout->reader->sets.count; i++) {
        struct ring_set *set = layout->reader->sets.items[i];
        if (set->ring_bytes != demands[i].bytes)
            retire(layout, set);
        set->ring_bytes = demands[i].bytes;
    }
    bool whole = true;
    ARRAY_EACH(set, layout->reader->sets) {
        whole &= ring_set_open(*set, error); /* the rings that it has are still of use */
        if (layout->maps_rings && !ring_set_connect(*set, layout->epoll, error))
            return false;
    }
    return whole;
}

static void note_sizes(struct ring_layout *layout, const struct ring_demand *demands, size_t count)
{
    size_t bytes = 0;
    size_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += demands[i].count * demands[i].bytes;
        if (demands[i].bytes / 2 >= demands[i].wanted_bytes && demands[i].record_bytes)
            largest = MAX(largest, demands[i].bytes);
    }
    notes_remove(layout->notes, "rings");
    if (layout->sampling->ring_pages && largest)
        notes_set(layout->notes, "rings",
                  "the rings of -m would hold too few stack copies, so they have %zu KiB",
                  largest / KIB);
    else if (!layout->sampling->ring_pages && bytes > layout->sampling->memory_bytes)
        notes_set(layout->notes, "rings",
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

static bool fit_and_resize(struct ring_layout *layout, struct error *error)
{
    size_t count = layout->reader->sets.count;
    AUTO_FREE struct ring_demand *demands = memory_zeroed(count, sizeof *demands);
    struct ring_limits limits = ring_limits_here(layout->sampling);
    for (size_t i = 0; i < count; i++)
        demands[i] = demand_of(layout, layout->reader->sets.items[i]);
    limits.lockable_pages = MIN(limits.lockable_pages, layout->lockable_pages);
    while (ring_demands_fit(demands, count, limits)) {
        if (resize(layout, demands, error)) {
            layout->lockable_pages = limits.lockable_pages;
            note_sizes(layout, demands, count);
            return true;
        }
        if (error->code != ENOBUFS)
            return false;
        limits.lockable_pages = ring_demands_pages(demands, count, limits.page_bytes) - 1;
    }
    ARRAY_EACH(set, layout->reader->sets)
        (*set)->room = 0;
    return explain_locked_memory(error);
}

static void enable_waiting(struct ring_layout *layout, const struct ring_set *set, bool arranged)
{
    ARRAY_EACH(each, set->events) {
        struct sampled_event *sampled = *each;
        /* After a failure, the caller may take a new event back. */
        if (!sampled->waiting || !(arranged || sampled->has_run))
            continue;
        sampled->waiting = false;
        sampled->has_run = true;
        sampled_event_enable(sampled, !sampled->paused);
        if (sampled->metadata) /* it has heard nothing meanwhile */
            tracker_doubt(&layout->reader->pipeline->tracker);
    }
}

bool ring_layout_arrange(struct ring_layout *layout, struct error *error)
{
    bool arranged = fit_and_resize(layout, error);
    /* The metadata first, so that no sample comes without its mapping. */
    for (int metadata = 1; layout->started && metadata >= 0; metadata--) {
        ARRAY_EACH(set, layout->reader->sets) {
            if (ring_set_is_metadata(*set) == metadata)
                enable_waiting(layout, *set, arranged);
        }
    }
    return arranged;
}
