/* How --max-memory is shared out. Each share is a ceiling, and together they are the whole. Plain
 * values. */
#pragma once

#include <stddef.h>

struct budget {
    size_t ring_bytes;
    size_t profile_bytes, name_bytes; /* the second is a quarter of the first */
    size_t timeline_bytes;
    size_t histogram_bytes;
    size_t symbol_bytes; /* beyond this, the tables that have been idle go */
    size_t dwarf_bytes;
    size_t backlog_bytes; /* for the copies of stacks that wait for unwind rules */
    /* These are for BPF maps, which are the kernel's memory, and what we keep beside them. */
    size_t runtime_bytes; /* for their frames on their way, and for what is known of their code */
    size_t wait_bytes, call_bytes, heap_bytes, counting_bytes;
};

/* For a live run, where any view can be opened at any time. */
struct budget budget_share_out(size_t memory_bytes);
/* For reading recordings, which needs neither rings nor maps. */
struct budget budget_for_recordings(size_t memory_bytes);
/* For `stat` and `calls`, which take no samples. */
struct budget budget_without_samples(size_t memory_bytes);
