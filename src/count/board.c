#include "count/board.h"

#include "base/clock.h"
#include "base/text.h"
#include "count/board_cpus.h"
#include "count/cgroup_name.h"

enum { TICKS_BETWEEN_CGROUP_CHECKS = 8 };

static const char events[] = "task-clock,page-faults,major-faults,context-switches,cpu-migrations,"
                             "cycles,instructions,cache-references,cache-misses,branches,"
                             "branch-misses";

bool board_prepare(struct board *board, const struct board_request *request, struct error *error)
{
    *board = (struct board){.request = *request};
    if (request->instead)
        ARRAY_APPEND(board->plan.events, request->instead->events.items,
                     MIN(request->instead->events.count, BOARD_EVENTS));
    else if (!plan_add(&board->plan, request->catalog, events, error))
        return false;
    board->request.instead = NULL;
    while (board->plan.events.count < BOARD_EVENTS)
        ARRAY_PUSH(board->plan.events, planned_missing("dummy", "an unused place"));
    if (plan_settle(&board->plan, request->by_cpu, error))
        return true;
    if (request->by_cpu) /* how busy they are needs no rights */
        notes_set(request->notes, "rights", "%s; %s", error->cause, error->fix);
    return request->by_cpu;
}

static bool open_counters(struct board *board, struct error *error)
{
    const struct board_request *own = &board->request;
    struct census_request request = {own->target,       &board->plan,     own->notes,
                                     own->memory_bytes, own->without_bpf, .for_view = true};
    board->cpus_stamp = cpus_stamp();
    if (own->by_cpu) {
        board_cpus_open(board);
        return true;
    }
    if (!census_open(&board->census, &request, error))
        return false;
    census_start(&board->census);
    return true;
}

bool board_start(struct board *board, struct error *error)
{
    bool opened = open_counters(board, error);
    board->began_ns = board->ticked_ns = clock_now_ns();
    return opened;
}

static float *tick_of(struct history *history, uint64_t tick)
{
    uint64_t first = MAX(history->end_tick, tick - MIN(tick, BOARD_TICKS));
    for (uint64_t skipped = first; skipped <= tick; skipped++)
        memset(history->ticks[skipped % BOARD_TICKS], 0, sizeof history->ticks[0]);
    history->end_tick = MAX(history->end_tick, tick + 1);
    return history->ticks[tick % BOARD_TICKS];
}

static void record(struct history *history, uint64_t tick, const struct count_tally *tallies,
                   size_t slots)
{
    float *values = tick_of(history, tick);
    for (size_t i = 0; i < slots; i++) {
        double value = tally_value(&tallies[i]);
        tally_add(&history->total[i], &tallies[i]);
        values[i] += isnan(value) ? 0 : (float)value;
    }
}

static struct history *needed(struct history **history)
{
    if (!*history)
        *history = memory_zeroed(1, sizeof **history);
    return *history;
}

static void merge(struct history **into, const struct history *history, uint64_t ticks)
{
    if (!history)
        return;
    tick_of(needed(into), ticks - 1);
    for (size_t i = 0; i < BOARD_SLOTS; i++) {
        tally_add(&(*into)->total[i], &history->total[i]);
        for (uint64_t tick = ticks - MIN(ticks, BOARD_TICKS); tick < history->end_tick; tick++)
            (*into)->ticks[tick % BOARD_TICKS][i] += history->ticks[tick % BOARD_TICKS][i];
    }
}

static bool has_run(const struct account *account)
{
    return account->tallies[SLOT_CLOCK].scaled > 0;
}

/* What an exited thread counted stays with its process, and a process's with its parent's tree. */
static void file_away(struct board *board, struct account *account)
{
    struct history **into = &account->history;
    if (account->expired && account->process != account)
        into = &account->process->history;
    else if (account->expired)
        into = account->parent ? &account->parent->departed : NULL;
    if (!into || !account->member)
        return;
    if (has_run(account))
        record(needed(into), board->ticks - 1, account->tallies, BOARD_EVENTS);
    if (account->expired) {
        merge(into, account->history, board->ticks);
        merge(into, account->departed, board->ticks);
    }
}

