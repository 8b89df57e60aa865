#include "sample/kinds/wait.h"

#include "base/text.h"
#include "sample/pipeline.h"

void pipeline_add_wait(struct pipeline *pipeline, const struct sample *sample,
                       const struct wait *wait)
{
    struct sample_sink *sink = pipeline->setup.sink;
    struct description description = {wait->count, wait->time,
                                      .values.of[VALUE_LONGEST_NS] = wait->longest_ns,
                                      .interpreted = wait->interpreted};
    struct label_list *labels = &description.labels;
    struct sample waker = {.time = wait->time.end_ns,
                           .pid = wait->waker_pid,
                           .tid = wait->waker_tid,
                           .chain = wait->waker_chain,
                           .chain_length = wait->waker_chain_length};
    if (wait->interpreted_waker && !sink) /* a recording needs the files of the native form */
        waker = *wait->interpreted_waker;
    char name[COMM_SIZE];
    pipeline_settle(pipeline);
    text_copy_span(name, sizeof name, wait->waker_comm, strnlen(wait->waker_comm, COMM_SIZE));
    label_list_set(labels, LABEL_WAIT_KIND, wait->kind);
    label_list_set(labels, LABEL_WAIT_ENDING, wait->ending);
    label_list_set(labels, LABEL_WAKER_TID, (uint32_t)wait->waker_tid);
    label_list_set(labels, LABEL_WAKER_NAME, histogram_add_text(pipeline->histogram, name));
    if (waker.chain_length)
        label_list_set(labels, LABEL_WAKER_STACK,
                       histogram_add_chain(pipeline->histogram,
                                           tracker_origin(&pipeline->tracker, &waker), waker.chain,
                                           waker.chain_length));
    if (sink && sample->time >= sink->from_ns) {
        if (wait->interpreted_waker)
            pipeline_tell_interpreted(pipeline, wait->interpreted_waker);
        sink->wait(sink, wait);
    }
    pipeline_add_described(pipeline, sample, &description);
}
