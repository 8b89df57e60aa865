#include "perfdata/header.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "event/generic.h"
#include "perfdata/encode.h"
#include "perfdata/input_file.h"

enum { MOST_IDS = 16 * 1024 * 1024, LARGEST_FEATURE = 256 * 1024 * 1024, LARGEST_ATTR = 4096 };

/* Unaligned bytes. Reading past the end gives zeros. */
struct span {
    const char *at;
    size_t left;
};

static struct span take_span(struct span *span, uint64_t size)
{
    struct span taken = {span->at, MIN(size, span->left)};
    span->at += taken.left;
    span->left -= taken.left;
    return taken;
}

static uint64_t take_number(struct span *span, size_t size)
{
    uint64_t number = 0;
    struct span bytes = take_span(span, size);
    if (bytes.left == size)
        memcpy(&number, bytes.at, size);
    return number;
}

static void copy_text(struct span span, char *text, size_t size)
{
    text_copy_span(text, size, span.at, strnlen(span.at, span.left));
}

static void take_string(struct span *span, char *text, size_t size)
{
    copy_text(take_span(span, take_number(span, 4)), text, size);
}

static void add_id(struct perf_header *header, uint64_t id, uint32_t event)
{
    if (header->ids.count < MOST_IDS && TABLE_FIND(header->ids, &id) == NO_ID) {
        uint32_t index = TABLE_ADD(header->ids, &id);
        header->ids.items[index].event = event;
    }
}

static bool add_event(struct perf_header *header, struct span attr, struct span ids)
{
    struct recorded_event event = {0};
    if (header->events.count == MAX_EVENTS)
        return false;
    memcpy(&event.attr, attr.at, MIN(attr.left, sizeof event.attr));
    event.layout = layout_of(&event.attr);
    while (ids.left >= 8)
        add_id(header, take_number(&ids, 8), (uint32_t)header->events.count);
    ARRAY_PUSH(header->events, event);
    return true;
}

void perf_header_add_build_id(struct perf_header *header, const char *path, struct build_id id)
{
    uint32_t index = pool_intern_string(&header->paths, path);
    if (index == header->build_ids.count)
        ARRAY_PUSH(header->build_ids, id);
    else if (!build_id_equal(&id, &header->build_ids.items[index]))
        header->build_ids.items[index] = (struct build_id){0};
}

static void add_build_id(struct perf_header *header, struct span span)
{
    struct perf_build_id_entry entry;
    char path[PATH_MAX];
    if (span.left <= sizeof entry)
        return;
    memcpy(&entry, take_span(&span, sizeof entry).at, sizeof entry);
    copy_text(span, path, sizeof path);
    uint32_t mode = entry.header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    /* Given a vmlinux, perf files the kernel under that path. */
    if (mode == PERF_RECORD_MISC_KERNEL && path[0] != '[' && !strstr(path, ".ko"))
        text_copy(path, sizeof path, "[kernel.kallsyms]");
    size_t size = entry.header.misc & BUILD_ID_HAS_SIZE ? entry.size : sizeof entry.bytes;
    perf_header_add_build_id(header, path, build_id_from(entry.bytes, size));
}

static void read_build_ids(struct perf_header *header, struct span span)
{
    for (struct perf_event_header entry; span.left >= sizeof entry;) {
        memcpy(&entry, span.at, sizeof entry);
        if (entry.size < sizeof entry)
            return;
        add_build_id(header, take_span(&span, entry.size));
    }
}

static void read_event_names(struct perf_header *header, struct span span)
{
    uint64_t count = take_number(&span, 4);
    uint64_t attr_size = take_number(&span, 4);
    for (uint32_t i = 0; i < count && span.left; i++) {
        char name[EVENT_NAME_SIZE];
        take_span(&span, attr_size);
        uint64_t id_count = take_number(&span, 4);
        take_string(&span, name, sizeof name);
        struct span ids = take_span(&span, id_count * 8);
        uint64_t id = take_number(&ids, 8);
        uint32_t event = id ? perf_header_event_with(header, id) : i;
        if (event < header->events.count && !header->events.items[event].name[0])
            text_copy(header->events.items[event].name, sizeof name, name);
    }
}

