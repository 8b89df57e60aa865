/* Steps through V8's frames, all of which keep a frame pointer. It only tells which function a
 * frame has, and where that is in its bytecode or its compiled code. Builtins and stubs are left
 * out, so their time goes to the function that called them. */
#pragma once

#include "bpf/runtimes/v8_record.h"
#include "bpf/stack/walk.h"

/* The words of a frame, from 48 bytes below its frame pointer. */
enum v8_slot {
    V8_FEEDBACK,
    V8_OFFSET, /* this and the next only in a function that is not optimized */
    V8_BYTECODE,
    V8_ARGUMENT_COUNT,
    V8_FUNCTION,
    V8_MARKER, /* an even number for the kind of frame, or a function's context */
    V8_CALLER_FP,
    V8_CALLER_PC,
    V8_SLOTS
};

enum { V8_ENTRY_MARKER = 2, V8_CONSTRUCT_ENTRY_MARKER = 4, V8_MARKERS_END = 128 };
enum { V8_WINDOW_BEFORE = 16, V8_LONGEST_PROLOGUE = 32, V8_STACK_WORDS = 64 };
enum { V8_ISOLATE_SELF = 8, V8_ISOLATE_STACK_LIMIT = 16 };
enum { V8_LARGEST_FRAME = 8 * 1024 * 1024 };

enum v8_region {
    V8_ELSEWHERE, /* builtins, of which there can be copies anywhere, WebAssembly, or a library */
    V8_HEAP,
    V8_NATIVE, /* the rest of V8's own file */
};

struct v8_walk {
    struct walk walk;
    struct v8_layout layout;
    __u64 pc, fp;
    __u64 floor;      /* what is below it is not, or not yet, the frame's */
    __u64 top_return; /* into the first frame, if the thread is in code that has none */
    __u32 place, depth;
    __u32 follows_stub, is_satisfied;
    __u64 heap_page, function_map, script, script_id_word; /* the last ones met */
    __u64 isolate_variable;
    __u64 slots[V8_SLOTS];
    __u64 object[12], stack[V8_STACK_WORDS];
    __u8 window[V8_WINDOW_BEFORE + V8_LONGEST_PROLOGUE + 8];
};

_Static_assert(sizeof(struct v8_walk) <= WALK_BYTES, "it fits");

static __always_inline __u64 v8_field(struct v8_walk *own, __u64 object, __u64 offset)
{
    return word_at(&own->walk, object - V8_TAG + offset);
}

static __always_inline __u16 v8_type(struct v8_walk *own, __u64 object)
{
    __u64 map = v8_is_object(object) ? v8_field(own, object, 0) : 0;
    return v8_is_object(map) ? (__u16)v8_field(own, map, V8_MAP_TYPE) : 0;
}

/* Without the signature that it can have on Arm. */
static __always_inline __u64 v8_code_address(__u64 word)
{
    return word << 16 >> 16;
}

static __always_inline bool v8_is_in_file(const struct runtime_program *program, __u64 address)
{
    struct v8_layout layout;
    __builtin_memcpy(&layout, program->layout, sizeof layout);
    return address - program->root + layout.text_before < layout.text_bytes;
}

/* A page's header points into the page, or to a structure that does. */
WALK_STEP int v8_region_of(__u64 handle, __u64 address)
{
    struct v8_walk *own = walk_at(handle);
    __u64 page = address & -(__u64)V8_PAGE_BYTES;
    if (!own || address - own->walk.program.root < own->layout.builtins_bytes)
        return V8_ELSEWHERE;
    if (v8_is_in_file(&own->walk.program, address))
        return V8_NATIVE;
    if (page == own->heap_page)
        return V8_HEAP;
    __u64 *words = own->object;
    read_user(&own->walk, words, 4 * sizeof *words, page);
    if (words[0] >> 32 || !words[1])
        return V8_ELSEWHERE;
    bool is_page = words[0] && (words[1] == page || words[3] - page < V8_PAGE_BYTES);
    if (own->layout.page_has_metadata) {
        read_user(&own->walk, words, sizeof own->object, words[1]);
        for (__u32 i = 0; i < sizeof own->object / sizeof *words && !is_page; i++)
            is_page = words[i] - page < V8_PAGE_BYTES;
    }
    if (is_page)
        own->heap_page = page;
    return is_page ? V8_HEAP : V8_ELSEWHERE;
}

