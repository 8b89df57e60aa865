#include "perfdata/recorded_cgroups.h"

#include "perfdata/encode.h"

enum { CGROUP_TIME = UPDATE_CONTENTS, CGROUP_PROCESS, CGROUP_SINCE_START, CGROUP_PATH };

void recorded_cgroup_encode(struct bytes *out, const struct meta *meta)
{
    size_t start = encode_update_begin(out, UPDATE_CGROUP);
    bytes_add_u64(out, meta->time);
    bytes_add_u64(out, (uint32_t)meta->pid);
    bytes_add_u64(out, meta->holds_since_start);
    bytes_add_padded(out, meta->text);
    encode_record_end(out, start);
}

bool recorded_cgroup_decode(const struct perf_event_header *record, struct meta *meta)
{
    const uint64_t *words = (const void *)record;
    size_t count = record->size / sizeof *words;
    if (record->type != RECORD_EVENT_UPDATE || count <= CGROUP_PATH ||
        words[UPDATE_TYPE] != UPDATE_CGROUP || ((const char *)(words + count))[-1])
        return false;
    int32_t pid = (int32_t)words[CGROUP_PROCESS];
    *meta = (struct meta){META_CGROUP,
                          words[CGROUP_TIME],
                          .pid = pid,
                          .tid = pid,
                          .holds_since_start = words[CGROUP_SINCE_START],
                          .text = (const char *)(words + CGROUP_PATH)};
    return true;
}
