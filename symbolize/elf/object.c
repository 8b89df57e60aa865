#include "symbolize/elf/object.h"

#include <unistd.h>

#include "base/text.h"
#include "symbolize/elf/extents.h"
#include "symbolize/elf/golang.h"
#include "symbolize/elf/plt.h"
#include "symbolize/inferred/paths.h"

struct opening {
    struct object *object;
    int file;
};

static int give_elf(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                    char **file_name, Elf **elf)
{
    (void)module, (void)name, (void)base, (void)file_name;
    struct opening *opening = *user_data;
    *elf = opening->object->elf;
    return opening->file;
}

static int give_debug_file(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                           const char *file_name, const char *link, GElf_Word link_crc,
                           char **debug_file_name)
{
    (void)name, (void)base, (void)file_name, (void)debug_file_name;
    struct object *object = *user_data;
    Dwarf_Addr debug_bias;
    dwfl_module_info(module, NULL, NULL, NULL, &debug_bias, NULL, NULL, NULL);
    /* Once the DWARF is loaded, the call is for its dwz supplement, which libdw finds itself. */
    if (debug_bias != (Dwarf_Addr)-1)
        return -1;
    struct debug_request request = object->debug;
    request.link = link;
    request.link_crc = link_crc;
    return locate_debug_file(&object->sources, &request);
}

static const Dwfl_Callbacks callbacks = {.find_elf = give_elf,
                                         .find_debuginfo = give_debug_file,
                                         .section_address = dwfl_offline_section_address};

static bool address_range(Elf *elf, GElf_Addr *low, GElf_Addr *high)
{
    size_t count = 0;
    GElf_Phdr header;
    *low = UINT64_MAX;
    *high = 0;
    elf_getphdrnum(elf, &count);
    for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++) {
        if (header.p_type == PT_LOAD) {
            *low = MIN(*low, header.p_vaddr & -MAX(header.p_align, 1));
            *high = MAX(*high, header.p_vaddr + header.p_memsz);
        }
    }
    return *low < *high;
}

/* False leaves the file and its Elf with the caller. */
static bool hand_to_libdwfl(struct object *object, int file)
{
    GElf_Addr low;
    GElf_Addr high;
    if (!object->elf || !address_range(object->elf, &low, &high) ||
        !(object->session = dwfl_begin(&callbacks)))
        return false;
    object->module = dwfl_report_module(object->session, "", low, high);
    dwfl_report_end(object->session, NULL, NULL);
    if (!object->module)
        return false;
    void **user_data;
    struct opening opening = {object, file};
    dwfl_module_info(object->module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL);
    *user_data = &opening;
    object->elf = dwfl_module_getelf(object->module, &object->bias);
    *user_data = object;
    return true;
}

struct object *object_open(int file, const struct symbol_sources *sources,
                           const struct module *module, pid_t pid, struct error *error)
{
    struct object *object = memory_zeroed(1, sizeof *object);
    elf_version(EV_CURRENT);
    object->elf = elf_begin(file, ELF_C_READ, NULL);
    object->sources = *sources;
    object->debug = (struct debug_request){module, pid, elf_build_id(object->elf), NULL, 0};
    if (!hand_to_libdwfl(object, file)) {
        elf_end(object->elf);
        close(file);
        object->elf = NULL;
    }
    if (object->elf)
        return object;
    if (text_ends_with(module->path, ".dll"))
        error_set(error, false, 0, "precompiled .NET code has names only with DOTNET_ReadyToRun=0");
    else
        error_set(error, false, 0, "%s is not a valid ELF program or library", module->path);
    object_close(object);
    return NULL;
}

void object_close(struct object *object)
{
    if (object)
        dwfl_end(object->session);
    free(object);
}

Elf_Scn *elf_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *found =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (found && text_equal(found, name) && header->sh_type != SHT_NOBITS)
            return section;
    }
    return NULL;
}

Elf_Data *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(elf_find_section(elf, name, header), NULL);
    return data && data->d_buf ? data : NULL;
}

void elf_read_segments(Elf *elf, struct symtab *table)
{
    size_t count = 0;
    GElf_Phdr header;
    elf_getphdrnum(elf, &count);
    for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &header); i++)
        if (header.p_type == PT_LOAD && (header.p_flags & PF_X))
            ARRAY_PUSH(table->segments,
                       (struct segment){header.p_offset, header.p_filesz, header.p_vaddr});
}

/* The bytes from a symbol to the end of its section, if that holds code; else 0. */
static uint64_t room_in_code(Elf *elf, GElf_Word index, const GElf_Sym *symbol)
{
    GElf_Shdr section;
    if (!gelf_getshdr(elf_getscn(elf, index), &section) || !(section.sh_flags & SHF_EXECINSTR) ||
        symbol->st_value - section.sh_addr >= section.sh_size)
        return 0;
    return section.sh_addr + section.sh_size - symbol->st_value;
}

