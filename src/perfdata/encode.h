/* Encodes the records of a perf.data that we make up ourselves. Any thread.
 *
 * Every event of ours has the same trailer (thread, time, CPU, identifier), and its place in the
 * file, plus one, as its only id. */
#pragma once

#include "base/bytes.h"
#include "perf/sample.h"
#include "perf/scaling.h"
#include "perfdata/layout.h"

/* Returns what perf_record_end() needs to fill in the size. */
size_t encode_record_begin(struct bytes *out, uint32_t type, uint16_t misc);
void encode_record_end(struct bytes *out, size_t start);

/* What only pmutop reads is in updates of an event, of types that perf does not know and passes
 * over: "pmutop", and a number. Their own words begin at UPDATE_CONTENTS. */
#define UPDATE_NAME UINT64_C(0x0100706f74756d70)
#define UPDATE_SAMPLE UINT64_C(0x0200706f74756d70)
#define UPDATE_WAIT UINT64_C(0x0300706f74756d70)
#define UPDATE_MAP UINT64_C(0x0400706f74756d70)
#define UPDATE_CGROUP UINT64_C(0x1000706f74756d70)
/* The id of a run of --switch-output, and the number of this part of it, from 1. */
#define UPDATE_PART UINT64_C(0x0500706f74756d70)
enum { UPDATE_TYPE = 1, UPDATE_CONTENTS = 3 };

size_t encode_update_begin(struct bytes *out, uint64_t type);

/* Always with its identifier, IP, thread, time and CPU; and with the period, chain and raw data if
 * `sample_type` has them. */
void encode_sample(struct bytes *out, uint64_t sample_type, const struct sample *sample);
void encode_meta(struct bytes *out, const struct meta *meta);
/* Where the running kernel and its modules lie. */
void encode_kernel(struct bytes *out);
void encode_event_name(struct bytes *out, uint16_t event, const char *name);
void encode_part(struct bytes *out, uint64_t run_id, uint64_t number);
void encode_lost(struct bytes *out, uint16_t event, uint64_t count);
#define OWN_READ_FORMAT                                                                            \
    (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID)
void encode_turns(struct bytes *out, uint16_t event, uint64_t value, struct turns turns);
void encode_build_id(struct bytes *out, const char *path, bool kernel, const struct build_id *id);
