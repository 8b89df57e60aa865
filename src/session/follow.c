#include "session/follow.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/table.h"
#include "runtime/runtime_frames.h"
#include "tasks/members.h"

enum { MOST_SCANS = 3, AFFORDABLE_DESCRIPTORS = 4096 };
/* Of one event. More take seconds to open, and much of the kernel's memory. */
enum { MOST_DESCRIPTORS = 32768 };

static bool refuse(const struct rights *rights, struct error *error)
{
    struct perf_event_attr attr = event_dummy_attr();
    return rights_explain("", &attr, (struct scope){SCOPE_EVERYONE, 0},
                          rights->refusal ? rights->refusal : EACCES, error);
}

/* Of one inherited event. */
static size_t descriptors_for(const struct id_list *processes)
{
    struct cpus online;
    size_t threads = 0;
    ARRAY_EACH(pid, processes->ids) {
        struct task_status status;
        threads += procfs_status(*pid, &status) ? (size_t)status.threads : 0;
    }
    cpus_online(&online);
    return threads * cpus_count(&online);
}

bool follower_economize(struct follower *follower)
{
    struct cpus online;
    cpus_online(&online);
    /* A thread's rings take descriptors too. */
    if (follower->per_thread || follower->target->has_cpus || cpus_count(&online) <= 2 ||
        follower->target->kind == TARGET_SYSTEM || follower->target->kind == TARGET_CGROUPS)
        return false;
    follower->per_thread = true;
    return true;
}

bool follower_open(struct follower *follower, struct target *target, bool without_bpf,
                   struct notes *notes, struct error *error)
{
    *follower = (struct follower){
        .target = target, .rights = rights_probe(), .command_held = target->kind == TARGET_COMMAND};
    const struct rights *rights = &follower->rights;
    if (rights->refusal)
        return refuse(rights, error);
    if (!rights->everyone && target->by_default && target->kind == TARGET_SYSTEM) {
        target_become_own_processes(target);
        notes_set(notes, "rights", "only your processes%s: run with sudo to see the whole machine",
                  rights->kernel ? "" : ", in user space");
    } else if (!rights->kernel) {
        notes_set(notes, "rights", "user space only: run with sudo to see the kernel too");
    }
    if (target->kind == TARGET_SYSTEM || target->kind == TARGET_CGROUPS)
        return rights->everyone || refuse(rights, error);
    struct error no_bpf; /* inherited events do the job, and say so if they fall short */
    if (rights->everyone && !without_bpf && target->kind != TARGET_THREADS)
        follower->filter = filter_open(target, &no_bpf);
    follower->per_task = !follower->filter;
    CLEANUP(id_list_free) struct id_list processes = {0};
    if (follower->per_task && target->kind != TARGET_COMMAND)
        target_processes(target, &processes);
    if (descriptors_for(&processes) > MOST_DESCRIPTORS)
        follower_economize(follower);
    return true;
}

void follower_close(struct follower *follower)
{
    filter_close(follower->filter);
    follower->filter = NULL;
}

bool follower_fit_event(const struct follower *follower, struct event *event, struct error *error)
{
    if (event->whole_machine) {
        error_set(error, false, EINVAL, "'%s' belongs to a whole socket, and cannot be sampled",
                  event->name);
        return fail_fix(error, "sample an event of the CPU's cores");
    }
    if (follower->rights.kernel || event->modifiers.levels_given)
        return true;
    struct perf_event_attr attr = event_attr(event, 0);
    if (event_role(&attr) == ROLE_KERNEL_ONLY || event_is_tracepoint(event))
        return rights_explain(event->name, &attr, (struct scope){SCOPE_TASK, 0}, EACCES, error);
    event_restrict_to_user(event);
    return true;
}

