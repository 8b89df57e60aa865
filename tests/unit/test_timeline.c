#include "unit.h"

#include "profiles.h"
#include "query/lanes.h"
#include "query/peaks.h"

enum { BASE = 0x400000, PID = 10, MIB = 1024 * 1024, CPUS = 2, PLACES = 40, CALLERS = 3 };

static struct rig *timed_rig(void)
{
    struct rig *rig = rig_create(CPUS, 1 << 20, true, 8UL * MIB);
    struct record record;
    make_mapping(&record, PID, 1, BASE, 1 << 20, 0, "/program");
    assert_true(ring_write(&rig->metadata_rings.rings.items[0].ring, &record));
    histogram_keep_time(rig->pipeline.histogram, LIVE_STEP_NS);
    return rig;
}

struct taken {
    uint64_t time_ns, period;
    unsigned place, caller, cpu;
};

struct history_model {
    ARRAY(struct taken) samples;
};

static void take(struct rig *rig, struct taken sample)
{
    struct record record;
    uint64_t caller = BASE + 0x1001 + sample.caller;
    make_sample(&record, PID, PID + (int32_t)sample.cpu, sample.time_ns, BASE + sample.place,
                sample.period, &caller, 1);
    assert_true(ring_write(&rig->sample_rings.rings.items[sample.cpu].ring, &record));
}

/* The table of a range against the samples that were in it. */
static void check_range(struct profile *profile, const struct history_model *model,
                        struct time_range range)
{
    struct amount own[PLACES] = {0};
    uint64_t called[CALLERS] = {0};
    char name[32];
    ARRAY_EACH(sample, model->samples) {
        if (!time_range_has(range, sample->time_ns))
            continue;
        amount_add(&own[sample->place], (struct amount){1, sample->period});
        called[sample->caller] += sample->period;
    }
    CLEANUP(result_free) struct result result;
    run_query(profile, range, &result);
    for (unsigned place = 0; place < PLACES; place++) {
        text_format(name, sizeof name, "0x%x", place);
        assert_int_equal(row_named(profile, &result, name).self[0].samples, own[place].samples);
        assert_int_equal(row_named(profile, &result, name).self[0].period, own[place].period);
    }
    for (unsigned caller = 0; caller < CALLERS; caller++) {
        text_format(name, sizeof name, "0x%x", 0x1000 + caller);
        assert_int_equal(row_named(profile, &result, name).total_period, called[caller]);
    }
}

/* At any moments, whether or not a step begins there. */
static void check_split(struct profile *profile, const struct history_model *model,
                        uint64_t *random)
{
    struct amount parts = {0};
    struct amount whole = {0};
    uint64_t called = 0;
    uint64_t wholly_called = 0;
    for (uint64_t begin_ns = 0, end_ns; begin_ns <= profile->end_ns; begin_ns = end_ns) {
        CLEANUP(result_free) struct result result;
        end_ns = begin_ns + 1 + random_below(random, profile->end_ns / 3);
        run_query(profile, (struct time_range){begin_ns, end_ns}, &result);
        amount_add(&parts, result.whole[0]);
        called += row_named(profile, &result, "0x1000").total_period;
        check_range(profile, model,
                    timeline_snap(&profile->timeline, (struct time_range){begin_ns, end_ns}));
    }
    ARRAY_EACH(sample, model->samples) {
        amount_add(&whole, (struct amount){1, sample->period});
        wholly_called += sample->caller ? 0 : sample->period;
    }
    assert_int_equal(parts.samples, whole.samples);
    assert_int_equal(parts.period, whole.period);
    assert_int_equal(called, wholly_called);
    check_range(profile, model, ALL_TIME);
}

