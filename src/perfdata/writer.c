#include "perfdata/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "perfdata/encode.h"
#include "perfdata/features.h"
#include "perfdata/named_frames.h"
#include "perfdata/recorded_cgroups.h"
#include "perfdata/recorded_maps.h"
#include "perfdata/recorded_waits.h"

enum { FLUSH_BYTES = 256 * 1024, STALL_MS = 1000, LAST_FEATURE = FEATURE_CLOCK_DATA };

struct perf_writer {
    struct sample_sink sink;
    const char *path;
    char temporary[PATH_MAX]; /* its name until it is installed */
    int file;
    bool piped;
    uint64_t run_id, parts; /* 0 unless the files are the parts of a run */
    struct perf_description description;
    struct perf_file_header header;
    struct bytes pending; /* whole records */
    struct bytes packed;
    ZSTD_CCtx *compressor; /* or NULL */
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
static size_t write_out(struct perf_writer *writer, const struct bytes *bytes)
{
    size_t done = 0;
    while (!writer->failure && done < bytes->data.count) {
        size_t size = bytes->data.count - done;
        errno = EINTR;
        ssize_t wrote = !writer->piped || wait_for_reader(writer->file)
                            ? write(writer->file, bytes->data.items + done,
                                    writer->piped ? MIN(size, PIPE_BUF) : size)
                            : -1;
        if (wrote > 0)
            done += (size_t)wrote;
        else
            writer->failure = wrote ? errno : ENOSPC;
    }
    return done;
}

/* A reader joins what the records hold, so one of the inner records may straddle two. */
static const struct bytes *compress_records(struct perf_writer *writer)
{
    const struct bytes *pending = &writer->pending;
    struct bytes *out = &writer->packed;
    out->data.count = 0;
    for (size_t at = 0; at < pending->data.count; at += COMPRESSED_AT_ONCE) {
        size_t room = ZSTD_compressBound(COMPRESSED_AT_ONCE);
        size_t start = encode_record_begin(out, RECORD_COMPRESSED, 0);
        ARRAY_RESERVE(out->data, room);
        size_t size = ZSTD_compressCCtx(writer->compressor, out->data.items + out->data.count, room,
                                        pending->data.items + at,
                                        MIN(pending->data.count - at, COMPRESSED_AT_ONCE),
                                        writer->description.compression_level);
        if (ZSTD_isError(size))
            memory_exhausted();
        out->data.count += size;
        encode_record_end(out, start);
    }
    return out;
}

static void flush_records(struct perf_writer *writer)
{
    const struct bytes *pending = writer->compressor ? compress_records(writer) : &writer->pending;
    size_t done = write_out(writer, pending);
    size_t whole = writer->failure ? 0 : done;
    for (struct perf_event_header next; whole + sizeof next <= done; whole += next.size) {
        memcpy(&next, pending->data.items + whole, sizeof next);
        if (whole + next.size > done || !next.size)
            break;
    }
    writer->written += whole;
    writer->pending.data.count = 0;
}

static void on_sample(struct sample_sink *sink, const struct sample *sample)
{
    struct perf_writer *writer = (struct perf_writer *)sink;
    encode_sample(&writer->pending, writer->description.attrs.items[sample->event].sample_type,
                  sample);
    if (writer->pending.data.count >= FLUSH_BYTES)
        flush_records(writer);
}

static void on_interpreted(struct sample_sink *sink, const struct sample *sample)
{
    named_frames_encode_sample(&((struct perf_writer *)sink)->pending, sample);
}

static void on_wait(struct sample_sink *sink, const struct wait *wait)
{
    recorded_wait_encode(&((struct perf_writer *)sink)->pending, wait);
}

static void on_named_frame(struct sample_sink *sink, uint64_t word, struct frame frame)
{
    named_frames_encode_name(&((struct perf_writer *)sink)->pending, word, frame);
}

static void on_meta(struct sample_sink *sink, const struct meta *meta)
{
    struct bytes *out = &((struct perf_writer *)sink)->pending;
    if (meta->kind == META_CGROUP)
        recorded_cgroup_encode(out, meta);
    else
        encode_meta(out, meta);
}

static void on_round_ended(struct sample_sink *sink, bool settled)
{
    struct perf_writer *writer = (struct perf_writer *)sink;
    struct bytes *out = &writer->pending;
    if (!writer->written)
        return;
    if (out->data.count && settled)
        encode_record_end(out, encode_record_begin(out, RECORD_FINISHED_ROUND, 0));
    flush_records(writer);
}

struct perf_writer *perf_writer_create(const char *path, char *const *command_line,
                                       int compression_level)
{
    struct perf_writer *writer = memory_zeroed(1, sizeof *writer);
    writer->sink = (struct sample_sink){
        on_sample, on_interpreted, on_wait, on_named_frame, on_meta, .round_ended = on_round_ended};
    writer->path = path;
    writer->file = -1;
    writer->description.command_line = command_line;
    writer->description.compression_level = compression_level;
    if (compression_level && !(writer->compressor = ZSTD_createCCtx()))
        memory_exhausted();
    return writer;
}

void perf_writer_destroy(struct perf_writer *writer)
{
    cleanup_descriptor(&writer->file);
    if (writer->temporary[0])
        unlink(writer->temporary);
    ARRAY_FREE(writer->description.attrs);
    ARRAY_EACH(name, writer->description.names)
        free(*name);
    ARRAY_FREE(writer->description.names);
    bytes_free(&writer->description.build_ids);
    bytes_free(&writer->pending);
    bytes_free(&writer->packed);
    ZSTD_freeCCtx(writer->compressor);
    free(writer);
}

struct sample_sink *perf_writer_sink(struct perf_writer *writer)
{
    return &writer->sink;
}

static bool open_file(struct perf_writer *writer, struct error *error)
{
    const char *path = writer->path;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    /* /dev/stdout can lead to a regular file, which is still not ours to rename. */
    writer->piped = text_equal(path, "-") || text_equal(path, "/dev/stdout") ||
                    (exists && !S_ISREG(status.st_mode));
    if (writer->piped) {
        writer->file = text_equal(path, "-") ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                             : open(path, O_WRONLY | O_CLOEXEC);
        if (writer->file >= 0 && isatty(writer->file))
            return fail_usage(error, "a recording is binary, and cannot go to a terminal");
        return writer->file >= 0 || fail_system(error, "cannot write to %s", path);
    }
    text_format(writer->temporary, sizeof writer->temporary, "%s.XXXXXX", path);
    writer->file = mkostemp(writer->temporary, O_CLOEXEC);
    if (writer->file < 0)
        writer->temporary[0] = '\0';
    return writer->file >= 0 || fail_system(error, "cannot create %s", path);
}

bool perf_writer_install(struct perf_writer *writer, struct error *error)
{
    char old_path[PATH_MAX];
    if (writer->piped)
        return true;
    text_format(old_path, sizeof old_path, "%s.old", writer->path);
    if (rename(writer->path, old_path) != 0 && errno != ENOENT)
        return fail_system(error, "cannot keep the earlier %s as %s", writer->path, old_path);
    if (rename(writer->temporary, writer->path) != 0)
        return fail_system(error, "cannot create %s", writer->path);
    writer->temporary[0] = '\0';
    return true;
}

void perf_writer_add_event(struct perf_writer *writer, const char *name,
                           const struct perf_event_attr *opened)
{
    struct perf_description *description = &writer->description;
    struct perf_event_attr attr = *opened;
    attr.read_format = OWN_READ_FORMAT;
    attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    attr.sample_type |= PERF_SAMPLE_CPU;
    attr.mmap_data = (attr.sample_type & PERF_SAMPLE_ADDR) != 0;
    if (attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) { /* they are in the callchain */
        attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
        attr.branch_sample_type = 0;
    }
    attr.sample_regs_user = attr.sample_stack_user = 0;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = !description->attrs.count;
    attr.context_switch = attr.task && writer->sink.wants_switches;
    ARRAY_PUSH(description->attrs, attr);
    ARRAY_PUSH(description->names, memory_copy_string(name));
}

static void encode_file_start(struct perf_writer *writer, struct bytes *out)
{
    struct perf_file_header *header = &writer->header;
    size_t count = writer->description.attrs.count;
    header->size = sizeof *header;
    header->attr_size = sizeof(struct perf_event_attr) + sizeof(struct perf_section);
    header->attrs = (struct perf_section){sizeof *header + count * 8, count * header->attr_size};
    header->data.offset = header->attrs.offset + header->attrs.size;
    bytes_add(out, header, sizeof *header);
    for (size_t event = 0; event < count; event++)
        bytes_add_u64(out, event + 1);
    for (size_t event = 0; event < count; event++) {
        bytes_add(out, &writer->description.attrs.items[event], sizeof(struct perf_event_attr));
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
    size_t start = encode_record_begin(out, follows ? RECORD_TRACING_DATA : RECORD_FEATURE, 0);
    bytes_add_u64(out, follows ? contents.data.count : feature);
    if (follows)
        encode_record_end(out, start);
    bytes_add(out, contents.data.items, contents.data.count);
    if (!follows)
        encode_record_end(out, start);
}

static void encode_pipe_start(struct perf_writer *writer, struct bytes *out)
{
    const struct perf_description *description = &writer->description;
    writer->header.size = PERF_PIPE_HEADER_SIZE;
    bytes_add(out, &writer->header, PERF_PIPE_HEADER_SIZE);
    for (size_t event = 0; event < description->attrs.count; event++) {
        size_t start = encode_record_begin(out, RECORD_ATTR, 0);
        bytes_add(out, &description->attrs.items[event], sizeof(struct perf_event_attr));
        bytes_add_u64(out, event + 1);
        encode_record_end(out, start);
    }
    for (int feature = FEATURE_HOSTNAME; feature <= LAST_FEATURE; feature++)
        encode_piped_feature(description, (enum perf_feature)feature, out);
    encode_piped_feature(description, FEATURE_TRACING_DATA, out);
}

static bool explain_failure(const struct perf_writer *writer, struct error *error)
{
    errno = writer->failure;
    return fail_system(error, "cannot write to %s", writer->path);
}

void perf_writer_mark_parts(struct perf_writer *writer)
{
    /* Ranks on several machines can start at one moment, and with one process id. */
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random)
        random = hash_mix(clock_now_ns(), (uint64_t)getpid());
    writer->run_id = random | 1;
}

bool perf_writer_begin(struct perf_writer *writer, struct catalog *catalog, struct error *error)
{
    CLEANUP(bytes_free) struct bytes start = {0};
    if (!open_file(writer, error))
        return false;
    writer->description.catalog = catalog;
    writer->description.build_ids.data.count = 0;
    writer->header = (struct perf_file_header){0};
    memcpy(writer->header.magic, PERF_DATA_MAGIC, sizeof writer->header.magic);
    (writer->piped ? encode_pipe_start : encode_file_start)(writer, &start);
    /* The names come again at the end, if there is one. */
    for (size_t id = 0; id < writer->description.names.count; id++)
        encode_event_name(&start, (uint16_t)id, writer->description.names.items[id]);
    if (writer->run_id)
        encode_part(&start, writer->run_id, ++writer->parts);
    encode_kernel(&start);
    writer->written = write_out(writer, &start);
    return !writer->failure || explain_failure(writer, error);
}

/* Returns whether all of them were written. */
static bool write_features(struct perf_writer *writer)
{
    CLEANUP(bytes_free) struct bytes table = {0};
    CLEANUP(bytes_free) struct bytes contents = {0};
    struct perf_section sections[LAST_FEATURE + 1];
    size_t count = 0;
    for (int feature = 0; feature <= LAST_FEATURE; feature++) {
        size_t start = contents.data.count;
        perf_feature_encode(&writer->description, (enum perf_feature)feature, &contents);
        if (contents.data.count == start)
            continue;
        sections[count++] = (struct perf_section){start, contents.data.count - start};
        writer->header.features[0] |= UINT64_C(1) << feature;
    }
    for (size_t i = 0; i < count; i++)
        sections[i].offset += writer->written + count * sizeof *sections;
    bytes_add(&table, sections, count * sizeof *sections);
    bytes_add(&table, contents.data.items, contents.data.count);
    return write_out(writer, &table) == table.data.count;
}

static void finish_file(struct perf_writer *writer)
{
    struct perf_file_header *header = &writer->header;
    header->data.size = writer->written - header->data.offset;
    /* On a full disk, the whole records stay and the header is overwritten in place. */
    if (!write_features(writer)) {
        header->features[0] = 0;
        if (ftruncate(writer->file, (off_t)writer->written) != 0)
            return;
    }
    if ((pwrite(writer->file, header, sizeof *header, 0) != sizeof *header ||
         close(take_descriptor(&writer->file)) != 0) &&
        !writer->failure)
        writer->failure = errno;
}

void perf_writer_add_totals(struct perf_writer *writer, uint16_t event, uint64_t lost,
                            struct reading counted)
{
    if (lost)
        encode_lost(&writer->pending, event, lost);
    if (counted.enabled_ns)
        encode_turns(&writer->pending, event, counted.value,
                     (struct turns){counted.enabled_ns, counted.running_ns});
}

void perf_writer_add_build_id(void *writer, const char *path, bool kernel,
                              const struct build_id *id)
{
    encode_build_id(&((struct perf_writer *)writer)->description.build_ids, path, kernel, id);
}

void perf_writer_add_map(void *writer, pid_t pid, int file)
{
    recorded_map_encode(&((struct perf_writer *)writer)->pending, pid, file);
    flush_records(writer);
}

bool perf_writer_finish(struct perf_writer *writer, struct error *error)
{
    if (writer->piped)
        perf_feature_encode(&writer->description, FEATURE_BUILD_ID, &writer->pending);
    flush_records(writer);
    if (!writer->piped)
        finish_file(writer);
    if (!writer->failure)
        return true;
    explain_failure(writer, error);
    return writer->piped ? false
                         : fail_fix(error, "the samples up to there are in it, and can be read");
}

bool perf_writer_is_piped(const struct perf_writer *writer)
{
    return writer->piped;
}

bool perf_writer_has_failed(const struct perf_writer *writer)
{
    return writer->failure;
}

uint64_t perf_writer_bytes(const struct perf_writer *writer)
{
    return writer->written;
}
