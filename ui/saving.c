#include "ui/saving.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "report/counts/counts.h"
#include "stat/count_table_export.h"
#include "ui/app.h"

/* A file system that answers within this needs no word about waiting. */
#define MOMENT_NS (100 * NS_PER_MS)
#define LAST_WAIT_NS (3 * NS_PER_S)

struct saving {
    struct background_job job;
    char path[PATH_MAX];
    bool replaces;
    size_t serial;

    /* A profile, until it has been rendered. */
    const struct format *format;
    struct profile profile;
    struct notes notes;
    struct report report;
    char search[sizeof(struct field)];
    ARRAY(uint32_t) zoom_path;

    struct memory_stream text;
    struct output output;
    enum saving_start result;
    struct error error;
};

static void drop_profile(struct saving *saving)
{
    profile_close(&saving->profile);
    saving->profile = (struct profile){0};
    notes_free(&saving->notes);
    ARRAY_FREE(saving->zoom_path);
}

static void saving_free(struct saving *saving)
{
    drop_profile(saving);
    memory_stream_free(&saving->text);
    free(saving);
}

static void restrict_all_events(struct saving *saving, const struct stack_filter *filter)
{
    struct profile *profile = &saving->profile;
    for (uint16_t id = 0; id < (uint16_t)profile->events.count; id++)
        traces_restrict(profile, &saving->report.query.selection, id, filter);
    timeline_free(&profile->timeline); /* it no longer adds up to the totals */
}

static void keep_only_stacks(struct saving *saving, const struct view_contents *contents)
{
    struct profile *profile = &saving->profile;
    /* A flame graph zooms by itself, and keeps the shares of the whole as the screen does. */
    bool is_graph = text_equal(contents->format->name, "svg");
    struct stack_filter filter = contents->stacks;
    saving->report.graph.inverted = filter.inverted;
    if (is_graph) {
        ARRAY_APPEND(saving->zoom_path, filter.path, filter.path_length);
        saving->report.graph.path = saving->zoom_path.items;
        saving->report.graph.path_length = filter.path_length;
        filter.path_length = 0;
    }
    if (!filter.through && !filter.path_length)
        return;
    restrict_all_events(saving, &filter);
    notes_set(&saving->notes, "zoom", "only the stacks through %s, which are 100%% here",
              trace_frame_name(profile, filter.through ? filter.through - 1
                                                       : filter.path[filter.path_length - 1]));
}

/* A table hides the rows that lack the text, but a format of stacks has no rows. */
static void keep_only_matches(struct saving *saving)
{
    restrict_all_events(saving, &(struct stack_filter){.search = saving->search});
    notes_set(&saving->notes, "zoom", "only the stacks with '%s', which are 100%% here",
              saving->search);
}

static void copy_profile(struct saving *saving, struct app *app,
                         const struct view_contents *contents)
{
    struct report *report = &saving->report;
    profile_copy(&saving->profile, &app->session->profile);
    /* It is opened in this same view, where the last seconds are only a way to look at it. */
    if (app->time.window == WINDOW_RANGE || !saving->format->profile.holds_all)
        profile_keep_range(&saving->profile, contents->query.selection.range);
    notes_add_new(&saving->notes, &app->session->notes);
    if (app->time.window == WINDOW_RANGE)
        notes_set(&saving->notes, "time", "only the time from %s to %s on the samples' clock",
                  text_timestamp(saving->profile.begin_ns).text,
                  text_timestamp(saving->profile.end_ns).text);
    *report = report_of(app->session, &contents->query);
    report->query.selection.range = (struct time_range){0};
    report->profile = &saving->profile;
    report->notes = &saving->notes;
    report->only_event = app->ranked_event;
    report->show_samples = app->options->show_samples;
    text_copy(saving->search, sizeof saving->search,
              report->query.search ? report->query.search : "");
    report->query.search = saving->search;
    if (contents->of_stacks)
        keep_only_stacks(saving, contents);
    else if (saving->search[0] && contents->format->profile.needs_stacks)
        keep_only_matches(saving);
    /* Inlined frames that came later would lead the zoom astray. */
    if (saving->zoom_path.count)
        saving->format->profile.write(report, memory_stream_open(&saving->text));
    else
        report_ask_for_lines(report, saving->format);
}

static void take_contents(struct saving *saving, struct app *app, struct view view)
{
    struct error error;
    saving->format = format_choose(view.type->subject, NULL, saving->path, &error);
    struct view_contents contents = {.format = saving->format, .query = app->query};
    if (view.type->describe)
        view.type->describe(view.state, app, &contents);
    if (contents.counts) {
        CLEANUP(counts_free) struct counts counts;
        struct counts_style style = {.metrics.own = &app->options->config->metrics};
        count_table_to_counts(contents.counts, &counts);
        counts_write(saving->format, &counts, &style, memory_stream_open(&saving->text));
    } else if (contents.table.columns.count && saving->format->write_table) {
        saving->format->write_table(&contents.table, memory_stream_open(&saving->text));
    } else {
        copy_profile(saving, app, &contents);
    }
    plain_table_free(&contents.table);
}

