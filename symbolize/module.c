#include "symbolize/module.h"

#include <limits.h>

#include "base/text.h"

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

const struct module *modules_intern(struct modules *modules, const struct module_identity *identity,
                                    const char *path)
{
    struct {
        struct module_identity identity;
        char path[PATH_MAX];
    } key;
    key.identity = *identity;
    text_copy_span(key.path, sizeof key.path, path,
                   modules->recorded ? strlen(path) : module_path_length(path));
    uint32_t id = pool_intern(&modules->keys, 0, &key, sizeof key.identity + strlen(key.path) + 1);
    if (id == modules->list.count) {
        char name[NAME_MAX + 1];
        name_module(identity, key.path, name, sizeof name);
        if (modules->recorded && identity->kind == MODULE_KERNEL_SYMBOL)
            text_copy(name, sizeof name, key.path);
        struct module *module = arena_allocate(&modules->arena, sizeof *module);
        *module = (struct module){*identity, id, pool_string(&modules->keys, id) + sizeof *identity,
                                  arena_copy_string(&modules->arena, name)};
        ARRAY_PUSH(modules->list, module);
    }
    return modules->list.items[id];
}

void modules_free(struct modules *modules)
{
    pool_free(&modules->keys);
    arena_free(&modules->arena);
    ARRAY_FREE(modules->list);
}
