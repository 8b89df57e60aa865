#include "sample/heap/owners.h"

#include <math.h>

#include "base/clock.h"

/* A stack with more of the growth than this needs blocks on pages of its own, from two bursts. */
#define LIGHT_SHARE 0.05

/* A page speaks for its toucher's other pages only if it was touched for a block, which then comes
 * at once. Blocks that come much later have reused it. */
#define AT_ONCE_NS (2 * NS_PER_MS)
#define FRESH_NS (100 * NS_PER_MS)

enum group_kind { OF_PAGE, OF_TOUCHER, OF_INSTRUCTION };

struct group {
    struct group_key {
        uint64_t kind, value, region;
    } key;
    double bytes, pages; /* that wait to be shared out */
    double all_bytes, evidence_bytes;
    struct time_range spoken; /* from the first page that speaks for it to the last */
};

struct evidence {
    struct evidence_key {
        struct holder_key holder;
        uint64_t group;
    } key;
    double bytes, blocks;
};

struct estimate {
    struct blocks *blocks;
    struct ownership_rules rules;
    struct ledger *ledger;
    TABLE(struct group) groups;
    TABLE(struct evidence) evidence;
    size_t needed_blocks;
};

static struct holder_key holder_of(const struct block *block)
{
    return block->is_freed ? holder_of_mark(MARK_KEPT)
           : block->stack && block->is_resolved
               ? (struct holder_key){block->stack,
                                     block->is_mapping ? KNOWN_BY_MAPPING : KNOWN_BY_ALLOCATOR}
               : holder_of_mark(MARK_UNATTRIBUTED);
}

static uint32_t group_of(struct estimate *estimate, const struct sampled_page *page,
                         enum group_kind kind)
{
    const uint64_t values[] = {page->address, page->toucher, page->instruction};
    /* The program's break and its mappings lie far apart, and often have different allocators. */
    struct group_key key = {kind, values[kind], page->address >> 40};
    return TABLE_INTERN(estimate->groups, &key);
}

static void add_evidence(struct estimate *estimate, uint32_t group, const struct block *block,
                         double bytes)
{
    struct evidence_key key = {holder_of(block), group};
    uint32_t id = TABLE_INTERN(estimate->evidence, &key);
    estimate->evidence.items[id].bytes += bytes;
    estimate->evidence.items[id].blocks++;
    estimate->groups.items[group].evidence_bytes += bytes;
}

static double overlap(const struct estimate *estimate, const struct block *block, uint64_t start,
                      uint64_t end)
{
    return (double)(MIN(block_end(estimate->blocks, block), end) - MAX(block->key, start));
}

static bool is_watched(const struct estimate *estimate, const struct sampled_page *page)
{
    return estimate->rules.watched_since_ns && page->born_ns >= estimate->rules.watched_since_ns &&
           !page->is_adrift && !page->is_unwatched;
}

static bool has_own_blocks(const struct estimate *estimate, const struct sampled_page *page)
{
    return is_watched(estimate, page) && page->has_blocks;
}

/* A large buffer that has been freed says nothing of its successor. */
static bool is_fresh(const struct sampled_page *page, const struct block *block, uint64_t within_ns)
{
    return block->born_ns <= page->born_ns + within_ns &&
           !(block->is_freed && block->has_lasted && block->size > 16 * (uint64_t)page->span);
}

static void gather_evidence(struct estimate *estimate, struct sampled_page *page)
{
    uint64_t start = page->address;
    uint64_t end = start + page->span;
    struct block_span span = blocks_within(estimate->blocks, start, end);
    uint32_t toucher = group_of(estimate, page, OF_TOUCHER);
    page->is_evidence = false;
    page->has_blocks |= span.first != NULL;
    estimate->groups.items[toucher].all_bytes += page->bytes;
    bool has_fresh_blocks = false;
    for (const struct block *block = span.first; block && block < span.end; block++) {
        page->was_touched_for_block |= is_fresh(page, block, AT_ONCE_NS);
        has_fresh_blocks |= is_fresh(page, block, FRESH_NS);
    }
    struct time_range *spoken = &estimate->groups.items[toucher].spoken;
    bool is_typical = has_own_blocks(estimate, page); /* as no call has been missed */
    if (is_typical || (page->was_touched_for_block && (has_fresh_blocks || !span.first)))
        *spoken = (struct time_range){spoken->end_ns ? MIN(spoken->begin_ns, page->born_ns)
                                                     : page->born_ns,
                                      MAX(spoken->end_ns, page->born_ns)};
    for (struct block *block = span.first; block && block < span.end; block++) {
        bool speaks =
            is_typical || (page->was_touched_for_block && is_fresh(page, block, FRESH_NS));
        double bytes = overlap(estimate, block, start, end);
        estimate->needed_blocks += !block->is_needed;
        block->is_needed = page->is_evidence = true;
        if (block->is_freed ? !block->has_lasted : block->born_ns >= estimate->rules.unproved_ns)
            continue;
        if (!block->stack || !block->is_resolved)
            continue;
        page->is_reused |= !speaks;
        add_evidence(estimate, group_of(estimate, page, OF_PAGE), block, bytes);
        for (enum group_kind kind = OF_TOUCHER; speaks && kind <= OF_INSTRUCTION; kind++)
            add_evidence(estimate, group_of(estimate, page, kind), block, bytes);
    }
}

