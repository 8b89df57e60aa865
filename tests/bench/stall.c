/* Feeds the default rings of 256 CPUs with the default events and a fork storm, while the collector
 * is held up for 200 ms at every other wake-up. One thread writes as the kernel would, in real
 * time. Prints the records that were lost, and the collector's percent of one CPU. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "../unit/support.h"
#include "base/clock.h"
#include "sample/ring_sizes.h"

enum { CPUS = 256, EVENTS = 4, SECONDS = 10, STALL_MS = 200, LONGEST_SLEEP_MS = 250 };
/* A CPU that does nothing else starts a small program every millisecond; the others every tenth. */
enum { FORKING_CPUS = 16, OTHERS_FORK_MS = 10, BASE = 0x400000, MAPPINGS = 4 };

struct machine {
    struct rig *rig;
    struct sampled_event events[EVENTS];
    uint32_t wakeup_bytes[2];
    int32_t running[CPUS], next_pid;
    uint64_t random, written, lost, counted;
    atomic_bool woken, ended;
};

static struct rig *size_rings(struct machine *machine)
{
    const size_t page_bytes = 4096;
    const size_t machine_bytes = (size_t)CPUS << 31;
    const struct event event = event_dummy("cycles");
    struct sampling sampling = {.memory_bytes = sampling_default_budget(CPUS, machine_bytes)};
    struct perf_event_attr attrs[] = {metadata_attr(&sampling, true, false),
                                      sampling_attr(&sampling, &event)};
    attrs[1].type = PERF_TYPE_HARDWARE;
    struct ring_demand demands[] = {{.count = CPUS}, {.count = CPUS}};
    for (int i = 0; i <= EVENTS; i++)
        ring_demand_add(&demands[i > 0], &attrs[i > 0], 0);
    ring_demands_fit(demands, 2, ring_limits_for(&sampling, page_bytes, machine_bytes));
    struct rig *rig = machine->rig =
        rig_create(CPUS, demands[1].bytes, false, sampling.memory_bytes / 6);
    ARRAY_EACH(owned, rig->metadata_rings.rings) {
        fake_ring_free(&owned->ring);
        fake_ring(&owned->ring, demands[0].bytes, 0);
    }
    for (int i = 0; i < 2; i++)
        machine->wakeup_bytes[i] = ring_wakeup_bytes(&attrs[i], demands[i].bytes);
    rig->sample_rings.events.count = 0;
    for (size_t i = 0; i < EVENTS; i++) {
        machine->events[i] = rig->samples;
        machine->events[i].id = (uint16_t)i;
        ARRAY_PUSH(rig->sample_rings.events, &machine->events[i]);
        for (size_t cpu = 0; cpu < CPUS; cpu++)
            rig_route(rig, 1 + i * CPUS + cpu, &machine->events[i]);
    }
    return rig;
}

static void emit(struct machine *machine, size_t cpu, const struct record *record)
{
    bool sample = record_header(record)->type == PERF_RECORD_SAMPLE;
    struct ring_set *set = sample ? &machine->rig->sample_rings : &machine->rig->metadata_rings;
    struct ring *ring = &set->rings.items[cpu].ring;
    bool fits = ring_write(ring, record);
    machine->lost += !fits;
    machine->written += sample && fits;
    uint64_t tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_RELAXED);
    if (ring->control->data_head - tail > machine->wakeup_bytes[sample] && !machine->woken)
        machine->woken = true;
}

static void start_program(struct machine *machine, size_t cpu, uint64_t now_ns)
{
    struct record record;
    int32_t pid = machine->next_pid++;
    make_task(&record, PERF_RECORD_EXIT, machine->running[cpu], machine->running[cpu], 1, now_ns);
    emit(machine, cpu, &record);
    make_task(&record, PERF_RECORD_FORK, pid, pid, 1, now_ns);
    emit(machine, cpu, &record);
    make_name(&record, pid, pid, now_ns, "program", true);
    emit(machine, cpu, &record);
    for (uint64_t i = 0; i < MAPPINGS; i++) {
        make_mapping(&record, pid, now_ns, BASE << i, BASE, 0,
                     "/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2");
        emit(machine, cpu, &record);
    }
    machine->running[cpu] = pid;
}

static void run_a_millisecond(struct machine *machine, uint64_t ms)
{
    for (size_t cpu = 0; cpu < CPUS; cpu++) {
        uint64_t now_ns = (ms + 1) * NS_PER_MS + cpu;
        if (!ms || cpu < FORKING_CPUS || (ms + cpu) % OTHERS_FORK_MS == 0)
            start_program(machine, cpu, now_ns);
        for (size_t event = 0; event < EVENTS; event++) {
            struct record record;
            make_sample(&record, machine->running[cpu], machine->running[cpu], now_ns + CPUS,
                        BASE + 4 * random_below(&machine->random, 4096), 1000, NULL, 0);
            record.words[1] = 1 + event * CPUS + cpu;
            emit(machine, cpu, &record);
        }
    }
}

static void *run_machine(void *context)
{
    struct machine *machine = context;
    uint64_t began_ns = clock_now_ns();
    for (uint64_t ms = 0; ms < (uint64_t)SECONDS * 1000; ms++) {
        while (clock_now_ns() < began_ns + ms * NS_PER_MS)
            usleep(500);
        run_a_millisecond(machine, ms);
    }
    machine->ended = true;
    return NULL;
}

/* Stands for the main thread, which has a CPU of its own. */
static void read_batch(void *context)
{
    struct machine *machine = context;
    struct histogram *histogram = machine->rig->pipeline.histogram;
    struct batch *batch = histogram_take(histogram);
    ARRAY_EACH(count, batch->counts)
        machine->counted += count->amount.samples;
    histogram_release(histogram, batch);
}

static void collect(struct rig *rig)
{
    pipeline_round(&rig->pipeline, false);
    pipeline_publish(&rig->pipeline, 0);
}

int main(void)
{
    static struct machine machine = {.next_pid = 2, .random = 1};
    pthread_t kernel;
    memory_return_large_blocks();
    struct rig *rig = size_rings(&machine);
    rig->reader.producer.account = NULL; /* there are no counters to read */
    rig->pipeline.setup.live = true;
    rig->pipeline.announce = read_batch;
    rig->pipeline.listener = &machine;
    pthread_create(&kernel, NULL, run_machine, &machine);
    for (int round = 0; !machine.ended; round++) {
        for (int ms = 0; ms < LONGEST_SLEEP_MS && !machine.woken; ms++)
            usleep(1000);
        usleep(round % 2 ? STALL_MS * 1000 : 0);
        machine.woken = false;
        collect(rig);
    }
    pthread_join(kernel, NULL);
    collect(rig);
    printf("%ju %.1f\n", (uintmax_t)(machine.lost + machine.written - machine.counted),
           100 * seconds_from_ns(clock_read_ns(CLOCK_THREAD_CPUTIME_ID)) / SECONDS);
    rig_destroy(rig);
    return 0;
}
