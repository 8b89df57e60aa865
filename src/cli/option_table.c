#include "cli/option_table.h"

#include <ctype.h>
#include <math.h>
#include <stddef.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define SETTER(name)                                                                               \
    static bool name(const struct option_row *row __attribute__((unused)),                         \
                     const char *value __attribute__((unused)), struct options *options,           \
                     struct error *error __attribute__((unused)))
#define FIELD(type) (*(type *)(void *)((char *)options + row->field))

enum { MIB = 1024 * 1024, LEAST_MEMORY = MIB };

static bool bad_value(const struct option_row *row, const char *value, const char *expected,
                      struct error *error)
{
    if (row->letter)
        return fail_usage(error, "bad value '%s' for -%c (--%s): expected %s", value, row->letter,
                          row->name, expected);
    return fail_usage(error, "bad value '%s' for --%s: expected %s", value, row->name, expected);
}

SETTER(set_flag)
{
    FIELD(bool) = true;
    return true;
}

SETTER(set_text)
{
    FIELD(const char *) = value;
    return *value || bad_value(row, value, row->value, error);
}

SETTER(set_count)
{
    return (text_to_unsigned(value, &FIELD(uint64_t)) && FIELD(uint64_t) &&
            FIELD(uint64_t) <= INT64_MAX) ||
           bad_value(row, value, "a whole number above 0", error);
}

SETTER(set_frequency)
{
    if (!text_equal(value, "max"))
        return set_count(row, value, options, error);
    FIELD(uint64_t) = (uint64_t)file_read_number(DEFAULT_FREQUENCY,
                                                 "/proc/sys/kernel/perf_event_max_sample_rate");
    return true;
}

static bool read_real(const char *text, double *number, const char **unit)
{
    char *end;
    *number = strtod(text, &end);
    *unit = end;
    return (isdigit((unsigned char)*text) || *text == '.') && end != text && isfinite(*number);
}

SETTER(set_seconds)
{
    double number;
    const char *unit;
    bool valid = read_real(value, &number, &unit);
    double scale = !*unit || text_equal(unit, "s") ? 1
                   : text_equal(unit, "ms")        ? 1e-3
                   : text_equal(unit, "m")         ? 60
                                                   : 0;
    if (!valid || number * scale < 1e-3 || number * scale > 1e9)
        return bad_value(row, value, "a time in seconds, such as 2 or 0.5", error);
    FIELD(uint64_t) = (uint64_t)(number * scale * (double)NS_PER_S);
    return true;
}

SETTER(set_percent)
{
    const char *unit;
    return (read_real(value, &FIELD(double), &unit) && FIELD(double) <= 100 &&
            (!*unit || text_equal(unit, "%"))) ||
           bad_value(row, value, "a percentage from 0 to 100", error);
}

/* "64K", "128M" or "1GiB"; a bare number is in `default_unit` bytes. */
static bool read_size(const char *text, size_t default_unit, size_t *bytes)
{
    static const char prefixes[] = "BKMG";
    double number;
    const char *unit;
    if (!read_real(text, &number, &unit))
        return false;
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (*unit &&
        (!prefix || (unit[1] && !text_equal(unit + 1, "B") && !text_equal(unit + 1, "iB"))))
        return false;
    number *= (double)(prefix ? (size_t)1 << (10 * (prefix - prefixes)) : default_unit);
    *bytes = number < 1e15 ? (size_t)number : 0;
    return *bytes > 0;
}

SETTER(set_ring_size)
{
    size_t page = (size_t)getpagesize();
    size_t bytes;
    if (!read_size(value, page, &bytes) || bytes > 1024 * (size_t)MIB)
        return bad_value(row, value, "a number of pages, or a size such as 512K, up to 1G", error);
    options->sampling.ring_pages = (bytes + page - 1) / page;
    return true;
}

SETTER(set_memory)
{
    return (read_size(value, MIB, &options->sampling.memory_bytes) &&
            options->sampling.memory_bytes >= LEAST_MEMORY) ||
           bad_value(row, value, "a size of at least 1M, such as 256M", error);
}

SETTER(add_events)
{
    size_t length = options->events ? strlen(options->events) : 0;
    size_t size = length + strlen(value) + 2;
    options->events = memory_resize(options->events, size, 1);
    text_format(options->events + length, size - length, "%s%s", length ? "," : "", value);
    return true;
}

SETTER(set_stacks)
{
    if (value && !text_equal(value, "fp"))
        return bad_value(row, value, "fp", error);
    options->sampling.stacks = STACKS_FRAME_POINTERS;
    return true;
}

SETTER(set_grouping)
{
    return grouping_parse(&options->query.grouping, value, error);
}

