/* The choice of the Processes view's columns, and keeping it in the configuration. */
#include "ui/background_jobs.h"
#include "ui/bindings.h"
#include "ui/dashboards/dashboard.h"
#include "ui/dashboards/dashboard_table.h"
#include "ui/views/views.h"

struct choice {
    const char *title, *meaning;
    bool is_shown;
};

struct columns {
    struct dashboard_choices *choices;
    char titles[sizeof(((struct dashboard_choices *)NULL)->columns)];
    ARRAY(struct choice) list;
    struct scroller scroller;
};

static const char *meaning_of(const struct figures *figures, const char *title)
{
    for (size_t i = 0; i < figures->count; i++)
        if (text_equal(figures->list[i].kind->title, title))
            return figures->list[i].kind->long_title;
    return text_equal(title, "state")   ? "R running, S asleep, D on a disk, T stopped, X exited"
           : text_equal(title, "bar")   ? "CPU, as a bar"
           : text_equal(title, "trend") ? "the sorted column over time"
           : text_equal(title, "thr")   ? "threads"
                                        : "its owner";
}

static void draw_columns(void *state, struct app *app, struct area area)
{
    struct columns *view = state;
    size_t end = scroller_fit(&view->scroller, area, view->list.count);
    for (size_t row = view->scroller.first; row < end; row++) {
        const struct choice *choice = &view->list.items[row];
        struct pen pen = scroller_pen(&view->scroller, &app->theme, row);
        pen_text(&pen, STYLE_KEY, choice->is_shown ? "[x] " : "[ ] ");
        pen_cell(&pen, choice->is_shown ? STYLE_STRONG : STYLE_FAINT, 12, ALIGN_LEFT,
                 choice->title);
        pen_text(&pen, STYLE_FAINT, choice->meaning);
    }
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    (void)state;
    (void)app;
    pen_text(pen, STYLE_FAINT,
             " a narrow screen shows only some of them, so leave out those you can spare");
}

static void write_choice(struct columns *view)
{
    char *text = view->choices->columns;
    *text = '\0';
    ARRAY_EACH(choice, view->list) {
        if (choice->is_shown)
            text_append(text, sizeof view->choices->columns, "%s%s", *text ? "," : "",
                        choice->title);
    }
}

static KEY_ACTION(toggle_column)
{
    struct columns *view = state;
    struct choice *choice = &view->list.items[view->scroller.cursor];
    choice->is_shown = !choice->is_shown;
    write_choice(view);
    if (view->choices->columns[0])
        return;
    choice->is_shown = true;
    write_choice(view);
    app_say(app, "one column has to stay");
}

struct columns_saving {
    struct background_job job;
    struct config config; /* only its file */
    struct dashboard_choices choices;
    bool saved;
    struct error error;
};

static void write_config(struct job *job)
{
    struct columns_saving *own = (struct columns_saving *)job;
    own->saved = config_save_columns(&own->config, own->choices.columns, &own->error);
}

static void tell_of_columns(struct background_job *job, struct app *app)
{
    AUTO_FREE struct columns_saving *own = (struct columns_saving *)job;
    if (own->saved)
        app_say(app, "the columns are kept in %s", own->config.path);
    else
        app_complain(app, &own->error);
}

static KEY_ACTION(save_columns)
{
    struct columns *view = state;
    struct columns_saving *own = memory_zeroed(1, sizeof *own);
    write_choice(view);
    own->choices = *view->choices;
    own->config.is_event_list = app->options->config->is_event_list;
    text_copy(own->config.path, sizeof own->config.path, app->options->config->path);
    background_job_start(app, &own->job, write_config, tell_of_columns);
    app_pop(app);
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct columns *view = state;
    (void)app;
    return key->code != ' ' && scroller_key(&view->scroller, key, view->list.count);
}

static void destroy_columns(void *state)
{
    ARRAY_FREE(((struct columns *)state)->list);
    free(state);
}

static const struct binding bindings[] = {
    {" ", 0, toggle_column, "Space", "show or hide the column", NULL},
    {"\n", 0, save_columns, "Enter", "keep the choice for next time", NULL},
    {"VP", 0, go_back, NULL, NULL, NULL},
    {0},
};

static const struct hint hints[] = {
    {"Space", "show or hide", ' '},
    {"\n", "keep for next time", CODE_ENTER},
    {"Esc", "back", CODE_ESCAPE},
    {0},
};

static const struct view_type columns_view = {.name = "Columns",
                                              .subject = SUBJECT_COUNTS,
                                              .hides_strip = true,
                                              .draw = draw_columns,
                                              .status = draw_status,
                                              .destroy = destroy_columns,
                                              .input = take_input,
                                              .bindings = bindings,
                                              .hints = hints};

KEY_ACTION(columns_open)
{
    const struct dashboard *dashboard = state;
    if (dashboard->figures.has_topdown) {
        app_say(app, "top-down has columns of its own; M returns to the usual ones");
        return;
    }
    struct columns *view = memory_zeroed(1, sizeof *view);
    view->choices = dashboard->choices;
    dashboard_table_list_columns(&dashboard->figures, view->titles, sizeof view->titles);
    for (char *rest = view->titles, *title; (title = strsep(&rest, ","));)
        ARRAY_PUSH(view->list, (struct choice){title, meaning_of(&dashboard->figures, title),
                                               dashboard_table_shows(app, &dashboard->count_table,
                                                                     &dashboard->figures, title)});
    app_push(app, &columns_view, view);
}
