#include "session/diagnosis/findings.h"

#include "base/text.h"
#include "query/query.h"

const struct finding_type finding_types[FINDING_KINDS] = {
    [FINDING_THROTTLED] = {"throttled", 'W', "--sort wait,waiter"},
    [FINDING_CLIENTS] = {"clients", 'W', "--sort wait,site"},
    [FINDING_DISK] = {"disk", 'W', "--sort wait,site"},
    [FINDING_GROWTH] = {"growth", 'H', "-e heap --sort site"},
    [FINDING_QUEUED] = {"queued", 'W', "--sort wait,waiter"},
    [FINDING_WAITING] = {"waiting", 'W', "--sort wait,site"},
    [FINDING_CACHE] = {"cache", 'D', "-e cache-misses --sort type"},
    [FINDING_ONE_THREAD] = {"one_thread", 'L', "--sort tid,symbol"},
};

#define SHORTEST_SPAN_NS (900 * NS_PER_MS)
#define RECENT_SPAN_NS (2500 * NS_PER_MS)
#define GROWTH_SPAN_NS (10 * NS_PER_S)
#define LEAST_DISK_TRAFFIC 4e7 /* bytes a second */

/* What one reading happened to see is chance, and what several have seen is not. */
enum { FEWEST_READINGS = 3, FEWEST_PERIODS = 5, FEWEST_THREADS = 4, GROWTH_PARTS = 4 };
enum { FEWEST_SAMPLES = 100 };

/* The figures of the time between two readings. */
struct span {
    const struct target_reading *from, *to;
    double readings;
    double running, queued; /* in CPUs */
};

#define CHANGE(span, field) ((double)((span)->to->field - (span)->from->field))

typedef bool span_rule(const struct span *span, char *text, size_t size);

static bool is_throttled(const struct span *span, char *text, size_t size)
{
    double throttled = CHANGE(span, throttled_periods);
    if (throttled < FEWEST_PERIODS || throttled < 0.2 * CHANGE(span, periods))
        return false;
    text_format(text, size, "throttled by its CPU quota in %.0f%% of the periods",
                100 * throttled / CHANGE(span, periods));
    return true;
}

/* One with a thread, or nearly all. Then the hotspots are the answer. */
static bool fills_cpus(const struct span *span, double thread_ns)
{
    return thread_ns >= 0.85 * CHANGE(span, time_ns) || span->running >= 0.7 * span->to->cpus;
}

/* Each waiting client could keep a CPU busy. Where far fewer are, the requests are held up. */
static bool keeps_clients_waiting(const struct span *span, char *text, size_t size)
{
    if (span->readings < FEWEST_READINGS || CHANGE(span, backlogs) < 0.75 * span->readings)
        return false;
    double clients = CHANGE(span, waiting_clients) / span->readings;
    text_format(text, size, "keeps %.0f client%s waiting, and uses only %.2f CPUs", clients,
                clients < 1.5 ? "" : "s", span->running);
    return span->running + span->queued < clients / 2 &&
           !fills_cpus(span, CHANGE(span, fullest_ns));
}

static bool keeps_a_disk_busy(const struct span *span, char *text, size_t size)
{
    double rate = CHANGE(span, disk_bytes) / CHANGE(span, time_ns) * (double)NS_PER_S;
    text_format(text, size, "moves %.0f MB a second to or from a disk", rate / 1e6);
    return rate >= LEAST_DISK_TRAFFIC && !fills_cpus(span, CHANGE(span, busiest_ns));
}

/* The kernel counts the time behind a quota as waiting for a CPU too. */
static bool waits_for_cpus(const struct span *span, char *text, size_t size)
{
    if (span->queued < 0.4 || span->queued < span->running * 2 / 3 ||
        CHANGE(span, throttled_periods) > 0)
        return false;
    text_format(text, size, "finds no free CPU %.0f%% of the time that it wants one",
                100 * span->queued / (span->queued + span->running));
    return true;
}

/* A server that waits may only be without work. */
static bool mostly_waits(const struct span *span, char *text, size_t size)
{
    text_format(text, size, "waits %.0f%% of the time", 100 * (1 - span->running));
    return !span->to->may_serve && span->running + span->queued < 0.5;
}

static bool has_one_busy_thread(const struct span *span, char *text, size_t size)
{
    text_format(text, size, "one thread of %u does the work", span->to->threads);
    return span->to->threads >= FEWEST_THREADS &&
           CHANGE(span, busiest_ns) >= 0.9 * MAX(CHANGE(span, time_ns), CHANGE(span, running_ns));
}

static span_rule *const span_rules[FINDING_KINDS] = {
    [FINDING_THROTTLED] = is_throttled, [FINDING_CLIENTS] = keeps_clients_waiting,
    [FINDING_DISK] = keeps_a_disk_busy, [FINDING_QUEUED] = waits_for_cpus,
    [FINDING_WAITING] = mostly_waits,   [FINDING_ONE_THREAD] = has_one_busy_thread};

/* The newest that is so much before the last, in time and in readings; or else the oldest. */
static const struct target_reading *reading_before(const struct readings *readings,
                                                   uint64_t span_ns, size_t count)
{
    const struct target_reading *last = &readings->last[readings->count - 1];
    const struct target_reading *found = last;
    while (found > readings->last &&
           (last->time_ns - found->time_ns < span_ns || (size_t)(last - found) < count))
        found--;
    return found;
}

