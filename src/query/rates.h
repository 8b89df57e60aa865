/* An event's period a second, in the unit that people think in: CPUs, waiting threads, or so many a
 * second. Plain values. */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

struct rate_unit {
    enum { RATE_OF_EVENTS, RATE_OF_CPUS, RATE_OF_THREADS, RATE_OF_BYTES, RATE_OF_SIZE } kind;
    double scale;     /* from period a second */
    bool is_estimate; /* cycles, over the clock rate of this moment */
};

/* `clock_mhz` is 0 if it is not known. */
struct rate_unit rate_unit_of(const struct profile_event *event, double clock_mhz);
/* As "0.25" or "1.20M", and as "0.25 CPUs" or "1.20M/s". */
struct number_text rate_number(struct rate_unit unit, double period_a_second);
struct number_text rate_text(struct rate_unit unit, double period_a_second);
/* The top of a plot that has room for this much: a round number of the unit. */
double rate_ceiling(struct rate_unit unit, double period_a_second);
/* Of such a top, as "1 CPU" or "0.5 CPUs". */
struct number_text rate_ceiling_text(struct rate_unit unit, double ceiling);
/* A period as "2.95 s", or as "period 1,234" if it is no time. */
struct period_text {
    char text[48];
};
struct period_text period_text(const struct profile_event *event, uint64_t period);
