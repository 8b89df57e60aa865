#include "sample/spaces.h"

#include "base/table.h"
#include "base/text.h"

/* A thread id under one owner and one name. */
struct naming {
    uint64_t from;
    uint32_t serial, thread_serial;
    char comm[COMM_SIZE]; /* empty if unknown */
};

struct thread {
    int32_t key; /* its id */
    int32_t pid;
    uint64_t exit_time; /* 0 while it runs */
    ARRAY(struct naming) namings;
};

/* A process id under one owner, between two execs. */
struct life {
    uint64_t from;
    uint32_t process_serial;
    struct image *image;
};

struct process {
    int32_t key; /* its id */
    enum acquaintance acquaintance;
    bool has_threads; /* only while forgetting */
    ARRAY(struct life) lives;
};

struct spaces {
    struct modules *modules;
    const struct module *unknown;
    const struct module *kernel_module; /* what a kernel symbol gives way to when it is removed */
    struct image *kernel;
    TABLE(struct thread) threads;
    TABLE(struct process) processes;
    size_t copies_left; /* of mappings, for children */
};

/* Kept with the modules, so that the tasks of several recordings stay apart. */
static uint32_t new_serial(struct spaces *spaces)
{
    return ++spaces->modules->last_serial;
}

static struct version new_version(struct spaces *spaces, uint64_t time)
{
    return (struct version){time, new_serial(spaces)};
}

struct spaces *spaces_create(struct modules *modules)
{
    struct spaces *spaces = memory_zeroed(1, sizeof *spaces);
    spaces->modules = modules;
    /* A recording forgets no process. */
    spaces->copies_left = modules->recorded ? MOST_INHERITED_MAPPINGS : SIZE_MAX;
    spaces->unknown = modules_intern(modules, &(struct module_identity){0}, "[unknown]");
    spaces->kernel_module = spaces->unknown;
    spaces->kernel = image_create(NULL, new_version(spaces, 0));
    return spaces;
}

static void process_free(struct process *process)
{
    ARRAY_EACH(life, process->lives)
        image_destroy(life->image);
    ARRAY_FREE(process->lives);
}

void spaces_destroy(struct spaces *spaces)
{
    if (!spaces)
        return;
    ARRAY_EACH(thread, spaces->threads)
        ARRAY_FREE(thread->namings);
    ARRAY_EACH(process, spaces->processes)
        process_free(process);
    TABLE_FREE(spaces->threads);
    TABLE_FREE(spaces->processes);
    image_destroy(spaces->kernel);
    free(spaces);
}

/* Every history starts at time 0, so that each question has an answer. The pointers that these
 * two return last until their next call. */
static struct thread *need_thread(struct spaces *spaces, int32_t pid, int32_t tid)
{
    uint32_t id = TABLE_INTERN(spaces->threads, &tid);
    struct thread *thread = &spaces->threads.items[id];
    if (!thread->namings.count) {
        uint32_t serial = new_serial(spaces);
        struct naming first = {.serial = serial, .thread_serial = serial};
        text_copy(first.comm, sizeof first.comm, tid ? "" : "swapper");
        thread->pid = pid;
        ARRAY_PUSH(thread->namings, first);
    }
    return thread;
}

static struct process *need_process(struct spaces *spaces, int32_t pid)
{
    uint32_t id = TABLE_INTERN(spaces->processes, &pid);
    struct process *process = &spaces->processes.items[id];
    if (!process->lives.count) {
        struct version version = new_version(spaces, 0);
        process->acquaintance = TASK_KNOWN;
        ARRAY_PUSH(process->lives, (struct life){0, version.id, image_create(NULL, version)});
    }
    return process;
}

static void rename_thread(struct spaces *spaces, const struct meta *meta, const char *comm,
                          bool new_owner)
{
    struct naming next = {.serial = new_serial(spaces)};
    text_copy(next.comm, sizeof next.comm, comm); /* first: it may lie in the table that moves */
    struct thread *thread = need_thread(spaces, meta->pid, meta->tid);
    const struct naming *last = &ARRAY_LAST(thread->namings);
    /* A thread's first known name stands for the time before it too. */
    next.from = new_owner || last->comm[0] ? MAX(meta->time, last->from) : last->from;
    next.thread_serial = new_owner ? next.serial : last->thread_serial;
    thread->pid = meta->pid;
    thread->exit_time = 0;
    if (next.from == last->from)
        thread->namings.count--;
    ARRAY_PUSH(thread->namings, next);
}

static void begin_life(struct spaces *spaces, const struct meta *meta, const struct image *parent,
                       bool new_owner)
{
    spaces->copies_left -= MIN(spaces->copies_left, parent ? parent->current.count : 0);
    if (!spaces->copies_left)
        parent = NULL;
    struct process *process = need_process(spaces, meta->pid);
    struct life last = ARRAY_LAST(process->lives);
    struct version version = new_version(spaces, MAX(meta->time, last.from));
    struct life next = {version.from, new_owner ? version.id : last.process_serial,
                        image_create(parent, version)};
    if (next.from == last.from) {
        image_destroy(last.image);
        process->lives.count--;
    }
    process->acquaintance = TASK_KNOWN;
    ARRAY_PUSH(process->lives, next);
}

