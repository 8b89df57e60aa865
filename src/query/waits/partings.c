/* Where many paths share one waiting function, that is only the means. The reason is the caller at
 * which they part. */
#include "query/waits/paths.h"

enum { MANY_CALLERS = 3 };

/* The paths that have the same own functions up to some level. */
struct junction {
    struct {
        uint32_t inner, function; /* the first is a junction, or NO_ID */
    } key;
    uint32_t callers;
    uint8_t verdicts; /* a bit for idle paths, and one for others */
};

typedef TABLE(struct junction) junctions_table;

static uint32_t junction_at(junctions_table *junctions, uint32_t inner, uint32_t function)
{
    struct junction wanted = {.key = {inner, function}};
    uint32_t id = TABLE_FIND(*junctions, &wanted.key);
    if (id != NO_ID)
        return id;
    if (inner != NO_ID)
        junctions->items[inner].callers++;
    return TABLE_ADD(*junctions, &wanted.key);
}

static bool parts(const struct junction *junction)
{
    return junction->callers >= MANY_CALLERS || (junction->callers > 1 && junction->verdicts == 3);
}

/* Languages have locks built in, so the function that takes one is no mere wrapper. */
static bool can_part(const struct wait_path *path)
{
    return path->kind != WAIT_NONE && path->kind != WAIT_GIL &&
           !wait_strikes_anywhere(path->kind) &&
           !(path->kind == WAIT_LOCK && (path->is_interpreted || path->key.is_sampled));
}

void wait_paths_find_partings(struct wait_paths *paths)
{
    junctions_table junctions = {0};
    ARRAY_EACH(path, paths->list) {
        for (uint32_t level = 0, id = NO_ID; can_part(path) && level < path->own_count; level++) {
            id = junction_at(&junctions, id, path->own[level]);
            junctions.items[id].verdicts |= path->is_idle ? 1 : 2;
        }
    }
    ARRAY_EACH(path, paths->list) {
        for (uint32_t id = NO_ID; can_part(path) && path->level + 1 < path->own_count;
             path->level++) {
            id = junction_at(&junctions, id, path->own[path->level]);
            if (!parts(&junctions.items[id]))
                break;
        }
    }
    TABLE_FREE(junctions);
}
