#include "runtime/finder.h"

#include "tasks/procfs.h"

enum { MOST_FILES = 1024, MOST_WAITING = 4096, MOST_INTERPRETERS = 1024 };

struct reading_job {
    struct job job;
    const struct symbol_sources *sources;
    const struct module *module; /* a copy, as the real one may be released meanwhile */
    struct candidate_mapping mapping;
    bool was_alive, is_denied, found;
    struct interpreter interpreter;
};

void runtime_finder_open(struct runtime_finder *finder, const struct symbol_sources *sources)
{
    *finder = (struct runtime_finder){.sources = *sources};
    worker_open(&finder->reader, "pmutop-runtimes", -1);
}

static void discard(struct job *job)
{
    module_free(((struct reading_job *)job)->module);
    free(job);
}

void runtime_finder_close(struct runtime_finder *finder)
{
    worker_close(&finder->reader, discard);
    TABLE_FREE(finder->files);
    TABLE_FREE(finder->told);
    TABLE_FREE(finder->processes);
    ARRAY_FREE(finder->waiting);
    ARRAY_FREE(finder->newly_told);
    ARRAY_FREE(finder->interpreters);
}

static void read_file(struct job *job)
{
    struct reading_job *own = (struct reading_job *)job;
    const struct candidate_mapping *mapping = &own->mapping;
    struct runtime_file file;
    bool is_open = runtime_file_open(&file, own->sources, own->module, mapping->pid, mapping->start,
                                     mapping->offset);
    own->found = false;
    for (enum walker walker = 0; is_open && walker < WALKER_COUNT && !own->found; walker++) {
        const struct frame_support *support = runtime_frame_support(walker);
        own->interpreter = (struct interpreter){.walker = walker, .text = file.text};
        own->found =
            support->may_be_in(own->module->path) && support->read_file(&file, &own->interpreter);
    }
    runtime_file_close(&file);
    own->is_denied = own->found && process_memory_is_denied(mapping->pid, mapping->start);
    own->was_alive = procfs_exists(mapping->pid);
}

static void start_reading(struct runtime_finder *finder, const struct meta *meta,
                          struct candidate_mapping mapping)
{
    struct reading_job *job = memory_zeroed(1, sizeof *job);
    *job = (struct reading_job){.job.run = read_file,
                                .sources = &finder->sources,
                                .module = module_create_alone(&meta->identity, meta->text),
                                .mapping = mapping};
    worker_submit(&finder->reader, &job->job);
}

static bool may_have_interpreter(const char *path)
{
    for (enum walker walker = 0; walker < WALKER_COUNT; walker++)
        if (runtime_frame_support(walker)->may_be_in(path))
            return true;
    return false;
}

void runtime_finder_notice(struct runtime_finder *finder, const struct meta *mapping)
{
    if (mapping->identity.kind != MODULE_FILE || finder->waiting.count >= MOST_WAITING ||
        !may_have_interpreter(mapping->text))
        return;
    uint32_t id = TABLE_FIND(finder->files, &mapping->identity);
    if (id != NO_ID && finder->files.items[id].is_read &&
        finder->files.items[id].interpreter == NO_ID)
        return;
    if (!procfs_exists(mapping->pid))
        return;
    if (id == NO_ID)
        id = TABLE_ADD(finder->files, &mapping->identity);
    bool is_awaited = false;
    ARRAY_EACH(other, finder->waiting)
        is_awaited |= other->file == id;
    struct candidate_mapping candidate = {mapping->pid, id, mapping->start, mapping->size,
                                          mapping->offset};
    if (!finder->files.items[id].is_read && !is_awaited)
        start_reading(finder, mapping, candidate);
    ARRAY_PUSH(finder->waiting, candidate);
}

