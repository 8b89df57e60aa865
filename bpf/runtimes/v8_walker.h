/* Walks a thread's frames in V8. This part finds the first: the thread may be making a frame or
 * taking it down, or be in a builtin or in native code that has none. */
#pragma once

#include "bpf/runtimes/v8_frames.h"

/* How far a compiled function is with its frame. */
enum v8_stage { V8_HAS_FRAME, V8_ENTERING, V8_HAS_PUSHED, V8_LEAVING, V8_DROPS_ARGUMENTS };

static __always_inline __u32 v8_bytes_at(const struct v8_walk *own, int from_pc)
{
    const __u8 *bytes = own->window + V8_WINDOW_BEFORE + from_pc;
    return bytes[0] | (__u32)bytes[1] << 8 | (__u32)bytes[2] << 16 | (__u32)bytes[3] << 24;
}

/* With more arguments than it takes, a function pops its return address into one of r8 to r11,
 * moves the stack pointer with a lea, and pushes the address again. */
static __always_inline bool v8_pops_and_drops(__u32 bytes)
{
    return (bytes & 0xfffdfcff) == 0x8d485841;
}

WALK_STEP int v8_stage_on_x86(__u64 handle)
{
    enum {
        PUSH_AND_MOVE = 0x55 | 0x48 << 8 | 0x89 << 16, /* push rbp; mov rbp, rsp */
        MOVE_AND_POP = 0x5de58b48,                     /* mov rsp, rbp; pop rbp */
        JUMP_OVER_RETURN = 0xc2037f,                   /* jg; ret */
        FAR_JUMP = 0x038f0f,                           /* the same jg, as Maglev writes it */
        PUSH_AND_RETURN = 0xc35041,                    /* push one of r8 to r11; ret */
    };
    const struct v8_walk *own = walk_at(handle);
    if (!own)
        return V8_HAS_FRAME;
    __u32 next = v8_bytes_at(own, 0);
    if (v8_bytes_at(own, -1) == (PUSH_AND_MOVE | 0xe5U << 24))
        return V8_HAS_PUSHED;
    if (v8_pops_and_drops(v8_bytes_at(own, -2)) || (next & 0xfffcff) == PUSH_AND_RETURN)
        return V8_DROPS_ARGUMENTS;
    if ((next & 0xfe) == 0xc2 || v8_bytes_at(own, -4) == MOVE_AND_POP || v8_pops_and_drops(next) ||
        (next & 0xffffff) == JUMP_OVER_RETURN ||
        (next == FAR_JUMP && (__u8)v8_bytes_at(own, 6) == 0xc2))
        return V8_LEAVING;
    for (int at = 0; at < V8_LONGEST_PROLOGUE; at++)
        if (v8_bytes_at(own, at) == (PUSH_AND_MOVE | 0xe5U << 24))
            return V8_ENTERING;
    return V8_HAS_FRAME;
}

WALK_STEP int v8_stage_on_arm(__u64 handle)
{
    const __u32 push_pair = 0xa9bf7bfd, set_pointer = 0x910003fd, pop_pair = 0xa8c17bfd;
    const __u32 return_to_link = 0xd65f03c0;
    const struct v8_walk *own = walk_at(handle);
    if (!own)
        return V8_HAS_FRAME;
    if (v8_bytes_at(own, 0) == set_pointer)
        return V8_ENTERING;
    for (int at = 0; at < V8_LONGEST_PROLOGUE; at += 4) {
        __u32 instruction = v8_bytes_at(own, at);
        if (instruction == pop_pair)
            break;
        if (instruction == push_pair || instruction == return_to_link)
            return instruction == push_pair ? V8_ENTERING : V8_LEAVING;
    }
    return V8_HAS_FRAME;
}

