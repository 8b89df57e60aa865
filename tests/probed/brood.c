/* brood children: 10 brief children, forked by a thread, each call `work` 5 times.
 * brood threads: 20 brief threads of a child, two at a time, each call it 5 times. Once it has kept
 * a breakpoint for a while, 200 more do.
 * brood leaderless: its first thread leaves, and another calls it for each byte of input. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile long sink;

static __attribute__((noipa)) void work(void)
{
    sink++;
}

static void *work_a_little(void *unused)
{
    for (int i = 0; i < 5; i++, sched_yield())
        work();
    return unused;
}

static void *fork_children(void *unused __attribute__((unused)))
{
    for (int i = 0; i < 10; i++, wait(NULL)) {
        if (!fork()) {
            work_a_little(NULL);
            _exit(0);
        }
    }
    exit(0);
}

static void start_threads(int count)
{
    pthread_t pair[2];
    for (int i = 0; i < count; i += 2) {
        pthread_create(&pair[0], NULL, work_a_little, NULL);
        pthread_create(&pair[1], NULL, work_a_little, NULL);
        pthread_join(pair[0], NULL);
        pthread_join(pair[1], NULL);
    }
}

static void await_breakpoint(void)
{
    alarm(60);
    for (int seen = 0; seen < 30; usleep(10000))
        seen = *(volatile unsigned char *)work == 0xcc ? seen + 1 : 0;
}

static void *serve(void *first)
{
    pthread_join(*(pthread_t *)first, NULL);
    puts("ready");
    for (fflush(stdout); getchar() != EOF; fflush(stdout)) {
        work();
        puts("done");
    }
    exit(0);
}

int main(int argc, char **argv)
{
    static pthread_t first;
    pthread_t thread;
    const char *mode = argc > 1 ? argv[1] : "";
    first = pthread_self();
    if (strcmp(mode, "threads") == 0) {
        if (fork())
            return wait(NULL) < 0;
        start_threads(20);
        await_breakpoint();
        start_threads(200);
        return 0;
    }
    pthread_create(&thread, NULL, strcmp(mode, "children") == 0 ? fork_children : serve, &first);
    if (strcmp(mode, "leaderless") == 0)
        syscall(SYS_exit, 0);
    return pthread_join(thread, NULL);
}
