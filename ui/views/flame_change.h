/* How each frame of the flame graph has changed since the baseline. A zeroed one has none. The main
 * thread. */
#pragma once

#include "query/tree.h"
#include "ui/app.h"

struct flame_change {
    bool applies;         /* a baseline was marked with this zoom and event */
    struct traces before; /* of its time */
    double *points;       /* of share, for each node; NULL if there is nothing to compare with */
    double bytes_a_point; /* of the heap, whose change is in bytes; else 0 */
    bool is_of_heap;
};

void flame_change_collect(struct flame_change *change, struct app *app);
void flame_change_weigh(struct flame_change *change, const struct tree *tree,
                        const struct traces *now, bool inverted);
void flame_change_free(struct flame_change *change);

enum style flame_change_style(double points);
/* Nothing, where there is no change to speak of. */
void flame_change_draw(const struct flame_change *change, size_t node, enum style style,
                       struct pen *pen);
/* Draws what the colours mean, or why there are none. Returns what is left of the area. */
struct area flame_change_explain(const struct flame_change *change, const struct app *app,
                                 struct area area);
