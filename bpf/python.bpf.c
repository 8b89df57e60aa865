/* Reads a Python thread's frames at the moment of a sample. Names and line tables are copied here
 * too, when a code object is first met, as it may be freed long before the collector looks. Nothing
 * that is read is trusted. */
#include "bpf/kernel.h"

#include "bpf/python_record.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct perf_event_attr___python {
    __u64 sample_type;
};

struct perf_event___python {
    struct perf_event_attr___python attr;
};
#pragma clang attribute pop

enum { SAMPLE_HAS_CALLCHAIN = 1 << 5 };
enum { CODE_SETS = 32768, THREAD_SLOTS = 8192 };
/* A thread's handle is its thread pointer on x86, and lies a little below that on Arm. */
enum { LARGEST_HANDLE_GAP = 4096 };
/* From this owner on, a frame is only the mark of an entry from C. */
enum { OWNED_BY_C = 3 };
enum progress { FAILED, GO_ON, DONE, NO_ROOM };

const volatile __u32 pid_namespace = 0; /* 0 for the root one */
const volatile __u64 waking_bytes = 0;

/* The loader sets these. Ids change with the epoch, so that all code is described again. */
__u64 epoch;
bool tracepoints_have_stacks;

__u64 lost;   /* stacks that found no room */
bool gave_up; /* on a thread among too many */
/* Both are only caches, so CPUs may overwrite each other's entries. */
__u64 described[CODE_SETS][2];
__u64 thread_states[THREAD_SLOTS];

struct {
    __uint(type, MAP_HASH);
    __uint(max_entries, PYTHON_MOST_PROGRAMS);
    __type(key, struct python_program_key);
    __type(value, struct python_program);
} programs SEC(".maps");

struct {
    __uint(type, MAP_RING);
} records SEC(".maps");

/* The start of a str, from its type on. */
struct text_head {
    __u64 type, length, hash;
    __u32 state;
};

struct scratch {
    struct python_layout layout;
    __u64 thread_pointer, interpreter, thread, frame;
    __u64 file, file_type, file_mark; /* of the last frame */
    __u64 frame_words[PYTHON_OBJECT_BYTES / 8], code_words[PYTHON_OBJECT_BYTES / 8];
    struct python_stack stack;
    struct python_code code;
};

