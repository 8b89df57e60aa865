/* Walks a Ruby thread's frames, which lie in an array. The thread's own storage leads to the fiber
 * that it runs, whether or not it has the interpreter's lock. */
#pragma once

#include "bpf/runtimes/ruby_objects.h"

/* Of the interpreter's own objects: the type, and the kind above it. */
enum { RUBY_KIND_MASK = 0xf01f, RUBY_LAST_MATCH = 0x201a, RUBY_METHOD = 0x601a };
enum { RUBY_SEQUENCE = 0x701a };

/* Of an environment's flags. */
enum { RUBY_IS_OUTERMOST = 2, RUBY_CALLED_FROM_C = 0x20, RUBY_RUNS_C = 0x80 };
enum { RUBY_FRAME_MASK = 0x7fff0001, RUBY_C_METHOD_FRAME = 0x55550001 };
enum { RUBY_EVAL_FRAME = 0x77770001, RUBY_DUMMY_FRAME = 0x79990001, RUBY_MOST_NESTED_BLOCKS = 24 };

/* The words of a sequence's body. The first has its length above its type. */
enum { BODY_LENGTH, BODY_INSTRUCTIONS, BODY_PATH = 8, BODY_NAME, BODY_LABEL, BODY_FIRST_LINE };
enum { BODY_COLUMNS = 12 };

struct ruby_frame {
    __u64 instruction, stack_pointer, sequence, self, environment;
};

/* One that a block may outlive has been moved to the heap. */
WALK_STEP int ruby_read_environment(__u64 handle, __u64 address)
{
    struct ruby_walk *own = walk_at(handle);
    if (!own)
        return false;
    struct walk *walk = &own->script.walk;
    struct ruby_environment *to = &own->environment;
    bool is_read = address - own->stack < own->last_frame - own->stack
                       ? read_through(walk, &own->environments, to, sizeof *to, address - 16)
                       : read_user(walk, to, sizeof *to, address - 16);
    return is_read && to->flags & 1;
}

/* A block's method is in one of the environments around it. */
WALK_STEP int ruby_try_environment(__u64 handle)
{
    struct ruby_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    struct walk *walk = &own->script.walk;
    struct ruby_method *method = &own->method;
    __u64 address = own->environment.method;
    own->is_evaluated |= (own->environment.flags & RUBY_FRAME_MASK) == RUBY_EVAL_FRAME;
    if (address && address == own->method_address)
        return DONE;
    if (address) {
        own->method_address = 0;
        read_user(walk, method, sizeof *method, address);
        if ((method->flags & RUBY_KIND_MASK) == RUBY_LAST_MATCH) /* which has taken its place */
            read_user(walk, method, sizeof *method, method->defining_class);
        if ((method->flags & RUBY_KIND_MASK) == RUBY_METHOD &&
            read_user(walk, &own->definition, sizeof own->definition, method->definition)) {
            own->method_address = address;
            return DONE;
        }
    }
    return !(own->environment.flags & RUBY_IS_OUTERMOST) &&
                   ruby_read_environment(handle, own->environment.outer & ~3ULL)
               ? GO_ON
               : FAILED;
}

WALK_STEP int ruby_find_method(__u64 handle)
{
    struct ruby_walk *own = walk_at(handle);
    int progress = GO_ON;
    for (int i = 0; i < RUBY_MOST_NESTED_BLOCKS && progress == GO_ON; i++)
        progress = ruby_try_environment(handle);
    if (own && progress != DONE)
        own->method.definition = own->method_address = 0;
    return progress == DONE;
}

static __always_inline __u64 ruby_method_mark(const struct ruby_walk *own)
{
    return mix(mix(mix(own->method.definition, own->method.owner), own->definition.serial),
               own->definition.name);
}

/* A block that define_method has made into one keeps the name of where it was written. */
static __always_inline bool ruby_is_in_def(const struct ruby_walk *own)
{
    enum { TYPE_MASK = 15, OF_SEQUENCE = 0 };
    return own->method.definition && (own->definition.type & TYPE_MASK) == OF_SEQUENCE;
}

static __always_inline bool ruby_copy_sequence(struct ruby_walk *own, __u64 handle)
{
    __s32 first_line = (__s32)(own->body[BODY_FIRST_LINE] >> (own->layout.version == 301));
    own->script.code.first_line = first_line > 0 ? (__u32)first_line : 0;
    return ruby_copy_string(handle, SCRIPT_FILE, own->file) &&
           ruby_copy_string(handle, SCRIPT_NAME, own->body[BODY_NAME]) &&
           ruby_copy_string(handle, SCRIPT_LABEL, own->body[BODY_LABEL]);
}

