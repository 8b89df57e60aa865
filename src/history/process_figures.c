#include "history/process_figures.h"

#include "base/file.h"
#include "base/text.h"
#include "tasks/cgroup_search.h"
#include "tasks/members.h"
#include "tasks/throttling.h"

/* The memory of smaller processes is summed for each cgroup. They are many, and seldom matter. */
enum { SMALL_PROCESS_BYTES = 4 * 1024 * 1024 };
/* A process that has not run is looked at only so often. */
enum { READINGS_BETWEEN_LOOKS = 12 };

const char *const process_figure_names[PROCESS_FIGURE_COUNT] = {"cpu-time", "memory", "read",
                                                                "written", "throttled"};
static const enum unit units[PROCESS_FIGURE_COUNT] = {UNIT_NANOSECONDS, UNIT_BYTE_SECONDS,
                                                      UNIT_BYTES, UNIT_BYTES, UNIT_NANOSECONDS};

static uint64_t growth(uint64_t now, uint64_t before)
{
    return now - MIN(now, before);
}

static void read_details(struct watched_process *process)
{
    char text[CGROUP_PATH_SIZE];
    process->private_bytes = procfs_private_bytes(process->key);
    if (file_read(text, sizeof text, "/proc/%d/io", process->key) && *text) {
        process->read_bytes = text_number_after(text, "rchar:");
        process->written_bytes = text_number_after(text, "wchar:");
    }
    struct cgroup_paths paths;
    if (cgroup_paths_of_process(process->key, &paths)) {
        free(process->cgroup);
        free(process->cpu_cgroup);
        process->cgroup = memory_copy_string(paths.own);
        process->cpu_cgroup = *paths.of_cpu ? memory_copy_string(paths.of_cpu) : NULL;
    }
}

static struct watched_process *find_process(const struct process_figures *figures, pid_t pid)
{
    uint32_t id = TABLE_FIND(figures->processes, &pid);
    return id == NO_ID ? NULL : &figures->processes.items[id];
}

static struct watched_process *find_same(const struct process_figures *figures,
                                         const struct watched_process *process)
{
    struct watched_process *found = find_process(figures, process->key);
    return found && found->usage.start_ticks == process->usage.start_ticks ? found : NULL;
}

static void read_process(struct process_figures *figures, struct process_figures *old, pid_t pid)
{
    struct watched_process now = {.key = pid};
    if (!procfs_usage(pid, &now.usage) || find_process(figures, pid))
        return;
    struct watched_process *known = find_same(old, &now);
    struct watched_process before = known ? *known : (struct watched_process){0};
    if (known) {
        struct process_usage usage = now.usage;
        now = before;
        now.usage = usage;
        known->cgroup = known->cpu_cgroup = NULL;
    }
    if (!known || now.usage.cpu_ns != before.usage.cpu_ns ||
        now.usage.children_faults != before.usage.children_faults ||
        now.usage.resident_pages != before.usage.resident_pages ||
        (figures->readings + (unsigned)pid) % READINGS_BETWEEN_LOOKS == 0)
        read_details(&now);
    /* One that is met late has a past that is not ours to count. */
    if (!known && (!old->readings || now.usage.start_ticks < old->read_ticks))
        before = now;
    now.due[FIGURE_CPU_TIME] = growth(now.usage.cpu_ns + now.usage.children_cpu_ns,
                                      before.usage.cpu_ns + before.usage.children_cpu_ns);
    now.due[FIGURE_READ] = growth(now.read_bytes, before.read_bytes);
    now.due[FIGURE_WRITTEN] = growth(now.written_bytes, before.written_bytes);
    uint32_t id = TABLE_ADD(figures->processes, &pid);
    figures->processes.items[id] = now;
}

/* The kernel adds a child's totals to those of whoever waits for it. That keeps what short
 * processes did, but what has been counted already must not count again. */
static void discount(struct process_figures *figures, const struct process_figures *old,
                     const struct watched_process *gone)
{
    const struct watched_process *parent = find_process(old, gone->usage.parent);
    for (size_t left = old->processes.count; left && parent && !find_same(figures, parent); left--)
        parent = find_process(old, parent->usage.parent);
    struct watched_process *heir = parent ? find_same(figures, parent) : NULL;
    if (!heir || heir->usage.children_faults == parent->usage.children_faults)
        return;
    uint64_t *due = heir->due;
    due[FIGURE_CPU_TIME] =
        MAX(growth(due[FIGURE_CPU_TIME], gone->usage.cpu_ns + gone->usage.children_cpu_ns),
            growth(heir->usage.cpu_ns, parent->usage.cpu_ns));
    due[FIGURE_READ] = growth(due[FIGURE_READ], gone->read_bytes);
    due[FIGURE_WRITTEN] = growth(due[FIGURE_WRITTEN], gone->written_bytes);
}

/* A quota can be set on any cgroup above a process. */
static void read_throttling(struct process_figures *figures, const struct process_figures *old,
                            const char *root, const char *cgroup)
{
    char path[CGROUP_PATH_SIZE];
    text_copy(path, sizeof path, cgroup);
    for (char *slash; (slash = strrchr(path, '/')) && slash[1]; *slash = '\0') {
        uint64_t key =
            hash_mix(hash_bytes(path, strlen(path), 1), hash_bytes(path, strlen(path), 2));
        if (TABLE_FIND(figures->cgroups, &key) != NO_ID)
            return;
        uint64_t now_ns = throttling_of_cgroup(root, path).throttled_ns;
        uint32_t known = TABLE_FIND(old->cgroups, &key);
        uint32_t id = TABLE_ADD(figures->cgroups, &key);
        figures->cgroups.items[id] = (struct watched_cgroup){
            key, memory_copy_string(path), now_ns,
            known == NO_ID ? 0 : growth(now_ns, old->cgroups.items[known].throttled_ns)};
    }
}

