#include "symbolize/dwarf/frames.h"

#include <dwarf.h>
#include <unistd.h>

#include "symbolize/dwarf/eh_frame.h"
#include "symbolize/dwarf/prologue.h"
#include "symbolize/dwarf/sections.h"
#include "symbolize/elf/golang.h"
#include "symbolize/elf/object.h"
#include "symbolize/elf/plt.h"

/* How far the code at the entry point reaches, which often has no rule. */
enum { ENTRY_BYTES = 64, LARGEST_FUNCTION = 64 * 1024 };

struct frame_table {
    const struct architecture *architecture;
    bool is_vdso;
    Elf *elf;
    struct dwarf_file debug_file;
    struct eh_frame eh_frame;
    Dwarf_CFI *debug_frame;
    struct golang_table go;
    struct symtab layout; /* only its segments */
    uint64_t entry, signal_return;
    ARRAY(struct segment) stubs;
};

static void open_debug_frame(struct frame_table *table, const struct symbol_sources *sources,
                             const struct module *module, pid_t pid, int own_file)
{
    struct error error; /* without it, stacks are guessed or marked as cut */
    int file = dwarf_file_locate(sources, module, pid, own_file, table->elf, DWARF_FOR_UNWINDING);
    if (file >= 0 && dwarf_file_open(&table->debug_file, file, DWARF_FOR_UNWINDING,
                                     sources->budget.dwarf_bytes, &error))
        table->debug_frame = dwarf_getcfi(table->debug_file.dwarf);
}

static void find_stubs(struct frame_table *table)
{
    GElf_Shdr header;
    for (const char *const *name = plt_sections; *name; name++)
        if (elf_find_section(table->elf, *name, &header))
            ARRAY_PUSH(table->stubs, (struct segment){0, header.sh_size, header.sh_addr});
}

static void find_signal_return(struct frame_table *table)
{
    static const uint32_t code[] = {0xd2801168, 0xd4000001}; /* mov x8, #139; svc #0 */
    GElf_Shdr header;
    const Elf_Data *text = elf_section_named(table->elf, ".text", &header);
    const char *found = text ? memmem(text->d_buf, text->d_size, code, sizeof code) : NULL;
    if (found)
        table->signal_return = header.sh_addr + (uint64_t)(found - (const char *)text->d_buf);
}

struct frame_table *frame_table_open(const struct symbol_sources *sources,
                                     const struct module *module, pid_t pid,
                                     const struct architecture *architecture)
{
    struct error error;
    GElf_Ehdr header;
    AUTO_CLOSE int file = locate_module(sources, module, pid, &error);
    elf_version(EV_CURRENT);
    Elf *elf = file < 0 ? NULL : elf_begin(file, ELF_C_READ_MMAP, NULL);
    if (!elf || !gelf_getehdr(elf, &header) || header.e_machine != architecture->machine) {
        elf_end(elf);
        return NULL;
    }
    struct frame_table *table = memory_zeroed(1, sizeof *table);
    *table = (struct frame_table){.architecture = architecture,
                                  .elf = elf,
                                  .entry = header.e_entry,
                                  .is_vdso = module->identity.kind == MODULE_VDSO};
    elf_read_segments(elf, &table->layout);
    find_stubs(table);
    if (table->is_vdso && architecture->has_link_register)
        find_signal_return(table);
    eh_frame_open(&table->eh_frame, file, elf);
    if (!golang_open(&table->go, elf))
        open_debug_frame(table, sources, module, pid, file);
    elf_cntl(elf, ELF_C_FDDONE); /* all that rules need is mapped, or has been read */
    return table;
}

void frame_table_close(struct frame_table *table)
{
    if (!table)
        return;
    eh_frame_close(&table->eh_frame);
    dwarf_file_close(&table->debug_file);
    elf_end(table->elf);
    symtab_free(&table->layout);
    ARRAY_FREE(table->stubs);
    free(table);
}

/* False if the register's rule is more than "unchanged" or "saved near the CFA". */
static bool reduce_register(Dwarf_Frame *frame, unsigned number, struct rule *rule)
{
    Dwarf_Op room[3];
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_register(frame, (int)number, room, &operations, &count) != 0 || !count)
        return true;
    int64_t offset = count == 2 ? (int64_t)operations[1].number : 0;
    if (operations[0].atom != DW_OP_call_frame_cfa || count > 2 ||
        (count == 2 && operations[1].atom != DW_OP_plus_uconst) || offset != (int16_t)offset ||
        rule->saved_count == RULE_MOST_SAVED)
        return false;
    rule->saved[rule->saved_count].number = (uint8_t)number;
    rule->saved[rule->saved_count++].offset = (int16_t)offset;
    return true;
}

static bool has_no_caller(Dwarf_Frame *frame, const struct architecture *architecture)
{
    Dwarf_Op room[3];
    Dwarf_Op *operations;
    size_t count;
    return dwarf_frame_register(frame, architecture->return_address, room, &operations, &count) ==
               0 &&
           !count && operations;
}

/* Takes the frame. */
static void reduce(Dwarf_Frame *frame, const struct architecture *architecture, struct rule *rule)
{
    Dwarf_Op *cfa;
    size_t count = 0;
    bool signal = false;
    dwarf_frame_info(frame, NULL, NULL, &signal);
    rule->signal = signal;
    bool simple = dwarf_frame_cfa(frame, &cfa, &count) == 0 && count == 1 &&
                  cfa->atom == DW_OP_bregx && cfa->number < REGISTER_COUNT &&
                  (int64_t)cfa->number2 == (int32_t)cfa->number2;
    if (simple) {
        rule->cfa_register = (uint8_t)cfa->number;
        rule->cfa_offset = (int32_t)cfa->number2;
    }
    unsigned last = MAX(architecture->return_address, architecture->stack_pointer);
    for (unsigned number = 0; simple && number <= last; number++)
        simple = number == architecture->stack_pointer || reduce_register(frame, number, rule);
    rule->kind = has_no_caller(frame, architecture) ? RULE_ROOT
                 : simple                           ? RULE_OFFSETS
                                                    : RULE_EXPRESSIONS;
    if (rule->kind == RULE_EXPRESSIONS)
        rule->expressions = frame;
    else
        free(frame);
}

