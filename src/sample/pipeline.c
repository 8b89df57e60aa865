#include "sample/pipeline.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "base/cpus.h"
#include "runtime/runtime_frames.h"
#include "sample/kinds/access.h"
#include "sample/kinds/branches.h"

/* From the time that a sample bears until it is in its ring. */
#define ON_ITS_WAY_NS (10 * NS_PER_MS)

static void hear_meta(void *context, const struct meta *meta)
{
    struct pipeline *pipeline = context;
    if (pipeline->setup.sink)
        pipeline->setup.sink->meta(pipeline->setup.sink, meta);
    else if (pipeline->setup.live)
        jit_owners_notice(&pipeline->jit_owners, &pipeline->setup.sources, meta);
    if (pipeline->runtime_frames && meta->kind == META_MAP)
        runtime_finder_notice(&pipeline->runtime_frames->finder, meta);
}

void pipeline_open(struct pipeline *pipeline, const struct pipeline_setup *setup)
{
    struct task_history *history = task_history_create(setup->modules);
    *pipeline = (struct pipeline){
        .setup = *setup,
        .tracker = {.history = history,
                    .listener = hear_meta,
                    .listener_context = pipeline,
                    .reads_proc = setup->live},
        .unwinder = {.history = history,
                     .architecture = architecture_native(),
                     .sources = setup->sources},
        .backlog.budget_bytes = setup->sources.budget.backlog_bytes,
        /* A file waits for us, and a ring does not. */
        .haste = setup->live ? UNWIND_IF_READY : UNWIND_PATIENT,
        .histogram = histogram_create(history, setup->sources.budget.histogram_bytes),
        .is_plain = !setup->sink && !setup->listener && !setup->details.cpu &&
                    !setup->details.running && !setup->details.quantum_ns};
    task_history_keep_data(history, setup->details.addresses);
    histogram_limit_stacks(pipeline->histogram, setup->details.most_frames);
    struct utsname machine;
    if (setup->live && uname(&machine) == 0)
        task_history_set_host(history, machine.nodename);
    if (setup->live)
        tracker_add_kernel(&pipeline->tracker);
    if (setup->live && !setup->sources.native)
        pipeline->runtime_frames = runtime_frames_open(history, setup->modules, &setup->sources);
}

void pipeline_close(struct pipeline *pipeline)
{
    runtime_frames_close(pipeline->runtime_frames);
    jit_owners_free(&pipeline->jit_owners);
    backlog_free(&pipeline->backlog);
    concurrency_free(&pipeline->concurrency);
    unwinder_free(&pipeline->unwinder);
    histogram_destroy(pipeline->histogram);
    tracker_free(&pipeline->tracker);
    task_history_destroy(pipeline->tracker.history);
    ARRAY_FREE(pipeline->producers);
    ARRAY_FREE(pipeline->chain);
}

void pipeline_add_producer(struct pipeline *pipeline, struct producer *producer)
{
    ARRAY_PUSH(pipeline->producers, producer);
}

void pipeline_remove_producer(struct pipeline *pipeline, const struct producer *producer)
{
    for (size_t i = pipeline->producers.count; i-- > 0;)
        if (pipeline->producers.items[i] == producer)
            ARRAY_REMOVE(pipeline->producers, i, 1);
}

/* The one place that chooses what else is kept of a sample. */
static void add_details(struct pipeline *pipeline, const struct sample *sample,
                        struct label_list *labels)
{
    const struct sample_details *details = &pipeline->setup.details;
    if (details->quantum_ns)
        label_list_set(labels, LABEL_TIME, sample->time - sample->time % details->quantum_ns);
    if (details->cpu && sample->cpu < MAX_CPUS)
        label_list_set(labels, LABEL_CPU_PLUS_ONE, sample->cpu + 1);
    if (details->running)
        label_list_set(labels, LABEL_RUNNING, concurrency_at(&pipeline->concurrency, sample->time));
}

