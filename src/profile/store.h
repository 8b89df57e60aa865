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

/* A total, and where its part of the open slice is. */
struct sum {
    struct amount total;
    uint32_t slice_serial, slice_index;
};

struct site {
    struct site_key {
        uint32_t task, location;
        uint32_t attributes; /* plus one; 0 for a plain sample */
        uint16_t event, kernel;
    } key;
    struct sum sum;
};

struct cell {
    struct cell_key {
        uint32_t site, stack;
    } key;
    struct sum sum;
};

struct delta {
    uint32_t id, samples;
    uint64_t period;
};

struct deltas {
    ARRAY(struct delta) list;
};

/* What one refresh added. */
struct slice {
    uint64_t begin_ns, end_ns;
    uint32_t serial;
    struct deltas sites, cells;
};

struct store {
    TABLE(struct stored_task) tasks;
    TABLE(struct stored_attributes) attributes;
    TABLE(struct location) locations;
    struct pool stacks; /* arrays of location ids, innermost first */
    TABLE(struct site) sites;
    TABLE(struct cell) cells;
    ARRAY(struct slice) slices; /* oldest first, and the last is open; none without history */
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

static inline struct attributes store_attributes(const struct store *store, uint32_t id)
{
    return id ? store->attributes.items[id - 1].key : (struct attributes){0};
}

/* Of the key, only the event and `kernel` are read. */
uint32_t store_site(struct store *store, const struct task *task, struct frame leaf,
                    const struct attributes *attributes, struct site_key key);
uint32_t store_overflow_site(struct store *store, uint16_t event);

/* Adds to one slice's deltas, but not to the total. */
void sum_add_to_slice(struct sum *sum, uint32_t id, struct amount amount, uint32_t slice_serial,
                      struct deltas *deltas);
/* `cell` may be NO_ID. */
void store_add(struct store *store, uint32_t site, uint32_t cell, struct amount amount);

void store_open_slice(struct store *store, uint64_t now_ns);
void store_drop_oldest_slice(struct store *store);
size_t store_slice_bytes(const struct store *store);
size_t store_bytes(const struct store *store);
void store_copy(struct store *to, const struct store *from);
void store_free(struct store *store);
