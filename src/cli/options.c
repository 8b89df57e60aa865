#include "cli/options.h"

#include <getopt.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/option_table.h"

enum { FIRST_LONG_CODE = 256, DEFAULT_MEMORY = 128 * 1024 * 1024 };

/* The table, as getopt_long() wants it. */
struct grammar {
    ARRAY(struct option) long_options;
    char letters[128];
};

static void grammar_free(struct grammar *grammar)
{
    ARRAY_FREE(grammar->long_options);
}

static void grammar_build(struct grammar *grammar, enum command_id command)
{
    /* "+" stops at the first word that is no option: the rest belongs to the user's command. */
    *grammar = (struct grammar){.letters = "+:"};
    for (size_t i = 0; i < option_row_count; i++) {
        const struct option_row *row = &option_rows[i];
        if (!(row->commands & command))
            continue;
        ARRAY_PUSH(grammar->long_options,
                   (struct option){row->name, row->value ? required_argument : no_argument, NULL,
                                   FIRST_LONG_CODE + (int)i});
        if (row->letter)
            text_append(grammar->letters, sizeof grammar->letters, "%c%s", row->letter,
                        row->value ? ":" : "");
    }
    ARRAY_PUSH(grammar->long_options, (struct option){0});
}

static const struct option_row *row_for(enum command_id command, int code)
{
    if (code >= FIRST_LONG_CODE)
        return &option_rows[code - FIRST_LONG_CODE];
    for (size_t i = 0; code && i < option_row_count; i++)
        if ((option_rows[i].commands & command) && option_rows[i].letter == code)
            return &option_rows[i];
    return NULL;
}

static bool unknown_option(enum command_id command, const char *word, struct error *error)
{
    if (optopt >= FIRST_LONG_CODE)
        return fail_usage(error, "the option '%s' takes no value", word);
    if (optopt)
        return fail_usage(error, "unknown option '-%c'", optopt);
    char name[64];
    const char *nearest = NULL;
    size_t least = 3;
    text_copy_span(name, sizeof name, word + 2, strcspn(word + 2, "="));
    for (size_t i = 0; i < option_row_count; i++) {
        size_t distance = text_distance(name, option_rows[i].name);
        if ((option_rows[i].commands & command) && distance < least) {
            least = distance;
            nearest = option_rows[i].name;
        }
    }
    error_set(error, true, 0, "unknown option '%s'", word);
    return nearest ? fail_fix(error, "the nearest is --%s", nearest) : false;
}

bool options_parse(enum command_id command, int argc, char **argv, struct options *options,
                   struct error *error)
{
    *options = (struct options){.sampling = {.memory_bytes = DEFAULT_MEMORY},
                                .query = {.grouping = {{SORT_DSO, SORT_SYMBOL}, 2}},
                                .children = CHILDREN_SHOWN,
                                .refresh_ns = NS_PER_S};
    CLEANUP(grammar_free) struct grammar grammar;
    grammar_build(&grammar, command);
    for (int code; (code = getopt_long(argc, argv, grammar.letters, grammar.long_options.items,
                                       NULL)) != -1;) {
        const struct option_row *row = row_for(command, code);
        if (code == ':')
            return fail_usage(error, "the option '%s' needs a value", argv[optind - 1]);
        if (!row)
            return unknown_option(command, argv[optind - 1], error);
        if (!row->set(row, row->value ? optarg : NULL, options, error))
            return false;
    }
    if (optind < argc)
        options->arguments = argv + optind;
    else if (argc > 1 && text_equal(argv[argc - 1], "--"))
        return fail_usage(error, "no command follows '--'");
    if (options->sampling.frequency && options->sampling.period)
        return fail_usage(error, "give -F or -c, not both");
    options->sampling.by_cpu = grouping_has(&options->query.grouping, SORT_CPU);
    return true;
}

void options_free(struct options *options)
{
    free(options->events);
}

void options_print_help(enum command_id command, FILE *out)
{
    const char *section = NULL;
    for (size_t i = 0; i < option_row_count; i++) {
        const struct option_row *row = &option_rows[i];
        char spelling[64] = "    ";
        if (!(row->commands & command) || !row->help)
            continue;
        if (row->section != section)
            fprintf(out, "\n%s:\n", row->section);
        section = row->section;
        if (row->letter)
            text_format(spelling, sizeof spelling, "-%c, ", row->letter);
        text_append(spelling, sizeof spelling, "--%s %s", row->name, row->value ? row->value : "");
        fprintf(out, "  %-27s %s\n", spelling, row->help);
    }
}
