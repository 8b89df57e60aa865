#include "symbolize/kernel.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* kallsyms has no sizes. No function is larger than this, so nothing further is taken for one. */
enum { LARGEST_FUNCTION = 128 * 1024, READ_SIZE = 64 * 1024, FIRST_READ_SIZE = 1024 };
enum { LINES_BEFORE_THE_TEXT = 10000, LARGEST_KERNEL = 64 * 1024 * 1024 };

struct line {
    uint64_t address;
    char type;
    const char *name; /* with its "\t[module]", if any */
    size_t length;
};

/* There are some 150,000 lines, so this does without stdio. */
struct reader {
    int file;
    size_t at, end, read_size;
    char *text;
};

static void reader_open(struct reader *reader, int file, size_t read_size)
{
    *reader = (struct reader){
        .file = file, .read_size = read_size, .text = memory_resize(NULL, READ_SIZE, 1)};
}

static void reader_close(struct reader *reader)
{
    cleanup_descriptor(&reader->file);
    free(reader->text);
}

static char *next_text(struct reader *reader, char **end)
{
    while (!(*end = memchr(reader->text + reader->at, '\n', reader->end - reader->at))) {
        memmove(reader->text, reader->text + reader->at, reader->end - reader->at);
        reader->end -= reader->at;
        reader->at = 0;
        ssize_t got = read(reader->file, reader->text + reader->end,
                           MIN(READ_SIZE - reader->end, reader->read_size));
        if (got <= 0)
            return NULL;
        reader->end += (size_t)got;
    }
    char *text = reader->text + reader->at;
    **end = '\0';
    reader->at = (size_t)(*end + 1 - reader->text);
    return text;
}

static bool next_line(struct reader *reader, struct line *line)
{
    for (char *text, *end; (text = next_text(reader, &end));) {
        uint64_t address = 0;
        for (; *text > ' '; text++)
            address = address << 4 | (uint64_t)((*text & 15) + 9 * (*text >> 6 & 1));
        if (end - text > 3) {
            *line = (struct line){address, text[1], text + 3, (size_t)(end - text - 3)};
            return true;
        }
    }
    return false;
}

static enum symbol_rank rank_of(const struct line *line)
{
    /* The linker's marks for the bounds of sections share addresses with real functions. */
    if (line->name[0] == '_' && strstr(line->name, "text") &&
        (text_ends_with(line->name, "text_start") || text_ends_with(line->name, "text_end") ||
         text_equal(line->name, "_text") || text_equal(line->name, "_stext")))
        return RANK_LABEL;
    return line->type == 'T' ? RANK_GLOBAL : line->type == 't' ? RANK_LOCAL : RANK_WEAK;
}

static bool is_code(const struct line *line)
{
    static const char padding[] = "__pfx_";
    int type = line->type | ('a' - 'A');
    return (type == 't' || type == 'w') && line->name[0] != '$' &&
           (line->length < strlen(padding) || memcmp(line->name, padding, strlen(padding)) != 0);
}

static void move_symbols(struct symtab *table, uint64_t distance)
{
    size_t kept = 0;
    ARRAY_EACH(symbol, table->symbols) {
        symbol->start += distance;
        if (!strchr(symtab_name(table, symbol), '\t'))
            table->symbols.items[kept++] = *symbol;
    }
    table->symbols.count = kept;
}

static void add_line(struct symtab *table, const struct line *line)
{
    struct symbol symbol = {.start = line->address,
                            .size = LARGEST_FUNCTION,
                            .rank = rank_of(line) & 7,
                            .open_ended = true};
    symtab_add(table, symbol, line->name, line->length);
}

int kernel_open_list(void)
{
    return open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
}

bool kernel_list_shows_addresses(int file)
{
    CLEANUP(reader_close) struct reader reader;
    struct line line = {0};
    reader_open(&reader, dup(file), FIRST_READ_SIZE);
    while (next_line(&reader, &line) && !is_code(&line))
        continue;
    return lseek(file, 0, SEEK_SET) == 0 && line.address;
}

