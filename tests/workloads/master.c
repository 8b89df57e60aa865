/* A server that has started its workers: a child, and that child's child. It only waits itself.
 *
 * Prints "ready" and the workers' ids. Each line of input starts one more worker. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "work.h"

KEEP void serve(void)
{
    SPIN(1000000);
}

static _Noreturn void work(void)
{
    for (;;) {
        serve();
        usleep(500);
    }
}

/* Returns the worker's id, and 0 in the worker. */
static pid_t start_worker(void)
{
    pid_t pid = fork();
    if (!pid)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return pid;
}

int main(void)
{
    if (!start_worker()) {
        pid_t grandchild = start_worker();
        if (grandchild)
            dprintf(STDOUT_FILENO, "ready\n%d %d\n", getpid(), grandchild);
        work();
    }
    for (char line[8]; fgets(line, sizeof line, stdin);) {
        pid_t late = start_worker();
        if (!late)
            work();
        dprintf(STDOUT_FILENO, "%d\n", late);
    }
    return 0;
}
