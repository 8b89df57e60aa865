/* An annotated function as text: its source lines, and then its instructions. The reader's thread.
 */
#pragma once

#include <stdio.h>

#include "query/annotation.h"

struct listing_style {
    bool hides_source;
    bool ranks_lines;                 /* first, from the hottest down */
    bool shows_samples, shows_period; /* in place of shares */
};

void write_listing(const struct annotation *annotation, struct profile *profile,
                   const struct query *query, struct listing_style style, FILE *out);
