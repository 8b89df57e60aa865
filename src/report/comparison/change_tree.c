#include "report/comparison/change_tree.h"

#include "query/baseline.h"

static uint32_t add_to_child(struct change_tree *tree, struct change_key key, int side,
                             struct amount amount)
{
    uint32_t id = TABLE_INTERN(tree->nodes, &key);
    struct change_node *node = &tree->nodes.items[id];
    node->depth = id ? tree->nodes.items[key.parent].depth + 1 : 0;
    amount_add(&node->totals[side], amount);
    return id;
}

void change_tree_add(struct change_tree *tree, struct names *names,
                     const struct namesakes *namesakes, const struct paths *paths,
                     struct change_side side)
{
    AUTO_FREE uint32_t *known = memory_zeroed(names->functions.count, sizeof *known); /* plus one */
    ARRAY_EACH(path, paths->list) {
        struct amount amount = {path->amount.samples,
                                (uint64_t)((double)path->amount.period * side.scale)};
        uint32_t id = add_to_child(tree, (struct change_key){NO_ID, NO_ID}, side.index, amount);
        if (side.has_commands)
            id = add_to_child(tree,
                              (struct change_key){id, pool_intern_string(&tree->names, path->comm)},
                              side.index, amount);
        for (size_t i = path->length; i-- > 0;) {
            uint32_t function = path->functions[i];
            if (!known[function]) {
                AUTO_FREE char *name =
                    memory_copy_string(namesakes_symbol(namesakes, names, function));
                baseline_cut_clone_suffix(name);
                known[function] = pool_intern_string(&tree->names, name) + 1;
            }
            id = add_to_child(tree, (struct change_key){id, known[function] - 1}, side.index,
                              amount);
        }
    }
}

void change_tree_free(struct change_tree *tree)
{
    TABLE_FREE(tree->nodes);
    pool_free(&tree->names);
}
