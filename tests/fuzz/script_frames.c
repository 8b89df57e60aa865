/* The walkers of Ruby and PHP, in a process whose memory is the input. That starts with a layout,
 * and the root follows. */
#include "fuzz.h"

#include <linux/types.h>
#include <stdbool.h>

static inline __u32 at_most(__u64 size, __u64 limit)
{
    return (__u32)MIN(size, limit);
}

#define WALK_STEP static
#include "bpf/runtimes/php_walker.h"
#include "bpf/runtimes/ruby_walker.h"

static struct {
    const uint8_t *data;
    size_t size;
} memory;

static struct walkers_state state;

static __always_inline void *walk_at(__u64 handle)
{
    return (void *)(uintptr_t)handle;
}

static __always_inline struct walkers_state *state_of_walkers(struct walk *walk)
{
    (void)walk;
    return &state;
}

static __always_inline bool read_user(struct walk *walk, void *to, __u32 size, __u64 address)
{
    (void)walk;
    bool is_there = address && address < memory.size && size <= memory.size - address;
    memset(to, 0, size);
    if (is_there)
        memcpy(to, memory.data + address, size);
    return is_there;
}

static __always_inline bool read_stack(struct walk *walk, void *to, __u32 size, __u64 address)
{
    return read_user(walk, to, size, address);
}

/* Naming trusts these bounds. */
static __always_inline bool send_record(struct walk *walk, void *record, __u64 size)
{
    const struct script_code *code = record;
    (void)walk;
    for (enum script_text which = 0; which < SCRIPT_TEXT_COUNT; which++) {
        size_t end =
            offsetof(struct script_code, copies) + code->texts[which].at + code->texts[which].bytes;
        if (code->texts[which].bytes > SCRIPT_TEXT_BYTES ||
            (!code->texts[which].unread && end > size))
            abort();
    }
    return true;
}

static void try_walker(int (*walker)(__u64 handle), size_t state_bytes)
{
    struct runtime_program program = {.root = sizeof program.layout};
    AUTO_FREE struct walk *walk = memory_zeroed(1, state_bytes);
    memcpy(program.layout, memory.data, sizeof program.layout);
    state.epoch++;
    walk->thread_pointer = program.root;
    begin_walk(walk, &program, true);
    walker((uintptr_t)walk);
    if (walk->stack.count > RUNTIME_MOST_FRAMES)
        abort();
}

FUZZ
{
    if (size < RUNTIME_LAYOUT_WORDS * sizeof(__u64))
        return 0;
    memory.data = data;
    memory.size = size;
    try_walker(ruby_walk, sizeof(struct ruby_walk));
    try_walker(php_walk, sizeof(struct php_walk));
    return 0;
}
