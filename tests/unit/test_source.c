#include "session/session.h"
#include "unit.h"

static const char *refusal(const struct source *source, enum session_state state,
                           enum source_ability ability)
{
    static struct session session;
    static struct error error;
    session.source = source;
    session.state = state;
    return session_require(&session, ability, &error) ? "can" : error.cause;
}

TEST(a_live_run_keeps_its_present_and_its_programs_when_sampling_ends)
{
    assert_string_equal(refusal(&live_source, SESSION_SAMPLING, CAN_COUNT), "can");
    assert_string_equal(refusal(&live_source, SESSION_FINISHED, CAN_COUNT),
                        "nothing is being counted, as sampling is over");
    assert_string_equal(refusal(&live_source, SESSION_FINISHED, CAN_SHOW_PRESENT), "can");
    assert_string_equal(refusal(&live_source, SESSION_TARGET_EXITED, CAN_READ_PROGRAMS), "can");
}

TEST(a_source_that_cannot_do_something_is_named_as_the_reason)
{
    assert_string_equal(refusal(&recordings_source, SESSION_FINISHED, CAN_READ_PROGRAMS), "can");
    assert_string_equal(refusal(&recordings_source, SESSION_FINISHED, CAN_SAMPLE),
                        "nothing is being sampled, as this is a recording");
    assert_non_null(strstr(refusal(&saved_profile_source, SESSION_FINISHED, CAN_READ_PROGRAMS),
                           "as this is a saved profile"));
}

RUN(CASE(a_live_run_keeps_its_present_and_its_programs_when_sampling_ends),
    CASE(a_source_that_cannot_do_something_is_named_as_the_reason))
