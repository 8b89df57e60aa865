/* A stretch of time on the samples' clock, without its end. Plain values. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one is all of the time. */
struct time_range {
    uint64_t begin_ns, end_ns;
};

static inline bool time_range_is_all(struct time_range range)
{
    return !range.end_ns;
}

static inline bool time_range_has(struct time_range range, uint64_t time_ns)
{
    return time_range_is_all(range) || (time_ns >= range.begin_ns && time_ns < range.end_ns);
}

static inline uint64_t time_range_length_ns(struct time_range range)
{
    return range.end_ns > range.begin_ns ? range.end_ns - range.begin_ns : 0;
}

/* It is of no length if they do not meet. */
static inline struct time_range time_range_overlap(struct time_range one, struct time_range other)
{
    uint64_t begin_ns = one.begin_ns > other.begin_ns ? one.begin_ns : other.begin_ns;
    uint64_t end_ns = one.end_ns < other.end_ns ? one.end_ns : other.end_ns;
    return (struct time_range){begin_ns, end_ns > begin_ns ? end_ns : begin_ns};
}

/* Of those that tile the clock from 0 on, the one that has a time. */
static inline struct time_range time_range_around(uint64_t time_ns, uint64_t length_ns)
{
    uint64_t begin_ns = time_ns - time_ns % length_ns;
    return (struct time_range){begin_ns, begin_ns > UINT64_MAX - length_ns ? UINT64_MAX
                                                                           : begin_ns + length_ns};
}
