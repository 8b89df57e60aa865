#include "runtime/runtime_frames.h"

#include <sys/sysinfo.h>

#include "event/tracing.h"
#include "runtime/registers.h"

enum { SMALLEST_RING = 1024 * 1024, RING_BYTES_A_CPU = 256 * 1024 };

struct runtime_frames *runtime_frames_open(struct task_history *history, struct modules *modules,
                                           const struct symbol_sources *sources)
{
    struct runtime_frames *frames = memory_zeroed(1, sizeof *frames);
    frames->naming = (struct naming){.history = history, .modules = modules};
    runtime_finder_open(&frames->finder, sources);
    return frames;
}

void runtime_frames_close(struct runtime_frames *frames)
{
    if (!frames)
        return;
    runtime_finder_close(&frames->finder);
    naming_forget(&frames->naming);
    process_memory_free(&frames->naming.memory);
    free(frames->walk);
    free(frames->state);
    frame_reader_close(frames->reader);
    stamped_stacks_free(&frames->stacks);
    merge_room_free(&frames->room);
    free(frames);
}

static size_t ring_bytes_within(size_t budget_bytes)
{
    size_t most_bytes = MIN((size_t)get_nprocs() * RING_BYTES_A_CPU, budget_bytes / 2);
    size_t ring_bytes = SMALLEST_RING;
    while (2 * ring_bytes <= most_bytes)
        ring_bytes *= 2;
    return ring_bytes;
}

struct frame_reader *runtime_frames_need_reader(struct runtime_frames *frames, bool without_bpf)
{
    if (frames->reader || frames->finder.is_refused)
        return frames->reader;
    if (without_bpf)
        error_set(&frames->refusal, false, 0, "reading them takes BPF, so leave out --no-bpf");
    else if (tracing_may_read_user_memory(&frames->refusal))
        frames->reader = frame_reader_open(
            ring_bytes_within(frames->finder.sources.budget.runtime_bytes), &frames->refusal);
    frames->finder.is_refused = !frames->reader;
    runtime_finder_update(&frames->finder, frames->reader);
    return frames->reader;
}

void runtime_frames_set_tracepoint(struct runtime_frames *frames, uint16_t event, bool is_one)
{
    unsigned bit = 1U << event % 8;
    unsigned others = frames->tracepoints[event / 8] & ~bit;
    frames->tracepoints[event / 8] = (unsigned char)(is_one ? others | bit : others);
}

static struct walkers_state *shared_state(struct runtime_frames *frames)
{
    if (!frames->reader && !frames->state)
        frames->state = memory_zeroed(1, sizeof *frames->state);
    return frames->reader ? frame_reader_state(frames->reader) : frames->state;
}

static void take_record(void *context, const void *record, size_t size)
{
    struct runtime_frames *frames = context;
    const struct code_head *code = record;
    if (code->kind == RECORD_OF_CODE)
        naming_take_code(&frames->naming, code, size);
    else
        stamped_stacks_add(&frames->stacks, record);
}

bool runtime_frames_begin_round(struct runtime_frames *frames)
{
    process_memory_refresh(&frames->naming.memory);
    if (frames->reader)
        frame_reader_take(frames->reader, take_record, frames);
    return runtime_finder_update(&frames->finder, frames->reader);
}

void runtime_frames_end_round(struct runtime_frames *frames, bool settled)
{
    size_t share_bytes = MAX(frames->finder.sources.budget.runtime_bytes, SMALLEST_RING) / 2;
    frames->finder.newly_told.count = 0;
    if (settled || frames->stacks.words.count * sizeof(uint64_t) > share_bytes)
        stamped_stacks_drop_before(&frames->stacks, frames->round_began_ns);
    if (naming_bytes(&frames->naming) > share_bytes) {
        shared_state(frames)->epoch++;
        naming_forget(&frames->naming);
        frames->edition++;
    }
}

const struct runtime_stack *runtime_frames_of_sample(struct runtime_frames *frames,
                                                     const struct sample *sample)
{
    return stamped_stacks_find(&frames->stacks, sample,
                               frames->tracepoints[sample->event / 8] >> sample->event % 8 & 1);
}

static struct user_walk *need_walk(struct runtime_frames *frames)
{
    if (!frames->walk)
        frames->walk = user_walk_create(&frames->naming.memory, take_record, frames);
    return frames->walk;
}

static const struct runtime_stack *walk(struct runtime_frames *frames, struct program_key key,
                                        const struct walked_thread *thread)
{
    const struct runtime_stack *stack = NULL;
    const struct runtime_program *program;
    for (size_t i = 0; !stack && (program = runtime_finder_program(&frames->finder, key, i)); i++)
        if (!thread->has_run_on || runtime_frame_support(program->walker)->compiles)
            stack = user_walk(need_walk(frames), shared_state(frames), thread, program);
    return stack;
}

