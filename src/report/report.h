/* One-shot reports of a profile, from the same query as the screen. The reader's thread. */
#pragma once

#include <stdio.h>

#include "query/query.h"
#include "query/traces.h"
#include "report/formats.h"
#include "report/profile/text_layout.h"
#include "session/diagnosis/findings.h"
#include "session/session.h"

struct report {
    const struct session *session;
    struct profile *profile; /* the session's, or a copy */
    struct notes *notes;
    struct query query; /* its events and ranked column are ignored */
    int only_event;     /* an id, or -1 for all; formats that hold one event take the first */
    bool show_samples;
    bool of_branches; /* the rows count the entries of each event's branch records */
    bool summary;     /* in text: tables by object, file, function and line, with running totals */
    struct stack_filter graph; /* how a flame graph is turned and zoomed */
    struct text_layout text;
    struct findings findings;
};

/* Of every event. */
struct report report_of(struct session *session, const struct query *query);
/* Once the names are there: asks for the source lines that it will show. No writer waits for any.
 */
void report_ask_for_lines(const struct report *report, const struct format *format);
/* On the names and the stacks that are missing. */
void report_add_notes(const struct report *report, const struct format *format);

/* For the writers. */
size_t report_event_ids(const struct report *report, uint16_t ids[MAX_EVENTS]);
/* The rows of one event, which is column 0. */
void report_run(const struct report *report, uint16_t event, struct result *result);
bool row_is_inlined(const struct report *report, const struct row *row);
double report_seconds(const struct report *report);
/* The time of day, in RFC 3339; empty if it is not known. */
struct number_text report_start(const struct report *report);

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
bool write_llvm_profile(const struct report *report, FILE *out, struct error *error);
void write_saved_profile(const struct report *report, FILE *out);
void write_folded_report(const struct report *report, FILE *out);
