#include "query/names/namesakes.h"

#include <limits.h>

#include "base/text.h"

/* One that outweighs its namesakes so far keeps its name. Else a stray sample in a library's `main`
 * would rename the program's. */
enum { OUTWEIGHING_PERCENT = 90, MOST_PARTS = 32, KEY_BYTES = 2 * PATH_MAX };

static const struct module *function_module(const struct names *names, uint32_t function)
{
    const struct module *module = names->functions.items[function].module;
    return module && module->identity.kind == MODULE_FUNCTION ? module : NULL;
}

static size_t make_key(const struct module *module, char key[KEY_BYTES])
{
    text_copy(key, PATH_MAX, module->function);
    size_t name_size = strlen(key) + 1;
    text_copy(key + name_size, PATH_MAX, module->path);
    return name_size + strlen(key + name_size) + 1;
}

void namesakes_add(struct namesakes *namesakes, const struct names *names,
                   const struct paths *paths, int side)
{
    char key[KEY_BYTES];
    namesakes->sides |= (uint8_t)(1 << side);
    ARRAY_EACH(path, paths->list) {
        namesakes->path_count++;
        for (size_t i = 0; i < path->length; i++) {
            const struct module *module = function_module(names, path->functions[i]);
            if (!module)
                continue;
            uint32_t line = module->identity.first_line;
            uint32_t id = pool_intern(&namesakes->keys, line, key, make_key(module, key));
            ARRAY_EXTEND(namesakes->list, (size_t)id + 1);
            struct namesake *own = &namesakes->list.items[id];
            const char *name = namesakes->keys.entries.items[id].data;
            bool is_new = own->last_path != namesakes->path_count;
            *own = (struct namesake){name,
                                     name + strlen(name) + 1,
                                     line,
                                     (uint8_t)(own->sides | 1 << side),
                                     own->period + (is_new ? path->amount.period : 0),
                                     namesakes->path_count,
                                     NULL};
        }
    }
}

void namesakes_add_event(struct namesakes *namesakes, struct profile *profile,
                         const struct selection *selection, uint16_t event, int side)
{
    bool any = false;
    ARRAY_EACH(location, profile->store.locations)
        any |= location->key.module && location->key.module->identity.kind == MODULE_FUNCTION;
    if (!any)
        return;
    CLEANUP(paths_free) struct paths paths;
    paths_collect(profile, selection, event, &paths);
    namesakes_add(namesakes, profile->names, &paths, side);
}

static const char *last_parts(const char *path, int parts)
{
    const char *start = path + strlen(path);
    while (start > path && (start[-1] != '/' || --parts))
        start--;
    return start;
}

struct group {
    struct namesake **members;
    size_t count;
};

/* What the members have whose paths end alike. */
struct ending {
    const char *paths[2]; /* the first of each side */
    size_t count;
};

struct endings {
    struct pool texts;
    ARRAY(struct ending) list;
};

static void endings_free(struct endings *endings)
{
    pool_free(&endings->texts);
    ARRAY_FREE(endings->list);
}

static struct ending *ending_of(struct endings *endings, const char *text)
{
    uint32_t id = pool_intern_string(&endings->texts, text);
    ARRAY_EXTEND(endings->list, (size_t)id + 1);
    return &endings->list.items[id];
}

/* Returns whether that many parts of their paths tell apart the files of each side. */
static bool find_endings(struct group group, int parts, struct endings *endings)
{
    bool suffices = true;
    endings_free(endings);
    *endings = (struct endings){0};
    for (size_t i = 0; i < group.count; i++) {
        const struct namesake *own = group.members[i];
        struct ending *ending = ending_of(endings, parts ? last_parts(own->path, parts) : "");
        ending->count++;
        for (int side = 0; side < 2; side++) {
            if (own->sides >> side & 1 && !ending->paths[side])
                ending->paths[side] = own->path;
            suffices &= !(own->sides >> side & 1) || text_equal(ending->paths[side], own->path);
        }
    }
    return suffices;
}

static void spare_the_heaviest(struct group group)
{
    const char *heaviest = NULL;
    double all = 0;
    double most = 0;
    for (size_t i = 0; i < group.count; i++) {
        all += (double)group.members[i]->period;
        if ((double)group.members[i]->period > most) {
            most = (double)group.members[i]->period;
            heaviest = group.members[i]->shown;
        }
    }
    for (size_t i = 0; i < group.count && 100 * most >= OUTWEIGHING_PERCENT * all; i++)
        if (group.members[i]->shown == heaviest)
            group.members[i]->shown = NULL;
}

static void settle_group(struct namesakes *namesakes, struct group group)
{
    CLEANUP(endings_free) struct endings endings = {0};
    bool has_lines = namesakes->sides == 1;
    int parts = has_lines;
    while (!find_endings(group, parts, &endings) && parts < MOST_PARTS)
        parts++;
    for (size_t i = 0; parts && i < group.count; i++) {
        struct namesake *own = group.members[i];
        char text[KEY_BYTES];
        const char *file = last_parts(own->path, parts);
        text_format(text, sizeof text,
                    has_lines && ending_of(&endings, file)->count > 1 ? "%s (%s:%u)" : "%s (%s)",
                    own->name, file, own->line);
        own->shown = pool_string(&namesakes->texts, pool_intern_string(&namesakes->texts, text));
    }
    spare_the_heaviest(group);
}

static int by_name(const void *left, const void *right)
{
    return strcmp((*(struct namesake *const *)left)->name,
                  (*(struct namesake *const *)right)->name);
}

void namesakes_settle(struct namesakes *namesakes)
{
    ARRAY(struct namesake *) sorted = {0};
    ARRAY_EACH(own, namesakes->list)
        ARRAY_PUSH(sorted, own);
    ARRAY_SORT(sorted, by_name);
    for (size_t first = 0, end = 0; first < sorted.count; first = end) {
        while (end < sorted.count && !by_name(&sorted.items[first], &sorted.items[end]))
            end++;
        if (end - first > 1)
            settle_group(namesakes, (struct group){sorted.items + first, end - first});
    }
    ARRAY_FREE(sorted);
}

const char *namesakes_symbol(const struct namesakes *namesakes, struct names *names,
                             uint32_t function)
{
    char key[KEY_BYTES];
    const struct module *module = function_module(names, function);
    uint32_t id = module ? pool_find(&namesakes->keys, module->identity.first_line, key,
                                     make_key(module, key))
                         : NO_ID;
    return id != NO_ID && namesakes->list.items[id].shown ? namesakes->list.items[id].shown
                                                          : names_symbol(names, function);
}

void namesakes_free(struct namesakes *namesakes)
{
    pool_free(&namesakes->keys);
    pool_free(&namesakes->texts);
    ARRAY_FREE(namesakes->list);
}
