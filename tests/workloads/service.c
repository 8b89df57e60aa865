/* Programs whose profile changes with time.
 *
 *   service stalls SECONDS [EVERY]  takes a request now and then, and stalls for 300 ms of CPU time
 *                                   on SIGUSR1, or every so many seconds. It prints when it is
 * done. service phases SECONDS TURN     one thread and then two, for TURN seconds each. It prints
 * the CPU time of both kinds, and the wall time of the second. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "work.h"

static volatile sig_atomic_t signalled;
static double turn_end;

#define WORK_UNTIL(name, clock)                                                                    \
    KEEP void name(double end)                                                                     \
    {                                                                                              \
        while (seconds_on(clock) < end)                                                            \
            SPIN(200000);                                                                          \
    }
WORK_UNTIL(parse_request, CLOCK_THREAD_CPUTIME_ID)
WORK_UNTIL(render_reply, CLOCK_THREAD_CPUTIME_ID)
WORK_UNTIL(checksum, CLOCK_THREAD_CPUTIME_ID)
WORK_UNTIL(rehash_table, CLOCK_THREAD_CPUTIME_ID)
WORK_UNTIL(serial_part, CLOCK_MONOTONIC)
WORK_UNTIL(parallel_part, CLOCK_MONOTONIC)

static double after_working(double seconds)
{
    return seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
}

KEEP void handle_request(uint64_t *random)
{
    parse_request(after_working((double)(next_random(random) % 100) / 1e5));
    render_reply(after_working((double)(next_random(random) % 200) / 1e5));
    checksum(after_working((double)(next_random(random) % 40) / 1e5));
}

KEEP void grow_cache(void)
{
    rehash_table(after_working(0.3));
}

static void stalls(double deadline, double every_s)
{
    uint64_t random = 1;
    double next_stall = every_s > 0 ? seconds_on(CLOCK_MONOTONIC) + every_s : deadline;
    while (seconds_on(CLOCK_MONOTONIC) < deadline) {
        handle_request(&random);
        usleep(9000);
        if (!signalled && seconds_on(CLOCK_MONOTONIC) < next_stall)
            continue;
        next_stall += signalled ? 0 : every_s;
        signalled = 0;
        grow_cache();
        puts("stalled");
    }
}

static void *run_helper(void *unused)
{
    pthread_setname_np(pthread_self(), "helper");
    parallel_part(turn_end);
    return unused;
}

static void phases(double deadline, double turn_s)
{
    double serial_s = 0;
    double parallel_s = 0;
    double wall_s = 0;
    for (double began; (began = seconds_on(CLOCK_MONOTONIC)) < deadline;) {
        pthread_t helper;
        double began_cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
        serial_part(began + turn_s);
        double forked_cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
        double forked = seconds_on(CLOCK_MONOTONIC);
        turn_end = forked + turn_s;
        pthread_create(&helper, NULL, run_helper, NULL);
        parallel_part(turn_end);
        pthread_join(helper, NULL);
        serial_s += forked_cpu - began_cpu;
        parallel_s += seconds_on(CLOCK_PROCESS_CPUTIME_ID) - forked_cpu;
        wall_s += seconds_on(CLOCK_MONOTONIC) - forked;
    }
    printf("%f %f %f\n", serial_s, parallel_s, wall_s);
}

static void on_signal(int number)
{
    signalled = number;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    double deadline = seconds_on(CLOCK_MONOTONIC) + strtod(argv[2], NULL);
    double argument = argc > 3 ? strtod(argv[3], NULL) : 0;
    signal(SIGUSR1, on_signal);
    setlinebuf(stdout);
    puts("ready");
    (strcmp(argv[1], "phases") == 0 ? phases : stalls)(deadline, argument);
    return 0;
}
