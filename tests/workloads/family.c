/* Programs whose counts are known: family MODE ARGUMENT...
 *
 * children PAGES...   one short child after another, each named after the pages that it touches
 * chain PAGES...      the same, but each is the parent of the next
 * threads N PAGES     N short threads, one after another
 * together N PAGES    N threads that end at the same moment
 * exec PAGES          a second thread executes "children PAGES"
 * naps N              sleeps N times
 * loop N              2N instructions
 * switches N          for each byte of input, N round trips between two processes on one CPU;
 *                     prints the nanoseconds of a switch
 * crowd N             N children that wake every few seconds, until it is killed
 * zoo                 "spinner" with a thread "helper", "faulter", and "sleeper" with a child
 *                     "napper", until it is killed */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static KEEP void *fault_in(void *pages)
{
    size_t page = (size_t)getpagesize();
    size_t bytes = (size_t)pages * page;
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < bytes; at += page)
        ((volatile char *)memory)[at] = 1;
    munmap(memory, bytes);
    return NULL;
}

/* True in the child, which ends with its parent. */
static int spawn(const char *name)
{
    pid_t parent = getpid();
    if (fork() != 0)
        return 0;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, name);
    if (getppid() != parent)
        _exit(0);
    return 1;
}

static void children(char **arguments)
{
    for (; *arguments; arguments++) {
        if (spawn(*arguments)) {
            fault_in((void *)number(*arguments));
            _exit(0);
        }
        wait(NULL);
    }
}

static void chain(char **arguments)
{
    for (; *arguments && spawn(*arguments); arguments++)
        fault_in((void *)number(*arguments));
    wait(NULL);
}

static void threads(char **arguments)
{
    for (long left = number(arguments[0]); left > 0; left--) {
        pthread_t thread;
        pthread_create(&thread, NULL, fault_in, (void *)number(arguments[1]));
        pthread_join(thread, NULL);
    }
}

static pthread_barrier_t all_there;

static void *fault_in_and_meet(void *pages)
{
    fault_in(pages);
    pthread_barrier_wait(&all_there);
    return NULL;
}

static void together(char **arguments)
{
    long count = number(arguments[0]);
    pthread_t all[count];
    pthread_barrier_init(&all_there, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&all[i], NULL, fault_in_and_meet, (void *)number(arguments[1])))
            exit(1);
    for (long i = 0; i < count; i++)
        pthread_join(all[i], NULL);
}

static void *execute(void *pages)
{
    usleep(50000);
    execl("/proc/self/exe", "family", "children", pages, NULL);
    exit(1);
}

static void exec_in_thread(char **arguments)
{
    pthread_t thread;
    pthread_create(&thread, NULL, execute, arguments[0]);
    pause();
}

static void naps(char **arguments)
{
    for (long left = number(arguments[0]); left > 0; left--)
        usleep(200);
}

static void loop(char **arguments)
{
    long left = number(arguments[0]);
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(left) : : "cc");
#elif defined(__x86_64__)
    __asm__ volatile("1: dec %0\n jnz 1b" : "+r"(left) : : "cc");
#else
    SPIN(left);
#endif
}

static void switches(char **arguments)
{
    int there[2];
    int back[2];
    char byte = 0;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) || pipe(there) || pipe(back))
        exit(1);
    if (spawn("echo")) {
        while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
            continue;
        _exit(0);
    }
    while (getchar() != EOF) {
        double began = seconds_on(CLOCK_MONOTONIC);
        for (long left = number(arguments[0]); left > 0; left--)
            if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
                exit(1);
        printf("%.1f\n",
               (seconds_on(CLOCK_MONOTONIC) - began) * 5e8 / (double)number(arguments[0]));
        fflush(stdout);
    }
}

static void stay(void)
{
    puts("ready");
    fflush(stdout);
    pause();
}

static void crowd(char **arguments)
{
    for (long i = 0; i < number(arguments[0]); i++)
        if (spawn("crowd"))
            for (;;)
                usleep((useconds_t)(2000000 + i % 100 * 60000));
    stay();
}

static KEEP void *spin_forever(void *name)
{
    if (name)
        prctl(PR_SET_NAME, name);
    for (;;) {
        SPIN(name ? 100000 : 10000000);
        usleep(name ? 20000 : 0);
    }
    return NULL;
}

static void zoo(char **arguments)
{
    pthread_t helper;
    (void)arguments;
    if (spawn("spinner")) {
        pthread_create(&helper, NULL, spin_forever, "helper");
        spin_forever(NULL);
    }
    if (spawn("faulter"))
        for (;; usleep(50000))
            fault_in((void *)500);
    if (spawn("sleeper")) {
        if (spawn("napper"))
            for (;;)
                usleep(1000);
        pause();
    }
    stay();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(char **arguments);
        int arguments;
    } modes[] = {
        {"children", children, 0},   {"chain", chain, 0}, {"threads", threads, 2},
        {"naps", naps, 1},           {"loop", loop, 1},   {"switches", switches, 1},
        {"crowd", crowd, 1},         {"zoo", zoo, 0},     {"together", together, 2},
        {"exec", exec_in_thread, 1},
    };
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0 && argc >= 2 + modes[i].arguments) {
            modes[i].run(argv + 2);
            return 0;
        }
    }
    fputs("usage: family MODE ARGUMENT...\n", stderr);
    return 2;
}
