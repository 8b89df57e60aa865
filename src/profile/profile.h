/* A profile: the totals of every event since the start, and a timeline of when they came.
 * It takes the histogram's batches, and stays within a budget. The reader's thread. */
#pragma once

#include "event/event.h"
#include "profile/holdings.h"
#include "profile/names.h"
#include "profile/timeline.h"
#include "sample/histogram.h"
#include "tasks/cgroup_names.h"

struct profile_event {
    char name[EVENT_NAME_SIZE];
    enum event_role role;
    enum unit unit;  /* of its period */
    unsigned values; /* a bit for each kind that its samples have */
    uint32_t type;   /* of its attributes, as is the next */
    uint64_t sample_type;
    bool excludes_user, excludes_kernel;
    bool skids; /* its samples come by an interrupt, after the instruction that is to blame */
    uint8_t precision; /* as it was opened */
    bool ticks_evenly; /* its samples tell how many threads are running */
    bool has_stacks;   /* some of its samples do */
    bool has_subset; /* some of its sites have their stacks from other samples than their totals */
    bool has_addresses, has_latencies;
    bool by_latency;           /* its period is the sum of those, in cycles */
    uint16_t branch_event;     /* the one that counts its branch records; or 0 */
    bool counts_branches;      /* it is such a one, and as hidden as a dropped one */
    bool tells_mispredictions; /* of such a one */
    bool dropped;
    bool lent; /* its counter serves a dashboard for now */
    uint64_t since_ns;
    struct amount total; /* its period is scaled for multiplexing */
    uint64_t unscaled_period;
    uint64_t lost, throttled, overflow;
    uint64_t counted;   /* by the counter itself, where that is read */
    struct turns turns; /* zero where the kernel's times are not known */
    double last_share;  /* of the time, as it was last read */
    enum delivery delivery;
    bool never_ran;        /* it was enabled, but had no counter */
    bool labels_own_stack; /* as some of its sort keys look into that */
    bool silent; /* it has been found so, at this precision or a higher one, and no sample has come
                  */
    bool hardware;
    bool filters_branches; /* its branch records have only some kinds */
    bool of_processes;     /* it has no code, and counts as dropped except in tables of tasks */
    bool counts_cache;     /* cache-misses or cache-references, whose cache depends on the CPU */
    bool is_unscaled;      /* of a recording of perf's: multiplexing is not made up for */
};

/* query/waits/reasons.c keeps this. */
struct wait_reason {
    uint32_t site, waiter, waker; /* functions, or NO_ID */
    uint8_t kind;
    bool is_idle;
};

struct wait_reasons {
    ARRAY(struct wait_reason) by_labels;
    uint64_t stamp;   /* of the profile that they were judged from */
    uint64_t edition; /* changes when a wait becomes idle, or ceases to be */
};

struct profile {
    struct store store;
    struct timeline timeline;
    struct names *names;                /* outlives it */
    ARRAY(struct profile_event) events; /* by id */
    uint64_t begin_ns, end_ns;
    uint64_t lost_metadata;
    char unwatched[COMM_SIZE];         /* the last program that the kernel took our events from */
    uint64_t refresh_ns, refreshed_ns; /* 0 where nobody watches */
    uint64_t recent_ns;                /* how far back "recent" goes */
    uint64_t stacks_since_ns; /* when they were last turned on; 0 if that was before the start */
    uint64_t shift_ns;        /* added to the times of a recording that is not the first */
    ARRAY(struct time_range) gaps; /* in which nothing was sampled, or that were not read */
    bool is_recorded;
    bool by_wall_time; /* a sample weighs its period over the number of threads then running */
    size_t budget_bytes;
    size_t folds;

    struct cgroup_names cgroup_names;
    struct wait_reasons wait_reasons;
    struct holdings holdings;

    /* The histogram's numbers, in ours. */
    ARRAY(uint32_t) stack_ids;
    ARRAY(struct key_ids) key_ids;
};

/* Expects a zeroed profile, with its budgets set. It stays where it is once open. */
void profile_open(struct profile *profile, struct names *names);
void profile_close(struct profile *profile);

