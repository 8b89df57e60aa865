/* Counting by BPF: each event is open once on each CPU, however many threads there are. */
#include <unistd.h>

#include "accounts/task_counters.h"
#include "base/clock.h"
#include "base/text.h"
#include "bpf/charge.h"

/* The share of the memory budget for the kernel's tables. */
struct bpf_state {
    struct charger *charger;
    ARRAY(struct counters) sets;
    size_t slot_events[CHARGE_MAX_SLOTS]; /* a slot for each part of each event */
    size_t slots;
    uint64_t dropped, tick_ns;
};

static bool assign_slots(struct bpf_state *state, const struct plan *plan,
                         struct charger_setup *setup, struct error *error)
{
    for (size_t i = 0; i < plan->events.count; i++) {
        const struct event *event = &plan->events.items[i].event;
        if (!planned_follows_tasks(&plan->events.items[i]))
            continue;
        for (size_t part = 0; part < event->part_count; part++) {
            const struct event_code *code = &event->parts[part].code;
            if (state->slots == CHARGE_MAX_SLOTS)
                return fail(error, 0, "it takes at most %d counters", CHARGE_MAX_SLOTS);
            if (code->type == PERF_TYPE_SOFTWARE &&
                code->config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES)
                setup->switch_slots |= 1U << state->slots;
            state->slot_events[state->slots++] = i;
        }
    }
    setup->slots = state->slots;
    return true;
}

static bool open_cpu(struct bpf_state *state, const struct plan *plan, int cpu, struct error *error)
{
    struct counters set;
    if (!counters_open(&set, plan, (struct placement){.cpu = cpu}, error))
        return false;
    ARRAY_PUSH(state->sets, set);
    ARRAY_EACH(counter, set.list) {
        size_t slot = 0;
        while (state->slot_events[slot] != counter->event)
            slot++;
        if (!charger_add_counter(state->charger, cpu, slot + counter->part, counter->descriptor))
            return fail_system(error, "it cannot read '%s'",
                               plan->events.items[counter->event].event.name);
    }
    return true;
}

static bool open_method(struct task_counters *task_counters, struct error *error)
{
    const struct task_counters_request *request = &task_counters->request;
    struct bpf_state *state = task_counters->state = memory_zeroed(1, sizeof *state);
    struct charger_setup setup = {.memory_bytes = request->memory_bytes,
                                  .awaited = request->from_exec ? request->target->command.pid : 0,
                                  .until_exit = !request->for_view,
                                  .keeps_commands = request->for_view};
    struct cpus online;
    state->tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    if (!assign_slots(state, request->plan, &setup, error))
        return false;
    state->charger = charger_open(&setup, error);
    if (!state->charger)
        return false;
    cpus_online(&online);
    CPUS_EACH(cpu, &online) {
        if (target_covers_cpu(request->target, cpu) && !open_cpu(state, request->plan, cpu, error))
            return false;
    }
    /* Only now, so that each task is either in /proc or reported at its birth. */
    if (request->from_exec)
        accounts_meet_running(&task_counters->accounts, setup.awaited, setup.awaited);
    else
        accounts_take_stock(&task_counters->accounts);
    return true;
}

static void start_method(struct task_counters *task_counters)
{
    const struct bpf_state *state = task_counters->state;
    ARRAY_EACH(set, state->sets)
        counters_enable(set, true);
}

static void take_charge(void *context, uint64_t birth_ns, const struct charge *charge)
{
    struct task_counters *task_counters = context;
    const struct bpf_state *state = task_counters->state;
    struct identity id = {(pid_t)charge->tid,        (pid_t)charge->pid, (pid_t)charge->parent,
                          birth_ns / state->tick_ns, charge->kernel,     ""};
    text_copy(id.comm, sizeof id.comm, charge->comm);
    /* The last steps of a task that has been reported and forgotten must not bring it back. */
    if (charge->life == LIFE_ENDING && !accounts_find(&task_counters->accounts, id.tid))
        return;
    struct account *account = accounts_meet(&task_counters->accounts, &id);
    /* A thread that calls exec takes over the id of the first, which exits. */
    bool changed = charge->life == LIFE_EXITED || charge->life == LIFE_RENAMED;
    bool over = account->exited && !changed;
    if (changed)
        account->exited = charge->life == LIFE_EXITED;
    /* Its exit may have come before the program was attached, while /proc still had it running. */
    if (charge->life == LIFE_ENDING && task_counters->request.for_view)
        account->exited = true;
    memcpy(account->id.comm, id.comm, sizeof id.comm);
    accounts_judge(&task_counters->accounts, account);
    if (!account->member || (over && !task_counters->request.for_view))
        return;
    struct charge_command command;
    if (task_counters->request.for_view && id.tid == id.pid && (changed || !account->command) &&
        charger_take_command(state->charger, birth_ns, id.pid, &command))
        account_set_command(account, command.words, MIN(command.size, sizeof command.words));
    const struct planned *events = task_counters->request.plan->events.items;
    for (size_t slot = 0, part = 0; slot < state->slots; slot++) {
        const struct charge_amount *amount = &charge->slots[slot];
        size_t event = state->slot_events[slot];
        part = slot && state->slot_events[slot - 1] == event ? part + 1 : 0;
        tally_add_part(&account->tallies[event], &events[event].event, part,
                       (struct reading){amount->value, amount->enabled_ns, amount->running_ns});
    }
}

static void update_method(struct task_counters *task_counters, bool last)
{
    struct bpf_state *state = task_counters->state;
    uint64_t dropped = charger_collect(state->charger, take_charge, task_counters);
    if (dropped > state->dropped) {
        notes_set(task_counters->request.notes, "full",
                  "the BPF table of tasks was full %s times, so some counts are too low; raise "
                  "--max-memory",
                  text_grouped(dropped).text);
        if (!last)
            accounts_take_stock(&task_counters->accounts);
    }
    state->dropped = dropped;
    ARRAY_EACH(account, task_counters->accounts.list)
        accounts_mark_counted(&task_counters->accounts, *account);
}

static void close_method(struct task_counters *task_counters)
{
    struct bpf_state *state = task_counters->state;
    charger_close(state->charger);
    ARRAY_EACH(set, state->sets)
        counters_close(set);
    ARRAY_FREE(state->sets);
    free(state);
}

const struct task_counters_method task_counters_by_bpf = {
    "bpf", true, 200 * NS_PER_MS, open_method, start_method, update_method, close_method};
