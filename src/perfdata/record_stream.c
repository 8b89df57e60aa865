#include "perfdata/record_stream.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/array.h"
#include "perf/ring.h"

/* The file is mapped, as most of a copied stack is never looked at; a window at a time, so that
 * it does not add up as our memory. */
enum { WINDOW_BYTES = 4 * 1024 * 1024, BUFFER_BYTES = 256 * 1024, LARGEST_WINDOW_LOG = 27 };
enum { HEADERS_AHEAD = 8, CONTENTS_AHEAD_BYTES = 2560 };

struct buffer {
    size_t at, end;
    char *bytes;
};

struct record_stream {
    int file;
    uint64_t offset, limit; /* of what is not in `stored` yet */
    enum input_end end;
    bool lent_scratch;
    size_t prefetch_bytes;
    ZSTD_DStream *stream;
    ZSTD_inBuffer compressed; /* a part of `stored` */
    bool stream_has_more;
    struct buffer stored, unpacked;
    struct perf_section tracing_data;
    struct ring_scratch scratch;
    _Alignas(8) char room[BUFFER_BYTES]; /* for `unpacked` */
};

struct record_stream *record_stream_open(int file, struct perf_section records, bool skims)
{
    struct record_stream *input = memory_zeroed(1, sizeof *input);
    struct stat status = {0};
    fstat(file, &status);
    uint64_t size = MAX((uint64_t)status.st_size, records.offset);
    input->file = file;
    input->prefetch_bytes = skims ? 0 : CONTENTS_AHEAD_BYTES;
    input->offset = records.offset;
    input->limit = records.offset + MIN(records.size, size - records.offset);
    input->unpacked.bytes = input->room;
    return input;
}

static void unmap_window(struct buffer *window)
{
    if (window->bytes)
        munmap(window->bytes, window->end);
    *window = (struct buffer){0};
}

void record_stream_close(struct record_stream *input)
{
    unmap_window(&input->stored);
    ZSTD_freeDStream(input->stream);
    free(input);
}

/* The size of the next record, if all of it is there; else 0. */
static size_t whole_record_size(const struct buffer *buffer)
{
    struct perf_event_header header;
    size_t available = buffer->end - buffer->at;
    if (available < sizeof header)
        return 0;
    memcpy(&header, buffer->bytes + buffer->at, sizeof header);
    return header.size <= available ? MAX(header.size, 1) : 0;
}

static bool move_window(struct record_stream *input)
{
    struct buffer *window = &input->stored;
    uint64_t next = input->offset - (window->end - window->at);
    if (input->offset == input->limit) {
        if (next < input->limit || input->unpacked.at < input->unpacked.end)
            input->end = INPUT_CUT;
        return false;
    }
    uint64_t start = next - next % (uint64_t)getpagesize();
    size_t size = MIN(WINDOW_BYTES, input->limit - start);
    unmap_window(window);
    char *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, input->file, (off_t)start);
    input->offset = next;
    if (bytes == MAP_FAILED) {
        input->end = INPUT_UNREADABLE;
        return false;
    }
    *window = (struct buffer){next - start, size, bytes};
    input->offset = start + size;
    return true;
}

/* The compressed records of a file are one stream, and a record can straddle two of them. */
static void unpack_more(struct record_stream *input)
{
    struct buffer *buffer = &input->unpacked;
    memmove(buffer->bytes, buffer->bytes + buffer->at, buffer->end - buffer->at);
    buffer->end -= buffer->at;
    buffer->at = 0;
    ZSTD_outBuffer out = {buffer->bytes, BUFFER_BYTES, buffer->end};
    if (ZSTD_isError(ZSTD_decompressStream(input->stream, &out, &input->compressed)))
        input->end = INPUT_DAMAGED;
    buffer->end = out.pos;
    input->stream_has_more = input->compressed.pos < input->compressed.size || out.pos == out.size;
}

