/* pmutop stat: counts events for a target, once, at intervals, or over several runs. */
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "calls/uprobe.h"
#include "cli/commands.h"
#include "cli/commands/stat.h"
#include "cli/counts_output.h"
#include "cli/option_groups.h"
#include "cli/perf_options.h"
#include "metric/planning.h"
#include "mpi/watch.h"
#include "perf/rights.h"
#include "stat/count_run.h"
#include "tasks/launcher.h"

#define EXIT_CHECK_NS (20 * NS_PER_MS)

struct stat_job {
    struct stat_options *options;
    struct command_setup command;
    struct catalog catalog;
    struct machine machine;
    struct plan plan;
    struct counts_output output;
    struct mpi_watch mpi;
    struct count_timeline intervals; /* for --summary */
    ARRAY(double) run_seconds;
    char path[PATH_MAX]; /* of -o, with the rank in it */
    bool planned;
    int signals;
    int ending_signal;
    int failure_status; /* of a command that could not be run */
};

static bool open_target(struct stat_job *job, struct target *target, struct error *error)
{
    struct target_request request = job->options->common.target;
    request.command = job->options->common.arguments ? &job->command : NULL;
    request.all |= request.cpus != NULL; /* as in perf, a command beside -C only sets the time */
    request.without_new_threads = request.without_children; /* as in perf */
    if (!target_open(target, &request, error))
        return false;
    if (target->by_default && !rights_probe().everyone)
        target_become_own_processes(target);
    if (job->planned)
        return true;
    job->planned = true;
    if (!plan_settle(&job->plan, target->kind == TARGET_SYSTEM || target->kind == TARGET_CGROUPS,
                     error))
        return false;
    plan_join_metrics(&job->plan, &job->options->common.config.metrics);
    plan_fit_groups(&job->plan);
    return true;
}

static uint64_t earlier(uint64_t one_ns, uint64_t other_ns)
{
    return one_ns && other_ns ? MIN(one_ns, other_ns) : one_ns + other_ns;
}

/* False once nothing more can be written. */
static bool write_counts(struct stat_job *job, const struct counts *counts)
{
    if (job->options->sums_intervals && !isnan(counts->time_s))
        count_timeline_add(&job->intervals, counts);
    return job->options->quiet || counts_output_write(&job->output, counts);
}

/* False if the run should end. */
static bool write_interval(struct stat_job *job, struct count_run *count_run, uint64_t number)
{
    CLEANUP(counts_free) struct counts counts;
    count_run_take(count_run, false, &counts);
    return write_counts(job, &counts) && number != job->options->interval_count;
}

/* Waiting for a command that is traced would take its stops from the tracer. */
static bool has_ended(struct target *target, int exit_watch)
{
    return (target->kind != TARGET_COMMAND || exit_watch < 0) && target_has_ended(target);
}

