#include "cli/options.h"

#include <getopt.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/text_options.h"
#include "metric/perf_names.h"

enum { FIRST_LONG_CODE = 256 };

/* A command's tables, as getopt_long() wants them. */
struct grammar {
    ARRAY(const struct option_row *) rows;
    ARRAY(struct option) long_options;
    char letters[256];
};

static void grammar_free(struct grammar *grammar)
{
    ARRAY_FREE(grammar->rows);
    ARRAY_FREE(grammar->long_options);
}

static bool is_spelled_out(const char *name, char *const *words)
{
    for (; *words; words++)
        if (text_starts_with(*words, "--") && text_starts_with(*words + 2, name) &&
            strcspn(*words + 2, "=") == strlen(name))
            return true;
    return false;
}

/* An option that the help leaves out cannot be shortened, so it makes no other ambiguous. */
static void grammar_add(struct grammar *grammar, const struct option_row *row, char *const *words)
{
    int argument = !row->value          ? no_argument
                   : *row->value == '[' ? optional_argument
                                        : required_argument;
    if (option_is_listed(row) || is_spelled_out(row->name, words))
        ARRAY_PUSH(
            grammar->long_options,
            (struct option){row->name, argument, NULL, FIRST_LONG_CODE + (int)grammar->rows.count});
    ARRAY_PUSH(grammar->rows, row);
    if (row->letter)
        text_append(grammar->letters, sizeof grammar->letters, "%c%.*s", row->letter, argument,
                    "::");
}

static void grammar_build(struct grammar *grammar, const struct cli_command *command,
                          char *const *words)
{
    *grammar = (struct grammar){0};
    text_copy(grammar->letters, sizeof grammar->letters, command->launches ? "+:" : ":");
    for (const struct option_group *const *group = command->groups; *group; group++)
        for (const struct option_row *row = (*group)->rows; row->name; row++)
            grammar_add(grammar, row, words);
    ARRAY_PUSH(grammar->long_options, (struct option){0});
}

static const struct option_row *row_for(const struct grammar *grammar, int code)
{
    for (size_t i = 0; i < grammar->rows.count; i++)
        if (code == grammar->rows.items[i]->letter || code == FIRST_LONG_CODE + (int)i)
            return grammar->rows.items[i];
    return NULL;
}

/* A slip of a finger or two, and not just another short word. */
static const char *nearest_option(const struct grammar *grammar, const char *name)
{
    const char *nearest = NULL;
    size_t least = strlen(name) < 4 ? 0 : strlen(name) < 9 ? 2 : 3;
    for (size_t i = 0; i < grammar->rows.count; i++) {
        const struct option_row *row = grammar->rows.items[i];
        size_t distance = text_distance(name, row->name);
        if (distance < least && option_is_listed(row)) {
            least = distance;
            nearest = row->name;
        }
    }
    return nearest;
}

/* Those that getopt_long() could not choose among. */
static size_t list_completions(const struct grammar *grammar, const char *name, char *text,
                               size_t size)
{
    size_t count = 0;
    text[0] = '\0';
    for (size_t i = 0; i < grammar->rows.count; i++) {
        const struct option_row *row = grammar->rows.items[i];
        if (*name && text_starts_with(row->name, name) && option_is_listed(row))
            text_append(text, size, "%s--%s", count++ ? " or " : "", row->name);
    }
    return count;
}

static bool unknown_option(const struct grammar *grammar, const char *word, struct error *error)
{
    if (optopt >= FIRST_LONG_CODE)
        return fail_usage(error, "the option '%s' takes no value", word);
    if (optopt)
        return fail_usage(error, "unknown option '-%c'", optopt);
    char name[64];
    char completions[256];
    text_copy_span(name, sizeof name, word + 2, strcspn(word + 2, "="));
    const char *nearest = nearest_option(grammar, name);
    error_set(error, true, 0, "unknown option '%s'", word);
    if (list_completions(grammar, name, completions, sizeof completions))
        return fail_fix(error, "it could be %s", completions);
    return nearest ? fail_fix(error, "the nearest is --%s", nearest) : false;
}

