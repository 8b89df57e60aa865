/* Finds PHP in a program or a library. The finder's own thread. */
#pragma once

#include "runtime/file.h"
#include "runtime/interpreter.h"

#define PHP_EVALUATOR "execute_ex"

/* As 100 times the major version, plus the minor. */
enum { PHP_OLDEST = 800, PHP_NEWEST = 805 };

bool php_is_own_file(const char *path);
bool php_read_file(struct runtime_file *file, struct interpreter *interpreter);
