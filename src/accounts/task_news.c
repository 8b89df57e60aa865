#include "accounts/task_news.h"

#include <poll.h>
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
    attr.inherit = attr.task = attr.comm = attr.sample_id_all = 1;
    attr.wakeup_watermark = attr.watermark = news->take_at_once != NULL; /* or else half full */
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
static void drain(struct task_news *news)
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

/* The second pass has all that is older than what the first found, whichever ring it is in. */
void task_news_take(struct task_news *news, news_taker *take)
{
    pthread_mutex_lock(&news->lock);
    drain(news);
    if (take) {
        drain(news);
        ARRAY_SORT(news->waiting, by_time);
        size_t taken = take(news->context, news->waiting.items, news->waiting.count);
        if (taken)
            ARRAY_REMOVE(news->waiting, 0, taken);
    }
    pthread_mutex_unlock(&news->lock);
}

static void *await_news(void *argument)
{
    struct task_news *news = argument;
    size_t count = news->rings.count;
    AUTO_FREE struct pollfd *watched = memory_zeroed(count + 1, sizeof *watched);
    for (size_t i = 0; i <= count; i++)
        watched[i] =
            (struct pollfd){i < count ? news->rings.items[i].descriptor : news->bell, POLLIN, 0};
    priority_raise(&(struct priority){0});
    while (!watched[count].revents) {
        poll(watched, count + 1, -1);
        task_news_take(news, news->take_at_once);
        /* A ring hangs up when its last heir has gone. */
        for (size_t i = 0; i < count; i++)
            watched[i].fd = watched[i].revents & (POLLHUP | POLLERR) ? -1 : watched[i].fd;
    }
    return NULL;
}

bool task_news_start(struct task_news *news, struct error *error)
{
    pthread_mutex_init(&news->lock, NULL);
    news->bell = bell_open(error);
    news->is_running =
        news->bell >= 0 && thread_start(&news->thread, "pmutop-tasks", await_news, news, error);
    if (!news->is_running)
        cleanup_descriptor(&news->bell);
    return news->is_running;
}

void task_news_stop(struct task_news *news)
{
    if (!news->is_running)
        return;
    bell_ring(news->bell);
    pthread_join(news->thread, NULL);
    close(news->bell);
    news->is_running = false;
}

void task_news_close(struct task_news *news)
{
    task_news_stop(news);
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
