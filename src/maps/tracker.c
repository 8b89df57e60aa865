#include "maps/tracker.h"

#include "base/clock.h"
#include "base/text.h"
#include "tasks/cgroup_names.h"

/* A round reads every sample written before it, so none is ever this much older than the newest
 * metadata of the round before. */
#define MEMORY_NS NS_PER_S
#define CGROUP_LOOK_NS (500 * NS_PER_MS)

void tracker_free(struct tracker *tracker)
{
    pool_free(&tracker->texts);
    ARRAY_FREE(tracker->pending);
    ARRAY_FREE(tracker->unmapped);
    moved_code_free(&tracker->moved);
}

static void apply(void *context, const struct meta *meta)
{
    struct tracker *tracker = context;
    struct meta completed = *meta;
    if (tracker->reads_proc && meta->kind == META_MAP)
        discover_modification(&completed);
    if (tracker->listener)
        tracker->listener(tracker->listener_context, &completed);
    task_history_apply(tracker->history, &completed);
    tracker->origin.until = 0;
}

void tracker_apply_now(struct tracker *tracker, const struct meta *meta)
{
    apply(tracker, meta);
    tracker->unqueued_time = MAX(tracker->unqueued_time, meta->time);
}

void tracker_add_kernel(struct tracker *tracker)
{
    struct meta meta = {.kind = META_MAP, .size = UINT64_MAX, .text = "[kernel.kallsyms]"};
    meta.identity.kind = MODULE_KERNEL;
    task_history_apply(tracker->history, &meta);
    task_history_apply(tracker->history, &EXITING_TASK_NAME);
    /* The kernel gives the id 0 to tasks that have none here. */
    meta = (struct meta){.kind = META_NAME, .text = "[outside]"};
    if (!procfs_in_root_pid_namespace())
        task_history_apply(tracker->history, &meta);
}

/* Records a thread that /proc no longer has, so that it is forgotten in time. */
static void mark_gone(struct tracker *tracker, int32_t pid, int32_t tid, uint64_t time)
{
    task_history_apply(tracker->history,
                       &(struct meta){.kind = META_EXIT, .time = time, .pid = pid, .tid = tid});
}

struct found_code {
    struct tracker *tracker;
    size_t count;
    bool may_have_moved;
};

static void apply_found(void *context, const struct meta *meta)
{
    struct found_code *found = context;
    /* In a container the program itself looks like a copy. It comes first, and is not deleted. */
    bool is_program = meta->kind == META_MAP && !found->count++ &&
                      meta->identity.kind == MODULE_FILE &&
                      !meta->text[module_path_length(meta->text)] && !strstr(meta->text, "huge");
    found->may_have_moved |= !is_program && may_hold_moved_code(meta);
    apply(found->tracker, meta);
}

static void read_process(struct tracker *tracker, int32_t pid, int32_t tid, uint64_t time)
{
    struct found_code found = {.tracker = tracker};
    discover_process(pid, tid, time, apply_found, &found);
    if (found.may_have_moved)
        moved_code_discover(pid, tid, time, apply, tracker);
}

static void make_known(struct tracker *tracker, int32_t pid, int32_t tid, uint64_t time,
                       bool with_mappings)
{
    if (!tracker->reads_proc || pid <= 0 || tid <= 0)
        return;
    enum task_known known = task_history_knows_process(tracker->history, pid);
    uint64_t since = known == TASK_DOUBTED ? tracker->doubted_time : 0;
    if (known == TASK_UNKNOWN && !with_mappings) {
        task_history_set_known(tracker->history, pid, TASK_NAMED);
        discover_thread(pid, pid, 0, apply, tracker);
    } else if (known == TASK_DOUBTED || (known != TASK_KNOWN && with_mappings)) {
        task_history_set_known(tracker->history, pid, TASK_KNOWN);
        read_process(tracker, pid, tid, since);
        if (known == TASK_DOUBTED)
            *task_history_watch_cgroup(tracker->history, pid).due_ns = 0;
        if (task_history_keeps_data(tracker->history))
            discover_data(pid, tid, since, apply, tracker);
    }
    if (!task_history_knows_thread(tracker->history, tid) &&
        !discover_thread(pid, tid, 0, apply, tracker))
        mark_gone(tracker, pid, tid, time);
}

