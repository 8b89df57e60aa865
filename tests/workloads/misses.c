/* One function that misses the caches, one that misleads the branch predictor, and one that does
 * neither, in turns: misses SECONDS */
#include <stdlib.h>

#include "work.h"

/* 512 MiB, which is beyond any core's share of a cache. */
enum { LINES = 1 << 23 };

struct line {
    uint32_t next;
    char rest[60];
};

/* A full-period generator: one cycle through all lines, with no stride for a prefetcher. */
KEEP void link_lines(struct line *lines)
{
    for (uint32_t i = 0; i < LINES; i++)
        lines[i].next = (i * 1664525 + 1013904223) % LINES;
}

KEEP uint32_t chase_pointers(const struct line *lines, uint32_t at, long steps)
{
    while (steps--)
        at = lines[at].next;
    return at;
}

KEEP uint64_t flip_coins(uint64_t random, long flips)
{
    while (flips--) {
        if (next_random(&random) >> 32 & 1)
            __asm__ volatile("nop"); /* which no conditional move can replace */
    }
    return random;
}

KEEP void multiply(long rounds)
{
    SPIN(rounds);
}

int main(int argc, char **argv)
{
    struct line *lines = argc == 2 ? calloc(LINES, sizeof *lines) : NULL;
    if (!lines)
        return 2;
    link_lines(lines);
    double deadline = seconds_on(CLOCK_THREAD_CPUTIME_ID) + strtod(argv[1], NULL);
    uint32_t at = 0;
    uint64_t random = 1;
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < deadline) {
        at = chase_pointers(lines, at, 200000);
        random = flip_coins(random, 2000000);
        multiply(15000000);
    }
    free(lines);
    return 0;
}
