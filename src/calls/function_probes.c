#include "calls/function_probes.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "symbolize/demangle.h"
#include "tasks/members.h"

/* Long enough for a short burst of calls to pass. */
#define JUDGING_NS (500 * NS_PER_MS)
#define SWEEPING_NS (2 * NS_PER_S)

static void list_processes(const struct function_probes *probes, struct id_list *processes)
{
    if (target_is_tree(probes->target))
        call_timer_list_members(probes->timer, processes);
    else if (probes->target->kind != TARGET_SYSTEM)
        target_processes(probes->target, processes);
    id_list_sort(processes);
}

/* Gives the errno of the last failure, or 0. */
static int add_processes(struct function_probes *probes, const struct probe_family *family,
                         const struct id_list *processes)
{
    int code = 0;
    ARRAY_EACH(pid, processes->ids) {
        if (*pid == getpid())
            continue;
        if (!family->is_for_settled || probe_plan_has_settled(*pid))
            code = probe_set_add_process(family->set, *pid) ? code : errno;
        else
            notes_set(probes->notes, "late",
                      "a new process gets its probes after %d s, as it might copy its code while "
                      "it starts, so its first calls are missed",
                      PROBE_SETTLING_S);
    }
    probe_set_end_round(family->set, processes, probes->notes);
    return code;
}

static void add_actions(const struct function_probes *probes, struct probe_set *set,
                        const struct probed_function *function)
{
    ARRAY_EACH(point, function->plan.points) {
        struct probe_action *action = probe_set_action(set, point->file->descriptor, point->offset);
        uint16_t slot = (uint16_t)function->slot;
        action->cost_ns =
            (uint32_t)(point->is_stepped ? probes->cost.stepped_ns : probes->cost.emulated_ns);
        action->is_go = function->plan.is_go;
        action->payer = slot;
        if (point->role == PROBE_RETURN)
            action->returns[slot / 64] |= UINT64_C(1) << slot % 64;
        else if (point->role == PROBE_ENTRY)
            action->enters = slot;
        else
            *(point->role == PROBE_LOOP ? &action->loops : &action->passes_loop) = slot;
    }
}

static bool has_functions(const struct function_probes *probes, uint32_t family)
{
    ARRAY_EACH(function, probes->list) {
        if (function->family == family && !function->ended_ns)
            return true;
    }
    return false;
}

/* Makes a new set for the family's functions that are on, whose hits are ignored as yet. */
static bool make_set(struct function_probes *probes, struct probe_family *family,
                     struct error *error)
{
    CLEANUP(id_list_free) struct id_list processes = {0};
    const struct target *target = probes->target;
    family->edition = ++probes->editions;
    family->set = probe_set_create(
        call_timer_handler(probes->timer), family->number, family->edition,
        family->is_for_settled                                       ? HEIRS_NO_CHILD_OR_EXEC
        : target->kind == TARGET_THREADS || target->without_children ? HEIRS_NO_CHILD
                                                                     : HEIRS_ALL);
    ARRAY_EACH(function, probes->list) {
        if (function->family == family->number && !function->ended_ns)
            add_actions(probes, family->set, function);
    }
    call_timer_ignore(probes->timer, family->edition);
    if (!probe_set_define(family->set, error))
        return false;
    list_processes(probes, &processes);
    if (target->kind == TARGET_SYSTEM ? probe_set_add_machine(family->set)
                                      : !(errno = add_processes(probes, family, &processes)))
        return true;
    return fail_system(error, "the kernel does not set the probes");
}

/* No probe can leave a set that is in use. So a smaller set takes over, at one stroke. */
static void shrink(struct function_probes *probes, uint32_t number)
{
    size_t at = ARRAY_PARTITION(probes->families, each, each->number < number);
    if (at == probes->families.count || probes->families.items[at].number != number)
        return;
    struct probe_family *family = &probes->families.items[at];
    struct probe_family former = *family;
    struct error error;
    family->set = NULL;
    bool goes_on = has_functions(probes, number) && make_set(probes, family, &error);
    call_timer_ignore(probes->timer, former.edition);
    probe_set_destroy(former.set);
    if (goes_on)
        return;
    ARRAY_EACH(function, probes->list) {
        if (function->family == number && !function->ended_ns) {
            function->ended_ns = clock_now_ns();
            text_format(function->ending, sizeof function->ending, "taken off: %s", error.cause);
        }
    }
    probe_set_destroy(family->set);
    ARRAY_REMOVE(probes->families, at, 1);
}

struct probed_function *function_probes_find(const struct function_probes *probes,
                                             const struct code_file *file, uint64_t address)
{
    ARRAY_EACH(function, probes->list) {
        if (function->plan.points.items->file == file && function->plan.address == address)
            return function;
    }
    return NULL;
}

static uint32_t free_slot(const struct function_probes *probes)
{
    bool is_taken[CALL_MOST_FUNCTIONS] = {false};
    uint32_t slot = 0;
    ARRAY_EACH(function, probes->list)
        is_taken[function->slot] = true;
    while (is_taken[slot])
        slot++;
    return slot;
}

