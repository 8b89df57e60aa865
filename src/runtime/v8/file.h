/* Recognizes V8 in a program or a library, and finds its builtins. The finder's thread. */
#pragma once

#include "runtime/file.h"
#include "runtime/interpreter.h"

bool v8_read_file(struct runtime_file *file, struct interpreter *interpreter);
