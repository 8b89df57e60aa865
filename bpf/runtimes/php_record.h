/* What PHP's walker shares with src/runtime/php. */
#pragma once

#include "bpf/runtimes/script_record.h"

enum { PHP_FUNCTION_WORDS = 24 }; /* all that is read of a function lies within these */

/* What differs between builds of PHP, in bytes from the start of each structure. The root is the
 * executor's globals, or in a threaded build their offset among a thread's resources. */
struct php_layout {
    struct thread_variable resources; /* with no words, unless the build is threaded */
    __u16 globals_frame;
    __u16 function_instruction_count, function_instructions, function_file; /* its line is next */
    __u16 instruction_register; /* among those that the kernel saves */
};

_Static_assert(sizeof(struct php_layout) <= RUNTIME_LAYOUT_WORDS * sizeof(__u64), "it fits");
