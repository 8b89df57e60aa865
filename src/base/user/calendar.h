/* Times of day in the local zone, and lengths of time, as journalctl reads them. A time is in
 * nanoseconds since 1970. Any thread. */
#pragma once

#include "base/clock.h"
#include "base/text.h"

#define NS_PER_MINUTE (60 * NS_PER_S)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define NS_PER_DAY (24 * NS_PER_HOUR)

#define CALENDAR_EXAMPLES "a time such as 03:00, 'yesterday 03:00', -2h or '2026-10-30 18:17:16'"

/* "14d", "1h 30min" or "2 hours"; a bare number is in seconds. */
bool calendar_read_length(const char *text, uint64_t *length_ns);
/* A time without a date is of the day of `now_ns`. Of an hour that comes twice, it is the first. */
bool calendar_read_time(const char *text, uint64_t now_ns, uint64_t *time_ns);
/* The same time of day, so many days later. */
uint64_t calendar_add_days(uint64_t time_ns, int days);
/* The first time from then on at which the local clock shows a multiple of a length. */
uint64_t calendar_next_round(uint64_t time_ns, uint64_t length_ns);

/* By strftime(). */
struct number_text calendar_text(uint64_t time_ns, const char *format);
/* "2026-10-30 18:17:16", which calendar_read_time() reads. */
struct number_text calendar_plain(uint64_t time_ns);
struct number_text calendar_rfc3339(uint64_t time_ns);
