/* Where counts are written, and in which format: for `stat`, and for saved counts. */
#pragma once

#include "base/file.h"
#include "cli/options.h"
#include "report/counts/page.h"

struct counts_output {
    const struct format *format;
    struct counts_style style;
    struct output output;
    ARRAY(struct count_timeline) runs; /* for a page, which is written at the end */
};

enum output_manner {
    OUTPUT_WHOLE, /* the file appears at the end */
    OUTPUT_AS_IT_GOES,
    OUTPUT_APPENDED,
};

/* `usual` is the stream that is used without -o. `separator` is that of -x, or NULL. */
bool counts_output_open(struct counts_output *output, const struct options *options,
                        const char *separator, FILE *usual, enum output_manner manner,
                        struct error *error);
/* False once nothing more can be written. */
bool counts_output_write(struct counts_output *output, const struct counts *counts);
bool counts_output_commit(struct counts_output *output, struct error *error);
void counts_output_close(struct counts_output *output);
