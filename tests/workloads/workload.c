/* Programs whose profile is known: workload MODE SECONDS [ARGUMENT...]
 *
 * Each prints "ready" once it can be attached to. Those that change do so on SIGUSR1. */
#include <dlfcn.h>
#include <linux/bpf.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static double deadline;
static char **arguments;
static volatile sig_atomic_t signalled;

static int running(void)
{
    return seconds_on(CLOCK_MONOTONIC) < deadline;
}

static void ready(void)
{
    puts("ready");
    fflush(stdout);
}

#define SPINNER(name)                                                                              \
    KEEP void name(long rounds)                                                                    \
    {                                                                                              \
        SPIN(rounds);                                                                              \
    }
SPINNER(three_quarters)
SPINNER(one_quarter)
SPINNER(burn_cpu)
SPINNER(first_phase)
SPINNER(second_phase)
SPINNER(late_thread)
SPINNER(late_child)
SPINNER(short_thread)

KEEP void left_caller(long rounds)
{
    three_quarters(3 * rounds);
}

KEEP void right_caller(long rounds)
{
    one_quarter(rounds);
}

/* Turns of random length, so that no sampling period falls in step with them. */
static KEEP void split(void)
{
    uint64_t random = 1;
    while (running()) {
        long rounds = 1000000 + (long)(next_random(&random) % 1000000);
        left_caller(rounds);
        right_caller(rounds);
    }
}

KEEP void touch_pages(size_t pages)
{
    size_t size = pages * (size_t)getpagesize();
    volatile char *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += size / pages)
        memory[at] = 1;
    munmap((void *)memory, size);
}

static void faults(void)
{
    while (running()) {
        burn_cpu(2000000);
        touch_pages(50);
    }
}

static void count_faults(void)
{
    touch_pages(strtoul(arguments[0], NULL, 10));
}

static void phases(void)
{
    while (running())
        (signalled ? second_phase : first_phase)(1000000);
}

static void *run_late_thread(void *unused)
{
    while (running())
        late_thread(1000000);
    return unused;
}

/* Until the deadline or a signal. */
static void idle(void)
{
    usleep((useconds_t)((deadline - seconds_on(CLOCK_MONOTONIC)) * 1e6));
}

static void late(void)
{
    pthread_t thread;
    if (!signalled)
        idle();
    if (!fork()) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        while (running())
            late_child(1000000);
        _exit(0);
    }
    pthread_create(&thread, NULL, run_late_thread, NULL);
    pthread_join(thread, NULL);
    wait(NULL);
}

static void *run_short_thread(void *total)
{
    double began = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    short_thread(200000);
    *(double *)total += seconds_on(CLOCK_THREAD_CPUTIME_ID) - began;
    return NULL;
}

/* Prints the CPU time that short_thread() had. */
static void short_threads(void)
{
    double total = 0;
    while (running()) {
        pthread_t thread;
        pthread_create(&thread, NULL, run_short_thread, &total);
        pthread_join(thread, NULL);
    }
    printf("seconds %f\n", total);
}

static void *run_sleeper(void *unused)
{
    while (running())
        usleep(500000);
    return unused;
}

static void burn(void)
{
    while (running())
        burn_cpu(1000000);
}

static void *run_burner(void *unused)
{
    burn();
    return unused;
}

static void busy_threads(void)
{
    for (long left = strtol(arguments[0], NULL, 10); left > 1; left--)
        pthread_create(&(pthread_t){0}, NULL, run_burner, NULL);
    ready();
    burn();
}

static void many_threads(void)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 * 1024UL);
    for (long left = strtol(arguments[0], NULL, 10); left > 1; left--)
        pthread_create(&(pthread_t){0}, &small, run_sleeper, NULL);
    ready();
    burn();
}

static void two_threads(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run_late_thread, NULL);
    pthread_setname_np(thread, "helper");
    ready();
    burn();
}

static void named(void)
{
    prctl(PR_SET_NAME, arguments[0]);
    ready();
    burn();
}

/* Each library in turn, which the loader puts at the address of the one before. */
static void plugins(void)
{
    for (int turn = 0; running(); turn++) {
        void *library = dlopen(arguments[turn % 2], RTLD_NOW);
        void (*work)(long) = (void (*)(long))dlsym(library, "plugin_entry");
        work(turn % 2 ? 5000000 : 15000000);
        dlclose(library);
    }
}

