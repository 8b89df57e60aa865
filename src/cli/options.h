/* The command line: a command lists its groups of options, which also give its help. */
#pragma once

#include "cli/option.h"
#include "report/report.h"
#include "session/config.h"
#include "session/session.h"

/* What the shared groups set. A command with options of its own keeps them in a struct that starts
 * with this one. The strings point into argv, but for `events` and `metrics`. */
struct options {
    bool help;
    struct target_request target;
    char **words;     /* the whole command line */
    char **arguments; /* what follows the options; NULL if nothing does */
    char *events, *metrics;
    size_t last_events_at; /* in `events`, where the last -e begins */
    const char *config_path;
    struct config config;
    struct sampling sampling;
    struct symbol_sources sources;
    bool has_events; /* they were asked for, and are not the default set */
    bool has_grouping, has_memory_budget, has_inline;
    enum event_levels levels;
    struct text_layout text;
    const char *text_option; /* the name of one that only a text report can follow; or NULL */
    struct query query;
    enum children children;
    bool show_samples, summary, latency, off_cpu;
    uint64_t quantum_ns;
    uint64_t duration_ns;
    const char *output, *format;
    ARRAY(const char *) stores;
};

struct cli_command {
    const char *name, *usage, *summary, *examples;
    const struct option_group *const *groups; /* to a NULL */
    size_t options_size;
    bool launches; /* the first word that is no option starts the user's command */
    int (*run)(struct options *options); /* returns the exit status */
};

/* NULL on failure. */
struct options *options_parse(const struct cli_command *command, int argc, char **argv,
                              struct error *error);
void options_destroy(struct options *options);
struct session_request options_session_request(const struct options *options,
                                               const struct command_setup *command);
void options_print_help(const struct cli_command *command, FILE *out);
