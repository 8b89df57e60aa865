/* All that is known of a function's name, however long it is. Any key closes it. */
#include "base/text.h"
#include "ui/views/views.h"

static void draw_field(const struct app *app, struct area *area, const char *title,
                       const char *text)
{
    enum { TITLE_WIDTH = 9 };
    struct pen pen = pen_at(&app->theme, area->top, area->width);
    if (!text || !*text || area->height < 1)
        return;
    pen.x = 1;
    pen_cell(&pen, STYLE_FAINT, TITLE_WIDTH, ALIGN_LEFT, title);
    int taken = pen_wrap(pen, STYLE_PLAIN, area->height, text);
    area->top += taken;
    area->height -= taken;
}

static void draw_name(void *state, struct app *app, struct area area)
{
    uint32_t id = *(const uint32_t *)state;
    struct names *names = app->session->profile.names;
    const struct function *function = &names->functions.items[id];
    const char *symbol = pool_string(&names->strings, function->key.symbol);
    AUTO_FREE char *whole = names_whole_symbol(names, id);
    draw_field(app, &area, function->inlined ? "inlined" : "function", whole);
    draw_field(app, &area, "missing", names_problem(names, id));
    if (function->module) {
        draw_field(app, &area, "object", function->module->path);
        draw_field(app, &area, "build id",
                   build_id_text(&symbolizer_find(function->module)->build_id).text);
    }
    draw_field(app, &area, "symbol", text_equal(symbol, whole) ? NULL : symbol);
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    (void)state;
    if (key->code == CONTROL('L'))
        return false;
    app_pop(app);
    return true;
}

static const struct hint hints[] = {
    {"Esc", "back", CODE_ESCAPE},
    {0},
};

static const struct view_type whole_name_view = {
    .hides_strip = true, .draw = draw_name, .destroy = free, .input = take_input, .hints = hints};

void whole_name_open(struct app *app, uint32_t function)
{
    uint32_t *state = memory_zeroed(1, sizeof *state);
    *state = function;
    names_pin(&app->session->names, PIN_FUNCTION, function);
    app_push(app, &whole_name_view, state);
}