/* Has the kernel run a long BPF program of ours, which is attached to nothing. */
static void bpf_calls(void)
{
    static struct bpf_insn code[4000];
    static char packet[64];
    const size_t count = sizeof code / sizeof *code;
    for (size_t i = 0; i < count; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | (i ? BPF_MUL : BPF_MOV), .imm = 3};
    code[count - 1] = (struct bpf_insn){.code = BPF_JMP | BPF_EXIT};
    union bpf_attr load = {.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
                           .insn_cnt = count,
                           .insns = (uintptr_t)code,
                           .license = (uintptr_t) "MIT",
                           .prog_name = "multiply"};
    union bpf_attr trial = {.test = {.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load),
                                     .data_in = (uintptr_t)packet,
                                     .data_size_in = sizeof packet,
                                     .repeat = 1000}};
    ready();
    while (running() && syscall(SYS_bpf, BPF_PROG_TEST_RUN, &trial, sizeof trial.test) == 0)
        continue;
}

static void clock_calls(void)
{
    while (running())
        continue;
}

static void system_calls(void)
{
    static char block[1 << 16];
    FILE *zero = fopen("/dev/zero", "r");
    while (running() && read(fileno(zero), block, sizeof block) > 0)
        continue;
    fclose(zero);
}

static void naps(void)
{
    while (running())
        usleep(1000);
}

/* A frame of either function for each bit of `path`. */
static KEEP void go_right(uint64_t path, int depth);

static KEEP void go_left(uint64_t path, int depth)
{
    (!depth     ? burn_cpu(5000)
     : path & 1 ? go_right(path / 2, depth - 1)
                : go_left(path / 2, depth - 1));
    keep_frame();
}

static KEEP void go_right(uint64_t path, int depth)
{
    (!depth     ? burn_cpu(5000)
     : path & 1 ? go_right(path / 2, depth - 1)
                : go_left(path / 2, depth - 1));
    keep_frame();
}

/* As many distinct stacks as the argument says, each of 30 frames. */
static KEEP void stacks(void)
{
    uint64_t count = strtoull(arguments[0], NULL, 10);
    uint64_t random = 1;
    while (running())
        for (int i = 0; i < 100; i++)
            go_left(next_random(&random) % count, 25);
}

/* Works until a line comes, and then prints how many passes it makes a second. */
static KEEP void pace(void)
{
    while (running() && poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0)
        burn_cpu(100000);
    double began = seconds_on(CLOCK_MONOTONIC);
    long passes = 0;
    for (; seconds_on(CLOCK_MONOTONIC) < began + 3; passes++)
        burn_cpu(100000);
    printf("%f\n", (double)passes / (seconds_on(CLOCK_MONOTONIC) - began));
}

static const struct {
    const char *name;
    void (*run)(void);
    int says_when_ready;
} modes[] = {
    {"split", split, 0},
    {"burn", burn, 0},
    {"faults", faults, 0},
    {"count-faults", count_faults, 0},
    {"phases", phases, 0},
    {"late", late, 0},
    {"short-threads", short_threads, 0},
    {"many-threads", many_threads, 1},
    {"busy-threads", busy_threads, 1},
    {"two-threads", two_threads, 1},
    {"idle", idle, 0},
    {"named", named, 1},
    {"plugins", plugins, 0},
    {"bpf-calls", bpf_calls, 1},
    {"clock-calls", clock_calls, 0},
    {"system-calls", system_calls, 0},
    {"naps", naps, 0},
    {"stacks", stacks, 0},
    {"pace", pace, 0},
};

static void on_signal(int number)
{
    signalled = number;
}

int main(int argc, char **argv)
{
    signal(SIGUSR1, on_signal);
    for (size_t i = 0; argc > 2 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) != 0)
            continue;
        deadline = seconds_on(CLOCK_MONOTONIC) + strtod(argv[2], NULL);
        arguments = argv + 3;
        if (!modes[i].says_when_ready)
            ready();
        modes[i].run();
        return 0;
    }
    fputs("usage: workload MODE SECONDS [ARGUMENT...]\n", stderr);
    return 2;
}
