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

struct finding_text {
    char text[256];
};
/* One sentence: the bottleneck, and the event to sample next. */
struct finding_text topdown_verdict(const struct topdown *topdown);
/* Divides a bar among the shares. */
void topdown_widths(const struct topdown *topdown, int width, int widths[TOPDOWN_SHARES]);