static void share_by_own_blocks(struct estimate *estimate, const struct sampled_page *page)
{
    uint64_t end = page->address + page->span;
    struct block_span span = blocks_within(estimate->blocks, page->address, end);
    double left = 1;
    for (const struct block *block = span.first; block < span.end; block++) {
        double share = overlap(estimate, block, page->address, end) / page->span;
        ledger_estimate(estimate->ledger, holder_of(block), share * page->bytes, share);
        left -= share;
    }
    ledger_estimate(estimate->ledger, holder_of_mark(MARK_KEPT), left * page->bytes, left);
}

static void share_by_evidence(struct estimate *estimate, const struct pages *pages)
{
    double all_bytes = 0;
    ARRAY_EACH(page, pages->list)
        all_bytes += page->bytes;
    ARRAY_EACH(page, pages->list) {
        if (page->bytes <= 0 || has_own_blocks(estimate, page))
            continue;
        uint32_t id = group_of(estimate, page, page->is_reused ? OF_PAGE : OF_TOUCHER);
        struct group own = estimate->groups.items[id];
        bool is_light = own.all_bytes < LIGHT_SHARE * all_bytes;
        if (!page->is_reused && !is_light && time_range_length_ns(own.spoken) < FRESH_NS)
            id = group_of(estimate, page, OF_PAGE);
        else if (own.evidence_bytes <= 0 && !is_watched(estimate, page))
            id = group_of(estimate, page, OF_INSTRUCTION);
        struct group *group = &estimate->groups.items[id];
        group->bytes += page->bytes;
        group->pages++;
        if (group->evidence_bytes <= 0)
            ledger_estimate(estimate->ledger, (struct holder_key){page->toucher, KNOWN_BY_TOUCH},
                            page->bytes, 1);
    }
    ARRAY_EACH(evidence, estimate->evidence) {
        const struct group *group = &estimate->groups.items[evidence->key.group];
        double share = evidence->bytes / group->evidence_bytes;
        ledger_estimate(estimate->ledger, evidence->key.holder, share * group->bytes,
                        fmin(share * group->pages, evidence->blocks));
    }
}

/* Every other page loses its blocks, and then goes by the evidence of the rest. */
static void thin_blocks(struct estimate *estimate, struct pages *pages)
{
    size_t count = 0;
    ARRAY_EACH(block, estimate->blocks->table)
        block->is_needed = false;
    ARRAY_EACH(page, pages->list) {
        struct block_span span =
            blocks_within(estimate->blocks, page->address, page->address + page->span);
        if (span.end - span.first > 2 && count++ % 2) {
            page->is_unwatched = true;
            continue;
        }
        size_t room = estimate->rules.most_blocks / 8; /* a huge page can have more than all */
        page->is_unwatched |= (size_t)(span.end - span.first) > room;
        for (struct block *block = span.first; block < span.end && room; block++, room--)
            block->is_needed = true;
    }
}

void owners_estimate(struct pages *pages, struct blocks *blocks, struct ownership_rules rules,
                     struct ledger *ledger)
{
    struct estimate estimate = {blocks, rules, .ledger = ledger};
    ARRAY_EACH(page, pages->list) {
        page->is_reused = false;
        if (!page->is_adrift)
            gather_evidence(&estimate, page);
        if (page->bytes > 0 && has_own_blocks(&estimate, page))
            share_by_own_blocks(&estimate, page);
    }
    share_by_evidence(&estimate, pages);
    if (estimate.needed_blocks > rules.most_blocks)
        thin_blocks(&estimate, pages);
    TABLE_FREE(estimate.groups);
    TABLE_FREE(estimate.evidence);
}
