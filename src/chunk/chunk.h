/* A chunk: some seconds of samples, with every name that they need and no pointer. It is a few
 * tables of numbers, which doc/profile-file.md describes. A zeroed one is empty. One thread. */
#pragma once

#include "base/bytes.h"
#include "base/pool.h"

/* A field that is named after a table is a row of that table, plus one; 0 stands for none. A list
 * is a chain of rows, each of which names an earlier one. */
struct chunk_module {
    uint64_t serial, kind, path, name, function, number, build_id, problem;
};

struct chunk_function {
    uint64_t module, object, symbol, start, is_named, is_inlined, can_be_root, waits;
};

/* The last of a chain is the function that the others were inlined into. */
struct chunk_source {
    uint64_t function, file, line, first_line, outer;
};

struct chunk_location {
    uint64_t module, offset, source;
};

struct chunk_stack {
    uint64_t location, caller;
};

struct chunk_label {
    uint64_t name, number, text, stack, next;
};

struct chunk_task {
    uint64_t pid, tid, process_serial, thread_serial, comm, process_comm, label;
};

struct chunk_site {
    uint64_t event, task, location, label, is_kernel;
};

struct chunk_step {
    uint64_t begin_ns, length_ns, lost;
};

struct chunk_count {
    uint64_t step, site, samples, period;
};

/* The part of a count that had these callers. */
struct chunk_cell {
    uint64_t step, site, stack, samples, period;
};

/* The part of a count by function that fell on one instruction. Its offset in the file is the
 * distance plus the function's start, modulo 2^64. */
struct chunk_hit {
    uint64_t step, site, distance, samples;
};

struct chunk_value {
    uint64_t step, site, name, value;
};

struct chunk_cpu {
    uint64_t step, event, cpu, samples, period;
};

/* In the order of the file. */
enum chunk_table {
    CHUNK_MODULES,
    CHUNK_FUNCTIONS,
    CHUNK_SOURCES,
    CHUNK_LOCATIONS,
    CHUNK_STACKS,
    CHUNK_LABELS,
    CHUNK_TASKS,
    CHUNK_SITES,
    CHUNK_STEPS,
    CHUNK_COUNTS,
    CHUNK_CELLS,
    CHUNK_VALUES,
    CHUNK_CPUS,
    CHUNK_HITS,
    CHUNK_TABLE_COUNT
};

struct chunk_rows {
    ARRAY(uint64_t) numbers;
    size_t count;
    struct index index; /* of those that were interned */
};

struct chunk {
    struct pool texts;
    struct chunk_rows tables[CHUNK_TABLE_COUNT];
};

/* These give what a field holds. An empty text is none. */
uint64_t chunk_add_text(struct chunk *chunk, const char *text);
uint64_t chunk_append(struct chunk *chunk, enum chunk_table table, const void *row);
uint64_t chunk_intern(struct chunk *chunk, enum chunk_table table, const void *row);

/* And these take it. */
const char *chunk_text(const struct chunk *chunk, uint64_t field);
const void *chunk_row(const struct chunk *chunk, enum chunk_table table, uint64_t field);

#define CHUNK_EACH(type, row, chunk, table)                                                        \
    for (const struct type *row = (const struct type *)(chunk)->tables[table].numbers.items,       \
                           *row##_end = row ? row + (chunk)->tables[table].count : NULL;           \
         row != row##_end; row++)

/* In a list of labels; empty if it has none of that name. */
const char *chunk_label_text(const struct chunk *chunk, uint64_t field, const char *name);
/* Gives a location that has no module: one of enum frame_mark. */
uint64_t chunk_add_mark(struct chunk *chunk, uint64_t mark, const char *name);

/* Interns rows of one chunk in another, with all that they refer to. Events keep their numbers. It
 * starts with only the first two fields. */
struct chunk_copier {
    struct chunk *to;
    const struct chunk *from;
    uint32_t *fields[CHUNK_TABLE_COUNT + 1]; /* of the copies; the last is for the texts */
};

uint64_t chunk_copy_row(struct chunk_copier *copier, enum chunk_table table, uint64_t field);
void chunk_copier_free(struct chunk_copier *copier);

void chunk_encode(const struct chunk *chunk, struct bytes *out);
/* Into an empty chunk. If it succeeds, every field that names a row or an event names one. */
bool chunk_decode(struct chunk *chunk, const char *data, size_t size, size_t event_count);
void chunk_free(struct chunk *chunk);
