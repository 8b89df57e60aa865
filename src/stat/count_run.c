#include "stat/count_run.h"

#include <errno.h>
#include <unistd.h>

#include "accounts/task_parts.h"
#include "base/clock.h"
#include "base/text.h"
#include "tasks/members.h"

static bool splits_by_task(enum split split)
{
    return split == SPLIT_THREAD || split == SPLIT_PROCESS;
}

static bool add_set(struct count_run *count_run, struct placement placement, struct error *error)
{
    struct counters set;
    if (!counters_open(&set, count_run->request.plan, placement, error))
        return error->code == ESRCH; /* a thread may exit at any time */
    ARRAY_PUSH(count_run->sets, set);
    return true;
}

static bool add_on_each_cpu(struct count_run *count_run, struct placement placement,
                            struct error *error)
{
    CPUS_EACH(cpu, &count_run->request.machine->online) {
        placement.cpu = cpu;
        if ((placement.sockets || target_covers_cpu(count_run->request.target, cpu)) &&
            !add_set(count_run, placement, error))
            return false;
    }
    return true;
}

static void list_threads(const struct target *target, struct id_list *threads)
{
    CLEANUP(id_list_free) struct id_list processes = {0};
    if (target->kind == TARGET_THREADS || target->kind == TARGET_COMMAND) {
        ARRAY_EACH(root, target->roots)
            ARRAY_PUSH(threads->ids, root->id);
        return;
    }
    target_processes(target, &processes);
    ARRAY_EACH(pid, processes.ids) {
        if (*pid != getpid() && *pid != target->command.pid)
            procfs_threads(*pid, threads);
    }
    if (target->kind == TARGET_USER && target->user == getuid() && target->command.pid)
        ARRAY_PUSH(threads->ids, target->command.pid);
}

static bool add_threads(struct count_run *count_run, struct error *error)
{
    const struct target *target = count_run->request.target;
    CLEANUP(id_list_free) struct id_list threads = {0};
    bool by_cpu =
        target->has_cpus || (count_run->request.split && !splits_by_task(count_run->request.split));
    size_t before = count_run->sets.count;
    list_threads(target, &threads);
    ARRAY_EACH(tid, threads.ids) {
        struct placement placement = {
            {SCOPE_TASK, *tid},
            .cpu = -1,
            .inherit = target->kind != TARGET_THREADS && !target->without_new_threads,
            .from_exec = target->kind == TARGET_COMMAND && !count_run->request.is_delayed};
        if (by_cpu ? add_on_each_cpu(count_run, placement, error)
                   : add_set(count_run, placement, error))
            continue;
        /* Such as a descendant that runs as another user. */
        if (error->code != EACCES || target_names(target, *tid, 0) ||
            target_names(target, procfs_process_of(*tid), 0))
            return false;
        notes_set(&count_run->notes, "refused", "%s", error->cause);
    }
    if (count_run->sets.count > before)
        return true;
    error_set(error, false, ESRCH, "no thread that can be counted was found in %s", target->label);
    return fail_fix(error, "name a process with -p, or a command after --");
}

static bool add_target(struct count_run *count_run, struct error *error)
{
    const struct target *target = count_run->request.target;
    if (target->kind == TARGET_SYSTEM)
        return add_on_each_cpu(count_run, (struct placement){0}, error);
    ARRAY_EACH(cgroup, target->cgroups) {
        if (!add_on_each_cpu(count_run, (struct placement){.scope = {SCOPE_CGROUP, *cgroup}},
                             error))
            return false;
    }
    return target->kind == TARGET_CGROUPS || add_threads(count_run, error);
}

bool count_run_open(struct count_run *count_run, const struct count_run_request *request,
                    struct error *error)
{
    *count_run = (struct count_run){.request = *request, .cpus_stamp = cpus_stamp()};
    struct task_counters_request task_counters = {
        request->target,
        request->plan,
        &count_run->notes,
        request->memory_bytes,
        request->without_bpf,
        .from_exec = request->target->kind == TARGET_COMMAND && !request->is_delayed,
        .at_end = !request->in_intervals,
        .is_cut_short = request->has_duration && request->target->kind == TARGET_COMMAND,
        .by_thread = request->split == SPLIT_THREAD};
    if (request->plan->user_only)
        notes_set(&count_run->notes, "rights",
                  "counted in user space only; run with sudo to include the kernel");
    ARRAY_EACH(planned, request->plan->events) {
        if (planned->event.whole_machine && request->target->kind != TARGET_SYSTEM)
            notes_set(&count_run->notes, "sockets", "%s counts whole sockets, whatever runs there",
                      planned->event.name);
        if (planned->event.only_on[0])
            notes_set(&count_run->notes, planned->event.name,
                      "%s is counted on %s only: the other cores lack it", planned->event.name,
                      planned->event.only_on);
    }
    ARRAY_EACH(planned, request->plan->events) {
        if (planned->reason[0] && powercap_domain_of(planned->event.name) >= 0 &&
            !count_run->powercap.zones.count)
            powercap_open(&count_run->powercap, "/sys");
    }
    if (count_run->powercap.refused)
        notes_set(&count_run->notes, "energy",
                  "only root may read the energy in powercap; run with sudo");
    if (splits_by_task(request->split) &&
        !task_counters_open(&count_run->task_counters, &task_counters, error))
        return false;
    return ((count_run->task_counters.method && count_run->task_counters.method->complete) ||
            add_target(count_run, error)) &&
           add_on_each_cpu(count_run, (struct placement){.sockets = true}, error);
}

