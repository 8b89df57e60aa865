/* Writes what goes through a pipeline as perf.data, to a file or in pipe mode. The file is readable
 * at every moment: all that a killed writer leaves out is the end.
 *
 * The main thread makes these calls; the collector writes through the sink. */
#pragma once

#include "event/catalog.h"
#include "perf/scaling.h"
#include "sample/sink.h"

struct perf_writer;

/* Touches no file yet. A path of "-" is standard output, and a level of 0 is no compression. */
struct perf_writer *perf_writer_create(const char *path, char *const *command_line,
                                       int compression_level);
void perf_writer_destroy(struct perf_writer *writer);
struct sample_sink *perf_writer_sink(struct perf_writer *writer);

/* Before sampling starts: each event in the order of its id, and then the start of the file. Once
 * that is finished, another can begin. */
void perf_writer_add_event(struct perf_writer *writer, const char *name,
                           const struct perf_event_attr *opened);
/* Marks the files from now on as the parts of one run. */
void perf_writer_mark_parts(struct perf_writer *writer);
bool perf_writer_begin(struct perf_writer *writer, struct catalog *catalog, struct error *error);
/* Once the run has started: gives the file its name, and keeps an earlier one as PATH.old. */
bool perf_writer_install(struct perf_writer *writer, struct error *error);

/* When sampling is over. The last is false if any write has failed. */
void perf_writer_add_totals(struct perf_writer *writer, uint16_t event, uint64_t lost,
                            struct reading counted);
void perf_writer_add_build_id(void *writer, const char *path, bool kernel,
                              const struct build_id *id);
void perf_writer_add_map(void *writer, pid_t pid, int file);
bool perf_writer_finish(struct perf_writer *writer, struct error *error);

bool perf_writer_is_piped(const struct perf_writer *writer);
bool perf_writer_has_failed(const struct perf_writer *writer);
uint64_t perf_writer_bytes(const struct perf_writer *writer);
