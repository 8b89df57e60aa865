#include "maps/data_space.h"

#include "base/text.h"

static bool is_file(const struct module *module)
{
    return *module->path == '/';
}

void data_space_map(struct address_space *data, struct modules *modules, const struct meta *meta)
{
    struct module_identity identity = meta->identity;
    const char *path = meta->text;
    struct mapping mapping = {meta->start, meta->start + MIN(meta->size, UINT64_MAX - meta->start),
                              .offset = meta->offset};
    if (*path != '/' || module_kind_of_path(path, false) != MODULE_FILE) {
        path = text_starts_with(path, "[stack") ? "[stack]" : *path == '[' ? path : "[anon]";
        identity = (struct module_identity){0};
        mapping.offset = mapping.start;
    }
    identity.kind = MODULE_DATA;
    identity.modified_ns = 0; /* known only for code, and one file is one module */
    mapping.module = modules_intern(modules, &identity, path);
    address_space_map(data, mapping, (struct version){meta->time, 0});
}

static bool follows_its_code(const struct address_space *code, const struct mapping *data)
{
    size_t before = ARRAY_PARTITION(code->current, mapping, mapping->start < data->start);
    return before && text_equal(code->current.items[before - 1].module->path, data->module->path);
}

struct frame data_space_find(const struct sample_origin *origin, uint64_t address, uint64_t time)
{
    const struct address_space *data = origin->data;
    const struct mapping *latest = data ? address_space_find(data, address, UINT64_MAX) : NULL;
    if (!latest)
        return (struct frame){0};
    /* The fault that makes a stack grow comes before the record of that. And the kernel calls the
     * first piece of the heap anonymous, until the second joins it. */
    const struct mapping *mapping = address_space_find(data, address, time);
    bool is_heap = text_equal(latest->module->path, "[heap]");
    if (!mapping || (is_heap && !is_file(mapping->module)))
        mapping = latest;
    if (is_file(mapping->module))
        return (struct frame){mapping->module, address - mapping->start + mapping->offset};
    const struct mapping *file = address_space_find(data, mapping->start - 1, time);
    if (file && is_file(file->module) && follows_its_code(origin->user, file))
        return (struct frame){file->module, (address - file->start + file->offset) |
                                                DATA_PAST_FILE | (is_heap ? DATA_IN_HEAP : 0)};
    return (struct frame){mapping->module, 0};
}
