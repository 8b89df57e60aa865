#include "sample/heap/own_records.h"

#include <math.h>

struct own_look {
    struct heap_look look;
    struct own_records *records;
    struct heap_stacks *stacks;
};

static void take_record(struct heap_look *look, const struct heap_record *record)
{
    struct own_look *own_look = (struct own_look *)look;
    uint64_t chain[MOST_HEAP_FRAMES + 1] = {PERF_CONTEXT_USER};
    array_copy(chain + 1, record->returns, record->count * sizeof *chain);
    chain[1]--; /* a chain starts with where it is */
    uint64_t stack = heap_stacks_add(
        own_look->stacks, &(struct sample){.chain = chain, .chain_length = record->count + 1});
    uint32_t id = TABLE_INTERN(own_look->records->table, &stack);
    struct own_record *own = &own_look->records->table.items[id];
    own->held_bytes += record->held_bytes;
    own->allocated_bytes += record->allocated_bytes;
    own->samples += record->samples;
}

double own_records_estimate(struct own_records *records, const struct task_program *program,
                            struct heap_look look, struct heap_stacks *stacks,
                            struct ledger *ledger)
{
    struct own_look own_look = {
        {look.memory, program->contents, look.bias, &records->state, take_record}, records, stacks};
    double sum = 0;
    ARRAY_EACH(own, records->table)
        own->held_bytes = own->allocated_bytes = own->samples = 0;
    if (!program->runtime->look_at_heap(&own_look.look))
        return -1;
    ARRAY_EACH(own, records->table) {
        struct holder_key holder = {own->key, KNOWN_BY_ALLOCATOR};
        if (!records->has_begun || own->held_bytes < own->least_bytes) {
            own->least_bytes = own->held_bytes;
            own->least_samples = own->samples;
        }
        ledger_estimate(ledger, holder, own->held_bytes - own->least_bytes,
                        fmax(own->samples - own->least_samples, 1));
        if (records->has_begun)
            ledger_add_allocated(ledger, holder, own->allocated_bytes - own->told_allocated_bytes,
                                 false);
        own->told_allocated_bytes = fmax(own->allocated_bytes, own->told_allocated_bytes);
        sum += own->held_bytes - own->least_bytes;
    }
    records->has_begun = true;
    return sum;
}

void own_records_free(struct own_records *records)
{
    TABLE_FREE(records->table);
    *records = (struct own_records){0};
}