WALK_STEP int ruby_describe_code(__u64 handle, __u64 id, int is_c_method)
{
    struct ruby_walk *own = walk_at(handle);
    if (!own)
        return FAILED;
    script_begin_code(&own->script, 0);
    if (is_c_method ? !ruby_copy_symbol(own, handle, own->definition.name)
                    : !ruby_copy_sequence(own, handle))
        return FAILED;
    if (is_c_method || ruby_is_in_def(own))
        ruby_copy_class_name(own, handle, own->method.owner);
    return script_send_code(handle, id);
}

/* Sets `file` and its mark. */
WALK_STEP int ruby_find_file(__u64 handle, __u64 path)
{
    struct ruby_walk *own = walk_at(handle);
    if (!own)
        return false;
    __u64 file = path;
    if (!ruby_find_text(handle, file)) {
        file = ruby_find_element(handle, path, 0) ? own->found : 0;
        if (!ruby_find_text(handle, file))
            return false;
    }
    script_mark_text(handle, own->text, own->text_length);
    own->path = path;
    own->file = file;
    own->file_mark = own->script.mark;
    return true;
}

/* Fills in `body`; 0 if this is no sequence. Addresses are soon used again, so the id also has the
 * text of the file's name, and the serial number of the method or else the text of the label. */
static __always_inline __u64 ruby_identify_sequence(struct ruby_walk *own, __u64 handle,
                                                    __u64 sequence)
{
    struct walk *walk = &own->script.walk;
    struct ruby_object object;
    const __u64 *body = own->body;
    if (!read_user(walk, &object, sizeof object, sequence) ||
        (object.flags & RUBY_KIND_MASK) != RUBY_SEQUENCE ||
        !read_user(walk, own->body, sizeof own->body, object.words[1]) ||
        (body[BODY_PATH] != own->path && !ruby_find_file(handle, body[BODY_PATH])))
        return 0;
    __u64 id = mix(mix(own->script.epoch, own->file_mark), body[BODY_LENGTH]);
    id = mix(mix(id, body[BODY_FIRST_LINE]), body[BODY_COLUMNS]);
    if (ruby_is_in_def(own))
        return mix(mix(id, ruby_method_mark(own)), body[BODY_LABEL]) | 1;
    if (!ruby_find_text(handle, body[BODY_LABEL]))
        return 0;
    script_mark_text(handle, own->text, own->text_length);
    return mix(id, own->script.mark) | 1;
}

/* How many line entries start at or before a position. The index has that count for each of the
 * first positions. The others are bits, in blocks that have the counts up to each of their words.
 */
static __always_inline __u64 ruby_count_lines(struct walk *walk, __u64 index, __u64 position)
{
    enum { COUNTED = 54, COUNTS_A_WORD = 9, COUNT_BITS = 7, BLOCKS_AT = 48 };
    enum { BLOCK_POSITIONS = 512, BLOCK_BYTES = 80, WORD_COUNT_BITS = 9 };
    if (position < COUNTED)
        return word_at(walk, index + position / COUNTS_A_WORD * 8) >>
                   position % COUNTS_A_WORD * COUNT_BITS &
               ((1U << COUNT_BITS) - 1);
    __u64 block = index + BLOCKS_AT + (position - COUNTED) / BLOCK_POSITIONS * BLOCK_BYTES;
    __u64 bit = (position - COUNTED) % BLOCK_POSITIONS;
    __u64 head[2];
    read_user(walk, head, sizeof head, block);
    __u64 before_word =
        bit < 64 ? 0 : head[1] >> (bit / 64 - 1) * WORD_COUNT_BITS & (BLOCK_POSITIONS - 1);
    __u64 bits = word_at(walk, block + sizeof head + bit / 64 * 8) << (63 - bit % 64);
    return (__u32)head[0] + before_word + (__u64)__builtin_popcountll(bits);
}

/* A frame has the address of the instruction that comes next. */
WALK_STEP int ruby_find_line(__u64 handle, __u64 next_instruction)
{
    enum { ENTRY_BYTES = 12 };
    struct ruby_walk *own = walk_at(handle);
    if (!own)
        return 0;
    const __u64 *lines = own->body + at_most(own->layout.body_lines / 8, RUBY_BODY_WORDS - 4);
    __u64 position = (next_instruction - own->body[BODY_INSTRUCTIONS]) / 8;
    __u64 entries = (__u32)lines[2];
    if (position > own->body[BODY_LENGTH] >> 32)
        return 0;
    __u64 count = entries > 1
                      ? ruby_count_lines(&own->script.walk, lines[3], position ? position - 1 : 0)
                      : entries;
    __s32 line = 0;
    if (count && count <= entries)
        read_user(&own->script.walk, &line, sizeof line, lines[0] + (count - 1) * ENTRY_BYTES);
    return line;
}

/* A method's serial number is never used again in its process, and its code stays where it is. So
 * the two tell a place, without the many reads that it takes to find its id and its line. */
