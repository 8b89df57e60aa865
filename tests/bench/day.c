/* A day of a machine with 64 busy CPUs, in the default budget. Synthetic rings feed the live
 * pipeline and a profile, whose clock is the samples' own.
 *
 * Each CPU runs a thread with 30 frames, among 20,000 stacks of which few are hot. The last ten
 * minutes have 1,000 samples a second on each CPU. Before that, to save time, there are a twentieth
 * as many, each twenty times as heavy.
 *
 * Prints the budget, the peak of memory and the timeline's part in MiB; the steps; how many seconds
 * back they are of 100 ms; and the length of the oldest in seconds. */
#include <stdio.h>
#include <sys/resource.h>

#include "../unit/support.h"
#include "base/budget.h"
#include "query/query.h"

enum { CPUS = 64, STACKS = 20000, DEPTH = 30, PID = 10, BASE = 0x400000, THINNING = 20 };
enum { DAY_S = 86400, FULL_RATE_S = 600, RING_BYTES = 512 * 1024 };
#define MIB (1024.0 * 1024)

static uint64_t fill_second(struct rig *rig, uint64_t second, uint64_t *random)
{
    uint64_t period = NS_PER_MS * (second + FULL_RATE_S < DAY_S ? THINNING : 1);
    uint64_t callers[DEPTH];
    uint64_t written = 0;
    for (size_t cpu = 0; cpu < CPUS; cpu++) {
        for (uint64_t at_ns = 2; at_ns < NS_PER_S; at_ns += period) {
            struct record record;
            uint64_t stack = random_below(
                random, 1 + random_below(random, 1 + random_below(random, STACKS / CPUS * 4)));
            stack = (stack + cpu / 4 * (STACKS / CPUS * 4)) % STACKS;
            for (size_t i = 0; i < DEPTH; i++)
                callers[i] = BASE + (stack >> i % 15) * 16 + i;
            make_sample(&record, PID, PID + (int32_t)cpu, second * NS_PER_S + at_ns,
                        BASE + stack % 500 * 4, period, callers, DEPTH);
            written += ring_write(&rig->sample_rings.rings.items[cpu].ring, &record) ? period : 0;
        }
    }
    return written;
}

static void add_period(void *sum, uint32_t site, struct amount amount)
{
    (void)site;
    *(uint64_t *)sum += amount.period;
}

static double fine_seconds(const struct profile *profile)
{
    ARRAY_EACH(step, profile->timeline.steps) {
        if (step->time.begin_ns >= profile->timeline.edges_ns[profile->timeline.finest + 1])
            return seconds_from_ns(profile->end_ns - step->time.begin_ns);
    }
    return 0;
}

int main(void)
{
    size_t memory_bytes = sampling_default_budget(CPUS, (size_t)64 << 30);
    struct budget budget = budget_share_out(memory_bytes);
    struct rig *rig = rig_create(CPUS, RING_BYTES, true, budget.histogram_bytes);
    struct profile profile = {.budget_bytes = budget.profile_bytes,
                              .timeline.budget_bytes = budget.timeline_bytes,
                              .refresh_ns = NS_PER_S,
                              .recent_ns = 2 * NS_PER_S};
    struct names names;
    struct error error;
    struct record record;
    uint64_t random = 1;
    uint64_t written = 0;
    memory_return_large_blocks();
    if (!names_open(&names, &(struct symbol_sources){0}, &error))
        return 1;
    profile_open(&profile, &names);
    profile_add_event(&profile, "cpu-clock", &(struct perf_event_attr){.type = PERF_TYPE_SOFTWARE});
    timeline_choose_step(&profile.timeline, 0);
    histogram_keep_time(rig->pipeline.histogram, LIVE_STEP_NS);
    make_mapping(&record, PID, 1, BASE, 1 << 24, 0, "/program");
    ring_write(&rig->metadata_rings.rings.items[0].ring, &record);
    for (uint64_t second = 0; second < DAY_S; second++) {
        written += fill_second(rig, second, &random);
        pipeline_round(&rig->pipeline, true);
        histogram_publish(rig->pipeline.histogram, (second + 1) * NS_PER_S);
        profile_absorb(&profile, rig->pipeline.histogram);
    }
    uint64_t kept = 0;
    struct rusage usage;
    profile_each_site(&profile, (struct time_range){0, UINT64_MAX}, add_period, &kept);
    getrusage(RUSAGE_SELF, &usage);
    printf("%f %f %f %zu %f %f\n", (double)memory_bytes / MIB, (double)usage.ru_maxrss / 1024,
           (double)timeline_bytes(&profile.timeline) / MIB, profile.timeline.steps.count,
           fine_seconds(&profile),
           seconds_from_ns(time_range_length_ns(profile.timeline.steps.items[0].time)));
    bool is_whole = kept == written && written == (uint64_t)CPUS * DAY_S * NS_PER_S;
    if (!is_whole)
        fputs("the steps do not add up to the day\n", stderr);
    profile_close(&profile);
    names_close(&names);
    rig_destroy(rig);
    return !is_whole;
}
