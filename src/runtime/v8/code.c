#include "runtime/v8/code.h"

/* The deoptimization data: its first element, those that follow the function's, and the three
 * words of each point. */
enum { TRANSLATIONS = 0 };
enum { INLININGS = 1, FIRST_EXIT, EAGER_POINTS, LAZY_POINTS, FIRST_POINT };
enum { POINT_TRANSLATION = 1, POINT_OFFSET, POINT_WORDS };
/* Each point has a call at the end of the code, and those of the checks are first. */
enum { EXIT_BYTES = 4, DEEPEST_INLINING = 64 };

static uint64_t datum(const struct v8_heap *heap, const struct v8_code *code, uint64_t index)
{
    return v8_element(heap, code->data, heap->facts.deopt_shared + index);
}

static uint32_t number(const struct v8_heap *heap, const struct v8_code *code, uint64_t index)
{
    return (uint32_t)(datum(heap, code, index) >> 32);
}

static uint32_t of_point(const struct v8_heap *heap, const struct v8_code *code, uint64_t point,
                         unsigned word)
{
    return number(heap, code, FIRST_POINT + point * POINT_WORDS + word);
}

static uint64_t literal(const struct v8_heap *heap, const struct v8_code *code, int32_t index)
{
    return v8_element(heap, v8_element(heap, code->data, heap->facts.deopt_literals),
                      (uint32_t)index);
}

static bool describe(const struct v8_heap *heap, uint64_t stream, struct v8_code *code)
{
    enum { WRAPPED_SHARED = 8, KINDS = 16 };
    const struct v8_facts *facts = &heap->facts;
    *code = (struct v8_code){
        .kind = V8_GIVEN_UP,
        .object = facts->stream_code ? v8_word(heap, stream, facts->stream_code) : stream,
        .start = stream - V8_TAG + facts->stream_start};
    if (v8_type_of(heap, code->object) != facts->code_type)
        return false;
    code->size = (uint32_t)v8_word(heap, code->object, facts->code_size);
    code->data = v8_word(heap, code->object, heap->layout.code_data);
    uint16_t type = v8_type_of(heap, code->data);
    if (v8_word(heap, code->object, facts->code_flags) % KINDS < facts->first_function_kind) {
        code->kind = V8_STUB;
    } else if (type == heap->layout.bytecode_type) {
        code->kind = V8_BASELINE;
    } else if (type != V8_NO_TYPE && (code->shared = datum(heap, code, 0))) {
        code->kind = V8_OPTIMIZED;
        if (v8_type_of(heap, code->shared) != heap->layout.shared_type)
            code->shared = v8_word(heap, code->shared, WRAPPED_SHARED);
    }
    return true;
}

/* Instructions begin at an aligned address, so only some words can be the map of their object. */
bool v8_code_find(const struct v8_heap *heap, uint64_t address, struct v8_code *code)
{
    enum { ALIGNMENT = 32, PART_BYTES = 4096 };
    uint64_t page = address & -(uint64_t)V8_PAGE_BYTES;
    uint64_t words[PART_BYTES / sizeof(uint64_t)];
    uint64_t part = 0;
    for (uint64_t at = (address & -(uint64_t)ALIGNMENT) - heap->facts.stream_start;
         at - page < V8_PAGE_BYTES; at -= ALIGNMENT) {
        if (!part || at < part) {
            part = at & -(uint64_t)PART_BYTES;
            if (!process_read(heap->memory, part, words, at - part + sizeof *words))
                return false;
        }
        if (v8_is_object(words[(at - part) / sizeof *words]) &&
            v8_type_of(heap, at + V8_TAG) == heap->facts.stream_type)
            return describe(heap, at + V8_TAG, code) && address - code->start <= code->size;
    }
    return false;
}

bool v8_code_is_of(const struct v8_heap *heap, const struct v8_code *code, uint64_t shared)
{
    return code->kind == V8_BASELINE ? code->data == v8_bytecode_of(heap, shared)
                                     : code->kind == V8_OPTIMIZED && code->shared == shared;
}

