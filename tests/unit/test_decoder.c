#include "unit.h"

#include "support.h"

static struct ring_scratch scratch;

static void make_numbered(struct record *record, uint64_t number)
{
    uint64_t state = number;
    record_begin(record, PERF_RECORD_SAMPLE, 0);
    for (uint64_t words = random_below(&state, 60); words; words--)
        record_word(record, random_below(&state, UINT64_MAX));
}

TEST(records_come_out_as_they_went_in_wherever_the_ring_wraps)
{
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t random = seed_for(round);
        struct ring ring;
        struct record record;
        /* Some rings also pass the point where the 64-bit position itself wraps. */
        fake_ring(&ring, 512 << random_below(&random, 4), -8 * random_below(&random, 2000));
        uint64_t written = 0;
        uint64_t read = 0;
        for (int turn = 0; turn < 50; turn++) {
            for (uint64_t left = random_below(&random, 30); left; left--) {
                make_numbered(&record, written);
                written += ring_write(&ring, &record);
            }
            ring_mark(&ring);
            for (const struct perf_event_header *got; (got = ring_next(&ring, &scratch));) {
                make_numbered(&record, read++);
                assert_int_equal(got->size, record.count * 8);
                assert_memory_equal(got, record.words, got->size);
            }
            ring_release(&ring);
            assert_int_equal(read, written);
        }
        assert_true(written > 50);
        assert_int_equal(ring.damaged, 0);
        fake_ring_free(&ring);
    }
}

TEST(a_record_that_the_head_cuts_is_never_handed_out)
{
    for (uint64_t round = 0; round < 500; round++) {
        uint64_t random = seed_for(round);
        struct ring ring;
        struct record record;
        fake_ring(&ring, 1024, 8 * random_below(&random, 128));
        make_sample(&record, 1, 1, 1, 1, 1, NULL, 0);
        ring_write(&ring, &record);
        ring_write(&ring, &record);
        ring.control->data_head -= 8 * (1 + random_below(&random, record.count - 1));
        ring_mark(&ring);
        assert_non_null(ring_next(&ring, &scratch));
        assert_null(ring_next(&ring, &scratch));
        assert_int_equal(ring.damaged, 1);
        assert_int_equal(ring.tail, ring.head);
        fake_ring_free(&ring);
    }
}

TEST(a_size_of_zero_does_not_stall_the_reader)
{
    struct ring ring;
    fake_ring(&ring, 1024, 0);
    ring.control->data_head = 64;
    ring_mark(&ring);
    assert_null(ring_next(&ring, &scratch));
    assert_int_equal(ring.tail, 64);
    fake_ring_free(&ring);
}

/* The fields in the order of perf_event_open(2), each holding its own bit as its value. */
static void make_with_fields(struct record *record, uint64_t type, size_t depth)
{
    static const uint64_t order[] = {
        PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,   PERF_SAMPLE_TID,       PERF_SAMPLE_TIME,
        PERF_SAMPLE_ADDR,       PERF_SAMPLE_ID,   PERF_SAMPLE_STREAM_ID, PERF_SAMPLE_CPU,
        PERF_SAMPLE_PERIOD,     PERF_SAMPLE_READ, PERF_SAMPLE_CALLCHAIN,
    };
    record_begin(record, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL);
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (type & order[i])
            record_word(record, order[i] == PERF_SAMPLE_CALLCHAIN ? depth : order[i]);
    for (size_t i = 0; (type & PERF_SAMPLE_CALLCHAIN) && i < depth; i++)
        record_word(record, 1000 + i);
}

/* In memory of exactly its size, so that the sanitizer sees a read past it. */
static struct perf_event_header *cut_copy(const struct record *record, size_t words)
{
    struct perf_event_header *copy = memcpy(memory_zeroed(words, 8), record->words, words * 8);
    copy->size = (uint16_t)(words * 8);
    return copy;
}

