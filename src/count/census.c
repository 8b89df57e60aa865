#include "count/census.h"

#include <errno.h>

#include "base/text.h"

static bool try_method(struct census *census, const struct census_method *method,
                       struct error *error)
{
    census->method = method;
    census->ledger =
        (struct ledger){.target = census->request.target, .plan = census->request.plan};
    ledger_begin_round(&census->ledger);
    if (method->open(census, error))
        return true;
    census_close(census);
    return false;
}

bool census_open(struct census *census, const struct census_request *request, struct error *error)
{
    *census = (struct census){.request = *request};
    char why[sizeof error->cause + 16] = "without BPF";
    if (!request->without_bpf && try_method(census, &census_by_bpf, error))
        return true;
    if (!request->without_bpf)
        text_append(why, sizeof why, " (%s)",
                    error->code == EACCES || error->code == EPERM ? "it needs root" : error->cause);
    if (request->at_end && try_method(census, &census_by_exits, error))
        notes_set(request->notes, "census", "%s: each task is counted at its exit", why);
    else if (request->at_end && try_method(census, &census_by_trace, error))
        notes_set(request->notes, "census",
                  "%s, and this kernel reports no counts at an exit: the command ran under ptrace, "
                  "which adds a switch to each fork and signal, and defeats setuid and debuggers",
                  why);
    else if (!try_method(census, &census_by_scan, error))
        return false;
    else if (request->for_view)
        notes_set(request->notes, "census", "%s: per-task counters, for the processes in view",
                  why);
    else
        notes_set(request->notes, "census",
                  "%s: a new task has per-task counters once it is seen, and only the totals cover "
                  "it before that",
                  why);
    return true;
}

void census_start(struct census *census)
{
    if (census->method->start)
        census->method->start(census);
}

void census_update(struct census *census, bool last)
{
    if (census->ledger.target->cgroups.count)
        ledger_begin_round(&census->ledger);
    if (census->method)
        census->method->update(census, last);
}

bool census_reopen(struct census *census, struct error *error)
{
    if (census->method && census->method != &census_by_bpf)
        return true; /* a task's counters follow it to any CPU */
    if (census->method)
        census->method->close(census);
    census->method = census_by_bpf.open(census, error) ? &census_by_bpf : NULL;
    if (census->method)
        census_start(census);
    else
        census_by_bpf.close(census);
    return census->method != NULL;
}

void census_close(struct census *census)
{
    if (census->method)
        census->method->close(census);
    ledger_free(&census->ledger);
    census->method = NULL;
    census->state = NULL;
}
