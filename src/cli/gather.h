/* Reads any number of files for one report. Files are open only while they are read, and one that
 * cannot be read is named in a note as long as another can. */
#pragma once

#include "cli/inputs.h"

/* Leaves a regular file among several closed. On failure too, the caller calls inputs_close(). */
bool gather_open(struct inputs *inputs, const struct input_options *options, struct error *error);
bool gather_finds_counts(const struct input_options *options, const struct inputs *inputs);
/* Appends to the list. The counts of ranks are merged into one. */
bool gather_counts(const struct input_options *options, const struct inputs *inputs,
                   struct counts_list *list, struct error *error);
/* NULL on failure. */
struct session *gather_recordings(const struct input_options *options, const struct inputs *inputs,
                                  enum reading_purpose purpose, struct error *error);
