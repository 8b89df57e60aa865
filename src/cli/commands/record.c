/* pmutop record: samples a target into perf.data. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <strings.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/commands/record_files.h"
#include "cli/option_groups.h"
#include "cli/perf_options.h"
#include "cli/show.h"
#include "symbolize/jit/jit.h"
#include "tasks/launcher.h"

struct record_options {
    struct options common;
    struct file_policy files;
    bool quiet, without_cache, switches, counts_threads, is_dry;
    uint64_t delay_ns, compression_level;
    size_t most_bytes;
};

static void print_totals(const struct record_files *files)
{
    const struct session *session = files->session;
    uint64_t samples = 0;
    uint64_t lost = 0;
    ARRAY_EACH(event, session->profile.events) {
        samples += event->total.samples;
        lost += event->lost;
    }
    fprintf(stderr, "%s samples, %s lost, %sB, %.1f s", text_grouped(samples).text,
            text_grouped(lost).text, text_compact((double)record_files_bytes(files)).text,
            seconds_from_ns(session->profile.end_ns - session->profile.begin_ns));
}

static void print_written(const struct record_files *files, const char *after)
{
    AUTO_FREE char *path = text_escape(
        files->finished.count ? ARRAY_LAST(files->finished) : files->path, TEXT_PRINTABLE);
    fprintf(stderr, "pmutop: wrote %s%s", text_equal(path, "-") ? "the recording" : path, after);
}

/* Returns the signal that ended it, or 0. */
static int record_to_the_end(const struct record_options *options, struct record_files *files,
                             int signals)
{
    struct session *session = files->session;
    bool shows_progress = !options->quiet && isatty(STDERR_FILENO);
    int signal = 0;
    while (session->state == SESSION_SAMPLING) {
        signal = sample_until(session, signals, 0);
        bool is_full = options->most_bytes && record_files_bytes(files) >= options->most_bytes;
        if (record_files_switch_if_due(files, signal == SIGUSR2 && options->files.switches) &&
            !options->quiet)
            print_written(files, shows_progress ? "\033[K\n" : "\n");
        if (is_full)
            notes_set(&session->notes, "size", "the recording ended as it reached --max-size");
        if (is_full || files->has_failed || perf_writer_has_failed(files->writer))
            session_finish(session);
        if (shows_progress) {
            fputs("pmutop: ", stderr);
            print_totals(files);
            fputs("; Ctrl-C ends it\033[K\r", stderr);
        }
    }
    fputs(shows_progress ? "\033[K" : "", stderr);
    return signal == SIGUSR2 ? 0 : signal;
}

static void note_multiplexing(struct session *session)
{
    ARRAY_EACH(event, session->profile.events) {
        if (!event->never_ran && profile_running_share(event) < 1)
            notes_set(&session->notes, event->name,
                      "%s had a counter for %.0f%% of the time, which `pmutop report` scales for, "
                      "and perf does not",
                      event->name, 100 * profile_running_share(event));
    }
}

/* A report cannot tell any more which runtime made the code. */
static void note_missing_map(struct session *session)
{
    const struct module *last = NULL;
    ARRAY_EACH(location, session->profile.store.locations) {
        const struct module *module = location->key.module;
        if (!module || module == last || module->identity.kind != MODULE_JIT)
            continue;
        last = module;
        const char *problem = symbolizer_find(module)->problem;
        if (problem && !jit_stamp(&session->names.sources, module)) {
            notes_set(&session->notes, "map", "%s", problem);
            return;
        }
    }
}

