#include "sample/heap/ledger.h"

#include <math.h>

static struct holder *holder_at(struct ledger *ledger, struct holder_key key)
{
    uint32_t id = TABLE_INTERN(ledger->holders, &key);
    return &ledger->holders.items[id];
}

void ledger_estimate(struct ledger *ledger, struct holder_key key, double bytes, double samples)
{
    if (bytes <= 0)
        return;
    struct holder *holder = holder_at(ledger, key);
    holder->bytes += bytes;
    holder->samples += samples;
}

void ledger_add_allocated(struct ledger *ledger, struct holder_key key, double bytes,
                          bool is_from_burst)
{
    if (bytes <= 0)
        return;
    struct holder *holder = holder_at(ledger, key);
    holder->allocated_bytes += bytes;
    holder->burst_bytes += is_from_burst ? bytes : 0;
}

/* The heap is a process's, and no thread's. */
static void tell(const struct teller *teller, struct sample sample, struct holder_key key,
                 struct amount amount, struct description description)
{
    CLEANUP(heap_chain_free) struct heap_chain chain = {0};
    struct task_history *history = teller->pipeline->tracker.history;
    if (key.known_by == KNOWN_BY_KERNEL || key.known_by == KNOWN_BY_TOUCH) {
        struct frame mark = {NULL, key.known_by == KNOWN_BY_TOUCH ? MARK_TOUCHED : key.stack};
        ARRAY_PUSH(chain.words, CHAIN_NAMED);
        ARRAY_PUSH(chain.words, task_history_name_frame(history, mark));
    }
    if (key.known_by != KNOWN_BY_KERNEL)
        heap_stacks_append(teller->stacks, key.stack, &chain);
    if (chain.words.count < 2) { /* to give back, a holding needs no stack */
        ARRAY_PUSH(chain.words, CHAIN_NAMED);
        ARRAY_PUSH(chain.words,
                   task_history_name_frame(history, (struct frame){NULL, MARK_UNATTRIBUTED}));
    }
    sample.event = teller->event;
    sample.period = amount.period;
    sample.chain = chain.words.items;
    sample.chain_length = chain.words.count;
    sample.mode = chain_mode_of_mark(sample.chain[0]);
    sample.ip = sample.chain[1];
    description.count = amount.samples;
    description.time = (struct time_range){sample.time, sample.time};
    label_list_set(&description.labels, LABEL_KNOWN_BY, key.known_by);
    pipeline_add_described(teller->pipeline, &sample, &description);
    pipeline_make_room(teller->pipeline);
}

static void tell_change(struct teller *teller, struct sample sample, struct holder *holder)
{
    struct amount now = {(uint64_t)ceil(holder->samples), (uint64_t)holder->bytes};
    now.samples = now.period ? now.samples : 0;
    struct amount more = now;
    struct amount less = holder->told;
    amount_take(&less, amount_take(&more, less));
    if (!holder->holding && now.period)
        holder->holding = teller->free_holdings.count
                              ? teller->free_holdings.items[--teller->free_holdings.count]
                              : ++teller->pipeline->last_holding;
    struct description description = {0};
    label_list_set(&description.labels, LABEL_HOLDING, holder->holding);
    if (!amount_is_empty(more))
        tell(teller, sample, holder->key, more, description);
    label_list_set(&description.labels, LABEL_GIVES_BACK, true);
    if (!amount_is_empty(less))
        tell(teller, sample, holder->key, less, description);
    holder->told = now;
}

void ledger_tell(struct ledger *ledger, struct teller *teller, pid_t pid, uint64_t time_ns,
                 struct values values)
{
    struct sample sample = {.time = time_ns, .pid = pid, .tid = pid, .cpu = UINT32_MAX};
    __typeof__(ledger->holders) all = ledger->holders;
    memset(&ledger->holders, 0, sizeof ledger->holders);
    pipeline_settle(teller->pipeline);
    tell(teller, sample, holder_of_mark(MARK_EARLIER), (struct amount){0},
         (struct description){.values = values});
    ARRAY_EACH(holder, all) {
        /* One that is empty keeps its number for one more telling, so that the profile has taken
         * all from it before another adds to it. */
        if (holder->holding && !holder->told.period && holder->bytes < 1) {
            ARRAY_PUSH(teller->free_holdings, holder->holding);
            holder->holding = 0;
        }
        tell_change(teller, sample, holder);
        struct description allocated = {
            .values.of = {[VALUE_ALLOCATED_BYTES] = (uint64_t)holder->allocated_bytes,
                          [VALUE_BURST_BYTES] = (uint64_t)holder->burst_bytes}};
        if (holder->allocated_bytes >= 1)
            tell(teller, sample, holder->key, (struct amount){0}, allocated);
        if (holder->holding)
            *holder_at(ledger, holder->key) =
                (struct holder){holder->key, .told = holder->told, .holding = holder->holding};
    }
    TABLE_FREE(all);
}

void ledger_free(struct ledger *ledger)
{
    TABLE_FREE(ledger->holders);
}
