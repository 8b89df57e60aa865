#include "sample/sampler.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/preset.h"
#include "sample/collector.h"
#include "sample/follow.h"

#define MAINTENANCE_NS (2 * NS_PER_S)
#define CPU_CHECK_NS (500 * NS_PER_MS)

enum { USUAL_RINGS_PER_CPU = 5 };

/* An event, and its source while it is open. */
struct slot {
    struct event event;
    uint16_t id;
    struct source *source;
    bool paused;
    bool focused; /* a second copy of an event, for one process alone */
};

struct sampler {
    struct follower follower;
    struct sampling sampling;
    uint16_t ranked;
    struct target focus; /* has a root while one process of many has its stacks copied */
    struct follower focus_follower;
    struct notes *notes;
    ARRAY(struct slot) slots; /* the first is for the metadata */
    size_t ring_ceiling;      /* lowered when locked memory runs out */
    bool started, stopped;
    uint64_t maintained_ns, cpus_checked_ns;
    uint64_t cpus_stamp;     /* of the CPUs that the events were opened on */
    struct id_list examined; /* the processes of the last look for a user's new ones, ascending */
    struct collector collector;
};

static struct tracker *tracker_of(struct sampler *sampler)
{
    return &sampler->collector.intake.tracker;
}

static const struct follower *follower_of(const struct sampler *sampler, const struct slot *slot)
{
    return slot->focused ? &sampler->focus_follower : &sampler->follower;
}

static void resume(struct sampler *sampler)
{
    struct error error;
    if (sampler->started && !sampler->stopped && !collector_start(&sampler->collector, &error))
        notes_set(sampler->notes, "collector", "sampling has stopped: %s", error.cause);
}

static void list_process(void *context, int32_t pid, int32_t tid)
{
    struct id_list *list = context;
    (void)tid;
    if (pid > 0 && !(list->ids.count && ARRAY_LAST(list->ids) == pid) && !id_list_has(list, pid))
        ARRAY_PUSH(list->ids, pid);
}

/* The target's processes: those named, and the descendants that records have told of. */
static void list_members(struct sampler *sampler, struct id_list *members)
{
    if (target_is_tree(sampler->follower.target)) {
        collector_stop(&sampler->collector);
        intake_round(&sampler->collector.intake);
        spaces_each_thread(tracker_of(sampler)->spaces, list_process, members);
        resume(sampler);
    }
    target_processes(sampler->follower.target, members);
}

static size_t group_size(const struct sampler *sampler, size_t first)
{
    size_t end = first + 1;
    while (end < sampler->slots.count && sampler->slots.items[end].event.joins_previous)
        end++;
    return end - first;
}

/* The kernel lowers its limit by itself when interrupts are slow. That must not stop a run that has
 * begun, nor one that asked for no rate. */
static void fit_frequency(struct sampler *sampler, const struct slot *slot,
                          struct perf_event_attr *attr)
{
    uint64_t highest = event_highest_frequency();
    bool asked = slot->event.frequency || sampler->sampling.frequency;
    if (!attr->freq || attr->sample_freq <= highest || (asked && !sampler->started))
        return;
    attr->sample_freq = highest;
    notes_set(sampler->notes, "frequency",
              "kernel.perf_event_max_sample_rate allows only %s samples a second",
              text_grouped(highest).text);
}

static struct sampling sampling_of(const struct sampler *sampler, const struct slot *slot)
{
    struct sampling sampling = sampler->sampling;
    if (slot->focused)
        sampling.stacks = STACKS_UNWOUND;
    else if (sampling.stacks == STACKS_UNWOUND && sampling.copies_for_ranked_only &&
             slot->id != sampler->ranked)
        sampling.stacks = STACKS_OFF;
    return sampling;
}

static bool create_source(struct sampler *sampler, struct slot *slot, bool per_task,
                          struct error *error)
{
    bool metadata = slot == sampler->slots.items;
    struct sampling sampling = sampling_of(sampler, slot);
    struct perf_event_attr attr = metadata ? metadata_attr(sampler->follower.rights.kernel)
                                           : sampling_attr(&sampling, &slot->event, per_task);
    fit_frequency(sampler, slot, &attr);
    slot->source = source_create(&slot->event, &attr);
    slot->source->id = slot->id;
    slot->source->metadata = metadata;
    slot->source->focused = slot->focused;
    follower_prepare(follower_of(sampler, slot), slot->source, per_task);
    size_t limit =
        sampling_ring_limit(&sampling, &attr, MAX(sampler->slots.count, USUAL_RINGS_PER_CPU));
    size_t bytes = sampling_ring_bytes(&sampling, &attr, MIN(limit, sampler->ring_ceiling));
    if (source_open_rings(slot->source, sampler->follower.target, bytes, error))
        return true;
    if (error->code == ENOBUFS)
        sampler->ring_ceiling = MIN(sampler->ring_ceiling, MAX(bytes, limit)) / 2;
    return false;
}

