/* Single samples as text, as `perf script` prints them. The reader's thread. */
#pragma once

#include <stdio.h>

#include "profile/sample_list.h"
#include "query/selection.h"
#include "report/recording/script_fields.h"
#include "report/recording/tracepoints.h"

struct script {
    struct script_fields fields;
    struct selection selection;
    uint64_t most_frames; /* 0 for all */
    bool hides_stacks, shows_ns, from_first_sample, shows_whole_paths;
    struct tracepoint_formats *formats; /* NULL without tracepoints */
};

/* Once the names are there: asks for the source lines that it will show. */
void script_ask_for_lines(const struct script *script, const struct sample_list *list);
/* It stops once a write has failed. */
void write_script(const struct script *script, const struct sample_list *list, FILE *out);
