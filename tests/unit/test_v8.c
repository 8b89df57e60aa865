#include "unit.h"

#include <linux/types.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bpf/runtimes/v8_record.h"
#include "runtime/user_walk.h"

enum { FUNCTION_TYPE = 7, BYTECODE_TYPE = 9, BYTECODE_START = 41, AT_BYTECODE = 60 };

static uint64_t tagged(const uint64_t *object)
{
    return (uintptr_t)object + V8_TAG;
}

/* The frame of an interpreted function, under a builtin that has run these instructions, and that
 * has an address after a call in compiled code at the top of its stack. */
static struct runtime_frame frame_after(const char instructions[11])
{
    static uint64_t function_map[2] = {0, (uint64_t)FUNCTION_TYPE << 32};
    static uint64_t bytecode_map[2] = {0, (uint64_t)BYTECODE_TYPE << 32};
    static uint64_t context[2], script[9], shared[8], function[5], bytecode[2];
    static uint8_t builtins[256];
    uint64_t *code = aligned_alloc(V8_PAGE_BYTES, V8_PAGE_BYTES);
    memset(code, 0, V8_PAGE_BYTES);
    code[0] = 1;
    code[1] = (uintptr_t)code;
    code[99] = 0xe8ULL << 24;
    shared[1] = tagged(script);
    function[0] = tagged(function_map);
    function[1] = tagged(shared);
    bytecode[0] = tagged(bytecode_map);
    memcpy(builtins + 100, instructions, 11);

    uint64_t offset = (uint64_t)(BYTECODE_START - V8_TAG + AT_BYTECODE) << 32;
    uint64_t stack[10] = {(uintptr_t)&code[100], [3] = offset,   tagged(bytecode), 1,
                          tagged(function),      tagged(context)};
    struct v8_layout layout = {sizeof builtins,
                               .first_function_type = FUNCTION_TYPE,
                               .last_function_type = FUNCTION_TYPE,
                               .bytecode_type = BYTECODE_TYPE,
                               .function_shared = 8,
                               .shared_script = 8,
                               .bytecode_start = BYTECODE_START};
    struct runtime_program program = {(uintptr_t)builtins, .walker = WALKER_V8};
    memcpy(program.layout, &layout, sizeof layout);
    struct walked_thread thread = {.tid = (uint32_t)getpid()};
    thread.registers[SAVED_REGISTERS.program_counter] = (uintptr_t)builtins + 111;
    thread.registers[SAVED_REGISTERS.stack_pointer] = (uintptr_t)stack;
    thread.registers[SAVED_REGISTERS.frame_pointer] = (uintptr_t)&stack[8];

    static struct walkers_state state;
    struct process_memory memory = {.pid = getpid()};
    struct user_walk *walk = user_walk_create(&memory, NULL, NULL);
    const struct runtime_stack *found = user_walk(walk, &state, &thread, &program);
    assert_non_null(found);
    struct runtime_frame frame = found->frames[0];
    assert_int_equal(v8_shared_of_id(frame.code), tagged(shared));
    free(walk);
    free(code);
    process_memory_free(&memory);
    return frame;
}

TEST(what_a_builtin_has_left_in_its_slots_is_no_return_address)
{
    /* mov rbp, [rbp] or mov rbx, [rbp], and then mov rax, [r13 + 0x230] */
    struct runtime_frame leaving = frame_after("\x48\x8b\x6d\x00\x49\x8b\x85\x30\x02\x00");
    assert_int_equal(leaving.mark, V8_IN_BYTECODE);
    assert_int_equal(leaving.offset, AT_BYTECODE);
    struct runtime_frame frameless = frame_after("\x48\x8b\x5d\x00\x49\x8b\x85\x30\x02\x00");
    assert_int_equal(frameless.mark & V8_PLACE_MASK, V8_AFTER_CALL);
}

RUN(CASE(what_a_builtin_has_left_in_its_slots_is_no_return_address))
