/* The options that several commands have. A command's own are in its file. */
#pragma once

#include "cli/option.h"

extern const struct option_group target_options, event_options, sampling_options, memory_options;
extern const struct option_group row_options, view_options, report_options, help_options;
extern const struct option_group config_options, metric_options;
extern const struct option_group name_options, source_options;
extern const struct option_group hiding_options, report_hiding_options;

/* For a command that has these options with other defaults. */
option_setter option_set_stacks, option_set_memory;
