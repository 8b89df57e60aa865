#include "query/waits/wait_table.h"

#include "query/waits/reasons.h"

static void add_thread(struct profile *profile, const struct row *thread, struct wait_table *table)
{
    struct row_key key = grouping_key(&table->grouping, profile, thread->sample);
    if (key.fields[SORT_WAIT] == WAIT_NONE)
        return;
    bool is_of_all = wait_strikes_anywhere(key.fields[SORT_WAIT]);
    key.fields[SORT_PID] = is_of_all ? 0 : key.fields[SORT_PID];
    uint32_t id = TABLE_INTERN(table->rows, &key);
    struct wait_row *row = &table->rows.items[id];
    if (!row->threads++)
        row->sample = thread->sample;
    amount_add(&row->amount, thread->self[0]);
    row->longest_ns = MAX(row->longest_ns, thread->values.of[VALUE_LONGEST_NS]);
    row->is_idle = row_is_idle(thread);
    row->is_sampled = thread->sampled_period && !is_of_all;
    row->is_of_all = is_of_all;
    table->held_up_ns += row->is_idle ? 0 : thread->self[0].period;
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
        add_thread(profile, *thread, table);
    ARRAY_SORT(table->rows, telling_first);
}

void wait_table_free(struct wait_table *table)
{
    TABLE_FREE(table->rows);
}
