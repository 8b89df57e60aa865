#include "report/recording/tracepoints.h"

#include <traceevent/event-parse.h>
#include <unistd.h>

#include "base/array.h"

enum { MOST_BYTES = 64 * 1024 * 1024, LONGEST_NAME = 256 };

struct tracepoint_formats {
    struct tep_handle *events;
    struct trace_seq text;
    /* A field has 16 bits for its place and 16 for its size, so none can lead out of this. */
    char data[2 * (UINT16_MAX + 1) + 8];
};

/* Each format is a text after its size, and starts with its name and its id. */
static void parse_formats(struct tep_handle *events, const char *start, const char *end)
{
    uint64_t size;
    for (const char *at = start + sizeof size;
         at < end && (at = memmem(at, (size_t)(end - at), "name: ", 6)); at++) {
        memcpy(&size, at - sizeof size, sizeof size);
        if (size <= (size_t)(end - at) && memmem(at, MIN(size, LONGEST_NAME), "\nID: ", 5))
            tep_parse_event(events, at, size, "recorded");
    }
}

struct tracepoint_formats *tracepoint_formats_read(int file, struct perf_section tracing_data)
{
    struct tracepoint_formats *formats = memory_zeroed(1, sizeof *formats);
    size_t size = MIN(tracing_data.size, MOST_BYTES);
    AUTO_FREE char *bytes = memory_resize(NULL, size + sizeof size, 1);
    ssize_t length = pread(file, bytes, size, (off_t)tracing_data.offset);
    formats->events = tep_alloc();
    if (!formats->events)
        memory_exhausted();
    tep_set_long_size(formats->events, sizeof(long));
    trace_seq_init(&formats->text);
    parse_formats(formats->events, bytes, bytes + MAX(length, 0));
    return formats;
}

void tracepoint_formats_free(struct tracepoint_formats *formats)
{
    if (!formats)
        return;
    trace_seq_destroy(&formats->text);
    tep_free(formats->events);
    free(formats);
}

const char *tracepoint_text(struct tracepoint_formats *formats, const uint32_t *raw)
{
    struct tep_record record = {.size = (int)MIN(*raw, UINT16_MAX), .data = formats->data};
    if (!tep_get_events_count(formats->events))
        return "";
    memcpy(formats->data, raw + 1, (size_t)record.size);
    trace_seq_reset(&formats->text);
    tep_print_event(formats->events, &formats->text, &record, "%s", TEP_PRINT_INFO);
    trace_seq_terminate(&formats->text);
    return formats->text.buffer;
}
