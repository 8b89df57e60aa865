#include "cli/option_groups.h"

#include <ctype.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/text_options.h"
#include "event/records/records.h"

enum { MIB = 1024 * 1024, LEAST_MEMORY = MIB, LARGEST_STACK_COPY = 65528 };

static OPTION_SETTER(set_frequency)
{
    if (!text_equal(value, "max"))
        return option_set_count(row, value, options, error);
    OPTION_FIELD(uint64_t) = (uint64_t)file_read_number(
        DEFAULT_FREQUENCY, "/proc/sys/kernel/perf_event_max_sample_rate");
    return true;
}

static OPTION_SETTER(set_ring_size)
{
    size_t page = (size_t)getpagesize();
    size_t bytes;
    char own[32]; /* perf's second size is for hardware traces */
    text_copy_span(own, sizeof own, value, strcspn(value, ","));
    if (!option_read_size(own, page, &bytes) || bytes > 1024 * (size_t)MIB)
        return option_bad_value(row, value, "a number of pages, or a size such as 512K, up to 1G",
                                error);
    options->sampling.ring_pages = (bytes + page - 1) / page;
    return true;
}

OPTION_SETTER(option_set_memory)
{
    options->has_memory_budget = true;
    return (option_read_size(value, MIB, &options->sampling.memory_bytes) &&
            options->sampling.memory_bytes >= LEAST_MEMORY) ||
           option_bad_value(row, value, "a size of at least 1M, such as 256M", error);
}

static OPTION_SETTER(add_events)
{
    options->last_events_at = options->events ? strlen(options->events) + 1 : 0;
    return option_add_to_list(row, value, options, error);
}

/* As in perf, it is for the -e before it. */
static OPTION_SETTER(add_filter)
{
    if (!options->events)
        return fail_usage(error, "--filter goes after the -e that it is for");
    AUTO_FREE char *filtered = catalog_add_filter(options->events + options->last_events_at, value);
    size_t size = strlen(filtered) + 1;
    options->events = memory_resize(options->events, options->last_events_at + size, 1);
    text_copy(options->events + options->last_events_at, size, filtered);
    return true;
}

/* After dwarf, a number is the size of the copy, and after fp the depth. */
static bool take_stack_size(struct sampling *sampling, const char *word)
{
    size_t size;
    if (!option_read_size(word, 1, &size) || size > LARGEST_STACK_COPY)
        return false;
    if (sampling->stacks == STACKS_UNWOUND)
        sampling->stack_bytes = (uint32_t)(size + 7) & ~7U;
    else
        sampling->details.most_frames = size;
    return true;
}

/* As in perf, how stacks are taken and how they are printed can be in one list. */
OPTION_SETTER(option_set_stacks)
{
    struct sampling *sampling = &options->sampling;
    struct call_graph *graph = &options->text.graph;
    AUTO_FREE char *copy = value ? memory_copy_string(value) : NULL;
    size_t numbers = 0;
    bool follows_method = false;
    sampling->stacks = sampling->stacks == STACKS_OFF ? STACKS_BY_TARGET : sampling->stacks;
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        bool is_method = text_list_has("fp,dwarf,lbr", word);
        bool is_size = follows_method && isdigit((unsigned char)*word);
        if (is_method)
            sampling->stacks = text_equal(word, "dwarf") ? STACKS_UNWOUND : STACKS_FRAME_POINTERS;
        else if (!is_size && !graph->style && !graph->order && !numbers)
            graph->style = GRAPH_TREE;
        sampling->branch_type |= text_equal(word, "lbr") ? BRANCHES_OF_CALLS : 0;
        if (is_size ? !take_stack_size(sampling, word)
                    : !is_method && !text_options_take_graph_word(options, word, &numbers))
            return option_bad_value(row, value,
                                    "fp, lbr, dwarf, or dwarf,BYTES with up to 65528 bytes; or a "
                                    "tree such as graph,0.5,caller",
                                    error);
        follows_method = is_method;
    }
    return true;
}

static OPTION_SETTER(set_percentage)
{
    options->query.selection.filters.are_relative = text_equal(value, "relative");
    return text_list_has("relative,absolute", value) ||
           option_bad_value(row, value, "relative or absolute", error);
}

/* The row's field is the level. */
static OPTION_SETTER(set_levels)
{
    if (options->levels && options->levels != row->field)
        return fail_usage(error, "give --all-user or --all-kernel, not both");
    options->levels = (enum event_levels)row->field;
    return true;
}

