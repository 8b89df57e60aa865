#include "symbolize/dwarf/line_service.h"

#include <limits.h>
#include <malloc.h>

#include "base/pool.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/worker.h"

enum { TABLES_KEPT = 12, MOST_PROBLEMS = 3 };

struct open_table {
    uint32_t module_serial, edition;
    struct line_table *table;
};

struct batch {
    struct job job;
    struct line_service *service;
    ARRAY(struct line_question) questions;
    ARRAY(size_t) counts;
    ARRAY(struct source_frame) frames;
    struct pool strings;
    struct notes problems;
};

struct line_service {
    const struct symbol_sources *sources;
    struct worker worker;
    struct batch *filling;
    struct notes problems;
    ARRAY(struct open_table) tables; /* the worker's; the last was used last */
};

static void close_table(struct line_service *service, size_t index)
{
    line_table_close(service->tables.items[index].table);
    ARRAY_REMOVE(service->tables, index, 1);
}

static struct line_table *open_table(struct batch *batch, const struct line_question *question)
{
    struct error problem = {0};
    const char *name = question->module->name;
    struct line_table *table = line_table_open(batch->service->sources, question->module,
                                               question->pid, DWARF_FOR_LINES, &problem);
    if (problem.cause[0])
        notes_set(&batch->problems, name, "%s has no source lines or inlined functions: %s%s%s",
                  name, problem.cause, problem.fix[0] ? "; " : "", problem.fix);
    return table;
}

static struct line_table *table_for(struct batch *batch, const struct line_question *question)
{
    struct line_service *service = batch->service;
    struct open_table wanted = {question->module->serial, question->edition, NULL};
    size_t index = service->tables.count;
    while (index && service->tables.items[index - 1].module_serial != wanted.module_serial)
        index--;
    if (index && service->tables.items[index - 1].edition == wanted.edition) {
        wanted.table = service->tables.items[index - 1].table;
        ARRAY_REMOVE(service->tables, index - 1, 1);
    } else {
        if (index)
            close_table(service, index - 1);
        wanted.table = open_table(batch, question);
    }
    ARRAY_PUSH(service->tables, wanted);
    return wanted.table;
}

static bool is_over_budget(const struct line_service *service)
{
    size_t bytes = 0;
    ARRAY_EACH(open, service->tables)
        bytes += open->table ? line_table_bytes(open->table) : 0;
    return bytes > service->sources->budget.dwarf_bytes;
}

/* The smallest goes first, as a large file takes long to open again. */
static size_t cheapest_to_close(const struct line_service *service)
{
    size_t cheapest = 0;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i + 1 < service->tables.count; i++) {
        const struct line_table *table = service->tables.items[i].table;
        size_t cost = table ? line_table_file_bytes(table) : 0;
        cheapest = cost < least ? i : cheapest;
        least = MIN(least, cost);
    }
    return cheapest;
}

/* The table in use stays, whatever it takes. Returns whether memory has been freed. */
static bool keep_to_budget(struct line_service *service)
{
    bool over = is_over_budget(service);
    for (size_t i = 0; i < service->tables.count && is_over_budget(service); i++)
        if (service->tables.items[i].table)
            line_table_shrink(service->tables.items[i].table, i + 1 == service->tables.count);
    while (service->tables.count > (is_over_budget(service) ? 1 : TABLES_KEPT))
        close_table(service, cheapest_to_close(service));
    return over;
}

static const char *keep(struct batch *batch, const char *text)
{
    return text ? pool_string(&batch->strings, pool_intern_string(&batch->strings, text)) : NULL;
}

static int by_place(const void *left, const void *right)
{
    const struct line_question *one = left;
    const struct line_question *other = right;
    return one->module != other->module ? COMPARE(one->module->serial, other->module->serial)
                                        : COMPARE(one->offset, other->offset);
}

static void answer(struct job *job)
{
    struct batch *batch = (struct batch *)job;
    bool has_freed = false;
    ARRAY_SORT(batch->questions, by_place);
    ARRAY_EACH(question, batch->questions) {
        struct source_frame frames[DEEPEST_INLINING];
        struct line_table *table = table_for(batch, question);
        size_t count = table ? line_table_find(table, question->offset, frames) : 0;
        const char *name = question->module->name;
        if (table && line_table_split_problem(table))
            notes_set(&batch->problems, name, "%s lacks inlined functions: %s", name,
                      line_table_split_problem(table));
        ARRAY_PUSH(batch->counts, count);
        for (const struct source_frame *frame = frames; frame < frames + count; frame++) {
            char path[PATH_MAX];
            if (frame->folder)
                text_format(path, sizeof path, "%s/%s", frame->folder, frame->file);
            ARRAY_PUSH(batch->frames,
                       (struct source_frame){keep(batch, frame->function), NULL,
                                             keep(batch, frame->folder ? path : frame->file),
                                             frame->line, frame->first_line, frame->discriminator});
        }
        has_freed |= keep_to_budget(batch->service);
    }
    ARRAY_EACH(open, batch->service->tables) {
        if (open->table)
            line_table_drop_pages(open->table);
    }
    if (has_freed)
        malloc_trim(0);
}

static void discard(struct job *job)
{
    struct batch *batch = (struct batch *)job;
    ARRAY_FREE(batch->questions);
    ARRAY_FREE(batch->counts);
    ARRAY_FREE(batch->frames);
    pool_free(&batch->strings);
    notes_free(&batch->problems);
    free(batch);
}

struct line_service *line_service_open(const struct symbol_sources *sources, int bell)
{
    struct line_service *service = memory_zeroed(1, sizeof *service);
    service->sources = sources;
    worker_open(&service->worker, "pmutop-lines", bell);
    return service;
}

void line_service_close(struct line_service *service)
{
    worker_close(&service->worker, discard);
    if (service->filling)
        discard(&service->filling->job);
    ARRAY_EACH(open, service->tables)
        line_table_close(open->table);
    ARRAY_FREE(service->tables);
    notes_free(&service->problems);
    free(service);
}

void line_service_ask(struct line_service *service, struct line_question question)
{
    if (!service->filling) {
        service->filling = memory_zeroed(1, sizeof *service->filling);
        service->filling->job.run = answer;
        service->filling->service = service;
        bell_ring(service->worker.bell);
    }
    ARRAY_PUSH(service->filling->questions, question);
}

bool line_service_update(struct line_service *service, line_visitor *visit, void *context)
{
    bool any = false;
    if (service->filling)
        worker_submit(&service->worker, &service->filling->job);
    service->filling = NULL;
    for (struct job *job; (job = worker_take(&service->worker)); discard(job)) {
        const struct batch *batch = (const struct batch *)job;
        for (size_t i = 0, first = 0; i < batch->questions.count; first += batch->counts.items[i++])
            visit(context, &batch->questions.items[i],
                  batch->counts.items[i] ? &batch->frames.items[first] : NULL,
                  batch->counts.items[i]);
        if (service->problems.list.count < MOST_PROBLEMS)
            notes_add_new(&service->problems, &batch->problems);
        any = true;
    }
    return any;
}

const struct notes *line_service_problems(const struct line_service *service)
{
    return &service->problems;
}

bool line_service_is_busy(const struct line_service *service)
{
    return service->filling || service->worker.unfinished;
}
