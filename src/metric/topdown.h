/* The top-down method: where a CPU's pipeline slots went, and what to do about it. Any thread. */
#pragma once

#include "metric/derived.h"

enum topdown_share { RETIRING, BAD_SPECULATION, FRONTEND, BACKEND, SMT_SIBLING, TOPDOWN_SHARES };

struct topdown_kind {
    const char *title;
    char mark; /* of its part of a bar */
    const char *metric, *ecore_metric;
    const char *detail_metric, *detail, *rest; /* level 2: one half, and the names of both */
};

extern const struct topdown_kind topdown_kinds[TOPDOWN_SHARES];

/* NAN for what the CPU does not tell. */
struct topdown {
    double pct[TOPDOWN_SHARES];
    double detail_pct[TOPDOWN_SHARES];
};

/* False unless the row has the four shares of level 1. */
bool derived_topdown(const struct derived *derived, const struct count *row, bool ecores,
                     struct topdown *topdown);
bool topdown_is_whole(const struct topdown *topdown);
double topdown_sum_pct(const struct topdown *topdown);
/* True of NAN too. */
bool topdown_sum_can_be(double sum_pct);

struct topdown_finding {
    const char *name, *cause, *event; /* the last is the one to sample next */
    double pct;
};
struct topdown_finding topdown_find(const struct topdown *topdown);

struct finding_text {
    char text[256];
};
/* One sentence: the bottleneck, and the event to sample next. */
struct finding_text topdown_verdict(const struct topdown *topdown);
/* That of the totals, for one type of core, which it names on a hybrid CPU. Empty without one. */
struct finding_text derived_verdict(const struct derived *derived, bool ecores);

struct topdown_cell {
    enum topdown_share share;
    bool is_rest; /* of level 2, beside the share's detail */
};
/* What fills one of the `width` cells of a stacked bar. */
struct topdown_cell topdown_cell_at(const struct topdown *topdown, int cell, int width);
/* The share's mark, in lower case for its rest. */
char topdown_mark(struct topdown_cell cell);