/* Some options choose the sort keys, and some sort keys ask for what they need. */
static bool settle_details(struct options *options, struct error *error)
{
    struct sampling *sampling = &options->sampling;
    struct grouping *grouping = &options->query.grouping;
    text_options_settle(options);
    if (!options->has_grouping && sampling->details.by_latency)
        *grouping = (struct grouping){
            {SORT_MEM, SORT_SYMBOL, SORT_DSO, SORT_SYMBOL_DADDR, SORT_DSO_DADDR}, 5};
    if (!options->has_grouping && sampling->details.branches)
        *grouping =
            (struct grouping){{SORT_DSO_FROM, SORT_SYMBOL_FROM, SORT_DSO_TO, SORT_SYMBOL_TO}, 4};
    sampling->details.addresses |= sampling->details.by_latency;
    grouping_add_details(grouping, options->quantum_ns, &sampling->details);
    if (sampling->details.branches && !sampling->branch_type)
        sampling->branch_type = PERF_SAMPLE_BRANCH_ANY;
    if (sampling->details.branches && sampling->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        return fail_usage(
            error,
            "the CPU records branches or calls, so --call-graph lbr does not go with -b or -j");
    return !sampling->details.branches ||
           !grouping_needs(grouping, NEEDS_ADDRESSES | NEEDS_WAITS | NEEDS_ANALYSIS) ||
           fail_usage(error, "the entries of branch records have no data and no waits to sort by");
}

static const char *take_value(const struct option_row *row, char **argv)
{
    if (!row->value || optarg)
        return row->value ? optarg : NULL;
    return row->value[1] != '=' && argv[optind] && *argv[optind] != '-' ? argv[optind++] : NULL;
}

static bool read_words(const struct cli_command *command, int argc, char **argv,
                       struct options *options, struct error *error)
{
    CLEANUP(grammar_free) struct grammar grammar;
    grammar_build(&grammar, command, argv);
    for (int code; (code = getopt_long(argc, argv, grammar.letters, grammar.long_options.items,
                                       NULL)) != -1;) {
        const struct option_row *row = row_for(&grammar, code);
        if (code == ':')
            return fail_usage(error, "the option '%s' needs a value", argv[optind - 1]);
        if (!row)
            return unknown_option(&grammar, argv[optind - 1], error);
        if (!row->set(row, take_value(row, argv), options, error))
            return false;
    }
    if (optind < argc)
        options->arguments = argv + optind;
    else if (command->launches && argc > 1 && text_equal(argv[argc - 1], "--"))
        return fail_usage(error, "no command follows '--'");
    if (options->sampling.frequency && options->sampling.period)
        return fail_usage(error, "give -F or -c, not both");
    /* A recording needs nothing more for that. */
    options->sampling.details.running = options->latency && !text_equal(command->name, "record");
    return settle_details(options, error);
}

static bool apply_config(const struct cli_command *command, struct options *options,
                         struct error *error)
{
    if (!config_load(&options->config, options->config_path, error) ||
        (command->launches && !config_check_sets(&options->config, options->events, error)))
        return false;
    AUTO_FREE char *given = options->events;
    options->has_events = given != NULL;
    options->events = config_expand(&options->config, given);
    if (!options->metrics)
        return true;
    AUTO_FREE char *asked = options->metrics;
    options->metrics = metric_names_from_perf(&options->config.metrics, asked);
    return metric_check_names(&options->config.metrics, options->metrics, error);
}

struct options *options_parse(const struct cli_command *command, int argc, char **argv,
                              struct error *error)
{
    struct options *options = memory_zeroed(1, command->options_size);
    options->sampling.memory_bytes = sampling_default_budget(
        (size_t)get_nprocs(), (size_t)get_phys_pages() * (size_t)getpagesize());
    options->query.grouping = (struct grouping){{SORT_DSO, SORT_SYMBOL}, 2};
    options->children = CHILDREN_SHOWN;
    options->quantum_ns = LIVE_STEP_NS;
    options->text.graph.least_pct = DEFAULT_GRAPH_PCT;
    if (read_words(command, argc, argv, options, error) &&
        (options->help || apply_config(command, options, error)))
        return options;
    options_destroy(options);
    return NULL;
}

void options_destroy(struct options *options)
{
    config_free(&options->config);
    ARRAY_FREE(options->stores);
    free(options->metrics);
    free(options->events);
    free(options);
}

struct session_request options_session_request(const struct options *options,
                                               const struct command_setup *command)
{
    struct session_request request = {.target = options->target,
                                      .events = options->events,
                                      .levels = options->levels,
                                      .adds_off_cpu = options->off_cpu,
                                      .sampling = options->sampling,
                                      .sources = options->sources,
                                      .by_wall_time = options->latency,
                                      .duration_ns = options->duration_ns};
    if (!request.events && grouping_needs(&options->query.grouping, NEEDS_WAITS))
        request.events = "off-cpu";
    if (!request.events && grouping_has(&options->query.grouping, SORT_BRANCH))
        request.events = "branch-misses";
    request.target.command = options->arguments ? command : NULL;
    return request;
}

static void print_row(const struct option_row *row, FILE *out)
{
    char spelling[64] = "    ";
    if (row->letter)
        text_format(spelling, sizeof spelling, "-%c, ", row->letter);
    text_append(spelling, sizeof spelling, "--%s%s%s", row->name,
                row->value && text_starts_with(row->value, "[=") ? "" : " ",
                row->value ? row->value : "");
    for (const char *line = row->help; *line; spelling[0] = '\0') {
        int length = (int)strcspn(line, "\n");
        fprintf(out, "  %-27s %.*s\n", spelling, length, line);
        line += length + (line[length] != '\0');
    }
}

void options_print_help(const struct cli_command *command, FILE *out)
{
    for (const struct option_group *const *group = command->groups; *group; group++) {
        if ((*group)->title)
            fprintf(out, "\n%s:\n", (*group)->title);
        for (const struct option_row *row = (*group)->rows; row->name; row++)
            if (option_is_listed(row))
                print_row(row, out);
    }
}
