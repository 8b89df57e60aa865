#include "symbolize/dwarf/lines.h"

#include <dwarf.h>
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "base/table.h"
#include "base/text.h"
#include "symbolize/dwarf/entries.h"
#include "symbolize/dwarf/split.h"
#include "symbolize/elf/golang.h"
#include "symbolize/elf/object.h"

enum { CALL_DISCRIMINATOR = 0x2136 }; /* DW_AT_GNU_discriminator, which elfutils 0.188 lacks */
enum { DEEPEST_NESTING = 128, UNITS_BETWEEN_DROPS = 32 };
/* What libdw keeps, which it does not tell: of any unit that it has passed; and of one that it has
 * read, for its abbreviations, each line and each file. */
enum { PASSED_UNIT_BYTES = 1024, READ_UNIT_BYTES = 32 * 1024, LINE_BYTES = 48, FILE_BYTES = 128 };

struct range {
    uint64_t start, end;
    size_t owner;
};

/* Sorted. libdw's own lookups search linearly, or need a .debug_aranges that clang leaves out. */
struct ranges {
    ARRAY(struct range) list;
};

/* A unit that has been read. */
struct unit {
    size_t key;         /* its offset */
    Dwarf_Die skeleton; /* has the lines */
    Dwarf_Die contents; /* has the functions; another only in split DWARF */
    ARRAY(Dwarf_Die) functions;
    struct ranges ranges;
};

struct line_table {
    struct dwarf_file file, shared;
    struct symtab layout; /* only its segments */
    struct ranges ranges; /* each owned by a unit's offset */
    size_t unit_count;
    TABLE(struct unit) units;
    size_t read_bytes;
    struct split_places split;
    struct error split_problem;
    struct dwarf_file go_file; /* only its mapping, for a Go program without DWARF */
    struct golang_table go;
};

static bool add_ranges(struct ranges *ranges, Dwarf_Die *die, size_t owner)
{
    size_t before = ranges->list.count;
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    /* Code that the linker dropped is left at address 0 or 1. */
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end)
            ARRAY_PUSH(ranges->list, (struct range){start, end, owner});
    return ranges->list.count > before;
}

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct range *)left)->start, ((const struct range *)right)->start);
}

static const struct range *find_range(const struct ranges *ranges, uint64_t address)
{
    size_t after = ARRAY_PARTITION(ranges->list, range, range->start <= address);
    return after && address < ranges->list.items[after - 1].end ? &ranges->list.items[after - 1]
                                                                : NULL;
}

void line_table_drop_pages(const struct line_table *table)
{
    dwarf_file_drop_pages(&table->file);
    dwarf_file_drop_pages(&table->shared);
    dwarf_file_drop_pages(&table->go_file);
}

static void forget_units(struct line_table *table)
{
    ARRAY_EACH(unit, table->units) {
        ARRAY_FREE(unit->functions);
        ARRAY_FREE(unit->ranges.list);
    }
    TABLE_FREE(table->units);
    table->read_bytes = 0;
}

static void start_over(struct line_table *table)
{
    forget_units(table);
    if (dwarf_file_restart(&table->file) && table->shared.elf && dwarf_file_restart(&table->shared))
        dwarf_setalt(table->file.dwarf, table->shared.dwarf);
}

void line_table_shrink(struct line_table *table, bool in_use)
{
    if (in_use ? table->units.count > 1 : table->read_bytes > 0)
        start_over(table);
}

/* Each unit's first entry makes libdw read its abbreviations, so it starts over now and then. */
static void index_units(struct line_table *table, size_t budget_bytes)
{
    size_t header_bytes;
    for (Dwarf_Off at = 0, next;
         table->file.dwarf &&
         dwarf_nextcu(table->file.dwarf, at, &next, &header_bytes, NULL, NULL, NULL) == 0;
         at = next) {
        Dwarf_Die die;
        int tag = dwarf_offdie(table->file.dwarf, at + header_bytes, &die) ? dwarf_tag(&die) : 0;
        if (tag == DW_TAG_compile_unit || tag == DW_TAG_skeleton_unit)
            add_ranges(&table->ranges, &die, at + header_bytes);
        if (++table->unit_count % UNITS_BETWEEN_DROPS == 0)
            line_table_drop_pages(table);
        table->read_bytes += READ_UNIT_BYTES;
        if (table->read_bytes > MAX(budget_bytes, table->unit_count * PASSED_UNIT_BYTES))
            start_over(table);
    }
    ARRAY_SORT(table->ranges.list, by_start);
}

