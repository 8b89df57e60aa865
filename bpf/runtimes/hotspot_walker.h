/* Walks a Java thread's frames. A compiled one has a size that its code knows, and an interpreted
 * one a frame pointer. Whatever does not fit cuts the stack. */
#pragma once

#include "bpf/runtimes/hotspot_prologue.h"
#include "bpf/runtimes/hotspot_record.h"

enum { HOTSPOT_HEAPS = 4, HOTSPOT_MOST_HOPS = 48, HOTSPOT_THREADS_A_STEP = 16 };
enum { HOTSPOT_MOST_NATIVE_FRAMES = 32, HOTSPOT_IN_JAVA = 8, HOTSPOT_LARGEST_FRAME = 1 << 20 };
/* The words of an interpreted frame, which has its pointer at the last but one. */
enum { JAVA_METHOD = 6, JAVA_LAST_SP, JAVA_SENDER_SP, JAVA_LINK, JAVA_RETURN, JAVA_WORDS };

struct hotspot_heap {
    __u64 low, size, segments, shift;
};

/* As a JavaFrameAnchor has them. */
struct hotspot_position {
    __u64 sp, pc, fp;
};

struct hotspot_walk {
    struct walk walk;
    struct hotspot_layout layout;
    struct hotspot_heap heaps[HOTSPOT_HEAPS];
    __u64 interpreter_start, interpreter_size, call_stub_return;
    struct hotspot_position at;
    __u64 sampled_frames; /* 1 if one comes before those of the registers */
    __u64 blob, blob_words[HOTSPOT_BLOB_BYTES / 8];
    __u64 frame_words[JAVA_WORDS];
    struct hotspot_method method;
    struct hotspot_code_window code;
    /* The search for the thread. It starts after the last one found, as sleepers come in order. */
    __u64 thread, list, list_length, list_index, threads_left;
};

_Static_assert(sizeof(struct hotspot_walk) <= WALK_BYTES, "it fits");

static __always_inline __u64 hotspot_number(void *walk, __u64 address, __u32 size)
{
    __u64 number = 0;
    read_user(walk, &number, size, address);
    return number;
}

static __always_inline __u64 hotspot_variable(struct hotspot_walk *own, __s32 distance)
{
    return word_at(&own->walk, own->walk.program.root + (__u64)(__s64)distance);
}

/* From the byte at an offset to the end of its word. */
static __always_inline __u64 hotspot_field(const struct hotspot_walk *own, __u16 offset)
{
    return own->blob_words[offset / 8 % (HOTSPOT_BLOB_BYTES / 8)] >> offset % 8 * 8;
}

static __always_inline const struct hotspot_heap *hotspot_heap_of(const struct hotspot_walk *own,
                                                                  __u64 address)
{
    for (int i = 0; i < HOTSPOT_HEAPS; i++)
        if (address - own->heaps[i].low < own->heaps[i].size)
            return &own->heaps[i];
    return NULL;
}

static __always_inline bool hotspot_interprets(const struct hotspot_walk *own, __u64 pc)
{
    return pc - own->interpreter_start < own->interpreter_size;
}

WALK_STEP int hotspot_read_heaps(__u64 handle)
{
    struct hotspot_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    const struct hotspot_layout *layout = &own->layout;
    __u64 array = hotspot_variable(own, 0);
    __u64 count = hotspot_number(own, array + layout->array_length, 4);
    __u64 items = word_at(&own->walk, array + layout->array_items);
    __builtin_memset(own->heaps, 0, sizeof own->heaps);
    for (__u64 i = 0; i < HOTSPOT_HEAPS && i < count; i++) {
        read_user(&own->walk, own->blob_words,
                  at_most(layout->heap_shift + 4U, sizeof own->blob_words),
                  word_at(&own->walk, items + 8 * i));
        __u64 low = hotspot_field(own, layout->heap_low);
        own->heaps[i] = (struct hotspot_heap){low, hotspot_field(own, layout->heap_high) - low,
                                              hotspot_field(own, layout->heap_segments),
                                              hotspot_field(own, layout->heap_shift) % 32};
    }
    __u64 queue = hotspot_variable(own, layout->interpreter_code);
    own->interpreter_start = word_at(&own->walk, queue + layout->queue_start);
    own->interpreter_size = hotspot_number(own, queue + layout->queue_limit, 4);
    own->call_stub_return = hotspot_variable(own, layout->call_stub_return);
    own->blob = 0;
    return count ? DONE : FAILED;
}

