#include "symbolize/types/layout.h"

#include "base/text.h"
#include "symbolize/types/types.h"

enum { MOST_FIELDS = 4096, DEEPEST = 16 };

struct flattening {
    struct types *types;
    struct type_layout *layout;
    size_t steps;
};

static bool is_plain_record(struct types *types, uint32_t id)
{
    return types_get(types, id)->kind == TYPE_RECORD &&
           !(types_member_count(types, id) && types_member(types, id, 0).overlaps);
}

static void flatten(struct flattening *run, uint32_t id, uint64_t offset, const char *path,
                    int depth)
{
    struct type_layout *layout = run->layout;
    for (size_t i = 0; i < types_member_count(run->types, id) && run->steps++ < MOST_FIELDS; i++) {
        struct member member = types_member(run->types, id, i);
        char inner[PATH_SIZE];
        char name[256];
        text_copy(inner, sizeof inner, path);
        types_extend_path(run->types, &member, inner);
        if (is_plain_record(run->types, member.type) && !member.overlaps && depth < DEEPEST) {
            flatten(run, member.type, offset + member.offset, inner, depth + 1);
            continue;
        }
        types_name(run->types, member.type, name, sizeof name);
        text_append(name, sizeof name, "%s", member.is_bits ? " (bits)" : "");
        text_append(inner, sizeof inner, "%s",
                    types_get(run->types, member.type)->kind == TYPE_ARRAY ? "[]" : "");
        ARRAY_PUSH(layout->fields,
                   (struct layout_field){offset + member.offset,
                                         member.size == UINT64_MAX ? 0 : member.size,
                                         arena_copy_string(&layout->texts, inner),
                                         arena_copy_string(&layout->texts, name)});
    }
}

/* Rust puts members in an order of its own. */
static int by_offset(const void *left, const void *right)
{
    const struct layout_field *one = left;
    const struct layout_field *other = right;
    return COMPARE(one->offset, other->offset);
}

struct type_layout *type_layout_create(struct types *types, uint32_t id, const char *name)
{
    struct type_layout *layout = memory_zeroed(1, sizeof *layout);
    layout->name = arena_copy_string(&layout->texts, name);
    layout->size = types_get(types, id)->size;
    flatten(&(struct flattening){types, layout, 0}, id, 0, "", 0);
    ARRAY_SORT(layout->fields, by_offset);
    return layout;
}

void type_layout_destroy(struct type_layout *layout)
{
    ARRAY_FREE(layout->fields);
    arena_free(&layout->texts);
    free(layout);
}

bool type_layouts_are_equal(const struct type_layout *one, const struct type_layout *other)
{
    bool equal = one->size == other->size && one->fields.count == other->fields.count;
    for (size_t i = 0; equal && i < one->fields.count; i++)
        equal = one->fields.items[i].offset == other->fields.items[i].offset &&
                text_equal(one->fields.items[i].path, other->fields.items[i].path);
    return equal;
}
