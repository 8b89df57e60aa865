/* A store of history: a folder in which each file is one chunk, and is named after its level, its
 * time and its rows. A file appears whole and never changes. Times are in nanoseconds since 1970,
 * and whole seconds. One thread at a time. */
#pragma once

#include <limits.h>

#include "base/user/calendar.h"
#include "chunk/chunk_file.h"

#define DEFAULT_STORE "/var/lib/pmutop"

/* The first has every sample. Each of the others is a summary of the one before. */
enum { HISTORY_LEVELS = 4 };

struct history_level {
    const char *name;
    uint64_t step_ns;
    uint64_t window_ns; /* no file reaches across a multiple of it */
    size_t most_rows;   /* of a file */
    unsigned disk_share;
};

extern const struct history_level history_levels[HISTORY_LEVELS];

struct history_file {
    struct time_range time;
    uint64_t rows; /* which tell how long it takes to read */
    uint64_t bytes;
    int level;
};

struct history_files {
    ARRAY(struct history_file) list;
};

struct history {
    char path[PATH_MAX];
    int folder;
    int lock;                                    /* the writer's; else -1 */
    struct history_files levels[HISTORY_LEVELS]; /* each in order, and without overlaps */
    struct history_files replaced;               /* that a longer one has taken in */
    struct history_files damaged;                /* which scans leave out */
};

/* Both scan it. The second makes the folder, and fails if another process writes there. On failure
 * too, the caller calls history_close(). */
bool history_open(struct history *history, const char *path, struct error *error);
bool history_open_to_write(struct history *history, const char *path, struct error *error);
void history_close(struct history *history);
/* For a chunk that takes so many bytes. */
struct history_file history_file_of(int level, const struct chunk_head *head,
                                    const struct chunk *chunk, size_t bytes);
bool history_is_same(const struct history *one, const struct history *other);
void history_scan(struct history *history);

/* From its first moment to its last; zeroed if it is empty. */
struct time_range history_hull(const struct history *history);
/* Of the last file that begins before a time; 0 if there is none. */
uint64_t history_end_before(const struct history *history, uint64_t time_ns);
/* The place of a level's first file that ends after a time. */
size_t history_first_after(const struct history *history, int level, uint64_t time_ns);
/* Whether a level has all of a time, or any of it. */
bool history_covers(const struct history *history, int level, struct time_range time);
bool history_touches(const struct history *history, int level, struct time_range time);

#define HISTORY_EACH(file, history, level, range)                                                  \
    for (const struct history_file *file = history_file_in(history, level, range, NULL); file;     \
         file = history_file_in(history, level, range, file))
/* The next file that has some of a time; or NULL. */
const struct history_file *history_file_in(const struct history *history, int level,
                                           struct time_range time,
                                           const struct history_file *after);

enum history_reading {
    HISTORY_READ,
    HISTORY_CHANGED, /* the file is gone or damaged, and the lists now leave it out */
    HISTORY_FAILED,
};

enum history_reading history_read(struct history *history, struct history_file file,
                                  chunk_visitor *visit, void *context, struct error *error);

/* These two are the writer's. The new file replaces those of its level within its time, and is on
 * the disk before they go. */
bool history_write(struct history *history, struct history_file file, const char *bytes,
                   struct error *error);
void history_remove(struct history *history, struct history_file file);
