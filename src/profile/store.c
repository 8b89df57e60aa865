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

void store_raise_longest(struct store *store, uint32_t site, uint64_t length_ns)
{
    ARRAY_EXTEND(store->longest_ns, (size_t)site + 1);
    store->longest_ns.items[site] = MAX(store->longest_ns.items[site], length_ns);
}

uint32_t store_overflow_site(struct store *store, uint16_t event)
{
    const struct task nobody = {-1, -1, 0, 0, "[overflow]", "[overflow]"};
    return store_site(store, &nobody, (struct frame){NULL, MARK_OVERFLOW}, &(struct attributes){0},
                      (struct site_key){.event = event});
}

size_t store_bytes(const struct store *store)
{
    return TABLE_BYTES(store->tasks) + TABLE_BYTES(store->attributes) +
           TABLE_BYTES(store->locations) + pool_bytes(&store->stacks) + TABLE_BYTES(store->sites) +
           TABLE_BYTES(store->cells) + ARRAY_BYTES(store->longest_ns);
}

void store_copy(struct store *to, const struct store *from)
{
    *to = (struct store){0};
    TABLE_COPY(to->tasks, from->tasks);
    TABLE_COPY(to->attributes, from->attributes);
    TABLE_COPY(to->locations, from->locations);
    TABLE_COPY(to->sites, from->sites);
    TABLE_COPY(to->cells, from->cells);
    ARRAY_APPEND(to->longest_ns, from->longest_ns.items, from->longest_ns.count);
    ARRAY_EACH(stack, from->stacks.entries)
        pool_intern(&to->stacks, 0, stack->data, stack->size);
}

void store_free(struct store *store)
{
    TABLE_FREE(store->tasks);
    TABLE_FREE(store->attributes);
    TABLE_FREE(store->locations);
    pool_free(&store->stacks);
    TABLE_FREE(store->sites);
    TABLE_FREE(store->cells);
    ARRAY_FREE(store->longest_ns);
}
