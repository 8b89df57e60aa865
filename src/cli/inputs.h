/* The files that a command is given to read, and their options. */
#pragma once

#include "cli/options.h"
#include "perfdata/input_file.h"
#include "report/counts/counts.h"
#include "session/session.h"

enum { MOST_INPUT_FLAGS = 64 };

/* Since 1970. A comparison has two. */
struct times_of_day {
    uint64_t ns[2];
    size_t count;
};

struct input_options {
    struct options common;
    const char *paths[MOST_INPUT_FLAGS]; /* of -i; more files can follow as plain words */
    size_t path_count;
    struct cpus cpus;
    struct time_spec times;
    struct times_of_day since, until;
    bool header, header_only, statistics;
};

extern const struct option_group input_options, task_options, sample_options, symbol_options,
    symfs_options;
extern const struct option_group header_options, graph_options;

struct inputs {
    ARRAY(struct input_file) files;
};

/* With none named, that is perf.data. On failure too, the caller calls inputs_close(). */
bool inputs_open(struct inputs *inputs, const struct input_options *options, struct error *error);
/* The same, for a command that reads a single recording. */
bool inputs_open_one(struct inputs *inputs, const struct input_options *options,
                     struct error *error);
void inputs_close(struct inputs *inputs);
/* What --header and --stats ask for, on standard output. */
bool inputs_print_facts(const struct inputs *inputs, const struct input_options *options,
                        struct error *error);

/* The paths that the options name, in order; NULL after the last. */
const char *input_path(const struct input_options *options, size_t index);
/* Fails if writing the report would replace this input. */
bool input_is_spared(const struct input_file *input, const char *output, struct error *error);

bool input_holds_counts(const struct input_file *input);
/* Appends to the list. */
bool input_read_counts(const struct input_file *input, struct counts_list *list,
                       struct error *error);

/* A compiler takes offsets and branches. Each of the others needs what the one before does: totals
 * take stacks, and a timeline takes times. */
enum reading_purpose { FOR_COMPILER, FOR_OWN_SHARES, FOR_TOTALS, FOR_TIMELINE, FOR_SCREEN };

/* `format` is NULL for the screen. */
enum reading_purpose inputs_purpose(const struct format *format, const struct options *options);
/* An empty session for recordings, and its last step once they are read. NULL on failure. */
struct session *inputs_create_session(const struct input_options *options,
                                      enum reading_purpose purpose, struct error *error);
bool inputs_check_cpus(const struct input_options *options, const struct session *session,
                       struct error *error);
void inputs_finish_session(struct session *session, enum reading_purpose purpose);
/* One session of all the files, without their stacks. NULL on failure. */
struct session *inputs_read_recordings(const struct input_file *files, size_t count,
                                       const struct input_options *options,
                                       enum reading_purpose purpose, struct error *error);
