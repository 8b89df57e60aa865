/* The rounds never sort samples. Here a model that lives through every event in time order, which
 * is what a full sort gives, says what each sample must be attributed to. */
#include "unit.h"

#include "base/clock.h"
#include "base/text.h"
#include "support.h"

enum { CPUS = 4, IDS = 12, PAGES = 16, PAGE = 0x1000, BASE = 0x100000, FILES = 5 };

struct model_task {
    bool alive;
    int32_t pid;
    char comm[16];
    struct {
        int file; /* 0 for none */
        uint64_t offset;
    } pages[PAGES]; /* of a process's first thread */
};

struct tally_of_lines {
    struct pool lines;
    ARRAY(int64_t) balances;
};

struct world {
    struct rig *rig;
    uint64_t random, time;
    struct model_task tasks[IDS + 1];
    struct tally_of_lines tally;
    ARRAY(struct batch_key) keys;
    ARRAY(struct task) key_tasks;
    size_t samples;
};

static void book(struct world *world, int32_t pid, int32_t tid, const char *comm, const char *file,
                 uint64_t offset, int64_t period)
{
    char line[128];
    text_format(line, sizeof line, "%d/%d %s %s+%jx", pid, tid, comm, file, (uintmax_t)offset);
    uint32_t id = pool_intern_string(&world->tally.lines, line);
    ARRAY_EXTEND(world->tally.balances, (size_t)id + 1);
    world->tally.balances.items[id] += period;
}

static void run_round(struct world *world)
{
    struct histogram *histogram = world->rig->pipeline.histogram;
    pipeline_round(&world->rig->pipeline, false);
    assert_true(histogram_publish(histogram, 0));
    struct batch *batch = histogram_take(histogram);
    if (batch->restarts)
        world->keys.count = world->key_tasks.count = 0;
    ARRAY_APPEND(world->keys, batch->keys.items, batch->keys.count);
    ARRAY_EACH(key, batch->keys)
        ARRAY_PUSH(world->key_tasks, batch->tasks.items[key->task]);
    ARRAY_EACH(count, batch->counts) {
        const struct batch_key *key = &world->keys.items[count->key];
        const struct task *task = &world->key_tasks.items[count->key];
        book(world, task->pid, task->tid, task->comm, key->leaf.module->name, key->leaf.offset,
             -(int64_t)count->amount.period);
    }
    histogram_release(histogram, batch);
}

static void emit(struct world *world, const struct record *record)
{
    bool sample = record_header(record)->type == PERF_RECORD_SAMPLE;
    struct ring_set *set = sample ? &world->rig->sample_rings : &world->rig->metadata_rings;
    struct ring *ring = &set->rings.items[random_below(&world->random, CPUS)].ring;
    while (!ring_write(ring, record))
        run_round(world);
}

static bool is_in_use(const struct world *world, int32_t id)
{
    for (int32_t tid = 1; tid <= IDS; tid++)
        if (world->tasks[tid].alive && (tid == id || world->tasks[tid].pid == id))
            return true;
    return false;
}

static void take_sample(struct world *world, int32_t tid, struct record *record)
{
    const struct model_task *task = &world->tasks[tid];
    uint64_t page = random_below(&world->random, PAGES);
    uint64_t within = 8 * random_below(&world->random, 2);
    uint64_t period = 1 + random_below(&world->random, 1000000);
    uint64_t address = BASE + page * PAGE + within;
    int file = world->tasks[task->pid].pages[page].file;
    char name[16];
    text_format(name, sizeof name, file ? "file%d" : "[unknown]", file);
    book(world, task->pid, tid, task->comm, name,
         file ? world->tasks[task->pid].pages[page].offset + within : address, (int64_t)period);
    make_sample(record, task->pid, tid, world->time, address, period, NULL, 0);
    world->samples++;
}

static void map_file(struct world *world, int32_t pid, struct record *record)
{
    uint64_t first = random_below(&world->random, PAGES);
    uint64_t count = 1 + random_below(&world->random, PAGES - first);
    uint64_t offset = PAGE * (random_below(&world->random, 2) ? first : 20);
    int file = 1 + (int)random_below(&world->random, FILES);
    char path[16];
    for (uint64_t i = 0; i < count; i++) {
        world->tasks[pid].pages[first + i].file = file;
        world->tasks[pid].pages[first + i].offset = offset + i * PAGE;
    }
    text_format(path, sizeof path, "/file%d", file);
    make_mapping(record, pid, world->time, BASE + first * PAGE, count * PAGE, offset, path);
}

static bool spawn(struct world *world, int32_t parent, struct record *record)
{
    int32_t child = 1 + (int32_t)random_below(&world->random, IDS);
    if (world->tasks[parent].pid != parent || is_in_use(world, child))
        return false;
    world->tasks[child] = world->tasks[parent];
    world->tasks[child].pid = random_below(&world->random, 2) ? child : parent;
    make_task(record, PERF_RECORD_FORK, world->tasks[child].pid, child, parent, world->time);
    return true;
}