/* For x86: whether a call, direct or through a register or a table, ends there. */
WALK_STEP int v8_follows_call(__u64 handle, __u64 address)
{
    struct v8_walk *own = walk_at(handle);
    __u64 bytes = own && address >> 16 && !(address >> 47) ? word_at(&own->walk, address - 8) : 0;
    return (bytes >> 24 & 0xff) == 0xe8 || (bytes >> 48 & 0xf8ff) == 0xd0ff ||
           (bytes >> 40 & 0xf8ff) == 0x50ff || (bytes >> 16 & 0x38ff) == 0x10ff;
}

/* 0 if it is no SharedFunctionInfo, and V8_NO_FUNCTION for a builtin's. */
static __always_inline __u64 v8_identify(struct v8_walk *own, __u64 shared)
{
    const struct v8_layout *layout = &own->layout;
    if (!v8_is_object(shared) ||
        !read_user(&own->walk, own->object, 8 * sizeof(__u64), shared - V8_TAG) ||
        (own->walk.stack.is_late && v8_type(own, shared) != layout->shared_type))
        return 0;
    __u32 literal = (__u32)(own->object[layout->shared_literal / 8 % 8] >> 32);
    __u64 script = own->object[layout->shared_script / 8 % 8];
    if ((__s32)literal < 0)
        return V8_NO_FUNCTION;
    if (script != own->script)
        own->script_id_word = v8_field(own, script, V8_SCRIPT_ID);
    own->script = script;
    return v8_function_id(shared, own->script_id_word, literal);
}

/* The shared part of a function; 0 if it is none. */
static __always_inline __u64 v8_shared_of(struct v8_walk *own, __u64 function)
{
    const struct v8_layout *layout = &own->layout;
    if (!v8_is_object(function) ||
        !read_user(&own->walk, own->object, 5 * sizeof(__u64), function - V8_TAG))
        return 0;
    __u64 map = own->object[0];
    if (map != own->function_map) {
        __u16 type = (__u16)v8_field(own, map, V8_MAP_TYPE);
        if (type < layout->first_function_type || type > layout->last_function_type)
            return 0;
        own->function_map = map;
    }
    return own->object[layout->function_shared / 8 % 8];
}

/* A young object is soon moved, and another takes its place. */
static __always_inline bool v8_is_in_doubt(struct v8_walk *own, __u64 object)
{
    enum { YOUNG_PAGE = 0x18 };
    __u64 page = object & -(__u64)V8_PAGE_BYTES;
    __u64 flags;
    return own->walk.stack.is_late && v8_is_object(object) &&
           (!read_user(&own->walk, &flags, sizeof flags, page + own->layout.page_flags) ||
            flags & YOUNG_PAGE);
}

/* For a function in doubt, whose frame has its bytecode: a shared part that has the same, by way of
 * the function or of its feedback. Else 0. */
static __always_inline __u64 v8_owner_of_bytecode(struct v8_walk *own)
{
    enum { FEEDBACK_SHARED = 24 };
    __u64 bytecode = own->slots[V8_BYTECODE];
    __u64 candidates[] = {v8_field(own, own->slots[V8_FUNCTION], own->layout.function_shared),
                          v8_field(own, own->slots[V8_FEEDBACK], FEEDBACK_SHARED),
                          v8_field(own, own->slots[V8_OFFSET], FEEDBACK_SHARED)};
    for (int i = 0; i < 3; i++) {
        __u64 data = v8_field(own, candidates[i], V8_SHARED_DATA);
        if (data == bytecode || v8_field(own, data, own->layout.code_data) == bytecode)
            return candidates[i];
    }
    return 0;
}