/* With NULL counts, only forgets what has been used so far. */
static void take_energy(struct count_run *count_run, struct counts *counts)
{
    powercap_poll(&count_run->powercap);
    for (enum energy_domain domain = 0; domain < ENERGY_DOMAINS; domain++) {
        double joules = powercap_take(&count_run->powercap, domain);
        for (size_t i = 0;
             counts && powercap_has(&count_run->powercap, domain) && i < counts->events.count;
             i++) {
            struct counts_event *event = &counts->events.items[i];
            if (!event->reason[0] || !text_equal(event->name, energy_events[domain]))
                continue;
            event->reason[0] = '\0';
            text_copy(event->unit, sizeof event->unit, "Joules");
            counts->totals[i] = (struct count){joules, 100, NAN, NAN, false};
            ARRAY_EACH(part, counts->parts)
                part->own[i].absent = true;
        }
    }
}

void count_run_start(struct count_run *count_run)
{
    take_energy(count_run, NULL);
    count_run->began_ns = count_run->taken_ns = clock_now_ns();
    if (count_run->task_counters.method)
        task_counters_start(&count_run->task_counters);
    ARRAY_EACH(set, count_run->sets) {
        if (!set->placement.from_exec)
            counters_enable(set, true);
    }
}

/* Intel keeps top-down as 8-bit fractions of the slots since the last read. */
static bool needs_refreshing(const struct count_run *count_run)
{
    ARRAY_EACH(planned, count_run->request.plan->events) {
        if (text_equal(planned->event.name, "slots") && !planned->reason[0])
            return true;
    }
    return false;
}

uint64_t count_run_period_ns(const struct count_run *count_run)
{
    uint64_t period_ns =
        count_run->task_counters.method ? count_run->task_counters.method->period_ns : 0;
    if (!period_ns && needs_refreshing(count_run))
        return NS_PER_S;
    return !period_ns && count_run->powercap.zones.count ? POWERCAP_PERIOD_NS : period_ns;
}

static void forget_the_dead(struct accounts *accounts, bool members_too)
{
    ARRAY_EACH(account, accounts->list)
        (*account)->expired =
            (*account)->exited && !(*account)->watch && (members_too || !(*account)->member);
    accounts_sweep(accounts);
}

void count_run_poll(struct count_run *count_run)
{
    powercap_poll(&count_run->powercap);
    for (size_t i = needs_refreshing(count_run) ? count_run->sets.count : 0; i--;)
        counters_fetch(&count_run->sets.items[i]);
    if (!count_run->task_counters.method)
        return;
    forget_the_dead(&count_run->task_counters.accounts, false);
    task_counters_update(&count_run->task_counters, false);
}

static int by_place(const void *left, const void *right)
{
    const struct counts_part *one = left;
    const struct counts_part *other = right;
    return one->node != other->node       ? COMPARE(one->node, other->node)
           : one->socket != other->socket ? COMPARE(one->socket, other->socket)
           : one->die != other->die       ? COMPARE(one->die, other->die)
           : one->core != other->core     ? COMPARE(one->core, other->core)
                                          : COMPARE(one->cpu, other->cpu);
}

static struct counts_part place_of(enum split split, const struct machine_cpu *cpu)
{
    return (struct counts_part){.cpu = split == SPLIT_CPU ? cpu->cpu : 0,
                                .core = split == SPLIT_CORE ? cpu->core : 0,
                                .socket =
                                    split == SPLIT_CPU || split == SPLIT_NODE ? 0 : cpu->socket,
                                .die = split == SPLIT_CORE || split == SPLIT_DIE ? cpu->die : 0,
                                .node = split == SPLIT_NODE ? cpu->node : 0};
}

/* `by_set` has the tallies of each set, one after another. */
static void add_place(const struct count_run *count_run, struct counts_part part,
                      const struct count_tally *by_set, struct counts *counts)
{
    const struct count_run_request *request = &count_run->request;
    size_t events = counts->events.count;
    AUTO_FREE struct count_tally *sum = memory_zeroed(events, sizeof *sum);
    struct cpus cpus = {{0}};
    ARRAY_EACH(cpu, request->machine->cpus) {
        struct counts_part its = place_of(request->split, cpu);
        if (by_place(&its, &part) == 0) {
            cpus_add(&cpus, cpu->cpu);
            part.cpu_count += target_covers_cpu(request->target, cpu->cpu);
        }
    }
    for (size_t set = 0; set < count_run->sets.count; set++)
        for (size_t i = 0; cpus_has(&cpus, count_run->sets.items[set].placement.cpu) && i < events;
             i++)
            tally_add(&sum[i], &by_set[set * events + i]);
    part.own = counts_row_from(counts, request->plan, sum);
    ARRAY_PUSH(counts->parts, part);
}

