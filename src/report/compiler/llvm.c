/* The sample profile that clang and rustc build with. It needs every instruction of the functions
 * that ran, so it reads the programs itself, and takes only offsets from the profile. */
#include <errno.h>

#include "base/text.h"
#include "report/compiler/llvm_text.h"
#include "report/compiler/run_counts.h"
#include "report/report.h"
#include "symbolize/load.h"

#define FLAGS                                                                                      \
    "build with clang -gline-tables-only -fdebug-info-for-profiling, or rustc -C debuginfo=1"

/* Below these, a file that is left out is not worth a note, and a profile is. */
enum { NOTED_PERCENT = 5, ENOUGH_SAMPLES = 1000 };

/* Samples at an offset, or one end of the branches that were taken. */
struct hit {
    struct frame place;
    struct evidence evidence;
    struct frame target; /* of departures */
};

struct gathering {
    const struct report *report;
    uint32_t event;
    bool of_branches;
    double mean_period, whole;
    ARRAY(struct hit) hits;
    struct llvm_text text;
};

struct hits {
    const struct hit *first, *end;
};

/* One file, while it is read. */
struct program {
    const struct module *module;
    pid_t pid;
    struct symtab symbols;
    struct line_table *lines;
    double weight, used;
    struct error problem; /* why some of it is not used */
};

static void gathering_free(struct gathering *gathering)
{
    ARRAY_FREE(gathering->hits);
    llvm_text_free(&gathering->text);
}

static void program_close(struct program *program)
{
    line_table_close(program->lines);
    symtab_free(&program->symbols);
}

/* Branch records count runs. Of plain samples, those of instructions come nearest to that. */
static uint32_t choose_event(const struct report *report)
{
    const struct profile *profile = report->profile;
    uint32_t chosen = profile_busy_event(profile);
    ARRAY_EACH(event, profile->events) {
        if (!event->total.samples || event->dropped)
            continue;
        if (event->branch_event && !event->filters_branches &&
            profile->events.items[event->branch_event].total.samples)
            return event->branch_event;
        if (event->role == ROLE_INSTRUCTIONS)
            chosen = (uint32_t)(event - profile->events.items);
    }
    return chosen;
}

static void add_hit(struct gathering *gathering, struct hit hit)
{
    if (hit.place.module && hit.place.module->identity.kind == MODULE_FILE)
        ARRAY_PUSH(gathering->hits, hit);
}

static void gather_site(void *context, uint32_t id, struct amount amount)
{
    struct gathering *gathering = context;
    struct profile *profile = gathering->report->profile;
    const struct store *store = &profile->store;
    const struct site *site = &store->sites.items[id];
    if (site->key.event != gathering->event ||
        selection_judge(&gathering->report->query.selection, profile, site) != SITE_SHOWN)
        return;
    struct frame place = store->locations.items[site->key.location].key;
    double weight = (double)amount.period / gathering->mean_period;
    gathering->whole += weight;
    if (!gathering->of_branches) {
        add_hit(gathering, (struct hit){place, .evidence.samples = weight});
        return;
    }
    struct stack to = store_label_stack(store, site->key.labels, LABEL_BRANCH_TARGET);
    struct frame target = to.count ? store->locations.items[*to.locations].key : (struct frame){0};
    add_hit(gathering, (struct hit){place, {.departures = weight}, target});
    add_hit(gathering, (struct hit){target, .evidence.arrivals = weight});
}

static int by_place(const void *left, const void *right)
{
    const struct frame *one = left;
    const struct frame *other = right;
    return one->module != other->module ? COMPARE(one->module->serial, other->module->serial)
                                        : COMPARE(one->offset, other->offset);
}

static double weight_of(struct hits hits)
{
    double weight = 0;
    for (const struct hit *hit = hits.first; hit < hits.end; hit++)
        weight += hit->evidence.samples + hit->evidence.departures;
    return weight;
}

static uint64_t rounded(double count)
{
    return (uint64_t)(MIN(count, 0x1p40) + 0.5);
}

/* As the compiler knows it, which its symbol may not be. NULL unless one starts there. */
static const char *function_entered_at(struct program *program, uint64_t offset)
{
    uint64_t address = symtab_address(&program->symbols, offset);
    const struct symbol *symbol = symtab_find(&program->symbols, address);
    return symbol && symbol->start == address &&
                   !strstr(symtab_name(&program->symbols, symbol), ".cold")
               ? line_table_llvm_function(program->lines, address)
               : NULL;
}