static bool has_frame_within(const struct v8_heap *heap, const struct v8_code *code, uint64_t bytes)
{
    /* stp x29, x30, [sp, #-16]!, or push rbp and mov rbp, rsp */
    uint32_t push = heap->layout.is_arm ? 0xa9bf7bfd : 0xe5894855;
    /* Code that is entered in the middle of a loop takes the interpreter's frame over. */
    int64_t loop = (int64_t)v8_element(heap, code->data, heap->facts.deopt_literals + 1U);
    if (loop >= 0)
        return true;
    CLEANUP(v8_bytes_free) struct v8_bytes before = v8_copy(heap, code->start, bytes);
    return before.size && memmem(before.data, before.size, &push, sizeof push);
}

bool v8_code_is_frameless(const struct v8_heap *heap, const struct v8_code *code, uint64_t address)
{
    enum { REACH = 1024 };
    uint64_t offset = address - code->start;
    return offset <= REACH && !has_frame_within(heap, code, offset);
}

bool v8_code_is_framed(const struct v8_heap *heap, const struct v8_code *code, uint64_t address)
{
    enum { PROLOGUE_BYTES = 32 };
    return has_frame_within(heap, code, MIN(address - code->start, PROLOGUE_BYTES));
}

static bool add_baseline(const struct v8_question *question, const struct v8_code *code,
                         uint64_t shared, struct v8_bytes table, uint32_t offset)
{
    enum { WIDTHS = 3 };
    const struct v8_heap *heap = &question->heap;
    CLEANUP(v8_bytes_free)
    struct v8_bytes bytecodes = v8_copy(heap, code->data - V8_TAG + heap->layout.bytecode_start,
                                        v8_length(heap, code->data));
    CLEANUP(v8_bytes_free)
    struct v8_bytes sizes = v8_copy(heap, question->naming->bias + heap->facts.bytecode_sizes,
                                    (size_t)WIDTHS * heap->facts.bytecode_count);
    return v8_add_at_bytecode(question, shared,
                              v8_baseline_bytecode(table, bytecodes, sizes, offset));
}

/* A builtin that has been inlined has no script, and is left out. */
static bool is_builtin(const struct v8_heap *heap, uint64_t shared)
{
    return v8_type_of(heap, shared) == heap->layout.shared_type && !v8_id_of_function(heap, shared);
}

static bool add_position(const struct v8_question *question, const struct v8_code *code,
                         struct v8_position position)
{
    const struct v8_heap *heap = &question->heap;
    uint64_t inlinings = position.inlining < 0 ? 0 : datum(heap, code, INLININGS);
    for (int depth = 0; position.inlining >= 0; depth++) {
        struct {
            uint64_t call;
            int32_t function, padding;
        } inlining;
        uint64_t at = (uint64_t)position.inlining * sizeof inlining;
        if (depth == DEEPEST_INLINING || at >= v8_length(heap, inlinings) ||
            !process_read(heap->memory, inlinings - V8_TAG + V8_ARRAY_START + at, &inlining,
                          sizeof inlining))
            return false;
        uint64_t shared =
            inlining.function < 0 ? code->shared : literal(heap, code, inlining.function);
        if (!v8_add_at_character(question, shared, position.character) && !is_builtin(heap, shared))
            return false;
        position = v8_position_unpack(inlining.call);
    }
    return v8_add_at_character(question, code->shared, position.character);
}

/* Where the conditional jump at the start of these bytes leads, from there; 0 if there is none. */
static int64_t jump_at(const uint8_t *bytes, bool is_arm)
{
    int32_t word;
    memcpy(&word, bytes + (is_arm ? 0 : 2), sizeof word);
    if (is_arm)
        return bytes[3] == 0x54 ? (int64_t)((int32_t)((uint32_t)word << 8) >> 13) * 4 : 0;
    return bytes[0] == 0x0f && bytes[1] >> 4 == 8 ? (int64_t)word + 6 : 0;
}

