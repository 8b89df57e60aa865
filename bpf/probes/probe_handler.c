#include "bpf/probes/probe_handler.h"

#include <bpf/bpf.h>
#include <sys/ioctl.h>

#include "perf/abi.h"

bool probe_handler_add(struct probe_handler handler, const struct probe_key *key,
                       const struct probe_action *action)
{
    return bpf_map_update_elem(handler.actions, key, action, BPF_ANY) == 0;
}

bool probe_handler_attach(struct probe_handler handler, int event)
{
    return ioctl(event, PERF_EVENT_IOC_SET_BPF, handler.program) == 0;
}

void probe_handler_remove(struct probe_handler handler, const struct probe_key *key)
{
    bpf_map_delete_elem(handler.actions, key);
}