enum following follower_method(const struct follower *follower, const struct event *event)
{
    struct perf_event_attr attr = event_attr(event, 0);
    /* A BPF program on a tracepoint would hide events from everyone else who listens to it. */
    if (follower->per_task || (follower->filter && event_is_tracepoint(event)))
        return FOLLOW_PER_TASK;
    /* The kernel saves the record of a task's calls only for the task's own events. */
    if (event->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK && follower->target->roots.count)
        return FOLLOW_PER_TASK;
    /* Faults and switches come in bursts, so on a CPU other programs would set their period. */
    bool bursty = attr.type == PERF_TYPE_SOFTWARE && event_role(&attr) != ROLE_CLOCK &&
                  attr.config != PERF_COUNT_SW_DUMMY;
    return bursty && follower->filter && target_is_tree(follower->target) &&
                   !follower->target->without_children
               ? FOLLOW_PER_TASK_IF_FEW
               : FOLLOW_PER_CPU;
}

bool follower_can_afford(const struct id_list *processes)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return descriptors_for(processes) <= MIN(AFFORDABLE_DESCRIPTORS, limit.rlim_cur / 8);
}

void follower_prepare(const struct follower *follower, struct sampled_event *sampled, bool per_task)
{
    sampled->per_task = per_task;
    sampled->per_thread = per_task && follower->per_thread;
    sampled->without_heirs = follower->target->without_children;
    sampled->filter = per_task || sampled->metadata ? NULL : follower->filter;
    /* Single threads are sampled alone, but any thread of their process may map code. */
    bool inherit = (sampled->metadata || follower->target->kind != TARGET_THREADS) &&
                   !follower->target->without_children && !sampled->per_thread;
    for (size_t part = 0; per_task && part < sampled->event.part_count; part++) {
        struct perf_event_attr *attr = &sampled->attrs[part];
        attr->inherit = inherit;
        attr->enable_on_exec = follower->command_held;
        if (sampled->per_thread && !sampled->metadata) /* its ring does not tell */
            attr->sample_type |= PERF_SAMPLE_CPU;
    }
    sampled->layout = layout_of(&sampled->attrs[0]);
    sampled_event_plan_streams(sampled, follower->target);
}

struct attempt {
    struct sampled_event *const *group;
    size_t count;
    size_t opened;
    struct id_list watched; /* the threads that had the group before, sorted */
    /* The last failure. */
    int code;
    size_t failed;
    struct scope scope;
};

static int open_scope(struct attempt *attempt, struct scope scope)
{
    size_t failed;
    int code = sampled_event_open_group(attempt->group, attempt->count, scope, &failed);
    attempt->opened += !code;
    if (code && code != ESRCH) {
        attempt->code = code;
        attempt->failed = failed;
        attempt->scope = scope;
    }
    return code;
}

static bool explain(const struct attempt *attempt, struct error *error)
{
    const struct sampled_event *sampled = attempt->group[attempt->failed];
    return event_explain(&sampled->event, &sampled->attrs[0], attempt->scope, attempt->code, error);
}

struct seen_thread {
    pid_t key;
};

/* Threads come and go meanwhile. One that has gone is no failure, and one that has come may have
 * been started by a thread with no event yet, so look again. */
static bool open_process(struct attempt *attempt, const struct target *target, pid_t pid)
{
    TABLE(struct seen_thread) seen = {0};
    bool every_thread = target->kind != TARGET_THREADS || attempt->group[0]->metadata;
    bool required = target->kind == TARGET_THREADS || target_names(target, pid, 0);
    bool found_new = true;
    bool failed = false;
    for (int scan = 0; scan < MOST_SCANS && found_new && !failed; scan++) {
        CLEANUP(id_list_free) struct id_list threads = {0};
        procfs_threads(pid, &threads);
        found_new = false;
        ARRAY_EACH(tid, threads.ids) {
            if (failed || TABLE_FIND(seen, tid) != NO_ID ||
                id_list_sorted_has(&attempt->watched, *tid) ||
                (!every_thread && !target_names(target, *tid, 0)))
                continue;
            TABLE_ADD(seen, tid);
            found_new = true;
            int code = open_scope(attempt, (struct scope){SCOPE_TASK, *tid});
            failed = code && code != ESRCH && (required || (code != EACCES && code != EPERM));
        }
    }
    TABLE_FREE(seen);
    return !failed;
}

