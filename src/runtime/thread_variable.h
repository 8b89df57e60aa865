/* Tells a walker how to reach a thread-local variable of a file. The finder's own thread. */
#pragma once

#include <linux/types.h>

#include "bpf/runtimes/script_record.h"
#include "runtime/file.h"

/* Where the file has lost the variable's name, the answer is all of the file's thread-local words.
 * False if it has none. */
bool thread_variable_find(const struct runtime_file *file, const char *name,
                          struct thread_variable *variable);
