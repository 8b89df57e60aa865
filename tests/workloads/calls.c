/* Functions that are called a known number of times, in each of the ways that can mislead a probe.
 *
 * calls timed: `nap` is called 1,000 times, and sleeps for 1 ms but every 50th time for 20 ms. It
 * prints the p50 and p99 that it saw itself.
 * calls shapes: each of the others is called as often as its comment says.
 * calls hot SECONDS: calls `square` all the time, and `tick` about every millisecond.
 * calls cost COUNT: for each s, p or w of input, prints the time of a call of `square`, of one of
 * `passes_through`, or of a round trip to another thread.
 * calls system COUNT: makes that many system calls of three kinds, one of which fails. */
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static volatile long sink;

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* It ends by a jump into the C library. */
static KEPT int nap(unsigned microseconds)
{
    return usleep(microseconds);
}

static int ascending(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static void timed(void)
{
    double lengths_ns[1000];
    for (int i = 0; i < 1000; i++) {
        double began_ns = now_ns();
        nap(i % 50 == 49 ? 20000 : 1000);
        lengths_ns[i] = now_ns() - began_ns;
    }
    qsort(lengths_ns, 1000, sizeof *lengths_ns, ascending);
    printf("p50 %.0f p99 %.0f\n", lengths_ns[499], lengths_ns[989]);
}

static KEPT long square(long number) /* 4 times 50, in threads, and 20 more from `passes_on` */
{
    return number * number;
}

static KEPT void *squares(void *unused)
{
    for (long i = 0; i < 50; i++)
        sink = square(i);
    return unused;
}

static KEPT long passes_on(long number) /* 20 */
{
    return square(number + 1);
}

static KEPT void descends(int depth) /* 100, all at once */
{
    if (depth > 1)
        descends(depth - 1);
    sink++;
}

static KEPT void spins(volatile int *left) /* 10; its loop begins at its first instruction */
{
    while (--*left)
        continue;
}

static jmp_buf shelter;

static KEPT void may_leap(int number) /* 30, of which 20 return */
{
    if (number % 3 == 0)
        longjmp(shelter, 1);
    sink++;
}

static KEPT void leaps(void)
{
    for (volatile int i = 0; i < 30; i++)
        if (!setjmp(shelter))
            may_leap(i);
}

static ucontext_t outside, inside;

static KEPT void yields(void) /* 10, of which 9 return */
{
    swapcontext(&inside, &outside);
    sink++;
}

static void coroutine(void)
{
    for (;;)
        yields();
}

static KEPT void touches(void) /* 10, with 8 page faults each */
{
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 8 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < 8; i++) {
        pages[i * page] = 1;
        usleep(1); /* for other programs' faults to come between */
    }
    munmap(pages, 8 * page);
}

static inline __attribute__((always_inline)) void melts(int number)
{
    sink += number * sink;
}

static void shapes(void)
{
    static char stack[65536];
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, squares, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 20; i++)
        melts((int)passes_on(i));
    descends(100);
    leaps();
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&inside, coroutine, 0);
    for (int i = 0; i < 10; i++) {
        swapcontext(&outside, &inside);
        spins(&(int){5});
        touches();
    }
    puts("done");
}

static KEPT void tick(void)
{
    for (int i = 0; i < 100000; i++)
        sink++;
}

static void hot(double seconds)
{
    double end = now_ns() + seconds * 1e9;
    double now;
    while ((now = now_ns()) < end) {
        tick();
        while (now_ns() < now + 0.77e6) /* not the period of the samples */
            for (int i = 0; i < 20; i++)
                sink = square(i);
    }
}

static void make_system_calls(long count)
{
    double began_ns = now_ns();
    for (long i = 0; i < count; i++) {
        sink = getppid();
        sink = access("/no/such/file", F_OK);
        sink = fcntl(1, F_GETFD);
    }
    printf("%.0f ns\n", (now_ns() - began_ns) / 3 / (double)count);
}

static KEPT long passes_through(const char *text)
{
    return strtol(text, NULL, 10) + 1;
}

static int there[2], back[2];

static void *answer(void *unused)
{
    while (read(there[0], &(char){0}, 1) == 1 && write(back[1], "", 1) == 1)
        continue;
    return unused;
}

static void cost(long count)
{
    pthread_t thread;
    if (pipe(there) || pipe(back) || pthread_create(&thread, NULL, answer, NULL))
        exit(1);
    for (int wanted; (wanted = getchar()) != EOF; fflush(stdout)) {
        double began_ns = now_ns();
        for (long i = 0; i < count; i++)
            sink = wanted == 's'   ? square(i)
                   : wanted == 'p' ? passes_through("1")
                                   : write(there[1], "", 1) + read(back[0], &(char){0}, 1);
        printf("%.0f\n", (now_ns() - began_ns) / (double)count);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    double number = argc > 2 ? strtod(argv[2], NULL) : 0;
    puts("ready");
    fflush(stdout);
    if (strcmp(mode, "timed") == 0)
        timed();
    if (strcmp(mode, "shapes") == 0)
        shapes();
    if (strcmp(mode, "cost") == 0)
        cost((long)number);
    if (strcmp(mode, "hot") == 0)
        hot(number);
    if (strcmp(mode, "system") == 0)
        make_system_calls((long)number);
    return 0;
}
