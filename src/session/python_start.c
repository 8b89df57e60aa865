#include "session/python_start.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "maps/discover.h"
#include "tasks/members.h"

#define PATIENCE_NS (500 * NS_PER_MS)

static void notice(void *finder, const struct meta *meta)
{
    struct meta completed = *meta;
    if (meta->kind != META_MAP)
        return;
    discover_modification(&completed);
    python_finder_notice(finder, &completed);
}

void python_search_target(struct python *python, const struct target *target)
{
    uint64_t deadline_ns = clock_now_ns() + PATIENCE_NS;
    ARRAY_EACH(root, target->roots) {
        if (root->id != target->command.pid)
            discover_process(procfs_process_of(root->id), root->id, 0, notice, &python->finder);
    }
    CLEANUP(id_list_free) struct id_list in_cgroups = {0};
    target_cgroup_processes(target, &in_cgroups);
    for (size_t i = 0; i < in_cgroups.ids.count && clock_now_ns() < deadline_ns; i++)
        discover_process(in_cgroups.ids.items[i], in_cgroups.ids.items[i], 0, notice,
                         &python->finder);
    while (python_finder_is_busy(&python->finder) && clock_now_ns() < deadline_ns) {
        usleep(200);
        python_finder_update(&python->finder, NULL);
    }
}

bool python_is_wanted(const struct python *python)
{
    return python->finder.wants_probe && !python->probe && !python->finder.is_refused;
}

struct python_probe *python_load_or_note(const struct python *python, bool without_bpf,
                                         struct notes *notes)
{
    struct error error = {.cause = "reading them takes BPF, so leave out --no-bpf"};
    struct python_probe *probe = without_bpf ? NULL : python_load(python, &error);
    if (!probe)
        notes_set(notes, "python",
                  "Python's own functions are not shown: %s. Or start Python 3.12 or later with -X "
                  "perf, and use -g",
                  error.cause);
    return probe;
}

void python_update_notes(const struct python *python, struct notes *notes)
{
    int minor = python->finder.unknown_minor;
    uint64_t lost = python->probe ? python_probe_lost(python->probe) : 0;
    char version[32] = "2";
    if (minor > 0)
        text_format(version, sizeof version, "3.%d", minor);
    if (minor >= 0)
        notes_set(notes, "python version",
                  "the functions of this Python %s are not shown: pmutop reads 64-bit CPython 3.%d "
                  "to 3.%d%s",
                  version, PYTHON_OLDEST_MINOR, PYTHON_NEWEST_MINOR,
                  minor > PYTHON_NEWEST_MINOR ? ". Start it with -X perf, and use -g" : "");
    if (python->probe && python_probe_gave_up(python->probe))
        notes_set(notes, "python threads",
                  "Python's functions are shown only for the newest %s threads of a process",
                  text_grouped(PYTHON_MOST_THREADS).text);
    if (lost)
        notes_set(notes, "python stacks",
                  "%s Python stacks found no room, so their samples show the interpreter: lower -F",
                  text_grouped(lost).text);
}
