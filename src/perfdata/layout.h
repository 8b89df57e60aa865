/* The layout of perf.data, which the reader and the writer share. Numbers are in the byte order of
 * the machine that recorded. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define PERF_DATA_MAGIC "PERFILE2"

struct perf_section {
    uint64_t offset, size;
};

/* In pipe mode only the first two fields are there, and the rest comes as records. */
struct perf_file_header {
    char magic[8];
    uint64_t size;
    uint64_t attr_size; /* of an entry of `attrs`: the attributes, then the section of their ids */
    struct perf_section attrs, data, event_types;
    uint64_t features[4]; /* a bit each; a table of their sections follows the data */
};

enum { PERF_PIPE_HEADER_SIZE = 16 };
/* So much still fits one record, however badly it compresses. */
enum { COMPRESSED_AT_ONCE = 60000 };

enum perf_feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_MODEL = 8,
    FEATURE_MEMORY = 10,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_DIRECTORY = 24,
    FEATURE_COMPRESSION = 27,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_LIMIT = 256,
};

/* The records that the recording tool writes, rather than the kernel. */
enum perf_tool_record {
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66, /* its contents follow it */
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_ID_INDEX = 69,
    RECORD_AUXTRACE = 71, /* likewise */
    RECORD_THREAD_MAP = 73,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_PADDED = 83,
};

enum { EVENT_UPDATE_NAME = 2, BUILD_ID_HAS_SIZE = 1 << 15 };

/* A path follows it. */
struct perf_build_id_entry {
    struct perf_event_header header;
    int32_t pid;
    uint8_t bytes[20];
    uint8_t size, reserved[3];
};
