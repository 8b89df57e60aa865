/* The flame graph, with its root at the top. The zoom and the cursor are paths of frames, so they
 * stay where they are from one refresh to the next. */
#include "base/pattern.h"
#include "base/text.h"
#include "query/tree.h"
#include "symbolize/demangle.h"
#include "ui/bindings.h"
#include "ui/views/flame_change.h"
#include "ui/views/stacks.h"
#include "ui/views/views.h"
#include "ui/widgets/frame_path.h"
#include "ui/widgets/function_cells.h"

enum { USUAL_WIDTH = 80 };

struct flame {
    struct app *app;
    struct traces traces;
    struct tree tree;
    struct flame_change change;
    struct frame_path focus, cursor;
    ARRAY(size_t) zooms; /* the lengths that `focus` had before */
    bool inverted;
    int width;                /* that the tree was built for; 0 to build it anew */
    struct scroller scroller; /* over the levels */
    struct field search;
    struct pattern pattern; /* of `search` */
    uint32_t folded;        /* the levels of the trunk that share the first row */
    uint64_t matched_period;
};

struct extent {
    int x, end;
};

static bool matches(const struct flame *view, struct profile *profile, uint32_t frame)
{
    return view->search.text[0] && frame != NO_ID &&
           pattern_matches(&view->pattern, trace_frame_name(profile, frame));
}

static void measure_matches(struct flame *view, struct profile *profile)
{
    enum { UNTRIED, MATCHES, DIFFERS };
    AUTO_FREE uint8_t *verdicts = memory_zeroed(profile->names->functions.count, 1);
    pattern_close(&view->pattern);
    pattern_open(&view->pattern, view->search.text);
    view->matched_period = 0;
    for (size_t i = 0; view->search.text[0] && i < view->traces.list.count; i++) {
        const struct trace *trace = &view->traces.list.items[i];
        const uint32_t *frame = view->traces.frames.items + trace->first;
        for (; !(*frame & FRAME_IS_COMMAND); frame++) {
            if (verdicts[*frame] == UNTRIED)
                verdicts[*frame] = matches(view, profile, *frame) ? MATCHES : DIFFERS;
            if (verdicts[*frame] == MATCHES)
                break;
        }
        if (!(*frame & FRAME_IS_COMMAND) || matches(view, profile, *frame))
            view->matched_period += trace->amount.period;
    }
}

static void follow_names(struct flame *view, struct profile *profile)
{
    ARRAY_EACH(length, view->zooms) {
        struct frame_path earlier = {0};
        ARRAY_APPEND(earlier.frames, view->focus.frames.items, *length);
        frame_path_follow(&earlier, profile, &view->traces, view->inverted);
        *length = earlier.frames.count;
        ARRAY_FREE(earlier.frames);
    }
    frame_path_follow(&view->focus, profile, &view->traces, view->inverted);
    frame_path_follow(&view->cursor, profile, &view->traces, view->inverted);
    /* An outer path may have found a trace where the whole one has not. */
    ARRAY_EACH(length, view->zooms)
        *length = MIN(*length, view->focus.frames.count);
}

static void refresh_flame(void *state, struct app *app)
{
    struct flame *view = state;
    stacks_collect(app, &app->query.selection.zoom, &view->traces);
    flame_change_collect(&view->change, app);
    follow_names(view, &app->session->profile);
    measure_matches(view, &app->session->profile);
    view->width = 0;
}

/* The trunk is the frames that have all of the width. Its last keeps a row of its own, and so does
 * a frame that has been zoomed to. */
static uint32_t count_folded_levels(const struct tree *tree)
{
    const struct tree_node *focus = &tree->nodes.items[tree->focus];
    const struct tree_node *node = focus;
    while (!focus->depth && node->child_count == 1 &&
           percent_of(tree->nodes.items[node->first_child].total.period, focus->total.period) >= 98)
        node = &tree->nodes.items[node->first_child];
    return node->depth > 1 ? node->depth : 0;
}

static size_t row_of(const struct flame *view, const struct tree_node *node)
{
    return node->depth < view->folded ? 0 : node->depth - (view->folded ? view->folded - 1 : 0);
}