/* Reads the head of the CodeBlob that has an address. Each byte of a heap's map says how many
 * segments to go back. */
WALK_STEP int hotspot_find_blob(__u64 handle, __u64 pc)
{
    enum { FREE = 255 };
    struct hotspot_walk *own = walk_at(handle);
    const struct hotspot_heap *heap = own ? hotspot_heap_of(own, pc) : NULL;
    if (!heap)
        return FAILED;
    if (own->blob && pc - own->blob < (__u32)hotspot_field(own, own->layout.blob_size))
        return DONE;
    __u64 segment = (pc - heap->low) >> heap->shift;
    __u64 back = 1;
    for (int hop = 0; hop < HOTSPOT_MOST_HOPS && back && back != FREE; hop++) {
        back = hotspot_number(own, heap->segments + segment, 1);
        segment -= back;
    }
    own->blob = heap->low + (segment << heap->shift) + own->layout.block_bytes;
    if (!back &&
        read_user(&own->walk, own->blob_words,
                  at_most(own->layout.nmethod_bytes, sizeof own->blob_words), own->blob) &&
        pc - own->blob < (__u32)hotspot_field(own, own->layout.blob_size))
        return DONE;
    own->blob = 0;
    return FAILED;
}

static __always_inline bool hotspot_is_nmethod(const struct hotspot_walk *own)
{
    return (__u16)hotspot_field(own, own->layout.blob_header) == own->layout.nmethod_bytes;
}

static __always_inline __u64 hotspot_code_start(const struct hotspot_walk *own)
{
    __u64 field = hotspot_field(own, own->layout.blob_code);
    return own->layout.code_is_offset ? own->blob + (__u32)field : field;
}

static __always_inline int hotspot_frame_bytes(const struct hotspot_walk *own)
{
    __u32 words = (__u32)hotspot_field(own, own->layout.blob_frame_words);
    return words < HOTSPOT_LARGEST_FRAME / 8 ? (int)words * 8 : 0;
}

static __always_inline void hotspot_add_compiled(struct hotspot_walk *own, __u64 pc,
                                                 enum hotspot_frame_kind kind)
{
    __u32 id = (__u32)hotspot_field(own, own->layout.nmethod_id);
    add_frame(&own->walk,
              (struct runtime_frame){own->blob | kind, (__s32)(pc - hotspot_code_start(own)),
                                     .mark = id & 0x7fffffff});
}

/* Arm may sign the upper bits of a return address. */
static __always_inline int hotspot_go_to(struct hotspot_walk *own, struct hotspot_position caller)
{
    bool is_above = caller.sp - own->at.sp < HOTSPOT_LARGEST_FRAME;
    own->at = (struct hotspot_position){caller.sp, caller.pc << 16 >> 16, caller.fp};
    return is_above ? GO_ON : FAILED;
}

/* From a frame that ends in its caller's frame pointer and its return address. */
static __always_inline int hotspot_leave(struct hotspot_walk *own, __u64 end)
{
    __u64 words[2];
    read_stack(&own->walk, words, sizeof words, end - sizeof words);
    return hotspot_go_to(own, (struct hotspot_position){end, words[1], words[0]});
}

/* From code that has no frame, or only `depth` bytes of one. */
static __always_inline int hotspot_leave_frameless(struct hotspot_walk *own, __u64 depth)
{
    __u64 end = own->at.sp + depth;
    __u64 pc = own->layout.is_arm ? own->walk.link : stack_word_at(&own->walk, end - 8);
    return hotspot_go_to(own, (struct hotspot_position){end, pc, own->at.fp});
}

/* Returns the index of the bytecode at which the interpreted frame last made a call; or -1 if there
 * is no such frame. */
