#include "sample/heap/fault_rate.h"

#include "base/clock.h"
#include "base/memory.h"

/* Samples a second. */
enum { MOST = 2000, AIMED = 800, FEWEST = 200, SHORTENING = 4 };

#define JUDGING_NS (200 * NS_PER_MS)
/* So that a program that grows in fits is not caught with a short period by each. */
#define CALM_NS (2 * NS_PER_S)

void fault_rate_judge(struct fault_rate *rate, uint64_t now_ns)
{
    uint64_t passed_ns = now_ns - rate->since_ns;
    double samples = (double)rate->faults / (double)rate->period;
    if (passed_ns < JUDGING_NS && samples < MOST * seconds_from_ns(JUDGING_NS))
        return;
    double a_second = samples / seconds_from_ns(MAX(passed_ns, JUDGING_NS / 20));
    if (a_second >= FEWEST)
        rate->calm_since_ns = now_ns;
    if (a_second > MOST) {
        rate->period = (uint64_t)((double)rate->period * a_second / AIMED) | 1;
    } else if (now_ns - rate->calm_since_ns >= CALM_NS) {
        rate->period = MAX(rate->period / SHORTENING | 1, FIRST_FAULT_PERIOD);
        rate->calm_since_ns = now_ns;
    }
    rate->since_ns = now_ns;
    rate->faults = 0;
}
