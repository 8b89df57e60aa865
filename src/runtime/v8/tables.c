#include "runtime/v8/tables.h"

#include <string.h>

#include "base/memory.h"

/* Beyond its end it gives zeros. */
struct cursor {
    struct v8_bytes bytes;
    size_t at;
};

static bool has_more(const struct cursor *cursor)
{
    return cursor->at < cursor->bytes.size;
}

static uint8_t next_byte(struct cursor *cursor)
{
    return has_more(cursor) ? cursor->bytes.data[cursor->at++] : 0;
}

static uint32_t next_fixed(struct cursor *cursor, unsigned size)
{
    uint64_t number = 0;
    for (unsigned i = 0; i < size; i++)
        number |= (uint64_t)next_byte(cursor) << 8 * i;
    return (uint32_t)number;
}

static uint64_t next_number(struct cursor *cursor)
{
    uint64_t number = 0;
    uint8_t byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
        byte = next_byte(cursor);
        number |= (uint64_t)(byte & 0x7f) << shift;
    }
    return number;
}

struct v8_position v8_position_unpack(uint64_t packed)
{
    bool is_in_builtin = packed & 1;
    return (struct v8_position){is_in_builtin ? -1 : (int32_t)(packed >> 1 & 0x3fffffff) - 1,
                                (int32_t)(packed >> 31 & 0xffff) - 1};
}

/* An entry has two differences. The first has flags in its lowest bits. */
struct v8_position v8_position_at(struct v8_bytes table, unsigned version, int32_t offset)
{
    unsigned flag_bits = version >= V8_OF_NODE_25 ? 2 : 1;
    struct cursor cursor = {table, 0};
    uint64_t position = 0;
    for (int64_t reached = -1; has_more(&cursor);) {
        reached += (uint32_t)(next_number(&cursor) >> flag_bits);
        if (reached > offset)
            break;
        uint64_t zigzag = next_number(&cursor);
        position += zigzag >> 1 ^ -(zigzag & 1);
    }
    return v8_position_unpack(position);
}

/* With its prefix, which makes its operands wider. 0 for what is no bytecode. */
static size_t bytecode_size(struct cursor bytecodes, struct v8_bytes sizes)
{
    enum { WIDTHS = 3, PREFIXES = 4 }; /* two of them are a debugger's */
    size_t count = sizes.size / WIDTHS;
    if (!has_more(&bytecodes))
        return 0;
    size_t bytecode = next_byte(&bytecodes);
    size_t width = bytecode < PREFIXES ? 1 + bytecode % 2 : 0;
    if (width)
        bytecode = next_byte(&bytecodes);
    return bytecode < count ? sizes.data[width * count + bytecode] + (size_t)(width > 0) : 0;
}

int32_t v8_baseline_bytecode(struct v8_bytes table, struct v8_bytes bytecodes,
                             struct v8_bytes sizes, uint32_t code_offset)
{
    struct cursor cursor = {table, 0};
    uint64_t end = next_number(&cursor);
    if (code_offset < end)
        return -1;
    for (size_t at = 0, size = 1; size && has_more(&cursor); at += size) {
        size = bytecode_size((struct cursor){bytecodes, at}, sizes);
        end += next_number(&cursor);
        if (size && code_offset < end)
            return (int32_t)at;
    }
    return V8_NO_OFFSET;
}

int32_t v8_nearest_call(struct v8_bytes safepoints, unsigned version, uint32_t code_offset,
                        uint32_t *distance)
{
    enum { HEADER_BYTES = 16 };
    struct cursor cursor = {safepoints, version >= V8_OF_NODE_24 ? 4 : 0};
    uint32_t count = next_fixed(&cursor, 4);
    uint32_t sizes = next_fixed(&cursor, 4);
    bool has_points = sizes & 1;
    unsigned register_bytes = sizes >> 1 & 7;
    unsigned offset_bytes = sizes >> 4 & 7;
    int32_t nearest = -1;
    *distance = UINT32_MAX;
    for (cursor.at = HEADER_BYTES; has_points && count && has_more(&cursor); count--) {
        uint32_t offset = next_fixed(&cursor, offset_bytes);
        int32_t point = (int32_t)(next_fixed(&cursor, sizes >> 7 & 7) - 1);
        uint32_t gap = MAX(offset, code_offset) - MIN(offset, code_offset);
        cursor.at += offset_bytes + 1 + register_bytes;
        if (point >= 0 && gap < *distance) {
            nearest = point;
            *distance = gap;
        }
    }
    return nearest;
}

