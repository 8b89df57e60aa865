#include "unit.h"

#include "base/budget.h"
#include "sample/ring_sizes.h"

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

enum { METADATA, SAMPLES };

/* For four events that share their rings. Returns the bytes that are locked, or 0 if none fit. */
static size_t fit(struct ring_demand demands[2], size_t cpus, enum stack_method stacks,
                  size_t page_bytes, size_t lockable_pages)
{
    const size_t machine_bytes = cpus * 2048 * MIB;
    const struct event event = event_dummy("cycles");
    struct sampling sampling = {.stacks = stacks,
                                .memory_bytes = sampling_default_budget(cpus, machine_bytes)};
    struct ring_limits limits = ring_limits_for(&sampling, page_bytes, machine_bytes);
    limits.lockable_pages = lockable_pages;
    sampling.stack_bytes = ring_stack_bytes(limits, cpus);
    struct perf_event_attr attrs[] = {metadata_attr(&sampling, true, false),
                                      sampling_attr(&sampling, &event)};
    attrs[1].type = PERF_TYPE_HARDWARE;
    demands[METADATA] = demands[SAMPLES] = (struct ring_demand){.count = cpus};
    ring_demand_add(&demands[METADATA], &attrs[METADATA], 0);
    for (int i = 0; i < 4; i++)
        ring_demand_add(&demands[SAMPLES], &attrs[SAMPLES], 0);
    return ring_demands_fit(demands, 2, limits)
               ? ring_demands_pages(demands, 2, page_bytes) * page_bytes
               : 0;
}

TEST(a_large_machine_has_rings_for_more_than_half_a_second_of_samples)
{
    struct ring_demand demands[2];
    for (size_t cpus = 1; cpus <= 1024; cpus *= 4) {
        fit(demands, cpus, STACKS_OFF, 4 * KIB, SIZE_MAX);
        assert_true(demands[SAMPLES].bytes >= (size_t)4 * 999 * 48 / 2);
        assert_true(demands[METADATA].bytes >= 256 * KIB);
    }
}

TEST(stack_copies_on_256_cpus_lock_at_most_a_mib_each)
{
    struct ring_demand demands[2];
    assert_in_range(fit(demands, 256, STACKS_UNWOUND, 4 * KIB, SIZE_MAX), 128 * MIB, 256 * MIB);
}

TEST(the_allowance_is_rounded_down_to_pages_on_each_cpu)
{
    assert_int_equal(ring_lockable_pages(4 * KIB, 80, 516, 64 * KIB), 129 * 80 + 16);
    assert_int_equal(ring_lockable_pages(64 * KIB, 80, 516, 64 * KIB), 8 * 80 + 1);
}

TEST(an_ordinary_users_rings_fit_with_every_size_of_page)
{
    struct ring_demand demands[2];
    for (size_t page_bytes = 4 * KIB; page_bytes <= 64 * KIB; page_bytes *= 4) {
        for (enum stack_method stacks = STACKS_OFF; stacks <= STACKS_UNWOUND; stacks++) {
            size_t pages = ring_lockable_pages(page_bytes, 256, 516, 64 * KIB);
            assert_in_range(fit(demands, 256, stacks, page_bytes, pages), 1, pages * page_bytes);
            assert_true(MIN(demands[METADATA].bytes, demands[SAMPLES].bytes) >= 64 * KIB);
        }
    }
}

TEST(rings_too_small_for_one_record_are_refused)
{
    struct ring_demand demands[2];
    assert_int_equal(fit(demands, 1, STACKS_UNWOUND, 4 * KIB, 6), 0);
}

static size_t sum_of(struct budget budget)
{
    size_t shares[sizeof budget / sizeof(size_t)];
    size_t sum = 0;
    memcpy(shares, &budget, sizeof budget);
    for (size_t i = 0; i < COUNT_OF(shares); i++)
        sum += shares[i];
    return sum;
}

TEST(the_shares_of_a_budget_add_up_to_the_whole)
{
    const size_t whole = (size_t)512 * MIB;
    assert_int_equal(sum_of(budget_share_out(whole)), whole);
    assert_int_equal(sum_of(budget_for_recordings(whole)), whole);
    assert_true(sum_of(budget_without_samples(whole)) <= whole);
}

RUN(CASE(the_shares_of_a_budget_add_up_to_the_whole),
    CASE(a_large_machine_has_rings_for_more_than_half_a_second_of_samples),
    CASE(stack_copies_on_256_cpus_lock_at_most_a_mib_each),
    CASE(the_allowance_is_rounded_down_to_pages_on_each_cpu),
    CASE(an_ordinary_users_rings_fit_with_every_size_of_page),
    CASE(rings_too_small_for_one_record_are_refused))
