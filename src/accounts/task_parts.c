#include "accounts/task_parts.h"

#include "base/text.h"
#include "tasks/forest.h"

static bool is_listed(const struct accounts *accounts, const struct account *account)
{
    bool active = accounts->target->roots.count > 0;
    for (size_t i = 0; i < accounts->plan->events.count; i++)
        active |= account->tallies[i].enabled_ns > 0;
    return account->member && active;
}

static struct counts_part part_of(const struct counts *counts, const struct accounts *accounts,
                                  const struct account *account, const struct count_tally *tallies)
{
    struct counts_part part = {.pid = account->id.pid,
                               .tid = account->id.tid,
                               .ppid = account->id.parent,
                               .own = counts_row_from(counts, accounts->plan, tallies)};
    bool measured = false;
    for (size_t i = 0; i < counts->events.count; i++)
        measured |= tallies[i].measured;
    text_copy(part.comm, sizeof part.comm, account->id.comm);
    if (!measured)
        text_copy(part.reason, sizeof part.reason, "without BPF, it had no counters of its own");
    return part;
}

/* Gives each process that is listed its node in `mark`. Returns their number. */
static size_t number_processes(struct accounts *accounts)
{
    size_t count = 0;
    ARRAY_EACH(account, accounts->list)
        (*account)->mark = NO_NODE;
    ARRAY_EACH(account, accounts->list) {
        struct account *process = is_listed(accounts, *account) ? (*account)->process : NULL;
        /* The ancestors too, so that the tree holds together. */
        for (bool first = true; process && process->mark == NO_NODE && (first || process->member);
             process = process->parent, first = false)
            process->mark = 0;
    }
    ARRAY_EACH(account, accounts->list) {
        if ((*account)->mark != NO_NODE)
            (*account)->mark = count++;
    }
    return count;
}

static void add_processes(struct counts *counts, struct accounts *accounts)
{
    size_t count = number_processes(accounts);
    size_t events = counts->events.count;
    AUTO_FREE const struct account **processes = memory_zeroed(count + 1, sizeof *processes);
    AUTO_FREE size_t *parents = memory_zeroed(count + 1, sizeof *parents);
    AUTO_FREE size_t *order = memory_zeroed(count + 1, sizeof *order);
    AUTO_FREE int *depths = memory_zeroed(count + 1, sizeof *depths);
    AUTO_FREE struct count_tally *own = memory_zeroed(count * events + 1, sizeof *own);
    AUTO_FREE struct count_tally *subtree = memory_zeroed(count * events + 1, sizeof *subtree);
    ARRAY_EACH(account, accounts->list) {
        const struct account *process = (*account)->process;
        if (process->mark == NO_NODE)
            continue;
        processes[process->mark] = process;
        parents[process->mark] = process->parent ? process->parent->mark : NO_NODE;
        for (size_t i = 0; (*account)->member && i < events; i++)
            tally_add(&own[process->mark * events + i], &(*account)->tallies[i]);
    }
    for (size_t node = count; node--;) { /* children come after their parents */
        for (size_t i = 0; i < events; i++) {
            tally_add(&subtree[node * events + i], &own[node * events + i]);
            if (parents[node] != NO_NODE)
                tally_add(&subtree[parents[node] * events + i], &subtree[node * events + i]);
        }
    }
    forest_order(parents, count, order, depths);
    for (size_t i = 0; i < count; i++) {
        struct counts_part part =
            part_of(counts, accounts, processes[order[i]], own + order[i] * events);
        part.depth = depths[order[i]];
        part.subtree = counts_row_from(counts, accounts->plan, subtree + order[i] * events);
        ARRAY_PUSH(counts->parts, part);
    }
}

void task_parts_add(struct counts *counts, struct accounts *accounts)
{
    if (counts->split == SPLIT_PROCESS) {
        add_processes(counts, accounts);
        return;
    }
    ARRAY_EACH(account, accounts->list) {
        if (is_listed(accounts, *account))
            ARRAY_PUSH(counts->parts, part_of(counts, accounts, *account, (*account)->tallies));
    }
}
