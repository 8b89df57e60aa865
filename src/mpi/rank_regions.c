#include "mpi/rank_regions.h"

#include "base/text.h"
#include "tasks/forest.h"

static void add_part(struct merged_region *region, const struct counts *rank,
                     const struct counts_part *part, const size_t *places)
{
    bool same_thread = !isnan(region->rank_s) && region->tid == part->tid;
    region->thread_s = (same_thread ? region->thread_s : 0) + fmax(part->elapsed_s, 0);
    region->tid = part->tid;
    region->rank_s = fmax(region->rank_s, region->thread_s);
    region->job_s = fmax(region->job_s, region->rank_s);
    region->calls += fmax(part->calls, 0);
    for (size_t i = 0; i < rank->events.count; i++) {
        if (places[i] == MAX_EVENTS || isnan(part->own[i].value))
            continue;
        while (region->row.count <= places[i])
            ARRAY_PUSH(region->row, (struct count){NAN, NAN, NAN, NAN, false});
        struct count *count = &region->row.items[places[i]];
        count->value = fmax(count->value, 0) + part->own[i].value;
        count->running_pct = fmin(count->running_pct, part->own[i].running_pct);
    }
}

void region_sum_add(struct region_sum *sum, const struct counts *rank, const size_t *places)
{
    ARRAY(uint32_t) path = {0};
    ARRAY_EACH(region, sum->regions)
        region->rank_s = NAN;
    ARRAY_EACH(part, rank->parts) {
        path.count = MIN(path.count, (size_t)MAX(part->depth, 0));
        struct merged_region wanted = {.key.parent = path.count ? ARRAY_LAST(path) : NO_ID};
        text_copy(wanted.key.name, sizeof wanted.key.name, part->region);
        uint32_t id = TABLE_INTERN(sum->regions, &wanted.key);
        ARRAY_PUSH(path, id);
        add_part(&sum->regions.items[id], rank, part, places);
    }
    ARRAY_FREE(path);
}

void region_sum_path(const struct region_sum *sum, uint32_t id, char *path, size_t size)
{
    AUTO_FREE char *inner = memory_zeroed(size, 1);
    path[0] = '\0';
    for (; id != NO_ID; id = sum->regions.items[id].key.parent) {
        text_copy(inner, size, path);
        text_format(path, size, "%s%s%s", sum->regions.items[id].key.name, inner[0] ? "/" : "",
                    inner);
    }
}

void region_sum_finish(const struct region_sum *sum, struct counts *job)
{
    size_t count = sum->regions.count;
    AUTO_FREE size_t *parents = memory_zeroed(count, sizeof *parents);
    AUTO_FREE size_t *order = memory_zeroed(count, sizeof *order);
    AUTO_FREE int *depths = memory_zeroed(count, sizeof *depths);
    for (size_t i = 0; i < count; i++)
        parents[i] =
            sum->regions.items[i].key.parent == NO_ID ? NO_NODE : sum->regions.items[i].key.parent;
    forest_order(parents, count, order, depths);
    for (size_t i = 0; i < count; i++) {
        const struct merged_region *region = &sum->regions.items[order[i]];
        struct counts_part part = {.depth = depths[order[i]],
                                   .calls = region->calls,
                                   .elapsed_s = region->job_s,
                                   .begin_s = NAN,
                                   .own = counts_new_row(job)};
        text_copy(part.region, sizeof part.region, region->key.name);
        array_copy(part.own, region->row.items, region->row.count * sizeof *part.own);
        ARRAY_PUSH(job->parts, part);
        job->split = SPLIT_REGION;
    }
}

void region_sum_free(struct region_sum *sum)
{
    ARRAY_EACH(region, sum->regions)
        ARRAY_FREE(region->row);
    TABLE_FREE(sum->regions);
}
