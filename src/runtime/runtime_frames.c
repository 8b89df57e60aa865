#include "runtime/runtime_frames.h"

#include <sys/sysinfo.h>

#include "event/tracing.h"

enum { SMALLEST_RING = 1024 * 1024, RING_BYTES_A_CPU = 256 * 1024 };

struct runtime_frames *runtime_frames_open(struct task_history *history, struct modules *modules,
                                           const struct symbol_sources *sources)
{
    struct runtime_frames *frames = memory_zeroed(1, sizeof *frames);
    frames->history = history;
    frames->modules = modules;
    runtime_finder_open(&frames->finder, sources);
    return frames;
}

/* Lets the modules go too. No sample may still be on its way with their words. */
static void forget_codes(struct runtime_frames *frames)
{
    for (enum walker walker = 0; walker < WALKER_COUNT; walker++) {
        if (frames->codes[walker])
            runtime_frame_support(walker)->close_codes(frames->codes[walker]);
        frames->codes[walker] = NULL;
    }
    task_history_forget_names(frames->history);
    frames->edition++;
}

void runtime_frames_close(struct runtime_frames *frames)
{
    if (!frames)
        return;
    runtime_finder_close(&frames->finder);
    forget_codes(frames);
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

static void *codes_of(struct runtime_frames *frames, enum walker walker)
{
    if (!frames->codes[walker])
        frames->codes[walker] =
            runtime_frame_support(walker)->open_codes(frames->history, frames->modules);
    return frames->codes[walker];
}

static void take_record(void *context, const void *record, size_t size)
{
    struct runtime_frames *frames = context;
    const struct code_head *code = record;
    (void)size;
    if (code->kind == RECORD_OF_CODE)
        runtime_frame_support(code->walker)->add_code(codes_of(frames, code->walker), code);
    else
        stamped_stacks_add(&frames->stacks, record);
}

bool runtime_frames_begin_round(struct runtime_frames *frames)
{
    if (frames->reader)
        frame_reader_take(frames->reader, take_record, frames);
    return runtime_finder_update(&frames->finder, frames->reader);
}

void runtime_frames_end_round(struct runtime_frames *frames, bool settled)
{
    size_t share_bytes = MAX(frames->finder.sources.budget.runtime_bytes, SMALLEST_RING) / 2;
    size_t codes_bytes = 0;
    frames->finder.newly_told.count = 0;
    if (settled || frames->stacks.words.count * sizeof(uint64_t) > share_bytes)
        stamped_stacks_drop_before(&frames->stacks, frames->round_began_ns);
    for (enum walker walker = 0; walker < WALKER_COUNT; walker++)
        if (frames->codes[walker])
            codes_bytes += runtime_frame_support(walker)->codes_bytes(frames->codes[walker]);
    if (codes_bytes > share_bytes) {
        frame_reader_forget_code(frames->reader);
        forget_codes(frames);
    }
}

const struct runtime_stack *runtime_frames_of_sample(struct runtime_frames *frames,
                                                     const struct sample *sample)
{
    return stamped_stacks_find(&frames->stacks, sample,
                               frames->tracepoints[sample->event / 8] >> sample->event % 8 & 1);
}

bool runtime_frames_cover(const struct runtime_frames *frames, const struct keyed_stack *sleeper)
{
    return TABLE_FIND(frames->finder.told, &sleeper->program) != NO_ID;
}

const struct runtime_stack *runtime_frames_of_sleeper(struct runtime_frames *frames,
                                                      const struct keyed_stack *sleeper)
{
    return frames->reader ? frame_reader_walk_sleeper(frames->reader, sleeper, take_record, frames)
                          : NULL;
}

bool runtime_frames_merge(struct runtime_frames *frames, const struct runtime_stack *stack,
                          const struct sample_origin *origin, struct sample *sample)
{
    const struct interpreter *interpreter = &frames->finder.interpreters.items[stack->interpreter];
    const struct frame_support *support = runtime_frame_support(interpreter->walker);
    void *codes = codes_of(frames, interpreter->walker);
    struct named_stack *named = &frames->named;
    named->count = 0;
    named->is_whole = stack->is_whole;
    for (size_t i = 0; i < stack->count; i++) {
        if (!support->name_frame(codes, &stack->frames[i], &named->frames[named->count].word))
            return false;
        named->frames[named->count].is_entry = stack->frames[i].is_entry;
        named->count += named->frames[named->count].word != 0;
    }
    struct merge_input input = {frames->history, origin, interpreter, stack->bias, named};
    if (named->count)
        merge_frames(&frames->room, &input, sample);
    return named->count > 0;
}
