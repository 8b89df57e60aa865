/* What is known of a number that may become an index: that it is a multiple of something. That
 * tells a step from record to record from a step within one. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* `factor` times some integer. A zeroed one is any number. */
struct multiple {
    int32_t factor;
    uint32_t root : 31; /* names that integer, so that 8x - x is 7x; or 0 */
    bool is_known : 1;
};

static inline int64_t multiple_factor(struct multiple number)
{
    return number.is_known ? number.factor : 1;
}

static inline struct multiple multiple_of(int64_t factor, uint32_t root)
{
    bool fits = factor > INT32_MIN && factor <= INT32_MAX;
    return (struct multiple){fits ? (int32_t)factor : 1, fits ? root & INT32_MAX : 0, true};
}

static inline bool multiples_are_equal(struct multiple one, struct multiple other)
{
    return multiple_factor(one) == multiple_factor(other) && one.root == other.root;
}

static inline struct multiple multiple_times(struct multiple number, int32_t scale)
{
    return multiple_of(multiple_factor(number) * scale, number.root);
}

/* What holds for both. */
static inline struct multiple multiple_join(struct multiple one, struct multiple other)
{
    int64_t divisor = labs(multiple_factor(one));
    if (multiples_are_equal(one, other))
        return one;
    for (int64_t rest = labs(multiple_factor(other)), next; rest; divisor = rest, rest = next)
        next = divisor % rest;
    return multiple_of(divisor, 0);
}

static inline struct multiple multiple_plus(struct multiple one, struct multiple other)
{
    if (!multiple_factor(one) || !multiple_factor(other))
        return multiple_factor(one) ? one : other;
    return one.root && one.root == other.root
               ? multiple_of(multiple_factor(one) + multiple_factor(other), one.root)
               : multiple_join(one, other);
}
