#include "format/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "format/perf_features.h"
#include "format/perf_records.h"

enum { FLUSH_BYTES = 256 * 1024, STALL_MS = 1000, LAST_FEATURE = FEATURE_EVENT_NAMES };

struct recorder {
    struct tap tap;
    const char *path;
    char temporary[PATH_MAX]; /* its name until it is installed */
    int file;
    bool piped;
    struct perf_description description;
    struct perf_file_header header;
    struct bytes pending; /* whole records */
    /* For the progress line; they order nothing. */
    _Atomic uint64_t written;
    atomic_int failure; /* an errno */
};

/* The first signal has begun the end, which this holds up. One more gives up on the reader. */
static bool wait_for_reader(int pipe)
{
    while (poll(&(struct pollfd){pipe, POLLOUT, 0}, 1, STALL_MS) == 0) {
        sigset_t pending;
        sigpending(&pending);
        if (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM))
            return false;
    }
    return true;
}

/* Returns how much was written. */
static size_t write_out(struct recorder *recorder, const struct bytes *bytes)
{
    size_t done = 0;
    while (!recorder->failure && done < bytes->data.count) {
        size_t size = bytes->data.count - done;
        errno = EINTR;
        ssize_t wrote = !recorder->piped || wait_for_reader(recorder->file)
                            ? write(recorder->file, bytes->data.items + done,
                                    recorder->piped ? MIN(size, PIPE_BUF) : size)
                            : -1;
        if (wrote > 0)
            done += (size_t)wrote;
        else
            recorder->failure = wrote ? errno : ENOSPC;
    }
    return done;
}

static void flush_records(struct recorder *recorder)
{
    const struct bytes *pending = &recorder->pending;
    size_t done = write_out(recorder, pending);
    size_t whole = recorder->failure ? 0 : done;
    for (struct perf_event_header next; whole + sizeof next <= done; whole += next.size) {
        memcpy(&next, pending->data.items + whole, sizeof next);
        if (whole + next.size > done || !next.size)
            break;
    }
    recorder->written += whole;
    recorder->pending.data.count = 0;
}

static void on_sample(struct tap *tap, uint16_t event, const struct layout *layout,
                      const struct perf_event_header *record, const struct sample *sample)
{
    struct recorder *recorder = (struct recorder *)tap;
    perf_record_sample(&recorder->pending, event, layout, record, sample);
    if (recorder->pending.data.count >= FLUSH_BYTES)
        flush_records(recorder);
}

static void on_meta(struct tap *tap, const struct meta *meta)
{
    perf_record_meta(&((struct recorder *)tap)->pending, meta);
}

static void on_round_ended(struct tap *tap, bool settled)
{
    struct recorder *recorder = (struct recorder *)tap;
    struct bytes *out = &recorder->pending;
    if (!recorder->written)
        return;
    if (out->data.count && settled)
        perf_record_end(out, perf_record_begin(out, RECORD_FINISHED_ROUND, 0));
    flush_records(recorder);
}

struct recorder *recorder_create(const char *path, char *const *command_line)
{
    struct recorder *recorder = memory_zeroed(1, sizeof *recorder);
    recorder->tap = (struct tap){on_sample, on_meta, on_round_ended};
    recorder->path = path;
    recorder->file = -1;
    recorder->description.command_line = command_line;
    return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
    cleanup_descriptor(&recorder->file);
    if (recorder->temporary[0])
        unlink(recorder->temporary);
    ARRAY_FREE(recorder->description.attrs);
    bytes_free(&recorder->pending);
    free(recorder);
}

struct tap *recorder_tap(struct recorder *recorder)
{
    return &recorder->tap;
}

