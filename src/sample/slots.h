/* The inside of a sampler, for the files that make it up: its events, and opening and closing
 * them around the collector. The main thread. */
#pragma once

#include "sample/collector.h"
#include "sample/follow.h"
#include "sample/sampler.h"

/* An event, and its source while it is open. */
struct slot {
    struct event event;
    uint16_t id;
    struct source *source;
    bool paused;
    bool focused; /* a second copy of an event, for one process alone */
};

struct sampler {
    struct follower follower;
    struct sampling sampling;
    uint16_t ranked;
    struct target focus; /* has a root while one process of many has its stacks copied */
    struct follower focus_follower;
    struct notes *notes;
    ARRAY(struct slot) slots; /* the first is for the metadata */
    size_t ring_ceiling;      /* lowered when locked memory runs out */
    bool started, stopped;
    uint64_t maintained_ns, cpus_checked_ns;
    uint64_t cpus_stamp;     /* of the CPUs that the events were opened on */
    struct id_list examined; /* the processes of the last look for a user's new ones, ascending */
    struct collector collector;
};

struct tracker *sampler_tracker(struct sampler *sampler);
/* Starts the collector again after collector_stop(), if sampling is under way. */
void sampler_resume(struct sampler *sampler);
void sampler_list_members(struct sampler *sampler, struct id_list *members);
void sampler_end_focus(struct sampler *sampler);

/* NULL unless that event is open. */
struct slot *slots_find(const struct sampler *sampler, uint16_t id);
size_t slots_group_size(const struct sampler *sampler, size_t first);
bool slots_open_group(struct sampler *sampler, size_t first, struct error *error);
/* Opens a group that is open already for more processes. */
bool slots_attach_group(struct sampler *sampler, size_t first, const struct id_list *processes,
                        struct error *error);
bool slots_open(struct sampler *sampler, struct error *error);
void slots_close(struct sampler *sampler, size_t first, size_t end);
void slots_recover(struct sampler *sampler);
