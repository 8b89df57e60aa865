#include "tasks/target.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "tasks/cgroup_search.h"
#include "tasks/members.h"

static bool is_running(enum target_kind kind, const struct task_status *status)
{
    /* A process whose first thread has left shows as a zombie while the others run. */
    return (status->state != 'Z' && status->state != 'X') ||
           (kind == TARGET_PROCESSES && status->threads > 1);
}

static bool add_root(struct target *target, pid_t id)
{
    struct task_status status;
    if (id <= 0 || !procfs_status(id, &status) || !is_running(target->kind, &status))
        return false;
    ARRAY_EACH(root, target->roots) {
        if (root->id == id)
            return true;
    }
    ARRAY_PUSH(target->roots, (struct target_root){id, status.start_ticks});
    return true;
}

static bool is_called(pid_t pid, const char *name)
{
    struct task_status status;
    char program[PATH_MAX];
    if (procfs_status(pid, &status) && text_equal(status.comm, name))
        return true;
    return file_read(program, sizeof program, "/proc/%d/cmdline", pid) &&
           text_equal(text_base_name(program), name);
}

static bool add_by_name(struct target *target, const char *name, struct error *error)
{
    CLEANUP(id_list_free) struct id_list all = {0};
    bool found = false;
    procfs_processes(&all);
    ARRAY_EACH(pid, all.ids) {
        if (*pid != getpid() && is_called(*pid, name))
            found |= add_root(target, *pid);
    }
    if (found)
        return true;
    error_set(error, false, ESRCH, "no such process: none is called '%s'", name);
    return fail_fix(error, "give the exact name, as `ps -e` shows it, or a process id");
}

static bool add_by_id(struct target *target, const char *text, uint64_t id, struct error *error)
{
    bool threads = target->kind == TARGET_THREADS;
    if (!id || id > INT32_MAX)
        return fail_usage(error, "'%s' is not a %s id", text, threads ? "thread" : "process");
    if (add_root(target, threads ? (pid_t)id : procfs_process_of((pid_t)id)))
        return true;
    error_set(error, false, ESRCH, "no such %s: %s", threads ? "thread" : "process", text);
    return fail_fix(error, "it may have exited; `ps -e%s` lists those that run",
                    threads ? "L" : "");
}

static size_t count_descendants(const struct target *target)
{
    CLEANUP(id_list_free) struct id_list processes = {0};
    size_t count = 0;
    target_processes(target, &processes);
    ARRAY_EACH(pid, processes.ids)
        count += !target_names(target, *pid, 0);
    return count;
}

static bool open_tasks(struct target *target, const char *list, struct error *error)
{
    AUTO_FREE char *copy = memory_copy_string(list);
    bool threads = target->kind == TARGET_THREADS;
    for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
        uint64_t id;
        item = text_trim(item);
        bool numeric = text_to_unsigned(item, &id);
        if (!numeric && (threads || !*item || *item == '-'))
            return fail_usage(error, "'%s' is not a list of %s", list,
                              threads ? "thread ids" : "process ids or names");
        if (!(numeric ? add_by_id(target, item, id, error) : add_by_name(target, item, error)))
            return false;
    }
    struct task_status first = {.comm = "?"};
    if (!target->roots.count)
        return fail_usage(error, "the list of ids is empty");
    procfs_status(target->roots.items[0].id, &first);
    text_format(target->label, sizeof target->label, "%s (%s %d", first.comm,
                threads ? "tid" : "pid", target->roots.items[0].id);
    if (target->roots.count > 1)
        text_append(target->label, sizeof target->label, " and %zu more", target->roots.count - 1);
    target->descendants = threads ? 0 : count_descendants(target);
    if (target->descendants)
        text_append(target->label, sizeof target->label, ", with %zu descendant%s",
                    target->descendants, target->descendants == 1 ? "" : "s");
    text_append(target->label, sizeof target->label, ")");
    return true;
}

static bool open_user(struct target *target, const char *name, struct error *error)
{
    uint64_t id;
    const struct passwd *entry = getpwnam(name);
    if (entry)
        id = entry->pw_uid;
    else if (!text_to_unsigned(name, &id) || id >= UINT32_MAX)
        return fail_usage(error, "unknown user '%s'", name);
    target->user = (uid_t)id;
    text_format(target->label, sizeof target->label, "user %s", name);
    return true;
}