static void apply_fork(struct spaces *spaces, const struct meta *meta)
{
    uint32_t parent = TABLE_FIND(spaces->threads, &meta->parent_tid);
    rename_thread(spaces, meta,
                  parent == NO_ID ? "" : ARRAY_LAST(spaces->threads.items[parent].namings).comm,
                  true);
    if (meta->pid != meta->tid || meta->pid == meta->parent_pid)
        return;
    parent = meta->without_mappings ? NO_ID : TABLE_FIND(spaces->processes, &meta->parent_pid);
    begin_life(spaces, meta,
               parent == NO_ID ? NULL : ARRAY_LAST(spaces->processes.items[parent].lives).image,
               true);
}

static void apply_mapping(struct spaces *spaces, const struct meta *meta)
{
    struct module_identity identity = meta->identity;
    struct mapping mapping = {.start = meta->start, .offset = meta->offset};
    mapping.end = meta->start + MIN(meta->size, UINT64_MAX - meta->start);
    if (identity.kind == MODULE_JIT)
        identity = (struct module_identity){
            .kind = MODULE_JIT, .pid = meta->pid, .recorded_ns = identity.recorded_ns};
    /* A 32-bit process has another vdso than ours, and only its address tells. */
    if (identity.kind == MODULE_VDSO && meta->start <= UINT32_MAX && !identity.build_id.size)
        identity.kind = MODULE_FILE;
    bool removes = meta->kind == META_UNMAP_KERNEL_SYMBOL;
    mapping.module = removes ? spaces->kernel_module
                             : modules_intern(spaces->modules, &identity,
                                              identity.kind == MODULE_JIT ? "" : meta->text);
    if (removes || identity.kind == MODULE_JIT || identity.kind == MODULE_KERNEL)
        mapping.offset = mapping.start;
    if (identity.kind == MODULE_KERNEL && mapping.end == UINT64_MAX)
        spaces->kernel_module = mapping.module;
    struct image *image = spaces->kernel;
    if (identity.kind < MODULE_KERNEL) {
        const struct process *process = need_process(spaces, meta->pid);
        image = ARRAY_LAST(process->lives).image;
    }
    image_map(image, mapping, new_version(spaces, meta->time));
}

void spaces_apply(struct spaces *spaces, const struct meta *meta)
{
    switch (meta->kind) {
    case META_MAP:
    case META_UNMAP_KERNEL_SYMBOL:
        apply_mapping(spaces, meta);
        break;
    case META_EXEC:
        begin_life(spaces, meta, NULL, false);
        /* fall through */
    case META_NAME:
        rename_thread(spaces, meta, meta->text, false);
        break;
    case META_FORK:
        apply_fork(spaces, meta);
        break;
    case META_EXIT:
        need_thread(spaces, meta->pid, meta->tid)->exit_time = MAX(meta->time, 1);
        break;
    case META_LOST:
    case META_THROTTLE:
        break;
    }
}

/* The last entry of a history that starts at or before a time. Recent times are the usual ones. */
#define ENTRY_AT(history, time)                                                                    \
    __extension__({                                                                                \
        size_t index_ = (history).count - 1;                                                       \
        while (index_ && (history).items[index_].from > (time))                                    \
            index_--;                                                                              \
        index_;                                                                                    \
    })

/* Narrows a place to the times of one entry of a history. */
#define NARROW(place, history, index)                                                              \
    do {                                                                                           \
        if (index)                                                                                 \
            (place)->from = MAX((place)->from, (history).items[index].from);                       \
        if ((index) + 1 < (history).count)                                                         \
            (place)->until = MIN((place)->until, (history).items[(index) + 1].from);               \
    } while (0)

void spaces_locate(struct spaces *spaces, int32_t pid, int32_t tid, uint64_t time,
                   struct place *place)
{
    *place = (struct place){.pid = pid, .tid = tid, .until = UINT64_MAX, .kernel = spaces->kernel};
    const struct thread *thread = need_thread(spaces, pid, tid);
    size_t naming = ENTRY_AT(thread->namings, time);
    NARROW(place, thread->namings, naming);
    place->name_serial = thread->namings.items[naming].serial;
    place->thread_serial = thread->namings.items[naming].thread_serial;

    const struct process *process = need_process(spaces, pid);
    size_t life = ENTRY_AT(process->lives, time);
    NARROW(place, process->lives, life);
    place->user = process->lives.items[life].image;
    place->user_version = image_version(place->user, time, &place->from, &place->until);
    place->kernel_version = image_version(place->kernel, time, &place->from, &place->until);
}

