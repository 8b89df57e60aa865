#include "bpf/filter.h"

#include <bpf/bpf.h>
#include <sys/ioctl.h>

#include "bpf/kernel_types.h"
#include "bpf/membership.h"
#include "filter.skel.h"
#include "perf/abi.h"

struct filter {
    struct filter_bpf *program;
};

static bool load(struct filter_bpf *program, const struct target *target)
{
    membership_prepare(program->obj, &program->rodata->membership, target);
    if (target->kind == TARGET_COMMAND)
        program->bss->awaited = (uint32_t)target->command.pid;
    if (filter_bpf__load(program) != 0 || filter_bpf__attach(program) != 0)
        return false;
    membership_add_running(&program->bss->members, target);
    return true;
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
