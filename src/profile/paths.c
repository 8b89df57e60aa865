#include "profile/paths.h"

#include "profile/calls.h"

struct collection {
    struct profile *profile;
    const struct selection *selection;
    struct paths *paths;
    ARRAY(uint32_t) functions;
};

static void add_functions(struct collection *collection, uint32_t id)
{
    struct names *names = &collection->profile->names;
    struct location *location = &collection->profile->store.locations.items[id];
    if (collection->selection->without_inlined) {
        ARRAY_PUSH(collection->functions, names_resolve(names, location));
        return;
    }
    struct calls calls = calls_at(names, location);
    for (size_t i = 0; i < calls.count; i++)
        ARRAY_PUSH(collection->functions, calls.items[i].function);
}

static void add_path(void *context, uint32_t site_id, uint32_t stack_id, struct amount amount)
{
    struct collection *collection = context;
    struct store *store = &collection->profile->store;
    struct names *names = &collection->profile->names;
    const struct site *site = &store->sites.items[site_id];
    if (selection_judge(collection->selection, collection->profile, site) != SITE_SHOWN)
        return;
    struct stack stack = profile_stack(collection->profile, site, stack_id);
    collection->functions.count = 0;
    add_functions(collection, site->key.location);
    for (size_t i = 0; i < stack.count; i++)
        add_functions(collection, stack.locations[i]);
    const uint32_t *functions = collection->functions.items;
    size_t length = collection->functions.count;

    struct paths *paths = collection->paths;
    uint32_t comm =
        pool_intern_string(&names->strings, store->tasks.items[site->key.task].key.comm);
    uint32_t id = pool_intern(&paths->keys, comm, functions, length * sizeof *functions);
    if (id == paths->list.count)
        ARRAY_PUSH(paths->list, (struct path){pool_string(&names->strings, comm),
                                              paths->keys.entries.items[id].data,
                                              length,
                                              {0}});
    amount_add(&paths->list.items[id].amount, amount);
}

void paths_collect(struct profile *profile, const struct selection *selection, uint16_t event,
                   struct paths *paths)
{
    *paths = (struct paths){0};
    struct collection collection = {profile, selection, paths, {0}};
    profile_each_stack(profile, selection->window, event, add_path, &collection);
    ARRAY_FREE(collection.functions);
}

void paths_free(struct paths *paths)
{
    pool_free(&paths->keys);
    ARRAY_FREE(paths->list);
}
