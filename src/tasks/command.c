#include "tasks/command.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

enum { GRACE_MS = 1000 };

struct command_setup command_default_setup(char *const *argv)
{
    struct command_setup setup = {.argv = argv, .streams = {-1, -1, -1}};
    getrlimit(RLIMIT_NOFILE, &setup.descriptors);
    getrlimit(RLIMIT_MEMLOCK, &setup.locked_memory);
    return setup;
}

static _Noreturn void run_child(const struct command_setup *setup, int channel)
{
    char go;
    sigset_t none;
    if (setup->own_session)
        setsid();
    for (int stream = 0; stream < 3; stream++)
        if (setup->streams[stream] >= 0)
            dup2(setup->streams[stream], stream);
    setrlimit(RLIMIT_NOFILE, &setup->descriptors);
    setrlimit(RLIMIT_MEMLOCK, &setup->locked_memory);
    for (char *const *variable = setup->variables; variable && *variable; variable++)
        putenv(*variable);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* End of file means that the parent gave up or died: then the command must not run. */
    if (read(channel, &go, 1) == 1) {
        execvp(setup->argv[0], setup->argv);
        int code = errno;
        send(channel, &code, sizeof code, MSG_NOSIGNAL);
        _exit(code == ENOENT ? 127 : 126);
    }
    _exit(1);
}

bool command_fork(struct command *command, const struct command_setup *setup, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_system(error, "cannot start '%s'", setup->argv[0]);
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return fail_system(error, "cannot start '%s'", setup->argv[0]);
    if (!pid) {
        close(ours);
        run_child(setup, theirs);
    }
    *command =
        (struct command){.pid = pid, .name = setup->argv[0], .channel = take_descriptor(&ours)};
    return true;
}

static bool reap(struct command *command, int options)
{
    int status;
    if (!command->ended && wait4(command->pid, &status, options, &command->usage) > 0) {
        command->ended = true;
        command->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        command->status = command->signal ? 128 + command->signal : WEXITSTATUS(status);
    }
    return command->ended;
}

bool command_release(struct command *command, struct error *error)
{
    AUTO_CLOSE int channel = take_descriptor(&command->channel);
    int code;
    send(channel, "", 1, MSG_NOSIGNAL);
    if (read(channel, &code, sizeof code) != sizeof code)
        return true;
    reap(command, 0);
    if (code == ENOENT)
        return fail(error, code, "cannot run '%s': command not found", command->name);
    errno = code;
    return fail_system(error, "cannot run '%s'", command->name);
}

bool command_has_ended(struct command *command)
{
    return reap(command, WNOHANG);
}

void command_end_while(struct command *command, int signal, void (*serve)(void *context),
                       void *context)
{
    if (!command->pid)
        return;
    cleanup_descriptor(&command->channel);
    if (command_has_ended(command))
        return;
    /* Until the child is reaped, its id cannot name anyone else. */
    pid_t whom = getpgid(command->pid) == command->pid ? -command->pid : command->pid;
    kill(whom, signal);
    uint64_t deadline_ns = clock_now_ns() + GRACE_MS * NS_PER_MS;
    while (!command_has_ended(command) && clock_now_ns() < deadline_ns) {
        if (serve)
            serve(context);
        usleep(2000);
    }
    if (!command->ended) {
        kill(whom, SIGKILL);
        reap(command, 0);
    }
}

void command_end(struct command *command, int signal)
{
    command_end_while(command, signal, NULL, NULL);
}

bool command_find_file(const char *name, char *path, size_t size)
{
    const char *search = getenv("PATH");
    AUTO_FREE char *folders = memory_copy_string(search && !strchr(name, '/') ? search : "");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        struct stat status;
        text_format(path, size, "%s%s%s", folder, *folder ? "/" : "", name);
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return true;
    }
    *path = '\0';
    return false;
}

bool command_is_shielded(const struct command *command)
{
    char path[PATH_MAX];
    struct stat status;
    return command_find_file(command->name, path, sizeof path) && stat(path, &status) == 0 &&
           ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
            (status.st_mode & S_ISGID && status.st_gid != getgid()) || access(path, R_OK) != 0 ||
            (getuid() && getxattr(path, "security.capability", NULL, 0) > 0));
}
