#include "support.h"

#include <stdio.h>

_Noreturn void memory_exhausted(void)
{
    fputs("out of memory\n", stderr);
    abort();
}

uint64_t seed_for(uint64_t round)
{
    const char *text = getenv("PMUTOP_SEED");
    return ((text ? strtoull(text, NULL, 10) : 0) << 20) + round + 1;
}

uint64_t random_below(uint64_t *state, uint64_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return ((*state >> 32) ^ (*state >> 13 << 32)) % bound;
}

static void set_size(struct record *record)
{
    record->words[0] = (record->words[0] & 0xffffffffffff) | (uint64_t)record->count * 8 << 48;
}

void record_begin(struct record *record, uint32_t type, uint16_t misc)
{
    record->words[0] = type | (uint64_t)misc << 32;
    record->count = 1;
    set_size(record);
}

void record_word(struct record *record, uint64_t word)
{
    record->words[record->count++] = word;
    set_size(record);
}

void record_pair(struct record *record, int32_t first, int32_t second)
{
    record_word(record, (uint32_t)first | (uint64_t)(uint32_t)second << 32);
}

void record_text(struct record *record, const char *text)
{
    size_t size = strlen(text) + 1;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, text + at, MIN(size - at, 8));
        record_word(record, word);
    }
}

const struct perf_event_header *record_header(const struct record *record)
{
    return (const void *)record->words;
}

void make_sample(struct record *record, int32_t pid, int32_t tid, uint64_t time, uint64_t ip,
                 uint64_t period, const uint64_t *callers, size_t depth)
{
    record_begin(record, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    record_word(record, SAMPLE_ID);
    record_word(record, ip);
    record_pair(record, pid, tid);
    record_word(record, time);
    record_word(record, period);
    if (!callers)
        return;
    record_word(record, depth + 2);
    record_word(record, (uint64_t)PERF_CONTEXT_USER);
    record_word(record, ip);
    for (size_t i = 0; i < depth; i++)
        record_word(record, callers[i]);
}

static void add_trailer(struct record *record, int32_t pid, int32_t tid, uint64_t time)
{
    record_pair(record, pid, tid);
    record_word(record, time);
}

void make_mapping(struct record *record, int32_t pid, uint64_t time, uint64_t start, uint64_t size,
                  uint64_t offset, const char *path)
{
    record_begin(record, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);
    record_pair(record, pid, pid);
    record_word(record, start);
    record_word(record, size);
    record_word(record, offset);
    record_pair(record, 0, 0);
    record_word(record, 0);
    record_word(record, 0);
    record_pair(record, 5, 2);
    record_text(record, path);
    add_trailer(record, pid, pid, time);
}

void make_name(struct record *record, int32_t pid, int32_t tid, uint64_t time, const char *name,
               bool exec)
{
    record_begin(record, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
    record_pair(record, pid, tid);
    record_text(record, name);
    add_trailer(record, pid, tid, time);
}

void make_task(struct record *record, uint32_t type, int32_t pid, int32_t tid, int32_t parent,
               uint64_t time)
{
    record_begin(record, type, 0);
    record_pair(record, pid, parent);
    record_pair(record, tid, parent);
    record_word(record, time);
    add_trailer(record, parent, parent, time);
}

void fake_ring(struct ring *ring, size_t size, uint64_t position)
{
    *ring = (struct ring){.control = memory_zeroed(1, sizeof *ring->control),
                          .data = memory_zeroed(1, size),
                          .size = size,
                          .head = position,
                          .tail = position};
    ring->control->data_head = ring->control->data_tail = position;
}

void fake_ring_free(struct ring *ring)
{
    free(ring->control);
    free((void *)ring->data);
}

bool ring_write(struct ring *ring, const struct record *record)
{
    uint64_t head = ring->control->data_head;
    if (head - __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE) + record->count * 8 >
        ring->size)
        return false;
    for (size_t i = 0; i < record->count; i++, head += 8)
        memcpy((char *)ring->data + head % ring->size, &record->words[i], 8);
    __atomic_store_n(&ring->control->data_head, head, __ATOMIC_RELEASE);
    return true;
}

static void fake_event(struct rig *rig, struct sampled_event *sampled, struct ring_set *set,
                       size_t cpus, size_t ring_bytes)
{
    sampled->layout.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    sampled->layout.has_trailer = true;
    sampled->attrs = &rig->attr;
    ARRAY_PUSH(set->events, sampled);
    ARRAY_EXTEND(set->rings, cpus);
    for (size_t cpu = 0; cpu < cpus; cpu++) {
        set->rings.items[cpu].owner = (int)cpu;
        fake_ring(&set->rings.items[cpu].ring, ring_bytes, 0);
    }
    ARRAY_PUSH(rig->reader.sets, set);
}

struct rig *rig_create(size_t cpus, size_t ring_bytes, bool stacks, size_t budget_bytes)
{
    struct rig *rig = memory_zeroed(1, sizeof *rig);
    pipeline_open(&rig->pipeline,
                  &(struct pipeline_setup){.modules = &rig->modules,
                                           .sources.budget.histogram_bytes = budget_bytes});
    ring_reader_open(&rig->reader, &rig->pipeline);
    rig->metadata.metadata = true;
    rig->samples.layout.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD |
                                      (stacks ? PERF_SAMPLE_CALLCHAIN : 0);
    fake_event(rig, &rig->metadata, &rig->metadata_rings, cpus, MIN(ring_bytes, 65536));
    fake_event(rig, &rig->samples, &rig->sample_rings, cpus, ring_bytes);
    return rig;
}

void rig_route(struct rig *rig, uint64_t id, struct sampled_event *sampled)
{
    uint32_t added = TABLE_ADD(rig->sample_rings.routes, &id);
    rig->sample_rings.routes.items[added].sampled = sampled;
}

void rig_destroy(struct rig *rig)
{
    ARRAY_EACH(set, rig->reader.sets) {
        ARRAY_EACH(owned, (*set)->rings)
            fake_ring_free(&owned->ring);
        ARRAY_FREE((*set)->rings);
        ARRAY_FREE((*set)->events);
        TABLE_FREE((*set)->routes);
    }
    ring_reader_close(&rig->reader);
    pipeline_close(&rig->pipeline);
    modules_free(&rig->modules);
    free(rig);
}
