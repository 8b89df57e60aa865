/* Times the decoder, the address spaces and the histogram alone, on synthetic rings of 256 CPUs.
 * Prints millions of samples a second: rings plain|stacks */
#include <stdio.h>

#include "../unit/support.h"
#include "base/clock.h"

enum { CPUS = 256, THREADS = 1024, PROCESSES = 64, IPS = 4096, STACKS = 4096, DEPTH = 30 };
enum { BASE = 0x400000, RING_BYTES = 65536, SAMPLES_PER_TURN = 8, ROUNDS = 60 };

/* Each CPU switches threads every few samples. A thread has 64 hot addresses. */
static size_t fill(struct ring *ring, size_t cpu, bool stacks, uint64_t *random)
{
    uint64_t callers[DEPTH];
    int32_t thread = 0;
    for (size_t count = 0;; count++) {
        struct record record;
        if (count % SAMPLES_PER_TURN == 0)
            thread = (int32_t)(cpu + CPUS * random_below(random, THREADS / CPUS));
        uint64_t place = ((uint64_t)thread * 64 + random_below(random, 64)) % IPS;
        for (size_t i = 0; stacks && i < DEPTH; i++)
            callers[i] = BASE + (place % STACKS >> i % 12) * 16 + i;
        make_sample(&record, 1 + thread % PROCESSES, 1000 + thread, 100, BASE + place * 4, 1000,
                    stacks ? callers : NULL, DEPTH);
        if (!ring_write(ring, &record))
            return count;
    }
}

int main(int argc, char **argv)
{
    bool stacks = argc > 1 && strcmp(argv[1], "stacks") == 0;
    struct rig *rig = rig_create(CPUS, RING_BYTES, stacks, 32 << 20);
    struct histogram *histogram = rig->pipeline.histogram;
    uint64_t random = 1;
    for (int32_t pid = 1; pid <= PROCESSES; pid++) {
        struct record record;
        make_mapping(&record, pid, 1, BASE, 1 << 24, 0, "/program");
        ring_write(&rig->metadata_rings.rings.items[pid].ring, &record);
    }
    uint64_t spent_ns = 0;
    uint64_t written = 0;
    uint64_t counted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t cpu = 0; cpu < CPUS; cpu++)
            written += fill(&rig->sample_rings.rings.items[cpu].ring, cpu, stacks, &random);
        uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        pipeline_round(&rig->pipeline, false);
        histogram_publish(histogram, 0);
        spent_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
        struct batch *batch = histogram_take(histogram);
        ARRAY_EACH(count, batch->counts)
            counted += count->amount.samples;
        histogram_release(histogram, batch);
    }
    rig_destroy(rig);
    printf("%.1f\n", (double)counted / seconds_from_ns(spent_ns) / 1e6);
    if (counted != written)
        fputs("samples went missing\n", stderr);
    return counted != written;
}
