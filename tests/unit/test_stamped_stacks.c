#include "unit.h"

#include "runtime/stamped_stacks.h"

enum { TID = 7, CPU = 1, EVENT = 40 };

/* A stack is known by its bias. */
static void add(struct stamped_stacks *stacks, uint64_t mark, struct sample_stamp stamp,
                bool has_sample_time, bool is_only_leaf)
{
    static struct runtime_stack stack;
    stack = (struct runtime_stack){.stamp = stamp,
                                   .bias = mark,
                                   .has_sample_time = has_sample_time,
                                   .is_only_leaf = is_only_leaf};
    stamped_stacks_add(stacks, &stack);
}

static uint64_t find(struct stamped_stacks *stacks, uint64_t id, uint64_t time_ns,
                     bool of_tracepoint)
{
    struct sample sample = {.tid = TID, .cpu = CPU, .id = id, .time = time_ns, .chain_length = 1};
    const struct runtime_stack *stack = stamped_stacks_find(stacks, &sample, of_tracepoint);
    return stack ? stack->bias : 0;
}

TEST(a_stamp_with_the_time_of_its_sample_goes_to_no_other)
{
    CLEANUP(stamped_stacks_free) struct stamped_stacks stacks = {0};
    add(&stacks, 1, (struct sample_stamp){TID, CPU, EVENT, 100}, true, false);
    add(&stacks, 2, (struct sample_stamp){TID, CPU, EVENT, 100}, true, true);
    assert_int_equal(find(&stacks, EVENT, 101, false), 0);
    assert_int_equal(find(&stacks, EVENT, 99, false), 0);
    assert_int_equal(find(&stacks, EVENT + 1, 100, false), 0);
    assert_int_equal(find(&stacks, EVENT, 100, false), 1);
}

TEST(an_earlier_stamp_goes_to_the_next_sample_of_its_event_however_late)
{
    CLEANUP(stamped_stacks_free) struct stamped_stacks stacks = {0};
    add(&stacks, 2, (struct sample_stamp){TID, CPU, EVENT, 9000001}, false, false);
    add(&stacks, 1, (struct sample_stamp){TID, CPU, EVENT, 100}, false, false);
    add(&stacks, 3, (struct sample_stamp){TID, CPU, EVENT + 1, 8999999}, false, false);
    add(&stacks, 4, (struct sample_stamp){TID + 1, CPU, EVENT, 8999999}, false, false);
    assert_int_equal(find(&stacks, EVENT, 9000000, false), 1);
    assert_int_equal(find(&stacks, EVENT, 9000002, false), 2);
    assert_int_equal(find(&stacks, EVENT, 9000003, false), 0);
    assert_int_equal(find(&stacks, EVENT, 9000000, false), 1);
}

TEST(the_events_of_one_tracepoint_share_a_stack_and_no_other_event_has_it)
{
    CLEANUP(stamped_stacks_free) struct stamped_stacks stacks = {0};
    add(&stacks, 1, (struct sample_stamp){TID, CPU, 0, 100}, false, false);
    assert_int_equal(find(&stacks, EVENT, 101, true), 1);
    assert_int_equal(find(&stacks, EVENT + 1, 102, true), 1);
    assert_int_equal(find(&stacks, EVENT + 2, 103, false), 0);
}

RUN(CASE(a_stamp_with_the_time_of_its_sample_goes_to_no_other),
    CASE(an_earlier_stamp_goes_to_the_next_sample_of_its_event_however_late),
    CASE(the_events_of_one_tracepoint_share_a_stack_and_no_other_event_has_it))