TEST(any_split_of_a_run_adds_up_to_the_whole_before_and_after_steps_merge)
{
    for (uint64_t round = 0; round < 6; round++) {
        struct rig *rig = timed_rig();
        struct profile profile;
        struct history_model model = {0};
        uint64_t random = seed_for(round);
        /* Minutes or days, and with room for every step or for few. */
        uint64_t most_ns = (round % 3 == 0 ? 1 : round % 3 == 1 ? 30 : 2000) * NS_PER_S;
        size_t most_steps = 0;
        open_profile(&profile, 8UL * MIB, NS_PER_S);
        profile.timeline.budget_bytes = round < 3 ? 8UL * MIB : 16384;
        for (int batch = 1; batch <= 200; batch++) {
            uint64_t length_ns = 1000 + random_below(&random, most_ns);
            for (int i = 0; i < 30; i++) {
                uint64_t period =
                    random_below(&random, 2) ? 1000 : 1 + random_below(&random, UINT64_C(1) << 40);
                ARRAY_PUSH(model.samples,
                           (struct taken){profile.end_ns + 2 + random_below(&random, length_ns - 2),
                                          period, (unsigned)random_below(&random, PLACES),
                                          (unsigned)random_below(&random, CALLERS),
                                          (unsigned)random_below(&random, CPUS)});
                take(rig, ARRAY_LAST(model.samples));
            }
            flush(rig, &profile, profile.end_ns + length_ns);
            most_steps = MAX(most_steps, profile.timeline.steps.count);
            assert_true(timeline_bytes(&profile.timeline) <= profile.timeline.budget_bytes);
            if (batch % 40 == 2)
                check_split(&profile, &model, &random);
        }
        check_split(&profile, &model, &random);
        bool has_merged = time_range_length_ns(profile.timeline.steps.items[0].time) > LIVE_STEP_NS;
        assert_int_equal(has_merged, round > 0);
        assert_true(most_steps > 20);
        ARRAY_FREE(model.samples);
        close_profile(&profile);
        rig_destroy(rig);
    }
}

static void run_steadily(struct rig *rig, struct profile *profile, uint64_t seconds, unsigned place)
{
    for (; seconds; seconds--) {
        for (uint64_t at_ns = 5; at_ns < NS_PER_S; at_ns += LIVE_STEP_NS)
            take(rig, (struct taken){profile->end_ns + at_ns, 10 * NS_PER_MS, place, 0, 0});
        flush(rig, profile, profile->end_ns + NS_PER_S);
    }
}

static uint64_t step_at(const struct profile *profile, uint64_t time_ns)
{
    return time_range_length_ns(
        timeline_snap(&profile->timeline, (struct time_range){time_ns, time_ns + 1}));
}

TEST(steps_grow_with_age_but_not_across_the_ends_of_a_chosen_range)
{
    struct rig *rig = timed_rig();
    struct profile profile;
    const struct time_range chosen = {1300 * NS_PER_MS, 1600 * NS_PER_MS};
    open_profile(&profile, 8UL * MIB, NS_PER_S);
    profile.timeline.kept = chosen;
    run_steadily(rig, &profile, 2000, 1);
    assert_int_equal(step_at(&profile, 1750 * NS_PER_S), LIVE_STEP_NS);
    assert_int_equal(step_at(&profile, 1600 * NS_PER_S), NS_PER_S);
    assert_int_equal(step_at(&profile, 100 * NS_PER_S), 10 * NS_PER_S);
    struct time_range snapped = timeline_snap(&profile.timeline, chosen);
    assert_memory_equal(&snapped, &chosen, sizeof chosen);
    close_profile(&profile);
    rig_destroy(rig);
}

static void burst(struct rig *rig, uint64_t begin_ns, uint64_t length_ms, uint64_t period_ns)
{
    for (uint64_t ms = 0; ms < length_ms; ms++)
        take(rig, (struct taken){begin_ns + ms * NS_PER_MS, period_ns, 2, 1, 1});
}

TEST(peaks_come_highest_first_each_as_wide_as_its_burst_and_then_none)
{
    struct rig *rig = timed_rig();
    struct profile profile;
    open_profile(&profile, 8UL * MIB, NS_PER_S);
    run_steadily(rig, &profile, 5, 1);
    burst(rig, 5100 * NS_PER_MS, 800, NS_PER_MS / 2);
    run_steadily(rig, &profile, 5, 1);
    burst(rig, 10400 * NS_PER_MS, 300, NS_PER_MS);
    run_steadily(rig, &profile, 60, 1);

    CLEANUP(series_free) struct series series = {0};
    struct peak_list seen = {0};
    struct peak peak;
    series_update(&series, &profile, &(struct series_request){0});
    const struct time_range bursts[] = {{10400 * NS_PER_MS, 10700 * NS_PER_MS},
                                        {5100 * NS_PER_MS, 5900 * NS_PER_MS}};
    for (size_t i = 0; i < COUNT_OF(bursts); i++) {
        assert_true(peak_find(&series, &seen, &peak));
        assert_memory_equal(&peak.time, &bursts[i], sizeof peak.time);
        assert_float_equal(peak.rate / 1e9, i ? 0.6 : 1.1, 1e-6);
        assert_float_equal(peak.usual_rate / 1e9, 0.1, 1e-6);
        ARRAY_PUSH(seen.times, peak.time);
    }
    assert_false(peak_find(&series, &seen, &peak));
    ARRAY_FREE(seen.times);
    close_profile(&profile);
    rig_destroy(rig);
}

