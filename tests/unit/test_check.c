#include "unit.h"

#include "check/check.h"

static enum check_status judge(double share, unsigned events, unsigned counters)
{
    struct check check = {0};
    check_turns(&check, share, events, counters);
    return check.status;
}

TEST(four_events_may_take_turns_on_a_small_gravitons_two_counters)
{
    assert_int_equal(judge(0.5, 4, 2), CHECK_OK);
    assert_int_equal(judge(0.75, 4, 2), CHECK_OK);
    assert_int_equal(judge(1, 4, 2), CHECK_OK);
}

TEST(turns_that_the_counters_do_not_explain_are_wrong)
{
    assert_int_equal(judge(0.75, 4, 6), CHECK_WRONG);
    assert_int_equal(judge(0.75, 4, 0), CHECK_WRONG);
    assert_int_equal(judge(0.1, 4, 2), CHECK_WRONG);
}

RUN(CASE(four_events_may_take_turns_on_a_small_gravitons_two_counters),
    CASE(turns_that_the_counters_do_not_explain_are_wrong))
