/* The data of a recorded tracepoint as text, by the format that the recording has. One thread. */
#pragma once

#include "perfdata/layout.h"

struct tracepoint_formats;

/* It has none if the section is empty or damaged. */
struct tracepoint_formats *tracepoint_formats_read(int file, struct perf_section tracing_data);
void tracepoint_formats_free(struct tracepoint_formats *formats);
/* `raw` is the data after their size. The text lasts until the next call, and is not yet safe to
 * show. */
const char *tracepoint_text(struct tracepoint_formats *formats, const uint32_t *raw);
