#include "bpf/waits.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "event/off_cpu.h"
#include "waits.skel.h"

enum { BATCH = 256, BYTES_PER_SUM = 4096, FEWEST_SUMS = 1024, MOST_SUMS = 1 << 20 };
enum { SMALLEST_RING = 256 * 1024, LARGEST_RING = 64 * 1024 * 1024 };

/* Where the kernel saves each of the registers that architecture_perf_mask() asks for. */
#if defined(__x86_64__)
enum { SAVED_WORDS = 21, SAVED_STACK_POINTER = 19 };
static const uint8_t saved_at[] = {10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0};
#elif defined(__aarch64__)
enum { SAVED_WORDS = 33, SAVED_STACK_POINTER = 31 };
static const uint8_t saved_at[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                   11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                   22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};
#else
enum { SAVED_WORDS = 0, SAVED_STACK_POINTER = 0 };
static const uint8_t saved_at[] = {0};
#endif

struct waits {
    struct waits_bpf *program;
    struct ring_buffer *ring;
    uint64_t most_stacks;
    wait_stack_visitor *visit;
    void *context;
};

static void describe_target(struct waits_bpf *program, const struct target *target)
{
    static const enum wait_scope scopes[] = {
        [TARGET_SYSTEM] = WAIT_OF_ALL,      [TARGET_PROCESSES] = WAIT_OF_PROCESSES,
        [TARGET_THREADS] = WAIT_OF_THREADS, [TARGET_USER] = WAIT_OF_USER,
        [TARGET_CGROUPS] = WAIT_OF_CGROUPS, [TARGET_COMMAND] = WAIT_OF_PROCESSES};
    _Static_assert(sizeof program->rodata->cpus == sizeof target->cpus, "one bit for each CPU");
    program->rodata->pid_namespace = procfs_in_root_pid_namespace() ? 0 : procfs_pid_namespace();
    program->rodata->scope = scopes[target->kind];
    program->rodata->user = target->user;
    program->rodata->cgroup_count = (uint32_t)target->cgroups.count;
    for (size_t i = 0; i < WAIT_CPU_WORDS; i++)
        program->rodata->cpus[i] = target->has_cpus ? target->cpus.words[i] : UINT64_MAX;
    bpf_program__set_autoload(program->progs.on_fork, target->roots.count > 0);
}

static bool load(struct waits *waits, const struct waits_setup *setup)
{
    struct waits_bpf *program = waits->program;
    uint32_t sums = (uint32_t)MIN(MAX(setup->memory_bytes / BYTES_PER_SUM, FEWEST_SUMS), MOST_SUMS);
    uint32_t ring_bytes = SMALLEST_RING;
    while (ring_bytes < MIN(setup->memory_bytes / 16, LARGEST_RING))
        ring_bytes *= 2;
    size_t blocks = setup->copy_bytes / (WAIT_BLOCK_WORDS * sizeof(uint64_t)) + 1;
    describe_target(program, setup->target);
    program->rodata->by_cpu = setup->by_cpu;
    program->rodata->with_kernel = !setup->modifiers->exclude_kernel;
    program->rodata->with_user = !setup->modifiers->exclude_user;
    program->rodata->register_words = SAVED_WORDS;
    program->rodata->stack_pointer_word = SAVED_STACK_POINTER;
    program->rodata->copy_blocks = setup->copy_bytes ? (uint32_t)blocks : WAIT_COPY_BLOCKS;
    program->rodata->waking_bytes = ring_bytes / 8;
    /* The rest is for the time of the threads whose stacks find no room. */
    program->bss->stack_allowance = waits->most_stacks = sums / 4 * 3;
    bpf_map__set_max_entries(program->maps.sums, sums);
    bpf_map__set_max_entries(program->maps.sleepers, sums);
    bpf_map__set_max_entries(program->maps.members, setup->target->roots.count ? sums : 1);
    bpf_map__set_max_entries(program->maps.stacks, ring_bytes);
    return waits_bpf__load(program) == 0 && waits_bpf__attach(program) == 0;
}

static bool add_cgroups(const struct waits *waits, const struct target *target, struct error *error)
{
    int map = bpf_map__fd(waits->program->maps.cgroups);
    for (uint32_t i = 0; i < target->cgroups.count; i++)
        if (bpf_map_update_elem(map, &i, &target->cgroups.items[i], BPF_ANY) != 0)
            return fail(error, errno, "off-cpu follows only cgroups of version 2, and at most %d",
                        WAIT_MOST_CGROUPS);
    return true;
}

