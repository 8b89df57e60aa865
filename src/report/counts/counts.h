/* Reports of counts, and reading saved ones. One thread. */
#pragma once

#include <stdio.h>

#include "metric/derived.h"
#include "report/counts/cells.h"
#include "report/formats.h"

struct counts_style {
    const char *separator;  /* of perf's columns */
    bool continues;         /* an earlier interval has written the heading */
    bool marks_summary;     /* the columns say that these are the sums of the intervals */
    bool has_plain_numbers; /* in text, without commas */
    struct metric_choice metrics;
    bool whole_report; /* text has the machine, and every metric with a value */
    bool topdown;      /* text has the bars in place of the counts, where there are any */
};

/* The name of the format that -j chooses. */
#define PERF_JSON_FORMAT "perf-json"

/* By the options -x, --format and -o, each of which may be NULL. NULL on failure. */
const struct format *counts_format_choose(const char *separator, const char *name, const char *path,
                                          struct error *error);
void counts_write(const struct format *format, const struct counts *counts,
                  const struct counts_style *style, FILE *out);

/* One for a run, or one for each of its intervals. */
struct counts_list {
    ARRAY(struct counts) list;
};

/* Whether a file that starts with this byte is JSON rather than a recording. */
bool counts_may_start_with(int byte);
/* Appends what a stream holds. `name` is for errors. On failure too, the caller frees the list. */
bool counts_read(FILE *in, const char *name, struct counts_list *list, struct error *error);
void counts_list_free(struct counts_list *list);

/* For the writers. */
void write_counts_text(const struct derived *derived, const struct counts_style *style, FILE *out);
void write_counts_json(const struct derived *derived, const struct counts_style *style, FILE *out);
void write_counts_csv(const struct derived *derived, const struct counts_style *style, FILE *out);
void write_counts_html(const struct derived *derived, const struct counts_style *style, FILE *out);
void write_counts_columns(const struct derived *derived, const struct counts_style *style,
                          FILE *out);
void write_counts_objects(const struct derived *derived, const struct counts_style *style,
                          FILE *out);

void write_counts_machine(const struct counts_machine *machine, FILE *out);
/* The chosen ones, or `all` that have a value too. */
void write_counts_metrics(const struct derived *derived, bool all, FILE *out);
/* False, with nothing written, if the counts do not allow it. */
bool write_counts_topdown(const struct derived *derived, bool continues, FILE *out);
void write_counts_job(const struct counts *counts, FILE *out);
