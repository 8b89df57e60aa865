/* Very many threads, or very many waits.
 *
 * crowd asleep COUNT: that many threads sleep for good, each under callers of its own.
 * crowd napping COUNT: that many threads sleep once for a tenth of a second, under equal callers.
 * crowd rush ROUNDS: asks another thread over the loopback address, three times in ask_often for
 * each time in ask_seldom, and once in ask_once for an answer that comes late. The three have
 * frames of one size. Prints how often each has blocked. */
#pragma GCC optimize("omit-frame-pointer")
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "work.h"

static sem_t napped;

static KEEP void sleep_left(void)
{
    pause();
}

static KEEP void sleep_right(void)
{
    pause();
}

static KEEP void descend(long path, bool is_left)
{
    static volatile int turns;
    if (path <= 1) {
        (is_left ? sleep_left : sleep_right)();
    } else if (path & 1) {
        descend(path >> 1, is_left);
        turns++;
    } else {
        turns--;
        descend(path >> 1, is_left);
    }
}

static KEEP void *fall_asleep(void *number)
{
    descend((long)number, (long)number & 1);
    return NULL;
}

static KEEP void *nap(void *unused)
{
    usleep(100000);
    sem_post(&napped);
    pause();
    return unused;
}

static void gather(void *(*run)(void *), long count)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 * 1024UL);
    pthread_attr_setguardsize(&small, 0);
    for (long i = 0; i < count; i++)
        if (pthread_create(&(pthread_t){0}, &small, run, (void *)i))
            exit(1);
}

static int asking, answering;

static long times_blocked(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

#define ASK(name, question)                                                                        \
    static KEEP long name(void)                                                                    \
    {                                                                                              \
        char letter = question;                                                                    \
        long before = times_blocked();                                                             \
        if (write(asking, &letter, 1) != 1 || read(asking, &letter, 1) != 1)                       \
            exit(1);                                                                               \
        return times_blocked() - before;                                                           \
    }
ASK(ask_often, 'n')
ASK(ask_seldom, 'n')
ASK(ask_once, 'l')

static KEEP void answer(void)
{
    if (write(answering, "", 1) != 1)
        exit(1);
}

static KEEP void answer_late(void)
{
    usleep(100000);
    if (write(answering, "", 1) != 1)
        exit(1);
}

/* On the asker's CPU, and never preempting it, so that the asker always blocks. */
static KEEP void *serve(void *unused)
{
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    for (char letter; read(answering, &letter, 1) == 1;)
        (letter == 'l' ? answer_late : answer)();
    return unused;
}

static void connect_ends(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    asking = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (void *)&address, size) || listen(listener, 1) ||
        getsockname(listener, (void *)&address, &size) || connect(asking, (void *)&address, size))
        exit(1);
    answering = accept(listener, NULL, NULL);
}

static void rush(long rounds)
{
    long often = 0;
    long seldom = 0;
    long once = 0;
    cpu_set_t one = {0};
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    connect_ends();
    pthread_create(&(pthread_t){0}, NULL, serve, NULL);
    for (long i = 0; i < rounds; i++) {
        for (int j = 0; j < 3; j++)
            often += ask_often();
        seldom += ask_seldom();
        if (i == rounds / 2)
            once += ask_once();
    }
    printf("ask_often %ld\nask_seldom %ld\nask_once %ld\n", often, seldom, once);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "rush") == 0) {
        rush(count);
        return 0;
    }
    if (strcmp(argv[1], "napping") == 0) {
        sem_init(&napped, 0, 0);
        gather(nap, count);
        for (long i = 0; i < count; i++)
            sem_wait(&napped);
        return 0;
    }
    gather(fall_asleep, count);
    puts("ready");
    fflush(stdout);
    pause();
}
