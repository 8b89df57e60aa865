#include "calls/probe_set.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "base/table.h"
#include "calls/probe_keeper.h"
#include "perf/open.h"

_Static_assert(sizeof((struct probe_key *)0)->path == PROBE_PATH_SIZE, "the kernel's name for it");

/* The set has a descriptor of its own for a file, so that the kernel's name for that is its own. */
struct set_file {
    int given, own;
};

struct set_place {
    struct spot {
        int64_t file;
        uint64_t offset;
    } key;
    struct probe_key name;
    struct probe_action action;
};

struct set_process {
    pid_t id;
    pid_t holder; /* a thread that has an event; or 0 */
    bool has_ended;
    ARRAY(int) events;
};

struct probe_set {
    struct probe_handler handler;
    uint32_t family, edition;
    enum probe_heirs heirs;
    struct probe_definition definition;
    struct probe_keeper keeper;
    int anchor; /* the event that holds the BPF program, which then runs for all of them */
    ARRAY(struct set_file) files;
    TABLE(struct set_place) places;
    ARRAY(struct set_process) processes; /* by id */
};

struct probe_set *probe_set_create(struct probe_handler handler, uint32_t family, uint32_t edition,
                                   enum probe_heirs heirs)
{
    struct probe_set *set = memory_zeroed(1, sizeof *set);
    *set = (struct probe_set){handler,     family, edition, heirs, {-1, -1, -1, 0, false, ""},
                              .anchor = -1};
    return set;
}

static void close_events(struct set_process *process)
{
    ARRAY_EACH(event, process->events)
        close(*event);
    ARRAY_FREE(process->events);
}

void probe_set_destroy(struct probe_set *set)
{
    if (!set)
        return;
    ARRAY_EACH(process, set->processes)
        close_events(process);
    probe_keeper_free(&set->keeper);
    cleanup_descriptor(&set->anchor);
    probe_definition_close(&set->definition);
    ARRAY_EACH(place, set->places)
        probe_handler_remove(set->handler, &place->name);
    ARRAY_EACH(file, set->files)
        cleanup_descriptor(&file->own);
    ARRAY_FREE(set->files);
    TABLE_FREE(set->places);
    ARRAY_FREE(set->processes);
    free(set);
}

static int own_descriptor(struct probe_set *set, int given)
{
    ARRAY_EACH(file, set->files) {
        if (file->given == given)
            return file->own;
    }
    ARRAY_PUSH(set->files, (struct set_file){given, fcntl(given, F_DUPFD_CLOEXEC, 0)});
    return ARRAY_LAST(set->files).own;
}

struct probe_action *probe_set_action(struct probe_set *set, int file, uint64_t offset)
{
    struct spot spot = {own_descriptor(set, file), offset};
    uint32_t id = TABLE_FIND(set->places, &spot);
    if (id == NO_ID) {
        id = TABLE_ADD(set->places, &spot);
        set->places.items[id].action = (struct probe_action){
            set->family, set->edition, .enters = NO_SLOT, .loops = NO_SLOT, .passes_loop = NO_SLOT};
    }
    return &set->places.items[id].action;
}

bool probe_set_define(struct probe_set *set, struct error *error)
{
    if (!probe_definition_open(&set->definition, set->heirs == HEIRS_ALL, error))
        return false;
    ARRAY_EACH(place, set->places) {
        place->name.offset = place->key.offset;
        if (!probe_definition_add(&set->definition, (int)place->key.file, place->key.offset,
                                  place->name.path, error))
            return false;
        if (!probe_handler_add(set->handler, &place->name, &place->action))
            return fail(error, errno, "the functions need over %d probes", CALL_MOST_PROBES);
    }
    return probe_definition_ids(&set->definition, &set->keeper.ids, error);
}

/* The event only stands for the breakpoints, and never counts. */
static int open_event(const struct probe_set *set, struct scope scope, bool is_inherited)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT,
                                   .size = sizeof attr,
                                   .config = set->keeper.ids.event,
                                   .disabled = 1,
                                   .inherit = is_inherited};