static bool attach_group(struct sampler *sampler, size_t first, const struct id_list *processes,
                         struct error *error)
{
    size_t count = group_size(sampler, first);
    AUTO_FREE struct source **group = memory_zeroed(count, sizeof(struct source *));
    for (size_t i = 0; i < count; i++)
        group[i] = sampler->slots.items[first + i].source;
    return follower_attach(follower_of(sampler, &sampler->slots.items[first]), group, count,
                           processes, error);
}

static void note_compromises(struct sampler *sampler, const struct slot *slot)
{
    const struct event_modifiers *asked = &slot->event.modifiers;
    unsigned got = slot->source->attrs[0].precise_ip;
    const struct preset_recipe *recipe = slot->event.recipe;
    if (recipe && recipe->caveat)
        notes_set(sampler->notes, slot->event.name, "%s is approximate: it is %s (%s)",
                  slot->event.name, recipe->terms, recipe->caveat);
    else if (got < asked->precise && !asked->precise_at_most)
        notes_set(sampler->notes, slot->event.name,
                  "%s has precision %u here, not %u: its samples may land a little late",
                  slot->event.name, got, asked->precise);
}

static bool open_group(struct sampler *sampler, size_t first, struct error *error)
{
    CLEANUP(id_list_free) struct id_list members = {0};
    struct slot *slots = &sampler->slots.items[first];
    size_t count = group_size(sampler, first);
    const struct follower *follower = follower_of(sampler, slots);
    enum following following = FOLLOW_PER_CPU;
    for (size_t i = 0; i < count; i++)
        following = MAX(following, follower_method(follower, &slots[i].event));
    if (slots->focused)
        target_processes(follower->target, &members);
    else if (following != FOLLOW_PER_CPU)
        list_members(sampler, &members);
    bool per_task = following == FOLLOW_PER_TASK ||
                    (following == FOLLOW_PER_TASK_IF_FEW && follower_can_afford(&members));
    bool opened = true;
    for (size_t i = 0; opened && i < count; i++)
        opened = create_source(sampler, &slots[i], per_task, error);
    if (!opened || !attach_group(sampler, first, &members, error)) {
        for (size_t i = 0; i < count; i++) {
            source_destroy(slots[i].source);
            slots[i].source = NULL;
        }
        return false;
    }
    collector_stop(&sampler->collector);
    for (size_t i = 0; i < count; i++) {
        collector_add(&sampler->collector, slots[i].source);
        note_compromises(sampler, &slots[i]);
        if (sampler->started && !slots[i].paused)
            source_enable(slots[i].source, true);
    }
    resume(sampler);
    return true;
}

static void close_slots(struct sampler *sampler, size_t first, size_t end)
{
    collector_stop(&sampler->collector);
    for (size_t i = first; i < end; i++)
        if (sampler->slots.items[i].source && i)
            source_enable(sampler->slots.items[i].source, false);
    for (size_t i = end; i-- > first;) {
        struct slot *slot = &sampler->slots.items[i];
        if (slot->source)
            collector_remove(&sampler->collector, slot->source);
        source_destroy(slot->source);
        slot->source = NULL;
    }
    resume(sampler);
}

/* Opens every slot that is closed. When locked memory runs out, starts over with smaller rings. */
static bool open_slots(struct sampler *sampler, struct error *error)
{
    for (size_t i = 0; i < sampler->slots.count;) {
        if (sampler->slots.items[i].source || open_group(sampler, i, error)) {
            i += group_size(sampler, i);
            continue;
        }
        if (error->code != ENOBUFS || sampler->ring_ceiling < (size_t)getpagesize())
            return false;
        close_slots(sampler, 0, sampler->slots.count);
        i = 0;
    }
    return true;
}

/* Restores what was open before a change that failed. */
static void recover(struct sampler *sampler)
{
    struct error error;
    sampler->ring_ceiling = MAX(sampler->ring_ceiling, (size_t)getpagesize());
    if (!open_slots(sampler, &error))
        notes_set(sampler->notes, "collector", "some events have stopped: %s", error.cause);
}