/* Assembly often gives no size. In a stripped file the next symbol may then be many functions
 * away. */
static void bound_open_ends(Elf *elf, struct symtab *table)
{
    GElf_Ehdr header;
    GElf_Shdr section;
    struct text text = {gelf_getehdr(elf, &header) ? architecture_of(header.e_machine) : NULL,
                        .size = 0};
    if (!text.architecture || !elf_find_section(elf, ".text", &section))
        return;
    ARRAY_EACH(symbol, table->symbols) {
        size_t start = symbol->start - section.sh_addr;
        const Elf_Data *data = symbol->open_ended && start < section.sh_size
                                   ? elf_section_named(elf, ".text", &section)
                                   : NULL;
        if (data && start < data->d_size) {
            text.bytes = data->d_buf;
            text.size = data->d_size;
            symbol->size = (uint32_t)MIN(symbol->size, text_function_size(&text, start));
        }
    }
}

static enum symbol_rank rank_of(const GElf_Sym *symbol)
{
    if (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE && !symbol->st_size)
        return RANK_LABEL;
    int binding = GELF_ST_BIND(symbol->st_info);
    return binding == STB_LOCAL ? RANK_LOCAL : binding == STB_WEAK ? RANK_WEAK : RANK_GLOBAL;
}

/* Returns how many of the functions are local, which a stripped file has none of. */
static size_t read_functions(const struct object *object, struct symtab *table)
{
    GElf_Ehdr header;
    bool thumb = gelf_getehdr(object->elf, &header) && header.e_machine == EM_ARM;
    size_t locals = 0;
    int count = dwfl_module_getsymtab(object->module);
    for (int i = 1; i < count; i++) {
        GElf_Sym found;
        GElf_Addr address;
        GElf_Word section;
        Elf *owner;
        const char *name =
            dwfl_module_getsym_info(object->module, i, &found, &address, &section, &owner, NULL);
        /* "$x" and its like mark Arm code and data; they name nothing. */
        if (!name || !*name || *name == '$' || section == SHN_UNDEF)
            continue;
        int type = GELF_ST_TYPE(found.st_info);
        if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
            continue;
        uint64_t size = found.st_size && type != STT_NOTYPE ? found.st_size
                                                            : room_in_code(owner, section, &found);
        if (!size)
            continue;
        struct symbol symbol = {.start = (address - object->bias) & ~(uint64_t)thumb,
                                .size =
                                    (uint32_t)MIN(found.st_size ? found.st_size : size, UINT32_MAX),
                                .rank = rank_of(&found) & 7,
                                .open_ended = !found.st_size};
        symtab_add(table, symbol, name, strcspn(name, "@\t"));
        locals += symbol.rank == RANK_LOCAL;
    }
    return locals;
}

static void explain_stripped(const struct object *object, struct symtab *table)
{
    struct build_id_text hex = build_id_text(&object->debug.build_id);
    const char *name = object->debug.module->name;
    if (hex.text[0])
        text_format(table->problem, sizeof table->problem,
                    "%s is stripped: its names are in /usr/lib/debug/.build-id/%.2s/%s.debug, "
                    "which is not installed",
                    name, hex.text, hex.text + 2);
    else
        text_format(table->problem, sizeof table->problem,
                    "%s is stripped, and has no build id to find a debug file by", name);
}

bool names_llvm(const void *text, size_t size)
{
    static const char *const compilers[] = {"clang", "flang", "rustc", "oneAPI"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++)
        if (memmem(text, size, compilers[i], strlen(compilers[i])))
            return true;
    return false;
}

void object_read_symbols(struct object *object, struct symtab *table)
{
    struct golang_table go = {0};
    elf_read_segments(object->elf, table);
    table->build_id = object->debug.build_id;
    GElf_Shdr header;
    const Elf_Data *comment = elf_section_named(object->elf, ".comment", &header);
    table->is_from_llvm = comment && names_llvm(comment->d_buf, comment->d_size);
    bool stripped = !read_functions(object, table);
    if (stripped)
        bound_open_ends(object->elf, table);
    if (stripped && golang_open(&go, object->elf))
        golang_read_symbols(&go, table);
    else if (stripped && object->debug.module->identity.kind == MODULE_FILE)
        explain_stripped(object, table);
    extents_read(object->elf, table);
    symtab_finish(table);
    /* Stubs that lead to a function of this file are named from the finished table. */
    plt_read(object->elf, table);
    symtab_finish(table);
}

