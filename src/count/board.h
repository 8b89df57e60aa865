/* What a dashboard counts: a fixed set of events for each task or each CPU, tick by tick, with the
 * last minute kept. The main thread. */
#pragma once

#include "base/pool.h"
#include "count/census.h"
#include "event/machine.h"

enum { BOARD_EVENTS = 11, BOARD_TICKS = 60 };

/* The first event is the time on a CPU. One more slot has a CPU's time in the kernel. */
enum { SLOT_CLOCK = 0, SLOT_KERNEL = BOARD_EVENTS, BOARD_SLOTS };

/* All but the latest tick, which is still in the tallies of its owner. */
struct history {
    struct count_tally total[BOARD_SLOTS];
    uint64_t end_tick;                     /* those from here on are zero */
    float ticks[BOARD_TICKS][BOARD_SLOTS]; /* by tick, in a circle */
};

struct board_cpu {
    struct machine_cpu place;
    struct counters set;
    uint64_t busy_ticks, kernel_ticks, all_ticks; /* of /proc/stat */
    struct count_tally tallies[BOARD_SLOTS];
    struct history history;
};

struct board_request {
    const struct target *target; /* these three outlive the board */
    struct catalog *catalog;
    struct notes *notes;
    size_t memory_bytes;
    bool without_bpf;
    bool by_cpu;
    const struct plan *instead; /* of the usual events, the clock first; or NULL */
};

struct board {
    struct board_request request;
    struct plan plan;
    struct census census;         /* by task */
    ARRAY(struct board_cpu) cpus; /* or by CPU */
    const struct account *pinned; /* a process that is kept after its exit */
    struct pool cgroups;
    uint64_t cpus_stamp;
    uint64_t ticks; /* so far */
    uint64_t began_ns, ticked_ns;
    double tick_s[BOARD_TICKS]; /* their lengths, oldest first; 0 before the first */
};

/* Parses the events, so that they can be grouped. On failure too, the caller closes the board. */
bool board_prepare(struct board *board, const struct board_request *request, struct error *error);
bool board_start(struct board *board, struct error *error);
/* Takes what has been counted since the last tick. Accounts that had exited by then are freed. */
void board_tick(struct board *board);
/* Forgets the totals and the history. */
void board_zero(struct board *board);
void board_close(struct board *board);

/* The id in `cgroups` of a process's container or cgroup. */
uint32_t board_cgroup(struct board *board, struct account *process);
/* Adds a history's ticks to `ticks`, where the last is the latest. */
void history_add_ticks(const struct history *history, uint64_t board_ticks,
                       float ticks[BOARD_TICKS][BOARD_SLOTS]);
