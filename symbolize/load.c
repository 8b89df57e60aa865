#include "symbolize/load.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "symbolize/elf/object.h"
#include "symbolize/files/cache.h"
#include "symbolize/jit/jit.h"
#include "symbolize/jit/runtimes.h"
#include "symbolize/kernel.h"
#include "symbolize/kernel_cache.h"

static void load_file(const struct symbol_sources *sources, const struct module *module, pid_t pid,
                      struct symtab *table)
{
    struct error error;
    int file = locate_module(sources, module, pid, &error);
    struct object *object = file < 0 ? NULL : object_open(file, sources, module, pid, &error);
    if (object && module->identity.kind == MODULE_DATA)
        object_read_variables(object, table);
    else if (object)
        object_read_symbols(object, table);
    else
        text_copy(table->problem, sizeof table->problem, error.cause);
    object_close(object);
}

static int open_recorded_kallsyms(const struct symbol_sources *sources, const struct module *module)
{
    struct build_id running = kernel_build_id();
    if (sources->kallsyms)
        return file_open_regular("%s", sources->kallsyms);
    /* A copy is read several times as fast as the kernel writes the list. */
    int file = cache_open(&module->identity.build_id, "kallsyms");
    if (file >= 0 && kernel_list_shows_addresses(file))
        return file;
    cleanup_descriptor(&file);
    bool is_ours =
        build_id_equal(&running, &module->identity.build_id) && kernel_symbol_address("_stext");
    return is_ours ? kernel_open_list() : -1;
}

static bool is_of_this_boot(const struct symbol_sources *sources, const struct module *module)
{
    struct build_id running = kernel_build_id();
    const char *anchor = kernel_anchor(module->path);
    return anchor && !sources->kallsyms && build_id_equal(&running, &module->identity.build_id) &&
           module->identity.text_address &&
           module->identity.text_address == kernel_symbol_address(anchor);
}

static void load_kernel(const struct symbol_sources *sources, const struct module *module,
                        struct symtab *table)
{
    if (!sources->recorded || (is_of_this_boot(sources, module) && kernel_cache_has_place())) {
        kernel_cache_renew(table);
        return;
    }
    const char *anchor = kernel_anchor(module->path);
    int file = anchor ? open_recorded_kallsyms(sources, module) : -1;
    if (file >= 0)
        kernel_read_symbols(file, anchor, module->identity.text_address, table);
    else
        text_copy(table->problem, sizeof table->problem,
                  "the recorded kernel is not the running one, or hides its addresses "
                  "(--kallsyms names a copy of its /proc/kallsyms)");
}

/* Its addresses hold for one boot only. */
static void load_kernel_object(const struct module *module, struct symtab *table)
{
    if (!module->identity.text_address) {
        text_format(table->problem, sizeof table->problem,
                    "%s was loaded in another boot, so its addresses have no names here",
                    module->name);
        return;
    }
    kernel_read_object_symbols(kernel_open_list(), module->name, table);
    ARRAY_PUSH(table->segments, (struct segment){0, UINT32_MAX, module->identity.text_address});
}

/* For a recording that is being made. */
static void identify(const struct symbol_sources *sources, const struct module *module, pid_t pid,
                     struct symtab *table)
{
    struct error error;
    enum module_kind kind = module->identity.kind;
    if (kind == MODULE_JIT && !jit_stamp(sources, module))
        runtime_explain_missing_map(sources, module->identity.pid, table->problem,
                                    sizeof table->problem);
    if (kind != MODULE_KERNEL && kind != MODULE_FILE && kind != MODULE_VDSO)
        return;
    AUTO_CLOSE int file =
        kind == MODULE_KERNEL ? kernel_open_list() : locate_module(sources, module, pid, &error);
    if (file < 0)
        return;
    table->build_id = kind == MODULE_KERNEL ? kernel_build_id() : file_build_id(file);
    if (sources->purpose == PURPOSE_KEEP_FILES &&
        (kind != MODULE_KERNEL || kernel_symbol_address("_stext")))
        cache_keep(&table->build_id,
                   kind == MODULE_KERNEL ? "kallsyms"
                   : kind == MODULE_VDSO ? "vdso"
                                         : "elf",
                   module->path, file);
}

/* While it is read anew, there are three of it. */
size_t load_most_jit_bytes(const struct symbol_sources *sources)
{
    return sources->budget.symbol_bytes ? sources->budget.symbol_bytes / 3 : SIZE_MAX;
}

void load_symbols(const struct symbol_sources *sources, const struct module *module, pid_t pid,
                  struct offset_list sampled, struct symtab *table)
{
    *table = (struct symtab){0};
    if (sources->purpose != PURPOSE_NAMES) {
        identify(sources, module, pid, table);
        return;
    }
    if (load_can_grow(sources, module))
        table->source_stamp = load_stamp(sources, module);
    switch ((enum module_kind)module->identity.kind) {
    case MODULE_FILE:
    case MODULE_VDSO:
        load_file(sources, module, pid, table);
        break;
    case MODULE_DATA:
        if (*module->path == '/')
            load_file(sources, module, pid, table);
        break;
    case MODULE_KERNEL:
        load_kernel(sources, module, table);
        break;
    case MODULE_KERNEL_OBJECT:
        load_kernel_object(module, table);
        break;
    case MODULE_KERNEL_SYMBOL:
        symtab_add(table, (struct symbol){.size = UINT32_MAX, .rank = RANK_GLOBAL}, module->path,
                   strlen(module->path));
        break;
    case MODULE_JIT:
        jit_read_symbols(sources, module,
                         &(struct jit_selection){load_most_jit_bytes(sources), sampled}, table);
        break;
    case MODULE_FUNCTION:
        break;
    case MODULE_UNKNOWN:
        if (!sources->recorded && geteuid())
            text_copy(table->problem, sizeof table->problem,
                      "code outside every known mapping: those of other users' processes need sudo "
                      "or CAP_SYS_PTRACE");
        break;
    }
}

bool load_cached_symbols(const struct symbol_sources *sources, const struct module *module,
                         struct symtab *table)
{
    return module->identity.kind == MODULE_KERNEL && sources->purpose == PURPOSE_NAMES &&
           (!sources->recorded || is_of_this_boot(sources, module)) && kernel_cache_read(table);
}

bool load_can_grow(const struct symbol_sources *sources, const struct module *module)
{
    return !sources->recorded && sources->purpose == PURPOSE_NAMES &&
           (module->identity.kind == MODULE_KERNEL || module->identity.kind == MODULE_JIT);
}

uint64_t load_stamp(const struct symbol_sources *sources, const struct module *module)
{
    return module->identity.kind == MODULE_JIT ? jit_stamp(sources, module)
                                               : kernel_modules_stamp();
}

bool load_has_ended(const struct symbol_sources *sources, const struct module *module)
{
    return !load_can_grow(sources, module) ||
           (module->identity.kind == MODULE_JIT && jit_has_ended(sources, module));
}

uint64_t load_symbol_address(const struct symbol_sources *sources, const struct module *module,
                             const char *name)
{
    struct error error;
    int file = locate_module(sources, module, 0, &error);
    struct object *object = file < 0 ? NULL : object_open(file, sources, module, 0, &error);
    uint64_t address = object ? object_symbol_address(object, name) : 0;
    object_close(object);
    return address;
}
