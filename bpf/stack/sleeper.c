#include "bpf/stack/sleeper.h"

#include <sys/uio.h>

#include "base/array.h"
#include "base/memory.h"

static inline __u32 at_most(__u64 size, __u64 limit)
{
    return (__u32)MIN(size, limit);
}

#define WALK_STEP static
#include "bpf/runtimes/walkers.h"

/* Finding a thread takes a look at all the others, so many sleepers read the same lines. */
enum { LINE_BYTES = 256, LINE_COUNT = 4096 };

struct line {
    uint64_t address, search;
    uint8_t bytes[LINE_BYTES];
};

struct sleeper_walk {
    union {
        struct walk walk;
        uint8_t room[WALK_BYTES];
    };
    struct walkers_state *state;
    frames_visitor *visit;
    void *context;
    uint64_t search; /* stands for a process and a time */
    struct line lines[LINE_COUNT];
};

static __always_inline void *walk_at(__u64 handle)
{
    return (void *)(uintptr_t)handle;
}

static __always_inline struct walkers_state *state_of_walkers(struct walk *walk)
{
    return ((struct sleeper_walk *)walk)->state;
}

static const struct line *line_at(struct sleeper_walk *own, uint64_t address)
{
    struct line *line = &own->lines[mix(0, address) % LINE_COUNT];
    if (line->address == address && line->search == own->search)
        return line;
    struct iovec here = {line->bytes, LINE_BYTES};
    struct iovec there = {(void *)(uintptr_t)address, LINE_BYTES};
    bool is_read = process_vm_readv((pid_t)own->walk.tid, &here, 1, &there, 1, 0) == LINE_BYTES;
    line->address = address;
    line->search = is_read ? own->search : 0;
    return is_read ? line : NULL;
}

/* As in BPF, a read that fails leaves zeros. */
static __always_inline bool read_user(struct walk *walk, void *to, __u32 size, __u64 address)
{
    for (size_t done = 0, part; done < size; done += part) {
        size_t skipped = (address + done) % LINE_BYTES;
        const struct line *line = line_at((struct sleeper_walk *)walk, address + done - skipped);
        if (!line) {
            memset(to, 0, size);
            return false;
        }
        part = MIN(size - done, LINE_BYTES - skipped);
        memcpy((char *)to + done, line->bytes + skipped, part);
    }
    return true;
}

static __always_inline bool send_record(struct walk *walk, void *record, __u64 size)
{
    const struct sleeper_walk *own = (struct sleeper_walk *)walk;
    own->visit(own->context, record, size);
    return true;
}

struct sleeper_walk *sleeper_walk_create(struct walkers_state *state)
{
    struct sleeper_walk *own = memory_zeroed(1, sizeof *own);
    own->state = state;
    return own;
}

const struct runtime_stack *sleeper_walk(struct sleeper_walk *own,
                                         const struct keyed_stack *sleeper,
                                         const struct runtime_program *program,
                                         frames_visitor *visit, void *context)
{
    own->visit = visit;
    own->context = context;
    own->search = mix(sleeper->time_ns << 22, sleeper->pid) | 1;
    begin_walk(&own->walk, program, true);
    own->walk.thread_pointer = sleeper->thread_pointer;
    own->walk.tid = sleeper->tid;
    walk_frames(&own->walk, (uintptr_t)own);
    return own->walk.stack.count ? &own->walk.stack : NULL;
}
