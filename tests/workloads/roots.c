/* Stacks that do not begin where the C library starts a thread: roots MODE SECONDS. It also builds
 * with musl. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "work.h"

static double deadline;
static _Alignas(16) char stack[256 * 1024];

static KEEP int compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

/* The kernel's copy of a stack ends at a page that was never touched, and musl's printf has a large
 * array of which it uses little. */
static KEEP void touch_stack(void)
{
    volatile char room[16384];
    for (size_t i = 0; i < sizeof room; i += 1024)
        room[i] = 0;
}

static KEEP void use_library(void)
{
    char rows[64][48];
    touch_stack();
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < deadline) {
        for (int i = 0; i < 64; i++)
            snprintf(rows[i], sizeof *rows, "%d %s %f", i * 37 % 64, "row", i / 7.0);
        qsort(rows, 64, sizeof *rows, compare);
    }
}

static KEEP void *in_thread(void *unused)
{
    use_library();
    return unused;
}

static KEEP void sparse(void)
{
    volatile char room[16384];
    for (room[0] = 0; seconds_on(CLOCK_THREAD_CPUTIME_ID) < deadline; room[1] = room[0])
        SPIN(100000);
}

static KEEP void *in_sparse_thread(void *unused)
{
    sparse();
    return unused;
}

static KEEP int in_clone(void *unused)
{
    use_library();
    return unused != NULL;
}

static KEEP void in_handler(int number)
{
    (void)number;
    use_library();
}

static KEEP void in_coroutine(void)
{
    use_library();
    _exit(0);
}

/* As libraries of coroutines start one, with no unwind rules: by a call that is not to return, or
 * by a jump with a made-up return address. */
void start_by_call(void *top, void (*run)(void));
void start_by_jump(void *top, void (*run)(void), const void *back);
extern const char coroutine_end[];
#ifdef __x86_64__
__asm__(".text\nstart_by_call: mov %rdi, %rsp\njmp trampoline\n"
        ".type trampoline, %function\ntrampoline: call *%rsi\nud2\n.size trampoline, 4\n"
        "start_by_jump: mov %rdi, %rsp\npush %rdx\njmp *%rsi\n"
        ".type coroutine_end, %function\ncoroutine_end: hlt\n.size coroutine_end, 1\n");
#else
__asm__(".text\nstart_by_call: mov sp, x0\nb trampoline\n"
        ".type trampoline, %function\ntrampoline: blr x1\nbrk #0\n.size trampoline, 8\n"
        "start_by_jump: mov sp, x0\nmov x30, x2\nbr x1\n"
        ".type coroutine_end, %function\ncoroutine_end: brk #0\n.size coroutine_end, 4\n");
#endif

static void switch_context(void)
{
#ifdef __GLIBC__
    ucontext_t own;
    ucontext_t other;
    getcontext(&other);
    other.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    other.uc_link = &own;
    makecontext(&other, in_coroutine, 0);
    swapcontext(&own, &other);
#endif
}

static void run_thread(void *(*run)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, NULL) == 0)
        pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    char *top = stack + sizeof stack - 64;
    const char *mode = argc > 2 ? argv[1] : "";
    deadline = argc > 2 ? strtod(argv[2], NULL) : 0;
    if (strcmp(mode, "thread") == 0)
        run_thread(in_thread);
    else if (strcmp(mode, "sparse") == 0)
        run_thread(in_sparse_thread);
    else if (strcmp(mode, "clone") == 0)
        waitpid(clone(in_clone, top, SIGCHLD, NULL), NULL, 0);
    else if (strcmp(mode, "signal") == 0 &&
             !sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler}, NULL))
        raise(SIGUSR1);
    else if (strcmp(mode, "context") == 0)
        switch_context();
    else if (strcmp(mode, "called") == 0)
        start_by_call(top, in_coroutine);
    else if (strcmp(mode, "planted") == 0)
        start_by_jump(top, in_coroutine, coroutine_end);
    else if (strcmp(mode, "zero") == 0)
        start_by_jump(top, in_coroutine, NULL);
    else if (strcmp(mode, "damaged") == 0)
        start_by_jump(top, in_coroutine, stack);
    else
        use_library();
    return 0;
}
