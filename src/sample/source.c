#include "sample/source.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

/* Reading counters may take one part in this many of the time. */
enum { READING_PACE = 1000 };

struct source *source_create(const struct event *event, const struct perf_event_attr *sampling)
{
    struct source *source = memory_zeroed(1, sizeof *source);
    source->event = *event;
    source->created_ns = clock_now_ns();
    source->layout = layout_of(sampling);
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
    ARRAY_EACH(stream, source->streams) {
        ARRAY_EACH(descriptor, stream->descriptors)
            close(*descriptor);
        ARRAY_FREE(stream->descriptors);
        ring_unmap(&stream->ring);
        cleanup_descriptor(&stream->anchor);
    }
    ARRAY_FREE(source->streams);
    free(source);
}

static bool open_ring(const struct source *source, struct stream *stream, size_t ring_bytes,
                      struct error *error)
{
    const struct scope self = {SCOPE_TASK, 0};
    struct perf_event_attr attr = event_dummy_attr();
    attr.use_clockid = source->attrs[0].use_clockid;
    attr.clockid = source->attrs[0].clockid;
    attr.watermark = 1;
    attr.wakeup_watermark = (uint32_t)(ring_bytes / 2);
    stream->anchor = event_open(&attr, self, stream->cpu, -1);
    if (stream->anchor < 0)
        return event_explain(&source->event, &attr, self, errno, error);
    if (ring_map(&stream->ring, stream->anchor, ring_bytes))
        return true;
    if (errno != EPERM && errno != ENOMEM)
        return fail_system(error, "cannot map a ring buffer for '%s'", source->event.name);
    error_set(error, false, ENOBUFS,
              "not enough locked memory for even the smallest ring buffers (%" PRId64
              " KiB a CPU, shared by all of this user's profilers)",
              file_read_number(0, "/proc/sys/kernel/perf_event_mlock_kb"));
    return fail_fix(error, "end other profilers, or raise ulimit -l or kernel.perf_event_mlock_kb");
}

/* Returns the number of streams on them. */
static size_t covered_cpus(const struct source *source, struct cpus *cpus)
{
    size_t streams = 0;
    *cpus = (struct cpus){{0}};
    ARRAY_EACH(stream, source->streams) {
        if (!stream->foreign)
            cpus_add(cpus, stream->cpu);
        streams += !stream->foreign;
    }
    return streams;
}

/* A task's time on a core type that lacks the event would pass for time without a counter. */
static void add_foreign_streams(struct source *source, const struct cpus *online)
{
    struct cpus covered;
    covered_cpus(source, &covered);
    CPUS_EACH(cpu, online) {
        if (event_is_hardware(&source->event) && !cpus_has(&covered, cpu))
            ARRAY_PUSH(source->streams, (struct stream){.cpu = cpu, .anchor = -1, .foreign = true});
    }
}

bool source_open_rings(struct source *source, const struct target *target, size_t ring_bytes,
                       struct error *error)
{
    struct cpus online;
    cpus_online(&online);
    for (size_t part = 0; part < source->event.part_count; part++) {
        CPUS_EACH(cpu, &online) {
            /* A process maps its code on whichever CPU it likes. */
            bool wanted = source->metadata || target_covers_cpu(target, cpu);
            bool times_turns = source->per_task && event_is_hardware(&source->event);
            if (!event_part_runs_on(&source->event.parts[part], cpu) || (!wanted && !times_turns))
                continue;
            ARRAY_PUSH(source->streams, (struct stream){.cpu = cpu, .part = part, .anchor = -1});
            if (wanted && !open_ring(source, &ARRAY_LAST(source->streams), ring_bytes, error))
                return false;
        }
    }
    if (source->per_task)
        add_foreign_streams(source, &online);
    return true;
}

/* The descriptor that the group's first source has just opened on a CPU. */
static int leader_on(const struct source *leader, int cpu)
{
    ARRAY_EACH(stream, leader->streams) {
        if (stream->cpu == cpu && stream->descriptors.count)
            return ARRAY_LAST(stream->descriptors);
    }
    return -1;
}

/* Arm's driver checks that a group fits, but overlooks a disabled leader unless an exec would
 * enable it. No exec enables an event that belongs to no task. */
static int open_member(struct perf_event_attr *attr, struct scope scope, int cpu, int leader)
{
    bool on_exec = attr->enable_on_exec;
    attr->enable_on_exec = on_exec || scope.kind != SCOPE_TASK;
    int descriptor = event_open(attr, scope, cpu, leader);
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
    return event_open(&attr, scope, cpu, leader);
}

