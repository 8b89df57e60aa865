#include "accounts/task_counters.h"

#include <errno.h>

#include "base/text.h"

static bool try_method(struct task_counters *task_counters,
                       const struct task_counters_method *method, struct error *error)
{
    task_counters->method = method;
    task_counters->accounts =
        (struct accounts){.target = task_counters->request.target,
                          .plan = task_counters->request.plan,
                          .spare_tallies = task_counters->request.spare_tallies};
    accounts_begin_round(&task_counters->accounts);
    if (method->open(task_counters, error))
        return true;
    task_counters_close(task_counters);
    return false;
}

bool task_counters_open(struct task_counters *task_counters,
                        const struct task_counters_request *request, struct error *error)
{
    *task_counters = (struct task_counters){.request = *request};
    char why[sizeof error->cause + 16] = "without BPF";
    if (!request->without_bpf && try_method(task_counters, &task_counters_by_bpf, error))
        return true;
    if (!request->without_bpf)
        text_append(why, sizeof why, " (%s)",
                    error->code == EACCES || error->code == EPERM ? "it needs root" : error->cause);
    bool follows_heirs = request->at_end && !request->target->without_children;
    if (follows_heirs && !request->is_cut_short &&
        try_method(task_counters, &task_counters_by_exits, error))
        notes_set(request->notes, "task counters", "%s: each task is counted at its exit", why);
    else if (follows_heirs && try_method(task_counters, &task_counters_by_births, error))
        notes_set(request->notes, "task counters",
                  "%s: a new task has counters from a moment after its birth, and only the totals "
                  "cover it before that",
                  why);
    else if (!try_method(task_counters, &task_counters_by_scan, error))
        return false;
    else if (request->for_view)
        notes_set(request->notes, "task counters",
                  "%s: per-task counters, for the processes in view", why);
    else
        notes_set(request->notes, "task counters",
                  "%s: a new task has per-task counters once it is seen, and only the totals cover "
                  "it before that",
                  why);
    return true;
}

void task_counters_start(struct task_counters *task_counters)
{
    if (task_counters->method->start)
        task_counters->method->start(task_counters);
}

void task_counters_update(struct task_counters *task_counters, bool last)
{
    if (task_counters->accounts.target->cgroups.count)
        accounts_begin_round(&task_counters->accounts);
    if (task_counters->method)
        task_counters->method->update(task_counters, last);
}

bool task_counters_reopen(struct task_counters *task_counters, struct error *error)
{
    if (task_counters->method && task_counters->method != &task_counters_by_bpf)
        return true; /* a task's counters follow it to any CPU */
    if (task_counters->method)
        task_counters->method->close(task_counters);
    task_counters->method =
        task_counters_by_bpf.open(task_counters, error) ? &task_counters_by_bpf : NULL;
    if (task_counters->method)
        task_counters_start(task_counters);
    else
        task_counters_by_bpf.close(task_counters);
    return task_counters->method != NULL;
}

void task_counters_close(struct task_counters *task_counters)
{
    if (task_counters->method)
        task_counters->method->close(task_counters);
    accounts_free(&task_counters->accounts);
    task_counters->method = NULL;
    task_counters->state = NULL;
}
