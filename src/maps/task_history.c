#include "maps/task_history.h"

#include "base/table.h"
#include "base/text.h"
#include "maps/data_space.h"
#include "symbolize/jit/dump.h"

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

/* A process id under one owner and in one cgroup, between two execs. */
struct life {
    uint64_t from;
    uint32_t process_serial;
    struct address_space *space;
    struct address_space *data; /* or NULL */
    char *cgroup;               /* or NULL */
    uint64_t cgroup_due_ns;
};

struct process {
    int32_t key; /* its id */
    enum task_known known;
    bool has_threads; /* only while forgetting */
    ARRAY(struct life) lives;
    /* The address space that its JIT code belongs to from now on, and the last such code. */
    uint32_t jit_life;
    uint64_t jit_born_ns;
    const struct module *jit;
};

struct named_frame {
    struct frame key;
};

struct task_history {
    struct modules *modules;
    const struct module *unknown;
    const struct module *kernel_module; /* what a kernel symbol gives way to when it is removed */
    struct address_space *kernel;
    TABLE(struct thread) threads;
    TABLE(struct process) processes;
    TABLE(struct named_frame) named_frames;
    uint64_t forgotten_names;
    size_t copies_left; /* of mappings, for children */
    bool keeps_data;
    char host[128];
    const struct task_serials *earlier; /* or NULL */
};

/* Kept with the modules, so that the tasks of several recordings stay apart. */
static uint32_t new_serial(struct task_history *history)
{
    return ++history->modules->last_serial;
}

static struct version new_version(struct task_history *history, uint64_t time)
{
    return (struct version){time, new_serial(history)};
}

struct task_history *task_history_create(struct modules *modules)
{
    struct task_history *history = memory_zeroed(1, sizeof *history);
    history->modules = modules;
    /* A recording forgets no process. */
    history->copies_left = modules->recorded ? MOST_INHERITED_MAPPINGS : SIZE_MAX;
    history->unknown = modules_intern(modules, &(struct module_identity){0}, "[unknown]");
    history->kernel_module = history->unknown;
    history->kernel = address_space_create(NULL, new_version(history, 0));
    return history;
}

void task_history_set_host(struct task_history *history, const char *name)
{
    text_copy(history->host, sizeof history->host, name);
}

void task_history_keep_data(struct task_history *history, bool keeps)
{
    history->keeps_data = keeps;
}

bool task_history_keeps_data(const struct task_history *history)
{
    return history->keeps_data;
}

static void life_free(const struct life *life)
{
    free(life->cgroup);
    address_space_destroy(life->space);
    if (life->data)
        address_space_destroy(life->data);
}

static void process_free(struct process *process)
{
    ARRAY_EACH(life, process->lives)
        life_free(life);
    ARRAY_FREE(process->lives);
}

void task_history_destroy(struct task_history *history)
{
    if (!history)
        return;
    ARRAY_EACH(thread, history->threads)
        ARRAY_FREE(thread->namings);
    ARRAY_EACH(process, history->processes)
        process_free(process);
    TABLE_FREE(history->threads);
    TABLE_FREE(history->processes);
    TABLE_FREE(history->named_frames);
    address_space_destroy(history->kernel);
    free(history);
}

void task_history_continue(struct task_history *history, const struct task_serials *serials)
{
    history->earlier = serials;
}

void task_history_hand_on(const struct task_history *history, struct task_serials *serials)
{
    ARRAY_EACH(thread, history->threads) {
        uint32_t id = TABLE_INTERN(serials->by_id, &thread->key);
        serials->by_id.items[id].thread = ARRAY_LAST(thread->namings).thread_serial;
    }
    ARRAY_EACH(process, history->processes) {
        uint32_t id = TABLE_INTERN(serials->by_id, &process->key);
        serials->by_id.items[id].process = ARRAY_LAST(process->lives).process_serial;
    }
}

void task_serials_free(struct task_serials *serials)
{
    TABLE_FREE(serials->by_id);
}

static struct task_serial earlier_serials(const struct task_history *history, int32_t id)
{
    uint32_t found = history->earlier ? TABLE_FIND(history->earlier->by_id, &id) : NO_ID;
    return found == NO_ID ? (struct task_serial){0} : history->earlier->by_id.items[found];
}

/* Every history starts at time 0, so that each question has an answer. The pointers that these
 * two return last until their next call. */
