/* Keeps a store in order: adds new chunks, joins short files, writes the summaries, and removes
 * what is too old or finds no room. It can be killed at any moment. One thread. */
#pragma once

#include "history/files.h"

struct history_keeper {
    struct history history; /* open to write */
    uint64_t keep_ns, most_bytes;
    uint64_t tidied_ns; /* what was written at the last time */
};

/* The head's span says when. It fails if the store has some of that time already. */
bool keeper_add(struct history_keeper *keeper, const struct chunk_head *head,
                const struct chunk *chunk, struct error *error);
/* Call it every minute. Nothing more will be added before `written_ns`. */
bool keeper_tidy(struct history_keeper *keeper, uint64_t written_ns, struct error *error);