static bool open_file(struct recorder *recorder, struct error *error)
{
    const char *path = recorder->path;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    /* /dev/stdout can lead to a regular file, which is still not ours to rename. */
    recorder->piped = text_equal(path, "-") || text_equal(path, "/dev/stdout") ||
                      (exists && !S_ISREG(status.st_mode));
    if (recorder->piped) {
        recorder->file = text_equal(path, "-") ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                               : open(path, O_WRONLY | O_CLOEXEC);
        if (recorder->file >= 0 && isatty(recorder->file))
            return fail_usage(error, "a recording is binary, and cannot go to a terminal");
        return recorder->file >= 0 || fail_system(error, "cannot write to %s", path);
    }
    text_format(recorder->temporary, sizeof recorder->temporary, "%s.XXXXXX", path);
    recorder->file = mkostemp(recorder->temporary, O_CLOEXEC);
    if (recorder->file < 0)
        recorder->temporary[0] = '\0';
    return recorder->file >= 0 || fail_system(error, "cannot create %s", path);
}

bool recorder_install(struct recorder *recorder, struct error *error)
{
    char old_path[PATH_MAX];
    if (recorder->piped)
        return true;
    text_format(old_path, sizeof old_path, "%s.old", recorder->path);
    if (rename(recorder->path, old_path) != 0 && errno != ENOENT)
        return fail_system(error, "cannot keep the earlier %s as %s", recorder->path, old_path);
    if (rename(recorder->temporary, recorder->path) != 0)
        return fail_system(error, "cannot create %s", recorder->path);
    recorder->temporary[0] = '\0';
    return true;
}

static void describe_events(struct perf_description *description)
{
    for (size_t id = 0; id < description->session->profile.events.count; id++) {
        struct perf_event_attr attr = *sampler_attr(description->session->sampler, (uint16_t)id);
        attr.read_format =
            PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;
        attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
        attr.sample_regs_user = attr.sample_stack_user = 0;
        attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = id == 0;
        ARRAY_PUSH(description->attrs, attr);
    }
}

static void encode_file_start(struct recorder *recorder, struct bytes *out)
{
    struct perf_file_header *header = &recorder->header;
    size_t count = recorder->description.attrs.count;
    header->size = sizeof *header;
    header->attr_size = sizeof(struct perf_event_attr) + sizeof(struct perf_section);
    header->attrs = (struct perf_section){sizeof *header + count * 8, count * header->attr_size};
    header->data.offset = header->attrs.offset + header->attrs.size;
    bytes_add(out, header, sizeof *header);
    for (size_t event = 0; event < count; event++)
        bytes_add_u64(out, event + 1);
    for (size_t event = 0; event < count; event++) {
        bytes_add(out, &recorder->description.attrs.items[event], sizeof(struct perf_event_attr));
        bytes_add_u64(out, sizeof *header + event * 8);
        bytes_add_u64(out, 8);
    }
}

static void encode_piped_feature(const struct perf_description *description,
                                 enum perf_feature feature, struct bytes *out)
{
    CLEANUP(bytes_free) struct bytes contents = {0};
    bool follows = feature == FEATURE_TRACING_DATA;
    perf_feature_encode(description, feature, &contents);
    ARRAY_EXTEND(contents.data, (contents.data.count + 7) & ~(size_t)7);
    if (!contents.data.count || (!follows && contents.data.count > UINT16_MAX - 16))
        return;
    size_t start = perf_record_begin(out, follows ? RECORD_TRACING_DATA : RECORD_FEATURE, 0);
    bytes_add_u64(out, follows ? contents.data.count : feature);
    if (follows)
        perf_record_end(out, start);
    bytes_add(out, contents.data.items, contents.data.count);
    if (!follows)
        perf_record_end(out, start);
}

static void encode_pipe_start(struct recorder *recorder, struct bytes *out)
{
    const struct perf_description *description = &recorder->description;
    recorder->header.size = PERF_PIPE_HEADER_SIZE;
    bytes_add(out, &recorder->header, PERF_PIPE_HEADER_SIZE);
    for (size_t event = 0; event < description->attrs.count; event++) {
        size_t start = perf_record_begin(out, RECORD_ATTR, 0);
        bytes_add(out, &description->attrs.items[event], sizeof(struct perf_event_attr));
        bytes_add_u64(out, event + 1);
        perf_record_end(out, start);
    }
    for (int feature = FEATURE_HOSTNAME; feature <= LAST_FEATURE; feature++)
        encode_piped_feature(description, (enum perf_feature)feature, out);
    encode_piped_feature(description, FEATURE_TRACING_DATA, out);
}

