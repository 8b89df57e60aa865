/* Uses libpmutop: inside threads | overflow | fork | workers | stop | loop N. Prints numbers. */
#define _GNU_SOURCE 1
#include <fenv.h>
#include <pmutop.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "touch.h"

static void must(int status)
{
    if (status) {
        fprintf(stderr, "%s\n", pmutop_error());
        exit(1);
    }
}

static void *work(void *pages)
{
    must(pmutop_region_begin("outer"));
    for (int i = 0; i < 3; i++) {
        must(pmutop_region_begin("inner"));
        touch((long)pages);
        must(pmutop_region_end("inner"));
    }
    must(pmutop_region_end("outer"));
    return NULL;
}

static void on_overflow(pmutop_set *set, size_t event, void *address, void *calls)
{
    (void)set, (void)event;
    *(long *)calls += (uintptr_t)address - (uintptr_t)touch < 512;
}

static void stop_set(pmutop_set *set, size_t event, void *address, void *values)
{
    (void)event, (void)address;
    pmutop_set_stop(set, values);
}

/* How often a stop in a callback, which may interrupt a read, differs from a later read. */
static int count_stale_stops(pmutop_set *set)
{
    int64_t stopped[2], later[2];
    int stale = 0;
    must(pmutop_set_add(set, "task-clock") ||
         pmutop_set_overflow(set, 1, 100000, stop_set, stopped));
    for (int i = 0; i < 2000; i++) {
        for (must(pmutop_set_start(set)); pmutop_set_is_running(set); pmutop_set_read(set, later))
            touch(2);
        pmutop_set_read(set, later);
        stale += stopped[0] != later[0];
    }
    return stale;
}

static void loop(long left)
{
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(left) : : "cc");
#else
    __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(left) : : "cc");
#endif
}

int main(int argc, char **argv)
{
    pmutop_set *set;
    int64_t value = 0;
    long calls = 0;
    uint64_t bucket = 0;
    touch(1);
    must(pmutop_set_create(&set, "page-faults", PMUTOP_USER_SPACE));
    if (argc > 2) {
        must(pmutop_region_begin("loop"));
        loop(strtol(argv[2], NULL, 10));
        must(pmutop_region_end("loop"));
    } else if (strcmp(argv[1], "threads") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, (void *)2000);
        work((void *)1000);
        pthread_join(thread, NULL);
    } else if (strcmp(argv[1], "workers") == 0) {
        feenableexcept(FE_INVALID | FE_DIVBYZERO);
        for (int i = 0; i < 2 && fork(); i++)
            wait(NULL);
        work((void *)10);
    } else if (strcmp(argv[1], "stop") == 0) {
        printf("%d\n", count_stale_stops(set));
    } else if (strcmp(argv[1], "overflow") == 0) {
        must(pmutop_set_overflow(set, 0, 100, on_overflow, &calls) || pmutop_set_start(set));
        touch(5050);
        must(pmutop_set_stop(set, NULL));
        must(pmutop_set_histogram(set, 0, 500, touch, 512, &bucket, 1) || pmutop_set_start(set));
        touch(5050);
        must(pmutop_set_stop(set, NULL));
        printf("%ld %ld\n", calls, (long)bucket);
    } else {
        must(pmutop_set_start(set));
        pid_t child = fork();
        if (child) {
            wait(NULL);
            must(pmutop_set_reset(set));
        } else {
            must(pmutop_set_start(set));
        }
        touch(child ? 1000 : 3000);
        must(pmutop_set_stop(set, &value));
        printf("%ld\n", (long)value);
    }
    pmutop_set_destroy(set);
    return 0;
}
