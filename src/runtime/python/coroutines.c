#include "runtime/python/coroutines.h"

#include "base/text.h"
#include "runtime/runtime_frames.h"

enum { WORD = 8, MOST_LINKS = 64, FRAME_HEAD_BYTES = 120, TAG_BITS = 7 };

/* Of a suspended coroutine or generator. */
struct link {
    uint64_t frame, code, instruction;
    uint64_t awaited, slot; /* that holds it; or both 0 */
};

/* By the file and the end of the name of the innermost function. */
static const struct {
    const char *file, *name;
    enum wait_kind kind;
} reasons[] = {
    {"/asyncio/locks.py", "acquire", WAIT_LOCK},
    {"/asyncio/tasks.py", "__sleep0", WAIT_RUNNABLE},
    {"/asyncio/tasks.py", "sleep", WAIT_SLEEP},
    {"/asyncio/streams.py", "_wait_for_data", WAIT_NONE}, /* its transport tells */
    {"/asyncio/streams.py", "_drain_helper", WAIT_NETWORK},
    {"/asyncio/selector_events.py", "sock_accept", WAIT_REQUEST},
    {"/asyncio/selector_events.py", "", WAIT_NETWORK},
    {"/asyncio/base_events.py", "serve_forever", WAIT_REQUEST},
    {"/asyncio/base_events.py", "getaddrinfo", WAIT_NETWORK},
    {"/asyncio/base_events.py", "_create_connection_transport", WAIT_NETWORK},
    {"/asyncio/base_subprocess.py", "_wait", WAIT_CHILD},
};

static uint64_t number_in(const uint8_t *bytes, size_t offset, size_t size)
{
    uint64_t number = 0;
    if (offset + size <= FRAME_HEAD_BYTES)
        memcpy(&number, bytes + offset, size);
    return number;
}

static uint64_t first_local_of(const struct python_heap *heap, uint64_t frame)
{
    unsigned minor = heap->layout.minor;
    return frame + (minor <= 9 ? 360 : minor == 10 ? 352 : minor <= 13 ? 72 : 80);
}

/* Its frame is an object of its own, and it is about to repeat the instruction that awaits. */
static bool read_link_to_3_10(const struct python_heap *heap, uint64_t object, struct link *link)
{
    enum { OWN_FRAME = 16, STACK = 64, TOP = 72, DEPTH = 80, STATE = 108 };
    enum { CODE_BYTES = 48, BYTES_CONTENTS = 32, YIELD_FROM = 72 };
    uint8_t head[FRAME_HEAD_BYTES];
    bool is_3_10 = heap->layout.minor == 10;
    link->frame = python_word(heap, object, OWN_FRAME);
    if (!process_read(heap->memory, link->frame, head, sizeof head))
        return false;
    link->code = number_in(head, heap->layout.frame_code, WORD);
    link->instruction = number_in(head, heap->layout.frame_instruction, 4);
    uint64_t top = is_3_10 ? number_in(head, STACK, WORD) + WORD * number_in(head, DEPTH, 4)
                           : number_in(head, TOP, WORD);
    if (link->instruction > INT32_MAX || !top || (is_3_10 && (int8_t)head[STATE] != -1))
        return false;
    uint64_t next = python_word(heap, link->code, CODE_BYTES) + BYTES_CONTENTS +
                    link->instruction * (is_3_10 ? 2 : 1) + 2;
    if (process_number(heap->memory, next, 1) == YIELD_FROM)
        link->slot = top - WORD;
    return true;
}

/* Its frame is part of it. Up to 3.12, the next instruction says whether it awaits or yields. */
static bool read_link_from_3_11(const struct python_heap *heap, uint64_t object, struct link *link)
{
    enum { STATE_TO_FRAME = 5, TOP = 64, AFTER_YIELD_FROM = 2 };
    unsigned minor = heap->layout.minor;
    uint8_t bytes[STATE_TO_FRAME + FRAME_HEAD_BYTES] = {0};
    const uint8_t *head = bytes + STATE_TO_FRAME;
    link->frame = python_field(heap, object, minor == 11 ? 80 : 72);
    if (!process_read(heap->memory, link->frame - STATE_TO_FRAME, bytes,
                      STATE_TO_FRAME + TOP + WORD))
        return false;
    int state = -(int8_t)bytes[0];
    if (state != 1 && (minor < 13 || state != 2))
        return false;
    link->code = number_in(head, heap->layout.frame_code, WORD);
    link->instruction = number_in(head, heap->layout.frame_instruction, WORD);
    uint64_t top = minor >= 14 ? number_in(head, TOP, WORD)
                               : first_local_of(heap, link->frame) + WORD * number_in(head, TOP, 4);
    if (minor >= 13 ? state == 1
                    : process_number(heap->memory, link->instruction + 3, 1) >= AFTER_YIELD_FROM)
        link->slot = top - WORD;
    return true;
}

/* Innermost last. */
struct chain {
    size_t count;
    struct link links[MOST_LINKS];
    uint64_t end; /* what the last awaits */
};

