/* Two recordings or two saved counts, matched by name, and their reports. One thread. */
#pragma once

#include "base/text.h"
#include "query/baseline.h"
#include "report/comparison/change_tree.h"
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
    bool is_time, is_bytes;  /* its values are nanoseconds; or bytes */
    unsigned known_ways;     /* of the heap, in either run */
    struct change_tree tree; /* of a recording's total, if they are wanted */
};

/* A zeroed one is empty. */
struct comparison {
    struct grouping grouping;     /* empty for counts */
    ARRAY(struct change) changes; /* each event's total, and then its rows */
    struct arena strings;
    double earlier_scale; /* of its periods, to the length of the later time; 0 for none */
    bool shows_ratio;     /* in text */
    bool lacks_new_rows;
    /* For a browser. */
    bool has_trees, has_row_limit;
    char sides[2][1024]; /* what each is of */
    struct notes notes;
};

/* False if the two have no event in common. */
bool compare_recordings(struct comparison *comparison, struct session *const sessions[2],
                        const struct query *query);
bool compare_counts(struct comparison *comparison, const struct counts *const counts[2]);
void comparison_free(struct comparison *comparison);

/* Expects an empty table. */
void comparison_tabulate(const struct comparison *comparison, struct plain_table *table);
/* Of recordings, with their trees. */
void write_comparison_svg(const struct comparison *comparison, FILE *out);
void write_comparison_html(const struct comparison *comparison, FILE *out);

/* For the writers. A side that lacks it counts as zero. */
double change_difference(const double sides[2]);
const char *change_status(const struct change *change);
/* One of its values or their difference, as a time or a count. `plus` stands before a gain. */
struct number_text change_text(const struct change *change, double value, const char *plus);
/* For a row of the heap whose bytes may be another's; or else empty. */
const char *change_remark(const struct change *change);
