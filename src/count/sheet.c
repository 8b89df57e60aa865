#include "count/sheet.h"

#include "base/clock.h"
#include "base/text.h"
#include "count/forest.h"

static size_t add_row(struct sheet *sheet, uint64_t key, struct account *account)
{
    ARRAY_EXTEND(sheet->all, sheet->all.count + 1);
    struct sheet_row *row = &ARRAY_LAST(sheet->all);
    row->key = key;
    row->account = account;
    row->exited = account != NULL;
    row->parent = row->first_source = NO_NODE;
    return sheet->all.count - 1;
}

static void add_tallies(struct sheet_row *row, const struct count_tally *tallies, size_t slots)
{
    for (size_t i = 0; i < slots; i++)
        tally_add(&row->tallies[i], &tallies[i]);
}

static size_t slots_of(const struct sheet *sheet)
{
    return sheet->board->request.by_cpu ? BOARD_SLOTS : BOARD_EVENTS;
}

static void add_source(struct sheet *sheet, struct sheet_row *row, const struct history *history,
                       const struct count_tally *tallies)
{
    if (!history && !tallies)
        return;
    ARRAY_PUSH(sheet->sources, (struct sheet_source){history, tallies, row->first_source});
    row->first_source = sheet->sources.count - 1;
    if (tallies)
        add_tallies(row, tallies, slots_of(sheet));
    if (history && sheet->query.since_start)
        add_tallies(row, history->total, BOARD_SLOTS);
}

static size_t row_of_process(struct sheet *sheet, struct account *process)
{
    if (process->mark != NO_NODE)
        return process->mark;
    if (sheet->query.layout == LAYOUT_CGROUPS) {
        uint32_t cgroup = board_cgroup(sheet->board, process);
        while (sheet->all.count <= cgroup)
            add_row(sheet, sheet->all.count, NULL);
        sheet->all.items[cgroup].members += !process->exited;
        process->mark = cgroup;
    } else {
        process->mark = add_row(sheet, process->serial, process);
    }
    struct sheet_row *row = &sheet->all.items[process->mark];
    if (sheet->query.layout == LAYOUT_TREE && process->parent)
        row->parent = process->parent->mark;
    if (sheet->query.layout != LAYOUT_PROCESSES)
        add_source(sheet, row, process->departed, NULL);
    return process->mark;
}

static void add_tasks(struct sheet *sheet)
{
    const struct sheet_query *query = &sheet->query;
    struct ledger *ledger = &sheet->board->census.ledger;
    ARRAY_EACH(account, ledger->accounts)
        (*account)->mark = NO_NODE;
    ARRAY_EACH(each, ledger->accounts) {
        struct account *account = *each;
        if (!account->member || (query->process && account->process != query->process) ||
            (query->cgroup && board_cgroup(sheet->board, account->process) + 1 != query->cgroup))
            continue;
        size_t index = query->layout == LAYOUT_THREADS ? add_row(sheet, account->serial, account)
                                                       : row_of_process(sheet, account->process);
        struct sheet_row *row = &sheet->all.items[index];
        add_source(sheet, row, account->history, account->tallies);
        /* A list has no row for what is gone, but its total is still that of the tree. */
        if (query->since_start && !query->process && account->departed &&
            (query->layout == LAYOUT_PROCESSES || query->layout == LAYOUT_THREADS))
            add_tallies(&sheet->total, account->departed->total, BOARD_SLOTS);
        row->exited &= account->exited;
        row->members += row->account && !account->exited;
        sheet->threads += !account->exited;
        sheet->processes += !account->exited && account == account->process;
    }
}

static void add_cpus(struct sheet *sheet)
{
    enum sheet_layout layout = sheet->query.layout;
    ARRAY_EACH(cpu, sheet->board->cpus) {
        uint64_t key = layout == LAYOUT_CPUS ? (uint64_t)cpu->place.cpu
                                             : (uint64_t)(uint32_t)cpu->place.socket << 32;
        key |= layout == LAYOUT_CORES ? (uint32_t)cpu->place.core : 0;
        size_t index = layout == LAYOUT_CPUS ? sheet->all.count : 0;
        while (index < sheet->all.count && sheet->all.items[index].key != key)
            index++;
        if (index == sheet->all.count) {
            add_row(sheet, key, NULL);
            ARRAY_LAST(sheet->all).place = cpu->place;
        }
        sheet->all.items[index].members++;
        sheet->total.members++;
        add_source(sheet, &sheet->all.items[index], &cpu->history, cpu->tallies);
    }
}

const char *sheet_name(const struct sheet *sheet, const struct sheet_row *row)
{
    if (row->account)
        return row->account->id.comm;
    return sheet->query.layout == LAYOUT_CGROUPS
               ? pool_string(&sheet->board->cgroups, (uint32_t)row->key)
               : "";
}

