/* A profile: the totals of every event since the start, and their last seconds in slices.
 * It takes the histogram's batches, and stays within a budget. The reader's thread. */
#pragma once

#include "event/event.h"
#include "profile/names.h"
#include "sample/histogram.h"

enum { TREND_SLICES = 32 };

struct profile_event {
    char name[EVENT_NAME_SIZE];
    enum event_role role;
    bool excludes_user, excludes_kernel;
    bool skids; /* its samples come by an interrupt, after the instruction that is to blame */
    uint8_t precision; /* as it was opened */
    bool dropped;
    bool lent; /* its counter serves a dashboard for now */
    uint64_t since_ns;
    struct amount total; /* its period is scaled for multiplexing */
    uint64_t unscaled_period;
    uint64_t lost, throttled, overflow;
    uint64_t counted;   /* by the counter itself, where that is read */
    struct turns turns; /* zero where the kernel's times are not known */
    double last_share;  /* of the time, as it was last read */
    bool never_ran;     /* it was enabled, but had no counter */
    enum delivery delivery;
    bool silent; /* it has been found so, at this precision or a higher one, and no sample has come
                  */
    bool hardware;
    bool recorded; /* its period is not scaled */
};

struct key_ids {
    uint32_t site, cell;
};

struct profile {
    struct store store;
    struct names *names;                /* outlives it */
    ARRAY(struct profile_event) events; /* by id */
    uint64_t begin_ns, end_ns;
    uint64_t lost_metadata;
    char unwatched[COMM_SIZE]; /* the last program that the kernel took our events from */
    uint64_t slice_ns;         /* 0 keeps no history */
    uint64_t recent_ns;        /* how far back "recent" goes */
    size_t budget_bytes;
    size_t folds;

    /* The histogram's numbers, in ours. */
    ARRAY(uint32_t) stack_ids;
    ARRAY(struct key_ids) key_ids;
};

enum window { WINDOW_SINCE_START, WINDOW_RECENT };

/* Expects a zeroed profile, with its budget and slices set. It stays where it is once open. */
void profile_open(struct profile *profile, struct names *names);
void profile_close(struct profile *profile);

uint16_t profile_add_event(struct profile *profile, const char *name,
                           const struct perf_event_attr *attr);
/* Call again when it has been opened in another way. */
void profile_describe_event(struct profile_event *event, const struct perf_event_attr *attr);
/* Fills `ids` with up to `room` of the events that have not been dropped. Returns their number. */
size_t profile_event_ids(const struct profile *profile, uint16_t *ids, size_t room);
/* Forgets all counts, and starts the clock. */
void profile_zero(struct profile *profile, uint64_t now_ns);
/* A copy stays as it is while the original takes more batches, or the other way round. */
void profile_copy(struct profile *to, const struct profile *from);
/* Forgets what lies before a window, which then is all that there is. */
void profile_keep_window(struct profile *profile, enum window window);
/* Takes every waiting batch. True if that completed a slice. */
bool profile_absorb(struct profile *profile, struct histogram *histogram);

/* Otherwise the window is all that there is. */
bool profile_uses_slices(const struct profile *profile, enum window window);
/* The first of the slices that are "recent". */
size_t profile_first_recent_slice(const struct profile *profile);
uint64_t profile_window_begin_ns(const struct profile *profile, enum window window);
/* The share of the time that an event had a counter: 1 unless it is multiplexed. */
double profile_running_share(const struct profile_event *event);
/* False if that share is only assumed, as for most recordings. */
bool profile_running_is_known(const struct profile_event *event);

/* A cell's callers. The last is a mark, with no module, if the stack ends before its root. */
struct stack profile_stack(struct profile *profile, const struct site *site, uint32_t id);

/* These may visit a site or a cell more than once, each time with a part of its amount. */
typedef void site_visitor(void *context, uint32_t site, struct amount amount);
void profile_each_site(const struct profile *profile, enum window window, site_visitor *visit,
                       void *context);
/* Every sample of an event: those that have no stack come with NO_ID. */
typedef void stack_visitor(void *context, uint32_t site, uint32_t stack, struct amount amount);
void profile_each_stack(const struct profile *profile, enum window window, uint16_t event,
                        stack_visitor *visit, void *context);
