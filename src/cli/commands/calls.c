/* pmutop calls: counts and times the calls of functions, or system calls. */
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "calls/call_tracer.h"
#include "cli/commands.h"
#include "cli/option_groups.h"
#include "event/tracing.h"
#include "perf/rights.h"
#include "report/calls.h"

enum { LOOK_MS = 30 };

struct calls_options {
    struct options common;
    char *functions;
    bool system_calls;
    double most_cost_pct;
};

struct calls_job {
    const struct calls_options *options;
    const struct format *format;
    struct output output;
    struct catalog catalog;
    struct plan counters;
    struct target target;
    struct call_tracer tracer;
    int signals;
};

static bool check_options(const struct calls_options *options, struct error *error)
{
    if (!options->functions && !options->system_calls) {
        error_set(error, true, 0, "nothing to measure");
        return fail_fix(error, "name functions with -f, or give --syscalls");
    }
    if (options->common.sampling.without_bpf)
        return fail_usage(error, "measuring calls needs BPF, which --no-bpf forbids");
    return !tracing_try() || tracing_explain("measuring calls", tracing_try(), error);
}

/* In the kernel, a hardware counter would count the probes themselves. */
static bool plan_counters(struct calls_job *job, struct error *error)
{
    const struct calls_options *options = job->options;
    if (!options->common.events || !options->common.has_events)
        return true;
    if (!plan_add(&job->counters, &job->catalog, options->common.events, error))
        return false;
    ARRAY_EACH(planned, job->counters.events) {
        if (!options->system_calls && event_is_hardware(&planned->event) &&
            !planned->event.modifiers.levels_given)
            event_restrict_to_user(&planned->event);
    }
    return plan_settle(&job->counters, true, error);
}

/* Returns the signal that ended it, or 0. */
static int measure_to_the_end(struct calls_job *job)
{
    uint64_t duration_ns = job->options->common.duration_ns;
    uint64_t end_ns = duration_ns ? job->tracer.began_ns + duration_ns : UINT64_MAX;
    int signal = 0;
    if (!duration_ns && !job->target.command.pid && isatty(STDERR_FILENO))
        fputs("pmutop: measuring; Ctrl-C ends it and prints the calls\n", stderr);
    while (!signal && clock_now_ns() < end_ns && !target_has_ended(&job->target)) {
        call_tracer_maintain(&job->tracer);
        if (poll(&(struct pollfd){job->signals, POLLIN, 0}, 1,
                 duration_ns ? MIN(clock_timeout_ms(end_ns), LOOK_MS) : LOOK_MS) > 0)
            signal = take_ending_signal(job->signals);
    }
    call_tracer_maintain(&job->tracer);
    return signal;
}

static void print_notes_and_remarks(const struct call_table *table)
{
    CLEANUP(notes_free) struct notes remarks = {0};
    ARRAY_EACH(row, table->rows) {
        if (row->has_weighty_remark && !row->is_taken_off)
            notes_set(&remarks, row->name, "%s: %s", row->name, row->remark);
    }
    print_notes(&table->notes);
    print_notes(&remarks);
}

static int measure(struct calls_job *job)
{
    const struct calls_options *options = job->options;
    struct command *command = &job->target.command;
    struct error error;
    CLEANUP(call_table_free) struct call_table table = {0};
    struct budget budget = budget_without_samples(options->common.sampling.memory_bytes);
    call_tracer_open(&job->tracer,
                     &(struct call_request){&job->target, &job->counters,
                                            options->most_cost_pct > 0 ? options->most_cost_pct
                                                                       : DEFAULT_MOST_COST_PCT,
                                            job->target.kind == TARGET_COMMAND, budget.call_bytes});
    if ((options->functions && !call_tracer_add_named(&job->tracer, options->functions, &error)) ||
        !call_tracer_set_system_calls(&job->tracer, options->system_calls, &error))
        return print_error(&error);
    call_tracer_start(&job->tracer);
    if (command->pid && !command_release(command, &error)) {
        print_error(&error);
        return command->status;
    }
    int signal = measure_to_the_end(job);
    call_tracer_read(&job->tracer, &table);
    bool has_own_status = command->pid && (command_has_ended(command) || signal);
    command_end(command, signal ? signal : SIGTERM);
    if (job->output.stream != stdout || !text_equal(job->format->name, "text"))
        print_notes_and_remarks(&table);
    CLEANUP(plain_table_free) struct plain_table rows = {0};
    calls_tabulate(&table, &rows);
    job->format->write_table(&rows, job->output.stream);
    if (!output_commit(&job->output, &error))
        return print_error(&error);
    return has_own_status ? command->status : STATUS_DONE;
}

static int run_calls(struct options *common)
{
    struct calls_job job = {(const struct calls_options *)common, .signals = catch_signals(false)};
    struct command_setup setup = command_default_setup(common->arguments);
    struct target_request request = common->target;
    struct error error;
    request.command = common->arguments ? &setup : NULL;
    if (!common->output || text_equal(common->output, "-"))
        setup.streams[STDOUT_FILENO] = STDERR_FILENO; /* the report must parse */
    rights_raise_limits();
    catalog_open(&job.catalog, "/sys");
    job.catalog.levels = common->levels;
    job.format = format_choose(SUBJECT_CALLS, common->format, common->output, &error);
    int status = job.format && check_options(job.options, &error) && plan_counters(&job, &error) &&
                         output_open(&job.output, common->output, &error) &&
                         target_open(&job.target, &request, &error)
                     ? measure(&job)
                     : print_error(&error);
    call_tracer_close(&job.tracer);
    target_close(&job.target);
    output_discard(&job.output);
    plan_free(&job.counters);
    catalog_close(&job.catalog);
    cleanup_descriptor(&job.signals);
    free(job.options->functions);
    return status;
}

#define AT(member) offsetof(struct calls_options, member)

/* clang-format off */
static const struct option_group call_options = {"Calls", (const struct option_row[]){
    {'f', "function", "NAME,...", option_add_to_list, AT(functions),
        "functions, by name, glob or FILE:NAME"},
    {0, "syscalls", NULL, option_set_flag, AT(system_calls), "system calls, with their errors"},
    {0, "max-overhead", "PERCENT", option_set_percent, AT(most_cost_pct),
        "take probes off if they cost more of the target's time (10)"},
    {0}}};

static const struct option_group output_options = {"Output", (const struct option_row[]){
    {0, "format", "FORMAT", option_set_text, AT(common.format), "text, json or csv"},
    {'o', "output", "FILE", option_set_text, AT(common.output), "write the report to a file"},
    {0}}};
/* clang-format on */

const struct cli_command calls_command = {
    .name = "calls",
    .usage = "calls [OPTIONS] -f NAME | --syscalls [-- COMMAND...]",
    .summary = "Counts and times the calls of functions, or system calls",
    .examples = "  pmutop calls -f parse_request -p nginx --duration 10\n"
                "  pmutop calls -f 'Cache::*,libc:malloc' -e cycles,page-faults -- ./app\n"
                "  pmutop calls --syscalls -- make\n",
    .groups =
        (const struct option_group *const[]){&call_options, &target_options, &event_options,
                                             &memory_options, &output_options, &help_options, NULL},
    .options_size = sizeof(struct calls_options),
    .launches = true,
    .run = run_calls,
};
