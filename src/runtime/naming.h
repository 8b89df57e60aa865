/* Turns a walker's frames into functions and lines. A runtime is asked once about each frame, and
 * its answer is kept. The pipeline's thread. */
#pragma once

#include "base/arena.h"
#include "maps/task_history.h"
#include "runtime/interpreter.h"
#include "runtime/process_memory.h"

enum { MOST_NAMED_FRAMES = 2 * RUNTIME_MOST_FRAMES };

/* Innermost first. */
struct named_stack {
    size_t count;
    bool is_whole;
    struct {
        uint64_t word;
        bool is_entry;
    } frames[MOST_NAMED_FRAMES];
};

enum naming_result {
    NAMING_DONE,      /* with any number of functions: none for a frame that is not shown */
    NAMING_FOR_NOW,   /* the same, but it is asked about again */
    NAMING_FAILED,    /* it is shown as unknown, and asked about again */
    NAMING_FORGOTTEN, /* its code's description is not there, so the sample stays as it is */
};

struct named_frame {
    struct frame_key {
        uint64_t code;
        int32_t offset;
        uint32_t mark, process_serial, walker;
    } key;
    uint32_t first, count; /* of the words */
};

struct code_description {
    uint64_t key;
    const struct code_head *head;
};

struct naming {
    /* For the runtime that is asked. It may use the first two in all of its functions. */
    const struct runtime *runtime;
    void *codes; /* its own */
    const struct interpreter *interpreter;
    uint64_t bias;
    uint32_t process_serial;
    bool is_late; /* the frames were read from a copy of the stack, some time after the sample */
    uint64_t time_ns;             /* of the sample */
    struct process_memory memory; /* as it has been since the round began */

    struct task_history *history;
    struct modules *modules;
    void *all_codes[WALKER_COUNT];
    TABLE(struct named_frame) frames;
    ARRAY(uint64_t) words;
    TABLE(struct code_description) descriptions;
    struct arena arena;
    size_t function_bytes;
};

/* For runtimes. */

/* It lasts as long as the runtime's `codes`. An empty name is "[unknown]". */
const struct module *naming_function(struct naming *naming, const char *file, const char *name,
                                     uint32_t first_line);
/* Adds to the answer about a frame: first what was inlined deepest. A line may be 0. */
void naming_add(struct naming *naming, const struct module *function, uint32_t line);
/* What its walker has sent, for a runtime that has no add_code(); or NULL. */
const struct code_head *naming_description(const struct naming *naming, uint64_t id);

/* For its owner, who sets `history` and `modules`. */

void naming_take_code(struct naming *naming, const struct code_head *code, size_t size);
/* False if some code has been forgotten. */
bool naming_name_stack(struct naming *naming, const struct interpreter *interpreter,
                       const struct runtime_stack *stack, const struct sample_origin *origin,
                       struct named_stack *named);
size_t naming_bytes(const struct naming *naming);
/* Lets the functions go too. No sample may still be on its way with their words. */
void naming_forget(struct naming *naming);
