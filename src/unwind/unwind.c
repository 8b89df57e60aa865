#include "unwind/unwind.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/index.h"
#include "symbolize/dwarf/step.h"

/* A frame takes up to two words, and the end one. */
enum { ROOM_KEPT = 3, MOST_KERNEL_WORDS = UNWIND_MOST_WORDS / 2 };

struct walk {
    struct unwinder *unwinder;
    const struct sample_origin *origin;
    enum unwind_haste haste;
    struct thread_state state;
    size_t count;
    /* The kernel's own walk along the frame pointers, from after the IP. */
    const uint64_t *returns;
    size_t return_count;
    uint64_t first_frame_pointer;
    uint64_t interrupted_pc; /* where that walk starts; 0 if there is none */
};

static void add_word(struct walk *walk, uint64_t word)
{
    walk->unwinder->words[walk->count++] = word;
}

static void keep_kernel_part(struct walk *walk, const struct sample *sample)
{
    size_t user = 0;
    while (user < sample->chain_length && sample->chain[user] != (uint64_t)PERF_CONTEXT_USER)
        user++;
    walk->count = MIN(user, MOST_KERNEL_WORDS);
    array_copy(walk->unwinder->words, sample->chain, walk->count * sizeof *sample->chain);
    if (user + 1 < sample->chain_length)
        walk->interrupted_pc = sample->chain[user + 1];
    if (user + 2 < sample->chain_length) {
        walk->returns = sample->chain + user + 2;
        walk->return_count = sample->chain_length - user - 2;
    }
}

/* Where code keeps frame pointers, the kernel has followed them beyond our copy. */
static uint64_t go_on_from_kernel_walk(struct walk *walk)
{
    uint64_t wanted = walk->state.registers[walk->unwinder->architecture->frame_pointer];
    uint64_t record = walk->first_frame_pointer;
    size_t index = 0;
    while (index < walk->return_count && record != wanted &&
           thread_state_read(&walk->state, record, &record))
        index++;
    if (record != wanted || index == walk->return_count)
        return CHAIN_CUT;
    for (; index < walk->return_count && walk->count + ROOM_KEPT < UNWIND_MOST_WORDS; index++)
        add_word(walk, walk->returns[index]);
    return CHAIN_UNPROVEN;
}

static bool translate(const struct walk *walk, uint64_t address, struct frame *frame)
{
    return task_history_translate(walk->unwinder->history, walk->origin, PERF_RECORD_MISC_USER,
                                  address, frame);
}

/* Code that is in no file has to be believed. */
static bool follows_call(const struct walk *walk, uint64_t pc)
{
    struct frame frame;
    struct frame_table *table = translate(walk, pc, &frame) ? rule_cache_table(frame.module) : NULL;
    return !table || frame_table_follows_call(table, frame.offset);
}

/* With -X perf, Python 3.12 calls each function through a stub that pushes one word and keeps no
 * frame pointer. Its caller is the interpreter again. */
static bool is_python_stub(const struct walk *walk, const struct module *module,
                           const struct module *callee)
{
    const struct architecture *architecture = walk->unwinder->architecture;
    const struct thread_state *state = &walk->state;
    uint64_t top = state->registers[architecture->stack_pointer];
    uint64_t pc;
    struct frame caller;
    return module->identity.kind == MODULE_JIT && !architecture->has_link_register && callee &&
           strstr(callee->name, "python") && state->registers[architecture->frame_pointer] != top &&
           thread_state_read(state, top + 8, &pc) && translate(walk, pc, &caller) &&
           caller.module == callee;
}

static void forget_freed_rules(struct unwinder *unwinder)
{
    if (unwinder->recent_epoch != rule_cache_epoch(unwinder->rules))
        memset(unwinder->recent, 0, UNWIND_RECENT_COUNT * sizeof *unwinder->recent);
    unwinder->recent_epoch = rule_cache_epoch(unwinder->rules);
}

