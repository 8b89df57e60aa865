/* Encodes the records of a perf.data that we make up ourselves. Any thread.
 *
 * Every event of ours has the same trailer (thread, time, CPU, identifier), and its place in the
 * file, plus one, as its only id. */
#pragma once

#include "base/bytes.h"
#include "perfdata/layout.h"
#include "sample/batch.h"

/* Returns what perf_record_end() needs to fill in the size. */
size_t encode_record_begin(struct bytes *out, uint32_t type, uint16_t misc);
void encode_record_end(struct bytes *out, size_t start);

/* With the sample's chain in place of the record's, and without its registers and stack. */
void encode_sample(struct bytes *out, uint16_t event, const struct layout *layout,
                   const struct perf_event_header *record, const struct sample *sample);
void encode_meta(struct bytes *out, const struct meta *meta);
/* Where the running kernel and its modules lie. */
void encode_kernel(struct bytes *out);
void encode_event_name(struct bytes *out, uint16_t event, const char *name);
void encode_lost(struct bytes *out, uint16_t event, uint64_t count);
void encode_turns(struct bytes *out, uint16_t event, uint64_t value, struct turns turns);
void encode_build_id(struct bytes *out, const struct module *module, const struct build_id *id);
