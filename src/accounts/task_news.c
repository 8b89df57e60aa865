#include "accounts/task_news.h"

#include <unistd.h>

static bool add_ring(struct task_news *news, int descriptor, struct counter *counter,
                     struct error *error)
{
    ARRAY_PUSH(news->rings, (struct news_ring){.descriptor = descriptor, .counter = counter});
    return ring_map(&ARRAY_LAST(news->rings).ring, descriptor, news->ring_bytes) ||
           fail_system(error, "cannot map a ring");
}

/* An inherited event can have a ring only if it keeps to one CPU. */
bool task_news_follow(struct task_news *news, pid_t root, int cpu, struct error *error)
{
    struct perf_event_attr attr = event_dummy_attr();
    attr.disabled = 0;
    attr.inherit = attr.task = attr.comm = attr.sample_id_all = attr.watermark = 1;
    attr.wakeup_watermark = 1;
    attr.sample_type = PERF_SAMPLE_TIME;
    int descriptor = event_open(&attr, (struct scope){SCOPE_TASK, root}, cpu, -1);
    return descriptor >= 0 ? add_ring(news, descriptor, NULL, error)
                           : fail_system(error, "cannot follow process %d", root);
}

/* Each counter has its own ring: a task writes to all of them from wherever it exits, and the
 * kernel takes turns only among one event's heirs. */
bool task_news_add_counter(struct task_news *news, struct counter *counter, struct error *error)
{
    return add_ring(news, counter->descriptor, counter, error);
}

/* Records are made of whole words, and end with their time. */
void task_news_drain(struct task_news *news)
{
    ARRAY_EACH(each, news->rings) {
        ring_mark(&each->ring);
        for (const struct perf_event_header *record;
             (record = ring_next(&each->ring, &news->scratch));) {
            const uint64_t *words = (const void *)record;
            struct news_item item = {
                words[record->size / sizeof *words - 1], record->type, each->counter, {{0}}};
            memcpy(&item.task, record + 1, MIN(sizeof item.task, record->size - sizeof *record));
            ARRAY_PUSH(news->waiting, item);
        }
        ring_release(&each->ring);
    }
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct news_item *)left)->time_ns,
                   ((const struct news_item *)right)->time_ns);
}

void task_news_sort(struct task_news *news)
{
    ARRAY_SORT(news->waiting, by_time);
}

void task_news_close(struct task_news *news)
{
    ARRAY_EACH(each, news->rings) {
        ring_unmap(&each->ring);
        if (!each->counter)
            close(each->descriptor);
    }
    ARRAY_FREE(news->rings);
    ARRAY_FREE(news->waiting);
}

struct identity news_newborn(const struct news_item *birth, const struct identity *maker)
{
    struct identity id = {(pid_t)birth->life.tid,
                          (pid_t)birth->life.pid,
                          (pid_t)birth->life.parent,
                          birth->time_ns,
                          false,
                          "?"};
    if (maker)
        memcpy(id.comm, maker->comm, sizeof id.comm);
    return id;
}
