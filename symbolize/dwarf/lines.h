/* Source lines and inlined calls, from one module's DWARF. One thread at a time. */
#pragma once

#include "symbolize/files/locate.h"

/* The strings last as long as the table. */
struct source_frame {
    const char *function; /* the one inlined here, as its symbol would be; NULL for the outermost */
    const char *folder;   /* that the compiler ran in, if `file` is relative; else NULL */
    const char *file;     /* NULL if unknown */
    uint32_t line;
};

enum { DEEPEST_INLINING = 64 };

struct line_table;

/* Slow. NULL if the module has no DWARF. */
struct line_table *line_table_open(const struct symbol_sources *sources,
                                   const struct module *module, pid_t pid);
void line_table_close(struct line_table *table);

/* For an offset in the file, innermost first. Returns how many there are: 0 if nothing is known. */
size_t line_table_find(struct line_table *table, uint64_t offset,
                       struct source_frame frames[DEEPEST_INLINING]);
