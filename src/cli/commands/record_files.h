/* The files of one `pmutop record`: a single one, or one after the other with --switch-output. */
#pragma once

#include "perfdata/writer.h"
#include "session/session.h"

/* How often it is looked at whether a file is due. */
#define RECORD_BATCH_NS (250 * NS_PER_MS)

struct file_policy {
    bool without_build_ids;
    bool has_times; /* a file gets the time of its end in its name */
    /* A new file begins at SIGUSR2, and after either of these that is not 0. */
    bool switches;
    uint64_t switch_bytes, switch_ns;
    uint64_t most_files; /* 0 to keep all */
};

struct record_files {
    struct file_policy policy;
    const char *path;
    struct perf_writer *writer;
    struct session *session;
    uint64_t began_ns, earlier_bytes;
    uint64_t lost_earlier[MAX_EVENTS];
    struct reading counted_earlier[MAX_EVENTS];
    ARRAY(char *) finished; /* their names, oldest first */
    bool has_failed;
    struct error failure;
};

/* Before the session starts, and just after that. */
bool record_files_begin(struct record_files *files, struct session *session, struct error *error);
bool record_files_install(struct record_files *files, struct error *error);
/* Returns whether it has begun a new file. */
bool record_files_switch_if_due(struct record_files *files, bool is_asked);
bool record_files_finish(struct record_files *files, struct error *error);
uint64_t record_files_bytes(const struct record_files *files);
void record_files_close(struct record_files *files);
