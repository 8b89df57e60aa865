#include "symbolize/files/download.h"

#include <dlfcn.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/user/home.h"

#define PROGRESS_PAUSE_NS (200 * NS_PER_MS)

struct client;
typedef int progress_function(struct client *client, long received, long total);

struct library {
    struct client *(*begin)(void);
    void (*end)(struct client *client);
    void (*set_progress)(struct client *client, progress_function *function);
    int (*find)(struct client *client, const unsigned char *id, int size, char **path);
};

/* Where the library keeps its files: a variable, and what follows it. */
static const struct place {
    const char *variable, *rest;
    bool only_if_there;
} places[] = {{"DEBUGINFOD_CACHE_PATH", "", false},
              {"HOME", "/.debuginfod_client_cache", true},
              {"XDG_CACHE_HOME", "/debuginfod_client", false},
              {"HOME", "/.cache/debuginfod_client", false}};

/* The library calls back on the thread that asked. */
static _Thread_local struct download_progress *watched;

bool download_is_configured(void)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    return servers && servers[strspn(servers, " ")];
}

static bool load_library(struct library *library, enum download_kind kind)
{
    void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!handle)
        return false;
    library->begin = dlsym(handle, "debuginfod_begin");
    library->end = dlsym(handle, "debuginfod_end");
    library->set_progress = dlsym(handle, "debuginfod_set_progressfn");
    library->find = dlsym(handle, kind == DOWNLOAD_PROGRAM ? "debuginfod_find_executable"
                                                           : "debuginfod_find_debuginfo");
    return library->begin && library->end && library->set_progress && library->find;
}

/* Anything but 0 ends the download. */
static int on_progress(struct client *client, long received, long total)
{
    (void)client;
    watched->received_bytes = total > 0 ? (uint64_t)received : 0;
    watched->total_bytes = (uint64_t)MAX(total, 0);
    if (clock_now_ns() - watched->rung_ns > PROGRESS_PAUSE_NS) {
        watched->rung_ns = clock_now_ns();
        bell_ring(watched->bell);
    }
    return watched->abandoned;
}

static struct home_visit enter_cache(void)
{
    for (const struct place *place = places; place < places + COUNT_OF(places); place++) {
        char path[PATH_MAX];
        const char *folder = getenv(place->variable);
        text_format(path, sizeof path, "%s%s", folder ? folder : "", place->rest);
        if (folder && *folder && (!place->only_if_there || access(path, F_OK) == 0))
            return home_enter(path);
    }
    return (struct home_visit){0};
}

enum download_result download(const struct build_id *id, enum download_kind kind,
                              struct download_progress *progress)
{
    struct library library;
    if (!load_library(&library, kind))
        return DOWNLOAD_LACKS_LIBRARY;
    CLEANUP(home_leave) __attribute__((unused)) struct home_visit visit = enter_cache();
    struct client *client = progress->abandoned ? NULL : library.begin();
    if (!client)
        return DOWNLOAD_FAILED;
    watched = progress;
    library.set_progress(client, on_progress);
    AUTO_CLOSE int file = library.find(client, id->bytes, (int)id->size, NULL);
    library.end(client);
    progress->received_bytes = progress->total_bytes = 0;
    return file >= 0 ? DOWNLOADED : DOWNLOAD_FAILED;
}

int download_open_cached(const struct build_id *id, enum download_kind kind)
{
    int file = -1;
    for (size_t i = 0; id->size && file < 0 && i < COUNT_OF(places); i++) {
        const char *folder = getenv(places[i].variable);
        if (folder)
            file = file_open_regular("%s%s/%s/%s", folder, places[i].rest, build_id_text(id).text,
                                     kind == DOWNLOAD_PROGRAM ? "executable" : "debuginfo");
    }
    return file;
}
