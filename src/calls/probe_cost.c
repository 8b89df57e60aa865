#include "calls/probe_cost.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"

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

struct own_place {
    uint64_t address, offset;
};

static void find_offset(void *context, const struct procfs_mapping *mapping)
{
    struct own_place *place = context;
    if (place->address >= mapping->start && place->address < mapping->end)
        place->offset = place->address - mapping->start + mapping->offset;
}

static struct call_probe *attach_to_stub(const struct call_timer *timer, uint32_t slot,
                                         void (*stub)(void))
{
    AUTO_CLOSE int program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    struct own_place place = {(uintptr_t)stub, 0};
    procfs_each_mapping(getpid(), find_offset, &place);
    return call_probe_attach(timer, &(struct probe_request){PROBE_EXIT, slot, false, program,
                                                            place.offset, getpid(), 0});
}

/* The best of a few, as the machine may have other work. */
static double time_stub(bool is_stepped)
{
    enum { TRIES = 5, HITS = 40 };
    uint64_t best_ns = UINT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        uint64_t began_ns = clock_now_ns();
        for (int hit = 0; hit < HITS; hit++) {
            if (is_stepped)
                stepped_stub();
            else
                emulated_stub();
        }
        uint64_t took_ns = clock_now_ns() - began_ns;
        best_ns = MIN(best_ns, took_ns);
    }
    return (double)best_ns / HITS;
}

bool probe_cost_measure(const struct call_timer *timer, uint32_t slot, struct probe_cost *cost,
                        struct error *error)
{
    struct call_probe *first = attach_to_stub(timer, slot, emulated_stub);
    struct call_probe *second = first ? attach_to_stub(timer, slot, stepped_stub) : NULL;
    if (second) {
        *cost = (struct probe_cost){time_stub(false), time_stub(true)};
    } else {
        error_set_system(error, "this kernel sets no uprobes");
        error_set_fix(error, "run with sudo, on a kernel built with CONFIG_UPROBE_EVENTS");
    }
    call_probes_detach((struct call_probe *[]){first, second}, 2);
    call_timer_zero(timer, slot);
    return second != NULL;
}
