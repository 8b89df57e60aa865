#include "ui/output_log.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"

enum { KEPT_BYTES = 1024 * 1024, READ_BYTES = 64 * 1024 };

bool output_log_open(struct output_log *log, struct command_setup *setup, struct error *error)
{
    int ends[2];
    *log = (struct output_log){.pipe = -1, .for_child = {-1, -1}};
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

void output_log_read(struct output_log *log)
{
    if (log->pipe < 0)
        return;
    if (log->tail.count > 2 * (size_t)KEPT_BYTES) {
        size_t dropped = log->tail.count - KEPT_BYTES;
        ARRAY_REMOVE(log->tail, 0, dropped);
        log->dropped_bytes += dropped;
    }
    ARRAY_RESERVE(log->tail, READ_BYTES);
    ssize_t got = read(log->pipe, log->tail.items + log->tail.count, READ_BYTES);
    if (got > 0)
        log->tail.count += (size_t)got;
    else if (!got || errno != EAGAIN)
        cleanup_descriptor(&log->pipe);
}

void output_log_last_line(const struct output_log *log, char *line, size_t size)
{
    size_t end = log->tail.count;
    while (end && strchr("\r\n", log->tail.items[end - 1]))
        end--;
    size_t start = end;
    while (start && !strchr("\r\n", log->tail.items[start - 1]))
        start--;
    text_copy_span(line, size, end ? log->tail.items + start : "", end - start);
}

void output_log_close(struct output_log *log)
{
    output_log_forked(log);
    output_log_read(log);
    cleanup_descriptor(&log->pipe);
    if (log->dropped_bytes)
        printf("[the first %s bytes of the command's output were not kept]\n",
               text_grouped(log->dropped_bytes).text);
    if (log->tail.count)
        fwrite(log->tail.items, 1, log->tail.count, stdout);
    fflush(stdout);
    ARRAY_FREE(log->tail);
}
