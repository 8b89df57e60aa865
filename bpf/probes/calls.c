#include "bpf/probes/calls.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/map_size.h"
#include "bpf/membership.h"
#include "calls.skel.h"
#include "event/tracing.h"

/* CPUs that add to one sum wait for each other. */
enum { MOST_SHARDS = 8, MOST_SYSTEM_SHARDS = 4 };
enum { FEWEST_UNDER_WAY = 1024 };

struct call_timer {
    struct calls_bpf *program;
    struct call_sums *sums; /* mapped */
    uint32_t slots, shards;
};

static size_t sums_bytes(const struct call_timer *timer)
{
    return (size_t)timer->slots * timer->shards * sizeof *timer->sums;
}

/* The sums may have half of the room, and the calls under way get what is left. */
static void size_maps(struct call_timer *timer, const struct call_timer_setup *setup, uint32_t cpus)
{
    struct calls_bpf *program = timer->program;
    size_t shards = setup->memory_bytes / 2 / (timer->slots * sizeof *timer->sums);
    shards = MIN(shards, setup->of_system_calls ? MOST_SYSTEM_SHARDS : MOST_SHARDS);
    timer->shards = MIN(cpus, (uint32_t)MAX(shards, 1));
    if (setup->of_system_calls)
        bpf_map__set_max_entries(program->maps.actions, 1);
    size_t taken_bytes =
        sums_bytes(timer) + map_bytes(program->maps.actions) + map_bytes(program->maps.failures);
    size_t call_bytes = map_entry_bytes(program->maps.under_way) +
                        (setup->counter_count ? map_entry_bytes(program->maps.offsets) : 0);
    size_t fitting = (setup->memory_bytes - MIN(setup->memory_bytes, taken_bytes)) / call_bytes;
    uint32_t calls = (uint32_t)MIN(MAX(fitting, FEWEST_UNDER_WAY), CALL_MOST_UNDER_WAY);
    bpf_map__set_max_entries(program->maps.sums, timer->slots * timer->shards);
    bpf_map__set_max_entries(program->maps.under_way, calls);
    bpf_map__set_max_entries(program->maps.offsets, setup->counter_count ? calls : 1);
    bpf_map__set_max_entries(program->maps.counters, cpus * CALL_MOST_COUNTERS);
}

static bool load(struct call_timer *timer, const struct call_timer_setup *setup)
{
    struct calls_bpf *program = timer->program;
    uint32_t cpus = (uint32_t)libbpf_num_possible_cpus();
    membership_prepare(program->obj, &program->rodata->membership, setup->target);
    program->rodata->saved = SAVED_REGISTERS;
    program->rodata->slot_count = timer->slots =
        setup->of_system_calls ? CALL_SYSTEM_SLOTS : CALL_MOST_FUNCTIONS;
    size_maps(timer, setup, cpus);
    program->rodata->shard_count = timer->shards;
    for (uint32_t number = 0; setup->of_system_calls && number < CALL_NUMBERS; number++)
        program->rodata->slots_of_32_bits[number] = (uint16_t)setup->slot_of_32_bits(number);
    program->rodata->counter_count = (uint32_t)setup->counter_count;
    program->rodata->exit_numbers[0] = SYS_exit;
    program->rodata->exit_numbers[1] = SYS_exit_group;
    program->bss->awaited = setup->held ? (uint32_t)setup->target->command.pid : 0;
    bpf_program__set_autoload(program->progs.on_switch, setup->counter_count > 0);
    bpf_program__set_autoload(program->progs.on_system_call, setup->of_system_calls);
    bpf_program__set_autoload(program->progs.on_system_return, setup->of_system_calls);
    bpf_program__set_autoload(program->progs.on_thread_exit, setup->of_system_calls);
    bpf_program__set_autoload(program->progs.on_probe, !setup->of_system_calls);
    if (calls_bpf__load(program) != 0 || calls_bpf__attach(program) != 0)
        return false;
    void *sums = mmap(NULL, sums_bytes(timer), PROT_READ | PROT_WRITE, MAP_SHARED,
                      bpf_map__fd(program->maps.sums), 0);
    timer->sums = sums == MAP_FAILED ? NULL : sums;
    return timer->sums != NULL;
}

