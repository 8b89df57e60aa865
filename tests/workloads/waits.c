/* Threads that wait for known times, built as distributions build: without frame pointers.
 *
 * waits naps ROUNDS: sleeps 30 ms in long_nap and 10 ms in short_nap, and prints how long
 * they really took, since a busy machine wakes it late.
 * waits stuck: on a line of input, blocks in stuck_reading until the input ends.
 * waits maze COUNT: sleeps briefly under that many different stacks. */
#pragma GCC optimize("omit-frame-pointer", "no-optimize-sibling-calls")
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static KEPT void long_nap(void)
{
    usleep(30000);
}

static KEPT void short_nap(void)
{
    usleep(10000);
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void naps(long count)
{
    double long_ns = 0;
    double short_ns = 0;
    for (long i = 0; i < count; i++) {
        double began_ns = now_ns();
        long_nap();
        double between_ns = now_ns();
        short_nap();
        short_ns += now_ns() - between_ns;
        long_ns += between_ns - began_ns;
    }
    printf("long_nap %.0f\nshort_nap %.0f\n", long_ns, short_ns);
}

static KEPT void stuck_reading(void)
{
    while (getchar() != EOF)
        continue;
}

static KEPT void maze(long path)
{
    static volatile int turns;
    if (path <= 1) {
        usleep(20);
    } else if (path & 1) {
        maze(path >> 1);
        turns++;
    } else {
        turns--;
        maze(path >> 1);
    }
}

int main(int argc, char **argv)
{
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (argc < 2)
        return 2;
    puts("ready");
    fflush(stdout);
    if (strcmp(argv[1], "stuck") == 0 && getchar() != EOF)
        stuck_reading();
    if (strcmp(argv[1], "naps") == 0)
        naps(count);
    for (long i = 0; i < count && strcmp(argv[1], "maze") == 0; i++)
        maze(count + i);
    return 0;
}
