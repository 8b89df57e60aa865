#include "calls/probe_plan.h"

#include <errno.h>

#include "base/text.h"
#include "calls/function_search.h"
#include "symbolize/elf/golang.h"

enum { MOST_FOLLOWED = 16, MOST_POINTS = 64, MOST_EXAMINED = 64 };

#ifdef __x86_64__
enum { IS_X86 = 1 };
#else
enum { IS_X86 = 0 };
#endif

struct place {
    struct code_file *file;
    uint64_t start;
};

struct planner {
    struct code_files *files;
    struct probe_plan *plan;
    struct place followed[MOST_FOLLOWED]; /* the function, and those that it ends by jumping to */
    size_t followed_count, examined;
};

static bool read_code(const struct planner *planner, struct place place, struct code *code,
                      struct error *error)
{
    const struct code_file *file = place.file;
    return code_read(&planner->files->sources, file->module, file->pid, &file->table,
                     symtab_offset(&file->table, place.start), code, error);
}

static bool is_stepped(const struct instruction *instruction)
{
    if (IS_X86)
        return !instruction->destination && !text_starts_with(instruction->text, "pushq   %");
    return instruction->flow == FLOW_ONWARD || instruction->flow == FLOW_UNDECODED;
}

static void add_point(struct planner *planner, enum probe_role role, struct place place,
                      const struct instruction *instruction)
{
    ARRAY_PUSH(planner->plan->points,
               (struct probe_point){role, place.file, instruction->offset,
                                    role != PROBE_AFTER_RETURN && is_stepped(instruction)});
}

/* A probe in the middle of an instruction would corrupt it. On x86 that takes no more than one
 * instruction that the disassembler lacks, or data among the code. */
static bool is_surely_decoded(struct place place, const struct code *code)
{
    const struct symbol *symbol = symtab_find(&place.file->table, place.start);
    ARRAY_EACH(each, code->instructions) {
        size_t target =
            each->target ? code_find(code, each->target - each->address + each->offset) : SIZE_MAX;
        if ((IS_X86 && each->flow == FLOW_UNDECODED) ||
            (target != SIZE_MAX && code->instructions.items[target].address != each->target))
            return false;
    }
    return symbol && !symbol->open_ended;
}

/* Whether it might read its return address, or switch stacks. */
static bool meddles_with_stack(const char *text)
{
    bool moves_by_constant =
        strstr(text, " $") && (text_starts_with(text, "add") || text_starts_with(text, "sub") ||
                               text_starts_with(text, "and"));
    if (moves_by_constant || text_equal(text, "movq    %rsp, %rbp"))
        return false;
    for (const char *at = text; (at = strstr(at, "%rsp")); at++)
        if (at[-1] != '(' || strchr(" *", at[-2]))
            return true;
    return strstr(text, " 8(%rbp)") || text_starts_with(text, "sys") ||
           text_starts_with(text, "int ");
}

/* Whether it and all that it calls only compute: no library, no system call, no recursion. */
static bool only_computes(struct planner *planner, struct place place) // NOLINT(misc-no-recursion)
{
    CLEANUP(code_free) struct code code = {0};
    const struct symbol *symbol = symtab_find(&place.file->table, place.start);
    if (symbol && text_starts_with(symtab_name(&place.file->table, symbol), "__stack_chk_fail"))
        return true;
    if (!symbol || symbol->start != place.start || ++planner->examined > MOST_EXAMINED ||
        !read_code(planner, place, &code, &(struct error){0}) || !is_surely_decoded(place, &code))
        return false;
    ARRAY_EACH(each, code.instructions) {
        bool leaves = (each->flow == FLOW_JUMP && !each->target) || each->flow == FLOW_CALL;
        if (meddles_with_stack(each->text) ||
            (leaves && !only_computes(planner, (struct place){place.file, each->destination})))
            return false;
    }
    return true;
}

/* x86 steps over a probed return, which can cost ten times the kernel's own return probe. But that
 * one swaps the return address, which breaks all that walks or moves a stack: Go, exceptions and
 * coroutines. And Linux 6.11 to 6.13 do it by a system call that a container's filter kills. */
static bool may_swap_return_address(struct planner *planner, struct place place)
{
    return IS_X86 && !planner->plan->is_go &&
           (!procfs_kernel_is_from("6.11") || procfs_kernel_is_from("6.14")) &&
           !elf_find_section(place.file->object->elf, ".gcc_except_table", &(GElf_Shdr){0}) &&
           only_computes(planner, place);
}