void tracker_discover(struct tracker *tracker, int32_t pid)
{
    CLEANUP(id_list_free) struct id_list threads = {0};
    procfs_threads(pid, &threads);
    /* From the last, which is alive even if the first has left. */
    for (size_t i = threads.ids.count; i-- > 0;)
        make_known(tracker, pid, threads.ids.items[i], tracker->newest_time, true);
}

/* The kernel tells of no move, so a process is looked at when it is first sampled, and then now and
 * again. One that is gone by then keeps its parent's cgroup. Returns when to look next. */
static uint64_t follow_cgroup(struct tracker *tracker, const struct sample *sample)
{
    enum { PROCESSES_A_LOOK = 200 };
    char path[CGROUP_PATH_SIZE];
    struct cgroup_watch watch = task_history_watch_cgroup(tracker->history, sample->pid);
    if (sample->time < *watch.due_ns)
        return *watch.due_ns;
    bool is_first = !*watch.due_ns;
    uint64_t time = MAX(sample->time, tracker->applied_time);
    uint64_t due_ns = *watch.due_ns =
        time + CGROUP_LOOK_NS * (1 + watch.process_count / PROCESSES_A_LOOK);
    if (cgroup_path_of_process(sample->pid, path) &&
        (is_first || !watch.path || !text_equal(path, watch.path)))
        apply(tracker, &(struct meta){META_CGROUP, time, .pid = sample->pid, .tid = sample->pid,
                                      .holds_since_start = is_first, .text = path});
    return due_ns;
}

void tracker_relocate(struct tracker *tracker, const struct sample *sample)
{
    tracker->origin_has_mappings = sample_needs_mappings(sample);
    make_known(tracker, sample->pid, sample->tid, sample->time, tracker->origin_has_mappings);
    tracker->origin_has_mappings |=
        task_history_knows_process(tracker->history, sample->pid) != TASK_NAMED;
    uint64_t due_ns = tracker->reads_proc && sample->pid > 0 && sample->tid > 0
                          ? follow_cgroup(tracker, sample)
                          : UINT64_MAX;
    task_history_locate(tracker->history, sample->pid, sample->tid, sample->time, &tracker->origin);
    tracker->origin.until = MIN(tracker->origin.until, due_ns);
}

static const char *keep_text(struct tracker *tracker, const char *text)
{
    return *text ? pool_string(&tracker->texts, pool_intern_string(&tracker->texts, text)) : "";
}

void tracker_queue(struct tracker *tracker, const struct meta *meta)
{
    ARRAY_PUSH(tracker->pending, *meta);
    ARRAY_LAST(tracker->pending).text = keep_text(tracker, meta->text);
    tracker->newest_time = MAX(tracker->newest_time, meta->time);
}

static bool concerns_members(struct tracker *tracker, const struct meta *meta)
{
    bool known = task_history_knows_process(tracker->history, meta->pid) != TASK_UNKNOWN;
    if (meta->kind != META_FORK)
        return known;
    if (task_history_knows_process(tracker->history, meta->parent_pid) != TASK_UNKNOWN)
        return true;
    if (known) /* a stranger has been given a member's old id */
        task_history_set_known(tracker->history, meta->pid, TASK_UNKNOWN);
    return false;
}

/* When an exec changes a task's rights, or its file is unreadable, the kernel ends the task's
 * events before it maps the program. To us that is an exit. */
static void notice_unwatched(struct tracker *tracker, const struct meta *meta)
{
    for (size_t i = 0; i < tracker->unmapped.count; i++) {
        if (tracker->unmapped.items[i].pid != meta->pid)
            continue;
        if (meta->kind == META_EXIT)
            text_copy(tracker->unwatched, COMM_SIZE, tracker->unmapped.items[i].name);
        ARRAY_REMOVE(tracker->unmapped, i, 1);
        break;
    }
    if (meta->kind == META_EXEC) {
        ARRAY_PUSH(tracker->unmapped, (struct fresh_exec){.pid = meta->pid});
        text_copy(ARRAY_LAST(tracker->unmapped).name, COMM_SIZE, meta->text);
    }
}