/* A probe belongs to a place in a file. It is never hit in code that has been moved from there, nor
 * in a process that runs an earlier file of that name. */
static bool check_processes(const struct function_probes *probes, const struct probe_plan *plan,
                            const char *name, struct error *error)
{
    CLEANUP(id_list_free) struct id_list processes = {0};
    const struct probe_point *entry = plan->points.items;
    const struct module *module = entry->file->module;
    bool any_has_it = notes_has(probes->notes, module->name);
    bool any_has_settled = false;
    if (!probes->is_held)
        list_processes(probes, &processes);
    for (size_t i = 0; i < processes.ids.count && (plan->copier || !any_has_it); i++) {
        pid_t pid = processes.ids.items[i];
        enum code_presence presence = code_file_presence(entry->file, entry->offset, pid);
        if (presence == CODE_MOVED)
            return fail(error, ENOTSUP,
                        "%s cannot be probed: process %d has moved its code out of %s, as for huge "
                        "pages",
                        name, pid, module->name);
        any_has_it |= presence == CODE_MAPPED;
        any_has_settled |= probe_plan_has_settled(pid);
    }
    if (processes.ids.count && !any_has_it)
        notes_set(
            probes->notes, module->name,
            "the target had not loaded %s at the start. If that file has been replaced since, "
            "leave out its path, to probe the one that runs",
            module->path);
    return !plan->copier || any_has_settled || probe_plan_explain_copier(plan, name, error);
}

bool function_probes_add(struct function_probes *probes, struct code_files *files,
                         const struct found_function *found, struct error *error)
{
    AUTO_FREE char *name = demangle(found->symbol, false);
    struct probed_function added = {.slot = free_slot(probes)};
    if (added.slot == CALL_MEASURING_SLOT)
        return fail_usage(error, "at most %d functions are measured at once", CALL_MEASURING_SLOT);
    if (!probe_plan_make(files, found->file, found->address, name, &added.plan, error))
        return false;
    if (!check_processes(probes, &added.plan, name, error)) {
        probe_plan_free(&added.plan);
        return false;
    }
    added.symbol = memory_copy_string(found->symbol);
    found_function_describe_sharers(found, added.sharers, sizeof added.sharers);
    call_timer_zero(probes->timer, added.slot);
    ARRAY_PUSH(probes->list, added);
    return true;
}

static void forget(struct function_probes *probes, size_t index)
{
    probe_plan_free(&probes->list.items[index].plan);
    free(probes->list.items[index].symbol);
    ARRAY_REMOVE(probes->list, index, 1);
}

/* Also proves that probes work here. */
static bool measure_cost(struct function_probes *probes, struct error *error)
{
    struct probe_cost cost;
    struct call_sums sums;
    if (!probe_cost_measure(call_timer_handler(probes->timer), ++probes->editions, &cost, error))
        return false;
    call_timer_read(probes->timer, CALL_MEASURING_SLOT, false, &sums);
    if (!sums.count)
        return fail(error, ENOTSUP, "this kernel does not tell which probe was hit");
    probes->cost = cost;
    return true;
}

static bool set_family(struct function_probes *probes, bool is_for_settled, struct error *error)
{
    struct probe_family family = {++probes->editions, .is_for_settled = is_for_settled};
    ARRAY_EACH(function, probes->list) {
        if (!function->family && !function->plan.copier == !is_for_settled)
            function->family = family.number;
    }
    if (!has_functions(probes, family.number))
        return true;
    bool is_set = (probes->cost.stepped_ns > 0 || measure_cost(probes, error)) &&
                  make_set(probes, &family, error);
    if (is_set)
        ARRAY_PUSH(probes->families, family);
    else
        probe_set_destroy(family.set);
    call_timer_ignore(probes->timer, 0);
    for (size_t i = probes->list.count; i-- > 0;) {
        if (probes->list.items[i].family == family.number && is_set)
            probes->list.items[i].began_ns = clock_now_ns();
        else if (probes->list.items[i].family == family.number)
            forget(probes, i);
    }
    return is_set;
}

bool function_probes_set(struct function_probes *probes, struct error *error)
{
    bool are_set = set_family(probes, false, error);
    return set_family(probes, true, error) && are_set;
}

void function_probes_remove(struct function_probes *probes, uint32_t slot)
{
    for (size_t i = probes->list.count; i-- > 0;) {
        uint32_t family = probes->list.items[i].ended_ns ? 0 : probes->list.items[i].family;
        if (probes->list.items[i].slot == slot) {
            forget(probes, i);
            shrink(probes, family);
        }
    }
}

static uint64_t cpu_time_ns(const struct id_list *processes)
{
    uint64_t sum_ns = 0;
    clockid_t clock;
    ARRAY_EACH(pid, processes->ids)
        sum_ns += clock_getcpuclockid(*pid, &clock) == 0 ? clock_read_ns(clock) : 0;
    return sum_ns;
}

