#include "symbolize/module.h"

#include <limits.h>

#include "base/clock.h"
#include "base/text.h"

enum { NEW_MODULES_FOR_A_SWEEP = 64 };

bool module_is_kernel(const struct module *module)
{
    return module->identity.kind >= MODULE_KERNEL;
}

/* "/lib/modules/snd-hda.ko.xz" is "[snd_hda]". */
static void name_kernel_object(const char *path, char *name, size_t size)
{
    const char *base = text_base_name(path);
    const char *suffix = strstr(base, ".ko");
    if (!suffix) {
        text_copy(name, size, base);
        return;
    }
    text_format(name, size, "[%.*s]", (int)(suffix - base), base);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
}

static void name_module(const struct module_identity *identity, const char *path, char *name,
                        size_t size)
{
    if (identity->kind == MODULE_JIT)
        text_format(name, size, "[JIT] tid %d", identity->pid);
    else if (identity->kind == MODULE_KERNEL)
        text_copy(name, size, "[kernel.kallsyms]");
    else if (identity->kind == MODULE_KERNEL_SYMBOL)
        text_copy(name, size, text_starts_with(path, "bpf_") ? "[bpf]" : "[kernel.kallsyms]");
    else if (identity->kind == MODULE_KERNEL_OBJECT)
        name_kernel_object(path, name, size);
    else
        text_copy(name, size, text_base_name(path));
}

static uint32_t hash_of(const struct module_identity *identity, const char *path)
{
    return hash_bytes(path, strlen(path), hash_bytes(identity, sizeof *identity, 0));
}

static const struct module *create_module(struct modules *modules,
                                          const struct module_identity *identity, const char *path)
{
    char name[NAME_MAX + 1];
    name_module(identity, path, name, sizeof name);
    if (modules->recorded && identity->kind == MODULE_KERNEL_SYMBOL)
        text_copy(name, sizeof name, path);
    size_t path_size = strlen(path) + 1;
    size_t name_size = text_ends_with(path, name) ? 0 : strlen(name) + 1;
    struct block {
        struct module module;
        struct module_uses uses;
        char texts[];
    } *block = memory_zeroed(1, sizeof *block + path_size + name_size);
    memcpy(block->texts, path, path_size);
    memcpy(block->texts + path_size, name, name_size);
    block->module = (struct module){*identity,
                                    ++modules->last_serial,
                                    clock_now_ns(),
                                    block->texts,
                                    block->texts + path_size + name_size - strlen(name) - 1,
                                    &block->uses};
    return &block->module;
}

static void enter(struct modules *modules, const struct module *module)
{
    index_insert(&modules->index, hash_of(&module->identity, module->path),
                 (uint32_t)modules->list.count);
    ARRAY_PUSH(modules->list, module);
}

const struct module *modules_intern(struct modules *modules, const struct module_identity *identity,
                                    const char *path)
{
    char own_path[PATH_MAX];
    text_copy_span(own_path, sizeof own_path, path,
                   modules->recorded ? strlen(path) : module_path_length(path));
    const struct module *module = NULL;
    uint32_t hash = hash_of(identity, own_path);
    for (uint32_t cursor = hash, id;
         !module && (id = index_next(&modules->index, hash, &cursor)) != NO_ID;) {
        const struct module *other = modules->list.items[id];
        if (memcmp(&other->identity, identity, sizeof *identity) == 0 &&
            text_equal(other->path, own_path))
            module = other;
    }
    if (!module) {
        module = create_module(modules, identity, own_path);
        enter(modules, module);
        modules->new_since_sweep++;
    } else {
        modules_mark(modules, module);
    }
    return module;
}

void module_free(const struct module *module)
{
    free((void *)module);
}

size_t module_bytes(const struct module *module)
{
    return sizeof *module + sizeof *module->uses + strlen(module->path);
}

void modules_free(struct modules *modules)
{
    ARRAY_EACH(module, modules->list)
        module_free(*module);
    ARRAY_FREE(modules->list);
    index_free(&modules->index);
}

bool modules_need_sweep(const struct modules *modules)
{
    return modules->new_since_sweep >= NEW_MODULES_FOR_A_SWEEP;
}

void modules_mark(const struct modules *modules, const struct module *module)
{
    module->uses->marked_in = modules->sweeps + 1;
}

void modules_sweep(struct modules *modules, struct module_list *released)
{
    __typeof__(modules->list) all = modules->list;
    memset(&modules->list, 0, sizeof modules->list);
    index_free(&modules->index);
    ARRAY_EACH(module, all) {
        if ((*module)->uses->marked_in && (*module)->uses->marked_in >= modules->sweeps)
            enter(modules, *module);
        else
            ARRAY_PUSH(released->list, *module);
    }
    ARRAY_FREE(all);
    modules->sweeps++;
    modules->new_since_sweep = 0;
}
