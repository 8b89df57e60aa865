/* Events that are opened together, for one target and with one way of taking stacks.
 * The main thread. */
#pragma once

#include "sample/settings.h"
#include "session/follow.h"

struct group_member {
    struct event event;
    uint16_t id;
    enum stack_method stacks;
    bool paused;
    enum sample_part part;
    uint64_t frequency; /* of PART_STACK, in place of the event's rate */
    bool addresses;
    uint16_t branch_event;
};

struct event_group {
    enum { GROUP_OF_SAMPLES, GROUP_OF_METADATA, GROUP_OF_WAITS } kind;
    pid_t focus; /* it is a second copy of an event, for this process alone; or 0 */
    ARRAY(struct group_member) members;
    ARRAY(struct sampled_event *) opened; /* by member; empty while it is closed */
};

struct group_setting {
    const struct follower *follower;
    const struct sampling *sampling;
    struct notes *notes;
    bool has_started;
};

/* Whether one that is open can stand for the other, but for pausing. */
bool event_group_serves_as(const struct event_group *group, const struct event_group *wanted);
enum following event_group_following(const struct event_group *group,
                                     const struct follower *follower);
/* Disabled, and without rings. `processes` are the target's, unless it is followed by CPU. */
bool event_group_open(struct event_group *group, const struct group_setting *setting,
                      const struct id_list *processes, struct error *error);
/* Opens it for the threads of these processes too. */
bool event_group_attach(struct event_group *group, const struct follower *follower,
                        const struct id_list *processes, struct error *error);
bool event_group_has_rings(const struct event_group *group);
void event_group_close(struct event_group *group);
/* Closes it too. */
void event_group_free(struct event_group *group);
