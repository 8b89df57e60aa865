/* Two recordings or two saved counts, matched by name, and their reports. One thread. */
#pragma once

#include "query/baseline.h"
#include "report/counts/counts.h"
#include "report/plain_table.h"
#include "session/session.h"

enum { BEFORE, AFTER };

/* A side that lacks the row is NAN. */
struct change {
    const char *event;
    const char *labels[SORT_KEY_COUNT];
    double values[2];
    double shares[2]; /* of a recording's row, in percent */
    bool is_total;
};

/* A zeroed one is empty. */
struct comparison {
    struct grouping grouping;     /* empty for counts */
    ARRAY(struct change) changes; /* each event's total, and then its rows */
    struct arena strings;
    double earlier_scale; /* of its periods, to the length of the later time; 0 for none */
    bool shows_ratio;     /* in text */
    bool lacks_new_rows;
};

/* False if the two have no event in common. */
bool compare_recordings(struct comparison *comparison, struct session *const sessions[2],
                        const struct query *query);
bool compare_counts(struct comparison *comparison, const struct counts *const counts[2]);
void comparison_free(struct comparison *comparison);

/* Expects an empty table. */
void comparison_tabulate(const struct comparison *comparison, struct plain_table *table);
