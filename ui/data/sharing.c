/* The cache lines that several threads write, each with who touches which part of it. */
#include "query/data/sharing.h"

#include "ui/views/views.h"

enum { MOST_LINES = 200 };

struct entry {
    const struct shared_line *line;
    const struct line_use *use; /* NULL for the line's title */
};

struct sharing_view {
    struct zoom zoom;
    struct sharing sharing;
    ARRAY(struct entry) entries;
    struct scroller scroller;
};

static void refresh_sharing(void *state, struct app *app)
{
    struct sharing_view *view = state;
    struct selection selection = app->query.selection;
    selection.zoom = zoom_of_tasks(&view->zoom); /* the other party may be any function */
    sharing_free(&view->sharing);
    sharing_find(&app->session->profile, &selection, &view->sharing);
    view->entries.count = 0;
    for (size_t i = 0; i < MIN(view->sharing.lines.count, MOST_LINES); i++) {
        const struct shared_line *line = &view->sharing.lines.items[i];
        ARRAY_PUSH(view->entries, (struct entry){line, NULL});
        for (size_t use = 0; use < line->use_count; use++)
            ARRAY_PUSH(view->entries,
                       (struct entry){line, &view->sharing.uses.items[line->first_use + use]});
    }
}

static void draw_entry(const struct sharing_view *view, struct profile *profile, struct entry entry,
                       struct pen pen)
{
    struct row_sample sample =
        (entry.use ? entry.use : &view->sharing.uses.items[entry.line->first_use])->sample;
    if (!entry.use) {
        pen_text(&pen, entry.line->is_false ? STYLE_HOT : STYLE_WARM,
                 entry.line->is_false ? "false sharing" : "true sharing");
        pen_format(&pen, STYLE_STRONG, "  %s",
                   sample_caption(profile, sample, SORT_DCACHELINE).text);
        pen_format(&pen, STYLE_PLAIN, " in %s", sample_caption(profile, sample, SORT_DATA).text);
        return;
    }
    AUTO_FREE char *thread = caption_text(sample_caption(profile, sample, SORT_TID));
    struct access access = sample_access(profile, sample);
    pen_format(&pen, STYLE_PLAIN, "%6u %7s", (unsigned)(entry.use->address % CACHE_LINE_BYTES),
               text_compact((double)entry.use->stores).text);
    pen_format(&pen, STYLE_PLAIN, " %6s  ", text_compact((double)entry.use->loads).text);
    pen_cell(&pen, STYLE_PLAIN, 20, ALIGN_LEFT, thread);
    pen_text(&pen, STYLE_PLAIN, names_symbol(profile->names, sample.function));
    if (access.is_known)
        pen_format(&pen, STYLE_FAINT, "  %s%s", sample_caption(profile, sample, SORT_TYPEOFF).text,
                   access.is_guess ? GUESS_MARK : "");
}

static void draw_sharing(void *state, struct app *app, struct area area)
{
    struct sharing_view *view = state;
    struct pen pen = pen_at(&app->theme, area.top++, area.width);
    area.height--;
    if (!view->entries.count) {
        pen.x = 1;
        pen_wrap(
            pen, STYLE_STRONG, MIN(area.height, 2),
            view->sharing.stores
                ? "No cache line was seen to be written by several threads."
                : "No store has been sampled: that takes the event mem, on a CPU that has it.");
        return;
    }
    pen_fill(&pen, STYLE_HEADING, pen.end);
    pen_text(&pen, STYLE_HEADING, " offset  stores  loads  thread               function");
    size_t end = scroller_fit(&view->scroller, area, view->entries.count);
    for (size_t row = view->scroller.first; row < end; row++)
        draw_entry(view, &app->session->profile, view->entries.items[row],
                   scroller_pen(&view->scroller, &app->theme, row));
}

static const struct entry *current_entry(const struct sharing_view *view)
{
    return view->scroller.cursor < view->entries.count ? &view->entries.items[view->scroller.cursor]
                                                       : NULL;
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct entry *entry = current_entry(state);
    (void)app;
    if (entry)
        pen_text(pen, STYLE_FAINT,
                 entry->line->is_false
                     ? " the threads use different bytes, so padding would part them"
                     : " the threads use the same bytes, so padding would not help");
}

static void describe_sharing(void *state, struct app *app, struct view_contents *contents)
{
    (void)app;
    contents->query.selection.zoom = zoom_of_tasks(&((const struct sharing_view *)state)->zoom);
    contents->query.grouping =
        (struct grouping){{SORT_DCACHELINE, SORT_DADDR, SORT_TID, SORT_SYMBOL}, 4};
    contents->query.children = CHILDREN_OFF;
    contents->query.search = NULL;
}

static KEY_ACTION(annotate_use)
{
    const struct sharing_view *view = state;
    const struct entry *entry = current_entry(view);
    struct zoom zoom = zoom_of_tasks(&view->zoom);
    if (!entry || !entry->use)
        return;
    zoom_narrow(&zoom, &app->session->profile, entry->use->sample, SORT_DADDR);
    annotate_open(app, entry->use->sample.function, zoom);
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct sharing_view *view = state;
    (void)app;
    return scroller_key(&view->scroller, key, view->entries.count);
}

static void destroy_sharing(void *state)
{
    struct sharing_view *view = state;
    sharing_free(&view->sharing);
    ARRAY_FREE(view->entries);
    free(view);
}

static const struct binding bindings[] = {
    {"\na", 0, annotate_use, "Enter", "the source that touches it", NULL},
    {0},
};

static const struct hint hints[] = {
    {"\n", "source", CODE_ENTER},
    {"w", "window", 'w'},
    {"P", "save", 'P'},
    {"Esc", "back", CODE_ESCAPE},
    {"?", "help", '?'},
    {"q", "quit", 'q'},
    {0},
};

static const struct view_type sharing_type = {.name = "Sharing",
                                              .hides_strip = true,
                                              .refresh = refresh_sharing,
                                              .draw = draw_sharing,
                                              .status = draw_status,
                                              .describe = describe_sharing,
                                              .destroy = destroy_sharing,
                                              .input = take_input,
                                              .bindings = bindings,
                                              .hints = hints};

void sharing_open(struct app *app, struct zoom zoom)
{
    struct sharing_view *view = memory_zeroed(1, sizeof *view);
    view->zoom = zoom;
    app_push(app, &sharing_type, view);
}