/* In compiled code. If its frame is not complete, adds it, and goes on to its caller. */
WALK_STEP int v8_begin_in_heap(__u64 handle)
{
    enum { R8 = 9 }; /* the next three are saved before it */
    struct v8_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    struct walk *walk = &own->walk;
    read_user(walk, own->window, sizeof own->window, walk->pc - V8_WINDOW_BEFORE);
    int stage = own->layout.is_arm ? v8_stage_on_arm(handle) : v8_stage_on_x86(handle);
    if (stage == V8_HAS_FRAME && walk->fp - walk->sp >= 2 * sizeof(__u64))
        return DONE;
    __u64 function = saved_register(walk, own->layout.function_register);
    __u64 id = stage < V8_LEAVING ? v8_identify(own, v8_shared_of(own, function)) : 0;
    v8_add_compiled(own, id ? id : V8_NO_FUNCTION, walk->pc, V8_AT_EDGE);
    if (stage == V8_HAS_FRAME) {
        own->pc = stack_word_at(walk, walk->fp + sizeof(__u64));
        own->fp = stack_word_at(walk, walk->fp);
    } else if (own->layout.is_arm) {
        own->pc = walk->link;
    } else if (stage == V8_DROPS_ARGUMENTS) {
        __u32 push_or_pop = v8_bytes_at(own, v8_pops_and_drops(v8_bytes_at(own, -2)) ? -2 : 0);
        own->pc = saved_register(walk, R8 - (push_or_pop >> 8) % 4);
    } else {
        own->pc = stack_word_at(walk, walk->sp + (stage == V8_HAS_PUSHED ? sizeof(__u64) : 0));
    }
    own->pc = v8_code_address(own->pc);
    own->place = V8_AFTER_CALL;
    own->depth = 2;
    return DONE;
}

WALK_STEP int v8_is_frame_record(__u64 handle, __u64 fp)
{
    struct v8_walk *own = walk_at(handle);
    __u64 record[2];
    return own && fp % 8 == 0 && fp - own->walk.sp < V8_LARGEST_FRAME &&
           read_stack(&own->walk, record, sizeof record, fp) &&
           record[0] - fp - 1 < V8_LARGEST_FRAME && v8_follows_call(handle, record[1]);
}

/* A library may have put the frame pointer to other use, after pushing it. */
WALK_STEP int v8_recover_frame_pointer(__u64 handle)
{
    struct v8_walk *own = walk_at(handle);
    if (!own || !read_stack(&own->walk, own->stack, sizeof own->stack, own->walk.sp))
        return FAILED;
    for (__u64 i = 0; i < V8_STACK_WORDS; i++) {
        if (own->stack[i] > own->walk.sp + i * sizeof(__u64) &&
            v8_is_frame_record(handle, own->stack[i])) {
            own->fp = own->stack[i];
            own->pc = own->walk.program.root - 1; /* somewhere in native code */
            own->depth = 2;
            return DONE;
        }
    }
    return FAILED;
}

/* An isolate, which is one instance of V8, points to itself. */
WALK_STEP int v8_is_isolate(__u64 handle, __u64 word)
{
    struct v8_walk *own = walk_at(handle);
    return own && word % 8 == 0 && word >> 16 && !(word >> 47) &&
           word_at(&own->walk, word + V8_ISOLATE_SELF) == word;
}

/* A helper thread can have another's isolate. The stack that it runs on begins at its outermost
 * entry, if it has one, and ends a little after its limit. */
static __always_inline bool v8_is_own_stack(struct v8_walk *own, __u64 isolate)
{
    enum { BEYOND_LIMIT = 64 * 1024 };
    __u64 end = word_at(&own->walk, isolate + V8_ISOLATE_STACK_LIMIT) - BEYOND_LIMIT;
    __u64 entry = word_at(&own->walk, isolate + own->layout.isolate_entry);
    return own->walk.sp - end < (entry ? entry - end : V8_LARGEST_FRAME);
}

WALK_STEP int v8_search_thread_storage(__u64 handle, __u64 start)
{
    struct v8_walk *own = walk_at(handle);
    if (!own || !read_user(&own->walk, own->stack, sizeof own->stack, start))
        return FAILED;
    for (__u64 i = 0; i < V8_STACK_WORDS; i++) {
        own->isolate_variable = start + i * sizeof(__u64);
        if (v8_is_isolate(handle, own->stack[i]) && v8_is_own_stack(own, own->stack[i]))
            return DONE;
    }
    return FAILED;
}

/* The isolate that runs on this thread's stack; or 0. It is in a thread-local variable or under a
 * key of the C library, and either lies near the thread pointer. */
static __always_inline __u64 v8_find_isolate(struct v8_walk *own, __u64 handle)
{
    enum { BELOW = 1536, SEARCHED = 2560 };
    struct walkers_state *state = state_of_walkers(&own->walk);
    __u64 start = own->walk.thread_pointer - BELOW;
    if (!state || !own->walk.thread_pointer || !own->layout.isolate_exit)
        return 0;
    __u64 *known = thread_slot(&own->walk, state);
    __u64 isolate = *known - start < SEARCHED ? word_at(&own->walk, *known) : 0;
    if (v8_is_isolate(handle, isolate) && v8_is_own_stack(own, isolate))
        return isolate;
    for (__u64 at = 0; at < SEARCHED; at += sizeof own->stack) {
        if (v8_search_thread_storage(handle, start + at) == DONE) {
            *known = own->isolate_variable;
            return word_at(&own->walk, own->isolate_variable);
        }
    }
    return 0;
}

