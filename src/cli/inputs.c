#include "cli/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/text_options.h"
#include "event/records/records.h"
#include "perf/rights.h"
#include "perfdata/header.h"
#include "report/recording/facts.h"
#include "session/replay.h"

/* A recording is over, so its profile need not stay small as a live one must. */
#define DEFAULT_PROFILE_BYTES ((size_t)2048 * 1024 * 1024)
#define DEFAULT_HISTOGRAM_BYTES ((size_t)64 * 1024 * 1024)

static OPTION_SETTER(add_input)
{
    struct input_options *own = (struct input_options *)options;
    if (own->path_count == MOST_INPUT_FLAGS)
        return fail_usage(error, "give -i once, and the other files after it");
    own->paths[own->path_count++] = value;
    return true;
}

static OPTION_SETTER(set_cpus)
{
    struct input_options *own = (struct input_options *)options;
    options->query.selection.filters.cpus = &own->cpus;
    return cpus_parse(&own->cpus, value) ||
           option_bad_value(row, value, "a list such as 0-3,8", error);
}

static OPTION_SETTER(set_times)
{
    return time_spec_parse(&((struct input_options *)options)->times, value) ||
           option_bad_value(row, value, "START,END in seconds, or a share such as 10%-20% or 10%/2",
                            error);
}

static OPTION_SETTER(set_existing_path)
{
    OPTION_FIELD(const char *) = value;
    return access(value, R_OK) == 0 ||
           option_bad_value(row, value, "a path that can be read", error);
}

static OPTION_SETTER(set_graph)
{
    struct call_graph *graph = &options->text.graph;
    AUTO_FREE char *copy = value ? memory_copy_string(value) : NULL;
    size_t numbers = 0;
    graph->style = GRAPH_TREE;
    graph->order = row->letter == 'G' ? FROM_CALLERS : graph->order;
    for (char *rest = copy, *word; (word = strsep(&rest, ","));)
        if (!text_options_take_graph_word(options, word, &numbers))
            return option_bad_value(row, value,
                                    "graph, fractal, flat, folded or none; a least percentage; "
                                    "caller or callee; percent, period or count",
                                    error);
    return true;
}

static OPTION_SETTER(show_threads)
{
    options->has_grouping = options->text.shows_period = true;
    return grouping_parse(&options->query.grouping, "pid,tid", error);
}

#define FILTER(name) offsetof(struct options, query.selection.filters.name)

/* clang-format off */
const struct option_group input_options = {"Input", (const struct option_row[]){
    {'i', "input", "FILE...", add_input, 0, "the files, which add up (perf.data); - is a pipe"},
    {0}}};

const struct option_group task_options = {NULL, (const struct option_row[]){
    {0, "pid", "PID,...", option_set_text, FILTER(processes), "only these processes"},
    {0, "tid", "TID,...", option_set_text, FILTER(threads), "only these threads"},
    {0}}};

const struct option_group sample_options = {NULL, (const struct option_row[]){
    {'C', "cpu", "LIST", set_cpus, 0, "only these CPUs"},
    {0, "time", "START,END", set_times, 0, "only this time, in seconds or as in 10%-20%"},
    /* perf report's spellings. */
    {'c', "comm", "NAME,...", option_set_names, FILTER(comms), NULL},
    {'d', "dso", "NAME,...", option_set_names, FILTER(objects), NULL},
    {'S', "symbol", "NAME,...", option_set_names, FILTER(symbols), NULL},
    {'q', "quiet", NULL, option_set_flag, offsetof(struct options, text.is_quiet), NULL},
    {0}}};

#define SYMFS_OPTION {0, "symfs", "FOLDER", set_existing_path, \
    offsetof(struct options, sources.symfs), "stands for the recorded machine's root"}

const struct option_group symfs_options = {NULL, (const struct option_row[]){SYMFS_OPTION, {0}}};

const struct option_group symbol_options = {NULL, (const struct option_row[]){
    SYMFS_OPTION,
    {0, "kallsyms", "FILE", set_existing_path, offsetof(struct options, sources.kallsyms),
        "a copy of its /proc/kallsyms"},
    {0}}};

