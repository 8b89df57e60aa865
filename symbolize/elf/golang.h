/* The table of functions that every Go program keeps for its own tracebacks, even when stripped
 * (.gopclntab). Nothing in it is trusted. Any thread. */
#pragma once

#include <libelf.h>

#include "symbolize/source_frame.h"
#include "symbolize/symtab.h"

/* Points into the section's data. A zeroed one has no functions. */
struct golang_table {
    const uint8_t *data;
    size_t size;
    uint64_t address, count, text;
    uint64_t names, values, index, records; /* where its parts start */
    uint64_t units, files;                  /* likewise; 0 before Go 1.16 */
    const uint8_t *trees;                   /* of inlined calls, which lie elsewhere; or NULL */
    size_t trees_size;
    uint8_t quantum, entry_size;
    uint8_t flags_at; /* in a record, after its entry; 0 if this version has none */
};

bool golang_open(struct golang_table *table, Elf *elf);
/* `text` is where the code starts, for a table that does not say. */
bool golang_parse(struct golang_table *table, const uint8_t *data, size_t size, uint64_t text);
void golang_read_symbols(const struct golang_table *table, struct symtab *symbols);

/* Sets `trees`, for Go 1.18 and later. */
void golang_find_inlining(struct golang_table *table, Elf *elf);
/* Innermost first. Returns how many there are: 0 if nothing is known. */
size_t golang_source_at(const struct golang_table *table, uint64_t address,
                        struct source_frame frames[DEEPEST_INLINING]);

/* The name of the function that has an address, and its start. Empty if there is none. */
const char *golang_function_at(const struct golang_table *table, uint64_t address, uint64_t *start);

enum golang_frame {
    GOLANG_NONE,
    GOLANG_CALLED,
    GOLANG_SWITCHES, /* to another stack, so that only the frame pointer leads to its callers */
    GOLANG_ROOT,
};

/* For GOLANG_CALLED, gives how far the function has moved the stack pointer by then. */
enum golang_frame golang_frame_at(const struct golang_table *table, uint64_t address,
                                  uint64_t *frame_size);
