/* Walks a Python thread's frames. Names and line tables are copied here too, when a code object is
 * first met, as it may be freed long before the collector looks. */
#pragma once

#include "bpf/runtimes/python_record.h"
#include "bpf/stack/walk.h"

/* A thread's handle is its thread pointer on x86, and lies a little below that on Arm. */
enum { LARGEST_HANDLE_GAP = 4096 };
/* From this owner on, a frame is only the mark of an entry from C. */
enum { OWNED_BY_C = 3 };

/* The start of a str, from its type on. */
struct text_head {
    __u64 type, length, hash;
    __u32 state;
};

struct python_walk {
    struct walk walk;
    struct python_layout layout;
    __u64 epoch, interpreter, thread, frame;
    __u64 file, file_type, file_mark; /* of the last frame */
    __u64 frame_words[PYTHON_OBJECT_BYTES / 8], code_words[PYTHON_OBJECT_BYTES / 8];
    struct python_code code;
};

_Static_assert(sizeof(struct python_walk) <= WALK_BYTES, "it fits");

/* From the byte at an offset to the end of its word. */
static __always_inline __u64 field(const __u64 *words, __u16 offset)
{
    return words[offset / 8 % (PYTHON_OBJECT_BYTES / 8)] >> offset % 8 * 8;
}

/* 0 unless the state is the sampled thread's, and runs Python code. */
static __always_inline __u64 frame_of(struct python_walk *own, __u64 thread)
{
    if (own->walk.thread_pointer - word_at(&own->walk, thread + own->layout.thread_handle) >=
        LARGEST_HANDLE_GAP)
        return 0;
    __u64 frame = word_at(&own->walk, thread + own->layout.thread_frame);
    bool is_indirect = own->layout.minor == 11 || own->layout.minor == 12;
    return is_indirect ? word_at(&own->walk, frame + own->layout.c_frame_frame) : frame;
}

WALK_STEP int python_try_next_thread(__u64 handle)
{
    struct python_walk *own = walk_at(handle);
    if (!own || (!own->thread && !own->interpreter))
        return FAILED;
    if (own->thread) {
        own->thread = word_at(&own->walk, own->thread + own->layout.thread_next);
    } else {
        own->thread = word_at(&own->walk, own->interpreter + own->layout.interpreter_thread);
        own->interpreter = word_at(&own->walk, own->interpreter + own->layout.interpreter_next);
    }
    own->frame = own->thread ? frame_of(own, own->thread) : 0;
    return own->frame ? DONE : GO_ON;
}

static __always_inline __u32 text_width(struct python_walk *own, const struct text_head *head)
{
    enum { KIND_MASK = 7, COMPACT = 8 };
    __u32 state = head->state >> own->layout.text_kind_shift;
    __u32 width = state & KIND_MASK;
    return state & COMPACT && (width == 1 || width == 2 || width == 4) ? width : 0;
}

static __always_inline bool copy_text(struct python_walk *own, __u64 text, __u8 *to, __u32 room,
                                      struct python_text *size)
{
    enum { ASCII = 16 };
    struct text_head head;
    if (!read_user(&own->walk, &head, sizeof head, text + own->layout.object_type))
        return false;
    bool is_ascii = head.state >> own->layout.text_kind_shift & ASCII;
    __u32 width = text_width(own, &head);
    __u32 bytes = at_most(head.length * width, room);
    *size = (struct python_text){(__u16)bytes, (__u16)width};
    return width && read_user(&own->walk, to, bytes,
                              text + (is_ascii ? own->layout.text_ascii : own->layout.text_other));
}

/* Of the object in `code_words`. */
WALK_STEP int python_describe_code(__u64 handle, __u64 id)
{
    struct python_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    const struct python_layout *layout = &own->layout;
    struct python_code *code = &own->code;
    if (!copy_text(own, field(own->code_words, layout->code_qualified_name), code->name,
                   sizeof code->name, &code->name_size) ||
        !copy_text(own, own->file, code->file, sizeof code->file, &code->file_size))
        return FAILED;
    __u64 lines = field(own->code_words, layout->code_lines) + layout->object_type;
    __u32 bytes = at_most(word_at(&own->walk, lines + 8), sizeof code->lines);
    code->minor = layout->minor;
    code->first_line = (__s32)field(own->code_words, layout->code_first_line);
    code->line_bytes = read_user(&own->walk, code->lines, bytes, lines + 24) ? bytes : 0;
    return (int)send_code(&own->walk, &code->head, id,
                          __builtin_offsetof(struct python_code, lines) + bytes);
}

/* A freed object's address is soon used again, and so are those of its strings. So the id also has
 * the hash of its name, and the end of its file's. 0 if this is no code object. */
