/* What a program or a library says about the interpreter that it holds. */
#pragma once

#include "bpf/frames.h"
#include "symbolize/symtab.h"

enum { RUNTIME_FACT_WORDS = 48 };

struct address_spans {
    size_t count;
    struct address_span {
        uint64_t start, end;
    } items[8];
};

/* Its addresses are the linker's. A plain value. */
struct interpreter {
    enum walker walker;
    struct segment text;

    /* Its runtime fills in the rest. */
    unsigned version; /* as its runtime counts them */
    bool is_readable;
    bool has_own_jit; /* it may compile to anonymous memory, which then counts as its code */
    uint64_t root;
    uint64_t layout[RUNTIME_LAYOUT_WORDS]; /* for its walker */
    uint64_t facts[RUNTIME_FACT_WORDS];    /* for naming */
    struct address_spans code;             /* all that counts as the interpreter itself */
    struct address_spans evaluator; /* each of its frames runs the runtime's, up to an entry */
};

/* What finds no room is left out. */
static inline void spans_add(struct address_spans *spans, uint64_t start, uint64_t size)
{
    if (spans->count < COUNT_OF(spans->items))
        spans->items[spans->count++] = (struct address_span){start, start + size};
}

static inline bool spans_have(const struct address_spans *spans, uint64_t address)
{
    for (size_t i = 0; i < spans->count; i++)
        if (address >= spans->items[i].start && address < spans->items[i].end)
            return true;
    return false;
}

/* In a program that has it built in, its code is where functions with such `prefixes` lie close
 * together. With NULL, it is the whole file. */
void interpreter_find_code(struct interpreter *interpreter, const struct symtab *functions,
                           const char *const *prefixes);
/* With the parts that the compiler has split off. */
void interpreter_find_evaluator(struct interpreter *interpreter, const struct symtab *functions,
                                const char *name);
