/* pmutop script: every sample of a recording as text, for other programs. */
#include <errno.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/option_groups.h"
#include "cli/perf_options.h"
#include "cli/show.h"
#include "report/recording/facts.h"
#include "report/recording/script.h"
#include "session/replay.h"

struct script_options {
    struct input_options input;
    struct script script;
    bool shows_all_events;
};

/* perf records one event unasked, and the programs that read its text expect that. */
static void leave_out_later_defaults(struct session *session)
{
    ARRAY_EACH(event, session->profile.events) {
        event->dropped =
            event != session->profile.events.items && session_is_later_default(event->name);
        if (event->dropped)
            notes_set(
                &session->notes, "defaults",
                "of the default events only %s is printed; --all-events prints the others too",
                session->profile.events.items->name);
    }
}

static bool read_formats(struct script *script, const struct profile *profile,
                         const struct input_file *input, struct error *error)
{
    CLEANUP(inventory_free) struct inventory inventory = {0};
    bool is_needed = false;
    ARRAY_EACH(event, profile->events)
        is_needed |= event->type == PERF_TYPE_TRACEPOINT;
    if (is_needed && !inventory_take(&inventory, input, error))
        return false;
    if (is_needed)
        script->formats = tracepoint_formats_read(input->file, inventory.header.tracing_data);
    return true;
}

static bool print_samples(struct script_options *own, const struct input_file *input,
                          struct session *session, struct error *error)
{
    const struct options *options = &own->input.common;
    struct script *script = &own->script;
    CLEANUP(sample_list_close) struct sample_list list;
    CLEANUP(output_discard) struct output output = {0};
    sample_list_open(&list, &session->profile);
    session->listener = &list.listener;
    for (size_t kind = 0; kind < SCRIPT_KIND_COUNT; kind++)
        session->details.addresses |= (script->fields.kinds[kind].added & FIELD_ADDR) != 0;
    if (!session_replay(session, input, error) || !inputs_check_cpus(&own->input, session, error) ||
        !script_fields_check(&script->fields, &session->profile, error) ||
        !read_formats(script, &session->profile, input, error) ||
        !output_open(&output, NULL, error))
        return false;
    if (session->origin.has_default_events && !own->shows_all_events)
        leave_out_later_defaults(session);
    script->selection = options->query.selection;
    script->selection.without_inlined = !shows_inlined_as_perf(options, session);
    script->most_frames = options->sampling.details.most_frames;
    sample_list_sort(&list);
    wait_for_names(session);
    script_ask_for_lines(script, &list);
    wait_for_names(session);
    if (!options->text.is_quiet)
        print_notes(&session->notes);
    write_script(script, &list, output.stream);
    return output_commit(&output, error) || error->code == EPIPE;
}

static bool check_words(char *const *words, struct error *error)
{
    if (!words || !words[1] || !text_list_has("record,report", *words))
        return true;
    error_set(error, true, 0, "pmutop runs no scripts, such as '%s'", words[1]);
    return fail_fix(error,
                    "read this command's text; `pmutop report -o flame.svg` draws a flame graph");
}

static int run_script(struct options *options)
{
    struct script_options *own = (struct script_options *)options;
    CLEANUP(inputs_close) struct inputs inputs = {0};
    struct error error;
    struct session *session = NULL;
    bool done = check_words(options->arguments, &error) &&
                inputs_open_one(&inputs, &own->input, &error) &&
                inputs_print_facts(&inputs, &own->input, &error);
    if (done && !own->input.header_only) {
        session = inputs_create_session(&own->input, FOR_TOTALS, &error);
        done = session && print_samples(own, inputs.files.items, session, &error);
    }
    tracepoint_formats_free(own->script.formats);
    return end_showing(session, done, &error);
}

static OPTION_SETTER(add_fields)
{
    return script_fields_parse(&((struct script_options *)options)->script.fields, value, error);
}

#define AT(member) offsetof(struct script_options, script.member)

/* clang-format off */
static const struct option_group own_options = {"Output", (const struct option_row[]){
    {'F', "fields", "FIELD,...", add_fields, 0,
        "comm, pid, tid, cpu, time, period, event, trace, addr, weight, ip,\n"
        "sym, symoff, dso, dsoff, srcline, brstack; +pid adds, -period drops"},
    {'G', "hide-call-graph", NULL, option_set_flag, AT(hides_stacks), "leave out the stacks"},
    {0, "all-events", NULL, option_set_flag, offsetof(struct script_options, shows_all_events),
        "of a recording made without -e, all events and not just the first"},
    {0, "ns", NULL, option_set_flag, AT(shows_ns), "times to the nanosecond"},
    {0, "reltime", NULL, option_set_flag, AT(from_first_sample), "times since the first sample"},
    {0, "full-source-path", NULL, option_set_flag, AT(shows_whole_paths), "for srcline"},
    {0}}};
/* clang-format on */

const struct cli_command script_command = {
    .name = "script",
    .usage = "script [OPTIONS] [-i FILE]",
    .summary = "Prints every sample of a recording, as perf script does",
    .examples = "  pmutop script | stackcollapse-perf.pl | flamegraph.pl > flame.svg\n"
                "  pmutop script -F +pid > profile.txt      for the Firefox profiler\n",
    .groups = (const struct option_group *const[]){&input_options, &task_options, &sample_options,
                                                   &symbol_options, &name_options, &own_options,
                                                   &header_options, &perf_script_options,
                                                   &perf_reading_options, &help_options, NULL},
    .options_size = sizeof(struct script_options),
    .run = run_script,
};
