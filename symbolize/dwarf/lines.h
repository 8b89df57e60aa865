/* Source lines and inlined calls, from one module's DWARF or Go's table. One thread at a time. */
#pragma once

#include "symbolize/dwarf/sections.h"
#include "symbolize/source_frame.h"

struct line_table;

/* Slow. NULL if the module has neither, or with the cause in `problem` if its DWARF is unusable. */
struct line_table *line_table_open(const struct symbol_sources *sources,
                                   const struct module *module, pid_t pid,
                                   enum dwarf_purpose purpose, struct error *problem);
void line_table_close(struct line_table *table);

/* Why some of its split units have lines but no inlined functions; or NULL. */
const char *line_table_split_problem(const struct line_table *table);

/* About how much memory it holds. Its share of the file's pages is not counted. */
size_t line_table_bytes(const struct line_table *table);
size_t line_table_unit_count(const struct line_table *table);
size_t line_table_file_bytes(const struct line_table *table);
/* Frees all that can be read again quickly; but for a table `in_use`, not a single unit. */
void line_table_shrink(struct line_table *table, bool in_use);
void line_table_drop_pages(const struct line_table *table);

/* For an offset in the file, innermost first. Returns how many there are: 0 if nothing is known.
 * The strings last until the next call for the table. */
size_t line_table_find(struct line_table *table, uint64_t offset,
                       struct source_frame frames[DEEPEST_INLINING]);
/* The name that LLVM has for the function around an address; NULL if another compiler made it, or
 * its lines cannot be counted from its first. It lasts until line_table_shrink(). */
const char *line_table_llvm_function(struct line_table *table, uint64_t address);
/* The entry of the function around an address, which lasts until line_table_shrink(). */
bool line_table_function(struct line_table *table, uint64_t address, Dwarf_Die *function);