/* NULL for `*module` outside executable memory, and for the rule while it is being read. */
static const struct rule *find_rule(const struct walk *walk, uint64_t address, bool after_call,
                                    const struct module **module)
{
    struct unwinder *unwinder = walk->unwinder;
    uint32_t version = walk->origin->user_version;
    struct recent_rule *recent =
        &unwinder->recent[hash_mix(address, version) % UNWIND_RECENT_COUNT];
    struct frame frame;
    *module = recent->module;
    if (recent->address == address && recent->version == version &&
        recent->after_call == after_call)
        return &recent->rule;
    bool mapped = translate(walk, address - after_call, &frame);
    frame.offset += after_call;
    *module = mapped ? frame.module : NULL;
    const struct rule *rule =
        mapped ? rule_cache_find(unwinder->rules, frame, after_call, walk->origin->pid,
                                 walk->haste == UNWIND_PATIENT)
               : NULL;
    forget_freed_rules(unwinder);
    if (rule)
        *recent = (struct recent_rule){address, version, after_call, frame.module, *rule};
    return rule;
}

/* Whether the return address that a rule has just led to is one for certain. Assembly often states
 * the rule of its first instruction and no other. */
static bool is_certain(const struct rule *rule, bool interrupted)
{
    return (rule->kind == RULE_OFFSETS || rule->kind == RULE_EXPRESSIONS) && !rule->is_doubted &&
           !rule->signal && (!interrupted || rule->cfa_offset > 8);
}

/* The kernel's copy ends at a page that was never touched, as in a large array of which a function
 * uses little. Once it has been read, the shared page of zeros is there, and later copies go on. */
static void fill_hole(const struct walk *walk, const struct rule *rule)
{
    enum { PAGE_BYTES = 4096, LARGEST_COPY = 65536 };
    const struct thread_state *state = &walk->state;
    uint64_t hole = state->stack_start + state->stack_size;
    uint64_t end = state->registers[rule->cfa_register] + (uint64_t)rule->cfa_offset;
    uint64_t hash = hash_mix(hole, (uint32_t)walk->origin->pid);
    uint64_t *filled = &walk->unwinder->filled_holes[hash % UNWIND_HOLE_COUNT];
    if (walk->unwinder->sources.recorded || rule->kind != RULE_OFFSETS || hole % PAGE_BYTES ||
        end - state->stack_start > LARGEST_COPY || end < hole + PAGE_BYTES || *filled == hash)
        return;
    *filled = hash;
    AUTO_CLOSE int memory = procfs_open(walk->origin->tid, "mem", O_RDONLY);
    for (char byte; hole < end && pread(memory, &byte, 1, (off_t)hole) == 1;)
        hole += PAGE_BYTES;
}