static void tick_tasks(struct board *board)
{
    struct ledger *ledger = &board->census.ledger;
    ARRAY_EACH(each, ledger->accounts) {
        struct account *account = *each;
        account->expired = account->exited && !account->watch && account != board->pinned;
        account->process->expired &= account->expired;
    }
    /* Backwards, so that a process has heard from its threads and children before it goes. */
    for (size_t i = ledger->accounts.count; board->ticks && i--;)
        file_away(board, ledger->accounts.items[i]);
    ledger_sweep(ledger);
    ledger_zero(ledger);
    census_update(&board->census, false);
    ARRAY_EACH(each, ledger->accounts) {
        struct account *account = *each;
        if (has_run(account) && !account->exited &&
            (board->ticks + account->serial) % TICKS_BETWEEN_CGROUP_CHECKS == 0)
            account->process->cgroup = 0;
    }
}

/* The kernel ends the counters of a CPU that goes offline, and never restarts them. */
static void start_over(struct board *board)
{
    struct error error;
    if (board->request.by_cpu) {
        board_cpus_close(board);
        open_counters(board, &error);
    } else if (census_reopen(&board->census, &error)) {
        board->cpus_stamp = cpus_stamp();
    } else {
        notes_set(board->request.notes, "census", "counting has stopped: %s", error.cause);
    }
}

void board_tick(struct board *board)
{
    uint64_t now_ns = clock_now_ns();
    if (cpus_stamp() != board->cpus_stamp)
        start_over(board);
    ARRAY_EACH(cpu, board->cpus) {
        if (board->ticks)
            record(&cpu->history, board->ticks - 1, cpu->tallies, BOARD_SLOTS);
    }
    if (board->request.by_cpu)
        board_cpus_read(board, now_ns - board->ticked_ns);
    else
        tick_tasks(board);
    memmove(board->tick_s, board->tick_s + 1, sizeof board->tick_s - sizeof *board->tick_s);
    board->tick_s[BOARD_TICKS - 1] = seconds_from_ns(now_ns - board->ticked_ns);
    board->ticked_ns = now_ns;
    board->ticks++;
}

void board_zero(struct board *board)
{
    board_tick(board);
    ARRAY_EACH(account, board->census.ledger.accounts) {
        free((*account)->history);
        free((*account)->departed);
        (*account)->history = (*account)->departed = NULL;
    }
    ledger_zero(&board->census.ledger);
    ARRAY_EACH(cpu, board->cpus) {
        memset(&cpu->history, 0, sizeof cpu->history);
        memset(cpu->tallies, 0, sizeof cpu->tallies);
    }
    memset(board->tick_s, 0, sizeof board->tick_s);
    board->ticks = 0;
    board->began_ns = board->ticked_ns;
}

void board_close(struct board *board)
{
    census_close(&board->census);
    board_cpus_close(board);
    pool_free(&board->cgroups);
    plan_free(&board->plan);
}

uint32_t board_cgroup(struct board *board, struct account *process)
{
    char name[CGROUP_NAME_SIZE];
    if (process->cgroup)
        return process->cgroup - 1;
    if (cgroup_name_of_process(process->id.pid, name))
        process->cgroup = pool_intern_string(&board->cgroups, name) + 1;
    else if (process->parent && process->parent->cgroup)
        process->cgroup = process->parent->cgroup;
    else
        process->cgroup = pool_intern_string(&board->cgroups, "[unknown]") + 1;
    return process->cgroup - 1;
}

void history_add_ticks(const struct history *history, uint64_t board_ticks,
                       float ticks[BOARD_TICKS][BOARD_SLOTS])
{
    for (uint64_t tick = board_ticks - MIN(board_ticks, BOARD_TICKS); tick < history->end_tick;
         tick++)
        for (size_t i = 0; i < BOARD_SLOTS; i++)
            ticks[tick + BOARD_TICKS - board_ticks][i] += history->ticks[tick % BOARD_TICKS][i];
}
