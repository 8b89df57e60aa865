#include "runtime/finder.h"

#include "tasks/procfs.h"

enum { MOST_FILES = 1024, MOST_WAITING = 4096, MOST_INTERPRETERS = 1024 };

struct reading_job {
    struct job job;
    const struct symbol_sources *sources;
    const struct module *module; /* a copy, as the real one may be released meanwhile */
    pid_t pid;
    uint32_t file;
    bool was_alive, found;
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
    ARRAY_FREE(finder->waiting);
    ARRAY_FREE(finder->newly_told);
    ARRAY_FREE(finder->interpreters);
}

static void read_file(struct job *job)
{
    struct reading_job *own = (struct reading_job *)job;
    for (enum walker walker = 0; walker < WALKER_COUNT && !own->found; walker++) {
        const struct frame_support *support = runtime_frame_support(walker);
        own->found = support->may_be_in(own->module->path) && procfs_exists(own->pid) &&
                     support->read_file(own->sources, own->module, own->pid, &own->interpreter);
        own->interpreter.walker = walker;
    }
    own->was_alive = procfs_exists(own->pid);
}

static void start_reading(struct runtime_finder *finder, const struct meta *mapping, uint32_t file)
{
    struct reading_job *job = memory_zeroed(1, sizeof *job);
    *job = (struct reading_job){.job.run = read_file,
                                .sources = &finder->sources,
                                .module = module_create_alone(&mapping->identity, mapping->text),
                                .pid = mapping->pid,
                                .file = file};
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
    if (!finder->files.items[id].is_read && !is_awaited)
        start_reading(finder, mapping, id);
    ARRAY_PUSH(finder->waiting,
               (struct candidate_mapping){mapping->pid, id, mapping->start, mapping->offset});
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

/* Its process has ended, but another may still show the file. */
static void read_again(struct runtime_finder *finder, struct reading_job *job)
{
    job->pid = 0;
    for (size_t i = finder->waiting.count; i-- > 0;) {
        const struct candidate_mapping *mapping = &finder->waiting.items[i];
        if (mapping->file == job->file && procfs_exists(mapping->pid))
            job->pid = mapping->pid;
        else if (mapping->file == job->file)
            ARRAY_REMOVE(finder->waiting, i, 1);
    }
    if (job->pid)
        worker_submit(&finder->reader, &job->job);
    else
        discard(&job->job);
}

/* Returns whether there is news. */
static bool take_reading(struct runtime_finder *finder, struct reading_job *job)
{
    if (!job->found && !job->was_alive) {
        read_again(finder, job);
        return false;
    }
    struct candidate_file *file = &finder->files.items[job->file];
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

/* The process that was told of may have ended, while its forks live on. */
static void forget_ended_programs(struct runtime_finder *finder, const struct frame_reader *frames)
{
    CLEANUP(id_list_free) struct id_list processes = {0};
    __typeof__(finder->told) before = finder->told;
    memset(&finder->told, 0, sizeof finder->told);
    procfs_processes(&processes);
    ARRAY_EACH(pid, processes.ids) {
        struct program_key key = key_of(*pid);
        if (TABLE_FIND(before, &key) != NO_ID)
            TABLE_INTERN(finder->told, &key);
    }
    ARRAY_EACH(program, before) {
        if (TABLE_FIND(finder->told, &program->key) == NO_ID)
            frame_reader_remove(frames, &program->key);
    }
    TABLE_FREE(before);
}

/* False while the process is still in its exec. */
static bool tell(struct runtime_finder *finder, const struct frame_reader *frames,
                 const struct candidate_mapping *mapping, uint32_t id)
{
    const struct interpreter *interpreter = &finder->interpreters.items[id];
    struct task_status status;
    struct program_key key = key_of(mapping->pid);
    if (!key.start_code)
        return !procfs_status(mapping->pid, &status) || status.exiting;
    uint64_t bias =
        mapping->start + (interpreter->text.offset - mapping->offset) - interpreter->text.address;
    struct runtime_program program = {bias + interpreter->root, bias, id, interpreter->walker, {0}};
    memcpy(program.layout, interpreter->layout, sizeof program.layout);
    if (finder->told.count == RUNTIME_MOST_PROGRAMS)
        forget_ended_programs(finder, frames);
    if (frame_reader_add(frames, &key, &program)) {
        TABLE_INTERN(finder->told, &key);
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
        if (!file->is_read || (is_found && !finder->is_refused &&
                               !(frames && tell(finder, frames, mapping, file->interpreter))))
            finder->waiting.items[kept++] = *mapping;
    }
    finder->waiting.count = kept;
    if (!kept && !runtime_finder_is_busy(finder) && finder->files.count > MOST_FILES)
        TABLE_FREE(finder->files);
    return news;
}
