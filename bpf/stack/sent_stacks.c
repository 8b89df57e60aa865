#include "bpf/stack/sent_stacks.h"

#include <bpf/bpf.h>

void sent_stacks_forget(struct sent_stacks sent, uint64_t key)
{
    bpf_map_delete_elem(sent.map, &key);
}
