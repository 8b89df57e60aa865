#include "runtime/user_walk.h"

#include "base/array.h"
#include "base/memory.h"

static inline __u32 at_most(__u64 size, __u64 limit)
{
    return (__u32)MIN(size, limit);
}

#define WALK_STEP static
#include "bpf/runtimes/walkers.h"

struct user_walk {
    union {
        struct walk walk;
        uint8_t room[WALK_BYTES];
    };
    struct walkers_state *state;
    const struct walked_thread *thread;
    struct process_memory *memory;
    frames_visitor *visit;
    void *context;
};

static __always_inline void *walk_at(__u64 handle)
{
    return (void *)(uintptr_t)handle;
}

static __always_inline struct walkers_state *state_of_walkers(struct walk *walk)
{
    return ((struct user_walk *)walk)->state;
}

static __always_inline bool read_user(struct walk *walk, void *to, __u32 size, __u64 address)
{
    return process_read(((struct user_walk *)walk)->memory, address, to, size);
}

static __always_inline bool read_stack(struct walk *walk, void *to, __u32 size, __u64 address)
{
    const struct walked_thread *thread = ((struct user_walk *)walk)->thread;
    uint64_t offset = address - walk->sp;
    if (!thread->has_run_on)
        return read_user(walk, to, size, address);
    if (offset >= thread->copy_bytes || thread->copy_bytes - offset < size) {
        memset(to, 0, size);
        return false;
    }
    memcpy(to, thread->copy + offset, size);
    return true;
}

static __always_inline bool is_left_out(enum walker walker)
{
    (void)walker;
    return false;
}

static __always_inline bool send_record(struct walk *walk, void *record, __u64 size)
{
    const struct user_walk *own = (struct user_walk *)walk;
    own->visit(own->context, record, size);
    return true;
}

struct user_walk *user_walk_create(struct process_memory *memory, frames_visitor *visit,
                                   void *context)
{
    struct user_walk *own = memory_zeroed(1, sizeof *own);
    own->memory = memory;
    own->visit = visit;
    own->context = context;
    return own;
}

static void take_crossings(struct walk *walk, const struct crossings *crossings,
                           const struct runtime_program *program)
{
    struct crossing caller = {0};
    for (size_t i = crossings ? crossings->count : 0; i-- > 0;)
        if (crossings->items[i].is_jit || can_walk_from(program, crossings->items[i].pc))
            caller = crossings->items[i];
    walk->caller_pc = caller.pc;
    walk->caller_sp = caller.sp;
    walk->caller_fp = caller.fp;
}

const struct runtime_stack *user_walk(struct user_walk *own, struct walkers_state *state,
                                      const struct walked_thread *thread,
                                      const struct runtime_program *program)
{
    struct walk *walk = &own->walk;
    own->state = state;
    own->thread = thread;
    own->memory->tid = (pid_t)thread->tid;
    memcpy(walk->registers, thread->registers, sizeof walk->registers);
    take_registers(walk, SAVED_REGISTERS, thread->sampled_pc);
    walk->thread_pointer = thread->thread_pointer;
    take_crossings(walk, thread->crossings, program);
    walk->tid = thread->tid;
    begin_walk(walk, program, thread->wants_callers);
    walk->stack.is_late = thread->has_run_on;
    walk_frames(walk, (uintptr_t)own);
    return walk->stack.count ? &walk->stack : NULL;
}

const struct runtime_stack *user_walk_lone_frames(struct user_walk *own,
                                                  struct walkers_state *state,
                                                  const struct runtime_program *program,
                                                  const uint64_t *addresses, size_t count)
{
    struct walk *walk = &own->walk;
    own->state = state;
    begin_walk(walk, program, true);
    walk->stack.is_late = false;
    walk->stack.is_whole = true;
    for (size_t i = 0; i < count; i++)
        if (!add_lone_frame(walk, (uintptr_t)own, addresses[i]))
            return NULL;
    return &walk->stack;
}
