/* One option as a row of a table, and the setters that many options share. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct option_row;
struct options;

typedef bool option_setter(const struct option_row *row, const char *value, struct options *options,
                           struct error *error);

struct option_row {
    char letter;      /* or 0 */
    const char *name; /* NULL ends a table */
    /* Its name in the help; NULL for a switch. One in brackets may be left out, and one that starts
     * with "[=" cannot be a word of its own. */
    const char *value;
    option_setter *set;
    size_t field;     /* its offset in the command's options, for the setters that serve several */
    const char *help; /* NULL hides it */
};

struct option_group {
    const char *title; /* NULL goes on under the one before */
    const struct option_row *rows;
};

#define OPTION_SETTER(name)                                                                        \
    bool name(const struct option_row *row __attribute__((unused)),                                \
              const char *value __attribute__((unused)), struct options *options,                  \
              struct error *error __attribute__((unused)))
#define OPTION_FIELD(type) (*(type *)(void *)((char *)options + row->field))

option_setter option_ignore;      /* for one of perf's that makes no difference here */
option_setter option_refuse;      /* for one that we lack; its `help` names the nearest thing */
option_setter option_set_flag;    /* bool */
option_setter option_set_text;    /* const char * */
option_setter option_set_names;   /* the same, for a list of them */
option_setter option_add_to_list; /* char *, which it owns, with commas */
option_setter option_set_count;   /* uint64_t, above 0 */
option_setter option_set_delay;   /* uint64_t, in nanoseconds, from milliseconds */
option_setter option_set_seconds; /* uint64_t, in nanoseconds */
option_setter option_set_quantum; /* the same, with a unit, down to one nanosecond */
option_setter option_set_percent; /* double */

bool option_is_listed(const struct option_row *row);

/* "64K", "128M" or "1GiB"; a bare number is in `default_unit` bytes. */
bool option_read_size(const char *text, size_t default_unit, size_t *bytes);
/* Always false. */
bool option_bad_value(const struct option_row *row, const char *value, const char *expected,
                      struct error *error);
