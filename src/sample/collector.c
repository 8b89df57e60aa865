#include "sample/collector.h"

#include <sys/epoll.h>

#include "base/clock.h"

/* Batches start this quick, so that the first screen fills at once, and slow to the interval. */
#define FIRST_BATCH_NS (20 * NS_PER_MS)
/* A short-lived process must still be there when we read its maps and open its files. */
#define LONGEST_SLEEP_NS (250 * NS_PER_MS)
/* While stacks wait for unwind rules. */
#define RULES_SLEEP_NS (5 * NS_PER_MS)

bool collector_open(struct collector *collector, uint64_t interval_ns, struct error *error)
{
    collector->interval_ns = interval_ns;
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
    intake_free(&collector->intake);
}

static bool publish(struct collector *collector, uint64_t now_ns)
{
    struct histogram *histogram = collector->intake.histogram;
    ARRAY_EACH(set, collector->intake.ring_sets) {
        ARRAY_EACH(sampled, (*set)->events) {
            if (!(*sampled)->metadata)
                sampled_event_account(*sampled, false, histogram_tally(histogram, (*sampled)->id));
        }
    }
    if (!histogram_publish(histogram, now_ns))
        return false;
    bell_ring(collector->batch_bell);
    return true;
}

bool collector_flush(struct collector *collector)
{
    uint64_t now_ns = clock_now_ns();
    collector->began_ns = 0; /* something is about to change, and should show at once */
    collector->intake.batch_is_due = true;
    intake_round(&collector->intake);
    intake_finish_stacks(&collector->intake);
    return publish(collector, now_ns);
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
    uint64_t longest_ns =
        collector->intake.backlog.samples.count ? RULES_SLEEP_NS : LONGEST_SLEEP_NS;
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
        collector->intake.batch_is_due = due;
        intake_round(&collector->intake);
        if (due || histogram_is_urgent(collector->intake.histogram))
            publish(collector, now_ns);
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

void collector_add(struct collector *collector, struct sampled_event *sampled)
{
    struct intake *intake = &collector->intake;
    intake_sources_changed(intake);
    ARRAY_EACH(set, intake->ring_sets) {
        if (ring_set_join(*set, sampled))
            return;
    }
    ARRAY_PUSH(intake->ring_sets, ring_set_create(sampled));
}

bool collector_open_off_cpu(struct collector *collector, const struct event *event, uint16_t id,
                            const struct target *target, const struct sampling *sampling,
                            struct error *error)
{
    struct intake *intake = &collector->intake;
    struct off_cpu_sink sink = {&intake->tracker, &intake->unwinder, intake->histogram};
    if (intake->off_cpu)
        return fail_usage(error, "off-cpu can be sampled only once at a time");
    intake->off_cpu = off_cpu_open(event, id, target, sampling, sink, error);
    if (intake->off_cpu)
        epoll_ctl(collector->epoll, EPOLL_CTL_ADD, off_cpu_descriptor(intake->off_cpu),
                  &(struct epoll_event){.events = EPOLLIN | EPOLLET});
    return intake->off_cpu != NULL;
}

void collector_close_off_cpu(struct collector *collector)
{
    struct intake *intake = &collector->intake;
    if (!intake->off_cpu)
        return;
    collector_stop(collector);
    intake->batch_is_due = true;
    intake_round(intake);
    intake_finish_stacks(intake);
    off_cpu_close(intake->off_cpu);
    intake->off_cpu = NULL;
}

void collector_remove(struct collector *collector, struct sampled_event *sampled)
{
    struct intake *intake = &collector->intake;
    sampled_event_enable(sampled, false);
    intake_round(intake);
    if (!sampled->metadata)
        sampled_event_account(sampled, true, histogram_tally(intake->histogram, sampled->id));
    for (size_t i = intake->ring_sets.count; i-- > 0;) {
        if (!ring_set_leave(intake->ring_sets.items[i], sampled)) {
            ring_set_destroy(intake->ring_sets.items[i]);
            ARRAY_REMOVE(intake->ring_sets, i, 1);
        }
    }
}
