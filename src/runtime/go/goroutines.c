#include "runtime/go/goroutines.h"

#include <sys/socket.h>

#include "runtime/go/program.h"
#include "symbolize/dwarf/registers.h"

enum {
    MOST_GOROUTINES = 1 << 28,
    STACK_WORDS = 4096,
    SEARCHED_WORDS = 4096, /* in one look */
    MOST_TRIALS = 512,     /* likewise */
    FURTHEST_LIST = 1024 * 1024,
    ATTEMPTS = 2,
};

/* Words of the runtime's record of a goroutine. The last three move with the version. */
enum {
    G_LOW,
    G_HIGH,
    G_THREAD = 6,
    G_SP,
    G_PC,
    G_SELF,
    G_EARLY_TOP = 16,
    G_LATE_TOP,
    TOP_TO_STATUS = 2,
    TOP_TO_ID,
    G_WORDS = G_LATE_TOP + TOP_TO_ID + 1,
};

enum { RUNNABLE = 1, WAITING = 4, PREEMPTED = 9, LEAKED = 10, BEING_SCANNED = 0x1000 };

/* Of the look's state. */
enum { LIST_ADDRESS, SEARCHED_BYTES };

/* Has no padding: it is compared as bytes. */
struct goroutine {
    uint64_t high, thread, sp, pc, id, status;
    uint64_t top; /* the stack pointer of its outermost frame */
};

struct slice {
    uint64_t items, count, capacity;
};

/* False if there is none, or it has ended and lost its stack. */
static bool read_goroutine(const struct task_look *look, uint64_t address, struct goroutine *to)
{
    enum { TOP_MARGIN = 64 };
    uint64_t words[G_WORDS];
    if (!process_read_now(look->memory, address, words, sizeof words) || words[G_SELF] != address)
        return false;
    size_t top = words[G_HIGH] - words[G_LATE_TOP] <= TOP_MARGIN ? G_LATE_TOP : G_EARLY_TOP;
    *to = (struct goroutine){words[G_HIGH],
                             words[G_THREAD],
                             words[G_SP],
                             words[G_PC],
                             words[top + TOP_TO_ID],
                             (uint32_t)words[top + TOP_TO_STATUS] & ~(uint32_t)BEING_SCANNED,
                             words[top]};
    return words[G_LOW] < to->top && to->high - to->top <= TOP_MARGIN;
}

static bool may_be_list(struct slice list)
{
    return list.items > UINT16_MAX && list.items % 8 == 0 && list.count &&
           list.count <= list.capacity && list.capacity <= MOST_GOROUTINES;
}

/* The main goroutine is the first, and its id is 1. */
static bool is_list(const struct task_look *look, struct slice list)
{
    struct goroutine first;
    return may_be_list(list) &&
           read_goroutine(look, process_word(look->memory, list.items), &first) && first.id == 1;
}

/* A stripped program has no symbol for the list of all goroutines, so it is known by what it holds.
 * The linker puts small variables first. The garbage collector's copy of the list comes later. */
static void search_list(struct task_look *look)
{
    const struct go_program *program = look->program;
    uint64_t words[SEARCHED_WORDS];
    uint64_t all_bytes = MIN(program->variable_bytes, FURTHEST_LIST);
    uint64_t *searched = &look->state[SEARCHED_BYTES];
    if (*searched + sizeof(struct slice) > all_bytes)
        *searched = 0;
    uint64_t start = look->bias + program->variables + *searched;
    size_t count = MIN(all_bytes - *searched, sizeof words) / sizeof *words;
    size_t at = 0;
    if (!process_read_now(look->memory, start, words, count * sizeof *words))
        return;
    for (size_t trials = 0; at + 2 < count && trials < MOST_TRIALS; at++) {
        struct slice list = {words[at], words[at + 1], words[at + 2]};
        trials += may_be_list(list);
        if (is_list(look, list)) {
            look->state[LIST_ADDRESS] = start + at * sizeof *words;
            *searched = 0;
            return;
        }
    }
    *searched += at * sizeof *words;
}

static bool read_list(const struct task_look *look, struct slice *list)
{
    return process_read_now(look->memory, look->state[LIST_ADDRESS], list, sizeof *list) &&
           is_list(look, *list);
}

/* One goroutine on its way. */
struct reading {
    struct task_look *look;
    struct goroutine goroutine;
    struct parked_task task;
    bool has_own_code; /* beside the runtime's */
    size_t word_count;
    uint64_t stack[STACK_WORDS];
    size_t return_count;
    struct {
        uint64_t index, word;
    } returns[MOST_TASK_FRAMES];
};

static bool copy_stack(struct reading *reading)
{
    return process_read_now(reading->look->memory, reading->goroutine.sp, reading->stack,
                            reading->word_count * sizeof *reading->stack);
}

/* 0 beyond the copy. */
static uint64_t stack_word(const struct reading *reading, uint64_t address)
{
    uint64_t index = (address - reading->goroutine.sp) / sizeof *reading->stack;
    return index < reading->word_count ? reading->stack[index] : 0;
}

/* The package net marks the sockets that it has connected itself. */
static enum wait_kind kind_of_socket(const struct task_look *look, uint64_t socket)
{
    enum { FAMILY_AT = 56 };
    struct {
        uint64_t family, type;
        uint8_t is_connected;
    } head;
    bool is_socket =
        process_read_now(look->memory, socket + FAMILY_AT, &head, sizeof head) &&
        (head.family == AF_UNIX || head.family == AF_INET || head.family == AF_INET6) &&
        head.type >= SOCK_STREAM && head.type <= SOCK_SEQPACKET;
    return is_socket && !head.is_connected ? WAIT_REQUEST : WAIT_NETWORK;
}

