#include "perf/module_id.h"

#include "base/array.h"
#include "base/text.h"

const char *const module_kind_names[MODULE_KIND_COUNT] = {
    [MODULE_UNKNOWN] = "unknown",
    [MODULE_FILE] = "file",
    [MODULE_VDSO] = "vdso",
    [MODULE_JIT] = "jit",
    [MODULE_FUNCTION] = "function",
    [MODULE_DATA] = "data",
    [MODULE_KERNEL] = "kernel",
    [MODULE_KERNEL_OBJECT] = "kernel_object",
    [MODULE_KERNEL_SYMBOL] = "kernel_symbol",
};

static const char deleted_suffix[] = " (deleted)";

enum module_kind module_kind_of_path(const char *path, bool shared)
{
    static const char *const anonymous[] = {
        "//anon", "/dev/zero", "/anon_hugepage", "[anon",
        "[heap]", "[stack",    "/SYSV",          "/memfd:doublemapper"};
    if (text_equal(path, "[vdso]"))
        return MODULE_VDSO;
    for (size_t i = 0; i < COUNT_OF(anonymous); i++)
        if (text_starts_with(path, anonymous[i]))
            return MODULE_JIT;
    /* A runtime that may not write to its code maps it twice. A program's loader shares nothing. */
    if (shared && (text_starts_with(path, "/memfd:") || text_starts_with(path, "/dev/shm/") ||
                   text_ends_with(path, deleted_suffix)))
        return MODULE_JIT;
    return *path ? MODULE_FILE : MODULE_JIT;
}

size_t module_path_length(const char *path)
{
    return strlen(path) - (text_ends_with(path, deleted_suffix) ? strlen(deleted_suffix) : 0);
}

struct build_id_text build_id_text(const struct build_id *id)
{
    struct build_id_text result = {""};
    for (size_t i = 0; i < id->size; i++)
        text_format(result.text + 2 * i, 3, "%02x", id->bytes[i]);
    return result;
}

struct build_id build_id_from(const void *bytes, size_t size)
{
    struct build_id id = {.size = (uint32_t)MIN(size, BUILD_ID_MAX)};
    array_copy(id.bytes, bytes, id.size);
    return id;
}

bool build_id_equal(const struct build_id *left, const struct build_id *right)
{
    return left->size && right->size && memcmp(left->bytes, right->bytes, BUILD_ID_MAX) == 0;
}
