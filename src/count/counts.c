#include "count/counts.h"

#include <unistd.h>

#include "base/text.h"
#include "tasks/launcher.h"

void counts_init(struct counts *counts)
{
    *counts = (struct counts){
        .elapsed_s = NAN,
        .elapsed_spread_pct = NAN,
        .time_s = NAN,
        .user_s = NAN,
        .system_s = NAN,
        .peak_memory_bytes = NAN,
        .runs = NAN,
        .exit_status = NAN,
        .rank = NAN,
        .ranks = NAN,
        .mpi = {.mpi_s = NAN, .application_s = NAN},
        .job = {.ranks = NAN, .nodes = NAN, .slowest_rank = NAN},
        .machine = {.clock_mhz = NAN,
                    .l1_line_bytes = NAN,
                    .l2_line_bytes = NAN,
                    .cache_bytes = {NAN, NAN, NAN}},
    };
}

static double line_bytes(const struct machine *machine, int level)
{
    const struct machine_cache *cache = machine_data_cache(machine, level);
    return cache && cache->line_bytes ? (double)cache->line_bytes : NAN;
}

static void describe_machine(struct counts_machine *own, const struct machine *machine)
{
    gethostname(own->host, sizeof own->host - 1);
    text_copy(own->model, sizeof own->model, machine->model);
    own->clock_mhz = machine->mhz > 0 ? machine->mhz : NAN;
    own->l1_line_bytes = line_bytes(machine, 1);
    own->l2_line_bytes = line_bytes(machine, 2);
    for (int level = 1; level <= CACHE_LEVELS; level++) {
        const struct machine_cache *cache = machine_data_cache(machine, level);
        own->cache_bytes[level - 1] = cache && cache->bytes ? (double)cache->bytes : NAN;
    }
}

void counts_describe(struct counts *counts, const struct plan *plan, const struct machine *machine)
{
    describe_machine(&counts->machine, machine);
    bool user = false;
    bool kernel = false;
    ARRAY_EACH(planned, plan->events) {
        const struct event *event = &planned->event;
        struct perf_event_attr attr = event_attr(event, 0);
        struct counts_event own = {.per_node =
                                       event->whole_machine || text_equal(event->unit, "Joules")};
        text_copy(own.name, sizeof own.name, event->name);
        text_copy(own.unit, sizeof own.unit,
                  !event->unit[0] && event_role(&attr) == ROLE_CLOCK ? "ns" : event->unit);
        text_copy(own.reason, sizeof own.reason, planned->reason);
        ARRAY_PUSH(counts->events, own);
        user |= !planned->reason[0] && !attr.exclude_user;
        kernel |= !planned->reason[0] && !attr.exclude_kernel;
    }
    text_format(counts->domain, sizeof counts->domain, "%s%s%s", user ? "user" : "",
                user && kernel ? "+" : "", kernel ? "kernel" : "");
}

void counts_take_rank(struct counts *counts)
{
    struct launch launch = launcher_ask();
    counts->rank = launch.rank >= 0 ? (double)launch.rank : NAN;
    counts->ranks = launch.ranks ? (double)launch.ranks : NAN;
}

struct count *counts_new_row(const struct counts *counts)
{
    struct count *row = memory_zeroed(counts_row_length(counts) + 1, sizeof *row);
    for (size_t i = 0; i < counts_row_length(counts); i++)
        row[i] = (struct count){NAN, NAN, NAN, NAN, true};
    return row;
}

struct count *counts_row_from(const struct counts *counts, const struct plan *plan,
                              const struct count_tally *tallies)
{
    struct count *row = counts_new_row(counts);
    for (size_t i = 0; i < counts->events.count; i++) {
        const struct planned *planned = &plan->events.items[i];
        double value = tally_value(&tallies[i]);
        row[i].absent = planned->event.whole_machine && !planned->reason[0];
        if (tallies[i].measured)
            row[i] = (struct count){
                planned->event.scale > 0 ? value * planned->event.scale : round(value),
                100 * tally_share(&tallies[i]), (double)tallies[i].running_ns, NAN, false};
    }
    return row;
}

