#include "symbolize/types/analysis.h"

#include "base/text.h"
#include "symbolize/types/flow.h"

static const char *const troubles[TROUBLE_COUNT] = {
    [TROUBLE_NO_ACCESS] = "[no memory access]",
    [TROUBLE_STACK] = "[stack: no variable]",
    [TROUBLE_NO_POINTER] = "[unknown: no variable leads to the pointer]",
    [TROUBLE_OPAQUE] = "[unknown: the pointer has no one type]",
    [TROUBLE_CONFLICT] = "[unknown: paths disagree on the type]",
    [TROUBLE_OUTSIDE] = "[unknown: outside the pointer's type]",
    [TROUBLE_NO_GLOBAL] = "[unknown: no variable at the address]",
    [TROUBLE_THREAD_LOCAL] = "[unknown: thread-local]",
    [TROUBLE_NO_DWARF] = "[unknown: no debug data]",
    [TROUBLE_NO_CODE] = "[unknown: no code to read]",
    [TROUBLE_TOO_LARGE] = "[unknown: the function is too large]",
};

struct named_type {
    uint32_t key;
    const char *name;
};

struct known_access {
    struct access_key {
        const char *type, *field;
        uint64_t offset, is_guess;
    } key;
};

struct naming {
    struct type_analysis *analysis;
    struct types *types;
    TABLE(struct named_type) names;
    TABLE(struct known_access) known;
};

static const char *keep(struct type_analysis *analysis, const char *text)
{
    return pool_string(&analysis->texts, pool_intern_string(&analysis->texts, text));
}

static const char *name_type(struct naming *naming, uint32_t type)
{
    uint32_t id = TABLE_INTERN(naming->names, &type);
    if (!naming->names.items[id].name) {
        char name[1024];
        types_name(naming->types, type, name, sizeof name);
        naming->names.items[id].name = keep(naming->analysis, name);
        if (types_get(naming->types, type)->kind == TYPE_RECORD)
            ARRAY_PUSH(naming->analysis->layouts, type_layout_create(naming->types, type, name));
    }
    return naming->names.items[id].name;
}

static int fit_of(const struct types *types, const struct field *field, const struct effect *effect)
{
    bool is_float = types_get(types, field->type)->kind == TYPE_FLOAT;
    if (field->is_bits)
        return 1;
    return field->inside ? 0
                         : 1 + 2 * (field->size == effect->size) + (effect->is_float && is_float);
}

/* Of the members that share the place, those that fit the instruction best: "u.{count|name}". */
static void name_fields(const struct types *types, struct fields *fields,
                        const struct effect *effect, char *text, size_t size)
{
    int best = 0;
    size_t kept = 0;
    for (size_t i = 0; i < fields->count; i++)
        best = MAX(best, fit_of(types, &fields->list[i], effect));
    for (size_t i = 0; i < fields->count; i++)
        if (fit_of(types, &fields->list[i], effect) == best)
            fields->list[kept++] = fields->list[i];
    const char *first = fields->list[0].path;
    size_t shared = strlen(first);
    for (size_t i = 1; i < kept; i++)
        while (shared &&
               (first[shared - 1] != '.' || strncmp(first, fields->list[i].path, shared) != 0))
            shared--;
    text_format(text, size, "%.*s%s", (int)shared, first, kept > 1 ? "{" : "");
    for (size_t i = 0; kept > 1 && i < kept; i++)
        text_append(text, size, "%s%s", fields->list[i].path + shared, i + 1 < kept ? "|" : "}");
}

/* A word of bit fields is read whole, whichever of them is wanted. */
static void add_other_bits(struct types *types, struct place place, size_t size,
                           struct fields *fields)
{
    for (size_t byte = 1; byte < size; byte++) {
        struct fields here;
        types_fields_at(types, place.type, place.offset + byte, &here);
        for (const struct field *field = here.list; field < here.list + here.count; field++)
            if (field->is_bits && !field->inside && fields->count < MOST_ALTERNATIVES)
                fields->list[fields->count++] = *field;
    }
}

