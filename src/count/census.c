#include "count/census.h"

#include <errno.h>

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
    struct error bpf = {.cause = "--no-bpf"};
    if (!request->without_bpf && try_method(census, &census_by_bpf, &bpf))
        return true;
    const char *why = bpf.code == EACCES || bpf.code == EPERM ? "it needs root" : bpf.cause;
    if (request->at_end && try_method(census, &census_by_exits, error))
        notes_set(request->notes, "census", "no BPF (%s): each task is counted at its exit", why);
    else if (!try_method(census, &census_by_scan, error))
        return false;
    else if (request->for_view)
        notes_set(request->notes, "census",
                  "no BPF (%s): per-task counters, for the processes in view", why);
    else
        notes_set(request->notes, "census",
                  "no BPF (%s): a new task has per-task counters once it is seen, and only the "
                  "totals cover it before that",
                  why);
    return true;
}

void census_start(struct census *census)
{
    census->method->start(census);
}

void census_update(struct census *census, bool last)
{
    ledger_begin_round(&census->ledger);
    census->method->update(census, last);
}

void census_close(struct census *census)
{
    if (census->method)
        census->method->close(census);
    ledger_free(&census->ledger);
    census->method = NULL;
    census->state = NULL;
}
