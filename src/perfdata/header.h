/* What a perf.data says about itself: its events, build ids and machine. That comes from the
 * header and its features, or in pipe mode from records. Nothing in it is trusted. One thread. */
#pragma once

#include "base/error.h"
#include "base/pool.h"
#include "base/table.h"
#include "event/event.h"
#include "perf/decode.h"
#include "perfdata/layout.h"

struct recorded_event {
    struct perf_event_attr attr;
    struct layout layout;
    char name[EVENT_NAME_SIZE]; /* empty if the file has none */
};

struct recorded_id {
    uint64_t key;
    uint32_t event;
};

struct perf_header {
    struct perf_section records;
    bool piped, in_directory;
    bool of_tasks;     /* its events followed threads, rather than whole CPUs */
    bool unfinished;   /* its writer never got to say where the records end */
    bool features_cut; /* some lie beyond the end of the file */
    ARRAY(struct recorded_event) events;
    TABLE(struct recorded_id) ids;
    struct pool paths;
    ARRAY(struct build_id) build_ids;               /* by path; zero where two files had one path */
    char host[128], release[128], architecture[32]; /* empty if unknown */
    char version[64], cpu_model[128], command_line[2048];
    uint64_t cpus_present, cpus_online, memory_kib; /* 0 if unknown */
    bool has_time_of_day;
    uint64_t to_unix_ns; /* as in struct origin */
    struct perf_section tracing_data;
    uint64_t run_id, part_number; /* of our --switch-output; else 0 */
};

/* Whether a file starts as a recording does, of any version and byte order. */
bool perf_header_is_recording(const char *start, size_t size);

/* Expects a zeroed header, which the caller frees on failure too. */
bool perf_header_read(struct perf_header *header, int file, const char *name, struct error *error);
void perf_header_free(struct perf_header *header);
/* Any record of the recording tool's own. False if there are too many events. */
bool perf_header_absorb(struct perf_header *header, const struct perf_event_header *record);

/* These give an index into `events`, or NO_ID. */
uint32_t perf_header_event_with(const struct perf_header *header, uint64_t id);
uint32_t perf_header_event_of(const struct perf_header *header,
                              const struct perf_event_header *record);
void perf_header_add_build_id(struct perf_header *header, const char *path, struct build_id id);
/* Zero if none was recorded. */
struct build_id perf_header_build_id(const struct perf_header *header, const char *path);
/* The stored name, or the one that perf makes of the attributes. */
void perf_header_event_name(const struct recorded_event *event, char *name, size_t size);
