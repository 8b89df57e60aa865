#include "symbolize/dwarf/frames.h"

#include <dwarf.h>
#include <unistd.h>

#include "symbolize/dwarf/eh_frame.h"
#include "symbolize/dwarf/sections.h"
#include "symbolize/elf/golang.h"
#include "symbolize/elf/object.h"
#include "symbolize/elf/plt.h"
#include "symbolize/inferred/starts.h"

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
    uint64_t entry;
    ARRAY(struct segment) stubs;
    struct starts starts;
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
    starts_free(&table->starts);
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
    GElf_Shdr header = {0};
    GElf_Sym symbol;
    Elf_Data *all = elf_section_named(elf, ".symtab", &header);
    Elf_Data *symbols = all ? all : elf_section_named(elf, ".dynsym", &header);
    GElf_Sym nearest = {0};
    for (int i = 1; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        uint64_t distance = address - symbol.st_value;
        int type = GELF_ST_TYPE(symbol.st_info);
        if (type == STT_FUNC && distance < symbol.st_size) {
            /* The rarely run part of a function is entered with its frame built. */
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            return name && strstr(name, ".cold") ? 0 : symbol.st_value;
        }
        /* Assembly often gives no size, and its local labels are no functions. */
        if (all && distance < LARGEST_FUNCTION && symbol.st_value >= nearest.st_value &&
            (type == STT_FUNC || GELF_ST_BIND(symbol.st_info) != STB_LOCAL))
            nearest = symbol;
    }
    return nearest.st_size ? 0 : nearest.st_value;
}

/* The segment that has an offset, and the place in it. Empty if there is none. */
static struct text text_at(const struct frame_table *table, uint64_t offset, size_t *place)
{
    size_t size = 0;
    const uint8_t *bytes = (const uint8_t *)elf_rawfile(table->elf, &size);
    ARRAY_EACH(segment, table->layout.segments) {
        *place = offset - segment->offset;
        if (segment->offset <= offset && *place <= segment->size && offset <= size)
            return (struct text){table->architecture, bytes + segment->offset,
                                 MIN(segment->size, size - segment->offset), segment->address};
    }
    *place = 0;
    return (struct text){.architecture = table->architecture};
}

bool frame_table_follows_call(struct frame_table *table, uint64_t offset)
{
    size_t place;
    struct text text = text_at(table, offset, &place);
    return text_follows_call(&text, place);
}

/* If the true start is missing, the way from an earlier one can lead through a call that never
 * returns. That adds a frame without its return address, and so breaks the stack's alignment. */
static struct rule rule_by_likely_start(struct frame_table *table, const struct text *text,
                                        size_t place, bool after_call)
{
    enum { MOST_TRIES = 4 };
    size_t start = place + !after_call;
    for (int tries = 0; tries < MOST_TRIES && start; tries++) {
        start = starts_find(&table->starts, text, start - 1);
        if (start == SIZE_MAX || place - start > LARGEST_FUNCTION)
            break;
        struct rule rule = rule_by_start(text, start, place, after_call);
        if (rule.kind != RULE_GUESS && (!after_call || rule.cfa_offset % 16 == 0))
            return rule;
    }
    return (struct rule){.kind = RULE_GUESS};
}

static struct rule inferred_rule(struct frame_table *table, uint64_t offset, bool after_call)
{
    size_t place;
    struct text text = text_at(table, offset, &place);
    struct rule rule = rule_by_return(&text, place, after_call);
    if (rule.kind != RULE_GUESS || !text.size)
        return rule;
    if (after_call && !text_follows_call(&text, place))
        return (struct rule){.kind = RULE_PLANTED};
    uint64_t address = text.address + place - after_call;
    uint64_t start = function_start(table->elf, address);
    if (table->entry && address - table->entry < ENTRY_BYTES && (!start || start == table->entry))
        return (struct rule){.kind = RULE_ROOT};
    return start ? rule_by_start(&text, start - text.address, place, after_call)
                 : rule_by_likely_start(table, &text, place, after_call);
}

static struct rule rule_without_cfi(struct frame_table *table, uint64_t offset, bool after_call)
{
    uint64_t address = symtab_address(&table->layout, offset - after_call);
    uint64_t frame_size;
    ARRAY_EACH(stubs, table->stubs) {
        if (address - stubs->address < stubs->size)
            return frameless_rule(table->architecture);
    }
    switch (golang_frame_at(&table->go, address, &frame_size)) {
    case GOLANG_ROOT:
        return (struct rule){.kind = RULE_ROOT};
    case GOLANG_CALLED:
        return frame_size ? (struct rule){.kind = RULE_FRAME_POINTER}
                          : frameless_rule(table->architecture);
    case GOLANG_SWITCHES:
        return (struct rule){.kind = RULE_FRAME_POINTER};
    case GOLANG_NONE:
        break;
    }
    return table->is_vdso ? (struct rule){.kind = RULE_GUESS_LEAF}
                          : inferred_rule(table, offset, after_call);
}

static bool find_stated(struct frame_table *table, uint64_t address, Dwarf_Frame **frame)
{
    return (table->eh_frame.rules &&
            dwarf_cfi_addrframe(table->eh_frame.rules, address, frame) == 0) ||
           (table->debug_frame && dwarf_cfi_addrframe(table->debug_frame, address, frame) == 0);
}

static bool read_stated_rule(struct frame_table *table, uint64_t address, struct rule *rule)
{
    Dwarf_Frame *frame;
    bool found = find_stated(table, address, &frame);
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
    struct rule called = frameless_rule(table->architecture);
    return rule.cfa_register == called.cfa_register && rule.cfa_offset == called.cfa_offset
               ? FRAME_AS_CALLED
               : FRAME_BUILT;
}

/* makecontext() has a coroutine return to the first instruction of a function. */
static bool begins_stated_function(struct frame_table *table, uint64_t offset)
{
    Dwarf_Frame *frame;
    Dwarf_Addr start = 0;
    uint64_t address = symtab_address(&table->layout, offset);
    if (!find_stated(table, address, &frame))
        return false;
    dwarf_frame_info(frame, &start, NULL, NULL);
    free(frame);
    return start == address && frame_table_state(table, offset) != FRAME_BUILT;
}

void frame_table_rule(struct frame_table *table, uint64_t offset, bool after_call,
                      struct rule *rule)
{
    *rule = (struct rule){.kind = RULE_GUESS};
    if (!table)
        return;
    size_t place;
    struct text text = text_at(table, offset, &place);
    /* A call can be the last instruction of its function, so its rule is a byte earlier. */
    uint64_t address = symtab_address(&table->layout, offset - after_call);
    if (text_ends_signal(&text, place))
        *rule = (struct rule){.kind = RULE_SIGNAL, .signal = true};
    else if (after_call && !text_follows_call(&text, place) &&
             begins_stated_function(table, offset))
        *rule = (struct rule){.kind = RULE_PLANTED};
    else if (!read_stated_rule(table, address, rule))
        *rule = rule_without_cfi(table, offset, after_call);
}

void rule_free(struct rule *rule)
{
    if (rule->kind == RULE_EXPRESSIONS)
        free(rule->expressions);
}
