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

static uint32_t hash_of(const struct module *module)
{
    uint32_t hash = hash_bytes(&module->identity, sizeof module->identity, 0);
    hash = hash_bytes(module->function, strlen(module->function), hash);
    return hash_bytes(module->path, strlen(module->path), hash);
}

static const struct module *create_module(struct modules *modules, const struct module *wanted)
{
    char name[NAME_MAX + 1];
    name_module(&wanted->identity, wanted->path, name, sizeof name);
    if (wanted->name)
        text_copy(name, sizeof name, wanted->name);
    else if (modules->recorded && wanted->identity.kind == MODULE_KERNEL_SYMBOL)
        text_copy(name, sizeof name, wanted->path);
    size_t path_size = strlen(wanted->path) + 1;
    size_t name_size = text_ends_with(wanted->path, name) ? 0 : strlen(name) + 1;
    size_t function_size = strlen(wanted->function) + 1;
    struct block {
        struct module module;
        struct module_uses uses;
        char texts[];
    } *block = memory_zeroed(1, sizeof *block + path_size + name_size + function_size);
    char *function = block->texts + path_size + name_size;
    memcpy(block->texts, wanted->path, path_size);
    memcpy(block->texts + path_size, name, name_size);
    memcpy(function, wanted->function, function_size);
    block->module = (struct module){.identity = wanted->identity,
                                    .serial = ++modules->last_serial,
                                    .interned_ns = clock_now_ns(),
                                    .path = block->texts,
                                    .name = function - strlen(name) - 1,
                                    .function = function,
                                    .uses = &block->uses};
    return &block->module;
}

static void enter(struct modules *modules, const struct module *module)
{
    index_insert(&modules->index, hash_of(module), (uint32_t)modules->list.count);
    ARRAY_PUSH(modules->list, module);
}

static const struct module *intern(struct modules *modules, const struct module *wanted)
{
    uint32_t hash = hash_of(wanted);
    for (uint32_t cursor = hash, id; (id = index_next(&modules->index, hash, &cursor)) != NO_ID;) {
        const struct module *other = modules->list.items[id];
        if (memcmp(&other->identity, &wanted->identity, sizeof other->identity) == 0 &&
            text_equal(other->path, wanted->path) &&
            text_equal(other->function, wanted->function) &&
            (!wanted->name || text_equal(other->name, wanted->name))) {
            modules_mark(modules, other);
            return other;
        }
    }
    const struct module *module = create_module(modules, wanted);
    enter(modules, module);
    modules->new_since_sweep++;
    return module;
}

const struct module *modules_intern(struct modules *modules, const struct module_identity *identity,
                                    const char *path)
{
    char own_path[PATH_MAX];
    text_copy_span(own_path, sizeof own_path, path,
                   modules->recorded ? strlen(path) : module_path_length(path));
    return intern(modules,
                  &(struct module){.identity = *identity, .path = own_path, .function = ""});
}

const struct module *modules_intern_function(struct modules *modules, const char *object,
                                             const char *path, const char *function,
                                             uint32_t first_line)
{
    struct module wanted = {.identity = {.kind = MODULE_FUNCTION, .first_line = first_line},
                            .path = path,
                            .name = object,
                            .function = function};
    return intern(modules, &wanted);
}

const struct module *modules_intern_saved(struct modules *modules, const struct module *wanted)
{
    return intern(modules, wanted);
}

const struct module *module_create_alone(const struct module_identity *identity, const char *path)
{
    char own_path[PATH_MAX];
    text_copy_span(own_path, sizeof own_path, path, module_path_length(path));
    return create_module(&(struct modules){0},
                         &(struct module){.identity = *identity, .path = own_path, .function = ""});
}

void module_free(const struct module *module)
{
    free((void *)module->uses->dump);
    free(module->uses->recorded_map);
    free((void *)module);
}

size_t module_bytes(const struct module *module)
{
    return sizeof *module + sizeof *module->uses + strlen(module->path) + strlen(module->function);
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
