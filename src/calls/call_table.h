/* Measured calls, as the view and the reports show them. A zeroed table is empty. Plain values. */
#pragma once

#include "base/notes.h"
#include "bpf/probes/calls.h"
#include "event/event.h"

enum { CALL_MOST_CODES = 4 };

struct call_row {
    char *name, *object; /* the second is NULL for a system call */
    uint32_t slot;
    uint64_t count, timed; /* a call that was not seen to return has no time */
    uint64_t errors, total_ns, longest_ns;
    double seconds;                      /* for which it was measured */
    double counters[CALL_MOST_COUNTERS]; /* by event, for one call; NAN if not known */
    double cost_ns;                      /* of its probes, for one call */
    bool is_taken_off;
    char remark[400];
    bool has_weighty_remark; /* rather than that a few calls are under way */
    struct call_code {
        int code;
        uint64_t count;
    } codes[CALL_MOST_CODES]; /* its commonest errors */
    __u64 buckets[CALL_BUCKETS];
};

/* A function that was asked for, and is not probed. */
struct call_refusal {
    char *name, *object, *reason;
};

struct call_refusals {
    ARRAY(struct call_refusal) list;
};

struct call_table {
    char target[160];
    double seconds;
    double cost_pct; /* of the target's time, for all probes */
    bool has_system_calls;
    size_t counter_count;
    char counter_names[CALL_MOST_COUNTERS][EVENT_NAME_SIZE];
    ARRAY(struct call_row) rows; /* by total time */
    struct call_refusals refusals;
    struct notes notes;
};

/* Within 4%. The row has timed calls. */
uint64_t call_row_percentile_ns(const struct call_row *row, double percent);
void call_row_add_code(struct call_row *row, struct call_code code);

struct call_text {
    char text[128];
};

/* "ENOENT", and for all of a row's: "ENOENT 12, EAGAIN 3". */
struct call_text error_code_name(int code);
struct call_text call_row_codes(const struct call_row *row);
struct call_text system_call_name(uint32_t slot);
/* That of the 64-bit call with its name, where there is one. */
uint32_t system_call_slot_of_32_bits(uint32_t number);
/* Of one call, so it may be a fraction. */
struct call_text call_counter_text(double value);

void call_refusals_add(struct call_refusals *refusals, const char *name, const char *object,
                       const char *reason);
void call_refusals_free(struct call_refusals *refusals);

void call_table_sort(struct call_table *table);
void call_table_free(struct call_table *table);
