#include "roof/roofs.h"

#include <math.h>
#include <sched.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "roof/kernels.h"

enum { KERNEL_BLOCK = TRIAD_BLOCK_BYTES / sizeof(double) };
enum { TRIALS = 4, ARRAYS = 3, MIB = 1 << 20, STAGGER = 5 * KERNEL_BLOCK / 2 };
#define TRIAL_NS (40 * NS_PER_MS)

/* The threads of one measurement run their trials at the same times. */
struct crew {
    pthread_mutex_t gate; /* held until the barrier knows how many have started */
    pthread_barrier_t barrier;
    size_t count; /* of each array; 0 for arithmetic alone */
};

struct runner {
    struct crew *crew;
    pthread_t thread;
    size_t cpu;
    double *memory;
    double rates[TRIALS]; /* FLOPs or bytes a nanosecond */
};

/* Returns the work done. */
static double run_batch(struct runner *runner, const struct kernels *kernels)
{
    enum { ROUNDS = 50000 };
    size_t count = runner->crew->count;
    if (!count) {
        kernels->multiply_add(ROUNDS);
        return (double)ROUNDS * kernels->flops_per_round;
    }
    size_t rounds = MIB / count + 1;
    double *b = runner->memory + count + STAGGER;
    for (size_t round = 0; round < rounds; round++)
        kernels->triad(runner->memory, b, b + count + STAGGER, count * sizeof(double));
    return (double)(rounds * count * ARRAYS * sizeof(double));
}

static void *run_trials(void *context)
{
    struct runner *runner = context;
    struct crew *crew = runner->crew;
    const struct kernels kernels = kernels_choose();
    cpu_set_t own[MAX_CPUS / CPU_SETSIZE] = {0};
    CPU_SET_S(runner->cpu, sizeof own, own);
    sched_setaffinity(0, sizeof own, own);
    /* The first touch puts a page on this thread's node. */
    for (size_t i = 0; i < ARRAYS * (crew->count + STAGGER); i++)
        runner->memory[i] = 1;
    pthread_mutex_lock(&crew->gate);
    pthread_mutex_unlock(&crew->gate);
    for (size_t trial = 0; trial < TRIALS; trial++) {
        pthread_barrier_wait(&crew->barrier);
        uint64_t began_ns = clock_now_ns();
        uint64_t taken_ns = 0;
        double work = 0;
        for (; taken_ns < TRIAL_NS; taken_ns = clock_now_ns() - began_ns)
            work += run_batch(runner, &kernels);
        runner->rates[trial] = work / (double)taken_ns;
    }
    return NULL;
}

/* The best trial, since whatever else runs can only slow one down. */
static bool measure(struct runner *runners, size_t threads, size_t count, double *rate,
                    struct error *error)
{
    struct crew crew = {.gate = PTHREAD_MUTEX_INITIALIZER, .count = count};
    size_t each = ARRAYS * (count + STAGGER);
    size_t bytes = threads * each * sizeof(double);
    double *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    size_t started = 0;
    if (memory == MAP_FAILED)
        return fail_system(error, "cannot get %zu MiB to measure the bandwidth", bytes / MIB);
    pthread_mutex_lock(&crew.gate);
    for (; started < threads; started++) {
        struct runner *runner = &runners[started];
        runner->crew = &crew;
        runner->memory = memory + started * each;
        if (!thread_start(&runner->thread, "roof", run_trials, runner, error))
            break;
    }
    pthread_barrier_init(&crew.barrier, NULL, (unsigned)MAX(started, 1));
    pthread_mutex_unlock(&crew.gate);
    for (size_t i = 0; i < started; i++)
        pthread_join(runners[i].thread, NULL);
    pthread_barrier_destroy(&crew.barrier);
    munmap(memory, bytes);
    for (size_t trial = 0; trial < TRIALS; trial++) {
        double sum = 0;
        for (size_t i = 0; i < started; i++)
            sum += runners[i].rates[trial];
        *rate = fmax(*rate, sum);
    }
    return started == threads;
}

static void add_level(struct roofs *roofs, const char *name, size_t thread_bytes)
{
    size_t block = sizeof(double) * ARRAYS * KERNEL_BLOCK;
    struct roof_level *level = &roofs->levels[roofs->level_count++];
    text_copy(level->name, sizeof level->name, name);
    level->bytes = MAX(thread_bytes / block, 1) * block * roofs->threads;
}

/* Each thread takes half of its share of a cache, if that is well beyond the cache before. */
static void plan_levels(struct roofs *roofs, const struct machine *machine)
{
    size_t share = 0;
    for (int level = 1; level < MOST_ROOF_LEVELS; level++) {
        const struct machine_cache *cache = machine_data_cache(machine, level);
        char name[16];
        if (!cache || !cache->bytes)
            continue;
        size_t before = share;
        share = cache->bytes * MIN(cache->instances, roofs->threads) / roofs->threads;
        text_format(name, sizeof name, "L%d", level);
        if (share / 2 > before)
            add_level(roofs, name, before ? MIN(share / 2, 8 * before) : share / 2);
    }
    size_t bytes = MAX(8 * share * roofs->threads, 512 * (size_t)MIB);
    if (machine->memory_bytes)
        bytes = MIN(bytes, machine->memory_bytes / 4);
    int64_t container_bytes = file_read_number(0, "/sys/fs/cgroup/memory.max");
    if (container_bytes > 0)
        bytes = MIN(bytes, (size_t)container_bytes / 2);
    add_level(roofs, "DRAM", bytes / roofs->threads);
}

bool roofs_measure(struct roofs *roofs, const struct machine *machine, size_t threads,
                   struct error *error)
{
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];
    *roofs = (struct roofs){.vectors = kernels_choose().name};
    if (!roofs->vectors)
        return fail(error, 0, "roofs are measured on x86-64 and arm64 only");
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return fail_system(error, "cannot tell which CPUs may be used");
    roofs->threads = MIN(threads, (size_t)CPU_COUNT_S(sizeof allowed, allowed));
    if (!roofs->threads)
        return fail(error, 0, "there is no CPU to measure on");
    AUTO_FREE struct runner *runners = memory_zeroed(roofs->threads, sizeof *runners);
    for (size_t cpu = 0, found = 0; found < roofs->threads; cpu++)
        if (CPU_ISSET_S(cpu, sizeof allowed, allowed))
            runners[found++].cpu = cpu;
    plan_levels(roofs, machine);
    for (size_t i = 0; i < roofs->level_count; i++) {
        struct roof_level *level = &roofs->levels[i];
        size_t count = level->bytes / roofs->threads / ARRAYS / sizeof(double);
        if (!measure(runners, roofs->threads, count, &level->gb_s, error))
            return false;
    }
    return measure(runners, roofs->threads, 0, &roofs->gflops, error);
}
