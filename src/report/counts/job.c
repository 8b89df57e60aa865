/* The tables of a parallel job, for people: its MPI calls, and the spread over its ranks. */
#include "base/text.h"
#include "report/counts/counts.h"

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct mpi_call *)right)->time_s,
                   ((const struct mpi_call *)left)->time_s);
}

static struct number_text whole_text(double number)
{
    return number < 1e19 ? text_grouped((uint64_t)round(number)) : text_compact(number);
}

static void write_mpi(const struct counts_mpi *mpi, FILE *out)
{
    AUTO_FREE char *reason = text_escape(mpi->reason, TEXT_PRINTABLE);
    if (reason[0])
        fprintf(out, "\n MPI was not measured%s: %s\n", isnan(mpi->mpi_s) ? "" : " everywhere",
                reason);
    if (isnan(mpi->mpi_s))
        return;
    struct counts_mpi sorted = {0};
    double whole_s = fmax(mpi->mpi_s + mpi->application_s, 1e-9);
    ARRAY_APPEND(sorted.calls, mpi->calls.items, mpi->calls.count);
    ARRAY_SORT(sorted.calls, by_time);
    fprintf(out, "\n %-26s %13s %13s %6s %17s\n", "MPI call", "calls", "seconds", "time", "bytes");
    ARRAY_EACH(call, sorted.calls) {
        AUTO_FREE char *name = text_escape(call->name, TEXT_PRINTABLE);
        fprintf(out, " %-26s %13s %13.6f %5.1f%% %17s\n", name, whole_text(call->calls).text,
                call->time_s, 100 * call->time_s / whole_s, whole_text(call->bytes).text);
    }
    fprintf(out, " %-40s %13.6f %5.1f%%\n", "in MPI", mpi->mpi_s, 100 * mpi->mpi_s / whole_s);
    fprintf(out, " %-40s %13.6f %5.1f%%\n", "in the application", mpi->application_s,
            100 * mpi->application_s / whole_s);
    ARRAY_FREE(sorted.calls);
}

static void write_spread_value(const char *name, double value, FILE *out)
{
    if (text_ends_with(name, "_s"))
        fprintf(out, " %15.6f", value);
    else
        fprintf(out, " %15s", whole_text(value).text);
}

void write_counts_job(const struct counts *counts, FILE *out)
{
    const struct counts_job *job = &counts->job;
    write_mpi(&counts->mpi, out);
    if (isnan(job->ranks))
        return;
    fprintf(out, "\n %.0f rank%s on %.0f node%s", job->ranks, job->ranks == 1 ? "" : "s",
            job->nodes, job->nodes == 1 ? "" : "s");
    if (!isnan(job->slowest_rank))
        fprintf(out, "; the slowest is rank %.0f", job->slowest_rank);
    int width = 20;
    ARRAY_EACH(spread, job->spreads)
        width = MAX(width, text_width(spread->name));
    fprintf(out, "\n %-*s %15s %15s %15s %9s\n", width, "", "minimum", "mean", "maximum",
            "at rank");
    ARRAY_EACH(spread, job->spreads) {
        AUTO_FREE char *name = text_escape(spread->name, TEXT_PRINTABLE);
        fprintf(out, " %-*s", text_field_width(name, width), name);
        write_spread_value(name, spread->minimum, out);
        write_spread_value(name, spread->mean, out);
        write_spread_value(name, spread->maximum, out);
        fprintf(out, " %9.0f\n", spread->maximum_rank);
    }
}
