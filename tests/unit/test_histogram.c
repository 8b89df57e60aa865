#include "unit.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "profiles.h"

enum { PID = 7, BASE = 0x10000, LEAVES = 256, STACKS = 64, MIB = 1024 * 1024 };

static struct rig *mapped_rig(size_t budget_bytes)
{
    struct rig *rig = rig_create(1, 65536, true, budget_bytes);
    struct record record;
    make_mapping(&record, PID, 1, BASE, 0x10000000, 0, "/no/such/program");
    ring_write(&rig->metadata_rings.rings.items[0].ring, &record);
    pipeline_round(&rig->pipeline, false);
    return rig;
}

static uint64_t sample_time_ns = 10;

static void add(struct rig *rig, int32_t tid, uint64_t leaf, const uint64_t *callers, size_t depth,
                uint64_t period)
{
    struct record record;
    make_sample(&record, PID, tid, sample_time_ns, BASE + leaf, period, callers, depth);
    while (!ring_write(&rig->sample_rings.rings.items[0].ring, &record))
        pipeline_round(&rig->pipeline, false);
}

/* Stack 0 stands for none. */
struct accounts {
    struct amount cells[LEAVES][STACKS];
    struct amount overflow, received;
    size_t restarts;
};

struct race {
    struct rig *rig;
    uint64_t seed;
    struct accounts written, read;
    atomic_bool done;
};

static void *write_samples(void *argument)
{
    struct race *race = argument;
    uint64_t random = race->seed;
    for (int i = 0; i < 200000; i++) {
        uint64_t leaf = random_below(&random, LEAVES);
        uint64_t stack = 1 + random_below(&random, STACKS - 1);
        struct amount amount = {1, 1 + random_below(&random, 1000)};
        add(race->rig, PID, leaf, (uint64_t[]){BASE + stack + 1, BASE + 5000}, 2, amount.period);
        amount_add(&race->written.cells[leaf][stack], amount);
        amount_add(&race->written.received, amount);
        if (!random_below(&random, 500))
            histogram_publish(race->rig->pipeline.histogram, 0);
    }
    pipeline_round(&race->rig->pipeline, false);
    while (!histogram_publish(race->rig->pipeline.histogram, 0))
        sched_yield();
    atomic_store(&race->done, true);
    return NULL;
}

static void read_batches(struct race *race)
{
    struct histogram *histogram = race->rig->pipeline.histogram;
    ARRAY(uint64_t) stacks = {0};
    ARRAY(struct amount *) keys = {0};
    uint64_t random = race->seed;
    for (bool last = false; !last;) {
        last = atomic_load(&race->done);
        for (struct batch *batch; (batch = histogram_take(histogram));) {
            if (batch->restarts)
                stacks.count = keys.count = 0;
            race->read.restarts += batch->restarts;
            ARRAY_EACH(stack, batch->stacks)
                ARRAY_PUSH(stacks, batch->frames.items[stack->first_frame].offset);
            ARRAY_EACH(key, batch->keys) {
                uint64_t stack = key->stack < stacks.count ? stacks.items[key->stack] : 0;
                ARRAY_PUSH(keys, &race->read.cells[key->leaf.offset][stack]);
            }
            ARRAY_EACH(count, batch->counts) {
                if (count->key < keys.count)
                    amount_add(keys.items[count->key], count->amount);
            }
            ARRAY_EACH(tally, batch->tallies) {
                amount_add(&race->read.overflow, tally->overflow);
                amount_add(&race->read.received, tally->received);
            }
            if (!random_below(&random, 20))
                histogram_request_restart(histogram);
            histogram_release(histogram, batch);
        }
        sched_yield();
    }
    ARRAY_FREE(stacks);
    ARRAY_FREE(keys);
}

static struct race *run_race(uint64_t seed, size_t budget_bytes)
{
    struct race *race = memory_zeroed(1, sizeof *race);
    pthread_t writer;
    race->rig = mapped_rig(budget_bytes);
    race->seed = seed;
    pthread_create(&writer, NULL, write_samples, race);
    read_batches(race);
    pthread_join(writer, NULL);
    rig_destroy(race->rig);
    return race;
}

TEST(a_concurrent_reader_gets_every_sample_once_under_its_own_key)
{
    for (uint64_t round = 0; round < 4; round++) {
        AUTO_FREE struct race *race = run_race(seed_for(round), 64UL * MIB);
        assert_memory_equal(race->read.cells, race->written.cells, sizeof race->read.cells);
        assert_int_equal(race->read.overflow.samples, 0);
    }
}

TEST(in_a_tiny_budget_received_still_equals_attributed_plus_overflow)
{
    for (uint64_t round = 0; round < 4; round++) {
        AUTO_FREE struct race *race = run_race(seed_for(round), 32 * 1024UL);
        struct amount sum = race->read.overflow;
        uint64_t leaf_only = 0;
        for (size_t leaf = 0; leaf < LEAVES; leaf++) {
            leaf_only += race->read.cells[leaf][0].samples;
            for (size_t stack = 0; stack < STACKS; stack++) {
                struct amount read = race->read.cells[leaf][stack];
                assert_true(!stack || read.samples <= race->written.cells[leaf][stack].samples);
                amount_add(&sum, read);
            }
        }
        assert_memory_equal(&sum, &race->written.received, sizeof sum);
        assert_memory_equal(&race->read.received, &race->written.received, sizeof sum);
        assert_true(leaf_only && race->read.overflow.samples && race->read.restarts);
    }
}

