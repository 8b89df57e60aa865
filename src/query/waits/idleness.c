/* Idle means waiting for work. In doubt a wait is not idle. */
#include "query/waits/paths.h"

/* Of its time, for a thread that sleeps or reads a pipe to have nothing else to do. */
#define ALL_BUT_ALWAYS 0.9
#define LONG_SLEEP_NS (900 * NS_PER_MS)

struct thread_waits {
    struct {
        int32_t tid;
        uint32_t event;
    } key;
    uint64_t period;      /* in waits that may be for work */
    uint64_t sleeping_ns; /* in those that need patience, and in coming back from them */
    bool serves;          /* it waits for clients, or in a poll */
    uint32_t shallowest;  /* of its idle ones, plus one */
};

typedef TABLE(struct thread_waits) threads_table;

/* By its own stack and its wakers alone. */
static bool may_be_for_work(const struct wait_path *path)
{
    /* A thing that threads hand to each other is contended, and work comes from others. */
    bool is_contended = path->by_peers_ns > path->woken_ns / 2;
    bool has_own_code = path->depth || path->is_cut;
    if (path->blocks_loop)
        return false;
    switch (path->kind) {
    case WAIT_REQUEST:
        return true;
    case WAIT_POLL:
        return !has_own_code || !is_contended;
    case WAIT_NETWORK: /* for an answer */
        return !has_own_code;
    case WAIT_CONDITION:
    case WAIT_SLEEP:
    case WAIT_PIPE:
    case WAIT_CHILD:
    case WAIT_OTHER:
        /* A coroutine has no callers that would tell, but one that awaits another has a job. */
        return !has_own_code ||
               !(is_contended || path->is_called_back ||
                 (path->key.is_sampled && path->is_interpreted && path->depth > 1));
    default:
        return false;
    }
}

/* Work does not come in these ways, unless a thread does nothing else. */
static bool needs_patience(const struct wait_path *path)
{
    return path->depth && path->kind != WAIT_REQUEST && path->kind != WAIT_POLL &&
           path->kind != WAIT_CONDITION;
}

static struct thread_waits *thread_of(threads_table *threads, const struct thread_path *entry,
                                      const struct wait_path *path)
{
    struct thread_waits wanted = {.key = {entry->key.tid, path->key.event}};
    uint32_t id = TABLE_INTERN(*threads, &wanted.key);
    return &threads->items[id];
}

/* Tasks without a thread all bear their process's id. */
static struct wait_path *idle_path_of(struct wait_paths *paths, const struct thread_path *entry)
{
    struct wait_path *path = &paths->list.items[entry->key.path];
    return path->is_idle && !path->key.is_sampled ? path : NULL;
}

/* Under a process's id, and an event that there is not. */
static struct thread_waits *process_of(threads_table *threads, const struct thread_path *entry)
{
    struct thread_waits wanted = {.key = {entry->pid, NO_ID}};
    uint32_t id = TABLE_INTERN(*threads, &wanted.key);
    return &threads->items[id];
}

static void sum_threads(struct wait_paths *paths, threads_table *threads)
{
    ARRAY_EACH(entry, paths->of_threads) {
        const struct wait_path *path = &paths->list.items[entry->key.path];
        bool awaits_work = path->is_idle && !needs_patience(path);
        process_of(threads, entry)->serves |= awaits_work;
        if (path->key.is_sampled)
            continue;
        struct thread_waits *thread = thread_of(threads, entry, path);
        thread->period += path->is_idle ? entry->period : 0;
        thread->serves |= awaits_work && (path->kind == WAIT_REQUEST || path->kind == WAIT_POLL);
        if (path->is_idle ? !awaits_work : wait_strikes_anywhere(path->kind))
            thread->sleeping_ns += entry->period;
    }
}

/* A worker that is never without work can sleep all the time too. So where sleeps are short, only a
 * lone thread is taken for a timer, and only beside others that wait for work. */
static bool may_be_timer(const struct wait_path *path, const struct thread_waits *process)
{
    return path->amount.period >= path->amount.samples * LONG_SLEEP_NS || path->kind == WAIT_PIPE ||
           path->kind == WAIT_OTHER ||
           (path->kind == WAIT_SLEEP && path->threads == 1 && process->serves);
}

/* A thread that came late or has gone waits for less than the whole time, so the most patient at
 * each path decides. */
static void drop_busy_sleepers(struct wait_paths *paths, threads_table *threads)
{
    const struct profile *profile = paths->profile;
    AUTO_FREE bool *is_patient = memory_zeroed(paths->list.count, sizeof *is_patient);
    ARRAY_EACH(entry, paths->of_threads) {
        const struct wait_path *path = idle_path_of(paths, entry);
        if (!path || !may_be_timer(path, process_of(threads, entry)))
            continue;
        const struct thread_waits *thread = thread_of(threads, entry, path);
        double seconds = profile_seconds(profile, (struct time_range){0, UINT64_MAX},
                                         profile->events.items[path->key.event].since_ns);
        is_patient[entry->key.path] |=
            !thread->serves && seconds_from_ns(thread->sleeping_ns) >= ALL_BUT_ALWAYS * seconds;
    }
    for (size_t i = 0; i < paths->list.count; i++) {
        struct wait_path *path = &paths->list.items[i];
        path->is_idle &= path->key.is_sampled || !needs_patience(path) || is_patient[i];
    }
}

/* A thread waits for work in its outermost loop. Any deeper wait is in the midst of a job, but for
 * one for a client's next request. */
static void drop_inner_waits(struct wait_paths *paths, threads_table *threads)
{
    ARRAY_EACH(entry, paths->of_threads) {
        const struct wait_path *path = idle_path_of(paths, entry);
        struct thread_waits *thread =
            path && !path->is_cut ? thread_of(threads, entry, path) : NULL;
        /* What it waited for as it started is no loop. */
        if (thread && entry->period >= thread->period / 100 &&
            (!thread->shallowest || path->depth < thread->shallowest - 1))
            thread->shallowest = path->depth + 1;
    }
    ARRAY_EACH(entry, paths->of_threads) {
        struct wait_path *path = idle_path_of(paths, entry);
        uint32_t shallowest = path ? thread_of(threads, entry, path)->shallowest : 0;
        if (shallowest && path->kind != WAIT_REQUEST && path->depth >= shallowest)
            path->is_idle = false;
    }
}

void wait_paths_judge_idleness(struct wait_paths *paths)
{
    threads_table threads = {0};
    ARRAY_EACH(path, paths->list)
        path->is_idle = may_be_for_work(path);
    sum_threads(paths, &threads);
    drop_busy_sleepers(paths, &threads);
    drop_inner_waits(paths, &threads);
    TABLE_FREE(threads);
}
