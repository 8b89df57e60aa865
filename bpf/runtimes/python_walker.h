/* Walks a Python thread's frames. Names and line tables are copied here too, when a code object is
 * first met, as it may be freed long before the collector looks. */
#pragma once

#include "bpf/runtimes/python_record.h"
#include "bpf/stack/walk.h"

/* A thread's handle is its thread pointer on x86, and lies a little below that on Arm. */
enum { LARGEST_HANDLE_GAP = 4096 };
/* From this owner on, a frame is only the mark of an entry from C. */
enum { OWNED_BY_C = 3 };

enum { MOST_STATES = 4, LARGEST_NATIVE_STACK = 256 * 1024 * 1024 };
/* In the object for a piece of compiled code: its size, and then its address. */
enum { EXECUTOR_CODE = 104 };
/* What one read takes of an object, which has all of most names. */
enum { GLANCE_BYTES = 128, BYTES_CONTENTS = 24, OBJECT_WORDS = 256 };

/* The start of a str, from its type on. */
struct text_head {
    __u64 type, length, hash;
    __u32 state;
};

struct python_walk {
    struct walk walk;
    struct python_layout layout;
    __u64 epoch, interpreter, thread, frame;
    /* A thread has a state in each interpreter that it has entered. */
    struct thread_found {
        __u64 thread, frame, place; /* the lowest place is the innermost */
    } found[MOST_STATES];
    __u32 found_count;
    bool has_one_interpreter, seeks_place;
    __u64 contents_type, contents_mark, contents[OBJECT_WORDS];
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

static __always_inline bool has_c_frames(const struct python_walk *own)
{
    return own->layout.minor == 11 || own->layout.minor == 12;
}

/* A thread's own data lie above its stack, except in a process's first. */
static __always_inline bool is_on_own_stack(const struct walk *walk, __u64 address)
{
    __u64 size = walk->thread_pointer - walk->sp;
    return address - walk->sp < (size < LARGEST_NATIVE_STACK ? size : LARGEST_NATIVE_STACK);
}

/* Notes the state if it is the sampled thread's, and runs Python code. In 3.11 and 3.12, any thread
 * may borrow the state that a further interpreter was made with. */
static __always_inline bool try_thread(struct python_walk *own, __u64 thread, bool may_be_borrowed)
{
    const struct python_layout *layout = &own->layout;
    if (!may_be_borrowed &&
        own->walk.thread_pointer - word_at(&own->walk, thread + layout->thread_handle) >=
            LARGEST_HANDLE_GAP)
        return false;
    __u64 place = word_at(&own->walk, thread + layout->thread_frame);
    __u64 frame = has_c_frames(own) ? word_at(&own->walk, place + layout->c_frame_frame) : place;
    if (!frame || (may_be_borrowed && !is_on_own_stack(&own->walk, place)))
        return false;
    /* Before 3.11 nothing shows the order, and the newest interpreter is taken to be innermost. */
    own->found[own->found_count % MOST_STATES] =
        (struct thread_found){thread, frame, layout->minor >= 11 ? place : own->found_count};
    own->found_count++;
    return true;
}

/* From 3.13 on, the first mark of an entry is the innermost thing that lies on the native stack. */
static __always_inline void seek_place(struct python_walk *own)
{
    __u64 *place = &own->found[(own->found_count - 1) % MOST_STATES].place;
    __u64 previous = word_at(&own->walk, *place + own->layout.frame_previous);
    own->seeks_place =
        previous && (__u8)word_at(&own->walk, *place + own->layout.frame_entry) < OWNED_BY_C;
    if (own->seeks_place)
        *place = previous;
}

WALK_STEP int python_try_next_thread(__u64 handle)
{
    struct python_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    if (own->seeks_place) {
        seek_place(own);
        return GO_ON;
    }
    if ((!own->thread && !own->interpreter) || own->found_count == MOST_STATES)
        return DONE;
    if (own->thread) {
        own->thread = word_at(&own->walk, own->thread + own->layout.thread_next);
    } else {
        own->thread = word_at(&own->walk, own->interpreter + own->layout.interpreter_thread);
        own->interpreter = word_at(&own->walk, own->interpreter + own->layout.interpreter_next);
    }
    /* The main interpreter is the last. */
    if (!own->thread || !try_thread(own, own->thread, own->interpreter && has_c_frames(own)))
        return GO_ON;
    own->seeks_place = !own->has_one_interpreter && own->layout.minor >= 13;
    return own->has_one_interpreter ? DONE : GO_ON;
}

/* Goes on with the innermost of the states that are left. */
WALK_STEP int python_take_state(__u64 handle)
{
    struct python_walk *own = walk_at(handle);
    if (!own || !own->found_count)
        return DONE;
    __u32 last = --own->found_count % MOST_STATES;
    for (__u32 i = 0; i < MOST_STATES - 1; i++) {
        struct thread_found other = own->found[i];
        if (i < last && other.place < own->found[last].place) {
            own->found[i] = own->found[last];
            own->found[last] = other;
        }
    }
    own->thread = own->found[last].thread;
    own->frame = own->found[last].frame;
    return GO_ON;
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

/* Sets `contents_mark` from a str, or else from the start of a bytes object. Sets `contents_type`
 * to its type, or to 0 if it cannot be read. */
WALK_STEP int python_mark_contents(__u64 handle, __u64 object, int is_text)
{
    enum { ASCII = 16 };
    struct python_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    const struct python_layout *layout = &own->layout;
    const struct text_head *head = (const struct text_head *)own->contents;
    object += layout->object_type;
    own->contents_type = own->contents_mark = 0;
    bool has_glance = read_user(&own->walk, own->contents, GLANCE_BYTES, object);
    if (!has_glance && !read_user(&own->walk, own->contents, BYTES_CONTENTS + 4, object))
        return FAILED;
    __u32 start = BYTES_CONTENTS;
    __u32 bytes = at_most(head->length, GLANCE_BYTES - BYTES_CONTENTS);
    if (is_text) {
        bool is_ascii = head->state >> layout->text_kind_shift & ASCII;
        __u32 width = text_width(own, head);
        if (!width)
            return FAILED;
        start = (__u32)(is_ascii ? layout->text_ascii : layout->text_other) - layout->object_type;
        bytes = at_most(head->length * width, PYTHON_FILE_BYTES);
    }
    __u32 end = at_most(start + bytes, sizeof own->contents - 8);
    if ((!has_glance || end > GLANCE_BYTES) && !read_user(&own->walk, own->contents, end, object))
        return FAILED;
    own->contents_type = head->type;
    own->contents[end / 8 % OBJECT_WORDS] &= (1ULL << end % 8 * 8) - 1;
    __u64 mark = head->length;
    for (__u32 i = 0; i <= PYTHON_FILE_BYTES / 8 && start / 8 + i <= end / 8; i++)
        mark = mix(mark, own->contents[(start / 8 + i) % OBJECT_WORDS]);
    own->contents_mark = mark;
    return DONE;
}

/* A freed object's address is soon used again, and so are those of its strings, and a fork keeps
 * them all. So the id also has what its name, its file and its first lines say. 0 if this is no
 * code object. */
static __always_inline __u64 identify_code(struct python_walk *own, __u64 handle, __u64 address)
{
    const struct python_layout *layout = &own->layout;
    if (!read_user(&own->walk, own->code_words, at_most(layout->code_bytes, sizeof own->code_words),
                   address))
        return 0;
    __u64 file = field(own->code_words, layout->code_file);
    if (file != own->file) {
        python_mark_contents(handle, file, true);
        own->file = file;
        own->file_type = own->contents_type;
        own->file_mark = own->contents_mark;
    }
    python_mark_contents(handle, field(own->code_words, layout->code_qualified_name), true);
    if (!own->contents_type || own->contents_type != own->file_type)
        return 0;
    __u64 id = mix(mix(mix(own->epoch, address), own->file_mark), own->contents_mark);
    __u64 lines = field(own->code_words, layout->code_lines);
    python_mark_contents(handle, lines, false);
    id = mix(mix(id, lines), own->contents_mark);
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
        return own->frame ? GO_ON : python_take_state(handle);
    }
    __u64 code = field(own->frame_words, layout->frame_code) & ~7ULL; /* 3.14 tags it */
    __u64 id = identify_code(own, handle, code);
    const struct walkers_state *state = state_of_walkers(&own->walk);
    if (!id || !state)
        return FAILED;
    int outcome = is_described(state, id) ? DONE : python_describe_code(handle, id);
    if (outcome == NO_ROOM)
        return NO_ROOM;
    add_frame(&own->walk, (struct runtime_frame){
                              outcome == DONE ? id : 0, instruction_offset(own, code),
                              .is_entry = layout->minor <= 10 || (layout->minor == 11 && entry)});
    return own->frame ? GO_ON : python_take_state(handle);
}

/* A thread that has let go of the interpreter's lock still has its frames. */
static __always_inline bool find_first_frame(struct python_walk *own, __u64 handle,
                                             struct walkers_state *state, __u64 *known)
{
    own->thread = own->found_count = 0;
    own->seeks_place = false;
    own->interpreter =
        word_at(&own->walk, own->walk.program.root + own->layout.runtime_interpreter);
    own->has_one_interpreter =
        !word_at(&own->walk, own->interpreter + own->layout.interpreter_next);
    int progress = own->has_one_interpreter && try_thread(own, *known, false) ? DONE : GO_ON;
    for (int i = 0; i < PYTHON_MOST_THREADS && progress == GO_ON; i++)
        progress = python_try_next_thread(handle);
    if (progress == GO_ON)
        state->gave_up[WALKER_PYTHON] = true;
    bool found = python_take_state(handle) == GO_ON;
    *known = found && own->has_one_interpreter ? own->thread : 0;
    return found;
}

static __always_inline bool is_in_own_jit(struct python_walk *own)
{
    __u64 code[2];
    __u64 executor = own->layout.thread_executor
                         ? word_at(&own->walk, own->thread + own->layout.thread_executor)
                         : 0;
    return executor && read_user(&own->walk, code, sizeof code, executor + EXECUTOR_CODE) &&
           own->walk.sampled_pc - code[1] < code[0];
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
    own->walk.stack.is_in_own_jit = is_in_own_jit(own);
    int progress = GO_ON;
    for (int i = 0; i < 2 * RUNTIME_MOST_FRAMES && progress == GO_ON; i++)
        progress = python_read_next_frame(handle);
    if (!own->walk.stack.count)
        *known = 0;
    return progress;
}

/* Adds the frame of a suspended coroutine, which belongs to no thread. */
static __always_inline bool python_add_lone_frame(__u64 handle, __u64 frame)
{
    struct python_walk *own = walk_at(handle);
    __builtin_memcpy(&own->layout, own->walk.program.layout, sizeof own->layout);
    own->epoch = state_of_walkers(&own->walk)->epoch;
    own->file = own->file_type = own->found_count = 0;
    own->frame = frame;
    return python_read_next_frame(handle) == DONE;
}