void process_figures_read(struct process_figures *figures, const struct target *target)
{
    CLEANUP(process_figures_free) struct process_figures old = *figures;
    CLEANUP(id_list_free) struct id_list processes = {0};
    char root[PATH_MAX];
    *figures =
        (struct process_figures){.read_ticks = procfs_now_ticks(), .readings = old.readings + 1};
    if (figures->readings % READINGS_BETWEEN_LOOKS) {
        figures->names = old.names;
        old.names = (struct cgroup_names){0};
    }
    target_processes(target, &processes);
    ARRAY_EACH(pid, processes.ids)
        read_process(figures, &old, *pid);
    ARRAY_EACH(process, old.processes) {
        if (!find_same(figures, process))
            discount(figures, &old, process);
    }
    cgroup_find_root(root, sizeof root);
    ARRAY_EACH(process, figures->processes) {
        if (process->cpu_cgroup)
            read_throttling(figures, &old, CPU_CGROUP_ROOT, process->cpu_cgroup);
        else if (process->cgroup)
            read_throttling(figures, &old, root, process->cgroup);
    }
}

struct adding {
    struct process_figures *figures;
    const struct chunk_head *head;
    struct chunk *chunk;
    uint64_t first_event;
};

/* In the order in which a profile's are added, so that it is the same task as its samples have. */
static uint64_t add_labels(const struct adding *adding, const char *cgroup)
{
    const struct cgroup_owners *owners = cgroup_names_of(&adding->figures->names, cgroup);
    const char *texts[] = {adding->head->origin.host, cgroup, owners->service, owners->container,
                           owners->pod};
    uint64_t field = 0;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct chunk_label label = {chunk_add_text(adding->chunk, label_types[LABEL_HOST + i].name),
                                    .next = field};
        label.text = chunk_add_text(adding->chunk, texts[i]);
        field = label.text ? chunk_intern(adding->chunk, CHUNK_LABELS, &label) : field;
    }
    return field;
}

static uint64_t add_task(const struct adding *adding, pid_t pid, const char *name,
                         const char *cgroup)
{
    uint64_t comm = chunk_add_text(adding->chunk, name);
    struct chunk_task task = {(uint32_t)pid, (uint32_t)pid, .comm = comm, .process_comm = comm,
                              .label = add_labels(adding, cgroup ? cgroup : "")};
    return chunk_intern(adding->chunk, CHUNK_TASKS, &task);
}

static void add_spread(const struct adding *adding, enum process_figure figure, uint64_t task,
                       uint64_t amount)
{
    struct chunk *chunk = adding->chunk;
    uint64_t steps = chunk->tables[CHUNK_STEPS].count;
    struct chunk_site site = {adding->first_event + figure, task,
                              .location = chunk_add_mark(chunk, MARK_PROCESS, "[process]")};
    uint64_t field = chunk_intern(chunk, CHUNK_SITES, &site);
    for (uint64_t step = 1; step <= steps; step++) {
        uint64_t part = amount / steps + (step == steps ? amount % steps : 0);
        if (part)
            chunk_append(chunk, CHUNK_COUNTS, &(struct chunk_count){step, field, 0, part});
    }
}

void process_figures_add(struct process_figures *figures, struct chunk_head *head,
                         struct chunk *chunk)
{
    struct adding adding = {figures, head, chunk, head->events.count};
    for (enum process_figure figure = 0; figure < PROCESS_FIGURE_COUNT; figure++) {
        struct profile_event event = {.unit = units[figure], .dropped = true, .of_processes = true};
        text_copy(event.name, sizeof event.name, process_figure_names[figure]);
        ARRAY_PUSH(head->events, event);
    }
    ARRAY_EACH(process, figures->processes) {
        process->due[FIGURE_MEMORY] = process->private_bytes * chunk->tables[CHUNK_STEPS].count;
        for (enum process_figure figure = 0; figure < PROCESS_FIGURE_COUNT; figure++) {
            bool is_small = figure == FIGURE_MEMORY && process->private_bytes < SMALL_PROCESS_BYTES;
            if (process->due[figure])
                add_spread(&adding, figure,
                           add_task(&adding, is_small ? -1 : process->key,
                                    is_small ? "[small]" : process->usage.comm, process->cgroup),
                           process->due[figure]);
        }
    }
    ARRAY_EACH(cgroup, figures->cgroups) {
        if (cgroup->due_ns)
            add_spread(&adding, FIGURE_THROTTLED, add_task(&adding, -1, "[cgroup]", cgroup->path),
                       cgroup->due_ns);
    }
}

void process_figures_free(struct process_figures *figures)
{
    ARRAY_EACH(process, figures->processes) {
        free(process->cgroup);
        free(process->cpu_cgroup);
    }
    ARRAY_EACH(cgroup, figures->cgroups)
        free(cgroup->path);
    TABLE_FREE(figures->processes);
    TABLE_FREE(figures->cgroups);
    cgroup_names_free(&figures->names);
}