static bool open_cgroups(struct target *target, const char *list, struct error *error)
{
    AUTO_FREE char *copy = memory_copy_string(list);
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        if (!*name)
            return fail_usage(error, "'%s' is not a list of cgroups", list);
        int directory = cgroup_open(name, error);
        if (directory < 0)
            return false;
        ARRAY_PUSH(target->cgroups, directory);
    }
    text_format(target->label, sizeof target->label, "cgroup %s", list);
    return true;
}

static bool open_cpus(struct target *target, const char *list, struct error *error)
{
    struct cpus online;
    char text[256];
    if (!cpus_parse(&target->cpus, list))
        return fail_usage(error, "'%s' is not a list of CPUs, such as 0-3,8", list);
    target->has_cpus = true;
    cpus_online(&online);
    CPUS_EACH(cpu, &target->cpus) {
        if (!cpus_has(&online, cpu)) {
            cpus_format(&online, text, sizeof text);
            error_set(error, false, ENODEV, "CPU %d of '%s' is not online", cpu, list);
            return fail_fix(error, "the online CPUs are %s", text);
        }
    }
    return true;
}

static bool open_kind(struct target *target, const struct target_request *request,
                      struct error *error)
{
    /* As in perf, -a beside a narrower target is the narrower target. */
    if (!!request->processes + !!request->threads + !!request->user + !!request->cgroups > 1)
        return fail_usage(error, "give only one of -p, -t, -u and -G");
    if (request->processes || request->threads) {
        target->kind = request->threads ? TARGET_THREADS : TARGET_PROCESSES;
        return open_tasks(target, request->threads ? request->threads : request->processes, error);
    }
    if (request->user) {
        target->kind = TARGET_USER;
        return open_user(target, request->user, error);
    }
    if (request->cgroups) {
        target->kind = TARGET_CGROUPS;
        return open_cgroups(target, request->cgroups, error);
    }
    target->kind = request->command && !request->all ? TARGET_COMMAND : TARGET_SYSTEM;
    target->by_default = !request->command && !request->all && !request->cpus;
    text_copy(target->label, sizeof target->label, "whole machine");
    return true;
}

bool target_open(struct target *target, const struct target_request *request, struct error *error)
{
    *target = (struct target){.without_children = request->without_children,
                              .without_new_threads = request->without_new_threads,
                              .opened_ticks = procfs_now_ticks()};
    if ((request->cpus && !open_cpus(target, request->cpus, error)) ||
        !open_kind(target, request, error) ||
        (request->command && !command_fork(&target->command, request->command, error)))
        return false;
    target->without_children &= target_is_tree(target);
    if (target->kind == TARGET_COMMAND) {
        ARRAY_PUSH(target->roots, (struct target_root){.id = target->command.pid});
        text_format(target->label, sizeof target->label, "%s (pid %d)",
                    text_base_name(target->command.name), target->command.pid);
    }
    if (request->cpus)
        text_append(target->label, sizeof target->label, " on CPU %s", request->cpus);
    return true;
}

void target_close(struct target *target)
{
    command_end(&target->command, SIGTERM);
    ARRAY_EACH(cgroup, target->cgroups)
        close(*cgroup);
    ARRAY_FREE(target->cgroups);
    ARRAY_FREE(target->roots);
}

bool target_open_alone(struct target *target, pid_t pid)
{
    *target = (struct target){
        .kind = TARGET_PROCESSES, .without_children = true, .opened_ticks = procfs_now_ticks()};
    return add_root(target, pid);
}

void target_become_own_processes(struct target *target)
{
    target->kind = TARGET_USER;
    target->user = getuid();
    text_copy(target->label, sizeof target->label, "your processes");
}

bool target_is_tree(const struct target *target)
{
    return target->kind == TARGET_PROCESSES || target->kind == TARGET_COMMAND;
}

bool target_covers_cpu(const struct target *target, int cpu)
{
    return !target->has_cpus || cpus_has(&target->cpus, cpu);
}

bool target_root_is_running(const struct target *target, const struct target_root *root)
{
    struct task_status status;
    if (target->kind == TARGET_COMMAND)
        return !target->command.ended;
    return procfs_status(root->id, &status) && status.start_ticks == root->start_ticks &&
           is_running(target->kind, &status);
}

bool target_has_ended(struct target *target)
{
    if (target->command.pid && command_has_ended(&target->command))
        return true;
    ARRAY_EACH(root, target->roots) {
        if (target_root_is_running(target, root))
            return false;
    }
    return target->roots.count > 0;
}
