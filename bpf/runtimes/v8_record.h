/* What V8's walker shares with src/runtime/v8. */
#pragma once

#include "bpf/stack/frames_record.h"

/* A pointer to an object has 1 added, and a small integer fills the upper half of its word. The
 * heap is made of aligned pages, each with a header. */
enum { V8_TAG = 1, V8_MAP_TYPE = 12, V8_SCRIPT_ID = 64, V8_PAGE_BYTES = 256 * 1024 };
/* Of a SharedFunctionInfo, which is called "shared" here: its bytecode, or what leads to that. */
enum { V8_SHARED_DATA = 8 };

/* Where one build keeps what the walker reads, in bytes from the start of each object. */
struct v8_layout {
    __u32 builtins_bytes;              /* they begin at the program's root */
    __u32 text_before, text_bytes;     /* the file's code, around them */
    __u32 isolate_exit, isolate_entry; /* frame pointers: the innermost and the outermost; or 0 */
    __u16 first_function_type, last_function_type, shared_type, bytecode_type;
    __u16 function_shared, shared_script, shared_literal, bytecode_start, code_data;
    __u16 entry_exit; /* below an entry's frame pointer: that of the exit before it */
    __u8 wasm_marker, page_flags, page_has_metadata, is_arm;
    __u8 function_register, bytecode_register, offset_register;
};

_Static_assert(sizeof(struct v8_layout) <= RUNTIME_LAYOUT_WORDS * sizeof(__u64), "it fits");

static inline int v8_is_object(__u64 word)
{
    return (word & 0xffff000000000007) == V8_TAG && word >> 16;
}

/* A frame's `code` is the id of a function, or one of these. */
enum { V8_NO_FUNCTION = 1, V8_WEB_ASSEMBLY = 2, V8_CHECK_BITS = 19 };

/* The address of its shared part, and bits that tell it from the next one there. */
static inline __u64 v8_function_id(__u64 shared, __u64 script_id_word, __u32 literal)
{
    __u64 check = (script_id_word >> 32) + literal * 0x9e3779b1ULL;
    return shared >> 3 << V8_CHECK_BITS | check % (1 << V8_CHECK_BITS);
}

static inline __u64 v8_shared_of_id(__u64 id)
{
    return id >> V8_CHECK_BITS << 3 | V8_TAG;
}

/* What a frame's `offset` is. */
enum v8_place {
    V8_NOWHERE,
    V8_IN_BYTECODE,
    V8_AFTER_CALL, /* this and the next: the lower half of an address in compiled code */
    V8_AT_INSTRUCTION,
};

/* A frame's `mark`. The doubt is for a function that may have moved since the sample, or that is
 * from a register. */
enum {
    V8_PLACE_MASK = 3,
    V8_IN_DOUBT = 4,
    /* Code that is making its frame or taking it down. The next frame is its caller's. */
    V8_AT_EDGE = V8_NOWHERE | V8_IN_DOUBT,
    V8_UPPER_HALF_SHIFT = 3,
    V8_DIGEST_SHIFT = 19,
    V8_DIGEST_BYTES = 16, /* around the address, which tell its code from the next there */
};

static inline __u32 v8_digest(const __u64 *code)
{
    return (__u32)((code[0] * 0x9e3779b97f4a7c15 + code[1]) * 0xd6e8feb86659fd93 >> 52);
}
