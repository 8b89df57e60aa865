/* pmutop diff: what changed between two recordings, two saved counts, or two times of a store. */
#include <errno.h>
#include <unistd.h>

#include "base/user/calendar.h"
#include "cli/commands.h"
#include "cli/history_options.h"
#include "cli/option_groups.h"
#include "cli/perf_options.h"
#include "cli/show.h"
#include "report/comparison/comparison.h"
#include "session/history/stores.h"

struct diff_options {
    struct input_options input;
    bool shows_ratio, lacks_new_rows;
};

static bool nothing_in_common(const struct comparison *comparison, struct error *error)
{
    char names[2][160] = {"", ""};
    ARRAY_EACH(change, comparison->changes) {
        int side = isnan(change->values[BEFORE]) ? AFTER : BEFORE;
        if (!text_list_has(names[side], change->event))
            text_append(names[side], sizeof names[side], "%s%s", names[side][0] ? "," : "",
                        change->event);
    }
    error_set(error, false, 0, "the two files have no measured event in common: '%s' and '%s'",
              names[BEFORE], names[AFTER]);
    return fail_fix(error, "measure both with the same -e, and the same rights");
}

static bool diff_counts(const struct input_file *files, const struct format *format,
                        struct comparison *comparison, struct error *error)
{
    if (text_equal(format->name, "svg"))
        return fail_usage(error, "saved counts have no stacks to draw; html has their table");
    for (int side = BEFORE; side <= AFTER; side++)
        text_copy(comparison->sides[side], sizeof comparison->sides[side], files[side].name);
    CLEANUP(counts_list_free) struct counts_list saved = {0};
    if (!input_read_counts(&files[BEFORE], &saved, error) ||
        !input_read_counts(&files[AFTER], &saved, error))
        return false;
    if (saved.list.count != 2)
        return fail(error, 0, "each file must hold the counts of one whole run, with no intervals");
    const struct counts *sides[] = {&saved.list.items[BEFORE], &saved.list.items[AFTER]};
    return compare_counts(comparison, sides) || nothing_in_common(comparison, error);
}

/* Of one time, the one before is the same on the day before. */
static struct session *read_history(const struct input_options *own, int side,
                                    enum reading_purpose purpose, struct error *error)
{
    struct input_options earlier = *own;
    bool has_two = own->since.count == 2;
    struct time_range time;
    earlier.since.ns[0] = calendar_add_days(own->since.ns[0], -1);
    earlier.until = (struct times_of_day){
        {calendar_add_days(own->until.count ? own->until.ns[0]
                                            : clock_read_ns(CLOCK_REALTIME) / NS_PER_S * NS_PER_S,
                           -1)},
        1};
    struct session *session = history_open_session(own, purpose, error);
    if (session &&
        history_choose_time(has_two || side == AFTER ? own : &earlier, has_two ? (size_t)side : 0,
                            session, &time, error) &&
        session_read_only(session, time, error))
        return session;
    if (session && !has_two && side == BEFORE && !error->usage)
        text_append(
            error->fix, sizeof error->fix,
            "; one time is compared with the day before, so give --since and --until twice");
    session_close(session);
    return NULL;
}

/* With no files, it is of history. */
static struct session *read_side(const struct input_file *files, int side,
                                 const struct input_options *own, const struct query *query,
                                 const struct format *format, struct error *error)
{
    enum reading_purpose purpose = format->write_comparison ? FOR_TOTALS : FOR_OWN_SHARES;
    struct session *session = files ? inputs_read_recordings(&files[side], 1, own, purpose, error)
                                    : read_history(own, side, purpose, error);
    if (session) {
        struct report report = report_of(session, query);
        prepare_report(session, &report, format);
    }
    return session;
}