TEST(folding_keeps_the_budget_every_sample_and_the_hot_stack)
{
    struct rig *rig = mapped_rig(8UL * MIB);
    struct profile profile;
    uint64_t random = seed_for(0);
    open_profile(&profile, MIB, NS_PER_S);
    histogram_keep_time(rig->pipeline.histogram, LIVE_STEP_NS);
    for (uint64_t second = 1; second <= 100; second++) {
        sample_time_ns = second * NS_PER_S - NS_PER_S / 2;
        for (int i = 0; i < 1000; i++) {
            uint64_t callers[8];
            for (size_t j = 0; j < COUNT_OF(callers); j++)
                callers[j] = BASE + 0x1000 + random_below(&random, 1000);
            add(rig, 100 + (int32_t)random_below(&random, 5000), 0x100 + random_below(&random, 500),
                callers, COUNT_OF(callers), 3);
            add(rig, PID, 0x10, (uint64_t[]){BASE + 0x21}, 1, 1);
        }
        flush(rig, &profile, second * NS_PER_S);
        assert_true(store_bytes(&profile.store) <= MIB);
    }
    CLEANUP(result_free) struct result result;
    run_query(&profile, ALL_TIME, &result);
    assert_true(profile.folds > 3);
    assert_int_equal(result.whole[0].samples, 200000);
    assert_int_equal(result.whole[0].period, 400000);
    assert_int_equal(row_named(&profile, &result, "0x10").self[0].samples, 100000);
    assert_int_equal(row_named(&profile, &result, "0x20").total_period, 100000);
    CLEANUP(result_free) struct result recent;
    run_query(&profile, profile_recent(&profile), &recent);
    assert_int_equal(recent.whole[0].samples, 4000);
    close_profile(&profile);
    rig_destroy(rig);
}

TEST(recursion_counts_once_and_a_stack_ends_where_it_leaves_the_code)
{
    struct rig *rig = mapped_rig(MIB);
    struct profile profile;
    open_profile(&profile, MIB, 0);
    add(rig, PID, 0x10, (uint64_t[]){BASE + 0x21, BASE + 0x11, BASE + 0x21}, 3, 30);
    add(rig, PID, 0x20, (uint64_t[]){0x5, BASE + 0x31}, 2, 10);
    flush(rig, &profile, 1);
    CLEANUP(result_free) struct result result;
    run_query(&profile, ALL_TIME, &result);
    assert_int_equal(result.rows.count, 2);
    assert_int_equal(row_named(&profile, &result, "0x10").total_period, 30);
    assert_int_equal(row_named(&profile, &result, "0x20").total_period, 40);
    assert_int_equal(result.truncated_period, 10);
    close_profile(&profile);
    rig_destroy(rig);
}

TEST(a_function_leaves_the_recent_window_two_seconds_after_it_stops)
{
    struct rig *rig = mapped_rig(MIB);
    struct profile profile;
    open_profile(&profile, MIB, NS_PER_S);
    histogram_keep_time(rig->pipeline.histogram, LIVE_STEP_NS);
    for (uint64_t second = 1; second <= 12; second++) {
        sample_time_ns = second * NS_PER_S - NS_PER_S / 2;
        add(rig, PID, second <= 10 ? 0x10 : 0x20, (uint64_t[]){0}, 0, 5);
        flush(rig, &profile, second * NS_PER_S);
        CLEANUP(result_free) struct result result;
        run_query(&profile, profile_recent(&profile), &result);
        uint64_t expected = second == 1 || second == 11 ? 1 : second == 12 ? 0 : 2;
        assert_int_equal(row_named(&profile, &result, "0x10").self[0].samples, expected);
    }
    close_profile(&profile);
    rig_destroy(rig);
}

TEST(a_multiplexed_period_is_scaled_by_its_own_intervals_share)
{
    struct rig *rig = mapped_rig(MIB);
    struct profile profile;
    open_profile(&profile, MIB, 0);
    for (int divisor = 1; divisor <= 4; divisor += 3) {
        add(rig, PID, 0x10, (uint64_t[]){0}, 0, 100);
        histogram_tally(rig->pipeline.histogram, 0)->running_share = 1.0 / divisor;
        histogram_tally(rig->pipeline.histogram, 0)->turns = (struct turns){100 * divisor, 100};
        flush(rig, &profile, 1);
    }
    assert_int_equal(profile.events.items[0].total.period, 500);
    assert_true(profile_running_share(&profile.events.items[0]) == 0.4);
    close_profile(&profile);
    rig_destroy(rig);
}

RUN(CASE(a_concurrent_reader_gets_every_sample_once_under_its_own_key),
    CASE(in_a_tiny_budget_received_still_equals_attributed_plus_overflow),
    CASE(folding_keeps_the_budget_every_sample_and_the_hot_stack),
    CASE(recursion_counts_once_and_a_stack_ends_where_it_leaves_the_code),
    CASE(a_function_leaves_the_recent_window_two_seconds_after_it_stops),
    CASE(a_multiplexed_period_is_scaled_by_its_own_intervals_share))
