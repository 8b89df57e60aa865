#include "sample/sampled_event.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"

struct sampled_event *sampled_event_create(const struct event *event,
                                           const struct perf_event_attr *sampling)
{
    struct sampled_event *sampled = memory_zeroed(1, sizeof *sampled);
    sampled->event = *event;
    sampled->attrs = memory_zeroed(event->part_count, sizeof *sampled->attrs);
    sampled->created_ns = clock_now_ns();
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
        sampled->attrs[part] = own.attr;
    }
    return sampled;
}

void sampled_event_destroy(struct sampled_event *sampled)
{
    if (!sampled)
        return;
    ARRAY_EACH(opened, sampled->opened)
        close(opened->descriptor);
    ARRAY_FREE(sampled->opened);
    ARRAY_EACH(holder, sampled->holders)
        close(*holder);
    ARRAY_FREE(sampled->holders);
    ARRAY_FREE(sampled->streams);
    free(sampled->attrs);
    free(sampled);
}

void sampled_event_plan_streams(struct sampled_event *sampled, const struct target *target)
{
    const struct event *event = &sampled->event;
    bool times_turns = sampled->per_task && event_is_hardware(event);
    struct cpus online;
    if (sampled->per_thread) {
        for (size_t part = 0; part < event->part_count; part++)
            ARRAY_PUSH(sampled->streams, (struct stream){-1, part, STREAM_SAMPLED, -1});
        return;
    }
    cpus_online(&online);
    CPUS_EACH(cpu, &online) {
        /* A process maps its code on whichever CPU it likes. */
        bool wanted = sampled->metadata || target_covers_cpu(target, cpu);
        size_t before = sampled->streams.count;
        for (size_t part = 0; (wanted || times_turns) && part < event->part_count; part++)
            if (event_part_runs_on(&event->parts[part], cpu))
                ARRAY_PUSH(sampled->streams,
                           (struct stream){cpu, part, wanted ? STREAM_SAMPLED : STREAM_TIMED, -1});
        /* A task's time on a core type that lacks the event would pass for time without a counter.
         */
        if (times_turns && sampled->streams.count == before)
            ARRAY_PUSH(sampled->streams, (struct stream){cpu, 0, STREAM_FOREIGN, -1});
    }
}

/* The descriptor that the group's first event has just opened on the same CPU or core type. */
static int leader_for(const struct sampled_event *leader, const struct sampled_event *member,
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

static bool open_stream(struct sampled_event *sampled, struct stream *stream, struct scope scope,
                        int leader)
{
    struct perf_event_attr *attr = &sampled->attrs[stream->part];
    struct opened opened = {.thread = scope.kind == SCOPE_TASK ? scope.id : 0,
                            .stream = (uint32_t)(stream - sampled->streams.items)};
    if (event_is_weighted(&sampled->event)) {
        stream->latest = -1;
        errno = EOPNOTSUPP;
        return false;
    }
    stream->latest = opened.descriptor =
        stream->use == STREAM_FOREIGN
            ? open_stopwatch(*attr, scope, stream->cpu, leader)
            : event_set_filter(&sampled->event, open_member(attr, scope, stream->cpu, leader));
    if (opened.descriptor < 0)
        return false;
    ioctl(opened.descriptor, PERF_EVENT_IOC_ID, &opened.id);
    ARRAY_PUSH(sampled->opened, opened);
    return true;
}

int sampled_event_open_group(struct sampled_event *const *group, size_t count, struct scope scope,
                             size_t *failed)
{
    for (*failed = 0; *failed < count; ++*failed) {
        struct sampled_event *sampled = group[*failed];
        bool needs_holder = event_is_uprobe(&sampled->event) && scope.kind == SCOPE_TASK;
        int holder = needs_holder ? event_open_holder(scope) : -1;
        if (holder >= 0)
            ARRAY_PUSH(sampled->holders, holder);
        ARRAY_EACH(stream, sampled->streams) {
            if (!open_stream(sampled, stream, scope,
                             *failed ? leader_for(group[0], sampled, stream) : -1))
                return errno;
        }
    }
    return 0;
}

void sampled_event_enable(const struct sampled_event *sampled, bool enabled)
{
    ARRAY_EACH(opened, sampled->opened)
        ioctl(opened->descriptor, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void sampled_event_list_threads(const struct sampled_event *sampled, struct id_list *threads)
{
    ARRAY_EACH(opened, sampled->opened)
        ARRAY_PUSH(threads->ids, opened->thread);
}

void sampled_event_close_threads(struct sampled_event *sampled, const struct id_list *threads)
{
    size_t kept = 0;
    ARRAY_EACH(opened, sampled->opened) {
        if (!id_list_sorted_has(threads, opened->thread)) {
            sampled->opened.items[kept++] = *opened;
            continue;
        }
        sampled_event_add_reading(sampled, opened, &sampled->of_closed);
        close(opened->descriptor);
    }
    sampled->opened.count = kept;
}
