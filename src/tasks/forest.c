#include "tasks/forest.h"

#include "base/memory.h"

struct links {
    size_t child, sibling;
};

void forest_order(const size_t *parents, size_t count, size_t *order, int *depths)
{
    AUTO_FREE struct links *links = memory_zeroed(count + 1, sizeof *links);
    for (size_t node = 0; node <= count; node++)
        links[node].child = NO_NODE;
    for (size_t node = count; node--;) {
        struct links *parent = &links[parents[node] == NO_NODE ? count : parents[node]];
        links[node].sibling = parent->child;
        parent->child = node;
    }
    /* Without recursion, as a chain of forks can be of any length. */
    for (size_t node = links[count].child; node != NO_NODE;) {
        *order++ = node;
        depths[node] = parents[node] == NO_NODE ? 0 : depths[parents[node]] + 1;
        if (links[node].child != NO_NODE) {
            node = links[node].child;
            continue;
        }
        while (node != NO_NODE && links[node].sibling == NO_NODE)
            node = parents[node];
        node = node == NO_NODE ? NO_NODE : links[node].sibling;
    }
}
