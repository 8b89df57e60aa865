#include "calls/probe_definition.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/user/lent.h"
#include "tasks/procfs.h"

#define TWIN "_twin"

/* The same on every architecture. Debian 11's kernel has the call, and its libc lacks the name. */
enum { CLOSE_RANGE_CALL = 436 };

/* Our events may close a moment after the socket. */
static void remove_event(const char *removal)
{
    enum { TRIES = 1000, PAUSE_US = 10000 };
    for (int i = 0;
         i < TRIES && write(STDOUT_FILENO, removal, strlen(removal)) < 0 && errno == EBUSY; i++)
        usleep(PAUSE_US);
}

static _Noreturn void remove_when_told(int commands, const int line[2], const char *removal,
                                       const char *twin_removal)
{
    close(line[1]);
    commands = fcntl(commands, F_DUPFD, 3);
    dup2(line[0], STDIN_FILENO);
    dup2(commands, STDOUT_FILENO);
    syscall(CLOSE_RANGE_CALL, STDERR_FILENO, ~0U, 0);
    while (read(STDIN_FILENO, &(char){0}, 1) < 0 && errno == EINTR)
        continue;
    remove_event(removal);
    remove_event(twin_removal);
    _exit(0);
}

/* A definition would outlive a SIGKILL. So a process of its own removes it, once the descriptor
 * that this returns is closed. -1 on failure. */
static int start_remover(struct probe_definition *definition)
{
    const char *name = definition->name;
    char removal[128];
    char twin_removal[128];
    int line[2];
    int status = 1;
    text_format(removal, sizeof removal, "-:pmutop/%s\n", name);
    text_format(twin_removal, sizeof twin_removal, "-:pmutop/%s" TWIN "\n", name);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) != 0)
        return -1;
    pid_t middle = fork();
    if (!middle) {
        pid_t last = setsid() < 0 ? -1 : fork();
        if (!last)
            remove_when_told(definition->commands, line, removal, twin_removal);
        _exit(last < 0 || write(line[0], &last, sizeof last) < 0);
    }
    close(line[0]);
    if (middle > 0 && waitpid(middle, &status, 0) == middle && !status &&
        read(line[1], &definition->remover_pid, sizeof(pid_t)) == sizeof(pid_t))
        return line[1];
    close(line[1]);
    return -1;
}

bool probe_definition_open(struct probe_definition *definition, bool is_inherited,
                           struct error *error)
{
    *definition = (struct probe_definition){
        -1, -1, -1, 0, is_inherited && !procfs_kernel_is_from("6.12"), ""};
    if (lent_rights_are_held()) {
        error_set(error, false, EACCES,
                  "a probe changes a process's code, so it takes root, and not rights from setcap");
        return fail_fix(error, "run with sudo");
    }
    text_format(definition->name, sizeof definition->name, "probe_%d_%" PRIx64, getpid(),
                clock_now_ns());
    if ((definition->events = tracepoint_open_directory()) >= 0 &&
        (definition->commands = openat(definition->events, "../uprobe_events",
                                       O_WRONLY | O_APPEND | O_CLOEXEC)) >= 0 &&
        (definition->remover = start_remover(definition)) >= 0)
        return true;
    error_set_system(error,
                     "probes are set through tracefs, whose uprobe_events cannot be written");
    return fail_fix(error, "run with sudo, on a kernel built with CONFIG_UPROBE_EVENTS");
}

bool probe_definition_add(const struct probe_definition *definition, int file, uint64_t offset,
                          char path[PROBE_PATH_SIZE], struct error *error)
{
    text_format(path, PROBE_PATH_SIZE, "/proc/self/fd/%d", file);
    for (int twin = 0; twin <= definition->has_twin; twin++)
        if (dprintf(definition->commands, "p:pmutop/%s%s %s:0x%" PRIx64 "\n", definition->name,
                    twin ? TWIN : "", path, offset) < 0)
            return fail_system(error, "the kernel defines no probe at the offset 0x%" PRIx64,
                               offset);
    return true;
}

static uint64_t id_of(const struct probe_definition *definition, const char *end)
{
    char name[64];
    text_format(name, sizeof name, "pmutop:%s%s", definition->name, end);
    int64_t id = tracepoint_id(definition->events, name);
    return (uint64_t)MAX(id, 0);
}

bool probe_definition_ids(const struct probe_definition *definition, struct probe_ids *ids,
                          struct error *error)
{
    *ids = (struct probe_ids){id_of(definition, ""), id_of(definition, TWIN)};
    return ids->event || fail(error, ENOENT, "the kernel lists no event for the probes");
}

void probe_definition_close(struct probe_definition *definition)
{
    cleanup_descriptor(&definition->events);
    cleanup_descriptor(&definition->commands);
    cleanup_descriptor(&definition->remover);
}
