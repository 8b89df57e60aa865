/* Idle means waiting for work. In doubt a wait is not idle. */
#include "query/waits/paths.h"

/* Of its time, for a thread that sleeps or reads a pipe to have nothing else to do. */
#define ALL_BUT_ALWAYS 0.9

struct thread_waits {
    struct {
        int32_t tid;
        uint32_t event;
    } key;
    uint64_t period;      /* in waits that may be for work */
    uint64_t sleeping_ns; /* in those that need patience, and in coming back from them */
    uint32_t shallowest;  /* of its idle ones, plus one */
};

typedef TABLE(struct thread_waits) threads_table;

/* By its own stack and its wakers alone. */
static bool may_be_for_work(const struct wait_path *path)
{
    /* A thing that threads hand to each other is contended, and work comes from others. */
    bool is_contended = path->by_peers_ns > path->woken_ns / 2;
    bool has_own_code = path->depth || path->is_cut;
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

/* A thread that came late or has gone waits for less than the whole time, so the most patient at
 * each path decides. */
static void drop_busy_sleepers(struct wait_paths *paths, threads_table *threads)
{
    const struct profile *profile = paths->profile;
    AUTO_FREE bool *is_patient = memory_zeroed(paths->list.count, sizeof *is_patient);
    ARRAY_EACH(entry, paths->of_threads) {
        const struct wait_path *path = idle_path_of(paths, entry);
        const struct wait_path *any = &paths->list.items[entry->key.path];
        struct thread_waits *thread = thread_of(threads, entry, any);
        thread->period += path ? entry->period : 0;
        if (path ? needs_patience(path) : wait_strikes_anywhere(any->kind) && !any->key.is_sampled)
            thread->sleeping_ns += entry->period;
    }
    ARRAY_EACH(entry, paths->of_threads) {
        const struct wait_path *path = idle_path_of(paths, entry);
        if (!path)
            continue;
        double seconds = profile_seconds(profile, (struct time_range){0, UINT64_MAX},
                                         profile->events.items[path->key.event].since_ns);
        is_patient[entry->key.path] |=
            seconds_from_ns(thread_of(threads, entry, path)->sleeping_ns) >=
            ALL_BUT_ALWAYS * seconds;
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
    drop_busy_sleepers(paths, &threads);
    drop_inner_waits(paths, &threads);
    TABLE_FREE(threads);
}
