/* Showing a session, whatever feeds it: on the screen, or as one report. */
#pragma once

#include "base/file.h"
#include "cli/options.h"
#include "ui/output_log.h"

struct presentation {
    const struct format *format; /* NULL for the screen */
    struct output output;
};

/* Decides between the two, and opens the output, so that a bad path fails before the run. */
bool presentation_open(struct presentation *presentation, const struct options *options,
                       struct error *error);
void presentation_close(struct presentation *presentation);

/* Waits for the session's next news, or for a time that is not 0. Returns a signal that came, or 0.
 * All but SIGUSR2 end it. */
int sample_until(struct session *session, int signals, uint64_t until_ns);

/* These two show the progress of downloads, and a signal cuts them short. */
void wait_for_names(struct session *session);
void prepare_report(struct session *session, const struct report *report,
                    const struct format *format);
/* Unasked, perf has inlined functions only in the stacks that it has unwound. */
bool shows_inlined_as_perf(const struct options *options, const struct session *session);
bool show_report(struct presentation *presentation, const struct options *options,
                 struct session *session, struct error *error);
bool show_screen(const struct options *options, struct session *session, int signals,
                 struct output_log *log, struct error *error);
/* The last step: prints the error, if there is one, and closes the session, which may be NULL.
 * Returns the exit status. */
int end_showing(struct session *session, bool done, const struct error *error);
