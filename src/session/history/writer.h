/* Moves a live session's samples into a store of history, every few seconds. A time in which they
 * cannot be trusted or written stays a gap. The main thread. */
#pragma once

#include "history/keeper.h"
#include "history/process_figures.h"
#include "session/session.h"

struct history_writer {
    struct history_keeper keeper; /* the caller opens and closes its store */
    struct session *session;
    struct process_figures figures;
    uint64_t run, cpus_stamp;
    uint64_t to_unix_ns;
    uint64_t written_ns; /* since 1970 */
    bool has_begun;      /* its time has come to `written_ns` */
    uint64_t checked_ns;
};

/* The session keeps a timeline, and has started. */
void history_writer_start(struct history_writer *writer, struct session *session);
/* When history_writer_update() is due, if the session has no news before. */
uint64_t history_writer_deadline_ns(const struct history_writer *writer);
/* After each session_update(), the last one too. A failure loses a chunk, and it can go on. */
bool history_writer_update(struct history_writer *writer, struct error *error);
void history_writer_free(struct history_writer *writer);
