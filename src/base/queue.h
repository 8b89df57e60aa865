/* A bounded queue of pointers from one producer thread to one consumer thread, with no lock.
 * A zeroed queue is empty. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum { QUEUE_CAPACITY = 8 };

struct queue {
    void *items[QUEUE_CAPACITY];
    atomic_size_t pushed, popped;
};

static inline bool queue_push(struct queue *queue, void *item)
{
    size_t pushed = atomic_load_explicit(&queue->pushed, memory_order_relaxed);
    /* Pairs with the release in queue_pop: the slot has been read. */
    if (pushed - atomic_load_explicit(&queue->popped, memory_order_acquire) == QUEUE_CAPACITY)
        return false;
    queue->items[pushed % QUEUE_CAPACITY] = item;
    /* Pairs with the acquire in queue_pop: publishes the slot and all that the item holds. */
    atomic_store_explicit(&queue->pushed, pushed + 1, memory_order_release);
    return true;
}

/* NULL when empty. */
static inline void *queue_pop(struct queue *queue)
{
    size_t popped = atomic_load_explicit(&queue->popped, memory_order_relaxed);
    if (atomic_load_explicit(&queue->pushed, memory_order_acquire) == popped)
        return NULL;
    void *item = queue->items[popped % QUEUE_CAPACITY];
    atomic_store_explicit(&queue->popped, popped + 1, memory_order_release);
    return item;
}