uint16_t profile_add_event(struct profile *profile, const char *name,
                           const struct perf_event_attr *attr);
/* Gives an event one that counts the entries of its branch records. */
void profile_add_branch_event(struct profile *profile, uint16_t id);
/* Call again when it has been opened in another way. */
void profile_describe_event(struct profile_event *event, const struct perf_event_attr *attr);
/* For the same event in another file or chunk. */
void profile_event_merge(struct profile_event *sum, const struct profile_event *event);
/* Fills `ids` with up to `room` of the events that have not been dropped. Returns their number. */
size_t profile_event_ids(const struct profile *profile, uint16_t *ids, size_t room);
/* The same for those that are of processes as wholes. */
size_t profile_process_event_ids(const struct profile *profile, uint16_t *ids, size_t room);
/* Forgets all counts, and starts the clock. */
void profile_zero(struct profile *profile, uint64_t now_ns);
/* For one that takes no batches: forgets all but its events. */
void profile_empty(struct profile *profile);
/* The events' own totals then start from zero. */
void profile_forget_before(struct profile *profile, uint64_t time_ns);
/* A copy stays as it is while the original takes more batches, or the other way round. */
void profile_copy(struct profile *to, const struct profile *from);
/* Forgets what lies outside a range, which then is all that there is. */
void profile_keep_range(struct profile *profile, struct time_range range);
/* Takes every waiting batch. True if a refresh has become due. */
bool profile_absorb(struct profile *profile, struct histogram *histogram);

/* These two for whoever adds samples in another way. True if it had to fold, which changes ids. */
void profile_add_values(struct profile *profile, uint32_t site, const struct values *values);
bool profile_keep_budget(struct profile *profile);

/* Lets go of all that has no samples. That changes ids too. */
void profile_drop_unused(struct profile *profile);

/* The last seconds, and whatever comes next. */
struct time_range profile_recent(const struct profile *profile);
/* The part of a range in which there was sampling. */
struct time_range profile_clip(const struct profile *profile, struct time_range range);
/* How much of a time lies in its gaps. */
uint64_t profile_missing_ns(const struct profile *profile, struct time_range time);
/* For how long there was sampling in a range, since a moment such as an event's start. */
double profile_seconds(const struct profile *profile, struct time_range range, uint64_t since_ns);
/* The first clock, or else the first event of cycles, which tell how busy CPUs are; or NO_ID. */
uint32_t profile_busy_event(const struct profile *profile);
/* That of an event if it has one, and else of the first that does; 0 if none does. */
uint16_t profile_branch_event(const struct profile *profile, uint16_t preferred);
/* The share of the time that an event had a counter: 1 unless it is multiplexed. */
double profile_running_share(const struct profile_event *event);
/* False if that share is only assumed, as for most recordings. */
bool profile_running_is_known(const struct profile_event *event);

/* A cell's callers. The last is a mark, with no module, if the stack ends before its root. */
struct stack profile_stack(struct profile *profile, const struct site *site, uint32_t id);

/* These may visit a site more than once, each time with a part of its amount. */
typedef void site_visitor(void *context, uint32_t site, struct amount amount);
void profile_each_site(const struct profile *profile, struct time_range range, site_visitor *visit,
                       void *context);
typedef void value_visitor(void *context, uint32_t site, enum value_kind kind, uint64_t value);
void profile_each_value(const struct profile *profile, struct time_range range,
                        value_visitor *visit, void *context);
/* Every sample of an event: those that have no stack come with NO_ID. Where stacks were taken for a
 * subset, that comes in their place, and weighs as much. */
typedef void stack_visitor(void *context, uint32_t site, uint32_t stack, struct amount amount);
void profile_each_stack(const struct profile *profile, struct time_range range, uint16_t event,
                        stack_visitor *visit, void *context);
/* For a copy that is to be filtered by stack: makes the totals of such sites those of their cells.
 */
void profile_join_subset(struct profile *profile, uint16_t event);
