#include "report/profile/text_graph.h"

#include "base/bytes.h"

enum { MARGIN = 12, STEP = 11 };

/* Some paths that are alike so far. */
struct branch {
    struct row_path *paths;
    size_t count;
    struct amount amount;
};

struct branches {
    ARRAY(struct branch) list;
};

struct depth {
    bool downward;
    size_t first, end; /* of the frames that are compared */
};

/* NO_ID past its end. */
static uint32_t function_at(const struct row_path *path, size_t depth, bool downward)
{
    return depth >= path->length ? NO_ID
                                 : path->functions[downward ? path->length - 1 - depth : depth];
}

static int compare_paths(const void *left, const void *right, void *context)
{
    const struct depth *depth = context;
    for (size_t at = depth->first; at < depth->end; at++) {
        uint32_t one = function_at(left, at, depth->downward);
        uint32_t other = function_at(right, at, depth->downward);
        if (one != other || one == NO_ID)
            return COMPARE(one, other);
    }
    return 0;
}

static int heaviest_first(const void *left, const void *right)
{
    const struct branch *one = left;
    const struct branch *other = right;
    return one->amount.period != other->amount.period
               ? COMPARE(other->amount.period, one->amount.period)
               : COMPARE(one->paths, other->paths);
}

static uint64_t whole_for(const struct text_graph *graph, struct branch parent)
{
    return graph->layout.style == GRAPH_FRACTAL ? parent.amount.period
                                                : graph->result->whole[0].period;
}

/* Those that are heavy enough to show. */
static void split(const struct text_graph *graph, struct branch parent, size_t first, size_t end,
                  struct branches *branches)
{
    struct depth depth = {graph->layout.order == FROM_CALLERS, first, end};
    qsort_r(parent.paths, parent.count, sizeof *parent.paths, compare_paths, &depth);
    branches->list.count = 0;
    for (struct row_path *path = parent.paths; path < parent.paths + parent.count; path++) {
        if (first >= path->length)
            continue;
        if (!branches->list.count || compare_paths(path - 1, path, &depth) != 0)
            ARRAY_PUSH(branches->list, (struct branch){path, 0, {0}});
        ARRAY_LAST(branches->list).count++;
        amount_add(&ARRAY_LAST(branches->list).amount, path->amount);
    }
    ARRAY_SORT(branches->list, heaviest_first);
    branches->list.count = ARRAY_PARTITION(
        branches->list, branch,
        percent_of(branch->amount.period, whole_for(graph, parent)) >= graph->layout.least_pct);
    if (graph->layout.most_branches)
        branches->list.count = MIN(branches->list.count, graph->layout.most_branches);
}

static void write_name(const struct text_graph *graph, struct branch branch, size_t depth,
                       char ending, FILE *out)
{
    uint32_t function = function_at(branch.paths, depth, graph->layout.order == FROM_CALLERS);
    AUTO_FREE char *safe = text_escape(names_symbol(graph->names, function), TEXT_PRINTABLE);
    for (char *at = safe; graph->layout.style == GRAPH_FOLDED && (at = strchr(at, ';'));)
        *at = ':';
    fprintf(out, "%s%s%c", safe,
            graph->names->functions.items[function].inlined ? " (inlined)" : "", ending);
}

static void write_value(const struct text_graph *graph, struct branch branch, struct branch parent,
                        FILE *out)
{
    if (graph->layout.value == VALUE_PERCENT)
        fprintf(out, "%.2f%%", percent_of(branch.amount.period, whole_for(graph, parent)));
    else
        fprintf(out, "%ju",
                (uintmax_t)(graph->layout.value == VALUE_PERIOD ? branch.amount.period
                                                                : branch.amount.samples));
}

static void write_paths(const struct text_graph *graph, struct branch all, FILE *out)
{
    struct branches branches = {0};
    bool is_folded = graph->layout.style == GRAPH_FOLDED;
    split(graph, all, 0, SIZE_MAX, &branches);
    ARRAY_EACH(branch, branches.list) {
        fprintf(out, "%*s", is_folded ? 0 : MARGIN - 1, "");
        write_value(graph, *branch, all, out);
        fputc(is_folded ? ' ' : '\n', out);
        for (size_t depth = 0; depth < branch->paths->length; depth++) {
            fprintf(out, "%*s", is_folded ? 0 : MARGIN + 4, "");
            write_name(graph, *branch, depth,
                       is_folded && depth + 1 < branch->paths->length ? ';' : '\n', out);
        }
        fputs(is_folded ? "" : "\n", out);
    }
    ARRAY_FREE(branches.list);
}

static void write_margin(const struct bytes *margin, const char *rest, FILE *out)
{
    fprintf(out, "%.*s%s", (int)margin->data.count, margin->data.items, rest);
}

static void widen(struct bytes *margin, char first, size_t width)
{
    for (size_t i = 0; i < width; i++)
        bytes_add(margin, i ? " " : &first, 1);
}

/* A branch that has all of its parent's weight goes on below that, without a figure. */
static void write_tree(const struct text_graph *graph, // NOLINT(misc-no-recursion)
                       struct branch parent, size_t depth, struct bytes *margin, FILE *out)
{
    struct branches branches = {0};
    for (;; depth++) {
        split(graph, parent, depth, depth + 1, &branches);
        if (!branches.list.count || branches.list.items->amount.period != parent.amount.period)
            break;
        if (!depth)
            write_margin(margin, "|\n", out);
        write_margin(margin, depth ? "" : "---", out);
        widen(margin, ' ', depth ? 0 : 3);
        parent = branches.list.items[0];
        write_name(graph, parent, depth, '\n', out);
    }
    size_t width = margin->data.count;
    ARRAY_EACH(branch, branches.list) {
        bool is_last = branch == &ARRAY_LAST(branches.list);
        write_margin(margin, "|\n", out);
        write_margin(margin, is_last ? " --" : "|--", out);
        write_value(graph, *branch, parent, out);
        fputs("--", out);
        write_name(graph, *branch, depth, '\n', out);
        widen(margin, is_last ? ' ' : '|', STEP);
        write_tree(graph, *branch, depth + 1, margin, out);
        margin->data.count = width;
    }
    ARRAY_FREE(branches.list);
}

void text_graph_write(const struct text_graph *graph, const struct row *row, FILE *out)
{
    CLEANUP(bytes_free) struct bytes margin = {0};
    struct branch all = {0};
    all.paths = row_paths_of(&graph->paths, (uint32_t)(row - graph->result->all.items), &all.count);
    for (size_t i = 0; i < all.count; i++)
        amount_add(&all.amount, all.paths[i].amount);
    if (!all.count ||
        percent_of(all.amount.period, whole_for(graph, all)) < graph->layout.least_pct)
        return;
    if (graph->layout.style >= GRAPH_FLAT) {
        write_paths(graph, all, out);
        return;
    }
    widen(&margin, ' ', MARGIN);
    write_tree(graph, all, 0, &margin, out);
    fputc('\n', out);
}

void text_graph_open(struct text_graph *graph, struct call_graph layout, struct profile *profile,
                     const struct query *query, const struct result *result)
{
    if (layout.order == ORDER_BY_TOTALS)
        layout.order = query->children == CHILDREN_OFF ? FROM_CALLEES : FROM_CALLERS;
    *graph = (struct text_graph){layout, profile->names, .result = result};
    if (layout.style != GRAPH_NONE)
        row_paths_collect(profile, query, result, layout.order == FROM_CALLERS, &graph->paths);
}

void text_graph_close(struct text_graph *graph)
{
    row_paths_free(&graph->paths);
}