static struct thread *need_thread(struct task_history *history, int32_t pid, int32_t tid)
{
    uint32_t id = TABLE_INTERN(history->threads, &tid);
    struct thread *thread = &history->threads.items[id];
    if (!thread->namings.count) {
        uint32_t serial = new_serial(history);
        uint32_t earlier = earlier_serials(history, tid).thread;
        struct naming first = {.serial = serial, .thread_serial = earlier ? earlier : serial};
        text_copy(first.comm, sizeof first.comm, tid ? "" : "swapper");
        thread->pid = pid;
        ARRAY_PUSH(thread->namings, first);
    }
    return thread;
}

static struct process *need_process(struct task_history *history, int32_t pid)
{
    uint32_t id = TABLE_INTERN(history->processes, &pid);
    struct process *process = &history->processes.items[id];
    if (!process->lives.count) {
        struct version version = new_version(history, 0);
        process->known = TASK_KNOWN;
        process->jit_life = version.id;
        uint32_t earlier = earlier_serials(history, pid).process;
        ARRAY_PUSH(process->lives, (struct life){0, earlier ? earlier : version.id,
                                                 .space = address_space_create(NULL, version)});
    }
    return process;
}

static void rename_thread(struct task_history *history, const struct meta *meta, const char *comm,
                          bool new_owner)
{
    struct naming next = {.serial = new_serial(history)};
    text_copy(next.comm, sizeof next.comm, comm); /* first: it may lie in the table that moves */
    struct thread *thread = need_thread(history, meta->pid, meta->tid);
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

static void replace_jit(struct process *process, const struct module *next, uint64_t time)
{
    if (process->jit && process->jit != next)
        process->jit->uses->replaced_ns = MAX(time, 1);
    process->jit = next;
}

/* A live program may write its map at any moment. In a recording, one that made no code left the
 * earlier map as it was. */
static void begin_jit(struct task_history *history, struct process *process, uint64_t time)
{
    process->jit_life = new_serial(history);
    process->jit_born_ns = time;
    if (!history->modules->recorded)
        replace_jit(process, NULL, time);
}

static const struct module *intern_jit(struct task_history *history, const struct meta *meta)
{
    struct process *process = need_process(history, meta->pid);
    struct module_identity identity = {.kind = MODULE_JIT,
                                       .pid = meta->pid,
                                       .life = process->jit_life,
                                       .born_ns = process->jit_born_ns,
                                       .recorded_ns = meta->identity.recorded_ns};
    replace_jit(process, modules_intern(history->modules, &identity, ""), process->jit_born_ns);
    return process->jit;
}

const struct address_space *task_history_space_of(const struct task_history *history, int32_t pid)
{
    uint32_t id = TABLE_FIND(history->processes, &pid);
    return id == NO_ID ? NULL : ARRAY_LAST(history->processes.items[id].lives).space;
}

const struct module *task_history_jit_of(const struct task_history *history, int32_t pid)
{
    uint32_t id = TABLE_FIND(history->processes, &pid);
    return id == NO_ID ? NULL : history->processes.items[id].jit;
}

static struct process *push_life(struct task_history *history, const struct meta *meta,
                                 struct life parent, bool new_owner)
{
    history->copies_left -=
        MIN(history->copies_left, (parent.space ? parent.space->current.count : 0) +
                                      (parent.data ? parent.data->current.count : 0));
    if (!history->copies_left)
        parent = (struct life){0};
    struct process *process = need_process(history, meta->pid);
    struct life last = ARRAY_LAST(process->lives);
    struct version version = new_version(history, MAX(meta->time, last.from));
    struct life next = {
        version.from, new_owner ? version.id : last.process_serial,
        address_space_create(parent.space, version),
        parent.data && history->keeps_data ? address_space_create(parent.data, version) : NULL,
        .cgroup = parent.cgroup ? memory_copy_string(parent.cgroup) : NULL};
    if (next.from == last.from) {
        life_free(&last);
        process->lives.count--;
    }
    ARRAY_PUSH(process->lives, next);
    return process;
}

static void begin_life(struct task_history *history, const struct meta *meta, struct life parent,
                       bool new_owner)
{
    struct process *process = push_life(history, meta, parent, new_owner);
    process->known = TASK_KNOWN;
    begin_jit(history, process, meta->time);
}

struct cgroup_watch task_history_watch_cgroup(struct task_history *history, int32_t pid)
{
    const struct process *process = need_process(history, pid);
    struct life *life = &ARRAY_LAST(process->lives);
    return (struct cgroup_watch){life->cgroup, &life->cgroup_due_ns, history->processes.count};
}

/* What has been counted in the old cgroup stays there, so a move begins a life of its own. */
static void apply_cgroup(struct task_history *history, const struct meta *meta)
{
    struct process *process = need_process(history, meta->pid);
    struct life last = ARRAY_LAST(process->lives);
    if (last.cgroup && text_equal(last.cgroup, meta->text))
        return;
    if (!meta->holds_since_start && last.cgroup)
        process = push_life(history, meta, last, false);
    free(ARRAY_LAST(process->lives).cgroup);
    ARRAY_LAST(process->lives).cgroup = NULL;
    ARRAY_EACH(life, process->lives)
        life->cgroup = life->cgroup ? life->cgroup : memory_copy_string(meta->text);
    ARRAY_LAST(process->lives).cgroup_due_ns = last.cgroup_due_ns;
}

static struct life life_before_exec(struct task_history *history, int32_t pid)
{
    const struct process *process = need_process(history, pid);
    return (struct life){.cgroup = ARRAY_LAST(process->lives).cgroup};
}

static void apply_fork(struct task_history *history, const struct meta *meta)
{
    /* perf makes up a fork without a time for each task that it finds running. */
    bool is_new = meta->time || !history->earlier;
    uint32_t parent = TABLE_FIND(history->threads, &meta->parent_tid);
    rename_thread(history, meta,
                  parent == NO_ID ? "" : ARRAY_LAST(history->threads.items[parent].namings).comm,
                  is_new);
    if (meta->pid != meta->tid || meta->pid == meta->parent_pid)
        return;
    parent = meta->without_mappings ? NO_ID : TABLE_FIND(history->processes, &meta->parent_pid);
    begin_life(history, meta,
               parent == NO_ID ? (struct life){0}
                               : ARRAY_LAST(history->processes.items[parent].lives),
               is_new);
}

static void note_dump(struct task_history *history, const struct meta *meta)
{
    const struct module *jit = intern_jit(history, meta);
    if (!jit->uses->dump)
        jit->uses->dump = jitdump_module(meta);
}

static void apply_mapping(struct task_history *history, const struct meta *meta)
{
    struct module_identity identity = meta->identity;
    struct mapping mapping = {.start = meta->start, .offset = meta->offset};
    mapping.end = meta->start + MIN(meta->size, UINT64_MAX - meta->start);
    /* A 32-bit process has another vdso than ours, and only its address tells. */
    if (identity.kind == MODULE_VDSO && meta->start <= UINT32_MAX && !identity.build_id.size)
        identity.kind = MODULE_FILE;
    bool removes = meta->kind == META_UNMAP_KERNEL_SYMBOL;
    mapping.module = removes ? history->kernel_module
                     : identity.kind == MODULE_JIT
                         ? intern_jit(history, meta)
                         : modules_intern(history->modules, &identity, meta->text);
    if (removes || (identity.kind == MODULE_JIT && meta->kind == META_MAP) ||
        identity.kind == MODULE_KERNEL)
        mapping.offset = mapping.start;
    if (jitdump_is_announced_by(meta))
        note_dump(history, meta);
    if (identity.kind == MODULE_KERNEL && mapping.end == UINT64_MAX)
        history->kernel_module = mapping.module;
    struct address_space *space = history->kernel;
    if (identity.kind < MODULE_KERNEL) {
        const struct process *process = need_process(history, meta->pid);
        space = ARRAY_LAST(process->lives).space;
    }
    /* Making its pages executable again must not undo what a jitdump has said of them. */
    if (meta->kind == META_MAP && mapping.module->uses->dump)
        address_space_map_gaps(space, mapping, new_version(history, meta->time));
    else
        address_space_map(space, mapping, new_version(history, meta->time));
}

static void apply_to_data(struct task_history *history, const struct meta *meta)
{
    if (!history->keeps_data || meta->identity.kind >= MODULE_KERNEL)
        return;
    const struct process *process = need_process(history, meta->pid);
    struct life *life = &ARRAY_LAST(process->lives);
    if (!life->data)
        life->data = address_space_create(NULL, (struct version){0});
    data_space_map(life->data, history->modules, meta);
}

void task_history_apply(struct task_history *history, const struct meta *meta)
{
    switch (meta->kind) {
    case META_DATA_MAP:
        apply_to_data(history, meta);
        break;
    case META_MAP:
        apply_to_data(history, meta);
        /* fall through */
    case META_UNMAP_KERNEL_SYMBOL:
    case META_JIT_CODE:
        apply_mapping(history, meta);
        break;
    case META_EXEC:
        if (meta->keeps_mappings)
            begin_jit(history, need_process(history, meta->pid), meta->time);
        else
            begin_life(history, meta, life_before_exec(history, meta->pid), false);
        /* fall through */
    case META_NAME:
        rename_thread(history, meta, meta->text, false);
        break;
    case META_FORK:
        apply_fork(history, meta);
        break;
    case META_EXIT:
        need_thread(history, meta->pid, meta->tid)->exit_time = MAX(meta->time, 1);
        break;
    case META_CGROUP:
        apply_cgroup(history, meta);
        break;
    case META_SWITCH:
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

/* Narrows an origin to the times of one entry of a history. */
#define NARROW(origin, history, index)                                                             \
    do {                                                                                           \
        if (index)                                                                                 \
            (origin)->from = MAX((origin)->from, (history).items[index].from);                     \
        if ((index) + 1 < (history).count)                                                         \
            (origin)->until = MIN((origin)->until, (history).items[(index) + 1].from);             \
    } while (0)

void task_history_locate(struct task_history *history, int32_t pid, int32_t tid, uint64_t time,
                         struct sample_origin *origin)
{
    *origin = (struct sample_origin){
        .pid = pid, .tid = tid, .until = UINT64_MAX, .kernel = history->kernel};
    const struct thread *thread = need_thread(history, pid, tid);
    size_t naming = ENTRY_AT(thread->namings, time);
    NARROW(origin, thread->namings, naming);
    origin->name_serial = thread->namings.items[naming].serial;
    origin->thread_serial = thread->namings.items[naming].thread_serial;

    const struct process *process = need_process(history, pid);
    size_t life = ENTRY_AT(process->lives, time);
    NARROW(origin, process->lives, life);
    origin->process_serial = process->lives.items[life].process_serial;
    origin->user = process->lives.items[life].space;
    origin->data = process->lives.items[life].data;
    origin->user_version = address_space_version(origin->user, time, &origin->from, &origin->until);
    origin->kernel_version =
        address_space_version(origin->kernel, time, &origin->from, &origin->until);
}

static bool copy_name(const struct task_history *history, int32_t tid, uint64_t time, char *comm)
{
    uint32_t id = TABLE_FIND(history->threads, &tid);
    if (id == NO_ID)
        return false;
    const struct thread *thread = &history->threads.items[id];
    memcpy(comm, thread->namings.items[ENTRY_AT(thread->namings, time)].comm, COMM_SIZE);
    return comm[0];
}

/* Any time of an origin gives the same answers, but what was forgotten can put `from` too early. */
static uint64_t moment_of(const struct sample_origin *origin)
{
    return origin->until - 1;
}

void task_history_describe(const struct task_history *history, const struct sample_origin *origin,
                           struct task *task)
{
    uint64_t time = moment_of(origin);
    *task = (struct task){
        origin->pid, origin->tid, origin->process_serial, origin->thread_serial, "", "", 0};
    if (!copy_name(history, origin->tid, time, task->comm))
        text_format(task->comm, sizeof task->comm, ":%d", origin->tid);
    if (!copy_name(history, origin->pid, time, task->process_comm))
        memcpy(task->process_comm, task->comm, COMM_SIZE);
}

struct whereabouts task_history_whereabouts(const struct task_history *history,
                                            const struct sample_origin *origin)
{
    const struct process *process =
        &history->processes.items[TABLE_FIND(history->processes, &origin->pid)];
    return (struct whereabouts){
        *history->host ? history->host : NULL,
        process->lives.items[ENTRY_AT(process->lives, moment_of(origin))].cgroup};
}

bool task_history_translate(const struct task_history *history, const struct sample_origin *origin,
                            uint32_t mode, uint64_t address, struct frame *frame)
{
    uint64_t named = address - history->forgotten_names - 1;
    if (mode == MODE_NAMED && named < history->named_frames.count) {
        *frame = history->named_frames.items[named].key;
        return true;
    }
    const struct address_space *space = mode == PERF_RECORD_MISC_KERNEL ? origin->kernel
                                        : mode == PERF_RECORD_MISC_USER ? origin->user
                                                                        : NULL;
    const struct mapping *mapping =
        space ? address_space_find(space, address, moment_of(origin)) : NULL;
    if (mapping)
        *frame = (struct frame){mapping->module, address - mapping->start + mapping->offset};
    else
        *frame = (struct frame){history->unknown, address};
    return mapping != NULL;
}

uint64_t task_history_name_frame(struct task_history *history, struct frame frame)
{
    return TABLE_INTERN(history->named_frames, &frame) + history->forgotten_names + 1;
}

uint64_t task_history_last_word(const struct task_history *history)
{
    return history->forgotten_names + history->named_frames.count;
}

void task_history_forget_names(struct task_history *history)
{
    history->forgotten_names += history->named_frames.count;
    TABLE_FREE(history->named_frames);
}

bool task_history_is_full(const struct task_history *history)
{
    return !history->copies_left;
}

enum task_known task_history_knows_process(const struct task_history *history, int32_t pid)
{
    uint32_t id = TABLE_FIND(history->processes, &pid);
    return id == NO_ID ? TASK_UNKNOWN : history->processes.items[id].known;
}

bool task_history_knows_thread(const struct task_history *history, int32_t tid)
{
    return TABLE_FIND(history->threads, &tid) != NO_ID;
}

void task_history_set_known(struct task_history *history, int32_t pid, enum task_known known)
{
    need_process(history, pid)->known = known;
}

void task_history_each_thread(const struct task_history *history, thread_visitor *visit,
                              void *context)
{
    ARRAY_EACH(thread, history->threads) {
        if (!thread->exit_time && task_history_knows_process(history, thread->pid) != TASK_UNKNOWN)
            visit(context, thread->pid, thread->key);
    }
}

static bool keep_thread(struct task_history *history, struct thread *thread, uint64_t time)
{
    uint32_t id = TABLE_FIND(history->processes, &thread->pid);
    if (thread->exit_time && thread->exit_time < time)
        return false;
    if (id != NO_ID) {
        struct process *process = &history->processes.items[id];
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
        life_free(&process->lives.items[i]);
    ARRAY_REMOVE(process->lives, 0, current);
    address_space_forget_before(process->lives.items[0].space, time);
    if (process->lives.items[0].data)
        address_space_forget_before(process->lives.items[0].data, time);
    process->has_threads = false;
}

void task_history_forget_mappings(struct task_history *history, int32_t pid, uint64_t time)
{
    const struct process *process = need_process(history, pid);
    address_space_forget_before(ARRAY_LAST(process->lives).space, time);
}

void task_history_forget_before(struct task_history *history, uint64_t time)
{
    struct task_history kept = {0};
    ARRAY_EACH(thread, history->threads) {
        if (keep_thread(history, thread, time)) {
            uint32_t id = TABLE_ADD(kept.threads, &thread->key);
            kept.threads.items[id] = *thread;
        } else {
            ARRAY_FREE(thread->namings);
        }
    }
    ARRAY_EACH(process, history->processes) {
        if (process->has_threads) {
            trim_process(process, time);
            uint32_t id = TABLE_ADD(kept.processes, &process->key);
            kept.processes.items[id] = *process;
        } else {
            process_free(process);
        }
    }
    TABLE_FREE(history->threads);
    TABLE_FREE(history->processes);
    history->threads = kept.threads;
    history->processes = kept.processes;
    address_space_forget_before(history->kernel, time);
}

void task_history_mark_modules(struct task_history *history)
{
    const struct modules *modules = history->modules;
    modules_mark(modules, history->unknown);
    modules_mark(modules, history->kernel_module);
    address_space_mark_modules(history->kernel, modules);
    ARRAY_EACH(process, history->processes) {
        if (process->jit)
            modules_mark(modules, process->jit);
        ARRAY_EACH(life, process->lives) {
            address_space_mark_modules(life->space, modules);
            if (life->data)
                address_space_mark_modules(life->data, modules);
        }
    }
    ARRAY_EACH(named, history->named_frames) {
        if (named->key.module)
            modules_mark(modules, named->key.module);
    }
}
