#include "calls/probe_cost.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "calls/probe_set.h"

/* The first starts with a jump, which the kernel emulates, and the second with an addition. */
#if defined(__x86_64__)
#define STUBS "emulated_stub: jmp 1f\n1: ret\nstepped_stub: add $0, %rax\nret\n"
#elif defined(__aarch64__)
#define STUBS "emulated_stub: b 1f\n1: ret\nstepped_stub: add x0, x0, #0\nret\n"
#else
#define STUBS "emulated_stub: stepped_stub:\n"
#endif
__asm__(".pushsection .text\n.balign 16\n" STUBS ".popsection\n");
__attribute__((visibility("hidden"))) void emulated_stub(void);
__attribute__((visibility("hidden"))) void stepped_stub(void);

enum { TRIES = 7, HITS = 40 };

struct own_place {
    uint64_t address, offset;
};

static void find_offset(void *context, const struct procfs_mapping *mapping)
{
    struct own_place *place = context;
    if (place->address >= mapping->start && place->address < mapping->end)
        place->offset = place->address - mapping->start + mapping->offset;
}

static void add_stub(struct probe_set *set, int program, void (*stub)(void))
{
    struct own_place place = {(uintptr_t)stub, 0};
    procfs_each_mapping(getpid(), find_offset, &place);
    probe_set_action(set, program, place.offset)->enters = CALL_MEASURING_SLOT;
}

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The median, as the machine may have other work, and the best would flatter the probes. */
static double time_stub(void (*stub)(void))
{
    uint64_t took_ns[TRIES];
    for (int i = 0; i < TRIES; i++) {
        uint64_t began_ns = clock_now_ns();
        for (int hit = 0; hit < HITS; hit++)
            stub();
        took_ns[i] = clock_now_ns() - began_ns;
    }
    qsort(took_ns, TRIES, sizeof *took_ns, ascending);
    uint64_t median_ns = took_ns[TRIES / 2];
    return (double)median_ns / HITS;
}

static bool measure(struct probe_set *set, struct probe_cost *cost, struct error *error)
{
    AUTO_CLOSE int program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    add_stub(set, program, emulated_stub);
    add_stub(set, program, stepped_stub);
    if (!probe_set_define(set, error))
        return false;
    if (!probe_set_add_thread(set, gettid()))
        return fail_system(error, "this kernel sets no uprobes");
    *cost = (struct probe_cost){time_stub(emulated_stub), time_stub(stepped_stub)};
    return true;
}

bool probe_cost_measure(struct probe_handler handler, uint32_t edition, struct probe_cost *cost,
                        struct error *error)
{
    struct probe_set *set = probe_set_create(handler, edition, edition, HEIRS_NO_CHILD);
    bool measured = measure(set, cost, error);
    probe_set_destroy(set);
    return measured;
}
