#include "symbolize/types/accesses.h"

#include "base/table.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/worker.h"
#include "symbolize/symbolizer.h"
#include "symbolize/types/program.h"

/* A new edition of a module's symbols may come with a debug file. */
struct module_key {
    uint32_t serial, edition;
};

struct analyzed_module {
    struct module_key key;
    ARRAY(struct type_analysis *) analyses; /* sorted */
    struct analysis_job *asking;            /* the job that takes its new questions; or NULL */
    bool is_being_analyzed;
    uint64_t used_in; /* the last update before which it was */
};

struct analysis_job {
    struct job job;
    struct accesses *accesses;
    struct module_key key;
    const struct module *module; /* its own copy */
    pid_t pid;
    ARRAY(uint64_t) offsets;
    ARRAY(struct type_analysis *) analyses;
};

struct open_program {
    struct module_key key;
    struct program *program;
};

struct accesses {
    const struct symbol_sources *sources;
    struct worker worker;
    TABLE(struct analyzed_module) modules;
    ARRAY(struct type_layout *) layouts; /* by name */
    size_t asking, bytes;
    uint64_t updates;
    ARRAY(struct open_program) programs; /* the worker's; the last was used last */
};

static struct program *program_for(const struct analysis_job *request)
{
    struct accesses *accesses = request->accesses;
    struct open_program wanted = {request->key, NULL};
    size_t bytes = 0;
    for (size_t i = accesses->programs.count; i-- > 0;) {
        struct open_program open = accesses->programs.items[i];
        bool is_wanted = memcmp(&open.key, &wanted.key, sizeof open.key) == 0;
        bytes += program_bytes(open.program);
        /* It grows with each unit that it reads, and so starts over now and then. */
        bool is_over = bytes > accesses->sources->budget.dwarf_bytes * (is_wanted ? 2 : 1);
        if (is_wanted || is_over)
            ARRAY_REMOVE(accesses->programs, i, 1);
        if (is_over)
            program_close(open.program);
        else if (is_wanted)
            wanted.program = open.program;
    }
    if (!wanted.program)
        wanted.program = program_open(accesses->sources, request->module, request->pid);
    ARRAY_PUSH(accesses->programs, wanted);
    return wanted.program;
}

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void run_analysis_job(struct job *job)
{
    struct analysis_job *request = (struct analysis_job *)job;
    struct program *program = program_for(request);
    ARRAY_SORT(request->offsets, ascending);
    ARRAY_EACH(offset, request->offsets) {
        if (!request->analyses.count || *offset >= ARRAY_LAST(request->analyses)->end)
            ARRAY_PUSH(request->analyses, type_analysis_create(program, *offset));
    }
    if (program->dwarf)
        line_table_drop_pages(program->dwarf);
}

static void discard(struct job *job)
{
    struct analysis_job *request = (struct analysis_job *)job;
    ARRAY_EACH(analysis, request->analyses)
        type_analysis_destroy(*analysis);
    ARRAY_FREE(request->analyses);
    ARRAY_FREE(request->offsets);
    module_free(request->module);
    free(request);
}

struct accesses *accesses_open(const struct symbol_sources *sources, int bell)
{
    struct accesses *accesses = memory_zeroed(1, sizeof *accesses);
    accesses->sources = sources;
    worker_open(&accesses->worker, "pmutop-types", bell);
    return accesses;
}

static void forget_analyses(struct accesses *accesses, struct analyzed_module *module)
{
    ARRAY_EACH(analysis, module->analyses) {
        accesses->bytes -= type_analysis_bytes(*analysis);
        type_analysis_destroy(*analysis);
    }
    ARRAY_FREE(module->analyses);
}

void accesses_close(struct accesses *accesses)
{
    worker_close(&accesses->worker, discard);
    ARRAY_EACH(module, accesses->modules) {
        forget_analyses(accesses, module);
        if (module->asking)
            discard(&module->asking->job);
    }
    ARRAY_EACH(layout, accesses->layouts)
        type_layout_destroy(*layout);
    ARRAY_EACH(open, accesses->programs)
        program_close(open->program);
    TABLE_FREE(accesses->modules);
    ARRAY_FREE(accesses->layouts);
    ARRAY_FREE(accesses->programs);
    free(accesses);
}

static size_t place_of_layout(const struct accesses *accesses, const char *type)
{
    return ARRAY_PARTITION(accesses->layouts, layout, strcmp((*layout)->name, type) < 0);
}

const struct type_layout *accesses_layout(const struct accesses *accesses, const char *type)
{
    size_t at = place_of_layout(accesses, type);
    return at < accesses->layouts.count && text_equal(accesses->layouts.items[at]->name, type)
               ? accesses->layouts.items[at]
               : NULL;
}

/* Units and programs may each have a type of one name. The later ones get a number. */
static void part_from_namesakes(const struct accesses *accesses, struct type_analysis *analysis,
                                struct type_layout *layout)
{
    const char *plain = layout->name;
    const struct type_layout *known;
    for (int number = 2; (known = accesses_layout(accesses, layout->name)) &&
                         !type_layouts_are_equal(known, layout);
         number++) {
        char name[1100];
        text_format(name, sizeof name, "%s #%d", plain, number);
        layout->name = arena_copy_string(&layout->texts, name);
    }
    ARRAY_EACH(access, analysis->accesses) {
        if (text_equal(access->type, plain))
            access->type =
                pool_string(&analysis->texts, pool_intern_string(&analysis->texts, layout->name));
    }
}

