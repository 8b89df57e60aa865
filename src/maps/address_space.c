#include "maps/address_space.h"

struct address_space *address_space_create(const struct address_space *parent, struct version first)
{
    struct address_space *space = memory_zeroed(1, sizeof *space);
    ARRAY_PUSH(space->versions, first);
    if (parent) {
        ARRAY_APPEND(space->current, parent->current.items, parent->current.count);
        space->program_serial = parent->program_serial;
    }
    return space;
}

void address_space_destroy(struct address_space *space)
{
    ARRAY_FREE(space->current);
    ARRAY_FREE(space->retired);
    ARRAY_FREE(space->versions);
    free(space);
}

static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
    return ARRAY_PARTITION(space->current, mapping, mapping->end <= address);
}

static struct mapping piece_of(struct mapping mapping, uint64_t start, uint64_t end)
{
    start = MAX(start, mapping.start);
    mapping.offset += start - mapping.start;
    mapping.start = start;
    mapping.end = MIN(end, mapping.end);
    return mapping;
}

/* JIT compilers make the same pages executable again and again. */
static bool is_mapped_already(const struct address_space *space, size_t first, size_t end,
                              const struct mapping *mapping)
{
    uint64_t covered = mapping->start;
    for (size_t i = first; i < end; i++) {
        const struct mapping *old = &space->current.items[i];
        if (old->start > covered || old->module != mapping->module ||
            old->offset - old->start != mapping->offset - mapping->start)
            return false;
        covered = old->end;
    }
    return covered >= mapping->end;
}

static void splice(struct address_space *space, size_t first, size_t end,
                   const struct mapping *pieces, size_t count)
{
    ARRAY_RESERVE(space->current, count);
    struct mapping *all = space->current.items;
    array_copy(all + first + count, all + end, (space->current.count - end) * sizeof *all);
    array_copy(all + first, pieces, count * sizeof *all);
    space->current.count += count - (end - first);
}

void address_space_map(struct address_space *space, struct mapping mapping, struct version version)
{
    size_t first = first_ending_after(space, mapping.start);
    size_t end = first;
    while (end < space->current.count && space->current.items[end].start < mapping.end)
        end++;
    if (mapping.end <= mapping.start || is_mapped_already(space, first, end, &mapping))
        return;
    if (!space->current.count && mapping.module)
        space->program_serial = mapping.module->serial;

    if (version.from > ARRAY_LAST(space->versions).from)
        ARRAY_PUSH(space->versions, version);
    else
        ARRAY_LAST(space->versions).id = version.id;
    mapping.from = ARRAY_LAST(space->versions).from;
    mapping.until = UINT64_MAX;
    for (size_t i = first; i < end; i++) {
        struct mapping replaced = piece_of(space->current.items[i], mapping.start, mapping.end);
        replaced.until = mapping.from;
        if (replaced.from < replaced.until)
            ARRAY_PUSH(space->retired, replaced);
    }

    struct mapping pieces[3];
    size_t count = 0;
    if (first < end && space->current.items[first].start < mapping.start)
        pieces[count++] = piece_of(space->current.items[first], 0, mapping.start);
    pieces[count++] = mapping;
    if (first < end && space->current.items[end - 1].end > mapping.end)
        pieces[count++] = piece_of(space->current.items[end - 1], mapping.end, UINT64_MAX);
    splice(space, first, end, pieces, count);
}

void address_space_map_gaps(struct address_space *space, struct mapping mapping,
                            struct version version)
{
    for (uint64_t start = mapping.start; start < mapping.end;) {
        size_t own = first_ending_after(space, start);
        while (own < space->current.count && space->current.items[own].start < mapping.end &&
               space->current.items[own].module != mapping.module)
            own++;
        struct mapping next = own < space->current.count
                                  ? space->current.items[own]
                                  : (struct mapping){.start = UINT64_MAX, .end = UINT64_MAX};
        if (next.start > start)
            address_space_map(space, piece_of(mapping, start, next.start), version);
        start = next.end;
    }
}

static size_t first_retired_after(const struct address_space *space, uint64_t time)
{
    return ARRAY_PARTITION(space->retired, mapping, mapping->until <= time);
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address,
                                         uint64_t time)
{
    size_t index = first_ending_after(space, address);
    /* A mapping only ever gives way to another, so what is free now always was. */
    if (index == space->current.count || space->current.items[index].start > address)
        return NULL;
    if (space->current.items[index].from <= time)
        return &space->current.items[index];
    for (size_t i = first_retired_after(space, time); i < space->retired.count; i++) {
        const struct mapping *old = &space->retired.items[i];
        if (old->start <= address && address < old->end)
            return old->from <= time ? old : NULL;
    }
    return NULL;
}

struct mapping address_space_file_in(const struct address_space *space, uint64_t start,
                                     uint64_t end)
{
    for (size_t i = first_ending_after(space, start);
         i < space->current.count && space->current.items[i].start < end; i++)
        if (space->current.items[i].module->identity.kind == MODULE_FILE)
            return piece_of(space->current.items[i], start, end);
    return (struct mapping){0};
}

static size_t version_at(const struct address_space *space, uint64_t time)
{
    size_t low = 0;
    size_t high = space->versions.count - 1;
    if (space->versions.items[high].from <= time)
        return high;
    while (low < high) {
        size_t middle = high - (high - low) / 2;
        if (space->versions.items[middle].from <= time)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

uint32_t address_space_version(const struct address_space *space, uint64_t time, uint64_t *from,
                               uint64_t *until)
{
    size_t index = version_at(space, time);
    const struct version *version = &space->versions.items[index];
    if (index)
        *from = MAX(*from, version->from);
    if (index + 1 < space->versions.count)
        *until = MIN(*until, version[1].from);
    return version->id;
}

void address_space_forget_before(struct address_space *space, uint64_t time)
{
    size_t versions = version_at(space, time);
    size_t retired = first_retired_after(space, time);
    if (versions)
        ARRAY_REMOVE(space->versions, 0, versions);
    if (retired)
        ARRAY_REMOVE(space->retired, 0, retired);
}

void address_space_mark_modules(const struct address_space *space, const struct modules *modules)
{
    ARRAY_EACH(mapping, space->current)
        modules_mark(modules, mapping->module);
    ARRAY_EACH(mapping, space->retired)
        modules_mark(modules, mapping->module);
}
