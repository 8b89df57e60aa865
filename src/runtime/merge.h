/* Makes one stack of a sample's own chain and its thread's frames in a runtime. The interpreter's
 * functions give way to the functions that they run; the kernel's, and those of extensions
 * and libraries, stay. The pipeline's thread. */
#pragma once

#include "maps/task_history.h"
#include "runtime/runtime.h"

struct native_frame {
    uint64_t address; /* in the instruction that runs, or calls */
    enum native_role {
        NATIVE_FOREIGN,
        NATIVE_STARTUP,
        NATIVE_INTERPRETER,
        NATIVE_EVALUATOR,
        NATIVE_COMPILED
    } role;
};

/* A zeroed one is ready. */
struct merge_room {
    ARRAY(struct native_frame) natives;
    ARRAY(uint64_t) chain;
    uint64_t mark; /* under which its last word was added */
};

struct merge_input {
    const struct task_history *history;
    const struct sample_origin *origin;
    const struct interpreter *interpreter;
    uint64_t bias;                   /* its addresses in this process, less the linker's */
    const struct named_stack *stack; /* not empty */
    bool is_in_own_jit;
};

/* The sample's new chain lasts until the next call. */
void merge_frames(struct merge_room *room, const struct merge_input *input, struct sample *sample);
/* The same for a runtime that `compiles`. */
void merge_compiled_frames(struct merge_room *room, const struct merge_input *input,
                           struct sample *sample);
void merge_room_free(struct merge_room *room);

/* The steps that the two share. The first copies the kernel's part, and returns the user's. */
const uint64_t *merge_begin_chain(struct merge_room *room, const struct sample *sample);
void merge_add_word(struct merge_room *room, uint64_t mark, uint64_t word);
void merge_end_chain(struct merge_room *room, uint64_t end, struct sample *sample);
void merge_name_leaf(const struct named_stack *stack, struct sample *sample);
