/* Reads what the BPF program cannot of threads that it found asleep: their stacks, which needs no
 * stop, and their futexes. A reader serves one search, on the pipeline's thread. */
#pragma once

#include "bpf/waits.h"

struct runtime_frames;

struct sleeper_reader {
    struct runtime_frames *runtimes; /* or NULL */
    uint64_t time_ns;                /* at which the search began */
    uint32_t pid;                    /* whose `memory` is open; or 0 */
    int memory;
    struct keyed_stack *stack;
};

enum sleeper_depth {
    SLEEPER_IN_KERNEL, /* and the address from which it called that */
    SLEEPER_WITH_FRAMES,
    SLEEPER_WITH_COPY, /* and the frames too */
};

/* Threads with equal callers get one key. The result lasts until the next call. */
const struct keyed_stack *sleeper_read_stack(struct sleeper_reader *reader,
                                             const struct keyed_stack *found,
                                             enum sleeper_depth depth);
enum wait_kind sleeper_read_kind(struct sleeper_reader *reader, const struct keyed_stack *found);
void sleeper_reader_free(struct sleeper_reader *reader);