/* For x86: a builtin that ends with a jump gives its caller's frame pointer back some instructions
 * before it drops its own slots, and those that it never wrote can hold old return addresses. */
WALK_STEP int v8_may_have_slots_left(__u64 handle)
{
    enum { RESTORE_POINTER = 0x006d8b48 /* mov rbp, [rbp] */, REACH = 32 };
    struct v8_walk *own = walk_at(handle);
    if (!own || !read_user(&own->walk, own->window, REACH, own->walk.pc - REACH))
        return false;
    for (int at = 0; at + 4 <= REACH; at++)
        if (v8_bytes_at(own, at - V8_WINDOW_BEFORE) == RESTORE_POINTER)
            return true;
    return false;
}

/* For x86: what has no frame has its return address at the top of the stack, or a few words down.
 * The prologue of baseline code has two there, as it is called before that has a frame. */
WALK_STEP int v8_find_top_return(__u64 handle, __u64 most_words)
{
    struct v8_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    for (__u64 i = 0; i < 4 && i < most_words; i++) {
        __u64 word = stack_word_at(&own->walk, own->walk.sp + i * sizeof word);
        if (v8_follows_call(handle, word))
            own->top_return = word;
        else if (own->top_return)
            break;
    }
    return DONE;
}

/* Native code need not keep a frame pointer, but the isolate knows the exit that leads to most of
 * it. Returns whether the thread may have frames. */
WALK_STEP int v8_begin_outside_heap(__u64 handle, __u32 region)
{
    struct v8_walk *own = walk_at(handle);
    if (!own)
        return false;
    struct walk *walk = &own->walk;
    bool is_builtin = walk->pc - walk->program.root < own->layout.builtins_bytes;
    __u64 isolate = is_builtin ? 0 : v8_find_isolate(own, handle);
    __u64 exit = isolate ? word_at(walk, isolate + own->layout.isolate_exit) : 0;
    if (isolate && !word_at(walk, isolate + own->layout.isolate_entry))
        return false;
    if (exit > walk->sp) {
        own->fp = exit;
        own->pc = walk->program.root;
        own->depth = 2;
    } else if (walk->stack.is_late && region == V8_ELSEWHERE &&
               v8_region_of(handle, walk->caller_pc) == V8_NATIVE) {
        own->fp = walk->caller_fp;
        own->pc = walk->caller_pc;
        own->depth = 2;
    } else if (own->layout.is_arm) {
        own->top_return = v8_code_address(walk->link);
    } else if (isolate && region == V8_ELSEWHERE && !v8_is_frame_record(handle, walk->fp)) {
        v8_recover_frame_pointer(handle);
    } else if (region == V8_NATIVE || !v8_may_have_slots_left(handle)) {
        v8_find_top_return(handle, (walk->fp - walk->sp) / sizeof(__u64));
    }
    if (region == V8_NATIVE && v8_region_of(handle, own->top_return) == V8_NATIVE)
        own->top_return = 0;
    return true;
}

WALK_STEP int v8_walk(__u64 handle)
{
    struct v8_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    const struct walk *walk = &own->walk;
    __builtin_memcpy(&own->layout, walk->program.layout, sizeof own->layout);
    own->pc = walk->pc;
    own->fp = walk->fp;
    own->floor = walk->sp;
    own->place = V8_AT_INSTRUCTION;
    own->top_return = own->script = own->depth = own->follows_stub = own->is_satisfied = 0;
    own->heap_page = own->function_map = ~0ULL;
    __u32 region = (__u32)v8_region_of(handle, walk->pc);
    /* A precise sample is of an instruction shortly before, which may be another function's. */
    if (region == V8_HEAP && walk->pc - walk->sampled_pc < V8_WINDOW_BEFORE)
        own->pc = walk->sampled_pc;
    if (region == V8_HEAP)
        v8_begin_in_heap(handle);
    else if (!v8_begin_outside_heap(handle, region))
        return FAILED;
    int progress = GO_ON;
    for (int i = 0; i < 2 * RUNTIME_MOST_FRAMES && progress == GO_ON; i++)
        progress = v8_read_next_frame(handle);
    return progress;
}
