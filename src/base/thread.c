#include "base/thread.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/memory.h"

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                  struct error *error)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int code = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (code) {
        errno = code;
        return fail_system(error, "cannot start a thread");
    }
    pthread_setname_np(*thread, name);
    return true;
}

int bell_open(struct error *error)
{
    int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell < 0)
        error_set_system(error, "cannot create an eventfd");
    return bell;
}

void bell_ring(int bell)
{
    eventfd_write(bell, 1);
}

void bell_clear(int bell)
{
    eventfd_t rings;
    eventfd_read(bell, &rings);
}