static bool is_found(const struct sheet *sheet, const struct sheet_row *row)
{
    const char *search = sheet->query.search;
    char id[16] = "";
    bool zombie = row->exited && !sheet->query.process && !row->account->history &&
                  !(row->tallies[SLOT_CLOCK].scaled > 0);
    if (row->first_source == NO_NODE || zombie)
        return false;
    if (!search || !*search)
        return true;
    if (row->account)
        text_format(id, sizeof id, "%d", row->account->id.tid);
    return strcasestr(sheet_name(sheet, row), search) || text_starts_with(id, search) ||
           (row->account && strcasestr(row->account->process->id.comm, search));
}

/* Children come after their parents, so one pass backwards sums each tree. */
static void sum_and_search(struct sheet *sheet)
{
    ARRAY_EACH(row, sheet->all) {
        row->hidden = !is_found(sheet, row);
        add_tallies(&sheet->total, row->tallies, BOARD_SLOTS);
    }
    for (size_t i = sheet->all.count; i--;) {
        const struct sheet_row *row = &sheet->all.items[i];
        if (row->parent == NO_NODE)
            continue;
        struct sheet_row *parent = &sheet->all.items[row->parent];
        add_tallies(parent, row->tallies, BOARD_SLOTS);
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

static struct ranked rank_row(const struct sheet *sheet, size_t index)
{
    const struct sheet_row *row = &sheet->all.items[index];
    struct ranked ranked = {.id = row->account ? (uint64_t)row->account->id.tid : row->key,
                            .row = index};
    if (sheet->query.rank) {
        ranked.rank = sheet->query.rank(sheet->query.context, row);
        ranked.rank = isnan(ranked.rank) ? -INFINITY : ranked.rank;
        ranked.time = row->tallies[SLOT_CLOCK].scaled;
    }
    return ranked;
}

static void order_rows(struct sheet *sheet)
{
    size_t count = sheet->all.count;
    AUTO_FREE struct ranked *ranked = memory_zeroed(count + 1, sizeof *ranked);
    AUTO_FREE size_t *nodes = memory_zeroed(count + 1, sizeof *nodes);
    AUTO_FREE size_t *parents = memory_zeroed(count + 1, sizeof *parents);
    AUTO_FREE size_t *order = memory_zeroed(count + 1, sizeof *order);
    AUTO_FREE int *depths = memory_zeroed(count + 1, sizeof *depths);
    AUTO_FREE bool *has_later_child = memory_zeroed(count + 1, sizeof *has_later_child);
    for (size_t i = 0; i < count; i++)
        ranked[i] = rank_row(sheet, i);
    array_sort(ranked, count, sizeof *ranked, by_rank);
    for (size_t node = 0; node < count; node++)
        nodes[ranked[node].row] = node;
    for (size_t node = count; node--;) {
        struct sheet_row *row = &sheet->all.items[ranked[node].row];
        size_t family = row->parent == NO_NODE ? count : row->parent;
        parents[node] = row->parent == NO_NODE ? NO_NODE : nodes[row->parent];
        row->last_sibling = !has_later_child[family];
        has_later_child[family] |= !row->hidden;
    }
    forest_order(parents, count, order, depths);
    for (size_t i = 0; i < count; i++) {
        struct sheet_row *row = &sheet->all.items[ranked[order[i]].row];
        row->depth = depths[order[i]];
        if (!row->hidden)
            ARRAY_PUSH(sheet->rows, row);
    }
}

void sheet_build(struct sheet *sheet, struct board *board, const struct sheet_query *query)
{
    sheet->board = board;
    sheet->query = *query;
    sheet->seconds = query->since_start ? seconds_from_ns(board->ticked_ns - board->began_ns)
                                        : board->tick_s[BOARD_TICKS - 1];
    sheet->all.count = sheet->rows.count = sheet->sources.count = 0;
    sheet->processes = sheet->threads = 0;
    sheet->total = (struct sheet_row){0};
    if (board->request.by_cpu)
        add_cpus(sheet);
    else
        add_tasks(sheet);
    sum_and_search(sheet);
    order_rows(sheet);
}

static void add_row_ticks(const struct sheet *sheet, const struct sheet_row *row,
                          float ticks[BOARD_TICKS][BOARD_SLOTS])
{
    for (size_t next = row->first_source; next != NO_NODE;) {
        const struct sheet_source *source = &sheet->sources.items[next];
        if (source->history)
            history_add_ticks(source->history, sheet->board->ticks, ticks);
        for (size_t i = 0; source->tallies && i < slots_of(sheet); i++) {
            double value = tally_value(&source->tallies[i]);
            ticks[BOARD_TICKS - 1][i] += isnan(value) ? 0 : (float)value;
        }
        next = source->next;
    }
}

void sheet_ticks(const struct sheet *sheet, size_t position, float ticks[BOARD_TICKS][BOARD_SLOTS])
{
    memset(ticks, 0, BOARD_TICKS * sizeof *ticks);
    for (size_t i = 0; i <= sheet->rows.items[position]->descendants; i++)
        add_row_ticks(sheet, sheet->rows.items[position + i], ticks);
}

void sheet_free(struct sheet *sheet)
{
    ARRAY_FREE(sheet->all);
    ARRAY_FREE(sheet->rows);
    ARRAY_FREE(sheet->sources);
}