static bool attach_to_tasks(const struct follower *follower, struct attempt *attempt,
                            const struct id_list *processes, struct error *error)
{
    ARRAY_EACH(pid, processes->ids) {
        /* Our collector is a new thread after each scan, and a new event starts with a burst of
         * samples. It would be kept busy with its own. */
        if (follower->per_thread && *pid == getpid())
            continue;
        if (!open_process(attempt, follower->target, *pid))
            return explain(attempt, error);
    }
    if (attempt->opened || attempt->watched.ids.count)
        return true;
    /* With nobody to watch yet, a trial on ourselves still tells whether the events exist. */
    for (size_t i = 0; !attempt->code && i < attempt->count; i++) {
        const struct sampled_event *sampled = attempt->group[i];
        attempt->failed = i;
        attempt->scope = (struct scope){SCOPE_TASK, 0};
        attempt->code = event_try(&sampled->event, sampled->attrs[0], attempt->scope);
    }
    return !attempt->code || explain(attempt, error);
}

static bool attach_filter(const struct sampled_event *sampled, struct error *error)
{
    ARRAY_EACH(opened, sampled->opened) {
        if (!filter_attach(sampled->filter, opened->descriptor)) {
            error_set_system(error, "cannot attach the BPF filter to '%s'", sampled->event.name);
            return fail_fix(error, "use --no-bpf");
        }
    }
    return true;
}

/* An event that refuses the program shows the interpreter, as it would without. */
void follower_read_frames(const struct follower *follower, const struct sampled_event *sampled,
                          size_t first)
{
    const struct perf_event_attr *attr = sampled->attrs;
    bool is_tracepoint = event_is_tracepoint(&sampled->event);
    if (!follower->frames || sampled->metadata)
        return;
    /* On a tracepoint a program runs at every hit, whether that is sampled or not. */
    bool is_read = !is_tracepoint || (!attr->freq && attr->sample_period == 1);
    runtime_frames_set_tracepoint(follower->frames, sampled->id, is_tracepoint && is_read);
    if (!is_read)
        return;
    int program = frame_reader_program(follower->frames->reader, is_tracepoint);
    if (is_tracepoint)
        frame_reader_set_tracepoint_stacks(follower->frames->reader,
                                           attr->sample_type & PERF_SAMPLE_CALLCHAIN);
    if (sampled->filter)
        filter_hand_on(sampled->filter, program);
    for (size_t i = first; !sampled->filter && i < sampled->opened.count; i++)
        ioctl(sampled->opened.items[i].descriptor, PERF_EVENT_IOC_SET_BPF, program);
}

bool follower_attach(const struct follower *follower, struct sampled_event *const *group,
                     size_t count, const struct id_list *processes, struct error *error)
{
    const struct target *target = follower->target;
    struct attempt attempt = {.group = group, .count = count};
    if (group[0]->per_task) {
        /* A thread that comes later has had its exec. */
        for (size_t i = 0; !follower->command_held && i < count; i++)
            for (size_t part = 0; part < group[i]->event.part_count; part++)
                group[i]->attrs[part].enable_on_exec = 0;
        if (sampled_event_misses_new_threads(group[0]))
            sampled_event_list_threads(group[0], &attempt.watched);
        id_list_sort(&attempt.watched);
        bool attached = attach_to_tasks(follower, &attempt, processes, error);
        id_list_free(&attempt.watched);
        return attached;
    }
    ARRAY_EACH(cgroup, target->cgroups) {
        if (open_scope(&attempt, (struct scope){SCOPE_CGROUP, *cgroup}))
            return explain(&attempt, error);
    }
    if (!target->cgroups.count && open_scope(&attempt, (struct scope){SCOPE_EVERYONE, 0}))
        return explain(&attempt, error);
    for (size_t i = 0; i < count; i++)
        if (group[i]->filter && !attach_filter(group[i], error))
            return false;
    return true;
}