/* By the file's own symbols; 0 if none covers the address. Few addresses need this. */
static uint64_t function_start(Elf *elf, uint64_t address)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Data *all = elf_section_named(elf, ".symtab", &header);
    Elf_Data *symbols = all ? all : elf_section_named(elf, ".dynsym", &header);
    GElf_Sym nearest = {0};
    for (int i = 1; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        uint64_t distance = address - symbol.st_value;
        int type = GELF_ST_TYPE(symbol.st_info);
        if (type == STT_FUNC && distance < symbol.st_size)
            return symbol.st_value;
        /* Assembly often gives no size, and its local labels are no functions. */
        if (all && distance < LARGEST_FUNCTION && symbol.st_value >= nearest.st_value &&
            (type == STT_FUNC || GELF_ST_BIND(symbol.st_info) != STB_LOCAL))
            nearest = symbol;
    }
    return nearest.st_size ? 0 : nearest.st_value;
}

struct rule frame_table_rule_from(struct frame_table *table, uint64_t start, uint64_t offset)
{
    size_t size = 0;
    const uint8_t *bytes = (const uint8_t *)elf_rawfile(table->elf, &size);
    return offset < size && start <= offset && offset - start < LARGEST_FUNCTION
               ? prologue_rule(table->architecture, bytes + start, offset - start)
               : (struct rule){.kind = RULE_GUESS};
}

bool frame_table_follows_call(struct frame_table *table, uint64_t offset, uint64_t *callee)
{
    size_t size = 0;
    const uint8_t *bytes = (const uint8_t *)elf_rawfile(table->elf, &size);
    int64_t distance = 0;
    bool follows = offset >= LONGEST_CALL && offset <= size &&
                   prologue_follows_call(table->architecture, bytes + offset, &distance);
    *callee = distance ? offset + (uint64_t)distance : 0;
    return follows;
}

static struct rule rule_without_cfi(struct frame_table *table, uint64_t offset)
{
    uint64_t address = symtab_address(&table->layout, offset);
    uint64_t frame_size;
    ARRAY_EACH(stubs, table->stubs) {
        if (address - stubs->address < stubs->size)
            return prologue_frameless_rule(table->architecture);
    }
    switch (golang_frame_at(&table->go, address, &frame_size)) {
    case GOLANG_ROOT:
        return (struct rule){.kind = RULE_ROOT};
    case GOLANG_CALLED:
        return frame_size ? (struct rule){.kind = RULE_FRAME_POINTER}
                          : prologue_frameless_rule(table->architecture);
    case GOLANG_SWITCHES:
        return (struct rule){.kind = RULE_FRAME_POINTER};
    case GOLANG_NONE:
        break;
    }
    if (table->is_vdso)
        return (struct rule){.kind = RULE_GUESS_LEAF};
    uint64_t start = function_start(table->elf, address);
    if (table->entry && address - table->entry < ENTRY_BYTES && (!start || start == table->entry))
        return (struct rule){.kind = RULE_ROOT};
    return start ? frame_table_rule_from(table, offset - (address - start), offset)
                 : (struct rule){.kind = RULE_GUESS, .lacks_start = true};
}

static bool read_stated_rule(struct frame_table *table, uint64_t address, struct rule *rule)
{
    Dwarf_Frame *frame;
    bool found =
        (table->eh_frame.rules &&
         dwarf_cfi_addrframe(table->eh_frame.rules, address, &frame) == 0) ||
        (table->debug_frame && dwarf_cfi_addrframe(table->debug_frame, address, &frame) == 0);
    if (found)
        reduce(frame, table->architecture, rule);
    return found;
}

enum frame_state frame_table_state(struct frame_table *table, uint64_t offset)
{
    CLEANUP(rule_free) struct rule rule = {.kind = RULE_GUESS};
    uint64_t frame_size = 0;
    if (!table)
        return FRAME_UNDESCRIBED;
    uint64_t address = symtab_address(&table->layout, offset);
    if (golang_frame_at(&table->go, address, &frame_size) != GOLANG_NONE)
        return frame_size ? FRAME_BUILT : FRAME_AS_CALLED;
    if (!read_stated_rule(table, address, &rule))
        return FRAME_UNDESCRIBED;
    if (rule.kind == RULE_ROOT || rule.signal)
        return FRAME_UNCALLED;
    struct rule called = prologue_frameless_rule(table->architecture);
    return rule.cfa_register == called.cfa_register && rule.cfa_offset == called.cfa_offset
               ? FRAME_AS_CALLED
               : FRAME_BUILT;
}

void frame_table_rule(struct frame_table *table, uint64_t offset, struct rule *rule)
{
    *rule = (struct rule){.kind = RULE_GUESS};
    if (!table)
        return;
    uint64_t address = symtab_address(&table->layout, offset);
    /* A return address is looked up one byte early. */
    if (table->signal_return && address + 1 - table->signal_return <= 8)
        *rule = (struct rule){.kind = RULE_ARM_SIGNAL, .signal = true};
    else if (!read_stated_rule(table, address, rule))
        *rule = rule_without_cfi(table, offset);
}

void rule_free(struct rule *rule)
{
    if (rule->kind == RULE_EXPRESSIONS)
        free(rule->expressions);
}
