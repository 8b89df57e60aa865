/* What the pipeline makes of a sample's branch records. The pipeline's thread. */
#pragma once

#include "sample/pipeline.h"

/* Each entry becomes a sample of weight 1 where it branched from, in an event of its own. */
void branches_count(struct pipeline *pipeline, const struct sample *sample,
                    const struct sample_origin *origin, struct labels details);
/* For a record of calls, which takes the place of the user's part of the chain. */
void branches_make_chain(struct pipeline *pipeline, struct sample *sample);
