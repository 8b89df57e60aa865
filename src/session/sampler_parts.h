/* What the sampler's files share: sampler_groups.c opens and closes its events,
 * sampler_upkeep.c follows the tasks and CPUs that come while it runs, sampler_runtimes.c the
 * interpreters, and sampler_heap.c the heap. */
#pragma once

#include "sample/collector.h"
#include "sample/heap/heap.h"
#include "sample/off_cpu.h"
#include "sample/ring_layout.h"
#include "session/sampler.h"

struct sampler {
    struct sampling sampling;
    struct notes *notes;
    struct follower follower;
    struct target focus; /* of a focused copy */
    struct follower focus_follower;

    struct sampler_state state;
    struct group_list groups;             /* the first is for the metadata */
    struct off_cpu *off_cpu;              /* while its group is open */
    struct parked_tasks *parked;          /* likewise; or NULL */
    struct perf_event_attr wait_attrs[2]; /* of that group's members */
    struct heap *heap;                    /* while its event is wanted */
    uint16_t heap_event;
    uint64_t fault_period; /* of that; 0 at first */
    struct perf_event_attr heap_attr;

    struct pipeline pipeline;
    struct ring_reader rings;
    struct ring_layout layout;
    struct collector collector;

    unsigned tried_walkers;      /* a bit for each that the programs for frames were to have */
    struct error frames_refusal; /* if that has failed */

    bool started, stopped;
    uint64_t maintained_ns, newcomers_checked_ns;
    uint64_t cpus_stamp;     /* of the CPUs that the events were opened on */
    struct id_list examined; /* at the last look for a user's new processes */
};

/* Starts the collector again after collector_stop(), if sampling is under way. It runs between the
 * steps of a change, as opening events can take longer than the rings last. */
void sampler_resume(struct sampler *sampler);
void sampler_finish_stacks(struct sampler *sampler);
/* The processes that a group is for: those named, and the descendants that records have told of. */
void sampler_list_members(struct sampler *sampler, bool of_focus, struct id_list *members);
struct follower *sampler_follower_of(struct sampler *sampler, const struct event_group *group);

bool sampler_change_to(struct sampler *sampler, const struct sampler_state *state,
                       struct error *error);
/* Opens every group that is closed, and gives it rings. */
bool sampler_open_groups(struct sampler *sampler, struct error *error);
/* All stop at one moment, and the metadata last. */
void sampler_close_groups(struct sampler *sampler, bool (*is_meant)(const struct event_group *));
void sampler_close_focus(struct sampler *sampler);
bool sampler_arrange_rings(struct sampler *sampler, struct error *error);
void sampler_start_waits(struct sampler *sampler);

/* Opens the heap if the state has its event: before its faults are sampled. */
void sampler_open_heap(struct sampler *sampler, const struct sampler_state *state);
void sampler_start_heap(struct sampler *sampler);
/* Opens its faults anew when they come at another rate. */
void sampler_maintain_heap(struct sampler *sampler);
/* Closes it if the state, which may be NULL, has not: after its faults. */
void sampler_close_heap(struct sampler *sampler, const struct sampler_state *state);

/* Before sampling starts: looks through the processes that were chosen, for a moment at most. */
void sampler_find_runtimes(struct sampler *sampler);
/* Has frames read for the kernel's samples, once an interpreter has been seen. */
void sampler_follow_runtimes(struct sampler *sampler);
/* Tells the user what cannot be read. */
void sampler_note_runtimes(const struct sampler *sampler);
