#include "query/waits/wait_table.h"

#include "bpf/wait_kind.h"

/* A thread that spends this share of its time in one wait is taken to have no work. A pool's
 * threads and event loops wait in the first two ways, but so may one that awaits an answer. */
static const double idle_from[WAIT_KIND_COUNT] = {
    [WAIT_CONDITION] = 0.5, [WAIT_POLL] = 0.5,  [WAIT_NETWORK] = 0.9, [WAIT_PIPE] = 0.9,
    [WAIT_SLEEP] = 0.9,     [WAIT_CHILD] = 0.9, [WAIT_OTHER] = 0.9};

static void add_thread(struct profile *profile, const struct wait_query *query,
                       const struct row *thread, struct wait_table *table)
{
    uint64_t kind = store_label(&profile->store, thread->sample.labels, LABEL_WAIT_KIND);
    uint64_t period = thread->self[0].period;
    if (kind == WAIT_NONE || kind >= WAIT_KIND_COUNT)
        return;
    struct row_key key = grouping_key(&table->grouping, profile, thread->sample);
    uint32_t id = TABLE_INTERN(table->rows, &key);
    struct wait_row *row = &table->rows.items[id];
    if (!row->threads++)
        row->sample = thread->sample;
    amount_add(&row->amount, thread->self[0]);
    row->longest_ns = MAX(row->longest_ns, thread->values.of[VALUE_LONGEST_NS]);
    if (idle_from[kind] > 0 && seconds_from_ns(period) >= idle_from[kind] * query->seconds)
        row->idle_ns += period;
}

static int telling_first(const void *left, const void *right)
{
    const struct wait_row *one = left;
    const struct wait_row *other = right;
    return one->is_idle != other->is_idle ? COMPARE(one->is_idle, other->is_idle)
           : one->amount.period != other->amount.period
               ? COMPARE(other->amount.period, one->amount.period)
               : memcmp(&one->key, &other->key, sizeof one->key);
}

void wait_table_build(struct profile *profile, const struct wait_query *query,
                      struct wait_table *table)
{
    struct query by_thread = {.selection = query->selection,
                              .grouping = {{SORT_WAIT, SORT_SITE, SORT_PID, SORT_TID}, 4},
                              .events = {query->event},
                              .event_count = 1,
                              .search = query->search};
    CLEANUP(result_free) struct result threads;
    *table = (struct wait_table){
        .grouping = {{SORT_WAIT, SORT_SITE, SORT_PID}, query->by_process ? 3 : 2}};
    query_run(profile, &by_thread, &threads);
    ARRAY_EACH(thread, threads.rows)
        add_thread(profile, query, *thread, table);
    ARRAY_EACH(row, table->rows) {
        row->is_idle = row->idle_ns > row->amount.period / 2;
        *(row->is_idle ? &table->idle_ns : &table->held_up_ns) += row->amount.period;
    }
    /* With nothing that they could bury, the long waits are the answer. */
    if (seconds_from_ns(table->held_up_ns) < query->seconds / 100) {
        ARRAY_EACH(row, table->rows)
            row->is_idle = false;
        table->held_up_ns += table->idle_ns;
        table->idle_ns = 0;
    }
    ARRAY_SORT(table->rows, telling_first);
}

void wait_table_free(struct wait_table *table)
{
    TABLE_FREE(table->rows);
}
