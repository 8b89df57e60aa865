/* The totals of a profile, in two layers: sites say where samples fell, and cells split a site by
 * its callers. Flat tables read sites alone, so they cost the same with any number of stacks, and
 * stay exact when stacks are folded away. A zeroed store is empty. The reader's thread. */
#pragma once

#include "base/pool.h"
#include "base/table.h"
#include "sample/batch.h"

struct location {
    struct frame key;
    uint32_t function, edition, calls; /* names.h and calls.h keep these */
};

struct stored_task {
    struct task key;
};

struct stored_attributes {
    struct attributes key;
};

struct site {
    struct site_key {
        uint32_t task, location;
        uint32_t attributes; /* plus one; 0 for a plain sample */
        uint16_t event, kernel;
    } key;
    struct amount total;
};

struct cell {
    struct cell_key {
        uint32_t site, stack;
    } key;
    struct amount total;
};

struct store {
    TABLE(struct stored_task) tasks;
    TABLE(struct stored_attributes) attributes;
    TABLE(struct location) locations;
    struct pool stacks; /* arrays of location ids, innermost first */
    TABLE(struct site) sites;
    TABLE(struct cell) cells;
    ARRAY(uint64_t) longest_ns; /* of the waits of each site, up to the last that has any */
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

static inline struct attributes store_attributes(const struct store *store, uint32_t id)
{
    return id ? store->attributes.items[id - 1].key : (struct attributes){0};
}

/* Of the key, only the event and `kernel` are read. */
uint32_t store_site(struct store *store, const struct task *task, struct frame leaf,
                    const struct attributes *attributes, struct site_key key);
void store_raise_longest(struct store *store, uint32_t site, uint64_t length_ns);
uint32_t store_overflow_site(struct store *store, uint16_t event);

size_t store_bytes(const struct store *store);
void store_copy(struct store *to, const struct store *from);
void store_free(struct store *store);