static void rename_task(struct world *world, int32_t tid, bool exec, struct record *record)
{
    struct model_task *task = &world->tasks[tid];
    for (int32_t other = 1; other <= IDS; other++)
        exec &= other == tid ? task->pid == tid
                             : !world->tasks[other].alive || world->tasks[other].pid != task->pid;
    if (exec)
        memset(task->pages, 0, sizeof task->pages);
    text_format(task->comm, sizeof task->comm, "name%d", (int)random_below(&world->random, 50));
    make_name(record, task->pid, tid, world->time, task->comm, exec);
}

static void step(struct world *world)
{
    int32_t tid = 1 + (int32_t)random_below(&world->random, IDS);
    uint64_t choice = random_below(&world->random, 100);
    struct record record;
    if (!world->tasks[tid].alive)
        return;
    world->time += 1 + random_below(&world->random, 20 * NS_PER_MS);
    if (choice < 70) {
        take_sample(world, tid, &record);
    } else if (choice < 82) {
        map_file(world, world->tasks[tid].pid, &record);
    } else if (choice < 88) {
        rename_task(world, tid, choice < 85, &record);
    } else if (choice < 92 && tid > 1) {
        world->tasks[tid].alive = false;
        make_task(&record, PERF_RECORD_EXIT, world->tasks[tid].pid, tid, tid, world->time);
    } else if (!spawn(world, tid, &record)) {
        return;
    }
    emit(world, &record);
}

TEST(unsorted_rounds_agree_with_a_full_sort_through_fork_exec_remap_and_reuse)
{
    for (uint64_t round = 0; round < 60; round++) {
        struct world world = {.rig = rig_create(CPUS, 16384, false, 1 << 24),
                              .random = seed_for(round),
                              .time = 1,
                              .tasks = {[1] = {true, 1, "first", {{0}}}}};
        struct record record;
        make_name(&record, 1, 1, world.time, "first", true);
        emit(&world, &record);
        uint64_t steps_per_round = 1 + random_below(&world.random, 1500);
        for (int i = 0; i < 10000; i++) {
            step(&world);
            if (!random_below(&world.random, steps_per_round))
                run_round(&world);
        }
        run_round(&world);
        assert_true(world.samples > 500);
        for (uint32_t id = 0; id < world.tally.balances.count; id++) {
            if (world.tally.balances.items[id])
                print_error("round %ju: %s\n", (uintmax_t)round,
                            pool_string(&world.tally.lines, id));
            assert_int_equal(world.tally.balances.items[id], 0);
        }
        pool_free(&world.tally.lines);
        ARRAY_FREE(world.tally.balances);
        ARRAY_FREE(world.keys);
        ARRAY_FREE(world.key_tasks);
        rig_destroy(world.rig);
    }
}

static void apply(struct task_history *history, enum meta_kind kind, int32_t pid, uint64_t time)
{
    task_history_apply(history, &(struct meta){.kind = kind,
                                               .time = time,
                                               .pid = pid,
                                               .tid = pid,
                                               .parent_pid = 1,
                                               .parent_tid = 1,
                                               .text = "name"});
}

static uint32_t serial_at(struct task_history *history, uint64_t time)
{
    struct sample_origin origin;
    struct task task;
    task_history_locate(history, 5, 5, time, &origin);
    task_history_describe(history, &origin, &task);
    return task.process_serial;
}

TEST(a_reused_pid_is_another_process_and_the_dead_are_forgotten)
{
    struct modules modules = {0};
    struct task_history *history = task_history_create(&modules);
    apply(history, META_FORK, 5, 10);
    apply(history, META_EXEC, 5, 20);
    apply(history, META_EXIT, 5, 30);
    apply(history, META_FORK, 5, 40);
    apply(history, META_EXIT, 5, 50);
    assert_int_equal(serial_at(history, 15), serial_at(history, 35));
    assert_int_not_equal(serial_at(history, 35), serial_at(history, 45));
    task_history_forget_before(history, 45);
    assert_int_equal(task_history_knows_process(history, 5), TASK_KNOWN);
    task_history_forget_before(history, 55);
    assert_int_equal(task_history_knows_process(history, 5), TASK_UNKNOWN);
    task_history_destroy(history);
    modules_free(&modules);
}

TEST(a_thread_that_two_events_watch_counts_once)
{
    struct rig *rig = rig_create(1, 65536, false, 1 << 20);
    rig->samples.attrs[0].inherit = 1;
    rig->samples.layout.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID;
    rig->samples.opened.count = 2;
    for (uint64_t id = 1; id <= 2; id++)
        rig_route(rig, id, &rig->samples);
    static const int heard[][2] = {{10, 1}, {11, 2}, {11, 1}, {10, 1}, {11, 2}, {11, 1}};
    for (size_t i = 0; i < COUNT_OF(heard); i++) {
        struct record record;
        record_begin(&record, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
        record_word(&record, (uint64_t)heard[i][1]);
        record_pair(&record, 10, heard[i][0]);
        ring_write(&rig->sample_rings.rings.items[0].ring, &record);
    }
    pipeline_round(&rig->pipeline, false);
    assert_int_equal(histogram_tally(rig->pipeline.histogram, 0)->received.samples, 4);
    rig_destroy(rig);
}

RUN(CASE(unsorted_rounds_agree_with_a_full_sort_through_fork_exec_remap_and_reuse),
    CASE(a_reused_pid_is_another_process_and_the_dead_are_forgotten),
    CASE(a_thread_that_two_events_watch_counts_once))