/* How many operands each operation of a translation has. The first two make a frame of a function,
 * and the last repeats operations of an earlier translation, as do all numbers beyond it. */
static const char *operand_counts(unsigned version)
{
    switch (version) {
    case V8_OF_NODE_22:
        return "5333213432103311111111111111111101111121";
    case V8_OF_NODE_24:
        return "643321343331003311101111111111111111101111121";
    default:
        return "";
    }
}

struct translation {
    const char *counts;
    size_t repeat;         /* the last operation */
    struct cursor own;     /* what it does not repeat */
    struct cursor earlier; /* at the operation in the same place */
    uint64_t repeats_left;
};

struct operation {
    size_t code;
    uint64_t operands[6];
};

static struct operation read_operation(const struct translation *translation, struct cursor *cursor)
{
    struct operation operation = {.code = next_byte(cursor)};
    int count =
        operation.code <= translation->repeat ? translation->counts[operation.code] - '0' : 0;
    for (int i = 0; i < count; i++)
        operation.operands[i] = next_number(cursor);
    return operation;
}

static struct operation next_operation(struct translation *translation)
{
    struct operation earlier = read_operation(translation, &translation->earlier);
    if (!translation->repeats_left) {
        struct operation own = read_operation(translation, &translation->own);
        if (own.code < translation->repeat)
            return own;
        translation->repeats_left =
            own.code == translation->repeat ? own.operands[0] : own.code - translation->repeat - 1;
    }
    translation->repeats_left--;
    return earlier;
}

static int32_t signed_operand(uint64_t operand)
{
    int32_t magnitude = (int32_t)(operand >> 1 & INT32_MAX);
    return operand & 1 ? -magnitude : magnitude;
}

size_t v8_translate(struct v8_bytes translations, unsigned version, uint32_t start,
                    struct v8_translated_frame *frames, size_t room)
{
    enum { FUNCTION_FRAMES = 2, CONTINUATION_FRAMES = 4 };
    const char *counts = operand_counts(version);
    struct translation translation = {counts, strlen(counts) - 1, .own = {translations, start}};
    if (!*counts)
        return 0;
    /* It begins with how far back the earlier one is, and with its numbers of frames. */
    struct operation begin = read_operation(&translation, &translation.own);
    if (begin.operands[0] && begin.operands[0] <= start)
        translation.earlier = (struct cursor){translations, start - begin.operands[0]};
    read_operation(&translation, &translation.earlier);
    size_t count = 0;
    for (int32_t left = signed_operand(begin.operands[2]); left > 0;) {
        if (count == room ||
            !has_more(translation.repeats_left ? &translation.earlier : &translation.own))
            return 0;
        struct operation operation = next_operation(&translation);
        left -= operation.code < CONTINUATION_FRAMES;
        if (operation.code < FUNCTION_FRAMES)
            frames[count++] = (struct v8_translated_frame){signed_operand(operation.operands[1]),
                                                           signed_operand(operation.operands[0])};
    }
    return count;
}

void v8_to_utf8(const uint16_t *units, size_t count, char *text, size_t room)
{
    enum { HIGH_HALF = 0xd800, LOW_HALF = 0xdc00, HALF_MASK = 0xfc00, REPLACEMENT = 0xfffd };
    size_t used = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t point = units[i];
        if ((point & HALF_MASK) == HIGH_HALF && i + 1 < count &&
            (units[i + 1] & HALF_MASK) == LOW_HALF)
            point = 0x10000 + ((point - HIGH_HALF) << 10) + units[++i] - LOW_HALF;
        else if (!point || (point & 0xf800) == HIGH_HALF)
            point = REPLACEMENT;
        unsigned more = (unsigned)((point >= 0x80) + (point >= 0x800) + (point >= 0x10000));
        if (used + more + 1 >= room)
            break;
        text[used++] = (char)((more ? 0xff80U >> more : 0) | point >> 6 * more);
        while (more--)
            text[used++] = (char)(0x80 | (point >> 6 * more & 0x3f));
    }
    text[used] = '\0';
}
