#include "query/data/field_table.h"

enum { FEWEST_SAMPLES = 50, HOT_PCT = 10, MOST_PCT = 90 };

static void add_declared(struct field_table *table)
{
    uint64_t end = 0;
    ARRAY_EACH(field, table->layout->fields) {
        if (field->offset > end)
            ARRAY_PUSH(table->rows,
                       (struct field_row){end, field->offset - end, "", "", true, NULL});
        ARRAY_PUSH(table->rows, (struct field_row){field->offset, field->size, field->path,
                                                   field->type, false, NULL});
        end = MAX(end, field->offset + field->size);
    }
    if (table->layout->size > end)
        ARRAY_PUSH(table->rows,
                   (struct field_row){end, table->layout->size - end, "", "", true, NULL});
}

/* A member of a union or of an array's elements gets a row below that. */
static void add_sampled(struct profile *profile, struct field_table *table,
                        const struct row *sampled)
{
    struct access access = sample_access(profile, sampled->sample);
    ARRAY_EACH(row, table->rows) {
        if (row->offset == access.offset && !row->sampled && !row->is_hole &&
            text_equal(row->path, access.field)) {
            row->sampled = sampled;
            return;
        }
    }
    ARRAY_INSERT(table->rows, ARRAY_PARTITION(table->rows, row, row->offset <= access.offset),
                 (struct field_row){access.offset, 0, access.field, "", false, sampled});
}

void field_table_build(struct profile *profile, const struct query *query, uint32_t type,
                       struct field_table *table)
{
    struct query own = {query->selection,
                        {{SORT_TYPEOFF}, 1},
                        .event_count = query->event_count,
                        .ranked = query->ranked};
    memcpy(own.events, query->events, sizeof own.events);
    zoom_set(&own.selection.zoom, SORT_TYPE, type);
    *table = (struct field_table){
        .layout =
            accesses_layout(profile->names->accesses, pool_string(&profile->names->strings, type))};
    query_run(profile, &own, &table->fields);
    if (table->layout)
        add_declared(table);
    ARRAY_EACH(row, table->fields.all)
        add_sampled(profile, table, row);
}

void field_table_free(struct field_table *table)
{
    result_free(&table->fields);
    ARRAY_FREE(table->rows);
}

static double share_of(const struct field_table *table, const struct field_row *row, size_t ranked)
{
    return row && row->sampled
               ? percent_of(row->sampled->self[ranked].period, table->fields.whole[ranked].period)
               : 0;
}

/* Where a record begins in its line is not known, so only a whole line between two fields is sure
 * to part them. */
bool field_table_conclude(const struct field_table *table, size_t ranked, char *text, size_t size)
{
    const struct field_row *first = NULL;
    const struct field_row *second = NULL;
    uint64_t hole_bytes = 0;
    if (!table->layout || table->fields.whole[ranked].samples < FEWEST_SAMPLES)
        return false;
    ARRAY_EACH(row, table->rows) {
        hole_bytes += row->is_hole ? row->size : 0;
        if (share_of(table, row, ranked) < HOT_PCT ||
            share_of(table, row, ranked) <= share_of(table, second, ranked))
            continue;
        bool is_first = share_of(table, row, ranked) > share_of(table, first, ranked);
        second = is_first ? first : row;
        first = is_first ? row : first;
    }
    const char *name = table->layout->name;
    bool is_scalar = first && first->size && !strchr(first->path, '[');
    if (is_scalar && second && second->size && !strchr(second->path, '[') &&
        MAX(first->offset, second->offset) - MIN(first->offset, second->offset) >= CACHE_LINE_BYTES)
        text_format(
            text, size,
            "the two hot fields of %s, %s (+%ju) and %s (+%ju), lie in different cache lines", name,
            first->path, (uintmax_t)first->offset, second->path, (uintmax_t)second->offset);
    else if (is_scalar && share_of(table, first, ranked) >= MOST_PCT &&
             table->layout->size > CACHE_LINE_BYTES)
        text_format(text, size, "%s has %.0f%% of the samples of %s, and is %ju of its %ju bytes",
                    first->path, share_of(table, first, ranked), name, (uintmax_t)first->size,
                    (uintmax_t)table->layout->size);
    else if (hole_bytes >= sizeof(uint64_t) && hole_bytes * 8 >= table->layout->size)
        text_format(text, size, "%ju of the %ju bytes of %s are holes", (uintmax_t)hole_bytes,
                    (uintmax_t)table->layout->size, name);
    else
        return false;
    return true;
}
