#include "cli/counts_output.h"

#include <errno.h>

#include "base/text.h"
#include "cli/commands.h"
#include "metric/doubts.h"

bool counts_output_open(struct counts_output *output, const struct options *options,
                        const char *separator, FILE *usual, enum output_manner manner,
                        struct error *error)
{
    const char *path = options->output;
    *output = (struct counts_output){
        .format = counts_format_choose(separator, options->format, path, error),
        .style.separator = separator && text_equal(separator, "\\t") ? "\t" : separator};
    output->style.metrics = (struct metric_choice){&options->config.metrics, options->metrics};
    if (!output->format)
        return false;
    if (output->format->counts.is_page && manner == OUTPUT_APPENDED)
        return fail_usage(error, "a page cannot be appended to: append JSON, and give that to "
                                 "`pmutop report -o FILE.html`");
    if (!path && usual != stdout) {
        output->output = (struct output){.stream = usual, .path = "standard error"};
        return true;
    }
    if (!path || manner == OUTPUT_WHOLE || output->format->counts.is_page || text_equal(path, "-"))
        return output_open(&output->output, path, error);
    text_copy(output->output.path, sizeof output->output.path, path);
    bool keeps = manner == OUTPUT_APPENDED || text_starts_with(path, "/dev/");
    output->output.stream = fopen(path, keeps ? "ae" : "we");
    return output->output.stream || fail_system(error, "cannot write '%s'", path);
}

/* A file that holds no count at all should not come as a surprise later. */
static void warn_if_empty(const struct counts_output *output, const struct counts *counts)
{
    bool empty = counts->events.count && output->output.stream != stderr &&
                 output->output.stream != stdout && !output->style.continues;
    ARRAY_EACH(event, counts->events)
        empty = empty && event->reason[0];
    CLEANUP(notes_free) struct notes notes = {0};
    if (empty)
        notes_set(&notes, "empty", "nothing was counted: %s", counts->events.items->reason);
    print_notes(&notes);
}

static bool write_counts(struct counts_output *output, const struct counts *counts)
{
    warn_if_empty(output, counts);
    if (output->format->counts.is_page) {
        if (!output->runs.count ||
            !count_timeline_continues_with(&ARRAY_LAST(output->runs), counts))
            ARRAY_EXTEND(output->runs, output->runs.count + 1);
        count_timeline_add(&ARRAY_LAST(output->runs), counts);
        output->style.continues = true;
        return true;
    }
    /* In one write, so that a command's own output cannot land in the middle of a line. */
    CLEANUP(memory_stream_free) struct memory_stream memory;
    counts_write(output->format, counts, &output->style, memory_stream_open(&memory));
    const char *text = memory_stream_text(&memory);
    if (!output->format->counts.carries_notes)
        print_notes(&counts->notes);
    output->style.continues = true;
    return fwrite(text, 1, memory.size, output->output.stream) == memory.size &&
           fflush(output->output.stream) == 0;
}

bool counts_output_write(struct counts_output *output, const struct counts *counts)
{
    struct counts with_doubts = *counts; /* all but its notes are borrowed */
    with_doubts.notes = (struct notes){0};
    ARRAY_APPEND(with_doubts.notes.list, counts->notes.list.items, counts->notes.list.count);
    doubts_add(counts, &with_doubts.notes);
    bool written = write_counts(output, &with_doubts);
    notes_free(&with_doubts.notes);
    return written;
}

bool counts_output_commit(struct counts_output *output, struct error *error)
{
    if (output->format->counts.is_page)
        write_counts_page(output->runs.items, output->runs.count, output->style.metrics,
                          output->output.stream);
    /* A reader that has seen enough, as head does, is no failure. */
    return output_commit(&output->output, error) || error->code == EPIPE;
}

void counts_output_close(struct counts_output *output)
{
    ARRAY_EACH(run, output->runs)
        count_timeline_free(run);
    ARRAY_FREE(output->runs);
    output_discard(&output->output);
}
