#include "profile/holdings.h"

static const struct key_ids nowhere = {NO_ID, NO_ID};

struct holding_key holding_key_take(struct label_list *labels)
{
    struct holding_key held = {.holding =
                                   (uint32_t)labels_get(label_list_view(labels), LABEL_HOLDING),
                               .gives_back = labels_get(label_list_view(labels), LABEL_GIVES_BACK)};
    if (held.holding) {
        label_list_set(labels, LABEL_HOLDING, 0);
        label_list_set(labels, LABEL_GIVES_BACK, 0);
    }
    return held;
}

struct key_ids holdings_define(struct holdings *holdings, uint32_t key, struct holding_key held,
                               struct key_ids ids)
{
    held.key = key;
    held.ids = ids;
    ARRAY_PUSH(holdings->keys, held);
    while (holdings->list.count < held.holding)
        ARRAY_PUSH(holdings->list, (struct holding){.ids = nowhere});
    return nowhere;
}

struct holding_change holdings_count(struct holdings *holdings, uint32_t key, struct amount amount)
{
    size_t at = ARRAY_PARTITION(holdings->keys, each, each->key < key);
    if (at == holdings->keys.count || holdings->keys.items[at].key != key)
        return (struct holding_change){nowhere, NO_ID, {0}};
    const struct holding_key *held = &holdings->keys.items[at];
    struct holding *holding = &holdings->list.items[held->holding - 1];
    if (held->gives_back)
        return (struct holding_change){nowhere, holding->ids.site,
                                       amount_take(&holding->amount, amount)};
    if (amount_is_empty(holding->amount))
        holding->ids = held->ids;
    amount_add(&holding->amount, amount);
    return (struct holding_change){holding->ids, NO_ID, {0}};
}

void holdings_zero(struct holdings *holdings)
{
    ARRAY_EACH(holding, holdings->list)
        holding->amount = (struct amount){0};
}

void holdings_copy(struct holdings *to, const struct holdings *from)
{
    *to = (struct holdings){0};
    ARRAY_APPEND(to->list, from->list.items, from->list.count);
    ARRAY_APPEND(to->keys, from->keys.items, from->keys.count);
}

void holdings_free(struct holdings *holdings)
{
    ARRAY_FREE(holdings->list);
    ARRAY_FREE(holdings->keys);
}