static void build_if_needed(struct flame *view, struct app *app, int width)
{
    if (view->width == width)
        return;
    struct tree_request request = {view->inverted, 1.0 / width, view->focus.frames.items,
                                   view->focus.frames.count};
    tree_free(&view->tree);
    tree_build(&app->session->profile, &view->traces, &request, &view->tree);
    flame_change_weigh(&view->change, &view->tree, &view->traces, view->inverted);
    view->folded = count_folded_levels(&view->tree);
    view->width = width;
}

/* As far along the cursor's path as there are nodes just now. */
static const struct tree_node *cursor_node(const struct flame *view)
{
    const struct tree_node *node = view->tree.nodes.items;
    ARRAY_EACH(frame, view->cursor.frames) {
        const struct tree_node *child = tree_child(&view->tree, node, *frame);
        if (!child)
            break;
        node = child;
    }
    return node;
}

static void set_path(const struct flame *view, const struct tree_node *node,
                     struct frame_path *path)
{
    ARRAY_EXTEND(path->frames, node->depth);
    path->frames.count = node->depth;
    for (; node->depth; node = &view->tree.nodes.items[node->parent])
        path->frames.items[node->depth - 1] = node->frame;
    frame_path_pin(path, &view->app->session->names);
}

static struct extent extent_of(const struct flame *view, const struct tree_node *node)
{
    const struct tree_node *focus = &view->tree.nodes.items[view->tree.focus];
    if (node->depth <= focus->depth)
        return (struct extent){0, view->width};
    double scale = view->width / (double)MAX(focus->total.period, 1);
    double left = (double)(node->left_period - focus->left_period);
    return (struct extent){(int)(left * scale + 0.5),
                           (int)((left + (double)node->total.period) * scale + 0.5)};
}

static enum style style_of(const struct flame *view, struct profile *profile,
                           const struct tree_node *node, const char *name)
{
    const struct function *function =
        node->depth ? trace_frame_function(profile, node->frame) : NULL;
    uint32_t hash = hash_bytes(name, strlen(name), 0);
    if (matches(view, profile, node->frame))
        return STYLE_FLAME_MATCH;
    if (view->change.points)
        return flame_change_style(view->change.points[node - view->tree.nodes.items]);
    if (!function || !function->module ||
        node->depth < view->tree.nodes.items[view->tree.focus].depth)
        return STYLE_FLAME_QUIET;
    return module_is_kernel(function->module) ? STYLE_FLAME_KERNEL + hash % 2
                                              : STYLE_FLAME_USER + hash % 4;
}

static const char *name_of(const struct flame *view, const struct tree_node *node)
{
    return node->depth      ? trace_frame_name(&view->app->session->profile, node->frame)
           : view->inverted ? "all, from the leaves"
                            : "all";
}

/* The trunk has one node in each level, so those are the first nodes. If the row is too short for
 * them, it keeps the root and as many as fit before the cursor or the end. */
static void draw_trunk(const struct flame *view, const struct tree_node *cursor, struct pen pen)
{
    enum { WIDEST_NAME = 40, GAP = 3 };
    const struct tree_node *nodes = view->tree.nodes.items;
    uint32_t last =
        cursor->depth && cursor->depth < view->folded ? cursor->depth : view->folded - 1;
    uint32_t first = last + 1;
    int room = pen.end - 1 - text_width(name_of(view, nodes)) - (GAP + 1);
    for (; first > 1 &&
           (room -= MIN(text_width(name_of(view, &nodes[first - 1])), WIDEST_NAME) + GAP) >= 0;)
        first--;
    first = MIN(first, last);
    pen_fill(&pen, STYLE_FLAME_QUIET, pen.end);
    for (uint32_t depth = 0; depth < view->folded; depth = MAX(depth + 1, first)) {
        const struct tree_node *node = &nodes[depth];
        AUTO_FREE char *name = shorten_name(name_of(view, node), WIDEST_NAME);
        if (depth > 1 && depth == first)
            pen_format(&pen, STYLE_FLAME_QUIET, " %s %s", pen.theme->glyphs->inside,
                       pen.theme->glyphs->ellipsis);
        if (depth)
            pen_format(&pen, STYLE_FLAME_QUIET, " %s", pen.theme->glyphs->inside);
        pen_format(&pen,
                   node == cursor                                             ? STYLE_BADGE
                   : matches(view, &view->app->session->profile, node->frame) ? STYLE_FLAME_MATCH
                                                                              : STYLE_FLAME_QUIET,
                   "%s%s", node == cursor ? pen.theme->glyphs->pointer : " ", name);
    }
}

