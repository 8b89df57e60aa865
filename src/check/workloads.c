#include "check/workloads.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

/* Far enough apart that fetching one brings no other. */
enum { LINE_SPACING = 256, LINES = 16384, PAGES_AT_ONCE = 256 };

struct chased_line {
    const struct chased_line *next;
    char rest[LINE_SPACING - sizeof(void *)];
};

#if defined(__x86_64__)
#define LOOP ".p2align 6\n1: dec %0\n jnz 1b"
#define EVICT "clflush (%0)"
#elif defined(__aarch64__)
#define LOOP ".p2align 6\n1: subs %0, %0, #1\n b.ne 1b"
#define EVICT "dc civac, %0"
#else
#define LOOP ""
#define EVICT ""
#endif

/* Each has a section to itself, whose bounds the linker tells. */
#define WORKLOAD(name)                                                                             \
    extern const char name##_start[] __asm__("__start_pmutop_" #name);                             \
    extern const char name##_end[] __asm__("__stop_pmutop_" #name);                                \
    static __attribute__((noinline, section("pmutop_" #name),                                      \
                          no_sanitize("address", "thread", "undefined"))) void name

WORKLOAD(long_loop)(uint64_t steps)
{
    __asm__ volatile(LOOP : "+r"(steps) : : "cc");
}

WORKLOAD(short_loop)(uint64_t steps)
{
    __asm__ volatile(LOOP : "+r"(steps) : : "cc");
}

WORKLOAD(chase_pointers)(const struct chased_line *line, uint64_t steps)
{
    while (steps--) {
        const struct chased_line *next = line->next;
        __asm__ volatile(EVICT : : "r"(line) : "memory");
        line = next;
    }
}

WORKLOAD(flip_coins)(uint64_t steps)
{
    for (uint64_t random = steps; steps--;) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        if (random >> 63)
            __asm__ volatile("nop"); /* which no conditional move can replace */
    }
}

WORKLOAD(touch_pages)(volatile char *memory, size_t page_bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        memory[i * page_bytes] = 1;
}

static void touch_new_pages(uint64_t steps)
{
    size_t page_bytes = (size_t)getpagesize();
    size_t bytes = PAGES_AT_ONCE * page_bytes;
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        memory_exhausted();
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    for (; steps; steps -= MIN(steps, PAGES_AT_ONCE)) {
        touch_pages(memory, page_bytes, MIN(steps, PAGES_AT_ONCE));
        madvise(memory, bytes, MADV_DONTNEED);
    }
    munmap(memory, bytes);
}

void workload_run(const struct workloads *workloads, enum workload which, uint64_t steps)
{
    enum { NAP_US = 500 };
    if (which == WORK_LONG_LOOP)
        long_loop(steps);
    else if (which == WORK_SHORT_LOOP)
        short_loop(steps);
    else if (which == WORK_CHASE)
        chase_pointers(workloads->lines, steps);
    else if (which == WORK_COINS)
        flip_coins(steps);
    else if (which == WORK_PAGES)
        touch_new_pages(steps);
    while (which == WORK_NAPS && steps--)
        usleep(NAP_US);
}

struct code_range workload_code(enum workload which)
{
    static const char *const bounds[WORKLOAD_COUNT][2] = {
        [WORK_LONG_LOOP] = {long_loop_start, long_loop_end},
        [WORK_SHORT_LOOP] = {short_loop_start, short_loop_end},
        [WORK_CHASE] = {chase_pointers_start, chase_pointers_end},
        [WORK_COINS] = {flip_coins_start, flip_coins_end},
        [WORK_PAGES] = {touch_pages_start, touch_pages_end},
    };
    return (struct code_range){(uintptr_t)bounds[which][0], (uintptr_t)bounds[which][1]};
}

static uint64_t cpu_time_ns(const struct workloads *workloads, enum workload which, uint64_t steps)
{
    uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    workload_run(workloads, which, steps);
    return clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
}

/* By the fastest of a few tries. A virtual machine can stall, above all on memory that its host has
 * not yet given it, and a stall would leave the workload too short to be sampled. */
static uint64_t calibrate(const struct workloads *workloads, enum workload which)
{
    enum { TRIES = 4 };
    const uint64_t long_enough_ns = 5 * NS_PER_MS;
    for (uint64_t steps = 256;; steps *= 2) {
        uint64_t spent_ns = UINT64_MAX;
        for (int try = 0; try < TRIES && spent_ns >= long_enough_ns; try++) {
            uint64_t try_ns = cpu_time_ns(workloads, which, steps);
            spent_ns = MIN(spent_ns, try_ns);
        }
        if (spent_ns >= long_enough_ns)
            return MAX(steps * NS_PER_MS / spent_ns, 1);
    }
}

bool workloads_open(struct workloads *workloads, struct error *error)
{
    *workloads = (struct workloads){.steps_in_ms[WORK_NAPS] = 2};
    if (sizeof LOOP == 1)
        return fail(error, 0, "the check has workloads for x86-64 and arm64 only");
    workloads->lines = memory_zeroed(LINES, sizeof *workloads->lines);
    /* A generator of full period: one cycle through all lines, with no stride to prefetch by. */
    for (uint32_t i = 0; i < LINES; i++)
        workloads->lines[i].next = &workloads->lines[(i * 1664525 + 1013904223) % LINES];
    workload_run(workloads, WORK_CHASE, LINES);
    for (enum workload which = 0; which < WORK_NAPS; which++)
        workloads->steps_in_ms[which] = calibrate(workloads, which);
    return true;
}

void workloads_close(struct workloads *workloads)
{
    free(workloads->lines);
}
