#include "query/tree.h"

/* A trace on its way down the tree. */
struct runner {
    const uint32_t *next; /* its frame at the next level */
    uint32_t left;        /* how many it has from there on */
    uint32_t branch;
    struct amount amount;
};

struct span {
    uint32_t first, end;
};

struct branch {
    uint32_t frame, index, count;
    const char *name;
    struct amount total;
};

struct builder {
    struct profile *profile;
    const struct tree_request *request;
    struct tree *tree;
    struct runner *runners, *spare;
    ARRAY(struct span) spans; /* the runners of each node */
    ARRAY(struct branch) branches;
    ARRAY(uint32_t) places;
    uint32_t *branch_of; /* by frame, plus one */
    double least_period;
};

static uint32_t *slot_of(const struct builder *builder, uint32_t frame)
{
    size_t functions = builder->profile->names->functions.count;
    return &builder->branch_of[frame & FRAME_IS_COMMAND ? functions + (frame & ~FRAME_IS_COMMAND)
                                                        : frame];
}

/* Moves each runner of a node one frame on. Returns the period of those that end there. */
static uint64_t find_branches(struct builder *builder, struct span span)
{
    enum { AHEAD = 48 };
    ptrdiff_t step = builder->request->inverted ? 1 : -1;
    uint64_t self_period = 0;
    builder->branches.count = 0;
    for (uint32_t i = span.first; i < span.end; i++) {
        struct runner *runner = &builder->runners[i];
        if (i + AHEAD < span.end)
            __builtin_prefetch(runner[AHEAD].next);
        if (!runner->left) {
            runner->branch = NO_ID;
            self_period += runner->amount.period;
            continue;
        }
        uint32_t frame = *runner->next;
        uint32_t *slot = slot_of(builder, frame);
        if (!*slot) {
            ARRAY_PUSH(builder->branches,
                       (struct branch){.frame = frame, .index = (uint32_t)builder->branches.count});
            *slot = (uint32_t)builder->branches.count;
        }
        runner->next += --runner->left ? step : 0;
        runner->branch = *slot - 1;
        builder->branches.items[*slot - 1].count++;
        amount_add(&builder->branches.items[*slot - 1].total, runner->amount);
    }
    ARRAY_EACH(branch, builder->branches)
        *slot_of(builder, branch->frame) = 0;
    return self_period;
}

static int by_name(const void *left, const void *right)
{
    const struct branch *one = left;
    const struct branch *other = right;
    int order = strcmp(one->name, other->name);
    return order ? order : COMPARE(one->frame, other->frame);
}

static void sort_runners(struct builder *builder, struct span span)
{
    uint32_t end = span.first;
    for (uint32_t i = span.first; i < span.end; i++) {
        uint32_t branch = builder->runners[i].branch;
        if (branch != NO_ID && builder->places.items[branch] != NO_ID) {
            builder->spare[builder->places.items[branch]++] = builder->runners[i];
            end++;
        }
    }
    array_copy(builder->runners + span.first, builder->spare + span.first,
               (end - span.first) * sizeof *builder->spare);
}

static void open_node(struct builder *builder, uint32_t id)
{
    const struct tree_request *request = builder->request;
    struct tree *tree = builder->tree;
    struct span span = builder->spans.items[id];
    struct tree_node node = tree->nodes.items[id];
    bool leads_to_focus = node.depth < request->focus_length;
    if (node.depth <= request->focus_length) {
        tree->focus = id;
        builder->least_period = request->least_share * (double)node.total.period;
    }
    node.self_period = find_branches(builder, span);
    node.first_child = (uint32_t)tree->nodes.count;
    ARRAY_EXTEND(builder->places, builder->branches.count);
    ARRAY_EACH(branch, builder->branches)
        branch->name = trace_frame_name(builder->profile, branch->frame);
    ARRAY_SORT(builder->branches, by_name);

    uint64_t left_period = node.left_period;
    uint32_t place = span.first;
    ARRAY_EACH(branch, builder->branches) {
        bool kept = leads_to_focus ? branch->frame == request->focus[node.depth]
                                   : (double)branch->total.period >= builder->least_period;
        builder->places.items[branch->index] = kept ? place : NO_ID;
        if (kept) {
            ARRAY_PUSH(tree->nodes, (struct tree_node){branch->frame, id, node.depth + 1, 0, 0,
                                                       branch->total, 0, left_period});
            ARRAY_PUSH(builder->spans, (struct span){place, place + branch->count});
            place += branch->count;
        }
        left_period += branch->total.period;
    }
    node.child_count = (uint32_t)tree->nodes.count - node.first_child;
    tree->nodes.items[id] = node;
    if (node.child_count > 1 || (node.child_count && place != span.end))
        sort_runners(builder, span);
}

void tree_build(struct profile *profile, const struct traces *traces,
                const struct tree_request *request, struct tree *tree)
{
    size_t count = traces->list.count;
    AUTO_FREE struct runner *runners = memory_resize(NULL, 2 * count + 1, sizeof *runners);
    AUTO_FREE uint32_t *branch_of = memory_zeroed(
        profile->names->functions.count + profile->names->strings.entries.count, sizeof *branch_of);
    struct builder builder = {.profile = profile,
                              .request = request,
                              .tree = tree,
                              .runners = runners,
                              .spare = runners + count,
                              .branch_of = branch_of};
    struct tree_node root = {.frame = NO_ID, .parent = NO_ID};
    for (size_t i = 0; i < count; i++) {
        const struct trace *trace = &traces->list.items[i];
        const uint32_t *frames = traces->frames.items + trace->first;
        runners[i] = (struct runner){request->inverted ? frames : frames + trace->length - 1,
                                     trace->length, 0, trace->amount};
        amount_add(&root.total, trace->amount);
    }
    *tree = (struct tree){0};
    ARRAY_PUSH(tree->nodes, root);
    ARRAY_PUSH(builder.spans, (struct span){0, (uint32_t)count});
    for (uint32_t id = 0; id < tree->nodes.count; id++)
        open_node(&builder, id);
    ARRAY_FREE(builder.spans);
    ARRAY_FREE(builder.branches);
    ARRAY_FREE(builder.places);
}

const struct tree_node *tree_child(const struct tree *tree, const struct tree_node *node,
                                   uint32_t frame)
{
    for (uint32_t child = node->first_child; child < node->first_child + node->child_count; child++)
        if (tree->nodes.items[child].frame == frame)
            return &tree->nodes.items[child];
    return NULL;
}

uint64_t *tree_weigh(const struct tree *tree, const struct traces *traces, bool inverted)
{
    uint64_t *periods = memory_zeroed(tree->nodes.count, sizeof *periods);
    ARRAY_EACH(trace, traces->list) {
        const uint32_t *frames = traces->frames.items + trace->first;
        for (const struct tree_node *node = tree->nodes.items; node;) {
            periods[node - tree->nodes.items] += trace->amount.period;
            if (node->depth == trace->length)
                break;
            node = tree_child(tree, node,
                              frames[inverted ? node->depth : trace->length - 1U - node->depth]);
        }
    }
    return periods;
}

void tree_free(struct tree *tree)
{
    ARRAY_FREE(tree->nodes);
}
