/* Whose code a function is: the program's own, a package's that it uses, or that of the kernel or a
 * language's standard library. The reader's thread. */
#pragma once

#include "profile/profile.h"

enum ownership ownership_of(struct names *names, uint32_t function);

struct user_frame {
    uint32_t function;
    enum ownership ownership;
    const struct location *location;
};

/* The functions of a stack outside the kernel, innermost first. */
struct user_frames {
    ARRAY(struct user_frame) list;
    /* Of those that stand for the program: its own, or else those nearest to being that. */
    enum ownership best;
    uint32_t innermost; /* of all, with the kernel's; or NO_ID */
};

/* `location` may be NULL. A zeroed `frames` is ready, and can be used again. */
void user_frames_read(struct user_frames *frames, struct profile *profile,
                      struct location *location, struct stack callers);
/* The index of the next that stands for the program, from `first` on; or their count. One with no
 * name does only if no other follows. */
size_t user_frames_next_own(const struct user_frames *frames, const struct names *names,
                            size_t first);
/* The first such function. NO_ID if the stack is empty. */
uint32_t user_frames_own_function(const struct user_frames *frames, const struct names *names);
void user_frames_free(struct user_frames *frames);
