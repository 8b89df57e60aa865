/* Python's frames for a live pipeline: finds the interpreters, keeps the stacks that the BPF
 * program sends until their samples come, and joins the two. The pipeline's thread; the main thread
 * changes it while the collector is stopped. */
#pragma once

#include "python/finder.h"
#include "python/functions.h"
#include "python/weave.h"

struct kept_stack {
    uint32_t tid;
    uint32_t at; /* in the words */
    uint64_t begin_ns;
};

/* Stays where it is once open. */
struct python {
    struct python_finder finder;
    struct python_probe *probe; /* NULL until it is needed */
    struct python_functions functions;
    ARRAY(uint64_t) words;           /* the records of stacks */
    ARRAY(struct kept_stack) stacks; /* by thread and time */
    uint64_t round_began_ns;
    struct named_stack named;
    struct loom loom;
};

struct python *python_open(struct task_history *history, struct modules *modules,
                           const struct symbol_sources *sources);
void python_close(struct python *python);

/* Loads the BPF program, which may be while the collector runs. NULL on failure. */
struct python_probe *python_load(const struct python *python, struct error *error);
/* Takes it over; NULL says that there will be none. */
void python_use(struct python *python, struct python_probe *probe);
/* For a uname's release and version. */
bool python_kernel_is_safe(const char *release, const char *version);

/* Once the round's metadata has been applied. Returns whether the finder has news. */
bool python_begin_round(struct python *python);
/* `settled` if no sample of the round is still to come. */
void python_end_round(struct python *python, bool settled);

/* The stack that was read for a sample; or NULL. */
const struct python_stack *python_stack_of(const struct python *python,
                                           const struct sample *sample);
/* The sample's new chain lasts until the next call. False, and no change, if names are missing. */
bool python_add_frames(struct python *python, const struct python_stack *stack,
                       const struct sample_origin *origin, struct sample *sample);
