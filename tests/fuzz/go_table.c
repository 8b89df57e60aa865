#include "fuzz.h"

#include "symbolize/elf/golang.h"

FUZZ
{
    CLEANUP(symtab_free) struct symtab symbols = {0};
    struct golang_table table;
    uint64_t frame_size;
    if (!golang_parse(&table, data, size, 0x1000))
        return 0;
    golang_read_symbols(&table, &symbols);
    symtab_finish(&symbols);
    ARRAY_EACH(symbol, symbols.symbols)
        golang_frame_at(&table, symbol->start + symbol->size / 2, &frame_size);
    return 0;
}