static uint32_t keep_interpreter(struct runtime_finder *finder, const struct interpreter *found)
{
    for (uint32_t id = 0; id < finder->interpreters.count; id++) {
        const struct interpreter *known = &finder->interpreters.items[id];
        if (known->root == found->root &&
            memcmp(&known->text, &found->text, sizeof found->text) == 0 &&
            memcmp(&known->code, &found->code, sizeof found->code) == 0)
            return id;
    }
    if (finder->interpreters.count == MOST_INTERPRETERS)
        return NO_ID;
    ARRAY_PUSH(finder->interpreters, *found);
    return (uint32_t)finder->interpreters.count - 1;
}

/* Its process has ended or is closed to us, but another may still show the file. */
static void read_again(struct runtime_finder *finder, struct reading_job *job)
{
    struct candidate_mapping tried = job->mapping;
    for (size_t i = finder->waiting.count; i-- > 0;) {
        const struct candidate_mapping *mapping = &finder->waiting.items[i];
        if (mapping->file == tried.file && mapping->pid != tried.pid && procfs_exists(mapping->pid))
            job->mapping = *mapping;
        else if (mapping->file == tried.file)
            ARRAY_REMOVE(finder->waiting, i, 1);
    }
    if (job->mapping.pid != tried.pid)
        worker_submit(&finder->reader, &job->job);
    else
        discard(&job->job);
}

/* Returns whether there is news. */
static bool take_reading(struct runtime_finder *finder, struct reading_job *job)
{
    bool is_denied = job->is_denied && !job->interpreter.is_readable;
    if (is_denied)
        finder->denied[job->interpreter.walker] = job->mapping.pid;
    if (!job->interpreter.is_readable && (!job->was_alive || is_denied)) {
        read_again(finder, job);
        return is_denied;
    }
    struct candidate_file *file = &finder->files.items[job->mapping.file];
    bool is_unknown = job->found && !job->interpreter.is_readable;
    file->is_read = true;
    file->interpreter =
        job->interpreter.is_readable ? keep_interpreter(finder, &job->interpreter) : NO_ID;
    if (is_unknown)
        finder->unknown_versions[job->interpreter.walker] = job->interpreter.version + 1;
    discard(&job->job);
    return is_unknown;
}

static struct program_key key_of(pid_t pid)
{
    struct task_status status = {0};
    procfs_status(pid, &status);
    return (struct program_key){status.start_code, status.end_code, status.start_stack};
}

const struct runtime_program *runtime_finder_program(const struct runtime_finder *finder,
                                                     struct program_key key, size_t index)
{
    key.start_stack += index;
    uint32_t id = TABLE_FIND(finder->told, &key);
    return id == NO_ID ? NULL : &finder->told.items[id].program;
}

static bool enter(struct runtime_finder *finder, const struct frame_reader *frames,
                  struct program_key key, size_t index, struct runtime_program program)
{
    key.start_stack += index;
    if (frames && !frame_reader_add(frames, &key, &program))
        return false;
    uint32_t id = TABLE_INTERN(finder->told, &key);
    finder->told.items[id].program = program;
    return true;
}

static void remember_process(struct runtime_finder *finder, pid_t pid, struct program_key key)
{
    uint32_t id = TABLE_INTERN(finder->processes, &pid);
    finder->processes.items[id].program = key;
}

/* The process that was told of may have ended, while its forks live on. */
static void forget_ended_programs(struct runtime_finder *finder, const struct frame_reader *frames)
{
    CLEANUP(id_list_free) struct id_list processes = {0};
    struct runtime_finder before = {.told = finder->told};
    memset(&finder->told, 0, sizeof finder->told);
    TABLE_FREE(finder->processes);
    procfs_processes(&processes);
    ARRAY_EACH(pid, processes.ids) {
        struct program_key key = key_of(*pid);
        const struct runtime_program *program;
        for (size_t index = 0; (program = runtime_finder_program(&before, key, index)); index++) {
            enter(finder, NULL, key, index, *program);
            remember_process(finder, *pid, key);
        }
    }
    ARRAY_EACH(program, before.told) {
        if (frames && TABLE_FIND(finder->told, &program->key) == NO_ID)
            frame_reader_remove(frames, &program->key);
    }
    TABLE_FREE(before.told);
}