static bool copy_name(const struct spaces *spaces, int32_t tid, uint64_t time, char *comm)
{
    uint32_t id = TABLE_FIND(spaces->threads, &tid);
    if (id == NO_ID)
        return false;
    const struct thread *thread = &spaces->threads.items[id];
    memcpy(comm, thread->namings.items[ENTRY_AT(thread->namings, time)].comm, COMM_SIZE);
    return comm[0];
}

/* Any time of a place gives the same answers, but what was forgotten can put `from` too early. */
static uint64_t moment_of(const struct place *place)
{
    return place->until - 1;
}

void spaces_describe(const struct spaces *spaces, const struct place *place, struct task *task)
{
    uint64_t time = moment_of(place);
    *task = (struct task){place->pid, place->tid, 0, place->thread_serial, "", ""};
    const struct process *process =
        &spaces->processes.items[TABLE_FIND(spaces->processes, &place->pid)];
    task->process_serial = process->lives.items[ENTRY_AT(process->lives, time)].process_serial;
    if (!copy_name(spaces, place->tid, time, task->comm))
        text_format(task->comm, sizeof task->comm, ":%d", place->tid);
    if (!copy_name(spaces, place->pid, time, task->process_comm))
        memcpy(task->process_comm, task->comm, COMM_SIZE);
}

bool spaces_translate(const struct spaces *spaces, const struct place *place, uint32_t mode,
                      uint64_t address, struct frame *frame)
{
    const struct image *image = mode == PERF_RECORD_MISC_KERNEL ? place->kernel
                                : mode == PERF_RECORD_MISC_USER ? place->user
                                                                : NULL;
    const struct mapping *mapping = image ? image_find(image, address, moment_of(place)) : NULL;
    if (mapping)
        *frame = (struct frame){mapping->module, address - mapping->start + mapping->offset};
    else
        *frame = (struct frame){spaces->unknown, address};
    return mapping != NULL;
}

bool spaces_are_full(const struct spaces *spaces)
{
    return !spaces->copies_left;
}

enum acquaintance spaces_knows_process(const struct spaces *spaces, int32_t pid)
{
    uint32_t id = TABLE_FIND(spaces->processes, &pid);
    return id == NO_ID ? TASK_UNKNOWN : spaces->processes.items[id].acquaintance;
}

bool spaces_knows_thread(const struct spaces *spaces, int32_t tid)
{
    return TABLE_FIND(spaces->threads, &tid) != NO_ID;
}

void spaces_set_acquaintance(struct spaces *spaces, int32_t pid, enum acquaintance acquaintance)
{
    need_process(spaces, pid)->acquaintance = acquaintance;
}

void spaces_each_thread(const struct spaces *spaces, thread_visitor *visit, void *context)
{
    ARRAY_EACH(thread, spaces->threads) {
        if (!thread->exit_time && spaces_knows_process(spaces, thread->pid) != TASK_UNKNOWN)
            visit(context, thread->pid, thread->key);
    }
}

static bool keep_thread(struct spaces *spaces, struct thread *thread, uint64_t time)
{
    uint32_t id = TABLE_FIND(spaces->processes, &thread->pid);
    if (thread->exit_time && thread->exit_time < time)
        return false;
    if (id != NO_ID) {
        struct process *process = &spaces->processes.items[id];
        uint64_t began = ARRAY_LAST(process->lives).from;
        /* A thread that calls exec takes the process's id, and its own ends with no record. */
        if (thread->key != thread->pid && began < time &&
            ARRAY_LAST(thread->namings).from < began && ARRAY_LAST(thread->namings).from)
            return false;
        process->has_threads = true;
    }
    size_t current = ENTRY_AT(thread->namings, time);
    ARRAY_REMOVE(thread->namings, 0, current);
    return true;
}

static void trim_process(struct process *process, uint64_t time)
{
    size_t current = ENTRY_AT(process->lives, time);
    for (size_t i = 0; i < current; i++)
        image_destroy(process->lives.items[i].image);
    ARRAY_REMOVE(process->lives, 0, current);
    image_forget_before(process->lives.items[0].image, time);
    process->has_threads = false;
}

void spaces_forget_before(struct spaces *spaces, uint64_t time)
{
    struct spaces kept = {0};
    ARRAY_EACH(thread, spaces->threads) {
        if (keep_thread(spaces, thread, time)) {
            uint32_t id = TABLE_ADD(kept.threads, &thread->key);
            kept.threads.items[id] = *thread;
        } else {
            ARRAY_FREE(thread->namings);
        }
    }
    ARRAY_EACH(process, spaces->processes) {
        if (process->has_threads) {
            trim_process(process, time);
            uint32_t id = TABLE_ADD(kept.processes, &process->key);
            kept.processes.items[id] = *process;
        } else {
            process_free(process);
        }
    }
    TABLE_FREE(spaces->threads);
    TABLE_FREE(spaces->processes);
    spaces->threads = kept.threads;
    spaces->processes = kept.processes;
    image_forget_before(spaces->kernel, time);
}
