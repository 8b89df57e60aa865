#include "session/source.h"

#include "base/text.h"
#include "session/session.h"

enum { WHILE_SAMPLING = CAN_SAMPLE | CAN_COUNT | CAN_MEASURE_CALLS };

const struct source live_source = {"live run", "sample",
                                   WHILE_SAMPLING | CAN_SHOW_PRESENT | CAN_READ_PROGRAMS};
const struct source recordings_source = {"recording", "record", CAN_READ_PROGRAMS};
const struct source saved_profile_source = {"saved profile", "sample", 0};
const struct source history_source = {"store", "sample", CAN_SPAN_DAYS};

bool session_can(const struct session *session, enum source_ability ability)
{
    unsigned ended = session->state == SESSION_SAMPLING ? 0 : WHILE_SAMPLING;
    return session->source->abilities & ~ended & ability;
}

static const char *lack_of(enum source_ability ability)
{
    switch (ability) {
    case CAN_SAMPLE:
        return "nothing is being sampled";
    case CAN_COUNT:
        return "nothing is being counted";
    case CAN_MEASURE_CALLS:
        return "calls are measured only while the target runs";
    case CAN_SHOW_PRESENT:
        return "there is no recent time";
    case CAN_SPAN_DAYS:
        return "there is no history";
    case CAN_READ_PROGRAMS:
        break;
    }
    return "the programs' machine code and types are not at hand";
}

bool session_require(const struct session *session, enum source_ability ability,
                     struct error *error)
{
    if (session_can(session, ability))
        return true;
    if (session->source->abilities & ability)
        return fail(error, 0, "%s, as sampling is over", lack_of(ability));
    return fail(error, 0, "%s, as this is a %s", lack_of(ability), session->source->noun);
}

const char *session_method(const struct session *session)
{
    return session->sampler ? sampler_method(session->sampler) : NULL;
}

bool session_lacks_bpf(const struct session *session)
{
    const char *method = session_method(session);
    return method && text_list_has("inherit,thread", method) &&
           session->target.kind != TARGET_THREADS;
}

bool session_has_open_target(const struct session *session)
{
    return session->sampler && !session->target.roots.count;
}

bool session_could_copy_stacks(const struct session *session)
{
    return session_can(session, CAN_SAMPLE) && session->stacks != STACKS_UNWOUND &&
           !session->wanted.focus;
}

bool session_has_only_ranked_stacks(const struct session *session)
{
    return session->sampler && session->stacks == STACKS_UNWOUND;
}
