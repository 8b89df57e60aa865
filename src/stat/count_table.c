#include "stat/count_table.h"

#include "base/clock.h"
#include "base/pattern.h"
#include "base/text.h"
#include "stat/vitals.h"
#include "tasks/forest.h"

static size_t add_row(struct count_table *count_table, uint64_t key, struct account *account)
{
    ARRAY_EXTEND(count_table->all, count_table->all.count + 1);
    struct count_row *row = &ARRAY_LAST(count_table->all);
    row->key = key;
    row->account = account;
    row->exited = account != NULL;
    row->parent = row->first_source = NO_NODE;
    return count_table->all.count - 1;
}

static void add_tallies(struct count_row *row, const struct count_tally *tallies, size_t slots)
{
    for (size_t i = 0; i < slots; i++)
        tally_add(&row->tallies[i], &tallies[i]);
}

static void add_source(struct count_table *count_table, struct count_row *row,
                       const struct history *history, const struct count_tally *tallies)
{
    if (!history && !tallies)
        return;
    ARRAY_PUSH(count_table->sources,
               (struct count_table_source){history, tallies, row->first_source});
    row->first_source = count_table->sources.count - 1;
    if (tallies)
        add_tallies(row, tallies, LIVE_SLOTS);
    if (history && count_table->query.since_start)
        add_tallies(row, history->total, LIVE_SLOTS);
}

static size_t row_of_process(struct count_table *count_table, struct account *process)
{
    if (process->mark != NO_NODE)
        return process->mark;
    if (count_table->query.layout == LAYOUT_CGROUPS) {
        uint32_t cgroup = live_counts_cgroup(count_table->live, process);
        while (count_table->all.count <= cgroup)
            add_row(count_table, count_table->all.count, NULL);
        count_table->all.items[cgroup].members += !process->exited;
        live_counts_read_quota(count_table->live, process);
        process->mark = cgroup;
    } else {
        process->mark = add_row(count_table, process->serial, process);
    }
    struct count_row *row = &count_table->all.items[process->mark];
    if (count_table->query.layout == LAYOUT_TREE && process->parent)
        row->parent = process->parent->mark;
    if (count_table->query.layout != LAYOUT_PROCESSES)
        add_source(count_table, row, process->departed, NULL);
    return process->mark;
}

static void add_vitals(const struct count_table *count_table, struct count_row *row,
                       const struct account *account)
{
    const struct vitals *own = account->exited ? NULL : account->vitals;
    if (!own)
        return;
    if (!row->state || own->state == 'R' || (own->state == 'D' && row->state != 'R'))
        row->state = own->state;
    if (count_table->query.layout == LAYOUT_THREADS && account->process->vitals)
        own = account->process->vitals;
    row->resident_bytes += own->resident_bytes;
}

static void add_tasks(struct count_table *count_table)
{
    const struct count_table_query *query = &count_table->query;
    struct accounts *accounts = &count_table->live->task_counters.accounts;
    ARRAY_EACH(account, accounts->list)
        (*account)->mark = NO_NODE;
    ARRAY_EACH(each, accounts->list) {
        struct account *account = *each;
        if (!account->member || (query->process && account->process != query->process) ||
            (query->cgroup &&
             live_counts_cgroup(count_table->live, account->process) + 1 != query->cgroup))
            continue;
        size_t index = query->layout == LAYOUT_THREADS
                           ? add_row(count_table, account->serial, account)
                           : row_of_process(count_table, account->process);
        struct count_row *row = &count_table->all.items[index];
        add_source(count_table, row, account->history, account->tallies);
        /* A list has no row for what is gone, but its total is still that of the tree. */
        if (query->since_start && !query->process && account->departed &&
            (query->layout == LAYOUT_PROCESSES || query->layout == LAYOUT_THREADS))
            add_tallies(&count_table->total, account->departed->total, LIVE_SLOTS);
        add_vitals(count_table, row, account);
        row->exited &= account->exited;
        row->members += row->account && !account->exited;
        count_table->threads += !account->exited;
        count_table->processes += !account->exited && account == account->process;
    }
}

static void add_cpus(struct count_table *count_table)
{
    enum count_table_layout layout = count_table->query.layout;
    ARRAY_EACH(cpu, count_table->live->cpus) {
        uint64_t key = layout == LAYOUT_CPUS ? (uint64_t)cpu->place.cpu
                                             : (uint64_t)(uint32_t)cpu->place.socket << 32;
        key |=
            layout == LAYOUT_CORES ? (uint32_t)cpu->place.die << 20 | (uint32_t)cpu->place.core : 0;
        size_t index = layout == LAYOUT_CPUS ? count_table->all.count : 0;
        while (index < count_table->all.count && count_table->all.items[index].key != key)
            index++;
        if (index == count_table->all.count) {
            add_row(count_table, key, NULL);
            ARRAY_LAST(count_table->all).place = cpu->place;
        }
        count_table->all.items[index].members++;
        count_table->total.members++;
        add_source(count_table, &count_table->all.items[index], &cpu->history, cpu->tallies);
    }
}

const char *count_table_name(const struct count_table *count_table, const struct count_row *row)
{
    if (row->account)
        return row->account->id.comm;
    return count_table->query.layout == LAYOUT_CGROUPS
               ? pool_string(&count_table->live->cgroups, (uint32_t)row->key)
               : "";
}

static bool is_found(const struct count_table *count_table, const struct count_row *row,
                     const struct pattern *search)
{
    char id[16] = "";
    bool zombie = row->exited && !count_table->query.process && !row->account->history &&
                  !(row->tallies[SLOT_CLOCK].scaled > 0);
    if (row->first_source == NO_NODE || zombie)
        return false;
    if (!*search->text)
        return true;
    if (row->account)
        text_format(id, sizeof id, "%d", row->account->id.tid);
    return pattern_matches(search, count_table_name(count_table, row)) ||
           text_starts_with(id, search->text) ||
           (row->account && row->account->command &&
            pattern_matches(search, row->account->command)) ||
           (row->account && pattern_matches(search, row->account->process->id.comm));
}

