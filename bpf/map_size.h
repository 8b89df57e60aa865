/* What a map costs of the kernel's memory, so that it can be sized from a budget. */
#pragma once

#include <bpf/libbpf.h>

/* Of a hash map. The kernel adds a header to each entry, and up to two buckets. */
static inline size_t map_entry_bytes(const struct bpf_map *map)
{
    enum { OVERHEAD_BYTES = 80 };
    return (bpf_map__key_size(map) + 7) / 8 * 8 + (bpf_map__value_size(map) + 7) / 8 * 8 +
           OVERHEAD_BYTES;
}

static inline size_t map_bytes(const struct bpf_map *map)
{
    return map_entry_bytes(map) * bpf_map__max_entries(map);
}
