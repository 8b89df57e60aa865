#include "symbolize/types/program.h"

#include <dwarf.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/text.h"
#include "symbolize/kernel.h"
#include "symbolize/load.h"

/* libdw keeps about 32 KiB for each unit that it has read. */
enum { UNIT_BYTES = 32 * 1024, MOST_UNITS_INDEXED = 4096, DEEPEST_NESTING = 32 };

static void index_variable(struct program *program, Dwarf_Die *variable)
{
    Dwarf_Attribute location;
    Dwarf_Attribute indexed;
    Dwarf_Op *operations;
    size_t count;
    if (!dwarf_attr(variable, DW_AT_location, &location) ||
        dwarf_getlocation(&location, &operations, &count) != 0 || count != 1)
        return;
    Dwarf_Addr address = operations->atom == DW_OP_addr ? operations->number : 0;
    if ((operations->atom == DW_OP_addrx || operations->atom == DW_OP_GNU_addr_index) &&
        dwarf_getlocation_attr(&location, operations, &indexed) == 0)
        dwarf_formaddr(&indexed, &address);
    if (address > 1) /* or the linker has dropped it */
        ARRAY_PUSH(program->globals, (struct global){address, *variable});
}

static void index_definition(struct program *program, Dwarf_Die *record)
{
    if (!dwarf_diename(record) || dwarf_hasattr(record, DW_AT_declaration))
        return;
    uint32_t name = pool_intern_string(&program->names, dwarf_diename(record));
    uint32_t id = TABLE_INTERN(program->definitions, &name);
    struct definition *known = &program->definitions.items[id];
    if (!known->entry.addr)
        known->entry = *record;
    known->is_ambiguous |=
        dwarf_bytesize(&known->entry) != dwarf_bytesize(record) ||
        entry_number(&known->entry, DW_AT_decl_line) != entry_number(record, DW_AT_decl_line);
}

static void index_scope(struct program *program, Dwarf_Die *scope, int depth)
{
    ENTRY_EACH_CHILD(child, scope) {
        int tag = dwarf_tag(child);
        if (tag == DW_TAG_variable)
            index_variable(program, child);
        else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
                 tag == DW_TAG_union_type)
            index_definition(program, child);
        else if ((tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
                  tag == DW_TAG_lexical_block) &&
                 depth < DEEPEST_NESTING)
            index_scope(program, child, depth + 1);
    }
}

static int by_address(const void *left, const void *right)
{
    return COMPARE(((const struct global *)left)->address, ((const struct global *)right)->address);
}

static void index_unit(struct program *program, Dwarf_Die *unit)
{
    const void *key = unit->addr;
    if (TABLE_FIND(program->indexed, &key) != NO_ID)
        return;
    TABLE_ADD(program->indexed, &key);
    index_scope(program, unit, 0);
}

/* First the unit of the function at hand, and only then all others. False if there is no more. */
static bool index_more(struct program *program)
{
    Dwarf_Die unit;
    size_t before = program->indexed.count;
    if (!program->last_function.addr || !dwarf_diecu(&program->last_function, &unit, NULL, NULL))
        return false;
    index_unit(program, &unit);
    if (program->indexed.count == before && !program->is_all_indexed &&
        line_table_unit_count(program->dwarf) <= MOST_UNITS_INDEXED) {
        Dwarf *dwarf = dwarf_cu_getdwarf(unit.cu);
        program->is_all_indexed = true;
        for (Dwarf_CU *each = NULL;
             dwarf_get_units(dwarf, each, &each, NULL, NULL, &unit, NULL) == 0;)
            index_unit(program, &unit);
    }
    if (program->indexed.count > before)
        ARRAY_SORT(program->globals, by_address);
    return program->indexed.count > before;
}

static bool find_definition(void *context, const char *name, Dwarf_Die *definition)
{
    struct program *program = context;
    while (index_more(program)) /* all of them, as another may have the same name */
        continue;
    uint32_t key = pool_find_string(&program->names, name);
    uint32_t id = TABLE_FIND(program->definitions, &key);
    if (id == NO_ID || program->definitions.items[id].is_ambiguous)
        return false;
    *definition = program->definitions.items[id].entry;
    return true;
}

