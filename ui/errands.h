/* Work that may wait for a disk or a server, done away from the screen. Each errand has a thread of
 * its own, so one that hangs holds up no other. It touches nothing but itself. The main thread. */
#pragma once

#include "base/worker.h"
#include "ui/app.h"

/* The first member of a larger struct. */
struct errand {
    struct job job;
    struct worker worker;
    /* On the main thread. It frees the errand, or starts it again. */
    void (*finish)(struct errand *errand, struct app *app);
};

void errand_start(struct app *app, struct errand *errand, void (*run)(struct job *job),
                  void (*finish)(struct errand *errand, struct app *app));
/* Finishes those that are done. True if there were any. */
bool errands_collect(struct app *app);
/* Waits for all of them, up to a time. Returns whether they are done. */
bool errands_wait(struct app *app, uint64_t deadline_ns);

/* At first its number, as a look-up can cost a trip to a directory server. */
const char *errands_user_name(struct app *app, uid_t user);
