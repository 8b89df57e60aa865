/* Labels: what tells samples apart besides their event, task and code. A plain sample has none, and
 * pays nothing for them. To add one, name it here and give it a row in labels.c. Plain values. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum label_key {
    LABEL_TIME, /* where its quantum begins */
    LABEL_CPU_PLUS_ONE,
    LABEL_RUNNING,   /* how many threads were on a CPU at that moment */
    LABEL_PART,      /* enum sample_part */
    LABEL_OWN_PLACE, /* these two where rows are told apart by their stacks */
    LABEL_OWN_CALLERS,
    LABEL_WAIT_KIND, /* these two as bpf/wait_kind.h has them */
    LABEL_WAIT_ENDING,
    LABEL_WAKER_TID,
    LABEL_WAKER_NAME,
    LABEL_WAKER_STACK,
    LABEL_DATA_ADDRESS,
    LABEL_DATA_PLACE,
    LABEL_DATA_SOURCE, /* data_source_pack() */
    LABEL_BRANCH_FROM,
    LABEL_BRANCH_TO,
    LABEL_BRANCH_TARGET,
    LABEL_PREDICTION, /* enum prediction */
    LABEL_KNOWN_BY,   /* enum known_by */
    /* These two never reach a store: see profile/holdings.h. */
    LABEL_HOLDING,
    LABEL_GIVES_BACK,
    /* Those of a task. */
    LABEL_HOST,
    LABEL_CGROUP,
    LABEL_SERVICE,
    LABEL_CONTAINER,
    LABEL_POD,
    LABEL_KEY_COUNT
};

struct label_type {
    const char *name; /* in a saved profile, so it never changes */
    /* The value of the last two is an id plus one, in the batch or the store that has the label. A
     * place is a stack of one frame. */
    enum { LABEL_IS_NUMBER, LABEL_IS_TEXT, LABEL_IS_STACK } kind;
    bool is_fine;  /* it is given up when memory is short */
    uint64_t most; /* of a number that picks a name from a table; else 0 */
};

extern const struct label_type label_types[LABEL_KEY_COUNT];

/* Has no padding. */
struct label {
    uint64_t key, value;
};

/* In order of their keys. A label that is not there reads as 0. */
struct labels {
    const struct label *items;
    size_t count;
};

/* Labels that are being put together. It is empty once its count is 0. */
struct label_list {
    size_t count;
    struct label items[LABEL_KEY_COUNT];
};

static inline uint64_t labels_get(struct labels labels, enum label_key key)
{
    for (size_t i = 0; i < labels.count; i++)
        if (labels.items[i].key == key)
            return labels.items[i].value;
    return 0;
}

static inline struct labels label_list_view(const struct label_list *list)
{
    return (struct labels){list->items, list->count};
}

/* A value of 0 takes the label away. */
void label_list_set(struct label_list *list, enum label_key key, uint64_t value);
void label_list_copy(struct label_list *list, struct labels labels);
