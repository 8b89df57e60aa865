#include "query/names/named_callers.h"

#include "base/text.h"

/* Everything runs under these. */
static const char *const roots[] = {"__libc_start", "_start", "start_thread", NULL};

static uint32_t nearest_named(struct profile *profile, struct stack stack)
{
    struct names *names = profile->names;
    for (size_t i = 0; i < stack.count; i++) {
        uint32_t id = names_resolve(names, &profile->store.locations.items[stack.locations[i]]);
        const struct function *function = &names->functions.items[id];
        if (!function->named || !function->module)
            continue;
        const char *symbol = pool_string(&names->strings, function->key.symbol);
        return function->can_be_root || text_starts_with_any(symbol, roots) ? NO_ID : id;
    }
    return NO_ID;
}

void named_callers_add(struct named_callers *callers, struct profile *profile, uint32_t row,
                       uint32_t function, struct stack stack, uint64_t period)
{
    const struct function *own = &profile->names->functions.items[function];
    if (own->named || own->loading || !own->module || !stack.count)
        return;
    struct named_caller wanted = {.key = {row, nearest_named(profile, stack)}};
    uint32_t id = TABLE_INTERN(callers->all, &wanted.key);
    callers->all.items[id].period += period;
}

void named_callers_finish(struct named_callers *callers, struct result *result)
{
    AUTO_FREE uint64_t *periods =
        callers->all.count ? memory_zeroed(result->all.count, sizeof *periods) : NULL;
    for (size_t i = 0; periods && i < callers->all.count; i++)
        periods[callers->all.items[i].key.row] += callers->all.items[i].period;
    for (size_t i = 0; periods && i < callers->all.count; i++) {
        const struct named_caller *caller = &callers->all.items[i];
        if (caller->key.function != NO_ID && caller->period > periods[caller->key.row] / 2)
            result->all.items[caller->key.row].named_caller = caller->key.function + 1;
    }
    TABLE_FREE(callers->all);
}
