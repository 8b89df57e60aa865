#include "query/rates.h"

#include <math.h>

struct rate_unit rate_unit_of(const struct profile_event *event, double clock_mhz)
{
    if (event->unit == UNIT_NANOSECONDS)
        return (struct rate_unit){event->role == ROLE_WAITING ? RATE_OF_THREADS : RATE_OF_CPUS,
                                  1e-9, false};
    if (event->unit == UNIT_BYTES || event->unit == UNIT_BYTE_SECONDS)
        return (struct rate_unit){event->unit == UNIT_BYTES ? RATE_OF_BYTES : RATE_OF_SIZE, 1,
                                  false};
    if (event->role == ROLE_CYCLES && clock_mhz > 0)
        return (struct rate_unit){RATE_OF_CPUS, 1e-6 / clock_mhz, true};
    return (struct rate_unit){RATE_OF_EVENTS, 1, false};
}

static bool is_of_things(struct rate_unit unit)
{
    return unit.kind != RATE_OF_CPUS && unit.kind != RATE_OF_THREADS;
}

struct number_text rate_number(struct rate_unit unit, double period_a_second)
{
    double number = period_a_second * unit.scale;
    struct number_text out = {"<0.01"};
    if (number >= 999.5)
        return text_compact(number);
    int decimals = (number < 99.95) + (number < 9.995) - (is_of_things(unit) && number >= 1);
    if (number >= 0.005 || number <= 0)
        text_format(out.text, sizeof out.text, "%.*f", MAX(decimals, 0), number);
    return out;
}

static const char *const names[] = {[RATE_OF_EVENTS] = "/s",
                                    [RATE_OF_CPUS] = " CPUs",
                                    [RATE_OF_THREADS] = " waiting",
                                    [RATE_OF_BYTES] = "B/s",
                                    [RATE_OF_SIZE] = "B"};

struct number_text rate_ceiling_text(struct rate_unit unit, double ceiling)
{
    struct number_text out;
    double number = ceiling * unit.scale;
    if (is_of_things(unit))
        return rate_text(unit, ceiling);
    text_format(out.text, sizeof out.text, "%s%g%s", unit.is_estimate ? "~" : "", number,
                unit.kind == RATE_OF_CPUS && fabs(number - 1) < 0.01 ? " CPU" : names[unit.kind]);
    return out;
}

struct number_text rate_text(struct rate_unit unit, double period_a_second)
{
    struct number_text out;
    text_format(out.text, sizeof out.text, "%s%s%s", unit.is_estimate ? "~" : "",
                rate_number(unit, period_a_second).text, names[unit.kind]);
    return out;
}

double rate_ceiling(struct rate_unit unit, double period_a_second)
{
    static const double marks[] = {1, 1.5, 2, 3, 4, 5, 6, 8};
    /* Sampling makes a full CPU read a little more than one. */
    double number = fmax(period_a_second * unit.scale * 0.96, is_of_things(unit) ? 1 : 0.1);
    double power = pow(10, floor(log10(number)));
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (marks[i] * power >= number)
            return marks[i] * power / unit.scale;
    return 10 * power / unit.scale;
}

struct period_text period_text(const struct profile_event *event, uint64_t period)
{
    struct period_text out;
    if (event->by_latency)
        text_format(out.text, sizeof out.text, "%s cycles of latency", text_grouped(period).text);
    else if (event->unit == UNIT_BYTES || event->unit == UNIT_BYTE_SECONDS)
        text_format(out.text, sizeof out.text, "%s %s", text_grouped(period).text,
                    event->unit == UNIT_BYTES ? "bytes" : "byte-seconds");
    else if (event->unit != UNIT_NANOSECONDS)
        text_format(out.text, sizeof out.text, "period %s", text_grouped(period).text);
    else if (period >= 100 * NS_PER_S)
        text_format(out.text, sizeof out.text, "%s s",
                    text_grouped((period - NS_PER_S / 2) / NS_PER_S + 1).text);
    else
        text_copy(out.text, sizeof out.text, text_duration(period).text);
    return out;
}
