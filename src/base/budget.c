#include "base/budget.h"

/* So a part is a MiB of the default. */
enum { PARTS = 128 };

struct budget budget_share_out(size_t memory_bytes)
{
    size_t part = memory_bytes / PARTS;
    return (struct budget){.ring_bytes = 44 * part,
                           .profile_bytes = 16 * part,
                           .name_bytes = 4 * part,
                           .timeline_bytes = 5 * part,
                           .histogram_bytes = 7 * part,
                           .symbol_bytes = 7 * part,
                           .dwarf_bytes = 8 * part,
                           .backlog_bytes = 7 * part,
                           .runtime_bytes = 4 * part,
                           .wait_bytes = 10 * part,
                           .call_bytes = 7 * part,
                           .heap_bytes = 5 * part,
                           .counting_bytes = 4 * part};
}

struct budget budget_for_recordings(size_t memory_bytes)
{
    size_t part = memory_bytes / PARTS;
    return (struct budget){.profile_bytes = 48 * part,
                           .name_bytes = 12 * part,
                           .timeline_bytes = 12 * part,
                           .histogram_bytes = 12 * part,
                           .symbol_bytes = 16 * part,
                           .dwarf_bytes = 20 * part,
                           .backlog_bytes = 8 * part};
}

struct budget budget_without_samples(size_t memory_bytes)
{
    size_t part = memory_bytes / PARTS;
    return (struct budget){.call_bytes = 64 * part, .counting_bytes = 8 * part};
}
