#include "base/worker.h"

#include "base/thread.h"

void worker_open(struct worker *worker, const char *name, int bell)
{
    *worker = (struct worker){.name = name, .bell = bell};
    pthread_mutex_init(&worker->lock, NULL);
    pthread_cond_init(&worker->work, NULL);
}

static struct job *wait_for_job(struct worker *worker)
{
    struct job *job = NULL;
    pthread_mutex_lock(&worker->lock);
    while (!worker->closing && !worker->waiting.count)
        pthread_cond_wait(&worker->work, &worker->lock);
    if (!worker->closing) {
        size_t next = worker->waiting.count > 1 && worker->waiting.items[0]->can_wait;
        job = worker->waiting.items[next];
        ARRAY_REMOVE(worker->waiting, next, 1);
    }
    pthread_mutex_unlock(&worker->lock);
    return job;
}

static void run_job(struct worker *worker, struct job *job)
{
    job->run(job);
    pthread_mutex_lock(&worker->lock);
    ARRAY_PUSH(worker->done, job);
    pthread_mutex_unlock(&worker->lock);
    bell_ring(worker->bell);
}

static void *run_worker(void *worker)
{
    for (struct job *job; (job = wait_for_job(worker));)
        run_job(worker, job);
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
    pthread_mutex_lock(&worker->lock);
    ARRAY_PUSH(worker->waiting, job);
    pthread_cond_signal(&worker->work);
    pthread_mutex_unlock(&worker->lock);
}

struct job *worker_take(struct worker *worker)
{
    struct job *job = NULL;
    if (!worker->unfinished)
        return NULL;
    pthread_mutex_lock(&worker->lock);
    if (worker->done.count) {
        job = worker->done.items[0];
        ARRAY_REMOVE(worker->done, 0, 1);
        worker->unfinished--;
    }
    pthread_mutex_unlock(&worker->lock);
    return job;
}

void worker_close(struct worker *worker, void (*discard)(struct job *job))
{
    pthread_mutex_lock(&worker->lock);
    worker->closing = true;
    pthread_cond_signal(&worker->work);
    pthread_mutex_unlock(&worker->lock);
    if (worker->started)
        pthread_join(worker->thread, NULL);
    ARRAY_EACH(job, worker->waiting)
        discard(*job);
    ARRAY_EACH(job, worker->done)
        discard(*job);
    ARRAY_FREE(worker->waiting);
    ARRAY_FREE(worker->done);
}
