/* pmutop report: recordings, in the views and formats of a live run. */
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/option_groups.h"
#include "cli/show.h"

static bool show_recordings(const struct input_options *own, const struct inputs *inputs,
                            struct error *error)
{
    const struct options *options = &own->common;
    CLEANUP(presentation_close) struct presentation presentation;
    if (!presentation_open(&presentation, options, error))
        return false;
    struct session *session = inputs_read_recordings(inputs->files.items, inputs->files.count, own,
                                                     !presentation.format, error);
    if (!session)
        return false;
    AUTO_CLOSE int signals = presentation.format ? -1 : catch_signals(true);
    bool shown = presentation.format ? show_report(&presentation, options, session, error)
                                     : show_screen(options, session, signals, NULL, error);
    session_close(session);
    return shown;
}

static int run_report(struct options *options)
{
    struct input_options *own = (struct input_options *)options;
    CLEANUP(inputs_close) struct inputs inputs = {0};
    struct error error;
    bool done = inputs_open(&inputs, own, &error) && show_recordings(own, &inputs, &error);
    return done ? STATUS_DONE : print_error(&error);
}

const struct cli_command report_command = {
    .name = "report",
    .usage = "report [OPTIONS] [-i FILE...]",
    .summary = "Shows recordings, from pmutop or perf, in the views and formats of a live run",
    .examples = "  pmutop report                   perf.data, on the screen\n"
                "  pmutop report -i old.data --symfs sysroot --format json\n"
                "  perf record -o - ./app | pmutop report -i -\n",
    .groups =
        (const struct option_group *const[]){&input_options, &symbol_options, &memory_options,
                                             &row_options, &report_options, &help_options, NULL},
    .options_size = sizeof(struct input_options),
    .run = run_report,
};
