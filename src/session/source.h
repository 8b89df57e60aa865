/* What feeds a session, and what that can do. Views and reports ask here, and never test which
 * source it is. To add one, write its row in source.c. The main thread. */
#pragma once

#include "base/error.h"

struct session;

enum source_ability {
    /* These three end when sampling does. */
    CAN_SAMPLE = 1,        /* more samples come: it can change events and stacks, freeze and zero */
    CAN_COUNT = 2,         /* it can open counters on the target, as the dashboards do */
    CAN_MEASURE_CALLS = 4, /* it can set probes in the target */
    /* It ends at the present, on this machine: "recent", trends and the load have a meaning. */
    CAN_SHOW_PRESENT = 8,
    /* It says where the programs' files are: machine code, types and branches are read there. */
    CAN_READ_PROGRAMS = 16,
    /* It is a machine's past, which is told by the time of day and not from a start. */
    CAN_SPAN_DAYS = 32,
};

struct source {
    const char *noun;    /* "recording" */
    const char *to_take; /* the verb for getting other samples: "record" */
    unsigned abilities;
};

extern const struct source live_source, recordings_source, saved_profile_source, history_source;

bool session_can(const struct session *session, enum source_ability ability);
/* The same, with an error that tells the user why not. */
bool session_require(const struct session *session, enum source_ability ability,
                     struct error *error);

/* How the target is followed: "cpu", "bpf", "inherit" or "thread". NULL if that is not known. */
const char *session_method(const struct session *session);
/* Whether sampling had to do without BPF, so that counting need not try it. */
bool session_lacks_bpf(const struct session *session);
/* Whether the target is a machine, a user or a cgroup, where any program may turn up. */
bool session_has_open_target(const struct session *session);
/* Whether the stacks on the screen follow frame pointers, and session_set_copying() would help. */
bool session_could_copy_stacks(const struct session *session);
/* Whether only the event that is ranked had its stacks taken. */
bool session_has_only_ranked_stacks(const struct session *session);