static __always_inline __u64 identify_code(struct python_walk *own, __u64 address)
{
    const struct python_layout *layout = &own->layout;
    struct text_head head;
    if (!read_user(&own->walk, own->code_words, at_most(layout->code_bytes, sizeof own->code_words),
                   address))
        return 0;
    __u64 file = field(own->code_words, layout->code_file);
    if (file != own->file) {
        __u64 end[2];
        read_user(&own->walk, &head, sizeof head, file + layout->object_type);
        read_user(&own->walk, end, sizeof end,
                  file + layout->text_ascii + head.length - sizeof end);
        own->file = file;
        own->file_type = text_width(own, &head) ? head.type : 0;
        /* Before a short text, the state has bits that nobody sets. */
        own->file_mark = mix(mix(mix(file, head.length), head.length < 16 ? 0 : end[0]), end[1]);
    }
    read_user(&own->walk, &head, sizeof head,
              field(own->code_words, layout->code_name) + layout->object_type);
    if (!head.type || head.type != own->file_type)
        return 0;
    __u64 id = mix(mix(mix(own->epoch, address), own->file_mark), head.hash);
    id = mix(id, field(own->code_words, layout->code_qualified_name));
    id = mix(id, field(own->code_words, layout->code_lines));
    return mix(id, (__u32)field(own->code_words, layout->code_first_line)) | 1;
}

static __always_inline __s32 instruction_offset(struct python_walk *own, __u64 code)
{
    const struct python_layout *layout = &own->layout;
    __u64 instruction = field(own->frame_words, layout->frame_instruction);
    if (layout->minor <= 10)
        return (__s32)instruction * (layout->minor == 10 ? 2 : 1);
    __u64 copy = layout->frame_copy ? (__u32)field(own->frame_words, layout->frame_copy) : 0;
    __u64 start =
        copy ? word_at(&own->walk, field(own->code_words, layout->code_copies) + 8 + 8 * copy)
             : code + layout->code_start;
    return (__s32)(instruction - start);
}

WALK_STEP int python_read_next_frame(__u64 handle)
{
    struct python_walk *own = walk_at(handle);
    if (!own || own->walk.stack.count >= own->walk.most_frames ||
        !read_user(&own->walk, own->frame_words,
                   at_most(own->layout.frame_bytes, sizeof own->frame_words), own->frame))
        return FAILED;
    const struct python_layout *layout = &own->layout;
    struct runtime_stack *stack = &own->walk.stack;
    __u8 entry = (__u8)field(own->frame_words, layout->frame_entry);
    own->frame = field(own->frame_words, layout->frame_previous);
    if (layout->minor >= 12 && entry >= OWNED_BY_C) {
        stack->frames[(stack->count - 1U) % RUNTIME_MOST_FRAMES].is_entry = true;
        return own->frame ? GO_ON : DONE;
    }
    __u64 code = field(own->frame_words, layout->frame_code) & ~7ULL; /* 3.14 tags it */
    __u64 id = identify_code(own, code);
    const struct walkers_state *state = state_of_walkers(&own->walk);
    if (!id || !state)
        return FAILED;
    int outcome = is_described(state, id) ? DONE : python_describe_code(handle, id);
    if (outcome == NO_ROOM)
        return NO_ROOM;
    add_frame(&own->walk, (struct runtime_frame){
                              outcome == DONE ? id : 0, instruction_offset(own, code),
                              .is_entry = layout->minor <= 10 || (layout->minor == 11 && entry)});
    return own->frame ? GO_ON : DONE;
}

/* A thread that has let go of the interpreter's lock still has its frames. */
static __always_inline bool find_first_frame(struct python_walk *own, __u64 handle,
                                             struct walkers_state *state, __u64 *known)
{
    own->frame = frame_of(own, *known);
    if (own->frame)
        return true;
    own->thread = 0;
    own->interpreter =
        word_at(&own->walk, own->walk.program.root + own->layout.runtime_interpreter);
    int progress = GO_ON;
    for (int i = 0; i < PYTHON_MOST_THREADS && progress == GO_ON; i++)
        progress = python_try_next_thread(handle);
    *known = own->thread;
    if (progress == GO_ON)
        state->gave_up[WALKER_PYTHON] = true;
    return progress == DONE;
}

WALK_STEP int python_walk(__u64 handle)
{
    struct python_walk *own = walk_at(handle);
    struct walkers_state *state = own ? state_of_walkers(&own->walk) : NULL;
    if (!state)
        return FAILED;
    __u64 *known = thread_slot(&own->walk, state);
    __builtin_memcpy(&own->layout, own->walk.program.layout, sizeof own->layout);
    own->epoch = state->epoch;
    own->file = own->file_type = 0;
    if (!find_first_frame(own, handle, state, known))
        return FAILED;
    int progress = GO_ON;
    for (int i = 0; i < 2 * RUNTIME_MOST_FRAMES && progress == GO_ON; i++)
        progress = python_read_next_frame(handle);
    if (!own->walk.stack.count)
        *known = 0;
    return progress;
}
