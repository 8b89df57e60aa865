/* The main thread's part in reading runtimes' frames: the programs for the kernel's samples are
 * loaded once an interpreter has been seen, and the user is told what cannot be read. */
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "maps/discover.h"
#include "runtime/runtime_frames.h"
#include "session/sampler_parts.h"
#include "tasks/members.h"

#define PATIENCE_NS (500 * NS_PER_MS)
/* Each interpreter that a target starts shows its own code until the next round. */
#define INTERPRETER_SLEEP_NS (50 * NS_PER_MS)
/* In which a command is likely to load its interpreter. */
#define LAUNCH_NS (150 * NS_PER_MS)

struct search {
    struct runtime_finder *finder;
    unsigned likely; /* a bit for each walker, by the names of files */
};

static void notice(void *context, const struct meta *meta)
{
    struct search *search = context;
    struct meta completed = *meta;
    if (meta->kind != META_MAP)
        return;
    discover_modification(&completed);
    runtime_finder_notice(search->finder, &completed);
    for (enum walker walker = 0; walker < WALKER_COUNT; walker++)
        search->likely |= (unsigned)runtime_frame_support(walker)->is_own_file(meta->text)
                          << walker;
}

/* Returns the walkers that the files which are still being read are likely to need. */
static unsigned search_target(struct runtime_finder *finder, const struct target *target)
{
    struct search search = {finder, 0};
    uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    ARRAY_EACH(root, target->roots) {
        if (root->id != target->command.pid)
            discover_process(procfs_process_of(root->id), root->id, 0, notice, &search);
    }
    CLEANUP(id_list_free) struct id_list others = {0};
    if (target->descendants || target->kind == TARGET_CGROUPS)
        target_processes(target, &others);
    ARRAY_EACH(pid, others.ids) {
        if (!target_names(target, *pid, 0) && clock_now_ns() < deadline_ns)
            discover_process(*pid, *pid, 0, notice, &search);
    }
    while (runtime_finder_is_busy(finder) && clock_now_ns() < deadline_ns) {
        usleep(200);
        runtime_finder_update(finder, NULL);
    }
    return runtime_finder_is_busy(finder) ? search.likely : 0;
}

static unsigned those_that_compile(unsigned walkers)
{
    for (enum walker walker = 0; walker < WALKER_COUNT; walker++)
        walkers &= ~((unsigned)!runtime_frame_support(walker)->compiles << walker);
    return walkers;
}

static bool has_samples(const struct event_group *group)
{
    return group->kind == GROUP_OF_SAMPLES && event_group_has_rings(group);
}

static void reopen(struct sampler *sampler)
{
    struct error error;
    if (!sampler_open_groups(sampler, &error))
        notes_set(sampler->notes, "collector", "some events have stopped: %s", error.cause);
}

static void hear_every_sample(struct sampler *sampler)
{
    sampler->pipeline.is_plain = false;
    if (target_is_tree(sampler->follower.target))
        sampler->collector.longest_sleep_ns = INTERPRETER_SLEEP_NS;
}

static bool lacks_stacks(const struct event_group *group)
{
    for (size_t i = 0; has_samples(group) && i < group->members.count; i++)
        if (group->members.items[i].stacks == STACKS_OFF)
            return true;
    return false;
}

/* Without BPF. Only of processes that were chosen is any stack memory copied unasked. */
static void walk_copies(struct sampler *sampler, struct runtime_frames *frames)
{
    collector_stop(&sampler->collector);
    frames->walks_copies = true;
    hear_every_sample(sampler);
    sampler_resume(sampler);
    sampler->sampling.copies_tops = sampler->follower.target->roots.count > 0;
    if (sampler->sampling.copies_tops) {
        sampler_close_groups(sampler, lacks_stacks);
        reopen(sampler);
    }
}

void sampler_find_runtimes(struct sampler *sampler)
{
    struct runtime_frames *frames = sampler->pipeline.runtime_frames;
    if (!frames)
        return;
    unsigned likely = search_target(&frames->finder, sampler->follower.target);
    likely |= sampler->sampling.expected_walkers;
    sampler->collector.eager_ns = sampler->sampling.expected_walkers ? LAUNCH_NS : 0;
    /* So that the samples do not begin while the programs load, or the events are opened again. */
    frames->finder.wanted |= sampler->follower.filter ? likely : those_that_compile(likely);
    sampler_follow_runtimes(sampler);
}