/* Returns the mark that ends the chain, or 0 to give up. */
static uint64_t walk_to_the_root(struct walk *walk)
{
    struct unwinder *unwinder = walk->unwinder;
    const struct architecture *architecture = unwinder->architecture;
    struct thread_state *state = &walk->state;
    const struct rule python_stub = {.kind = RULE_OFFSETS,
                                     .cfa_register = architecture->stack_pointer,
                                     .cfa_offset = 16,
                                     .saved_count = 1,
                                     .saved = {{architecture->return_address, -8}}};
    const struct module *callee = NULL;
    bool doubted = false;
    struct crossings *crossings = &unwinder->crossings;
    crossings->count = 0;
    for (bool interrupted = true; walk->count + ROOM_KEPT < UNWIND_MOST_WORDS;) {
        const struct module *module;
        uint64_t pc = state->pc & architecture->code_mask;
        uint64_t before = state->registers[architecture->stack_pointer];
        const struct rule *rule = find_rule(walk, pc, !interrupted, &module);
        if (!module || (doubted && rule && !rule->signal && !follows_call(walk, pc)))
            return CHAIN_CUT;
        if (is_python_stub(walk, module, callee))
            rule = &python_stub;
        if (module != callee && crossings->count < COUNT_OF(crossings->items))
            crossings->items[crossings->count++] =
                (struct crossing){pc, before, state->registers[architecture->frame_pointer],
                                  module->identity.kind == MODULE_JIT};
        callee = module;
        /* Signal handlers and coroutines return to the start of code that never called them. */
        if (interrupted || (rule && (rule->signal || rule->kind == RULE_PLANTED)))
            add_word(walk, PERF_CONTEXT_USER);
        add_word(walk, pc);
        if (!rule)
            return walk->haste == UNWIND_AT_ONCE ? CHAIN_CUT : 0;
        switch (step_to_caller(rule, architecture, interrupted, state)) {
        case STEP_TAKEN:
            break;
        case STEP_AT_ROOT:
            return CHAIN_WHOLE;
        case STEP_AT_ZERO: /* a file's own roots are known by their rules */
            return rule_cache_table(module) ? CHAIN_CUT : CHAIN_UNPROVEN;
        case STEP_BEYOND_COPY:
            return go_on_from_kernel_walk(walk);
        case STEP_FAILED:
            fill_hole(walk, rule);
            return CHAIN_CUT;
        }
        if (!interrupted && !rule->signal && rule->kind != RULE_FRAME_POINTER &&
            state->registers[architecture->stack_pointer] <= before)
            return CHAIN_CUT;
        if (!state->pc && is_certain(rule, interrupted))
            return CHAIN_WHOLE;
        interrupted = rule->signal;
        doubted = rule->is_doubted;
    }
    return CHAIN_CUT;
}

/* With a precise address, the kernel puts it among the registers of the later interrupt, unless the
 * CPU has saved the others too. Those then differ from what the kernel's own walk started with. */
static bool may_have_later_registers(const struct walk *walk, const struct sample *sample)
{
    uint64_t first_return;
    return sample->precise && walk->interrupted_pc && walk->interrupted_pc != walk->state.pc &&
           !(walk->return_count &&
             thread_state_read(&walk->state, walk->first_frame_pointer + 8, &first_return) &&
             first_return != walk->returns[0]);
}

/* From the interrupt's address; but from the precise one if only that leads to the root. */
static uint64_t walk_from_either(struct walk *walk)
{
    const struct walk precise = *walk;
    struct walk later = *walk;
    later.state.pc = walk->interrupted_pc;
    *walk = later;
    uint64_t end = walk_to_the_root(walk);
    if (end != CHAIN_CUT)
        return end;
    *walk = precise;
    end = walk_to_the_root(walk);
    if (end != CHAIN_CUT)
        return end;
    *walk = later;
    return walk_to_the_root(walk);
}

bool unwind_sample(struct unwinder *unwinder, const struct sample_origin *origin,
                   enum unwind_haste haste, struct sample *sample)
{
    struct walk walk = {.unwinder = unwinder, .origin = origin, .haste = haste};
    if (!unwinder->architecture || !thread_state_load(&walk.state, unwinder->architecture,
                                                      sample->register_mask, sample->registers))
        return true;
    if (!unwinder->rules) {
        unwinder->rules = rule_cache_create(&unwinder->sources, unwinder->architecture);
        unwinder->recent = memory_zeroed(UNWIND_RECENT_COUNT, sizeof *unwinder->recent);
    }
    forget_freed_rules(unwinder);
    walk.state.stack = sample->stack;
    walk.state.stack_size = sample->stack_size;
    walk.first_frame_pointer = walk.state.registers[unwinder->architecture->frame_pointer];
    keep_kernel_part(&walk, sample);
    uint64_t end =
        may_have_later_registers(&walk, sample) ? walk_from_either(&walk) : walk_to_the_root(&walk);
    if (!end)
        return false;
    add_word(&walk, end);
    sample->chain = unwinder->words;
    sample->chain_length = walk.count;
    sample->registers = NULL;
    return true;
}

void unwinder_free(struct unwinder *unwinder)
{
    rule_cache_destroy(unwinder->rules);
    free(unwinder->recent);
}
