#include "unit.h"

#include "base/text.h"
#include "runtime/merge.h"
#include "runtime/python/layout.h"

TEST(unknown_versions_and_senseless_tables_give_no_layout)
{
    uint64_t table[PYTHON_TABLE_WORDS] = {0};
    struct python_layout layout;
    assert_false(python_layout_of(7, table, &layout));
    assert_false(python_layout_of(13, table, &layout));
    memcpy(table, "xdebugpy", sizeof *table);
    assert_true(python_layout_of(13, table, &layout));
    assert_false(python_layout_of(15, table, &layout));
    memset(table + 1, 0xff, sizeof table - sizeof *table);
    assert_false(python_layout_of(13, table, &layout));
}

enum { EVALUATOR = 0x1000, INTERPRETER = 0x2000, EXTENSION = 0x10000, LIBC = 0x20000 };

static void map(struct task_history *history, uint64_t start, const char *path)
{
    task_history_apply(history, &(struct meta){.kind = META_MAP,
                                               .pid = 1,
                                               .tid = 1,
                                               .start = start,
                                               .size = 0x10000,
                                               .identity.kind = MODULE_FILE,
                                               .text = path});
}

/* Innermost first. Of the native frames, E is an evaluator, i the rest of the interpreter, x an
 * extension and c the C library; a last dot is the root and a ! a cut. The Python frames are
 * digits, with a bar after one that C has called. ? is a gap. */
static void check_merge(const char *native, const char *python, const char *expected)
{
    static struct named_stack stack;
    struct modules modules = {0};
    struct task_history *history = task_history_create(&modules);
    struct interpreter interpreter = {.code = {1, {{EVALUATOR, 0x3000}}},
                                      .evaluator = {1, {{EVALUATOR, INTERPRETER}}}};
    struct sample_origin origin;
    uint64_t chain[32] = {PERF_CONTEXT_USER};
    map(history, EXTENSION, "/extension.so");
    map(history, LIBC, "/libc.so.6");
    task_history_locate(history, 1, 1, 5, &origin);
    for (size_t i = 0; native[i]; i++)
        chain[i + 1] = (uint64_t[]){EVALUATOR + 8, INTERPRETER + 8, EXTENSION + 8,
                                    LIBC + 8,      CHAIN_WHOLE,     CHAIN_CUT}[strcspn(
            "Eixc.!", (char[]){native[i], 0})];
    stack = (struct named_stack){.is_whole = !strchr(python, '!')};
    for (const char *at = python; *at && *at != '!'; at++) {
        if (*at != '|')
            stack.frames[stack.count++].word = (uint64_t)(*at - '0');
        stack.frames[stack.count - 1].is_entry = *at == '|';
    }
    struct sample sample = {.ip = chain[1],
                            .mode = PERF_RECORD_MISC_USER,
                            .chain = chain,
                            .chain_length = strlen(native) + 1};
    CLEANUP(merge_room_free) struct merge_room room = {0};
    merge_frames(&room, &(struct merge_input){history, &origin, &interpreter, 0, &stack, false},
                 &sample);
    char text[32] = "";
    for (const uint64_t *word = sample.chain; word < sample.chain + sample.chain_length; word++)
        if (*word != CHAIN_NAMED && *word != (uint64_t)PERF_CONTEXT_USER)
            text_append(text, sizeof text, "%c",
                        *word == CHAIN_WHOLE     ? '.'
                        : *word == CHAIN_GAP     ? '?'
                        : chain_word_ends(*word) ? '!'
                        : *word >= LIBC          ? 'c'
                        : *word >= EXTENSION     ? 'x'
                                                 : (char)('0' + *word));
    assert_string_equal(text, expected);
    assert_int_equal(sample.mode == MODE_NAMED, *expected == '1');
    task_history_destroy(history);
    modules_free(&modules);
}

TEST(python_frames_take_the_places_of_their_evaluators)
{
    check_merge("iEicci.", "12|", "12.");
    check_merge("cxiEixcxiEici.", "12|3|", "cx12xcx3.");
    check_merge("EiEix.", "1|2|", "12x.");
}

TEST(what_the_interpreter_does_for_an_extension_goes_to_the_python_line)
{
    check_merge("ixiEi.", "12|", "12.");
}

TEST(an_evaluator_that_has_no_frame_yet_takes_none)
{
    check_merge("EiExiEi.", "1|2|", "1x2.");
}

TEST(python_frames_go_on_where_the_native_ones_are_cut)
{
    check_merge("ExiE!", "1|2|3|", "1x23.");
    check_merge("cx!", "12|", "cx?12.");
    check_merge("Ei.", "12!", "12!");
}

TEST(a_walk_that_has_skipped_an_evaluator_places_no_native_frame)
{
    check_merge("cixE", "1|2|", "c12.");
    check_merge("cExE", "1|2|", "c1x2.");
}

RUN(CASE(unknown_versions_and_senseless_tables_give_no_layout),
    CASE(python_frames_take_the_places_of_their_evaluators),
    CASE(what_the_interpreter_does_for_an_extension_goes_to_the_python_line),
    CASE(an_evaluator_that_has_no_frame_yet_takes_none),
    CASE(python_frames_go_on_where_the_native_ones_are_cut),
    CASE(a_walk_that_has_skipped_an_evaluator_places_no_native_frame))