static __always_inline void v8_add(struct v8_walk *own, struct runtime_frame frame)
{
    add_frame(&own->walk, frame);
    own->is_satisfied = frame.code != V8_NO_FUNCTION;
}

static __always_inline void v8_add_compiled(struct v8_walk *own, __u64 id, __u64 pc, __u32 mark)
{
    read_user(&own->walk, own->object, V8_DIGEST_BYTES, pc - V8_DIGEST_BYTES / 2);
    mark |= (__u32)(__u16)(pc >> 32) << V8_UPPER_HALF_SHIFT;
    mark |= v8_digest(own->object) << V8_DIGEST_SHIFT;
    v8_add(own, (struct runtime_frame){id, (__s32)pc, .mark = mark & 0x7fffffff});
}

/* The interpreter saves its offset before a call, and otherwise has it only in a register. */
static __always_inline void v8_add_interpreted(struct v8_walk *own, __u64 id)
{
    const struct v8_layout *layout = &own->layout;
    __u64 bytecode = own->slots[V8_BYTECODE];
    __u64 start = layout->bytecode_start - V8_TAG;
    __u64 offset = (own->slots[V8_OFFSET] >> 32) - start;
    if (own->depth <= 1 && saved_register(&own->walk, layout->bytecode_register) == bytecode) {
        __u64 current = saved_register(&own->walk, layout->offset_register) - start;
        if (current < v8_field(own, bytecode, 8) >> 32)
            offset = current;
    }
    v8_add(own, (struct runtime_frame){id, (__s32)offset, .mark = V8_IN_BYTECODE});
}

/* A builtin's frame has no offset in bytecode. */
static __always_inline bool v8_has_offset(const struct v8_walk *own)
{
    return own->slots[V8_OFFSET] && !(__u32)own->slots[V8_OFFSET] &&
           v8_is_object(own->slots[V8_BYTECODE]);
}

/* For a frame that has a pointer where its function was: the collector moves an object before it
 * mends the frames. If they are read late, the page of the code can be gone too. */
static __always_inline bool v8_has_lost_function(struct v8_walk *own, __u64 pc)
{
    enum { MOST_ARGUMENTS = 65536 };
    return v8_is_object(own->slots[V8_FUNCTION]) &&
           own->slots[V8_ARGUMENT_COUNT] < MOST_ARGUMENTS &&
           (v8_has_offset(own) ||
            (own->walk.stack.is_late && !word_at(&own->walk, pc - sizeof pc)));
}

/* For a frame with no marker. Returns whether it has a function. */
WALK_STEP int v8_add_function(__u64 handle, __u64 pc, __u32 region, __u32 place)
{
    struct v8_walk *own = walk_at(handle);
    if (!own)
        return false;
    __u64 shared = v8_shared_of(own, own->slots[V8_FUNCTION]);
    bool is_lost = !shared && region != V8_HEAP && v8_has_lost_function(own, pc);
    bool in_doubt = is_lost || v8_is_in_doubt(own, own->slots[V8_FUNCTION]);
    bool has_bytecode = (in_doubt || region != V8_HEAP) &&
                        v8_type(own, own->slots[V8_BYTECODE]) == own->layout.bytecode_type;
    if (in_doubt && has_bytecode)
        shared = v8_owner_of_bytecode(own);
    __u64 id = in_doubt && !has_bytecode && region != V8_HEAP ? 0 : v8_identify(own, shared);
    if (id == V8_NO_FUNCTION && !in_doubt)
        return true;
    /* A builtin's function can be young too. */
    bool has_offset = v8_has_offset(own);
    if (!id && !(in_doubt && (has_bytecode || has_offset || region == V8_HEAP)) &&
        (region == V8_HEAP || !v8_has_lost_function(own, pc)))
        return false;
    if (region == V8_HEAP)
        v8_add_compiled(own, id ? id : V8_NO_FUNCTION, pc, place | (in_doubt ? V8_IN_DOUBT : 0));
    else if (has_bytecode && has_offset)
        v8_add_interpreted(own, id);
    else
        v8_add(own, (struct runtime_frame){id, .mark = V8_NOWHERE});
    return true;
}

