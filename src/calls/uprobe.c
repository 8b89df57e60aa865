#include "calls/uprobe.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "calls/function_search.h"
#include "calls/probe_plan.h"
#include "event/tracepoint.h"

/* The same on every architecture. Debian 11's kernel has the call, and its libc lacks the name. */
enum { CLOSE_RANGE_CALL = 436 };

static _Noreturn void remove_when_told(int commands, const int line[2], const char *removal)
{
    enum { TRIES = 1000, PAUSE_US = 10000 };
    close(line[1]);
    commands = fcntl(commands, F_DUPFD, 3);
    dup2(line[0], STDIN_FILENO);
    dup2(commands, STDOUT_FILENO);
    syscall(CLOSE_RANGE_CALL, STDERR_FILENO, ~0U, 0);
    while (read(STDIN_FILENO, &(char){0}, 1) < 0 && errno == EINTR)
        continue;
    /* Our events may close a moment after the pipe. */
    for (int i = 0;
         i < TRIES && write(STDOUT_FILENO, removal, strlen(removal)) < 0 && errno == EBUSY; i++)
        usleep(PAUSE_US);
    _exit(0);
}

/* A definition would outlive a SIGKILL. So a process of its own removes it, once the descriptor
 * that this returns is closed. -1 on failure. */
static int start_remover(int commands, const char *name)
{
    char removal[128];
    int line[2];
    int status = 1;
    text_format(removal, sizeof removal, "-:pmutop/%s\n", name);
    if (pipe2(line, O_CLOEXEC) != 0)
        return -1;
    pid_t middle = fork();
    if (!middle) {
        pid_t last = setsid() < 0 ? -1 : fork();
        if (!last)
            remove_when_told(commands, line, removal);
        _exit(last < 0);
    }
    close(line[0]);
    if (middle > 0 && waitpid(middle, &status, 0) == middle && !status)
        return line[1];
    close(line[1]);
    return -1;
}

static bool find_place(const char *place, char *path, size_t size, uint64_t *offset,
                       struct error *error)
{
    const char *colon = strchr(place, ':');
    if (!colon || colon == place || !colon[1]) {
        error_set(error, true, 0, "'uprobe:%s' needs a file and a function", place);
        return fail_fix(error, "write uprobe:./app:parse, or uprobe:/PATH/TO/FILE:0xOFFSET");
    }
    text_copy_span(path, size, place, (size_t)(colon - place));
    if (!strchr(path, '/') && access(path, F_OK) != 0) {
        error_set(error, true, 0, "there is no file '%s' here", path);
        return fail_fix(error, "a uprobe takes the path of a program or library, as ldd prints it");
    }
    return text_starts_with(colon + 1, "0x") && text_to_unsigned(colon + 1, offset)
               ? probe_plan_check_offset(path, *offset, error)
               : function_search_offset(path, colon + 1, offset, error);
}

bool uprobe_define(struct catalog *catalog, const char *place, uint64_t *id, struct error *error)
{
    char path[PATH_MAX];
    char name[64];
    uint64_t offset;
    if (!find_place(place, path, sizeof path, &offset, error))
        return false;
    AUTO_CLOSE int file = file_open_regular("%s", path);
    if (file < 0)
        return fail_system(error, "cannot read %s", path);
    int events = catalog_tracefs(catalog);
    errno = catalog->tracefs_errno;
    AUTO_CLOSE int commands =
        events < 0 ? -1 : openat(events, "../uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
    text_format(name, sizeof name, "pmutop:probe_%d_%" PRIx64, getpid(), clock_now_ns());
    int remover = commands < 0 ? -1 : start_remover(commands, strchr(name, ':') + 1);
    if (remover >= 0)
        ARRAY_PUSH(catalog->probes, remover);
    if (remover < 0 || dprintf(commands, "p:pmutop/%s /proc/self/fd/%d:0x%" PRIx64 "\n",
                               strchr(name, ':') + 1, file, offset) < 0) {
        error_set_system(error, "cannot set the uprobe %s", place);
        return fail_fix(error, "run with sudo, on a kernel built with CONFIG_UPROBE_EVENTS");
    }
    int64_t found = tracepoint_id(events, name);
    *id = (uint64_t)found;
    return found >= 0 || fail(error, ENOENT, "the kernel lists no event for the uprobe %s", place);
}
