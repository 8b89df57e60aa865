#include "unwind/backlog.h"

/* Enough for the first samples of a small program, whatever the budget. */
enum { LEAST_BYTES = 4 * 1024 * 1024 };

struct waiting_sample {
    struct sample sample; /* points into `words` */
    size_t bytes;
    uint64_t words[];
};

static const void *keep(uint64_t **next, const void *data, size_t size)
{
    uint64_t *copy = *next;
    array_copy(copy, data, size);
    *next += (size + 7) / 8;
    return copy;
}

bool backlog_add(struct backlog *backlog, const struct sample *sample)
{
    if (backlog->bytes > MAX(backlog->budget_bytes, LEAST_BYTES))
        return false;
    size_t chain_size = sample->chain_length * sizeof *sample->chain;
    size_t registers_size = (size_t)__builtin_popcountll(sample->register_mask) * sizeof(uint64_t);
    size_t raw_size = sample->raw ? sizeof *sample->raw + *sample->raw : 0;
    bool has_branches = sample->extras & (HAS_BRANCHES | HAS_CALLS);
    size_t branches_size = has_branches ? sample->branch_count * sizeof *sample->branches : 0;
    size_t bytes = sizeof(struct waiting_sample) + chain_size + registers_size + raw_size +
                   branches_size + sample->stack_size + 2 * sizeof(uint64_t);
    struct waiting_sample *waiting = memory_resize(NULL, bytes, 1);
    uint64_t *next = waiting->words;
    *waiting = (struct waiting_sample){*sample, bytes};
    waiting->sample.counters = NULL;
    waiting->sample.chain = keep(&next, sample->chain, chain_size);
    waiting->sample.registers = keep(&next, sample->registers, registers_size);
    waiting->sample.raw = sample->raw ? keep(&next, sample->raw, raw_size) : NULL;
    waiting->sample.branches = has_branches ? keep(&next, sample->branches, branches_size) : NULL;
    waiting->sample.stack = keep(&next, sample->stack, sample->stack_size);
    backlog->bytes += bytes;
    ARRAY_PUSH(backlog->samples, waiting);
    return true;
}

void backlog_retry(struct backlog *backlog, backlog_visitor *take, void *context)
{
    size_t kept = 0;
    ARRAY_EACH(waiting, backlog->samples) {
        if (take(context, &(*waiting)->sample)) {
            backlog->bytes -= (*waiting)->bytes;
            free(*waiting);
        } else {
            backlog->samples.items[kept++] = *waiting;
        }
    }
    backlog->samples.count = kept;
}

void backlog_free(struct backlog *backlog)
{
    ARRAY_EACH(waiting, backlog->samples)
        free(*waiting);
    ARRAY_FREE(backlog->samples);
}
