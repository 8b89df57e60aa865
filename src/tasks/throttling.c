#include "tasks/throttling.h"

#include "base/file.h"
#include "base/text.h"

struct throttling throttling_of_cgroup(const char *root, const char *path)
{
    char text[1024];
    file_read(text, sizeof text, "%s%s/cpu.stat", root, path);
    return (struct throttling){text_number_after(text, "nr_periods"),
                               text_number_after(text, "nr_throttled"),
                               text_number_after(text, "throttled_usec") * 1000 +
                                   text_number_after(text, "throttled_time")};
}

/* The top counts too: inside a container it is the container's own cgroup. */
struct throttling throttling_of_process(const char *root, pid_t pid)
{
    struct throttling most = {0};
    struct cgroup_paths paths;
    if (!cgroup_paths_of_process(pid, &paths))
        return most;
    char *path = *paths.of_cpu ? paths.of_cpu : paths.own;
    for (char *end = path + strlen(path) - text_equal(path, "/"); end; end = strrchr(path, '/')) {
        *end = '\0';
        struct throttling own =
            throttling_of_cgroup(path == paths.of_cpu ? CPU_CGROUP_ROOT : root, path);
        if (own.throttled_periods > most.throttled_periods || !most.periods)
            most = own;
    }
    return most;
}
