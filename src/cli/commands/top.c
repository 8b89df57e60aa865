/* pmutop top: the live view, or one report of a run. */
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/history_options.h"
#include "cli/option_groups.h"
#include "cli/perf_options.h"
#include "cli/show.h"
#include "cli/text_options.h"

#define RECENT_NS (2 * NS_PER_S)
#define SHORTEST_REFRESH_NS (50 * NS_PER_MS)
#define LONGEST_BATCH_NS NS_PER_S
#define SCREEN_PATIENCE_NS (500 * NS_PER_MS)
#define REPORT_BATCH_NS (250 * NS_PER_MS)

struct top_options {
    struct options common;
    uint64_t refresh_ns;
    bool zero;
};

static struct session_request request_from(const struct options *options,
                                           const struct command_setup *command, bool live_view)
{
    const struct top_options *own = (const struct top_options *)options;
    struct session_request request = options_session_request(options, command);
    request.sampling.batch_interval_ns = REPORT_BATCH_NS;
    request.diagnoses = true;
    if (options->children == CHILDREN_RANKED && request.sampling.stacks == STACKS_OFF)
        request.sampling.stacks = STACKS_BY_TARGET;
    if (live_view) {
        request.sampling.is_watched = true;
        request.sampling.patience_ns = SCREEN_PATIENCE_NS;
        request.refresh_ns = own->refresh_ns ? MAX(own->refresh_ns, SHORTEST_REFRESH_NS) : NS_PER_S;
        request.recent_ns = MAX(request.refresh_ns, own->zero ? 0 : RECENT_NS);
        request.keeps_timeline = true;
        request.sampling.batch_interval_ns =
            request.refresh_ns / ((request.refresh_ns + LONGEST_BATCH_NS - 1) / LONGEST_BATCH_NS);
    }
    return request;
}

static bool run_report(struct presentation *presentation, const struct options *options,
                       struct command_setup *command, struct session **opened, struct error *error)
{
    struct session_request request = request_from(options, command, false);
    if (presentation->format->profile.needs_stacks && request.sampling.stacks == STACKS_OFF)
        request.sampling.stacks = STACKS_BY_TARGET;
    request.keeps_timeline = presentation->format->profile.shows_time;
    if (command && presentation->output.stream == stdout)
        command->streams[STDOUT_FILENO] = STDERR_FILENO; /* the report must parse */
    AUTO_CLOSE int signals = catch_signals(false);
    struct session *session = *opened = session_open(&request, error);
    if (!session || !session_start(session, error))
        return false;
    if (!options->duration_ns && !command && isatty(STDERR_FILENO))
        fputs("pmutop: sampling; Ctrl-C ends it and prints the report\n", stderr);
    while (session->state == SESSION_SAMPLING)
        sample_until(session, signals, 0);
    /* The files of a process are easier to find while it lives. */
    wait_for_names(session);
    command_end(&session->target.command, SIGTERM);
    return show_report(presentation, options, session, error);
}

static bool run_screen(const struct options *options, struct command_setup *command,
                       struct session **opened, struct error *error)
{
    struct session_request request = request_from(options, command, true);
    CLEANUP(output_log_close) struct output_log log;
    if (!output_log_open(&log, command, error))
        return false;
    AUTO_CLOSE int signals = catch_signals(true);
    struct session *session = *opened = session_open(&request, error);
    output_log_forked(&log);
    bool shown = session && session_start(session, error) &&
                 show_screen(options, session, signals, &log, error);
    if (session)
        output_log_end_command(&log, &session->target.command);
    return shown;
}

static int run_top(struct options *options)
{
    struct error error;
    memory_return_large_blocks();
    struct command_setup setup = command_default_setup(options->arguments);
    struct command_setup *command = options->arguments ? &setup : NULL;
    struct presentation presentation;
    struct session *session = NULL;
    bool done = presentation_open(&presentation, options, &error) &&
                (presentation.format ? run_report(&presentation, options, command, &session, &error)
                                     : run_screen(options, command, &session, &error));
    presentation_close(&presentation);
    return end_showing(session, done, &error);
}

/* Or it would be taken as short for --time-quantum. */
static OPTION_SETTER(refuse_time)
{
    (void)options;
    error_set(error, true, 0, "--time takes a part of a recording");
    return fail_fix(error, "use it with `pmutop report`; --duration ends a live run");
}

/* clang-format off */
static const struct option_group refresh_options = {NULL, (const struct option_row[]){
    {'d', "delay", "SECONDS", option_set_seconds, offsetof(struct top_options, refresh_ns),
        "between refreshes (1)"},
    {'z', "zero", NULL, option_set_flag, offsetof(struct top_options, zero),
        "each refresh shows only its own samples"},
    {'f', "count-filter", "N", option_set_count, offsetof(struct options, query.least_samples),
        "hide rows with fewer samples"},
    {0, "time", "START,END", refuse_time, 0, NULL},
    {0}}};
/* clang-format on */

const struct cli_command top_command = {
    .name = "top",
    .usage = "[top] [OPTIONS] [-- COMMAND...]",
    .summary = "Shows hot functions live; prints one report with --format, or off a terminal",
    .examples = "  pmutop                          the whole machine\n"
                "  pmutop -p nginx -g              processes by name, with stacks\n"
                "  pmutop -e cache-misses -- ./app\n"
                "  pmutop --format json --duration 5 > profile.json\n",
    .groups =
        (const struct option_group *const[]){
            &target_options, &event_options, &sampling_options, &memory_options, &row_options,
            &hiding_options, &name_options, &view_options, &refresh_options, &store_options,
            &report_options, &text_options, &perf_top_options, &perf_sampling_options,
            &perf_reading_options, &help_options, NULL},
    .options_size = sizeof(struct top_options),
    .launches = true,
    .run = run_top,
};