static struct access describe(struct naming *naming, struct place place,
                              const struct effect *effect)
{
    struct fields fields = {.count = 0};
    char field[2 * PATH_SIZE] = "";
    if (!place.trouble)
        types_fields_at(naming->types, place.type, place.offset, &fields);
    if (!fields.count)
        return (struct access){troubles[place.trouble ? place.trouble : TROUBLE_OUTSIDE], "",
                               .is_known = false};
    if (fields.list[0].is_bits)
        add_other_bits(naming->types, place, effect->size, &fields);
    if (types_get(naming->types, place.type)->kind == TYPE_RECORD)
        name_fields(naming->types, &fields, effect, field, sizeof field);
    else if (place.name)
        text_format(field, sizeof field, "%s%s", place.name, place.is_direct ? "" : "[]");
    /* A word from a buffer of bytes is some other type's. */
    bool is_cast = types_get(naming->types, place.type)->size == 1 && effect->size > 1 &&
                   effect->size <= sizeof(uint64_t);
    return (struct access){name_type(naming, place.type), keep(naming->analysis, field),
                           fields.list[0].offset, true, place.is_guess || is_cast};
}

static uint32_t intern_access(struct naming *naming, struct access access)
{
    struct access_key key = {access.type, access.field, access.offset, access.is_guess};
    uint32_t id = TABLE_INTERN(naming->known, &key);
    if (id == naming->analysis->accesses.count)
        ARRAY_PUSH(naming->analysis->accesses, access);
    return id;
}

struct type_analysis *type_analysis_create(struct program *program, uint64_t offset)
{
    struct type_analysis *analysis = memory_zeroed(1, sizeof *analysis);
    CLEANUP(code_free) struct code code = {0};
    analysis->start = offset;
    analysis->end = offset + 1;
    if (!program_read_code(program, offset, &code)) {
        ARRAY_PUSH(analysis->accesses,
                   (struct access){troubles[program->file ? TROUBLE_NO_CODE : TROUBLE_NO_DWARF], "",
                                   .is_known = false});
        return analysis;
    }
    size_t count = code.instructions.count;
    AUTO_FREE struct effect *effects = memory_zeroed(count, sizeof *effects);
    AUTO_FREE struct place *places = memory_zeroed(count, sizeof *places);
    AUTO_FREE struct culprit *blames = memory_zeroed(count, sizeof *blames);
    struct naming naming = {analysis, .types = &program->types};
    for (size_t i = 0; i < count; i++)
        effects[i] = effect_of(&code, i);
    flow_find_places(program, &code, effects, places);
    blame_instructions(&code, effects, blames);
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(analysis->instructions,
                   (struct analyzed_instruction){
                       code.instructions.items[i].offset,
                       intern_access(&naming, describe(&naming, places[i], &effects[i])), blames[i],
                       code.instructions.items[i].flow != FLOW_ONWARD});
    analysis->start = MIN(code.instructions.items->offset, offset);
    analysis->end = MAX(code.end_offset, offset + 1);
    TABLE_FREE(naming.names);
    TABLE_FREE(naming.known);
    return analysis;
}

void type_analysis_destroy(struct type_analysis *analysis)
{
    ARRAY_EACH(layout, analysis->layouts)
        type_layout_destroy(*layout);
    ARRAY_FREE(analysis->layouts);
    ARRAY_FREE(analysis->instructions);
    ARRAY_FREE(analysis->accesses);
    pool_free(&analysis->texts);
    free(analysis);
}

size_t type_analysis_bytes(const struct type_analysis *analysis)
{
    return sizeof *analysis + ARRAY_BYTES(analysis->instructions) +
           ARRAY_BYTES(analysis->accesses) + pool_bytes(&analysis->texts);
}