static void draw_node(const struct flame *view, struct app *app, const struct tree_node *node,
                      bool on_cursor)
{
    struct profile *profile = &app->session->profile;
    struct extent extent = extent_of(view, node);
    int width = extent.end - extent.x;
    const char *name = name_of(view, node);
    enum style style = on_cursor ? STYLE_BADGE : style_of(view, profile, node, name);
    struct pen pen = pen_at(
        &app->theme, view->scroller.area.top + (int)(row_of(view, node) - view->scroller.first),
        extent.end);
    if (width <= 0)
        return;
    pen.x = extent.x;
    pen_fill(&pen, style, width);
    pen_text(&pen, style, on_cursor ? app->theme.glyphs->pointer : app->theme.glyphs->edge);
    if (width < 4)
        return;
    AUTO_FREE char *label = shorten_name(name, (size_t)width - 1);
    pen_text(&pen, style, label);
    if (pen.x + 8 < pen.end)
        pen_format(&pen, style, " %.1f%%",
                   percent_of(node->total.period, view->traces.whole.period));
    if (pen.x + 7 < pen.end)
        flame_change_draw(&view->change, (size_t)(node - view->tree.nodes.items), style, &pen);
}

static void draw_flame(void *state, struct app *app, struct area area)
{
    struct flame *view = state;
    build_if_needed(view, app, MAX(area.width, 1));
    area = stacks_explain_absence(app, &view->traces, area);
    area = flame_change_explain(&view->change, app, area);
    const struct tree_node *cursor = cursor_node(view);
    view->scroller.cursor = row_of(view, cursor);
    size_t end =
        scroller_fit(&view->scroller, area, row_of(view, &ARRAY_LAST(view->tree.nodes)) + 1);
    if (view->folded && !view->scroller.first && end)
        draw_trunk(view, cursor, pen_at(&app->theme, area.top, area.width));
    ARRAY_EACH(node, view->tree.nodes) {
        if (view->traces.list.count && node->depth >= view->folded &&
            row_of(view, node) >= view->scroller.first && row_of(view, node) < end)
            draw_node(view, app, node, node == cursor);
    }
}

static void draw_status(void *state, struct app *app, struct pen *pen)
{
    const struct flame *view = state;
    struct profile *profile = &app->session->profile;
    const struct tree_node *node = cursor_node(view);
    uint64_t whole = view->traces.whole.period;
    size_t levels = row_of(view, &ARRAY_LAST(view->tree.nodes)) + 1;
    size_t shown = view->scroller.first + (size_t)MAX(view->scroller.area.height, 0);
    if (app->typing)
        field_draw(&view->search, pen, "search:");
    else if (view->search.text[0])
        pen_format(pen, STYLE_KEY, " %s", view->search.text);
    if (view->search.text[0])
        pen_format(pen, STYLE_WARM, " matches %.1f%% ", percent_of(view->matched_period, whole));
    if (app->typing || !whole)
        return;
    if (view->zooms.count)
        pen_format(pen, STYLE_KEY, " zoomed %s", app->theme.glyphs->dot);
    if (levels > shown)
        pen_format(pen, STYLE_FAINT, " %zu more levels %s", levels - shown, app->theme.glyphs->dot);
    pen_format(pen, STYLE_STRONG, " %.1f%%", percent_of(node->total.period, whole));
    flame_change_draw(&view->change, (size_t)(node - view->tree.nodes.items), STYLE_STRONG, pen);
    if (!view->inverted)
        pen_format(pen, STYLE_FAINT, " (self %.1f%%)", percent_of(node->self_period, whole));
    if (node->depth && trace_frame_function(profile, node->frame))
        draw_function_status(pen, &app->session->names, node->frame);
    else if (node->depth)
        pen_format(pen, STYLE_PLAIN, " %s", trace_frame_name(profile, node->frame));
}

static const struct tree_node *heaviest_child(const struct flame *view,
                                              const struct tree_node *node)
{
    const struct tree_node *children = &view->tree.nodes.items[node->first_child];
    const struct tree_node *heaviest = node;
    for (uint32_t i = 0; i < node->child_count; i++)
        if (!i || children[i].total.period > heaviest->total.period)
            heaviest = &children[i];
    return heaviest;
}