static void take_analysis(struct accesses *accesses, struct analyzed_module *module,
                          struct type_analysis *analysis)
{
    ARRAY_EACH(layout, analysis->layouts) {
        part_from_namesakes(accesses, analysis, *layout);
        if (accesses_layout(accesses, (*layout)->name))
            type_layout_destroy(*layout);
        else
            ARRAY_INSERT(accesses->layouts, place_of_layout(accesses, (*layout)->name), *layout);
    }
    ARRAY_FREE(analysis->layouts);
    accesses->bytes += type_analysis_bytes(analysis);
    ARRAY_INSERT(module->analyses,
                 ARRAY_PARTITION(module->analyses, each, (*each)->start <= analysis->start),
                 analysis);
}

/* What the screen has just asked about stays. */
static void keep_to_budget(struct accesses *accesses)
{
    ARRAY_EACH(module, accesses->modules) {
        if (accesses->bytes > accesses->sources->budget.dwarf_bytes / 2 &&
            module->used_in + 16 < accesses->updates)
            forget_analyses(accesses, module);
    }
}

bool accesses_update(struct accesses *accesses)
{
    bool any = false;
    for (struct job *job; (job = worker_take(&accesses->worker)); discard(job), any = true) {
        struct analysis_job *request = (struct analysis_job *)job;
        struct analyzed_module *module =
            &accesses->modules.items[TABLE_FIND(accesses->modules, &request->key)];
        ARRAY_EACH(analysis, request->analyses)
            take_analysis(accesses, module, *analysis);
        request->analyses.count = 0;
        module->is_being_analyzed = false;
    }
    for (size_t i = 0; accesses->asking && i < accesses->modules.count; i++) {
        struct analyzed_module *module = &accesses->modules.items[i];
        if (!module->asking)
            continue;
        worker_submit(&accesses->worker, &module->asking->job);
        module->asking = NULL;
        module->is_being_analyzed = true;
        accesses->asking--;
    }
    if (any && !accesses->sources->recorded) {
        accesses->updates++;
        keep_to_budget(accesses);
    }
    return any;
}

bool accesses_are_loading(const struct accesses *accesses)
{
    return accesses->asking || accesses->worker.unfinished;
}

static void ask(struct accesses *accesses, struct analyzed_module *analyzed,
                const struct module *module, uint64_t offset)
{
    /* Its answers may cover this, and if not, the question comes again. */
    if (analyzed->is_being_analyzed)
        return;
    if (!analyzed->asking) {
        analyzed->asking = memory_zeroed(1, sizeof *analyzed->asking);
        *analyzed->asking =
            (struct analysis_job){{.run = run_analysis_job},
                                  accesses,
                                  analyzed->key,
                                  module_create_alone(&module->identity, module->path),
                                  .pid = symbolizer_find(module)->pid};
        accesses->asking++;
        bell_ring(accesses->worker.bell);
    }
    ARRAY_PUSH(analyzed->asking->offsets, offset);
}

/* NULL, with the reason, if there is none. */
static const struct type_analysis *analysis_at(struct accesses *accesses,
                                               const struct module *module, uint64_t offset,
                                               const char **reason)
{
    bool has_file =
        module && (module->identity.kind == MODULE_FILE || module->identity.kind == MODULE_KERNEL);
    *reason = !module ? "[overflow]" : has_file ? "[loading]" : "[unknown: no debug data]";
    if (!has_file || !symbolizer_find(module)->edition)
        return NULL;
    struct module_key key = {module->serial, module->identity.kind == MODULE_FILE
                                                 ? symbolizer_find(module)->edition
                                                 : 0};
    uint32_t id = TABLE_INTERN(accesses->modules, &key);
    struct analyzed_module *analyzed = &accesses->modules.items[id];
    size_t after = ARRAY_PARTITION(analyzed->analyses, each, (*each)->start <= offset);
    analyzed->used_in = accesses->updates;
    if (!after || offset >= analyzed->analyses.items[after - 1]->end) {
        ask(accesses, analyzed, module, offset);
        return NULL;
    }
    const struct type_analysis *analysis = analyzed->analyses.items[after - 1];
    *reason = analysis->accesses.items->type;
    return analysis->instructions.count ? analysis : NULL;
}

static const struct analyzed_instruction *instruction_at(const struct type_analysis *analysis,
                                                         uint64_t offset)
{
    size_t after = ARRAY_PARTITION(analysis->instructions, each, each->offset <= offset);
    return &analysis->instructions.items[MAX(after, 1) - 1];
}

struct access accesses_find(struct accesses *accesses, const struct module *module, uint64_t offset,
                            bool skids)
{
    struct access none = {.field = ""};
    const struct type_analysis *analysis = analysis_at(accesses, module, offset, &none.type);
    if (!analysis)
        return none;
    struct culprit blame = instruction_at(analysis, offset)->blame;
    return analysis->accesses
        .items[analysis->instructions.items[skids ? blame.slow : blame.exact].access];
}

const char *accesses_find_branch(struct accesses *accesses, const struct module *module,
                                 uint64_t *offset, bool skids)
{
    const char *reason;
    const struct type_analysis *analysis = analysis_at(accesses, module, *offset, &reason);
    if (!analysis)
        return reason;
    const struct analyzed_instruction *instruction = instruction_at(analysis, *offset);
    int32_t branch = instruction->blame.branch;
    if (!skids && instruction->branches)
        return NULL;
    if (branch < 0)
        return branch == BLAME_CALLER   ? "[the call to it]"
               : branch == BLAME_RETURN ? "[a return to it]"
                                        : "[one of several]";
    *offset = analysis->instructions.items[branch].offset;
    return NULL;
}
