#include "ui/user_names.h"

#include <pwd.h>

#include "base/text.h"
#include "ui/app.h"

struct user_lookup {
    struct background_job job;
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

static void take_user(struct background_job *job, struct app *app)
{
    struct user_lookup *lookup = (struct user_lookup *)job;
    app->dashboards.user_names.items[lookup->index] = lookup->user;
    free(lookup);
}

const char *user_name_of(struct app *app, uid_t user)
{
    ARRAY_EACH(known, app->dashboards.user_names) {
        if (known->user == user)
            return known->name;
    }
    struct user_lookup *lookup = memory_zeroed(1, sizeof *lookup);
    lookup->index = app->dashboards.user_names.count;
    lookup->user.user = user;
    text_format(lookup->user.name, sizeof lookup->user.name, "%u", user);
    ARRAY_PUSH(app->dashboards.user_names, lookup->user);
    background_job_start(app, &lookup->job, look_up_user, take_user);
    return ARRAY_LAST(app->dashboards.user_names).name;
}
