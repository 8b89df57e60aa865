/* Tells of each block that an allocator gives out or takes back, while its probes are on. */
#include "bpf/stack/keyed_program.h"

#include "bpf/probes/allocations_record.h"
#include "bpf/probes/probe_program.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* Probes are off for longer than this, so an older call is left from an earlier burst. */
enum { LONGEST_CALL_NS = 100 * 1000 * 1000 };

const volatile __u32 result_register = 0;

struct allocating_process processes[ALLOCATING_PROCESSES];

/* The outermost only: what an allocator calls, and maps, is its own affair. */
struct open_call {
    __u64 began_ns, top, size, stack, first_argument;
    __u32 kind, unused;
};

struct {
    __uint(type, MAP_LRU_HASH);
    __uint(max_entries, ALLOCATION_MOST_CALLS);
    __type(key, __u32);
    __type(value, struct open_call);
} open_calls SEC(".maps");

/* A program on a uprobe can be preempted, and the next would then share its scratch. */
struct {
    __uint(type, MAP_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} takers SEC(".maps");

/* Gives the scratch to this thread. False if another has it. */
static __always_inline bool request_stack(void *registers, struct task_ids ids, __u64 now_ns)
{
    volatile __u32 *taker = bpf_map_lookup_elem(&takers, &(__u32){0});
    struct scratch *scratch = scratch_at(SCRATCH_OF_TRIGGER);
    if (!taker || !scratch || *taker)
        return false;
    *taker = ids.tid;
    bpf_probe_read_kernel(scratch->stack.registers, saved.words * 8, registers);
    scratch->request = (struct stack_request){ids, now_ns, .sampled = SAMPLES_NOTHING};
    return true;
}

/* Arm keeps the first argument in another place only for a system call. */
static __always_inline __u64 argument(const void *registers, __u32 index)
{
    return saved_word(registers, saved.link ? index : saved.arguments[index]);
}

/* Returns whether its stack is to be taken. */
static __always_inline bool enter(void *registers, __u32 kind, struct task_ids ids, __u64 now_ns)
{
    struct open_call call = {now_ns, saved_word(registers, saved.stack_pointer),
                             .first_argument = argument(registers, 0), .kind = kind};
    const struct open_call *outer = bpf_map_lookup_elem(&open_calls, &ids.tid);
    if (outer && call.top < outer->top && now_ns - outer->began_ns < LONGEST_CALL_NS)
        return false;
    call.size = kind == SIZE_IS_FIRST || kind == MAPS_FIRST ? call.first_argument
                : kind == FILLS_FIRST || kind == MAPS_THIRD ? argument(registers, 2)
                                                            : argument(registers, 1);
    if (kind == SIZE_IS_PRODUCT)
        call.size *= call.first_argument;
    bpf_map_update_elem(&open_calls, &ids.tid, &call, 0);
    return request_stack(registers, ids, now_ns);
}

/* False if there is nothing to tell. */
static __always_inline bool leave(void *registers, __u32 tid, struct allocation *record)
{
    const struct open_call *call = bpf_map_lookup_elem(&open_calls, &tid);
    if (!call || call->top != saved_word(registers, saved.stack_pointer))
        return false;
    __u64 result = saved_word(registers, result_register);
    if (call->kind == FILLS_FIRST)
        result = (__u32)result ? 0 : user_word(call->first_argument);
    record->type = call->kind >= MAPS_FIRST ? RECORD_OF_MAPPING : RECORD_OF_BLOCK;
    record->address = result;
    record->size = call->size;
    record->stack = call->stack;
    bool is_recent = record->time_ns - call->began_ns < LONGEST_CALL_NS;
    bpf_map_delete_elem(&open_calls, &tid);
    return is_recent && (__s64)result > 0 && (__s64)record->size > 0;
}

/* Global, to be verified once. */
__noinline int slot_of(__u32 pid)
{
    int slot = 0;
    while (slot < ALLOCATING_PROCESSES && processes[slot].pid != pid)
        slot++;
    return slot;
}

/* Returns whether a stack has been requested. */
static __noinline bool take_hit(void *registers)
{
    struct task_ids ids = current_ids();
    struct allocation record = {RECORD_OF_FREEING, bpf_ktime_get_ns(), .pid = ids.pid};
    const struct probe_action *action = action_of_hit();
    __u32 slot = at_most((__u32)slot_of(ids.pid), ALLOCATING_PROCESSES);
    if (!action || slot >= ALLOCATING_PROCESSES)
        return false;
    __u64 work_began_ns = bpf_ktime_get_ns(); /* the rest is in the action's cost */
    bool has_record = false;
    bool needs_stack = false;
    if (action->enters == FREES_FIRST)
        has_record = (record.address = argument(registers, 0)) != 0;
    else if (action->enters != NO_SLOT)
        needs_stack = enter(registers, action->enters, ids, work_began_ns);
    else
        has_record = leave(registers, ids.tid, &record);
    if (has_record && !send(&record, sizeof record))
        __sync_fetch_and_add(&processes[slot].lost, 1);
    __sync_fetch_and_add(&processes[slot].hits, 1);
    __sync_fetch_and_add(&processes[slot].cost_ns,
                         action->cost_ns + (needs_stack ? 0 : bpf_ktime_get_ns() - work_began_ns));
    return needs_stack;
}

/* Also gives the scratch back. */
static __noinline void keep_stack(const struct stack_request *request, __u64 key)
{
    volatile __u32 *taker = bpf_map_lookup_elem(&takers, &(__u32){0});
    struct open_call *call = bpf_map_lookup_elem(&open_calls, &(__u32){request->ids.tid});
    __u32 slot = at_most((__u32)slot_of(request->ids.pid), ALLOCATING_PROCESSES);
    if (call)
        call->stack = key;
    if (slot < ALLOCATING_PROCESSES)
        __sync_fetch_and_add(&processes[slot].cost_ns, bpf_ktime_get_ns() - request->now_ns);
    if (taker)
        *taker = 0;
}

/* The calls that take a stack need nearly all of the 512 bytes that a program's frames may have
 * together, so this keeps no variables of its own. */
SEC("uprobe")
int on_probe(void *registers)
{
    struct scratch *scratch = scratch_at(SCRATCH_OF_TRIGGER);
    if (scratch && take_hit(registers))
        keep_stack(&scratch->request, key_of_stack(registers, scratch));
    return 0;
}