static void count_moment(struct pipeline *pipeline, const struct sample *sample,
                         const struct sample_origin *origin)
{
    struct label_list labels;
    struct sample weighed;
    labels.count = 0;
    add_details(pipeline, sample, &labels);
    if (sample->extras & HAS_BRANCHES && sample->branch_event)
        branches_count(pipeline, sample, origin, label_list_view(&labels));
    if (sample->part)
        label_list_set(&labels, LABEL_PART, sample->part);
    if (sample->extras && !pipeline->setup.sink &&
        task_history_keeps_data(pipeline->tracker.history))
        access_add_labels(pipeline, sample, origin, &labels);
    if (sample->extras & HAS_LATENCY && pipeline->setup.details.by_latency) {
        weighed = *sample;
        weighed.period = MAX(sample->latency, 1); /* a store has none */
        sample = &weighed;
    }
    histogram_add(pipeline->histogram, sample, origin, label_list_view(&labels));
}

/* Of the steps that a time is cut into; 0 if it is not. */
static uint64_t spreading_step_ns(const struct pipeline *pipeline, struct time_range time)
{
    enum { MOST_PARTS = 1024 };
    uint64_t quantum_ns = pipeline->setup.details.quantum_ns;
    uint64_t step_ns = histogram_step_ns(pipeline->histogram);
    if (quantum_ns && (!step_ns || quantum_ns < step_ns))
        step_ns = quantum_ns;
    return step_ns ? step_ns * (time_range_length_ns(time) / step_ns / MOST_PARTS + 1) : 0;
}

/* The values go with the last part. But a single thing is the greatest at each moment of it. */
static void count_spread(struct pipeline *pipeline, const struct sample *sample,
                         const struct sample_origin *origin, struct description description)
{
    struct time_range time = description.time;
    uint64_t step_ns = spreading_step_ns(pipeline, time);
    struct amount left = {description.count, sample->period};
    struct sample part = *sample;
    struct values throughout = {{0}};
    for (enum value_kind kind = 0; description.count <= 1 && kind < VALUE_KIND_COUNT; kind++)
        throughout.of[kind] =
            value_types[kind].merge == MERGE_MOST ? description.values.of[kind] : 0;
    for (bool is_last = false; !is_last;) {
        uint64_t end_ns = step_ns ? time_range_around(time.begin_ns, step_ns).end_ns : UINT64_MAX;
        is_last = end_ns >= time.end_ns;
        double share =
            is_last ? 1 : (double)(end_ns - time.begin_ns) / (double)time_range_length_ns(time);
        uint64_t count =
            is_last ? left.samples : MIN((uint64_t)((double)left.samples * share), left.samples);
        part.period =
            is_last ? left.period : MIN((uint64_t)((double)left.period * share), left.period);
        part.time = time.begin_ns;
        add_details(pipeline, &part, &description.labels);
        histogram_add_counted(pipeline->histogram, &part, origin,
                              label_list_view(&description.labels), count,
                              is_last ? &description.values : &throughout);
        left = (struct amount){left.samples - count, left.period - part.period};
        time.begin_ns = end_ns;
    }
}

void pipeline_tell_interpreted(struct pipeline *pipeline, const struct sample *sample)
{
    const struct sample_origin *origin = tracker_origin(&pipeline->tracker, sample);
    struct sample_sink *sink = pipeline->setup.sink;
    const struct task_history *history = pipeline->tracker.history;
    while (pipeline->last_word_told < task_history_last_word(history)) {
        struct frame frame;
        if (task_history_translate(history, origin, MODE_NAMED, ++pipeline->last_word_told, &frame))
            sink->named_frame(sink, pipeline->last_word_told, frame);
    }
    sink->interpreted(sink, sample);
}

