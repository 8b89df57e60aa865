/* What a file that holds CPython says about it: a program, or libpython. Slow; any thread. */
#pragma once

#include "runtime/file.h"
#include "runtime/interpreter.h"

#define PYTHON_EVALUATOR "_PyEval_EvalFrameDefault"

/* Whether the file is Python's by its name, and not a program that has Python built in. */
bool python_is_own_file(const char *path);
/* False if the module has none. The version is the minor one, or 0 before Python 3. */
bool python_read_file(struct runtime_file *file, struct interpreter *interpreter);
