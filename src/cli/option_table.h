/* The table behind options.h. */
#pragma once

#include "cli/options.h"

struct option_row;
typedef bool option_setter(const struct option_row *row, const char *value, struct options *options,
                           struct error *error);

struct option_row {
    unsigned commands; /* bits of enum command_id */
    char letter;       /* or 0 */
    const char *name;
    const char *value; /* its name in the help; NULL for a switch */
    option_setter *set;
    size_t field;        /* in struct options, for the setters that serve several */
    const char *help;    /* NULL hides it */
    const char *section; /* of the help */
};

extern const struct option_row option_rows[];
extern const size_t option_row_count;
