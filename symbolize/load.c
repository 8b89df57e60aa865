#include "symbolize/load.h"

#include <limits.h>
#include <unistd.h>

#include "base/text.h"
#include "symbolize/kernel.h"
#include "symbolize/object.h"

static void load_file(const struct symbol_sources *sources, const struct module *module, pid_t pid,
                      struct symtab *table)
{
    struct error error;
    int file = locate_module(sources, module, pid, &error);
    struct object *object = file < 0 ? NULL : object_open(file, sources, module, pid, &error);
    if (object)
        object_read_symbols(object, table);
    else
        text_copy(table->problem, sizeof table->problem, error.cause);
    object_close(object);
}

static void load_kernel(const struct symbol_sources *sources, const struct module *module,
                        struct symtab *table)
{
    (void)sources, (void)module;
    kernel_read_symbols("/proc/kallsyms", NULL, 0, table);
}

void load_symbols(const struct symbol_sources *sources, const struct module *module, pid_t pid,
                  struct symtab *table)
{
    *table = (struct symtab){0};
    if (load_can_grow(sources, module))
        table->source_stamp = load_stamp(module, pid);
    switch ((enum module_kind)module->identity.kind) {
    case MODULE_FILE:
    case MODULE_VDSO:
        load_file(sources, module, pid, table);
        break;
    case MODULE_KERNEL:
        load_kernel(sources, module, table);
        break;
    case MODULE_KERNEL_SYMBOL:
        symtab_add(table, (struct symbol){.size = UINT32_MAX, .rank = RANK_GLOBAL}, module->path,
                   strlen(module->path));
        break;
    case MODULE_KERNEL_OBJECT:
    case MODULE_JIT:
    case MODULE_UNKNOWN:
        break;
    }
}

bool load_can_grow(const struct symbol_sources *sources, const struct module *module)
{
    return !sources->recorded && module->identity.kind == MODULE_KERNEL;
}

uint64_t load_stamp(const struct module *module, pid_t pid)
{
    (void)module, (void)pid;
    return kernel_modules_stamp();
}
