#include "symbolize/dwarf/line_service.h"

#include <limits.h>

#include "base/text.h"
#include "base/thread.h"
#include "base/worker.h"

enum { TABLES_KEPT = 12 };

struct open_table {
    const struct module *module;
    uint32_t edition;
    struct line_table *table;
};

struct batch {
    struct job job;
    struct line_service *service;
    ARRAY(struct line_question) questions;
    ARRAY(size_t) counts;
    ARRAY(struct source_frame) frames;
    struct pool strings;
};

struct line_service {
    const struct symbol_sources *sources;
    struct worker worker;
    struct batch *filling;
    ARRAY(struct open_table) tables; /* the worker's; the last was used last */
};

static struct line_table *table_for(struct line_service *service,
                                    const struct line_question *question)
{
    struct open_table wanted = {question->module, question->edition, NULL};
    size_t index = service->tables.count;
    while (index && service->tables.items[index - 1].module != wanted.module)
        index--;
    bool current = index && service->tables.items[index - 1].edition == wanted.edition;
    if (!index && service->tables.count == TABLES_KEPT)
        index = 1;
    if (current)
        wanted.table = service->tables.items[index - 1].table;
    else if (index)
        line_table_close(service->tables.items[index - 1].table);
    if (index)
        ARRAY_REMOVE(service->tables, index - 1, 1);
    if (!current)
        wanted.table = line_table_open(service->sources, wanted.module, question->pid);
    ARRAY_PUSH(service->tables, wanted);
    return wanted.table;
}

static const char *keep(struct batch *batch, const char *text)
{
    return text ? pool_string(&batch->strings, pool_intern_string(&batch->strings, text)) : NULL;
}

static int by_place(const void *left, const void *right)
{
    const struct line_question *one = left;
    const struct line_question *other = right;
    return one->module != other->module ? COMPARE(one->module->index, other->module->index)
                                        : COMPARE(one->offset, other->offset);
}

static void answer(struct job *job)
{
    struct batch *batch = (struct batch *)job;
    ARRAY_SORT(batch->questions, by_place);
    ARRAY_EACH(question, batch->questions) {
        struct source_frame frames[DEEPEST_INLINING];
        struct line_table *table = table_for(batch->service, question);
        size_t count = table ? line_table_find(table, question->offset, frames) : 0;
        ARRAY_PUSH(batch->counts, count);
        for (const struct source_frame *frame = frames; frame < frames + count; frame++) {
            char path[PATH_MAX];
            if (frame->folder)
                text_format(path, sizeof path, "%s/%s", frame->folder, frame->file);
            ARRAY_PUSH(batch->frames,
                       (struct source_frame){keep(batch, frame->function), NULL,
                                             keep(batch, frame->folder ? path : frame->file),
                                             frame->line});
        }
    }
}

static void discard(struct job *job)
{
    struct batch *batch = (struct batch *)job;
    ARRAY_FREE(batch->questions);
    ARRAY_FREE(batch->counts);
    ARRAY_FREE(batch->frames);
    pool_free(&batch->strings);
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
        any = true;
    }
    return any;
}

bool line_service_is_busy(const struct line_service *service)
{
    return service->filling || service->worker.unfinished;
}
