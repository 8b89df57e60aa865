#include "chunk/chunk.h"

#include "base/cpus.h"
#include "base/table.h"

enum { MOST_COLUMNS = 8 };

/* What a column holds: a row of one of the tables, or one of these. */
enum { TEXT = CHUNK_TABLE_COUNT, EVENT, CPU, NUMBER, FLAG, KIND_MASK = 63 };
/* Added to that: it may not be 0; it mostly rises, so the file has each row's difference. */
enum { NEEDED = 64, RISES = 128, NEXT = NEEDED | RISES };

#define WIDTH(row) (sizeof(struct row) / sizeof(uint64_t))

/* clang-format off */
static const struct layout {
    size_t width;
    uint8_t columns[MOST_COLUMNS];
} layouts[CHUNK_TABLE_COUNT] = {
    [CHUNK_MODULES] = {WIDTH(chunk_module), {NUMBER, TEXT, TEXT, TEXT, TEXT, NUMBER, TEXT, TEXT}},
    [CHUNK_FUNCTIONS] = {WIDTH(chunk_function),
        {CHUNK_MODULES, TEXT, TEXT | RISES, NUMBER, FLAG, FLAG, FLAG, FLAG}},
    [CHUNK_SOURCES] = {WIDTH(chunk_source),
        {CHUNK_FUNCTIONS | NEXT, TEXT, NUMBER, NUMBER, CHUNK_SOURCES}},
    [CHUNK_LOCATIONS] = {WIDTH(chunk_location), {CHUNK_MODULES, NUMBER, CHUNK_SOURCES | NEXT}},
    [CHUNK_STACKS] = {WIDTH(chunk_stack), {CHUNK_LOCATIONS | NEEDED, CHUNK_STACKS | RISES}},
    [CHUNK_LABELS] = {WIDTH(chunk_label), {TEXT, NUMBER, TEXT, CHUNK_STACKS, CHUNK_LABELS}},
    [CHUNK_TASKS] = {WIDTH(chunk_task),
        {NUMBER | RISES, NUMBER | RISES, NUMBER, NUMBER, TEXT, TEXT, CHUNK_LABELS}},
    [CHUNK_SITES] = {WIDTH(chunk_site),
        {EVENT, CHUNK_TASKS | NEXT, CHUNK_LOCATIONS | NEEDED, CHUNK_LABELS, FLAG}},
    [CHUNK_STEPS] = {WIDTH(chunk_step), {NUMBER | RISES, NUMBER, NUMBER}},
    [CHUNK_COUNTS] = {WIDTH(chunk_count), {CHUNK_STEPS | NEXT, CHUNK_SITES | NEXT, NUMBER, NUMBER}},
    [CHUNK_CELLS] = {WIDTH(chunk_cell),
        {CHUNK_STEPS | NEXT, CHUNK_SITES | NEXT, CHUNK_STACKS, NUMBER, NUMBER}},
    [CHUNK_VALUES] = {WIDTH(chunk_value), {CHUNK_STEPS | NEEDED, CHUNK_SITES | NEEDED, TEXT, NUMBER}},
    [CHUNK_CPUS] = {WIDTH(chunk_cpu), {CHUNK_STEPS | NEXT, EVENT, CPU, NUMBER, NUMBER}},
    [CHUNK_HITS] = {WIDTH(chunk_hit), {CHUNK_STEPS | NEXT, CHUNK_SITES | NEXT, NUMBER | RISES, NUMBER}},
};
/* clang-format on */

uint64_t chunk_add_text(struct chunk *chunk, const char *text)
{
    return text && *text ? pool_intern_string(&chunk->texts, text) + 1 : 0;
}

uint64_t chunk_append(struct chunk *chunk, enum chunk_table table, const void *row)
{
    struct chunk_rows *rows = &chunk->tables[table];
    ARRAY_APPEND(rows->numbers, (const uint64_t *)row, layouts[table].width);
    return ++rows->count;
}

