#include "report/compiler/run_counts.h"

enum { RUNS_PER_SAMPLE = 100 };

/* A call comes back, so it ends no block. */
static bool begins_block(const struct instruction *own)
{
    return own->is_target || own[-1].flow == FLOW_JUMP || own[-1].flow == FLOW_RETURN;
}

/* All instructions of a block run equally often, however its samples fall on the slow ones. */
void runs_from_samples(const struct code *code, struct evidence *all)
{
    size_t count = code->instructions.count;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        double samples = all[first].samples;
        for (; end < count && !begins_block(&code->instructions.items[end]); end++)
            samples += all[end].samples;
        for (size_t i = first; i < end; i++)
            all[i].runs = RUNS_PER_SAMPLE * samples / (double)(end - first);
    }
}

static bool always_branches(const struct instruction *instruction)
{
    return instruction->flow == FLOW_CALL || instruction->flow == FLOW_RETURN ||
           (instruction->flow == FLOW_JUMP && !instruction->is_conditional);
}

/* What arrives at a stretch of code leaves it again, so a count follows from the branches before
 * it, and also from those after it. A record's ends break that by a little. The lesser of the two
 * keeps that error out of code that never ran. */
void runs_from_branches(const struct code *code, struct evidence *all)
{
    const struct instruction *instructions = code->instructions.items;
    double onward = 0;
    for (size_t i = 0; i < code->instructions.count; i++) {
        all[i].runs = onward + all[i].arrivals;
        onward = always_branches(&instructions[i]) ? 0 : MAX(all[i].runs - all[i].departures, 0);
    }
    onward = 0;
    for (size_t i = code->instructions.count; i-- > 0;) {
        double runs = (always_branches(&instructions[i]) ? 0 : onward) + all[i].departures;
        onward = MAX(runs - all[i].arrivals, 0);
        all[i].runs = MIN(all[i].runs, runs);
    }
}
