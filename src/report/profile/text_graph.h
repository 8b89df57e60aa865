/* The stacks below a row of a text report, in the shapes of `perf report -g`. The reader's thread.
 */
#pragma once

#include "query/row_paths.h"
#include "report/profile/text_layout.h"

struct text_graph {
    struct call_graph layout;
    struct names *names;
    const struct result *result;
    struct row_paths paths;
};

void text_graph_open(struct text_graph *graph, struct call_graph layout, struct profile *profile,
                     const struct query *query, const struct result *result);
void text_graph_write(const struct text_graph *graph, const struct row *row, FILE *out);
void text_graph_close(struct text_graph *graph);
