#include "count/sheet_counts.h"

#include "base/text.h"
#include "count/forest.h"

static struct counts_part part_of_row(const struct sheet *sheet, const struct sheet_row *row,
                                      const struct counts *counts)
{
    const struct plan *plan = &sheet->board->plan;
    struct counts_part part = {row->place.cpu, row->place.core, row->place.socket, row->members,
                               .depth = row->depth};
    struct count_tally own[BOARD_SLOTS] = {{0}};
    if (row->account) {
        part.pid = row->account->id.pid;
        part.ppid = row->account->id.parent;
        part.tid = row->account->id.tid;
        text_copy(part.comm, sizeof part.comm, row->account->id.comm);
    }
    for (size_t next = row->first_source; next != NO_NODE; next = sheet->sources.items[next].next) {
        const struct sheet_source *source = &sheet->sources.items[next];
        /* A source without tallies is the descendants that are gone. */
        for (size_t i = 0; source->tallies && i < BOARD_EVENTS; i++) {
            tally_add(&own[i], &source->tallies[i]);
            if (source->history && sheet->query.since_start)
                tally_add(&own[i], &source->history->total[i]);
        }
    }
    part.own = counts_row_from(counts, plan, own);
    if (sheet->query.layout == LAYOUT_TREE)
        part.subtree = counts_row_from(counts, plan, row->tallies);
    return part;
}

void sheet_to_counts(const struct sheet *sheet, struct counts *counts)
{
    static const enum split splits[LAYOUT_COUNT] = {
        [LAYOUT_PROCESSES] = SPLIT_PROCESS, [LAYOUT_TREE] = SPLIT_PROCESS,
        [LAYOUT_THREADS] = SPLIT_THREAD,    [LAYOUT_CPUS] = SPLIT_CPU,
        [LAYOUT_CORES] = SPLIT_CORE,        [LAYOUT_SOCKETS] = SPLIT_SOCKET};
    const struct board *board = sheet->board;
    CLEANUP(machine_free) struct machine machine;
    machine_load(&machine, "/sys");
    counts_init(counts);
    counts_describe(counts, &board->plan, &machine);
    text_copy(counts->target, sizeof counts->target,
              board->request.by_cpu ? "whole CPUs" : board->request.target->label);
    if (board->census.method)
        text_copy(counts->method, sizeof counts->method, board->census.method->name);
    counts->split = splits[sheet->query.layout];
    counts->elapsed_s = sheet->seconds;
    counts->totals = counts_row_from(counts, &board->plan, sheet->total.tallies);
    ARRAY_EACH(row, sheet->rows)
        ARRAY_PUSH(counts->parts, part_of_row(sheet, *row, counts));
    ARRAY_EACH(note, board->request.notes->list)
        notes_set(&counts->notes, note->topic, "%s", note->text);
}