static const struct tree_node *node_under(const struct flame *view, const struct key *click)
{
    int line = click->y - view->scroller.area.top;
    ARRAY_EACH(node, view->tree.nodes) {
        struct extent extent = extent_of(view, node);
        if (line >= 0 && line < view->scroller.area.height &&
            row_of(view, node) == view->scroller.first + (size_t)line && click->x >= extent.x &&
            click->x < extent.end)
            return node;
    }
    return NULL;
}

/* The next match in the order of the levels, in a circle. */
static const struct tree_node *next_match(const struct flame *view, struct profile *profile,
                                          const struct tree_node *node)
{
    size_t count = view->tree.nodes.count;
    for (size_t step = 1; step <= count; step++) {
        const struct tree_node *next =
            &view->tree.nodes.items[((size_t)(node - view->tree.nodes.items) + step) % count];
        if (matches(view, profile, next->frame))
            return next;
    }
    return node;
}

/* NULL if the key is no move. */
static const struct tree_node *moved_to(const struct flame *view, const struct key *key)
{
    const struct tree_node *nodes = view->tree.nodes.items;
    const struct tree_node *node = cursor_node(view);
    int move = key_move(key);
    int steps = move == CODE_HOME || move == CODE_END            ? UINT16_MAX
                : move == CODE_PAGE_UP || move == CODE_PAGE_DOWN ? view->scroller.area.height
                                                                 : 1;
    switch (move) {
    case CODE_UP:
    case CODE_PAGE_UP:
    case CODE_HOME:
        for (; steps > 0 && node->depth; steps--)
            node = &nodes[node->parent];
        return node;
    case CODE_DOWN:
    case CODE_PAGE_DOWN:
    case CODE_END:
        node = node->depth < view->folded ? &nodes[view->folded - 1] : node;
        for (; steps > 0 && node->child_count; steps--)
            node = heaviest_child(view, node);
        return node;
    case CODE_LEFT:
        if (node->depth && node->depth < view->folded)
            return node - 1;
        return node->depth && node[-1].depth == node->depth ? node - 1 : node;
    case CODE_RIGHT:
        if (node->depth + 1 < view->folded)
            return node + 1;
        return node < &ARRAY_LAST(view->tree.nodes) && node[1].depth == node->depth ? node + 1
                                                                                    : node;
    default:
        return key->code == CODE_CLICK ? node_under(view, key) : NULL;
    }
}

/* The stacks stay as they are, and collecting them takes longer than building the tree. */
static void rebuild_only(struct flame *view)
{
    view->width = 0;
    view->app->stale = false;
}

static void zoom_to(struct flame *view, const struct tree_node *node)
{
    while (view->zooms.count && ARRAY_LAST(view->zooms) >= node->depth)
        view->zooms.count--;
    if (view->focus.frames.count < node->depth)
        ARRAY_PUSH(view->zooms, view->focus.frames.count);
    set_path(view, node, &view->focus);
    set_path(view, node, &view->cursor);
    view->scroller.first = 0;
    rebuild_only(view);
}

static KEY_ACTION(zoom_in)
{
    zoom_to(state, cursor_node(state));
}

static KEY_ACTION(zoom_out)
{
    struct flame *view = state;
    if (view->search.text[0]) {
        view->search.text[0] = '\0';
    } else if (view->focus.frames.count) {
        view->focus.frames.count = view->zooms.count ? view->zooms.items[--view->zooms.count] : 0;
        rebuild_only(view);
    } else {
        go_back(state, app, key);
    }
}

static KEY_ACTION(invert)
{
    struct flame *view = state;
    view->inverted = !view->inverted;
    zoom_to(view, view->tree.nodes.items);
}

static KEY_ACTION(type_search)
{
    app->typing = true;
}

static KEY_ACTION(go_to_match)
{
    struct flame *view = state;
    set_path(view, next_match(view, &app->session->profile, cursor_node(view)), &view->cursor);
}

