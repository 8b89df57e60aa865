#include "cli/show.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "history/files.h"
#include "ui/terminal.h"
#include "ui/ui.h"

#define PATIENCE_NS NS_PER_S

bool presentation_open(struct presentation *presentation, const struct options *options,
                       struct error *error)
{
    *presentation = (struct presentation){0};
    if (!options->format && !options->output && !options->summary && terminal_is_available())
        return true;
    presentation->format = format_choose(SUBJECT_REPORT, options->format, options->output, error);
    if (presentation->format && options->summary && !text_equal(presentation->format->name, "text"))
        return fail_usage(error, "--summary goes with --format text");
    if (presentation->format && options->text_option &&
        !text_equal(presentation->format->name, "text"))
        return fail_usage(error, "--%s goes with --format text", options->text_option);
    if (options->text.is_hierarchy && (options->text.fields.count || options->summary))
        return fail_usage(error, "--hierarchy does not go with --fields or --summary");
    if (!presentation->format || !output_open(&presentation->output, options->output, error))
        return false;
    if (!presentation->format->binary || !isatty(fileno(presentation->output.stream)))
        return true;
    error_set(error, true, 0, "%s is binary, and not for a terminal", presentation->format->name);
    return fail_fix(error, "name a file: -o profile%s", presentation->format->extension);
}

void presentation_close(struct presentation *presentation)
{
    output_discard(&presentation->output);
}

int sample_until(struct session *session, int signals, uint64_t until_ns)
{
    struct pollfd watched[SESSION_DESCRIPTORS + 1];
    uint64_t deadline_ns = session_watch(session, watched);
    deadline_ns = clock_earlier_deadline(deadline_ns, until_ns);
    watched[SESSION_DESCRIPTORS] = (struct pollfd){signals, POLLIN, 0};
    poll(watched, COUNT_OF(watched), clock_timeout_ms(deadline_ns));
    int signal = watched[SESSION_DESCRIPTORS].revents ? take_ending_signal(signals) : 0;
    if (signal && signal != SIGUSR2)
        session_finish(session);
    session_update(session);
    return signal;
}

static bool is_asked_to_end(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

/* A signal gives up downloads at once, and files after a moment. */
static void wait_while_loading(struct session *session)
{
    struct names *names = &session->names;
    uint64_t deadline_ns = 0;
    bool shown = false;
    while (names_are_loading(names) && (!deadline_ns || clock_now_ns() < deadline_ns)) {
        char text[256];
        poll(&(struct pollfd){names->bell, POLLIN, 0}, 1, 200);
        session_update(session);
        if (!deadline_ns && is_asked_to_end()) {
            symbolizer_abandon_downloads(names->symbolizer);
            deadline_ns = clock_now_ns() + PATIENCE_NS;
        }
        if (isatty(STDERR_FILENO) &&
            symbolizer_describe_downloads(names->symbolizer, text, sizeof text)) {
            AUTO_FREE char *safe = text_escape(text, TEXT_PRINTABLE);
            shown = fprintf(stderr, "pmutop: %s\033[K\r", safe) > 0;
        }
    }
    fputs(shown ? "\033[K" : "", stderr);
    if (names_are_being_read(names))
        notes_set(&session->notes, "given up",
                  "some files had not been read when the signal came, so their names are missing");
}

void wait_for_names(struct session *session)
{
    wait_while_loading(session);
    names_catch_up(&session->names);
    wait_while_loading(session);
}

void prepare_report(struct session *session, const struct report *report,
                    const struct format *format)
{
    wait_for_names(session);
    /* The line of a branch can be asked for only once the branch is known. */
    for (int i = 0; i <= grouping_needs(&report->query.grouping, NEEDS_ANALYSIS); i++) {
        report_ask_for_lines(report, format);
        wait_while_loading(session);
    }
    report_add_notes(report, format);
}

bool shows_inlined_as_perf(const struct options *options, const struct session *session)
{
    return options->has_inline ? !options->query.selection.without_inlined
                               : session->stacks == STACKS_UNWOUND;
}

static bool write_for_compiler(struct presentation *presentation, struct session *session,
                               const struct report *report, struct error *error)
{
    wait_for_names(session);
    return presentation->format->write_for_compiler(report, presentation->output.stream, error);
}

bool show_report(struct presentation *presentation, const struct options *options,
                 struct session *session, struct error *error)
{
    const struct format *format = presentation->format;
    struct report report = report_of(session, &options->query);
    report.show_samples = options->show_samples;
    report.summary = options->summary;
    report.text = options->text;
    if (report.text.graph.style != GRAPH_NONE && text_equal(format->name, "text"))
        report.query.selection.without_inlined |= !shows_inlined_as_perf(options, session);
    else
        report.text.graph.style = GRAPH_NONE;
    report.query.in_time_order = true;
    report.of_branches = options->sampling.details.branches;
    /* The entries of a branch record have no callers. */
    bool is_flat = session->stacks == STACKS_OFF || report.of_branches;
    report.query.children = is_flat ? CHILDREN_OFF : options->children;
    if (!format->write_for_compiler)
        prepare_report(session, &report, format);
    else if (!write_for_compiler(presentation, session, &report, error))
        return false;
    if (!options->text.is_quiet &&
        (!format->profile.carries_notes || presentation->output.stream != stdout))
        print_notes(&session->notes);
    if (format->profile.write)
        format->profile.write(&report, presentation->output.stream);
    /* A reader that has seen enough, as head does, is no failure. */
    return output_commit(&presentation->output, error) || error->code == EPIPE;
}

bool show_screen(const struct options *options, struct session *session, int signals,
                 struct output_log *log, struct error *error)
{
    struct ui_options screen = {
        options->query,     options->children,         options->show_samples, signals, log,
        &options->sampling, .config = &options->config};
    if (options->text_option)
        notes_set(&session->notes, "text", "--%s shapes a text report, which --stdio prints",
                  options->text_option);
    if (session->target.kind == TARGET_SYSTEM && session_can(session, CAN_SAMPLE))
        screen.store = options->stores.count ? *options->stores.items : DEFAULT_STORE;
    screen.shows_branches = options->sampling.details.branches;
    if (grouping_needs(&options->query.grouping, NEEDS_BRANCHES))
        screen.query.grouping = (struct grouping){{SORT_DSO, SORT_SYMBOL}, 2};
    screen.query.selection.zoom.hide_idle = session_can(session, CAN_SHOW_PRESENT);
    screen.query.in_time_order = true;
    return ui_run(session, &screen, error);
}

int end_showing(struct session *session, bool done, const struct error *error)
{
    int status = done ? STATUS_DONE : print_error(error);
    if (session)
        session_end_command(session);
    leave_soon(status);
    session_close(session);
    return status;
}
