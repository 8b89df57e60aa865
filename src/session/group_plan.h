/* From the state that is wanted of a sampler to the groups of events that it takes.
 * The main thread. */
#pragma once

#include "session/event_group.h"

struct wanted_event {
    struct event event; /* `joins_previous` makes groups */
    uint16_t id;
    bool paused;           /* it gives up its counter */
    uint16_t branch_event; /* as its samples have it */
};

struct sampler_state {
    ARRAY(struct wanted_event) events;
    enum stack_method stacks;
    uint64_t fault_period; /* of the heap; the sampler fills it in */
    bool addresses;        /* of data, from the events that have them */
    uint16_t ranked;       /* the event whose stacks are copied, if only one's are */
    pid_t focus; /* a process whose stacks are copied, while the rest have frame pointers; or 0 */
};

struct group_list {
    ARRAY(struct event_group) list;
};

bool group_plan_check(const struct sampler_state *state, struct error *error);
/* All are closed. The metadata comes first, and a focused copy last. */
struct group_list group_plan(const struct sampler_state *state, const struct sampling *sampling,
                             const struct target *target, struct notes *notes);
