#include "fuzz.h"

#include "symbolize/demangle.h"
#include "symbolize/jit/jit.h"

FUZZ
{
    AUTO_FCLOSE FILE *map = fdopen(fuzz_file(data, size), "r");
    CLEANUP(symtab_free) struct symtab table = {0};
    uint64_t sampled[] = {0x1000, 0x2000, 0x70000000};
    struct jit_selection selection = {size % 3 ? SIZE_MAX : 256,
                                      {{.items = sampled, .count = COUNT_OF(sampled)}}};
    jit_parse(map, &selection, &table);
    ARRAY_EACH(symbol, table.symbols) {
        if (symtab_find(&table, symbol->start) != symbol)
            abort();
        free(shorten_name(symtab_name(&table, symbol), size % 64));
    }
    return 0;
}