struct sampler *sampler_open(struct target *target, const struct sampling *sampling,
                             struct modules *modules, struct notes *notes, struct error *error)
{
    struct sampler *sampler = memory_zeroed(1, sizeof *sampler);
    sampler->sampling = *sampling;
    sampler->notes = notes;
    sampler->ring_ceiling = SIZE_MAX;
    struct tracker *tracker = tracker_of(sampler);
    tracker->spaces = spaces_create(modules);
    tracker->reads_proc = true;
    tracker->tap = sampling->tap;
    tracker_add_kernel(tracker);
    sampler->collector.intake.unwinder.spaces = tracker->spaces;
    sampler->collector.intake.unwinder.architecture = architecture_native();
    sampler->collector.intake.histogram =
        histogram_create(tracker->spaces, sampling->memory_bytes / 4, sampling->by_cpu);

    struct slot metadata = {.event = {.name = "process events", .part_count = 1}};
    metadata.event.parts[0].code = (struct event_code){PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_DUMMY}};
    metadata.event.modifiers.exclude_kernel = metadata.event.modifiers.exclude_hypervisor = true;
    ARRAY_PUSH(sampler->slots, metadata);
    rights_raise_limits();
    sampler->cpus_stamp = cpus_stamp();
    if (!collector_open(&sampler->collector, sampling->batch_interval_ns, error) ||
        !follower_open(&sampler->follower, target, sampling->without_bpf, notes, error) ||
        !open_slots(sampler, error)) {
        sampler_close(sampler);
        return NULL;
    }
    tracker->members_only = sampler->follower.filter && target_is_tree(target);
    return sampler;
}

void sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    sampler_stop(sampler);
    collector_close(&sampler->collector);
    histogram_destroy(sampler->collector.intake.histogram);
    spaces_destroy(tracker_of(sampler)->spaces);
    id_list_free(&sampler->examined);
    ARRAY_FREE(sampler->slots);
    free(sampler);
}

static void start_off_cpu(struct sampler *sampler)
{
    CLEANUP(id_list_free) struct id_list members = {0};
    if (!sampler->collector.intake.off_cpu)
        return;
    list_members(sampler, &members);
    collector_stop(&sampler->collector);
    off_cpu_start(sampler->collector.intake.off_cpu, &members, sampler->follower.command_held);
}

static bool add_off_cpu(struct sampler *sampler, const struct event *event, uint16_t id,
                        struct error *error)
{
    collector_stop(&sampler->collector);
    bool opened = collector_open_off_cpu(&sampler->collector, event, id, sampler->follower.target,
                                         &sampler->sampling, error);
    if (opened && sampler->started)
        start_off_cpu(sampler);
    resume(sampler);
    return opened;
}

bool sampler_add(struct sampler *sampler, struct event *events, size_t count, uint16_t first_id,
                 struct error *error)
{
    size_t before = sampler->slots.count;
    for (size_t i = 0; i < count; i++)
        if (event_is_off_cpu(&events[i]))
            return count == 1 ? add_off_cpu(sampler, events, first_id, error)
                              : fail_usage(error, "off-cpu has no counter, so it joins no group");
    for (size_t i = 0; i < count; i++)
        if (!follower_fit_event(&sampler->follower, &events[i], error))
            return false;
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(sampler->slots,
                   (struct slot){.event = events[i], .id = (uint16_t)(first_id + i)});
    if (open_slots(sampler, error))
        return true;
    sampler->slots.count = before;
    recover(sampler);
    return false;
}

static void end_focus(struct sampler *sampler)
{
    for (size_t i = 1; i < sampler->slots.count; i++) {
        if (sampler->slots.items[i].focused) {
            close_slots(sampler, i, i + 1);
            ARRAY_REMOVE(sampler->slots, i, 1);
        }
    }
    collector_stop(&sampler->collector);
    sampler->collector.intake.focus = 0;
    resume(sampler);
    follower_close(&sampler->focus_follower);
    ARRAY_FREE(sampler->focus.roots);
}

void sampler_drop(struct sampler *sampler, uint16_t id)
{
    if (sampler->collector.intake.off_cpu && off_cpu_id(sampler->collector.intake.off_cpu) == id)
        collector_close_off_cpu(&sampler->collector);
    end_focus(sampler);
    for (size_t i = 1; i < sampler->slots.count; i++) {
        struct slot *slot = &sampler->slots.items[i];
        if (slot->id != id)
            continue;
        close_slots(sampler, i, i + 1);
        if (i + 1 < sampler->slots.count)
            slot[1].event.joins_previous &= slot->event.joins_previous;
        ARRAY_REMOVE(sampler->slots, i, 1);
    }
}

