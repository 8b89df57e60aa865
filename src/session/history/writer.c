#include "session/history/writer.h"

#include <unistd.h>

#include "chunk/from_profile.h"

/* With the wait for names, a kill loses less than twice this. */
#define CHUNK_NS (5 * NS_PER_S)
#define NAMES_PATIENCE_NS (2 * NS_PER_S)
/* If we have not run for so long, the rings have run over. */
#define LONGEST_STALL_NS (15 * NS_PER_S)
#define LEAST_CLOCK_STEP_NS (500 * NS_PER_MS)

static uint64_t whole_second(uint64_t time_ns)
{
    return time_range_around(time_ns, NS_PER_S).begin_ns;
}

/* The timeline's steps then share the edges of seconds. */
static uint64_t read_to_unix_ns(void)
{
    return time_range_around(clock_to_unix_ns() + LIVE_STEP_NS / 2, LIVE_STEP_NS).begin_ns;
}

static void begin_anew(struct history_writer *writer, uint64_t pause_ns)
{
    uint64_t now_ns = writer->checked_ns = clock_now_ns();
    writer->to_unix_ns = read_to_unix_ns();
    writer->cpus_stamp = sampler_cpus_stamp(writer->session->sampler);
    writer->written_ns = whole_second(now_ns + writer->to_unix_ns + pause_ns) + NS_PER_S;
    writer->has_begun = false;
}

void history_writer_start(struct history_writer *writer, struct session *session)
{
    writer->session = session;
    writer->run = clock_read_ns(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40;
    begin_anew(writer, 0);
}

static uint64_t next_cut_ns(const struct history_writer *writer)
{
    return writer->has_begun ? time_range_around(writer->written_ns, CHUNK_NS).end_ns
                             : writer->written_ns;
}

uint64_t history_writer_deadline_ns(const struct history_writer *writer)
{
    uint64_t due_ns = next_cut_ns(writer) - writer->to_unix_ns;
    return due_ns > writer->checked_ns ? due_ns : due_ns + NAMES_PATIENCE_NS;
}

/* Asking for a name has its table read. */
static bool has_names(struct session *session)
{
    struct names *names = &session->names;
    bool has_all = true;
    ARRAY_EACH(location, session->profile.store.locations) {
        uint32_t function = names_resolve(names, location);
        has_all &= !names->functions.items[function].loading;
    }
    return has_all;
}

static void describe_run(const struct history_writer *writer, struct chunk_head *head)
{
    const struct session *session = writer->session;
    head->run = writer->run;
    head->time = head->span;
    head->step_ns = NS_PER_S;
    head->by_function = true;
    head->lost_metadata = session->profile.lost_metadata;
    head->origin = session->origin;
    head->origin.to_unix_ns = 0;
    head->origin.command[0] = '\0';
    head->stacks = session->stacks;
    text_copy(head->target, sizeof head->target, session->target.label);
    ARRAY_APPEND(head->events, session->profile.events.items, session->profile.events.count);
    ARRAY_EACH(event, head->events)
        event->since_ns = 0;
    notes_add_new(&head->notes, &session->notes);
    notes_remove(&head->notes, "downloads");
    notes_remove(&head->notes, "cpus");
}

static bool write_chunk(struct history_writer *writer, uint64_t end_ns, struct error *error)
{
    struct profile *profile = &writer->session->profile;
    const struct selection busy = {.zoom.hide_idle = true};
    CLEANUP(chunk_head_free) struct chunk_head head = {.span = {writer->written_ns, end_ns}};
    AUTO_FREE bool *taken = memory_zeroed(profile->store.sites.count, sizeof *taken);
    for (size_t id = 0; id < profile->store.sites.count; id++)
        taken[id] = selection_judge(&busy, profile, &profile->store.sites.items[id]) != SITE_IDLE;
    describe_run(writer, &head);
    CLEANUP(chunk_free)
    struct chunk chunk = profile_cut_seconds(profile, taken, head.span, writer->to_unix_ns);
    process_figures_read(&writer->figures, &writer->session->target);
    process_figures_add(&writer->figures, &head, &chunk);
    profile_forget_before(profile, end_ns - writer->to_unix_ns);
    writer->written_ns = end_ns;
    return keeper_add(&writer->keeper, &head, &chunk, error);
}

/* No chunk reaches into the next minute. */
static bool write_until(struct history_writer *writer, uint64_t end_ns, struct error *error)
{
    bool is_written = true;
    while (writer->has_begun && writer->written_ns < end_ns)
        is_written &= write_chunk(
            writer, MIN(end_ns, time_range_around(writer->written_ns, NS_PER_MINUTE).end_ns),
            error);
    return is_written;
}

static bool tidy(struct history_writer *writer, struct error *error)
{
    struct session *session = writer->session;
    /* After a restart, the histogram refers only to what has samples. */
    histogram_request_restart(sampler_histogram(session->sampler));
    session_catch_up(session);
    session_catch_up(session);
    profile_drop_unused(&session->profile);
    return keeper_tidy(&writer->keeper, writer->written_ns, error);
}

/* By a step of the clock, a suspend, a stop, or CPUs that have come or gone. */
static bool is_interrupted(const struct history_writer *writer, uint64_t now_ns)
{
    return clock_to_unix_ns() - writer->to_unix_ns + LEAST_CLOCK_STEP_NS >
               2 * LEAST_CLOCK_STEP_NS ||
           now_ns - writer->checked_ns > LONGEST_STALL_NS ||
           sampler_cpus_stamp(writer->session->sampler) != writer->cpus_stamp;
}

bool history_writer_update(struct history_writer *writer, struct error *error)
{
    struct session *session = writer->session;
    uint64_t now_ns = clock_now_ns();
    uint64_t unix_ns = now_ns + writer->to_unix_ns;
    bool has_ended = session->state != SESSION_SAMPLING;
    if (is_interrupted(writer, now_ns)) {
        uint64_t last_ns = whole_second(writer->checked_ns + writer->to_unix_ns);
        session_catch_up(session);
        bool is_written = write_until(writer, last_ns, error);
        begin_anew(writer, NS_PER_S);
        return is_written;
    }
    writer->checked_ns = now_ns;
    if (has_ended)
        return write_until(writer, whole_second(session->profile.end_ns + writer->to_unix_ns),
                           error);
    if (unix_ns < next_cut_ns(writer))
        return true;
    session_catch_up(session);
    if (!writer->has_begun) {
        profile_forget_before(&session->profile, writer->written_ns - writer->to_unix_ns);
        process_figures_read(&writer->figures, &session->target);
        writer->has_begun = true;
        return tidy(writer, error);
    }
    if (!has_names(session) && unix_ns < next_cut_ns(writer) + NAMES_PATIENCE_NS)
        return true;
    bool is_written = write_until(writer, time_range_around(unix_ns, CHUNK_NS).begin_ns, error);
    if (writer->written_ns / NS_PER_MINUTE != writer->keeper.tidied_ns / NS_PER_MINUTE)
        is_written &= tidy(writer, error);
    return is_written;
}

void history_writer_free(struct history_writer *writer)
{
    process_figures_free(&writer->figures);
}