static int take_stack(void *context, void *data, size_t size)
{
    const struct waits *waits = context;
    waits->visit(waits->context, data, size);
    return 0;
}

struct waits *waits_open(const struct waits_setup *setup, struct error *error)
{
    struct waits *waits = memory_zeroed(1, sizeof *waits);
    libbpf_set_print(NULL);
    waits->program = waits_bpf__open();
    if (waits->program && load(waits, setup))
        waits->ring = ring_buffer__new(waits_descriptor(waits), take_stack, waits, NULL);
    if (waits->ring ? add_cgroups(waits, setup->target, error) : off_cpu_explain(errno, error))
        return waits;
    waits_close(waits);
    return NULL;
}

void waits_close(struct waits *waits)
{
    if (!waits)
        return;
    ring_buffer__free(waits->ring);
    waits_bpf__destroy(waits->program);
    free(waits);
}

void waits_add_member(const struct waits *waits, pid_t id)
{
    bpf_map_update_elem(bpf_map__fd(waits->program->maps.members), &id, &(uint64_t){0}, BPF_ANY);
}

void waits_prune_members(const struct waits *waits)
{
    CLEANUP(id_list_free) struct id_list members = {0};
    int map = bpf_map__fd(waits->program->maps.members);
    for (pid_t id = 0; members.ids.count < MOST_SUMS &&
                       bpf_map_get_next_key(map, members.ids.count ? &id : NULL, &id) == 0;)
        ARRAY_PUSH(members.ids, id);
    ARRAY_EACH(id, members.ids) {
        if (members.ids.count > BATCH && getpgid(*id) < 0 && errno == ESRCH)
            bpf_map_delete_elem(map, id);
    }
}

void waits_set_copying(const struct waits *waits, bool all, pid_t process)
{
    waits->program->bss->copies_all = all;
    waits->program->bss->copied_process = (uint32_t)process;
}

void waits_set_epoch(const struct waits *waits, uint32_t epoch)
{
    waits->program->bss->epoch = epoch;
}

bool waits_add_sleeper(const struct waits *waits, uint64_t key, const struct wait_sum *sum)
{
    const struct waits_bpf *program = waits->program;
    if (bpf_map_update_elem(bpf_map__fd(program->maps.sums), &key, sum, BPF_NOEXIST) == 0 &&
        bpf_map_update_elem(bpf_map__fd(program->maps.sleepers), &sum->tid, &key, BPF_NOEXIST) == 0)
        return true;
    if (errno != EEXIST) /* the program adds to it too */
        __atomic_fetch_add(&program->bss->dropped, 1, __ATOMIC_RELAXED);
    waits_remove(waits, key, false);
    return false;
}

void waits_remove(const struct waits *waits, uint64_t key, bool had_stack)
{
    bpf_map_delete_elem(bpf_map__fd(waits->program->maps.sums), &key);
    waits->program->bss->stack_allowance += had_stack;
}

void waits_each_sum(const struct waits *waits, wait_sum_visitor *visit, void *context)
{
    uint32_t bucket = 0;
    for (int status = 0; status == 0;) {
        uint64_t keys[BATCH];
        struct wait_sum sums[BATCH];
        uint32_t count = BATCH;
        status = bpf_map_lookup_batch(bpf_map__fd(waits->program->maps.sums), &bucket, &bucket,
                                      keys, sums, &count, NULL);
        count = status == 0 || errno == ENOENT ? count : 0;
        for (uint32_t i = 0; i < count; i++)
            visit(context, keys[i], &sums[i]);
    }
}

void waits_take_stacks(struct waits *waits, wait_stack_visitor *visit, void *context)
{
    waits->visit = visit;
    waits->context = context;
    ring_buffer__consume(waits->ring);
}

int waits_descriptor(const struct waits *waits)
{
    return bpf_map__fd(waits->program->maps.stacks);
}

bool waits_are_crowded(const struct waits *waits)
{
    return waits->program->bss->stacks_sent + waits->most_stacks / 2 >
           waits->program->bss->stack_allowance;
}

uint64_t waits_dropped(const struct waits *waits)
{
    return waits->program->bss->dropped;
}

uint64_t wait_stack_registers(const struct wait_stack *stack, uint64_t *registers)
{
    for (size_t i = 0; i < COUNT_OF(saved_at); i++)
        registers[i] = stack->registers[saved_at[i]];
    return stack->registers[SAVED_STACK_POINTER];
}