/* Whether it is for a listener, or from before a recording was to begin. */
static bool is_diverted(struct pipeline *pipeline, const struct sample *sample,
                        const struct sample_origin *origin)
{
    struct sample_listener *listener = pipeline->setup.listener;
    if (listener)
        listener->take(listener, pipeline->tracker.history, sample, origin);
    return listener || (pipeline->setup.sink && sample->time < pipeline->setup.sink->from_ns);
}

static const struct runtime_stack *stamped_frames(const struct pipeline *pipeline,
                                                  const struct sample *sample)
{
    return pipeline->runtime_frames ? runtime_frames_of_sample(pipeline->runtime_frames, sample)
                                    : NULL;
}

/* `registers` are those that it had before it was unwound; or NULL. */
static const struct runtime_stack *frames_of(const struct pipeline *pipeline,
                                             const struct sample *sample,
                                             const struct sample_origin *origin,
                                             const uint64_t *registers)
{
    return pipeline->runtime_frames && pipeline->runtime_frames->walks_copies
               ? runtime_frames_of_copy(pipeline->runtime_frames, sample, origin, registers,
                                        &pipeline->unwinder.crossings)
               : stamped_frames(pipeline, sample);
}

/* A recording has both forms of a sample, and needs the files of the native one. */
static void count_sample(struct pipeline *pipeline, const struct sample *sample,
                         const uint64_t *registers, const struct description *description)
{
    struct sample_sink *sink = pipeline->setup.sink;
    const struct sample_origin *origin = tracker_origin(&pipeline->tracker, sample);
    const struct runtime_stack *stack =
        !description ? frames_of(pipeline, sample, origin, registers) : NULL;
    struct sample merged;
    if (is_diverted(pipeline, sample, origin))
        return;
    const struct sample *interpreted = description ? description->interpreted : NULL;
    if (stack && stack->count) {
        merged = *sample;
        pipeline_settle(pipeline); /* the new chain will lie where the last one does */
        if (runtime_frames_merge(pipeline->runtime_frames, stack, origin, &merged))
            interpreted = &merged;
    }
    if (sink && interpreted)
        pipeline_tell_interpreted(pipeline, interpreted);
    if (sink)
        sink->sample(sink, sample);
    if (interpreted && !sink)
        sample = interpreted;
    if (description)
        count_spread(pipeline, sample, origin, *description);
    else if (pipeline->claim && pipeline->claim->event == sample->event)
        pipeline->claim->take(pipeline->claim, sample);
    else
        count_moment(pipeline, sample, origin);
}

void pipeline_add_described(struct pipeline *pipeline, const struct sample *sample,
                            const struct description *description)
{
    count_sample(pipeline, sample, NULL, description);
}

bool pipeline_unwind(struct pipeline *pipeline, struct sample *sample, bool can_wait)
{
    pipeline_settle(pipeline); /* the new chain will lie where the last one does */
    return unwind_sample(&pipeline->unwinder, tracker_origin(&pipeline->tracker, sample),
                         can_wait ? pipeline->haste : UNWIND_AT_ONCE, sample);
}

void pipeline_add_any_sample(struct pipeline *pipeline, struct sample *sample)
{
    const uint64_t *registers = sample->registers;
    if (sample->extras & HAS_STACK_TOP)
        sample->registers = NULL;
    if (sample->extras & HAS_CALLS)
        branches_make_chain(pipeline, sample);
    if (sample->registers && !pipeline_unwind(pipeline, sample, true)) {
        stamped_frames(pipeline, sample); /* before a later sample asks */
        if (backlog_add(&pipeline->backlog, sample))
            return;
        pipeline_unwind(pipeline, sample, false);
    }
    count_sample(pipeline, sample, registers, NULL);
}

static bool take_waiting(void *context, struct sample *sample)
{
    struct pipeline *pipeline = context;
    const uint64_t *registers = sample->registers;
    if (!pipeline_unwind(pipeline, sample, true))
        return false;
    count_sample(pipeline, sample, registers, NULL);
    pipeline_settle(pipeline);
    return true;
}

