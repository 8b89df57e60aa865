#include "ui/diagnosis.h"

#include "base/text.h"

enum { FEWEST_ROWS = 6 };

/* The key of the event that must rank first; 0 if it does, or has no tab in view. */
static char key_of_event(const struct app *app, uint32_t event)
{
    for (size_t i = 0; i < app->query.event_count; i++)
        if (app->query.events[i] == event && i != app->query.ranked)
            return (char)('1' + i);
    return 0;
}

static void draw_key(struct app *app, char key, struct pen *pen)
{
    int x = pen->x;
    pen_format(pen, STYLE_BADGE, " %c ", key);
    app_add_button(app, pen, x, (struct key){.code = key});
}

int diagnosis_draw(struct app *app, const struct findings *findings, struct area area)
{
    if (!findings->count || area.height < FEWEST_ROWS)
        return 0;
    const struct finding *finding = findings->list;
    struct pen pen = pen_at(&app->theme, area.top + area.height - 1, area.width);
    char first = key_of_event(app, finding->event);
    int keys_width = (int)strlen(first ? " 2 then D " : " D ");
    pen.x = 1;
    pen.end -= keys_width;
    pen_format(&pen, STYLE_ALARM_BADGE, " %s:", finding->text);
    pen.end += keys_width;
    if (first) {
        draw_key(app, first, &pen);
        pen_text(&pen, STYLE_ALARM_BADGE, "then");
    }
    draw_key(app, finding_types[finding->kind].key, &pen);
    return 1;
}
