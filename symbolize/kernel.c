#include "symbolize/kernel.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* kallsyms has no sizes. No function is larger than this, so nothing further is taken for one. */
enum { LARGEST_FUNCTION = 128 * 1024, READ_SIZE = 64 * 1024 };

struct line {
    uint64_t address;
    char type;
    const char *name; /* with its "\t[module]", if any */
};

struct reader {
    FILE *stream;
    char *text;
    size_t capacity;
};

static void reader_close(struct reader *reader)
{
    cleanup_stream(&reader->stream);
    free(reader->text);
}

static bool next_line(struct reader *reader, struct line *line)
{
    ssize_t length;
    while (reader->stream &&
           (length = getline(&reader->text, &reader->capacity, reader->stream)) > 0) {
        char *rest;
        reader->text[length - (reader->text[length - 1] == '\n')] = '\0';
        line->address = strtoull(reader->text, &rest, 16);
        if (strnlen(rest, 4) == 4) {
            line->type = rest[1];
            line->name = rest + 3;
            return true;
        }
    }
    return false;
}

static enum symbol_rank rank_of(const struct line *line)
{
    /* The linker's marks for the bounds of sections share addresses with real functions. */
    if (text_ends_with(line->name, "text_start") || text_ends_with(line->name, "text_end") ||
        text_equal(line->name, "_text") || text_equal(line->name, "_stext"))
        return RANK_LABEL;
    return line->type == 'T' ? RANK_GLOBAL : line->type == 't' ? RANK_LOCAL : RANK_WEAK;
}

static bool is_code(const struct line *line)
{
    return strchr("tTwW", line->type) && line->name[0] != '$' &&
           !text_starts_with(line->name, "__pfx_");
}

static void move_symbols(struct symtab *table, uint64_t distance)
{
    size_t kept = 0;
    ARRAY_EACH(symbol, table->symbols) {
        symbol->start += distance;
        if (!distance || !strchr(symtab_name(table, symbol), '\t'))
            table->symbols.items[kept++] = *symbol;
    }
    table->symbols.count = kept;
}

void kernel_read_symbols(const char *path, const char *anchor, uint64_t anchor_address,
                         struct symtab *table)
{
    AUTO_FREE char *buffer = memory_resize(NULL, READ_SIZE, 1);
    CLEANUP(reader_close) struct reader reader = {.stream = fopen(path, "re")};
    if (reader.stream)
        setvbuf(reader.stream, buffer, _IOFBF, READ_SIZE);
    uint64_t anchor_here = 0;
    struct line line;
    while (next_line(&reader, &line)) {
        if (anchor && text_equal(line.name, anchor))
            anchor_here = line.address;
        if (!is_code(&line))
            continue;
        if (!line.address)
            break;
        struct symbol symbol = {.start = line.address,
                                .size = LARGEST_FUNCTION,
                                .rank = rank_of(&line) & 7,
                                .open_ended = true};
        symtab_add(table, symbol, line.name, strlen(line.name));
    }
    if (!table->symbols.count)
        text_copy(table->problem, sizeof table->problem,
                  "the kernel hides its addresses: run with sudo, or set kernel.kptr_restrict=0 "
                  "and kernel.perf_event_paranoid=1");
    if (anchor_here && anchor_address)
        move_symbols(table, anchor_address - anchor_here);
    symtab_finish(table);
}

uint64_t kernel_symbol_address(const char *name)
{
    CLEANUP(reader_close) struct reader reader = {.stream = fopen("/proc/kallsyms", "re")};
    struct line line;
    while (next_line(&reader, &line))
        if (text_equal(line.name, name))
            return line.address;
    return 0;
}

uint64_t kernel_modules_stamp(void)
{
    AUTO_FCLOSE FILE *modules = fopen("/proc/modules", "re");
    uint64_t stamp = 0;
    char line[4096];
    while (modules && fgets(line, sizeof line, modules))
        stamp = hash_mix(stamp, hash_bytes(line, strcspn(line, " "), 0));
    return stamp;
}

struct build_id kernel_build_id(void)
{
    char notes[4096];
    AUTO_CLOSE int file = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
    ssize_t got = file < 0 ? 0 : read(file, notes, sizeof notes);
    size_t size = got > 0 ? (size_t)got : 0;
    Elf64_Nhdr note;
    for (size_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        size_t name = at + sizeof note;
        size_t contents = name + ((note.n_namesz + 3) & ~3U);
        at = contents + ((note.n_descsz + 3) & ~3U);
        if (at <= size && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
            memcmp(notes + name, "GNU", 4) == 0)
            return build_id_from(notes + contents, note.n_descsz);
    }
    return (struct build_id){0};
}