const char *counts_reason(const struct counts *counts, const struct counts_part *part, size_t event)
{
    if (counts->events.items[event].reason[0])
        return counts->events.items[event].reason;
    if (part && part->reason[0])
        return part->reason;
    if ((part ? part->own : counts->totals)[event].running_pct == 0)
        return "it never got a counter: count fewer events, or turn off kernel.nmi_watchdog";
    return "it was not counted here";
}

void counts_fill_times(struct counts *counts)
{
    for (size_t i = 0; i < counts->events.count; i++) {
        struct counts_event *event = &counts->events.items[i];
        double seconds = text_equal(event->name, "duration_time") ? counts->elapsed_s
                         : !isnan(counts->time_s)                 ? NAN
                         : text_equal(event->name, "user_time")   ? counts->user_s
                         : text_equal(event->name, "system_time") ? counts->system_s
                                                                  : NAN;
        if (isnan(seconds))
            continue;
        event->reason[0] = '\0';
        text_copy(event->unit, sizeof event->unit, "ns");
        counts->totals[i] =
            (struct count){round(1e9 * seconds), 100, round(1e9 * seconds), NAN, false};
        ARRAY_EACH(part, counts->parts)
            part->own[i] = part == counts->parts.items && counts->split < SPLIT_THREAD
                               ? counts->totals[i]
                               : (struct count){NAN, NAN, NAN, NAN, true};
    }
}

/* Welford's update, with the sum of squares recovered from the spread. */
static void add_to_mean(double *mean, double *spread_pct, double earlier_runs, double value)
{
    double runs = earlier_runs + 1;
    double standard_error = earlier_runs > 1 && spread_pct ? *spread_pct / 100 * *mean : 0;
    double squares = standard_error * standard_error * earlier_runs * (earlier_runs - 1);
    double step = value - *mean;
    *mean += step / runs;
    squares += step * (value - *mean);
    if (spread_pct)
        *spread_pct = *mean == 0 ? 0 : 100 * sqrt(squares / earlier_runs / runs) / *mean;
}

static void add_row(const struct counts *counts, struct count *mean, const struct count *row)
{
    for (size_t i = 0; i < counts->events.count; i++) {
        add_to_mean(&mean[i].value, &mean[i].spread_pct, counts->runs, row[i].value);
        add_to_mean(&mean[i].running_pct, NULL, counts->runs, row[i].running_pct);
        add_to_mean(&mean[i].running_ns, NULL, counts->runs, row[i].running_ns);
    }
}

void counts_add_run(struct counts *mean, const struct counts *run)
{
    add_row(mean, mean->totals, run->totals);
    for (size_t i = 0; i < MIN(mean->parts.count, run->parts.count); i++)
        add_row(mean, mean->parts.items[i].own, run->parts.items[i].own);
    add_to_mean(&mean->elapsed_s, &mean->elapsed_spread_pct, mean->runs, run->elapsed_s);
    add_to_mean(&mean->user_s, NULL, mean->runs, run->user_s);
    add_to_mean(&mean->system_s, NULL, mean->runs, run->system_s);
    mean->peak_memory_bytes = fmax(mean->peak_memory_bytes, run->peak_memory_bytes);
    if (mean->exit_status == 0)
        mean->exit_status = run->exit_status;
    mean->runs++;
}

void counts_free(struct counts *counts)
{
    ARRAY_EACH(part, counts->parts) {
        free(part->own);
        free(part->subtree);
    }
    ARRAY_FREE(counts->parts);
    ARRAY_FREE(counts->events);
    ARRAY_FREE(counts->saved_metrics);
    ARRAY_FREE(counts->mpi.calls);
    ARRAY_FREE(counts->job.spreads);
    free(counts->totals);
    notes_free(&counts->notes);
    counts_init(counts);
}
