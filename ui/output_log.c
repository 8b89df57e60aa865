#include "ui/output_log.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/text.h"

enum { READ_BYTES = 64 * 1024, MIB = 1024 * 1024 };
/* Of the tail: when it goes to the file, and how far it grows if the file takes no more. */
enum { USUAL_BYTES = MIB, MOST_BYTES = 32 * MIB };
/* Of the disk, which the command may need too. */
enum { SPARED_BYTES = 64 * MIB };

bool output_log_open(struct output_log *log, struct command_setup *setup, struct error *error)
{
    int ends[2];
    *log = (struct output_log){.pipe = -1, .for_child = {-1, -1}, .file = -1};
    if (!setup)
        return true;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_system(error, "cannot create a pipe");
    log->pipe = ends[0];
    fcntl(log->pipe, F_SETFL, O_NONBLOCK);
    log->for_child[0] = open("/dev/null", O_RDONLY | O_CLOEXEC);
    log->for_child[1] = ends[1];
    for (int stream = 0; stream < 3; stream++)
        if (isatty(stream))
            setup->streams[stream] = log->for_child[stream != STDIN_FILENO];
    setup->own_session = true;
    return true;
}

void output_log_forked(struct output_log *log)
{
    cleanup_descriptor(&log->for_child[0]);
    cleanup_descriptor(&log->for_child[1]);
}

static void create_file(struct output_log *log)
{
    const char *const folders[] = {getenv("TMPDIR"), "/var/tmp", "/tmp"};
    for (size_t i = 0; log->file < 0 && i < COUNT_OF(folders); i++) {
        if (!folders[i] || !*folders[i])
            continue;
        text_format(log->path, sizeof log->path, "%s/pmutop-output-XXXXXX", folders[i]);
        log->file = mkostemp(log->path, O_CLOEXEC);
    }
}

/* The last line stays, for the screen. */
static void move_to_file(struct output_log *log)
{
    struct statvfs disk;
    size_t size = log->tail.count - READ_BYTES;
    create_file(log);
    if (log->file < 0 || fstatvfs(log->file, &disk) != 0 ||
        disk.f_bavail * disk.f_frsize < size + SPARED_BYTES)
        return;
    ssize_t wrote = write(log->file, log->tail.items, size);
    if (wrote > 0)
        ARRAY_REMOVE(log->tail, 0, (size_t)wrote);
}

int output_log_descriptor(const struct output_log *log)
{
    return log->tail.count < MOST_BYTES ? log->pipe : -1;
}

void output_log_read(struct output_log *log)
{
    if (log->pipe < 0)
        return;
    ARRAY_RESERVE(log->tail, READ_BYTES);
    ssize_t got = read(log->pipe, log->tail.items + log->tail.count, READ_BYTES);
    if (got > 0)
        log->tail.count += (size_t)got;
    else if (!got || errno != EAGAIN)
        cleanup_descriptor(&log->pipe);
    if (log->tail.count > USUAL_BYTES)
        move_to_file(log);
}

/* What is in the pipe now. A descendant of the command may write on for ever. */
static void drain(void *context)
{
    struct output_log *log = context;
    int waiting = 0;
    if (log->pipe >= 0)
        ioctl(log->pipe, FIONREAD, &waiting);
    for (; waiting > 0; waiting -= READ_BYTES)
        output_log_read(log);
}

void output_log_end_command(struct output_log *log, struct command *command)
{
    command_end_while(command, SIGTERM, drain, log);
}

void output_log_last_line(const struct output_log *log, char *line, size_t size)
{
    size_t end = log->tail.count;
    if (end >= MOST_BYTES) {
        text_copy(line, size, "[the command waits: the disk has no room for more of its output]");
        return;
    }
    while (end && strchr("\r\n", log->tail.items[end - 1]))
        end--;
    size_t start = end;
    while (start && !strchr("\r\n", log->tail.items[start - 1]))
        start--;
    text_copy_span(line, size, end ? log->tail.items + start : "", end - start);
}

static bool is_interrupted(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

static bool print_file(int file)
{
    char block[READ_BYTES];
    ssize_t got;
    for (off_t at = 0; (got = pread(file, block, sizeof block, at)) > 0; at += got)
        if (is_interrupted() || fwrite(block, 1, (size_t)got, stdout) != (size_t)got)
            return false;
    return !got;
}

void output_log_close(struct output_log *log)
{
    output_log_forked(log);
    drain(log);
    cleanup_descriptor(&log->pipe);
    bool is_printed = log->file < 0 || print_file(log->file);
    /* Whoever has no patience for all of it finds it in the file. */
    if (!is_printed &&
        write(log->file, log->tail.items, log->tail.count) == (ssize_t)log->tail.count)
        log->tail.count = 0;
    if (log->tail.count)
        fwrite(log->tail.items, 1, log->tail.count, stdout);
    fflush(stdout);
    if (!is_printed)
        fprintf(stderr, "\npmutop: the command's output is in %s\n", log->path);
    else if (log->file >= 0)
        unlink(log->path);
    cleanup_descriptor(&log->file);
    ARRAY_FREE(log->tail);
}
