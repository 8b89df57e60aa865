#include "event/tracepoint.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "event/event.h"

enum { DIRECTORY_FLAGS = O_RDONLY | O_DIRECTORY | O_CLOEXEC };

static int mount_detached(void)
{
    AUTO_CLOSE int setup = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (setup < 0 || syscall(SYS_fsconfig, setup, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return -1;
    AUTO_CLOSE int root = (int)syscall(SYS_fsmount, setup, FSMOUNT_CLOEXEC, 0);
    return root < 0 ? -1 : openat(root, "events", DIRECTORY_FLAGS);
}

int tracepoint_open_directory(void)
{
    int directory = open("/sys/kernel/tracing/events", DIRECTORY_FLAGS);
    if (directory < 0)
        directory = open("/sys/kernel/debug/tracing/events", DIRECTORY_FLAGS);
    return directory < 0 ? mount_detached() : directory;
}

int64_t tracepoint_id(int directory, const char *full_name)
{
    const char *colon = strchr(full_name, ':');
    char path[PATH_MAX];
    char text[32];
    uint64_t id;
    if (!colon)
        return -1;
    text_format(path, sizeof path, "%.*s/%s/id", (int)(colon - full_name), full_name, colon + 1);
    bool found = file_read_at(directory, path, text, sizeof text) && text_to_unsigned(text, &id);
    return found ? (int64_t)id : -1;
}

struct name {
    char text[EVENT_NAME_SIZE];
};

static int compare_names(const void *left, const void *right)
{
    return strcmp(left, right);
}

void tracepoint_each(int directory, const char *system, const char *name, event_visitor *visit,
                     void *context)
{
    ARRAY(struct name) found = {0};
    AUTO_CLOSEDIR DIR *systems = directory < 0 ? NULL : directory_open_at(directory, ".");
    for (const char *group; (group = directory_next(systems));) {
        if (fnmatch(system, group, 0) != 0)
            continue;
        AUTO_CLOSEDIR DIR *events = directory_open_at(directory, "%s", group);
        for (const char *event; (event = directory_next(events));) {
            struct name full;
            if (text_equal(event, "enable") || text_equal(event, "filter") ||
                fnmatch(name, event, 0) != 0)
                continue;
            text_format(full.text, sizeof full.text, "%s:%s", group, event);
            ARRAY_PUSH(found, full);
        }
    }
    ARRAY_SORT(found, compare_names);
    ARRAY_EACH(full, found)
        visit(context, &(struct event_entry){KIND_TRACEPOINT, full->text, NULL, "Tracepoint"});
    ARRAY_FREE(found);
}
