#include "profile/names.h"

#include <inttypes.h>

#include "base/text.h"
#include "symbolize/demangle.h"

bool names_open(struct names *names, const struct symbol_sources *sources, struct error *error)
{
    *names = (struct names){.symbolizer = symbolizer_open(sources, error)};
    return names->symbolizer != NULL;
}

void names_close(struct names *names)
{
    symbolizer_close(names->symbolizer);
    pool_free(&names->strings);
    TABLE_FREE(names->functions);
    ARRAY_FREE(names->incomplete);
}

bool names_update(struct names *names)
{
    bool changed = symbolizer_collect(names->symbolizer);
    ARRAY_EACH(module, names->incomplete)
        symbolizer_missed(names->symbolizer, *module);
    return changed;
}

void names_wait(struct names *names)
{
    symbolizer_wait(names->symbolizer);
}

static bool is_idle_routine(const char *symbol)
{
    static const char *const marks[] = {"idle", "safe_halt", "mwait", "tick_nohz_"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(symbol, marks[i]))
            return true;
    return false;
}

static uint32_t intern_function(struct names *names, const struct module *module,
                                const char *object, const char *symbol, uint64_t start, bool named)
{
    struct function_key key = {pool_intern_string(&names->strings, object),
                               pool_intern_string(&names->strings, symbol), start};
    uint32_t id = TABLE_INTERN(names->functions, &key);
    struct function *function = &names->functions.items[id];
    function->module = module;
    function->named = named;
    function->waits = module && module_is_kernel(module) && (!named || is_idle_routine(symbol));
    return id;
}

static uint32_t named_function(struct names *names, const struct module *module, const char *name,
                               uint64_t start)
{
    const char *tab = module_is_kernel(module) ? strchr(name, '\t') : NULL;
    if (!tab)
        return intern_function(names, module, module->name, name, start, true);
    char symbol[512];
    text_copy_span(symbol, sizeof symbol, name, (size_t)(tab - name));
    return intern_function(names, module, tab + 1, symbol, start, true);
}

static void note_incomplete(struct names *names, const struct module *module)
{
    if (module->identity.kind != MODULE_KERNEL)
        return;
    ARRAY_EACH(known, names->incomplete) {
        if (*known == module)
            return;
    }
    ARRAY_PUSH(names->incomplete, module);
}

static uint32_t look_up(struct names *names, struct frame frame, const struct symtab *table)
{
    const struct module *module = frame.module;
    if (!table)
        return intern_function(names, module, module->name, "[loading]", 0, false);
    uint64_t address = symtab_address(table, frame.offset);
    const struct symbol *symbol = symtab_find(table, address);
    if (symbol && *symtab_name(table, symbol))
        return named_function(names, module, symtab_name(table, symbol), symbol->start);
    note_incomplete(names, module);
    /* An address in a file can be looked up later; any other would only scatter the rows. */
    char name[32] = "[unknown]";
    if (symbol)
        text_format(name, sizeof name, "fn@0x%" PRIx64, symbol->start);
    else if (module->identity.kind == MODULE_FILE || module->identity.kind == MODULE_VDSO)
        text_format(name, sizeof name, "0x%" PRIx64, address);
    return intern_function(names, module, module->name, name, 0, false);
}

uint32_t names_resolve(struct names *names, struct location *location)
{
    uint32_t edition = 0;
    const struct symtab *table =
        location->key.module ? symbolizer_table(names->symbolizer, location->key.module, &edition)
                             : NULL;
    if (location->edition == edition + 1)
        return location->function;
    location->edition = edition + 1;
    const char *mark = location->key.offset == LOCATION_OVERFLOW ? "[overflow]" : "[truncated]";
    location->function = location->key.module ? look_up(names, location->key, table)
                                              : intern_function(names, NULL, mark, mark, 0, false);
    return location->function;
}

const char *names_symbol(struct names *names, uint32_t function)
{
    struct function *entry = &names->functions.items[function];
    if (!entry->shown) {
        AUTO_FREE char *plain = demangle(pool_string(&names->strings, entry->key.symbol), false);
        entry->shown = pool_intern_string(&names->strings, plain) + 1;
    }
    return pool_string(&names->strings, entry->shown - 1);
}

const char *names_object(const struct names *names, uint32_t function)
{
    return pool_string(&names->strings, names->functions.items[function].key.object);
}

char *names_whole_symbol(const struct names *names, uint32_t function)
{
    return demangle(pool_string(&names->strings, names->functions.items[function].key.symbol),
                    true);
}

const char *names_problem(const struct names *names, uint32_t function)
{
    const struct function *entry = &names->functions.items[function];
    uint32_t edition;
    if (entry->named || !entry->module)
        return NULL;
    const struct symtab *table = symbolizer_table(names->symbolizer, entry->module, &edition);
    return table && table->problem[0] ? table->problem : NULL;
}
