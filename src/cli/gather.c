#include "cli/gather.h"

#include <sys/stat.h>

#include "base/text.h"
#include "mpi/ranks.h"
#include "perf/rights.h"
#include "session/replay.h"

enum { MOST_NAMED = 100 };

typedef bool input_reader(void *context, const struct input_file *input, struct error *error);

bool gather_open(struct inputs *inputs, const struct input_options *options, struct error *error)
{
    if (!input_path(options, 0) || !input_path(options, 1))
        return inputs_open(inputs, options, error);
    rights_raise_limits();
    const char *path;
    for (size_t i = 0; (path = input_path(options, i)); i++) {
        struct stat status;
        bool is_stream =
            text_equal(path, "-") ||
            (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
        ARRAY_PUSH(inputs->files, (struct input_file){path, .file = -1});
        if (is_stream && !input_file_open(&ARRAY_LAST(inputs->files), path, error))
            return false;
    }
    return true;
}

static bool read_one(const struct input_options *options, const struct input_file *input,
                     input_reader *reader, void *context, struct error *error)
{
    CLEANUP(input_file_close) struct input_file opened = {.file = -1};
    if (input->file >= 0)
        return reader(context, input, error);
    return input_file_open(&opened, input->name, error) &&
           input_is_spared(&opened, options->common.output, error) &&
           reader(context, &opened, error);
}

/* A wrong request ends it at once. If no file can be read, the error is the first one's. */
static bool read_each(const struct input_options *options, const struct inputs *inputs,
                      input_reader *reader, void *context, struct notes *notes, struct error *error)
{
    size_t failed = 0;
    ARRAY_EACH(input, inputs->files) {
        struct error own = {0};
        char topic[32];
        if (read_one(options, input, reader, context, &own))
            continue;
        if (!failed++ || own.usage)
            *error = own;
        if (own.usage)
            return false;
        text_format(topic, sizeof topic, "left out %zu", MIN(failed, MOST_NAMED + 1));
        if (failed <= MOST_NAMED)
            notes_set(notes, topic, "left out %s: %s", input->name, own.cause);
        else
            notes_set(notes, topic, "left out %zu more files", failed - MOST_NAMED);
    }
    return failed < inputs->files.count;
}

static bool holds_counts(void *context, const struct input_file *input, struct error *error)
{
    (void)context;
    (void)error;
    return input_holds_counts(input);
}

bool gather_finds_counts(const struct input_options *options, const struct inputs *inputs)
{
    struct error ignored;
    ARRAY_EACH(input, inputs->files) {
        if (read_one(options, input, holds_counts, NULL, &ignored))
            return true;
    }
    return false;
}

struct gathering {
    struct counts_list *list;
    struct rank_merger merger;
    bool merges;
};

static bool read_counts(void *context, const struct input_file *input, struct error *error)
{
    struct gathering *own = context;
    CLEANUP(counts_list_free) struct counts_list saved = {0};
    if (!input_read_counts(input, &saved, error))
        return false;
    ARRAY_EACH(counts, saved.list) {
        if (!own->merges || isnan(counts->rank)) {
            if (counts->ranks > 1 && !isnan(counts->rank))
                notes_set(&counts->notes, "alone", "this is rank %.0f of %.0f alone", counts->rank,
                          counts->ranks);
            ARRAY_PUSH(own->list->list, *counts);
            counts_init(counts);
        } else if (!ranks_add(&own->merger, counts, error)) {
            return false;
        }
    }
    return true;
}

bool gather_counts(const struct input_options *options, const struct inputs *inputs,
                   struct counts_list *list, struct error *error)
{
    struct gathering own = {list, .merges = inputs->files.count > 1};
    CLEANUP(notes_free) struct notes notes = {0};
    bool read = read_each(options, inputs, read_counts, &own, &notes, error);
    if (own.merger.ranks.count) {
        ranks_finish(&own.merger);
        ARRAY_PUSH(list->list, own.merger.sum);
        counts_init(&own.merger.sum);
    }
    ranks_free(&own.merger);
    ARRAY_EACH(note, notes.list) {
        if (list->list.count)
            notes_set(&ARRAY_LAST(list->list).notes, note->topic, "%s", note->text);
    }
    return read;
}

static bool read_recording(void *session, const struct input_file *input, struct error *error)
{
    return session_replay(session, input, error);
}

static bool survey_recording(void *runs, const struct input_file *input, struct error *error)
{
    (void)error;
    runs_survey(runs, input);
    return true;
}

static bool read_recordings(const struct input_options *options, const struct inputs *inputs,
                            struct session *session, struct error *error)
{
    struct inputs ordered = {0}; /* it owns none of them */
    ARRAY_APPEND(ordered.files, inputs->files.items, inputs->files.count);
    /* A file that cannot be opened is told of when it is to be read. */
    for (size_t i = 0; ordered.files.count > 1 && i < ordered.files.count; i++)
        read_one(options, &ordered.files.items[i], survey_recording, &session->runs,
                 &(struct error){0});
    runs_settle(&session->runs, ordered.files.items, ordered.files.count);
    bool read = read_each(options, &ordered, read_recording, session, &session->notes, error);
    ARRAY_FREE(ordered.files);
    return read;
}

struct session *gather_recordings(const struct input_options *options, const struct inputs *inputs,
                                  enum reading_purpose purpose, struct error *error)
{
    const struct options *common = &options->common;
    struct session *session = inputs_create_session(options, purpose, error);
    if (session && purpose == FOR_TOTALS && common->text.graph.style == GRAPH_NONE)
        session->expects_inlined = !common->query.selection.without_inlined;
    if (session && read_recordings(options, inputs, session, error) &&
        inputs_check_cpus(options, session, error)) {
        inputs_finish_session(session, purpose);
        return session;
    }
    session_close(session);
    return NULL;
}