struct call_timer *call_timer_open(const struct call_timer_setup *setup, struct error *error)
{
    struct call_timer *timer = memory_zeroed(1, sizeof *timer);
    libbpf_set_print(NULL);
    timer->program = calls_bpf__open();
    if (timer->program && load(timer, setup)
            ? membership_add_cgroups(timer->program->obj, setup->target, error)
            : tracing_explain("measuring calls", errno, error)) {
        membership_add_running(&timer->program->bss->members, setup->target);
        return timer;
    }
    call_timer_close(timer);
    return NULL;
}

void call_timer_close(struct call_timer *timer)
{
    if (!timer)
        return;
    if (timer->sums)
        munmap(timer->sums, sums_bytes(timer));
    calls_bpf__destroy(timer->program);
    free(timer);
}

bool call_timer_add_counter(const struct call_timer *timer, int cpu, size_t index, int descriptor)
{
    uint32_t key = (uint32_t)cpu * timer->program->rodata->counter_count + (uint32_t)index;
    return bpf_map_update_elem(bpf_map__fd(timer->program->maps.counters), &key, &descriptor,
                               BPF_ANY) == 0;
}

void call_timer_list_members(const struct call_timer *timer, struct id_list *processes)
{
    membership_list(&timer->program->bss->members, processes);
}

struct probe_handler call_timer_handler(const struct call_timer *timer)
{
    return (struct probe_handler){bpf_program__fd(timer->program->progs.on_probe),
                                  bpf_map__fd(timer->program->maps.actions)};
}

void call_timer_ignore(const struct call_timer *timer, uint32_t edition)
{
    timer->program->bss->ignored_edition = edition;
}

uint32_t call_timer_most_under_way(const struct call_timer *timer)
{
    return bpf_map__max_entries(timer->program->maps.under_way);
}

/* The walk starts over wherever its key has gone, so it is bounded, and deletes only afterwards. */
void call_timer_sweep(const struct call_timer *timer, staleness_test *is_stale, void *context)
{
    int map = bpf_map__fd(timer->program->maps.under_way);
    ARRAY(struct call_key) stale = {0};
    struct call_key key;
    for (int count = 0;
         count < CALL_MOST_UNDER_WAY && bpf_map_get_next_key(map, count ? &key : NULL, &key) == 0;
         count++)
        if (is_stale(context, key.family, (pid_t)key.pid))
            ARRAY_PUSH(stale, key);
    ARRAY_EACH(each, stale)
        bpf_map_delete_elem(map, each);
    ARRAY_FREE(stale);
}

void call_timer_read(const struct call_timer *timer, uint32_t slot, bool whole,
                     struct call_sums *sums)
{
    size_t words = (whole ? sizeof *sums : offsetof(struct call_sums, counters)) / sizeof(__u64);
    __u64 longest_ns = 0;
    memset(sums, 0, words * sizeof(__u64));
    for (size_t shard = 0; shard < timer->shards; shard++) {
        const struct call_sums *own = &timer->sums[shard * timer->slots + slot];
        for (size_t i = 0; i < words; i++)
            ((__u64 *)sums)[i] += ((const __u64 *)own)[i];
        longest_ns = MAX(longest_ns, own->longest_ns);
    }
    sums->longest_ns = longest_ns;
}

void call_timer_zero(const struct call_timer *timer, uint32_t slot)
{
    int failures = bpf_map__fd(timer->program->maps.failures);
    for (size_t shard = 0; shard < timer->shards; shard++)
        memset(&timer->sums[shard * timer->slots + slot], 0, sizeof *timer->sums);
    struct call_failure key;
    for (bool has_key = false; bpf_map_get_next_key(failures, has_key ? &key : NULL, &key) == 0;
         has_key = true)
        if (key.slot == slot)
            bpf_map_update_elem(failures, &key, &(uint64_t){0}, BPF_EXIST);
}

void call_timer_each_failure(const struct call_timer *timer, failure_visitor *visit, void *context)
{
    int failures = bpf_map__fd(timer->program->maps.failures);
    struct call_failure key;
    uint64_t count;
    for (bool has_key = false; bpf_map_get_next_key(failures, has_key ? &key : NULL, &key) == 0;
         has_key = true)
        if (bpf_map_lookup_elem(failures, &key, &count) == 0 && count)
            visit(context, key, count);
}
