#include "unit.h"

#include <unistd.h>

#include "sample/heap/blocks.h"

enum { CHUNK_WORDS = 502, IN_USE = 1, BORN_NS = 20 };

/* Checks it while no free is missed, frees it or not without a word, and checks it again. */
static bool is_found_freed(bool frees)
{
    uint64_t heap[CHUNK_WORDS + 2] = {0, CHUNK_WORDS * 8 | IN_USE, 5};
    struct process_memory memory = {.pid = getpid()};
    struct blocks blocks = {0};
    struct pages pages = {0};
    heap[CHUNK_WORDS + 1] = 32 | IN_USE;
    ARRAY_PUSH(pages.list, (struct sampled_page){(uintptr_t)heap, .span = sizeof heap});
    blocks_add(&blocks, (struct block){(uintptr_t)&heap[2], 4000, .born_ns = BORN_NS});
    blocks_verify(&blocks, &pages, &memory, BORN_NS - 1);
    blocks_sweep(&blocks, 0, false);
    if (frees)
        heap[CHUNK_WORDS + 1] = 32;
    blocks_verify(&blocks, &pages, &memory, BORN_NS + 1);
    bool is_freed = blocks.table.items[0].is_freed;
    blocks_free(&blocks);
    pages_free(&pages);
    return is_freed;
}

TEST(a_block_from_a_quiet_time_is_found_freed_when_the_probes_miss_that)
{
    assert_true(is_found_freed(true));
    assert_false(is_found_freed(false));
}

RUN(CASE(a_block_from_a_quiet_time_is_found_freed_when_the_probes_miss_that))
