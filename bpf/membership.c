#include "bpf/membership.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "tasks/members.h"

void membership_prepare(struct bpf_object *object, struct membership *rule,
                        const struct target *target)
{
    static const enum membership_kind kinds[] = {
        [TARGET_SYSTEM] = OF_ALL,      [TARGET_PROCESSES] = OF_PROCESSES,
        [TARGET_THREADS] = OF_THREADS, [TARGET_USER] = OF_USER,
        [TARGET_CGROUPS] = OF_CGROUPS, [TARGET_COMMAND] = OF_PROCESSES};
    _Static_assert(sizeof rule->cpus == sizeof target->cpus, "one bit for each CPU");
    rule->kind = kinds[target->kind];
    rule->pid_namespace = procfs_in_root_pid_namespace() ? 0 : procfs_pid_namespace();
    rule->user = target->user;
    rule->without_children = target->without_children;
    rule->cgroup_count = (uint32_t)target->cgroups.count;
    for (size_t i = 0; i < MEMBERSHIP_CPU_WORDS; i++)
        rule->cpus[i] = target->has_cpus ? target->cpus.words[i] : UINT64_MAX;
    bpf_program__set_autoload(bpf_object__find_program_by_name(object, "on_fork"),
                              rule->kind >= OF_PROCESSES);
    bpf_program__set_autoload(bpf_object__find_program_by_name(object, "on_exec"),
                              target->command.pid != 0);
}

bool membership_add_cgroups(const struct bpf_object *object, const struct target *target,
                            struct error *error)
{
    int map = bpf_object__find_map_fd_by_name(object, "cgroups");
    for (uint32_t i = 0; i < target->cgroups.count; i++)
        if (bpf_map_update_elem(map, &i, &target->cgroups.items[i], BPF_ANY) != 0)
            return fail(error, errno,
                        "waits and calls are followed only in cgroups of version 2, and at most %d",
                        MEMBERSHIP_MOST_CGROUPS);
    return true;
}

/* Returns whether it is new. */
static bool add(struct members *members, pid_t id)
{
    __u64 bit = UINT64_C(1) << id % 64;
    /* Beside on_fork(), which changes other bits of the word. It orders nothing. */
    return !(__atomic_fetch_or(&members->words[(uint32_t)id / 64 % MEMBERSHIP_WORDS], bit,
                               __ATOMIC_RELAXED) &
             bit);
}

bool membership_add(struct members *members, const struct target *target,
                    const struct id_list *processes)
{
    bool added = false;
    ARRAY_EACH(root, target->roots)
        added |= add(members, root->id);
    for (size_t i = 0; target_is_tree(target) && i < processes->ids.count; i++)
        added |= add(members, processes->ids.items[i]);
    return added;
}

/* A process that forks before it is a member has a child that only another look finds. */
void membership_add_running(struct members *members, const struct target *target)
{
    enum { MOST_SCANS = 3 };
    for (int scan = 0; target->roots.count && scan < MOST_SCANS; scan++) {
        CLEANUP(id_list_free) struct id_list processes = {0};
        target_processes(target, &processes);
        if (!membership_add(members, target, &processes))
            break;
    }
}

void membership_list(const struct members *members, struct id_list *list)
{
    for (pid_t word = 0; word < MEMBERSHIP_WORDS; word++) {
        /* The programs' additions order nothing. */
        __u64 bits = __atomic_load_n(&members->words[word], __ATOMIC_RELAXED);
        for (; bits; bits &= bits - 1) {
            pid_t id = word * 64 + __builtin_ctzll(bits);
            if (getpgid(id) >= 0 || errno != ESRCH)
                ARRAY_PUSH(list->ids, id);
        }
    }
}
