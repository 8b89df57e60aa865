/* Time in nanoseconds. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_read_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return timespec_ns(now);
}

static inline uint64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC);
}

/* Added to a time on that clock, it gives the time since 1970, until the date is set or the machine
 * is suspended. */
static inline uint64_t clock_to_unix_ns(void)
{
    return clock_read_ns(CLOCK_REALTIME) - clock_now_ns();
}

static inline double seconds_from_ns(uint64_t ns)
{
    return (double)ns / (double)NS_PER_S;
}

/* A timeout for poll() that ends no earlier than the deadline; a deadline of 0 is none. */
static inline int clock_timeout_ms(uint64_t deadline_ns)
{
    if (!deadline_ns)
        return -1;
    uint64_t now_ns = clock_now_ns();
    uint64_t ms = deadline_ns > now_ns ? (deadline_ns - now_ns + NS_PER_MS - 1) / NS_PER_MS : 0;
    return ms > INT32_MAX ? INT32_MAX : (int)ms;
}

static inline uint64_t clock_earlier_deadline(uint64_t one_ns, uint64_t other_ns)
{
    return !one_ns || (other_ns && other_ns < one_ns) ? other_ns : one_ns;
}

/* A stretch of time, without its end. A zeroed one is all of the time. */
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

/* From the earlier beginning to the later end. The first may be zeroed. */
static inline struct time_range time_range_hull(struct time_range one, struct time_range other)
{
    return (struct time_range){one.end_ns && one.begin_ns < other.begin_ns ? one.begin_ns
                                                                           : other.begin_ns,
                               one.end_ns > other.end_ns ? one.end_ns : other.end_ns};
}

/* Of those that tile the clock from 0 on, the one that has a time. */
static inline struct time_range time_range_around(uint64_t time_ns, uint64_t length_ns)
{
    uint64_t begin_ns = time_ns - time_ns % length_ns;
    return (struct time_range){begin_ns, begin_ns > UINT64_MAX - length_ns ? UINT64_MAX
                                                                           : begin_ns + length_ns};
}
