/* The inside of a sampler, for the files that make it up: its events, and opening and closing
 * them around the collector. The main thread. */
#pragma once

#include "sample/collector.h"
#include "session/follow.h"
#include "session/sampler.h"

/* An event, and its event while it is open. */
struct slot {
    struct event event;
    uint16_t id;
    struct sampled_event *sampled;
    bool paused;
    bool waiting; /* has descriptors that are to be enabled once they have rings */
    bool has_run; /* since it was opened */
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
    size_t lockable_pages;    /* lowered when other profilers turn out to hold some */
    bool has_rings;           /* from just before the start */
    bool started, stopped;
    uint64_t maintained_ns, cpus_checked_ns;
    uint64_t cpus_stamp;     /* of the CPUs that the events were opened on */
    struct id_list examined; /* the processes of the last look for a user's new ones, ascending */
    struct collector collector;
};

struct tracker *sampler_tracker(struct sampler *sampler);
/* Starts the collector again after collector_stop(), if sampling is under way. */
void sampler_resume(struct sampler *sampler);
/* The target's processes: those named, and the descendants that records have told of. */
void sampler_list_members(struct sampler *sampler, struct id_list *members);
void sampler_end_focus(struct sampler *sampler);
/* Gives every open descriptor a ring of the size that is due, and enables the slots that wait. */
bool sampler_arrange_rings(struct sampler *sampler, struct error *error);

/* NULL unless that event is open. */
struct slot *slots_find(const struct sampler *sampler, uint16_t id);
void slots_list_processes(struct sampler *sampler, const struct slot *slot,
                          struct id_list *processes);
size_t slots_group_size(const struct sampler *sampler, size_t first);
/* Opens a group that is open already for more processes. */
bool slots_attach_group(struct sampler *sampler, size_t first, const struct id_list *processes,
                        struct error *error);
/* Opens every slot that is closed, and gives it rings. */
bool slots_open(struct sampler *sampler, struct error *error);
void slots_close(struct sampler *sampler, size_t first, size_t end);
void slots_close_group_of(struct sampler *sampler, uint16_t id);
void slots_recover(struct sampler *sampler);