static OPTION_SETTER(set_branches)
{
    uint64_t type;
    if (!branch_type_parse(value ? value : "any", &type, error))
        return false;
    options->sampling.branch_type |= type;
    options->sampling.details.branches = branch_type_lists_branches(type);
    return true;
}

static OPTION_SETTER(set_grouping)
{
    options->has_grouping = true;
    return grouping_parse(&options->query.grouping, value, error);
}

static OPTION_SETTER(set_children)
{
    options->children = text_equal(row->name, "children") ? CHILDREN_RANKED : CHILDREN_OFF;
    return true;
}

static OPTION_SETTER(set_inline)
{
    options->has_inline = true;
    options->query.selection.without_inlined = !text_equal(row->name, "inline");
    return true;
}

static OPTION_SETTER(set_source_folder)
{
    options->sources.source_folder = value;
    return strchr(value, '=') || access(value, X_OK) == 0 ||
           option_bad_value(row, value, "a folder, or OLD=NEW", error);
}

static OPTION_SETTER(set_stdio)
{
    options->format = "text";
    return true;
}

#define AT(member) offsetof(struct options, member)

/* clang-format off */
const struct option_group target_options = {"Target (the whole machine by default)",
    (const struct option_row[]){
    {'a', "all-cpus", NULL, option_set_flag, AT(target.all), "the whole machine"},
    {'p', "pid", "PID,...", option_set_text, AT(target.processes),
        "processes, by id or name, and all their descendants"},
    {'i', "no-inherit", NULL, option_set_flag, AT(target.without_children),
        "leave out the descendants of -p or of the command"},
    {'t', "tid", "TID,...", option_set_text, AT(target.threads), "single threads"},
    {'u', "uid", "USER", option_set_text, AT(target.user), "one user's processes"},
    {'G', "cgroup", "NAME,...", option_set_text, AT(target.cgroups), "cgroups"},
    {'C', "cpu", "LIST", option_set_text, AT(target.cpus), "only these CPUs, as in 0-3,8"},
    {0, "duration", "SECONDS", option_set_seconds, AT(duration_ns), "stop after this long"},
    {0, "no-bpf", NULL, option_set_flag, AT(sampling.without_bpf),
        "follow the target with inherited events"},
    {0}}};

#define CONFIG_ROW {0, "config", "FILE", option_set_text, AT(config_path), \
    "event sets and metrics, or a PerfSuite event list"}

const struct option_group event_options = {"Events", (const struct option_row[]){
    {'e', "event", "EVENT,...", add_events, AT(events), "events, as `pmutop list` names them"},
    {0, "filter", "FILTER", add_filter, 0, "for the tracepoints of the -e before it, as in 'fd == 2'"},
    {0, "all-user", NULL, set_levels, COUNT_IN_USER, "every event in user space only"},
    {0, "all-kernel", NULL, set_levels, COUNT_IN_KERNEL, "every event in the kernel only"},
    CONFIG_ROW,
    {0}}};

const struct option_group config_options = {NULL, (const struct option_row[]){CONFIG_ROW, {0}}};

const struct option_group metric_options = {NULL, (const struct option_row[]){
    {'M', "metrics", "NAME,...", option_add_to_list, AT(metrics), "metrics of counts, or groups of them"},
    {0}}};

const struct option_group sampling_options = {NULL, (const struct option_row[]){
    {'F', "freq", "HZ", set_frequency, AT(sampling.frequency),
        "samples a second for each event (999), or max"},
    {'c', "count", "N", option_set_count, AT(sampling.period), "a sample every N events instead"},
    {0, "off-cpu", NULL, option_set_flag, AT(off_cpu), "add the event off-cpu, for waiting time"},
    {'g', "stacks", NULL, option_set_stacks, 0, "take call stacks"},
    {0, "call-graph", "METHOD", option_set_stacks, 0, "the same, by fp, lbr or dwarf[,BYTES] alone"},
    {'b', "branch-any", NULL, set_branches, 0, "take branch records"},
    {'j', "branch-filter", "KIND,...", set_branches, 0, "the same, of some kinds: cond, call, any_ret, u, k..."},
    {'m', "mmap-pages", "PAGES", set_ring_size, 0, "the size of each ring buffer"},
    {0}}};

const struct option_group memory_options = {NULL, (const struct option_row[]){
    {0, "max-memory", "SIZE", option_set_memory, 0, "the memory budget, in MiB or with K, M or G (128M)"},
    {0}}};

