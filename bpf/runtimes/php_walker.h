/* Walks a PHP thread's frames. A function is known by its names and its first line, and not by its
 * address: each request compiles it anew, and each closure has a copy of it. */
#pragma once

#include "bpf/runtimes/php_record.h"
#include "bpf/runtimes/script_walk.h"

enum { PHP_INTERNAL_FUNCTION = 1, PHP_USER_FUNCTION = 2, PHP_EVALUATED_CODE = 4 };
enum { PHP_OBJECT = 8, PHP_CALLED_FROM_C = 1 << 17 };
enum { PHP_STRING_TEXT = 24, PHP_CLASS_NAME = 8, PHP_MOST_DELEGATES = 128 };

struct php_frame {
    __u64 instruction, next_call, result, function, object;
    __u32 call_flags, argument_count; /* the first byte is the type of `object` */
    __u64 caller;
};

struct php_string {
    __u32 references, type;
    __u64 hash, length;
};

struct php_walk {
    struct script_walk script;
    struct php_layout layout;
    __u64 frame, resources, generator;
    struct window frames;
    /* Of the last frame, with which the next has much in common. */
    __u64 address, id, name, scope, class_name, class_mark, file, file_mark;
    __u64 instruction, line;
    __u64 function[PHP_FUNCTION_WORDS];
    /* Generators that wait in a `yield from`, outermost first, which come before `frame`. */
    __u64 delegate_count, delegates[PHP_MOST_DELEGATES];
};

_Static_assert(sizeof(struct php_walk) <= WALK_BYTES, "it fits");

/* From the byte at an offset to the end of its word. */
static __always_inline __u64 php_field(const struct php_walk *own, __u64 offset)
{
    return own->function[at_most(offset / 8, PHP_FUNCTION_WORDS - 1)] >> offset % 8 * 8;
}

/* Sets the walk's `mark`. Returns false if this is no string. */
WALK_STEP int php_mark_string(__u64 handle, __u64 address)
{
    enum { STRING = 6, TYPE_MASK = 15, PAGE = 4096 };
    struct script_walk *own = walk_at(handle);
    struct php_string string;
    if (!own)
        return false;
    own->mark = 0;
    if (!address)
        return true;
    bool is_read = read_user(&own->walk, &string, sizeof string, address);
    if (is_read && (string.type & TYPE_MASK) != STRING)
        return false;
    own->mark = mix(string.hash, string.length);
    if (is_read && !string.hash)
        script_mark_text(handle, address + PHP_STRING_TEXT, string.length);
    /* The collector may have to read it, so its address must be right for all who use the id. */
    if (!is_read || address % PAGE + PHP_STRING_TEXT + string.length > PAGE)
        own->mark = mix(mix(own->mark, address), own->walk.tid);
    return true;
}

static __always_inline void php_copy_string(struct php_walk *own, __u64 handle,
                                            enum script_text which, __u64 address)
{
    struct php_string string;
    if (address)
        script_copy_text(handle, which, address + PHP_STRING_TEXT,
                         read_user(&own->script.walk, &string, sizeof string, address)
                             ? string.length
                             : SCRIPT_TEXT_BYTES);
}

WALK_STEP int php_describe_function(__u64 handle, __u64 id, __u64 first_line)
{
    struct php_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    script_begin_code(&own->script, (__u32)first_line);
    php_copy_string(own, handle, SCRIPT_NAME, own->name);
    php_copy_string(own, handle, SCRIPT_CLASS, own->class_name);
    php_copy_string(own, handle, SCRIPT_FILE, own->file);
    return script_send_code(handle, id);
}

/* Of the one in `function`. 0 if it is none. */
static __always_inline __u64 php_identify(struct php_walk *own, __u64 handle, __u64 file,
                                          __u32 first_line)
{
    own->name = own->function[1];
    __u64 scope = own->name ? own->function[2] : 0;
    if (scope != own->scope) {
        own->scope = scope;
        own->class_name = scope ? word_at(&own->script.walk, scope + PHP_CLASS_NAME) : 0;
        if (!php_mark_string(handle, own->class_name))
            return 0;
        own->class_mark = own->script.mark;
    }
    if (file != own->file) {
        if (!php_mark_string(handle, file))
            return 0;
        own->file = file;
        own->file_mark = own->script.mark;
    }
    __u64 id = mix(mix(own->script.epoch, own->file_mark), first_line);
    return php_mark_string(handle, own->name) ? mix(mix(id, own->class_mark), own->script.mark) | 1
                                              : 0;
}

/* The interpreter keeps the running instruction in a register, and writes it to the frame only
 * before what may call or throw. Other code may have anything in that register. */
static __always_inline __s32 php_line(struct php_walk *own, __u64 saved_instruction)
{
    enum { INSTRUCTION_BYTES = 32, LINE_AT = 24 };
    struct walk *walk = &own->script.walk;
    __u64 first = php_field(own, own->layout.function_instructions);
    __u64 bytes =
        (__u64)(__u32)php_field(own, own->layout.function_instruction_count) * INSTRUCTION_BYTES;
    __u64 offset = saved_register(walk, own->layout.instruction_register) - first;
    if (walk->stack.count || offset >= bytes || offset % INSTRUCTION_BYTES)
        offset = saved_instruction - first;
    if (offset >= bytes || offset % INSTRUCTION_BYTES)
        return 0;
    if (own->instruction != first + offset)
        own->line = word_at(walk, first + offset + LINE_AT);
    own->instruction = first + offset;
    return (__s32)own->line;
}

