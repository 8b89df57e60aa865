#include "profile/fold.h"

struct heat {
    uint64_t samples;
    uint32_t id;
    bool recent;
};

struct folding {
    const struct store *old;
    struct store next;
    struct renumbering *numbers;
    struct fold_limits limits;
};

/* A millisecond of waiting counts as one sample does. */
static uint64_t heat_of(const struct store *store, uint32_t site, struct amount amount)
{
    return store_label(store, store->sites.items[site].key.labels, LABEL_WAIT_KIND)
               ? amount.period / NS_PER_MS
               : amount.samples;
}

static int hottest_first(const void *left, const void *right)
{
    const struct heat *one = left;
    const struct heat *other = right;
    uint64_t weight = one->samples << (one->recent ? 3 : 0);
    uint64_t other_weight = other->samples << (other->recent ? 3 : 0);
    return weight != other_weight ? COMPARE(other_weight, weight) : COMPARE(other->id, one->id);
}

static void sort_by_heat(const struct folding *folding, enum layer layer, struct heat *by_id,
                         size_t count)
{
    STEPS_EACH(step, folding->limits.recent) {
        DELTAS_EACH(delta, step->layers[layer])
            by_id[delta.id].recent = true;
    }
    array_sort(by_id, count, sizeof *by_id, hottest_first);
}

/* With the names that it has been given. */
static uint32_t move_location(struct folding *folding, uint32_t old_id)
{
    const struct location *old = &folding->old->locations.items[old_id];
    uint32_t id = TABLE_INTERN(folding->next.locations, &old->key);
    folding->next.locations.items[id] = *old;
    return id;
}

static uint32_t move_stack(struct folding *folding, uint32_t id)
{
    uint32_t *moved = &folding->numbers->stacks[id];
    if (*moved != NO_ID)
        return *moved;
    struct stack stack = store_stack(folding->old, id);
    AUTO_FREE uint32_t *locations = memory_zeroed(stack.count, sizeof *locations);
    for (size_t i = 0; i < stack.count; i++)
        locations[i] = move_location(folding, stack.locations[i]);
    *moved = pool_intern(&folding->next.stacks, 0, locations, stack.count * sizeof *locations);
    return *moved;
}

static uint32_t move_labels(struct folding *folding, uint32_t set, bool keeps_fine)
{
    struct labels old = store_labels(folding->old, set);
    struct label_list labels = {0};
    for (const struct label *label = old.items; label && label < old.items + old.count; label++) {
        const struct label_type *type = &label_types[label->key];
        uint32_t id = (uint32_t)label->value - 1;
        if (keeps_fine || !type->is_fine)
            labels.items[labels.count++] = (struct label){
                label->key,
                type->kind == LABEL_IS_STACK ? move_stack(folding, id) + 1
                : type->kind == LABEL_IS_TEXT
                    ? store_add_text(&folding->next, pool_string(&folding->old->texts, id))
                    : label->value};
    }
    return store_add_labels(&folding->next, label_list_view(&labels));
}

static uint32_t move_site(struct folding *folding, const struct site *site)
{
    struct task task = folding->old->tasks.items[site->key.task].key;
    struct frame leaf = folding->old->locations.items[site->key.location].key;
    struct site_key key = site->key;
    size_t used = store_bytes(&folding->next);
    bool keeps_fine = used <= folding->limits.bytes / 2;
    if ((!leaf.module && leaf.offset < MARK_PROCESS) || used > folding->limits.bytes / 4 * 3)
        return store_overflow_site(&folding->next, key.event);
    if (!keeps_fine) {
        task.pid = task.tid = -1;
        task.process_serial = task.thread_serial = 0;
    }
    task.labels = move_labels(folding, task.labels, keeps_fine);
    key.labels = move_labels(folding, key.labels, keeps_fine);
    move_location(folding, key.location);
    return store_site(&folding->next, &task, leaf, key);
}

static void move_sites(struct folding *folding)
{
    const struct store *old = folding->old;
    AUTO_FREE struct heat *order = memory_zeroed(old->sites.count, sizeof *order);
    for (size_t id = 0; id < old->sites.count; id++)
        order[id] = (struct heat){heat_of(old, (uint32_t)id, old->sites.items[id].total),
                                  (uint32_t)id, false};
    AUTO_FREE bool *has_cells = memory_zeroed(old->sites.count, sizeof *has_cells);
    ARRAY_EACH(cell, old->cells)
        has_cells[cell->key.site] |= !amount_is_empty(cell->total);
    sort_by_heat(folding, LAYER_SITES, order, old->sites.count);
    for (size_t i = 0; i < old->sites.count; i++) {
        const struct site *site = &old->sites.items[order[i].id];
        if (folding->limits.drops_unused && amount_is_empty(site->total) && !has_cells[order[i].id])
            continue;
        uint32_t id = move_site(folding, site);
        amount_add(&folding->next.sites.items[id].total, site->total);
        folding->numbers->sites[order[i].id] = id;
    }
    ARRAY_EACH(values, old->values) {
        if (folding->numbers->sites[values->key] != NO_ID)
            store_merge_values(&folding->next, folding->numbers->sites[values->key],
                               &values->total);
    }
}

static void move_cells(struct folding *folding)
{
    const struct store *old = folding->old;
    struct store *next = &folding->next;
    AUTO_FREE struct heat *order = memory_zeroed(old->cells.count, sizeof *order);
    for (size_t id = 0; id < old->cells.count; id++)
        order[id] =
            (struct heat){heat_of(old, old->cells.items[id].key.site, old->cells.items[id].total),
                          (uint32_t)id, false};
    sort_by_heat(folding, LAYER_CELLS, order, old->cells.count);
    for (size_t i = 0; i < old->cells.count && store_bytes(next) < folding->limits.bytes; i++) {
        const struct cell *cell = &old->cells.items[order[i].id];
        uint32_t site = folding->numbers->sites[cell->key.site];
        if ((folding->limits.drops_unused && amount_is_empty(cell->total)) ||
            !next->locations.items[next->sites.items[site].key.location].key.module)
            continue;
        struct cell_key key = {site, move_stack(folding, cell->key.stack)};
        uint32_t id = TABLE_INTERN(next->cells, &key);
        amount_add(&next->cells.items[id].total, cell->total);
        folding->numbers->cells[order[i].id] = id;
    }
}

static uint32_t *no_ids(size_t count)
{
    return memset(memory_resize(NULL, count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

void store_fold(struct store *store, struct fold_limits limits, struct renumbering *renumbering)
{
    *renumbering = (struct renumbering){no_ids(store->sites.count), no_ids(store->cells.count),
                                        no_ids(store->stacks.entries.count)};
    struct folding folding = {.old = store, .numbers = renumbering, .limits = limits};
    move_sites(&folding);
    move_cells(&folding);
    store_free(store);
    *store = folding.next;
}

void renumbering_free(struct renumbering *renumbering)
{
    free(renumbering->sites);
    free(renumbering->cells);
    free(renumbering->stacks);
}