/* The kernel runs one tracing program at a time on a CPU. */
struct {
    __uint(type, MAP_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline struct scratch *own_scratch(void)
{
    return bpf_map_lookup_elem(&scratches, &(__u32){0});
}

static __always_inline bool read_user(void *to, __u32 size, __u64 address)
{
    return bpf_probe_read_user(to, size, (const void *)address) == 0;
}

/* 0 if it cannot be read. */
static __always_inline __u64 word_at(__u64 address)
{
    __u64 word;
    read_user(&word, sizeof word, address);
    return word;
}

/* From the byte at an offset to the end of its word. */
static __always_inline __u64 field(const __u64 *words, __u16 offset)
{
    return words[offset / 8 % (PYTHON_OBJECT_BYTES / 8)] >> offset % 8 * 8;
}

/* 0 unless the state is the sampled thread's, and runs Python code. */
static __always_inline __u64 frame_of(const struct scratch *own, __u64 thread)
{
    if (own->thread_pointer - word_at(thread + own->layout.thread_handle) >= LARGEST_HANDLE_GAP)
        return 0;
    __u64 frame = word_at(thread + own->layout.thread_frame);
    bool is_indirect = own->layout.minor == 11 || own->layout.minor == 12;
    return is_indirect ? word_at(frame + own->layout.c_frame_frame) : frame;
}

/* This and the next two are global, so that the verifier checks each once and not in every turn. */
__noinline int try_next_thread(void)
{
    struct scratch *own = own_scratch();
    if (!own || (!own->thread && !own->interpreter))
        return FAILED;
    if (own->thread) {
        own->thread = word_at(own->thread + own->layout.thread_next);
    } else {
        own->thread = word_at(own->interpreter + own->layout.interpreter_thread);
        own->interpreter = word_at(own->interpreter + own->layout.interpreter_next);
    }
    own->frame = own->thread ? frame_of(own, own->thread) : 0;
    return own->frame ? DONE : GO_ON;
}

static __always_inline __u32 text_width(const struct scratch *own, const struct text_head *head)
{
    enum { KIND_MASK = 7, COMPACT = 8 };
    __u32 state = head->state >> own->layout.text_kind_shift;
    __u32 width = state & KIND_MASK;
    return state & COMPACT && (width == 1 || width == 2 || width == 4) ? width : 0;
}

static __always_inline bool copy_text(const struct scratch *own, __u64 text, __u8 *to, __u32 room,
                                      struct python_text *size)
{
    enum { ASCII = 16 };
    struct text_head head;
    if (!read_user(&head, sizeof head, text + own->layout.object_type))
        return false;
    bool is_ascii = head.state >> own->layout.text_kind_shift & ASCII;
    __u32 width = text_width(own, &head);
    __u32 bytes = at_most(head.length * width, room);
    *size = (struct python_text){(__u16)bytes, (__u16)width};
    return width && read_user(to, bytes,
                              text + (is_ascii ? own->layout.text_ascii : own->layout.text_other));
}

static __always_inline bool send(void *record, __u64 size)
{
    bool wakes = bpf_ringbuf_query(&records, RING_FILLED_BYTES) > waking_bytes;
    return bpf_ringbuf_output(&records, record, size, wakes ? RING_WAKING : RING_QUIETLY) == 0;
}

/* Of the object in `code_words`. */
__noinline int describe_code(__u64 id)
{
    struct scratch *own = own_scratch();
    if (!own)
        return FAILED;
    const struct python_layout *layout = &own->layout;
    struct python_code *code = &own->code;
    if (!copy_text(own, field(own->code_words, layout->code_qualified_name), code->name,
                   sizeof code->name, &code->name_size) ||
        !copy_text(own, own->file, code->file, sizeof code->file, &code->file_size))
        return FAILED;
    __u64 lines = field(own->code_words, layout->code_lines) + layout->object_type;
    __u32 bytes = at_most(word_at(lines + 8), sizeof code->lines);
    code->kind = PYTHON_CODE;
    code->minor = layout->minor;
    code->id = id;
    code->first_line = (__s32)field(own->code_words, layout->code_first_line);
    code->line_bytes = read_user(code->lines, bytes, lines + 24) ? bytes : 0;
    if (!send(code, __builtin_offsetof(struct python_code, lines) + bytes))
        return NO_ROOM;
    __u64 *set = described[id / 2 % CODE_SETS];
    set[1] = set[0];
    set[0] = id;
    return DONE;
}

/* A freed object's address is soon used again, and so are those of its strings. So the id also has
 * the hash of its name, and the end of its file's. 0 if this is no code object. */
static __always_inline __u64 identify_code(struct scratch *own, __u64 address)
{
    const struct python_layout *layout = &own->layout;
    struct text_head head;
    if (!read_user(own->code_words, at_most(layout->code_bytes, sizeof own->code_words), address))
        return 0;
    __u64 file = field(own->code_words, layout->code_file);
    if (file != own->file) {
        __u64 end[2];
        read_user(&head, sizeof head, file + layout->object_type);
        read_user(end, sizeof end, file + layout->text_ascii + head.length - sizeof end);
        own->file = file;
        own->file_type = text_width(own, &head) ? head.type : 0;
        /* Before a short text, the state has bits that nobody sets. */
        own->file_mark = mix(mix(mix(file, head.length), head.length < 16 ? 0 : end[0]), end[1]);
    }
    read_user(&head, sizeof head, field(own->code_words, layout->code_name) + layout->object_type);
    if (!head.type || head.type != own->file_type)
        return 0;
    __u64 id = mix(mix(mix(epoch, address), own->file_mark), head.hash);
    id = mix(id, field(own->code_words, layout->code_qualified_name));
    id = mix(id, field(own->code_words, layout->code_lines));
    return mix(id, (__u32)field(own->code_words, layout->code_first_line)) | 1;
}

static __always_inline __s32 instruction_offset(const struct scratch *own, __u64 code)
{
    const struct python_layout *layout = &own->layout;
    __u64 instruction = field(own->frame_words, layout->frame_instruction);
    if (layout->minor <= 10)
        return (__s32)instruction * (layout->minor == 10 ? 2 : 1);
    __u64 copy = layout->frame_copy ? (__u32)field(own->frame_words, layout->frame_copy) : 0;
    __u64 start = copy ? word_at(field(own->code_words, layout->code_copies) + 8 + 8 * copy)
                       : code + layout->code_start;
    return (__s32)(instruction - start);
}

__noinline int read_next_frame(void)
{
    struct scratch *own = own_scratch();
    if (!own || !read_user(own->frame_words,
                           at_most(own->layout.frame_bytes, sizeof own->frame_words), own->frame))
        return FAILED;
    const struct python_layout *layout = &own->layout;
    struct python_stack *stack = &own->stack;
    __u8 entry = (__u8)field(own->frame_words, layout->frame_entry);
    own->frame = field(own->frame_words, layout->frame_previous);
    if (layout->minor >= 12 && entry >= OWNED_BY_C) {
        stack->frames[(stack->count - 1U) % PYTHON_MOST_FRAMES].is_entry = true;
        return own->frame ? GO_ON : DONE;
    }
    __u64 code = field(own->frame_words, layout->frame_code) & ~7ULL; /* 3.14 tags it */
    __u64 id = identify_code(own, code);
    if (!id)
        return FAILED;
    const __u64 *set = described[id / 2 % CODE_SETS];
    int outcome = set[0] == id || set[1] == id ? DONE : describe_code(id);
    if (outcome == NO_ROOM)
        return NO_ROOM;
    stack->frames[stack->count++ % PYTHON_MOST_FRAMES] =
        (struct python_frame){outcome == DONE ? id : 0, instruction_offset(own, code),
                              layout->minor <= 10 || (layout->minor == 11 && entry)};
    return own->frame ? GO_ON : DONE;
}

static __always_inline const struct python_program *program_of(struct task_struct *task)
{
    struct mm_struct *mm = BPF_CORE_READ(task, mm);
    struct python_program_key key = {BPF_CORE_READ(mm, start_code), BPF_CORE_READ(mm, end_code),
                                     BPF_CORE_READ(mm, start_stack)};
    return bpf_map_lookup_elem(&programs, &key);
}

/* A thread that has let go of the interpreter's lock still has its frames. */
static __always_inline bool find_first_frame(struct scratch *own, __u64 runtime, __u32 tid)
{
    __u64 *known = &thread_states[tid % THREAD_SLOTS];
    own->frame = frame_of(own, *known);
    if (own->frame)
        return true;
    own->thread = 0;
    own->interpreter = word_at(runtime + own->layout.runtime_interpreter);
    int progress = GO_ON;
    for (int i = 0; i < PYTHON_MOST_THREADS && progress == GO_ON; i++)
        progress = try_next_thread();
    *known = own->thread;
    if (progress == GO_ON)
        gave_up = true;
    return progress == DONE;
}

static __always_inline void take_stack(struct task_struct *task,
                                       const struct python_program *program, bool whole)
{
    struct scratch *own = own_scratch();
    if (!own)
        return;
    struct python_stack *stack = &own->stack;
    __u32 tid = (__u32)bpf_get_current_pid_tgid();
    stack->begin_ns = bpf_ktime_get_ns();
    stack->count = 0;
    own->layout = program->layout;
    own->thread_pointer = thread_pointer_of(task);
    own->file = own->file_type = 0;
    if (!find_first_frame(own, program->runtime, tid))
        return;
    int progress = GO_ON;
    for (int i = 0; i < 2 * PYTHON_MOST_FRAMES && progress == GO_ON; i++) {
        if (stack->count >= (whole ? PYTHON_MOST_FRAMES : 1))
            break;
        progress = read_next_frame();
    }
    stack->kind = PYTHON_STACK;
    stack->tid = pid_namespace ? id_in_namespace(task, pid_namespace) : tid;
    stack->bias = program->bias;
    stack->interpreter = program->interpreter;
    stack->is_whole = progress == DONE;
    stack->is_only_leaf = !whole;
    stack->end_ns = bpf_ktime_get_ns();
    __u64 count = at_most(stack->count, PYTHON_MOST_FRAMES);
    if (!count)
        thread_states[tid % THREAD_SLOTS] = 0;
    if (progress == NO_ROOM ||
        (count && !send(stack, __builtin_offsetof(struct python_stack, frames) +
                                   count * sizeof *stack->frames)))
        __sync_fetch_and_add(&lost, 1);
}

/* Both return 1, which lets the sample go on into its ring. */
SEC("perf_event")
int on_sample(const struct bpf_perf_event_data_kern *context)
{
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    const struct python_program *program = program_of(task);
    if (program) {
        struct perf_event___python *event = (void *)BPF_CORE_READ(context, event);
        take_stack(task, program, BPF_CORE_READ(event, attr.sample_type) & SAMPLE_HAS_CALLCHAIN);
    }
    return 1;
}

SEC("tracepoint")
int on_tracepoint(const void *context __attribute__((unused)))
{
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    const struct python_program *program = program_of(task);
    if (program)
        take_stack(task, program, tracepoints_have_stacks);
    return 1;
}
