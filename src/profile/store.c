#include "profile/store.h"

uint32_t store_site(struct store *store, const struct task *task, struct frame leaf,
                    const struct attributes *attributes, struct site_key key)
{
    key.task = TABLE_INTERN(store->tasks, task);
    key.location = TABLE_INTERN(store->locations, &leaf);
    key.attributes =
        attributes_are_plain(attributes) ? 0 : TABLE_INTERN(store->attributes, attributes) + 1;
    return TABLE_INTERN(store->sites, &key);
}

uint32_t store_overflow_site(struct store *store, uint16_t event)
{
    const struct task nobody = {-1, -1, 0, 0, "[overflow]", "[overflow]"};
    return store_site(store, &nobody, (struct frame){NULL, MARK_OVERFLOW}, &(struct attributes){0},
                      (struct site_key){.event = event});
}

void sum_add_to_slice(struct sum *sum, uint32_t id, struct amount amount, uint32_t slice_serial,
                      struct deltas *deltas)
{
    if (sum->slice_serial != slice_serial) {
        sum->slice_serial = slice_serial;
        sum->slice_index = (uint32_t)deltas->list.count;
        ARRAY_PUSH(deltas->list, (struct delta){.id = id});
    }
    struct delta *delta = &deltas->list.items[sum->slice_index];
    delta->samples += (uint32_t)amount.samples;
    delta->period += amount.period;
}

void store_add(struct store *store, uint32_t site, uint32_t cell, struct amount amount)
{
    struct slice *open = store->slices.count ? &ARRAY_LAST(store->slices) : NULL;
    struct sum *sum = &store->sites.items[site].sum;
    amount_add(&sum->total, amount);
    if (open)
        sum_add_to_slice(sum, site, amount, open->serial, &open->sites);
    if (cell == NO_ID)
        return;
    sum = &store->cells.items[cell].sum;
    amount_add(&sum->total, amount);
    if (open)
        sum_add_to_slice(sum, cell, amount, open->serial, &open->cells);
}

void store_open_slice(struct store *store, uint64_t now_ns)
{
    uint32_t serial = store->slices.count ? ARRAY_LAST(store->slices).serial + 1 : 1;
    ARRAY_PUSH(store->slices,
               (struct slice){.begin_ns = now_ns, .end_ns = now_ns, .serial = serial});
}

void store_drop_oldest_slice(struct store *store)
{
    ARRAY_FREE(store->slices.items[0].sites.list);
    ARRAY_FREE(store->slices.items[0].cells.list);
    ARRAY_REMOVE(store->slices, 0, 1);
}

size_t store_slice_bytes(const struct store *store)
{
    size_t bytes = 0;
    ARRAY_EACH(slice, store->slices)
        bytes += ARRAY_BYTES(slice->sites.list) + ARRAY_BYTES(slice->cells.list);
    return bytes;
}

size_t store_bytes(const struct store *store)
{
    return TABLE_BYTES(store->tasks) + TABLE_BYTES(store->attributes) +
           TABLE_BYTES(store->locations) + pool_bytes(&store->stacks) + TABLE_BYTES(store->sites) +
           TABLE_BYTES(store->cells) + store_slice_bytes(store);
}

void store_copy(struct store *to, const struct store *from)
{
    *to = (struct store){0};
    TABLE_COPY(to->tasks, from->tasks);
    TABLE_COPY(to->attributes, from->attributes);
    TABLE_COPY(to->locations, from->locations);
    TABLE_COPY(to->sites, from->sites);
    TABLE_COPY(to->cells, from->cells);
    ARRAY_EACH(stack, from->stacks.entries)
        pool_intern(&to->stacks, 0, stack->data, stack->size);
    ARRAY_EACH(slice, from->slices) {
        struct slice copy = {
            .begin_ns = slice->begin_ns, .end_ns = slice->end_ns, .serial = slice->serial};
        ARRAY_APPEND(copy.sites.list, slice->sites.list.items, slice->sites.list.count);
        ARRAY_APPEND(copy.cells.list, slice->cells.list.items, slice->cells.list.count);
        ARRAY_PUSH(to->slices, copy);
    }
}

void store_free(struct store *store)
{
    while (store->slices.count)
        store_drop_oldest_slice(store);
    ARRAY_FREE(store->slices);
    TABLE_FREE(store->tasks);
    TABLE_FREE(store->attributes);
    TABLE_FREE(store->locations);
    pool_free(&store->stacks);
    TABLE_FREE(store->sites);
    TABLE_FREE(store->cells);
}
