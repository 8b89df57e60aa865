#include "fuzz.h"

#include "symbolize/demangle.h"
#include "symbolize/jit/dump_symbols.h"

FUZZ
{
    CLEANUP(symtab_free) struct symtab table = {0};
    uint64_t sampled[] = {0x1000, 0x2000, 0x70000000};
    struct jit_selection selection = {size % 3 ? SIZE_MAX : 256,
                                      {{.items = sampled, .count = COUNT_OF(sampled)}}};
    jitdump_read_symbols(fuzz_file(data, size), &selection, &table);
    ARRAY_EACH(symbol, table.symbols) {
        const struct line_row *row = symtab_find_line(&table, symbol->start + symbol->size - 1);
        if (symtab_find(&table, symbol->start) != symbol || (row && row->file >= table.names.count))
            abort();
        free(demangle(symtab_name(&table, symbol), size % 2));
    }
    return 0;
}
