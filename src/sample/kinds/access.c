#include "sample/kinds/access.h"

#include "maps/data_space.h"
#include "perf/data_source.h"

void access_add_labels(struct pipeline *pipeline, const struct sample *sample,
                       const struct sample_origin *origin, struct label_list *labels)
{
    if (sample->extras & HAS_ADDRESS) {
        struct frame data = data_space_find(origin, sample->address, sample->time);
        label_list_set(labels, LABEL_DATA_ADDRESS, sample->address);
        if (data.module)
            label_list_set(labels, LABEL_DATA_PLACE,
                           histogram_add_frame(pipeline->histogram, data, origin->pid));
    }
    if (sample->extras & HAS_SOURCE)
        label_list_set(labels, LABEL_DATA_SOURCE, data_source_pack(data_source_of(sample->source)));
}
