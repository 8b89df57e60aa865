#include "fuzz.h"

#include "base/text.h"
#include "runtime/v8/tables.h"

static void decode(struct v8_bytes bytes, unsigned version, uint32_t offset)
{
    struct v8_translated_frame frames[4];
    uint32_t distance;
    struct v8_position position = v8_position_at(bytes, version, (int32_t)offset);
    v8_nearest_call(bytes, version, offset, &distance);
    if (position.character < -1 || position.inlining < -1 ||
        v8_translate(bytes, version, offset % 64, frames, COUNT_OF(frames)) > COUNT_OF(frames))
        abort();
}

FUZZ
{
    uint32_t offset;
    if (size < sizeof offset)
        return 0;
    memcpy(&offset, data, sizeof offset);
    struct v8_bytes bytes = {data + sizeof offset, size - sizeof offset};
    decode(bytes, V8_OF_NODE_22, offset);
    decode(bytes, V8_OF_NODE_24, offset);
    decode(bytes, V8_OF_NODE_26, offset);
    size_t third = bytes.size / 3;
    if (v8_baseline_bytecode(
            (struct v8_bytes){bytes.data, third}, (struct v8_bytes){bytes.data + third, third},
            (struct v8_bytes){bytes.data + 2 * third, third}, offset) >= (int64_t)third)
        abort();

    uint16_t units[32];
    char text[24];
    uint32_t character;
    memcpy(units, data, MIN(size, sizeof units));
    v8_to_utf8(units, MIN(size, sizeof units) / 2, text, sizeof text);
    for (const char *at = text; *at; at += text_decode(at, &character))
        if (!text_decode(at, &character))
            abort();
    return 0;
}
