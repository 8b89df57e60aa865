#include "symbolize/types/blame.h"

#include "base/text.h"

/* The jumps that name an instruction. */
struct arrivals {
    uint32_t count, conditional_count;
    uint32_t last, last_conditional;
};

/* x86 runs a comparison and the jump after it as one. */
static uint32_t before_fused(const struct code *code, const struct effect *effects, uint32_t index)
{
    const struct instruction *jump = &code->instructions.items[index];
    return index && jump->is_conditional && jump->follows_previous && effects[index - 1].touches &&
                   (text_starts_with(jump[-1].text, "cmp") ||
                    text_starts_with(jump[-1].text, "test"))
               ? index - 1
               : index;
}

/* `falls_in` if the instruction before leads to it, and `table` is the function's only jump through
 * one. */
static int32_t branch_before(const struct code *code, const struct culprit *blames, uint32_t index,
                             struct arrivals arrivals, bool falls_in, int32_t table)
{
    const struct instruction *before = &code->instructions.items[index - !!index];
    bool after_conditional = falls_in && before->is_conditional;
    if (arrivals.conditional_count + after_conditional > 1)
        return BLAME_UNCLEAR;
    if (arrivals.conditional_count || after_conditional)
        return (int32_t)(after_conditional ? index - 1 : arrivals.last_conditional);
    if (!index)
        return BLAME_CALLER;
    if (arrivals.count)
        return !falls_in && arrivals.count == 1 && arrivals.last < index
                   ? blames[arrivals.last].branch
                   : BLAME_UNCLEAR;
    return !falls_in ? table : before->flow == FLOW_CALL ? BLAME_RETURN : blames[index - 1].branch;
}

void blame_instructions(const struct code *code, const struct effect *effects,
                        struct culprit *blames)
{
    const struct instruction *all = code->instructions.items;
    uint32_t count = (uint32_t)code->instructions.count;
    AUTO_FREE struct arrivals *arrivals = memory_zeroed(count + 1, sizeof *arrivals);
    int32_t table = BLAME_UNCLEAR;
    size_t tables = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (all[i].flow != FLOW_JUMP)
            continue;
        if (!all[i].is_conditional && !all[i].destination)
            table = tables++ ? BLAME_UNCLEAR : (int32_t)i;
        struct arrivals *at =
            &arrivals[all[i].target
                          ? ARRAY_PARTITION(code->instructions, each, each->address < all[i].target)
                          : count];
        *at = (struct arrivals){at->count + 1, at->conditional_count + all[i].is_conditional, i,
                                all[i].is_conditional ? i : at->last_conditional};
    }
    bool falls_in = false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t fused = arrivals[i].count == 1 ? before_fused(code, effects, arrivals[i].last) : i;
        bool is_only_way = arrivals[i].count == 1 && (!falls_in || arrivals[i].last >= i);
        blames[i].exact = before_fused(code, effects, i);
        blames[i].slow = all[i].follows_previous ? before_fused(code, effects, i - 1)
                         : is_only_way && fused != arrivals[i].last ? fused
                                                                    : i;
        blames[i].branch = branch_before(code, blames, i, arrivals[i], falls_in, table);
        bool is_padding =
            i && !falls_in && !arrivals[i].count && text_starts_with(all[i].text, "nop");
        falls_in = !is_padding && all[i].flow != FLOW_RETURN &&
                   (all[i].flow != FLOW_JUMP || all[i].is_conditional);
    }
}
