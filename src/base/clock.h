/* Time in nanoseconds. Any thread. */
#pragma once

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
