/* The output formats, and what each can hold. To add one, write its file and give it a row in the
 * table of formats.c. Options, file names and the screen's prompt take the rest from there. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct comparison;
struct counts_style;
struct derived;
struct plain_table;
struct report;
struct roofline;

enum format_subject {
    SUBJECT_PROFILE,
    SUBJECT_REPORT, /* of a profile too, where no screen would wait for it */
    SUBJECT_COUNTS,
    SUBJECT_COMPARISON,
    SUBJECT_ROOFLINE,
    SUBJECT_TABLE,
    SUBJECT_CALLS
};

/* A writer is NULL where the format cannot hold that subject. */
struct format {
    const char *name;
    const char *extension, *other_extension;
    bool binary;
    struct {
        void (*write)(const struct report *report, FILE *out);
        bool carries_notes, needs_stacks, needs_lines, shows_time;
        bool holds_all; /* that the screen can show */
    } profile;
    struct {
        void (*write)(const struct derived *derived, const struct counts_style *style, FILE *out);
        bool carries_notes;
        bool is_page; /* which holds all intervals and runs: see write_counts_page() */
    } counts;
    /* It reads the programs, which takes time and can fail, and adds to the report's notes. */
    bool (*write_for_compiler)(const struct report *report, FILE *out, struct error *error);
    void (*write_roofline)(const struct roofline *roofline, FILE *out);
    void (*write_comparison)(const struct comparison *comparison, FILE *out);
    /* Calls are a table too, and so are comparisons where that is NULL. */
    void (*write_table)(const struct plain_table *table, FILE *out);
};

bool format_holds(const struct format *format, enum format_subject subject);
/* The format that a file's name asks for, or NULL. */
const struct format *format_for_path(const char *path);
/* By --format, or else by the name of the file, or else text. Both may be NULL. NULL on failure. */
const struct format *format_choose(enum format_subject subject, const char *name, const char *path,
                                   struct error *error);
/* Those of the screen, in a circle. After NULL comes text, which holds every subject. */
const struct format *format_after(const struct format *format);
