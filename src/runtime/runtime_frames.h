/* Runtimes' frames for a live pipeline: finds the interpreters, hears what their walkers have read,
 * and joins it to native stacks, whichever trigger took them. The pipeline's thread; the main
 * thread changes it while the collector is stopped. */
#pragma once

#include "runtime/finder.h"
#include "runtime/merge.h"
#include "runtime/stamped_stacks.h"
#include "runtime/user_walk.h"

/* Stays where it is once open. */
struct runtime_frames {
    struct runtime_finder finder;
    struct frame_reader *reader; /* NULL until it is needed */
    struct error refusal;        /* why there will be none */
    bool walks_copies;           /* as no BPF program reads the frames of the kernel's samples */
    struct user_walk *walk;      /* NULL until it is needed */
    struct walkers_state *state; /* for such walks, while there is no reader; or NULL */
    struct naming naming;
    uint64_t edition; /* the words of earlier ones mean nothing any more */
    struct stamped_stacks stacks;
    /* A bit for each event of the profile. The main thread sets them at any time, and they order
     * nothing. */
    atomic_uchar tracepoints[(UINT16_MAX + 1) / 8];
    uint64_t round_began_ns;
    uint64_t search_ns; /* in which the last sleeper was found */
    struct named_stack named;
    struct merge_room room;
};

struct runtime_frames *runtime_frames_open(struct task_history *history, struct modules *modules,
                                           const struct symbol_sources *sources);
void runtime_frames_close(struct runtime_frames *frames);

/* Opens the reader at the first call. NULL if there can be none, and `refusal` says why. */
struct frame_reader *runtime_frames_need_reader(struct runtime_frames *frames, bool without_bpf);
/* Whether an event's frames are read by the program for tracepoints. */
void runtime_frames_set_tracepoint(struct runtime_frames *frames, uint16_t event, bool is_one);

/* Once the round's metadata has been applied. Returns whether the finder has news. */
bool runtime_frames_begin_round(struct runtime_frames *frames);
/* `settled` if no sample of the round is still to come. */
void runtime_frames_end_round(struct runtime_frames *frames, bool settled);

/* What was read for a sample of the kernel's; or NULL. See stamped_stacks_find() for the order. */
const struct runtime_stack *runtime_frames_of_sample(struct runtime_frames *frames,
                                                     const struct sample *sample);
/* Reads them now, from what the sample has of its stack; or NULL. `registers` may be NULL. They
 * last until the next walk. */
const struct runtime_stack *runtime_frames_of_copy(struct runtime_frames *frames,
                                                   const struct sample *sample,
                                                   const struct sample_origin *origin,
                                                   const uint64_t *registers,
                                                   const struct crossings *crossings);
/* Whether a thread that sleeps is in a process with a runtime. */
bool runtime_frames_cover(const struct runtime_frames *frames, const struct keyed_stack *sleeper);
/* Reads those of a thread that sleeps; or NULL. They last until the next walk. */
const struct runtime_stack *runtime_frames_of_sleeper(struct runtime_frames *frames,
                                                      const struct keyed_stack *sleeper);
/* Names the frames of a task that has no thread, by their addresses; or NULL. They last until the
 * next naming. */
const struct named_stack *runtime_frames_of_task(struct runtime_frames *frames,
                                                 const struct runtime_program *program,
                                                 const struct sample_origin *origin,
                                                 const uint64_t *addresses, size_t count);
/* The sample's new chain lasts until the next call. False, and no change, if names are missing. */
bool runtime_frames_merge(struct runtime_frames *frames, const struct runtime_stack *stack,
                          const struct sample_origin *origin, struct sample *sample);