const struct option_group graph_options = {NULL, (const struct option_row[]){
    {'g', "call-graph", "[SHAPE]", set_graph, 0,
        "stacks below each row: graph, fractal, flat, folded or none,\n"
        "a least percentage, and caller or callee, as in graph,0.5,caller"},
    {'G', "inverted", NULL, set_graph, 0, NULL},
    {'F', "fields", "FIELD,...", option_set_fields, 0, NULL},
    {'T', "threads", NULL, show_threads, 0, NULL},
    {0}}};

const struct option_group header_options = {NULL, (const struct option_row[]){
    {0, "header", NULL, option_set_flag, offsetof(struct input_options, header),
        "first the machine, the command line and the events"},
    {0, "header-only", NULL, option_set_flag, offsetof(struct input_options, header_only),
        "those alone"},
    {0}}};
/* clang-format on */

static void let_pass(int signal)
{
    (void)signal;
}

static bool open_one(struct inputs *inputs, const char *path, struct error *error)
{
    /* Ctrl-C reaches the writer of a pipe too, which then finishes. A second one ends us. */
    struct sigaction once = {.sa_handler = let_pass, .sa_flags = (int)(SA_RESTART | SA_RESETHAND)};
    struct sigaction before;
    sigaction(SIGINT, &once, &before);
    ARRAY_PUSH(inputs->files, (struct input_file){.file = -1});
    bool opened = input_file_open(&ARRAY_LAST(inputs->files), path, error);
    sigaction(SIGINT, &before, NULL);
    return opened;
}

bool input_is_spared(const struct input_file *input, const char *output, struct error *error)
{
    struct stat written;
    struct stat read;
    return !output || stat(output, &written) != 0 || fstat(input->file, &read) != 0 ||
           read.st_dev != written.st_dev || read.st_ino != written.st_ino ||
           fail_usage(error, "the report would replace its own input, %s", input->name);
}

const char *input_path(const struct input_options *options, size_t index)
{
    char *const *words = options->common.arguments;
    if (index < options->path_count)
        return options->paths[index];
    return words ? words[index - options->path_count] : NULL;
}

/* A script's standard input is often a pipe that is meant for something else, so nothing is taken
 * from it, and a silent one is not waited for. */
static bool pipe_brings_recording(void)
{
    enum { PATIENCE_MS = 500 };
    char start[8];
    int ends[2];
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, PATIENCE_MS) != 1 ||
        pipe2(ends, O_CLOEXEC) != 0)
        return false;
    bool brings = tee(STDIN_FILENO, ends[1], sizeof start, SPLICE_F_NONBLOCK) == sizeof start &&
                  read(ends[0], start, sizeof start) == sizeof start &&
                  perf_header_is_recording(start, sizeof start);
    close(ends[0]);
    close(ends[1]);
    return brings;
}

static bool open_default(struct inputs *inputs, struct error *error)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) &&
        (access("perf.data", F_OK) != 0 || pipe_brings_recording()))
        return open_one(inputs, "-", error);
    if (open_one(inputs, "perf.data", error))
        return true;
    return error->code == ENOENT ? fail_fix(error, "`pmutop record` makes it; -i names another")
                                 : false;
}

bool inputs_open(struct inputs *inputs, const struct input_options *options, struct error *error)
{
    rights_raise_limits();
    for (size_t i = 0; input_path(options, i); i++)
        if (!open_one(inputs, input_path(options, i), error))
            return false;
    if (!inputs->files.count && !open_default(inputs, error))
        return false;
    ARRAY_EACH(input, inputs->files) {
        if (!input_is_spared(input, options->common.output, error))
            return false;
    }
    return true;
}

bool inputs_open_one(struct inputs *inputs, const struct input_options *options,
                     struct error *error)
{
    if (input_path(options, 0) && input_path(options, 1))
        return fail_usage(error, "this reads one recording, and '%s' is a second",
                          input_path(options, 1));
    return inputs_open(inputs, options, error);
}

bool inputs_print_facts(const struct inputs *inputs, const struct input_options *options,
                        struct error *error)
{
    bool header = options->header || options->header_only;
    for (size_t i = 0; (header || options->statistics) && i < inputs->files.count; i++) {
        CLEANUP(inventory_free) struct inventory inventory;
        if (!inventory_take(&inventory, &inputs->files.items[i], error))
            return false;
        if (header)
            write_recording_header(&inventory, stdout);
        if (options->statistics)
            write_recording_statistics(&inventory, stdout);
    }
    return fflush(stdout) == 0 || errno == EPIPE ||
           fail_system(error, "cannot write to standard output");
}

