/* What a file that holds CPython says about it: a program, or libpython. Slow; any thread. */
#pragma once

#include "python/layout.h"
#include "symbolize/files/locate.h"
#include "symbolize/symtab.h"

struct address_spans {
    size_t count;
    struct address_span {
        uint64_t start, end;
    } items[8];
};

/* Its addresses are the linker's. A plain value. */
struct interpreter {
    unsigned minor; /* 0 if it is older than Python 3 */
    bool is_readable;
    struct python_layout layout;
    uint64_t runtime;
    struct segment text;
    struct address_spans code;      /* all that counts as the interpreter itself */
    struct address_spans evaluator; /* each of its frames runs Python's, up to an entry from C */
};

/* Whether the file is Python's by its name, and not a program that has Python built in. */
bool interpreter_has_its_name(const char *path);
/* False if the module has none. */
bool interpreter_read(const struct symbol_sources *sources, const struct module *module, pid_t pid,
                      struct interpreter *interpreter);

static inline bool spans_have(const struct address_spans *spans, uint64_t address)
{
    for (size_t i = 0; i < spans->count; i++)
        if (address >= spans->items[i].start && address < spans->items[i].end)
            return true;
    return false;
}
