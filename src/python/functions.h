/* Turns the code objects that the BPF program has described into frames with names and lines.
 * The pipeline's thread. */
#pragma once

#include <iconv.h>

#include "base/arena.h"
#include "base/table.h"
#include "bpf/python.h"
#include "maps/task_history.h"
#include "python/line_table.h"

struct known_code {
    uint64_t key;                  /* its id */
    const struct module *function; /* NULL for the interpreter's own glue */
    struct python_lines lines;
};

struct known_instruction {
    struct {
        uint64_t code;
        int64_t offset;
    } key;
    uint64_t word;
};

struct python_functions {
    struct task_history *history;
    struct modules *modules;
    iconv_t to_utf8;
    TABLE(struct known_code) codes;
    TABLE(struct known_instruction) instructions;
    struct arena line_tables;
    size_t text_bytes;
};

void python_functions_open(struct python_functions *functions, struct task_history *history,
                           struct modules *modules);
void python_functions_close(struct python_functions *functions);

void python_functions_add(struct python_functions *functions, const struct python_code *code);
/* The word for a chain, or 0 for a frame that is not shown. False if its code is not known. */
bool python_functions_word(struct python_functions *functions, const struct python_frame *frame,
                           uint64_t *word);

size_t python_functions_bytes(const struct python_functions *functions);
/* Forgets all code, and lets its modules go. No sample may still be on its way with their words. */
void python_functions_clear(struct python_functions *functions);
