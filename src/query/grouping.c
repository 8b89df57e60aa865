#include "query/grouping.h"

#include <strings.h>

#include "base/text.h"

bool grouping_has(const struct grouping *grouping, enum sort_key key)
{
    for (size_t i = 0; i < grouping->count; i++)
        if (grouping->keys[i] == key)
            return true;
    return false;
}

bool grouping_needs(const struct grouping *grouping, enum key_need need)
{
    for (size_t i = 0; i < grouping->count; i++)
        if (sort_keys[grouping->keys[i]].needs & need)
            return true;
    return false;
}

void grouping_add_details(const struct grouping *grouping, uint64_t quantum_ns,
                          struct sample_details *details)
{
    details->cpu |= grouping_needs(grouping, NEEDS_CPU);
    details->running |= grouping_needs(grouping, NEEDS_RUNNING);
    details->addresses |= grouping_needs(grouping, NEEDS_ADDRESSES);
    details->branches |= grouping_needs(grouping, NEEDS_BRANCHES);
    if (grouping_needs(grouping, NEEDS_TIME))
        details->quantum_ns = quantum_ns;
}

bool grouping_has_scope(const struct grouping *grouping, enum key_scope scope)
{
    for (size_t i = 0; i < grouping->count; i++)
        if (sort_keys[grouping->keys[i]].scope == scope)
            return true;
    return false;
}

bool grouping_add(struct grouping *grouping, const char *name, struct error *error)
{
    char valid[512] = "";
    /* perf's words for the order that rows have anyway. */
    if (strcasecmp(name, "overhead") == 0 || text_list_has("sample,period", name))
        return true;
    for (enum sort_key key = 0; key < SORT_KEY_COUNT; key++) {
        if (strcasecmp(name, sort_keys[key].name) == 0 ||
            (sort_keys[key].alias && strcasecmp(name, sort_keys[key].alias) == 0)) {
            if (!grouping_has(grouping, key))
                grouping->keys[grouping->count++] = key;
            return true;
        }
        text_append(valid, sizeof valid, "%s%s", key ? ", " : "", sort_keys[key].name);
    }
    error_set(error, true, 0, "unknown sort key '%s'", name);
    return fail_fix(error, "the keys are %s", valid);
}

bool grouping_parse(struct grouping *grouping, const char *list, struct error *error)
{
    AUTO_FREE char *copy = memory_copy_string(list);
    grouping->count = 0;
    for (char *rest = copy, *name; (name = strsep(&rest, ","));)
        if (!grouping_add(grouping, text_trim(name), error))
            return false;
    return grouping->count || grouping_parse(grouping, "dso,symbol", error);
}

struct row_key grouping_key(const struct grouping *grouping, struct profile *profile,
                            struct row_sample sample)
{
    struct row_key key = {{0}};
    for (size_t i = 0; i < grouping->count; i++)
        key.fields[grouping->keys[i]] = sort_keys[grouping->keys[i]].value(profile, sample);
    return key;
}

bool grouping_equal(const struct grouping *one, const struct grouping *other)
{
    return one->count == other->count &&
           memcmp(one->keys, other->keys, one->count * sizeof *one->keys) == 0;
}

size_t task_key_count_values(enum sort_key key, struct profile *profile)
{
    struct seen {
        uint32_t key;
    };
    TABLE(struct seen) values = {0};
    for (uint32_t task = 0; task < profile->store.tasks.count; task++) {
        uint32_t value = sort_keys[key].value(profile, (struct row_sample){.task = task});
        if (profile->store.tasks.items[task].key.pid > 0)
            (void)TABLE_INTERN(values, &value);
    }
    size_t count = values.count;
    TABLE_FREE(values);
    return count;
}

bool grouping_is_of_tasks(const struct grouping *grouping)
{
    for (size_t i = 0; i < grouping->count; i++)
        if (grouping->keys[i] > SORT_HOST && grouping->keys[i] != SORT_TIME)
            return false;
    return !grouping_has(grouping, SORT_TID) && !grouping_has(grouping, SORT_POOL);
}
