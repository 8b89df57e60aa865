/* What the walkers of Ruby and PHP both share with user space. A frame's `offset` is its line, or 0
 * if that is not known. */
#pragma once

#include "bpf/stack/frames_record.h"

enum { SCRIPT_TEXT_BYTES = 1024 };

/* A label is the name with what the language puts before it, as in "block in each". */
enum script_text { SCRIPT_FILE, SCRIPT_CLASS, SCRIPT_NAME, SCRIPT_LABEL, SCRIPT_TEXT_COUNT };

/* Its record ends after `copied_bytes` of `copies`. */
struct script_code {
    struct code_head head;
    __u32 first_line, copied_bytes;
    __u64 is_of_class; /* a method of the class itself, and not of its instances */
    struct {
        __u64 unread; /* its address, if its page was not mapped in; else it starts `at` */
        __u32 at, bytes;
    } texts[SCRIPT_TEXT_COUNT];
    char copies[SCRIPT_TEXT_COUNT * SCRIPT_TEXT_BYTES];
};

enum thread_storage {
    STORAGE_FIXED,     /* of a program: it lies by the thread pointer */
    STORAGE_AT_OFFSET, /* the loader writes its distance from there into the slot */
    STORAGE_IN_VECTOR, /* the loader writes an index into the thread's vector */
};

/* A thread-local variable is one of `words` that lie at `offset` from its file's storage. */
struct thread_variable {
    __u64 slot; /* the linker's address */
    __s32 offset;
    __u16 words;
    __u8 storage, vector_entry_bytes;
};

enum { THREAD_VARIABLE_MOST_WORDS = 64 };
