#include "bpf/probes/allocations.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "bpf/membership.h"
#include "event/tracing.h"

#include "allocations.skel.h"

enum { SMALLEST_RING = 256 * 1024, MOST_STACKS = 8192, MOST_PROBES = 2048 };

struct allocations {
    struct allocations_bpf *program;
    struct ring_buffer *ring;
    const struct allocation_reader *reader; /* while the ring is read */
};

static bool load(struct allocations_bpf *program, const struct allocations_setup *setup)
{
    enum { X86_RESULT = 10 };
    uint32_t ring_bytes = SMALLEST_RING;
    while (ring_bytes <= setup->memory_bytes / 3 && ring_bytes < 64 * SMALLEST_RING)
        ring_bytes *= 2;
    struct allocations_bpf__rodata *fixed = program->rodata;
    membership_prepare(program->obj, &fixed->membership, setup->target);
    bpf_program__set_autoload(program->progs.on_fork, false);
    bpf_program__set_autoload(program->progs.on_exec, false);
    fixed->saved = SAVED_REGISTERS;
    fixed->result_register = SAVED_REGISTERS.link ? 0 : X86_RESULT;
    fixed->is_at_probes = true;
    fixed->with_kernel = false;
    fixed->most_copied_bytes = STACK_COPY_WORDS * sizeof(__u64);
    fixed->waking_bytes = ring_bytes / 8;
    fixed->frames_waking_bytes = frame_reader_share(setup->frames, program->obj);
    program->bss->copies_all = true;
    bpf_map__set_max_entries(program->maps.actions, MOST_PROBES);
    bpf_map__set_max_entries(program->maps.sent, MOST_STACKS);
    bpf_map__set_max_entries(program->maps.records, ring_bytes);
    return allocations_bpf__load(program) == 0;
}

static int take_record(void *context, void *data, size_t size)
{
    const struct allocation_reader *reader = ((const struct allocations *)context)->reader;
    (void)size;
    if (*(const __u64 *)data == RECORD_OF_STACK)
        reader->stack(reader->context, data);
    else
        reader->block(reader->context, data);
    return 0;
}

struct allocations *allocations_open(const struct allocations_setup *setup, struct error *error)
{
    struct allocations *allocations = memory_zeroed(1, sizeof *allocations);
    libbpf_set_print(NULL);
    allocations->program = allocations_bpf__open();
    if (allocations->program && load(allocations->program, setup))
        allocations->ring =
            ring_buffer__new(allocations_descriptor(allocations), take_record, allocations, NULL);
    if (allocations->ring)
        return allocations;
    tracing_explain("asking the allocator", errno, error);
    allocations_close(allocations);
    return NULL;
}

void allocations_close(struct allocations *allocations)
{
    if (!allocations)
        return;
    ring_buffer__free(allocations->ring);
    allocations_bpf__destroy(allocations->program);
    free(allocations);
}

struct probe_handler allocations_handler(const struct allocations *allocations)
{
    return (struct probe_handler){bpf_program__fd(allocations->program->progs.on_probe),
                                  bpf_map__fd(allocations->program->maps.actions)};
}

struct allocating_process *allocations_processes(const struct allocations *allocations)
{
    return allocations->program->bss->processes;
}

void allocations_take(struct allocations *allocations, const struct allocation_reader *reader)
{
    allocations->reader = reader;
    ring_buffer__consume(allocations->ring);
}

int allocations_descriptor(const struct allocations *allocations)
{
    return bpf_map__fd(allocations->program->maps.records);
}

struct sent_stacks allocations_stacks(const struct allocations *allocations)
{
    const struct allocations_bpf *program = allocations->program;
    return (struct sent_stacks){bpf_map__fd(program->maps.sent), MOST_STACKS, program->bss->shapes};
}
