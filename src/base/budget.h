/* How --max-memory is shared out. Each share is a ceiling, and they are seldom all reached at
 * once. Plain values. */
#pragma once

#include <stddef.h>

struct budget {
    size_t profile_bytes; /* a quarter as much again goes to the names that it uses */
    size_t timeline_bytes;
    size_t histogram_bytes;
    size_t symbol_bytes; /* beyond this, the tables that have been idle go */
    size_t dwarf_bytes;
    size_t backlog_bytes; /* for the copies of stacks that wait for unwind rules */
    size_t python_bytes;  /* for its stacks on their way, and for what is known of its code */
};

static inline struct budget budget_share_out(size_t memory_bytes)
{
    return (struct budget){.profile_bytes = memory_bytes / 4,
                           .timeline_bytes = memory_bytes / 8,
                           .histogram_bytes = memory_bytes / 6,
                           .symbol_bytes = memory_bytes / 8,
                           .dwarf_bytes = memory_bytes / 6,
                           .backlog_bytes = memory_bytes / 8,
                           .python_bytes = memory_bytes / 8};
}
