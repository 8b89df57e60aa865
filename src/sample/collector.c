#include "sample/collector.h"

#include <sys/epoll.h>

#include "base/clock.h"
#include "runtime/runtime_frames.h"

/* Batches start this quick, so that the first screen fills at once, and slow to the interval. */
#define FIRST_BATCH_NS (20 * NS_PER_MS)
/* A short-lived process must still be there when we read its maps and open its files. */
#define LONGEST_SLEEP_NS (250 * NS_PER_MS)
/* While stacks wait for unwind rules, or a file is searched for an interpreter. */
#define FILE_SLEEP_NS (5 * NS_PER_MS)

static void ring_batch_bell(void *collector)
{
    bell_ring(((const struct collector *)collector)->batch_bell);
}

bool collector_open(struct collector *collector, struct pipeline *pipeline, uint64_t interval_ns,
                    struct error *error)
{
    collector->pipeline = pipeline;
    pipeline->announce = ring_batch_bell;
    pipeline->listener = collector;
    collector->interval_ns = interval_ns;
    collector->longest_sleep_ns = LONGEST_SLEEP_NS;
    collector->stop_bell = bell_open(error);
    collector->batch_bell = bell_open(error);
    collector->epoll = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event stop = {.events = EPOLLIN, .data.u32 = 1};
    if (collector->stop_bell < 0 || collector->batch_bell < 0)
        return false;
    if (collector->epoll < 0 ||
        epoll_ctl(collector->epoll, EPOLL_CTL_ADD, collector->stop_bell, &stop) != 0)
        return fail_system(error, "cannot set up epoll");
    return true;
}

void collector_close(struct collector *collector)
{
    collector_stop(collector);
    collector_stay_stopped(collector);
    cleanup_descriptor(&collector->epoll);
    cleanup_descriptor(&collector->stop_bell);
    cleanup_descriptor(&collector->batch_bell);
}

void collector_watch(const struct collector *collector, int descriptor)
{
    epoll_ctl(collector->epoll, EPOLL_CTL_ADD, descriptor,
              &(struct epoll_event){.events = EPOLLIN | EPOLLET});
}

bool collector_flush(struct collector *collector)
{
    uint64_t now_ns = clock_now_ns();
    collector->began_ns = 0; /* something is about to change, and should show at once */
    pipeline_round(collector->pipeline, true);
    return pipeline_publish(collector->pipeline, now_ns);
}

static void schedule_batch(struct collector *collector, uint64_t now_ns)
{
    uint64_t age_ns = now_ns - collector->began_ns;
    uint64_t on_beat_ns = now_ns + collector->interval_ns - age_ns % collector->interval_ns;
    collector->next_batch_ns = MIN(on_beat_ns, now_ns + MAX(age_ns, FIRST_BATCH_NS));
}

static bool sleep_until_needed(const struct collector *collector)
{
    struct epoll_event ready[64];
    int timeout_ms = clock_timeout_ms(collector->next_batch_ns);
    const struct pipeline *pipeline = collector->pipeline;
    bool awaits_file =
        pipeline->backlog.samples.count ||
        (collector->eager_ns && clock_now_ns() - collector->began_ns < collector->eager_ns) ||
        (pipeline->runtime_frames && runtime_finder_is_busy(&pipeline->runtime_frames->finder));
    uint64_t longest_ns = awaits_file ? FILE_SLEEP_NS : collector->longest_sleep_ns;
    int count = epoll_wait(collector->epoll, ready, COUNT_OF(ready),
                           MIN(timeout_ms, (int)(longest_ns / NS_PER_MS)));
    for (int i = 0; i < count; i++)
        if (ready[i].data.u32)
            return false;
    return true;
}

static void *run_collector(void *argument)
{
    struct collector *collector = argument;
    while (sleep_until_needed(collector)) {
        uint64_t now_ns = clock_now_ns();
        bool due = now_ns >= collector->next_batch_ns;
        pipeline_round(collector->pipeline, due);
        if (due || histogram_is_urgent(collector->pipeline->histogram))
            pipeline_publish(collector->pipeline, now_ns);
        if (due)
            schedule_batch(collector, now_ns);
    }
    return NULL;
}

bool collector_start(struct collector *collector, struct error *error)
{
    if (collector->running)
        return true;
    if (!collector->began_ns) {
        collector->began_ns = clock_now_ns();
        schedule_batch(collector, collector->began_ns);
    }
    priority_raise(&collector->priority); /* for the new thread to inherit */
    collector->running =
        thread_start(&collector->thread, "pmutop-collect", run_collector, collector, error);
    priority_restore(&collector->priority);
    return collector->running;
}

void collector_stop(struct collector *collector)
{
    if (!collector->running)
        return;
    priority_raise(&collector->priority);
    bell_ring(collector->stop_bell);
    pthread_join(collector->thread, NULL);
    bell_clear(collector->stop_bell);
    collector->running = false;
}

void collector_stay_stopped(struct collector *collector)
{
    priority_restore(&collector->priority);
}
