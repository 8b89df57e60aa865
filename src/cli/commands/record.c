/* pmutop record: samples a target into perf.data. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/launcher.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/option_groups.h"
#include "cli/show.h"
#include "perfdata/writer.h"

#define BATCH_NS (250 * NS_PER_MS)

struct record_options {
    struct options common;
    bool quiet, without_cache;
};

static void print_totals(const struct session *session, const struct perf_writer *writer)
{
    uint64_t samples = 0;
    uint64_t lost = 0;
    ARRAY_EACH(event, session->profile.events) {
        samples += event->total.samples;
        lost += event->lost;
    }
    fprintf(stderr, "%s samples, %s lost, %sB, %.1f s", text_grouped(samples).text,
            text_grouped(lost).text, text_compact((double)perf_writer_bytes(writer)).text,
            seconds_from_ns(session->profile.end_ns - session->profile.begin_ns));
}

/* Returns the signal that ended it, or 0. */
static int record_to_the_end(struct session *session, struct perf_writer *writer, int signals,
                             bool shows_progress)
{
    int signal = 0;
    while (session->state == SESSION_SAMPLING) {
        signal = sample_for_a_while(session, signals);
        if (perf_writer_has_failed(writer))
            session_finish(session);
        if (shows_progress) {
            fputs("pmutop: ", stderr);
            print_totals(session, writer);
            fputs("; Ctrl-C ends it\033[K\r", stderr);
        }
    }
    fputs(shows_progress ? "\033[K" : "", stderr);
    return signal;
}

static void note_multiplexing(struct session *session)
{
    ARRAY_EACH(event, session->profile.events) {
        if (!event->never_ran && profile_running_share(event) < 1)
            notes_set(&session->notes, event->name,
                      "%s had a counter for %.0f%% of the time, and a recording is not scaled",
                      event->name, 100 * profile_running_share(event));
    }
}

static bool begin_file(struct perf_writer *writer, struct session *session, struct error *error)
{
    for (uint16_t id = 0; id < (uint16_t)session->profile.events.count; id++)
        perf_writer_add_event(writer, session->profile.events.items[id].name,
                              sampler_attr(session->sampler, id));
    return perf_writer_begin(writer, &session->catalog, error);
}

static bool finish_file(struct perf_writer *writer, struct session *session, struct error *error)
{
    wait_for_names(session);
    symbolizer_each_build_id(session->names.symbolizer, perf_writer_add_build_id, writer);
    for (uint16_t id = 0; id < (uint16_t)session->profile.events.count; id++) {
        const struct profile_event *event = &session->profile.events.items[id];
        perf_writer_add_totals(writer, id, event->lost,
                               (struct reading){event->unscaled_period, event->turns.enabled_ns,
                                                event->turns.running_ns});
    }
    return perf_writer_finish(writer, error);
}

static int record_session(const struct record_options *options, struct session *session,
                          struct perf_writer *writer, int signals)
{
    struct command *command = &session->target.command;
    struct error error;
    if (!begin_file(writer, session, &error))
        return print_error(&error);
    if (!session_start(session, &error)) {
        print_error(&error);
        return command->status >= 126 ? command->status : STATUS_FAILED;
    }
    if (!perf_writer_install(writer, &error))
        return print_error(&error);
    int signal =
        record_to_the_end(session, writer, signals, !options->quiet && isatty(STDERR_FILENO));
    bool ran_out = !signal && session->state != SESSION_TARGET_EXITED;
    bool written = finish_file(writer, session, &error);
    command_end(command, signal ? signal : SIGTERM);
    note_multiplexing(session);
    if (!options->quiet)
        print_notes(&session->notes);
    if (!written)
        return print_error(&error);
    if (!options->quiet) {
        AUTO_FREE char *path = text_escape(options->common.output, TEXT_PRINTABLE);
        fprintf(stderr, "pmutop: wrote %s: ", text_equal(path, "-") ? "the recording" : path);
        print_totals(session, writer);
        fputc('\n', stderr);
    }
    return ran_out ? STATUS_DONE : command->status;
}

static int run_record(struct options *options)
{
    const struct record_options *own = (const struct record_options *)options;
    struct error error;
    struct command_setup setup = command_default_setup(options->arguments);
    char path[PATH_MAX];
    const char *pattern = options->output ? options->output : "perf.data";
    if (!launcher_check_pattern(pattern, &error))
        return print_error(&error);
    launcher_expand(pattern, path, sizeof path);
    options->output = path;
    if (text_equal(options->output, "-") || text_equal(options->output, "/dev/stdout"))
        setup.streams[STDOUT_FILENO] = STDERR_FILENO;
    struct perf_writer *writer = perf_writer_create(options->output, options->words);
    struct session_request request = options_session_request(options, &setup);
    request.sources.purpose = own->without_cache ? PURPOSE_BUILD_IDS : PURPOSE_KEEP_FILES;
    request.sampling.batch_interval_ns = BATCH_NS;
    request.sampling.sink = perf_writer_sink(writer);

    AUTO_CLOSE int signals = catch_signals(false);
    struct session *session = session_open(&request, &error);
    int status = session ? record_session(own, session, writer, signals) : print_error(&error);
    session_close(session);
    perf_writer_destroy(writer);
    return status;
}

/* clang-format off */
static const struct option_group file_options = {"Output", (const struct option_row[]){
    {'o', "output", "FILE", option_set_text, offsetof(struct options, output),
        "the recording (perf.data); - is a pipe; %r rank, %h host, %p pid"},
    {'N', "no-buildid-cache", NULL, option_set_flag, offsetof(struct record_options, without_cache),
        "keep no copies of the sampled files in ~/.debug"},
    {'d', "data", NULL, option_set_flag, offsetof(struct options, sampling.details.addresses),
        "the addresses of data, from faults and from -e mem"},
    {0, "native", NULL, option_set_flag, offsetof(struct options, sources.native),
        "do not read Python's frames"},
    {'q', "quiet", NULL, option_set_flag, offsetof(struct record_options, quiet),
        "print nothing but errors"},
    {0, "latency", NULL, option_set_flag, offsetof(struct options, latency), NULL}, /* as perf */
    {0}}};
/* clang-format on */

const struct cli_command record_command = {
    .name = "record",
    .usage = "record [OPTIONS] [-- COMMAND...]",
    .summary = "Writes samples to perf.data, for `pmutop report` or perf",
    .examples = "  pmutop record -g -- ./app\n"
                "  pmutop record -p nginx --duration 10 -o nginx.data\n",
    .groups =
        (const struct option_group *const[]){&target_options, &event_options, &sampling_options,
                                             &memory_options, &file_options, &help_options, NULL},
    .options_size = sizeof(struct record_options),
    .launches = true,
    .run = run_record,
};
