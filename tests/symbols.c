/* Prints the symbol table that pmutop builds for a file, as "address size name": symbols FILE */
#include "base/file.h"
#include "symbolize/elf/object.h"

int main(int argc, char **argv)
{
    const char *path = argc > 1 ? argv[1] : "";
    const struct module module = {.identity.kind = MODULE_FILE, .path = path, .name = path};
    struct error error;
    struct object *object =
        object_open(file_open_regular("%s", path), &(struct symbol_sources){0}, &module, 0, &error);
    if (!object) {
        fprintf(stderr, "%s\n", error.cause);
        return 1;
    }
    CLEANUP(symtab_free) struct symtab table = {0};
    object_read_symbols(object, &table);
    ARRAY_EACH(symbol, table.symbols)
        printf("%jx %x %s\n", (uintmax_t)symbol->start, symbol->size, symtab_name(&table, symbol));
    object_close(object);
    return 0;
}
