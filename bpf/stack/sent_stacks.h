/* What a loaded program that includes bpf/stack/keyed_program.h knows of the stacks that it has
 * sent. One thread at a time. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/stack/keyed_record.h"

struct sent_stacks {
    int map;
    size_t most;
    struct stack_shape *shapes;
};

/* It is sent again when next met, but up to two more readings may refer to it without that. */
void sent_stacks_forget(struct sent_stacks sent, uint64_t key);
