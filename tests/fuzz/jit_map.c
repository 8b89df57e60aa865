#include "fuzz.h"

#include "symbolize/demangle.h"
#include "symbolize/jit/jit.h"

FUZZ
{
    AUTO_FCLOSE FILE *map = fdopen(fuzz_file(data, size), "r");
    CLEANUP(symtab_free) struct symtab table = {0};
    jit_parse(map, &table);
    ARRAY_EACH(symbol, table.symbols) {
        if (symtab_find(&table, symbol->start) != symbol)
            abort();
        free(shorten_name(symtab_name(&table, symbol), size % 64));
    }
    return 0;
}