uint64_t chunk_intern(struct chunk *chunk, enum chunk_table table, const void *row)
{
    struct chunk_rows *rows = &chunk->tables[table];
    size_t size = layouts[table].width * sizeof(uint64_t);
    uint32_t id = table_find(&rows->index, rows->numbers.items, size, row, size);
    if (id != NO_ID)
        return id + 1;
    index_insert(&rows->index, hash_bytes(row, size, 0), (uint32_t)rows->count);
    return chunk_append(chunk, table, row);
}

const char *chunk_text(const struct chunk *chunk, uint64_t field)
{
    return field ? pool_string(&chunk->texts, (uint32_t)field - 1) : "";
}

const void *chunk_row(const struct chunk *chunk, enum chunk_table table, uint64_t field)
{
    return chunk->tables[table].numbers.items + (field - 1) * layouts[table].width;
}

const char *chunk_label_text(const struct chunk *chunk, uint64_t field, const char *name)
{
    for (const struct chunk_label *label; field; field = label->next) {
        label = chunk_row(chunk, CHUNK_LABELS, field);
        if (strcmp(chunk_text(chunk, label->name), name) == 0)
            return chunk_text(chunk, label->text);
    }
    return "";
}

uint64_t chunk_add_mark(struct chunk *chunk, uint64_t mark, const char *name)
{
    uint64_t text = chunk_add_text(chunk, name);
    struct chunk_source source = {
        .function = chunk_intern(chunk, CHUNK_FUNCTIONS,
                                 &(struct chunk_function){.object = text, .symbol = text})};
    return chunk_intern(
        chunk, CHUNK_LOCATIONS,
        &(struct chunk_location){0, mark, chunk_intern(chunk, CHUNK_SOURCES, &source)});
}

static uint32_t *copies_of(struct chunk_copier *copier, unsigned kind)
{
    const struct chunk *from = copier->from;
    size_t count = kind == TEXT ? from->texts.entries.count : from->tables[kind].count;
    if (!copier->fields[kind])
        copier->fields[kind] = memory_zeroed(count + 1, sizeof(uint32_t));
    return copier->fields[kind];
}

static uint64_t copy_text(struct chunk_copier *copier, uint64_t field)
{
    uint32_t *copies = copies_of(copier, TEXT);
    if (!copies[field])
        copies[field] = (uint32_t)chunk_add_text(copier->to, chunk_text(copier->from, field));
    return copies[field];
}

/* A list can be long, so it is copied from its far end, and the recursion is only across tables.
 * Its link is the last column. */
uint64_t chunk_copy_row(struct chunk_copier *copier, // NOLINT(misc-no-recursion)
                        enum chunk_table table, uint64_t field)
{
    const struct layout *layout = &layouts[table];
    uint32_t *copies = copies_of(copier, table);
    ARRAY(uint64_t) pending = {0};
    for (uint64_t next = field; next && !copies[next];) {
        const uint64_t *row = chunk_row(copier->from, table, next);
        ARRAY_PUSH(pending, next);
        next =
            (layout->columns[layout->width - 1] & KIND_MASK) == table ? row[layout->width - 1] : 0;
    }
    while (pending.count) {
        uint64_t own = pending.items[--pending.count];
        uint64_t row[MOST_COLUMNS];
        memcpy(row, chunk_row(copier->from, table, own), layout->width * sizeof *row);
        for (size_t i = 0; i < layout->width; i++) {
            unsigned kind = layout->columns[i] & KIND_MASK;
            if (kind == TEXT)
                row[i] = copy_text(copier, row[i]);
            else if (kind < TEXT)
                row[i] = chunk_copy_row(copier, (enum chunk_table)kind, row[i]);
        }
        copies[own] = (uint32_t)chunk_intern(copier->to, table, row);
    }
    ARRAY_FREE(pending);
    return copies[field];
}

void chunk_copier_free(struct chunk_copier *copier)
{
    for (size_t i = 0; i < COUNT_OF(copier->fields); i++) {
        free(copier->fields[i]);
        copier->fields[i] = NULL;
    }
}