int source_open_group(struct source *const *group, size_t count, struct scope scope, size_t *failed)
{
    for (*failed = 0; *failed < count; ++*failed) {
        struct source *source = group[*failed];
        ARRAY_EACH(stream, source->streams) {
            int leader = *failed ? leader_on(group[0], stream->cpu) : -1;
            struct perf_event_attr *attr = &source->attrs[stream->part];
            int descriptor = stream->foreign ? open_stopwatch(*attr, scope, stream->cpu, leader)
                                             : open_member(attr, scope, stream->cpu, leader);
            if (descriptor < 0)
                return errno;
            ARRAY_PUSH(stream->descriptors, descriptor);
            if (stream->anchor >= 0 &&
                ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, stream->anchor) != 0)
                return errno;
        }
    }
    return 0;
}

void source_enable(const struct source *source, bool enabled)
{
    ARRAY_EACH(stream, source->streams) {
        ARRAY_EACH(descriptor, stream->descriptors)
            ioctl(*descriptor, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
}

static struct reading read_all(const struct source *source)
{
    struct reading sum = {0};
    ARRAY_EACH(stream, source->streams) {
        ARRAY_EACH(descriptor, stream->descriptors) {
            struct reading one = {0}; /* a kernel without PERF_FORMAT_LOST writes less */
            if (read(*descriptor, &one, sizeof one) <= 0)
                continue;
            if (stream->foreign) {
                sum.foreign_ns += one.running_ns;
                continue;
            }
            sum.value += stream->anchor >= 0 ? one.value : 0;
            sum.enabled_ns += one.enabled_ns;
            sum.running_ns += one.running_ns;
            sum.lost += one.lost;
        }
    }
    return sum;
}

static void update_running_share(struct source *source, const struct reading *now)
{
    const struct reading *then = &source->before_batch;
    /* Samples wait in the ring while we are held up between draining it and reading, and come
     * with the next batch. If that is much shorter, its own share says little about them. */
    if ((now->enabled_ns - then->enabled_ns) * 4 <
        then->enabled_ns - source->before_that.enabled_ns)
        then = &source->before_that;
    double enabled_ns = (double)(now->enabled_ns - then->enabled_ns);
    double running_ns = (double)(now->running_ns - then->running_ns);
    if (now->enabled_ns <= then->enabled_ns || now->running_ns < then->running_ns)
        return;
    /* A task's event on one CPU is enabled while the task runs on any. */
    if (source->per_task) {
        struct cpus covered;
        size_t streams = covered_cpus(source, &covered);
        double foreign_ns = (double)(now->foreign_ns - then->foreign_ns) * (double)streams;
        if (foreign_ns > enabled_ns * 0.99) /* the rest is within the error of reading */
            return;
        enabled_ns = (enabled_ns - foreign_ns) / (double)cpus_count(&covered);
    }
    double share = running_ns / enabled_ns;
    /* The descriptors are not read at one instant, so a little less than all is all. */
    source->running_share = share > 0.99 ? 1 : MAX(share, 1e-9);
}

/* A share scales the samples until the next reading, so one from a short start must not last. */
static void schedule_reading(struct source *source, uint64_t now_ns, uint64_t cost_ns)
{
    uint64_t longest_ns = MIN((now_ns - source->created_ns) / 2, 5 * NS_PER_S);
    source->next_reading_ns = now_ns + MIN(cost_ns * READING_PACE, longest_ns);
}

/* The kernel writes a LOST record only with the next record on that CPU, which may never come, so
 * its own count can be ahead. But on some kernels that count also grows at high rates with room to
 * spare, whichever task runs. */
static uint64_t take_lost(struct source *source)
{
    uint64_t before = source->lost_reported;
    source->lost_reported = MAX(source->lost_in_records, source->was_full ? source->last.lost : 0);
    return source->lost_reported - before;
}

void source_account(struct source *source, bool last, struct tally *tally)
{
    bool hardware = event_is_hardware(&source->event);
    enum event_role role = event_role(&source->attrs[0]);
    bool can_fall_short = source->per_task && (role == ROLE_CLOCK || role == ROLE_CYCLES);
    uint64_t began_ns = clock_now_ns();
    /* A batch that has to wait for its reader gets several readings, and its share spans all. */
    if (tally->running_share <= 0 && source->last.enabled_ns != source->before_batch.enabled_ns) {
        source->before_that = source->before_batch;
        source->before_batch = source->last;
    }
    bool wanted = hardware || can_fall_short || source->newly_full;
    if (last || (wanted && began_ns >= source->next_reading_ns)) {
        source->was_full |= source->newly_full;
        source->newly_full = false;
        /* Not the wall clock, on which losing the CPU for a moment would look like a cost. */
        uint64_t spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        struct reading now = read_all(source);
        if (hardware)
            update_running_share(source, &now);
        if (can_fall_short && now.value > source->last.value)
            tally->counted += now.value - source->last.value;
        source->last = now;
        schedule_reading(source, began_ns, clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - spent_ns);
    }
    tally->running_share = source->running_share;
    tally->lost += take_lost(source);
}

uint64_t source_take_lost(struct source *source)
{
    if (source->newly_full)
        source->last = read_all(source);
    source->was_full |= source->newly_full;
    source->newly_full = false;
    return take_lost(source);
}