static void admit(struct tracker *tracker, const struct meta *meta)
{
    bool of_kernel = meta->identity.kind >= MODULE_KERNEL;
    if (meta->kind == META_NAME && meta->tid == EXITING_TASK_NAME.tid)
        task_history_apply(tracker->history, meta);
    if (!of_kernel &&
        (meta->pid <= 0 || (tracker->members_only && !concerns_members(tracker, meta))))
        return;
    if (meta->kind == META_SWITCH) {
        tracker->listener(tracker->listener_context, meta);
        return;
    }
    if (tracker->inherited && !of_kernel)
        notice_unwatched(tracker, meta);
    /* After an exec, /proc shows nothing of what came before; after an exit, nothing at all. */
    if (meta->kind == META_FORK)
        make_known(tracker, meta->parent_pid, meta->parent_tid, meta->time, true);
    else if (!of_kernel && meta->kind != META_EXEC && meta->kind != META_EXIT)
        make_known(tracker, meta->pid, meta->tid, meta->time, true);
    if (tracker->reads_proc)
        moved_code_notice(&tracker->moved, tracker->history, meta, apply, tracker);
    else
        apply(tracker, meta);
}

struct turn {
    uint64_t time;
    uint32_t position, arrival;
};

static int compare_turns(const void *left, const void *right)
{
    const struct turn *one = left;
    const struct turn *other = right;
    return one->time != other->time           ? COMPARE(one->time, other->time)
           : one->position != other->position ? COMPARE(one->position, other->position)
                                              : COMPARE(one->arrival, other->arrival);
}

/* The records are too large to be sorted themselves. */
void tracker_apply_until(struct tracker *tracker, uint64_t time)
{
    enum { AHEAD = 8 };
    struct meta *pending = tracker->pending.items;
    ARRAY(struct turn) turns = {0};
    moved_code_look_again(&tracker->moved, apply, tracker);
    for (size_t i = 0; i < tracker->pending.count; i++)
        if (pending[i].time <= time)
            ARRAY_PUSH(turns,
                       (struct turn){pending[i].time,
                                     (uint32_t)MIN(pending[i].position, UINT32_MAX), (uint32_t)i});
    ARRAY_SORT(turns, compare_turns);
    for (size_t i = 0; i < turns.count; i++) {
        const char *later = (char *)&pending[turns.items[MIN(i + AHEAD, turns.count - 1)].arrival];
        for (size_t at = 0; at < sizeof *pending + 64; at += 64)
            __builtin_prefetch(later + at);
        admit(tracker, &pending[turns.items[i].arrival]);
    }
    if (turns.count)
        tracker->applied_time = MAX(tracker->applied_time, ARRAY_LAST(turns).time);
    ARRAY_FREE(turns);
    struct pool old_texts = tracker->texts;
    size_t kept = 0;
    tracker->texts = (struct pool){0};
    ARRAY_EACH(meta, tracker->pending) {
        if (meta->time > time) {
            meta->text = keep_text(tracker, meta->text);
            pending[kept++] = *meta;
        }
    }
    tracker->pending.count = kept;
    pool_free(&old_texts);
}

struct thread_list {
    ARRAY(struct meta) threads;
};

static void list_thread(void *context, int32_t pid, int32_t tid)
{
    struct thread_list *list = context;
    if (pid > 0)
        ARRAY_PUSH(list->threads, (struct meta){.pid = pid, .tid = tid});
}

void tracker_doubt(struct tracker *tracker)
{
    struct thread_list list = {0};
    task_history_each_thread(tracker->history, list_thread, &list);
    tracker->doubted_time = tracker->newest_time;
    tracker->unmapped.count = 0;
    ARRAY_EACH(thread, list.threads) {
        task_history_set_known(tracker->history, thread->pid, TASK_DOUBTED);
        if (!discover_thread(thread->pid, thread->tid, tracker->doubted_time, apply, tracker))
            mark_gone(tracker, thread->pid, thread->tid, tracker->doubted_time);
    }
    ARRAY_FREE(list.threads);
    tracker->origin.until = 0;
}

void tracker_tell_again(struct tracker *tracker)
{
    struct thread_list list = {0};
    tracker_doubt(tracker);
    task_history_each_thread(tracker->history, list_thread, &list);
    ARRAY_EACH(thread, list.threads)
        make_known(tracker, thread->pid, thread->tid, tracker->doubted_time, true);
    ARRAY_FREE(list.threads);
}

bool tracker_forget_old(struct tracker *tracker)
{
    uint64_t time = MAX(tracker->applied_time, tracker->unqueued_time);
    if (time < tracker->forgotten_time + 2 * MEMORY_NS)
        return false;
    tracker->forgotten_time = time - MEMORY_NS;
    task_history_forget_before(tracker->history, tracker->forgotten_time);
    tracker->origin.until = 0;
    return true;
}
