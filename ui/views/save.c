/* Saving the view: asks for a file, whose name chooses the format, over the view that it saves. */
#include <time.h>

#include "base/text.h"
#include "ui/saving.h"
#include "ui/views/views.h"

struct save {
    struct view below; /* first, as an overlay has it */
    struct field path;
    bool overwrites; /* the user has been told that the file exists */
};

static void draw_prompt(void *state, struct app *app, struct pen *pen)
{
    const struct save *save = state;
    (void)app;
    field_draw(&save->path, pen, save->overwrites ? "Enter replaces the file:" : "save as:");
}

static void next_format(struct save *save)
{
    char *path = save->path.text;
    const struct format *format = format_for_path(path);
    if (format)
        path[strlen(path) - strlen(text_ends_with(path, format->extension)
                                       ? format->extension
                                       : format->other_extension)] = '\0';
    do
        format = format_after(format);
    while (!format_holds(format, save->below.type->subject));
    text_append(path, sizeof save->path.text, "%s", format->extension);
}

static void start_saving(struct save *save, struct app *app)
{
    enum saving_start start = saving_start(app, save->below, save->path.text, save->overwrites);
    save->overwrites = start == SAVING_WOULD_REPLACE;
    if (save->overwrites) /* the prompt says so */
        app->message.until_ns = 0;
    if (start == SAVING_UNDER_WAY)
        app_pop(app);
}

static bool take_input(void *state, struct app *app, const struct key *key)
{
    struct save *save = state;
    if (key->code == CODE_ENTER) {
        if (save->path.text[0] && !text_equal(save->path.text, "-"))
            start_saving(save, app);
        return true;
    }
    save->overwrites = false;
    if (key->code == '\t')
        next_format(save);
    return field_key(&save->path, key) || key->code != CODE_ESCAPE;
}

static const struct hint hints[] = {
    {"\n", "save", CODE_ENTER},
    {"Tab", "format", '\t'},
    {"^U", "clear", CONTROL('U')},
    {"Esc", "cancel", CODE_ESCAPE},
    {0},
};

static const struct view_type save_view = {.takes_text = true,
                                           .is_overlay = true,
                                           .refresh = overlay_refresh,
                                           .draw = overlay_draw,
                                           .status = draw_prompt,
                                           .destroy = free,
                                           .input = take_input,
                                           .hints = hints};

KEY_ACTION(save_open)
{
    struct save *save = memory_zeroed(1, sizeof *save);
    time_t now = time(NULL);
    struct tm local;
    save->below = ARRAY_LAST(app->views);
    strftime(save->path.text, sizeof save->path.text,
             save->below.type == &flame_view ? "pmutop-%Y%m%d-%H%M%S.svg"
                                             : "pmutop-%Y%m%d-%H%M%S.txt",
             localtime_r(&now, &local));
    app_push(app, &save_view, save);
}
