/* What the walkers of Ruby and PHP have in common. Names are copied when some code is first met, as
 * it may be freed long before the collector looks. */
#pragma once

#include "bpf/runtimes/script_record.h"
#include "bpf/stack/walk.h"

enum { MARKED_WORDS = 32, WINDOW_WORDS = 128 };

/* A copy of some memory, for one walk. What a read costs hardly depends on its size. */
struct window {
    __u64 start, words[WINDOW_WORDS];
};

/* The state of both starts with this. */
struct script_walk {
    struct walk walk;
    __u64 epoch;
    __u64 mark, marked_words[MARKED_WORDS];
    struct script_code code;
};

static __always_inline void window_close(struct window *window)
{
    window->start = 1;
}

/* For things that lie close together, such as frames. `size` is a constant number of words. */
static __always_inline bool read_through(struct walk *walk, struct window *window, void *to,
                                         __u32 size, __u64 address)
{
    __u64 offset = address % sizeof window->words;
    if (offset % 8 || offset + size > sizeof window->words)
        return read_user(walk, to, size, address);
    if (window->start != address - offset) {
        window->start = address - offset;
        if (!read_user(walk, window->words, sizeof window->words, window->start)) {
            window_close(window);
            return false;
        }
    }
    __builtin_memcpy(__builtin_assume_aligned(to, 8),
                     window->words + at_most(offset / 8, WINDOW_WORDS - size / 8), size);
    return true;
}

/* The address of the first word that may be the variable. */
static __always_inline __u64 thread_variable_at(struct walk *walk,
                                                const struct thread_variable *variable)
{
    enum { VECTOR_AT = 8 };
    __u64 storage = walk->thread_pointer;
    __u64 slot =
        variable->storage == STORAGE_FIXED ? 0 : word_at(walk, walk->program.bias + variable->slot);
    if (variable->storage == STORAGE_IN_VECTOR)
        storage =
            word_at(walk, word_at(walk, storage + VECTOR_AT) + slot * variable->vector_entry_bytes);
    else
        storage += slot;
    return storage + (__u64)(__s64)variable->offset;
}

/* A pthread_t is the thread pointer on x86, and lies a little below that on Arm. */
static __always_inline bool is_this_thread(const struct walk *walk, __u64 pthread)
{
    return walk->thread_pointer - pthread < 4096;
}

/* Sets `mark` to a hash of a text's length and its end. Returns whether it could be read. */
WALK_STEP int script_mark_text(__u64 handle, __u64 address, __u64 length)
{
    struct script_walk *own = walk_at(handle);
    if (!own)
        return false;
    __u32 bytes = at_most(length, sizeof own->marked_words - 8);
    own->marked_words[bytes / 8 % MARKED_WORDS] = 0;
    bool is_read = read_user(&own->walk, own->marked_words, bytes, address + length - bytes);
    __u64 mark = length;
    for (__u64 i = 0; i < MARKED_WORDS && i * 8 < length; i++)
        mark = mix(mark, own->marked_words[i]);
    own->mark = mark;
    return is_read;
}

static __always_inline void script_begin_code(struct script_walk *own, __u32 first_line)
{
    own->code.first_line = first_line;
    own->code.is_of_class = own->code.copied_bytes = 0;
    __builtin_memset(own->code.texts, 0, sizeof own->code.texts);
}

/* A walker cannot wait for a page, and a fork has none of its files' or of shared memory until it
 * touches them. What lies there stays, so it is left for the collector to read. */
WALK_STEP int script_copy_text(__u64 handle, __u64 which, __u64 address, __u64 length)
{
    struct script_walk *own = walk_at(handle);
    if (!own)
        return false;
    struct script_code *code = &own->code;
    __u32 at = at_most(code->copied_bytes, sizeof code->copies - SCRIPT_TEXT_BYTES);
    __u32 bytes = at_most(length, SCRIPT_TEXT_BYTES);
    bool is_read = read_user(&own->walk, code->copies + at, bytes, address);
    which = at_most(which, SCRIPT_TEXT_COUNT - 1);
    code->texts[which].unread = is_read ? 0 : address;
    code->texts[which].at = at;
    code->texts[which].bytes = bytes;
    code->copied_bytes += is_read ? bytes : 0;
    return true;
}

WALK_STEP int script_send_code(__u64 handle, __u64 id)
{
    struct script_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    return (int)send_code(&own->walk, &own->code.head, id,
                          __builtin_offsetof(struct script_code, copies) +
                              at_most(own->code.copied_bytes, sizeof own->code.copies));
}
