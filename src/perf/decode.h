/* The one decoder of perf records, for live rings and files alike.
 *
 * A record is aligned to 8 bytes and as long as its header says; nothing else about it is trusted.
 * What is decoded points into it. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "perf/sample.h"

/* The parts of an event's attributes that shape its records. */
struct layout {
    uint64_t sample_type, read_format, branch_type, user_registers;
    uint64_t period;  /* of a sample that carries none */
    bool has_trailer; /* sample_id_all */
    bool precise;
};

struct layout layout_of(const struct perf_event_attr *attr);

bool decode_any_sample(const struct layout *layout, const struct perf_event_header *record,
                       struct sample *sample);

/* The layout of most live samples is read in place. */
static inline bool decode_sample(const struct layout *layout,
                                 const struct perf_event_header *record, struct sample *sample)
{
    enum { ID = 1, IP, TID, TIME, PERIOD, CHAIN };
    const uint64_t usual = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD;
    const uint64_t optional = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_CALLCHAIN;
    size_t without_id = !(layout->sample_type & PERF_SAMPLE_IDENTIFIER);
    const uint64_t *words = (const void *)record;
    size_t count = record->size / sizeof *words + without_id;
    bool chained = layout->sample_type & PERF_SAMPLE_CALLCHAIN;
    if ((layout->sample_type & ~optional) != usual || count < (size_t)CHAIN + chained ||
        (chained && words[CHAIN - without_id] >= count - CHAIN))
        return decode_any_sample(layout, record, sample);
    sample->flags = record->misc;
    sample->part = PART_WHOLE;
    sample->mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    sample->precise = layout->precise || record->misc & PERF_RECORD_MISC_EXACT_IP;
    sample->id = without_id ? 0 : words[ID];
    sample->ip = words[IP - without_id];
    sample->pid = (int32_t)(uint32_t)words[TID - without_id];
    sample->tid = (int32_t)(uint32_t)(words[TID - without_id] >> 32);
    sample->time = words[TIME - without_id];
    sample->cpu = UINT32_MAX;
    sample->period = words[PERIOD - without_id];
    sample->chain_length = chained ? words[CHAIN - without_id] : 0;
    sample->chain = words + CHAIN - without_id + chained;
    sample->counters = sample->registers = NULL;
    sample->raw = NULL;
    sample->extras = 0;
    return true;
}

/* False for a record that is malformed, or of no use to us. */
bool decode_meta(const struct layout *layout, const struct perf_event_header *record,
                 struct meta *meta);

/* The user's part of a chain that ended in PERF_CONTEXT_USER_DEFERRED and this cookie. */
struct deferred_part {
    uint64_t cookie;
    int32_t tid; /* 0 if the record has none */
    const uint64_t *chain;
    size_t chain_length;
};

bool decode_deferred(const struct layout *layout, const struct perf_event_header *record,
                     struct deferred_part *part);
/* Of a READ record: its counters, as `read_format` lays them out; NULL if it is malformed. */
const uint64_t *decode_read(const struct layout *layout, const struct perf_event_header *record,
                            int32_t *tid);

/* An idle CPU has no tick to renew its allowance of samples, so it is throttled at any rate. */
static inline bool meta_throttles_work(const struct meta *throttle)
{
    return throttle->tid || !throttle->time;
}

/* The id of the event that a record came from, where the layout has one; else 0. */
uint64_t decode_event_id(const struct layout *layout, const struct perf_event_header *record);

/* How many words a counter takes in a group's `counters`, and how many come before the first. */
size_t read_format_entry_words(uint64_t read_format);
size_t read_format_time_words(uint64_t read_format);