static __always_inline int ruby_add_frame(struct ruby_walk *own, __u64 handle,
                                          const struct ruby_frame *frame, bool is_c_method)
{
    const struct walkers_state *state = state_of_walkers(&own->script.walk);
    bool is_entry = !is_c_method && own->environment.flags & RUBY_CALLED_FROM_C;
    own->is_evaluated = false;
    if ((!ruby_find_method(handle) && is_c_method) || !state)
        return FAILED;
    __u64 id = mix(own->script.epoch, ruby_method_mark(own)) | 1;
    __u64 key = mix(mix(mix(id, frame->sequence), frame->instruction), own->script.walk.tid);
    struct ruby_place *place = &own->places[key % RUBY_KNOWN_PLACES];
    bool is_known = !is_c_method && ruby_is_in_def(own) && !own->is_evaluated &&
                    place->check == mix(mix(key, place->id), place->line) &&
                    is_described(state, place->id);
    if (!is_c_method && !is_known) {
        place->id = ruby_identify_sequence(own, handle, frame->sequence);
        place->line = (__u32)ruby_find_line(handle, frame->instruction);
        place->check = mix(mix(key, place->id), place->line);
    }
    id = is_c_method ? id : place->id;
    if (!id)
        return FAILED;
    int outcome =
        is_known || is_described(state, id) ? DONE : ruby_describe_code(handle, id, is_c_method);
    add_frame(&own->script.walk,
              (struct runtime_frame){outcome == DONE ? id : 0, is_c_method ? 0 : (__s32)place->line,
                                     .is_entry = is_entry});
    return outcome == NO_ROOM ? NO_ROOM : GO_ON;
}

WALK_STEP int ruby_read_next_frame(__u64 handle)
{
    struct ruby_walk *own = walk_at(handle);
    struct ruby_frame frame;
    if (!own || own->frame >= own->last_frame)
        return own && own->frame == own->last_frame ? DONE : FAILED;
    struct walk *walk = &own->script.walk;
    if (walk->stack.count >= walk->most_frames ||
        !read_through(walk, &own->frames, &frame, sizeof frame, own->frame) ||
        !ruby_read_environment(handle, frame.environment))
        return FAILED;
    own->frame += own->layout.frame_bytes;
    __u64 flags = own->environment.flags;
    bool is_c_method = (flags & RUBY_FRAME_MASK) == RUBY_C_METHOD_FRAME && own->layout.symbols;
    if (!is_c_method && ((flags & RUBY_FRAME_MASK) == RUBY_DUMMY_FRAME || flags & RUBY_RUNS_C))
        return GO_ON;
    return ruby_add_frame(own, handle, &frame, is_c_method);
}

/* A context is one whose thread runs it. From 3.3 on, Ruby's threads can take turns on one of the
 * kernel's, which still has the last one's context while it is idle. */
WALK_STEP int ruby_try_context(__u64 handle, __u64 variable)
{
    enum { CARRIER_AT = 40, PTHREAD_AT = 16 };
    struct ruby_walk *own = walk_at(handle);
    struct {
        __u64 stack, stack_words, frame, others[3], thread;
    } context;
    if (!own)
        return false;
    struct walk *walk = &own->script.walk;
    __u64 address = word_at(walk, variable);
    if (!address || !read_user(walk, &context, sizeof context, address) || !context.stack ||
        word_at(walk, context.thread + own->layout.thread_context) != address)
        return false;
    own->thread = context.thread;
    own->stack = context.stack;
    own->frame = context.frame;
    own->last_frame = context.stack + 8 * context.stack_words - own->layout.frame_bytes;
    return own->layout.version < 303 ||
           is_this_thread(walk,
                          word_at(walk, word_at(walk, context.thread + CARRIER_AT) + PTHREAD_AT));
}

WALK_STEP int ruby_begin_walk(__u64 handle)
{
    struct ruby_walk *own = walk_at(handle);
    const struct walkers_state *state = own ? state_of_walkers(&own->script.walk) : NULL;
    if (!state)
        return FAILED;
    __builtin_memcpy(&own->layout, own->script.walk.program.layout, sizeof own->layout);
    own->script.epoch = mix(state->epoch, WALKER_RUBY);
    own->path = own->file = own->method_address = 0;
    window_close(&own->frames);
    window_close(&own->environments);
    __u64 first = thread_variable_at(&own->script.walk, &own->layout.context);
    for (__u64 i = 0; i < THREAD_VARIABLE_MOST_WORDS && i < own->layout.context.words; i++)
        if (ruby_try_context(handle, first + 8 * i))
            return GO_ON;
    return FAILED;
}

WALK_STEP int ruby_walk(__u64 handle)
{
    int progress = ruby_begin_walk(handle);
    for (int i = 0; i < RUNTIME_MOST_FRAMES + RUNTIME_MOST_FRAMES / 4 && progress == GO_ON; i++)
        progress = ruby_read_next_frame(handle);
    return progress;
}
