#include "profile/store.h"

uint32_t store_add_labels(struct store *store, struct labels labels)
{
    return labels.count
               ? pool_intern(&store->labels, 0, labels.items, labels.count * sizeof *labels.items) +
                     1
               : 0;
}

uint64_t store_add_text(struct store *store, const char *text)
{
    return *text ? pool_intern_string(&store->texts, text) + 1 : 0;
}

uint64_t store_add_place(struct store *store, uint32_t location)
{
    return pool_intern(&store->stacks, 0, &location, sizeof location) + 1;
}

uint32_t store_site(struct store *store, const struct task *task, struct frame leaf,
                    struct site_key key)
{
    key.task = TABLE_INTERN(store->tasks, task);
    key.location = TABLE_INTERN(store->locations, &leaf);
    return TABLE_INTERN(store->sites, &key);
}

void store_merge_values(struct store *store, uint32_t site, const struct values *values)
{
    uint32_t id = TABLE_INTERN(store->values, &site);
    values_merge(&store->values.items[id].total, values);
}

uint32_t store_overflow_site(struct store *store, uint16_t event)
{
    const struct task nobody = {-1, -1, 0, 0, "[overflow]", "[overflow]", 0};
    return store_site(store, &nobody, (struct frame){NULL, MARK_OVERFLOW},
                      (struct site_key){.event = event});
}

size_t store_bytes(const struct store *store)
{
    return TABLE_BYTES(store->tasks) + pool_bytes(&store->labels) + pool_bytes(&store->texts) +
           TABLE_BYTES(store->locations) + pool_bytes(&store->stacks) + TABLE_BYTES(store->sites) +
           TABLE_BYTES(store->cells) + TABLE_BYTES(store->values);
}

static void copy_pool(struct pool *to, const struct pool *from)
{
    ARRAY_EACH(entry, from->entries)
        pool_intern(to, entry->tag, entry->data, entry->size);
}

void store_copy(struct store *to, const struct store *from)
{
    *to = (struct store){0};
    TABLE_COPY(to->tasks, from->tasks);
    TABLE_COPY(to->locations, from->locations);
    TABLE_COPY(to->sites, from->sites);
    TABLE_COPY(to->cells, from->cells);
    TABLE_COPY(to->values, from->values);
    copy_pool(&to->stacks, &from->stacks);
    copy_pool(&to->labels, &from->labels);
    copy_pool(&to->texts, &from->texts);
}

void store_free(struct store *store)
{
    TABLE_FREE(store->tasks);
    pool_free(&store->labels);
    pool_free(&store->texts);
    TABLE_FREE(store->locations);
    pool_free(&store->stacks);
    TABLE_FREE(store->sites);
    TABLE_FREE(store->cells);
    TABLE_FREE(store->values);
}