static bool is_wanted(uint64_t feature)
{
    return (feature >= FEATURE_BUILD_ID && feature <= FEATURE_EVENT_NAMES) ||
           feature == FEATURE_CLOCK_DATA;
}

static void read_command_line(struct perf_header *header, struct span span)
{
    uint64_t count = take_number(&span, 4);
    for (uint64_t left = MIN(count, sizeof header->command_line); left && span.left; left--) {
        char word[sizeof header->command_line];
        take_string(&span, word, sizeof word);
        text_append(header->command_line, sizeof header->command_line, "%s%s",
                    header->command_line[0] ? " " : "", word);
    }
}

static void read_cpu_count(struct perf_header *header, struct span span)
{
    header->cpus_present = take_number(&span, 4);
    header->cpus_online = take_number(&span, 4);
}

static void read_clock_data(struct perf_header *header, struct span span)
{
    take_number(&span, 8); /* its version, and which clock it is */
    uint64_t unix_ns = take_number(&span, 8);
    header->has_time_of_day = unix_ns > 0;
    header->to_unix_ns = unix_ns - take_number(&span, 8);
}

static void read_feature(struct perf_header *header, uint64_t feature, struct span span)
{
    if (feature == FEATURE_BUILD_ID)
        read_build_ids(header, span);
    else if (feature == FEATURE_HOSTNAME)
        take_string(&span, header->host, sizeof header->host);
    else if (feature == FEATURE_OS_RELEASE)
        take_string(&span, header->release, sizeof header->release);
    else if (feature == FEATURE_ARCHITECTURE)
        take_string(&span, header->architecture, sizeof header->architecture);
    else if (feature == FEATURE_VERSION)
        take_string(&span, header->version, sizeof header->version);
    else if (feature == FEATURE_CPU_COUNT)
        read_cpu_count(header, span);
    else if (feature == FEATURE_CPU_MODEL)
        take_string(&span, header->cpu_model, sizeof header->cpu_model);
    else if (feature == FEATURE_MEMORY)
        header->memory_kib = take_number(&span, 8);
    else if (feature == FEATURE_COMMAND_LINE)
        read_command_line(header, span);
    else if (feature == FEATURE_EVENT_NAMES)
        read_event_names(header, span);
    else if (feature == FEATURE_CLOCK_DATA)
        read_clock_data(header, span);
}

static void read_update(struct perf_header *header, struct span span)
{
    uint64_t type = take_number(&span, 8);
    uint32_t event = perf_header_event_with(header, take_number(&span, 8));
    if (type == EVENT_UPDATE_NAME && event != NO_ID) {
        copy_text(span, header->events.items[event].name, EVENT_NAME_SIZE);
    } else if (type == UPDATE_PART) {
        header->run_id = take_number(&span, 8);
        header->part_number = take_number(&span, 8);
    }
}

bool perf_header_absorb(struct perf_header *header, const struct perf_event_header *record)
{
    struct span span = {(const char *)(record + 1), record->size - sizeof *record};
    if (record->type == RECORD_ATTR) {
        struct span start = span;
        uint64_t size = take_number(&start, 8) >> 32;
        struct span attr = take_span(&span, size ? size : PERF_ATTR_SIZE_VER0);
        return add_event(header, attr, span);
    }
    if (record->type == RECORD_BUILD_ID) {
        add_build_id(header, (struct span){(const char *)record, record->size});
    } else if (record->type == RECORD_THREAD_MAP) { /* its length, and then the first thread */
        header->of_tasks = take_number(&span, 8) && (int32_t)take_number(&span, 8) > 0;
    } else if (record->type == RECORD_FEATURE) {
        uint64_t feature = take_number(&span, 8);
        read_feature(header, feature, span);
    } else if (record->type == RECORD_EVENT_UPDATE) {
        read_update(header, span);
    }
    return true;
}

struct header_reading {
    struct perf_header *header;
    int file;
    uint64_t size;
    const char *name;
    struct error *error;
};

static bool lies_within(const struct header_reading *reading, struct perf_section section)
{
    return section.offset <= reading->size && section.size <= reading->size - section.offset;
}

/* NULL if it is not all there. The caller frees it. */
static char *load_section(const struct header_reading *reading, struct perf_section section)
{
    if (!lies_within(reading, section) || section.size > LARGEST_FEATURE)
        return NULL;
    char *bytes = memory_resize(NULL, section.size + 1, 1);
    if (pread(reading->file, bytes, section.size, (off_t)section.offset) == (ssize_t)section.size)
        return bytes;
    free(bytes);
    return NULL;
}

