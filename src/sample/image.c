#include "sample/image.h"

struct image *image_create(const struct image *parent, struct version first)
{
    struct image *image = memory_zeroed(1, sizeof *image);
    ARRAY_PUSH(image->versions, first);
    if (parent)
        ARRAY_APPEND(image->current, parent->current.items, parent->current.count);
    return image;
}

void image_destroy(struct image *image)
{
    ARRAY_FREE(image->current);
    ARRAY_FREE(image->retired);
    ARRAY_FREE(image->versions);
    free(image);
}

static size_t first_ending_after(const struct image *image, uint64_t address)
{
    return ARRAY_PARTITION(image->current, mapping, mapping->end <= address);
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
static bool is_mapped_already(const struct image *image, size_t first, size_t end,
                              const struct mapping *mapping)
{
    uint64_t covered = mapping->start;
    for (size_t i = first; i < end; i++) {
        const struct mapping *old = &image->current.items[i];
        if (old->start > covered || old->module != mapping->module ||
            old->offset - old->start != mapping->offset - mapping->start)
            return false;
        covered = old->end;
    }
    return covered >= mapping->end;
}

static void splice(struct image *image, size_t first, size_t end, const struct mapping *pieces,
                   size_t count)
{
    ARRAY_RESERVE(image->current, count);
    struct mapping *all = image->current.items;
    array_copy(all + first + count, all + end, (image->current.count - end) * sizeof *all);
    array_copy(all + first, pieces, count * sizeof *all);
    image->current.count += count - (end - first);
}

void image_map(struct image *image, struct mapping mapping, struct version version)
{
    size_t first = first_ending_after(image, mapping.start);
    size_t end = first;
    while (end < image->current.count && image->current.items[end].start < mapping.end)
        end++;
    if (mapping.end <= mapping.start || is_mapped_already(image, first, end, &mapping))
        return;

    if (version.from > ARRAY_LAST(image->versions).from)
        ARRAY_PUSH(image->versions, version);
    else
        ARRAY_LAST(image->versions).id = version.id;
    mapping.from = ARRAY_LAST(image->versions).from;
    mapping.until = UINT64_MAX;
    for (size_t i = first; i < end; i++) {
        struct mapping replaced = piece_of(image->current.items[i], mapping.start, mapping.end);
        replaced.until = mapping.from;
        if (replaced.from < replaced.until)
            ARRAY_PUSH(image->retired, replaced);
    }

    struct mapping pieces[3];
    size_t count = 0;
    if (first < end && image->current.items[first].start < mapping.start)
        pieces[count++] = piece_of(image->current.items[first], 0, mapping.start);
    pieces[count++] = mapping;
    if (first < end && image->current.items[end - 1].end > mapping.end)
        pieces[count++] = piece_of(image->current.items[end - 1], mapping.end, UINT64_MAX);
    splice(image, first, end, pieces, count);
}

static size_t first_retired_after(const struct image *image, uint64_t time)
{
    return ARRAY_PARTITION(image->retired, mapping, mapping->until <= time);
}

const struct mapping *image_find(const struct image *image, uint64_t address, uint64_t time)
{
    size_t index = first_ending_after(image, address);
    /* A mapping only ever gives way to another, so what is free now always was. */
    if (index == image->current.count || image->current.items[index].start > address)
        return NULL;
    if (image->current.items[index].from <= time)
        return &image->current.items[index];
    for (size_t i = first_retired_after(image, time); i < image->retired.count; i++) {
        const struct mapping *old = &image->retired.items[i];
        if (old->start <= address && address < old->end)
            return old->from <= time ? old : NULL;
    }
    return NULL;
}

static size_t version_at(const struct image *image, uint64_t time)
{
    size_t low = 0;
    size_t high = image->versions.count - 1;
    if (image->versions.items[high].from <= time)
        return high;
    while (low < high) {
        size_t middle = high - (high - low) / 2;
        if (image->versions.items[middle].from <= time)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

uint32_t image_version(const struct image *image, uint64_t time, uint64_t *from, uint64_t *until)
{
    size_t index = version_at(image, time);
    const struct version *version = &image->versions.items[index];
    if (index)
        *from = MAX(*from, version->from);
    if (index + 1 < image->versions.count)
        *until = MIN(*until, version[1].from);
    return version->id;
}

void image_forget_before(struct image *image, uint64_t time)
{
    size_t versions = version_at(image, time);
    size_t retired = first_retired_after(image, time);
    if (versions)
        ARRAY_REMOVE(image->versions, 0, versions);
    if (retired)
        ARRAY_REMOVE(image->retired, 0, retired);
}
