#include "query/heap/holders.h"

#include "profile/inlining.h"
#include "query/waits/own_code.h"

/* Most large programs have such functions of their own, around the allocator's. */
static bool only_allocates(const char *name)
{
    static const char *const parts[] = {"malloc", "calloc", "realloc", "strdup", "operator new"};
    static const char *const starts[] = {"je_", "_rjem_", "tc_", "tcmalloc::", "hashbrown::", NULL};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strcasestr(name, parts[i]))
            return true;
    return text_starts_with_any(name, starts);
}

uint32_t holder_location(struct profile *profile, const struct site *site)
{
    struct names *names = profile->names;
    struct stack callers = store_label_stack(&profile->store, site->key.labels, LABEL_OWN_CALLERS);
    CLEANUP(user_frames_free) struct user_frames frames = {0};
    struct location *locations = profile->store.locations.items;
    user_frames_read(&frames, profile, &locations[site->key.location], callers);
    size_t own = user_frames_next_own(&frames, names, 0);
    for (size_t next = own; next < frames.list.count;) {
        uint32_t function = frames.list.items[next].function;
        if (next > own && names->functions.items[function].can_be_root)
            break;
        if (!only_allocates(names_symbol(names, function))) {
            own = next;
            break;
        }
        next = user_frames_next_own(&frames, names, next + 1);
    }
    return !frames.list.count
               ? site->key.location
               : (uint32_t)(frames.list.items[own % frames.list.count].location - locations);
}

static const char *path_of(const struct names *names, uint32_t line)
{
    return line > LINE_LOADING ? pool_string(&names->strings, names->lines.items[line].key.file)
                               : "";
}

static bool share_folder(const char *one, const char *other)
{
    const char *end = strrchr(one, '/');
    size_t length = end ? (size_t)(end - one) + 1 : 0;
    return strncmp(one, other, length) == 0 && !strchr(other + length, '/');
}

/* An inlined function's name does not tell whose it is, but its folder does. */
uint32_t holder_line(struct profile *profile, uint32_t location)
{
    struct names *names = profile->names;
    struct inline_chain chain = inline_chain_at(names, &profile->store.locations.items[location]);
    size_t at = 0;
    while (at + 1 < chain.count && (!share_folder(path_of(names, chain.items[chain.count - 1].line),
                                                  path_of(names, chain.items[at].line)) ||
                                    only_allocates(names_symbol(names, chain.items[at].function))))
        at++;
    return chain.items[at].line;
}

const char *known_by_phrase(unsigned ways)
{
    bool is_owner = ways & (1U << KNOWN_BY_ALLOCATOR | 1U << KNOWN_BY_MAPPING);
    if (ways & 1U << KNOWN_BY_TOUCH)
        return is_owner ? "allocated or touched by" : "first touched by";
    return ways & 1U << KNOWN_BY_ALLOCATOR ? "allocated by" : is_owner ? "mapped by" : NULL;
}

bool heap_samples_are_few(unsigned ways, struct amount held)
{
    enum { FEWEST_SAMPLES = 10 };
    return known_by_phrase(ways) && held.period && held.samples < FEWEST_SAMPLES;
}

struct number_text heap_held_text(unsigned ways, struct amount held, uint64_t earlier_bytes)
{
    struct number_text out = {"-"};
    uint64_t bytes = held.period ? held.period : earlier_bytes;
    if (bytes)
        text_format(out.text, sizeof out.text, "%s%sB", heap_samples_are_few(ways, held) ? "~" : "",
                    text_compact((double)bytes).text);
    return out;
}

bool heap_allocated_is_least(const struct values *values)
{
    return values->of[VALUE_BURST_BYTES] > values->of[VALUE_ALLOCATED_BYTES] / 4;
}

struct number_text heap_rate_text(const struct values *values, double seconds)
{
    struct number_text out = {"-"};
    double bytes = (double)values->of[VALUE_ALLOCATED_BYTES];
    if (bytes > 0 && seconds > 0)
        text_format(out.text, sizeof out.text, "%s%sB/s",
                    heap_allocated_is_least(values) ? ">" : "", text_compact(bytes / seconds).text);
    return out;
}
