#include "calls/function_probes.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "symbolize/demangle.h"
#include "tasks/members.h"

/* Long enough for a short burst of calls to pass. */
#define JUDGING_NS (500 * NS_PER_MS)

enum { MEASURING_SLOT = CALL_MOST_FUNCTIONS - 1 };

struct removal {
    ARRAY(struct call_probe *) probes;
};

static void remove_all(struct removal *removal)
{
    call_probes_detach(removal->probes.items, removal->probes.count);
    ARRAY_FREE(removal->probes);
}

static void detach(struct probed_function *function, size_t index, struct removal *removal)
{
    struct attachment *attachment = &function->attachments.items[index];
    ARRAY_APPEND(removal->probes, attachment->probes.items, attachment->probes.count);
    ARRAY_FREE(attachment->probes);
    ARRAY_REMOVE(function->attachments, index, 1);
}

static void take_off(struct probed_function *function, struct removal *removal)
{
    while (function->attachments.count)
        detach(function, function->attachments.count - 1, removal);
    function->ended_ns = clock_now_ns();
}

/* The entry comes last, so that no call begins that could not be seen to end. The kernel runs the
 * later of two probes on one instruction first, as a function that only returns needs. */
static bool attach(const struct function_probes *probes, struct probed_function *function,
                   pid_t pid)
{
    /* From one program to the other lie the rest of the entry's hit and the start of the next. */
    uint32_t own_ns =
        (uint32_t)(function->plan.points.items->is_stepped ? probes->cost.stepped_ns
                                                           : probes->cost.emulated_ns);
    ARRAY_PUSH(function->attachments, (struct attachment){.pid = pid});
    for (size_t i = function->plan.points.count; i-- > 0;) {
        const struct probe_point *point = &function->plan.points.items[i];
        struct probe_request request = {point->role,
                                        function->slot,
                                        function->plan.is_go,
                                        point->file->descriptor,
                                        point->offset,
                                        pid,
                                        own_ns};
        struct call_probe *probe = call_probe_attach(probes->timer, &request);
        if (!probe)
            return errno == ESRCH;
        ARRAY_PUSH(ARRAY_LAST(function->attachments).probes, probe);
    }
    return true;
}

static void list_processes(const struct function_probes *probes, struct id_list *processes)
{
    if (target_is_tree(probes->target))
        call_timer_list_members(probes->timer, processes);
    else if (probes->target->kind != TARGET_SYSTEM)
        target_processes(probes->target, processes);
    id_list_sort(processes);
}

static bool is_attached(const struct probed_function *function, pid_t pid)
{
    ARRAY_EACH(attachment, function->attachments) {
        if (attachment->pid == pid)
            return true;
    }
    return false;
}

/* An event of this kind cannot be inherited: the fork would fail. So each process has its own. */
static bool attach_if_mapped(const struct function_probes *probes, struct probed_function *function,
                             pid_t pid)
{
    if (is_attached(function, pid) || pid == getpid() ||
        !(probes->is_held || code_file_is_mapped_by(function->plan.points.items->file, pid)))
        return true;
    return attach(probes, function, pid);
}

