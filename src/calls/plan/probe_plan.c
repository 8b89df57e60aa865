#include "calls/plan/probe_plan.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "calls/plan/code_copying.h"
#include "calls/plan/function_search.h"
#include "calls/plan/instruction_rules.h"
#include "calls/plan/reach.h"
#include "tasks/procfs.h"

enum { MOST_FOLLOWED = 32, MOST_POINTS = 256 };

struct place {
    struct code_file *file;
    uint64_t address;
};

struct planner {
    struct code_files *files;
    struct probe_plan *plan;
    struct place followed[MOST_FOLLOWED]; /* the function, and those that it ends by jumping to */
    size_t followed_count;
};

/* The kernel makes a probed call itself, and leaves the return address off the shadow stack. */
static bool may_have_shadow_stack(const struct code_file *file)
{
    enum { SHADOW_STACK = 2 };
    static const uint32_t x86_features[] = {0xc0000002, sizeof(uint32_t)};
    const Elf_Data *notes =
        elf_section_named(file->object->elf, ".note.gnu.property", &(GElf_Shdr){0});
    const char *found = notes && notes->d_size ? memmem(notes->d_buf, notes->d_size - 1,
                                                        x86_features, sizeof x86_features)
                                               : NULL;
    return found && found[sizeof x86_features] & SHADOW_STACK;
}

static struct instruction_rule rule_at(struct place place, struct decoded *decoded)
{
    size_t room;
    if (!code_text_decode(place.file, place.address, decoded))
        return (struct instruction_rule){.objection = "bytes that are outside its file's code"};
    if (decoded->flow == FLOW_CALL && may_have_shadow_stack(place.file))
        return (struct instruction_rule){.objection = "a call, whose probe upsets a shadow stack"};
    return instruction_rule_of(place.file->machine, code_text_at(place.file, place.address, &room),
                               decoded);
}

/* Gives the objection to it, or NULL. */
static const char *add_point(struct probe_plan *plan, enum probe_role role, struct place place)
{
    struct instruction_rule rule = rule_at(place, &(struct decoded){0});
    if (!rule.objection)
        ARRAY_PUSH(plan->points,
                   (struct probe_point){role, place.file,
                                        symtab_offset(&place.file->table, place.address),
                                        rule.is_stepped});
    return rule.objection;
}

static bool grows_go_stack(const struct code_file *file, uint64_t address)
{
    enum { MOST_SPILLS = 40 };
    struct decoded decoded = {0};
    for (int i = 0; i < MOST_SPILLS && decoded.flow == FLOW_ONWARD; i++, address += decoded.size)
        if (!code_text_decode(file, address, &decoded))
            return false;
    return decoded.flow == FLOW_CALL &&
           text_starts_with(code_text_name(file, decoded.destination), "runtime.morestack");
}

/* A Go function first checks its stack, and starts over if that had to grow or was preempted. */
static uint64_t skip_go_check(struct place place)
{
    enum { LONGEST_CHECK = 8 };
    uint64_t at = place.address;
    uint64_t past = at;
    struct decoded decoded;
    for (int i = 0; i < LONGEST_CHECK && code_text_decode(place.file, at, &decoded); i++) {
        at += decoded.size;
        if (decoded.is_conditional && grows_go_stack(place.file, decoded.destination))
            past = at;
        else if (decoded.flow != FLOW_ONWARD)
            break;
    }
    return past;
}

static bool is_branch(void *context, const struct code_reference *reference)
{
    (void)context;
    return reference->kind == REFERENCE_BRANCH;
}

/* Where the first instruction bears no probe, a later one serves if it is reached in no other way.
 */
static bool add_entry(struct probe_plan *plan, struct place place, const char *name,
                      struct error *error)
{
    enum { MOST_PASSED = 16 };
    const struct symbol *symbol = symtab_find(&place.file->table, place.address);
    struct decoded decoded;
    const char *objection = rule_at(place, &decoded).objection;
    for (int passed = 0; add_point(plan, PROBE_ENTRY, place); passed++) {
        bool can_pass = rule_at(place, &decoded).is_brief && passed < MOST_PASSED &&
                        !text_ends_with(decoded.text, "sp") && !strstr(decoded.text, "%rsp,");
        place.address += decoded.size;
        if (!can_pass || symtab_find(&place.file->table, place.address) != symbol ||
            code_text_refers_to(place.file, place.address, is_branch, NULL))
            return fail(error, ENOTSUP, "%s cannot be probed: it begins with %s", name, objection);
    }
    return true;
}

