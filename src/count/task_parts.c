#include "count/task_parts.h"

#include "base/text.h"
#include "count/forest.h"

static bool is_listed(const struct ledger *ledger, const struct account *account)
{
    bool active = ledger->target->roots.count > 0;
    for (size_t i = 0; i < ledger->plan->events.count; i++)
        active |= account->tallies[i].enabled_ns > 0;
    return account->member && active;
}

static struct counts_part part_of(const struct counts *counts, const struct ledger *ledger,
                                  const struct account *account, const struct count_tally *tallies)
{
    struct counts_part part = {.pid = account->id.pid,
                               .tid = account->id.tid,
                               .ppid = account->id.parent,
                               .own = counts_row_from(counts, ledger->plan, tallies)};
    bool measured = false;
    for (size_t i = 0; i < counts->events.count; i++)
        measured |= tallies[i].measured;
    text_copy(part.comm, sizeof part.comm, account->id.comm);
    if (!measured)
        text_copy(part.reason, sizeof part.reason, "without BPF, it had no counters of its own");
    return part;
}

/* Gives each process that is listed its node in `mark`. Returns their number. */
static size_t number_processes(struct ledger *ledger)
{
    size_t count = 0;
    ARRAY_EACH(account, ledger->accounts)
        (*account)->mark = NO_NODE;
    ARRAY_EACH(account, ledger->accounts) {
        struct account *process = is_listed(ledger, *account) ? (*account)->process : NULL;
        /* The ancestors too, so that the tree holds together. */
        for (bool first = true; process && process->mark == NO_NODE && (first || process->member);
             process = process->parent, first = false)
            process->mark = 0;
    }
    ARRAY_EACH(account, ledger->accounts) {
        if ((*account)->mark != NO_NODE)
            (*account)->mark = count++;
    }
    return count;
}

static void add_processes(struct counts *counts, struct ledger *ledger)
{
    size_t count = number_processes(ledger);
    size_t events = counts->events.count;
    AUTO_FREE const struct account **processes = memory_zeroed(count + 1, sizeof *processes);
    AUTO_FREE size_t *parents = memory_zeroed(count + 1, sizeof *parents);
    AUTO_FREE size_t *order = memory_zeroed(count + 1, sizeof *order);
    AUTO_FREE int *depths = memory_zeroed(count + 1, sizeof *depths);
    AUTO_FREE struct count_tally *own = memory_zeroed(count * events + 1, sizeof *own);
    AUTO_FREE struct count_tally *subtree = memory_zeroed(count * events + 1, sizeof *subtree);
    ARRAY_EACH(account, ledger->accounts) {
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
            part_of(counts, ledger, processes[order[i]], own + order[i] * events);
        part.depth = depths[order[i]];
        part.subtree = counts_row_from(counts, ledger->plan, subtree + order[i] * events);
        ARRAY_PUSH(counts->parts, part);
    }
}

void task_parts_add(struct counts *counts, struct ledger *ledger)
{
    if (counts->split == SPLIT_PROCESS) {
        add_processes(counts, ledger);
        return;
    }
    ARRAY_EACH(account, ledger->accounts) {
        if (is_listed(ledger, *account))
            ARRAY_PUSH(counts->parts, part_of(counts, ledger, *account, (*account)->tallies));
    }
}