void inputs_close(struct inputs *inputs)
{
    ARRAY_EACH(file, inputs->files)
        input_file_close(file);
    ARRAY_FREE(inputs->files);
}

bool input_holds_counts(const struct input_file *input)
{
    unsigned char first;
    return pread(input->file, &first, 1, 0) == 1 && counts_may_start_with(first);
}

bool input_read_counts(const struct input_file *input, struct counts_list *list,
                       struct error *error)
{
    if (input_file_is_recording(input))
        return fail_usage(error, "%s is a recording, which cannot be shown with saved counts",
                          input->name);
    AUTO_FCLOSE FILE *in = fdopen(fcntl(input->file, F_DUPFD_CLOEXEC, 0), "r");
    if (!in || fseek(in, 0, SEEK_SET) != 0)
        return fail_system(error, "cannot read %s", input->name);
    return counts_read(in, input->name, list, error);
}

enum reading_purpose inputs_purpose(const struct format *format, const struct options *options)
{
    if (!format || format->profile.holds_all)
        return FOR_SCREEN;
    if (format->write_for_compiler)
        return FOR_COMPILER;
    if (format->profile.shows_time)
        return FOR_TIMELINE;
    return format->profile.needs_stacks || options->children != CHILDREN_OFF ||
                   options->text.graph.style != GRAPH_NONE
               ? FOR_TOTALS
               : FOR_OWN_SHARES;
}

struct session *inputs_create_session(const struct input_options *options,
                                      enum reading_purpose purpose, struct error *error)
{
    const struct options *common = &options->common;
    struct symbol_sources sources = common->sources;
    sources.recorded = true;
    sources.budget = budget_for_recordings(common->sampling.memory_bytes);
    if (!common->has_memory_budget) {
        sources.budget.profile_bytes = DEFAULT_PROFILE_BYTES;
        sources.budget.timeline_bytes = DEFAULT_PROFILE_BYTES / 4;
        sources.budget.histogram_bytes = DEFAULT_HISTOGRAM_BYTES;
    }
    struct session *session = session_create(&sources, error);
    if (!session)
        return NULL;
    session->details = common->sampling.details;
    session->needs_cpus = session->details.cpu || common->query.selection.filters.cpus;
    session->details.cpu = session->needs_cpus || purpose == FOR_SCREEN;
    session->needs_addresses = session->details.addresses;
    session->needs_branches = session->details.branches;
    session->details.addresses |= purpose == FOR_SCREEN;
    session->details.branches |= purpose == FOR_SCREEN || purpose == FOR_COMPILER;
    session->needs_offsets = purpose == FOR_COMPILER;
    session->details.without_stacks = purpose <= FOR_OWN_SHARES;
    session->times = options->times;
    session->profile.by_wall_time = common->latency;
    if (purpose >= FOR_TIMELINE)
        session->profile.timeline.budget_bytes = sources.budget.timeline_bytes;
    return session;
}

bool inputs_check_cpus(const struct input_options *options, const struct session *session,
                       struct error *error)
{
    bool has_cpus = false;
    ARRAY_EACH(event, session->profile.events)
        has_cpus |= (event->sample_type & PERF_SAMPLE_CPU) != 0;
    if (has_cpus || !options->common.query.selection.filters.cpus)
        return true;
    error_set(error, false, EINVAL, "these samples do not have the CPU that -C chooses by");
    return fail_fix(error, "record with --sample-cpu");
}

void inputs_finish_session(struct session *session, enum reading_purpose purpose)
{
    /* perf's event for mappings and names needs no tab. */
    ARRAY_EACH(event, session->profile.events) {
        if (purpose == FOR_SCREEN && !event->total.samples &&
            (text_starts_with(event->name, "dummy") || event_name_is_helper(event->name)) &&
            profile_event_ids(&session->profile, NULL, 0) > 1)
            event->dropped = true;
    }
}

struct session *inputs_read_recordings(const struct input_file *files, size_t count,
                                       const struct input_options *options,
                                       enum reading_purpose purpose, struct error *error)
{
    struct session *session = inputs_create_session(options, purpose, error);
    if (!session)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        if (!session_replay(session, &files[i], error)) {
            session_close(session);
            return NULL;
        }
    }
    return session;
}
