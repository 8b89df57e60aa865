#include "sample/source.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"

struct source *source_create(const struct event *event, const struct perf_event_attr *sampling)
{
    struct source *source = memory_zeroed(1, sizeof *source);
    source->event = *event;
    source->attrs = memory_zeroed(event->part_count, sizeof *source->attrs);
    source->created_ns = clock_now_ns();
    for (size_t part = 0; part < event->part_count; part++) {
        /* The two set different fields. */
        union {
            struct perf_event_attr attr;
            uint64_t words[sizeof(struct perf_event_attr) / 8];
        } own = {event_attr(event, part)}, added = {*sampling};
        for (size_t i = 0; i < COUNT_OF(own.words); i++)
            own.words[i] |= added.words[i];
        /* Some kernels refuse an ordinary user every callchain that could hold the kernel's frames.
         */
        own.attr.exclude_callchain_kernel =
            own.attr.exclude_kernel && own.attr.sample_type & PERF_SAMPLE_CALLCHAIN;
        source->attrs[part] = own.attr;
    }
    return source;
}

void source_destroy(struct source *source)
{
    if (!source)
        return;
    ARRAY_EACH(opened, source->opened)
        close(opened->descriptor);
    ARRAY_FREE(source->opened);
    ARRAY_FREE(source->streams);
    free(source->attrs);
    free(source);
}

void source_plan_streams(struct source *source, const struct target *target)
{
    const struct event *event = &source->event;
    bool times_turns = source->per_task && event_is_hardware(event);
    struct cpus online;
    if (source->per_thread) {
        for (size_t part = 0; part < event->part_count; part++)
            ARRAY_PUSH(source->streams, (struct stream){-1, part, STREAM_SAMPLED, -1});
        return;
    }
    cpus_online(&online);
    CPUS_EACH(cpu, &online) {
        /* A process maps its code on whichever CPU it likes. */
        bool wanted = source->metadata || target_covers_cpu(target, cpu);
        size_t before = source->streams.count;
        for (size_t part = 0; (wanted || times_turns) && part < event->part_count; part++)
            if (event_part_runs_on(&event->parts[part], cpu))
                ARRAY_PUSH(source->streams,
                           (struct stream){cpu, part, wanted ? STREAM_SAMPLED : STREAM_TIMED, -1});
        /* A task's time on a core type that lacks the event would pass for time without a counter.
         */
        if (times_turns && source->streams.count == before)
            ARRAY_PUSH(source->streams, (struct stream){cpu, 0, STREAM_FOREIGN, -1});
    }
}

/* The descriptor that the group's first source has just opened on the same CPU or core type. */
static int leader_for(const struct source *leader, const struct source *member,
                      const struct stream *stream)
{
    int found = -1;
    ARRAY_EACH(own, leader->streams) {
        if (own->cpu == stream->cpu &&
            event_parts_go_together(&leader->event, own->part, &member->event, stream->part))
            return own->latest;
        if (own->cpu == stream->cpu && found < 0)
            found = own->latest;
    }
    return found;
}

/* Arm's driver checks that a group fits, but overlooks a disabled leader unless an exec would
 * enable it. No exec enables an event that belongs to no task. */
static int open_member(struct perf_event_attr *attr, struct scope scope, int cpu, int leader)
{
    bool on_exec = attr->enable_on_exec;
    attr->enable_on_exec = on_exec || scope.kind != SCOPE_TASK;
    int descriptor = event_open_sparing(attr, scope, cpu, leader);
    attr->enable_on_exec = on_exec;
    return descriptor;
}

/* Runs whenever the event would, and counts nothing. */
static int open_stopwatch(struct perf_event_attr attr, struct scope scope, int cpu, int leader)
{
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    attr.sample_period = 0;
    attr.freq = 0;
    return event_open_sparing(&attr, scope, cpu, leader);
}

static bool open_stream(struct source *source, struct stream *stream, struct scope scope,
                        int leader)
{
    struct perf_event_attr *attr = &source->attrs[stream->part];
    struct opened opened = {.thread = scope.kind == SCOPE_TASK ? scope.id : 0,
                            .stream = (uint32_t)(stream - source->streams.items)};
    stream->latest = opened.descriptor = stream->use == STREAM_FOREIGN
                                             ? open_stopwatch(*attr, scope, stream->cpu, leader)
                                             : open_member(attr, scope, stream->cpu, leader);
    if (opened.descriptor < 0)
        return false;
    ioctl(opened.descriptor, PERF_EVENT_IOC_ID, &opened.id);
    ARRAY_PUSH(source->opened, opened);
    return true;
}

int source_open_group(struct source *const *group, size_t count, struct scope scope, size_t *failed)
{
    for (*failed = 0; *failed < count; ++*failed) {
        struct source *source = group[*failed];
        ARRAY_EACH(stream, source->streams) {
            if (!open_stream(source, stream, scope,
                             *failed ? leader_for(group[0], source, stream) : -1))
                return errno;
        }
    }
    return 0;
}

void source_enable(const struct source *source, bool enabled)
{
    ARRAY_EACH(opened, source->opened)
        ioctl(opened->descriptor, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void source_list_threads(const struct source *source, struct id_list *threads)
{
    ARRAY_EACH(opened, source->opened)
        ARRAY_PUSH(threads->ids, opened->thread);
}

void source_close_threads(struct source *source, const struct id_list *threads)
{
    size_t kept = 0;
    ARRAY_EACH(opened, source->opened) {
        if (!id_list_sorted_has(threads, opened->thread)) {
            source->opened.items[kept++] = *opened;
            continue;
        }
        source_add_reading(source, opened, &source->of_closed);
        close(opened->descriptor);
    }
    source->opened.count = kept;
}