static bool add_loops(struct probe_plan *plan, struct place entry, const struct reach *reach,
                      const char *name, struct error *error)
{
    ARRAY_EACH(each, reach->instructions) {
        struct decoded jump;
        if (each->flow != FLOW_JUMP || each->destination != entry.address)
            continue;
        plan->loops_to_entry = true;
        uint32_t next = TABLE_FIND(reach->instructions, &(uint64_t){each->key + each->size});
        code_text_decode(entry.file, each->key, &jump);
        if (!reach_proves(reach, each) ||
            add_point(plan, PROBE_LOOP, (struct place){entry.file, each->key}))
            return fail(error, ENOTSUP,
                        "%s cannot be probed: a loop begins at its first instruction, and the "
                        "rounds of that cannot be told from calls",
                        name);
        /* Without this one, the call's return does the same. */
        if (jump.is_conditional && next != NO_ID &&
            reach_proves(reach, &reach->instructions.items[next]))
            add_point(plan, PROBE_PAST_LOOP, (struct place){entry.file, each->key + each->size});
    }
    return true;
}

static void follow(struct planner *planner, struct place place)
{
    struct probe_plan *plan = planner->plan;
    char name[512];
    text_copy(name, sizeof name, code_text_name(place.file, place.address));
    if (text_ends_with(name, "@plt")) {
        name[strlen(name) - strlen("@plt")] = '\0';
        struct found_function bound = function_search_exported(planner->files, name);
        place = (struct place){bound.file, bound.address};
    }
    for (size_t i = 0; i < planner->followed_count; i++)
        if (planner->followed[i].file == place.file &&
            planner->followed[i].address == place.address)
            return;
    if (place.file && planner->followed_count < MOST_FOLLOWED &&
        code_file_open_text(planner->files, place.file, &(struct error){0}) &&
        (place.file == planner->followed->file || plan->copier ||
         !code_copier_of(planner->files, place.file)) &&
        (plan->copier || !code_is_checked(place.file, place.address)) &&
        !(place.file->copying != COPIES_NOTHING &&
          code_address_is_taken(place.file, place.address)))
        planner->followed[planner->followed_count++] = place;
    else
        text_format(plan->remark, sizeof plan->remark,
                    "it can end by jumping to %s, whose return is not probed",
                    *name ? name : "other code");
}

/* After a tail call, it is the other function that returns, from the same place on the stack. */
static void add_returns(struct planner *planner, struct code_file *file, const struct reach *reach)
{
    struct probe_plan *plan = planner->plan;
    const char *gap = reach->gap;
    ARRAY_EACH(each, reach->instructions) {
        struct place place = {file, each->key};
        if (each->flow != FLOW_RETURN || !reach_proves(reach, each))
            continue;
        if (plan->points.count == MOST_POINTS)
            gap = "it has too many returns";
        else if (add_point(plan, PROBE_RETURN, place))
            gap = "one of its returns bears no probe";
    }
    if (gap)
        text_copy(plan->remark, sizeof plan->remark, gap);
    for (size_t i = 0; !reach->has_misfit && i < reach->tail_calls.count; i++)
        follow(planner, (struct place){file, reach->tail_calls.items[i]});
}

static bool check_entry(struct place place, const struct reach *reach, const char *name,
                        struct error *error)
{
    enum frame_state state = code_text_frame(place.file, place.address);
    const struct symbol *symbol = symtab_find(&place.file->table, place.address);
    bool leaves = false;
    ARRAY_EACH(each, reach->instructions)
        leaves |= each->flow == FLOW_RETURN || each->flow == FLOW_JUMP || each->flow == FLOW_CALL;
    if (text_ends_with(name, "@plt") || strstr(name, ".cold") || state == FRAME_BUILT) {
        error_set(error, false, ENOTSUP, "%s is only a piece of a function, and is never called",
                  name);
        return fail_fix(error, "measure the function that leads to it; Enter shows its callers");
    }
    if (state == FRAME_UNCALLED)
        return fail(error, ENOTSUP, "%s is never called: a thread begins there, or a signal ends",
                    name);
    if (!symbol || symbol->start != place.address)
        return fail(error, ENOTSUP, "%s cannot be probed: no function is known to begin there",
                    name);
    if ((reach->instructions.count && reach->instructions.items->is_inside) ||
        (state == FRAME_UNDESCRIBED &&
         (symbol->rank == RANK_LABEL || reach->has_misfit || !leaves)))
        return fail(error, ENOTSUP,
                    "%s cannot be probed: neither unwind rules nor its instructions prove that it "
                    "is code",
                    name);
    return true;
}

static bool check_copying(struct code_files *files, struct place function, const char *name,
                          struct probe_plan *plan, struct error *error)
{
    plan->is_checked = code_is_checked(function.file, function.address);
    plan->copier = code_copier_of(files, function.file);
    if (plan->is_checked)
        plan->copier = function.file;
    if (function.file->copying == COPIES_NOTHING ||
        !code_address_is_taken(function.file, function.address))
        return true;
    return fail(error, ENOTSUP,
                "%s cannot be probed: %s makes code as it runs and takes this function's address, "
                "so it might copy the breakpoint, and die of that",
                name, function.file->module->name);
}

