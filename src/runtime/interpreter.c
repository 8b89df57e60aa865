#include "runtime/interpreter.h"

#include "base/text.h"

void interpreter_find_code(struct interpreter *interpreter, const struct symtab *functions,
                           const char *const *prefixes)
{
    enum { LARGEST_GAP = 256 * 1024 };
    struct address_spans *code = &interpreter->code;
    ARRAY_EACH(symbol, functions->symbols) {
        struct address_span *last = code->count ? &code->items[code->count - 1] : NULL;
        if (!text_starts_with_any(symtab_name(functions, symbol), prefixes))
            continue;
        if (last && symbol->start < last->end + LARGEST_GAP)
            last->end = symbol->start + symbol->size;
        else
            spans_add(code, symbol->start, symbol->size);
    }
    if (code->count)
        return;
    ARRAY_EACH(segment, functions->segments)
        spans_add(code, segment->address, segment->size);
}

void interpreter_find_evaluator(struct interpreter *interpreter, const struct symtab *functions,
                                const char *name)
{
    ARRAY_EACH(symbol, functions->symbols) {
        const char *own = symtab_name(functions, symbol);
        if (text_starts_with(own, name) && strchr(".", own[strlen(name)]))
            spans_add(&interpreter->evaluator, symbol->start, symbol->size);
    }
}
