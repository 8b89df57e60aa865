#include "metric/topdown.h"

#include <ctype.h>

#include "base/text.h"

/* clang-format off */
const struct topdown_kind topdown_kinds[TOPDOWN_SHARES] = {
    {"retiring", 'R', "retiring_pct", "ecore_retiring_pct",
        "heavy_operations_pct", "heavy operations", "light operations"},
    {"bad speculation", 'S', "bad_speculation_pct", "ecore_bad_speculation_pct",
        "branch_mispredicts_pct", "mispredicted branches", "machine clears"},
    {"frontend", 'F', "frontend_bound_pct", "ecore_frontend_bound_pct",
        "fetch_latency_pct", "fetch latency", "fetch bandwidth"},
    {"backend", 'B', "backend_bound_pct", "ecore_backend_bound_pct",
        "memory_bound_pct", "memory", "core"},
    {"SMT sibling", '.', "smt_contention_pct", "", "", NULL, NULL},
};

enum leaning { UNKNOWN, TO_DETAIL, TO_REST };

static const struct {
    const char *name, *cause[3], *event[3]; /* by leaning */
} findings[TOPDOWN_SHARES] = {
    {"Mostly retiring", {"do useful work, so only fewer instructions will help",
        "retire, mostly microcode and other heavy operations", NULL}, {"instructions"}},
    {"Bad speculation", {"are thrown away after wrong guesses", "go to mispredicted branches",
        "are thrown away, mostly by machine clears"}, {"branch-misses", NULL, "cycles"}},
    {"Frontend bound", {"wait for instructions", "wait for instructions to be fetched",
        "wait for instructions to be decoded"}, {"L1-icache-load-misses", NULL, "cycles"}},
    {"Backend bound", {"wait for data or execution units", "wait, mostly for memory",
        "wait, mostly for execution units"}, {"cache-misses", NULL, "cycles"}},
    {"Sharing a core", {"go to the SMT sibling"}, {"cycles"}},
};
/* clang-format on */

bool topdown_is_whole(const struct topdown *topdown)
{
    const double *pct = topdown->pct;
    return pct[RETIRING] + pct[BAD_SPECULATION] + pct[FRONTEND] + pct[BACKEND] > 0;
}

double topdown_sum_pct(const struct topdown *topdown)
{
    double sum_pct = 0;
    for (size_t i = 0; i < TOPDOWN_SHARES; i++)
        sum_pct += fmax(topdown->pct[i], 0);
    return sum_pct;
}

bool topdown_sum_can_be(double sum_pct)
{
    enum { SLACK_PCT = 10 }; /* the events take turns, and some formulas are approximate */
    return !(fabs(sum_pct - 100) > SLACK_PCT);
}

bool derived_topdown(const struct derived *derived, const struct count *row, bool ecores,
                     struct topdown *topdown)
{
    for (size_t i = 0; i < TOPDOWN_SHARES; i++) {
        const struct topdown_kind *kind = &topdown_kinds[i];
        topdown->pct[i] = derived_named(derived, ecores ? kind->ecore_metric : kind->metric, row);
        topdown->detail_pct[i] = ecores ? NAN : derived_named(derived, kind->detail_metric, row);
    }
    return topdown_is_whole(topdown);
}

struct topdown_finding topdown_find(const struct topdown *topdown)
{
    /* A loss is worth naming well before it outweighs the useful work. */
    enum { NOTABLE_PCT = 25 };
    const double *pct = topdown->pct;
    size_t worst = BAD_SPECULATION;
    for (size_t i = worst; i < TOPDOWN_SHARES; i++)
        worst = pct[i] > pct[worst] ? i : worst;
    if (pct[worst] < NOTABLE_PCT && pct[RETIRING] > pct[worst])
        worst = RETIRING;
    double detail = topdown->detail_pct[worst];
    enum leaning leaning = isnan(detail) ? UNKNOWN : 2 * detail >= pct[worst] ? TO_DETAIL : TO_REST;
    const char *const *cause = findings[worst].cause;
    const char *const *event = findings[worst].event;
    return (struct topdown_finding){findings[worst].name, cause[cause[leaning] ? leaning : UNKNOWN],
                                    event[event[leaning] ? leaning : UNKNOWN], pct[worst]};
}

struct finding_text topdown_verdict(const struct topdown *topdown)
{
    struct topdown_finding finding = topdown_find(topdown);
    struct finding_text verdict;
    if (topdown_sum_can_be(topdown_sum_pct(topdown)))
        text_format(verdict.text, sizeof verdict.text,
                    "%s: %.0f%% of the slots %s; sample %s next.", finding.name, finding.pct,
                    finding.cause, finding.event);
    else
        text_format(verdict.text, sizeof verdict.text,
                    "No verdict: the shares add up to %.0f%%, which cannot be true.",
                    topdown_sum_pct(topdown));
    return verdict;
}

struct finding_text derived_verdict(const struct derived *derived, bool ecores)
{
    struct finding_text verdict = {""};
    struct topdown topdown;
    bool hybrid = ecores || derived_topdown(derived, derived->counts->totals, true, &topdown);
    if (derived_topdown(derived, derived->counts->totals, ecores, &topdown))
        text_format(verdict.text, sizeof verdict.text, "%s%s",
                    ecores   ? "E-cores: "
                    : hybrid ? "P-cores: "
                             : "",
                    topdown_verdict(&topdown).text);
    return verdict;
}

struct topdown_cell topdown_cell_at(const struct topdown *topdown, int cell, int width)
{
    double place = topdown_sum_pct(topdown) * (cell + 0.5) / width;
    enum topdown_share share = RETIRING;
    for (; share + 1 < TOPDOWN_SHARES && !(place < topdown->pct[share]); share++)
        place -= fmax(topdown->pct[share], 0);
    return (struct topdown_cell){share, place >= topdown->detail_pct[share]};
}

char topdown_mark(struct topdown_cell cell)
{
    char mark = topdown_kinds[cell.share].mark;
    return (char)(cell.is_rest ? tolower(mark) : mark);
}
