/* floor plain|whole|fingerprint PID: the least that a profiler can cost. It only empties a ring
 * into a table, and prints the percentage of a core that this takes. Stacks are compared whole, or
 * known by their fingerprint. */
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/clock.h"
#include "base/pool.h"
#include "base/table.h"
#include "base/text.h"
#include "perf/ring.h"

enum { RING_BYTES = 2 << 20, WARM_UP_S = 2, WINDOW_S = 6 };

struct entry {
    XXH128_hash_t key;
    uint64_t samples;
};

static TABLE(struct entry) entries;
static struct pool stacks;
static struct ring_scratch scratch;

static void count(const struct perf_event_header *record, char mode)
{
    const uint64_t *words = (const uint64_t *)(record + 1);
    size_t size = record->size - sizeof *record;
    XXH128_hash_t key = {words[0], words[1]};
    if (mode == 'w')
        key.high64 = pool_intern(&stacks, 0, words + 2, size - 2 * sizeof *words);
    else if (mode == 'f')
        key = XXH3_128bits(words, size);
    uint32_t id = TABLE_INTERN(entries, &key);
    entries.items[id].samples++;
}

static void drain_for(int event, struct ring *ring, char mode, uint64_t seconds)
{
    for (uint64_t end_ns = clock_now_ns() + seconds * NS_PER_S; clock_now_ns() < end_ns;) {
        poll(&(struct pollfd){event, POLLIN, 0}, 1, 1000);
        ring_mark(ring);
        for (const struct perf_event_header *record; (record = ring_next(ring, &scratch));)
            if (record->type == PERF_RECORD_SAMPLE)
                count(record, mode);
        ring_release(ring);
    }
}

int main(int argc, char **argv)
{
    uint64_t pid;
    if (argc != 3 || !text_to_unsigned(argv[2], &pid))
        return 2;
    char mode = argv[1][0];
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_freq = 25000,
                                   .freq = 1,
                                   .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                  (mode == 'p' ? 0 : PERF_SAMPLE_CALLCHAIN)};
    int event = (int)syscall(SYS_perf_event_open, &attr, (pid_t)pid, -1, -1, 0);
    struct ring ring;
    if (event < 0 || !ring_map(&ring, event, RING_BYTES)) {
        perror("floor");
        return 1;
    }
    drain_for(event, &ring, mode, WARM_UP_S);
    uint64_t began_ns = clock_now_ns();
    uint64_t spent_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    drain_for(event, &ring, mode, WINDOW_S);
    spent_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - spent_ns;
    printf("%f\n", 100.0 * (double)spent_ns / (double)(clock_now_ns() - began_ns));
    return !entries.count;
}
