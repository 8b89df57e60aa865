#include "symbolize/symtab.h"

#include <sys/mman.h>

enum { NAMES_LIMIT = 1 << 28, DEEPEST_NESTING = 8 };

/* 0 is the empty name. */
static uint32_t add_name(struct symtab *table, const char *name, size_t length)
{
    if (!table->names.count)
        ARRAY_PUSH(table->names, '\0');
    size_t start = table->names.count;
    if (!length || start + length >= NAMES_LIMIT)
        return 0;
    ARRAY_APPEND(table->names, name, length);
    ARRAY_PUSH(table->names, '\0');
    return (uint32_t)start;
}

void symtab_add(struct symtab *table, struct symbol symbol, const char *name, size_t name_length)
{
    symbol.name = add_name(table, name, name_length) & (NAMES_LIMIT - 1);
    ARRAY_PUSH(table->symbols, symbol);
}

void symtab_add_line(struct symtab *table, uint64_t start, const char *file, uint32_t line)
{
    uint32_t name = table->lines.count ? ARRAY_LAST(table->lines).file : 0;
    if (!name || strcmp(table->names.items + name, file) != 0)
        name = add_name(table, file, strlen(file));
    ARRAY_PUSH(table->lines, (struct line_row){start, name, line});
}

static int compare_lines(const void *left, const void *right)
{
    const struct line_row *one = left;
    const struct line_row *other = right;
    return one->start != other->start ? COMPARE(one->start, other->start)
                                      : COMPARE(one->line, other->line);
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *one = left;
    const struct symbol *other = right;
    return one->start != other->start ? COMPARE(one->start, other->start)
                                      : COMPARE(one->name, other->name);
}

/* Prefers the name that a programmer would have written: malloc, not __libc_malloc. */
static bool has_better_name(const struct symtab *table, const struct symbol *one,
                            const struct symbol *other)
{
    if (one->rank <= RANK_LABEL || other->rank <= RANK_LABEL)
        return one->rank > other->rank;
    const char *name = symtab_name(table, one);
    const char *other_name = symtab_name(table, other);
    if (strspn(name, "_") != strspn(other_name, "_"))
        return strspn(name, "_") < strspn(other_name, "_");
    return one->rank != other->rank ? one->rank > other->rank : strlen(name) < strlen(other_name);
}

static void merge_alias(const struct symtab *table, struct symbol *kept, const struct symbol *alias)
{
    bool takes_size = kept->open_ended != alias->open_ended
                          ? kept->open_ended
                          : alias->rank != RANK_UNNAMED && alias->size > kept->size;
    if (takes_size || (kept->rank == RANK_UNNAMED && !alias->open_ended)) {
        kept->size = alias->size;
        kept->open_ended = alias->open_ended;
    }
    if (has_better_name(table, alias, kept)) {
        kept->name = alias->name;
        kept->rank = alias->rank;
    }
}

/* The kernel's list is sorted but for its end, and so is a table that stubs were added to. */
static void sort_symbols(struct symtab *table)
{
    struct symbol *all = table->symbols.items;
    size_t sorted = MIN(table->symbols.count, 1);
    while (sorted < table->symbols.count && all[sorted - 1].start <= all[sorted].start)
        sorted++;
    size_t left = table->symbols.count - sorted;
    AUTO_FREE struct symbol *rest = memory_resize(NULL, left, sizeof *rest);
    array_copy(rest, all + sorted, left * sizeof *rest);
    array_sort(rest, left, sizeof *rest, compare_symbols);
    while (left) {
        bool takes_rest = !sorted || rest[left - 1].start >= all[sorted - 1].start;
        size_t last = sorted + left - 1;
        all[last] = takes_rest ? rest[--left] : all[--sorted];
    }
}

void symtab_finish(struct symtab *table)
{
    if (table->symbols.count)
        sort_symbols(table);
    ARRAY_SORT(table->lines, compare_lines);
    size_t kept = 0;
    ARRAY_EACH(symbol, table->symbols) {
        struct symbol *last = kept ? &table->symbols.items[kept - 1] : NULL;
        if (last && last->start == symbol->start) {
            merge_alias(table, last, symbol);
            continue;
        }
        if (last && symbol->start - last->start < last->size) {
            if (last->open_ended || last->rank == RANK_UNNAMED)
                last->size = (uint32_t)(symbol->start - last->start);
            else if (symbol->rank <= RANK_LABEL || symbol->open_ended)
                continue; /* a place inside a function, not a function */
        }
        table->symbols.items[kept++] = *symbol;
    }
    table->symbols.count = table->symbols.capacity = kept;
    table->symbols.items = memory_resize(table->symbols.items, kept, sizeof(struct symbol));
    table->names.capacity = table->names.count;
    table->names.items = memory_resize(table->names.items, table->names.count, 1);
}

void symtab_fill_gaps(struct symtab *table, const struct symtab *other)
{
    size_t count = table->symbols.count;
    size_t next = 0;
    ARRAY_EACH(symbol, other->symbols) {
        const struct symbol *own = table->symbols.items;
        while (next < count && own[next].start + own[next].size <= symbol->start)
            next++;
        const char *name = symtab_name(other, symbol);
        if (next == count || own[next].start >= symbol->start + symbol->size)
            symtab_add(table, *symbol, name, strlen(name));
    }
    if (table->symbols.count != count)
        symtab_finish(table);
}

size_t symtab_bytes(const struct symtab *table)
{
    return sizeof *table + ARRAY_BYTES(table->symbols) + ARRAY_BYTES(table->names) +
           ARRAY_BYTES(table->segments) + ARRAY_BYTES(table->lines);
}

void symtab_free(struct symtab *table)
{
    if (table->mapping) {
        munmap(table->mapping, table->mapped_bytes);
        *table = (struct symtab){0};
    }
    ARRAY_FREE(table->symbols);
    ARRAY_FREE(table->names);
    ARRAY_FREE(table->segments);
    ARRAY_FREE(table->lines);
}

uint64_t symtab_address(const struct symtab *table, uint64_t offset)
{
    ARRAY_EACH(segment, table->segments) {
        if (offset - segment->offset < segment->size)
            return offset - segment->offset + segment->address;
    }
    return offset;
}

const struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
    size_t after = ARRAY_PARTITION(table->symbols, each, each->start <= address);
    for (size_t back = 1; back <= MIN(after, DEEPEST_NESTING); back++) {
        const struct symbol *symbol = &table->symbols.items[after - back];
        if (address - symbol->start < symbol->size)
            return symbol;
    }
    return NULL;
}

const struct line_row *symtab_find_line(const struct symtab *table, uint64_t address)
{
    const struct symbol *symbol = symtab_find(table, address);
    size_t after = ARRAY_PARTITION(table->lines, each, each->start <= address);
    const struct line_row *row = after ? &table->lines.items[after - 1] : NULL;
    return symbol && row && row->start >= symbol->start && row->file && row->line ? row : NULL;
}

uint64_t symtab_offset(const struct symtab *table, uint64_t address)
{
    ARRAY_EACH(segment, table->segments) {
        if (address - segment->address < segment->size)
            return address - segment->address + segment->offset;
    }
    return address;
}