static void follow(struct planner *planner, struct code_file *file, uint64_t address)
{
    const struct symbol *symbol = symtab_find(&file->table, address);
    const char *name = symbol ? symtab_name(&file->table, symbol) : "";
    struct place place = {symbol ? file : NULL, symbol ? symbol->start : 0};
    if (text_ends_with(name, "@plt")) {
        char bare[512];
        text_copy_span(bare, sizeof bare, name, strlen(name) - strlen("@plt"));
        struct found_function bound = function_search_exported(planner->files, bare);
        place = (struct place){bound.file, bound.address};
    }
    for (size_t i = 0; i < planner->followed_count; i++)
        if (planner->followed[i].file == place.file && planner->followed[i].start == place.start)
            return;
    if (place.file && planner->followed_count < MOST_FOLLOWED)
        planner->followed[planner->followed_count++] = place;
    else
        text_format(planner->plan->remark, sizeof planner->plan->remark,
                    "it can end by jumping to %s, whose return is not found",
                    *name ? name : "other code");
}

/* After a tail call, it is the other function that returns, from the same place on the stack. */
static void add_exits(struct planner *planner, struct place place)
{
    CLEANUP(code_free) struct code code = {0};
    struct probe_plan *plan = planner->plan;
    if (!read_code(planner, place, &code, &(struct error){0}) || !is_surely_decoded(place, &code)) {
        text_copy(plan->remark, sizeof plan->remark,
                  "its code cannot be decoded with certainty, so its returns are not probed");
        return;
    }
    ARRAY_EACH(each, code.instructions) {
        bool is_own =
            place.file == planner->followed->file && place.start == planner->followed->start;
        if (each->flow == FLOW_RETURN && plan->points.count >= MOST_POINTS)
            text_format(plan->remark, sizeof plan->remark, "it has over %d returns", MOST_POINTS);
        else if (each->flow == FLOW_RETURN)
            add_point(planner, PROBE_EXIT, place, each);
        else if (each->flow == FLOW_JUMP && is_own && each->destination == place.start)
            add_point(planner, PROBE_JUMP_TO_START, place, each);
        else if (each->flow == FLOW_JUMP && each->destination && !each->target)
            follow(planner, place.file, each->destination);
    }
}

static bool is_go(const struct code_file *file, uint64_t address)
{
    struct golang_table table = {0};
    uint64_t frame_size;
    return golang_open(&table, file->object->elf) &&
           golang_frame_at(&table, address, &frame_size) != GOLANG_NONE;
}

bool probe_plan_make(struct code_files *files, struct code_file *file, uint64_t address,
                     struct probe_plan *plan, struct error *error)
{
    CLEANUP(code_free) struct code code = {0};
    struct place place = {file, address};
    struct planner planner = {files, plan, {place}, 1, 0};
    *plan = (struct probe_plan){.is_go = is_go(file, address)};
    if (gelf_getclass(file->object->elf) != ELFCLASS64 || !SAVED_REGISTERS.words)
        return fail(error, ENOTSUP, "calls are measured only in x86-64 and arm64 code");
    if (!read_code(&planner, place, &code, error))
        return false;
    add_point(&planner, PROBE_ENTRY, place, code.instructions.items);
    if (may_swap_return_address(&planner, place))
        add_point(&planner, PROBE_AFTER_RETURN, place, code.instructions.items);
    for (size_t i = 0;
         ARRAY_LAST(plan->points).role != PROBE_AFTER_RETURN && i < planner.followed_count; i++)
        add_exits(&planner, planner.followed[i]);
    return true;
}

bool probe_plan_check_offset(const char *path, uint64_t offset, struct error *error)
{
    CLEANUP(code_files_free) struct code_files files = {0};
    CLEANUP(code_free) struct code code = {0};
    struct code_file *file = code_files_add_path(&files, path, error);
    if (!file)
        return false;
    /* Code without symbols has no known start to decode from. */
    if (!code_file_read(&files, file) || !code_read(&files.sources, file->module, 0, &file->table,
                                                    offset, &code, &(struct error){0}))
        return true;
    size_t index = code_find(&code, offset);
    if (index == SIZE_MAX || code.instructions.items[index].offset == offset)
        return true;
    error_set(error, true, 0, "0x%jx is inside an instruction, which a probe would corrupt",
              (uintmax_t)offset);
    return fail_fix(error, "that instruction begins at 0x%jx",
                    (uintmax_t)code.instructions.items[index].offset);
}
