#include "stat/count_table_export.h"

#include "base/text.h"
#include "tasks/forest.h"

static struct counts_part part_of_row(const struct count_table *count_table,
                                      const struct count_row *row, const struct counts *counts)
{
    const struct plan *plan = &count_table->live->plan;
    struct counts_part part = {row->place.cpu, row->place.core,       row->place.socket,
                               row->members,   .die = row->place.die, .depth = row->depth};
    struct count_tally own[LIVE_SLOTS] = {{0}};
    if (row->account) {
        part.pid = row->account->id.pid;
        part.ppid = row->account->id.parent;
        part.tid = row->account->id.tid;
        text_copy(part.comm, sizeof part.comm, row->account->id.comm);
    }
    for (size_t next = row->first_source; next != NO_NODE;
         next = count_table->sources.items[next].next) {
        const struct count_table_source *source = &count_table->sources.items[next];
        /* A source without tallies is the descendants that are gone. */
        for (size_t i = 0; source->tallies && i < LIVE_EVENTS; i++) {
            tally_add(&own[i], &source->tallies[i]);
            if (source->history && count_table->query.since_start)
                tally_add(&own[i], &source->history->total[i]);
        }
    }
    part.own = counts_row_from(counts, plan, own);
    if (count_table->query.layout == LAYOUT_TREE)
        part.subtree = counts_row_from(counts, plan, row->tallies);
    return part;
}

void count_table_to_counts(const struct count_table *count_table, struct counts *counts)
{
    static const enum split splits[LAYOUT_COUNT] = {
        [LAYOUT_PROCESSES] = SPLIT_PROCESS, [LAYOUT_TREE] = SPLIT_PROCESS,
        [LAYOUT_THREADS] = SPLIT_THREAD,    [LAYOUT_CPUS] = SPLIT_CPU,
        [LAYOUT_CORES] = SPLIT_CORE,        [LAYOUT_SOCKETS] = SPLIT_SOCKET};
    const struct live_counts *live = count_table->live;
    CLEANUP(machine_free) struct machine machine;
    machine_load(&machine, "/sys");
    counts_init(counts);
    counts_describe(counts, &live->plan, &machine);
    text_copy(counts->target, sizeof counts->target,
              live->request.by_cpu ? "whole CPUs" : live->request.target->label);
    if (live->task_counters.method)
        text_copy(counts->method, sizeof counts->method, live->task_counters.method->name);
    counts->split = splits[count_table->query.layout];
    counts->elapsed_s = count_table->seconds;
    counts->totals = counts_row_from(counts, &live->plan, count_table->total.tallies);
    ARRAY_EACH(row, count_table->rows)
        ARRAY_PUSH(counts->parts, part_of_row(count_table, *row, counts));
    ARRAY_EACH(note, live->request.notes->list)
        notes_set(&counts->notes, note->topic, "%s", note->text);
}