WALK_STEP int hotspot_read_interpreted(__u64 handle, __u64 fp)
{
    struct hotspot_walk *own = walk_at(handle);
    if (!own ||
        !read_stack(&own->walk, own->frame_words, sizeof own->frame_words, fp - 8ULL * JAVA_LINK) ||
        !hotspot_read_method(hotspot_number, own, &own->layout, own->frame_words[JAVA_METHOD],
                             &own->method))
        return -1;
    __u64 pointer = own->layout.is_arm ? own->frame_words[0] : own->frame_words[1];
    __u64 index = pointer - (own->method.constant + own->layout.constant_bytes);
    if (!own->method.code_size) /* a native method */
        return pointer && index ? -1 : 0;
    return index < own->method.code_size ? (int)index : -1;
}

static __always_inline int hotspot_add_interpreted(struct hotspot_walk *own, int index)
{
    const __u64 *words = own->frame_words;
    add_frame(&own->walk, (struct runtime_frame){words[JAVA_METHOD] | HOTSPOT_INTERPRETED, index,
                                                 .mark = own->method.mark & 0x7fffffff});
    return hotspot_go_to(own, (struct hotspot_position){words[JAVA_SENDER_SP], words[JAVA_RETURN],
                                                        words[JAVA_LINK]});
}

/* While a method is entered or left, the frame pointer is a caller's, and compiled frames may lie
 * between. A frame that is in a call has noted its stack pointer, later as a count of words. */
WALK_STEP int hotspot_start_interpreted(__u64 handle)
{
    struct hotspot_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    struct hotspot_position at = own->at;
    __u64 sender = saved_register(&own->walk, own->layout.sender_register);
    if (at.fp - at.sp < 8ULL * (JAVA_LINK - 1)) {
        sender = at.fp > at.sp ? stack_word_at(&own->walk, at.fp - 8) : sender;
        int progress = hotspot_leave(own, at.fp + 16);
        own->at.sp = sender;
        return sender - at.sp < HOTSPOT_LARGEST_FRAME ? progress : FAILED;
    }
    int index = hotspot_read_interpreted(handle, at.fp);
    if (index < 0)
        return FAILED;
    __u64 running = saved_register(&own->walk, own->layout.bytecode_register) -
                    (own->method.constant + own->layout.constant_bytes);
    __u64 last = own->frame_words[JAVA_LAST_SP];
    last = (__s64)last < 0 ? at.fp + 8 * last : last;
    if (running < own->method.code_size)
        index = (int)running;
    else if (last && last != sender && last > at.sp + 16)
        return FAILED;
    return hotspot_add_interpreted(own, index);
}

WALK_STEP int hotspot_frame_depth(__u64 handle)
{
    struct hotspot_walk *own = walk_at(handle);
    if (!own)
        return HOTSPOT_FRAME_IS_WHOLE;
    __u64 offset = own->at.pc - hotspot_code_start(own);
    read_user(&own->walk, own->code.bytes, sizeof own->code.bytes, own->at.pc - HOTSPOT_BEFORE);
    own->code.own_bytes = at_most(offset, HOTSPOT_BEFORE);
    own->code.in_prologue =
        (__s64)offset < (__s16)hotspot_field(own, own->layout.blob_frame_complete);
    return own->layout.is_arm ? hotspot_arm_depth(&own->code)
                              : hotspot_x86_depth(&own->code, hotspot_frame_bytes(own));
}

/* The stub of a method's entry barrier has a word of all ones above its frame pointer. */
static __always_inline int hotspot_leave_by_pointer(struct hotspot_walk *own)
{
    __u64 end = own->at.fp + 16;
    __u64 words[3];
    read_stack(&own->walk, words, sizeof words, own->at.fp);
    return words[1] == ~0ULL
               ? hotspot_go_to(own, (struct hotspot_position){end + 8, words[2], words[0]})
               : hotspot_leave(own, end);
}

/* One moves the stack pointer for an interpreted callee, and keeps the old one in a register: first
 * with the return address on top, and then without. */
static __always_inline int hotspot_leave_adapter(struct hotspot_walk *own)
{
    enum { MOST_MOVED = 4096 };
    __u64 sender = saved_register(&own->walk, own->layout.sender_register);
    bool is_kept = sender - own->at.sp < MOST_MOVED;
    if (is_kept && sender % 16 == 8)
        return hotspot_leave_frameless(own, sender + 8 - own->at.sp);
    int progress = hotspot_leave_frameless(own, own->layout.is_arm ? 0 : 8);
    own->at.sp = is_kept && sender > own->at.sp ? sender : own->at.sp;
    return progress;
}

