/* Figures that are derived from counts: one table of formulas, for every view and format, and the
 * binding of a formula to a list of events. Any thread. */
#pragma once

#include "base/array.h"
#include "base/text.h"
#include "metric/formula.h"

enum { METRIC_RECIPES = 5 };

struct metric {
    const char *name;  /* in JSON, -M and other formulas */
    const char *group; /* NULL for one that is only a part of others */
    const char *label; /* after the number, in text */
    int decimals;
    const char *recipes[METRIC_RECIPES]; /* the first whose inputs are there is taken */
};

#define METRIC_OWN_GROUP "own"

/* The user's own. Whoever fills the list owns its strings. */
struct metric_list {
    ARRAY(struct metric) list;
    ARRAY(size_t) lines; /* where each stands in the file at `path` */
    const char *path;
};

/* What a formula can name besides events and metrics. */
enum fact { FACT_ELAPSED_S, FACT_CLOCK_MHZ, FACT_L1_LINE_BYTES, FACT_L2_LINE_BYTES, FACT_COUNT };
extern const char *const fact_names[FACT_COUNT];

/* The built-in ones, then those of `own`, which may be NULL. NULL after the last. */
const struct metric *metric_at(const struct metric_list *own, size_t index);
/* In any case of letters. NULL if there is none. */
const struct metric *metric_named(const struct metric_list *own, const char *name);
/* Whether a comma-separated list, which may be NULL, names the metric or its group. */
bool metric_is_among(const struct metric *metric, const char *names);
/* Whether each entry of such a list is a metric or a group. */
bool metric_check_names(const struct metric_list *own, const char *names, struct error *error);

/* What a new metric of this name would hide, such as "an event"; or NULL. */
const char *metric_name_is_taken(const struct metric_list *own, const char *name);
/* "-" for NAN. */
struct number_text metric_value_text(const struct metric *metric, double value, int least_decimals);

struct metric_inputs {
    const struct metric_list *own;
    /* False if there is no such event. */
    bool (*find)(void *context, const char *event, unsigned *index);
    void *context;
};

/* For want of an event the error's code is ENOENT, and its cause the first such event's name. */
bool metric_compile(const struct metric *metric, struct metric_inputs inputs,
                    struct formula *formula, struct error *error);
