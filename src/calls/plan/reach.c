#include "calls/plan/reach.h"

#include "base/text.h"

enum { MOST_INSTRUCTIONS = 1 << 18, MOST_TABLE_ENTRIES = 4096, DEEPEST_CALLEE = 2 };

struct explorer {
    struct reach *reach;
    const struct code_file *file;
    uint64_t entry;
    int depth; /* of the callees that are explored to learn whether they return */
    ARRAY(uint64_t) certain, inferred; /* where to go on */
    ARRAY(uint64_t) data;              /* the addresses that its instructions take or read */
    bool is_inferring, jumps_by_register;
    bool has_unnamed_code; /* a call or a jump has led to where no symbol is, as in a stripped musl
                            */
};

static void explore(struct reach *reach, const struct code_file *file, uint64_t entry, int depth);

bool reach_is_entry(const struct code_file *file, uint64_t address)
{
    const struct symbol *symbol = symtab_find(&file->table, address);
    const char *name = code_text_name(file, address);
    return symbol && symbol->start == address && symbol->rank != RANK_LABEL &&
           (text_ends_with(name, "@plt") ||
            (!strstr(name, ".cold") && code_text_frame(file, address) != FRAME_BUILT));
}

static void go_to(struct explorer *explorer, uint64_t address)
{
    if (address != explorer->entry && reach_is_entry(explorer->file, address))
        ARRAY_PUSH(explorer->reach->tail_calls, address);
    else
        ARRAY_PUSH(explorer->certain, address);
}

