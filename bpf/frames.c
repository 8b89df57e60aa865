#include "bpf/frames.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "frames.skel.h"
#include "tasks/procfs.h"

struct frame_reader {
    int programs, state_map, records;
    size_t ring_bytes;
    struct walkers_state *state;
    struct ring_buffer *ring;
    struct frames_bpf *program; /* NULL until it is loaded */
    frames_visitor *visit;
    void *context;
};

static int take_record(void *context, void *data, size_t size)
{
    const struct frame_reader *reader = context;
    reader->visit(reader->context, data, size);
    return 0;
}

static bool explain(struct error *error)
{
    if (errno == EPERM)
        return fail(error, EPERM, "reading them takes BPF, so run with sudo");
    return fail_system(error, "that takes Linux 5.8 or later with BTF, and this one refuses");
}

static bool create_maps(struct frame_reader *reader)
{
    LIBBPF_OPTS(bpf_map_create_opts, mapped, .map_flags = BPF_F_MMAPABLE);
    reader->programs =
        bpf_map_create(BPF_MAP_TYPE_HASH, "frame_programs", sizeof(struct program_key),
                       sizeof(struct runtime_program), RUNTIME_MOST_PROGRAMS, NULL);
    reader->state_map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "frame_state", sizeof(__u32),
                                       sizeof *reader->state, 1, &mapped);
    reader->records = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "frame_records", 0, 0,
                                     (uint32_t)reader->ring_bytes, NULL);
    if (reader->programs < 0 || reader->state_map < 0 || reader->records < 0)
        return false;
    void *state =
        mmap(NULL, sizeof *reader->state, PROT_READ | PROT_WRITE, MAP_SHARED, reader->state_map, 0);
    reader->state = state == MAP_FAILED ? NULL : state;
    return reader->state != NULL;
}

struct frame_reader *frame_reader_open(size_t ring_bytes, struct error *error)
{
    struct frame_reader *reader = memory_zeroed(1, sizeof *reader);
    libbpf_set_print(NULL);
    reader->ring_bytes = ring_bytes;
    if (create_maps(reader))
        reader->ring = ring_buffer__new(reader->records, take_record, reader, NULL);
    if (reader->ring)
        return reader;
    explain(error);
    frame_reader_close(reader);
    return NULL;
}

uint64_t frame_reader_share(const struct frame_reader *reader, struct bpf_object *object)
{
    struct bpf_map *records = bpf_object__find_map_by_name(object, "frame_records");
    bpf_map__set_max_entries(records, (uint32_t)getpagesize());
    bool is_shared = reader && !bpf_map__reuse_fd(records, reader->records) &&
                     !bpf_map__reuse_fd(bpf_object__find_map_by_name(object, "frame_state"),
                                        reader->state_map) &&
                     !bpf_map__reuse_fd(bpf_object__find_map_by_name(object, "frame_programs"),
                                        reader->programs);
    return is_shared ? reader->ring_bytes / 4 : 0;
}

bool frame_reader_load(struct frame_reader *reader, unsigned walkers, struct error *error)
{
    struct frames_bpf *program = frames_bpf__open();
    if (!program)
        return explain(error);
    program->rodata->saved = SAVED_REGISTERS;
    program->rodata->walkers_left_out = ~walkers;
    program->rodata->pid_namespace = procfs_in_root_pid_namespace() ? 0 : procfs_pid_namespace();
    program->rodata->frames_waking_bytes = frame_reader_share(reader, program->obj);
    bool is_loaded =
        (program->rodata->frames_waking_bytes && frames_bpf__load(program) == 0) || explain(error);
    frames_bpf__destroy(is_loaded ? reader->program : program);
    reader->program = is_loaded ? program : reader->program;
    return is_loaded;
}

void frame_reader_close(struct frame_reader *reader)
{
    if (!reader)
        return;
    ring_buffer__free(reader->ring);
    frames_bpf__destroy(reader->program);
    if (reader->state)
        munmap(reader->state, sizeof *reader->state);
    cleanup_descriptor(&reader->programs);
    cleanup_descriptor(&reader->state_map);
    cleanup_descriptor(&reader->records);
    free(reader);
}

int frame_reader_program(const struct frame_reader *reader, bool for_tracepoint)
{
    return bpf_program__fd(for_tracepoint ? reader->program->progs.on_tracepoint
                                          : reader->program->progs.on_sample);
}

void frame_reader_set_tracepoint_stacks(const struct frame_reader *reader, bool on)
{
    reader->state->tracepoints_have_stacks = on;
}

int frame_reader_descriptor(const struct frame_reader *reader)
{
    return reader->records;
}

bool frame_reader_add(const struct frame_reader *reader, const struct program_key *key,
                      const struct runtime_program *program)
{
    reader->state->has_programs = true;
    return bpf_map_update_elem(reader->programs, key, program, BPF_ANY) == 0;
}

void frame_reader_remove(const struct frame_reader *reader, const struct program_key *key)
{
    bpf_map_delete_elem(reader->programs, key);
}

void frame_reader_take(struct frame_reader *reader, frames_visitor *visit, void *context)
{
    reader->visit = visit;
    reader->context = context;
    ring_buffer__consume(reader->ring);
}

struct walkers_state *frame_reader_state(const struct frame_reader *reader)
{
    return reader->state;
}

uint64_t frame_reader_lost(const struct frame_reader *reader)
{
    /* The programs' additions order nothing. */
    return __atomic_load_n(&reader->state->lost, __ATOMIC_RELAXED);
}

bool frame_reader_gave_up(const struct frame_reader *reader, enum walker walker)
{
    return reader->state->gave_up[walker];
}