#define HOTSPOT_NAME(text) (__u64)((text)[0] | (text)[1] << 8)

/* Code without a size is told by the start of its name. Most keeps a frame pointer. */
static __always_inline int hotspot_leave_stub(struct hotspot_walk *own)
{
    enum { PUSH = 0x55, RETURN = 0xc3, ARM_RETURN = 0x03c0 };
    const __u8 *code = own->code.bytes + HOTSPOT_BEFORE;
    __u32 arm = own->code.words[HOTSPOT_BEFORE / 4];
    __u64 name = hotspot_number(own, hotspot_field(own, own->layout.blob_name), 2);
    bool is_outside = own->layout.is_arm ? hotspot_arm_growth(arm) == 16 || (__u16)arm == ARM_RETURN
                                         : code[0] == PUSH || code[0] == RETURN;
    if (name == HOTSPOT_NAME("I2C/C2I adapters"))
        return hotspot_leave_adapter(own);
    if (is_outside || hotspot_is_nmethod(own) || name == HOTSPOT_NAME("vtable chunks") ||
        name == HOTSPOT_NAME("InlineCacheBuffer") || name == HOTSPOT_NAME("MethodHandles") ||
        name == HOTSPOT_NAME("flush_icache_stub"))
        return hotspot_leave_frameless(own, own->layout.is_arm ? 0 : 8);
    return !own->layout.is_arm && code[-1] == PUSH && code[0] == 0x48
               ? hotspot_leave(own, own->at.sp + 16)
               : hotspot_leave_by_pointer(own);
}

/* The frame that was interrupted. */
WALK_STEP int hotspot_start_compiled(__u64 handle)
{
    struct hotspot_walk *own = walk_at(handle);
    if (!own || hotspot_find_blob(handle, own->at.pc) != DONE)
        return FAILED;
    __u64 sampled = own->walk.sampled_pc;
    bool is_same = sampled - own->blob < (__u32)hotspot_field(own, own->layout.blob_size);
    if (hotspot_is_nmethod(own))
        hotspot_add_compiled(own, is_same ? sampled : own->at.pc, HOTSPOT_RUNNING);
    if (own->walk.stack.count >= own->walk.most_frames)
        return FAILED;
    int depth = hotspot_frame_depth(handle);
    int frame_bytes = hotspot_frame_bytes(own);
    if (!frame_bytes)
        return hotspot_leave_stub(own);
    if (depth >= 0)
        return hotspot_leave_frameless(own, (__u64)depth);
    return hotspot_leave(own, own->at.sp +
                                  (__u64)(depth == HOTSPOT_FRAME_IS_WHOLE ? frame_bytes : -depth));
}

/* False if the thread has no frames there. */
static __always_inline bool hotspot_take_anchor(struct hotspot_walk *own)
{
    if (own->at.sp && !own->at.pc)
        own->at.pc = stack_word_at(&own->walk, own->at.sp - 8);
    return own->at.sp != 0;
}

/* Native code has called Java here, and has noted where Java had called it. */
static __always_inline int hotspot_cross_entry(struct hotspot_walk *own)
{
    __u64 sp = own->at.sp;
    __u64 wrapper = stack_word_at(&own->walk, own->at.fp - (own->layout.is_arm ? 64 : 48));
    if (wrapper - sp >= HOTSPOT_LARGEST_FRAME ||
        !read_stack(&own->walk, &own->at, sizeof own->at, wrapper + own->layout.wrapper_anchor))
        return FAILED;
    return !hotspot_take_anchor(own) ? DONE : own->at.sp > sp ? GO_ON : FAILED;
}

