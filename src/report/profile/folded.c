/* Folded stacks: "command;outer;inner period", a line for each call path of one event. */
#include "base/text.h"
#include "query/names/namesakes.h"
#include "report/report.h"

/* The format has no escapes, so its separator cannot appear in a name. */
static void write_name(const char *name, FILE *out)
{
    AUTO_FREE char *safe = text_escape(name, TEXT_PRINTABLE);
    for (char *at = safe; (at = strchr(at, ';'));)
        *at = ':';
    fputs(safe, out);
}

static int heaviest_first(const void *left, const void *right)
{
    return COMPARE(((const struct path *)right)->amount.period,
                   ((const struct path *)left)->amount.period);
}

void write_folded_report(const struct report *report, FILE *out)
{
    struct profile *profile = report->profile;
    uint16_t ids[MAX_EVENTS];
    if (!report_event_ids(report, ids))
        return;
    CLEANUP(paths_free) struct paths paths;
    paths_collect(profile, &report->query.selection, ids[0], &paths);
    CLEANUP(namesakes_free) struct namesakes namesakes = {0};
    namesakes_add(&namesakes, profile->names, &paths, 0);
    namesakes_settle(&namesakes);
    ARRAY_SORT(paths.list, heaviest_first);
    ARRAY_EACH(path, paths.list) {
        /* The command is the frame after the last. */
        for (size_t i = 0; i <= path->length; i++) {
            size_t at = report->graph.inverted ? i : path->length - i;
            fputs(i ? ";" : "", out);
            write_name(at < path->length
                           ? namesakes_symbol(&namesakes, profile->names, path->functions[at])
                           : path->comm,
                       out);
        }
        fprintf(out, " %ju\n", (uintmax_t)path->amount.period);
    }
}
