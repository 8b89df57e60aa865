#include "serve/profiles.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"

enum { PATIENCE_MS = 20000 };

/* 0 on failure. */
static pid_t start_replay(const char *const *stores, size_t count, struct time_range time, int out,
                          int complaints)
{
    char since[48];
    char until[48];
    const char *start[] = {"pmutop", "replay", "--format=pprof", "--config=/dev/null", since,
                           until,    "--"};
    ARRAY(const char *) words = {0};
    posix_spawn_file_actions_t actions;
    pid_t child;
    text_format(since, sizeof since, "--since=@%" PRIu64, time.begin_ns / NS_PER_S);
    text_format(until, sizeof until, "--until=@%" PRIu64, time.end_ns / NS_PER_S);
    ARRAY_APPEND(words, start, COUNT_OF(start));
    ARRAY_APPEND(words, stores, count);
    ARRAY_PUSH(words, NULL);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, complaints, STDERR_FILENO);
    errno = posix_spawn(&child, "/proc/self/exe", &actions, NULL, (char **)words.items, environ);
    child = errno ? 0 : child;
    posix_spawn_file_actions_destroy(&actions);
    ARRAY_FREE(words);
    return child;
}

/* Until the child has closed the pipe. False if it takes too long. */
static bool read_complaints(int from, char *text, size_t size)
{
    uint64_t deadline_ns = clock_now_ns() + PATIENCE_MS * NS_PER_MS;
    char part[256];
    while (poll(&(struct pollfd){from, POLLIN, 0}, 1, clock_timeout_ms(deadline_ns)) > 0) {
        ssize_t got = read(from, part, sizeof part);
        if (got <= 0)
            return true;
        text_append(text, size, "%.*s", (int)got, part);
    }
    return false;
}

int profile_for_request(const char *const *stores, size_t count, struct time_range time,
                        struct error *error)
{
    int ends[2] = {-1, -1};
    AUTO_CLOSE int file = memfd_create("profile", MFD_CLOEXEC);
    pid_t child = file >= 0 && pipe2(ends, O_CLOEXEC) == 0
                      ? start_replay(stores, count, time, file, ends[1])
                      : 0;
    AUTO_CLOSE int complaints = ends[0];
    cleanup_descriptor(&ends[1]);
    if (!child) {
        error_set_system(error, "cannot make a profile");
        return -1;
    }
    char text[sizeof error->cause] = "";
    int status = 0;
    bool is_in_time = read_complaints(complaints, text, sizeof text);
    if (!is_in_time)
        kill(child, SIGKILL);
    if (waitpid(child, &status, 0) == child && !status)
        return take_descriptor(&file);
    error_set(error, false, strstr(text, " no history") ? ENODATA : EIO, "%s",
              is_in_time ? text : "the profile took too long to make; ask for a shorter time\n");
    return -1;
}
