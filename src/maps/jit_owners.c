#include "maps/jit_owners.h"

#include "base/clock.h"

/* The rings must not wait long for a large file. */
enum { MOST_FOLLOWED = 256, RECORDS_A_ROUND = 16384 };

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
    size_t left = RECORDS_A_ROUND;
    for (size_t i = owners->list.count; i-- > 0;) {
        struct followed_dump *followed = &owners->list.items[i];
        bool has_ended = !procfs_exists(followed->code.pid);
        for (struct jitdump_record record; left && jitdump_next(&followed->dump, false, &record);
             left--) {
            uint64_t now_ns = clock_now_ns();
            record.time_ns = record.time_ns ? MIN(record.time_ns, now_ns) : now_ns;
            if (describe(&record, &followed->code))
                tracker_apply_now(tracker, &followed->code);
        }
        if (has_ended) {
            jitdump_close(&followed->dump);
            ARRAY_REMOVE(owners->list, i, 1);
        }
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
