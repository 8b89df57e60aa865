/* The reading side of a perf ring buffer. Records are read where they lie; only one that wraps
 * is copied. One thread at a time. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

enum { RECORD_MAX_SIZE = 65536, RING_LOOKAHEAD = 2048 };

struct ring {
    struct perf_event_mmap_page *control;
    const char *data;
    size_t size;         /* a power of two */
    uint64_t head, tail; /* our own view, between ring_mark() and ring_release() */
    uint64_t damaged;    /* how often the rest of a batch had to be skipped */
};

struct ring_scratch {
    uint64_t words[RECORD_MAX_SIZE / 8];
};

/* False with errno set. */
bool ring_map(struct ring *ring, int event, size_t size);
void ring_unmap(struct ring *ring);

/* Notes how far the kernel has written; ring_next() goes no further. */
static inline void ring_mark(struct ring *ring)
{
    /* Pairs with the kernel's barrier before it stores data_head. */
    ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* At the mark, a record may have found no room. */
static inline bool ring_is_full(const struct ring *ring)
{
    return ring->head - ring->tail + MIN(RECORD_MAX_SIZE, ring->size / 4) > ring->size;
}

/* Gives the space of the records read so far back to the kernel. */
static inline void ring_release(struct ring *ring)
{
    /* Pairs with the kernel's load of data_tail before it overwrites anything. */
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

const struct perf_event_header *ring_join(const struct ring *ring, size_t offset, size_t size,
                                          struct ring_scratch *scratch);

/* The next whole record, valid until the next call or ring_release(); or NULL. */
static inline const struct perf_event_header *ring_next(struct ring *ring,
                                                        struct ring_scratch *scratch)
{
    uint64_t available = ring->head - ring->tail;
    if (!available)
        return NULL;
    size_t offset = ring->tail & (ring->size - 1);
    const struct perf_event_header *record = (const void *)(ring->data + offset);
    size_t size = record->size;
    if (size < sizeof *record || size % 8 || size > available || available > ring->size) {
        ring->tail = ring->head;
        ring->damaged++;
        return NULL;
    }
    ring->tail += size;
    /* Another CPU wrote these lines, and the hardware does not prefetch across pages. */
    for (size_t ahead = 0; ahead < MIN(size, RING_LOOKAHEAD); ahead += 64)
        __builtin_prefetch(ring->data + ((offset + RING_LOOKAHEAD + ahead) & (ring->size - 1)));
    return offset + size <= ring->size ? record : ring_join(ring, offset, size, scratch);
}
