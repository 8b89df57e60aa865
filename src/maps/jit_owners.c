#include "maps/jit_owners.h"

#include "base/clock.h"

/* The rings must not wait long for a large file, but samples fall to the earlier owner of their
 * address while it is not read. */
#define LONGEST_READING_NS (100 * NS_PER_MS)

enum { MOST_FOLLOWED = 256 };

static struct followed_dump follow(const struct symbol_sources *sources, const struct meta *mapping)
{
    struct followed_dump followed = {
        .code = {.kind = META_JIT_CODE,
                 .time = mapping->time,
                 .pid = mapping->pid,
                 .tid = mapping->pid,
                 .identity = {.kind = MODULE_JIT, .recorded_ns = mapping->identity.recorded_ns},
                 .text = ""}};
    const struct module *module = jitdump_module(mapping);
    jitdump_open(&followed.dump, locate_module(sources, module, mapping->pid, &(struct error){0}));
    module_free(module);
    return followed;
}

/* False if the record is for addresses that were fresh. */
static bool describe(const struct jitdump_record *record, struct meta *code)
{
    code->start = jit_address_of(record->place);
    code->size = record->size;
    code->offset = record->place;
    code->time = MAX(code->time, record->time_ns);
    return code->start != code->offset;
}

void jit_owners_notice(struct jit_owners *owners, const struct symbol_sources *sources,
                       const struct meta *meta)
{
    bool announces = jitdump_is_announced_by(meta);
    for (size_t i = owners->list.count; (announces || meta->kind == META_EXEC) && i-- > 0;) {
        if (owners->list.items[i].code.pid == meta->pid) {
            jitdump_close(&owners->list.items[i].dump);
            ARRAY_REMOVE(owners->list, i, 1);
        }
    }
    if (announces && owners->list.count < MOST_FOLLOWED)
        ARRAY_PUSH(owners->list, follow(sources, meta));
}

void jit_owners_update(struct jit_owners *owners, struct tracker *tracker)
{
    uint64_t now_ns = owners->list.count ? clock_now_ns() : 0;
    uint64_t deadline_ns = now_ns + LONGEST_READING_NS;
    for (size_t i = owners->list.count; i-- > 0;) {
        struct followed_dump *followed = &owners->list.items[i];
        bool has_ended = !procfs_exists(followed->code.pid);
        for (struct jitdump_record record;
             now_ns < deadline_ns && jitdump_next(&followed->dump, false, &record);) {
            now_ns = clock_now_ns();
            record.time_ns = record.time_ns ? MIN(record.time_ns, now_ns) : now_ns;
            if (!describe(&record, &followed->code))
                continue;
            tracker_apply_now(tracker, &followed->code);
            followed->unforgotten++;
        }
        if (has_ended && now_ns < deadline_ns) {
            jitdump_close(&followed->dump);
            ARRAY_REMOVE(owners->list, i, 1);
        }
    }
}

void jit_owners_forget(struct jit_owners *owners, struct tracker *tracker, uint64_t time)
{
    enum { MOST_KEPT = 8192 };
    ARRAY_EACH(followed, owners->list) {
        if (followed->unforgotten < MOST_KEPT)
            continue;
        followed->unforgotten = 0;
        task_history_forget_mappings(tracker->history, followed->code.pid, time);
    }
}

void jit_owners_free(struct jit_owners *owners)
{
    ARRAY_EACH(followed, owners->list)
        jitdump_close(&followed->dump);
    ARRAY_FREE(owners->list);
}

void jit_owners_queue_recorded(struct tracker *tracker, const struct symbol_sources *sources)
{
    enum { MOST_RECORDS = 4 * 1024 * 1024 };
    size_t left = MOST_RECORDS;
    for (size_t i = 0, count = tracker->pending.count; i < count; i++) {
        if (!jitdump_is_announced_by(&tracker->pending.items[i]))
            continue;
        struct followed_dump followed = follow(sources, &tracker->pending.items[i]);
        followed.code.position = UINT32_MAX; /* after whatever else has its time */
        for (struct jitdump_record record; left && jitdump_next(&followed.dump, false, &record);
             left--)
            if (describe(&record, &followed.code))
                tracker_queue(tracker, &followed.code);
        jitdump_close(&followed.dump);
    }
}