static bool claims_too_much(const struct header_reading *reading, const char *what,
                            struct perf_section section)
{
    return fail(reading->error, EINVAL,
                "%s is cut or damaged: it claims %" PRIu64 " bytes of %s at offset %" PRIu64
                ", but has %" PRIu64 " bytes in all",
                reading->name, section.size, what, section.offset, reading->size);
}

static bool read_events(const struct header_reading *reading, const struct perf_file_header *start)
{
    struct perf_section ids;
    if (start->attr_size < PERF_ATTR_SIZE_VER0 + sizeof ids || start->attr_size > LARGEST_ATTR)
        return fail(reading->error, EINVAL,
                    "%s is damaged: it claims a size of %" PRIu64 " bytes for each event",
                    reading->name, start->attr_size);
    AUTO_FREE char *attrs = load_section(reading, start->attrs);
    if (!attrs)
        return claims_too_much(reading, "events", start->attrs);
    uint64_t id_bytes = 0;
    for (struct span span = {attrs, start->attrs.size}; span.left >= start->attr_size;) {
        struct span attr = take_span(&span, start->attr_size - sizeof ids);
        memcpy(&ids, take_span(&span, sizeof ids).at, sizeof ids);
        AUTO_FREE char *list = load_section(reading, ids);
        if (!list || (id_bytes += ids.size) > reading->size)
            return claims_too_much(reading, "event ids", ids);
        if (!add_event(reading->header, attr, (struct span){list, ids.size}))
            return fail(reading->error, E2BIG, "%s has more than %d events", reading->name,
                        MAX_EVENTS);
    }
    return true;
}

static void read_features(const struct header_reading *reading,
                          const struct perf_file_header *start)
{
    struct perf_section entry = {start->data.offset + start->data.size, sizeof entry};
    for (size_t feature = 0; feature < FEATURE_LIMIT; feature++) {
        struct perf_section section = {UINT64_MAX, 0};
        if (!(start->features[feature / 64] >> feature % 64 & 1))
            continue;
        AUTO_FREE char *stored = load_section(reading, entry);
        if (stored)
            memcpy(&section, stored, sizeof section);
        entry.offset += sizeof entry;
        reading->header->features_cut |= !lies_within(reading, section);
        if (feature == FEATURE_TRACING_DATA && lies_within(reading, section))
            reading->header->tracing_data = section;
        AUTO_FREE char *bytes = is_wanted(feature) ? load_section(reading, section) : NULL;
        if (bytes)
            read_feature(reading->header, feature, (struct span){bytes, section.size});
    }
}

bool perf_header_is_recording(const char *start, size_t size)
{
    return size >= 8 && (memcmp(start, PERF_DATA_MAGIC, 8) == 0 ||
                         memcmp(start, "2ELIFREP", 8) == 0 || memcmp(start, "PERFFILE", 8) == 0);
}

static bool check_start(const struct header_reading *reading, const struct perf_file_header *start)
{
    struct error *error = reading->error;
    const char *name = reading->name;
    if (!reading->size) {
        error_set(error, false, EINVAL, "%s is empty", name);
        return text_equal(name, "standard input") &&
               fail_fix(error, "`pmutop record -o -` writes to a pipe");
    }
    if (reading->size >= sizeof start->magic &&
        memcmp(start->magic, SAVED_PROFILE_MAGIC, sizeof start->magic) == 0) {
        error_set(error, false, EINVAL, "%s is a saved profile, and this needs a recording", name);
        return fail_fix(error, "`pmutop report -i %s` shows it", name);
    }
    if (!perf_header_is_recording(start->magic, reading->size)) {
        error_set(error, false, EINVAL, "%s is not a perf.data recording", name);
        return fail_fix(error, "`pmutop record` and `perf record` make those");
    }
    if (start->magic[0] == '2') {
        error_set(error, false, EINVAL, "%s was recorded on a machine of the other byte order",
                  name);
        return fail_fix(error, "read it with perf, which converts it");
    }
    if (memcmp(start->magic, PERF_DATA_MAGIC, sizeof start->magic) != 0)
        return fail(error, EINVAL, "%s is in the first format of perf.data, from before 2012",
                    name);
    if (reading->size < PERF_PIPE_HEADER_SIZE)
        return fail(error, EINVAL, "%s is cut short in its header", name);
    if (start->size > reading->size)
        return claims_too_much(reading, "header", (struct perf_section){0, start->size});
    if (start->size != PERF_PIPE_HEADER_SIZE && start->size < sizeof *start)
        return fail(error, EINVAL, "%s is damaged: it claims a header of %" PRIu64 " bytes", name,
                    start->size);
    return true;
}

