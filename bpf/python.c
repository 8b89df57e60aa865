#include "bpf/python.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "python.skel.h"
#include "tasks/procfs.h"

struct python_probe {
    struct python_bpf *program;
    struct ring_buffer *ring;
    python_record_visitor *visit;
    void *context;
};

static int take_record(void *context, void *data, size_t size)
{
    const struct python_probe *probe = context;
    probe->visit(probe->context, data, size);
    return 0;
}

static bool load(struct python_bpf *program, size_t ring_bytes)
{
    program->rodata->pid_namespace = procfs_in_root_pid_namespace() ? 0 : procfs_pid_namespace();
    program->rodata->waking_bytes = ring_bytes / 4;
    bpf_map__set_max_entries(program->maps.records, (uint32_t)ring_bytes);
    return python_bpf__load(program) == 0;
}

struct python_probe *python_probe_open(size_t ring_bytes, struct error *error)
{
    struct python_probe *probe = memory_zeroed(1, sizeof *probe);
    libbpf_set_print(NULL);
    probe->program = python_bpf__open();
    if (probe->program && load(probe->program, ring_bytes))
        probe->ring = ring_buffer__new(python_probe_descriptor(probe), take_record, probe, NULL);
    if (probe->ring)
        return probe;
    if (errno == EPERM)
        error_set(error, false, EPERM, "reading them takes BPF, so run with sudo");
    else
        error_set_system(error, "that takes Linux 5.8 or later with BTF, and this one refuses");
    python_probe_close(probe);
    return NULL;
}

void python_probe_close(struct python_probe *probe)
{
    if (!probe)
        return;
    ring_buffer__free(probe->ring);
    python_bpf__destroy(probe->program);
    free(probe);
}

int python_probe_program(const struct python_probe *probe, bool for_tracepoint)
{
    return bpf_program__fd(for_tracepoint ? probe->program->progs.on_tracepoint
                                          : probe->program->progs.on_sample);
}

void python_probe_set_tracepoint_stacks(const struct python_probe *probe, bool on)
{
    probe->program->bss->tracepoints_have_stacks = on;
}

int python_probe_descriptor(const struct python_probe *probe)
{
    return bpf_map__fd(probe->program->maps.records);
}

bool python_probe_add(const struct python_probe *probe, const struct python_program_key *key,
                      const struct python_program *program)
{
    return bpf_map_update_elem(bpf_map__fd(probe->program->maps.programs), key, program, BPF_ANY) ==
           0;
}

void python_probe_remove(const struct python_probe *probe, const struct python_program_key *key)
{
    bpf_map_delete_elem(bpf_map__fd(probe->program->maps.programs), key);
}

void python_probe_take(struct python_probe *probe, python_record_visitor *visit, void *context)
{
    probe->visit = visit;
    probe->context = context;
    ring_buffer__consume(probe->ring);
}

void python_probe_forget_code(const struct python_probe *probe)
{
    probe->program->bss->epoch++;
}

uint64_t python_probe_lost(const struct python_probe *probe)
{
    /* The program's additions order nothing. */
    return __atomic_load_n(&probe->program->bss->lost, __ATOMIC_RELAXED);
}

bool python_probe_gave_up(const struct python_probe *probe)
{
    return probe->program->bss->gave_up;
}
