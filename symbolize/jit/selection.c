#include "symbolize/jit/selection.h"

bool jit_is_sampled(const struct jit_selection *selection, uint64_t start, uint64_t size)
{
    size_t next = ARRAY_PARTITION(selection->sampled.list, place, *place < start);
    return next < selection->sampled.list.count &&
           selection->sampled.list.items[next] - start < size;
}

static int oldest_first(const void *left, const void *right)
{
    return COMPARE(((const struct symbol *)left)->name, ((const struct symbol *)right)->name);
}

void jit_pack_names(struct symtab *table)
{
    CLEANUP(symtab_free) struct symtab packed = {0};
    ARRAY_SORT(table->symbols, oldest_first);
    ARRAY_EACH(symbol, table->symbols) {
        const char *name = symtab_name(table, symbol);
        symtab_add(&packed, *symbol, name, strlen(name));
    }
    ARRAY_EACH(row, table->lines)
        symtab_add_line(&packed, row->start, table->names.items + row->file, row->line);
    table->symbols.count = table->lines.count = 0;
    ARRAY_APPEND(table->symbols, packed.symbols.items, packed.symbols.count);
    ARRAY_FREE(table->lines);
    ARRAY_APPEND(table->lines, packed.lines.items, packed.lines.count);
    ARRAY_FREE(table->names);
    ARRAY_APPEND(table->names, packed.names.items, packed.names.count);
}

void jit_keep_sampled(struct symtab *table, const struct jit_selection *selection)
{
    size_t kept = 0;
    ARRAY_EACH(symbol, table->symbols) {
        if (jit_is_sampled(selection, symbol->start, symbol->size))
            table->symbols.items[kept++] = *symbol;
    }
    table->symbols.count = kept;
    kept = 0;
    ARRAY_EACH(row, table->lines) {
        if (symtab_find(table, row->start))
            table->lines.items[kept++] = *row;
    }
    table->lines.count = kept;
    table->is_partial = true;
    jit_pack_names(table);
    symtab_finish(table);
}

size_t jit_table_bytes(const struct symtab *table)
{
    return table->symbols.count * sizeof(struct symbol) + table->names.count +
           table->lines.count * sizeof(struct line_row);
}
