#include "sample/heap/blocks.h"

enum { LARGE_BYTES = 8192, MOST_LARGE = 4096, MOST_VERIFIED = 1024 };

void blocks_add(struct blocks *blocks, struct block block)
{
    uint32_t id = TABLE_INTERN(blocks->table, &block.key);
    blocks->table.items[id] = block;
}

void blocks_mark_freed(struct blocks *blocks, uint64_t address)
{
    uint32_t id = TABLE_FIND(blocks->table, &address);
    if (id != NO_ID)
        blocks->table.items[id].is_freed = true;
}

static int by_address(const void *left, const void *right)
{
    return COMPARE(((const struct block *)left)->key, ((const struct block *)right)->key);
}

/* A mapping that has blocks in it is the allocator's own. */
static bool replaces(const struct block *one, const struct block *other)
{
    return one->is_mapping != other->is_mapping && !one->is_freed && !other->is_freed
               ? other->is_mapping
               : one->born_ns > other->born_ns;
}

void blocks_sort(struct blocks *blocks)
{
    size_t kept = 0;
    struct block *items = blocks->table.items;
    ARRAY_SORT(blocks->table, by_address);
    ARRAY_EACH(block, blocks->table) {
        block->is_needed = false;
        if (!kept || items[kept - 1].key + items[kept - 1].size <= block->key)
            items[kept++] = *block;
        else if (replaces(block, &items[kept - 1]))
            items[kept - 1] = *block;
    }
    blocks->table.count = kept;
}

struct block_span blocks_within(const struct blocks *blocks, uint64_t start, uint64_t end)
{
    size_t first = ARRAY_PARTITION(blocks->table, each, each->key + each->size <= start);
    size_t last = ARRAY_PARTITION(blocks->table, each, each->key < end);
    return first < last
               ? (struct block_span){blocks->table.items + first, blocks->table.items + last}
               : (struct block_span){0};
}

uint64_t block_end(const struct blocks *blocks, const struct block *block)
{
    enum { MOST_HEADER_BYTES = 32 };
    uint64_t end = block->key + block->size;
    bool is_packed = block < &ARRAY_LAST(blocks->table) &&
                     block[1].key - end <= MAX(MOST_HEADER_BYTES, block->size / 4);
    return is_packed ? block[1].key : end;
}

/* glibc has each chunk's size before its block, and in the next one's a bit that says whether it is
 * in use. A small chunk that is free keeps that bit, and starts with a disguised link. */
enum { CHUNK_FLAGS = 7, PREVIOUS_IN_USE = 1, CHUNK_IS_MAPPED = 2, LARGEST_LINKED = 1040 };

static bool starts_with_link(const struct block *block, uint64_t word)
{
    uint64_t next = word ^ block->key >> 12;
    return block->header <= LARGEST_LINKED && next % 16 == 0 &&
           (!next ||
            (next >> 32 == block->key >> 32 && word >> 12 != block->key >> 12 && word % 16 != 0));
}

static void verify(struct block *block, const struct process_memory *memory, bool may_be_missed)
{
    enum { MOST_ADDED_BYTES = 48 };
    uint64_t words[2];
    uint64_t next_header;
    if (!process_read_now(memory, block->key - sizeof *words, words, sizeof words))
        return;
    uint64_t size = words[0] & ~(uint64_t)CHUNK_FLAGS;
    if (!block->header && !(words[0] & CHUNK_IS_MAPPED) && size % 16 == 0 && size <= UINT32_MAX &&
        size - block->size - sizeof *words < MOST_ADDED_BYTES)
        block->header = (uint32_t)size;
    if (block->header && may_be_missed)
        block->is_freed = size != block->header || starts_with_link(block, words[1]) ||
                          (process_read_now(memory, block->key + size - sizeof *words, &next_header,
                                            sizeof next_header) &&
                           !(next_header & PREVIOUS_IN_USE));
}

/* A new block's header is read even while no free is missed: a rush of them may come later. */
void blocks_verify(struct blocks *blocks, const struct pages *pages,
                   const struct process_memory *memory, uint64_t whole_since_ns)
{
    size_t verified = 0;
    for (size_t i = 0; i < pages->list.count && verified < MOST_VERIFIED; i++) {
        blocks->next_to_verify = (blocks->next_to_verify + 1) % pages->list.count;
        const struct sampled_page *page = &pages->list.items[blocks->next_to_verify];
        struct block_span span = blocks_within(blocks, page->address, page->address + page->span);
        for (struct block *block = span.first; block < span.end; block++) {
            bool may_be_missed = block->born_ns < whole_since_ns;
            if (page->is_adrift || block->is_freed || block->is_mapping ||
                (block->header ? !may_be_missed : block->has_lasted))
                continue;
            verify(block, memory, may_be_missed);
            verified++;
        }
    }
}

static bool stays(const struct block *block, uint64_t recent_ns, size_t *room_for_large)
{
    if (block->is_freed)
        return block->is_needed && block->has_lasted;
    bool is_large = block->born_ns < recent_ns && block->size >= LARGE_BYTES && *room_for_large;
    *room_for_large -= is_large;
    return block->is_needed || block->born_ns >= recent_ns || is_large;
}

void blocks_sweep(struct blocks *blocks, uint64_t recent_ns, bool is_missed)
{
    size_t room_for_large = is_missed ? 0 : MOST_LARGE;
    TABLE_KEEP(blocks->table, block, stays(block, recent_ns, &room_for_large));
    ARRAY_EACH(block, blocks->table)
        block->has_lasted = true;
}

void blocks_free(struct blocks *blocks)
{
    TABLE_FREE(blocks->table);
}
