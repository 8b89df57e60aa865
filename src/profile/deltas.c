#include "profile/deltas.h"

enum { LONGEST_DELTA = 5 + 10 + 10, CHUNK_BYTES = 16384 };

void id_sums_free(struct id_sums *sums)
{
    ARRAY_FREE(sums->list);
    ARRAY_FREE(sums->places);
}

static inline uint8_t *write_number(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

static void append_bytes(struct deltas *deltas, const uint8_t *bytes, size_t size)
{
    if (!size)
        return;
    deltas->bytes = memory_resize(deltas->bytes, deltas->size + size, 1);
    memcpy(deltas->bytes + deltas->size, bytes, size);
    deltas->size += size;
}

void deltas_append(struct deltas *deltas, struct id_sums *sums)
{
    uint8_t chunk[CHUNK_BYTES];
    uint8_t *at = chunk;
    uint64_t weight = 0;
    ARRAY_EACH(sum, sums->list) {
        bool weighs_the_same = weight && sum->amount.period == sum->amount.samples * weight;
        at = write_number(at, sum->id);
        at = write_number(at, sum->amount.samples * 2 + weighs_the_same);
        if (!weighs_the_same) {
            at = write_number(at, sum->amount.period);
            weight = delta_weight(sum->amount);
        }
        if (at > chunk + CHUNK_BYTES - LONGEST_DELTA) {
            append_bytes(deltas, chunk, (size_t)(at - chunk));
            at = chunk;
        }
    }
    append_bytes(deltas, chunk, (size_t)(at - chunk));
    sums->list.count = 0;
}

struct deltas deltas_copy(struct deltas deltas)
{
    struct deltas copy = {0};
    append_bytes(&copy, deltas.bytes, deltas.size);
    return copy;
}