static void note_walker(const struct sampler *sampler, enum walker walker)
{
    const struct runtime_frames *frames = sampler->pipeline.runtime_frames;
    const struct frame_support *support = runtime_frame_support(walker);
    unsigned unknown = frames->finder.unknown_versions[walker];
    char topic[64];
    text_format(topic, sizeof topic, "%s threads", support->title);
    if (unknown)
        support->note_unknown_version(unknown - 1, sampler->notes);
    if (frames->finder.denied[walker])
        notes_set(sampler->notes, support->title,
                  "%s's own functions are not shown for process %d, whose memory you may not read: "
                  "run with sudo, or have pmutop start it",
                  support->title, frames->finder.denied[walker]);
    else if (sampler->frames_refusal.cause[0] && !support->compiles &&
             frames->finder.wanted >> walker & 1)
        notes_set(sampler->notes, support->title, "%s's own functions are not shown: %s. %s",
                  support->title, sampler->frames_refusal.cause, support->instead);
    if (frames->reader && frame_reader_gave_up(frames->reader, walker))
        notes_set(sampler->notes, topic,
                  "%s's functions are shown only for the newest %s threads of a process",
                  support->title, text_grouped(support->most_threads).text);
}

void sampler_note_runtimes(const struct sampler *sampler)
{
    const struct runtime_frames *frames = sampler->pipeline.runtime_frames;
    uint64_t lost = frames && frames->reader ? frame_reader_lost(frames->reader) : 0;
    for (enum walker walker = 0; frames && walker < WALKER_COUNT; walker++)
        note_walker(sampler, walker);
    parked_tasks_note(sampler->parked, sampler->notes);
    if (frames && frames->finder.mixed)
        notes_set(sampler->notes, "two runtimes",
                  "process %d has two languages' runtimes: a thread that is inside both shows the "
                  "functions of only one",
                  frames->finder.mixed);
    if (lost)
        notes_set(sampler->notes, "runtime stacks",
                  "%s stacks found no room, so their samples show the interpreter: lower -F",
                  text_grouped(lost).text);
}

static bool is_inherited(const struct event_group *group)
{
    return has_samples(group) && group->opened.items[0]->attrs[0].inherit;
}

/* An event keeps its program, but the filter can hand on to another. */
static bool has_own_program(const struct event_group *group)
{
    return has_samples(group) && !group->opened.items[0]->filter;
}

/* Loading is slow, so the collector runs meanwhile. */
static bool load_programs(struct sampler *sampler, struct runtime_frames *frames)
{
    collector_stop(&sampler->collector);
    struct frame_reader *reader = runtime_frames_need_reader(frames, sampler->sampling.without_bpf);
    sampler_resume(sampler);
    sampler->frames_refusal = frames->refusal;
    return reader && frame_reader_load(reader, sampler->tried_walkers, &sampler->frames_refusal);
}

static void attach_programs(struct sampler *sampler, struct runtime_frames *frames)
{
    bool is_first = !sampler->follower.frames;
    collector_stop(&sampler->collector);
    sampler->follower.frames = sampler->focus_follower.frames = frames;
    hear_every_sample(sampler);
    if (is_first)
        collector_watch(&sampler->collector, frame_reader_descriptor(frames->reader));
    sampler_resume(sampler);
    if (!sampler->started)
        return;
    sampler_close_groups(sampler, is_first ? is_inherited : has_own_program);
    ARRAY_EACH(group, sampler->groups.list) {
        ARRAY_EACH(sampled, group->opened)
            follower_read_frames(&sampler->follower, *sampled, 0);
    }
    reopen(sampler);
}

void sampler_follow_runtimes(struct sampler *sampler)
{
    struct runtime_frames *frames = sampler->pipeline.runtime_frames;
    if (frames && frames->finder.wanted & ~sampler->tried_walkers) {
        /* Most processes have one runtime. Where there may be more, all come at once. */
        bool is_sparing = !sampler->tried_walkers && sampler->follower.target->roots.count;
        sampler->tried_walkers = is_sparing ? frames->finder.wanted : ~0U;
        if (load_programs(sampler, frames))
            attach_programs(sampler, frames);
    }
    if (frames && sampler->frames_refusal.cause[0] && !sampler->follower.frames &&
        !frames->walks_copies && those_that_compile(frames->finder.wanted))
        walk_copies(sampler, frames);
    sampler_note_runtimes(sampler);
}
