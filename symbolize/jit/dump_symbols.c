#include "symbolize/jit/dump_symbols.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "symbolize/jit/dump.h"

enum { MOST_SYMBOLS = 4 * 1024 * 1024, MOST_LINES = 4 * 1024 * 1024 };

/* What a move has to take along. */
struct loaded_code {
    uint64_t key; /* its index */
    struct symbol symbol;
    size_t first_line, end_line;
};

struct wanted_load {
    uint64_t key; /* its index */
};

struct reading {
    const struct jit_selection *selection;
    /* In a partial table: code that has samples only where it has moved to. */
    TABLE(struct wanted_load) wanted;
    struct jitdump dump;
    struct symtab *table;
    TABLE(struct loaded_code) loaded;
    /* Lines come before their load, and wait at the table's end, by their addresses. */
    size_t first_waiting;
    size_t names_before_waiting;
    uint64_t awaited;
};

static void drop_waiting_lines(struct reading *reading)
{
    reading->table->lines.count = reading->first_waiting;
    reading->table->names.count = reading->names_before_waiting;
}

static void end_waiting(struct reading *reading)
{
    reading->first_waiting = reading->table->lines.count;
    reading->names_before_waiting = reading->table->names.count;
}

static bool is_left_out(const struct reading *reading, const struct jitdump_record *record)
{
    return reading->table->is_partial &&
           !jit_is_sampled(reading->selection, record->place, record->size);
}

/* An entry has an address, a line, four bytes of no use, and a file. */
static void take_lines(struct reading *reading, const struct jitdump_record *record)
{
    enum { FILE_AT = 16 };
    struct symtab *table = reading->table;
    const char *file = "";
    drop_waiting_lines(reading);
    reading->awaited = record->place;
    size_t at = 0;
    for (size_t left = record->size;
         left && at + FILE_AT < record->contents_size && table->lines.count < MOST_LINES; left--) {
        uint64_t address;
        int32_t line;
        const char *name = record->contents + at + FILE_AT;
        memcpy(&address, record->contents + at, sizeof address);
        memcpy(&line, record->contents + at + sizeof address, sizeof line);
        file = text_equal(name, "\xff") ? file : name;
        symtab_add_line(table, address - reading->dump.line_bias,
                        file + (text_starts_with(file, "file:///") ? strlen("file://") : 0),
                        (uint32_t)MAX(line, 0));
        at += FILE_AT + strlen(name) + 1;
    }
    /* Node.js 20 writes freed memory for its files' names, and the entries then lose step. */
    if (record->contents_size - at > 8)
        drop_waiting_lines(reading);
}

static void take_load(struct reading *reading, const struct jitdump_record *record)
{
    struct symtab *table = reading->table;
    if (is_left_out(reading, record) && TABLE_FIND(reading->wanted, &record->index) == NO_ID) {
        drop_waiting_lines(reading);
        return;
    }
    uint64_t address = jit_address_of(record->place);
    size_t kept = reading->first_waiting;
    for (size_t i = kept; reading->awaited == address && i < table->lines.count; i++) {
        struct line_row row = table->lines.items[i];
        row.start += record->place - address;
        if (row.start - record->place < record->size)
            table->lines.items[kept++] = row;
    }
    table->lines.count = kept;
    symtab_add(table,
               (struct symbol){
                   .start = record->place, .size = (uint32_t)record->size, .rank = RANK_GLOBAL},
               record->contents, strlen(record->contents));
    uint32_t id = TABLE_INTERN(reading->loaded, &record->index);
    reading->loaded.items[id] = (struct loaded_code){record->index, ARRAY_LAST(table->symbols),
                                                     reading->first_waiting, kept};
    end_waiting(reading);
}

static void take_move(struct reading *reading, const struct jitdump_record *record)
{
    struct symtab *table = reading->table;
    uint32_t id = TABLE_FIND(reading->loaded, &record->index);
    if (is_left_out(reading, record))
        return;
    if (id == NO_ID) {
        if (table->is_partial && reading->wanted.count < reading->selection->sampled.list.count)
            TABLE_INTERN(reading->wanted, &record->index);
        return;
    }
    const struct loaded_code *code = &reading->loaded.items[id];
    drop_waiting_lines(reading);
    for (size_t i = code->first_line; i < code->end_line && table->lines.count < MOST_LINES; i++) {
        struct line_row row = table->lines.items[i];
        row.start += record->place - code->symbol.start;
        ARRAY_PUSH(table->lines, row);
    }
    end_waiting(reading);
    ARRAY_PUSH(table->symbols, code->symbol);
    ARRAY_LAST(table->symbols).start = record->place;
    ARRAY_LAST(table->symbols).size = (uint32_t)record->size;
}

/* From the start. False if it gives up, as all of the code takes too much room. */
static bool read_records(struct reading *reading, int file)
{
    struct symtab *table = reading->table;
    bool fits = true;
    symtab_free(table);
    end_waiting(reading);
    jitdump_open(&reading->dump, fcntl(file, F_DUPFD_CLOEXEC, 0));
    for (struct jitdump_record record; fits && table->symbols.count < MOST_SYMBOLS &&
                                       jitdump_next(&reading->dump, true, &record);) {
        (record.kind == JITDUMP_LOAD   ? take_load
         : record.kind == JITDUMP_MOVE ? take_move
                                       : take_lines)(reading, &record);
        fits = table->is_partial || jit_table_bytes(table) + TABLE_BYTES(reading->loaded) <=
                                        reading->selection->most_bytes;
    }
    drop_waiting_lines(reading);
    TABLE_FREE(reading->loaded);
    jitdump_close(&reading->dump);
    return fits;
}

bool jitdump_read_symbols(int file, const struct jit_selection *selection, struct symtab *table)
{
    AUTO_CLOSE int own = file;
    struct reading reading = {.selection = selection, .table = table};
    if (!read_records(&reading, own)) {
        table->is_partial = true;
        read_records(&reading, own);
    }
    if (reading.wanted.count)
        read_records(&reading, own);
    symtab_finish(table);
    TABLE_FREE(reading.wanted);
    return !reading.dump.is_damaged;
}
