#include "query/data/sharing.h"

#include "perf/data_source.h"
struct search {
    struct profile *profile;
    const struct selection *selection;
    struct sharing *sharing;
};

static void add_site(void *context, uint32_t id, struct amount amount)
{
    const struct search *search = context;
    struct profile *profile = search->profile;
    const struct site *site = &profile->store.sites.items[id];
    uint64_t address = store_label(&profile->store, site->key.labels, LABEL_DATA_ADDRESS);
    struct data_source source =
        data_source_unpack(store_label(&profile->store, site->key.labels, LABEL_DATA_SOURCE));
    if (!address || !(source.level || source.is_store) ||
        selection_judge(search->selection, profile, site) != SITE_SHOWN)
        return;
    struct row_sample sample = {
        site->key.task, site->key.labels,
        names_resolve(profile->names, &profile->store.locations.items[site->key.location]),
        .site = id};
    search->sharing->stores += source.is_store ? amount.samples : 0;
    ARRAY_PUSH(search->sharing->uses,
               (struct line_use){
                   sample, address, sort_keys[SORT_DCACHELINE].value(profile, sample),
                   sort_keys[SORT_TID].value(profile, sample), source.is_store ? 0 : amount.samples,
                   source.is_store ? amount.samples : 0, source.was_modified ? amount.samples : 0});
}

static int by_place(const void *left, const void *right)
{
    const struct line_use *one = left;
    const struct line_use *other = right;
    return one->line != other->line         ? COMPARE(one->line, other->line)
           : one->address != other->address ? COMPARE(one->address, other->address)
           : one->thread != other->thread   ? COMPARE(one->thread, other->thread)
                                            : COMPARE(one->sample.function, other->sample.function);
}

static void merge_uses(struct sharing *sharing)
{
    size_t kept = 0;
    ARRAY_SORT(sharing->uses, by_place);
    ARRAY_EACH(use, sharing->uses) {
        struct line_use *last = &sharing->uses.items[kept - !!kept];
        if (!kept || by_place(last, use) != 0) {
            sharing->uses.items[kept++] = *use;
            continue;
        }
        last->loads += use->loads;
        last->stores += use->stores;
        last->modified += use->modified;
    }
    sharing->uses.count = kept;
}

static struct shared_line judge_line(const struct sharing *sharing, size_t first)
{
    const struct line_use *uses = sharing->uses.items + first;
    struct shared_line line = {first, .is_false = true};
    CLEANUP(id_list_free) struct id_list writers = {0};
    size_t run = 0; /* the first use of the same address */
    bool is_written = false;
    for (size_t i = 0; first + i < sharing->uses.count && uses[i].line == uses->line;
         i++, line.use_count++) {
        run = uses[i].address == uses[run].address ? run : i;
        is_written = (is_written && run != i) || uses[i].stores;
        line.is_false &= !is_written || uses[i].thread == uses[run].thread;
        line.samples += uses[i].loads + uses[i].stores;
        if (uses[i].stores)
            ARRAY_PUSH(writers.ids, (pid_t)uses[i].thread);
    }
    id_list_sort(&writers);
    line.writers = (uint32_t)writers.ids.count;
    return line;
}

static int heaviest_first(const void *left, const void *right)
{
    const struct shared_line *one = left;
    const struct shared_line *other = right;
    return one->samples != other->samples ? COMPARE(other->samples, one->samples)
                                          : COMPARE(one->first_use, other->first_use);
}

void sharing_find(struct profile *profile, const struct selection *selection,
                  struct sharing *sharing)
{
    *sharing = (struct sharing){0};
    profile_each_site(profile, selection->range, add_site,
                      &(struct search){profile, selection, sharing});
    merge_uses(sharing);
    for (size_t first = 0; first < sharing->uses.count;) {
        struct shared_line line = judge_line(sharing, first);
        uint64_t modified = 0;
        bool has_others = false;
        const struct line_use *uses = &sharing->uses.items[first];
        for (size_t i = 0; i < line.use_count; i++) {
            modified += uses[i].modified;
            has_others |= uses[i].thread != uses->thread;
        }
        /* One writer is enough where the hardware saw the line move, unless it moved with it. */
        if (line.writers > 1 || (line.writers && modified && has_others))
            ARRAY_PUSH(sharing->lines, line);
        first += line.use_count;
    }
    ARRAY_SORT(sharing->lines, heaviest_first);
}

void sharing_free(struct sharing *sharing)
{
    ARRAY_FREE(sharing->uses);
    ARRAY_FREE(sharing->lines);
}

void sharing_describe(struct profile *profile, const struct sharing *sharing,
                      const struct shared_line *line, char *text, size_t size)
{
    enum { MOST_NAMED = 4 };
    const struct line_use *uses = &sharing->uses.items[line->first_use];
    text_format(text, size,
                "%s sharing in cache line %s of %.80s:", line->is_false ? "false" : "true",
                sample_caption(profile, uses->sample, SORT_DCACHELINE).text,
                sample_caption(profile, uses->sample, SORT_DATA).text);
    for (size_t i = 0; i < MIN(line->use_count, MOST_NAMED); i++)
        text_append(text, size, "%s thread %jd %s +%u in %.60s", i ? "," : "",
                    (intmax_t)sample_caption(profile, uses[i].sample, SORT_TID).number,
                    uses[i].stores ? "writes" : "reads",
                    (unsigned)(uses[i].address % CACHE_LINE_BYTES),
                    names_symbol(profile->names, uses[i].sample.function));
    if (line->use_count > MOST_NAMED)
        text_append(text, size, ", and %zu more", line->use_count - MOST_NAMED);
}
