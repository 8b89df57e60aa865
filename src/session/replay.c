#include "session/replay.h"

#include <errno.h>

#include "base/text.h"
#include "perfdata/reader.h"
#include "session/advice.h"

/* One that an earlier recording brought, and this one has not yet claimed; or NO_ID. */
static uint32_t find_namesake(const struct profile *profile, const char *name, const bool *claimed)
{
    for (uint32_t id = 0; id < profile->events.count; id++)
        if (!claimed[id] && text_equal(profile->events.items[id].name, name))
            return id;
    return NO_ID;
}

static bool add_events(struct session *session, struct perf_reader *reader, const char *file_name,
                       struct error *error)
{
    const struct perf_header *header = perf_reader_header(reader);
    struct profile *profile = &session->profile;
    bool claimed[MAX_EVENTS] = {false};
    for (size_t i = 0; i < header->events.count; i++) {
        const struct perf_event_attr *attr = &header->events.items[i].attr;
        char name[EVENT_NAME_SIZE];
        perf_header_event_name(&header->events.items[i], name, sizeof name);
        uint32_t id = find_namesake(profile, name, claimed);
        if (id == NO_ID && profile->events.count == MAX_EVENTS)
            return fail(error, E2BIG, "%s has more than %d events", file_name, MAX_EVENTS);
        if (id == NO_ID)
            id = profile_add_event(profile, name, attr);
        claimed[id] = profile->events.items[id].recorded = true;
        perf_reader_number_event(reader, i, (uint16_t)id);
        if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
            session->stacks =
                attr->sample_type & PERF_SAMPLE_STACK_USER ? STACKS_UNWOUND : STACKS_FRAME_POINTERS;
    }
    return true;
}

static void take_samples(struct session *session, struct pipeline *pipeline)
{
    /* The numbers of a new histogram start anew. */
    session->profile.stack_ids.count = session->profile.key_ids.count = 0;
    for (bool settled = false; !settled;) {
        settled = pipeline_round(pipeline, true);
        pipeline_publish(pipeline, 0);
        profile_absorb(&session->profile, pipeline->histogram);
    }
}

static void count_recording(struct session *session, const char *name, uint64_t duration_ns)
{
    char *label = session->target.label;
    if (session->recording_count++)
        text_format(label, sizeof session->target.label, "%zu recordings",
                    session->recording_count);
    else
        text_copy(label, sizeof session->target.label, name);
    session->profile.end_ns = MAX(session->profile.end_ns, duration_ns);
    advice_update(&session->profile, &session->notes);
}

bool session_replay(struct session *session, const struct input_file *input, struct error *error)
{
    CLEANUP(pipeline_close) struct pipeline pipeline;
    pipeline_open(&pipeline, &(struct pipeline_setup){.modules = &session->modules,
                                                      .sources = session->names.sources,
                                                      .by_cpu = session->by_cpu});
    struct perf_reader *reader = perf_reader_open(input, &pipeline, &session->notes, error);
    bool readable = reader && add_events(session, reader, input->name, error);
    if (readable) {
        take_samples(session, &pipeline);
        count_recording(session, input->name, perf_reader_finish(reader));
    }
    perf_reader_close(reader);
    return readable;
}