static void tell_of_endings(struct function_probes *probes, const struct probed_function *latest)
{
    AUTO_FREE char *name = demangle(latest->symbol, false);
    char others[48] = " was";
    size_t count = 0;
    ARRAY_EACH(function, probes->list)
        count += function->ended_ns != 0;
    if (count > 1)
        text_format(others, sizeof others, " and %zu more were", count - 1);
    notes_set(probes->notes, "taken off", "%s%s %s", name, others, latest->ending);
}

/* The costliest go first. With the time that this frees, the target calls the others more often, so
 * what they cost is set against the time that is the target's own. That is known only roughly once
 * it is small, and too few are then taken off rather than too many: the next look tells more. */
static void take_off_costliest(struct function_probes *probes, double *costs_ns, double all_ns,
                               double time_ns)
{
    double own_ns = MAX(time_ns - all_ns, time_ns / 2);
    bool has_shrunk[CALL_MOST_FUNCTIONS] = {false};
    uint64_t now_ns = clock_now_ns();
    const struct probed_function *first = NULL;
    while (!first || 100 * all_ns > probes->most_cost_pct * (own_ns + all_ns)) {
        size_t worst = 0;
        for (size_t i = 1; i < probes->list.count; i++)
            worst = costs_ns[i] > costs_ns[worst] ? i : worst;
        struct probed_function *function = &probes->list.items[worst];
        function->ended_ns = now_ns;
        text_format(function->ending, sizeof function->ending,
                    "taken off after %s, as probes cost %.0f%% of the target's time",
                    text_duration(now_ns - function->began_ns).text, probes->cost_pct);
        has_shrunk[ARRAY_PARTITION(probes->families, each, each->number < function->family)] = true;
        all_ns -= costs_ns[worst];
        costs_ns[worst] = 0;
        first = first ? first : function;
    }
    tell_of_endings(probes, first);
    for (size_t i = probes->families.count; i-- > 0;)
        if (has_shrunk[i])
            shrink(probes, probes->families.items[i].number);
    probes->cost_pct = 100 * all_ns / (own_ns + all_ns);
}

static uint64_t cost_so_far_ns(const struct function_probes *probes,
                               const struct probed_function *function)
{
    struct call_sums sums;
    call_timer_read(probes->timer, function->slot, false, &sums);
    return sums.cost_ns;
}

static void begin_judging(struct function_probes *probes, const struct id_list *processes)
{
    probes->judged_ns = clock_now_ns();
    probes->judged_cpu_ns = cpu_time_ns(processes);
    ARRAY_EACH(function, probes->list)
        function->judged_cost_ns = cost_so_far_ns(probes, function);
}

/* A target that mostly waits is slowed by the probes' share of the elapsed time, and a busy one by
 * their share of its CPU time. They go as soon as they have used up what a whole stretch allows. */
static void judge_cost(struct function_probes *probes, const struct id_list *processes)
{
    uint64_t passed_ns = MAX(clock_now_ns() - probes->judged_ns, 1);
    uint64_t cpu_ns = cpu_time_ns(processes);
    double time_ns = (double)MAX(passed_ns, cpu_ns - MIN(cpu_ns, probes->judged_cpu_ns));
    double costs_ns[CALL_MOST_FUNCTIONS] = {0};
    double all_ns = 0;
    for (size_t i = 0; i < probes->list.count; i++) {
        const struct probed_function *function = &probes->list.items[i];
        uint64_t cost_ns = function->ended_ns ? 0 : cost_so_far_ns(probes, function);
        all_ns += costs_ns[i] = (double)(cost_ns - MIN(cost_ns, function->judged_cost_ns));
    }
    double stretch_ns = time_ns * MAX(1, (double)JUDGING_NS / (double)passed_ns);
    bool is_over = probes->most_cost_pct < 100 && 100 * all_ns > probes->most_cost_pct * stretch_ns;
    if (!is_over && passed_ns < JUDGING_NS)
        return;
    probes->cost_pct = MIN(100 * all_ns / time_ns, 100);
    if (is_over)
        take_off_costliest(probes, costs_ns, all_ns, time_ns);
    begin_judging(probes, processes);
}

static bool is_stale(void *context, uint32_t family, pid_t pid)
{
    return !has_functions(context, family) || !procfs_exists(pid);
}

void function_probes_maintain(struct function_probes *probes)
{
    CLEANUP(id_list_free) struct id_list processes = {0};
    if (!probes->families.count) {
        probes->judged_ns = 0;
        return;
    }
    list_processes(probes, &processes);
    if (probes->judged_ns)
        judge_cost(probes, &processes);
    else
        begin_judging(probes, &processes);
    ARRAY_EACH(family, probes->families) {
        if ((errno = add_processes(probes, family, &processes)))
            notes_set(probes->notes, "unset", "some processes may lack their probes: %m");
    }
    if (clock_now_ns() > probes->swept_ns + SWEEPING_NS) {
        call_timer_sweep(probes->timer, is_stale, probes);
        probes->swept_ns = clock_now_ns();
    }
}

void function_probes_free(struct function_probes *probes)
{
    ARRAY_EACH(family, probes->families)
        probe_set_destroy(family->set);
    while (probes->list.count)
        forget(probes, probes->list.count - 1);
    ARRAY_FREE(probes->families);
    ARRAY_FREE(probes->list);
}