/* A function that begins with a loop arrives at its start more often than it is entered. */
static double entries_of(const struct code *code, struct hits hits, const struct evidence *first)
{
    double entries = first->arrivals > 0 ? first->arrivals : first->runs;
    for (const struct hit *hit = hits.first; hit < hits.end; hit++)
        if (hit->target.module == hit->place.module &&
            hit->target.offset == code->instructions.items->offset &&
            code->instructions.items[code_find(code, hit->place.offset)].flow == FLOW_JUMP)
            entries -= hit->evidence.departures;
    return MAX(entries, 0);
}

static void add_instructions(struct llvm_text *text, struct program *program,
                             const struct code *code, const struct evidence *all, struct hits hits)
{
    ARRAY_EACH(own, code->instructions) {
        struct source_frame frames[DEEPEST_INLINING];
        size_t index = (size_t)(own - code->instructions.items);
        uint64_t end = index + 1 < code->instructions.count ? own[1].offset : code->end_offset;
        size_t count = line_table_find(program->lines, own->offset, frames);
        uint32_t line = llvm_text_add_instruction(text, frames, count, rounded(all[index].runs),
                                                  end - own->offset);
        for (const struct hit *hit; hits.first < hits.end && hits.first->place.offset < end;) {
            hit = hits.first++;
            bool leaves = own->flow == FLOW_CALL ||
                          (own->flow == FLOW_JUMP && code_find(code, hit->target.offset) != 0);
            const char *callee = leaves && line != NO_ID && hit->target.module == program->module
                                     ? function_entered_at(program, hit->target.offset)
                                     : NULL;
            if (callee)
                llvm_text_add_call(text, line, callee, rounded(hit->evidence.departures));
        }
    }
}

static void add_function(struct gathering *gathering, struct program *program, const char *name,
                         struct hits hits)
{
    const struct symbol_sources *sources = &gathering->report->profile->names->sources;
    CLEANUP(code_free) struct code code = {0};
    if (!code_read(sources, program->module, program->pid, &program->symbols,
                   hits.first->place.offset, &code, &program->problem))
        return;
    AUTO_FREE struct evidence *all = memory_zeroed(code.instructions.count, sizeof *all);
    while (hits.end > hits.first && hits.end[-1].place.offset >= code.end_offset)
        hits.end--;
    for (const struct hit *hit = hits.first; hit < hits.end; hit++) {
        struct evidence *own = &all[code_find(&code, hit->place.offset)];
        own->samples += hit->evidence.samples;
        own->arrivals += hit->evidence.arrivals;
        own->departures += hit->evidence.departures;
    }
    (gathering->of_branches ? runs_from_branches : runs_from_samples)(&code, all);
    bool is_entered = function_entered_at(program, code.instructions.items->offset);
    llvm_text_begin(&gathering->text, name, is_entered ? rounded(entries_of(&code, hits, all)) : 0);
    add_instructions(&gathering->text, program, &code, all, hits);
    program->used += weight_of(hits);
}

static bool open_program(const struct symbol_sources *sources, struct program *program)
{
    struct error *problem = &program->problem;
    AUTO_CLOSE int file = locate_module(sources, program->module, program->pid, problem);
    if (file < 0)
        return false;
    program->lines =
        line_table_open(sources, program->module, program->pid, DWARF_FOR_LINES, problem);
    if (!problem->cause[0]) {
        error_set(problem, false, ENODATA, "%s has no line tables that LLVM made for profiling",
                  program->module->name);
        error_set_fix(problem, FLAGS);
    }
    if (program->lines)
        load_symbols(sources, program->module, program->pid, (struct offset_list){0},
                     &program->symbols);
    return program->lines != NULL;
}

static void add_program(struct gathering *gathering, struct program *program, struct hits all)
{
    const struct symbol_sources *sources = &gathering->report->profile->names->sources;
    const struct symtab *symbols = &program->symbols;
    if (!open_program(sources, program))
        return;
    for (struct hits own = {all.first, all.first}; own.first < all.end; own.first = own.end) {
        uint64_t address = symtab_address(symbols, own.end++->place.offset);
        const struct symbol *symbol = symtab_find(symbols, address);
        while (own.end < all.end &&
               symtab_find(symbols, symtab_address(symbols, own.end->place.offset)) == symbol)
            own.end++;
        const char *name = symbol ? line_table_llvm_function(program->lines, address) : NULL;
        if (name)
            add_function(gathering, program, name, own);
        if (line_table_bytes(program->lines) > sources->budget.dwarf_bytes)
            line_table_shrink(program->lines, true);
    }
}

