/* Writes what a session samples as perf.data, to a file or in pipe mode. The file is readable at
 * every moment: all that a killed writer leaves out is the end.
 *
 * The main thread makes these calls; the collector writes through the sink. */
#pragma once

#include "session/session.h"

struct perf_writer;

/* Touches no file yet. A path of "-" is standard output. */
struct perf_writer *perf_writer_create(const char *path, char *const *command_line);

void perf_writer_destroy(struct perf_writer *writer);
struct sample_sink *perf_writer_sink(struct perf_writer *writer);

/* Between session_open() and session_start(). */
bool perf_writer_begin(struct perf_writer *writer, struct session *session, struct error *error);
/* Once the run has started: gives the file its name, and keeps an earlier one as PATH.old. */
bool perf_writer_install(struct perf_writer *writer, struct error *error);
/* After session_finish(). False if any write has failed. */
bool perf_writer_finish(struct perf_writer *writer, struct error *error);

bool perf_writer_has_failed(const struct perf_writer *writer);
uint64_t perf_writer_bytes(const struct perf_writer *writer);
