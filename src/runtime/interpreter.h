/* What a program or a library says about the interpreter that it holds. */
#pragma once

#include "bpf/frames.h"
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
    enum walker walker;
    unsigned version; /* as its runtime counts them */
    bool is_readable;
    uint64_t layout[RUNTIME_LAYOUT_WORDS];
    uint64_t root;
    struct segment text;
    struct address_spans code;      /* all that counts as the interpreter itself */
    struct address_spans evaluator; /* each of its frames runs the runtime's, up to an entry */
};

static inline bool spans_have(const struct address_spans *spans, uint64_t address)
{
    for (size_t i = 0; i < spans->count; i++)
        if (address >= spans->items[i].start && address < spans->items[i].end)
            return true;
    return false;
}
