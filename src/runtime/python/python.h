/* CPython's row in the table of runtimes. Its walker is bpf/runtimes/python_walker.h. */
#pragma once

#include "runtime/runtime.h"

extern const struct runtime python_runtime;
