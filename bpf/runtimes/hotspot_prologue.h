/* Tells from HotSpot's instructions around a sampled address how much of its frame exists. */
#pragma once

#include "bpf/stack/walk.h"

enum { HOTSPOT_BEFORE = 64, HOTSPOT_AFTER = 8 };

struct hotspot_code_window {
    union {
        __u8 bytes[HOTSPOT_BEFORE + HOTSPOT_AFTER];
        __u32 words[(HOTSPOT_BEFORE + HOTSPOT_AFTER) / 4];
    };
    __u32 own_bytes; /* of those before the address, that belong to the same code */
    __u32 in_prologue;
};

/* How far up the caller's stack pointer is, while the frame pointer is still, or again, the
 * caller's own; or this. */
enum { HOTSPOT_FRAME_IS_WHOLE = -1 };

static __always_inline int hotspot_x86_prologue(const struct hotspot_code_window *code,
                                                int frame_bytes)
{
    const __u8 *at = code->bytes + HOTSPOT_BEFORE;
    __u64 has_room = 0;
    for (__u64 i = 0; i + 4 <= HOTSPOT_BEFORE; i++) { /* sub rsp */
        __u64 start = (__u64)(code->bytes[i] | code->bytes[i + 1] << 8 | code->bytes[i + 2] << 16);
        __u64 is_outside = (code->own_bytes + i - HOTSPOT_BEFORE) >> 63;
        has_room |= ((((start | 0x200) ^ 0xec8348) | is_outside) - 1) >> 63;
    }
    if (has_room) /* mov [rsp+N], rbp */
        return at[0] == 0x48 && at[1] == 0x89 && (at[2] & 0x3f) == 0x2c ? frame_bytes
                                                                        : HOTSPOT_FRAME_IS_WHOLE;
    if (at[-4] == 0x55 && at[-3] == 0x48) /* push rbp; mov rbp, rsp */
        return -16;
    return code->own_bytes && at[-1] == 0x55 ? 16 : 8;
}

/* As HOTSPOT_FRAME_IS_WHOLE says; but -16 for a frame of only two words. A method ends with pop
 * rbp, a test for a safepoint and ret. */
static __always_inline int hotspot_x86_depth(const struct hotspot_code_window *code,
                                             int frame_bytes)
{
    enum { POP = 0x5d, LEAVE = 0xc9, RETURN = 0xc3 };
    const __u8 *at = code->bytes + HOTSPOT_BEFORE;
    if (code->in_prologue)
        return hotspot_x86_prologue(code, frame_bytes);
    if (at[0] == POP)
        return -16;
    bool begins_test = (at[-1] == POP || at[-1] == LEAVE) &&
                       ((at[0] == 0x49 && (at[1] == 0x3b || (at[1] | 2) == 0x83)) ||
                        (at[0] == 0x4d && at[1] == 0x8b && at[2] == 0x97));
    bool ends_test = (at[0] == 0x0f && (at[1] | 2) == 0x87 && at[6] == RETURN) ||
                     (at[0] == 0x41 && at[1] == 0x85 && at[3] == RETURN);
    return at[0] == RETURN || begins_test || ends_test ? 8 : HOTSPOT_FRAME_IS_WHOLE;
}

/* By how much an instruction moves the stack pointer down. */
static __always_inline int hotspot_arm_growth(__u32 word)
{
    int immediate = (int)((word >> 10 & 0xfff) << (word >> 22 & 1) * 12);
    if ((word & 0xbf8003ff) == 0x910003ff) /* add or sub sp, sp */
        return word >> 30 & 1 ? immediate : -immediate;
    return word == 0xa9bf7bfd ? 16 : word == 0xa8c17bfd ? -16 : 0; /* stp, ldp x29, x30 */
}

/* Where it is not whole, the return address is in the link register. */
static __always_inline int hotspot_arm_depth(const struct hotspot_code_window *code)
{
    enum { HERE = HOTSPOT_BEFORE / 4, LONGEST_EPILOGUE = 6 };
    int depth = 0;
    if (code->in_prologue) {
        for (__u64 i = 0; i < HERE; i++)
            depth += hotspot_arm_growth(code->words[i]) &
                     ~((int)(code->own_bytes + 4 * i - HOTSPOT_BEFORE) >> 31);
        return depth < 0 ? 0 : depth;
    }
    for (int back = 1; back <= LONGEST_EPILOGUE; back++) {
        __u32 word = code->words[HERE - back];
        if (word == 0xd65f03c0 || word >> 26 == 5) /* ret, b */
            break;
        if ((word & 0xfe407fff) == 0xa8407bfd) { /* ldp x29, x30, [sp] */
            depth = back == 1 ? -hotspot_arm_growth(code->words[HERE]) : 0;
            return depth < 0 ? 0 : depth;
        }
    }
    return HOTSPOT_FRAME_IS_WHOLE;
}
