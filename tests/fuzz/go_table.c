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
    table.trees = data + size / 2;
    table.trees_size = size - size / 2;
    ARRAY_EACH(symbol, symbols.symbols) {
        struct source_frame frames[DEEPEST_INLINING];
        uint64_t address = symbol->start + symbol->size / 2;
        golang_frame_at(&table, address, &frame_size);
        for (size_t i = golang_source_at(&table, address, frames); i-- > 0;)
            if ((frames[i].file && strlen(frames[i].file) >= size) ||
                (frames[i].function && strlen(frames[i].function) >= size))
                abort();
    }
    return 0;
}
