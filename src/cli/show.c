#include "cli/show.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "ui/terminal.h"
#include "ui/ui.h"

bool presentation_open(struct presentation *presentation, const struct options *options,
                       struct error *error)
{
    *presentation = (struct presentation){0};
    if (!options->format && !options->output && !options->summary && terminal_is_available())
        return true;
    if (!options->format && options->output)
        presentation->format = report_format_for_path(options->output);
    if (!presentation->format)
        presentation->format =
            report_format_named(options->format ? options->format : "text", error);
    if (presentation->format && options->summary && !text_equal(presentation->format->name, "text"))
        return fail_usage(error, "--summary goes with --format text");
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

int sample_for_a_while(struct session *session, int signals)
{
    struct pollfd watched[SESSION_DESCRIPTORS + 1];
    uint64_t deadline_ns = session_watch(session, false, watched);
    watched[SESSION_DESCRIPTORS] = (struct pollfd){signals, POLLIN, 0};
    poll(watched, COUNT_OF(watched), clock_timeout_ms(deadline_ns));
    int signal = watched[SESSION_DESCRIPTORS].revents ? take_ending_signal(signals) : 0;
    if (signal)
        session_finish(session);
    session_update(session, false);
    return signal;
}

void wait_for_names(struct session *session)
{
    struct names *names = &session->profile.names;
    bool shown = false;
    while (names_are_loading(names)) {
        char text[256];
        sigset_t pending;
        poll(&(struct pollfd){names->bell, POLLIN, 0}, 1, 200);
        session_update(session, false);
        sigpending(&pending);
        if (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM))
            symbolizer_abandon_downloads(names->symbolizer);
        if (isatty(STDERR_FILENO) &&
            symbolizer_describe_downloads(names->symbolizer, text, sizeof text)) {
            AUTO_FREE char *safe = text_escape(text, TEXT_PRINTABLE);
            shown = fprintf(stderr, "pmutop: %s\033[K\r", safe) > 0;
        }
    }
    fputs(shown ? "\033[K" : "", stderr);
    names_wait(names);
}

bool show_report(struct presentation *presentation, const struct options *options,
                 struct session *session, struct error *error)
{
    struct report report = {session, options->query, -1, options->show_samples, options->summary};
    report.query.children = session->stacks == STACKS_OFF ? CHILDREN_OFF : options->children;
    wait_for_names(session);
    report_prepare(&report, presentation->format);
    if (!presentation->format->carries_notes || presentation->output.stream != stdout)
        print_notes(&session->notes);
    presentation->format->write(&report, presentation->output.stream);
    /* A reader that has seen enough, as head does, is no failure. */
    return output_commit(&presentation->output, error) || error->code == EPIPE;
}

bool show_screen(const struct options *options, struct session *session, int signals,
                 struct output_log *log, struct error *error)
{
    struct ui_options screen = {
        options->query,     options->children, options->show_samples, signals, log,
        &options->sampling, &options->config};
    if (session->sampler) {
        screen.query.selection.window = WINDOW_RECENT;
        screen.query.selection.zoom.hide_idle = true;
    }
    return ui_run(session, &screen, error);
}
