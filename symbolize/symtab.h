/* The sorted symbols of one module. Built by one thread, then only read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "symbolize/module.h"

/* Among symbols at one address, and names with equally few underscores, the highest wins. */
enum symbol_rank { RANK_UNNAMED, RANK_LABEL, RANK_LOCAL, RANK_WEAK, RANK_GLOBAL };

struct symbol {
    uint64_t start;
    uint32_t size;
    uint32_t name : 28; /* into `names` */
    uint32_t rank : 3;
    uint32_t open_ended : 1; /* `size` is only a bound: it ends where the next symbol starts */
};

struct segment {
    uint64_t offset, size, address;
};

/* Of JIT code. It holds up to the next one, or to the end of its symbol. */
struct line_row {
    uint64_t start;
    uint32_t file; /* into `names` */
    uint32_t line;
};

struct symtab {
    ARRAY(struct symbol) symbols;
    ARRAY(char) names;
    ARRAY(struct segment) segments; /* none where offsets are addresses */
    ARRAY(struct line_row) lines;
    struct build_id build_id;
    uint64_t source_stamp; /* of a source that can grow, as it was when read */
    uint64_t written_ns;   /* when a JIT map had last been written */
    char problem[400];     /* why names are missing, and the fix; or empty */
    bool is_partial;       /* of JIT code: it lacks what had no samples when it was read */
    bool is_from_llvm;     /* some of its code, by its .comment section */
    void *mapping;         /* of the file that a kept table lies in; else NULL */
    size_t mapped_bytes;
};

/* A kernel symbol's name may be followed by a tab and its "[module]". */
void symtab_add(struct symtab *table, struct symbol symbol, const char *name, size_t name_length);
void symtab_add_line(struct symtab *table, uint64_t start, const char *file, uint32_t line);
void symtab_finish(struct symtab *table);
/* Adds those of another's symbols that overlap none of its own. Both are finished. */
void symtab_fill_gaps(struct symtab *table, const struct symtab *other);
size_t symtab_bytes(const struct symtab *table);
void symtab_free(struct symtab *table);

/* The address that the linker gave to an offset in the file. */
uint64_t symtab_address(const struct symtab *table, uint64_t offset);
/* The other way round. */
uint64_t symtab_offset(const struct symtab *table, uint64_t address);
/* The symbol that covers an address, never merely the nearest; or NULL. */
const struct symbol *symtab_find(const struct symtab *table, uint64_t address);

/* NULL if its line is not known. */
const struct line_row *symtab_find_line(const struct symtab *table, uint64_t address);

/* Empty for a function whose extent is known but not its name. */
static inline const char *symtab_name(const struct symtab *table, const struct symbol *symbol)
{
    return symbol->name < table->names.count ? table->names.items + symbol->name : "";
}