/* Takes the descriptor. */
static bool open_files(struct line_table *table, const struct symbol_sources *sources,
                       const struct module *module, pid_t pid, int file, enum dwarf_purpose purpose,
                       struct error *problem)
{
    char link[32];
    char path[PATH_MAX] = "";
    size_t budget_bytes = sources->budget.dwarf_bytes;
    text_format(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) < 0)
        path[0] = '\0';
    if (!dwarf_file_open(&table->file, file, purpose, budget_bytes, problem))
        return false;
    file = dwarf_file_locate_shared(sources, module, pid, path, table->file.dwarf);
    if (file < 0)
        return true;
    /* One that holds only strings is no DWARF to libdw, which then looks for it by itself. */
    if (dwarf_file_open(&table->shared, file, purpose, budget_bytes, problem))
        dwarf_setalt(table->file.dwarf, table->shared.dwarf);
    return table->shared.elf || problem->code == EINVAL;
}

static bool open_go_table(struct line_table *table, int file)
{
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    table->go_file = (struct dwarf_file){.elf = elf, .file = -1};
    if (!elf || !golang_open(&table->go, elf))
        return false;
    golang_find_inlining(&table->go, elf);
    elf_cntl(elf, ELF_C_FDDONE);
    return true;
}

struct line_table *line_table_open(const struct symbol_sources *sources,
                                   const struct module *module, pid_t pid,
                                   enum dwarf_purpose purpose, struct error *problem)
{
    struct error error;
    AUTO_CLOSE int own_file = locate_module(sources, module, pid, &error);
    elf_version(EV_CURRENT);
    Elf *elf = own_file < 0 ? NULL : elf_begin(own_file, ELF_C_READ, NULL);
    int file = elf ? dwarf_file_locate(sources, module, pid, own_file, elf, purpose) : -1;
    struct line_table *table = memory_zeroed(1, sizeof *table);
    elf_read_segments(elf, &table->layout);
    elf_end(elf);
    if (file < 0 && own_file >= 0 && purpose == DWARF_FOR_LINES && open_go_table(table, own_file))
        return table;
    if (file < 0 || !open_files(table, sources, module, pid, file, purpose, problem)) {
        line_table_close(table);
        return NULL;
    }
    *problem = (struct error){0};
    locate_root(sources, pid, table->split.root, sizeof table->split.root);
    text_copy(table->split.program, sizeof table->split.program, module->path);
    table->split.most_bytes = sources->budget.dwarf_bytes;
    index_units(table, sources->budget.dwarf_bytes / 2);
    return table;
}

void line_table_close(struct line_table *table)
{
    if (!table)
        return;
    forget_units(table);
    ARRAY_FREE(table->ranges.list);
    symtab_free(&table->layout);
    dwarf_file_close(&table->file);
    dwarf_file_close(&table->shared);
    dwarf_file_close(&table->go_file);
    free(table);
}

const char *line_table_split_problem(const struct line_table *table)
{
    return table->split_problem.cause[0] ? table->split_problem.cause : NULL;
}

size_t line_table_unit_count(const struct line_table *table)
{
    return table->unit_count;
}

size_t line_table_file_bytes(const struct line_table *table)
{
    size_t size = 0;
    elf_rawfile(table->file.elf, &size);
    return size;
}

size_t line_table_bytes(const struct line_table *table)
{
    return table->file.memory_bytes + table->shared.memory_bytes + ARRAY_BYTES(table->ranges.list) +
           table->unit_count * PASSED_UNIT_BYTES + table->read_bytes;
}

