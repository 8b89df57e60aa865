#include "symbolize/elf/golang.h"

#include "base/text.h"
#include "symbolize/elf/golang_module.h"
#include "symbolize/elf/object.h"

#define MAGIC_1_2 0xfffffffb
#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
    LONGEST_NAME = 1024,
    /* In a function's record, after its entry. */
    NAME_AT = 0,
    STACK_TABLE_AT = 12,
    FILE_TABLE_AT = 16,
    LINE_TABLE_AT = 20,
    TABLE_COUNT_AT = 24,
    UNIT_AT = 28,
    FIRST_LINE_AT_1_20 = 32,
    FLAGS_AT_1_18 = 33,
    FLAGS_AT_1_20 = 37,
    FLAG_TOP_FRAME = 1,
    /* After the flags come further tables of values, and then further data. */
    INLINING_TABLE = 2,
    INLINING_DATA = 3,
    /* Words of the runtime's record of the module. Versions add some before its functions' data. */
    MODULE_TEXT = 22,
    MODULE_FIRST_DATA = 38,
    MODULE_LAST_DATA = 48,
};

/* Zero past the end. */
static uint64_t number_at(const struct golang_table *table, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    if (offset < table->size && size <= table->size - offset)
        memcpy(&number, table->data + offset, size);
    return number;
}

bool golang_parse(struct golang_table *table, const uint8_t *data, size_t size, uint64_t text)
{
    struct golang_table found = {.data = data, .size = size};
    uint64_t magic = number_at(&found, 0, 6);
    size_t word = number_at(&found, 7, 1);
    uint64_t words[8];
    if (word != 4 && word != 8)
        return false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = number_at(&found, 8 + i * word, word);
    found.quantum = data[6];
    found.count = words[0];
    found.entry_size = (uint8_t)word;
    if (magic == MAGIC_1_18 || magic == MAGIC_1_20) {
        found.text = words[2] ? words[2] : text;
        found.names = words[3];
        found.units = words[4];
        found.files = words[5];
        found.values = words[6];
        found.index = found.records = words[7];
        found.entry_size = 4;
        found.flags_at = magic == MAGIC_1_20 ? FLAGS_AT_1_20 : FLAGS_AT_1_18;
    } else if (magic == MAGIC_1_16) {
        found.names = words[2];
        found.units = words[3];
        found.files = words[4];
        found.values = words[5];
        found.index = found.records = words[6];
    } else if (magic == MAGIC_1_2) {
        found.index = 8 + word;
    } else {
        return false;
    }
    if (!found.count || !found.quantum || found.index >= size ||
        found.count >= (size - found.index) / (2 * (size_t)found.entry_size))
        return false;
    *table = found;
    return true;
}

static uint64_t find_module(const struct golang_table *table, Elf *elf)
{
    return golang_module_find(elf, table->address, table->address + table->names);
}

/* Some linkers merge the table into other data. */
static bool search(struct golang_table *table, Elf *elf, const char *section)
{
    GElf_Shdr header;
    const Elf_Data *data = elf_section_named(elf, section, &header);
    for (size_t at = 0; data && at + 8 < data->d_size; at += 8) {
        if (golang_parse(table, (const uint8_t *)data->d_buf + at, data->d_size - at, 0)) {
            table->address = header.sh_addr + at;
            return true;
        }
    }
    return false;
}

