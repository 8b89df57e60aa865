/* pmutop annotate: the source and the instructions of a recording's hot functions, as text. */
#include <errno.h>
#include <poll.h>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/option_groups.h"
#include "cli/perf_options.h"
#include "cli/show.h"
#include "report/profile/listing.h"
#include "session/replay.h"

struct annotate_options {
    struct input_options input;
    struct listing_style style;
};

/* Each answer can raise another question: a line, then its file, then the lines of the code. */
static void print_function(const struct annotate_options *own, struct session *session,
                           const struct query *query, uint32_t function)
{
    struct profile *profile = &session->profile;
    CLEANUP(annotation_free) struct annotation annotation = {.function = function};
    struct code_rows rows = {0};
    for (;;) {
        annotation_update(&annotation, profile, query);
        annotation_list_code(&annotation, profile, &rows);
        if (!annotation.code_job && !annotation.source_job && !names_are_loading(profile->names))
            break;
        poll(&(struct pollfd){profile->names->bell, POLLIN, 0}, 1, -1);
        session_update(session);
    }
    ARRAY_FREE(rows.list);
    write_listing(&annotation, profile, query, own->style, stdout);
}

static bool print_functions(const struct annotate_options *own, struct session *session,
                            struct error *error)
{
    const struct options *options = &own->input.common;
    struct query query = options->query;
    CLEANUP(result_free) struct result result;
    CLEANUP(output_discard) struct output output = {0};
    wait_for_names(session);
    query.event_count =
        MIN(profile_event_ids(&session->profile, query.events, QUERY_MAX_EVENTS), QUERY_MAX_EVENTS);
    query.ranks_any_event = true;
    query_run(&session->profile, &query, &result);
    if (!options->text.is_quiet)
        print_notes(&session->notes);
    if (!result.rows.count) {
        const char *symbols = query.selection.filters.symbols;
        error_set(error, false, ENOENT, "no sample lies in %s", symbols ? symbols : "any function");
        return fail_fix(error, "`pmutop report --stdio` lists the functions that have some");
    }
    if (!output_open(&output, NULL, error))
        return false;
    for (size_t i = 0; i < result.rows.count && !ferror(stdout); i++)
        print_function(own, session, &query, result.rows.items[i]->sample.function);
    return output_commit(&output, error) || error->code == EPIPE;
}

static int run_annotate(struct options *options)
{
    struct annotate_options *own = (struct annotate_options *)options;
    CLEANUP(inputs_close) struct inputs inputs = {0};
    struct session *session = NULL;
    struct error error;
    char **words = options->arguments;
    options->arguments = NULL; /* they are no files */
    if (words && (words[1] || options->query.selection.filters.symbols)) {
        error_set(&error, true, 0, "name the functions once, with commas between them");
        return print_error(&error);
    }
    if (words)
        options->query.selection.filters.symbols = *words;
    if (inputs_open(&inputs, &own->input, &error))
        session = inputs_create_session(&own->input, FOR_TOTALS, &error);
    bool done = session != NULL;
    for (size_t i = 0; done && i < inputs.files.count; i++) {
        session->details.branches = true;
        done = session_replay(session, &inputs.files.items[i], &error);
    }
    if (done && !session_require(session, CAN_READ_PROGRAMS, &error))
        done = fail_fix(&error, "`pmutop report --sort symbol,srcline` ranks its lines");
    done = done && print_functions(own, session, &error);
    return end_showing(session, done, &error);
}

#define AT(member) offsetof(struct annotate_options, style.member)

/* clang-format off */
static const struct option_group own_options = {"Functions (all that have samples by default)",
    (const struct option_row[]){
    {'s', "symbol", "NAME,...", option_set_text,
        offsetof(struct options, query.selection.filters.symbols), "only these"},
    {'d', "dsos", "NAME,...", option_set_text,
        offsetof(struct options, query.selection.filters.objects), "only those of these objects"},
    {0, "percent-limit", "PERCENT", option_set_percent, offsetof(struct options, query.percent_limit),
        "only those with this share"},
    {'l', "print-line", NULL, option_set_flag, AT(ranks_lines), "first the lines, from the hottest"},
    {0, "no-source", NULL, option_set_flag, AT(hides_source), "the instructions alone"},
    {'n', "show-nr-samples", NULL, option_set_flag, AT(shows_samples), "samples in place of shares"},
    {0, "show-total-period", NULL, option_set_flag, AT(shows_period), "periods in place of shares"},
    {0, "no-demangle", NULL, option_set_flag, offsetof(struct options, sources.keeps_mangling), NULL},
    {0}}};
/* clang-format on */

const struct cli_command annotate_command = {
    .name = "annotate",
    .usage = "annotate [OPTIONS] [-i FILE] [FUNCTION]",
    .summary = "Prints the source and the instructions of a recording's functions",
    .examples = "  pmutop annotate parse_request\n"
                "  pmutop annotate -l --percent-limit 5 -i old.data\n",
    .groups = (const struct option_group *const[]){&own_options, &source_options, &input_options,
                                                   &task_options, &sample_options, &symbol_options,
                                                   &perf_annotate_options, &perf_reading_options,
                                                   &help_options, NULL},
    .options_size = sizeof(struct annotate_options),
    .run = run_annotate,
};
