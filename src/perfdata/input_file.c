#include "perfdata/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "perfdata/header.h"

/* Of a stream that is no recording: more than any saved counts, and an end to an endless one. */
enum { BLOCK_BYTES = 256 * 1024, MOST_TEXT_BYTES = 256 * 1024 * 1024 };

static int open_nameless_file(const char *folder)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/pmutop-XXXXXX", folder);
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    return file;
}

static bool cannot_copy(const struct input_file *input, const char *folder, struct error *error)
{
    error_set_system(error, "cannot keep a copy of %s in %s", input->name, folder);
    return fail_fix(error, "set TMPDIR to a folder with room for it");
}

static bool copy_stream(struct input_file *input, struct error *error)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    AUTO_CLOSE int stream = input->file;
    AUTO_FREE char *block = memory_resize(NULL, BLOCK_BYTES, 1);
    input->file = open_nameless_file(folder);
    if (input->file < 0)
        return cannot_copy(input, folder, error);
    uint64_t copied = 0;
    bool is_recording = false;
    for (ssize_t got; (got = read(stream, block, BLOCK_BYTES)) != 0;) {
        if (got < 0)
            return fail_system(error, "cannot read %s", input->name);
        errno = ENOSPC; /* for a short write */
        if (write(input->file, block, (size_t)got) != got)
            return cannot_copy(input, folder, error);
        copied += (size_t)got;
        is_recording =
            is_recording || input_file_is_recording(input) || input_file_is_saved_profile(input);
        if (!is_recording && copied >= 8 &&
            (copied > MOST_TEXT_BYTES || memchr(block, '\0', (size_t)got) == block))
            break;
    }
    input->written_ns = clock_read_ns(CLOCK_REALTIME);
    return true;
}

static bool open_folder(struct input_file *input, const char *path, struct error *error)
{
    close(input->file);
    input->file = file_open_regular("%s/data", path);
    if (input->file < 0)
        return fail(error, EISDIR, "%s is a folder, and has no recording called 'data'", path);
    for (int file; (file = file_open_regular("%s/data.%zu", path, input->siblings.count)) >= 0;)
        ARRAY_PUSH(input->siblings, file);
    return errno == ENOENT || fail_system(error, "cannot read all of %s", path);
}

bool input_file_open(struct input_file *input, const char *path, struct error *error)
{
    bool standard = text_equal(path, "-");
    struct stat status;
    *input = (struct input_file){.name = standard ? "standard input" : path};
    input->file =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (input->file < 0 || fstat(input->file, &status) != 0)
        return fail_system(error, "cannot open %s", input->name);
    if (isatty(input->file))
        return fail(error, ENOTTY, "%s is a terminal, not a recording", input->name);
    input->written_ns = timespec_ns(status.st_mtim);
    if (S_ISDIR(status.st_mode))
        return open_folder(input, path, error);
    return S_ISREG(status.st_mode) || copy_stream(input, error);
}

void input_file_close(struct input_file *input)
{
    cleanup_descriptor(&input->file);
    ARRAY_EACH(file, input->siblings)
        close(*file);
    ARRAY_FREE(input->siblings);
}

bool input_file_is_recording(const struct input_file *input)
{
    char start[8];
    ssize_t got = pread(input->file, start, sizeof start, 0);
    return got > 0 && perf_header_is_recording(start, (size_t)got);
}

bool input_file_is_saved_profile(const struct input_file *input)
{
    char start[sizeof SAVED_PROFILE_MAGIC - 1];
    if (text_ends_with(input->name, ".pmutop")) /* its start may be damaged */
        return !input_file_is_recording(input);
    return pread(input->file, start, sizeof start, 0) == sizeof start &&
           memcmp(start, SAVED_PROFILE_MAGIC, sizeof start) == 0;
}
