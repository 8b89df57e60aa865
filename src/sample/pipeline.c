#include "sample/pipeline.h"

#include "base/clock.h"
#include "base/cpus.h"
#include "maps/data_space.h"
#include "python/python.h"
#include "sample/branches.h"

static void hear_meta(void *context, const struct meta *meta)
{
    struct pipeline *pipeline = context;
    if (pipeline->setup.sink)
        pipeline->setup.sink->meta(pipeline->setup.sink, meta);
    else if (pipeline->setup.live)
        jit_owners_notice(&pipeline->jit_owners, &pipeline->setup.sources, meta);
    if (pipeline->python && meta->kind == META_MAP)
        python_finder_notice(&pipeline->python->finder, meta);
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
    if (setup->live)
        tracker_add_kernel(&pipeline->tracker);
    if (setup->live && !setup->sources.native)
        pipeline->python = python_open(history, setup->modules, &setup->sources);
}

void pipeline_close(struct pipeline *pipeline)
{
    python_close(pipeline->python);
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
                        struct attributes *attributes)
{
    const struct sample_details *details = &pipeline->setup.details;
    if (details->cpu && sample->cpu < MAX_CPUS)
        attributes->cpu_plus_one = sample->cpu + 1;
    if (details->running)
        attributes->running = (uint16_t)concurrency_at(&pipeline->concurrency, sample->time);
    if (details->quantum_ns)
        attributes->time_ns = sample->time - sample->time % details->quantum_ns;
}

static void add_access(struct pipeline *pipeline, const struct sample *sample,
                       const struct sample_origin *origin, struct attributes *attributes)
{
    if (sample->extras & HAS_SOURCE)
        attributes->source = data_source_of(sample->source);
    if (!(sample->extras & HAS_ADDRESS))
        return;
    struct frame data = data_space_find(origin, sample->address, sample->time);
    attributes->address = sample->address;
    if (data.module)
        attributes->other_end = histogram_add_frame(pipeline->histogram, data, origin->pid);
}

static void count_sample_of(struct pipeline *pipeline, const struct sample *sample,
                            const struct sample_origin *origin)
{
    struct attributes attributes = {0};
    struct sample weighed;
    add_details(pipeline, sample, &attributes);
    if (sample->extras & HAS_BRANCHES && sample->branch_events)
        branches_count(pipeline, sample, origin, attributes);
    if (sample->extras && !pipeline->setup.sink &&
        task_history_keeps_data(pipeline->tracker.history))
        add_access(pipeline, sample, origin, &attributes);
    if (sample->extras & HAS_LATENCY && pipeline->setup.details.by_latency) {
        weighed = *sample;
        weighed.period = MAX(sample->latency, 1); /* a store has none */
        sample = &weighed;
    }
    attributes.part = sample->part;
    histogram_add(pipeline->histogram, sample, origin,
                  attributes_are_plain(&attributes) ? NULL : &attributes);
}

static void tell_interpreted(struct pipeline *pipeline, const struct sample_origin *origin,
                             const struct sample *sample)
{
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

/* A recording has both forms of a sample, and needs the files of the native one. */
static void count_sample(struct pipeline *pipeline, const struct sample *sample)
{
    struct sample_sink *sink = pipeline->setup.sink;
    const struct sample_origin *origin = tracker_origin(&pipeline->tracker, sample);
    const struct python_stack *stack =
        pipeline->python ? python_stack_of(pipeline->python, sample) : NULL;
    struct sample woven;
    if (is_diverted(pipeline, sample, origin))
        return;
    if (stack) {
        woven = *sample;
        pipeline_settle(pipeline); /* the new chain will lie where the last one does */
    }
    bool is_woven = stack && python_add_frames(pipeline->python, stack, origin, &woven);
    if (sink && is_woven)
        tell_interpreted(pipeline, origin, &woven);
    if (sink)
        sink->sample(sink, sample);
    count_sample_of(pipeline, is_woven && !sink ? &woven : sample, origin);
}

static struct attributes attributes_of_wait(struct pipeline *pipeline, const struct wait *wait)
{
    struct attributes attributes = {
        .wait = wait->kind, .ending = wait->ending, .waker_tid = wait->waker_tid};
    struct sample waker = {
        .time = wait->time.end_ns, .pid = wait->waker_pid, .tid = wait->waker_tid};
    memcpy(attributes.waker_comm, wait->waker_comm, COMM_SIZE);
    if (wait->waker_chain_length)
        attributes.other_end =
            histogram_add_chain(pipeline->histogram, tracker_origin(&pipeline->tracker, &waker),
                                wait->waker_chain, wait->waker_chain_length);
    return attributes;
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

void pipeline_add_wait(struct pipeline *pipeline, const struct sample *sample,
                       const struct wait *wait)
{
    struct sample_sink *sink = pipeline->setup.sink;
    pipeline_settle(pipeline);
    struct attributes attributes = attributes_of_wait(pipeline, wait);
    const struct sample_origin *origin = tracker_origin(&pipeline->tracker, sample);
    if (is_diverted(pipeline, sample, origin))
        return;
    if (sink) {
        sink->wait(sink, wait);
        sink->sample(sink, sample);
    }
    struct time_range time = wait->time;
    uint64_t step_ns = spreading_step_ns(pipeline, time);
    struct amount left = {wait->count, sample->period};
    struct sample part = *sample;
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
        add_details(pipeline, &part, &attributes);
        /* A single wait is the longest at each moment of it. */
        histogram_add_waits(pipeline->histogram, &part, origin, &attributes, count,
                            is_last || wait->count <= 1 ? wait->longest_ns : 0);
        left = (struct amount){left.samples - count, left.period - part.period};
        time.begin_ns = end_ns;
    }
}

bool pipeline_unwind(struct pipeline *pipeline, struct sample *sample, bool can_wait)
{
    pipeline_settle(pipeline); /* the new chain will lie where the last one does */
    return unwind_sample(&pipeline->unwinder, tracker_origin(&pipeline->tracker, sample),
                         can_wait ? pipeline->haste : UNWIND_AT_ONCE, sample);
}

void pipeline_add_any_sample(struct pipeline *pipeline, struct sample *sample)
{
    if (sample->extras & HAS_CALLS)
        branches_make_chain(pipeline, sample);
    if (sample->registers && !pipeline_unwind(pipeline, sample, true)) {
        if (backlog_add(&pipeline->backlog, sample))
            return;
        pipeline_unwind(pipeline, sample, false);
    }
    count_sample(pipeline, sample);
}

static bool take_waiting(void *context, struct sample *sample)
{
    struct pipeline *pipeline = context;
    if (!pipeline_unwind(pipeline, sample, true))
        return false;
    count_sample(pipeline, sample);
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
    if (pipeline->python)
        pipeline->python->round_began_ns = clock_now_ns();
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
    if (pipeline->python && python_begin_round(pipeline->python) && pipeline->announce)
        pipeline->announce(pipeline->listener);
    if (rules && (rule_cache_collect(rules) || pipeline->haste == UNWIND_AT_ONCE))
        backlog_retry(&pipeline->backlog, take_waiting, pipeline);
    ARRAY_EACH(producer, pipeline->producers)
        settled &= (*producer)->read_samples(*producer, pipeline);
    pipeline_settle(pipeline);
    settled &= !pipeline->backlog.samples.count;
    if (pipeline->python)
        python_end_round(pipeline->python, settled);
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
