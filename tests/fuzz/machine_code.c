#include "fuzz.h"

#include "symbolize/inferred/starts.h"

FUZZ
{
    struct text text = {architecture_named(size % 2 ? "x86_64" : "aarch64"), data, size, 0x400000};
    CLEANUP(starts_free) struct starts starts = {0};
    for (size_t place = 0; place <= size; place += size / 8 + 1) {
        size_t start = starts_find(&starts, &text, place);
        bool after_call = text_follows_call(&text, place);
        struct rule onward = rule_by_return(&text, place, after_call);
        struct rule back = rule_by_start(&text, start == SIZE_MAX ? 0 : start, place, after_call);
        text_ends_signal(&text, place);
        if (onward.cfa_offset < 0 || back.cfa_offset < 0 ||
            text_function_size(&text, place) > size - place)
            abort();
    }
    return 0;
}