static bool explain_failure(const struct recorder *recorder, struct error *error)
{
    errno = recorder->failure;
    return fail_system(error, "cannot write to %s", recorder->path);
}

bool recorder_begin(struct recorder *recorder, struct session *session, struct error *error)
{
    CLEANUP(bytes_free) struct bytes start = {0};
    if (!open_file(recorder, error))
        return false;
    recorder->description.session = session;
    describe_events(&recorder->description);
    memcpy(recorder->header.magic, PERF_DATA_MAGIC, sizeof recorder->header.magic);
    (recorder->piped ? encode_pipe_start : encode_file_start)(recorder, &start);
    /* The names come again at the end, if there is one. */
    for (size_t id = 0; id < session->profile.events.count; id++)
        perf_record_event_name(&start, (uint16_t)id, session->profile.events.items[id].name);
    perf_record_kernel(&start);
    recorder->written = write_out(recorder, &start);
    return !recorder->failure || explain_failure(recorder, error);
}

/* Returns whether all of them were written. */
static bool write_features(struct recorder *recorder)
{
    CLEANUP(bytes_free) struct bytes table = {0};
    CLEANUP(bytes_free) struct bytes contents = {0};
    struct perf_section sections[LAST_FEATURE + 1];
    size_t count = 0;
    for (int feature = 0; feature <= LAST_FEATURE; feature++) {
        size_t start = contents.data.count;
        perf_feature_encode(&recorder->description, (enum perf_feature)feature, &contents);
        if (contents.data.count == start)
            continue;
        sections[count++] = (struct perf_section){start, contents.data.count - start};
        recorder->header.features[0] |= UINT64_C(1) << feature;
    }
    for (size_t i = 0; i < count; i++)
        sections[i].offset += recorder->written + count * sizeof *sections;
    bytes_add(&table, sections, count * sizeof *sections);
    bytes_add(&table, contents.data.items, contents.data.count);
    return write_out(recorder, &table) == table.data.count;
}

static void finish_file(struct recorder *recorder)
{
    struct perf_file_header *header = &recorder->header;
    header->data.size = recorder->written - header->data.offset;
    /* On a full disk, the whole records stay and the header is overwritten in place. */
    if (!write_features(recorder)) {
        header->features[0] = 0;
        if (ftruncate(recorder->file, (off_t)recorder->written) != 0)
            return;
    }
    if ((pwrite(recorder->file, header, sizeof *header, 0) != sizeof *header ||
         close(take_descriptor(&recorder->file)) != 0) &&
        !recorder->failure)
        recorder->failure = errno;
}

bool recorder_finish(struct recorder *recorder, struct error *error)
{
    struct profile *profile = &recorder->description.session->profile;

    names_wait(&profile->names);
    for (uint16_t id = 0; id < profile->events.count; id++) {
        const struct profile_event *event = &profile->events.items[id];
        if (event->lost)
            perf_record_lost(&recorder->pending, id, event->lost);
        if (event->turns.enabled_ns)
            perf_record_turns(&recorder->pending, id, event->unscaled_period, event->turns);
    }
    if (recorder->piped)
        perf_feature_encode(&recorder->description, FEATURE_BUILD_ID, &recorder->pending);
    flush_records(recorder);
    if (!recorder->piped)
        finish_file(recorder);
    if (!recorder->failure)
        return true;
    explain_failure(recorder, error);
    return recorder->piped ? false
                           : fail_fix(error, "the samples up to there are in it, and can be read");
}

bool recorder_has_failed(const struct recorder *recorder)
{
    return recorder->failure;
}

uint64_t recorder_bytes(const struct recorder *recorder)
{
    return recorder->written;
}