void object_read_variables(struct object *object, struct symtab *table)
{
    size_t count = 0;
    GElf_Phdr header;
    elf_getphdrnum(object->elf, &count);
    /* From the last, as what one has beyond its part of the file may reach into that of the next.
     */
    for (size_t i = count; i-- > 0;)
        if (gelf_getphdr(object->elf, (int)i, &header) && header.p_type == PT_LOAD)
            ARRAY_PUSH(table->segments,
                       (struct segment){header.p_offset, header.p_memsz, header.p_vaddr});
    for (int i = dwfl_module_getsymtab(object->module); i-- > 1;) {
        GElf_Sym found;
        GElf_Addr address;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(object->module, i, &found, &address, &section, NULL, NULL);
        if (name && *name && section != SHN_UNDEF && found.st_size &&
            GELF_ST_TYPE(found.st_info) == STT_OBJECT)
            symtab_add(table,
                       (struct symbol){address - object->bias,
                                       (uint32_t)MIN(found.st_size, UINT32_MAX),
                                       .rank = rank_of(&found) & 7},
                       name, strcspn(name, "@\t"));
    }
    symtab_finish(table);
}

uint64_t object_symbol_address(struct object *object, const char *name)
{
    for (int i = dwfl_module_getsymtab(object->module); i-- > 1;) {
        GElf_Sym found;
        GElf_Addr address;
        const char *own =
            dwfl_module_getsym_info(object->module, i, &found, &address, NULL, NULL, NULL);
        if (own && text_equal(own, name))
            return address - object->bias;
    }
    return 0;
}

void object_each_function(struct object *object, function_visitor *visit, void *context)
{
    int count = dwfl_module_getsymtab(object->module);
    for (int i = 1; i < count; i++) {
        GElf_Sym found;
        GElf_Addr address;
        GElf_Word section;
        const char *name =
            dwfl_module_getsym_info(object->module, i, &found, &address, &section, NULL, NULL);
        int type = name && *name && section != SHN_UNDEF ? GELF_ST_TYPE(found.st_info) : STT_NOTYPE;
        if (type == STT_FUNC || type == STT_GNU_IFUNC)
            visit(context,
                  &(struct defined_function){name, address - object->bias, type == STT_GNU_IFUNC,
                                             GELF_ST_BIND(found.st_info) == STB_LOCAL});
    }
}

static const char *version_name(Elf *elf, GElf_Versym index)
{
    GElf_Shdr header;
    GElf_Verdef version;
    GElf_Verdaux first;
    Elf_Data *versions = elf_section_named(elf, ".gnu.version_d", &header);
    for (int at = 0; versions && gelf_getverdef(versions, at, &version);
         at += (int)version.vd_next) {
        if (version.vd_ndx == index && gelf_getverdaux(versions, at + (int)version.vd_aux, &first))
            return elf_strptr(elf, header.sh_link, first.vda_name);
        if (!version.vd_next)
            break;
    }
    return NULL;
}

const char *object_former_version(struct object *object, const char *name, uint64_t address)
{
    enum { HIDDEN = 0x8000 };
    GElf_Shdr header;
    GElf_Sym symbol;
    GElf_Versym index;
    Elf_Data *indexes = elf_section_named(object->elf, ".gnu.version", &header);
    Elf_Data *symbols = elf_section_named(object->elf, ".dynsym", &header);
    const char *former = NULL;
    for (int i = 1; indexes && symbols && gelf_getsym(symbols, i, &symbol); i++) {
        const char *own = symbol.st_value == address && gelf_getversym(indexes, i, &index)
                              ? elf_strptr(object->elf, header.sh_link, symbol.st_name)
                              : NULL;
        if (!own || !text_equal(own, name))
            continue;
        if (!(index & HIDDEN))
            return NULL;
        former = version_name(object->elf, index ^ HIDDEN);
    }
    return former;
}

static int stop_at_first(Dwarf_Die *instance, void *context)
{
    (void)instance;
    (void)context;
    return DWARF_CB_ABORT;
}

static int stop_if_inlined(Dwarf_Die *function, void *name)
{
    const char *own = dwarf_func_inline(function) > 0 ? dwarf_diename(function) : NULL;
    return own && text_equal(own, name) &&
                   dwarf_func_inline_instances(function, stop_at_first, NULL) == DWARF_CB_ABORT
               ? DWARF_CB_ABORT
               : DWARF_CB_OK;
}

bool object_inlines(struct object *object, const char *name)
{
    enum { MOST_BYTES = 32 * 1024 * 1024 };
    GElf_Shdr header;
    bool is_small =
        elf_find_section(object->elf, ".debug_info", &header) && header.sh_size < MOST_BYTES;
    Dwarf *dwarf = is_small ? dwarf_begin_elf(object->elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_Die top;
    bool found = false;
    for (Dwarf_CU *unit = NULL;
         dwarf && !found && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0;)
        found = dwarf_getfuncs(&top, stop_if_inlined, (void *)name, 0) > 0;
    dwarf_end(dwarf);
    return found;
}
