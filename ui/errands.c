#include "ui/errands.h"

#include <poll.h>
#include <pwd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"

void errand_start(struct app *app, struct errand *errand, void (*run)(struct job *job),
                  void (*finish)(struct errand *errand, struct app *app))
{
    errand->job = (struct job){.run = run};
    errand->finish = finish;
    worker_open(&errand->worker, "pmutop-errand", app->errand_bell);
    ARRAY_PUSH(app->errands, errand);
    worker_submit(&errand->worker, &errand->job);
}

bool errands_collect(struct app *app)
{
    bool any = false;
    if (app->errands.count || app->calls)
        bell_clear(app->errand_bell);
    for (size_t i = app->errands.count; i-- > 0;) {
        struct errand *errand = app->errands.items[i];
        if (!worker_take(&errand->worker))
            continue;
        worker_close(&errand->worker, NULL);
        ARRAY_REMOVE(app->errands, i, 1);
        errand->finish(errand, app);
        any = true;
    }
    return any;
}

bool errands_wait(struct app *app, uint64_t deadline_ns)
{
    while (app->errands.count && clock_now_ns() < deadline_ns) {
        poll(&(struct pollfd){app->errand_bell, POLLIN, 0}, 1, clock_timeout_ms(deadline_ns));
        errands_collect(app);
    }
    return !app->errands.count;
}

struct user_lookup {
    struct errand errand;
    size_t index;
    struct user_name user;
};

static void look_up_user(struct job *job)
{
    struct user_name *user = &((struct user_lookup *)job)->user;
    char texts[16384];
    struct passwd entry;
    struct passwd *found = NULL;
    getpwuid_r(user->user, &entry, texts, sizeof texts, &found);
    if (found)
        text_copy(user->name, sizeof user->name, found->pw_name);
}

static void keep_user(struct errand *errand, struct app *app)
{
    struct user_lookup *lookup = (struct user_lookup *)errand;
    app->user_names.items[lookup->index] = lookup->user;
    free(lookup);
}

const char *errands_user_name(struct app *app, uid_t user)
{
    ARRAY_EACH(known, app->user_names) {
        if (known->user == user)
            return known->name;
    }
    struct user_lookup *lookup = memory_zeroed(1, sizeof *lookup);
    lookup->index = app->user_names.count;
    lookup->user.user = user;
    text_format(lookup->user.name, sizeof lookup->user.name, "%u", user);
    ARRAY_PUSH(app->user_names, lookup->user);
    errand_start(app, &lookup->errand, look_up_user, keep_user);
    return ARRAY_LAST(app->user_names).name;
}