/* Two times of the history seldom have equal lengths, as either can have gaps. */
static bool match_lengths(struct session *const sides[2], struct comparison *comparison,
                          struct notes *notes, struct error *error)
{
    double seconds[2];
    char text[256] = "";
    for (int side = BEFORE; side <= AFTER; side++) {
        const struct profile *profile = &sides[side]->profile;
        seconds[side] = profile_seconds(profile, (struct time_range){0}, 0);
        text_append(text, sizeof text, "%s %s from %s", side == BEFORE ? "before:" : "; after:",
                    text_duration((uint64_t)(seconds[side] * (double)NS_PER_S)).text,
                    calendar_plain(profile->begin_ns).text);
    }
    bool has_both = seconds[BEFORE] > 0 && seconds[AFTER] > 0;
    bool are_equal = !has_both || (uint64_t)seconds[BEFORE] == (uint64_t)seconds[AFTER];
    comparison->earlier_scale = are_equal ? 0 : seconds[AFTER] / seconds[BEFORE];
    notes_set(notes, "times", "%s%s", text,
              are_equal ? "" : "; the earlier periods are scaled to the later length");
    return has_both || fail(error, ENODATA, "the %s time has no samples",
                            seconds[BEFORE] > 0 ? "later" : "earlier");
}

static bool diff_recordings(const struct input_file *files, const struct input_options *own,
                            const struct format *format, struct comparison *comparison,
                            struct error *error)
{
    struct query query = own->common.query;
    if (!own->common.has_grouping) /* two builds are often two files */
        query.grouping = (struct grouping){{SORT_SYMBOL}, 1};
    struct session *sides[2] = {read_side(files, BEFORE, own, &query, format, error), NULL};
    if (sides[BEFORE])
        sides[AFTER] = read_side(files, AFTER, own, &query, format, error);
    struct notes *notes = &comparison->notes;
    for (int side = BEFORE; side <= AFTER && sides[side]; side++) {
        const char *command = sides[side]->origin.command;
        notes_add_new(notes, &sides[side]->notes);
        text_format(comparison->sides[side], sizeof comparison->sides[side],
                    *command ? "%s, %s" : "%s", sides[side]->target.label, command);
    }
    bool is_comparable = sides[AFTER] && (files || match_lengths(sides, comparison, notes, error));
    print_notes(notes);
    bool compared = is_comparable && (compare_recordings(comparison, sides, &query) ||
                                      nothing_in_common(comparison, error));
    session_close(sides[BEFORE]);
    session_close(sides[AFTER]);
    return compared;
}

static bool name_files(struct input_options *own, struct error *error)
{
    size_t count = 0;
    for (char **word = own->common.arguments; word && *word; word++)
        count++;
    if (!count && access("perf.data.old", F_OK) == 0) { /* the last two recordings */
        own->paths[own->path_count++] = "perf.data.old";
        own->paths[own->path_count++] = "perf.data";
    }
    return count + own->path_count == 2 ||
           fail_usage(error, "diff takes two files: the one before, and the one after");
}

static bool check_times(const struct input_options *own, struct error *error)
{
    if (own->since.count && own->until.count <= own->since.count &&
        own->until.count + 1 >= own->since.count)
        return true;
    error_set(error, true, 0, "diff takes two times of a store: the one before, and the one after");
    return fail_fix(error,
                    "give --since and --until twice, or once to compare with the day before");
}

static void write_comparison(const struct format *format, const struct comparison *comparison,
                             FILE *out)
{
    CLEANUP(plain_table_free) struct plain_table table = {0};
    if (format->write_comparison) {
        format->write_comparison(comparison, out);
        return;
    }
    comparison_tabulate(comparison, &table);
    format->write_table(&table, out);
}

