#include "symbolize/elf/golang.h"

#include "base/text.h"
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
    FLAG_TOP_FRAME = 1,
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
        found.values = words[6];
        found.index = found.records = words[7];
        found.entry_size = 4;
        found.flags_at = magic == MAGIC_1_20 ? 37 : 33;
    } else if (magic == MAGIC_1_16) {
        found.names = words[2];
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

/* Some linkers merge the table into other data. */
static bool search(struct golang_table *table, const Elf_Data *data, uint64_t text)
{
    for (size_t at = 0; data && at + 8 < data->d_size; at += 8)
        if (golang_parse(table, (const uint8_t *)data->d_buf + at, data->d_size - at, text))
            return true;
    return false;
}

bool golang_open(struct golang_table *table, Elf *elf)
{
    static const char *const sections[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    GElf_Shdr header;
    if (!elf_find_section(elf, ".gopclntab", &header) &&
        !elf_find_section(elf, ".go.buildinfo", &header))
        return false;
    uint64_t text = elf_find_section(elf, ".text", &header) ? header.sh_addr : 0;
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (search(table, elf_section_named(elf, sections[i], &header), text))
            return true;
    return false;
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
    for (uint64_t covered = 0, change; (change = take_varint(table, &at));) {
        value += (uint32_t)(change >> 1 ^ -(change & 1));
        covered += (uint64_t)take_varint(table, &at) * table->quantum;
        if (distance < covered)
            return value;
    }
    return UINT32_MAX;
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
    uint64_t low = 0;
    if (!table->count || address < start_of(table, 0) || address >= start_of(table, table->count))
        return GOLANG_NONE;
    for (uint64_t high = table->count; high - low > 1;) {
        uint64_t middle = low + (high - low) / 2;
        *(start_of(table, middle) <= address ? &low : &high) = middle;
    }
    if (table->flags_at && (field_of(table, low, table->flags_at, 1) & FLAG_TOP_FRAME))
        return GOLANG_ROOT;
    /* The first two leave their goroutine for good, which may be running elsewhere by now. */
    if (is_one_of(table, low, "runtime.mcall,runtime.morestack"))
        return GOLANG_ROOT;
    if (is_one_of(table, low, "runtime.systemstack,runtime.asmcgocall"))
        return GOLANG_SWITCHES;
    uint64_t values = field_of(table, low, STACK_TABLE_AT, 4);
    *frame_size = values ? value_at(table, table->values + values, address - start_of(table, low))
                         : UINT32_MAX;
    return GOLANG_CALLED;
}
