#include "calls/plan/code_copying.h"

#include <sys/mman.h>

#include "base/text.h"
#include "calls/plan/code_text.h"
#include "symbolize/elf/plt.h"

enum { UNKNOWN_VALUE = -1 };

/* The protection is the third argument of all the calls that we look at. */
static long protection_at(const struct code *code, size_t call)
{
    while (call-- > 0 && code->instructions.items[call].flow != FLOW_CALL) {
        const char *text = code->instructions.items[call].text;
        const char *constant = strpbrk(text, "$#");
        bool sets_it = code->machine == EM_AARCH64
                           ? strstr(text, "  w2,") || strstr(text, "  x2,")
                           : text_ends_with(text, " %edx") || text_ends_with(text, " %rdx");
        if (!sets_it)
            continue;
        if (strstr(text, "%edx, %edx") || text_ends_with(text, "zr"))
            return PROT_NONE;
        return constant && (text_starts_with(text, "mov") || strstr(text, "zr, #"))
                   ? strtol(constant + 1, NULL, 0)
                   : UNKNOWN_VALUE;
    }
    return UNKNOWN_VALUE;
}

struct asking {
    const struct code_file *file;
    bool is_own_copy;    /* of the C library, in a static program */
    bool counts_unknown; /* many map files with whatever protection they are given */
};

static bool asks_for_code(void *context, const struct code_reference *reference)
{
    const struct asking *asking = context;
    const char *caller = code_text_name(asking->file, reference->code->instructions.items->address);
    bool is_of_c_library = (*caller == '_' && caller[1] != 'Z' && caller[1] != 'R') ||
                           text_starts_with(caller, "pthread_");
    if (reference->kind != REFERENCE_BRANCH || text_ends_with(caller, "@plt") ||
        (asking->is_own_copy && is_of_c_library))
        return false;
    long protection = protection_at(reference->code, reference->index);
    return protection == UNKNOWN_VALUE ? asking->counts_unknown && !asking->is_own_copy
                                       : protection & PROT_EXEC;
}

static bool calls_for_code(const struct code_file *file, const char *function)
{
    char stub[32];
    struct asking asking = {file, false, strstr(function, "mprotect") != NULL};
    uint64_t slot = plt_slot_of(file->object->elf, function);
    if (slot && code_text_refers_to(file, slot, asks_for_code, &asking))
        return true;
    /* The C library and the loader ask only for stacks and for the files that they load. */
    if (!slot && elf_find_section(file->object->elf, ".gnu.version_d", &(GElf_Shdr){0}))
        return false;
    asking.is_own_copy = !slot;
    text_format(stub, sizeof stub, "%s%s", function, slot ? "@plt" : "");
    ARRAY_EACH(symbol, file->table.symbols) {
        if (text_equal(symtab_name(&file->table, symbol), stub) &&
            code_text_refers_to(file, symbol->start, asks_for_code, &asking))
            return true;
    }
    return false;
}

static bool looks_for_mappings(const struct code_file *file)
{
    static const char list[] = "/proc/self/maps";
    return plt_slot_of(file->object->elf, "dl_iterate_phdr") ||
           memmem(file->bytes, file->size, list, strlen(list));
}

static const char *const functions[] = {"mprotect", "pkey_mprotect", "mmap", "mmap64"};

static enum code_copying judge(const struct code_files *files, struct code_file *file)
{
    if (!code_file_open_text(files, file, &(struct error){0}))
        return COPIES_NOTHING;
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (calls_for_code(file, functions[i]))
            return looks_for_mappings(file) ? MAY_COPY_ANY : MAY_COPY_ITS_OWN;
    return COPIES_NOTHING;
}

/* Far cheaper than reading its symbols, and rules out most libraries. */
static bool imports_any(const struct code_file *file)
{
    bool imports = false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file->descriptor, ELF_C_READ, NULL);
    for (size_t i = 0; elf && !imports && i < COUNT_OF(functions); i++)
        imports = plt_slot_of(elf, functions[i]);
    elf_end(elf);
    return imports;
}

const struct code_file *code_copier_of(const struct code_files *files, const struct code_file *file)
{
    ARRAY_EACH(each, files->list) {
        struct code_file *other = *each;
        if (other->copying == COPYING_UNJUDGED && (other == file || imports_any(other)))
            other->copying = judge(files, other);
        if (other->copying == MAY_COPY_ANY || (other == file && other->copying == MAY_COPY_ITS_OWN))
            return other;
    }
    return NULL;
}

static bool takes_address(void *context, const struct code_reference *reference)
{
    (void)context;
    return reference->kind == REFERENCE_ADDRESS;
}

bool code_address_is_taken(const struct code_file *file, uint64_t address)
{
    return code_text_refers_to(file, address, takes_address, NULL);
}

/* Go's module is a set of packages. BoringSSL's and AWS-LC's has no bounds once it is stripped. */
bool code_is_checked(const struct code_file *file, uint64_t address)
{
    if (code_file_has_go_at(file, address))
        return text_starts_with(code_text_name(file, address), "crypto/internal/fips140");
    return file->has_boring_self_test;
}
