/* What the live view costs on 256 busy CPUs at 4,000 samples a second each, without stacks: from
 * synthetic rings through the profile and its timeline to a table each second. Filling the rings is
 * not timed. Prints the percent of one core. */
#include <stdio.h>

#include "../unit/support.h"
#include "base/budget.h"
#include "query/query.h"

enum { CPUS = 256, THREADS = 1024, PROCESSES = 64, IPS = 4096, HOT_IPS = 64, BASE = 0x400000 };
enum { RING_BYTES = 128 * 1024, SAMPLES_PER_TURN = 8, SECONDS = 20, ROUNDS_A_SECOND = 4 };
#define PERIOD_NS (NS_PER_S / 4000)
#define ROUND_NS (NS_PER_S / ROUNDS_A_SECOND)

/* Each CPU switches among its threads every few samples. */
static uint64_t fill(struct ring *ring, size_t cpu, uint64_t begin_ns, uint64_t *random)
{
    uint64_t written = 0;
    int32_t thread = 0;
    for (uint64_t count = 0; count < ROUND_NS / PERIOD_NS; count++) {
        struct record record;
        if (count % SAMPLES_PER_TURN == 0)
            thread = (int32_t)(cpu + CPUS * random_below(random, THREADS / CPUS));
        uint64_t place = ((uint64_t)thread * HOT_IPS + random_below(random, HOT_IPS)) % IPS;
        make_sample(&record, 1 + thread % PROCESSES, 1000 + thread,
                    begin_ns + count * PERIOD_NS + 2, BASE + place * 4, PERIOD_NS, NULL, 0);
        written += ring_write(ring, &record);
    }
    return written;
}

/* Returns the samples that it shows. */
static uint64_t make_table(struct profile *profile, struct time_range range)
{
    struct query query = {.selection.range = range,
                          .grouping = {{SORT_DSO, SORT_SYMBOL}, 2},
                          .event_count = 1,
                          .trend_length = 10,
                          .finds_programs = true};
    CLEANUP(result_free) struct result result;
    names_update(profile->names);
    query_run(profile, &query, &result);
    return result.whole[0].samples;
}

int main(void)
{
    struct budget budget = budget_share_out(sampling_default_budget(CPUS, (size_t)512 << 30));
    struct rig *rig = rig_create(CPUS, RING_BYTES, false, budget.histogram_bytes);
    struct profile profile = {.budget_bytes = budget.profile_bytes,
                              .timeline.budget_bytes = budget.timeline_bytes,
                              .refresh_ns = NS_PER_S,
                              .recent_ns = 2 * NS_PER_S};
    struct histogram *histogram = rig->pipeline.histogram;
    struct names names;
    struct record record;
    uint64_t random = 1;
    uint64_t written = 0;
    uint64_t spent_ns = 0;
    memory_return_large_blocks();
    if (!names_open(&names, &(struct symbol_sources){.budget = budget}, &(struct error){0}))
        return 1;
    profile_open(&profile, &names);
    profile_add_event(&profile, "cpu-clock", &(struct perf_event_attr){.type = PERF_TYPE_SOFTWARE});
    timeline_choose_step(&profile.timeline, 0);
    histogram_keep_time(histogram, LIVE_STEP_NS);
    for (int32_t pid = 1; pid <= PROCESSES; pid++) {
        make_mapping(&record, pid, 1, BASE, 1 << 24, 0, "/program");
        ring_write(&rig->metadata_rings.rings.items[pid].ring, &record);
    }
    for (uint64_t now_ns = ROUND_NS; now_ns <= SECONDS * NS_PER_S; now_ns += ROUND_NS) {
        bool is_due = now_ns % NS_PER_S == 0;
        for (size_t cpu = 0; cpu < CPUS; cpu++)
            written +=
                fill(&rig->sample_rings.rings.items[cpu].ring, cpu, now_ns - ROUND_NS, &random);
        uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        pipeline_round(&rig->pipeline, is_due);
        if (is_due || histogram_is_urgent(histogram))
            histogram_publish(histogram, now_ns);
        profile_absorb(&profile, histogram);
        if (is_due)
            make_table(&profile, profile_recent(&profile));
        spent_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    }
    bool is_whole = written == (uint64_t)CPUS * SECONDS * NS_PER_S / PERIOD_NS &&
                    make_table(&profile, (struct time_range){0, UINT64_MAX}) == written;
    printf("%.1f\n", 100 * seconds_from_ns(spent_ns) / SECONDS);
    if (!is_whole)
        fputs("samples went missing\n", stderr);
    profile_close(&profile);
    names_close(&names);
    rig_destroy(rig);
    return !is_whole;
}