/* Definitions can lie in namespaces, classes and other functions. */
static void index_functions(struct unit *unit, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    if (depth > DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram && add_ranges(&unit->ranges, &die, unit->functions.count))
            ARRAY_PUSH(unit->functions, die);
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type)
            index_functions(unit, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void read_unit(struct line_table *table, struct unit *unit)
{
    uint8_t type;
    Dwarf_Lines *lines;
    Dwarf_Files *files;
    size_t line_count = 0;
    size_t file_count = 0;
    line_table_drop_pages(table); /* of the unit before */
    if (!dwarf_offdie(table->file.dwarf, unit->key, &unit->skeleton))
        return;
    if (dwarf_cu_info(unit->skeleton.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton ||
        !split_unit_open(&table->split, &unit->skeleton, &unit->contents, &table->read_bytes,
                         &table->split_problem))
        unit->contents = unit->skeleton;
    index_functions(unit, &unit->contents, 0);
    ARRAY_SORT(unit->ranges.list, by_start);
    dwarf_getsrclines(&unit->skeleton, &lines, &line_count);
    dwarf_getsrcfiles(&unit->skeleton, &files, &file_count);
    table->read_bytes += READ_UNIT_BYTES + line_count * LINE_BYTES + file_count * FILE_BYTES +
                         ARRAY_BYTES(unit->functions) + ARRAY_BYTES(unit->ranges.list);
}

static Dwarf_Die *function_at(const struct unit *unit, uint64_t address)
{
    const struct range *range = unit ? find_range(&unit->ranges, address) : NULL;
    return range ? &unit->functions.items[range->owner] : NULL;
}

/* Outermost first. */
static size_t find_inlined(Dwarf_Die *function, uint64_t address, Dwarf_Die calls[DEEPEST_INLINING])
{
    size_t count = 0;
    Dwarf_Die die;
    int status = function ? dwarf_child(function, &die) : 1;
    while (!status && count + 1 < DEEPEST_INLINING) {
        int tag = dwarf_tag(&die);
        bool encloses = (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
                        dwarf_haspc(&die, address) > 0;
        if (encloses && tag == DW_TAG_inlined_subroutine)
            calls[count++] = die;
        status = encloses ? dwarf_child(&die, &die) : dwarf_siblingof(&die, &die);
    }
    return count;
}

static const char *name_of(Dwarf_Die *call)
{
    const char *name = entry_text(call, DW_AT_linkage_name);
    name = name ? name : entry_text(call, DW_AT_MIPS_linkage_name);
    name = name ? name : entry_text(call, DW_AT_name);
    return name ? name : "[unknown]";
}

static struct unit *unit_at(struct line_table *table, uint64_t address)
{
    const struct range *range = find_range(&table->ranges, address);
    if (!range || !table->file.dwarf)
        return NULL;
    size_t known = table->units.count;
    uint32_t id = TABLE_INTERN(table->units, &range->owner);
    struct unit *unit = &table->units.items[id];
    if (id == known)
        read_unit(table, unit);
    return unit->skeleton.addr ? unit : NULL;
}

bool line_table_function(struct line_table *table, uint64_t address, Dwarf_Die *function)
{
    const Dwarf_Die *found = function_at(unit_at(table, address), address);
    if (found)
        *function = *found;
    return found != NULL;
}

const char *line_table_llvm_function(struct line_table *table, uint64_t address)
{
    struct unit *unit = unit_at(table, address);
    Dwarf_Die *function = function_at(unit, address);
    const char *producer = function ? entry_text(&unit->contents, DW_AT_producer) : NULL;
    return producer && names_llvm(producer, strlen(producer)) && entry_first_line(function)
               ? name_of(function)
               : NULL;
}

size_t line_table_find(struct line_table *table, uint64_t offset,
                       struct source_frame frames[DEEPEST_INLINING])
{
    uint64_t address = symtab_address(&table->layout, offset);
    struct unit *unit = unit_at(table, address);
    if (!unit)
        return golang_source_at(&table->go, address, frames);
    Dwarf_Die calls[DEEPEST_INLINING];
    Dwarf_Files *files = NULL;
    Dwarf_Die *function = function_at(unit, address);
    size_t inlined = find_inlined(function, address, calls);
    dwarf_getsrcfiles(&unit->skeleton, &files, NULL);

    Dwarf_Line *row = dwarf_getsrc_die(&unit->skeleton, address);
    int line = 0;
    dwarf_lineno(row, &line);
    struct source_frame frame = {.file = dwarf_linesrc(row, NULL, NULL), .line = (uint32_t)line};
    dwarf_linediscriminator(row, &frame.discriminator);
    for (size_t count = 0;; inlined--) {
        Dwarf_Die *call = inlined ? &calls[inlined - 1] : NULL;
        frame.function = call ? name_of(call) : NULL;
        frame.first_line = (uint32_t)entry_first_line(call ? call : function);
        frame.folder =
            frame.file && *frame.file != '/' ? entry_text(&unit->skeleton, DW_AT_comp_dir) : NULL;
        frames[count++] = frame;
        if (!call)
            return count;
        frame.file = dwarf_filesrc(files, entry_number(call, DW_AT_call_file), NULL, NULL);
        frame.line = (uint32_t)entry_number(call, DW_AT_call_line);
        frame.discriminator = (uint32_t)entry_number(call, CALL_DISCRIMINATOR);
    }
}
