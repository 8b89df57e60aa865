#include "base/worker.h"

#include "base/thread.h"

static void send(struct job_line *line, struct job *job)
{
    job->next = atomic_load_explicit(&line->sent, memory_order_relaxed);
    /* Pairs with the acquire in receive(): publishes all that the job holds. */
    while (!atomic_compare_exchange_weak_explicit(&line->sent, &job->next, job,
                                                  memory_order_release, memory_order_relaxed))
        continue;
}

/* The oldest job, or the second if `overtakes` and the oldest can wait. */
static struct job *receive(struct job_line *line, bool overtakes)
{
    struct job **link = &line->received;
    if (!*link || !(*link)->next) {
        struct job **end = *link ? &(*link)->next : link;
        struct job *job = atomic_exchange_explicit(&line->sent, NULL, memory_order_acquire);
        for (struct job *older; job; job = older) {
            older = job->next;
            job->next = *end;
            *end = job;
        }
    }
    if (overtakes && *link && (*link)->can_wait && (*link)->next)
        link = &(*link)->next;
    struct job *job = *link;
    if (job)
        *link = job->next;
    return job;
}

void worker_open(struct worker *worker, const char *name, int bell)
{
    *worker = (struct worker){.name = name, .bell = bell};
    sem_init(&worker->work, 0, 0);
}

static void run_job(struct worker *worker, struct job *job)
{
    job->run(job);
    send(&worker->done, job);
    bell_ring(worker->bell);
}

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    while (!worker->closing)
        if (sem_wait(&worker->work) == 0 && !worker->closing)
            run_job(worker, receive(&worker->waiting, true));
    return NULL;
}

void worker_submit(struct worker *worker, struct job *job)
{
    struct error error;
    worker->unfinished++;
    if (!worker->started)
        worker->started = thread_start(&worker->thread, worker->name, run_worker, worker, &error);
    if (!worker->started) { /* slow, but right */
        run_job(worker, job);
        return;
    }
    send(&worker->waiting, job);
    sem_post(&worker->work);
}

struct job *worker_take(struct worker *worker)
{
    struct job *job = worker->unfinished ? receive(&worker->done, false) : NULL;
    worker->unfinished -= job != NULL;
    return job;
}

void worker_close(struct worker *worker, void (*discard)(struct job *job))
{
    worker->closing = true;
    sem_post(&worker->work);
    if (worker->started)
        pthread_join(worker->thread, NULL);
    for (struct job *job; (job = receive(&worker->waiting, false));)
        discard(job);
    for (struct job *job; (job = receive(&worker->done, false));)
        discard(job);
    sem_destroy(&worker->work);
}