static struct slot *slot_with(const struct sampler *sampler, uint16_t id)
{
    for (size_t i = 1; i < sampler->slots.count; i++)
        if (sampler->slots.items[i].id == id && sampler->slots.items[i].source)
            return &sampler->slots.items[i];
    return NULL;
}

void sampler_pause(struct sampler *sampler, uint16_t id, bool paused)
{
    struct slot *slot = slot_with(sampler, id);
    if (slot) {
        slot->paused = paused;
        source_enable(slot->source, !paused);
    }
}

const struct perf_event_attr *sampler_attr(const struct sampler *sampler, uint16_t id)
{
    const struct slot *slot = slot_with(sampler, id);
    return slot ? &slot->source->attrs[0] : NULL;
}

bool sampler_set_stacks(struct sampler *sampler, enum stack_method stacks, struct error *error)
{
    enum stack_method before = sampler->sampling.stacks;
    end_focus(sampler);
    close_slots(sampler, 1, sampler->slots.count);
    sampler->sampling.stacks = stacks;
    if (open_slots(sampler, error))
        return true;
    close_slots(sampler, 1, sampler->slots.count);
    sampler->sampling.stacks = before;
    recover(sampler);
    return false;
}

static bool begin_focus(struct sampler *sampler, pid_t pid, struct error *error)
{
    const struct slot *ranked = slot_with(sampler, sampler->ranked);
    sampler->focus = (struct target){.kind = TARGET_PROCESSES, .without_children = true};
    ARRAY_PUSH(sampler->focus.roots, (struct target_root){.id = pid});
    if (!ranked)
        return true;
    struct slot copy = {.event = ranked->event, .id = ranked->id, .focused = true};
    copy.event.joins_previous = false;
    if (!follower_open(&sampler->focus_follower, &sampler->focus, sampler->sampling.without_bpf,
                       sampler->notes, error))
        return false;
    ARRAY_PUSH(sampler->slots, copy);
    if (!open_group(sampler, sampler->slots.count - 1, error)) {
        sampler->slots.count--;
        return false;
    }
    collector_stop(&sampler->collector);
    intake_focus(&sampler->collector.intake, pid, copy.id);
    resume(sampler);
    return true;
}

static void close_group_of(struct sampler *sampler, uint16_t id)
{
    const struct slot *slot = slot_with(sampler, id);
    if (!slot)
        return;
    while (slot->event.joins_previous)
        slot--;
    size_t first = (size_t)(slot - sampler->slots.items);
    close_slots(sampler, first, first + group_size(sampler, first));
}

bool sampler_aim_stacks(struct sampler *sampler, uint16_t ranked, pid_t focus, struct error *error)
{
    uint16_t before = sampler->ranked;
    const struct off_cpu *off_cpu = sampler->collector.intake.off_cpu;
    if (off_cpu)
        off_cpu_focus(off_cpu, off_cpu_id(off_cpu) == ranked ? focus : 0);
    if (ranked == before &&
        focus == (sampler->focus.roots.count ? sampler->focus.roots.items->id : 0))
        return true;
    if (sampler->focus.roots.count)
        end_focus(sampler);
    sampler->ranked = ranked;
    if (ranked != before && sampler->sampling.stacks == STACKS_UNWOUND) {
        close_group_of(sampler, before);
        close_group_of(sampler, ranked);
        recover(sampler);
    }
    return !focus || begin_focus(sampler, focus, error);
}

bool sampler_start(struct sampler *sampler, struct error *error)
{
    struct follower *follower = &sampler->follower;
    struct target *target = follower->target;
    /* The metadata first, so that no mapping falls between /proc and the records. */
    ARRAY_EACH(slot, sampler->slots) {
        if (!slot->source->attrs[0].enable_on_exec)
            source_enable(slot->source, true);
        for (size_t i = 0; slot->source->metadata && i < target->roots.count; i++)
            tracker_discover(tracker_of(sampler), procfs_process_of(target->roots.items[i].id));
    }
    start_off_cpu(sampler);
    sampler->started = true;
    follower->command_held = false;
    return collector_start(&sampler->collector, error) &&
           (!target->command.pid || command_release(&target->command, error));
}

