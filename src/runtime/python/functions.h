/* Turns the code objects that Python's walker has described into frames with names and lines.
 * struct frame_support tells what each does. The pipeline's thread. */
#pragma once

#include "runtime/runtime.h"

#define PYTHON_OBJECT "[python]"

void *python_functions_open(void);
void python_functions_close(void *codes);
void python_functions_add(struct naming *naming, const struct code_head *head);
enum naming_result python_functions_name(struct naming *naming, const struct runtime_frame *frame);
size_t python_functions_bytes(const void *codes);