static void release_unmapped_modules(struct pipeline *pipeline)
{
    struct modules *modules = pipeline->setup.modules;
    struct rule_cache *rules = pipeline->unwinder.rules;
    struct module_list *released = histogram_released_modules(pipeline->histogram);
    task_history_mark_modules(pipeline->tracker.history);
    if (rules)
        rule_cache_mark_modules(rules, modules);
    modules_sweep(modules, released);
    if (rules)
        rule_cache_forget(rules, released);
}

bool pipeline_round(struct pipeline *pipeline, bool batch_is_due)
{
    struct rule_cache *rules = pipeline->unwinder.rules;
    uint64_t complete_until = UINT64_MAX;
    bool settled = true;
    uint64_t began_ns = clock_now_ns();
    if (pipeline->runtime_frames)
        pipeline->runtime_frames->round_began_ns = began_ns;
    ARRAY_EACH(producer, pipeline->producers) {
        if ((*producer)->begin_round)
            (*producer)->begin_round(*producer, batch_is_due);
    }
    ARRAY_EACH(producer, pipeline->producers) {
        uint64_t time = (*producer)->read_metadata ? (*producer)->read_metadata(*producer, pipeline)
                                                   : UINT64_MAX;
        complete_until = MIN(complete_until, time);
    }
    tracker_apply_until(&pipeline->tracker, complete_until);
    jit_owners_update(&pipeline->jit_owners, &pipeline->tracker);
    if (pipeline->runtime_frames && runtime_frames_begin_round(pipeline->runtime_frames) &&
        pipeline->announce)
        pipeline->announce(pipeline->listener);
    if (rules && (rule_cache_collect(rules) || pipeline->haste == UNWIND_AT_ONCE))
        backlog_retry(&pipeline->backlog, take_waiting, pipeline);
    ARRAY_EACH(producer, pipeline->producers)
        settled &= (*producer)->read_samples(*producer, pipeline);
    pipeline_settle(pipeline);
    settled &= !pipeline->backlog.samples.count;
    if (pipeline->runtime_frames)
        runtime_frames_end_round(pipeline->runtime_frames, settled);
    if (settled && pipeline->setup.live)
        jit_owners_forget(&pipeline->jit_owners, &pipeline->tracker, began_ns - ON_ITS_WAY_NS);
    if (settled && pipeline->setup.live && tracker_forget_old(&pipeline->tracker) &&
        modules_need_sweep(pipeline->setup.modules))
        release_unmapped_modules(pipeline);
    if (pipeline->setup.live)
        concurrency_forget_old(&pipeline->concurrency);
    if (pipeline->setup.sink)
        pipeline->setup.sink->round_ended(pipeline->setup.sink, settled);
    return settled;
}

void pipeline_finish_stacks(struct pipeline *pipeline, uint64_t deadline_ns)
{
    enum unwind_haste usual = pipeline->haste;
    while (!pipeline_round(pipeline, true)) {
        rule_cache_wait(pipeline->unwinder.rules, deadline_ns);
        if (deadline_ns && clock_now_ns() >= deadline_ns)
            pipeline->haste = UNWIND_AT_ONCE;
    }
    pipeline->haste = usual;
}

static bool hand_over_batch(struct pipeline *pipeline, uint64_t now_ns)
{
    if (!histogram_publish(pipeline->histogram, now_ns))
        return false;
    if (pipeline->announce)
        pipeline->announce(pipeline->listener);
    return true;
}

bool pipeline_publish(struct pipeline *pipeline, uint64_t now_ns)
{
    ARRAY_EACH(producer, pipeline->producers) {
        if ((*producer)->account)
            (*producer)->account(*producer, pipeline);
    }
    return hand_over_batch(pipeline, now_ns);
}

void pipeline_make_room(struct pipeline *pipeline)
{
    if (pipeline->announce && histogram_is_crowded(pipeline->histogram))
        hand_over_batch(pipeline, clock_now_ns());
}