struct global *program_global(struct program *program, uint64_t address)
{
    do {
        size_t after = ARRAY_PARTITION(program->globals, global, global->address <= address);
        struct global found = after ? program->globals.items[after - 1] : (struct global){0};
        uint32_t type = after ? types_of(&program->types, &found.entry) : VOID_ID;
        /* Reading its type may have indexed more. */
        after = ARRAY_PARTITION(program->globals, global, global->address <= found.address);
        if (address - found.address < types_get(&program->types, type)->size)
            return &program->globals.items[after - 1];
    } while (index_more(program));
    return NULL;
}

bool program_function(struct program *program, uint64_t address, Dwarf_Die *function)
{
    return program->dwarf && line_table_function(program->dwarf, address, function);
}

/* Distributions keep the whole kernel, with its code, as its debug file. */
static const struct module *find_kernel(const struct symbol_sources *sources,
                                        const struct module *kernel)
{
    struct module_identity identity = {
        MODULE_FILE, .build_id = sources->recorded ? kernel->identity.build_id : kernel_build_id()};
    struct build_id_text hex = build_id_text(&identity.build_id);
    struct utsname names = {0};
    char paths[3][256];
    uname(&names);
    text_format(paths[0], sizeof *paths, "/usr/lib/debug/.build-id/%.2s/%s.debug", hex.text,
                hex.text + 2);
    text_format(paths[1], sizeof *paths, "/usr/lib/debug/boot/vmlinux-%s", names.release);
    text_format(paths[2], sizeof *paths, "/usr/lib/debug/lib/modules/%s/vmlinux", names.release);
    for (size_t i = 0; identity.build_id.size && i < COUNT_OF(paths); i++) {
        const struct module *file = module_create_alone(&identity, paths[i]);
        AUTO_CLOSE int found = locate_module(sources, file, 0, &(struct error){0});
        if (found >= 0)
            return file;
        module_free(file);
    }
    return NULL;
}

static void find_slide(struct program *program, const struct module *kernel)
{
    const char *anchor = program->sources->recorded ? kernel_anchor(kernel->path) : "_stext";
    uint64_t ran_at =
        program->sources->recorded ? kernel->identity.text_address : kernel_symbol_address(anchor);
    uint64_t linked_at = anchor ? load_symbol_address(program->sources, program->file, anchor) : 0;
    program->slide = ran_at - linked_at;
    if (!ran_at || !linked_at)
        program->symbols.segments.count = 0;
}

struct program *program_open(const struct symbol_sources *sources, const struct module *module,
                             pid_t pid)
{
    struct program *program = memory_zeroed(1, sizeof *program);
    *program =
        (struct program){sources, .pid = pid, .is_kernel = module->identity.kind == MODULE_KERNEL};
    program->file = program->is_kernel ? find_kernel(sources, module)
                                       : module_create_alone(&module->identity, module->path);
    program->types = (struct types){.define = find_definition, .context = program};
    types_open(&program->types);
    if (!program->file)
        return program;
    load_symbols(sources, program->file, pid, (struct offset_list){0}, &program->symbols);
    program->dwarf =
        line_table_open(sources, program->file, pid, DWARF_FOR_TYPES, &(struct error){0});
    if (program->is_kernel)
        find_slide(program, module);
    return program;
}

void program_close(struct program *program)
{
    line_table_close(program->dwarf);
    types_close(&program->types);
    symtab_free(&program->symbols);
    if (program->file)
        module_free(program->file);
    TABLE_FREE(program->indexed);
    ARRAY_FREE(program->globals);
    pool_free(&program->names);
    TABLE_FREE(program->definitions);
    free(program);
}

size_t program_bytes(const struct program *program)
{
    return symtab_bytes(&program->symbols) +
           (program->dwarf ? line_table_bytes(program->dwarf) : 0) + types_bytes(&program->types) +
           program->indexed.count * UNIT_BYTES + ARRAY_BYTES(program->globals) +
           pool_bytes(&program->names) + TABLE_BYTES(program->definitions);
}

bool program_read_code(const struct program *program, uint64_t offset, struct code *code)
{
    const struct symtab *symbols = &program->symbols;
    uint64_t own = program->is_kernel ? symtab_offset(symbols, offset - program->slide) : offset;
    if (!symbols->segments.count || !symtab_find(symbols, symtab_address(symbols, own)) ||
        !code_read(program->sources, program->file, program->pid, symbols, own, code,
                   &(struct error){0}))
        return false;
    ARRAY_EACH(instruction, code->instructions)
        instruction->offset += offset - own;
    code->end_offset += offset - own;
    return true;
}
