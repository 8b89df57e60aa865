#include "report/plain_table.h"

#include "base/text.h"
#include "report/csv.h"
#include "report/json_values.h"

enum { WIDEST_COLUMN = 60 };

void plain_table_add_column(struct plain_table *table, const char *name)
{
    ARRAY_PUSH(table->columns, arena_copy_string(&table->strings, name));
}

void plain_table_add_text(struct plain_table *table, const char *text)
{
    ARRAY_PUSH(table->cells, (struct plain_cell){arena_copy_string(&table->strings, text), 0});
}

void plain_table_add_number(struct plain_table *table, double number)
{
    ARRAY_PUSH(table->cells, (struct plain_cell){NULL, number});
}

void plain_table_free(struct plain_table *table)
{
    ARRAY_FREE(table->columns);
    ARRAY_FREE(table->cells);
    arena_free(&table->strings);
}

/* The titles are the cells before the first. The caller frees it. */
static char *cell_text(const struct plain_table *table, size_t index)
{
    char number[32];
    size_t count = table->columns.count;
    struct plain_cell cell = index < count ? (struct plain_cell){table->columns.items[index], 0}
                                           : table->cells.items[index - count];
    text_format(number, sizeof number, "%.2f", cell.number);
    return text_escape(cell.text ? cell.text : number, TEXT_PRINTABLE);
}

void write_table_text(const struct plain_table *table, FILE *out)
{
    size_t count = table->columns.count;
    AUTO_FREE size_t *widths = memory_zeroed(count, sizeof *widths);
    AUTO_FREE char *title = text_escape(table->title, TEXT_PRINTABLE);
    fprintf(out, "# pmutop: %s\n\n", title);
    for (size_t i = 0; i < count + table->cells.count; i++) {
        AUTO_FREE char *text = cell_text(table, i);
        widths[i % count] = MIN(MAX(widths[i % count], (size_t)text_width(text)), WIDEST_COLUMN);
    }
    for (size_t i = 0; i < count + table->cells.count; i++) {
        AUTO_FREE char *text = cell_text(table, i);
        bool is_last = i % count == count - 1;
        bool is_number = table->cells.count && !table->cells.items[i % count].text;
        int width = text_field_width(text, (int)widths[i % count]);
        fprintf(out, "%*s%s",
                is_number ? width
                : is_last ? 0
                          : -width,
                text, is_last ? "\n" : "  ");
    }
}

void write_table_json(const struct plain_table *table, FILE *out)
{
    json_t *rows = json_array();
    json_t *row = NULL;
    for (size_t i = 0; i < table->cells.count; i++) {
        const struct plain_cell *cell = &table->cells.items[i];
        if (i % table->columns.count == 0)
            json_array_append_new(rows, row = json_object());
        json_object_set_new(row, table->columns.items[i % table->columns.count],
                            cell->text ? json_text(cell->text) : json_real(cell->number));
    }
    json_write_document(
        json_pack("{si so so}", "schema", 1, "title", json_text(table->title), "rows", rows), out);
}

void write_table_csv(const struct plain_table *table, FILE *out)
{
    size_t count = table->columns.count;
    for (size_t i = 0; count && i < count + table->cells.count; i++) {
        const struct plain_cell *cell = i < count ? NULL : &table->cells.items[i - count];
        if (cell && !cell->text)
            fprintf(out, "%.4f", cell->number);
        else
            csv_write_text(cell ? cell->text : table->columns.items[i], out);
        fputc(i % count == count - 1 ? '\n' : ',', out);
    }
}
