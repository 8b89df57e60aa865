#include "symbolize/elf/code.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "symbolize/demangle.h"
#include "symbolize/dwarf/registers.h"
#include "symbolize/jit/dump.h"

/* Without a symbol, only what follows the address is known to start at an instruction. */
enum { LARGEST_FUNCTION = 1024 * 1024, BYTES_WITHOUT_SYMBOL = 64 };

struct extract {
    uint64_t address, offset;
    size_t size;
    uint16_t machine;
    uint8_t *bytes;
};

static bool read_bytes(int file, uint64_t position, struct extract *extract)
{
    return file >= 0 &&
           pread(file, extract->bytes, extract->size, (off_t)position) == (ssize_t)extract->size;
}

static bool read_from_file(int file, const struct module *module, struct extract *extract,
                           struct code *code, struct error *error)
{
    struct stat status;
    Elf32_Ehdr header; /* the machine has the same place in both classes */
    if (fstat(file, &status) != 0 || pread(file, &header, sizeof header, 0) != sizeof header)
        return fail_system(error, "cannot read %s", module->path);
    extract->machine = header.e_machine;
    extract->size = MIN(extract->size,
                        (uint64_t)status.st_size - MIN(extract->offset, (uint64_t)status.st_size));
    code->modified_ns = timespec_ns(status.st_mtim);
    return read_bytes(file, extract->offset, extract) ||
           fail(error, EIO, "cannot read the code in %s", module->path);
}

static bool read_from_kernel(struct extract *extract, struct error *error)
{
    AUTO_CLOSE int file = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return fail_system(error, "the kernel's code cannot be read: /proc/kcore");
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    GElf_Phdr segment;
    bool found = false;
    for (int i = 0; !found && gelf_getphdr(elf, i, &segment); i++)
        found = segment.p_type == PT_LOAD &&
                extract->address - segment.p_vaddr < segment.p_filesz &&
                read_bytes(file, segment.p_offset + extract->address - segment.p_vaddr, extract);
    elf_end(elf);
    return found || fail(error, ENOENT, "the kernel's code cannot be read: /proc/kcore lacks it");
}

static bool read_from_process(pid_t pid, struct extract *extract, struct error *error)
{
    char path[64];
    text_format(path, sizeof path, "/proc/%d/mem", pid);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    return read_bytes(file, jit_address_of(extract->address), extract) ||
           fail_system(error, "JIT code can be read only from its running process: %s", path);
}

static bool read_extract(const struct symbol_sources *sources, const struct module *module,
                         pid_t pid, struct extract *extract, struct code *code, struct error *error)
{
    enum module_kind kind = module->identity.kind;
    if (kind == MODULE_FILE || kind == MODULE_VDSO) {
        AUTO_CLOSE int file = locate_module(sources, module, pid, error);
        return file >= 0 && read_from_file(file, module, extract, code, error);
    }
    extract->machine = architecture_native() ? architecture_native()->machine : EM_NONE;
    if (kind == MODULE_JIT && !sources->recorded)
        return read_from_process(module->identity.pid, extract, error);
    if (kind == MODULE_KERNEL && !sources->recorded)
        return read_from_kernel(extract, error);
    if (kind == MODULE_FUNCTION)
        return fail(error, ENOENT, "a runtime's function is shown by its source alone");
    return fail(error, ENOENT, "the code of %s cannot be read: it is in no file", module->name);
}

static bool always_leaves(const char *text)
{
    static const char *const names[] = {"jmp",     "call", "ret", "bnd ", "notrack ",
                                        "syscall", "b ",   "bl",  "br ",  "svc"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_starts_with(text, names[i]))
            return true;
    return false;
}

static void add_instruction(struct code *code, const struct extract *extract,
                            const struct symtab *table, size_t at, const struct decoded *decoded)
{
    char text[1024];
    uint64_t target = decoded->destination;
    bool local = target - extract->address < extract->size && target != extract->address;
    const struct symbol *symbol = target && !local ? symtab_find(table, target) : NULL;
    text_copy(text, sizeof text, decoded->text);
    if (symbol && *symtab_name(table, symbol)) {
        AUTO_FREE char *name = demangle(symtab_name(table, symbol), false);
        text_append(text, sizeof text, " <%.*s", (int)strcspn(name, "\t"), name);
        if (target != symbol->start)
            text_append(text, sizeof text, "+0x%" PRIx64, target - symbol->start);
        text_append(text, sizeof text, ">");
    }
    ARRAY_PUSH(code->instructions,
               (struct instruction){extract->address + at, extract->offset + at, local ? target : 0,
                                    false, arena_copy_string(&code->texts, text), decoded->flow,
                                    target, decoded->is_conditional, false});
}

static void trace_flow(struct code *code)
{
    struct instruction *all = code->instructions.items;
    for (size_t i = 1; i < code->instructions.count; i++)
        all[i].follows_previous = !always_leaves(all[i - 1].text);
    ARRAY_EACH(jump, code->instructions) {
        size_t target =
            jump->target ? code_find(code, jump->target - jump->address + jump->offset) : SIZE_MAX;
        if (target != SIZE_MAX) {
            all[target].follows_previous = false;
            all[target].is_target = true;
        }
    }
}

size_t code_find(const struct code *code, uint64_t offset)
{
    size_t after = ARRAY_PARTITION(code->instructions, each, each->offset <= offset);
    return offset < code->end_offset ? after - 1 : SIZE_MAX;
}

static bool disassemble(const struct extract *extract, const struct symtab *table,
                        struct code *code, struct error *error)
{
    struct decoder *decoder = decoder_open(extract->machine, error);
    struct decoded decoded;
    if (!decoder)
        return false;
    for (size_t at = 0; decoder_read(decoder, extract->bytes + at, extract->size - at,
                                     extract->address + at, &decoded);
         at += decoded.size)
        add_instruction(code, extract, table, at, &decoded);
    decoder_close(decoder);
    trace_flow(code);
    code->machine = extract->machine;
    return code->instructions.count || fail(error, EINVAL, "there is no code at that address");
}

bool code_read(const struct symbol_sources *sources, const struct module *module, pid_t pid,
               const struct symtab *table, uint64_t offset, struct code *code, struct error *error)
{
    uint64_t address = symtab_address(table, offset);
    const struct symbol *symbol = symtab_find(table, address);
    struct extract extract = {.address = symbol ? symbol->start : address,
                              .size = symbol ? MIN(symbol->size, LARGEST_FUNCTION)
                                             : BYTES_WITHOUT_SYMBOL};
    extract.offset = offset - (address - extract.address);
    AUTO_FREE uint8_t *bytes = memory_resize(NULL, extract.size + 1, 1);
    extract.bytes = bytes;
    *code = (struct code){.end_offset = extract.offset + extract.size};
    return read_extract(sources, module, pid, &extract, code, error) &&
           disassemble(&extract, table, code, error);
}

void code_free(struct code *code)
{
    ARRAY_FREE(code->instructions);
    arena_free(&code->texts);
}