/* The point of a check that is nearer than `distance`; or else `point`. */
static int32_t nearer_check(const struct v8_heap *heap, const struct v8_code *code, uint32_t offset,
                            uint32_t distance, int32_t point)
{
    enum { REACH = 256, JUMP_BYTES = 6 };
    uint32_t first = offset - MIN(offset, REACH);
    uint64_t first_exit = number(heap, code, FIRST_EXIT);
    uint64_t exit_bytes = (uint64_t)number(heap, code, EAGER_POINTS) * EXIT_BYTES;
    CLEANUP(v8_bytes_free)
    struct v8_bytes near = v8_copy(heap, code->start + first, MIN(code->size - first, 2 * REACH));
    for (uint32_t at = first; at - first + JUMP_BYTES <= near.size;
         at += heap->layout.is_arm ? 4 : 1) {
        int64_t jump = jump_at(near.data + (at - first), heap->layout.is_arm);
        uint64_t exit = at + (uint64_t)jump - first_exit;
        uint32_t gap = MAX(at, offset) - MIN(at, offset);
        if (jump && exit < exit_bytes && gap < distance) {
            point = (int32_t)(exit / EXIT_BYTES);
            distance = gap;
        }
    }
    return point;
}

/* Maglev's code may have no positions, but it knows its frames at each call and each check. */
static int32_t nearest_point(const struct v8_heap *heap, const struct v8_code *code,
                             uint32_t offset, bool is_after_call)
{
    uint32_t first_exit = number(heap, code, FIRST_EXIT);
    if (offset >= first_exit)
        return (int32_t)((offset - first_exit) / EXIT_BYTES);
    uint32_t metadata_bytes = (uint32_t)v8_word(heap, code->object, heap->facts.code_size + 4U);
    CLEANUP(v8_bytes_free)
    struct v8_bytes safepoints = v8_copy(heap, code->start + code->size, metadata_bytes);
    uint32_t distance;
    int32_t point = v8_nearest_call(safepoints, heap->facts.version, offset, &distance);
    return is_after_call && !distance ? point : nearer_check(heap, code, offset, distance, point);
}

static bool add_point(const struct v8_question *question, const struct v8_code *code, int32_t point)
{
    const struct v8_heap *heap = &question->heap;
    struct v8_translated_frame frames[DEEPEST_INLINING];
    CLEANUP(v8_bytes_free)
    struct v8_bytes translations =
        v8_copy_array(heap, point < 0 ? 0 : v8_element(heap, code->data, TRANSLATIONS));
    size_t count = v8_translate(translations, heap->facts.version,
                                of_point(heap, code, (uint32_t)point, POINT_TRANSLATION), frames,
                                COUNT_OF(frames));
    if (!count || literal(heap, code, frames[0].literal) != code->shared)
        return v8_add_by_id(question, v8_id_of_function(heap, code->shared));
    while (count--)
        if (!v8_add_at_bytecode(question, literal(heap, code, frames[count].literal),
                                frames[count].bytecode_offset))
            return false;
    return true;
}

/* A frame whose code has been given up returns to the exit of its call's point. */
static bool add_optimized(const struct v8_question *question, const struct v8_code *code,
                          struct v8_bytes table, uint32_t offset, bool is_after_call)
{
    const struct v8_heap *heap = &question->heap;
    uint32_t first_exit = number(heap, code, FIRST_EXIT);
    if (!table.size)
        return add_point(question, code, nearest_point(heap, code, offset, is_after_call));
    if (offset >= first_exit) {
        offset = of_point(heap, code, (offset - first_exit) / EXIT_BYTES, POINT_OFFSET);
        if (!is_after_call || !offset || offset >= first_exit)
            return v8_add_by_id(question, v8_id_of_function(heap, code->shared));
    }
    return add_position(
        question, code,
        v8_position_at(table, heap->facts.version, (int32_t)offset - is_after_call));
}

bool v8_code_add_functions(const struct v8_question *question, const struct v8_code *code,
                           uint64_t shared, uint64_t address, bool is_after_call)
{
    const struct v8_heap *heap = &question->heap;
    uint32_t offset = (uint32_t)(address - code->start);
    CLEANUP(v8_bytes_free)
    struct v8_bytes table =
        v8_copy_array(heap, v8_word(heap, code->object, heap->facts.code_positions));
    return code->kind == V8_BASELINE
               ? add_baseline(question, code, shared, table, offset - is_after_call)
               : add_optimized(question, code, table, offset, is_after_call);
}
