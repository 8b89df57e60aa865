/* Runs a command on a new terminal, where there is no tmux: on-terminal COMMAND...
 * Standard input is typed, and what the command draws goes to standard output. */
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

static int pass_on(int from, int to)
{
    char bytes[4096];
    ssize_t got = read(from, bytes, sizeof bytes);
    return got > 0 && write(to, bytes, (size_t)got) == got;
}

int main(int argc, char **argv)
{
    int terminal;
    int status;
    pid_t child = argc > 1 ? forkpty(&terminal, NULL, NULL, NULL) : -1;
    if (child == 0)
        execvp(argv[1], argv + 1);
    if (child <= 0)
        return 126;
    struct pollfd ends[] = {{terminal, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    while (poll(ends, 2, -1) > 0 && (!ends[0].revents || pass_on(terminal, STDOUT_FILENO))) {
        if (ends[1].revents && !pass_on(STDIN_FILENO, terminal))
            ends[1].fd = -1;
    }
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 126;
}
