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

struct studied_module {
    struct module_key key;
    ARRAY(struct study *) studies; /* sorted */
    struct errand *asking;         /* the job that takes its new questions; or NULL */
    bool is_being_studied;
    uint64_t used_in; /* the last update before which it was */
};

struct errand {
    struct job job;
    struct accesses *accesses;
    struct module_key key;
    const struct module *module; /* its own copy */
    pid_t pid;
    ARRAY(uint64_t) offsets;
    ARRAY(struct study *) studies;
};

struct open_program {
    struct module_key key;
    struct program *program;
};

struct accesses {
    const struct symbol_sources *sources;
    struct worker worker;
    TABLE(struct studied_module) modules;
    ARRAY(struct type_layout *) layouts; /* by name */
    size_t asking, bytes;
    uint64_t updates;
    ARRAY(struct open_program) programs; /* the worker's; the last was used last */
};

static struct program *program_for(const struct errand *errand)
{
    struct accesses *accesses = errand->accesses;
    struct open_program wanted = {errand->key, NULL};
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
        wanted.program = program_open(accesses->sources, errand->module, errand->pid);
    ARRAY_PUSH(accesses->programs, wanted);
    return wanted.program;
}

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void run_errand(struct job *job)
{
    struct errand *errand = (struct errand *)job;
    struct program *program = program_for(errand);
    ARRAY_SORT(errand->offsets, ascending);
    ARRAY_EACH(offset, errand->offsets) {
        if (!errand->studies.count || *offset >= ARRAY_LAST(errand->studies)->end)
            ARRAY_PUSH(errand->studies, study_create(program, *offset));
    }
    if (program->dwarf)
        line_table_drop_pages(program->dwarf);
}

static void discard(struct job *job)
{
    struct errand *errand = (struct errand *)job;
    ARRAY_EACH(study, errand->studies)
        study_destroy(*study);
    ARRAY_FREE(errand->studies);
    ARRAY_FREE(errand->offsets);
    module_free(errand->module);
    free(errand);
}

struct accesses *accesses_open(const struct symbol_sources *sources, int bell)
{
    struct accesses *accesses = memory_zeroed(1, sizeof *accesses);
    accesses->sources = sources;
    worker_open(&accesses->worker, "pmutop-types", bell);
    return accesses;
}

static void forget_studies(struct accesses *accesses, struct studied_module *module)
{
    ARRAY_EACH(study, module->studies) {
        accesses->bytes -= study_bytes(*study);
        study_destroy(*study);
    }
    ARRAY_FREE(module->studies);
}

void accesses_close(struct accesses *accesses)
{
    worker_close(&accesses->worker, discard);
    ARRAY_EACH(module, accesses->modules) {
        forget_studies(accesses, module);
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
static void part_from_namesakes(const struct accesses *accesses, struct study *study,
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
    ARRAY_EACH(access, study->accesses) {
        if (text_equal(access->type, plain))
            access->type =
                pool_string(&study->texts, pool_intern_string(&study->texts, layout->name));
    }
}

static void take_study(struct accesses *accesses, struct studied_module *module,
                       struct study *study)
{
    ARRAY_EACH(layout, study->layouts) {
        part_from_namesakes(accesses, study, *layout);
        if (accesses_layout(accesses, (*layout)->name))
            type_layout_destroy(*layout);
        else
            ARRAY_INSERT(accesses->layouts, place_of_layout(accesses, (*layout)->name), *layout);
    }
    ARRAY_FREE(study->layouts);
    accesses->bytes += study_bytes(study);
    ARRAY_INSERT(module->studies,
                 ARRAY_PARTITION(module->studies, each, (*each)->start <= study->start), study);
}

/* What the screen has just asked about stays. */
static void keep_to_budget(struct accesses *accesses)
{
    ARRAY_EACH(module, accesses->modules) {
        if (accesses->bytes > accesses->sources->budget.dwarf_bytes / 2 &&
            module->used_in + 16 < accesses->updates)
            forget_studies(accesses, module);
    }
}

bool accesses_update(struct accesses *accesses)
{
    bool any = false;
    for (struct job *job; (job = worker_take(&accesses->worker)); discard(job), any = true) {
        struct errand *errand = (struct errand *)job;
        struct studied_module *module =
            &accesses->modules.items[TABLE_FIND(accesses->modules, &errand->key)];
        ARRAY_EACH(study, errand->studies)
            take_study(accesses, module, *study);
        errand->studies.count = 0;
        module->is_being_studied = false;
    }
    for (size_t i = 0; accesses->asking && i < accesses->modules.count; i++) {
        struct studied_module *module = &accesses->modules.items[i];
        if (!module->asking)
            continue;
        worker_submit(&accesses->worker, &module->asking->job);
        module->asking = NULL;
        module->is_being_studied = true;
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

static void ask(struct accesses *accesses, struct studied_module *studied,
                const struct module *module, uint64_t offset)
{
    /* Its answers may cover this, and if not, the question comes again. */
    if (studied->is_being_studied)
        return;
    if (!studied->asking) {
        studied->asking = memory_zeroed(1, sizeof *studied->asking);
        *studied->asking = (struct errand){{.run = run_errand},
                                           accesses,
                                           studied->key,
                                           module_create_alone(&module->identity, module->path),
                                           .pid = symbolizer_find(module)->pid};
        accesses->asking++;
        bell_ring(accesses->worker.bell);
    }
    ARRAY_PUSH(studied->asking->offsets, offset);
}

/* NULL, with the reason, if there is none. */
static const struct study *study_at(struct accesses *accesses, const struct module *module,
                                    uint64_t offset, const char **reason)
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
    struct studied_module *studied = &accesses->modules.items[id];
    size_t after = ARRAY_PARTITION(studied->studies, each, (*each)->start <= offset);
    studied->used_in = accesses->updates;
    if (!after || offset >= studied->studies.items[after - 1]->end) {
        ask(accesses, studied, module, offset);
        return NULL;
    }
    const struct study *study = studied->studies.items[after - 1];
    *reason = study->accesses.items->type;
    return study->instructions.count ? study : NULL;
}

static const struct studied_instruction *instruction_at(const struct study *study, uint64_t offset)
{
    size_t after = ARRAY_PARTITION(study->instructions, each, each->offset <= offset);
    return &study->instructions.items[MAX(after, 1) - 1];
}

struct access accesses_find(struct accesses *accesses, const struct module *module, uint64_t offset,
                            bool skids)
{
    struct access none = {.field = ""};
    const struct study *study = study_at(accesses, module, offset, &none.type);
    if (!study)
        return none;
    struct culprit blame = instruction_at(study, offset)->blame;
    return study->accesses
        .items[study->instructions.items[skids ? blame.slow : blame.exact].access];
}

const char *accesses_find_branch(struct accesses *accesses, const struct module *module,
                                 uint64_t *offset, bool skids)
{
    const char *reason;
    const struct study *study = study_at(accesses, module, *offset, &reason);
    if (!study)
        return reason;
    const struct studied_instruction *instruction = instruction_at(study, *offset);
    int32_t branch = instruction->blame.branch;
    if (!skids && instruction->branches)
        return NULL;
    if (branch < 0)
        return branch == BLAME_CALLER   ? "[the call to it]"
               : branch == BLAME_RETURN ? "[a return to it]"
                                        : "[one of several]";
    *offset = study->instructions.items[branch].offset;
    return NULL;
}