struct outcome {
    double used;
    char names[300]; /* of the files that are in it */
    struct error problem;
    double problem_weight;
};

static void tell_of(const struct gathering *gathering, const struct program *program,
                    struct outcome *outcome)
{
    const char *name = program->module->name;
    double left_out = program->weight - program->used;
    /* The user's own program is the one to mend, though a library may have more samples. */
    double weight = left_out + (strstr(name, ".so") ? 0 : gathering->whole);
    outcome->used += program->used;
    if (program->used > 0)
        text_append(outcome->names, sizeof outcome->names, "%s%s", *outcome->names ? ", " : "",
                    name);
    if (weight > outcome->problem_weight) {
        outcome->problem = program->problem;
        outcome->problem_weight = weight;
    }
    if (program->used > 0 && line_table_split_problem(program->lines))
        notes_set(gathering->report->notes, "split", "%s lacks inlined functions: %s", name,
                  line_table_split_problem(program->lines));
    if (100 * left_out >= NOTED_PERCENT * gathering->whole)
        notes_set(gathering->report->notes, name, "%.0f%% is left out, as %s%s",
                  100 * left_out / gathering->whole, program->used > 0 ? "a part of " : "",
                  program->problem.cause);
}

static struct outcome add_programs(struct gathering *gathering)
{
    struct outcome outcome = {0};
    ARRAY_SORT(gathering->hits, by_place);
    for (size_t first = 0, end = 0; first < gathering->hits.count; first = end) {
        const struct hit *all = gathering->hits.items;
        const struct module *module = all[first].place.module;
        while (end < gathering->hits.count && all[end].place.module == module)
            end++;
        struct hits own = {all + first, all + end};
        CLEANUP(program_close)
        struct program program = {module, symbolizer_find(module)->pid, .weight = weight_of(own)};
        add_program(gathering, &program, own);
        tell_of(gathering, &program, &outcome);
    }
    return outcome;
}

static void note_source(const struct gathering *gathering, const struct outcome *outcome)
{
    const struct profile *profile = gathering->report->profile;
    struct notes *notes = gathering->report->notes;
    notes_set(notes, "compiler", "the profile is of %s, from %s %s of %s%s", outcome->names,
              text_grouped(rounded(outcome->used)).text,
              gathering->of_branches ? "branches in the records" : "samples",
              profile->events.items[gathering->event].name,
              outcome->used < ENOUGH_SAMPLES ? "; with so few, code that runs may look cold" : "");
    ARRAY_EACH(event, profile->events) {
        if (event->branch_event && event->filters_branches && !gathering->of_branches)
            notes_set(notes, "filter",
                      "these branch records have only some kinds of branch, so they are not used; "
                      "-b takes all");
    }
}

bool write_llvm_profile(const struct report *report, FILE *out, struct error *error)
{
    const struct profile *profile = report->profile;
    CLEANUP(gathering_free) struct gathering gathering = {report, .event = choose_event(report)};
    if (gathering.event == NO_ID) {
        error_set(error, false, EINVAL, "none of these events tells how often code runs");
        return fail_fix(error, "sample instructions, cycles or cpu-clock");
    }
    const struct profile_event *event = &profile->events.items[gathering.event];
    gathering.of_branches = event->counts_branches;
    gathering.mean_period =
        (double)MAX(event->total.period, 1) / (double)MAX(event->total.samples, 1);
    profile_each_site(profile, report->query.selection.range, gather_site, &gathering);
    if (!gathering.hits.count && session_can(report->session, CAN_SPAN_DAYS)) {
        error_set(error, false, ENODATA, "the store has no addresses for this choice and time");
        return fail_fix(error, "it keeps them beside its single seconds, for the files whose "
                               ".comment section names clang or rustc");
    }
    if (!gathering.hits.count)
        return fail(error, ENODATA, "no sample is in a program or a library");
    struct outcome outcome = add_programs(&gathering);
    if (!gathering.text.nodes.count) {
        *error = outcome.problem;
        return false;
    }
    note_source(&gathering, &outcome);
    llvm_text_write(&gathering.text, out);
    return true;
}
