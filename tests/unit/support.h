/* Seeded randomness, and rings that a test fills as the kernel would. */
#pragma once

#include "sample/ring_reader.h"

/* PMUTOP_SEED moves every property test to other cases. */
uint64_t seed_for(uint64_t round);
uint64_t random_below(uint64_t *state, uint64_t bound);

struct record {
    uint64_t words[1024];
    size_t count;
};

void record_begin(struct record *record, uint32_t type, uint16_t misc);
void record_word(struct record *record, uint64_t word);
void record_pair(struct record *record, int32_t first, int32_t second);
void record_text(struct record *record, const char *text);
const struct perf_event_header *record_header(const struct record *record);

enum { SAMPLE_ID = 7 };

/* In the layouts of fake_source(). `callers` may be NULL. */
void make_sample(struct record *record, int32_t pid, int32_t tid, uint64_t time, uint64_t ip,
                 uint64_t period, const uint64_t *callers, size_t depth);
void make_mapping(struct record *record, int32_t pid, uint64_t time, uint64_t start, uint64_t size,
                  uint64_t offset, const char *path);
void make_name(struct record *record, int32_t pid, int32_t tid, uint64_t time, const char *name,
               bool exec);
void make_task(struct record *record, uint32_t type, int32_t pid, int32_t tid, int32_t parent,
               uint64_t time);

void fake_ring(struct ring *ring, size_t size, uint64_t position);
void fake_ring_free(struct ring *ring);
/* False if there is no room. */
bool ring_write(struct ring *ring, const struct record *record);

/* A pipeline whose rings are those of the metadata and one event, each with a ring for every CPU.
 */
struct rig {
    struct modules modules;
    struct pipeline pipeline;
    struct ring_reader reader;
    struct sampled_event metadata, samples;
    struct perf_event_attr attr; /* of both */
    struct ring_set metadata_rings, sample_rings;
};

struct rig *rig_create(size_t cpus, size_t ring_bytes, bool stacks, size_t budget_bytes);
/* Lets the records with this id in the rings of samples be that event's. */
void rig_route(struct rig *rig, uint64_t id, struct sampled_event *sampled);
void rig_destroy(struct rig *rig);