/* Children come after their parents, so one pass backwards sums each tree. */
static void sum_and_search(struct count_table *count_table)
{
    CLEANUP(pattern_close) struct pattern search;
    pattern_open(&search, count_table->query.search);
    ARRAY_EACH(row, count_table->all) {
        row->hidden = !is_found(count_table, row, &search);
        add_tallies(&count_table->total, row->tallies, LIVE_SLOTS);
    }
    for (size_t i = count_table->all.count; i--;) {
        const struct count_row *row = &count_table->all.items[i];
        if (row->parent == NO_NODE)
            continue;
        struct count_row *parent = &count_table->all.items[row->parent];
        add_tallies(parent, row->tallies, LIVE_SLOTS);
        parent->resident_bytes += row->resident_bytes;
        parent->hidden &= row->hidden;
        parent->descendants += row->hidden ? 0 : row->descendants + 1;
    }
}

struct ranked {
    double rank, time;
    uint64_t id;
    size_t row;
};

static int by_rank(const void *left, const void *right)
{
    const struct ranked *one = left;
    const struct ranked *other = right;
    return one->rank != other->rank   ? COMPARE(other->rank, one->rank)
           : one->time != other->time ? COMPARE(other->time, one->time)
                                      : COMPARE(one->id, other->id);
}

static struct ranked rank_row(const struct count_table *count_table, size_t index)
{
    const struct count_row *row = &count_table->all.items[index];
    struct ranked ranked = {.id = row->account ? (uint64_t)row->account->id.tid : row->key,
                            .row = index};
    if (count_table->query.rank) {
        ranked.rank = count_table->query.rank(count_table->query.context, row);
        ranked.rank = isnan(ranked.rank) ? -INFINITY : ranked.rank;
        ranked.time = row->tallies[SLOT_CLOCK].scaled;
    }
    return ranked;
}

static void order_rows(struct count_table *count_table)
{
    size_t count = count_table->all.count;
    AUTO_FREE struct ranked *ranked = memory_zeroed(count + 1, sizeof *ranked);
    AUTO_FREE size_t *nodes = memory_zeroed(count + 1, sizeof *nodes);
    AUTO_FREE size_t *parents = memory_zeroed(count + 1, sizeof *parents);
    AUTO_FREE size_t *order = memory_zeroed(count + 1, sizeof *order);
    AUTO_FREE int *depths = memory_zeroed(count + 1, sizeof *depths);
    AUTO_FREE bool *has_later_child = memory_zeroed(count + 1, sizeof *has_later_child);
    for (size_t i = 0; i < count; i++)
        ranked[i] = rank_row(count_table, i);
    array_sort(ranked, count, sizeof *ranked, by_rank);
    for (size_t node = 0; node < count; node++)
        nodes[ranked[node].row] = node;
    for (size_t node = count; node--;) {
        struct count_row *row = &count_table->all.items[ranked[node].row];
        size_t family = row->parent == NO_NODE ? count : row->parent;
        parents[node] = row->parent == NO_NODE ? NO_NODE : nodes[row->parent];
        row->last_sibling = !has_later_child[family];
        has_later_child[family] |= !row->hidden;
    }
    forest_order(parents, count, order, depths);
    for (size_t i = 0; i < count; i++) {
        struct count_row *row = &count_table->all.items[ranked[order[i]].row];
        row->depth = depths[order[i]];
        if (!row->hidden)
            ARRAY_PUSH(count_table->rows, row);
    }
}

void count_table_build(struct count_table *count_table, struct live_counts *live,
                       const struct count_table_query *query)
{
    count_table->live = live;
    count_table->query = *query;
    count_table->seconds = query->since_start ? seconds_from_ns(live->ticked_ns - live->began_ns)
                                              : live->tick_s[HISTORY_TICKS - 1];
    count_table->all.count = count_table->rows.count = count_table->sources.count = 0;
    count_table->processes = count_table->threads = 0;
    count_table->total = (struct count_row){0};
    if (live->request.by_cpu)
        add_cpus(count_table);
    else
        add_tasks(count_table);
    sum_and_search(count_table);
    order_rows(count_table);
}

static void add_row_ticks(const struct count_table *count_table, const struct count_row *row,
                          float ticks[HISTORY_TICKS][LIVE_SLOTS])
{
    for (size_t next = row->first_source; next != NO_NODE;) {
        const struct count_table_source *source = &count_table->sources.items[next];
        if (source->history)
            history_add_ticks(source->history, count_table->live->ticks, ticks);
        for (size_t i = 0; source->tallies && i < LIVE_SLOTS; i++) {
            double value = tally_value(&source->tallies[i]);
            ticks[HISTORY_TICKS - 1][i] += isnan(value) ? 0 : (float)value;
        }
        next = source->next;
    }
}

void count_table_ticks(const struct count_table *count_table, size_t position,
                       float ticks[HISTORY_TICKS][LIVE_SLOTS])
{
    memset(ticks, 0, HISTORY_TICKS * sizeof *ticks);
    for (size_t i = 0; i <= count_table->rows.items[position]->descendants; i++)
        add_row_ticks(count_table, count_table->rows.items[position + i], ticks);
}

void count_table_free(struct count_table *count_table)
{
    ARRAY_FREE(count_table->all);
    ARRAY_FREE(count_table->rows);
    ARRAY_FREE(count_table->sources);
}
