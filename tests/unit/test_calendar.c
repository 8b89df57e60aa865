/* The expected times are from GNU date. */
#include "unit.h"

#include <stdlib.h>

#include "base/user/calendar.h"

#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
/* 2026-10-26 12:00 there, the day after the clocks went back from 03:00 to 02:00. */
#define NOW_NS (1793012400 * NS_PER_S)

static uint64_t seconds_of(const char *text)
{
    uint64_t time_ns = 0;
    setenv("TZ", BERLIN, 1);
    return calendar_read_time(text, NOW_NS, &time_ns) ? time_ns / NS_PER_S : 0;
}

TEST(it_reads_what_journalctl_does)
{
    assert_int_equal(seconds_of("now"), 1793012400);
    assert_int_equal(seconds_of("03:00"), 1792980000);
    assert_int_equal(seconds_of(" 3:00:07 "), 1792980007);
    assert_int_equal(seconds_of("today"), 1792969200);
    assert_int_equal(seconds_of("tomorrow"), 1793055600);
    assert_int_equal(seconds_of("-2h"), 1793005200);
    assert_int_equal(seconds_of("1h 30min ago"), 1793007000);
    assert_int_equal(seconds_of("2 hours ago"), 1793005200);
    assert_int_equal(seconds_of("+1.5m"), 1793012490);
    assert_int_equal(seconds_of("@1700000000"), 1700000000);
    assert_int_equal(seconds_of("2026-07-01"), 1782856800);
    assert_int_equal(seconds_of("Wed 2026-07-01 18:17:16"), 1782922636);
    assert_int_equal(seconds_of("2026-07-01 16:17:16 UTC"), 1782922636);
    assert_int_equal(seconds_of("2026-07-01T16:17:16.250Z"), 1782922636);
    assert_int_equal(seconds_of("2026-07-01T21:47:16+05:30"), 1782922636);
}

TEST(it_refuses_what_is_no_time)
{
    const char *wrong[] = {"",
                           "-",
                           "3",
                           "25:00",
                           "03:00 pm",
                           "2026-02-30",
                           "2026-13-01",
                           "-2x",
                           "-1e9s",
                           "yesterday noon",
                           "@",
                           "@-5",
                           "1969-01-01",
                           "-2 3",
                           "03:00-04:00",
                           "2026-07-01 03:00-04:00"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        assert_string_equal(seconds_of(wrong[i]) ? wrong[i] : "refused", "refused");
}

TEST(days_with_a_change_of_daylight_saving_time_have_23_and_25_hours)
{
    assert_int_equal(seconds_of("today") - seconds_of("yesterday"), 25 * 3600);
    assert_int_equal(seconds_of("2026-03-30") - seconds_of("2026-03-29"), 23 * 3600);
    assert_int_equal(seconds_of("yesterday 02:30"), 1792888200);
    assert_int_equal(seconds_of("2026-10-25 02:30+01:00"), 1792891800);
    assert_int_equal(seconds_of("2026-10-25 02:30 CET"), 1792891800);
    assert_int_equal(seconds_of("2026-10-24T21:30-04:00"), 1792891800);
    assert_int_equal(seconds_of("2026-03-29 02:30"), 1774747800);
    assert_int_equal(calendar_add_days(1792969200 * NS_PER_S, -1), 1792879200 * NS_PER_S);
    assert_string_equal(calendar_rfc3339(1792888200 * NS_PER_S).text, "2026-10-25T02:30:00+02:00");
    assert_string_equal(calendar_rfc3339(1792891800 * NS_PER_S + 250 * NS_PER_MS).text,
                        "2026-10-25T02:30:00.250+01:00");
}

TEST(round_times_are_those_of_the_local_clock)
{
    setenv("TZ", BERLIN, 1);
    assert_int_equal(calendar_next_round(1792879201 * NS_PER_S, NS_PER_DAY), 1792969200 * NS_PER_S);
    assert_int_equal(calendar_next_round(1792888200 * NS_PER_S, NS_PER_HOUR),
                     1792890000 * NS_PER_S);
    setenv("TZ", "IST-5:30", 1);
    assert_int_equal(calendar_next_round(NOW_NS, NS_PER_HOUR), NOW_NS + 30 * NS_PER_MINUTE);
}

RUN(CASE(it_reads_what_journalctl_does), CASE(it_refuses_what_is_no_time),
    CASE(days_with_a_change_of_daylight_saving_time_have_23_and_25_hours),
    CASE(round_times_are_those_of_the_local_clock))