static void open_file(struct job *job)
{
    struct saving *saving = (struct saving *)job;
    struct stat status;
    if (!saving->replaces && stat(saving->path, &status) == 0 && !S_ISDIR(status.st_mode)) {
        error_set(&saving->error, false, 0, "%s was not saved, as that file exists", saving->path);
        saving->result = SAVING_WOULD_REPLACE;
    } else if (!output_open(&saving->output, saving->path, &saving->error)) {
        saving->result = SAVING_FAILED;
    }
}

static void write_file(struct job *job)
{
    struct saving *saving = (struct saving *)job;
    const char *text = memory_stream_text(&saving->text);
    fwrite(text, 1, saving->text.size, saving->output.stream);
    if (!output_commit(&saving->output, &saving->error))
        saving->result = SAVING_FAILED;
}

static void report_result(struct background_job *job, struct app *app)
{
    struct saving *saving = (struct saving *)job;
    app->savings.unfinished--;
    if (saving->result == SAVING_UNDER_WAY)
        app_say(app, "saved %s", saving->path);
    else
        app_complain(app, &saving->error);
    if (saving->result != SAVING_UNDER_WAY)
        app->savings.failed = (struct failed_save){
            saving->serial, saving->result == SAVING_WOULD_REPLACE, saving->error};
    saving_free(saving);
}

static void file_has_opened(struct background_job *job, struct app *app)
{
    struct saving *saving = (struct saving *)job;
    if (saving->result != SAVING_UNDER_WAY) {
        report_result(job, app);
        return;
    }
    ARRAY_PUSH(app->savings.waiting, saving);
    savings_advance(app, false);
}

/* A module's lines can be asked for only once its names have come. */
static bool lacks_names(const struct saving *saving)
{
    const struct names *names = saving->profile.names;
    report_ask_for_lines(&saving->report, saving->format);
    return line_service_is_busy(names->line_service) ||
           (saving->format->profile.holds_all && symbolizer_is_loading(names->symbolizer));
}

void savings_advance(struct app *app, bool at_once)
{
    for (size_t i = app->savings.waiting.count; i-- > 0;) {
        struct saving *saving = app->savings.waiting.items[i];
        if (!saving->text.stream && !at_once && lacks_names(saving))
            continue;
        if (!saving->text.stream)
            saving->format->profile.write(&saving->report, memory_stream_open(&saving->text));
        drop_profile(saving);
        ARRAY_REMOVE(app->savings.waiting, i, 1);
        background_job_start(app, &saving->job, write_file, report_result);
    }
}

enum saving_start saving_start(struct app *app, struct view view, const char *path, bool replaces)
{
    struct error error;
    const struct format *asked = format_for_path(path);
    if (asked && !format_choose(view.type->subject, asked->name, NULL, &error)) {
        app_complain(app, &error);
        return SAVING_FAILED;
    }
    struct saving *saving = memory_zeroed(1, sizeof *saving);
    size_t serial = saving->serial = ++app->savings.begun;
    bool at_home = text_starts_with(path, "~/") && getenv("HOME");
    text_format(saving->path, sizeof saving->path, "%s%s", at_home ? getenv("HOME") : "",
                path + at_home);
    saving->replaces = replaces;
    take_contents(saving, app, view);
    app->savings.unfinished++;
    text_copy(app->savings.last_path, sizeof app->savings.last_path, path);
    app_say(app, "saving %s...", path);
    background_job_start(app, &saving->job, open_file, file_has_opened);
    background_jobs_wait(app, clock_now_ns() + MOMENT_NS);
    if (app->savings.failed.serial != serial)
        return SAVING_UNDER_WAY;
    return app->savings.failed.file_exists ? SAVING_WOULD_REPLACE : SAVING_FAILED;
}

bool savings_finish(struct app *app, struct error *error)
{
    size_t failed_before = app->savings.failed.serial;
    struct names *names = &app->session->names;
    uint64_t deadline_ns = clock_now_ns() + LAST_WAIT_NS;
    background_jobs_wait(app, app->savings.unfinished ? deadline_ns : 0);
    savings_advance(app, false);
    while (app->savings.waiting.count &&
           poll(&(struct pollfd){names->bell, POLLIN, 0}, 1, clock_timeout_ms(deadline_ns)) > 0) {
        names_update(names);
        savings_advance(app, false);
    }
    savings_advance(app, true);
    background_jobs_wait(app,
                         clock_now_ns() + (app->savings.unfinished ? LAST_WAIT_NS : MOMENT_NS));
    *error = app->savings.failed.error;
    if (app->savings.unfinished)
        return fail(error, 0, "%s was not saved: its file system or its reader did not answer",
                    app->savings.begun == 1 ? app->savings.last_path : "a file");
    return app->savings.failed.serial == failed_before;
}