static void begin_unpacking(struct record_stream *input, const char *contents, size_t size,
                            bool padded)
{
    uint64_t length = size;
    size_t prefix = padded ? MIN(sizeof length, size) : 0;
    memcpy(&length, contents, prefix);
    if (!input->stream) {
        input->stream = ZSTD_createDStream();
        if (!input->stream)
            memory_exhausted();
        ZSTD_DCtx_setParameter(input->stream, ZSTD_d_windowLogMax, LARGEST_WINDOW_LOG);
    }
    input->compressed = (ZSTD_inBuffer){contents + prefix, MIN(length, size - prefix), 0};
    input->stream_has_more = true;
}

static void skip_payload(struct record_stream *input, uint64_t size)
{
    size_t buffered = MIN(size, input->stored.end - input->stored.at);
    input->stored.at += buffered;
    if (size - buffered > input->limit - input->offset)
        input->end = INPUT_CUT;
    else
        input->offset += size - buffered;
}

/* Returns whether the record was only a wrapping, or has been skipped with its payload. */
static bool unwrap(struct record_stream *input, struct perf_event_header header, const char *record)
{
    const char *contents = record + sizeof header;
    size_t size = header.size - sizeof header;
    uint64_t payload = 0;
    if (header.type == RECORD_COMPRESSED || header.type == RECORD_COMPRESSED_PADDED) {
        begin_unpacking(input, contents, size, header.type == RECORD_COMPRESSED_PADDED);
    } else if (header.type == RECORD_AUXTRACE || header.type == RECORD_TRACING_DATA) {
        memcpy(&payload, contents, MIN(size, header.type == RECORD_AUXTRACE ? 8U : 4U));
        if (header.type == RECORD_TRACING_DATA)
            input->tracing_data = (struct perf_section){
                input->offset - (input->stored.end - input->stored.at), payload};
        skip_payload(input, payload);
    } else {
        return false;
    }
    return true;
}

static const struct perf_event_header *take(struct record_stream *input, struct buffer *buffer)
{
    struct perf_event_header header;
    const char *record = buffer->bytes + buffer->at;
    memcpy(&header, record, sizeof header);
    if (header.size < sizeof header) {
        input->end = INPUT_DAMAGED;
        return NULL;
    }
    buffer->at += header.size;
    /* Records tend to be of one size, and each header is a wait for memory. */
    __builtin_prefetch(record + (size_t)HEADERS_AHEAD * header.size);
    for (size_t at = 0; at < MIN(header.size, input->prefetch_bytes); at += 64)
        __builtin_prefetch(record + header.size + at);
    if (header.type >= RECORD_ATTR && buffer == &input->stored && unwrap(input, header, record))
        return NULL;
    input->lent_scratch = (uintptr_t)record % 8 != 0;
    if (input->lent_scratch)
        return memcpy(input->scratch.words, record, header.size);
    return (const void *)record;
}

const struct perf_event_header *record_stream_next(struct record_stream *input)
{
    const struct perf_event_header *record = NULL;
    while (!record && input->end == INPUT_WHOLE) {
        if (input->stream && whole_record_size(&input->unpacked))
            record = take(input, &input->unpacked);
        else if (input->stream_has_more)
            unpack_more(input);
        else if (whole_record_size(&input->stored))
            record = take(input, &input->stored);
        else if (!move_window(input))
            break;
    }
    return record;
}

bool record_stream_will_move(const struct record_stream *input)
{
    const struct buffer *buffer = input->stream ? &input->unpacked : &input->stored;
    uint32_t type;
    if (input->lent_scratch || !whole_record_size(buffer))
        return true;
    memcpy(&type, buffer->bytes + buffer->at, sizeof type);
    return type >= RECORD_ATTR;
}

struct perf_section record_stream_tracing_data(const struct record_stream *input)
{
    return input->tracing_data;
}

enum input_end record_stream_end(const struct record_stream *input, uint64_t *offset)
{
    *offset = input->offset - (input->stored.end - input->stored.at);
    return input->end;
}
