/* Decodes the tables that V8 packs into bytes. Any bytes are safe to give. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A version is 100 times the major number, and the minor. */
enum v8_version {
    V8_OF_NODE_18 = 1002,
    V8_OF_NODE_20 = 1103,
    V8_OF_NODE_22 = 1204,
    V8_OF_NODE_24 = 1306,
    V8_OF_NODE_25 = 1401,
    V8_OF_NODE_26 = 1406,
};

struct v8_bytes {
    const uint8_t *data;
    size_t size;
};

/* Each is -1 where there is none. */
struct v8_position {
    int32_t character; /* in its script */
    int32_t inlining;  /* an index into its code's inlinings */
};

enum { V8_NO_OFFSET = INT32_MIN };

struct v8_position v8_position_unpack(uint64_t packed);
/* The last entry that is not after an offset in bytecode or in compiled code. */
struct v8_position v8_position_at(struct v8_bytes table, unsigned version, int32_t offset);

/* Baseline code has a table of how many bytes it has made of each bytecode. `sizes` has those of
 * the bytecodes, for each of three widths of operands. Gives the offset of the bytecode that has
 * become this byte of code: -1 for the prologue, or V8_NO_OFFSET. */
int32_t v8_baseline_bytecode(struct v8_bytes table, struct v8_bytes bytecodes,
                             struct v8_bytes sizes, uint32_t code_offset);

/* Maglev's code has a table of its calls. Gives the index of the deoptimization point of the one
 * that returns nearest to an offset, or -1. */
int32_t v8_nearest_call(struct v8_bytes safepoints, unsigned version, uint32_t code_offset,
                        uint32_t *distance);

struct v8_translated_frame {
    int32_t literal, bytecode_offset; /* the first is the index of its function */
};

/* The frames that a deoptimization point would make, outermost first. Returns their number, which
 * is 0 if they cannot all be told. */
size_t v8_translate(struct v8_bytes translations, unsigned version, uint32_t start,
                    struct v8_translated_frame *frames, size_t room);

/* From UTF-16, as far as it fits. */
void v8_to_utf8(const uint16_t *units, size_t count, char *text, size_t room);
