#include "bpf/filter.h"

#include <bpf/bpf.h>
#include <sys/ioctl.h>

#include "bpf/kernel_types.h"
#include "filter.skel.h"
#include "perf/abi.h"

struct filter {
    struct filter_bpf *program;
};

static bool load(struct filter_bpf *program, const struct target *target)
{
    bool by_user = target->kind == TARGET_USER;
    program->rodata->by_user = by_user;
    program->rodata->user = target->user;
    program->rodata->pid_namespace = procfs_in_root_pid_namespace() ? 0 : procfs_pid_namespace();
    bpf_program__set_autoload(program->progs.on_fork, !by_user && !target->without_children);
    bpf_program__set_autoload(program->progs.on_exec, target->kind == TARGET_COMMAND);
    if (target->kind == TARGET_COMMAND) {
        program->bss->awaited = (uint32_t)target->command.pid;
    } else {
        ARRAY_EACH(root, target->roots)
            program->bss->members[root->id / 64] |= UINT64_C(1) << (root->id % 64);
    }
    return filter_bpf__load(program) == 0 && filter_bpf__attach(program) == 0;
}

struct filter *filter_open(const struct target *target, struct error *error)
{
    libbpf_set_print(NULL);
    char types[PATH_MAX];
    size_t size;
    const void *bytes = filter_bpf__elf_bytes(&size);
    LIBBPF_OPTS(bpf_object_open_opts, options,
                .btf_custom_path = kernel_types_for(bytes, size, types) ? types : NULL);
    struct filter_bpf *program = filter_bpf__open_opts(&options);
    if (!program || !load(program, target)) {
        error_set_system(error, "cannot load a BPF program");
        filter_bpf__destroy(program);
        return NULL;
    }
    struct filter *filter = memory_zeroed(1, sizeof *filter);
    filter->program = program;
    return filter;
}

void filter_close(struct filter *filter)
{
    if (filter)
        filter_bpf__destroy(filter->program);
    free(filter);
}

bool filter_attach(const struct filter *filter, int event)
{
    return ioctl(event, PERF_EVENT_IOC_SET_BPF,
                 bpf_program__fd(filter->program->progs.on_sample)) == 0;
}

bool filter_hand_on(const struct filter *filter, int program)
{
    return bpf_map_update_elem(bpf_map__fd(filter->program->maps.next), &(uint32_t){0}, &program,
                               BPF_ANY) == 0;
}

bool filter_has_dropped(const struct filter *filter, uint64_t id)
{
    const struct filter_bpf__bss *shared = filter->program->bss;
    /* The program's stores order nothing. */
    return __atomic_load_n(&shared->dropped[id % sizeof shared->dropped], __ATOMIC_RELAXED);
}
