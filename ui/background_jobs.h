/* Work that may wait for a disk or a server, done away from the screen. Each job has a thread of
 * its own, so one that hangs holds up no other. It touches nothing but itself. The main thread. */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/worker.h"

struct app;

/* The first member of a larger struct. */
struct background_job {
    struct job work;
    struct worker worker;
    /* On the main thread. It frees the job, or starts it again. */
    void (*finish)(struct background_job *job, struct app *app);
};

struct background_jobs {
    ARRAY(struct background_job *) list; /* under way */
    int bell;
};

void background_job_start(struct app *app, struct background_job *job, void (*run)(struct job *job),
                          void (*finish)(struct background_job *job, struct app *app));
/* Finishes those that are done. True if there were any. */
bool background_jobs_collect(struct app *app);
/* Waits for all of them, up to a time. Returns whether they are done. */
bool background_jobs_wait(struct app *app, uint64_t deadline_ns);
void background_jobs_close(struct background_jobs *jobs);