/* The user's processes that have appeared since the last look, and inherited nothing from us. */
static void find_newcomers(struct sampler *sampler, struct id_list *newcomers)
{
    struct id_list all = {0};
    procfs_processes(&all);
    size_t old = 0;
    ARRAY_EACH(pid, all.ids) {
        struct task_status status;
        while (old < sampler->examined.ids.count && sampler->examined.ids.items[old] < *pid)
            old++;
        if ((old == sampler->examined.ids.count || sampler->examined.ids.items[old] != *pid) &&
            procfs_status(*pid, &status) &&
            status.start_ticks >= sampler->follower.target->opened_ticks &&
            procfs_user_of(*pid) == sampler->follower.target->user)
            ARRAY_PUSH(newcomers->ids, *pid);
    }
    id_list_free(&sampler->examined);
    sampler->examined = all;
}

static void follow_newcomers(struct sampler *sampler)
{
    CLEANUP(id_list_free) struct id_list newcomers = {0};
    find_newcomers(sampler, &newcomers);
    if (!newcomers.ids.count)
        return;
    collector_stop(&sampler->collector);
    intake_round(&sampler->collector.intake);
    for (size_t i = newcomers.ids.count; i-- > 0;)
        if (spaces_knows_process(tracker_of(sampler)->spaces, newcomers.ids.items[i]))
            ARRAY_REMOVE(newcomers.ids, i, 1);
    struct error error;
    for (size_t i = 0; newcomers.ids.count && i < sampler->slots.count; i += group_size(sampler, i))
        if (sampler->slots.items[i].source && !attach_group(sampler, i, &newcomers, &error) &&
            error.code == EMFILE)
            notes_set(sampler->notes, "newcomers", "new processes are missed: %s", error.cause);
    ARRAY_EACH(slot, sampler->slots) {
        if (slot->source && !slot->paused && newcomers.ids.count)
            source_enable(slot->source, true);
    }
    resume(sampler);
}

/* A CPU that is new has no events, and one that has been offline has dead ones. */
static void follow_cpus(struct sampler *sampler)
{
    struct error error;
    uint64_t stamp = cpus_stamp();
    if (stamp == sampler->cpus_stamp)
        return;
    close_slots(sampler, 0, sampler->slots.count);
    bool opened = open_slots(sampler, &error);
    collector_stop(&sampler->collector);
    tracker_doubt(tracker_of(sampler)); /* it has heard nothing meanwhile */
    resume(sampler);
    if (!opened) { /* as when a CPU is still on its way; the next look tries again */
        notes_set(sampler->notes, "cpus", "the CPUs have changed, and some events have stopped: %s",
                  error.cause);
        return;
    }
    struct cpus online;
    char list[256];
    cpus_online(&online);
    cpus_format(&online, list, sizeof list);
    sampler->cpus_stamp = stamp;
    notes_set(sampler->notes, "cpus",
              "CPUs went offline or online (now %s): each change leaves a short gap in the samples",
              list);
}

void sampler_maintain(struct sampler *sampler)
{
    uint64_t now_ns = clock_now_ns();
    if (sampler->stopped || now_ns - sampler->cpus_checked_ns < CPU_CHECK_NS)
        return;
    sampler->cpus_checked_ns = now_ns;
    follow_cpus(sampler);
    if (now_ns - sampler->maintained_ns < MAINTENANCE_NS)
        return;
    sampler->maintained_ns = now_ns;
    if (sampler->follower.per_task && sampler->follower.target->kind == TARGET_USER)
        follow_newcomers(sampler);
}

bool sampler_flush(struct sampler *sampler)
{
    collector_stop(&sampler->collector);
    bool published = collector_flush(&sampler->collector);
    resume(sampler);
    return published;
}

void sampler_stop(struct sampler *sampler)
{
    sampler->stopped = true;
    collector_close_off_cpu(&sampler->collector);
    close_slots(sampler, 0, sampler->slots.count);
    follower_close(&sampler->follower);
    end_focus(sampler);
}

struct histogram *sampler_histogram(const struct sampler *sampler)
{
    return sampler->collector.intake.histogram;
}

int sampler_bell(const struct sampler *sampler)
{
    return sampler->collector.batch_bell;
}

const char *sampler_method(const struct sampler *sampler)
{
    const struct target *target = sampler->follower.target;
    bool filtered = target->kind != TARGET_SYSTEM && target->kind != TARGET_CGROUPS;
    return sampler->follower.per_task ? "inherit" : filtered ? "bpf" : "cpu";
}
