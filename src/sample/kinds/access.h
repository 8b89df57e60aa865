/* What the pipeline makes of the data that a sample touched. The pipeline's thread. */
#pragma once

#include "sample/pipeline.h"

void access_add_labels(struct pipeline *pipeline, const struct sample *sample,
                       const struct sample_origin *origin, struct label_list *labels);