/* False if it is too short to judge by. */
static bool find_span(const struct readings *readings, bool is_whole, size_t least_count,
                      struct span *span)
{
    span->to = &readings->last[readings->count - 1];
    span->from =
        is_whole ? &readings->first : reading_before(readings, RECENT_SPAN_NS, least_count);
    if (span->to->time_ns - span->from->time_ns < SHORTEST_SPAN_NS)
        return false;
    span->readings = CHANGE(span, number);
    span->running = CHANGE(span, running_ns) / CHANGE(span, time_ns);
    span->queued = CHANGE(span, queued_ns) / CHANGE(span, time_ns);
    return true;
}

/* Steadily: one large allocation is no growth, and neither is a heap that a collector empties. */
static bool grows(const struct readings *readings, char *text, size_t size)
{
    const struct target_reading *last = &readings->last[readings->count - 1];
    const struct target_reading *from = reading_before(readings, GROWTH_SPAN_NS, GROWTH_PARTS);
    ptrdiff_t count = last - from;
    if (count < GROWTH_PARTS || last->time_ns - from->time_ns < GROWTH_SPAN_NS)
        return false;
    double rate = readings_growth(from, last);
    for (ptrdiff_t part = 0; part < GROWTH_PARTS; part++)
        if (readings_growth(from + part * count / GROWTH_PARTS,
                            from + (part + 1) * count / GROWTH_PARTS) < rate / 3)
            return false;
    text_format(text, size, "grows by %.*f MB a second", rate < 9.95e6, rate / 1e6);
    return rate >= LEAST_GROWTH;
}

enum { CYCLES, INSTRUCTIONS, MISSES, RATIO_EVENTS };

struct ratio_sums {
    const struct profile *profile;
    uint32_t events[RATIO_EVENTS];
    struct amount sums[RATIO_EVENTS];
};

static void add_to_ratio(void *context, uint32_t site, struct amount amount)
{
    struct ratio_sums *ratio = context;
    for (size_t i = 0; i < RATIO_EVENTS; i++)
        if (ratio->profile->store.sites.items[site].key.event == ratio->events[i])
            amount_add(&ratio->sums[i], amount);
}

/* Fails unless there is just one of each: a hybrid CPU's recording has one for each kind of core.
 */
static bool find_ratio_events(struct ratio_sums *ratio, struct time_range range)
{
    const struct profile_event *events = ratio->profile->events.items;
    size_t found[RATIO_EVENTS] = {0};
    for (uint32_t id = 0; id < ratio->profile->events.count; id++) {
        const struct profile_event *event = &events[id];
        size_t which = event->role == ROLE_CYCLES                              ? CYCLES
                       : event->role == ROLE_INSTRUCTIONS                      ? INSTRUCTIONS
                       : event->counts_cache && strstr(event->name, "-misses") ? MISSES
                                                                               : RATIO_EVENTS;
        if (which == RATIO_EVENTS || event->dropped || event->lost || event->throttled ||
            (event->is_unscaled && profile_running_share(event) < 1))
            continue;
        found[which]++;
        ratio->events[which] = id;
    }
    for (size_t i = 0; i < RATIO_EVENTS; i++)
        if (found[i] != 1 ||
            !events_are_comparable(ratio->profile, range, &events[ratio->events[0]],
                                   &events[ratio->events[i]]))
            return false;
    return true;
}

static bool misses_caches(const struct profile *profile, struct time_range range,
                          struct finding *finding)
{
    struct ratio_sums ratio = {.profile = profile};
    if (!find_ratio_events(&ratio, range))
        return false;
    profile_each_site(profile, range, add_to_ratio, &ratio);
    for (size_t i = 0; i < RATIO_EVENTS; i++)
        if (ratio.sums[i].samples < FEWEST_SAMPLES || !ratio.sums[i].period)
            return false;
    double cycles = (double)ratio.sums[CYCLES].period;
    double instructions = (double)ratio.sums[INSTRUCTIONS].period;
    double misses = 1000 * (double)ratio.sums[MISSES].period / instructions;
    text_format(finding->text, sizeof finding->text,
                "IPC %.1f and %.0f cache misses in 1,000 instructions", instructions / cycles,
                misses);
    finding->event = ratio.events[MISSES];
    /* Code that seldom runs always finds the caches cold. This is half of a slow CPU. */
    return instructions / cycles <= 0.7 && misses >= 10 &&
           cycles >= 5e8 * profile_seconds(profile, range, 0);
}

static bool readings_show(const struct readings *readings, bool is_whole, struct finding *finding)
{
    struct span span;
    if (finding->kind == FINDING_GROWTH)
        return grows(readings, finding->text, sizeof finding->text);
    return find_span(readings, is_whole, finding->kind == FINDING_CLIENTS ? FEWEST_READINGS : 1,
                     &span) &&
           span_rules[finding->kind](&span, finding->text, sizeof finding->text);
}

struct findings findings_of(const struct readings *readings, const struct profile *profile,
                            struct time_range range)
{
    struct findings findings = {.count = 0};
    bool is_whole = time_range_is_all(range);
    bool has_readings = readings->count && (is_whole || range.end_ns >= profile->end_ns);
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        struct finding found = {kind, .event = NO_ID};
        if (kind == FINDING_CACHE ? misses_caches(profile, range, &found)
                                  : has_readings && readings_show(readings, is_whole, &found))
            findings.list[findings.count++] = found;
    }
    return findings;
}