/* x86's "0x10(%rip)", "$0x401000" and "0x402000(, %rax, 8)", and arm64's adr and literals. */
static void note_data(struct explorer *explorer, uint64_t address, const struct decoded *decoded)
{
    enum { LOWEST_FIXED_ADDRESS = 0x10000 };
    const char *relative = strstr(decoded->text, "(%rip)");
    const char *number = strstr(decoded->text, "0x");
    if (relative) {
        for (number = relative; !strchr(" *:", number[-1]);)
            number--;
        ARRAY_PUSH(explorer->data, address + decoded->size + (uint64_t)strtoll(number, NULL, 0));
    } else if (explorer->file->machine == EM_AARCH64) {
        if (number && !strchr(decoded->text, '[') &&
            (text_starts_with(decoded->text, "ldr") || text_starts_with(decoded->text, "adr ")))
            ARRAY_PUSH(explorer->data, strtoull(number, NULL, 0));
    } else if (number && explorer->file->is_fixed && !decoded->destination &&
               decoded->flow != FLOW_UNDECODED &&
               strtoull(number, NULL, 0) >= LOWEST_FIXED_ADDRESS) {
        ARRAY_PUSH(explorer->data, strtoull(number, NULL, 0));
    }
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_CALLEE
static bool is_seen_to_return(const struct explorer *explorer, uint64_t callee)
{
    CLEANUP(reach_free) struct reach reach = {0};
    bool returns = false;
    if (!callee || explorer->depth == DEEPEST_CALLEE ||
        (symtab_find(&explorer->file->table, callee) && !reach_is_entry(explorer->file, callee)))
        return false;
    explore(&reach, explorer->file, callee, explorer->depth + 1);
    ARRAY_EACH(each, reach.instructions)
        returns |= each->flow == FLOW_RETURN && reach_proves(&reach, each);
    return returns;
}

static bool never_returns(const char *name)
{
    char bare[32];
    text_copy_span(bare, sizeof bare, name, strcspn(name, "@"));
    return *bare &&
           text_list_has(
               "abort,exit,_exit,__assert_fail,__stack_chk_fail,longjmp,__cxa_throw,_Unwind_Resume",
               bare);
}

/* A call need not return, and data can follow one that does not. Unwind rules that are kept up to
 * date, as a compiler's are, vouch for what follows; those that only state the entry do not. */
// NOLINTNEXTLINE(misc-no-recursion)
static void go_past_call(struct explorer *explorer, uint64_t next, const struct decoded *decoded)
{
    const struct code_file *file = explorer->file;
    enum frame_state before = code_text_frame(file, next - 1);
    if (symtab_find(&file->table, next) != symtab_find(&file->table, next - 1) ||
        never_returns(code_text_name(file, decoded->destination)))
        return;
    if ((code_text_frame(file, next) != FRAME_UNDESCRIBED &&
         (before == FRAME_BUILT || decoded->flow != FLOW_CALL || file->is_go)) ||
        is_seen_to_return(explorer, decoded->destination))
        ARRAY_PUSH(explorer->inferred, next);
    else
        explorer->reach->gap =
            "it has no unwind rules that tell the code after its calls from data";
}

static bool has_mnemonic(const struct decoded *decoded, const char *names)
{
    char name[16];
    text_copy_span(name, sizeof name, decoded->text, strcspn(decoded->text, " "));
    return text_list_has(names, name);
}

/* Assembly can run on into the next function, through the padding between the two. */
static void go_onward(struct explorer *explorer, uint64_t next)
{
    const struct symtab *table = &explorer->file->table;
    struct decoded padding;
    if (symtab_find(table, next) || (explorer->has_unnamed_code && !symtab_find(table, next - 1)) ||
        (code_text_decode(explorer->file, next, &padding) && text_starts_with(padding.text, "nop")))
        go_to(explorer, next);
    else
        explorer->reach->has_misfit = true;
}

static void visit(struct explorer *explorer, uint64_t address) // NOLINT(misc-no-recursion)
{
    struct reach *reach = explorer->reach;
    struct decoded decoded;
    if (TABLE_FIND(reach->instructions, &address) != NO_ID)
        return;
    if (reach->instructions.count == MOST_INSTRUCTIONS ||
        !code_text_decode(explorer->file, address, &decoded) ||
        (decoded.flow == FLOW_UNDECODED && !decoded.is_vector)) {
        reach->has_misfit |= explorer->file->machine != EM_AARCH64;
        reach->gap = "the disassembler does not know one of its instructions";
        return;
    }
    uint64_t next = address + decoded.size;
    uint32_t id = TABLE_ADD(reach->instructions, &address);
    reach->instructions.items[id] = (struct reached){
        address, decoded.destination, decoded.size, decoded.flow, explorer->is_inferring, false};
    note_data(explorer, address, &decoded);
    if (decoded.flow == FLOW_JUMP && decoded.destination) {
        explorer->has_unnamed_code |= !symtab_find(&explorer->file->table, decoded.destination);
        go_to(explorer, decoded.destination);
    }
    explorer->jumps_by_register |= decoded.flow == FLOW_JUMP && !decoded.destination;
    if (decoded.flow == FLOW_CALL || has_mnemonic(&decoded, "syscall,int,svc"))
        go_past_call(explorer, next, &decoded);
    else if (decoded.is_conditional ||
             (decoded.flow != FLOW_JUMP && decoded.flow != FLOW_RETURN &&
              !has_mnemonic(&decoded, "ud0,ud1,ud2,ud2b,hlt,int3,brk,udf")))
        go_onward(explorer, next);
}

static void add_if_listed(struct explorer *explorer, const struct code *listing, uint64_t address)
{
    size_t index = code_find(listing, symtab_offset(&explorer->file->table, address));
    if (index != SIZE_MAX && listing->instructions.items[index].address == address &&
        TABLE_FIND(explorer->reach->instructions, &address) == NO_ID)
        ARRAY_PUSH(explorer->inferred, address);
}

/* An entry is an address, or a distance from the table. Where the table ends is not known, so an
 * entry counts only if the plain listing of the function has an instruction there too. */
static void read_jump_table(struct explorer *explorer, const struct code *listing, uint64_t table,
                            size_t entry_size)
{
    for (uint64_t at = table; at < table + MOST_TABLE_ENTRIES * entry_size; at += entry_size) {
        uint64_t entry = 0;
        size_t room;
        if (!code_text_read_data(explorer->file, at, &entry, entry_size))
            return;
        uint64_t target = entry_size == 4 ? table + (uint64_t)(int32_t)entry : entry;
        if (target == table || !code_text_at(explorer->file, target, &room))
            return;
        add_if_listed(explorer, listing, target);
    }
}

/* arm64's tables have many forms, but its instructions have one size: each block is taken. */
static void find_cases(struct explorer *explorer, const struct code *listing)
{
    const struct instruction *all = listing->instructions.items;
    if (explorer->file->machine != EM_AARCH64) {
        ARRAY_EACH(table, explorer->data) {
            read_jump_table(explorer, listing, *table, 4);
            read_jump_table(explorer, listing, *table, 8);
        }
        return;
    }
    for (size_t i = 1; i < listing->instructions.count; i++)
        if (!all[i].follows_previous && all[i].flow != FLOW_UNDECODED)
            add_if_listed(explorer, listing, all[i].address);
}

static void follow_all(struct explorer *explorer) // NOLINT(misc-no-recursion)
{
    while (explorer->certain.count || explorer->inferred.count) {
        explorer->is_inferring |= !explorer->certain.count;
        visit(explorer, explorer->certain.count
                            ? explorer->certain.items[--explorer->certain.count]
                            : explorer->inferred.items[--explorer->inferred.count]);
    }
}

static struct reached *find(const struct reach *reach, uint64_t address)
{
    uint32_t id = TABLE_FIND(reach->instructions, &address);
    return id == NO_ID ? NULL : &reach->instructions.items[id];
}

/* The C library jumps over a lock prefix while it has one thread. Any other overlap, an
 * instruction that is also read as data, or a return that the unwind rules do not expect shows that
 * something has been misread. */
static void find_misfits(struct explorer *explorer)
{
    enum { LONGEST_INSTRUCTION = 15, LOCK = 0xf0 };
    struct reach *reach = explorer->reach;
    size_t room;
    ARRAY_EACH(outer, reach->instructions) {
        /* Arm's compilers have not always given rules for an epilogue. */
        reach->has_misfit |= outer->flow == FLOW_RETURN && outer->is_inferred &&
                             explorer->file->machine != EM_AARCH64 &&
                             code_text_frame(explorer->file, outer->key) == FRAME_BUILT;
        for (uint64_t into = 1; into < outer->size; into++) {
            struct reached *inner = find(reach, outer->key + into);
            if (!inner)
                continue;
            inner->is_inside = true;
            reach->has_misfit |=
                into > 1 || *code_text_at(explorer->file, outer->key, &room) != LOCK;
        }
    }
    bool takes_cases = explorer->file->machine == EM_AARCH64 && explorer->jumps_by_register;
    ARRAY_EACH(address, explorer->data) {
        for (uint64_t into = 0; !takes_cases && into < LONGEST_INSTRUCTION; into++) {
            const struct reached *read = find(reach, *address - into);
            reach->has_misfit |= read && into < read->size && (into || read->is_inferred);
        }
    }
    if (reach->has_misfit && !reach->gap)
        reach->gap = "its code cannot be told from data with certainty";
}

// NOLINTNEXTLINE(misc-no-recursion)
static void explore(struct reach *reach, const struct code_file *file, uint64_t entry, int depth)
{
    CLEANUP(code_free) struct code listing = {0};
    struct explorer explorer = {reach, file, entry, .depth = depth,
                                .has_unnamed_code = !symtab_find(&file->table, entry)};
    ARRAY_PUSH(explorer.certain, entry);
    follow_all(&explorer);
    bool has_cases = explorer.jumps_by_register && !depth &&
                     code_text_frame(file, entry) != FRAME_UNDESCRIBED &&
                     code_text_list(file, entry, &listing);
    for (size_t known = 0; has_cases && known < reach->instructions.count;) {
        known = reach->instructions.count;
        find_cases(&explorer, &listing);
        follow_all(&explorer);
    }
    find_misfits(&explorer);
    ARRAY_FREE(explorer.certain);
    ARRAY_FREE(explorer.inferred);
    ARRAY_FREE(explorer.data);
}

void reach_explore(struct reach *reach, const struct code_file *file, uint64_t entry)
{
    explore(reach, file, entry, 0);
}

bool reach_proves(const struct reach *reach, const struct reached *instruction)
{
    return !instruction->is_inside && !(instruction->is_inferred && reach->has_misfit);
}

void reach_free(struct reach *reach)
{
    TABLE_FREE(reach->instructions);
    ARRAY_FREE(reach->tail_calls);
}
