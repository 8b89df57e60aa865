/* Amounts that can be given back, such as bytes of the heap.
 *
 * A producer numbers its holdings from 1, and labels a sample with one to add to it, or with
 * LABEL_GIVES_BACK too to take from it. A holding stays with the site and the stack of its first
 * sample until it is empty, so it is found whatever has become of its task and its code. What is
 * given back is kept as values of that site, and walk.c takes it off for each range of time.
 * Zeroed ones are empty. The reader's thread. */
#pragma once

#include "profile/store.h"

struct holding {
    struct key_ids ids;
    struct amount amount;
};

/* One of the histogram's keys. */
struct holding_key {
    uint32_t key;
    uint32_t holding; /* 0 for a key that has none */
    bool gives_back;
    struct key_ids ids;
};

struct holdings {
    ARRAY(struct holding) list;
    ARRAY(struct holding_key) keys; /* in order */
};

/* Takes its two labels out of the list. */
struct holding_key holding_key_take(struct label_list *labels);
/* Returns what the profile keeps for such a key: no site, and no cell. */
struct key_ids holdings_define(struct holdings *holdings, uint32_t key, struct holding_key held,
                               struct key_ids ids);

struct holding_change {
    struct key_ids added_to;
    uint32_t returned_site; /* or NO_ID */
    struct amount returned;
};

struct holding_change holdings_count(struct holdings *holdings, uint32_t key, struct amount amount);
void holdings_zero(struct holdings *holdings);
void holdings_copy(struct holdings *to, const struct holdings *from);
void holdings_free(struct holdings *holdings);
