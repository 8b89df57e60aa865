/* Amounts by id, in two forms: sums that take more, and deltas, which are packed into about five
 * bytes each and can only be read in order. Zeroed ones are empty. One thread at a time. */
#pragma once

#include "sample/batch.h"

struct id_sum {
    uint32_t id;
    struct amount amount;
};

struct id_sums {
    ARRAY(struct id_sum) list;
    ARRAY(uint32_t) places; /* by id; believed only if the list has that id there */
};

static inline struct amount *id_sums_at(struct id_sums *sums, uint32_t id)
{
    if (id >= sums->places.count)
        ARRAY_EXTEND(sums->places, (size_t)id + 1);
    uint32_t place = sums->places.items[id];
    if (place < sums->list.count && sums->list.items[place].id == id)
        return &sums->list.items[place].amount;
    sums->places.items[id] = (uint32_t)sums->list.count;
    ARRAY_PUSH(sums->list, (struct id_sum){.id = id});
    return &ARRAY_LAST(sums->list).amount;
}

static inline void id_sums_add(struct id_sums *sums, uint32_t id, struct amount amount)
{
    amount_add(id_sums_at(sums, id), amount);
}

void id_sums_free(struct id_sums *sums);

struct deltas {
    uint8_t *bytes;
    size_t size;
};

/* Empties the sums. An id may then be in the deltas more than once. */
void deltas_append(struct deltas *deltas, struct id_sums *sums);
struct deltas deltas_copy(struct deltas deltas);

/* A delta is its id, twice its samples, and its period, each in groups of seven bits. A clock's
 * samples all weigh the same, so the period is left out, and the second number is odd, if the
 * samples weigh as much as those of the last delta that had one. */
struct delta_reader {
    const uint8_t *at;
    size_t left;
    uint64_t weight;
    uint32_t id;
    struct amount amount;
};

static inline uint64_t delta_read_number(struct delta_reader *reader)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *reader->at++;
        reader->left--;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
}

static inline uint64_t delta_weight(struct amount amount)
{
    return amount.samples > 1 ? amount.period / amount.samples : amount.period;
}

static inline bool delta_read(struct delta_reader *reader)
{
    if (!reader->left)
        return false;
    reader->id = (uint32_t)delta_read_number(reader);
    uint64_t marked = delta_read_number(reader);
    reader->amount.samples = marked / 2;
    reader->amount.period = marked % 2 ? marked / 2 * reader->weight : delta_read_number(reader);
    if (marked % 2 == 0)
        reader->weight = delta_weight(reader->amount);
    return true;
}

#define DELTAS_EACH(delta, deltas)                                                                 \
    for (struct delta_reader delta = {.at = (deltas).bytes, .left = (deltas).size};                \
         delta_read(&(delta));)