struct probed_function *function_probes_find(const struct function_probes *probes,
                                             const struct code_file *file, uint64_t address)
{
    ARRAY_EACH(function, probes->list) {
        const struct probe_point *entry = function->plan.points.items;
        if (entry->file == file && entry->offset == symtab_offset(&file->table, address))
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

bool function_probes_add(struct function_probes *probes, struct code_files *files,
                         struct code_file *file, uint64_t address, const char *symbol,
                         struct error *error)
{
    CLEANUP(id_list_free) struct id_list processes = {0};
    struct probed_function added = {.slot = free_slot(probes)};
    if (added.slot == MEASURING_SLOT)
        return fail_usage(error, "at most %d functions are measured at once", MEASURING_SLOT);
    if (!probe_plan_make(files, file, address, &added.plan, error) ||
        (!(probes->cost.stepped_ns > 0) &&
         !probe_cost_measure(probes->timer, MEASURING_SLOT, &probes->cost, error))) {
        ARRAY_FREE(added.plan.points);
        return false;
    }
    added.symbol = memory_copy_string(symbol);
    call_timer_zero(probes->timer, added.slot);
    ARRAY_PUSH(probes->list, added);
    struct probed_function *function = &ARRAY_LAST(probes->list);
    list_processes(probes, &processes);
    bool attached = probes->target->kind != TARGET_SYSTEM || attach(probes, function, -1);
    for (size_t i = 0; attached && i < processes.ids.count; i++)
        attached = attach_if_mapped(probes, function, processes.ids.items[i]);
    function->began_ns = clock_now_ns();
    if (attached)
        return true;
    error_set_system(error, "the kernel sets no probe on %s", symbol);
    function_probes_remove(probes, added.slot);
    return false;
}

static void free_function(struct probed_function *function, struct removal *removal)
{
    take_off(function, removal);
    ARRAY_FREE(function->attachments);
    ARRAY_FREE(function->plan.points);
    free(function->symbol);
}

void function_probes_remove(struct function_probes *probes, uint32_t slot)
{
    CLEANUP(remove_all) struct removal removal = {0};
    for (size_t i = probes->list.count; i-- > 0;) {
        if (probes->list.items[i].slot == slot) {
            free_function(&probes->list.items[i], &removal);
            ARRAY_REMOVE(probes->list, i, 1);
        }
    }
}

double probed_function_cost_ns(const struct function_probes *probes,
                               const struct probed_function *function)
{
    const struct probe_plan *plan = &function->plan;
    struct call_sums sums;
    bool others_are_stepped = false;
    call_timer_read(probes->timer, function->slot, false, &sums);
    for (size_t i = 1; i < plan->points.count; i++)
        others_are_stepped |= plan->points.items[i].is_stepped;
    return (double)sums.count * (plan->points.items->is_stepped ? probes->cost.stepped_ns
                                                                : probes->cost.emulated_ns) +
           (double)sums.other_hits *
               (others_are_stepped ? probes->cost.stepped_ns : probes->cost.emulated_ns);
}

static uint64_t cpu_time_ns(const struct id_list *processes)
{
    uint64_t sum_ns = 0;
    clockid_t clock;
    ARRAY_EACH(pid, processes->ids)
        sum_ns += clock_getcpuclockid(*pid, &clock) == 0 ? clock_read_ns(clock) : 0;
    return sum_ns;
}

/* A target that mostly waits is slowed by the probes' share of the elapsed time, and a busy one by
 * their share of its CPU time. The costliest function goes first. */
static void judge_cost(struct function_probes *probes, const struct id_list *processes,
                       struct removal *removal)
{
    uint64_t now_ns = clock_now_ns();
    uint64_t cpu_ns = cpu_time_ns(processes);
    double time_ns =
        (double)MAX(now_ns - probes->judged_ns, cpu_ns - MIN(cpu_ns, probes->judged_cpu_ns));
    double shares[CALL_MOST_FUNCTIONS] = {0};
    probes->cost_pct = 0;
    for (size_t i = 0; i < probes->list.count; i++) {
        struct probed_function *function = &probes->list.items[i];
        double cost_ns = probed_function_cost_ns(probes, function);
        shares[i] =
            function->ended_ns ? 0 : 100 * MAX(cost_ns - function->judged_cost_ns, 0) / time_ns;
        function->judged_cost_ns = cost_ns;
        probes->cost_pct += shares[i];
    }
    while (probes->cost_pct > probes->most_cost_pct + 1e-6 && probes->most_cost_pct < 100) {
        size_t worst = 0;
        for (size_t i = 1; i < probes->list.count; i++)
            worst = shares[i] > shares[worst] ? i : worst;
        struct probed_function *function = &probes->list.items[worst];
        AUTO_FREE char *name = demangle(function->symbol, false);
        take_off(function, removal);
        text_format(function->ending, sizeof function->ending,
                    "taken off after %s, as probes cost %.0f%% of the target's time",
                    text_duration(now_ns - function->began_ns).text, MIN(probes->cost_pct, 100));
        notes_set(probes->notes, function->symbol, "%s was %s", name, function->ending);
        probes->cost_pct -= shares[worst];
        shares[worst] = 0;
    }
    probes->judged_ns = now_ns;
    probes->judged_cpu_ns = cpu_ns;
}

static void follow_processes(struct function_probes *probes, const struct id_list *processes,
                             bool looks_at_all, struct removal *removal)
{
    ARRAY_EACH(function, probes->list) {
        for (size_t i = function->attachments.count; i-- > 0;)
            if (function->attachments.items[i].pid > 0 &&
                !procfs_exists(function->attachments.items[i].pid))
                detach(function, i, removal);
        size_t before = function->attachments.count;
        for (size_t i = 0; !function->ended_ns && i < processes->ids.count; i++) {
            pid_t pid = processes->ids.items[i];
            if ((looks_at_all || !id_list_sorted_has(&probes->examined, pid)) &&
                !attach_if_mapped(probes, function, pid))
                notes_set(probes->notes, "refused", "some processes got no probes: %m");
        }
        if (function->attachments.count > before || call_timer_births(probes->timer))
            notes_set(probes->notes, "late",
                      "a new process gets its probes a moment late, so its first calls, or all of "
                      "a brief one's, are missed; `stat -e uprobe:FILE:NAME` counts those too");
    }
}

void function_probes_maintain(struct function_probes *probes)
{
    CLEANUP(remove_all) struct removal removal = {0};
    struct id_list processes = {0};
    if (!probes->list.count) {
        probes->judged_ns = 0;
        return;
    }
    list_processes(probes, &processes);
    if (!probes->judged_ns) {
        probes->judged_ns = clock_now_ns();
        probes->judged_cpu_ns = cpu_time_ns(&processes);
    }
    bool is_due = clock_now_ns() >= probes->judged_ns + JUDGING_NS;
    if (is_due)
        judge_cost(probes, &processes, &removal);
    follow_processes(probes, &processes, is_due, &removal);
    id_list_free(&probes->examined);
    probes->examined = processes;
}

void function_probes_free(struct function_probes *probes)
{
    CLEANUP(remove_all) struct removal removal = {0};
    ARRAY_EACH(function, probes->list)
        free_function(function, &removal);
    ARRAY_FREE(probes->list);
    id_list_free(&probes->examined);
}
