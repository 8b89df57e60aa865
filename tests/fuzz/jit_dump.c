#include "fuzz.h"

#include "symbolize/demangle.h"
#include "symbolize/jit/dump_symbols.h"

FUZZ
{
    CLEANUP(symtab_free) struct symtab table = {0};
    jitdump_read_symbols(fuzz_file(data, size), &table);
    ARRAY_EACH(symbol, table.symbols) {
        const struct line_row *row = symtab_find_line(&table, symbol->start + symbol->size - 1);
        if (symtab_find(&table, symbol->start) != symbol || (row && row->file >= table.names.count))
            abort();
        free(demangle(symtab_name(&table, symbol), size % 2));
    }
    return 0;
}
