/* How the reports of counts name a part and show a value. Any thread. */
#pragma once

#include "count/counts.h"

const char *counts_split_name(enum split split);

struct part_label {
    char text[192];
};
/* As perf names it: CPU3, S0-D0-C1, S0 or cc1-4121. Not yet safe to show. */
struct part_label counts_part_label(enum split split, const struct counts_part *part);
bool counts_part_has_children(const struct counts *counts, const struct counts_part *part);

/* A clock in milliseconds, and anything else as it is. */
double counts_shown_value(const struct counts_event *event, double value, const char **unit);
bool counts_unit_has_decimals(const char *unit);
/* "<not supported>" or "<not counted>". */
const char *counts_missing_word(const struct counts_event *event);
bool count_is_multiplexed(const struct count *count);

struct cell_text {
    char text[64];
};
/* With its digits grouped, or "-". */
struct cell_text counts_value_text(const struct counts_event *event, double value,
                                   const char **unit);
/* The same, with its spread and its share of the time. */
struct cell_text counts_cell_text(const struct counts_event *event, const struct count *count);
