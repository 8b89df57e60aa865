#include "bpf/charge.h"

#include <errno.h>
#include <sched.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

/* Declared again outside a system header, or the analyzer takes it for one that frees nothing. */
/* NOLINTNEXTLINE(readability-redundant-declaration) */
void bpf_object__destroy_skeleton(struct bpf_object_skeleton *s);

#include "base/cpus.h"
#include "charge.skel.h"
#include "tasks/procfs.h"

enum { BATCH = 256, KERNEL_BYTES_PER_ENTRY = 80, FLUSH_TRIES = 1000, MOST_COMMANDS = 4096 };

struct collected {
    uint64_t birth_ns;
    size_t offset;
};

struct charger {
    struct charge_bpf *program;
    size_t slots, charge_bytes;
    uint64_t round;
    ARRAY(uint64_t) words; /* the charges of one round */
    ARRAY(struct collected) order;
};

/* Runs on_flush on one CPU. False with errno set. */
static bool flush(const struct charger *charger, int cpu)
{
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &charger->round,
                .ctx_size_in = sizeof charger->round, .flags = BPF_F_TEST_RUN_ON_CPU,
                .cpu = (uint32_t)cpu);
    for (int tries = 0; tries < FLUSH_TRIES; tries++) {
        if (bpf_prog_test_run_opts(bpf_program__fd(charger->program->progs.on_flush), &run) != 0)
            return false;
        if (!run.retval)
            break;
        sched_yield();
    }
    return true;
}

static bool load(struct charger *charger, const struct charger_setup *setup)
{
    struct charge_bpf *program = charger->program;
    struct bpf_map *tables[] = {program->maps.even, program->maps.odd};
    size_t entries =
        setup->memory_bytes / COUNT_OF(tables) / (charger->charge_bytes + KERNEL_BYTES_PER_ENTRY);
    program->rodata->pid_namespace = procfs_in_root_pid_namespace() ? 0 : procfs_pid_namespace();
    program->rodata->slot_count = (uint32_t)setup->slots;
    program->rodata->switch_slots = setup->switch_slots;
    program->rodata->until_exit = setup->until_exit;
    program->bss->awaited = (uint32_t)setup->awaited;
    bpf_map__set_max_entries(program->maps.counters,
                             (uint32_t)((size_t)libbpf_num_possible_cpus() * MAX(setup->slots, 1)));
    bpf_program__set_autoload(program->progs.on_exec, setup->keeps_commands);
    bpf_map__set_max_entries(program->maps.commands, setup->keeps_commands ? MOST_COMMANDS : 1);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        bpf_map__set_value_size(tables[i], (uint32_t)charger->charge_bytes);
        bpf_map__set_max_entries(tables[i], (uint32_t)MIN(entries, 1 << 22));
    }
    return charge_bpf__load(program) == 0 && flush(charger, sched_getcpu()) &&
           charge_bpf__attach(program) == 0;
}

struct charger *charger_open(const struct charger_setup *setup, struct error *error)
{
    struct charger *charger = memory_zeroed(1, sizeof *charger);
    libbpf_set_print(NULL);
    charger->slots = setup->slots;
    charger->charge_bytes =
        offsetof(struct charge, slots) + setup->slots * sizeof(struct charge_amount);
    charger->program = charge_bpf__open();
    if (charger->program && load(charger, setup))
        return charger;
    error_set_system(error, "cannot load a BPF program");
    charger_close(charger);
    return NULL;
}

void charger_close(struct charger *charger)
{
    if (!charger)
        return;
    charge_bpf__destroy(charger->program);
    ARRAY_FREE(charger->words);
    ARRAY_FREE(charger->order);
    free(charger);
}

bool charger_add_counter(const struct charger *charger, int cpu, size_t slot, int descriptor)
{
    uint32_t key = (uint32_t)((size_t)cpu * charger->slots + slot);
    return bpf_map_update_elem(bpf_map__fd(charger->program->maps.counters), &key, &descriptor,
                               BPF_ANY) == 0;
}

static void empty_table(struct charger *charger, int table)
{
    size_t words = charger->charge_bytes / sizeof(uint64_t);
    uint32_t bucket = 0;
    charger->words.count = charger->order.count = 0;
    for (int status = 0; status == 0;) {
        struct charge_key keys[BATCH];
        uint32_t count = BATCH;
        ARRAY_RESERVE(charger->words, BATCH * words + sizeof(struct charge) / sizeof(uint64_t));
        status = bpf_map_lookup_and_delete_batch(table, &bucket, &bucket, keys,
                                                 charger->words.items + charger->words.count,
                                                 &count, NULL);
        for (uint32_t i = 0; (status == 0 || errno == ENOENT) && i < count; i++) {
            ARRAY_PUSH(charger->order, (struct collected){keys[i].birth_ns, charger->words.count});
            charger->words.count += words;
        }
    }
}

static int by_birth(const void *left, const void *right)
{
    return COMPARE(((const struct collected *)left)->birth_ns,
                   ((const struct collected *)right)->birth_ns);
}

uint64_t charger_collect(struct charger *charger, charge_visitor *visit, void *context)
{
    const struct charge_bpf *program = charger->program;
    int table = bpf_map__fd(charger->round++ & 1 ? program->maps.odd : program->maps.even);
    struct cpus online;
    cpus_online(&online);
    /* Once each CPU has moved on to the next round, nothing writes to this round's table. */
    CPUS_EACH(cpu, &online)
        flush(charger, cpu);
    empty_table(charger, table);
    ARRAY_SORT(charger->order, by_birth);
    ARRAY_EACH(each, charger->order)
        visit(context, each->birth_ns, (const void *)(charger->words.items + each->offset));
    return program->bss->dropped;
}

bool charger_take_command(const struct charger *charger, uint64_t birth_ns, pid_t pid,
                          struct charge_command *command)
{
    int map = bpf_map__fd(charger->program->maps.commands);
    struct charge_key key = {birth_ns, (uint32_t)pid};
    return bpf_map_lookup_elem(map, &key, command) == 0 && command->size &&
           bpf_map_delete_elem(map, &key) == 0;
}
