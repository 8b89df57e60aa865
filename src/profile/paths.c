#include "profile/paths.h"

struct collection {
    struct profile *profile;
    const struct selection *selection;
    struct paths *paths;
    ARRAY(uint32_t) functions;
};

static void add_path(void *context, uint32_t site_id, uint32_t stack_id, struct amount amount)
{
    struct collection *collection = context;
    struct store *store = &collection->profile->store;
    struct names *names = &collection->profile->names;
    const struct site *site = &store->sites.items[site_id];
    if (selection_judge(collection->selection, collection->profile, site) != SITE_SHOWN)
        return;
    struct stack stack = store_stack(store, stack_id);
    ARRAY_EXTEND(collection->functions, stack.count + 1);
    uint32_t *functions = collection->functions.items;
    functions[0] = names_resolve(names, &store->locations.items[site->key.location]);
    for (size_t i = 0; i < stack.count; i++)
        functions[i + 1] = names_resolve(names, &store->locations.items[stack.locations[i]]);

    struct paths *paths = collection->paths;
    uint32_t comm =
        pool_intern_string(&names->strings, store->tasks.items[site->key.task].key.comm);
    uint32_t id = pool_intern(&paths->keys, comm, functions, (stack.count + 1) * sizeof *functions);
    if (id == paths->list.count)
        ARRAY_PUSH(paths->list, (struct path){pool_string(&names->strings, comm),
                                              paths->keys.entries.items[id].data,
                                              stack.count + 1,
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