/* Returns whether there is a last stretch to report. */
static bool count_to_the_end(struct stat_job *job, struct target *target,
                             struct count_run *count_run)
{
    CLEANUP(uprobe_keepers_free) struct uprobe_keepers keepers = {0};
    pid_t pid = target->command.pid;
    AUTO_CLOSE int exit_watch = pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    uint64_t interval_ns = job->options->interval_ms * NS_PER_MS;
    uint64_t duration_ns = job->options->common.duration_ns;
    uint64_t end_ns = duration_ns ? count_run->began_ns + duration_ns : 0;
    uint64_t due_ns = interval_ns ? count_run->began_ns + interval_ns : 0;
    uint64_t period_ns = count_run_period_ns(count_run);
    if (target->kind == TARGET_COMMAND ? exit_watch < 0
                                       : target->roots.count || (pid && exit_watch < 0))
        period_ns = earlier(period_ns, EXIT_CHECK_NS);
    for (uint64_t intervals = 0, polled_ns = count_run->began_ns; !has_ended(target, exit_watch);) {
        struct pollfd watched[] = {{job->signals, POLLIN, 0}, {exit_watch, POLLIN, 0}};
        uint64_t wake_ns =
            earlier(earlier(end_ns, due_ns), period_ns ? clock_now_ns() + period_ns : 0);
        wake_ns = earlier(wake_ns, uprobes_keep(&keepers, &job->catalog, target));
        poll(watched, COUNT_OF(watched), clock_timeout_ms(wake_ns));
        uint64_t now_ns = clock_now_ns();
        job->ending_signal = watched[0].revents ? take_ending_signal(job->signals) : 0;
        if (job->ending_signal || watched[1].revents || (end_ns && now_ns >= end_ns))
            break;
        if (due_ns && now_ns >= due_ns) {
            if (!write_interval(job, count_run, ++intervals))
                return false;
            due_ns += ((now_ns - due_ns) / interval_ns + 1) * interval_ns;
        } else if (count_run_period_ns(count_run) &&
                   now_ns >= polled_ns + count_run_period_ns(count_run)) {
            count_run_poll(count_run);
            polled_ns = now_ns;
        }
    }
    return true;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void add_usage(const struct target *target, struct counts *counts)
{
    if (target->kind == TARGET_COMMAND) {
        counts->user_s = seconds_of(target->command.usage.ru_utime);
        counts->system_s = seconds_of(target->command.usage.ru_stime);
        counts->peak_memory_bytes = 1024 * (double)target->command.usage.ru_maxrss;
        return;
    }
    ARRAY_EACH(root, target->roots) {
        char status[4096];
        file_read(status, sizeof status, "/proc/%d/status", root->id);
        const char *line = strstr(status, "\nVmHWM:");
        if (line)
            counts->peak_memory_bytes =
                fmax(counts->peak_memory_bytes, 1024 * strtod(line + strlen("\nVmHWM:"), NULL));
    }
}

/* False if it ends early, with the command or at a signal. */
static bool wait_out_delay(struct stat_job *job, const struct target *target)
{
    pid_t pid = target->command.pid;
    AUTO_CLOSE int exit_watch = pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    struct pollfd watched[] = {{job->signals, POLLIN, 0}, {exit_watch, POLLIN, 0}};
    return poll(watched, COUNT_OF(watched), (int)(job->options->delay_ns / NS_PER_MS)) == 0;
}

static void mark_as_not_counted(struct counts *counts)
{
    for (size_t i = 0; counts->totals && i < counts->events.count; i++)
        counts->totals[i] = (struct count){NAN, 100, .spread_pct = NAN};
    notes_set(&counts->notes, "delay", "the run ended before the delay of -D did");
}

/* Leaves the counts without totals if the intervals have told everything. */
static bool count_once(struct stat_job *job, struct counts *counts, struct error *error)
{
    const struct stat_options *options = job->options;
    CLEANUP(target_close) struct target target;
    CLEANUP(count_run_close) struct count_run count_run = {0};
    struct count_run_request request = {
        &target,
        &job->plan,
        &job->machine,
        options->split,
        budget_without_samples(options->common.sampling.memory_bytes).counting_bytes,
        options->common.sampling.without_bpf,
        options->interval_ms > 0,
        options->delay_ns > 0,
        options->common.duration_ns > 0};
    if (!open_target(job, &target, error) || !count_run_open(&count_run, &request, error))
        return false;
    if (options->topdown_note)
        notes_set(&count_run.notes, "topdown", "%s", options->topdown_note);
    if (!target.command.pid && !options->common.duration_ns && !options->interval_ms &&
        isatty(STDERR_FILENO))
        fputs("pmutop: counting; Ctrl-C ends it and prints the counts\n", stderr);
    if (!options->delay_ns)
        count_run_start(&count_run);
    if (target.command.pid && !command_release(&target.command, error)) {
        job->failure_status = target.command.status;
        return false;
    }
    bool has_begun = !options->delay_ns || wait_out_delay(job, &target);
    if (options->delay_ns)
        count_run_start(&count_run);
    if (count_to_the_end(job, &target, &count_run))
        count_run_take(&count_run, true, counts);
    if (!has_begun)
        mark_as_not_counted(counts);
    /* A command that we end because the time is up has not failed. */
    bool own_status =
        target.command.pid && (command_has_ended(&target.command) || job->ending_signal);
    command_end(&target.command, job->ending_signal ? job->ending_signal : SIGTERM);
    counts->exit_status = own_status ? (double)target.command.status : NAN;
    add_usage(&target, counts);
    counts_fill_times(counts);
    count_run_note_unwatched(&count_run, counts);
    notes_add_new(&counts->notes, &job->catalog.notes);
    return true;
}

static bool run_aside(const struct stat_job *job, const char *line, struct error *error)
{
    struct command command = {0};
    struct command_setup setup = job->command;
    if (!line)
        return true;
    setup.argv = (char *const[]){"/bin/sh", "-c", (char *)line, NULL};
    bool started = command_fork(&command, &setup, error) && command_release(&command, error);
    while (started && !command_has_ended(&command) &&
           poll(&(struct pollfd){job->signals, POLLIN, 0}, 1, EXIT_CHECK_NS / NS_PER_MS) <= 0)
        continue;
    command_end(&command, SIGTERM);
    return started &&
           (!command.status || fail(error, 0, "'%s' ended with status %d", line, command.status));
}

static bool run_once(struct stat_job *job, struct counts *counts, struct error *error)
{
    counts_init(counts);
    if (!run_aside(job, job->options->before, error))
        return false;
    if (job->options->syncs)
        sync();
    if (!count_once(job, counts, error))
        return false;
    ARRAY_PUSH(job->run_seconds, counts->elapsed_s);
    if (!job->ending_signal && !run_aside(job, job->options->after, error))
        notes_set(&counts->notes, "post", "%s", error->cause);
    return true;
}

static void write_afterword(struct stat_job *job, const struct counts *mean)
{
    FILE *out = job->output.output.stream;
    if (job->intervals.points.count && !job->output.format->counts.is_page) {
        job->output.style.marks_summary = !job->options->hides_summary_mark;
        notes_free(&job->intervals.sum.notes);
        write_counts(job, &job->intervals.sum);
    }
    for (size_t i = 0; job->options->lists_runs && (double)i < mean->runs; i++)
        fprintf(out, "%s%18.6f (%+.6f)\n", i ? "" : " Seconds of each run:\n\n",
                job->run_seconds.items[i], job->run_seconds.items[i] - mean->elapsed_s);
}

static bool run_all(struct stat_job *job, struct counts *mean, struct error *error)
{
    uint64_t repeats = job->options->repeats;
    if (!run_once(job, mean, error))
        return false;
    if (repeats > 1) {
        mean->runs = 1;
        if (job->options->common.arguments && text_ends_with(mean->target, ")"))
            *strrchr(mean->target, '(') = '\0'; /* each run has another process id */
        text_trim(mean->target);
    }
    for (uint64_t done = 1; done < repeats && !job->ending_signal; done++) {
        CLEANUP(counts_free) struct counts run;
        if (!run_once(job, &run, error))
            return false;
        if (job->ending_signal) /* half a run would spoil the mean */
            mean->exit_status = run.exit_status;
        else
            counts_add_run(mean, &run);
    }
    bool fits = !job->options->mpi || mpi_watch_take(&job->mpi, mean, error);
    if (!job->options->interval_ms)
        counts_take_rank(mean);
    if (mean->totals)
        write_counts(job, mean);
    write_afterword(job, mean);
    return counts_output_commit(&job->output, error) && fits;
}

static bool prepare_rank(struct stat_job *job, struct options *common, struct error *error)
{
    if (common->output) {
        if (!job->options->append && !launcher_check_pattern(common->output, error))
            return false;
        launcher_expand(common->output, job->path, sizeof job->path);
        common->output = job->path;
    }
    return !job->options->mpi || mpi_watch_open(&job->mpi, error);
}

/* A launcher may kill a rank. The file of an earlier run must not then pass for this one's, so it
 * has another name until ours is written. */
static bool run_rank(struct stat_job *job, struct counts *counts, struct error *error)
{
    const struct output *output = &job->output.output;
    char aside[PATH_MAX + 16];
    if (launcher_ask().rank < 0 || !(output->nameless || output->temporary[0]))
        return run_all(job, counts, error);
    text_format(aside, sizeof aside, "%s.earlier", output->path);
    bool is_set_aside = rename(output->path, aside) == 0;
    bool has_run = run_all(job, counts, error);
    if (access(output->path, F_OK) == 0)
        unlink(aside);
    else if (is_set_aside && !has_run)
        rename(aside, output->path);
    return has_run;
}

static void close_job(struct stat_job *job)
{
    mpi_watch_close(&job->mpi);
    counts_output_close(&job->output);
    count_timeline_free(&job->intervals);
    ARRAY_FREE(job->run_seconds);
    plan_free(&job->plan);
    machine_free(&job->machine);
    catalog_close(&job->catalog);
    cleanup_descriptor(&job->signals);
}

static int run_stat(struct options *common)
{
    struct stat_options *options = (struct stat_options *)common;
    enum output_manner manner = options->append        ? OUTPUT_APPENDED
                                : options->interval_ms ? OUTPUT_AS_IT_GOES
                                                       : OUTPUT_WHOLE;
    struct error error;
    if (common->arguments && text_list_has("record,report", *common->arguments) &&
        !text_equal(common->arguments[-1], "--")) {
        error_set(&error, true, 0, "pmutop does not have perf's command 'stat %s'",
                  *common->arguments);
        error_set_fix(
            &error, "`pmutop stat -o counts.json` saves counts, and `pmutop report -i` shows them");
        return print_error(&error);
    }
    CLEANUP(counts_free) struct counts counts = {0};
    CLEANUP(close_job)
    struct stat_job job = {options, command_default_setup(common->arguments),
                           .signals = catch_signals(false)};
    rights_raise_limits();
    catalog_open(&job.catalog, "/sys");
    job.catalog.define_uprobe = uprobe_define;
    job.catalog.command = common->arguments ? *common->arguments : NULL;
    job.catalog.levels = common->levels;
    job.catalog.takes_times = true;
    machine_load(&job.machine, "/sys");
    if (stat_check_options(options, &error) && prepare_rank(&job, common, &error) &&
        stat_add_events(options, (struct event_source){&job.catalog, &job.machine}, &job.plan,
                        &error) &&
        counts_output_open(&job.output, common, options->separator,
                           options->log ? options->log : stderr, manner, &error)) {
        job.output.style.topdown = options->topdown && !common->metrics && !common->events;
        job.output.style.has_plain_numbers = options->has_plain_numbers;
        job.output.style.whole_report = common->config.is_event_list;
        if (options->topdown && !common->metrics)
            job.output.style.metrics.names = options->topdown_metrics;
        if (job.output.output.stream == stdout)
            job.command.streams[STDOUT_FILENO] = STDERR_FILENO; /* the report must parse */
        if (run_rank(&job, &counts, &error))
            return isnan(counts.exit_status) ? STATUS_DONE : (int)counts.exit_status;
    }
    int status = print_error(&error);
    return job.failure_status ? job.failure_status : status;
}

const struct cli_command stat_command = {
    .name = "stat",
    .usage = "stat [OPTIONS] [-- COMMAND...]",
    .summary = "Counts events, in total or for each CPU, thread or process",
    .examples = "  pmutop stat -- make -j8\n"
                "  pmutop stat --per-process -- make -j8     every compiler, with its own counts\n"
                "  pmutop stat -r 5 -e cycles,instructions -- ./app\n"
                "  pmutop stat -p nginx -I 1000 -x,\n"
                "  pmutop stat -o counts.json -- ./app       for `pmutop report -i counts.json`\n",
    .groups = (const struct option_group *const[]){&target_options, &event_options, &metric_options,
                                                   &stat_run_options, &stat_split_options,
                                                   &memory_options, &stat_output_options,
                                                   &perf_stat_options, &help_options, NULL},
    .options_size = sizeof(struct stat_options),
    .launches = true,
    .run = run_stat,
};
