/* The options of `pmutop stat`. */
#include <fcntl.h>

#include "base/text.h"
#include "cli/commands/stat.h"
#include "report/counts/counts.h"

bool stat_check_options(const struct stat_options *options, struct error *error)
{
    if (options->interval_count && !options->interval_ms)
        return fail_usage(error, "--interval-count needs -I");
    if (options->interval_ms > INT32_MAX)
        return fail_usage(error, "the interval of -I is in milliseconds, up to %d", INT32_MAX);
    if (options->mpi &&
        (!options->common.arguments || options->interval_ms || options->repeats > 1))
        return fail_usage(error, "--mpi measures one whole run of a command, without -I or -r");
    const struct target_request *target = &options->common.target;
    if (target->without_children && !target->processes && options->split >= SPLIT_THREAD)
        return fail_usage(
            error, "without -p, --no-inherit does not go with --per-thread or --per-process");
    if (options->lists_runs &&
        (options->repeats <= 1 || options->separator || options->common.format))
        return fail_usage(error, "--table lists the runs of -r, in text");
    if (options->log && options->common.output)
        return fail_usage(error, "give -o or --log-fd, not both");
    if (options->repeats <= 1)
        return true;
    if (!options->common.arguments && !options->common.duration_ns)
        return fail_usage(error, "-r needs a command to repeat, or --duration");
    if (options->interval_ms)
        return fail_usage(error, "give -r or -I, not both");
    if (options->split == SPLIT_THREAD || options->split == SPLIT_PROCESS)
        return fail_usage(error, "-r cannot be split by thread or process: each run has others");
    return true;
}

static OPTION_SETTER(add_detail)
{
    OPTION_FIELD(size_t)++;
    return true;
}

/* The row's field is the split. */
static OPTION_SETTER(set_split)
{
    enum split *split = &((struct stat_options *)options)->split;
    if (*split && *split != row->field)
        return fail_usage(error, "give only one of -A and the options that start with --per");
    *split = (enum split)row->field;
    return true;
}

static OPTION_SETTER(set_json)
{
    options->format = PERF_JSON_FORMAT;
    return true;
}

static OPTION_SETTER(set_log)
{
    uint64_t number;
    FILE **log = &OPTION_FIELD(FILE *);
    int copy = text_to_unsigned(value, &number) && number <= INT32_MAX
                   ? fcntl((int)number, F_DUPFD_CLOEXEC, 0)
                   : -1;
    *log = copy < 0 ? NULL : fdopen(copy, "w");
    return *log || option_bad_value(row, value, "a descriptor that is open for writing", error);
}

#define AT(member) offsetof(struct stat_options, member)

/* clang-format off */
const struct option_group stat_run_options = {NULL, (const struct option_row[]){
    {'d', "detailed", NULL, add_detail, AT(detail), "cache events too; up to three times"},
    {0, "topdown", NULL, option_set_flag, AT(topdown), "where the pipeline's slots go"},
    {'I', "interval-print", "MS", option_set_count, AT(interval_ms), "report every MS milliseconds"},
    {0, "interval-count", "N", option_set_count, AT(interval_count), "stop after N intervals"},
    {'r', "repeat", "N", option_set_count, AT(repeats), "run N times; give the mean and spread"},
    {0, "summary", NULL, option_set_flag, AT(sums_intervals), "after the intervals, their sum"},
    {0, "table", NULL, option_set_flag, AT(lists_runs), "after the mean, each run's time"},
    {0, "pre", "COMMAND", option_set_text, AT(before), "a shell command before each run"},
    {0, "post", "COMMAND", option_set_text, AT(after), "and one after it"},
    {'D', "delay", "MS", option_set_delay, AT(delay_ns), "start to count MS milliseconds late"},
    {'n', "null", NULL, option_set_flag, AT(no_events), "no events, only the times"},
    {'S', "sync", NULL, option_set_flag, AT(syncs), NULL},
    {0, "timeout", "MS", option_set_delay, AT(common.duration_ns), NULL},
    {0, "mpi", NULL, option_set_flag, AT(mpi), "the command's MPI calls too; run it under mpirun"},
    {0}}};

const struct option_group stat_split_options = {"Split", (const struct option_row[]){
    {'A', "no-aggr", NULL, set_split, SPLIT_CPU, "by CPU"},
    {0, "per-core", NULL, set_split, SPLIT_CORE, "by core"},
    {0, "per-die", NULL, set_split, SPLIT_DIE, "by die"},
    {0, "per-socket", NULL, set_split, SPLIT_SOCKET, "by socket"},
    {0, "per-node", NULL, set_split, SPLIT_NODE, "by NUMA node"},
    {0, "per-thread", NULL, set_split, SPLIT_THREAD, "by thread"},
    {0, "per-process", NULL, set_split, SPLIT_PROCESS, "the tree of every process that ran"},
    {0}}};

const struct option_group stat_output_options = {"Output (standard error by default)",
    (const struct option_row[]){
    {0, "format", "FORMAT", option_set_text, AT(common.format), "text, json, csv or html"},
    {'x', "field-separator", "SEP", option_set_text, AT(separator), "the columns of perf stat -x"},
    {'o', "output", "FILE", option_set_text, AT(common.output), "a file (%r rank, %h host, %p pid), or -"},
    {'j', "json-output", NULL, set_json, 0, "the JSON lines of perf stat -j"},
    {0, "log-fd", "N", set_log, AT(log), "an open descriptor, in place of a file"},
    {0, "no-big-num", NULL, option_set_flag, AT(has_plain_numbers), "numbers without commas"},
    {0, "no-csv-summary", NULL, option_set_flag, AT(hides_summary_mark), NULL},
    {0, "quiet", NULL, option_set_flag, AT(quiet), NULL},
    {0, "append", NULL, option_set_flag, AT(append), "add to the file"},
    {0}}};
/* clang-format on */
