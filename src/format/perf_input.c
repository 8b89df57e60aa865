#include "format/perf_input.h"

#include <unistd.h>
#include <zstd.h>

#include "base/array.h"
#include "sample/ring.h"

enum { BUFFER_BYTES = 256 * 1024, LARGEST_WINDOW_LOG = 27 };

struct buffer {
    size_t at, end;
    _Alignas(8) char bytes[BUFFER_BYTES];
};

struct perf_input {
    int file;
    uint64_t offset, limit; /* of what is not in `stored` yet */
    enum input_end end;
    bool lent_scratch;
    ZSTD_DStream *stream;
    ZSTD_inBuffer compressed; /* a part of `stored` */
    bool stream_has_more;
    struct buffer stored, unpacked;
    struct ring_scratch scratch;
};

struct perf_input *perf_input_open(int file, struct perf_section records)
{
    struct perf_input *input = memory_zeroed(1, sizeof *input);
    input->file = file;
    input->offset = records.offset;
    input->limit = records.offset + MIN(records.size, (uint64_t)INT64_MAX - records.offset);
    return input;
}

void perf_input_close(struct perf_input *input)
{
    if (input)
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

static void keep_the_rest(struct buffer *buffer)
{
    memmove(buffer->bytes, buffer->bytes + buffer->at, buffer->end - buffer->at);
    buffer->end -= buffer->at;
    buffer->at = 0;
}

static bool read_more(struct perf_input *input)
{
    struct buffer *buffer = &input->stored;
    keep_the_rest(buffer);
    size_t wanted = MIN(BUFFER_BYTES - buffer->end, input->limit - input->offset);
    ssize_t got = pread(input->file, buffer->bytes + buffer->end, wanted, (off_t)input->offset);
    if (got < 0)
        input->end = INPUT_UNREADABLE;
    else if (!got && (buffer->end || input->unpacked.at < input->unpacked.end))
        input->end = INPUT_CUT;
    if (got <= 0)
        return false;
    buffer->end += (size_t)got;
    input->offset += (size_t)got;
    return true;
}

/* The compressed records of a file are one stream, and a record can straddle two of them. */
static void unpack_more(struct perf_input *input)
{
    struct buffer *buffer = &input->unpacked;
    keep_the_rest(buffer);
    ZSTD_outBuffer out = {buffer->bytes, BUFFER_BYTES, buffer->end};
    if (ZSTD_isError(ZSTD_decompressStream(input->stream, &out, &input->compressed)))
        input->end = INPUT_DAMAGED;
    buffer->end = out.pos;
    input->stream_has_more = input->compressed.pos < input->compressed.size || out.pos == out.size;
}

static void begin_unpacking(struct perf_input *input, const char *contents, size_t size,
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

static void skip_payload(struct perf_input *input, uint64_t size)
{
    size_t buffered = MIN(size, input->stored.end - input->stored.at);
    input->stored.at += buffered;
    if (size - buffered > input->limit - input->offset)
        input->end = INPUT_CUT;
    else
        input->offset += size - buffered;
}

/* Returns whether the record was only a wrapping, or has been skipped with its payload. */
static bool unwrap(struct perf_input *input, struct perf_event_header header, const char *record)
{
    const char *contents = record + sizeof header;
    size_t size = header.size - sizeof header;
    uint64_t payload = 0;
    if (header.type == RECORD_COMPRESSED || header.type == RECORD_COMPRESSED_PADDED) {
        begin_unpacking(input, contents, size, header.type == RECORD_COMPRESSED_PADDED);
    } else if (header.type == RECORD_AUXTRACE || header.type == RECORD_TRACING_DATA) {
        memcpy(&payload, contents, MIN(size, header.type == RECORD_AUXTRACE ? 8U : 4U));
        skip_payload(input, payload);
    } else {
        return false;
    }
    return true;
}

static const struct perf_event_header *take(struct perf_input *input, struct buffer *buffer)
{
    struct perf_event_header header;
    const char *record = buffer->bytes + buffer->at;
    memcpy(&header, record, sizeof header);
    if (header.size < sizeof header) {
        input->end = INPUT_DAMAGED;
        return NULL;
    }
    buffer->at += header.size;
    if (header.type >= RECORD_ATTR && buffer == &input->stored && unwrap(input, header, record))
        return NULL;
    input->lent_scratch = (uintptr_t)record % 8 != 0;
    if (input->lent_scratch)
        return memcpy(input->scratch.words, record, header.size);
    return (const void *)record;
}

const struct perf_event_header *perf_input_next(struct perf_input *input)
{
    const struct perf_event_header *record = NULL;
    while (!record && input->end == INPUT_WHOLE) {
        if (input->stream && whole_record_size(&input->unpacked))
            record = take(input, &input->unpacked);
        else if (input->stream_has_more)
            unpack_more(input);
        else if (whole_record_size(&input->stored))
            record = take(input, &input->stored);
        else if (!read_more(input))
            break;
    }
    return record;
}

bool perf_input_will_move(const struct perf_input *input)
{
    const struct buffer *buffer = input->stream ? &input->unpacked : &input->stored;
    uint32_t type;
    if (input->lent_scratch || !whole_record_size(buffer))
        return true;
    memcpy(&type, buffer->bytes + buffer->at, sizeof type);
    return type >= RECORD_ATTR;
}

enum input_end perf_input_end(const struct perf_input *input, uint64_t *offset)
{
    *offset = input->offset - (input->stored.end - input->stored.at);
    return input->end;
}
