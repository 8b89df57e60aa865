#include "symbolize/dwarf/lines.h"

#include <dwarf.h>

#include "symbolize/elf/object.h"

enum { DEEPEST_NESTING = 128 };

struct range {
    uint64_t start, end;
    size_t owner;
};

/* Sorted. libdw's own lookups search linearly, or need a .debug_aranges that clang leaves out. */
struct ranges {
    ARRAY(struct range) list;
};

struct unit {
    Dwarf_Die skeleton; /* has the lines */
    Dwarf_Die contents; /* has the functions; another only in split DWARF */
    bool indexed;
    ARRAY(Dwarf_Die) functions;
    struct ranges ranges;
};

struct line_table {
    struct object *object;
    struct symtab layout; /* only its segments */
    uint64_t shift;       /* from the linker's addresses to those of the DWARF */
    ARRAY(struct unit) units;
    struct ranges ranges;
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

static void index_units(struct line_table *table, Dwarf *dwarf)
{
    uint8_t type;
    struct unit unit = {0};
    for (Dwarf_CU *at = NULL;
         dwarf_get_units(dwarf, at, &at, NULL, &type, &unit.skeleton, NULL) == 0;)
        if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
            add_ranges(&table->ranges, &unit.skeleton, table->units.count))
            ARRAY_PUSH(table->units, unit);
    ARRAY_SORT(table->ranges.list, by_start);
}

struct line_table *line_table_open(const struct symbol_sources *sources,
                                   const struct module *module, pid_t pid)
{
    struct error error;
    Dwarf_Addr bias;
    int file = locate_module(sources, module, pid, &error);
    struct object *object = file < 0 ? NULL : object_open(file, sources, module, pid, &error);
    Dwarf *dwarf = object ? dwfl_module_getdwarf(object->module, &bias) : NULL;
    if (!dwarf) {
        object_close(object);
        return NULL;
    }
    struct line_table *table = memory_zeroed(1, sizeof *table);
    table->object = object;
    table->shift = object->bias - bias;
    elf_read_segments(object->elf, &table->layout);
    index_units(table, dwarf);
    return table;
}

void line_table_close(struct line_table *table)
{
    if (!table)
        return;
    ARRAY_EACH(unit, table->units) {
        ARRAY_FREE(unit->functions);
        ARRAY_FREE(unit->ranges.list);
    }
    ARRAY_FREE(table->units);
    ARRAY_FREE(table->ranges.list);
    symtab_free(&table->layout);
    object_close(table->object);
    free(table);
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

static void index_unit(struct unit *unit)
{
    uint8_t type;
    unit->indexed = true;
    if (dwarf_cu_info(unit->skeleton.cu, NULL, &type, NULL, &unit->contents, NULL, NULL, NULL) !=
            0 ||
        type != DW_UT_skeleton || !unit->contents.addr)
        unit->contents = unit->skeleton;
    index_functions(unit, &unit->contents, 0);
    ARRAY_SORT(unit->ranges.list, by_start);
}

/* Outermost first. */
static size_t find_inlined(struct unit *unit, uint64_t address, Dwarf_Die calls[DEEPEST_INLINING])
{
    const struct range *function = find_range(&unit->ranges, address);
    size_t count = 0;
    Dwarf_Die die;
    int status = function ? dwarf_child(&unit->functions.items[function->owner], &die) : 1;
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

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &number);
    return number;
}

static const char *name_of(Dwarf_Die *call)
{
    const char *name = text_of(call, DW_AT_linkage_name);
    name = name ? name : text_of(call, DW_AT_MIPS_linkage_name);
    name = name ? name : text_of(call, DW_AT_name);
    return name ? name : "[unknown]";
}

size_t line_table_find(struct line_table *table, uint64_t offset,
                       struct source_frame frames[DEEPEST_INLINING])
{
    uint64_t address = symtab_address(&table->layout, offset) + table->shift;
    const struct range *range = find_range(&table->ranges, address);
    if (!range)
        return 0;
    struct unit *unit = &table->units.items[range->owner];
    if (!unit->indexed)
        index_unit(unit);
    Dwarf_Die calls[DEEPEST_INLINING];
    Dwarf_Files *files = NULL;
    size_t inlined = find_inlined(unit, address, calls);
    dwarf_getsrcfiles(&unit->skeleton, &files, NULL);

    Dwarf_Line *row = dwarf_getsrc_die(&unit->skeleton, address);
    int line = 0;
    dwarf_lineno(row, &line);
    struct source_frame frame = {.file = dwarf_linesrc(row, NULL, NULL), .line = (uint32_t)line};
    for (size_t count = 0;; inlined--) {
        Dwarf_Die *call = inlined ? &calls[inlined - 1] : NULL;
        frame.function = call ? name_of(call) : NULL;
        frame.folder =
            frame.file && *frame.file != '/' ? text_of(&unit->skeleton, DW_AT_comp_dir) : NULL;
        frames[count++] = frame;
        if (!call)
            return count;
        frame.file = dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL);
        frame.line = (uint32_t)number_of(call, DW_AT_call_line);
    }
}
