/* perf's options that we do not act on. One that makes no difference here is accepted, and one that
 * would is refused with the nearest thing. A command lists these after its own, which so win. */
#pragma once

#include "cli/option.h"

/* For the commands that sample, and for those that name code. */
extern const struct option_group perf_sampling_options, perf_reading_options;

extern const struct option_group perf_top_options, perf_record_options, perf_report_options,
    perf_script_options, perf_annotate_options, perf_diff_options, perf_contents_options,
    perf_stat_options, perf_list_options;

/* For a command of perf's that we lack: what answers the same question. Else NULL. */
const char *perf_command_substitute(const char *name);
