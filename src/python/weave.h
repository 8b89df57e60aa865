/* Makes one stack of a sample's own chain and its thread's Python frames. The interpreter's
 * functions give way to the Python functions that they run; the kernel's, and those of C extensions
 * and libraries, stay. The pipeline's thread. */
#pragma once

#include "maps/task_history.h"
#include "python/interpreter.h"

/* Innermost first. */
struct named_stack {
    size_t count;
    bool is_whole;
    struct {
        uint64_t word;
        bool is_entry;
    } frames[PYTHON_MOST_FRAMES];
};

struct native_frame {
    uint64_t address; /* in the instruction that runs, or calls */
    enum { NATIVE_FOREIGN, NATIVE_STARTUP, NATIVE_INTERPRETER, NATIVE_EVALUATOR } role;
};

/* A zeroed one is ready. */
struct loom {
    ARRAY(struct native_frame) natives;
    ARRAY(uint64_t) chain;
};

struct weaving {
    const struct task_history *history;
    const struct sample_origin *origin;
    const struct interpreter *interpreter;
    uint64_t bias;                   /* its addresses in this process, less the linker's */
    const struct named_stack *stack; /* not empty */
};

/* The sample's new chain lasts until the next call. */
void weave(struct loom *loom, const struct weaving *weaving, struct sample *sample);
void loom_free(struct loom *loom);
