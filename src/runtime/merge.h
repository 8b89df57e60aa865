/* Makes one stack of a sample's own chain and its thread's frames in a runtime. The interpreter's
 * functions give way to the functions that they run; the kernel's, and those of extensions
 * and libraries, stay. The pipeline's thread. */
#pragma once

#include "maps/task_history.h"
#include "runtime/runtime.h"

/* Innermost first. */
struct named_stack {
    size_t count;
    bool is_whole;
    struct {
        uint64_t word;
        bool is_entry;
    } frames[RUNTIME_MOST_FRAMES];
};

struct native_frame {
    uint64_t address; /* in the instruction that runs, or calls */
    enum { NATIVE_FOREIGN, NATIVE_STARTUP, NATIVE_INTERPRETER, NATIVE_EVALUATOR } role;
};

/* A zeroed one is ready. */
struct merge_room {
    ARRAY(struct native_frame) natives;
    ARRAY(uint64_t) chain;
};

struct merge_input {
    const struct task_history *history;
    const struct sample_origin *origin;
    const struct interpreter *interpreter;
    uint64_t bias;                   /* its addresses in this process, less the linker's */
    const struct named_stack *stack; /* not empty */
};

/* The sample's new chain lasts until the next call. */
void merge_frames(struct merge_room *room, const struct merge_input *input, struct sample *sample);
void merge_room_free(struct merge_room *room);
