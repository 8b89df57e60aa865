#include "bpf/calls.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "base/thread.h"
#include "bpf/membership.h"
#include "calls.skel.h"
#include "event/tracing.h"
#include "tasks/members.h"

/* CPUs that add to one sum wait for each other. */
enum { MOST_SHARDS = 8 };

struct call_timer {
    struct calls_bpf *program;
    struct call_sums *sums; /* mapped */
    uint32_t slots, shards;
    bool has_own_links;
};

/* From Linux 6.10 on, a probe needs no perf event. Those take 50 ms each to close, one after the
 * other. libbpf knows such links only from its version 1.3 on. */
enum { ATTACH_TO_UPROBES = 48, UPROBES_ON_RETURN = 1 };

struct uprobes_link {
    uint32_t program, target, attach_type, link_flags;
    uint64_t path, offsets, semaphores, cookies;
    uint32_t count, flags, pid, unused;
};

struct call_probe {
    struct bpf_link *event; /* or else: */
    int link;
};

static size_t sums_bytes(const struct call_timer *timer)
{
    return (size_t)timer->slots * timer->shards * sizeof *timer->sums;
}

static bool load(struct call_timer *timer, const struct call_timer_setup *setup)
{
    struct calls_bpf *program = timer->program;
    uint32_t cpus = (uint32_t)libbpf_num_possible_cpus();
    membership_prepare(program->obj, &program->rodata->membership, setup->target);
    program->rodata->saved = SAVED_REGISTERS;
    program->rodata->slot_count = timer->slots =
        setup->of_system_calls ? CALL_NUMBERS + 1 : CALL_MOST_FUNCTIONS;
    program->rodata->shard_count = timer->shards = MIN(cpus, MOST_SHARDS);
    program->rodata->counter_count = (uint32_t)setup->counter_count;
    program->rodata->exit_numbers[0] = SYS_exit;
    program->rodata->exit_numbers[1] = SYS_exit_group;
    program->bss->awaited = setup->held ? (uint32_t)setup->target->command.pid : 0;
    bpf_map__set_max_entries(program->maps.sums, timer->slots * timer->shards);
    bpf_map__set_max_entries(program->maps.counters, cpus * CALL_MOST_COUNTERS);
    if (!setup->counter_count)
        bpf_map__set_max_entries(program->maps.offsets, 1);
    bpf_program__set_autoload(program->progs.on_switch, setup->counter_count > 0);
    bpf_program__set_autoload(program->progs.on_system_call, setup->of_system_calls);
    bpf_program__set_autoload(program->progs.on_system_return, setup->of_system_calls);
    struct bpf_program *probes[] = {program->progs.on_entry, program->progs.on_jump_to_start,
                                    program->progs.on_return};
    timer->has_own_links = procfs_kernel_is_from("6.10");
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        bpf_program__set_autoload(probes[i], !setup->of_system_calls);
        if (timer->has_own_links)
            bpf_program__set_expected_attach_type(probes[i],
                                                  (enum bpf_attach_type)ATTACH_TO_UPROBES);
    }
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
    CLEANUP(id_list_free) struct id_list processes = {0};
    libbpf_set_print(NULL);
    timer->program = calls_bpf__open();
    if (timer->program && load(timer, setup)
            ? membership_add_cgroups(timer->program->obj, setup->target, error)
            : tracing_explain("measuring calls", errno, error)) {
        target_processes(setup->target, &processes);
        membership_add_tasks(timer->program->obj, setup->target, &processes);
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
    membership_prune(timer->program->obj);
    membership_list(timer->program->obj, processes);
}

uint32_t call_timer_births(const struct call_timer *timer)
{
    return timer->program->bss->births;
}

struct call_probe *call_probe_attach(const struct call_timer *timer,
                                     const struct probe_request *request)
{
    const struct calls_bpf *all = timer->program;
    const struct bpf_program *program = request->role == PROBE_ENTRY ? all->progs.on_entry
                                        : request->role == PROBE_JUMP_TO_START
                                            ? all->progs.on_jump_to_start
                                            : all->progs.on_return;
    bool is_after = request->role == PROBE_AFTER_RETURN;
    uint64_t cookie = request->slot | (request->is_go ? COOKIE_GO : 0U) |
                      (is_after ? COOKIE_RETURNED : 0U) |
                      (uint64_t)request->own_ns << COOKIE_OWN_NS_SHIFT;
    struct call_probe probe = {NULL, -1};
    char path[32];
    text_format(path, sizeof path, "/proc/self/fd/%d", request->file);
    if (timer->has_own_links) {
        struct uprobes_link link = {(uint32_t)bpf_program__fd(program),
                                    .attach_type = ATTACH_TO_UPROBES,
                                    .path = (uintptr_t)path,
                                    .offsets = (uintptr_t)&request->offset,
                                    .cookies = (uintptr_t)&cookie,
                                    .count = 1,
                                    .flags = is_after ? UPROBES_ON_RETURN : 0,
                                    .pid = (uint32_t)MAX(request->pid, 0)};
        probe.link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof link);
    } else {
        LIBBPF_OPTS(bpf_uprobe_opts, options, .retprobe = is_after, .bpf_cookie = cookie);
        probe.event =
            bpf_program__attach_uprobe_opts(program, request->pid, path, request->offset, &options);
    }
    return probe.event || probe.link >= 0
               ? memcpy(memory_resize(NULL, 1, sizeof probe), &probe, sizeof probe)
               : NULL;
}

struct detachment {
    struct call_probe *const *probes;
    size_t count;
    atomic_size_t next; /* hands out the probes, and orders nothing */
};

static void *detach_some(void *context)
{
    struct detachment *all = context;
    for (size_t i; (i = atomic_fetch_add(&all->next, 1)) < all->count;) {
        if (all->probes[i]) {
            bpf_link__destroy(all->probes[i]->event);
            cleanup_descriptor(&all->probes[i]->link);
        }
        free(all->probes[i]);
    }
    return NULL;
}

/* The kernel waits for each until no CPU can be running it, and those waits can overlap. */
void call_probes_detach(struct call_probe *const *probes, size_t count)
{
    enum { MOST_HELPERS = 64 };
    struct detachment all = {probes, count, 0};
    pthread_t helpers[MOST_HELPERS];
    size_t started = 0;
    while (started + 1 < MIN(count, MOST_HELPERS) &&
           thread_start(&helpers[started], "pmutop-probes", detach_some, &all, &(struct error){0}))
        started++;
    detach_some(&all);
    while (started)
        pthread_join(helpers[--started], NULL);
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