bool perf_header_read(struct perf_header *header, int file, const char *name, struct error *error)
{
    struct perf_file_header start = {0};
    struct stat status;
    if (fstat(file, &status) != 0 || pread(file, &start, sizeof start, 0) < 0)
        return fail_system(error, "cannot read %s", name);
    const struct header_reading reading = {header, file, (uint64_t)status.st_size, name, error};
    if (!check_start(&reading, &start))
        return false;
    header->piped = start.size == PERF_PIPE_HEADER_SIZE;
    if (header->piped) {
        header->records = (struct perf_section){start.size, reading.size - start.size};
        return true;
    }
    if (start.data.offset > reading.size)
        return claims_too_much(&reading, "records", start.data);
    if (!read_events(&reading, &start))
        return false;
    header->in_directory = start.features[0] >> FEATURE_DIRECTORY & 1;
    header->unfinished = !start.data.size;
    header->records = start.data;
    if (header->unfinished)
        header->records.size = reading.size - start.data.offset;
    else if (lies_within(&reading, start.data))
        read_features(&reading, &start);
    return true;
}

void perf_header_free(struct perf_header *header)
{
    ARRAY_FREE(header->events);
    TABLE_FREE(header->ids);
    pool_free(&header->paths);
    ARRAY_FREE(header->build_ids);
}

uint32_t perf_header_event_with(const struct perf_header *header, uint64_t id)
{
    /* What the recording tool made up has no id. */
    if (header->events.count == 1 || !id)
        return header->events.count ? 0 : NO_ID;
    uint32_t index = TABLE_FIND(header->ids, &id);
    return index == NO_ID ? NO_ID : header->ids.items[index].event;
}

uint32_t perf_header_event_of(const struct perf_header *header,
                              const struct perf_event_header *record)
{
    /* The layouts may differ, but all have the id in one place. */
    bool several = header->events.count > 1;
    return perf_header_event_with(
        header, several ? decode_event_id(&header->events.items[0].layout, record) : 0);
}

struct build_id perf_header_build_id(const struct perf_header *header, const char *path)
{
    size_t size = strlen(path) + 1;
    uint32_t index = pool_find(&header->paths, 0, path, size);
    return index == NO_ID ? (struct build_id){0} : header->build_ids.items[index];
}

void perf_header_event_name(const struct recorded_event *event, char *name, size_t size)
{
    const struct perf_event_attr *attr = &event->attr;
    text_copy(name, size, event->name);
    if (name[0])
        return;
    if (!generic_name(&(struct event_code){attr->type, {attr->config}}, name, size)) {
        if (attr->type == PERF_TYPE_RAW)
            text_format(name, size, "raw 0x%llx", attr->config);
        else if (attr->type == PERF_TYPE_TRACEPOINT)
            text_format(name, size, "tracepoint %llu", attr->config);
        else
            text_format(name, size, "pmu %u, event 0x%llx", attr->type, attr->config);
    }
    char letters[16] = "";
    bool levels = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
    if (levels)
        text_format(letters, sizeof letters, "%s%s%s", attr->exclude_kernel ? "" : "k",
                    attr->exclude_user ? "" : "u", attr->exclude_hv ? "" : "h");
    text_append(letters, sizeof letters, "%.*s", (int)attr->precise_ip, "ppp");
    if (attr->exclude_host || attr->exclude_guest == (levels || attr->precise_ip))
        text_append(letters, sizeof letters, "%s%s", attr->exclude_host ? "" : "H",
                    attr->exclude_guest ? "" : "G");
    if (letters[0] && attr->type != PERF_TYPE_TRACEPOINT)
        text_append(name, size, ":%s", letters);
}