static uint64_t forwarded_to(const struct reach *reach)
{
    ARRAY_EACH(each, reach->instructions) {
        if (each->flow == FLOW_RETURN || each->flow == FLOW_CALL)
            return 0;
    }
    return reach->tail_calls.count == 1 ? reach->tail_calls.items[0] : 0;
}

bool probe_plan_make(struct code_files *files, struct code_file *file, uint64_t address,
                     const char *name, struct probe_plan *plan, struct error *error)
{
    CLEANUP(reach_free) struct reach reach = {0};
    struct place place = {file, address};
    struct planner planner = {files, plan, {place}, 1};
    *plan = (struct probe_plan){.address = address};
    if (!code_file_open_text(files, file, error))
        return false;
    reach_explore(&reach, file, address);
    plan->is_go = code_file_has_go_at(file, address);
    plan->forwards_to = forwarded_to(&reach);
    struct place entry = {file, plan->is_go ? skip_go_check(place) : address};
    if (!check_entry(place, &reach, name, error) ||
        !check_copying(files, place, name, plan, error) || !add_entry(plan, entry, name, error) ||
        !add_loops(plan, entry, &reach, name, error)) {
        probe_plan_free(plan);
        return false;
    }
    add_returns(&planner, file, &reach);
    for (size_t i = 1; i < planner.followed_count; i++) {
        CLEANUP(reach_free) struct reach further = {0};
        reach_explore(&further, planner.followed[i].file, planner.followed[i].address);
        add_returns(&planner, planner.followed[i].file, &further);
    }
    return true;
}

/* A trap between an exclusive load and its store makes the store fail, for ever. */
static bool is_within_exclusive(struct place place)
{
    enum { LONGEST = 32, EXCLUSIVE_MASK = 0x3fa00000, EXCLUSIVE = 0x08000000, LOADS = 1 << 22 };
    uint32_t word;
    for (uint64_t back = 1; place.file->machine == EM_AARCH64 && back <= LONGEST; back++)
        if (code_text_read_data(place.file, place.address - 4 * back, &word, sizeof word) &&
            (word & EXCLUSIVE_MASK) == EXCLUSIVE)
            return word & LOADS;
    return false;
}

bool probe_plan_make_at(struct code_files *files, struct code_file *file, uint64_t offset,
                        struct probe_plan *plan, struct error *error)
{
    CLEANUP(reach_free) struct reach reach = {0};
    char name[32];
    *plan = (struct probe_plan){0};
    if (!code_file_open_text(files, file, error))
        return false;
    struct place place = {file, symtab_address(&file->table, offset)};
    const struct symbol *symbol = symtab_find(&file->table, place.address);
    text_format(name, sizeof name, "0x%jx", (uintmax_t)offset);
    if (symbol && symtab_offset(&file->table, place.address) == offset)
        reach_explore(&reach, file, symbol->start);
    const struct reached *around = NULL;
    ARRAY_EACH(each, reach.instructions) {
        if (place.address - each->key < each->size && reach_proves(&reach, each))
            around = each;
    }
    if (around && around->key != place.address) {
        error_set(error, true, 0, "%s is inside an instruction, which a probe would corrupt", name);
        return fail_fix(error, "that instruction begins at 0x%jx",
                        (uintmax_t)(offset - (place.address - around->key)));
    }
    if (!around || (code_text_frame(file, symbol->start) == FRAME_UNDESCRIBED &&
                    (symbol->rank == RANK_LABEL || reach.has_misfit)))
        return fail(error, ENOTSUP,
                    "%s cannot be probed: no function is known to reach it, so it may be data",
                    name);
    if (!check_copying(files, (struct place){file, symbol->start}, name, plan, error))
        return false;
    const char *objection = is_within_exclusive(place) ? "within an exclusive access"
                                                       : add_point(plan, PROBE_ENTRY, place);
    return !objection || fail(error, ENOTSUP, "%s cannot be probed: it is %s", name, objection);
}

bool probe_plan_has_settled(pid_t pid)
{
    struct task_status status;
    return procfs_status(pid, &status) &&
           status.start_ticks + PROBE_SETTLING_S * (uint64_t)sysconf(_SC_CLK_TCK) <=
               procfs_now_ticks();
}

bool probe_plan_explain_copier(const struct probe_plan *plan, const char *name, struct error *error)
{
    error_set(error, false, ENOTSUP,
              "%s cannot be probed in a program that is starting: %s %s, and die of that", name,
              plan->copier->module->name,
              plan->is_checked ? "has a self-test that might see the breakpoint"
                               : "makes code as it runs, so it might copy the breakpoint");
    return fail_fix(error,
                    "let it run for a few seconds, and then use `pmutop calls -f NAME -p PID`");
}

void probe_plan_free(struct probe_plan *plan)
{
    ARRAY_FREE(plan->points);
}
