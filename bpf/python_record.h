/* What python.bpf.c and its loader share. */
#pragma once

enum {
    PYTHON_MOST_FRAMES = 512,
    PYTHON_MOST_THREADS = 2048,
    PYTHON_MOST_PROGRAMS = 4096,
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
    __u16 c_frame_frame; /* 3.11 and 3.12 reach the frame through another structure */
    __u16 frame_code, frame_previous, frame_instruction, frame_entry;
    __u16 code_file, code_name, code_qualified_name, code_lines, code_first_line, code_start;
    __u16 frame_copy, code_copies; /* where each thread has its own copy of the code; else 0 */
    __u16 object_type;             /* the size or length is next, then a hash, then the rest */
    __u16 text_kind_shift, text_ascii, text_other;
    __u16 frame_bytes, code_bytes; /* to read, for all of the fields above */
};

/* A program that has been executed. A fork keeps these three and an exec changes them, and they
 * mean the same in every PID namespace. */
struct python_program_key {
    __u64 start_code, end_code, start_stack;
};

struct python_program {
    __u64 runtime; /* the address of _PyRuntime */
    __u64 bias;    /* this and the next are only handed back */
    __u32 interpreter;
    struct python_layout layout;
};

enum python_record_kind { PYTHON_STACK, PYTHON_CODE };

struct python_frame {
    __u64 code;     /* the id of a python_code; 0 if that could not be read */
    __s32 offset;   /* of its instruction, in bytes */
    __u32 is_entry; /* C code called it */
};

/* Its record ends after `count` frames, innermost first. */
struct python_stack {
    __u32 kind, tid;
    __u64 begin_ns, end_ns; /* the sample's own time is just before or just after */
    __u64 bias;
    __u32 interpreter;
    __u16 count;
    __u8 is_whole, is_only_leaf; /* the last if its event takes no stacks */
    struct python_frame frames[PYTHON_MOST_FRAMES];
};

struct python_text {
    __u16 bytes, width; /* of a character: 1, 2 or 4 */
};

/* Comes before the first stack that has its id. Its record ends after `line_bytes` of `lines`. */
struct python_code {
    __u32 kind, minor;
    __u64 id;
    __s32 first_line;
    __u32 line_bytes;
    struct python_text name_size, file_size;
    __u8 name[PYTHON_NAME_BYTES], file[PYTHON_FILE_BYTES], lines[PYTHON_LINE_BYTES];
};
