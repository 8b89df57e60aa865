/* Finds Ruby in a program or a library. The finder's own thread. */
#pragma once

#include "runtime/file.h"
#include "runtime/interpreter.h"

#define RUBY_INNER_LOOP "vm_exec_core"

/* As 100 times the major version, plus the minor. */
enum { RUBY_OLDEST = 301, RUBY_NEWEST = 400 };

bool ruby_is_own_file(const char *path);
bool ruby_read_file(struct runtime_file *file, struct interpreter *interpreter);
