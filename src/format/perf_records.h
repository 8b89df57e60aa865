/* Encodes the records of a perf.data that we make up ourselves. Any thread.
 *
 * Every event of ours has the same trailer (thread, time, CPU, identifier), and its place in the
 * file, plus one, as its only id. */
#pragma once

#include "format/bytes.h"
#include "format/perf_data.h"
#include "sample/batch.h"

/* Returns what perf_record_end() needs to fill in the size. */
size_t perf_record_begin(struct bytes *out, uint32_t type, uint16_t misc);
void perf_record_end(struct bytes *out, size_t start);

/* With the sample's chain in place of the record's, and without its registers and stack. */
void perf_record_sample(struct bytes *out, uint16_t event, const struct layout *layout,
                        const struct perf_event_header *record, const struct sample *sample);
void perf_record_meta(struct bytes *out, const struct meta *meta);
/* Where the running kernel and its modules lie. */
void perf_record_kernel(struct bytes *out);
void perf_record_event_name(struct bytes *out, uint16_t event, const char *name);
void perf_record_lost(struct bytes *out, uint16_t event, uint64_t count);
void perf_record_turns(struct bytes *out, uint16_t event, uint64_t value, struct turns turns);
void perf_record_build_id(struct bytes *out, const struct module *module,
                          const struct build_id *id);
