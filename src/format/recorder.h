/* Writes what a session samples as perf.data, to a file or in pipe mode. The file is readable at
 * every moment: all that a killed writer leaves out is the end.
 *
 * The main thread makes these calls; the collector writes through the tap. */
#pragma once

#include "profile/session.h"

struct recorder;

/* Touches no file yet. A path of "-" is standard output. */
struct recorder *recorder_create(const char *path, char *const *command_line);

void recorder_destroy(struct recorder *recorder);
struct tap *recorder_tap(struct recorder *recorder);

/* Between session_open() and session_start(). */
bool recorder_begin(struct recorder *recorder, struct session *session, struct error *error);
/* Once the run has started: gives the file its name, and keeps an earlier one as PATH.old. */
bool recorder_install(struct recorder *recorder, struct error *error);
/* After session_finish(). False if any write has failed. */
bool recorder_finish(struct recorder *recorder, struct error *error);

bool recorder_has_failed(const struct recorder *recorder);
uint64_t recorder_bytes(const struct recorder *recorder);
