/* Turns the code objects that Python's walker has described into frames with names and lines.
 * struct frame_support tells what each does. The pipeline's thread. */
#pragma once

#include "runtime/runtime.h"

#define PYTHON_OBJECT "[python]"

void *python_functions_open(struct task_history *history, struct modules *modules);
void python_functions_close(void *codes);
void python_functions_add(void *codes, const struct code_head *head);
bool python_functions_word(void *codes, const struct runtime_frame *frame, uint64_t *word);
size_t python_functions_bytes(const void *codes);
