#include "ui/widgets/table.h"

#include "base/text.h"

struct column *table_add_column(struct table *table, cell_drawer *draw, const char *title,
                                struct column_size size)
{
    struct column *column = &table->columns[table->count++];
    *column = (struct column){.draw = draw, .size = size, .alignment = ALIGN_RIGHT};
    text_copy(column->title, sizeof column->title, title);
    return column;
}

void table_add_text(struct table *table, cell_drawer *draw, size_t which, const char *title,
                    struct column_size size)
{
    struct column *column = table_add_column(table, draw, title, size);
    column->which = which;
    column->alignment = ALIGN_LEFT;
}

/* Returns the width that is left. */
static int admit_columns(struct column *columns, size_t count, int spare)
{
    int lowest = 0;
    for (size_t i = 0; i < count; i++)
        lowest = MAX(lowest, columns[i].size.priority);
    for (int priority = 0; priority <= lowest; priority++) {
        for (size_t i = 0; i < count; i++) {
            struct column *column = &columns[i];
            if (column->size.priority != priority)
                continue;
            int width = priority ? column->size.least : MIN(column->size.least, spare - 1);
            column->width = width > 0 && width < spare ? width : 0;
            spare -= column->width ? column->width + 1 : 0;
        }
    }
    return spare;
}

void table_fit(struct table *table, int width)
{
    struct column *columns = table->columns;
    size_t count = table->count;
    /* The first cell is the cursor's, but the last column needs no space after it. */
    int spare = admit_columns(columns, count, width);
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < count; i++) {
            struct column *column = &columns[i];
            int room = MIN(column->size.most - column->width, spare);
            int extra = column->width ? MIN(column->size.growth, room) : 0;
            if (extra > 0) {
                column->width += extra;
                spare -= extra;
                grew = true;
            }
        }
    }
}

static void draw_titles(const struct table *table, struct buttons *buttons, struct pen pen)
{
    const struct column *end = table->columns + table->count;
    pen_fill(&pen, STYLE_HEADING, pen.end);
    pen.x = 1;
    for (const struct column *column = table->columns; column < end; column++) {
        int x = pen.x;
        int width = column->width;
        if (column + 1 < end && column[1].shares_title && column[1].width)
            width += column[1].width + (width > 0);
        if (!width || column->shares_title)
            continue;
        pen_cell(&pen, STYLE_HEADING, width, column->alignment, column->title);
        if (column->click.code)
            ARRAY_PUSH(buttons->list, (struct button){pen.y, x, pen.x, column->click});
    }
}

void table_draw(const struct table *table, struct table_rows rows, const struct theme *theme,
                struct buttons *buttons, struct area area)
{
    if (area.height > 1) {
        draw_titles(table, buttons, pen_at(theme, area.top++, area.width));
        area.height--;
    }
    size_t end = scroller_fit(rows.scroller, area, rows.count);
    for (size_t row = rows.scroller->first; row < end; row++) {
        struct pen pen = scroller_pen(rows.scroller, theme, row);
        for (size_t i = 0; i < table->count; i++)
            if (table->columns[i].width)
                table->columns[i].draw(rows.context, &table->columns[i], row, &pen);
    }
}
