#include "bpf/kernel_types.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "base/array.h"
#include "base/index.h"
#include "base/text.h"

struct copying {
    const struct btf *from;
    struct btf *to;
    __u32 *new_ids;       /* by the old ones */
    ARRAY(__u32) old_ids; /* in the order of the new ones */
};

static __u32 wanted(struct copying *copying, __u32 id)
{
    if (id && !copying->new_ids[id]) {
        ARRAY_PUSH(copying->old_ids, id);
        copying->new_ids[id] = (__u32)copying->old_ids.count;
    }
    return copying->new_ids[id];
}

/* What a pointer leads to is left out. */
static bool copy_type(struct copying *copying, __u32 id)
{
    int added = btf__add_type(copying->to, copying->from, btf__type_by_id(copying->from, id));
    if (added < 0)
        return false;
    struct btf_type *type = (struct btf_type *)btf__type_by_id(copying->to, (__u32)added);
    if (btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type))
        type->type = btf_is_ptr(type) ? 0 : wanted(copying, type->type);
    if (btf_is_array(type)) {
        btf_array(type)->type = wanted(copying, btf_array(type)->type);
        btf_array(type)->index_type = wanted(copying, btf_array(type)->index_type);
    }
    for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++)
        btf_members(type)[i].type = wanted(copying, btf_members(type)[i].type);
    return true;
}

static void want_namesakes(struct copying *copying, const struct btf *own)
{
    for (__u32 id = 1; id < btf__type_cnt(own); id++) {
        const struct btf_type *type = btf__type_by_id(own, id);
        AUTO_FREE char *name = memory_copy_string(btf__name_by_offset(own, type->name_off));
        if (strstr(name, "___")) /* one of several shapes */
            *strstr(name, "___") = '\0';
        if (btf_is_struct(type) && *name) {
            int found = btf__find_by_name_kind(copying->from, name, BTF_KIND_STRUCT);
            wanted(copying, (__u32)MAX(found, 0));
        }
    }
}

static void keep_types(const struct btf *own, const char *path)
{
    struct btf *kernel = btf__load_vmlinux_btf();
    struct copying copying = {kernel, .to = btf__new_empty()};
    bool is_whole = own && kernel && copying.to;
    if (is_whole) {
        copying.new_ids = memory_zeroed(btf__type_cnt(kernel), sizeof *copying.new_ids);
        want_namesakes(&copying, own);
    }
    for (size_t i = 0; is_whole && i < copying.old_ids.count; i++)
        is_whole = copy_type(&copying, copying.old_ids.items[i]);
    __u32 size = 0;
    const void *bytes = is_whole ? btf__raw_data(copying.to, &size) : NULL;
    if (bytes)
        cache_file_write(path, &(struct iovec){(void *)bytes, size}, 1);
    free(copying.new_ids);
    ARRAY_FREE(copying.old_ids);
    btf__free(copying.to);
    btf__free(kernel);
}

static bool is_readable(const char *path)
{
    size_t size;
    AUTO_CLOSE int file = cache_file_open(path, &size);
    struct btf *types = file < 0 ? NULL : btf__parse_raw(path);
    btf__free(types);
    return types != NULL;
}

bool kernel_types_for(const void *program, size_t size, char path[PATH_MAX])
{
    char notes[4096] = ""; /* which hold the kernel's build id */
    char name[64];
    if (!file_read(notes, sizeof notes, "/sys/kernel/notes"))
        return false;
    text_format(name, sizeof name, "kernel-types-%08x%08x%08x", hash_bytes(notes, sizeof notes, 0),
                hash_bytes(notes, sizeof notes, 1), hash_bytes(program, size, 0));
    if (!cache_file_path(name, path))
        return false;
    if (is_readable(path))
        return true;
    struct bpf_object *object = bpf_object__open_mem(program, size, NULL);
    keep_types(object ? bpf_object__btf(object) : NULL, path);
    bpf_object__close(object);
    return is_readable(path);
}
