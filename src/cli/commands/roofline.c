/* pmutop roofline: the machine's roofs, and where a command stands under them. */
#include "report/roofline/roofline.h"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/option_groups.h"
#include "metric/planning.h"
#include "report/formats.h"
#include "stat/count_run.h"

enum { IDLE_MS = 300, EXIT_CHECK_MS = 10 };

struct roofline_options {
    struct options common;
    double flops, bytes;
};

static double measure_idle_gb_s(struct count_run *count_run)
{
    CLEANUP(counts_free) struct counts counts;
    CLEANUP(derived_close) struct derived derived;
    poll(NULL, 0, IDLE_MS);
    count_run_take(count_run, false, &counts);
    derived_open(&derived, &counts, (struct metric_choice){0});
    return derived_named(&derived, "dram_gb_s", counts.totals);
}

/* Returns the signal that asked us to end, or 0. */
static int await_command(struct command *command, int signals)
{
    AUTO_CLOSE int exit_watch = (int)syscall(SYS_pidfd_open, command->pid, 0);
    int ending = 0;
    while (!ending && !command_has_ended(command)) {
        struct pollfd watched[] = {{signals, POLLIN, 0}, {exit_watch, POLLIN, 0}};
        poll(watched, COUNT_OF(watched), EXIT_CHECK_MS);
        ending = watched[0].revents ? take_ending_signal(signals) : 0;
    }
    return ending;
}

static bool count_command(const struct options *options, const struct machine *machine,
                          struct counts *counts, double *idle_gb_s, struct error *error)
{
    struct command_setup setup = command_default_setup(options->arguments);
    AUTO_CLOSE int signals = catch_signals(false);
    CLEANUP(catalog_close) struct catalog catalog;
    CLEANUP(plan_free) struct plan plan = {0};
    CLEANUP(target_close) struct target target;
    CLEANUP(count_run_close) struct count_run count_run = {0};
    if (!options->output || text_equal(options->output, "-"))
        setup.streams[STDOUT_FILENO] = STDERR_FILENO; /* the report must parse */
    catalog_open(&catalog, "/sys");
    if (!target_open(&target, &(struct target_request){.command = &setup}, error) ||
        !plan_add_metrics(&plan, (struct event_source){&catalog, machine}, NULL,
                          "cpus_utilized,flop,memory", true, error))
        return false;
    plan_settle(&plan, false, error); /* with no counters there is still the time */
    plan_join_metrics(&plan, NULL);
    plan_fit_groups(&plan);
    if (!count_run_open(
            &count_run,
            &(struct count_run_request){.target = &target, .plan = &plan, .machine = machine},
            error))
        return false;
    count_run_start(&count_run);
    *idle_gb_s = measure_idle_gb_s(&count_run);
    if (!command_release(&target.command, error))
        return false;
    int ending = await_command(&target.command, signals);
    count_run_take(&count_run, true, counts);
    command_end(&target.command, ending ? ending : SIGTERM);
    counts->exit_status = target.command.status;
    if (target.command.status)
        notes_set(&counts->notes, "status", "the command ended with status %d",
                  target.command.status);
    return true;
}

static bool measure_roofs(struct roofline *roofline, const struct machine *machine,
                          struct error *error)
{
    const struct derived *derived = roofline->derived;
    double busy = derived ? derived_named(derived, "cpus_utilized", derived->counts->totals) : NAN;
    if (!roofs_measure(&roofline->roofs[0], machine, 1, error) ||
        !roofs_measure(&roofline->roofs[1], machine, MAX_CPUS, error))
        return false;
    size_t all = roofline->roofs[1].threads;
    size_t threads = busy < (double)all ? (size_t)fmax(ceil(busy - 0.2), 1) : all;
    roofline->held_against = threads == 1 ? 0 : threads == all ? 1 : 2;
    roofline->roofs_count = MAX(roofline->held_against, 1) + 1;
    return roofline->held_against < 2 ||
           roofs_measure(&roofline->roofs[2], machine, threads, error);
}

static int run_roofline(struct options *options)
{
    const struct roofline_options *own = (const struct roofline_options *)options;
    struct roofline roofline = {.given_flops = own->flops, .given_bytes = own->bytes};
    const struct format *format;
    struct error error;
    CLEANUP(machine_free) struct machine machine;
    CLEANUP(output_discard) struct output output = {0};
    CLEANUP(counts_free) struct counts counts = {0};
    CLEANUP(derived_close) struct derived derived = {0};
    machine_load(&machine, "/sys");
    if (!options->arguments && own->flops + own->bytes > 0) {
        error_set(&error, true, 0, "--flops and --bytes need a command to time");
        return print_error(&error);
    }
    if (!(format = format_choose(SUBJECT_ROOFLINE, options->format, options->output, &error)) ||
        !output_open(&output, options->output, &error) ||
        (options->arguments &&
         !count_command(options, &machine, &counts, &roofline.idle_gb_s, &error)))
        return print_error(&error);
    if (options->arguments) {
        derived_open(&derived, &counts, (struct metric_choice){0});
        roofline.derived = &derived;
    }
    if (!measure_roofs(&roofline, &machine, &error))
        return print_error(&error);
    format->write_roofline(&roofline, output.stream);
    return output_commit(&output, &error) ? STATUS_DONE : print_error(&error);
}

static OPTION_SETTER(set_amount)
{
    char *end;
    double amount = strtod(value, &end);
    OPTION_FIELD(double) = amount;
    return (!*end && amount >= 1 && isfinite(amount)) ||
           option_bad_value(row, value, "a number such as 2.5e9", error);
}

#define AT(member) offsetof(struct roofline_options, member)

/* clang-format off */
static const struct option_group own_options = {"Options", (const struct option_row[]){
    {0, "flops", "N", set_amount, AT(flops), "the command's FLOPs, in place of a count"},
    {0, "bytes", "N", set_amount, AT(bytes), "its traffic with DRAM, in place of a count"},
    {0, "format", "FORMAT", option_set_text, AT(common.format), "text, json, svg or html"},
    {'o', "output", "FILE", option_set_text, AT(common.output), "write the report to a file"},
    {0}}};
/* clang-format on */

const struct cli_command roofline_command = {
    .name = "roofline",
    .usage = "roofline [OPTIONS] [-- COMMAND...]",
    .summary = "Tells whether a command is memory bound or compute bound",
    .examples = "  pmutop roofline                 this machine's roofs alone\n"
                "  pmutop roofline -o roof.svg -- ./solver\n"
                "  pmutop roofline --flops 2e10 --bytes 2.4e11 -- ./stream\n",
    .groups = (const struct option_group *const[]){&own_options, &help_options, NULL},
    .options_size = sizeof(struct roofline_options),
    .launches = true,
    .run = run_roofline,
};
