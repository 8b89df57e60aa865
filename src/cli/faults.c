/* Faults that are no bug of ours: memory that runs out, mapped files that shrink, and files that
 * never answer. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/thread.h"
#include "cli/commands.h"
#include "ui/terminal.h"

enum { TIDYING_MS = 700 };

_Noreturn void memory_exhausted(void)
{
    static const char message[] =
        "pmutop: out of memory\n        lower --max-memory, or raise ulimit -v\n";
    static atomic_flag ending = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&ending)) /* another thread has run out too */
        pause();
    terminal_rescue();
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)written;
    _exit(STATUS_FAILED);
}

/* Recordings and debug files are mapped, and another process can cut one at any time. What is gone
 * then reads as zeros, which the reader takes for a damaged file. */
static bool fill_with_zeros(char *address)
{
    size_t page = (size_t)getpagesize();
    return mmap(address - (uintptr_t)address % page, page, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    /* libdw asserts that some of its allocations succeed. */
    if (number == SIGABRT && errno == ENOMEM && info->si_pid == getpid())
        memory_exhausted();
    if (number == SIGBUS && info->si_code == BUS_ADRERR && fill_with_zeros(info->si_addr))
        return;
    terminal_rescue();
    signal(number, SIG_DFL);
    raise(number);
}

void catch_faults(void)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGABRT, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
}

static void *wait_and_leave(void *status)
{
    poll(NULL, 0, TIDYING_MS);
    _exit((int)(intptr_t)status);
}

void leave_soon(int status)
{
    pthread_t thread;
    fflush(NULL);
    if (thread_start(&thread, "pmutop-leave", wait_and_leave, (void *)(intptr_t)status,
                     &(struct error){0}))
        pthread_detach(thread);
}