/* Fills in `function` and `id`, which is 0 for one that is not shown. */
static __always_inline int php_read_function(struct php_walk *own, __u64 handle, __u64 address)
{
    enum { COMMON_BYTES = 24 };
    struct walk *walk = &own->script.walk;
    const struct walkers_state *state = state_of_walkers(walk);
    own->address = address;
    own->id = 0;
    /* An internal function is shorter, and may end with its page. */
    if (!state || !(read_user(walk, own->function, sizeof own->function, address) ||
                    read_user(walk, own->function, COMMON_BYTES, address)))
        return FAILED;
    __u8 type = (__u8)own->function[0];
    bool is_internal = type == PHP_INTERNAL_FUNCTION;
    if (is_internal && !own->function[1])
        return DONE; /* the bottom of a fiber */
    __u64 file = is_internal ? 0 : php_field(own, own->layout.function_file);
    if (!is_internal && (!file || (type != PHP_USER_FUNCTION && type != PHP_EVALUATED_CODE)))
        return FAILED;
    __u32 first_line = file ? (__u32)php_field(own, own->layout.function_file + 8U) : 0;
    own->id = php_identify(own, handle, file, first_line);
    if (!own->id)
        return FAILED;
    return is_described(state, own->id) ? DONE : php_describe_function(handle, own->id, first_line);
}

WALK_STEP int php_add_frame(__u64 handle, __u64 function, __u64 instruction, int is_entry)
{
    struct php_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    int outcome = function == own->address ? DONE : php_read_function(own, handle, function);
    if (outcome != DONE)
        return outcome;
    if (own->id)
        add_frame(&own->script.walk,
                  (struct runtime_frame){own->id, own->file ? php_line(own, instruction) : 0,
                                         .is_entry = own->file && is_entry});
    return GO_ON;
}

/* The generator that runs is called by a placeholder, which stands for all those that delegate to
 * it. It has the outermost, and each leads to the next. */
WALK_STEP int php_list_delegates(__u64 handle)
{
    enum { FRAME_AT = 56, DELEGATE_AT = 152 };
    struct php_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    __u64 next = word_at(&own->script.walk, own->generator + DELEGATE_AT);
    if (!next)
        return DONE;
    own->delegates[own->delegate_count++ % PHP_MOST_DELEGATES] =
        word_at(&own->script.walk, own->generator + FRAME_AT);
    own->generator = next;
    return GO_ON;
}

WALK_STEP int php_read_next_frame(__u64 handle)
{
    struct php_walk *own = walk_at(handle);
    struct php_frame frame;
    if (!own)
        return FAILED;
    bool is_delegate = own->delegate_count > 0;
    __u64 address =
        is_delegate ? own->delegates[--own->delegate_count % PHP_MOST_DELEGATES] : own->frame;
    if (!address && !is_delegate)
        return DONE;
    if (own->script.walk.stack.count >= own->script.walk.most_frames ||
        !read_through(&own->script.walk, &own->frames, &frame, sizeof frame, address))
        return FAILED;
    if (!is_delegate)
        own->frame = frame.caller;
    if (frame.function)
        return php_add_frame(handle, frame.function, frame.instruction,
                             !is_delegate && frame.call_flags & PHP_CALLED_FROM_C);
    if (is_delegate || (__u8)frame.call_flags != PHP_OBJECT)
        return is_delegate ? FAILED : GO_ON;
    int progress = GO_ON;
    own->generator = frame.object;
    for (int i = 0; i < PHP_MOST_DELEGATES && progress == GO_ON; i++)
        progress = php_list_delegates(handle);
    return progress == DONE ? GO_ON : FAILED;
}

WALK_STEP int php_try_resources(__u64 handle, __u64 variable)
{
    enum { OWNER_AT = 16 };
    struct php_walk *own = walk_at(handle);
    if (!own)
        return false;
    struct walk *walk = &own->script.walk;
    own->resources = word_at(walk, variable);
    /* A thread's own control block has its address there too, and also at its start. */
    return !is_this_thread(walk, own->resources) &&
           is_this_thread(walk, word_at(walk, own->resources + OWNER_AT));
}

static __always_inline __u64 php_find_globals(struct php_walk *own, __u64 handle)
{
    struct walk *walk = &own->script.walk;
    if (!own->layout.resources.words)
        return walk->program.root;
    __u64 first = thread_variable_at(walk, &own->layout.resources);
    for (__u64 i = 0; i < THREAD_VARIABLE_MOST_WORDS && i < own->layout.resources.words; i++)
        if (php_try_resources(handle, first + 8 * i))
            return own->resources + word_at(walk, walk->program.root);
    return 0;
}

WALK_STEP int php_begin_walk(__u64 handle)
{
    struct php_walk *own = walk_at(handle);
    const struct walkers_state *state = own ? state_of_walkers(&own->script.walk) : NULL;
    if (!state)
        return FAILED;
    __builtin_memcpy(&own->layout, own->script.walk.program.layout, sizeof own->layout);
    own->script.epoch = mix(state->epoch, WALKER_PHP);
    own->address = own->instruction = own->delegate_count = 0;
    own->scope = own->class_name = own->class_mark = own->file = own->file_mark = 0;
    window_close(&own->frames);
    own->frame =
        word_at(&own->script.walk, php_find_globals(own, handle) + own->layout.globals_frame);
    return own->frame ? GO_ON : FAILED;
}

WALK_STEP int php_walk(__u64 handle)
{
    int progress = php_begin_walk(handle);
    for (int i = 0; i < RUNTIME_MOST_FRAMES + RUNTIME_MOST_FRAMES / 4 && progress == GO_ON; i++)
        progress = php_read_next_frame(handle);
    return progress;
}
