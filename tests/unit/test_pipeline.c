#include "unit.h"

#include "base/clock.h"
#include "base/text.h"
#include "profiles.h"

enum { PID = 7, BASE = 0x10000, MIB = 1024 * 1024 };

static void tell(struct rig *rig, const struct record *record)
{
    assert_true(ring_write(&rig->metadata_rings.rings.items[0].ring, record));
}

struct one_sample {
    struct producer producer;
    struct sample sample;
};

static bool give_sample(struct producer *producer, struct pipeline *pipeline)
{
    pipeline_add_sample(pipeline, &((struct one_sample *)producer)->sample);
    return true;
}

TEST(a_new_producer_mixes_named_frames_with_the_addresses_that_the_rings_have_mapped)
{
    struct rig *rig = rig_create(1, 65536, true, MIB);
    struct task_history *history = rig->pipeline.tracker.history;
    struct profile profile;
    struct record record;
    open_profile(&profile, MIB, 0);
    make_mapping(&record, PID, 1, BASE, 0x1000, 0, "/no/such/program");
    tell(rig, &record);
    const struct module *script = modules_intern(
        &rig->modules, &(struct module_identity){.kind = MODULE_FILE}, "/no/such/script");
    uint64_t chain[] = {(uint64_t)PERF_CONTEXT_USER,
                        BASE + 0x10,
                        CHAIN_NAMED,
                        task_history_name_frame(history, (struct frame){script, 0x71}),
                        task_history_name_frame(history, (struct frame){script, 0x72}),
                        (uint64_t)PERF_CONTEXT_USER,
                        BASE + 0x20};
    struct one_sample source = {{.read_samples = give_sample},
                                {.ip = BASE + 0x10,
                                 .time = 10,
                                 .period = 5,
                                 .pid = PID,
                                 .tid = PID,
                                 .mode = PERF_RECORD_MISC_USER,
                                 .chain = chain,
                                 .chain_length = COUNT_OF(chain)}};
    pipeline_add_producer(&rig->pipeline, &source.producer);
    flush(rig, &profile, 1);
    CLEANUP(result_free) struct result result;
    run_query(&profile, ALL_TIME, &result);
    assert_int_equal(row_named(&profile, &result, "0x10").self[0].period, 5);
    static const char *const callers[] = {"0x71", "0x72", "0x20"};
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        assert_int_equal(row_named(&profile, &result, callers[i]).total_period, 5);
    assert_string_equal(
        names_object(profile.names, row_named(&profile, &result, "0x72").sample.function),
        "script");
    close_profile(&profile);
    rig_destroy(rig);
}

static void run_program(struct rig *rig, int32_t pid, uint64_t time_ns)
{
    struct record record;
    char path[64];
    text_format(path, sizeof path, "/no/such/program-%d", pid);
    make_task(&record, PERF_RECORD_FORK, pid, pid, 1, time_ns);
    tell(rig, &record);
    make_name(&record, pid, pid, time_ns + 1, "program", true);
    tell(rig, &record);
    make_mapping(&record, pid, time_ns + 2, BASE, 0x1000, 0, path);
    tell(rig, &record);
    make_sample(&record, pid, pid, time_ns + 3, BASE + 0x10, 1, (uint64_t[]){0}, 0);
    assert_true(ring_write(&rig->sample_rings.rings.items[0].ring, &record));
    make_task(&record, PERF_RECORD_EXIT, pid, pid, 1, time_ns + 4);
    tell(rig, &record);
}

TEST(the_modules_and_names_of_programs_that_have_ended_are_freed)
{
    enum { PROGRAMS = 8000, UNUSED_PID = 5000000 };
    struct rig *rig = rig_create(1, 65536, true, MIB);
    struct profile profile;
    CLEANUP(result_free) struct result result = {0};
    open_profile(&profile, MIB / 4, NS_PER_S);
    rig->pipeline.setup.live = true;
    for (int32_t i = 1; i <= PROGRAMS; i++) {
        run_program(rig, UNUSED_PID + i, (uint64_t)i * 20 * NS_PER_MS);
        if (i % 50)
            continue;
        flush(rig, &profile, (uint64_t)i * 20 * NS_PER_MS);
        result_free(&result);
        run_query(&profile, ALL_TIME, &result);
        assert_in_range(rig->modules.list.count, 1, PROGRAMS / 4);
        assert_in_range(names_bytes(profile.names), 1, MIB);
    }
    assert_int_equal(result.whole[0].samples, PROGRAMS);
    close_profile(&profile);
    rig_destroy(rig);
}

struct reader {
    struct profile profile;
    struct histogram *histogram;
};

static void absorb(void *context)
{
    struct reader *reader = context;
    profile_absorb(&reader->profile, reader->histogram);
}

TEST(a_round_with_more_new_keys_than_the_histogram_holds_keeps_them_all_apart_and_scaled)
{
    enum { CPUS = 64, EACH = 500 };
    struct rig *rig = rig_create(CPUS, 65536, false, MIB);
    struct reader reader = {.histogram = rig->pipeline.histogram};
    struct record record;
    open_profile(&reader.profile, 64UL * MIB, 0);
    rig->pipeline.announce = absorb;
    rig->pipeline.listener = &reader;
    pipeline_tally(&rig->pipeline, 0)->running_share = 0.5;
    for (int32_t i = 0; i < CPUS * EACH; i++) {
        make_sample(&record, PID + i / 10, PID + i / 10, 10, BASE + (uint64_t)i, 1, NULL, 0);
        assert_true(ring_write(&rig->sample_rings.rings.items[i / EACH].ring, &record));
    }
    flush(rig, &reader.profile, 1);
    assert_int_equal(reader.profile.store.sites.count, CPUS * EACH);
    assert_int_equal(reader.profile.events.items[0].total.period, 2 * CPUS * EACH);
    close_profile(&reader.profile);
    rig_destroy(rig);
}

RUN(CASE(a_round_with_more_new_keys_than_the_histogram_holds_keeps_them_all_apart_and_scaled),
    CASE(a_new_producer_mixes_named_frames_with_the_addresses_that_the_rings_have_mapped),
    CASE(the_modules_and_names_of_programs_that_have_ended_are_freed))
