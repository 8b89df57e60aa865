/* What the workloads share. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Stays a function of its own, with a frame, under its own name. */
#ifdef __clang__
#define KEEP __attribute__((noinline, disable_tail_calls))
#else
#define KEEP __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

/* A chain of dependent multiplications, so that its time does not vary with code alignment. The
 * volatile gives a leaf function a frame. */
#define SPIN(rounds)                                                                               \
    do {                                                                                           \
        volatile uint64_t seed = 3;                                                                \
        uint64_t value = seed;                                                                     \
        for (long left = (rounds); left > 0; left--) {                                             \
            value = value * value + 1;                                                             \
            __asm__ volatile("" : "+r"(value));                                                    \
        }                                                                                          \
        seed = value;                                                                              \
        keep_frame();                                                                              \
    } while (0)

static KEEP __attribute__((unused)) void keep_frame(void)
{
    __asm__ volatile("");
}

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline uint64_t next_random(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state;
}
