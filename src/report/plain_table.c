#include "report/plain_table.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "report/csv.h"
#include "report/json_values.h"

enum { WIDEST_COLUMN = 60 };

struct plain_cell plain_text(const char *text)
{
    return (struct plain_cell){.kind = text ? CELL_TEXT : CELL_EMPTY, .text = text};
}

struct plain_cell plain_number(double number, const char *shown)
{
    return isfinite(number) ? (struct plain_cell){CELL_NUMBER, shown, .number = number}
                            : (struct plain_cell){.kind = CELL_EMPTY};
}

struct plain_cell plain_count(uint64_t count, const char *shown)
{
    return (struct plain_cell){CELL_COUNT, shown, .count = count};
}

struct plain_cell plain_json(json_t *json)
{
    return (struct plain_cell){json ? CELL_JSON : CELL_EMPTY, .json = json};
}

static const char *copy_of(struct plain_table *table, const char *text)
{
    return text ? arena_copy_string(&table->strings, text) : NULL;
}

void plain_table_add_columns(struct plain_table *table, const struct plain_column *columns,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct plain_column column = columns[i];
        column.name = copy_of(table, column.name);
        column.title = column.title ? copy_of(table, column.title) : column.name;
        ARRAY_PUSH(table->columns, column);
    }
}

void plain_table_add_cells(struct plain_table *table, const struct plain_cell *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct plain_cell cell = cells[i];
        cell.text = copy_of(table, cell.text);
        ARRAY_PUSH(table->cells, cell);
    }
}

void plain_table_add_column(struct plain_table *table, const char *name)
{
    plain_table_add_columns(table, &(struct plain_column){.name = name, .formats = IN_ALL}, 1);
}

void plain_table_add_text(struct plain_table *table, const char *text)
{
    ARRAY_PUSH(table->cells, plain_text(copy_of(table, text)));
}

void plain_table_add_number(struct plain_table *table, double number)
{
    ARRAY_PUSH(table->cells, plain_number(number, NULL));
}

static size_t row_count(const struct plain_table *table)
{
    return table->columns.count ? table->cells.count / table->columns.count : 0;
}

void plain_table_begin_total(struct plain_table *table)
{
    ARRAY_PUSH(table->totals, row_count(table));
}

void plain_table_free(struct plain_table *table)
{
    ARRAY_EACH(cell, table->cells) {
        if (cell->kind == CELL_JSON)
            json_decref(cell->json);
    }
    ARRAY_FREE(table->columns);
    ARRAY_FREE(table->cells);
    ARRAY_FREE(table->totals);
    free(table->text_before);
    free(table->text_after);
    json_decref(table->document);
    arena_free(&table->strings);
}

static const struct plain_cell *cell_at(const struct plain_table *table, size_t row, size_t column)
{
    return &table->cells.items[row * table->columns.count + column];
}

static bool is_total(const struct plain_table *table, size_t row)
{
    size_t at = ARRAY_PARTITION(table->totals, total, *total < row);
    return at < table->totals.count && table->totals.items[at] == row;
}

/* Line 0 has the titles. The caller frees it. */
static char *shown_text(const struct plain_table *table, size_t line, size_t column)
{
    char value[32] = "-";
    struct plain_cell cell =
        line ? *cell_at(table, line - 1, column) : plain_text(table->columns.items[column].title);
    if (cell.kind == CELL_NUMBER)
        text_format(value, sizeof value, "%.2f", cell.number);
    else if (cell.kind == CELL_COUNT || cell.kind == CELL_FLAG)
        text_copy(value, sizeof value, text_grouped(cell.count).text);
    return text_escape(cell.text ? cell.text : value, TEXT_PRINTABLE);
}

/* As printf has it: below 0 for one on the left. */
static int width_of(const struct plain_table *table, size_t column)
{
    int width = table->columns.items[column].width;
    bool is_text = true;
    if (width)
        return width;
    for (size_t line = 0; line <= row_count(table); line++) {
        AUTO_FREE char *text = shown_text(table, line, column);
        width = MIN(MAX(width, text_width(text)), WIDEST_COLUMN);
        is_text &= !line || cell_at(table, line - 1, column)->kind <= CELL_TEXT;
    }
    return is_text ? -width : width;
}