static int record_session(const struct record_options *options, struct session *session,
                          struct record_files *files, int signals)
{
    struct command *command = &session->target.command;
    struct error error;
    if (!record_files_begin(files, session, &error))
        return print_error(&error);
    if (options->delay_ns)
        perf_writer_sink(files->writer)->from_ns = clock_now_ns() + options->delay_ns;
    if (options->counts_threads)
        notes_set(
            &session->notes, "threads",
            "a thread's count is the sum of its samples' periods: `pmutop report -T` prints them");
    if (!session_start(session, &error)) {
        print_error(&error);
        return command->status >= 126 ? command->status : STATUS_FAILED;
    }
    if (!record_files_install(files, &error))
        return print_error(&error);
    int signal = record_to_the_end(options, files, signals);
    bool ran_out = !signal && session->state != SESSION_TARGET_EXITED;
    bool written = record_files_finish(files, &error);
    command_end(command, signal ? signal : SIGTERM);
    note_multiplexing(session);
    note_missing_map(session);
    if (!options->quiet)
        print_notes(&session->notes);
    if (!written)
        return print_error(&error);
    if (!options->quiet) {
        print_written(files, files->earlier_bytes ? "; in all files " : ": ");
        print_totals(files);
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
    CLEANUP(record_files_close)
    struct record_files files = {
        own->files, path,
        .writer = perf_writer_create(path, options->words, (int)own->compression_level)};
    struct session_request request = options_session_request(options, &setup);
    request.sources.purpose =
        own->without_cache || own->files.without_build_ids ? PURPOSE_BUILD_IDS : PURPOSE_KEEP_FILES;
    request.sampling.batch_interval_ns = RECORD_BATCH_NS;
    request.sampling.sink = perf_writer_sink(files.writer);
    request.sampling.sink->wants_switches = own->switches;

    AUTO_CLOSE int signals = catch_signals(false);
    catch_one_more_signal(signals, SIGUSR2);
    struct session *session = session_open(&request, &error);
    int status = !session      ? print_error(&error)
                 : own->is_dry ? STATUS_DONE
                               : record_session(own, session, &files, signals);
    session_close(session);
    return status;
}

static OPTION_SETTER(set_compression)
{
    enum { HIGHEST_LEVEL = 22 };
    uint64_t *level = &OPTION_FIELD(uint64_t);
    return (text_to_unsigned(value ? value : "1", level) && *level <= HIGHEST_LEVEL) ||
           option_bad_value(row, value, "a level from 1 to 22", error);
}

static OPTION_SETTER(set_switching)
{
    static const char units[] = "smhd";
    static const uint64_t seconds[] = {1, 60, 3600, 86400};
    struct file_policy *policy = &((struct record_options *)options)->files;
    AUTO_FREE char *copy = value ? memory_copy_string(value) : NULL;
    policy->switches = policy->has_times = true;
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        char *unit;
        size_t bytes;
        uint64_t number = strtoull(word, &unit, 10);
        if (*unit && !unit[1] && strchr(units, *unit) && number && number < 100000)
            policy->switch_ns = number * seconds[strchr(units, *unit) - units] * NS_PER_S;
        else if (*unit && option_read_size(word, 1, &bytes))
            policy->switch_bytes = bytes;
        else if (!text_equal(word, "signal"))
            return option_bad_value(row, value, "signal, a time such as 30s, or a size such as 1G",
                                    error);
    }
    return true;
}

static OPTION_SETTER(set_size)
{
    return option_read_size(value, 1, &OPTION_FIELD(size_t)) ||
           option_bad_value(row, value, "a size such as 100M", error);
}

static OPTION_SETTER(check_clock)
{
    (void)options;
    return strcasecmp(value, "CLOCK_MONOTONIC") == 0 || strcasecmp(value, "monotonic") == 0 ||
           text_list_has("mono,1", value) ||
           option_bad_value(row, value, "mono, the clock that every recording has", error);
}

#define AT(member) offsetof(struct record_options, member)

/* clang-format off */
static const struct option_group file_options = {"Output", (const struct option_row[]){
    {'o', "output", "FILE", option_set_text, offsetof(struct options, output),
        "the recording (perf.data); - is a pipe; %r rank, %h host, %p pid"},
    {'N', "no-buildid-cache", NULL, option_set_flag, offsetof(struct record_options, without_cache),
        "keep no copies of the sampled files in ~/.debug"},
    {'d', "data", NULL, option_set_flag, offsetof(struct options, sampling.details.addresses),
        "the addresses of data, from faults and from -e mem"},
    {0, "native", NULL, option_set_flag, offsetof(struct options, sources.native),
        "do not read the frames of runtimes"},
    {'q', "quiet", NULL, option_set_flag, offsetof(struct record_options, quiet),
        "print nothing but errors"},
    {0, "latency", NULL, option_set_flag, offsetof(struct options, latency), NULL}, /* as perf */
    {'D', "delay", "MS", option_set_delay, AT(delay_ns), "leave out the first MS milliseconds"},
    {'z', "compression-level", "[=N]", set_compression, AT(compression_level),
        "compress with zstd (1)"},
    {0, "switch-output", "[=WHEN]", set_switching, 0,
        "a new file at SIGUSR2, and after a time (30s, 5m, 1h) or size (1G)"},
    {0, "switch-max-files", "N", option_set_count, AT(files.most_files), "keep only the last N"},
    {0, "timestamp-filename", NULL, option_set_flag, AT(files.has_times),
        "add the time to the file's name"},
    {0, "max-size", "SIZE", set_size, AT(most_bytes), "stop when so much is written"},
    {0, "switch-events", NULL, option_set_flag, AT(switches), "each context switch too, for perf"},
    {'B', "no-buildid", NULL, option_set_flag, AT(files.without_build_ids), "store no build ids"},
    {'s', "stat", NULL, option_set_flag, AT(counts_threads), NULL},
    {'k', "clockid", "CLOCK", check_clock, 0, NULL},
    {0, "dry-run", NULL, option_set_flag, AT(is_dry), NULL},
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
                                             &memory_options, &file_options, &perf_record_options,
                                             &perf_sampling_options, &help_options, NULL},
    .options_size = sizeof(struct record_options),
    .launches = true,
    .run = run_record,
};