static bool diff(struct diff_options *all, struct error *error)
{
    struct input_options *own = &all->input;
    const struct options *options = &own->common;
    CLEANUP(inputs_close) struct inputs inputs = {0};
    CLEANUP(comparison_free)
    struct comparison comparison = {.shows_ratio = all->shows_ratio,
                                    .lacks_new_rows = all->lacks_new_rows};
    CLEANUP(output_discard) struct output output = {0};
    const struct format *implied = options->output ? format_for_path(options->output) : NULL;
    const char *name = options->format || !implied ? options->format : implied->name;
    bool is_history = options->stores.count || own->since.count || own->until.count;
    if (is_history ? !check_times(own, error) : !name_files(own, error))
        return false;
    const struct format *format = format_choose(SUBJECT_COMPARISON, name, NULL, error);
    if (!format || (!is_history && !inputs_open(&inputs, own, error)) ||
        !output_open(&output, options->output, error))
        return false;
    const struct input_file *files = inputs.files.items;
    comparison.has_trees = format->write_comparison != NULL;
    if (files && (input_holds_counts(&files[BEFORE]) || input_holds_counts(&files[AFTER]))
            ? !diff_counts(files, format, &comparison, error)
            : !diff_recordings(files, own, format, &comparison, error))
        return false;
    if (options->output && text_to_unsigned(options->output, &(uint64_t){0}))
        fprintf(stderr, "pmutop: -o is no column to sort by here: the output is in the file %s\n",
                options->output);
    write_comparison(format, &comparison, output.stream);
    return output_commit(&output, error) || error->code == EPIPE;
}

static int run_diff(struct options *options)
{
    struct error error;
    return diff((struct diff_options *)options, &error) ? STATUS_DONE : print_error(&error);
}

/* perf's -c and -C are other options than ours, and their values tell which is meant. */
static OPTION_SETTER(set_computation)
{
    ((struct diff_options *)options)->shows_ratio = text_equal(value, "ratio");
    if (text_starts_with(value, "wdiff") || text_equal(value, "cycles"))
        return option_bad_value(row, value, "ratio or delta; --format csv has both periods", error);
    if (!text_list_has("ratio,delta,delta-abs", value))
        options->query.selection.filters.comms = value;
    return true;
}

static OPTION_SETTER(set_cpus_or_commands)
{
    struct input_options *own = (struct input_options *)options;
    if (cpus_parse(&own->cpus, value))
        options->query.selection.filters.cpus = &own->cpus;
    else
        options->query.selection.filters.comms = value;
    return true;
}

/* In perf diff, -o takes the number of the column to sort by. */
static OPTION_SETTER(set_output)
{
    uint64_t column;
    options->output = value;
    if (!text_to_unsigned(value, &column))
        return true;
    error_set(error, true, 0, "-o names the output here, and rows are always in order of change");
    return fail_fix(error, "leave it out, or write ./%s for a file of that name", value);
}

/* clang-format off */
static const struct option_group own_options = {"Options", (const struct option_row[]){
    {0, "format", "FORMAT", option_set_text, offsetof(struct options, format),
        "text, json or csv; svg or html for a flame graph of the change"},
    {'o', "output", "FILE", set_output, 0, "write to a file"},
    {'c', "compute", "ratio", set_computation, 0, "in text, also each period over the one before"},
    {'b', "baseline-only", NULL, option_set_flag, offsetof(struct diff_options, lacks_new_rows),
        "leave out the rows that are new"},
    {'C', "cpu-or-comms", "LIST", set_cpus_or_commands, 0, NULL},
    {0}}};
/* clang-format on */

const struct cli_command diff_command = {
    .name = "diff",
    .usage = "diff [OPTIONS] [BEFORE AFTER]",
    .summary = "Compares two recordings, two saved counts, or two times of the history",
    .examples = "  pmutop diff old.data new.data\n"
                "  pmutop diff -o change.html old.pmutop new.pmutop\n"
                "  pmutop diff --format csv old.json new.json\n"
                "  pmutop diff --since 03:00 --until 04:00      with that hour on the day before\n",
    .groups = (const struct option_group *const[]){&own_options, &task_options, &sample_options,
                                                   &symbol_options, &memory_options, &row_options,
                                                   &hiding_options, &name_options, &history_options,
                                                   &perf_diff_options, &perf_reading_options,
                                                   &help_options, NULL},
    .options_size = sizeof(struct diff_options),
    .run = run_diff,
};
