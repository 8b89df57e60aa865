#include "symbolize/inferred/starts.h"

#include "symbolize/inferred/move.h"

/* The thread that unwinds has some tens of milliseconds to spare. */
enum { LARGEST_TEXT = 16 * 1024 * 1024, WINDOW = 8 };

/* Any byte is taken for an opcode. Few of the wrong ones lead to a place in the text. */
static uint64_t reference_on_x86(const struct text *text, size_t at)
{
    const uint8_t *code = text->bytes + at;
    if (code[0] == 0xe8) /* call */
        return at + 5 + (uint64_t)word_at(code + 1);
    if ((code[0] & 0xfb) == 0x48 && code[1] == 0x8d && (code[2] & 0xc7) == 5) /* lea N(%rip) */
        return at + 7 + (uint64_t)word_at(code + 3);
    bool is_at_fixed_address = text->address >= 0x400000;
    if (is_at_fixed_address && (code[0] & 0xf8) == 0xb8) /* mov $N */
        return (uint32_t)word_at(code + 1) - text->address;
    return UINT64_MAX;
}

/* `pages` has what adrp last put into each register. */
static uint64_t reference_on_arm64(const struct text *text, size_t at, uint64_t *pages)
{
    uint32_t word = (uint32_t)word_at(text->bytes + at);
    if (word >> 26 == 0x25) /* bl */
        return at + (uint64_t)move_on_arm64(text->bytes + at, 4).distance;
    if ((word & 0x9f000000) == 0x90000000) { /* adrp */
        int64_t distance = (int64_t)((int32_t)(word >> 5 << 13) / 2048) + (word >> 29 & 3);
        pages[word & 31] = ((text->address + at) / 4096 + (uint64_t)distance) * 4096;
    } else if ((word & 0xffc00000) == 0x91000000) { /* add */
        uint64_t page = pages[word >> 5 & 31];
        pages[word >> 5 & 31] = 0;
        return page ? page + (word >> 10 & 0xfff) - text->address : UINT64_MAX;
    }
    return UINT64_MAX;
}

static void read_text(struct starts *starts, const struct text *text)
{
    bool is_arm = text->architecture->has_link_register;
    uint64_t pages[REGISTER_COUNT] = {0};
    AUTO_FREE uint64_t *marks = memory_zeroed(text->size / 64 + 1, sizeof *marks);
    for (size_t at = 0; at + WINDOW <= text->size; at += is_arm ? 4 : 1) {
        uint64_t place = is_arm ? reference_on_arm64(text, at, pages) : reference_on_x86(text, at);
        if (place < text->size)
            marks[place / 64] |= UINT64_C(1) << place % 64;
    }
    for (uint32_t word = 0; word <= text->size / 64; word++)
        for (uint64_t left = marks[word]; left; left &= left - 1)
            ARRAY_PUSH(starts->places, 64 * word + (uint32_t)__builtin_ctzll(left));
}

size_t starts_find(struct starts *starts, const struct text *text, size_t place)
{
    if (!starts->of_text && text->size <= LARGEST_TEXT) {
        starts->of_text = text->bytes;
        read_text(starts, text);
    }
    size_t after = ARRAY_PARTITION(starts->places, start, *start <= place);
    return after && starts->of_text == text->bytes ? starts->places.items[after - 1] : SIZE_MAX;
}

void starts_free(struct starts *starts)
{
    ARRAY_FREE(starts->places);
}
