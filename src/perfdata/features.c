#include "perfdata/features.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "event/machine.h"
#include "event/tracepoint.h"
#include "perfdata/encode.h"

enum { LARGEST_FORMAT = 32768 };

static void add_string(struct bytes *out, const char *text)
{
    bytes_add_u32(out, padded_size(text));
    bytes_add_padded(out, text);
}

static void add_event_names(const struct perf_description *description, struct bytes *out)
{
    bytes_add_u32(out, description->attrs.count);
    bytes_add_u32(out, sizeof(struct perf_event_attr));
    for (size_t event = 0; event < description->attrs.count; event++) {
        bytes_add(out, &description->attrs.items[event], sizeof(struct perf_event_attr));
        bytes_add_u32(out, 1);
        add_string(out, description->names.items[event]);
        bytes_add_u64(out, event + 1);
    }
}

static void add_command_line(char *const *words, struct bytes *out)
{
    size_t count = 0;
    while (words[count])
        count++;
    bytes_add_u32(out, count);
    for (size_t i = 0; i < count; i++)
        add_string(out, words[i]);
}

static void add_tracefs_file(int tracefs, const char *path, struct bytes *out)
{
    char text[LARGEST_FORMAT];
    file_read_at(tracefs, path, text, sizeof text - 1);
    text_append(text, sizeof text, "\n");
    bytes_add_u64(out, strlen(text));
    bytes_add(out, text, strlen(text));
}

struct formats {
    const struct perf_description *description;
    int tracefs;
    size_t count;
    struct bytes systems;
};

static void add_format_if_sampled(void *context, const struct event_entry *entry)
{
    struct formats *formats = context;
    int64_t id = tracepoint_id(formats->tracefs, entry->name);
    bool sampled = false;
    ARRAY_EACH(attr, formats->description->attrs)
        sampled |= attr->type == PERF_TYPE_TRACEPOINT && attr->config == (uint64_t)id;
    if (!sampled)
        return;
    char path[PATH_MAX];
    int system = (int)strcspn(entry->name, ":");
    text_format(path, sizeof path, "%.*s/%s/format", system, entry->name, entry->name + system + 1);
    bytes_add(&formats->systems, entry->name, (size_t)system);
    bytes_add(&formats->systems, "", 1);
    bytes_add_u32(&formats->systems, 1);
    add_tracefs_file(formats->tracefs, path, &formats->systems);
    formats->count++;
}

/* The formats of the tracepoints, as trace-cmd stores them. perf reads no tracepoint without. */
static void add_tracing_data(const struct perf_description *description, struct bytes *out)
{
    static const char start[] = "\x17\x08\x44tracing0.6";
    static const char *const headers[] = {"header_page", "header_event"};
    bool needed = false;
    ARRAY_EACH(attr, description->attrs)
        needed |= attr->type == PERF_TYPE_TRACEPOINT;
    if (!needed)
        return;
    struct formats formats = {description, catalog_tracefs(description->catalog), 0, {{0}}};
    tracepoint_each(formats.tracefs, "*", "*", add_format_if_sampled, &formats);
    bytes_add(out, start, sizeof start);
    bytes_add(out, (char[]){0, sizeof(long)}, 2); /* little-endian */
    bytes_add_u32(out, (size_t)getpagesize());
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        bytes_add(out, headers[i], strlen(headers[i]) + 1);
        add_tracefs_file(formats.tracefs, headers[i], out);
    }
    bytes_add_u32(out, 0); /* ftrace's own events */
    bytes_add_u32(out, formats.count);
    bytes_add(out, formats.systems.data.items, formats.systems.data.count);
    bytes_add(out, (char[16]){0}, 16); /* no kallsyms, printk formats or command lines */
    bytes_free(&formats.systems);
}

static void add_cpu_model(struct bytes *out)
{
    CLEANUP(machine_free) struct machine machine;
    machine_load(&machine, "/sys");
    add_string(out, machine.model);
}

void perf_feature_encode(const struct perf_description *description, enum perf_feature feature,
                         struct bytes *out)
{
    struct utsname machine = {0};
    uname(&machine);
    switch (feature) {
    case FEATURE_TRACING_DATA:
        add_tracing_data(description, out);
        break;
    case FEATURE_BUILD_ID:
        bytes_add(out, description->build_ids.data.items, description->build_ids.data.count);
        break;
    case FEATURE_HOSTNAME:
        add_string(out, machine.nodename);
        break;
    case FEATURE_OS_RELEASE:
        add_string(out, machine.release);
        break;
    case FEATURE_VERSION:
        add_string(out, "pmutop " PMUTOP_VERSION);
        break;
    case FEATURE_ARCHITECTURE:
        add_string(out, machine.machine);
        break;
    case FEATURE_CPU_COUNT:
        bytes_add_u32(out, (size_t)sysconf(_SC_NPROCESSORS_CONF));
        bytes_add_u32(out, (size_t)sysconf(_SC_NPROCESSORS_ONLN));
        break;
    case FEATURE_CPU_MODEL:
        add_cpu_model(out);
        break;
    case FEATURE_COMMAND_LINE:
        add_command_line(description->command_line, out);
        break;
    case FEATURE_EVENT_NAMES:
        add_event_names(description, out);
        break;
    case FEATURE_COMPRESSION: /* a version, zstd, the level, the ratio, and the reader's buffer */
        if (description->compression_level)
            bytes_add(
                out,
                (uint32_t[]){0, 1, (uint32_t)description->compression_level, 0, UINT16_MAX + 1},
                5 * sizeof(uint32_t));
        break;
    case FEATURE_CLOCK_DATA: /* a version, the samples' clock, and one moment by both clocks */
        bytes_add(out, (uint32_t[]){1, CLOCK_MONOTONIC}, 2 * sizeof(uint32_t));
        bytes_add_u64(out, clock_read_ns(CLOCK_REALTIME));
        bytes_add_u64(out, clock_now_ns());
        break;
    default:
        break;
    }
}
