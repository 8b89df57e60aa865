/* Reads HotSpot's description of its own structures. The finder's own thread. */
#pragma once

#include "bpf/frames.h"
#include "bpf/runtimes/hotspot_record.h"
#include "runtime/file.h"
#include "runtime/interpreter.h"

enum { HOTSPOT_OLDEST_VERSION = 11, HOTSPOT_NEWEST_VERSION = 25 };

/* What naming needs besides the walker's layout. A field that a version lacks is 0. */
struct hotspot_facts {
    uint64_t heap_variable; /* the linker's address */
    uint16_t heap_collections, block_used, nmethod_state;
    uint16_t nmethod_method, nmethod_points, nmethod_points_end, nmethod_scopes, nmethod_metadata;
    uint16_t nmethod_immutable, blob_data, blob_mutable, blob_relocations;
    uint16_t point_bytes, point_offset, point_scope;
    uint16_t constant_flags, constant_words;
    uint16_t class_source, pool_source; /* one or the other */
    uint16_t symbol_length, symbol_text;
};

_Static_assert(sizeof(struct hotspot_facts) <= RUNTIME_FACT_WORDS * sizeof(uint64_t), "it fits");

bool hotspot_read_file(struct runtime_file *file, struct interpreter *interpreter);
