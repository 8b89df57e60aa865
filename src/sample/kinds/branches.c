#include "sample/kinds/branches.h"

#include <elf.h>

#include "sample/kinds/prediction.h"

/* One record can have branches of both sides, and a branch an end on each. */
static uint32_t mode_of(const struct sample_origin *origin, uint64_t address, uint64_t time)
{
    if (address >> 63)
        return PERF_RECORD_MISC_KERNEL;
    /* A 32-bit kernel's addresses look like any others. A live one is mapped everywhere. */
    const struct mapping *kernel = address_space_find(origin->kernel, address, time);
    return kernel && kernel->start && !address_space_find(origin->user, address, time)
               ? PERF_RECORD_MISC_KERNEL
               : PERF_RECORD_MISC_USER;
}

/* Records that were made from an Arm trace call every branch predicted. */
static enum prediction prediction_of(const struct pipeline *pipeline,
                                     const struct perf_branch_entry *entry)
{
    const struct architecture *architecture = pipeline->unwinder.architecture;
    return entry->mispred                                        ? PREDICTION_WRONG
           : !entry->predicted                                   ? PREDICTION_UNTOLD
           : architecture && architecture->machine == EM_AARCH64 ? PREDICTION_DOUBTED
                                                                 : PREDICTION_RIGHT;
}

void branches_count(struct pipeline *pipeline, const struct sample *sample,
                    const struct sample_origin *origin, struct labels details)
{
    struct sample branch = *sample;
    struct label_list labels;
    label_list_copy(&labels, details);
    branch.chain_length = 0;
    branch.event = sample->branch_event;
    branch.period = 1;
    for (size_t i = 0; i < sample->branch_count; i++) {
        const struct perf_branch_entry *entry = &sample->branches[i];
        const struct values values = {{[VALUE_MISPREDICTED] = entry->mispred,
                                       [VALUE_TIMED_BRANCHES] = entry->cycles > 0,
                                       [VALUE_BRANCH_CYCLES] = entry->cycles}};
        struct frame target;
        if (!entry->from && !entry->to) /* padding */
            continue;
        task_history_translate(pipeline->tracker.history, origin,
                               mode_of(origin, entry->to, sample->time), entry->to, &target);
        label_list_set(&labels, LABEL_BRANCH_FROM, entry->from);
        label_list_set(&labels, LABEL_BRANCH_TO, entry->to);
        label_list_set(&labels, LABEL_BRANCH_TARGET,
                       histogram_add_frame(pipeline->histogram, target, origin->pid));
        label_list_set(&labels, LABEL_PREDICTION, prediction_of(pipeline, entry));
        branch.ip = entry->from;
        branch.mode = mode_of(origin, entry->from, sample->time);
        histogram_add_counted(pipeline->histogram, &branch, origin, label_list_view(&labels), 1,
                              &values);
    }
}

void branches_make_chain(struct pipeline *pipeline, struct sample *sample)
{
    size_t mark = 0;
    while (mark < sample->chain_length && sample->chain[mark] != (uint64_t)PERF_CONTEXT_USER)
        mark++;
    if (mark + 1 >= sample->chain_length || !sample->branch_count)
        return;
    pipeline_settle(pipeline); /* the new chain will lie where the last one does */
    pipeline->chain.count = 0;
    ARRAY_APPEND(pipeline->chain, sample->chain, mark + 2);
    /* A chain has addresses that lie just after a byte of each call. */
    for (size_t i = 0; i < sample->branch_count && sample->branches[i].from; i++)
        ARRAY_PUSH(pipeline->chain, sample->branches[i].from + 1);
    sample->chain = pipeline->chain.items;
    sample->chain_length = pipeline->chain.count;
    sample->registers = NULL;
}
