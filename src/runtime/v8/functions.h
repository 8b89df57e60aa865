/* The names, files and lines of JavaScript functions, read from a process and kept. A function goes
 * by its SharedFunctionInfo, or by the id that the walker makes of that. The pipeline's thread. */
#pragma once

#include "runtime/naming.h"
#include "runtime/v8/heap.h"

/* What is being asked about. `naming->codes` is from v8_functions_open(). */
struct v8_question {
    struct naming *naming;
    struct v8_heap heap;
};

void *v8_functions_open(void);
void v8_functions_close(void *codes);
size_t v8_functions_bytes(const void *codes);

/* 0 if it is no function with a script. */
uint64_t v8_id_of_function(const struct v8_heap *heap, uint64_t shared);
/* Its BytecodeArray; or 0. */
uint64_t v8_bytecode_of(const struct v8_heap *heap, uint64_t shared);

/* These add a function to the answer, and are false if it cannot be read. The first takes a
 * character of its script, and the second an offset in its bytecode; -1 is its start.
 * The last gives no line, and also knows a function that has moved since it was last read. */
bool v8_add_at_character(const struct v8_question *question, uint64_t shared, int32_t character);
bool v8_add_at_bytecode(const struct v8_question *question, uint64_t shared, int32_t offset);
bool v8_add_by_id(const struct v8_question *question, uint64_t id);
