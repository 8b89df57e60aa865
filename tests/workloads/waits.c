/* Threads that wait for known times, built as distributions build: without frame pointers.
 *
 * waits naps ROUNDS: sleeps 30 ms in long_nap and 10 ms in short_nap, and prints how long
 * they really took, since a busy machine wakes it late.
 * waits stuck: on a line of input, blocks in stuck_reading until the input ends.
 * waits split ROUNDS: its first thread waits 50 ms for a mutex, 30 ms for a pipe and 20 ms in a
 * sleep, and prints the real times too. Four more threads wait for work that never comes.
 * waits kinds: a thread blocks for good in each of several ways.
 * waits maze COUNT: sleeps briefly under that many different stacks. */
#pragma GCC optimize("omit-frame-pointer", "no-optimize-sibling-calls")
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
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

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t asked, held, no_work;
static int ends[2];

static KEPT void hold_mutex(void)
{
    pthread_mutex_lock(&mutex);
    sem_post(&held);
    usleep(50000);
    pthread_mutex_unlock(&mutex);
}

static KEPT void feed_pipe(void)
{
    usleep(30000);
    if (write(ends[1], "", 1) != 1)
        exit(1);
}

static KEPT void *serve(void *unused)
{
    pthread_setname_np(pthread_self(), "holder");
    while (sem_wait(&asked) == 0) {
        hold_mutex();
        feed_pipe();
    }
    return unused;
}

static KEPT void *await_work(void *unused)
{
    sem_wait(&no_work);
    return unused;
}

static KEPT void *take_mutex(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static KEPT void *read_pipe(void *unused)
{
    return read(ends[0], &(char){0}, 1) == 1 ? unused : ends;
}

static KEPT void take_nap(void)
{
    usleep(20000);
}

static void start(void *(*run)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
}

static void split(long count)
{
    double spent_ns[3] = {0};
    start(serve);
    for (int i = 0; i < 4; i++)
        start(await_work);
    for (long i = 0; i < count; i++) {
        double at_ns[4];
        sem_post(&asked);
        sem_wait(&held);
        at_ns[0] = now_ns();
        take_mutex(NULL);
        at_ns[1] = now_ns();
        read_pipe(NULL);
        at_ns[2] = now_ns();
        take_nap();
        at_ns[3] = now_ns();
        for (int part = 0; part < 3; part++)
            spent_ns[part] += at_ns[part + 1] - at_ns[part];
    }
    printf("take_mutex %.0f\nread_pipe %.0f\ntake_nap %.0f\n", spent_ns[0], spent_ns[1],
           spent_ns[2]);
}

static KEPT void *read_socket(void *unused)
{
    int pair[2];
    return socketpair(AF_UNIX, SOCK_STREAM, 0, pair) || read(pair[0], pair, 1) ? unused : ends;
}

static KEPT void *poll_pipe(void *unused)
{
    poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1);
    return unused;
}

static KEPT void *poll_nothing(void *unused)
{
    poll(NULL, 0, -1);
    return unused;
}

static KEPT void await_child(void)
{
    if (fork() == 0) {
        close(ends[1]); /* so that it ends with its parent */
        read_pipe(NULL);
        _exit(0);
    }
    puts("ready");
    fflush(stdout);
    wait(NULL);
}

static void kinds(void)
{
    void *(*const ways[])(void *) = {take_mutex, read_pipe,    read_socket,
                                     poll_pipe,  poll_nothing, await_work};
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        start(ways[i]);
    await_child();
}

int main(int argc, char **argv)
{
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (argc < 2 || pipe(ends) || sem_init(&asked, 0, 0) || sem_init(&held, 0, 0) ||
        sem_init(&no_work, 0, 0))
        return 2;
    if (strcmp(argv[1], "kinds") == 0)
        kinds();
    puts("ready");
    fflush(stdout);
    if (strcmp(argv[1], "stuck") == 0 && getchar() != EOF)
        stuck_reading();
    if (strcmp(argv[1], "split") == 0)
        split(count);
    if (strcmp(argv[1], "naps") == 0)
        naps(count);
    for (long i = 0; i < count && strcmp(argv[1], "maze") == 0; i++)
        maze(count + i);
    return 0;
}
