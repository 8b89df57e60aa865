/* Scaling, and the names of containers. */
#include "count/counters.h"
#include "tasks/cgroup_names.h"
#include "tasks/forest.h"
#include "unit.h"

#include <unistd.h>

#include "base/text.h"

static void each_reading_is_scaled_by_its_own_share(void **state)
{
    struct count_tally tally = {0};
    (void)state;
    assert_true(isnan(tally_value(&tally)));
    tally_add_reading(&tally, (struct reading){0, 1000, 0});
    assert_true(isnan(tally_value(&tally)));
    tally_add_reading(&tally, (struct reading){100, 1000, 100});
    tally_add_reading(&tally, (struct reading){100, 1000, 1000});
    /* 1,000 and 100, and their mean for the time that was never seen. */
    assert_int_equal(lround(tally_value(&tally)), 1650);
    assert_int_equal(lround(tally_share(&tally) * 3000), 1100);
}

/* A counter whose next read gives this. */
static struct counter counter_reading(size_t part, struct reading reading)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], &reading, sizeof reading), sizeof reading);
    close(ends[1]);
    return (struct counter){.descriptor = ends[0], .part = part, .leader = part};
}

static double two_parts_give(int cpu)
{
    static const struct cpus places[2];
    struct plan plan = {0};
    struct count_tally tally = {0};
    ARRAY_EXTEND(plan.events, 1);
    const struct event_part parts[] = {{.cpus = &places[0]}, {.cpus = &places[1]}};
    plan.events.items[0].event = (struct event){.parts = parts, .part_count = 2};
    struct counters set = {.plan = &plan, .placement = {.cpu = cpu, .inherit = true}};
    ARRAY_PUSH(set.list, counter_reading(0, (struct reading){9000, 1000, 750}));
    ARRAY_PUSH(set.list, counter_reading(1, (struct reading){1000, 1000, 250}));
    counters_read(&set, &tally);
    counters_close(&set);
    plan_free(&plan);
    return tally_value(&tally);
}

static void time_on_the_other_core_type_is_not_multiplexing(void **state)
{
    (void)state;
    assert_int_equal(lround(two_parts_give(-1)), 10000);
}

static void each_uncore_box_is_scaled_alone(void **state)
{
    (void)state;
    assert_int_equal(lround(two_parts_give(0)), 12000 + 4000);
}

static double weighted_sum_gives(const struct cpus *core_type, uint64_t last_running_ns)
{
    struct plan plan = {0};
    struct count_tally tally = {0};
    ARRAY_EXTEND(plan.events, 1);
    const struct event_part parts[] = {{.cpus = core_type}, {.cpus = core_type, .weight = 8}};
    plan.events.items[0].event = (struct event){.parts = parts, .part_count = 2};
    struct counters set = {.plan = &plan, .placement = {.cpu = -1, .inherit = true}};
    ARRAY_PUSH(set.list, counter_reading(0, (struct reading){5, 1000, 1000}));
    ARRAY_PUSH(set.list,
               counter_reading(1, (struct reading){last_running_ns / 10, 1000, last_running_ns}));
    counters_read(&set, &tally);
    counters_close(&set);
    plan_free(&plan);
    return tally_value(&tally);
}

static void each_term_of_a_sum_has_its_weight_and_its_own_share(void **state)
{
    static const struct cpus core_type;
    (void)state;
    assert_int_equal(lround(weighted_sum_gives(NULL, 1000)), 5 + 8 * 100);
    assert_int_equal(lround(weighted_sum_gives(NULL, 250)), 5 + 8 * 100);
    assert_int_equal(lround(weighted_sum_gives(&core_type, 1000)), 5 + 8 * 100);
}

static void a_weighted_sum_is_unknown_until_each_term_has_had_a_counter(void **state)
{
    (void)state;
    assert_true(isnan(weighted_sum_gives(NULL, 0)));
}

static void a_forest_lists_each_node_before_its_descendants(void **state)
{
    const size_t parents[] = {3, NO_NODE, 0, NO_NODE, 3, 1};
    size_t order[6];
    int depths[6];
    (void)state;
    forest_order(parents, 6, order, depths);
    assert_memory_equal(order, ((size_t[]){1, 5, 3, 0, 2, 4}), sizeof order);
    assert_memory_equal(depths, ((int[]){1, 0, 2, 0, 1, 1}), sizeof depths);
}

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void a_container_is_named_by_its_runtime_and_short_id(void **state)
{
    static const char *const cases[][2] = {
        {"0::/system.slice/docker-" ID ".scope", "docker 0123456789ab"},
        {"4:memory:/docker/" ID "\n0::/", "docker 0123456789ab"},
        {"0::/machine.slice/libpod-" ID ".scope/container", "podman 0123456789ab"},
        {"0::/kubepods.slice/cri-containerd-" ID ".scope", "k8s 0123456789ab"},
        {"1:cpu:/old\n0::/system.slice/nginx.service", "/system.slice/nginx.service"},
        {"0::/", "/"},
        {"", "/"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char lines[256];
        char name[CGROUP_NAME_SIZE];
        text_copy(lines, sizeof lines, cases[i][0]);
        cgroup_name_from(lines, name);
        assert_string_equal(name, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_reading_is_scaled_by_its_own_share),
        cmocka_unit_test(time_on_the_other_core_type_is_not_multiplexing),
        cmocka_unit_test(each_uncore_box_is_scaled_alone),
        cmocka_unit_test(each_term_of_a_sum_has_its_weight_and_its_own_share),
        cmocka_unit_test(a_weighted_sum_is_unknown_until_each_term_has_had_a_counter),
        cmocka_unit_test(a_forest_lists_each_node_before_its_descendants),
        cmocka_unit_test(a_container_is_named_by_its_runtime_and_short_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