static void add_places(const struct count_run *count_run, const struct count_tally *by_set,
                       struct counts *counts)
{
    ARRAY(struct counts_part) places = {0};
    ARRAY_EACH(set, count_run->sets) {
        const struct machine_cpu *cpu =
            machine_find_cpu(count_run->request.machine, set->placement.cpu);
        if (cpu && (set->list.count || !set->placement.sockets))
            ARRAY_PUSH(places, place_of(counts->split, cpu));
    }
    ARRAY_SORT(places, by_place);
    ARRAY_EACH(place, places) {
        if (place == places.items || by_place(place - 1, place) != 0)
            add_place(count_run, *place, by_set, counts);
    }
    ARRAY_FREE(places);
}

static void add_tasks(struct count_run *count_run, struct count_tally *totals,
                      struct counts *counts)
{
    struct accounts *accounts = &count_run->task_counters.accounts;
    text_copy(counts->method, sizeof counts->method, count_run->task_counters.method->name);
    task_parts_add(counts, accounts);
    ARRAY_EACH(account, accounts->list) {
        for (size_t i = 0; count_run->task_counters.method->complete && i < counts->events.count;
             i++)
            tally_add(&totals[i], &(*account)->tallies[i]);
    }
    for (size_t i = 0; i < counts->events.count; i++)
        if (count_run->task_counters.method != &task_counters_by_bpf &&
            planned_follows_tasks(&accounts->plan->events.items[i]))
            count_run->inherited_ns = MAX(count_run->inherited_ns, totals[i].enabled_ns);
    accounts_zero(accounts);
    forget_the_dead(accounts, true);
}

void count_run_take(struct count_run *count_run, bool last, struct counts *counts)
{
    const struct count_run_request *request = &count_run->request;
    size_t events = request->plan->events.count;
    AUTO_FREE struct count_tally *by_set =
        memory_zeroed((count_run->sets.count + 1) * events, sizeof *by_set);
    struct count_tally *totals = by_set + count_run->sets.count * events;
    uint64_t now_ns = clock_now_ns();
    for (size_t set = 0; set < count_run->sets.count; set++) {
        counters_read(&count_run->sets.items[set], by_set + set * events);
        for (size_t i = 0; i < events; i++)
            tally_add(&totals[i], &by_set[set * events + i]);
    }
    if (count_run->task_counters.method)
        task_counters_update(&count_run->task_counters, last);

    counts_init(counts);
    counts_describe(counts, request->plan, request->machine);
    text_copy(counts->target, sizeof counts->target, request->target->label);
    counts->split = request->split;
    counts->elapsed_s = seconds_from_ns(now_ns - count_run->taken_ns);
    counts->time_s = request->in_intervals ? seconds_from_ns(now_ns - count_run->began_ns) : NAN;
    count_run->taken_ns = now_ns;
    if (count_run->task_counters.method)
        add_tasks(count_run, totals, counts);
    else if (request->split)
        add_places(count_run, by_set, counts);
    counts->totals = counts_row_from(counts, request->plan, totals);
    take_energy(count_run, counts);
    counts_fill_times(counts);
    bool on_cpus = count_run->sets.count && count_run->sets.items[0].placement.cpu >= 0;
    if (on_cpus && cpus_stamp() != count_run->cpus_stamp)
        notes_set(&count_run->notes, "hotplug",
                  "a CPU went offline or online, and is not counted from then on");
    ARRAY_EACH(note, count_run->notes.list)
        notes_set(&counts->notes, note->topic, "%s", note->text);
    notes_free(&count_run->notes); /* each is told once */
}

void count_run_note_unwatched(const struct count_run *count_run, struct counts *counts)
{
    const double noticeable_s = 0.05;
    const struct target *target = count_run->request.target;
    uint64_t watched_ns = count_run->inherited_ns;
    if (target->kind != TARGET_COMMAND || target->has_cpus || count_run->request.is_delayed ||
        target->without_new_threads)
        return;
    ARRAY_EACH(set, count_run->sets) {
        for (size_t i = 0; !set->placement.sockets && i < set->list.count; i++)
            watched_ns = MAX(watched_ns, set->list.items[i].now.enabled_ns);
    }
    if (watched_ns && command_is_shielded(&target->command) &&
        seconds_from_ns(watched_ns) < noticeable_s)
        notes_set(&counts->notes, "unwatched", "%s was not counted: " SHIELDED_REASON,
                  text_base_name(target->command.name));
    else if (watched_ns && counts->user_s > 1.25 * seconds_from_ns(watched_ns) + noticeable_s)
        notes_set(&counts->notes, "unwatched",
                  "only %.2f s of the command's %.2f s were counted: " SHIELDED_REASON,
                  seconds_from_ns(watched_ns), counts->user_s + counts->system_s);
}

void count_run_close(struct count_run *count_run)
{
    task_counters_close(&count_run->task_counters);
    powercap_close(&count_run->powercap);
    ARRAY_EACH(set, count_run->sets)
        counters_close(set);
    ARRAY_FREE(count_run->sets);
    notes_free(&count_run->notes);
}