#ifdef PERF_ATTR_SIZE_VER7
    attr.remove_on_exec = set->heirs == HEIRS_NO_CHILD_OR_EXEC && procfs_kernel_is_from("5.13");
#endif
    return event_open_sparing(&attr, scope, scope.kind == SCOPE_TASK ? -1 : sched_getcpu(), -1);
}

/* It must not be inherited: from Linux 6.10 on, the first heir to end takes the program away. */
static bool need_anchor(struct probe_set *set, struct scope scope)
{
    AUTO_CLOSE int event = set->anchor < 0 ? open_event(set, scope, false) : -1;
    if (event >= 0 && probe_handler_attach(set->handler, event))
        set->anchor = take_descriptor(&event);
    return set->anchor >= 0;
}

/* A process has the breakpoints while one of its threads has an event. To hand them on at a fork,
 * each must have one. */
static bool add_threads(struct probe_set *set, pid_t id, const struct id_list *threads, size_t at)
{
    struct set_process process = {.id = id};
    int code = 0;
    ARRAY_EACH(tid, threads->ids) {
        struct scope scope = {SCOPE_TASK, *tid};
        int holder = set->heirs == HEIRS_ALL ? event_open_holder(scope) : -1;
        int event = need_anchor(set, scope) ? open_event(set, scope, set->heirs == HEIRS_ALL) : -1;
        code = event < 0 && errno != ESRCH ? errno : 0;
        if (holder >= 0)
            ARRAY_PUSH(process.events, holder);
        if (event >= 0)
            ARRAY_PUSH(process.events, event);
        if (event >= 0 && !process.holder)
            process.holder = *tid;
        if (code || (process.holder && set->heirs != HEIRS_ALL))
            break;
    }
    ARRAY_INSERT(set->processes, at, process);
    errno = code;
    return !code;
}

static bool add(struct probe_set *set, pid_t id, bool is_process)
{
    CLEANUP(id_list_free) struct id_list threads = {0};
    size_t at = ARRAY_PARTITION(set->processes, each, each->id < id);
    if (at < set->processes.count && set->processes.items[at].id == id)
        return true;
    if (is_process)
        procfs_threads(id, &threads);
    else
        ARRAY_PUSH(threads.ids, id);
    return !threads.ids.count || add_threads(set, id, &threads, at);
}

bool probe_set_add_process(struct probe_set *set, pid_t pid)
{
    return add(set, pid, true);
}

bool probe_set_add_thread(struct probe_set *set, pid_t tid)
{
    return add(set, tid, false);
}

bool probe_set_add_machine(struct probe_set *set)
{
    return need_anchor(set, (struct scope){SCOPE_EVERYONE, 0});
}

/* The process that removes the definition only waits, so breakpoints cost it nothing. */
bool probe_set_anchor_apart(struct probe_set *set)
{
    return need_anchor(set, (struct scope){SCOPE_TASK, set->definition.remover_pid});
}

void probe_set_remove_process(struct probe_set *set, pid_t pid)
{
    size_t at = ARRAY_PARTITION(set->processes, each, each->id < pid);
    if (at < set->processes.count && set->processes.items[at].id == pid) {
        close_events(&set->processes.items[at]);
        ARRAY_REMOVE(set->processes, at, 1);
    }
}

/* Closing an event also closes those that were inherited from it. So it stays for one more round,
 * in which the heirs get their own. Without heirs, a process whose one thread with an event has
 * left is forgotten, to be added anew. */
void probe_set_end_round(struct probe_set *set, const struct id_list *processes,
                         struct notes *notes)
{
    probe_keeper_follow(&set->keeper, processes, notes);
    for (size_t i = set->processes.count; i-- > 0;) {
        struct set_process *process = &set->processes.items[i];
        if (process->has_ended || (set->heirs != HEIRS_ALL && procfs_has_left(process->holder))) {
            close_events(process);
            ARRAY_REMOVE(set->processes, i, 1);
        } else {
            process->has_ended = !procfs_exists(process->id);
        }
    }
}