/* Unless the address is only some data that a native frame has left. */
static __always_inline void v8_add_by_address(struct v8_walk *own, __u64 handle)
{
    if (!own->depth || own->layout.is_arm || v8_follows_call(handle, own->pc))
        v8_add_compiled(own, V8_NO_FUNCTION, own->pc, own->place);
}

/* Adds the frame in `slots`, if it is one to show. */
static __always_inline void v8_add_frame(struct v8_walk *own, __u64 handle, __u32 region)
{
    __u64 marker = own->slots[V8_MARKER];
    __u64 caller = v8_code_address(own->slots[V8_CALLER_PC]);
    /* Native code calls a function only through an entry. */
    if (v8_is_object(marker) &&
        (region != V8_NATIVE || v8_region_of(handle, caller) != V8_NATIVE)) {
        __u64 pc = own->top_return;
        if (pc ? v8_add_function(handle, pc, (__u32)v8_region_of(handle, pc), V8_AFTER_CALL)
               : region != V8_NATIVE && v8_add_function(handle, own->pc, region, own->place))
            return;
    }
    if (region == V8_HEAP)
        v8_add_by_address(own, handle);
    else if (region == V8_ELSEWHERE && marker == own->layout.wasm_marker &&
             v8_type(own, own->slots[V8_FUNCTION]))
        v8_add(own, (struct runtime_frame){.code = V8_WEB_ASSEMBLY});
}

/* The lower slots that a frame does not have are read as 0. */
static __always_inline bool v8_read_slots(struct v8_walk *own)
{
    __u64 start = own->fp - V8_CALLER_FP * sizeof(__u64);
    __u32 missing = start < own->floor ? at_most(own->floor - start, V8_CALLER_FP * 8) : 0;
    __builtin_memset(own->slots, 0, sizeof own->slots);
    return own->fp % 8 == 0 && own->fp - own->floor < V8_LARGEST_FRAME &&
           read_stack(&own->walk, (__u8 *)own->slots + missing,
                      at_most(sizeof own->slots - missing, sizeof own->slots), start + missing);
}

WALK_STEP int v8_read_next_frame(__u64 handle)
{
    struct v8_walk *own = walk_at(handle);
    if (!own || own->walk.stack.count >= RUNTIME_MOST_FRAMES ||
        (own->walk.stack.count >= own->walk.most_frames && own->is_satisfied))
        return FAILED;
    __u32 region = (__u32)v8_region_of(handle, own->pc);
    if (!v8_read_slots(own)) {
        if (region == V8_HEAP)
            v8_add_by_address(own, handle);
        return FAILED;
    }
    __u64 marker = own->slots[V8_MARKER];
    __u64 fp = own->slots[V8_CALLER_FP];
    v8_add_frame(own, handle, region);
    own->pc = v8_code_address(own->slots[V8_CALLER_PC]);
    /* Native code has entered here. Its frames need not keep a pointer, so they are passed over. */
    if (own->follows_stub && region == V8_ELSEWHERE &&
        (marker == V8_ENTRY_MARKER || marker == V8_CONSTRUCT_ENTRY_MARKER)) {
        if (!read_stack(&own->walk, &fp, sizeof fp, own->fp - own->layout.entry_exit))
            return FAILED;
        if (!fp)
            return DONE;
        own->pc = own->walk.program.root;
    }
    own->follows_stub = region == V8_ELSEWHERE && marker < V8_MARKERS_END;
    own->floor = own->fp + 2 * sizeof(__u64);
    own->fp = fp;
    own->place = V8_AFTER_CALL;
    own->top_return = 0;
    own->depth++;
    return GO_ON;
}