SETTER(set_children)
{
    options->children = text_equal(row->name, "children") ? CHILDREN_RANKED : CHILDREN_OFF;
    return true;
}

SETTER(set_stdio)
{
    options->format = "text";
    return true;
}

#define AT(member) offsetof(struct options, member)

enum { TOP = COMMAND_TOP, MEASURES = TOP, SAMPLES = TOP, SHOWS = TOP, ALL = TOP };

static const char target[] = "Target (the whole machine by default)";
static const char sampling[] = "Sampling";
static const char rows[] = "Rows";
static const char output[] = "Output";

/* clang-format off */
const struct option_row option_rows[] = {
    {MEASURES, 'a', "all-cpus", NULL, set_flag, AT(target.all), "the whole machine", target},
    {MEASURES, 'p', "pid", "PID,...", set_text, AT(target.processes),
     "processes, by id or name, and their future children", target},
    {MEASURES, 't', "tid", "TID,...", set_text, AT(target.threads), "single threads", target},
    {MEASURES, 'u', "uid", "USER", set_text, AT(target.user), "one user's processes", target},
    {MEASURES, 'G', "cgroup", "NAME,...", set_text, AT(target.cgroups), "cgroups", target},
    {MEASURES, 'C', "cpu", "LIST", set_text, AT(target.cpus), "only these CPUs, as in 0-3,8", target},

    {SAMPLES, 'e', "event", "EVENT,...", add_events, 0, "events, by perf's or libpfm4's names",
     sampling},
    {SAMPLES, 'F', "freq", "HZ", set_frequency, AT(sampling.frequency),
     "samples a second for each event (999), or max", sampling},
    {SAMPLES, 'c', "count", "N", set_count, AT(sampling.period), "a sample every N events instead",
     sampling},
    {SAMPLES, 'g', "stacks", NULL, set_stacks, 0, "take call stacks", sampling},
    {SAMPLES, 0, "call-graph", "fp", set_stacks, 0, "the same, by frame pointers", sampling},
    {SAMPLES, 'm', "mmap-pages", "PAGES", set_ring_size, 0, "the size of each ring buffer", sampling},
    {SAMPLES, 0, "max-memory", "SIZE", set_memory, 0, "the budget for rings and tables (128M)",
     sampling},
    {SAMPLES, 0, "no-bpf", NULL, set_flag, AT(sampling.without_bpf),
     "follow the target with inherited events", sampling},

    {SHOWS, 's', "sort", "KEY,...", set_grouping, 0,
     "comm, pid, tid, cpu, dso, symbol (dso,symbol)", rows},
    {SHOWS, 0, "children", NULL, set_children, 0, "rank by the total with callees", rows},
    {SHOWS, 0, "no-children", NULL, set_children, 0, "leave out totals with callees", rows},
    {SHOWS, 0, "comms", "NAME,...", set_text, AT(query.selection.filters.comms),
     "only these commands", rows},
    {SHOWS, 0, "dsos", "NAME,...", set_text, AT(query.selection.filters.objects),
     "only these objects", rows},
    {SHOWS, 0, "symbols", "NAME,...", set_text, AT(query.selection.filters.symbols),
     "only these functions", rows},
    {SHOWS, 0, "percent-limit", "PERCENT", set_percent, AT(query.percent_limit),
     "hide rows below this share", rows},
    {SHOWS, 'E', "entries", "N", set_count, AT(query.row_limit), "at most this many rows", rows},
    {SHOWS, 'n', "show-nr-samples", NULL, set_flag, AT(show_samples), "a column of sample counts",
     rows},
    {SHOWS, 'K', "hide_kernel_symbols", NULL, set_flag, AT(query.selection.filters.hide_kernel),
     "hide the kernel's rows", rows},
    {SHOWS, 'U', "hide_user_symbols", NULL, set_flag, AT(query.selection.filters.hide_user),
     "hide user space's rows", rows},
    {TOP, 'd', "delay", "SECONDS", set_seconds, AT(refresh_ns), "between refreshes (1)", rows},
    {TOP, 'z', "zero", NULL, set_flag, AT(zero), "each refresh shows only its own samples", rows},

    {MEASURES, 0, "duration", "SECONDS", set_seconds, AT(duration_ns), "stop after this long",
     output},
    {SHOWS, 0, "format", "FORMAT", set_text, AT(format), "one report: text, json, csv or folded",
     output},
    {SHOWS, 0, "stdio", NULL, set_stdio, 0, "the same as --format text", output},
    {SHOWS, 'o', "output", "FILE", set_text, AT(output), "write the report to a file", output},
    {ALL, 'h', "help", NULL, set_flag, AT(help), "this help", output},
};
/* clang-format on */

const size_t option_row_count = COUNT_OF(option_rows);