/* Callers know better than what they call. `arguments` is where the function keeps its own. */
static enum wait_kind refine_kind(const struct reading *reading, enum go_role role,
                                  uint64_t arguments)
{
    enum wait_kind kind = reading->task.kind;
    if (kind == WAIT_RUNNABLE)
        return kind;
    switch (role) {
    case GO_LOCKS:
        return WAIT_LOCK;
    case GO_AWAITS:
        return WAIT_CONDITION;
    case GO_SLEEPS:
        return WAIT_SLEEP;
    case GO_POLLS:
        return WAIT_NETWORK;
    case GO_ACCEPTS:
        return kind == WAIT_NETWORK ? WAIT_REQUEST : kind;
    case GO_READS_SOCKET:
        return kind == WAIT_NETWORK ? kind_of_socket(reading->look, stack_word(reading, arguments))
                                    : kind;
    case GO_USES_FILE:
        return kind == WAIT_NETWORK ? WAIT_PIPE : kind;
    default:
        return kind;
    }
}

/* By the sizes of the frames. False unless they lead exactly to the top of the stack, or beyond
 * what there is room for. */
static bool walk_stack(struct reading *reading)
{
    enum { WORD = 8, SIGNAL_FRAME = 16 };
    bool has_link = architecture_native()->has_link_register;
    struct parked_task *task = &reading->task;
    uint64_t pc = reading->goroutine.pc;
    uint64_t sp = reading->goroutine.sp;
    for (bool is_interrupted = false; task->count < MOST_TASK_FRAMES;) {
        struct go_place place = go_program_place(reading->look->program, pc - reading->look->bias);
        bool is_exact = is_interrupted || place.is_entry;
        task->words[task->count] = pc + is_exact - !task->count;
        task->count++;
        reading->has_own_code |= !place.is_runtime;
        if (place.frame != GOLANG_CALLED) {
            task->is_whole = true;
            return place.frame == GOLANG_ROOT && sp == reading->goroutine.top;
        }
        /* With a link register, a function without a frame has saved no return address, unless a
         * signal has done so just below. */
        if (has_link && !place.frame_bytes && !is_interrupted)
            return false;
        uint64_t slot = !has_link           ? sp + place.frame_bytes
                        : place.frame_bytes ? sp
                                            : sp - SIGNAL_FRAME;
        is_interrupted = place.role == GO_INTERRUPTS;
        sp += place.frame_bytes + (!has_link ? WORD : is_interrupted ? SIGNAL_FRAME : 0);
        task->kind = refine_kind(reading, place.role, sp + (has_link ? WORD : 0));
        uint64_t index = (slot - reading->goroutine.sp) / WORD;
        if (sp > reading->goroutine.top || index >= reading->word_count)
            return sp <= reading->goroutine.top;
        pc = reading->stack[index];
        reading->returns[reading->return_count].index = index;
        reading->returns[reading->return_count++].word = pc;
    }
    return true;
}

/* It may even have run and come back to the same place, by way of other callers. */
static bool has_stayed(struct reading *reading, uint64_t address)
{
    struct goroutine after;
    if (!read_goroutine(reading->look, address, &after) ||
        memcmp(&after, &reading->goroutine, sizeof after) != 0 || !copy_stack(reading))
        return false;
    for (size_t i = 0; i < reading->return_count; i++)
        if (reading->stack[reading->returns[i].index] != reading->returns[i].word)
            return false;
    return true;
}

/* False if it is worth another attempt. */
static bool take_goroutine(struct reading *reading, uint64_t address, double weight)
{
    const struct goroutine *own = &reading->goroutine;
    if (!read_goroutine(reading->look, address, &reading->goroutine) || own->thread ||
        own->sp > own->top)
        return true;
    bool waits = own->status == WAITING || own->status == LEAKED;
    if (!waits && own->status != RUNNABLE && own->status != PREEMPTED)
        return true;
    reading->task.kind = waits ? WAIT_CONDITION : WAIT_RUNNABLE;
    reading->task.count = reading->return_count = 0;
    reading->task.is_whole = reading->has_own_code = false;
    reading->word_count = MIN((own->high - own->sp) / sizeof *reading->stack, STACK_WORDS);
    if (!copy_stack(reading) || !walk_stack(reading))
        return false;
    if (!reading->has_own_code)
        return true;
    if (!has_stayed(reading, address))
        return false;
    reading->look->take(reading->look, &reading->task, weight);
    return true;
}

void goroutines_look(struct task_look *look)
{
    struct slice list;
    if (!read_list(look, &list)) {
        search_list(look);
        if (!read_list(look, &list))
            return;
    }
    AUTO_FREE struct reading *reading = memory_resize(NULL, 1, sizeof *reading);
    reading->look = look;
    reading->task.is_named = false;
    struct task_choice choice = task_choice_among(look, list.count, MOST_TASKS_A_LOOK);
    uint64_t place;
    for (double weight; task_choice_next(&choice, &place, &weight);) {
        uint64_t address = process_word(look->memory, list.items + place * sizeof address);
        for (int attempt = 0; attempt < ATTEMPTS; attempt++)
            if (take_goroutine(reading, address, weight))
                break;
    }
}