void write_table_text(const struct plain_table *table, FILE *out)
{
    AUTO_FREE int *widths = memory_zeroed(table->columns.count, sizeof *widths);
    AUTO_FREE char *title = text_escape(table->title, TEXT_PRINTABLE);
    ARRAY(size_t) shown = {0};
    for (size_t column = 0; column < table->columns.count; column++) {
        if (table->columns.items[column].formats & IN_TEXT) {
            widths[column] = width_of(table, column);
            ARRAY_PUSH(shown, column);
        }
    }
    if (*title)
        fprintf(out, "# pmutop: %s\n%s", title, table->text_before ? "" : "\n");
    fputs(table->text_before ? table->text_before : "", out);
    for (size_t line = 0; line <= row_count(table); line++) {
        fputs(line && table->has_details && is_total(table, line - 1) ? "\n" : "", out);
        ARRAY_EACH(column, shown) {
            AUTO_FREE char *text = shown_text(table, line, *column);
            bool is_last = column == &ARRAY_LAST(shown);
            int width = text_field_width(text, abs(widths[*column]));
            if (column != shown.items)
                fputs(table->columns.items[*column].width ? " " : "  ", out);
            fprintf(out, "%*s", widths[*column] > 0 ? width : is_last ? 0 : -width, text);
        }
        fputc('\n', out);
    }
    fputs(table->text_after ? table->text_after : "", out);
    ARRAY_FREE(shown);
}

static json_t *json_of(const struct plain_cell *cell)
{
    switch (cell->kind) {
    case CELL_TEXT:
        return json_text(cell->text);
    case CELL_NUMBER:
        return json_real(cell->number);
    case CELL_COUNT:
        return json_count(cell->count);
    case CELL_FLAG:
        return json_boolean(cell->count);
    case CELL_JSON:
        return json_incref(cell->json);
    case CELL_EMPTY:
    case CELL_ABSENT:
        break;
    }
    return json_null();
}

void write_table_json(const struct plain_table *table, FILE *out)
{
    json_t *document = table->document
                           ? json_copy(table->document)
                           : json_pack("{si so}", "schema", 1, "title", json_text(table->title));
    json_t *rows = json_array();
    json_t *details = rows;
    json_object_set_new(document, table->document ? table->rows_name : "rows", rows);
    for (size_t row = 0; row < row_count(table); row++) {
        json_t *object = json_object();
        for (size_t i = 0; i < table->columns.count; i++) {
            const struct plain_column *column = &table->columns.items[i];
            if (column->formats & IN_JSON && cell_at(table, row, i)->kind != CELL_ABSENT)
                json_object_set_new(object, column->name, json_of(cell_at(table, row, i)));
        }
        json_array_append_new(is_total(table, row) ? rows : details, object);
        if (is_total(table, row)) {
            details = json_array();
            json_object_set_new(object, "rows", details);
        }
    }
    json_write_document(document, out);
}

static void write_csv_cell(struct plain_cell cell, const struct plain_column *column, FILE *out)
{
    if (cell.kind == CELL_TEXT)
        csv_write_text(cell.text, out);
    else if (cell.kind == CELL_NUMBER)
        fprintf(out, column->is_exact ? "%.15g" : "%.4f", cell.number);
    else if (cell.kind == CELL_COUNT || cell.kind == CELL_FLAG)
        fprintf(out, "%" PRIu64, cell.count);
}

void write_table_csv(const struct plain_table *table, FILE *out)
{
    for (size_t line = 0; table->columns.count && line <= row_count(table); line++) {
        if (line && table->has_details && is_total(table, line - 1))
            continue;
        const char *separator = "";
        for (size_t i = 0; i < table->columns.count; i++) {
            const struct plain_column *column = &table->columns.items[i];
            if (!(column->formats & IN_CSV))
                continue;
            fputs(separator, out);
            write_csv_cell(line ? *cell_at(table, line - 1, i) : plain_text(column->name), column,
                           out);
            separator = ",";
        }
        fputc('\n', out);
    }
}
