/* A session: a profile, and the source that feeds it. Views and reports work from this. The main
 * thread. */
#pragma once

#include <poll.h>

#include "base/notes.h"
#include "calls/uprobe.h"
#include "event/catalog.h"
#include "perf/time_spec.h"
#include "profile/origin.h"
#include "profile/profile.h"
#include "query/selection.h"
#include "runtime/launch.h"
#include "session/diagnosis/readings.h"
#include "session/runs.h"
#include "session/sampler.h"
#include "session/source.h"

struct stores;

struct advice_text {
    char text[256];
};

struct session_request {
    struct target_request target;
    const char *events; /* NULL for the defaults */
    enum event_levels levels;
    bool adds_off_cpu;
    uint64_t later_defaults_hz; /* for the default events after the first; or 0 */
    struct sampling sampling;
    struct symbol_sources sources;
    bool keeps_timeline, by_wall_time, diagnoses;
    uint64_t refresh_ns; /* 0 where nobody watches */
    uint64_t recent_ns;
    uint64_t duration_ns; /* 0 for no limit */
};

enum session_state { SESSION_SAMPLING, SESSION_TARGET_EXITED, SESSION_FINISHED };

struct session {
    const struct source *source;
    struct profile profile; /* what is shown */
    struct profile *ahead;  /* takes the samples while that is frozen; else NULL */
    struct names names;
    struct modules modules;
    struct notes notes;
    enum session_state state;
    enum stack_method stacks;
    enum stack_method stacks_when_on;
    bool unwinds_on_zoom; /* frame pointers were our choice, and not the user's */
    struct sample_details details;
    bool diagnoses;                       /* so it takes readings */
    bool is_recording;                    /* into a file */
    bool needs_addresses, needs_branches; /* and it is an error if no event has them */
    bool needs_cpus;
    bool needs_offsets;     /* of a store: its samples by instruction, where it has those */
    bool expects_inlined;   /* the stacks of recordings will be shown with them */
    struct time_spec times; /* of the samples to take from recordings */
    struct origin origin;
    struct sample_listener
        *listener; /* takes those of recordings in place of the profile; or NULL */

    struct catalog catalog;
    struct uprobe_keepers uprobe_keepers;
    struct target target;
    struct readings readings;
    struct runtime_launch launch;
    struct sampler *sampler; /* of the live source; else NULL */
    struct stores *stores;   /* of history; else NULL */
    uint64_t later_defaults_hz;
    size_t recording_count;
    struct recorded_runs runs; /* that several of the recordings are the parts of */
    struct sampler_state wanted;
    pid_t refused_focus; /* so that its failure is told once */
    uint64_t duration_ns, deadline_ns;
    int exit_watch;
};

/* The profile that takes the samples. */
static inline struct profile *session_latest(struct session *session)
{
    return session->ahead ? session->ahead : &session->profile;
}

enum session_news { NEWS_SAMPLES = 1, NEWS_REFRESH = 2, NEWS_NAMES = 4, NEWS_END = 8 };
enum { SESSION_DESCRIPTORS = 3 };

/* Opens the events, and holds the command until session_start(). NULL on failure. */
struct session *session_open(const struct session_request *request, struct error *error);
bool session_start(struct session *session, struct error *error);
/* Whether it is one of the default events, other than the first. */
bool session_is_later_default(const char *name);
/* An empty one, whose source is recordings until it is given another. */
struct session *session_create(const struct symbol_sources *sources, struct error *error);
/* Ends the command, if there is one that still runs, and removes the files that we had it write. */
void session_end_command(struct session *session);
/* Does that too. */
void session_close(struct session *session);

/* What to wait for before session_update(), and until when (0 for ever). */
uint64_t session_watch(const struct session *session, struct pollfd watched[SESSION_DESCRIPTORS]);
/* Returns bits of enum session_news. */
unsigned session_update(struct session *session);
/* Stops sampling and takes the last samples. */
void session_finish(struct session *session);

/* The profile stays as it is, while sampling goes on and loses nothing. Adding or dropping an
 * event, zeroing, and the end of sampling all thaw it. */
void session_freeze(struct session *session, bool frozen);
void session_zero(struct session *session);
/* Takes what has been sampled up to this moment. */
void session_catch_up(struct session *session);

/* Those that follow are in session_events.c. */

/* `list` is NULL for the defaults. */
bool session_open_events(struct session *session, struct event_list *list, bool adds_off_cpu,
                         struct error *error);
/* Gives the id of the list's first event. One that is sampled already is not added again. */
bool session_add_events(struct session *session, const char *list, uint16_t *first_id,
                        struct error *error);
/* The same for one event, with records of any branch. */
bool session_add_branch_event(struct session *session, const char *name, uint16_t *id,
                              struct error *error);
/* Whether the events that can take the addresses of data do. */
bool session_set_addresses(struct session *session, bool on, struct error *error);
void session_drop_event(struct session *session, uint16_t id);
bool session_set_stacks(struct session *session, bool on, struct error *error);
/* For a machine, a user or a cgroup: turns stacks on, by copies or else by frame pointers. */
bool session_set_copying(struct session *session, bool on, struct error *error);
/* Tells the session what is on the screen, so that it copies those stacks and no others. */
bool session_aim_stacks(struct session *session, uint16_t ranked, const struct zoom *zoom,
                        struct error *error);
/* Pauses the hardware events but for `kept` and its group, so that a dashboard can count. An id
 * of NO_ID takes all counters back. */
void session_lend_counters(struct session *session, uint32_t kept);
/* An event can open at a precision that it cannot give. It then counts, and gives no samples. */
void session_lower_silent_precision(struct session *session);

/* Whether the event mem exists here, and this user can open it. */
bool session_can_sample_memory(struct session *session, struct error *error);

/* Fails if the details ask how many threads were running, and no event can tell. */
bool session_check_running(struct session *session, struct error *error);

/* Fails if addresses, latencies or branch records are needed, and no event has them. */
bool session_check_addresses(struct session *session, struct error *error);

/* Whether an event's lack of samples means that. */
bool session_target_was_idle(const struct session *session, uint16_t id);
/* What would make more stacks whole. */
struct advice_text session_truncation_fix(const struct session *session, uint16_t event);