const struct option_group row_options = {"Rows", (const struct option_row[]){
    {'s', "sort", "KEY,...", set_grouping, 0,
        "comm, pid, tid, cpu, dso, symbol, srcfile, srcline, time, parallelism;\n"
        "pool, service, container, pod, cgroup, host;\n"
        "wait, site, waiter, waker, waker_tid; type, typeoff, data,\n"
        "symbol_daddr, dso_daddr, daddr, dcacheline, mem; branch, mispredict,\n"
        "and symbol_, dso_, srcline_ or addr_ with from or to"},
    {0, "mem-mode", NULL, option_set_flag, AT(sampling.details.by_latency),
        "weigh loads by their latency, and show their data"},
    {0, "time-quantum", "TIME", option_set_quantum, AT(quantum_ns),
        "the steps of --sort time (100ms)"},
    {0, "latency", NULL, option_set_flag, AT(latency),
        "shares of wall time, so that serial code ranks first"},
    {0, "percentage", "relative", set_percentage, 0, "shares of what the filters leave"},
    {0, "symbol-filter", "TEXT", option_set_text, AT(query.search), NULL},
    {0, "percent-limit", "PERCENT", option_set_percent, AT(query.percent_limit),
        "hide rows below this share"},
    {'E', "entries", "N", option_set_count, AT(query.row_limit), "at most this many rows"},
    {'K', "hide_kernel_symbols", NULL, option_set_flag, AT(query.selection.filters.hide_kernel),
        "hide the kernel's rows"},
    {0}}};

/* perf's -U is one of these in top, and the other in report. */
#define HIDING_ROWS(user_letter, unresolved_letter) (const struct option_row[]){ \
    {user_letter, "hide_user_symbols", NULL, option_set_flag, \
        AT(query.selection.filters.hide_user), "hide user space's rows"}, \
    {unresolved_letter, "hide-unresolved", NULL, option_set_flag, \
        AT(query.selection.filters.hide_unnamed), "hide code without a name"}, \
    {0}}

const struct option_group hiding_options = {NULL, HIDING_ROWS('U', 0)};
const struct option_group report_hiding_options = {NULL, HIDING_ROWS(0, 'U')};

const struct option_group name_options = {NULL, (const struct option_row[]){
    {0, "comms", "NAME,...", option_set_names, AT(query.selection.filters.comms),
        "only these commands"},
    {0, "dsos", "NAME,...", option_set_names, AT(query.selection.filters.objects),
        "only these objects"},
    {0, "symbols", "NAME,...", option_set_names, AT(query.selection.filters.symbols),
        "only these functions"},
    {0, "inline", NULL, set_inline, 0, "show inlined functions in stacks (the default)"},
    {0, "no-inline", NULL, set_inline, 0, "leave them out, and read no DWARF for them"},
    {0, "max-stack", "N", option_set_count, AT(sampling.details.most_frames),
        "only the innermost frames of each stack"},
    {0, "native", NULL, option_set_flag, AT(sources.native),
        "show a runtime's own code, not the functions that it runs"},
    {0, "no-demangle", NULL, option_set_flag, AT(sources.keeps_mangling), "symbols as they are"},
    {0}}};

#define SOURCE_ROW {0, "source-dir", "FOLDER", set_source_folder, 0, \
    "where the sources are, or OLD=NEW for the start of their paths"}

const struct option_group view_options = {NULL, (const struct option_row[]){
    {0, "children", NULL, set_children, 0, "rank by the total with callees"},
    {0, "no-children", NULL, set_children, 0, "leave out totals with callees"},
    {'n', "show-nr-samples", NULL, option_set_flag, AT(show_samples), "a column of sample counts"},
    SOURCE_ROW,
    {0}}};

const struct option_group source_options = {NULL, (const struct option_row[]){SOURCE_ROW, {0}}};

const struct option_group report_options = {"Output", (const struct option_row[]){
    {0, "format", "FORMAT", option_set_text, AT(format),
        "text, json, csv, folded, svg, html, pprof, pmutop or llvm"},
    {0, "summary", NULL, option_set_flag, AT(summary), "text by object, file, function and line"},
    {0, "stdio", NULL, set_stdio, 0, "the same as --format text"},
    {'o', "output", "FILE", option_set_text, AT(output), "write the report to a file"},
    {0}}};

const struct option_group help_options = {NULL, (const struct option_row[]){
    {'h', "help", NULL, option_set_flag, AT(help), "this help"},
    {0}}};
/* clang-format on */