/* A difference has its sign in its lowest bit. */
static void encode_column(const struct chunk_rows *rows, size_t width, size_t column, bool rises,
                          struct bytes *out)
{
    uint64_t last = 0;
    for (size_t row = 0; row < rows->count; row++) {
        uint64_t value = rows->numbers.items[row * width + column];
        bytes_add_varint(out, rises ? (value - last) << 1 ^ -((value - last) >> 63) : value);
        last = value;
    }
}

/* Column by column, as like numbers compress best side by side. */
void chunk_encode(const struct chunk *chunk, struct bytes *out)
{
    bytes_add_varint(out, chunk->texts.entries.count);
    ARRAY_EACH(text, chunk->texts.entries)
        bytes_add(out, text->data, strlen(text->data) + 1);
    for (enum chunk_table table = 0; table < CHUNK_TABLE_COUNT; table++) {
        const struct chunk_rows *rows = &chunk->tables[table];
        size_t width = layouts[table].width;
        bytes_add_varint(out, rows->count);
        for (size_t column = 0; column < width; column++)
            encode_column(rows, width, column, layouts[table].columns[column] & RISES, out);
    }
}

struct decoding {
    struct chunk *chunk;
    const char *at, *end;
    size_t event_count;
};

static bool read_number(struct decoding *decoding, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 64 && decoding->at < decoding->end; shift += 7) {
        uint8_t byte = (uint8_t)*decoding->at++;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool read_texts(struct decoding *decoding)
{
    uint64_t count;
    if (!read_number(decoding, &count))
        return false;
    for (uint64_t id = 0; id < count; id++) {
        const char *end = memchr(decoding->at, '\0', (size_t)(decoding->end - decoding->at));
        if (!end || pool_intern_string(&decoding->chunk->texts, decoding->at) != id)
            return false;
        decoding->at = end + 1;
    }
    return true;
}

static bool is_valid(const struct decoding *decoding, enum chunk_table table, size_t row,
                     unsigned column, uint64_t value)
{
    unsigned kind = column & KIND_MASK;
    switch (kind) {
    case NUMBER:
        return true;
    case FLAG:
        return value <= 1;
    case EVENT:
        return value < decoding->event_count;
    case CPU:
        return value < MAX_CPUS;
    case TEXT:
        return value <= decoding->chunk->texts.entries.count;
    default:
        return (value || !(column & NEEDED)) &&
               value <= (kind == table ? row : decoding->chunk->tables[kind].count);
    }
}

static bool read_table(struct decoding *decoding, enum chunk_table table)
{
    const struct layout *layout = &layouts[table];
    struct chunk_rows *rows = &decoding->chunk->tables[table];
    uint64_t count;
    if (!read_number(decoding, &count) ||
        count > (size_t)(decoding->end - decoding->at) / layout->width)
        return false;
    ARRAY_EXTEND(rows->numbers, count * layout->width);
    rows->count = count;
    for (size_t column = 0; column < layout->width; column++) {
        for (size_t row = 0; row < count; row++) {
            uint64_t *value = &rows->numbers.items[row * layout->width + column];
            if (!read_number(decoding, value))
                return false;
            if (layout->columns[column] & RISES)
                *value = (row ? *(value - layout->width) : 0) + (*value >> 1 ^ -(*value & 1));
            if (!is_valid(decoding, table, row, layout->columns[column], *value))
                return false;
        }
    }
    return true;
}

bool chunk_decode(struct chunk *chunk, const char *data, size_t size, size_t event_count)
{
    struct decoding decoding = {chunk, data, data + size, event_count};
    bool whole = read_texts(&decoding);
    for (enum chunk_table table = 0; whole && table < CHUNK_TABLE_COUNT; table++)
        whole = read_table(&decoding, table);
    return whole && decoding.at == decoding.end;
}

void chunk_free(struct chunk *chunk)
{
    pool_free(&chunk->texts);
    for (enum chunk_table table = 0; table < CHUNK_TABLE_COUNT; table++) {
        ARRAY_FREE(chunk->tables[table].numbers);
        index_free(&chunk->tables[table].index);
    }
}
