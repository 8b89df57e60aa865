/* A profile with one event, filled from a rig and queried by function. */
#pragma once

#include "query/query.h"
#include "support.h"

/* With a refresh, it keeps a timeline. */
static inline void open_profile(struct profile *profile, size_t budget_bytes, uint64_t refresh_ns)
{
    struct error error;
    *profile = (struct profile){.budget_bytes = budget_bytes,
                                .refresh_ns = refresh_ns,
                                .recent_ns = 2 * refresh_ns,
                                .timeline.budget_bytes = refresh_ns ? budget_bytes / 2 : 0};
    timeline_choose_step(&profile->timeline, 0);
    struct names *names = memory_zeroed(1, sizeof *names);
    assert_true(names_open(names, &(struct symbol_sources){0}, &error));
    profile_open(profile, names);
    profile_add_event(profile, "event", &(struct perf_event_attr){0});
    profile_zero(profile, 0);
}

static inline void close_profile(struct profile *profile)
{
    AUTO_FREE struct names *names = profile->names;
    profile_close(profile);
    names_close(names);
}

static inline void flush(struct rig *rig, struct profile *profile, uint64_t now_ns)
{
    pipeline_round(&rig->pipeline, false);
    assert_true(histogram_publish(rig->pipeline.histogram, now_ns));
    profile_absorb(profile, rig->pipeline.histogram);
}

#define ALL_TIME ((struct time_range){0})

static inline void run_query(struct profile *profile, struct time_range range,
                             struct result *result)
{
    struct query query = {.selection.range = range,
                          .grouping = {{SORT_SYMBOL}, 1},
                          .event_count = 1,
                          .children = CHILDREN_SHOWN};
    names_wait(profile->names);
    query_run(profile, &query, result);
}

/* The program has no file, so its functions are named by offset. */
static inline struct row row_named(struct profile *profile, const struct result *result,
                                   const char *name)
{
    ARRAY_EACH(row, result->rows) {
        if (strcmp(names_symbol(profile->names, (*row)->sample.function), name) == 0)
            return **row;
    }
    return (struct row){0};
}
