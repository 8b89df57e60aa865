/* An event as the user named it, resolved to what the kernel needs. Plain values, which point
 * into the catalog that they were parsed with. */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/cpus.h"
#include "base/pool.h"
#include "perf/abi.h"

enum { EVENT_NAME_SIZE = 160, MAX_EVENTS = 1024 };

struct event_code {
    uint32_t type;
    uint64_t config[3];
};

/* An event is the sum of its parts: one for each core type of a hybrid CPU, each box of an uncore
 * PMU, or each term of a preset. */
struct event_part {
    struct event_code code;
    const struct cpus *cpus; /* where it can be opened; NULL for everywhere */
    unsigned weight;         /* what each of its counts adds to a weighted sum; else 0 */
};

struct event_modifiers {
    bool exclude_user, exclude_kernel, exclude_hypervisor;
    bool exclude_idle, exclude_host, include_guest;
    bool pinned;
    bool levels_given;    /* by :u, :k or :h, so that falling back to user space would be wrong */
    bool precise_at_most; /* :P, or our own choice: less precision is not worth a note */
    bool precise_by_default; /* so it is given up where stacks are copied, which come later */
    unsigned precise;
};

struct preset_recipe;

struct event {
    char name[EVENT_NAME_SIZE];
    const struct event_part *parts;
    size_t part_count;
    struct event_modifiers modifiers;
    bool joins_previous;        /* in a {group}, after its leader */
    bool whole_machine;         /* uncore: belongs to a socket, never to a task */
    uint64_t period, frequency; /* from period= and freq= terms; 0 for the session's */
    double scale;               /* of a count, into `unit`; 0 for none */
    char unit[32];
    char only_on[64];     /* the core types that have it, if others lack it; else empty */
    bool samples_memory;  /* it is for data addresses, and always has them */
    uint64_t branch_type; /* of the branch records that it takes; or 0 */
    const char *filter;   /* of a tracepoint; or NULL */
    const struct preset_recipe *recipe; /* what stands for a PAPI preset here; else NULL */
};

struct event_list {
    ARRAY(struct event) events;
};

/* What an event means, for the places that combine or explain events. */
enum event_role {
    ROLE_OTHER,
    ROLE_CYCLES,
    ROLE_INSTRUCTIONS,
    ROLE_BRANCH_MISSES,
    ROLE_CLOCK,       /* nanoseconds on a CPU */
    ROLE_KERNEL_ONLY, /* reads zero when the kernel is excluded */
    ROLE_WAITING,     /* nanoseconds of waiting: off-cpu, and with running, wall-clock */
    ROLE_HEAP,        /* bytes that were taken and are still held */
};

/* Of the one part that counts nothing. */
struct event event_dummy(const char *name);
/* The new list of parts is kept in the pool. */
void event_add_parts(struct event *event, struct pool *pool, const struct event_part *parts,
                     size_t count);

enum event_role event_role(const struct perf_event_attr *attr);
/* A counting event that is disabled, or waits for its leader. */
struct perf_event_attr event_attr(const struct event *event, size_t part);
bool event_is_hardware(const struct event *event);
/* Such a sum can only be counted: a sample's period would lack the weight. */
bool event_is_weighted(const struct event *event);
bool event_is_tracepoint(const struct event *event);
/* Such an event needs event_open_holder(): the kernel takes the breakpoint out of a process that
 * holds the event of a thread that has ended, and later hits are missed. */
bool event_is_uprobe(const struct event *event);
bool event_times_waits(const struct event *event);
bool event_is_wall_clock(const struct event *event);
/* The clock that samples it while its threads are on a CPU. */
struct event event_running_part(const struct event *wall_clock);
bool event_is_heap(const struct event *event);
/* It says little without them. */
bool event_needs_stacks(const struct event *event);
/* The faults by which it sees a process grow. */
struct event event_faulting_part(const struct event *heap);
/* Gives an open descriptor its filter. Returns it; or closes it, and gives -1 and EBADMSG. */
int event_set_filter(const struct event *event, int descriptor);
bool event_part_runs_on(const struct event_part *part, int cpu);
/* A group cannot span PMUs, so each core type and each uncore box has a leader of its own. */
bool event_parts_go_together(const struct event *one, size_t one_part, const struct event *other,
                             size_t other_part);
bool event_runs_on(const struct event *event, int cpu);
/* How many core types it is opened for; 0 if they leave some CPUs out. */
size_t event_core_types(const struct event *event);
bool event_same(const struct event *left, const struct event *right);
/* How many events from `first` on form its group; 1 for an event alone. */
size_t event_group_size(const struct event_list *list, size_t first);
/* Counts user space only, and says so in the name. */
void event_restrict_to_user(struct event *event);
void event_list_free(struct event_list *list);
