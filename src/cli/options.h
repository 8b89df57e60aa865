/* The command line: one table of options, which also gives each command's help. */
#pragma once

#include "format/report.h"
#include "profile/session.h"

enum command_id { COMMAND_TOP = 1 };

/* The strings point into argv, but for `events`. */
struct options {
    bool help;
    struct target_request target;
    char **arguments; /* what follows the options; NULL if nothing does */
    char *events;
    struct sampling sampling;
    struct query query;
    enum children children;
    bool show_samples, zero;
    uint64_t refresh_ns, duration_ns;
    const char *output, *format;
};

/* On failure too, the caller calls options_free(). */
bool options_parse(enum command_id command, int argc, char **argv, struct options *options,
                   struct error *error);
void options_free(struct options *options);
void options_print_help(enum command_id command, FILE *out);
