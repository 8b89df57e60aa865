/* Growable typed arrays. A zeroed one is empty; growing moves the items. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `extra` more items. */
#define ARRAY_RESERVE(array, extra)                                                                \
    ((array).items = array_reserve((array).items, &(array).capacity, (array).count + (extra),      \
                                   sizeof(*(array).items)))

#define ARRAY_PUSH(array, ...)                                                                     \
    ((void)ARRAY_RESERVE(array, 1), (array).items[(array).count] = (__VA_ARGS__),                  \
     (void)(array).count++)

#define ARRAY_APPEND(array, source, length)                                                        \
    ((void)ARRAY_RESERVE(array, length),                                                           \
     array_copy((array).items + (array).count, source, (length) * sizeof(*(array).items)),         \
     (void)((array).count += (length)))

/* Grows to at least `length` items; the new ones are zero. */
#define ARRAY_EXTEND(array, length)                                                                \
    ((array).items = array_extend((array).items, &(array).count, &(array).capacity, length,        \
                                  sizeof(*(array).items)))

#define ARRAY_INSERT(array, position, ...)                                                         \
    __extension__({                                                                                \
        size_t at_ = (position);                                                                   \
        ARRAY_RESERVE(array, 1);                                                                   \
        array_copy((array).items + at_ + 1, (array).items + at_,                                   \
                   ((array).count++ - at_) * sizeof(*(array).items));                              \
        (void)((array).items[at_] = (__VA_ARGS__));                                                \
    })

#define ARRAY_REMOVE(array, position, length)                                                      \
    (array_copy((array).items + (position), (array).items + (position) + (length),                 \
                ((array).count - (position) - (length)) * sizeof(*(array).items)),                 \
     (void)((array).count -= (length)))

#define ARRAY_SORT(array, compare)                                                                 \
    array_sort((array).items, (array).count, sizeof(*(array).items), compare)

#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__(*(array).items) *item = (array).items;                                         \
         item && item < (array).items + (array).count; item++)

/* In a sorted array: how many of the first items the condition on `*item` holds for. */
#define ARRAY_PARTITION(array, item, condition)                                                    \
    __extension__({                                                                                \
        size_t low_ = 0;                                                                           \
        for (size_t high_ = (array).count; low_ < high_;) {                                        \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            const __typeof__(*(array).items) *item = &(array).items[middle_];                      \
            if (condition)                                                                         \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })

#define ARRAY_LAST(array) ((array).items[(array).count - 1])
#define ARRAY_BYTES(array) ((array).capacity * sizeof(*(array).items))
#define ARRAY_FREE(array) (free((array).items), (void)memset(&(array), 0, sizeof(array)))

static inline void *array_reserve(void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    *capacity = MAX(needed, *capacity + *capacity / 2 + 4);
    return memory_resize(items, *capacity, size);
}

static inline void *array_extend(void *items, size_t *count, size_t *capacity, size_t needed,
                                 size_t size)
{
    items = array_reserve(items, capacity, needed, size);
    if (needed > *count) {
        memset((char *)items + *count * size, 0, (needed - *count) * size);
        *count = needed;
    }
    return items;
}

/* memmove and qsort, which may not be given the NULL of an empty array. */
static inline void array_copy(void *to, const void *from, size_t bytes)
{
    if (bytes)
        memmove(to, from, bytes);
}

static inline void array_sort(void *items, size_t count, size_t size,
                              int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}