bool golang_open(struct golang_table *table, Elf *elf)
{
    static const char *const sections[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    GElf_Shdr header;
    if (!elf_find_section(elf, ".gopclntab", &header) &&
        !elf_find_section(elf, ".go.buildinfo", &header))
        return false;
    size_t tried = 0;
    while (!search(table, elf, sections[tried]))
        if (++tried == COUNT_OF(sections))
            return false;
    /* From Go 1.26 on the table does not say where its code starts, and C code may come first. */
    if (table->flags_at && !table->text)
        table->text = golang_module_word(elf, find_module(table, elf), MODULE_TEXT);
    if (table->flags_at && !table->text && elf_find_section(elf, ".text", &header))
        table->text = header.sh_addr;
    return true;
}

static uint64_t start_of(const struct golang_table *table, uint64_t function)
{
    return table->text +
           number_at(table, table->index + function * 2 * table->entry_size, table->entry_size);
}

static uint64_t field_of(const struct golang_table *table, uint64_t function, size_t at,
                         size_t size)
{
    uint64_t record =
        number_at(table, table->index + (function * 2 + 1) * table->entry_size, table->entry_size);
    return number_at(table, table->records + record + table->entry_size + at, size);
}

void golang_read_symbols(const struct golang_table *table, struct symtab *symbols)
{
    for (uint64_t function = 0; function < table->count; function++) {
        uint64_t start = start_of(table, function);
        uint64_t size = start_of(table, function + 1) - start;
        uint64_t name = table->names + field_of(table, function, NAME_AT, 4);
        if (name >= table->size || !size || size > UINT32_MAX)
            continue;
        const char *text = (const char *)table->data + name;
        symtab_add(symbols,
                   (struct symbol){.start = start, .size = (uint32_t)size, .rank = RANK_LOCAL},
                   text, strnlen(text, MIN(table->size - name, LONGEST_NAME)));
    }
}

static uint32_t take_varint(const struct golang_table *table, uint64_t *at)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        uint64_t byte = number_at(table, (*at)++, 1);
        value |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/* The values are pairs: a change of the value, in zigzag, and the length of code that it holds for.
 */
static uint32_t value_at(const struct golang_table *table, uint64_t at, uint64_t distance)
{
    uint32_t value = UINT32_MAX;
    /* Only the first change may be zero, and does not end them. */
    for (uint64_t covered = 0, first = at + 1, change;
         (change = take_varint(table, &at)) || at == first;) {
        value += (uint32_t)(change >> 1 ^ -(change & 1));
        covered += (uint64_t)take_varint(table, &at) * table->quantum;
        if (distance < covered)
            return value;
    }
    return UINT32_MAX;
}

/* By the table that a field of the function's record leads to; UINT32_MAX if there is none. */
static uint32_t value_by_field(const struct golang_table *table, uint64_t function, size_t at,
                               uint64_t distance)
{
    uint64_t values = field_of(table, function, at, 4);
    return values ? value_at(table, table->values + values, distance) : UINT32_MAX;
}

static bool find_function(const struct golang_table *table, uint64_t address, uint64_t *function)
{
    uint64_t low = 0;
    if (!table->count || address < start_of(table, 0) || address >= start_of(table, table->count))
        return false;
    for (uint64_t high = table->count; high - low > 1;) {
        uint64_t middle = low + (high - low) / 2;
        *(start_of(table, middle) <= address ? &low : &high) = middle;
    }
    *function = low;
    return true;
}

static bool is_one_of(const struct golang_table *table, uint64_t function, const char *names)
{
    char text[32];
    uint64_t name = table->names + field_of(table, function, NAME_AT, 4);
    if (name >= table->size)
        return false;
    const char *start = (const char *)table->data + name;
    text_copy_span(text, sizeof text, start, strnlen(start, MIN(table->size - name, sizeof text)));
    return text_list_has(names, text);
}

enum golang_frame golang_frame_at(const struct golang_table *table, uint64_t address,
                                  uint64_t *frame_size)
{
    uint64_t function;
    if (!find_function(table, address, &function))
        return GOLANG_NONE;
    if (table->flags_at && (field_of(table, function, table->flags_at, 1) & FLAG_TOP_FRAME))
        return GOLANG_ROOT;
    /* The first two leave their goroutine for good, which may be running elsewhere by now. */
    if (is_one_of(table, function, "runtime.mcall,runtime.morestack"))
        return GOLANG_ROOT;
    if (is_one_of(table, function, "runtime.systemstack,runtime.asmcgocall"))
        return GOLANG_SWITCHES;
    *frame_size =
        value_by_field(table, function, STACK_TABLE_AT, address - start_of(table, function));
    return GOLANG_CALLED;
}

/* NULL unless a whole one starts there. */
static const char *text_at(const struct golang_table *table, uint64_t part, uint64_t offset)
{
    uint64_t at = part + offset;
    return at < table->size && table->data[at] && (!offset || !number_at(table, at - 1, 1)) &&
                   memchr(table->data + at, 0, table->size - at)
               ? (const char *)table->data + at
               : NULL;
}

const char *golang_function_at(const struct golang_table *table, uint64_t address, uint64_t *start)
{
    uint64_t function;
    if (!find_function(table, address, &function))
        return "";
    const char *name = text_at(table, table->names, field_of(table, function, NAME_AT, 4));
    *start = start_of(table, function);
    return name ? name : "";
}

/* Its offset in `trees`; UINT32_MAX if nothing is inlined into the function. */
static uint64_t tree_of(const struct golang_table *table, uint64_t function)
{
    uint64_t tables = field_of(table, function, TABLE_COUNT_AT, 4);
    if (!table->flags_at || tables <= INLINING_TABLE ||
        field_of(table, function, table->flags_at + 2U, 1) <= INLINING_DATA)
        return UINT32_MAX;
    return field_of(table, function, table->flags_at + 3U + 4 * (tables + INLINING_DATA), 4);
}

/* Names what a call of the tree has inlined. `*distance` is to an instruction that has the call's
 * own line. */
static bool inlined_call(const struct golang_table *table, uint64_t function, uint32_t index,
                         uint64_t *distance, struct source_frame *frame)
{
    const struct golang_table trees = {.data = table->trees, .size = table->trees_size};
    bool is_old = table->flags_at == FLAGS_AT_1_18;
    uint64_t tree = tree_of(table, function);
    uint64_t name = tree + (is_old ? 20 * (uint64_t)index + 12 : 16 * (uint64_t)index + 4);
    if (tree == UINT32_MAX || name + 8 > trees.size)
        return false;
    *distance = number_at(&trees, name + 4, 4);
    if (*distance >= start_of(table, function + 1) - start_of(table, function))
        return false;
    frame->function = text_at(table, table->names, number_at(&trees, name, 4));
    frame->first_line = is_old ? 0 : (uint32_t)number_at(&trees, name + 8, 4);
    return frame->function != NULL;
}

static bool trees_make_sense(const struct golang_table *table)
{
    enum { ENOUGH = 32 };
    for (uint64_t function = 0, tried = 0, distance; function < table->count && tried < ENOUGH;
         function++) {
        bool has_tree = tree_of(table, function) != UINT32_MAX;
        tried += has_tree;
        if (has_tree && !inlined_call(table, function, 0, &distance, &(struct source_frame){0}))
            return false;
    }
    return true;
}

void golang_find_inlining(struct golang_table *table, Elf *elf)
{
    uint64_t module = table->flags_at ? find_module(table, elf) : 0;
    for (unsigned word = MODULE_FIRST_DATA; module && word <= MODULE_LAST_DATA; word++) {
        table->trees =
            golang_module_bytes(elf, golang_module_word(elf, module, word), &table->trees_size);
        if (table->trees && trees_make_sense(table))
            return;
    }
    table->trees = NULL;
    table->trees_size = 0;
}

static struct source_frame line_at(const struct golang_table *table, uint64_t function,
                                   uint64_t distance)
{
    uint64_t file = value_by_field(table, function, FILE_TABLE_AT, distance);
    uint32_t line = value_by_field(table, function, LINE_TABLE_AT, distance);
    if (file == UINT32_MAX || line == UINT32_MAX)
        return (struct source_frame){0};
    file = number_at(table, table->units + 4 * (field_of(table, function, UNIT_AT, 4) + file), 4);
    return (struct source_frame){.file = text_at(table, table->files, file), .line = line};
}

size_t golang_source_at(const struct golang_table *table, uint64_t address,
                        struct source_frame frames[DEEPEST_INLINING])
{
    uint64_t function;
    if (!table->files || !find_function(table, address, &function))
        return 0;
    uint64_t distance = address - start_of(table, function);
    for (size_t count = 0;;) {
        struct source_frame *frame = &frames[count++];
        *frame = line_at(table, function, distance);
        uint32_t call =
            value_by_field(table, function, table->flags_at + 3U + 4 * INLINING_TABLE, distance);
        if (call == UINT32_MAX || count == DEEPEST_INLINING ||
            !inlined_call(table, function, call, &distance, frame)) {
            if (table->flags_at == FLAGS_AT_1_20)
                frame->first_line = (uint32_t)field_of(table, function, FIRST_LINE_AT_1_20, 4);
            return count;
        }
    }
}
