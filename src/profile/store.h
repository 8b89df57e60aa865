/* The totals of a profile, in two layers: sites say where samples fell, and cells split a site by
 * its callers. Flat tables read sites alone, so they cost the same with any number of stacks, and
 * stay exact when stacks are folded away. A zeroed store is empty. The reader's thread. */
#pragma once

#include "base/pool.h"
#include "base/table.h"
#include "sample/batch.h"

struct location {
    struct frame key;
    uint32_t function, edition, chain; /* names.h and inlining.h keep these */
};

struct stored_task {
    struct task key;
};

struct site {
    struct site_key {
        uint32_t task, location;
        uint32_t labels; /* plus one; 0 for a plain sample */
        uint16_t event, kernel;
    } key;
    struct amount total;
};

struct site_values {
    uint32_t key; /* the site */
    struct values total;
};

struct cell {
    struct cell_key {
        uint32_t site, stack;
    } key;
    struct amount total;
};

struct key_ids {
    uint32_t site, cell; /* either may be NO_ID */
};

struct store {
    TABLE(struct stored_task) tasks;
    struct pool labels, texts;
    TABLE(struct location) locations;
    struct pool stacks; /* arrays of location ids, innermost first */
    TABLE(struct site) sites;
    TABLE(struct cell) cells;
    TABLE(struct site_values) values; /* of the sites that have any */
};

struct stack {
    const uint32_t *locations;
    size_t count;
};

/* Empty for NO_ID. */
static inline struct stack store_stack(const struct store *store, uint32_t id)
{
    if (id == NO_ID)
        return (struct stack){0};
    const struct pool_entry *entry = &store->stacks.entries.items[id];
    return (struct stack){entry->data, entry->size / sizeof(uint32_t)};
}

static inline bool stack_is_cut(const struct store *store, struct stack stack)
{
    return stack.count && !store->locations.items[stack.locations[stack.count - 1]].key.module;
}

/* `set` is as a site or a task has it. */
static inline struct labels store_labels(const struct store *store, uint32_t set)
{
    const struct pool_entry *entry = set ? &store->labels.entries.items[set - 1] : NULL;
    return entry ? (struct labels){entry->data, entry->size / sizeof(struct label)}
                 : (struct labels){0};
}

static inline uint64_t store_label(const struct store *store, uint32_t set, enum label_key key)
{
    return labels_get(store_labels(store, set), key);
}

/* NULL if it is not there. */
static inline const char *store_label_text(const struct store *store, uint32_t set,
                                           enum label_key key)
{
    uint64_t value = store_label(store, set, key);
    return value ? pool_string(&store->texts, (uint32_t)value - 1) : NULL;
}

/* Empty if it is not there. */
static inline struct stack store_label_stack(const struct store *store, uint32_t set,
                                             enum label_key key)
{
    return store_stack(store, (uint32_t)store_label(store, set, key) - 1);
}

/* Gives the set. */
uint32_t store_add_labels(struct store *store, struct labels labels);
/* These two give a label's value. An empty text has none. */
uint64_t store_add_text(struct store *store, const char *text);
uint64_t store_add_place(struct store *store, uint32_t location);
/* Of the key, the task and the location are not read. */
uint32_t store_site(struct store *store, const struct task *task, struct frame leaf,
                    struct site_key key);
void store_merge_values(struct store *store, uint32_t site, const struct values *values);
uint32_t store_overflow_site(struct store *store, uint16_t event);

size_t store_bytes(const struct store *store);
void store_copy(struct store *to, const struct store *from);
void store_free(struct store *store);
