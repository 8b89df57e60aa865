#include "tasks/members.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"

enum { DEEPEST_CGROUP = 32 };
/* What sshd, cron or su starts is root's at first, and has this long to become the user's. */
enum { LOGIN_S = 5 };

bool target_names(const struct target *target, pid_t id, uint64_t birth_ticks)
{
    ARRAY_EACH(root, target->roots) {
        if (root->id == id &&
            (!root->start_ticks || !birth_ticks || root->start_ticks == birth_ticks))
            return true;
    }
    return false;
}

bool target_admits(const struct target *target, struct newcomer task)
{
    if (target->kind == TARGET_THREADS)
        return target_names(target, task.tid, task.birth_ticks);
    if (task.tid != task.pid)
        return task.born_of_member &&
               !(target->without_new_threads && task.birth_ticks > target->opened_ticks);
    /* We are a descendant of the shell that started us, and so is a command that sets the time. */
    if (target_is_tree(target))
        return target_names(target, task.pid, task.birth_ticks) ||
               (task.born_of_member && !target->without_children && task.pid != getpid());
    return target->kind == TARGET_SYSTEM || task.born_of_member;
}

static bool is_joined_and_left(const struct target *target)
{
    return target->kind == TARGET_USER || target->kind == TARGET_CGROUPS;
}

void target_judge(const struct target *target, const struct id_list *in_cgroups, pid_t pid,
                  pid_t tid, bool *member)
{
    uid_t user = is_joined_and_left(target) ? procfs_user_of(tid) : (uid_t)-1;
    if (user != (uid_t)-1)
        *member = target->kind == TARGET_USER ? user == target->user : id_list_has(in_cgroups, pid);
}

static void list_cgroup(int directory, const char *members, int depth, struct id_list *list)
{
    AUTO_CLOSE int descriptor = openat(directory, members, O_RDONLY | O_CLOEXEC);
    AUTO_FCLOSE FILE *file = descriptor < 0 ? NULL : fdopen(take_descriptor(&descriptor), "r");
    AUTO_CLOSEDIR DIR *entries = directory_open_at(directory, ".");
    for (char line[32]; file && fgets(line, sizeof line, file);)
        ARRAY_PUSH(list->ids, (pid_t)strtol(line, NULL, 10));
    for (const char *name; depth < DEEPEST_CGROUP && (name = directory_next(entries));) {
        AUTO_CLOSE int child = openat(directory, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (child >= 0)
            list_cgroup(child, members, depth + 1, list);
    }
}

void target_cgroup_processes(const struct target *target, struct id_list *processes)
{
    ARRAY_EACH(cgroup, target->cgroups)
        list_cgroup(*cgroup, "cgroup.procs", 0, processes);
}

static void add_process(struct id_list *processes, pid_t pid)
{
    if (pid > 0 && !id_list_has(processes, pid))
        ARRAY_PUSH(processes->ids, pid);
}

struct child {
    pid_t parent, pid;
};

static int by_parent(const void *left, const void *right)
{
    return COMPARE(((const struct child *)left)->parent, ((const struct child *)right)->parent);
}

static size_t first_child_of(pid_t parent, const struct child *children, size_t count)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (children[middle].parent < parent)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static void add_descendants(const struct target *target, const struct id_list *all,
                            struct id_list *processes)
{
    ARRAY(struct child) children = {0};
    id_list_sort(processes);
    ARRAY_EACH(pid, all->ids) {
        struct task_status status;
        if (!id_list_sorted_has(processes, *pid) && procfs_status(*pid, &status) &&
            (status.state != 'Z' || status.threads > 1) &&
            target_admits(target, (struct newcomer){*pid, *pid, status.start_ticks, true}))
            ARRAY_PUSH(children, (struct child){status.parent, *pid});
    }
    ARRAY_SORT(children, by_parent);
    for (size_t i = 0; i < processes->ids.count; i++) {
        pid_t parent = processes->ids.items[i];
        for (size_t at = first_child_of(parent, children.items, children.count);
             at < children.count && children.items[at].parent == parent; at++)
            ARRAY_PUSH(processes->ids, children.items[at].pid);
    }
    ARRAY_FREE(children);
}

void target_processes(const struct target *target, struct id_list *processes)
{
    CLEANUP(id_list_free) struct id_list all = {0};
    ARRAY_EACH(root, target->roots) {
        if (target_root_is_running(target, root))
            add_process(processes, procfs_process_of(root->id));
    }
    target_cgroup_processes(target, processes);
    if (target->kind == TARGET_THREADS || target->kind == TARGET_CGROUPS ||
        target->without_children)
        return;
    procfs_processes(target->kind == TARGET_SYSTEM ? processes : &all);
    if (target_is_tree(target)) {
        add_descendants(target, &all, processes);
        return;
    }
    ARRAY_EACH(pid, all.ids) {
        bool member = false;
        target_judge(target, NULL, *pid, *pid, &member);
        if (member)
            add_process(processes, *pid);
    }
}

void target_threads(const struct target *target, const struct id_list *processes,
                    struct id_list *threads)
{
    if (target->kind == TARGET_THREADS) {
        ARRAY_EACH(root, target->roots)
            ARRAY_PUSH(threads->ids, root->id);
    } else if (target->kind == TARGET_CGROUPS) {
        ARRAY_EACH(cgroup, target->cgroups)
            list_cgroup(*cgroup, "cgroup.threads", 0, threads);
    } else {
        ARRAY_EACH(pid, processes->ids)
            procfs_threads(*pid, threads);
    }
}

void target_find_newcomers(const struct target *target, struct id_list *examined,
                           struct id_list *newcomers)
{
    uint64_t now_ticks = procfs_now_ticks();
    uint64_t login_ticks = LOGIN_S * (uint64_t)sysconf(_SC_CLK_TCK);
    CLEANUP(id_list_free) struct id_list all = {0};
    CLEANUP(id_list_free) struct id_list before = *examined;
    *examined = (struct id_list){0};
    procfs_processes(&all);
    ARRAY_EACH(pid, all.ids) {
        struct task_status status;
        bool member = false;
        if (!id_list_sorted_has(&before, *pid) && procfs_status(*pid, &status) &&
            status.start_ticks >= target->opened_ticks) {
            target_judge(target, NULL, *pid, *pid, &member);
            if (member)
                ARRAY_PUSH(newcomers->ids, *pid);
            else if (status.start_ticks + login_ticks > now_ticks)
                continue;
        }
        ARRAY_PUSH(examined->ids, *pid);
    }
}
