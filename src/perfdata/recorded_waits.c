#include "perfdata/recorded_waits.h"

#include "base/text.h"
#include "perfdata/encode.h"

/* The waker's chain follows it. */
struct stored_wait {
    uint32_t kind, ending;
    uint64_t begin_ns, end_ns, count, longest_ns;
    int32_t waker_pid, waker_tid;
    char waker_comm[COMM_SIZE];
};

enum { CHAIN_AT = UPDATE_CONTENTS + sizeof(struct stored_wait) / sizeof(uint64_t) };

void recorded_wait_encode(struct bytes *out, const struct wait *wait)
{
    struct stored_wait stored = {wait->kind,        wait->ending,    wait->time.begin_ns,
                                 wait->time.end_ns, wait->count,     wait->longest_ns,
                                 wait->waker_pid,   wait->waker_tid, ""};
    size_t start = encode_update_begin(out, UPDATE_WAIT);
    memcpy(stored.waker_comm, wait->waker_comm, COMM_SIZE);
    bytes_add(out, &stored, sizeof stored);
    bytes_add(out, wait->waker_chain, wait->waker_chain_length * sizeof(uint64_t));
    encode_record_end(out, start);
}

bool recorded_wait_take(struct recorded_wait *recorded, const struct perf_event_header *record)
{
    const uint64_t *words = (const void *)record;
    size_t count = record->size / sizeof *words;
    if (record->type != RECORD_EVENT_UPDATE || count < CHAIN_AT ||
        words[UPDATE_TYPE] != UPDATE_WAIT)
        return false;
    const struct stored_wait *stored = (const void *)(words + UPDATE_CONTENTS);
    uint64_t end_ns = MIN(stored->end_ns, UINT64_MAX - 1);
    recorded->waker_chain.count = 0;
    ARRAY_APPEND(recorded->waker_chain, words + CHAIN_AT, count - CHAIN_AT);
    recorded->wait = (struct wait){
        stored->kind && stored->kind < WAIT_KIND_COUNT ? (enum wait_kind)stored->kind : WAIT_OTHER,
        stored->ending < WAIT_ENDING_COUNT ? (enum wait_ending)stored->ending : ENDED_UNSEEN,
        {MIN(stored->begin_ns, end_ns), end_ns},
        stored->count,
        stored->longest_ns,
        stored->waker_pid,
        stored->waker_tid,
        "",
        recorded->waker_chain.items,
        recorded->waker_chain.count,
        NULL,
        NULL};
    text_copy_span(recorded->wait.waker_comm, COMM_SIZE, stored->waker_comm,
                   strnlen(stored->waker_comm, COMM_SIZE));
    return true;
}

void recorded_wait_begin(struct recorded_wait *recorded, struct named_frames *named)
{
    struct sample waker = {.time = recorded->wait.time.end_ns};
    recorded->is_pending = true;
    if (!named_frames_apply(named, &waker))
        return;
    recorded->waker_chain.count = 0;
    ARRAY_APPEND(recorded->waker_chain, waker.chain, waker.chain_length);
    recorded->wait.waker_chain = recorded->waker_chain.items;
    recorded->wait.waker_chain_length = recorded->waker_chain.count;
}

bool recorded_wait_add(const struct recorded_wait *recorded, const struct sample *sample,
                       const struct time_spec *times, struct pipeline *pipeline)
{
    const struct wait *whole = &recorded->wait;
    uint64_t length_ns = time_range_length_ns(whole->time);
    bool is_added = !times->count;
    if (is_added)
        pipeline_add_wait(pipeline, sample, whole);
    for (size_t i = 0; length_ns && i < times->count; i++) {
        struct wait wait = *whole;
        struct sample part = *sample;
        wait.time = time_range_overlap(whole->time, times->ranges[i]);
        double share = (double)time_range_length_ns(wait.time) / (double)length_ns;
        if (share < 1) {
            part.period = (uint64_t)((double)sample->period * share);
            wait.count = (uint64_t)((double)wait.count * share) +
                         (wait.count && wait.time.end_ns == whole->time.end_ns);
        }
        if (share > 0)
            pipeline_add_wait(pipeline, &part, &wait);
        is_added |= share > 0;
    }
    return is_added;
}

void recorded_wait_free(struct recorded_wait *recorded)
{
    ARRAY_FREE(recorded->waker_chain);
}
