/* The options that shape a text report, in perf's spellings. */
#pragma once

#include "cli/options.h"

extern const struct option_group text_options;

option_setter option_set_fields;

/* One word of perf's list after -g. `numbers` counts those that have come. False if it is none. */
bool text_options_take_graph_word(struct options *options, const char *word, size_t *numbers);
/* Once all are read: some of them choose the sort keys and the totals. */
void text_options_settle(struct options *options);
