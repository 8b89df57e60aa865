/* An event as the user named it, resolved to what the kernel needs. Plain values, which point
 * into the catalog that they were parsed with. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "base/array.h"
#include "base/cpus.h"

enum { EVENT_NAME_SIZE = 160, EVENT_MAX_PARTS = 32, MAX_EVENTS = 1024 };

struct event_code {
    uint32_t type;
    uint64_t config[3];
};

/* An event is the sum of its parts: one for each core type of a hybrid CPU, each box of an uncore
 * PMU, or each term of a preset. */
struct event_part {
    struct event_code code;
    const struct cpus *cpus; /* where it can be opened; NULL for everywhere */
};

struct event_modifiers {
    bool exclude_user, exclude_kernel, exclude_hypervisor;
    bool exclude_idle, exclude_host, include_guest;
    bool pinned;
    bool levels_given;    /* by :u, :k or :h, so that falling back to user space would be wrong */
    bool precise_at_most; /* :P, or our own choice: less precision is not worth a note */
    unsigned precise;
};

struct preset_recipe;

struct event {
    char name[EVENT_NAME_SIZE];
    struct event_part parts[EVENT_MAX_PARTS];
    size_t part_count;
    struct event_modifiers modifiers;
    bool joins_previous;        /* in a {group}, after its leader */
    bool whole_machine;         /* uncore: belongs to a socket, never to a task */
    uint64_t period, frequency; /* from period= and freq= terms; 0 for the session's */
    double scale;               /* of a count, into `unit`; 0 for none */
    char unit[32];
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
    ROLE_CLOCK,       /* nanoseconds on a CPU */
    ROLE_KERNEL_ONLY, /* reads zero when the kernel is excluded */
    ROLE_WAITING,     /* nanoseconds blocked: off-cpu */
};

enum event_role event_role(const struct perf_event_attr *attr);
/* A counting event that is disabled, or waits for its leader. */
struct perf_event_attr event_attr(const struct event *event, size_t part);
bool event_is_hardware(const struct event *event);
bool event_is_tracepoint(const struct event *event);
bool event_is_off_cpu(const struct event *event);
bool event_part_runs_on(const struct event_part *part, int cpu);
bool event_same(const struct event *left, const struct event *right);
/* How many events from `first` on form its group; 1 for an event alone. */
size_t event_group_size(const struct event_list *list, size_t first);
/* Counts user space only, and says so in the name. */
void event_restrict_to_user(struct event *event);
void event_list_free(struct event_list *list);
