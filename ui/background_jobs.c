#include "ui/background_jobs.h"

#include <poll.h>

#include "base/clock.h"
#include "base/thread.h"
#include "ui/app.h"

void background_job_start(struct app *app, struct background_job *job, void (*run)(struct job *job),
                          void (*finish)(struct background_job *job, struct app *app))
{
    job->work = (struct job){.run = run};
    job->finish = finish;
    worker_open(&job->worker, "pmutop-job", app->jobs.bell);
    ARRAY_PUSH(app->jobs.list, job);
    worker_submit(&job->worker, &job->work);
}

bool background_jobs_collect(struct app *app)
{
    bool any = false;
    if (app->jobs.list.count || app->calls)
        bell_clear(app->jobs.bell);
    for (size_t i = app->jobs.list.count; i-- > 0;) {
        struct background_job *job = app->jobs.list.items[i];
        if (!worker_take(&job->worker))
            continue;
        worker_close(&job->worker, NULL);
        ARRAY_REMOVE(app->jobs.list, i, 1);
        job->finish(job, app);
        any = true;
    }
    return any;
}

bool background_jobs_wait(struct app *app, uint64_t deadline_ns)
{
    while (app->jobs.list.count && clock_now_ns() < deadline_ns) {
        poll(&(struct pollfd){app->jobs.bell, POLLIN, 0}, 1, clock_timeout_ms(deadline_ns));
        background_jobs_collect(app);
    }
    return !app->jobs.list.count;
}

void background_jobs_close(struct background_jobs *jobs)
{
    if (!jobs->list.count) /* or one that hangs may still ring */
        cleanup_descriptor(&jobs->bell);
    ARRAY_FREE(jobs->list);
}
