#include "bpf/membership.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

enum { MOST_MEMBERS = 32768, FEW_MEMBERS = 256 };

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
    rule->cgroup_count = (uint32_t)target->cgroups.count;
    for (size_t i = 0; i < MEMBERSHIP_CPU_WORDS; i++)
        rule->cpus[i] = target->has_cpus ? target->cpus.words[i] : UINT64_MAX;
    bpf_program__set_autoload(bpf_object__find_program_by_name(object, "on_fork"),
                              target->roots.count > 0);
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "members"),
                             target->roots.count ? MOST_MEMBERS : 1);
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

void membership_add_tasks(const struct bpf_object *object, const struct target *target,
                          const struct id_list *processes)
{
    int map = bpf_object__find_map_fd_by_name(object, "members");
    ARRAY_EACH(root, target->roots)
        bpf_map_update_elem(map, &root->id, &(uint64_t){0}, BPF_ANY);
    for (size_t i = 0; target_is_tree(target) && i < processes->ids.count; i++)
        bpf_map_update_elem(map, &processes->ids.items[i], &(uint64_t){0}, BPF_ANY);
}

void membership_list(const struct bpf_object *object, struct id_list *members)
{
    int map = bpf_object__find_map_fd_by_name(object, "members");
    pid_t id = 0;
    for (int count = 0;
         count < MOST_MEMBERS && bpf_map_get_next_key(map, count ? &id : NULL, &id) == 0; count++)
        ARRAY_PUSH(members->ids, id);
}

void membership_prune(const struct bpf_object *object)
{
    CLEANUP(id_list_free) struct id_list members = {0};
    int map = bpf_object__find_map_fd_by_name(object, "members");
    membership_list(object, &members);
    ARRAY_EACH(id, members.ids) {
        if (members.ids.count > FEW_MEMBERS && getpgid(*id) < 0 && errno == ESRCH)
            bpf_map_delete_elem(map, id);
    }
}
