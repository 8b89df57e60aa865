/* The sort keys, which say what makes a row, and a row's label under each. */
#pragma once

#include "profile/profile.h"

enum sort_key {
    SORT_COMM,
    SORT_PID,
    SORT_TID,
    SORT_CPU,
    SORT_DSO,
    SORT_SYMBOL,
    SORT_SRCFILE,
    SORT_SRCLINE,
    SORT_KEY_COUNT
};

struct grouping {
    enum sort_key keys[SORT_KEY_COUNT];
    size_t count;
};

/* What rows are told apart by: a field is 0 unless the grouping has its key. */
struct row_key {
    uint32_t fields[SORT_KEY_COUNT];
};

/* One of the samples of a row, to take its labels from. */
struct row_sample {
    uint32_t task, function;
    uint16_t cpu;
    uint32_t line; /* known only if the grouping needs it */
};

/* A number, a text, or both: a process is its id in JSON, and has its name beside it in a table. */
struct label {
    bool numeric;
    int64_t number;   /* negative if unknown */
    const char *text; /* lasts until the profile changes */
};

bool grouping_parse(struct grouping *grouping, const char *list, struct error *error);
bool grouping_has(const struct grouping *grouping, enum sort_key key);
bool grouping_equal(const struct grouping *one, const struct grouping *other);
bool grouping_needs_lines(const struct grouping *grouping);
/* As in --sort and JSON, and as a column's title. */
const char *sort_key_name(enum sort_key key);
const char *sort_key_title(enum sort_key key);

struct row_key grouping_key(const struct grouping *grouping, struct profile *profile,
                            struct row_sample sample);
struct label sample_label(struct profile *profile, struct row_sample sample, enum sort_key key);
/* As a table shows it. The caller frees it. */
char *label_text(struct label label);
