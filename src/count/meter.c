#include "count/meter.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "count/task_parts.h"

static bool splits_by_task(enum split split)
{
    return split == SPLIT_THREAD || split == SPLIT_PROCESS;
}

static bool add_set(struct meter *meter, struct placement placement, struct error *error)
{
    struct counters set;
    if (!counters_open(&set, meter->request.plan, placement, error))
        return error->code == ESRCH; /* a thread may exit at any time */
    ARRAY_PUSH(meter->sets, set);
    return true;
}

static bool add_on_each_cpu(struct meter *meter, struct placement placement, struct error *error)
{
    CPUS_EACH(cpu, &meter->request.machine->online) {
        placement.cpu = cpu;
        if ((placement.sockets || target_covers_cpu(meter->request.target, cpu)) &&
            !add_set(meter, placement, error))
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

static bool add_threads(struct meter *meter, struct error *error)
{
    const struct target *target = meter->request.target;
    CLEANUP(id_list_free) struct id_list threads = {0};
    bool by_cpu =
        target->has_cpus || (meter->request.split && !splits_by_task(meter->request.split));
    size_t before = meter->sets.count;
    list_threads(target, &threads);
    ARRAY_EACH(tid, threads.ids) {
        struct placement placement = {{SCOPE_TASK, *tid},
                                      .cpu = -1,
                                      .inherit = target->kind != TARGET_THREADS,
                                      .from_exec = target->kind == TARGET_COMMAND};
        if (by_cpu ? add_on_each_cpu(meter, placement, error) : add_set(meter, placement, error))
            continue;
        if (target->kind != TARGET_USER || error->code != EACCES)
            return false;
        notes_set(&meter->notes, "refused", "%s", error->cause);
    }
    if (meter->sets.count > before)
        return true;
    error_set(error, false, ESRCH, "no thread that can be counted was found in %s", target->label);
    return fail_fix(error, "name a process with -p, or a command after --");
}

static bool add_target(struct meter *meter, struct error *error)
{
    const struct target *target = meter->request.target;
    if (target->kind == TARGET_SYSTEM)
        return add_on_each_cpu(meter, (struct placement){0}, error);
    ARRAY_EACH(cgroup, target->cgroups) {
        if (!add_on_each_cpu(meter, (struct placement){.scope = {SCOPE_CGROUP, *cgroup}}, error))
            return false;
    }
    return target->kind == TARGET_CGROUPS || add_threads(meter, error);
}

bool meter_open(struct meter *meter, const struct meter_request *request, struct error *error)
{
    *meter = (struct meter){.request = *request, .cpus_stamp = cpus_stamp()};
    struct census_request census = {request->target,
                                    request->plan,
                                    &meter->notes,
                                    request->memory_bytes,
                                    request->without_bpf,
                                    .from_exec = request->target->kind == TARGET_COMMAND,
                                    .at_end = !request->in_intervals};
    if (request->plan->user_only)
        notes_set(&meter->notes, "rights",
                  "counted in user space only; run with sudo to include the kernel");
    ARRAY_EACH(planned, request->plan->events) {
        if (planned->event.whole_machine && request->target->kind != TARGET_SYSTEM)
            notes_set(&meter->notes, "sockets", "%s counts whole sockets, whatever runs there",
                      planned->event.name);
        if (planned->event.only_on[0])
            notes_set(&meter->notes, planned->event.name,
                      "%s is counted on %s only: the other cores lack it", planned->event.name,
                      planned->event.only_on);
    }
    ARRAY_EACH(planned, request->plan->events) {
        if (planned->reason[0] && powercap_domain_of(planned->event.name) >= 0 &&
            !meter->powercap.zones.count)
            powercap_open(&meter->powercap, "/sys");
    }
    if (meter->powercap.refused)
        notes_set(&meter->notes, "energy",
                  "only root may read the energy in powercap; run with sudo");
    if (splits_by_task(request->split) && !census_open(&meter->census, &census, error))
        return false;
    return ((meter->census.method && meter->census.method->complete) || add_target(meter, error)) &&
           add_on_each_cpu(meter, (struct placement){.sockets = true}, error);
}

/* With NULL counts, only forgets what has been used so far. */
static void take_energy(struct meter *meter, struct counts *counts)
{
    powercap_poll(&meter->powercap);
    for (enum energy_domain domain = 0; domain < ENERGY_DOMAINS; domain++) {
        double joules = powercap_take(&meter->powercap, domain);
        for (size_t i = 0;
             counts && powercap_has(&meter->powercap, domain) && i < counts->events.count; i++) {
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

void meter_start(struct meter *meter)
{
    take_energy(meter, NULL);
    meter->began_ns = meter->taken_ns = clock_now_ns();
    if (meter->census.method)
        census_start(&meter->census);
    ARRAY_EACH(set, meter->sets) {
        if (!set->placement.from_exec)
            counters_enable(set, true);
    }
}

/* Intel keeps top-down as 8-bit fractions of the slots since the last read. */
static bool needs_refreshing(const struct meter *meter)
{
    ARRAY_EACH(planned, meter->request.plan->events) {
        if (text_equal(planned->event.name, "slots") && !planned->reason[0])
            return true;
    }
    return false;
}

uint64_t meter_period_ns(const struct meter *meter)
{
    uint64_t period_ns = meter->census.method ? meter->census.method->period_ns : 0;
    if (!period_ns && needs_refreshing(meter))
        return NS_PER_S;
    return !period_ns && meter->powercap.zones.count ? POWERCAP_PERIOD_NS : period_ns;
}

static void forget_the_dead(struct ledger *ledger, bool members_too)
{
    ARRAY_EACH(account, ledger->accounts)
        (*account)->expired =
            (*account)->exited && !(*account)->watch && (members_too || !(*account)->member);
    ledger_sweep(ledger);
}

void meter_poll(struct meter *meter)
{
    powercap_poll(&meter->powercap);
    for (size_t i = needs_refreshing(meter) ? meter->sets.count : 0; i--;)
        counters_fetch(&meter->sets.items[i]);
    if (!meter->census.method)
        return;
    forget_the_dead(&meter->census.ledger, false);
    census_update(&meter->census, false);
}

static int by_place(const void *left, const void *right)
{
    const struct counts_part *one = left;
    const struct counts_part *other = right;
    return one->socket != other->socket ? COMPARE(one->socket, other->socket)
           : one->core != other->core   ? COMPARE(one->core, other->core)
                                        : COMPARE(one->cpu, other->cpu);
}

static struct counts_part place_of(enum split split, const struct machine_cpu *cpu)
{
    return (struct counts_part){.cpu = split == SPLIT_CPU ? cpu->cpu : 0,
                                .core = split == SPLIT_CORE ? cpu->core : 0,
                                .socket = split == SPLIT_CPU ? 0 : cpu->socket};
}

/* `by_set` has the tallies of each set, one after another. */
static void add_place(const struct meter *meter, struct counts_part part,
                      const struct count_tally *by_set, struct counts *counts)
{
    const struct meter_request *request = &meter->request;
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
    for (size_t set = 0; set < meter->sets.count; set++)
        for (size_t i = 0; cpus_has(&cpus, meter->sets.items[set].placement.cpu) && i < events; i++)
            tally_add(&sum[i], &by_set[set * events + i]);
    part.own = counts_row_from(counts, request->plan, sum);
    ARRAY_PUSH(counts->parts, part);
}

static void add_places(const struct meter *meter, const struct count_tally *by_set,
                       struct counts *counts)
{
    ARRAY(struct counts_part) places = {0};
    ARRAY_EACH(set, meter->sets) {
        const struct machine_cpu *cpu =
            machine_find_cpu(meter->request.machine, set->placement.cpu);
        if (cpu && (set->list.count || !set->placement.sockets))
            ARRAY_PUSH(places, place_of(counts->split, cpu));
    }
    ARRAY_SORT(places, by_place);
    ARRAY_EACH(place, places) {
        if (place == places.items || by_place(place - 1, place) != 0)
            add_place(meter, *place, by_set, counts);
    }
    ARRAY_FREE(places);
}

static void add_tasks(struct meter *meter, struct count_tally *totals, struct counts *counts)
{
    struct ledger *ledger = &meter->census.ledger;
    text_copy(counts->method, sizeof counts->method, meter->census.method->name);
    task_parts_add(counts, ledger);
    ARRAY_EACH(account, ledger->accounts) {
        for (size_t i = 0; meter->census.method->complete && i < counts->events.count; i++)
            tally_add(&totals[i], &(*account)->tallies[i]);
    }
    ledger_zero(ledger);
    forget_the_dead(ledger, true);
}

void meter_take(struct meter *meter, bool last, struct counts *counts)
{
    const struct meter_request *request = &meter->request;
    size_t events = request->plan->events.count;
    AUTO_FREE struct count_tally *by_set =
        memory_zeroed((meter->sets.count + 1) * events, sizeof *by_set);
    struct count_tally *totals = by_set + meter->sets.count * events;
    uint64_t now_ns = clock_now_ns();
    for (size_t set = 0; set < meter->sets.count; set++) {
        counters_read(&meter->sets.items[set], by_set + set * events);
        for (size_t i = 0; i < events; i++)
            tally_add(&totals[i], &by_set[set * events + i]);
    }
    if (meter->census.method)
        census_update(&meter->census, last);

    counts_init(counts);
    counts_describe(counts, request->plan, request->machine);
    text_copy(counts->target, sizeof counts->target, request->target->label);
    counts->split = request->split;
    counts->elapsed_s = seconds_from_ns(now_ns - meter->taken_ns);
    counts->time_s = request->in_intervals ? seconds_from_ns(now_ns - meter->began_ns) : NAN;
    meter->taken_ns = now_ns;
    if (meter->census.method)
        add_tasks(meter, totals, counts);
    else if (request->split)
        add_places(meter, by_set, counts);
    counts->totals = counts_row_from(counts, request->plan, totals);
    take_energy(meter, counts);
    bool on_cpus = meter->sets.count && meter->sets.items[0].placement.cpu >= 0;
    if (on_cpus && cpus_stamp() != meter->cpus_stamp)
        notes_set(&meter->notes, "hotplug",
                  "a CPU went offline or online, and is not counted from then on");
    ARRAY_EACH(note, meter->notes.list)
        notes_set(&counts->notes, note->topic, "%s", note->text);
    notes_free(&meter->notes); /* each is told once */
}

void meter_note_unwatched(const struct meter *meter, struct counts *counts)
{
    const double noticeable_s = 0.05;
    const struct target *target = meter->request.target;
    uint64_t watched_ns = 0;
    if (target->kind != TARGET_COMMAND || target->has_cpus || !meter->sets.count)
        return;
    ARRAY_EACH(set, meter->sets) {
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

void meter_close(struct meter *meter)
{
    census_close(&meter->census);
    powercap_close(&meter->powercap);
    ARRAY_EACH(set, meter->sets)
        counters_close(set);
    ARRAY_FREE(meter->sets);
    notes_free(&meter->notes);
}
