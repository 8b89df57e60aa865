/* The records of a jitdump file, in which a runtime logs the code that it makes and moves. The file
 * may still be growing, and nothing in it is trusted. One thread.
 *
 * An address can have several owners in turn. The first is known by the address itself, so it can
 * be named long after its samples. Each later one has a *place*: the address with a number on top.
 */
#pragma once

#include "base/table.h"
#include "perf/sample.h"
#include "symbolize/files/locate.h"

enum { JIT_ADDRESS_BITS = 48 };

static inline uint64_t jit_address_of(uint64_t place)
{
    return place & ((UINT64_C(1) << JIT_ADDRESS_BITS) - 1);
}

struct jitdump_record {
    enum { JITDUMP_LOAD, JITDUMP_MOVE, JITDUMP_LINES } kind;
    uint64_t time_ns; /* 0 if it is on another clock than the samples */
    uint64_t place, size;
    uint64_t index; /* a move has that of its load */
    /* The name of a load, or the entries of lines. Either ends in a zero beyond its size. */
    const char *contents;
    size_t contents_size;
};

/* A bit for every 16 bytes of 64 KiB, set where there has been code. */
struct used_addresses {
    uint64_t key;
    uint64_t bits[64];
};

struct jitdump {
    FILE *file;
    uint64_t offset, size; /* of the next record, and of the file as it was last seen */
    bool is_damaged;
    bool is_buffered; /* the stream has been read since it was last flushed */
    bool has_own_clock;
    uint32_t line_bias; /* that its writer has added to the addresses of lines */
    uint64_t reuses;
    TABLE(struct used_addresses) used;
    ARRAY(char) contents;
};

/* Whether a mapping is the one by which a runtime announces its file. */
bool jitdump_is_announced_by(const struct meta *mapping);
/* The module to find that file by. The caller frees it. */
const struct module *jitdump_module(const struct meta *mapping);

/* Takes the descriptor, which may be -1. */
void jitdump_open(struct jitdump *dump, int file);
void jitdump_close(struct jitdump *dump);
/* False where the file ends for now. Lines come only `with_contents`, and so do names. */
bool jitdump_next(struct jitdump *dump, bool with_contents, struct jitdump_record *record);
