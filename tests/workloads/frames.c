/* Stacks that are hard to follow: frames MODE SECONDS [ARGUMENT]. Built without frame pointers. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "made_code.h"
#include "work.h"

static double deadline;
static const char *argument;

static int running(void)
{
    return seconds_on(CLOCK_MONOTONIC) < deadline;
}

static KEEP void burn(void)
{
    SPIN(200000);
}

static KEEP int compare(const void *left, const void *right)
{
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

static KEEP void sort_numbers(void)
{
    static uint64_t numbers[20000];
    uint64_t random = 1;
    while (running()) {
        for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
            numbers[i] = next_random(&random);
        qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
    }
}

static KEEP void handle(int number)
{
    (void)number;
    burn();
}

static KEEP void take_signals(void)
{
    signal(SIGUSR1, handle);
    while (running())
        raise(SIGUSR1);
}

static KEEP void read_clock(void)
{
    while (running())
        continue;
}

static KEEP void descend(long depth)
{
    volatile char room[200];
    room[0] = 0;
    if (depth)
        descend(depth - 1);
    while (running())
        burn();
    room[1] = room[0];
}

static KEEP void recurse(void)
{
    descend(strtol(argument, NULL, 10));
}

static KEEP void realign(size_t size)
{
    _Alignas(128) volatile char aligned[128];
    volatile char *sized = __builtin_alloca(size);
    aligned[0] = sized[0] = 0;
    burn();
    sized[1] = aligned[0];
}

static KEEP void *run_thread(void *unused)
{
    while (running())
        realign(100);
    return unused;
}

static KEEP void use_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run_thread, NULL);
    pthread_join(thread, NULL);
}

static inline __attribute__((always_inline)) uint64_t inner_inlined(uint64_t value)
{
    /* clang-format off */
    for (int i = 0; i < 200000; i++) { value = value * value + 1; __asm__ volatile("" : "+r"(value)); } /* hot */
    /* clang-format on */
    return value;
}

static inline __attribute__((always_inline)) uint64_t outer_inlined(uint64_t value)
{
    return inner_inlined(value) + 1; /* inlined call */
}

static KEEP uint64_t has_inlined(uint64_t value)
{
    return outer_inlined(value) + 2;
}

static KEEP void use_inlined(void)
{
    for (uint64_t value = 3; running();)
        value = has_inlined(value); /* real call */
}

/* A call that is its function's last instruction returns to whatever comes next. */
static KEEP __attribute__((noreturn)) void never_returns(void)
{
    while (running())
        burn();
    exit(0);
}

static KEEP void ends_in_call(void)
{
    never_returns();
}

/* A new function every half second, which the map names if the argument is "map". */
static KEEP void compile(void)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = strcmp(argument, "map") == 0 ? fopen(path, "w") : NULL;
    for (int round = 0; running(); round++) {
        char *page = make_code(NULL);
        if (map) {
            fprintf(map, "%lx %zx compiled %d\n", (unsigned long)page, sizeof code, round);
            fflush(map);
        }
        for (double end = seconds_on(CLOCK_MONOTONIC) + 0.5; seconds_on(CLOCK_MONOTONIC) < end;)
            ((made_function *)page)(1000000, burn);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"sort", sort_numbers},      {"signals", take_signals}, {"clock", read_clock},
                 {"recurse", recurse},        {"thread", use_thread},    {"inlined", use_inlined},
                 {"no-return", ends_in_call}, {"jit", compile}};
    for (size_t i = 0; argc > 2 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) != 0)
            continue;
        deadline = seconds_on(CLOCK_MONOTONIC) + strtod(argv[2], NULL);
        argument = argc > 3 ? argv[3] : "";
        puts("ready");
        fflush(stdout);
        modes[i].run();
        return 0;
    }
    return 2;
}
