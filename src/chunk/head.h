/* What a chunk says of its run and of itself, as a line of JSON. Each chunk of a run has all of it,
 * so that any one of them can be read alone. A zeroed one is empty. One thread. */
#pragma once

#include "base/bytes.h"
#include "base/notes.h"
#include "profile/origin.h"
#include "profile/profile.h"
#include "sample/settings.h"

struct chunk_head {
    uint64_t run;           /* tells the chunks of one saving from those of another */
    struct time_range span; /* of this chunk; those of a run tile its time */
    struct time_range time;
    uint64_t step_ns; /* the shortest; 0 if the samples have no times */
    uint64_t lost_metadata;
    bool by_function; /* it has no addresses and no serials, as in a store of history */
    char target[160];
    struct origin origin;
    enum stack_method stacks;
    struct sample_details details;
    ARRAY(struct profile_event) events;
    ARRAY(struct time_range) gaps;
    struct notes notes;
};

void chunk_head_encode(const struct chunk_head *head, struct bytes *out);
/* Into an empty head. Gives the size of its line, or 0 if there is none that makes sense. */
size_t chunk_head_decode(struct chunk_head *head, const char *data, size_t size);
void chunk_head_copy(struct chunk_head *to, const struct chunk_head *from);
void chunk_head_free(struct chunk_head *head);