/* The process may have executed another program since it was told of, or its id be another's. */
static bool has_interpreter(const struct runtime_frames *frames, const struct runtime_stack *stack,
                            const struct sample_origin *origin)
{
    struct segment text = frames->finder.interpreters.items[stack->interpreter].text;
    struct frame frame;
    return task_history_translate(frames->naming.history, origin, PERF_RECORD_MISC_USER,
                                  stack->bias + text.address + text.size / 2, &frame) &&
           frame.offset == text.offset + text.size / 2;
}

const struct runtime_stack *runtime_frames_of_copy(struct runtime_frames *frames,
                                                   const struct sample *sample,
                                                   const struct sample_origin *origin,
                                                   const uint64_t *registers,
                                                   const struct crossings *crossings)
{
    uint32_t id = TABLE_FIND(frames->finder.processes, &sample->pid);
    bool in_user = sample->mode == PERF_RECORD_MISC_USER;
    if (id == NO_ID || (!registers && !in_user))
        return NULL;
    struct walked_thread thread = {(uint32_t)sample->tid, .sampled_pc = in_user ? sample->ip : 0,
                                   .has_run_on = true, .wants_callers = sample->chain_length > 0};
    thread.registers[SAVED_REGISTERS.program_counter] = sample->ip;
    if (registers) {
        registers_as_saved(registers, thread.registers);
        thread.crossings = crossings;
        thread.copy = sample->stack;
        thread.copy_bytes = sample->stack_size;
    }
    frames->naming.memory.pid = sample->pid;
    const struct runtime_stack *stack =
        walk(frames, frames->finder.processes.items[id].program, &thread);
    return stack && has_interpreter(frames, stack, origin) ? stack : NULL;
}

bool runtime_frames_cover(const struct runtime_frames *frames, const struct keyed_stack *sleeper)
{
    return runtime_finder_program(&frames->finder, sleeper->program, 0) != NULL;
}

const struct runtime_stack *runtime_frames_of_sleeper(struct runtime_frames *frames,
                                                      const struct keyed_stack *sleeper)
{
    struct walked_thread thread = {sleeper->tid, sleeper->thread_pointer, .wants_callers = true};
    if (!runtime_frames_cover(frames, sleeper))
        return NULL;
    /* Finding a thread takes a look at all the others, so those of one search share their reads. */
    if (frames->search_ns != sleeper->time_ns)
        process_memory_refresh(&frames->naming.memory);
    frames->search_ns = sleeper->time_ns;
    frames->naming.memory.pid = (pid_t)sleeper->pid;
    memcpy(thread.registers, sleeper->registers, sizeof thread.registers);
    return walk(frames, sleeper->program, &thread);
}

/* Or has entered the kernel from there. */
static bool is_in_anonymous_code(const struct task_history *history,
                                 const struct sample_origin *origin, const struct sample *sample)
{
    struct frame frame;
    uint64_t address = sample->mode == PERF_RECORD_MISC_USER ? sample->ip : 0;
    for (size_t i = 1; !address && i < sample->chain_length; i++)
        if (sample->chain[i - 1] == (uint64_t)PERF_CONTEXT_USER)
            address = sample->chain[i];
    return task_history_translate(history, origin, PERF_RECORD_MISC_USER, address, &frame) &&
           frame.module->identity.kind == MODULE_JIT;
}

static uint64_t without_line(struct task_history *history, const struct sample_origin *origin,
                             uint64_t word)
{
    struct frame frame;
    task_history_translate(history, origin, MODE_NAMED, word, &frame);
    return task_history_name_frame(history, (struct frame){frame.module, 0});
}

const struct named_stack *runtime_frames_of_task(struct runtime_frames *frames,
                                                 const struct runtime_program *program,
                                                 const struct sample_origin *origin,
                                                 const uint64_t *addresses, size_t count)
{
    frames->naming.memory.pid = frames->naming.memory.tid = origin->pid;
    const struct runtime_stack *stack =
        user_walk_lone_frames(need_walk(frames), shared_state(frames), program, addresses, count);
    return stack && naming_name_stack(&frames->naming,
                                      &frames->finder.interpreters.items[program->interpreter],
                                      stack, origin, &frames->named)
               ? &frames->named
               : NULL;
}

bool runtime_frames_merge(struct runtime_frames *frames, const struct runtime_stack *stack,
                          const struct sample_origin *origin, struct sample *sample)
{
    const struct interpreter *interpreter = &frames->finder.interpreters.items[stack->interpreter];
    struct merge_input input = {
        frames->naming.history, origin, interpreter, stack->bias, &frames->named,
        stack->is_in_own_jit};
    frames->naming.time_ns = sample->time;
    if (!naming_name_stack(&frames->naming, interpreter, stack, origin, &frames->named) ||
        !frames->named.count)
        return false;
    const struct frame_support *support = runtime_frame_support(interpreter->walker);
    if (support->has_lineless_jit && is_in_anonymous_code(input.history, origin, sample)) {
        uint64_t *leaf = &frames->named.frames[0].word;
        *leaf = without_line(frames->naming.history, origin, *leaf);
        input.is_in_own_jit = true;
    }
    if (support->compiles)
        merge_compiled_frames(&frames->room, &input, sample);
    else
        merge_frames(&frames->room, &input, sample);
    return true;
}