/* False if any of them is not suspended, or there is no end. */
static bool read_chain(const struct python_heap *heap, uint64_t object, struct chain *chain)
{
    enum { WRAPPED = 16 };
    chain->count = 0;
    for (size_t step = 0; step < MOST_LINKS; step++) {
        struct python_type_name type = python_type_of(heap, object);
        if (text_list_has("async_generator_asend,async_generator_athrow,coroutine_wrapper,"
                          "anext_awaitable",
                          type.text)) {
            object = python_word(heap, object, WRAPPED);
            continue;
        }
        chain->end = object;
        if (!text_list_has("coroutine,generator,async_generator", type.text))
            return chain->count > 0;
        struct link *link = &chain->links[chain->count++];
        *link = (struct link){0};
        if (!(heap->layout.minor <= 10 ? read_link_to_3_10 : read_link_from_3_11)(heap, object,
                                                                                  link))
            return false;
        link->awaited = link->slot ? process_word(heap->memory, link->slot) : 0;
        object = link->awaited & ~(uint64_t)TAG_BITS;
    }
    return false;
}

static bool still_holds(const struct python_heap *heap, uint64_t address, uint64_t word)
{
    uint64_t now;
    return process_read_now(heap->memory, address, &now, sizeof now) && now == word;
}

/* What has been read of it is a little old by now. */
static bool has_stayed(const struct python_heap *heap, const struct chain *chain)
{
    const struct python_layout *layout = &heap->layout;
    for (size_t i = 0; i < chain->count; i++) {
        const struct link *link = &chain->links[i];
        uint8_t head[FRAME_HEAD_BYTES] = {0};
        if (!process_read_now(heap->memory, link->frame, head,
                              MIN(layout->frame_bytes, sizeof head)) ||
            number_in(head, layout->frame_code, WORD) != link->code ||
            number_in(head, layout->frame_instruction, layout->minor <= 10 ? 4 : WORD) !=
                link->instruction ||
            (link->slot && !still_holds(heap, link->slot, link->awaited)))
            return false;
    }
    /* The place of a coroutine that had just ended may have been another object's. */
    uint64_t type_at = chain->end + layout->object_type;
    return !chain->end || still_holds(heap, type_at, process_word(heap->memory, type_at));
}

/* A future hands its callbacks to the loop when it is done. */
static bool is_done(const struct python_heap *heap, uint64_t awaited)
{
    enum { ITERATED = 16, FIRST_CALLBACK = 24, FURTHER_CALLBACKS = 40 };
    if (!python_is_a(heap, awaited, "_asyncio.FutureIter"))
        return false;
    uint64_t future = python_word(heap, awaited, ITERATED);
    return !python_word(heap, future, FIRST_CALLBACK) &&
           !python_word(heap, future, FURTHER_CALLBACKS);
}

/* The transport of a connection that was accepted knows its server. */
static enum wait_kind kind_of_reader(const struct python_heap *heap, uint64_t frame)
{
    uint64_t reader = process_word(heap->memory, first_local_of(heap, frame)) & ~(uint64_t)TAG_BITS;
    uint64_t transport = python_member(heap, reader, "Transport");
    struct python_type_name type = python_type_of(heap, transport);
    if (strstr(type.text, "Pipe"))
        return WAIT_PIPE;
    if (strstr(type.text, "SSL"))
        transport =
            python_member(heap, python_member(heap, transport, "SSLProtocol"), "SocketTransport");
    return python_member(heap, transport, "Server") ? WAIT_REQUEST : WAIT_NETWORK;
}

static enum wait_kind kind_of(const struct task_look *look, const struct python_heap *heap,
                              const struct chain *chain, uint64_t innermost)
{
    struct frame frame;
    if (is_done(heap, chain->end))
        return WAIT_RUNNABLE;
    if (!task_history_translate(look->frames->naming.history, look->origin, MODE_NAMED, innermost,
                                &frame))
        return WAIT_CONDITION;
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (text_ends_with(frame.module->path, reasons[i].file) &&
            text_ends_with(frame.module->function, reasons[i].name))
            return reasons[i].kind != WAIT_NONE
                       ? reasons[i].kind
                       : kind_of_reader(heap, chain->links[chain->count - 1].frame);
    return WAIT_CONDITION;
}

void coroutines_take(struct task_look *look, const struct python_heap *heap, uint64_t coroutine,
                     double weight)
{
    struct chain chain;
    uint64_t frames[MOST_LINKS];
    if (!read_chain(heap, coroutine, &chain))
        return;
    for (size_t i = 0; i < chain.count; i++)
        frames[i] = chain.links[chain.count - 1 - i].frame;
    const struct named_stack *named =
        runtime_frames_of_task(look->frames, look->interpreter, look->origin, frames, chain.count);
    if (!named || named->count != chain.count)
        return;
    struct parked_task task = {kind_of(look, heap, &chain, named->frames[0].word), .is_named = true,
                               .is_whole = true, .count = chain.count};
    for (size_t i = 0; i < task.count; i++)
        task.words[i] = named->frames[i].word;
    if (has_stayed(heap, &chain))
        look->take(look, &task, weight);
}