/* One that compiles goes first, as only it can name the code that it is running. */
static bool add_runtime(struct runtime_finder *finder, const struct frame_reader *frames, pid_t pid,
                        struct program_key key, struct runtime_program added)
{
    struct runtime_program all[MOST_RUNTIMES_A_PROGRAM + 1] = {added};
    const struct runtime_program *other;
    bool is_first = runtime_frame_support(added.walker)->compiles;
    size_t count = is_first;
    for (size_t i = 0; (other = runtime_finder_program(finder, key, i)); i++) {
        if (other->root == added.root && other->interpreter == added.interpreter)
            return true;
        if (other->walker != added.walker)
            finder->mixed = pid;
        all[count++] = *other;
    }
    if (!is_first)
        all[count++] = added;
    bool is_entered = count <= MOST_RUNTIMES_A_PROGRAM;
    for (size_t i = count; is_entered && i-- > 0;) {
        all[i].has_next = i + 1 < count;
        is_entered = enter(finder, frames, key, i, all[i]);
    }
    return is_entered;
}

/* False while the process is still in its exec. */
static bool tell(struct runtime_finder *finder, const struct frame_reader *frames,
                 const struct candidate_mapping *mapping, uint32_t id)
{
    const struct interpreter *interpreter = &finder->interpreters.items[id];
    const struct frame_support *support = runtime_frame_support(interpreter->walker);
    struct task_status status;
    /* One that compiles may map a part of its file again, near the code that it makes. */
    if ((support->compiles ? mapping->offset > interpreter->text.offset : !frames) ||
        mapping->offset >= interpreter->text.offset + interpreter->text.size ||
        mapping->offset + mapping->size <= interpreter->text.offset)
        return true;
    if (!support->has_shared_ids && process_memory_is_denied(mapping->pid, mapping->start)) {
        finder->denied[interpreter->walker] = mapping->pid;
        return true;
    }
    struct program_key key = key_of(mapping->pid);
    if (!key.start_code)
        return !procfs_status(mapping->pid, &status) || status.exiting;
    uint64_t bias = bias_of_text(interpreter->text, mapping->start, mapping->offset);
    struct runtime_program program = {bias + interpreter->root, bias, id,
                                      .walker = (__u16)interpreter->walker};
    memcpy(program.layout, interpreter->layout, sizeof program.layout);
    if (MAX(finder->told.count, finder->processes.count / 16) >= RUNTIME_MOST_PROGRAMS)
        forget_ended_programs(finder, frames);
    if (add_runtime(finder, frames, mapping->pid, key, program)) {
        remember_process(finder, mapping->pid, key);
        ARRAY_PUSH(finder->newly_told, mapping->pid);
    }
    return true;
}

bool runtime_finder_update(struct runtime_finder *finder, const struct frame_reader *frames)
{
    bool news = false;
    for (struct job *job; (job = worker_take(&finder->reader));)
        news |= take_reading(finder, (struct reading_job *)job);
    size_t kept = 0;
    ARRAY_EACH(mapping, finder->waiting) {
        const struct candidate_file *file = &finder->files.items[mapping->file];
        bool is_found = file->is_read && file->interpreter != NO_ID;
        unsigned bit = is_found ? 1U << finder->interpreters.items[file->interpreter].walker : 0;
        news |= (~atomic_fetch_or(&finder->wanted, bit) & bit) != 0;
        if (!file->is_read || (is_found && !((frames || finder->is_refused) &&
                                             tell(finder, frames, mapping, file->interpreter))))
            finder->waiting.items[kept++] = *mapping;
    }
    finder->waiting.count = kept;
    if (!kept && !runtime_finder_is_busy(finder) && finder->files.count > MOST_FILES)
        TABLE_FREE(finder->files);
    return news;
}
