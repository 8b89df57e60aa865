/* What Python's walker shares with src/runtime/python. */
#pragma once

#include "bpf/stack/frames_record.h"

enum {
    PYTHON_MOST_THREADS = 2048,
    PYTHON_NAME_BYTES = 512,
    PYTHON_FILE_BYTES = 1024,
    PYTHON_LINE_BYTES = 16384,
    PYTHON_OBJECT_BYTES = 256, /* of a frame or a code object; its fields lie within these */
};

/* Where one build of CPython keeps what is read, in bytes from the start of each structure. */
struct python_layout {
    __u16 minor; /* of the version, 3.MINOR */
    __u16 runtime_interpreter, interpreter_next, interpreter_thread;
    __u16 thread_next, thread_handle, thread_frame;
    __u16 thread_executor; /* of the JIT compiler's code that runs; 0 in a version without */
    __u16 c_frame_frame;   /* 3.11 and 3.12 reach the frame through another structure */
    __u16 frame_code, frame_previous, frame_instruction, frame_entry;
    __u16 code_file, code_qualified_name, code_lines, code_first_line, code_start;
    __u16 frame_copy, code_copies; /* where each thread has its own copy of the code; else 0 */
    __u16 object_type;             /* the size or length is next, then a hash, then the rest */
    __u16 text_kind_shift, text_ascii, text_other;
    __u16 frame_bytes, code_bytes; /* to read, for all of the fields above */
};

_Static_assert(sizeof(struct python_layout) <= RUNTIME_LAYOUT_WORDS * sizeof(__u64), "it fits");

struct python_text {
    __u16 bytes, width; /* of a character: 1, 2 or 4 */
};

/* Its record ends after `line_bytes` of `lines`. */
struct python_code {
    struct code_head head;
    __u32 minor;
    __s32 first_line;
    __u32 line_bytes;
    struct python_text name_size, file_size;
    __u8 name[PYTHON_NAME_BYTES], file[PYTHON_FILE_BYTES], lines[PYTHON_LINE_BYTES];
};