/* A frame that is in a call. The return into a virtual thread's frozen frames has no size. */
WALK_STEP int hotspot_next_frame(__u64 handle)
{
    struct hotspot_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    __u64 pc = own->at.pc;
    if (pc == own->call_stub_return)
        return hotspot_cross_entry(own);
    if (own->walk.stack.count >= own->walk.most_frames)
        return FAILED;
    if (hotspot_interprets(own, pc)) {
        int index = hotspot_read_interpreted(handle, own->at.fp);
        return index < 0 || own->at.fp < own->at.sp ? FAILED : hotspot_add_interpreted(own, index);
    }
    if (hotspot_find_blob(handle, pc) != DONE)
        return FAILED;
    int frame_bytes = hotspot_frame_bytes(own);
    bool is_first = own->walk.stack.count == own->sampled_frames;
    if (!frame_bytes && is_first)
        return hotspot_number(own, hotspot_field(own, own->layout.blob_name), 2) ==
                       HOTSPOT_NAME("I2C/C2I adapters")
                   ? FAILED
                   : hotspot_leave_by_pointer(own);
    if (!frame_bytes)
        return FAILED;
    if (hotspot_is_nmethod(own)) {
        /* A frame that is to be deoptimized returns to a stub, and keeps the true address. */
        if (pc - own->blob >= (__u32)hotspot_field(own, own->layout.nmethod_stubs))
            pc = stack_word_at(&own->walk, own->at.sp + (__u32)hotspot_field(
                                                            own, own->layout.nmethod_original_pc));
        if (pc - own->blob >= (__u32)hotspot_field(own, own->layout.blob_size))
            return FAILED;
        hotspot_add_compiled(own, pc, is_first ? HOTSPOT_IN_STUB : HOTSPOT_CALLING);
    }
    return hotspot_leave(own, own->at.sp + (__u64)frame_bytes);
}

static __always_inline bool hotspot_owns_stack(struct hotspot_walk *own, __u64 thread)
{
    __u64 depth = word_at(&own->walk, thread + own->layout.thread_stack_base) - own->walk.sp;
    return depth < 1ULL << 32 &&
           depth < word_at(&own->walk, thread + own->layout.thread_stack_size);
}

WALK_STEP int hotspot_try_next_threads(__u64 handle)
{
    struct hotspot_walk *own = walk_at(handle);
    for (int i = 0; own && i < HOTSPOT_THREADS_A_STEP; i++) {
        if (own->layout.thread_next) {
            own->thread = own->list;
            own->list = word_at(&own->walk, own->thread + own->layout.thread_next);
        } else {
            own->list_index = (own->list_index + 1) % own->list_length;
            own->thread = word_at(&own->walk, own->list + 8 * own->list_index);
        }
        if (!own->thread || !own->threads_left--)
            return FAILED;
        if (hotspot_owns_stack(own, own->thread))
            return DONE;
    }
    return own ? GO_ON : FAILED;
}

/* Of a thread that is no JavaThread, such as the collector's, the list is remembered in which it
 * was not found. */
WALK_STEP int hotspot_find_thread(__u64 handle)
{
    struct hotspot_walk *own = walk_at(handle);
    struct walkers_state *state = own ? state_of_walkers(&own->walk) : NULL;
    if (!state)
        return FAILED;
    __u64 *known = thread_slot(&own->walk, state);
    __u64 tag = (__u64)own->walk.tid << 48;
    own->thread = *known ^ tag;
    if (own->thread % 8 == 0 && hotspot_owns_stack(own, own->thread))
        return DONE;
    __u64 list = hotspot_variable(own, own->layout.threads);
    own->list = list;
    own->threads_left = HOTSPOT_MOST_THREADS + 1;
    if (!own->layout.thread_next) {
        own->list = word_at(&own->walk, list + own->layout.list_threads);
        own->threads_left = hotspot_number(own, list + own->layout.list_length, 4);
    }
    own->list_length = own->threads_left;
    __u64 absence = mix(mix(tag, list), own->list_length) | 1;
    if (*known == absence || !own->list_length)
        return FAILED;
    int progress = GO_ON;
    for (int i = 0; i < HOTSPOT_MOST_THREADS / HOTSPOT_THREADS_A_STEP && progress == GO_ON; i++)
        progress = hotspot_try_next_threads(handle);
    *known = progress == DONE ? own->thread ^ tag : absence;
    if (progress == GO_ON)
        state->gave_up[WALKER_HOTSPOT] = true;
    return progress == DONE ? DONE : FAILED;
}

