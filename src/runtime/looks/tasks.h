/* What a runtime offers if its tasks wait without a thread, and what it is handed for one look at
 * them. The pipeline's thread, but for the reading of a program. */
#pragma once

#include "base/index.h"
#include "bpf/wait_kind.h"
#include "runtime/file.h"

struct runtime_frames;
struct runtime_program;
struct sample_origin;

enum { MOST_TASKS_A_LOOK = 256, MOST_TASK_FRAMES = 256, TASK_STATE_WORDS = 16 };

struct parked_task {
    enum wait_kind kind;
    /* Its words are those of named frames. Else they are addresses: where it is, and then where
     * each function will return to. */
    bool is_named;
    bool is_whole;
    size_t count;
    uint64_t words[MOST_TASK_FRAMES];
};

struct task_look {
    struct process_memory *memory;
    uint64_t *state; /* TASK_STATE_WORDS of the runtime's own, for this process; zero at first */
    uint64_t random;

    /* For a runtime that is known by its program: what read_program() gave. */
    void *program;
    uint64_t bias;
    /* For one that has a walker. */
    const struct runtime_program *interpreter;
    struct runtime_frames *frames;
    const struct sample_origin *origin;

    /* `weight` is how many tasks this one stands for. */
    void (*take)(struct task_look *look, const struct parked_task *task, double weight);
};

struct task_support {
    const char *unseen;     /* in place of look(): what its tasks are called, for a note */
    unsigned first_version; /* that has any, as struct interpreter counts them */
    /* For a runtime without a walker. NULL if the program has none. Only the file's descriptor and
     * ELF handle are set, which outlast the result. It may be slow, and has a thread of its own. */
    void *(*read_program)(const struct runtime_file *file);
    void (*free_program)(void *program); /* or NULL */
    /* Takes each task that waits, or a random choice of them. Its time is bounded, whatever the
     * memory holds. */
    void (*look)(struct task_look *look);
};

/* Chooses among places: one from each of some equal parts, so all have the same chance. */
struct task_choice {
    uint64_t count, parts, next, random;
};

static inline struct task_choice task_choice_among(const struct task_look *look, uint64_t count,
                                                   uint64_t most)
{
    return (struct task_choice){count, MIN(count, most), 0, look->random};
}

/* False after the last. `*weight` is how many places this one stands for. */
static inline bool task_choice_next(struct task_choice *choice, uint64_t *place, double *weight)
{
    if (choice->next == choice->parts)
        return false;
    uint64_t first = choice->next * choice->count / choice->parts;
    uint64_t length = ++choice->next * choice->count / choice->parts - first;
    *place = first + hash_mix(choice->random, choice->next) % length;
    *weight = (double)length;
    return true;
}