const char *kernel_anchor(const char *path)
{
    static const char prefix[] = "[kernel.kallsyms]";
    return text_starts_with(path, prefix) ? path + strlen(prefix) : NULL;
}

void kernel_read_object_symbols(int file, const char *name, struct symtab *table)
{
    CLEANUP(reader_close) struct reader reader;
    reader_open(&reader, file, READ_SIZE);
    for (struct line line; next_line(&reader, &line);)
        if (line.address && is_code(&line) && text_ends_with(line.name, name))
            add_line(table, &line);
    symtab_finish(table);
}

void kernel_read_symbols(int file, const char *anchor, uint64_t anchor_address,
                         struct symtab *table)
{
    CLEANUP(reader_close) struct reader reader;
    reader_open(&reader, file, READ_SIZE);
    uint64_t anchor_here = 0;
    struct line line;
    while (next_line(&reader, &line)) {
        if (anchor && !anchor_here && text_equal(line.name, anchor))
            anchor_here = line.address;
        if (!is_code(&line))
            continue;
        if (!line.address)
            break;
        add_line(table, &line);
    }
    if (!table->symbols.count)
        text_copy(table->problem, sizeof table->problem,
                  "the kernel hides its addresses: run with sudo or CAP_SYSLOG, or set "
                  "kernel.kptr_restrict=0 and kernel.perf_event_paranoid=1");
    if (anchor_here && anchor_address && anchor_here != anchor_address)
        move_symbols(table, anchor_address - anchor_here);
    symtab_finish(table);
}

uint64_t kernel_symbol_address(const char *name)
{
    CLEANUP(reader_close) struct reader reader;
    reader_open(&reader, kernel_open_list(), FIRST_READ_SIZE);
    struct line line;
    for (int read = 0; read < LINES_BEFORE_THE_TEXT && next_line(&reader, &line); read++)
        if (text_equal(line.name, name))
            return line.address;
    return 0;
}

void kernel_find_addresses(const struct pool *names, uint64_t *addresses)
{
    CLEANUP(reader_close) struct reader reader;
    reader_open(&reader, kernel_open_list(), READ_SIZE);
    size_t missing = names->entries.count;
    for (struct line line; missing && next_line(&reader, &line);) {
        char name[512];
        text_copy_span(name, sizeof name, line.name, strcspn(line.name, "\t"));
        uint32_t id = pool_find_string(names, name);
        if (id != NO_ID && line.address && !addresses[id]) {
            addresses[id] = line.address;
            missing--;
        }
    }
}

uint64_t kernel_modules_stamp(void)
{
    AUTO_FCLOSE FILE *modules = fopen("/proc/modules", "re");
    uint64_t stamp = 0;
    char line[4096];
    while (modules && fgets(line, sizeof line, modules)) {
        const char *address = strstr(line, " 0x");
        stamp = hash_mix(
            stamp, hash_bytes(line, strcspn(line, " "), address ? strtoull(address, NULL, 16) : 0));
    }
    return stamp;
}

uint64_t kernel_each_object(uint64_t text_start, kernel_object_visitor *visit, void *context)
{
    AUTO_FCLOSE FILE *modules = fopen("/proc/modules", "re");
    uint64_t reach = text_start ? MIN(LARGEST_KERNEL, UINT64_MAX - text_start) : 0;
    char line[4096];
    while (modules && fgets(line, sizeof line, modules)) {
        char name[80];
        size_t length = strcspn(line, " ");
        const char *address = strstr(line, " 0x");
        uint64_t start = address ? strtoull(address, NULL, 16) : 0;
        text_format(name, sizeof name, "[%.*s]", (int)length, line);
        if (start)
            visit(context, name, start, strtoull(line + length, NULL, 10));
        if (start > text_start)
            reach = MIN(reach, start - text_start);
    }
    return reach;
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