/* Java calls some of the JVM's functions without a note of where it was. They keep frame pointers,
 * from which Arm's stack pointer does not follow. */
WALK_STEP int hotspot_leave_native_frame(__u64 handle)
{
    struct hotspot_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    __u64 fp = own->at.fp;
    bool is_innermost = own->at.sp == own->walk.sp;
    if (fp - own->at.sp >= HOTSPOT_LARGEST_FRAME || hotspot_read_interpreted(handle, fp) >= 0)
        return is_innermost && hotspot_leave_frameless(own, own->layout.is_arm ? 0 : 8) == GO_ON
                   ? DONE
                   : FAILED;
    hotspot_leave(own, fp + 16);
    if (!hotspot_heap_of(own, own->at.pc))
        return GO_ON;
    return !own->layout.is_arm || hotspot_interprets(own, own->at.pc) ? DONE : FAILED;
}

/* Goes to the frame that has called native code. */
WALK_STEP int hotspot_start_native(__u64 handle)
{
    struct hotspot_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    const struct walk *walk = &own->walk;
    if (walk->stack.is_late) {
        own->at = (struct hotspot_position){walk->caller_sp, walk->caller_pc, walk->caller_fp};
        return walk->caller_pc != walk->pc ? GO_ON : FAILED;
    }
    if (hotspot_find_thread(handle) != DONE)
        return FAILED;
    read_user(&own->walk, &own->at, sizeof own->at, own->thread + own->layout.thread_anchor);
    if (hotspot_take_anchor(own))
        return GO_ON;
    if (hotspot_number(own, own->thread + own->layout.thread_state, 4) != HOTSPOT_IN_JAVA)
        return FAILED;
    own->at = (struct hotspot_position){walk->sp, walk->pc, walk->fp};
    int progress = GO_ON;
    for (int i = 0; i < HOTSPOT_MOST_NATIVE_FRAMES && progress == GO_ON; i++)
        progress = hotspot_leave_native_frame(handle);
    return progress == DONE ? GO_ON : FAILED;
}

/* A precise sample is from a moment before the registers, and may be in another method. */
static __always_inline void hotspot_add_sampled(struct hotspot_walk *own, __u64 handle)
{
    __u64 sampled = own->walk.sampled_pc;
    if (sampled != own->walk.pc && hotspot_find_blob(handle, sampled) == DONE &&
        hotspot_is_nmethod(own) &&
        own->walk.pc - own->blob >= (__u32)hotspot_field(own, own->layout.blob_size))
        hotspot_add_compiled(own, sampled, HOTSPOT_RUNNING);
}

WALK_STEP int hotspot_walk(__u64 handle)
{
    struct hotspot_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    struct walk *walk = &own->walk;
    __builtin_memcpy(&own->layout, walk->program.layout, sizeof own->layout);
    if (hotspot_read_heaps(handle) != DONE)
        return FAILED;
    own->at = (struct hotspot_position){walk->sp, walk->pc, walk->fp};
    hotspot_add_sampled(own, handle);
    own->sampled_frames = walk->stack.count;
    int progress = FAILED;
    if (hotspot_interprets(own, walk->pc))
        progress = hotspot_start_interpreted(handle);
    else if (hotspot_heap_of(own, walk->pc))
        progress = hotspot_start_compiled(handle);
    /* Native code calls stubs too. */
    if (walk->most_frames > 1 && walk->stack.count == own->sampled_frames &&
        !hotspot_heap_of(own, own->at.pc))
        progress = hotspot_start_native(handle);
    for (int i = 0; i < RUNTIME_MOST_FRAMES + RUNTIME_MOST_FRAMES / 4 && progress == GO_ON; i++)
        progress = hotspot_next_frame(handle);
    if (!walk->stack.count && hotspot_find_blob(handle, walk->sampled_pc) == DONE) {
        add_frame(walk, (struct runtime_frame){own->blob | HOTSPOT_STUB,
                                               .mark = hotspot_field(own, own->layout.blob_name) &
                                                       0x7fffffff});
        return FAILED;
    }
    return progress;
}
