/* pmutop report: recordings and saved counts, in the views and formats of a live run. */
#include "base/text.h"
#include "cli/commands.h"
#include "cli/counts_output.h"
#include "cli/gather.h"
#include "cli/inputs.h"
#include "cli/option_groups.h"
#include "cli/perf_options.h"
#include "cli/show.h"
#include "cli/text_options.h"

static bool show_recordings(const struct input_options *own, const struct inputs *inputs,
                            struct session **opened, struct error *error)
{
    const struct options *options = &own->common;
    if (options->metrics)
        return fail_usage(error, "-M is for saved counts, and this is a recording");
    CLEANUP(presentation_close) struct presentation presentation;
    if (!presentation_open(&presentation, options, error))
        return false;
    struct session *session =
        gather_recordings(own, inputs, inputs_purpose(presentation.format, options), error);
    if (!session)
        return false;
    *opened = session;
    if (grouping_needs(&options->query.grouping, NEEDS_ANALYSIS) &&
        !session_require(session, CAN_READ_PROGRAMS, error))
        return false;
    if (options->query.selection.filters.hide_user)
        notes_set(&session->notes, "-U",
                  "-U hides user space; --hide-unresolved hides code without a name");
    AUTO_CLOSE int signals = presentation.format ? -1 : catch_signals(true);
    return presentation.format ? show_report(&presentation, options, session, error)
                               : show_screen(options, session, signals, NULL, error);
}

static bool show_counts(const struct input_options *own, const struct inputs *inputs,
                        struct error *error)
{
    const struct options *options = &own->common;
    CLEANUP(counts_list_free) struct counts_list saved = {0};
    CLEANUP(counts_output_close) struct counts_output output = {0};
    if (!gather_counts(own, inputs, &saved, error))
        return false;
    if (!counts_output_open(&output, options, NULL, stdout, OUTPUT_WHOLE, error))
        return false;
    output.style.whole_report = true;
    ARRAY_EACH(counts, saved.list)
        counts_output_write(&output, counts);
    return counts_output_commit(&output, error);
}

static bool print_facts(struct input_options *own, struct inputs *inputs, struct error *error)
{
    struct options *options = &own->common;
    if (options->output || (options->format && !text_equal(options->format, "text")))
        return fail_usage(error, "--header and --stats print text on standard output");
    options->format = "text";
    return inputs_open(inputs, own, error) && inputs_print_facts(inputs, own, error);
}

static int run_report(struct options *options)
{
    struct input_options *own = (struct input_options *)options;
    CLEANUP(inputs_close) struct inputs inputs = {0};
    struct error error;
    struct session *session = NULL;
    bool facts_alone = own->header_only || own->statistics;
    bool done = own->header || facts_alone ? print_facts(own, &inputs, &error)
                                           : gather_open(&inputs, own, &error);
    if (done && !facts_alone)
        done = gather_finds_counts(own, &inputs) ? show_counts(own, &inputs, &error)
                                                 : show_recordings(own, &inputs, &session, &error);
    return end_showing(session, done, &error);
}

/* clang-format off */
static const struct option_group branch_options = {NULL, (const struct option_row[]){
    {'b', "branch-stack", NULL, option_set_flag, offsetof(struct options, sampling.details.branches),
        "the entries of branch records, in place of the samples"},
    {0}}};

static const struct option_group statistics_options = {NULL, (const struct option_row[]){
    {0, "stats", NULL, option_set_flag, offsetof(struct input_options, statistics),
        "only count the records of each type"},
    {0}}};
/* clang-format on */

const struct cli_command report_command = {
    .name = "report",
    .usage = "report [OPTIONS] [-i FILE...]",
    .summary = "Shows recordings, from pmutop or perf, and saved counts",
    .examples = "  pmutop report                   perf.data, on the screen\n"
                "  pmutop report -i old.data --symfs sysroot --format json\n"
                "  perf record -o - ./app | pmutop report -i -\n"
                "  pmutop report -i counts.json    what `pmutop stat -o counts.json` saved\n",
    .groups =
        (const struct option_group *const[]){
            &input_options,        &task_options,          &sample_options,
            &branch_options,       &symbol_options,        &memory_options,
            &row_options,          &report_hiding_options, &name_options,
            &view_options,         &report_options,        &metric_options,
            &config_options,       &text_options,          &graph_options,
            &statistics_options,   &header_options,        &perf_report_options,
            &perf_reading_options, &help_options,          NULL},
    .options_size = sizeof(struct input_options),
    .run = run_report,
};