TEST(every_layout_decodes_whole_and_is_refused_when_cut)
{
    for (uint64_t round = 0; round < 2000; round++) {
        uint64_t random = seed_for(round);
        uint64_t type =
            random_below(&random, 1024) | random_below(&random, 2) * PERF_SAMPLE_IDENTIFIER;
        size_t depth = random_below(&random, 20);
        struct layout layout = {.sample_type = type, .period = 77};
        struct record record;
        struct sample sample;
        make_with_fields(&record, type, depth);
        assert_true(decode_sample(&layout, record_header(&record), &sample));
        assert_int_equal(sample.ip, type & PERF_SAMPLE_IP);
        assert_int_equal(sample.time, type & PERF_SAMPLE_TIME);
        assert_int_equal(sample.pid, type & PERF_SAMPLE_TID ? PERF_SAMPLE_TID : -1);
        assert_int_equal(sample.period, type & PERF_SAMPLE_PERIOD ? PERF_SAMPLE_PERIOD : 77);
        assert_int_equal(sample.chain_length, type & PERF_SAMPLE_CALLCHAIN ? depth : 0);
        for (size_t i = 0; i < sample.chain_length; i++)
            assert_int_equal(sample.chain[i], 1000 + i);
        for (size_t words = 1; words < record.count; words++) {
            AUTO_FREE struct perf_event_header *cut = cut_copy(&record, words);
            assert_false(decode_sample(&layout, cut, &sample));
        }
    }
}

TEST(a_mapping_decodes_whole_and_is_refused_when_cut)
{
    struct layout layout = {.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME, .has_trailer = true};
    struct record record;
    struct meta meta;
    make_mapping(&record, 12, 99, 0x1000, 0x2000, 0x30, "/usr/lib/a-rather-long-name.so");
    assert_true(decode_meta(&layout, record_header(&record), &meta));
    assert_string_equal(meta.text, "/usr/lib/a-rather-long-name.so");
    assert_true(meta.pid == 12 && meta.time == 99 && meta.start == 0x1000 && meta.offset == 0x30);
    for (size_t words = 1; words < record.count; words++) {
        AUTO_FREE struct perf_event_header *cut = cut_copy(&record, words);
        assert_false(decode_meta(&layout, cut, &meta));
    }
}

TEST(what_decodes_from_noise_lies_inside_the_record)
{
    size_t accepted = 0;
    for (uint64_t round = 0; round < 50000; round++) {
        uint64_t random = seed_for(round);
        struct layout layout = {.sample_type = random_below(&random, 1 << 17),
                                .read_format = random_below(&random, 32),
                                .user_registers = random_below(&random, 16),
                                .has_trailer = random_below(&random, 2)};
        struct record record;
        struct sample sample;
        struct meta meta;
        record_begin(&record, random_below(&random, 20), random_below(&random, 65536));
        for (uint64_t words = random_below(&random, 30); words; words--)
            record_word(&record, random_below(&random, random_below(&random, 2) ? 4 : UINT64_MAX));
        AUTO_FREE struct perf_event_header *copy = cut_copy(&record, record.count);
        const char *end = (const char *)copy + copy->size;
        if (decode_sample(&layout, copy, &sample)) {
            assert_true((const char *)(sample.chain + sample.chain_length) <= end);
            accepted++;
        }
        if (decode_meta(&layout, copy, &meta) && *meta.text)
            assert_true(meta.text + strlen(meta.text) < end);
    }
    assert_true(accepted > 1000);
}

RUN(CASE(records_come_out_as_they_went_in_wherever_the_ring_wraps),
    CASE(a_record_that_the_head_cuts_is_never_handed_out),
    CASE(a_size_of_zero_does_not_stall_the_reader),
    CASE(every_layout_decodes_whole_and_is_refused_when_cut),
    CASE(a_mapping_decodes_whole_and_is_refused_when_cut),
    CASE(what_decodes_from_noise_lies_inside_the_record))
