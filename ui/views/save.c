/* Saving the view: asks for a file, whose name chooses the format, over the view that it saves. */
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "report/counts/counts.h"
#include "report/report.h"
#include "stat/count_table_export.h"
#include "ui/views/views.h"

struct save {
    struct field path;
    struct view below;
    const struct count_table *count_table; /* or NULL */
    bool overwrites;                       /* the user has been told that the file exists */
};

static void refresh_below(void *state, struct app *app)
{
    struct view below = ((struct save *)state)->below;
    if (below.type->refresh)
        below.type->refresh(below.state, app);
}

static void draw_below(void *state, struct app *app, struct area area)
{
    struct view below = ((struct save *)state)->below;
    below.type->draw(below.state, app, area);
}

static void draw_prompt(void *state, struct app *app, struct pen *pen)
{
    const struct save *save = state;
    (void)app;
    field_draw(&save->path, pen, save->overwrites ? "Enter replaces the file:" : "save as:");
}

static void next_format(struct save *save)
{
    char *path = save->path.text;
    const struct report_format *format = report_format_for_path(path);
    if (format)
        path[strlen(path) - strlen(format->extension)] = '\0';
    struct error error;
    do
        format = report_format_after(format);
    while (save->count_table && !counts_format_choose(NULL, format->name, NULL, &error));
    text_append(path, sizeof save->path.text, "%s", format->extension);
}

static void write_count_table(const struct count_table *count_table, const char *path, FILE *out)
{
    CLEANUP(counts_free) struct counts counts;
    struct error error;
    count_table_to_counts(count_table, &counts);
    counts_write(counts_format_choose(NULL, NULL, path, &error), &counts, &(struct counts_style){0},
                 out);
}

static void write_file(struct save *save, struct app *app)
{
    const char *path = save->path.text;
    const struct report_format *format = report_format_for_path(path);
    struct report report = {app->session, app->query, app->ranked_event, app->options->show_samples,
                            false};
    struct output output;
    struct error error;
    if (!save->overwrites && access(path, F_OK) == 0) {
        save->overwrites = true;
        return;
    }
    char progress[256];
    /* Lines are worth a short wait, but a download is not. */
    if (!save->count_table && format && format->needs_stacks &&
        !symbolizer_describe_downloads(app->session->profile.names.symbolizer, progress,
                                       sizeof progress))
        report_load_lines(&report);
    app->stale = true;
    if (output_open(&output, path, &error)) {
        if (save->count_table)
            write_count_table(save->count_table, path, output.stream);
        else
            (format ? format : report_format_after(NULL))->write(&report, output.stream);
        if (output_commit(&output, &error)) {
            app_say(app, "saved %s", path);
            app_pop(app);
            return;
        }
    }
    app_complain(app, &error);
}

static bool take_key(void *state, struct app *app, const struct key *key)
{
    struct save *save = state;
    if (key->action == ACTION_ENTER) {
        if (save->path.text[0] && !text_equal(save->path.text, "-"))
            write_file(save, app);
        return true;
    }
    save->overwrites = false;
    if (key->action == ACTION_NEXT_EVENT)
        next_format(save);
    return field_key(&save->path, key) || key->action != ACTION_BACK;
}

void save_open(struct app *app, const struct count_table *count_table)
{
    static const struct hint hints[] = {
        {"\n", "save", ACTION_ENTER}, {"Tab", "format", ACTION_NEXT_EVENT},
        {"^U", "clear", ACTION_NONE}, {"Esc", "cancel", ACTION_BACK},
        {NULL, NULL, ACTION_NONE},
    };
    static const struct view_type type = {refresh_below, draw_below, draw_prompt, take_key,
                                          free,          hints,      NULL};
    struct save *save = memory_zeroed(1, sizeof *save);
    time_t now = time(NULL);
    struct tm local;
    strftime(save->path.text, sizeof save->path.text,
             app->tab == ACTION_FLAME ? "pmutop-%Y%m%d-%H%M%S.svg" : "pmutop-%Y%m%d-%H%M%S.txt",
             localtime_r(&now, &local));
    save->count_table = count_table;
    save->below = ARRAY_LAST(app->views);
    app_push(app, &type, save);
}