TEST(the_strip_and_the_lanes_give_rates_and_mark_losses_and_a_callers_part)
{
    struct rig *rig = timed_rig();
    struct profile profile;
    open_profile(&profile, 8UL * MIB, NS_PER_S);
    run_steadily(rig, &profile, 1, 1);
    burst(rig, 1500 * NS_PER_MS, 300, NS_PER_MS);
    run_steadily(rig, &profile, 1, 1);
    histogram_tally(rig->pipeline.histogram, 0)->lost = 7;
    run_steadily(rig, &profile, 1, 1);

    CLEANUP(result_free) struct result result;
    CLEANUP(series_free) struct series series = {0};
    struct series_column columns[3];
    const struct time_axis axis = {0, NS_PER_S, COUNT_OF(columns)};
    run_query(&profile, ALL_TIME, &result);
    series_update(&series, &profile,
                  &(struct series_request){
                      .part_function = row_named(&profile, &result, "0x1001").sample.function + 1});
    series_plot(&series, &profile, axis, columns);
    CLEANUP(lanes_free) struct lanes lanes;
    lanes_find(&profile, &(struct lanes_request){.axis = axis}, &lanes);
    assert_int_equal(lanes.shown.count, 2);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        assert_float_equal(columns[i].rate.whole / 1e9, i == 1 ? 0.4 : 0.1, 1e-6);
        assert_float_equal(columns[i].rate.part / 1e9, i == 1 ? 0.3 : 0, 1e-6);
        assert_int_equal(columns[i].has_losses, i == 2);
        assert_float_equal(lanes_row(&lanes, 0)[i] / 1e9, 0.1, 1e-6);
        assert_float_equal(lanes_row(&lanes, 1)[i] / 1e9, i == 1 ? 0.3 : 0, 1e-6);
        assert_float_equal(lanes_row(&lanes, 2)[i] / 1e9, columns[i].rate.whole / 1e9, 1e-6);
    }
    close_profile(&profile);
    rig_destroy(rig);
}

/* Each thread's samples come 1 ms apart, give or take, and right at the edges of the intervals. */
TEST(the_threads_running_are_counted_through_jitter)
{
    const struct perf_event_attr clock = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK, .sample_period = NS_PER_MS};
    CLEANUP(concurrency_free) struct concurrency concurrency = {0};
    uint64_t random = seed_for(0);
    ARRAY(uint64_t) times = {0};
    double wall_ms[2] = {0};
    for (int32_t thread = 1; thread <= 8; thread++) {
        for (uint64_t ms = 1000; ms < 3000; ms++) {
            if (thread > 1 && ms / 50 % 2 == 0)
                continue;
            ARRAY_PUSH(times, ms * NS_PER_MS + random_below(&random, 20000) - 10000);
            concurrency_note(&concurrency, 0, &clock,
                             &(struct sample){.tid = thread, .time = ARRAY_LAST(times)});
        }
    }
    ARRAY_EACH(time_ns, times)
        wall_ms[(*time_ns + NS_PER_MS / 2) / NS_PER_MS / 50 % 2] +=
            1.0 / concurrency_at(&concurrency, *time_ns);
    assert_float_equal(wall_ms[0], 1000, 60);
    assert_float_equal(wall_ms[1], 1000, 60);
    ARRAY_FREE(times);
}

RUN(CASE(any_split_of_a_run_adds_up_to_the_whole_before_and_after_steps_merge),
    CASE(steps_grow_with_age_but_not_across_the_ends_of_a_chosen_range),
    CASE(peaks_come_highest_first_each_as_wide_as_its_burst_and_then_none),
    CASE(the_strip_and_the_lanes_give_rates_and_mark_losses_and_a_callers_part),
    CASE(the_threads_running_are_counted_through_jitter))
