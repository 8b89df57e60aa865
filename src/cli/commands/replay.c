/* pmutop replay: the daemon's history, in the views and formats of a live run. */
#include "cli/commands.h"
#include "cli/history_options.h"
#include "cli/option_groups.h"
#include "cli/show.h"
#include "cli/text_options.h"
#include "session/history/stores.h"

static bool replay(struct input_options *own, struct session **opened, struct error *error)
{
    struct options *options = &own->common;
    struct time_range time;
    if (own->since.count > 1 || own->until.count > 1)
        return fail_usage(error, "give --since and --until once; `pmutop diff` takes two times");
    CLEANUP(presentation_close) struct presentation presentation;
    if (!presentation_open(&presentation, options, error))
        return false;
    AUTO_CLOSE int signals = presentation.format ? -1 : catch_signals(true);
    struct session *session = *opened =
        history_open_session(own, inputs_purpose(presentation.format, options), error);
    if (!session || !history_choose_time(own, 0, session, &time, error) ||
        (grouping_needs(&options->query.grouping, NEEDS_ANALYSIS) &&
         !session_require(session, CAN_READ_PROGRAMS, error)))
        return false;
    if (presentation.format)
        return session_read_only(session, time, error) &&
               show_report(&presentation, options, session, error);
    if (own->since.count || own->until.count)
        options->query.selection.range = time;
    return show_screen(options, session, signals, NULL, error);
}

static int run_replay(struct options *options)
{
    struct error error;
    struct session *session = NULL;
    memory_return_large_blocks();
    bool done = replay((struct input_options *)options, &session, &error);
    return end_showing(session, done, &error);
}

const struct cli_command replay_command = {
    .name = "replay",
    .usage = "replay [OPTIONS] [--store FOLDER...]",
    .summary = "Shows the daemon's history, by time of day",
    .examples = "  pmutop replay                   all of it, on the screen; @ goes to a time\n"
                "  pmutop replay --since 03:00 --until 03:05 --stdio -s service,symbol\n"
                "  pmutop replay --since -2h -o incident.pmutop\n"
                "  pmutop replay --store copies/* -s host,symbol\n",
    .groups =
        (const struct option_group *const[]){
            &history_options, &task_options, &symfs_options, &memory_options, &row_options,
            &report_hiding_options, &name_options, &view_options, &report_options, &config_options,
            &text_options, &graph_options, &help_options, NULL},
    .options_size = sizeof(struct input_options),
    .run = run_replay,
};
