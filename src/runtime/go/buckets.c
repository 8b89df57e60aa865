#include "runtime/go/buckets.h"

#include <math.h>

#include "runtime/go/program.h"

enum { MOST_BUCKETS = 16384, SEARCHED_WORDS = 4096, FURTHEST_LIST = 4 * 1024 * 1024 };
enum { OF_MEMORY = 1, DEEPEST_STACK = 1100, CYCLES = 4 };

/* Go samples one allocation in so many bytes, unless the program has chosen otherwise. */
#define SAMPLED_BYTES (512.0 * 1024)

/* Its stack follows, and then its cycles. */
struct bucket {
    uint64_t next_alike, next, type, hash, size, depth;
};

/* The first is as of the last collection. The others have what came since. */
struct cycle {
    uint64_t allocations, frees, allocated_bytes, freed_bytes;
};

static bool read_bucket(const struct heap_look *look, uint64_t address, struct bucket *bucket)
{
    return address > UINT16_MAX && address % 8 == 0 && address >> 48 == 0 &&
           process_read_now(look->memory, address, bucket, sizeof *bucket) &&
           bucket->type == OF_MEMORY && bucket->size && bucket->depth &&
           bucket->depth <= DEEPEST_STACK;
}

/* 0 if it is in none. */
static uint64_t function_before(const struct heap_look *look, uint64_t address)
{
    const struct go_program *program = look->program;
    uint64_t start = 0;
    return *golang_function_at(&program->table, address - 1 - look->bias, &start) ? start : 0;
}

static bool is_bucket(const struct heap_look *look, uint64_t address)
{
    struct bucket bucket;
    uint64_t innermost = 0;
    return read_bucket(look, address, &bucket) &&
           process_read_now(look->memory, address + sizeof bucket, &innermost, sizeof innermost) &&
           function_before(look, innermost);
}

/* A stripped program has no symbol for the list, so it is known by what it holds. */
static uint64_t search_list(const struct heap_look *look)
{
    const struct go_program *program = look->program;
    uint64_t words[SEARCHED_WORDS];
    uint64_t bytes = MIN(program->variable_bytes, FURTHEST_LIST);
    for (uint64_t done = 0; done < bytes; done += sizeof words) {
        uint64_t start = look->bias + program->variables + done;
        size_t count = MIN(bytes - done, sizeof words) / sizeof *words;
        if (!process_read_now(look->memory, start, words, count * sizeof *words))
            return 0;
        for (size_t i = 0; i < count; i++)
            if (is_bucket(look, words[i]))
                return start + i * sizeof *words;
    }
    return 0;
}

/* Go lists each inlined call as a frame, and an address tells us of those by itself. */
static void take_stack(const struct heap_look *look, const uint64_t *words, size_t depth,
                       struct heap_record *record)
{
    uint64_t last = 0;
    record->count = 0;
    for (size_t i = 0; i < depth && record->count < MOST_HEAP_FRAMES; i++) {
        uint64_t function = function_before(look, words[i]);
        if (function && function != last)
            record->returns[record->count++] = words[i];
        last = function;
    }
}

/* What no collection has judged yet is taken to last as the stack's earlier blocks did. */
static void take_bucket(struct heap_look *look, uint64_t address, const struct bucket *bucket)
{
    uint64_t words[DEEPEST_STACK + CYCLES * sizeof(struct cycle) / sizeof(uint64_t)];
    struct cycle cycles[CYCLES];
    struct heap_record record;
    if (!process_read_now(look->memory, address + sizeof *bucket, words,
                          bucket->depth * sizeof *words + sizeof cycles))
        return;
    memcpy(cycles, words + bucket->depth, sizeof cycles);
    double all = 0;
    for (size_t i = 0; i < CYCLES; i++)
        all += (double)cycles[i].allocations;
    double judged = (double)cycles->allocations;
    double each_bytes = (double)bucket->size / -expm1(-(double)bucket->size / SAMPLED_BYTES);
    record.samples = judged > 0 ? all * fmax(judged - (double)cycles->frees, 0) / judged : all;
    record.held_bytes = record.samples * each_bytes;
    record.allocated_bytes = all * each_bytes;
    take_stack(look, words, bucket->depth, &record);
    if (record.count)
        look->take(look, &record);
}

bool go_buckets_look(struct heap_look *look)
{
    struct bucket bucket;
    uint64_t address = 0;
    if (!*look->state)
        *look->state = search_list(look);
    if (!*look->state || !process_read_now(look->memory, *look->state, &address, sizeof address))
        return false;
    for (size_t i = 0; i < MOST_BUCKETS && read_bucket(look, address, &bucket); i++) {
        take_bucket(look, address, &bucket);
        address = bucket.next;
    }
    return true;
}
