/* What the hardware says of one access to memory. Recordings hold the kernel's word for it, which
 * has an older and a newer way to name the level. Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct data_source {
    uint8_t level; /* 0 if unknown */
    bool is_store;
    bool was_modified; /* the line came from another core, which had written to it */
};

struct data_source data_source_of(uint64_t word);
/* As a label's value. A saved profile has these numbers, so a level never changes its own. */
uint64_t data_source_pack(struct data_source source);
struct data_source data_source_unpack(uint64_t value);
const char *data_level_name(uint8_t level);
