/* What Ruby's walker shares with src/runtime/ruby. */
#pragma once

#include "bpf/runtimes/script_record.h"

enum { RUBY_BODY_WORDS = 19 }; /* all that is read of an instruction sequence lies within these */

/* What differs between builds of Ruby, in bytes from the start of each structure. */
struct ruby_layout {
    struct thread_variable context;
    __u64 symbols;       /* the linker's address of the table of all names; or 0 */
    __u16 version;       /* 301 for 3.1 */
    __u16 last_operator; /* up to here, a name's id is its serial number */
    __u16 thread_context, frame_bytes;
    __u16 body_lines; /* their count is two words on, and their index three */
    __u16 singleton_flag;
    __u16 class_name, class_attached; /* before 3.3, both are hidden variables of the class */
    __u16 machine_shapes;             /* which 3.2 needs to find those */
};

_Static_assert(sizeof(struct ruby_layout) <= RUNTIME_LAYOUT_WORDS * sizeof(__u64), "it fits");
