/* One-shot reports of a profile, from the same query as the screen. The reader's thread. */
#pragma once

#include <stdio.h>

#include "query/query.h"
#include "session/session.h"

struct report {
    struct session *session;
    struct query query; /* its events and ranked column are ignored */
    int only_event;     /* an id, or -1 for all; formats that hold one event take the first */
    bool show_samples;
    bool summary; /* in text: tables by object, file, function and line, with running totals */
};

struct report_format {
    const char *name;
    const char *extension;
    bool carries_notes;
    bool needs_stacks;
    bool binary;
    void (*write)(const struct report *report, FILE *out);
};

const struct report_format *report_format_named(const char *name, struct error *error);
/* The format that a file's name asks for, or NULL. */
const struct report_format *report_format_for_path(const char *path);
/* In a circle. After NULL comes the default, text. */
const struct report_format *report_format_after(const struct report_format *format);

/* Waits for the names, and adds notes on those that are missing. */
void report_prepare(const struct report *report, const struct report_format *format);

/* For the writers. */
void report_load_lines(const struct report *report);
size_t report_event_ids(const struct report *report, uint16_t ids[MAX_EVENTS]);
/* The rows of one event, which is column 0. */
void report_run(const struct report *report, uint16_t event, struct result *result);
bool row_is_inlined(const struct report *report, const struct row *row);
double report_seconds(const struct report *report);

struct event_summary {
    char text[320];
};
/* The samples and the period, and whatever limits what the rows say. */
struct event_summary report_event_summary(const struct profile_event *event,
                                          const struct result *result);

void write_text_report(const struct report *report, FILE *out);
void write_json_report(const struct report *report, FILE *out);
void write_csv_report(const struct report *report, FILE *out);
void write_svg_report(const struct report *report, FILE *out);
void write_html_report(const struct report *report, FILE *out);
void write_pprof_report(const struct report *report, FILE *out);
void write_folded_report(const struct report *report, FILE *out);