static KEY_ACTION(open_function)
{
    const struct tree_node *node = cursor_node(state);
    if (!node->depth || !trace_frame_function(&app->session->profile, node->frame))
        return;
    if (key->code == 'a')
        annotate_open(app, node->frame, app->query.selection.zoom);
    else if (key->code == 'u')
        calls_measure(app, node->frame);
    else
        whole_name_open(app, node->frame);
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct flame *view = state;
    if (app->typing && filter_key(&view->search, &app->typing, key)) {
        measure_matches(view, &app->session->profile);
        return true;
    }
    /* A key can come before the first drawing. */
    build_if_needed(view, app, view->scroller.area.width ? view->scroller.area.width : USUAL_WIDTH);
    const struct tree_node *node = cursor_node(view);
    const struct tree_node *next = moved_to(view, key);
    if (next && key->code == CODE_CLICK && next->depth == node->depth &&
        next->left_period == node->left_period)
        zoom_to(view, node);
    else if (next)
        set_path(view, next, &view->cursor);
    return next != NULL;
}

static void describe_flame(void *state, struct app *app, struct view_contents *contents)
{
    struct flame *view = state;
    build_if_needed(view, app, view->width ? view->width : USUAL_WIDTH);
    contents->query.search = NULL;
    contents->of_stacks = true;
    contents->stacks =
        (struct stack_filter){.path = view->focus.frames.items,
                              .path_length = view->tree.nodes.items[view->tree.focus].depth,
                              .inverted = view->inverted};
}

static void highlight_frame(void *state, struct app *app, struct series_request *request)
{
    const struct flame *view = state;
    (void)app;
    if (view->cursor.frames.count && !(ARRAY_LAST(view->cursor.frames) & FRAME_IS_COMMAND))
        request->part_function = ARRAY_LAST(view->cursor.frames) + 1;
}

static void destroy_flame(void *state)
{
    struct flame *view = state;
    if (view->app->tab == &flame_view)
        view->app->tab = &hotspots_view;
    traces_free(&view->traces);
    tree_free(&view->tree);
    flame_change_free(&view->change);
    pattern_close(&view->pattern);
    ARRAY_FREE(view->focus.frames);
    ARRAY_FREE(view->cursor.frames);
    ARRAY_FREE(view->zooms);
    free(view);
}

void flame_open_above(struct app *app)
{
    struct flame *view = memory_zeroed(1, sizeof *view);
    view->app = app;
    app_push(app, &flame_view, view);
}

static void open_flame(struct app *app)
{
    app_pop_to_hotspots(app);
    app->tab = &flame_view;
    flame_open_above(app);
}

static const struct binding bindings[] = {
    {"\n", 0, zoom_in, "Enter", "zoom to the frame", NULL},
    {"", 0, NULL, "< >", "the frames beside it", NULL},
    {"r", 0, invert, "r", "reverse: from the leaves", NULL},
    {"/", 0, type_search, "/", "search", NULL},
    {"n", 0, go_to_match, "n", "the next match", NULL},
    {"a", 0, open_function, "a", "source, then machine code", NULL},
    {"u", 0, open_function, "u", "measure its calls, or stop", NULL},
    {"x", 0, open_function, "x", "the whole name", NULL},
    {"bB", 0, hotspots_mark_baseline, "b B", "mark a baseline; drop it", NULL},
    {"\033", 0, zoom_out, NULL, NULL, NULL},
    {0},
};

static const struct hint hints[] = {
    {"\n", "zoom", CODE_ENTER}, {"/", "search", '/'},     {"r", "reverse", 'r'},
    {"^", "peak", '^'},         {"a", "annotate", 'a'},   {"1-9", "event", '\t'},
    {"b", "baseline", 'b'},     {"P", "save", 'P'},       {"w", "window", 'w'},
    {"f", "freeze", 'f'},       {"n", "next match", 'n'}, {"Esc", "back", CODE_ESCAPE},
    {"?", "help", '?'},         {"q", "quit", 'q'},       {0},
};

const struct view_type flame_view = {.name = "Flame",
                                     .key = 'F',
                                     .summary = "the stacks, as a graph",
                                     .open = open_flame,
                                     .needs_stacks = true,
                                     .refresh = refresh_flame,
                                     .draw = draw_flame,
                                     .status = draw_status,
                                     .highlight = highlight_frame,
                                     .describe = describe_flame,
                                     .destroy = destroy_flame,
                                     .input = take_input,
                                     .bindings = bindings,
                                     .hints = hints};
