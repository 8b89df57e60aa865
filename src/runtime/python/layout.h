/* Where each version of CPython keeps its threads, frames and code, on 64-bit machines.
 * Any thread. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stdint.h>

#include "bpf/runtimes/python_record.h"

enum { PYTHON_OLDEST_MINOR = 8, PYTHON_NEWEST_MINOR = 14, PYTHON_TABLE_WORDS = 96 };

/* From 3.13 on, _PyRuntime starts with a table of offsets, and `table` has its first words.
 * False for a version that is not known, or a table that makes no sense. */
bool python_layout_of(unsigned minor, const uint64_t table[PYTHON_TABLE_WORDS],
                      struct python_layout *layout);
