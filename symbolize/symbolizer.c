#include "symbolize/symbolizer.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/worker.h"
#include "symbolize/files/download.h"
#include "symbolize/load.h"

#define RELOAD_PAUSE_NS (500 * NS_PER_MS)

/* Reading a module again may take one part in this many of the time. */
enum { RELOAD_PACE = 50 };

struct module_job {
    struct job job;
    struct symbolizer *symbolizer;
    const struct module *module;
    pid_t pid;
    /* To load. */
    bool only_if_grown;
    uint64_t stamp, took_ns;
    struct symtab *table; /* NULL if nothing changed */
    /* To download. */
    struct build_id build_id;
    enum download_kind kind;
    enum download_result result;
};

struct module_state {
    struct symtab *table;
    uint32_t edition;
    pid_t pid;
    bool loading, touched, missed;
    uint8_t downloads_tried; /* a bit for each kind */
    uint64_t next_check_ns;
};

struct symbolizer {
    const struct symbol_sources *sources;
    struct worker loader, downloader;
    ARRAY(struct module_state) states;
    ARRAY(const struct module *) growing, downloading;
    struct download_progress progress;
    bool lacks_library;
};

static void table_destroy(struct symtab *table)
{
    if (table)
        symtab_free(table);
    free(table);
}

static void discard(struct job *job)
{
    table_destroy(((struct module_job *)job)->table);
    free(job);
}

static void run_load(struct job *job)
{
    struct module_job *load = (struct module_job *)job;
    const struct symbol_sources *sources = load->symbolizer->sources;
    uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    /* What was read from a source that has since gone is better than nothing. */
    uint64_t stamp = load->only_if_grown ? load_stamp(sources, load->module) : 0;
    if (load->only_if_grown && (!stamp || stamp == load->stamp))
        return;
    load->table = memory_zeroed(1, sizeof *load->table);
    load_symbols(sources, load->module, load->pid, load->table);
    load->took_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
}

static void run_download(struct job *job)
{
    struct module_job *wanted = (struct module_job *)job;
    wanted->result = download(&wanted->build_id, wanted->kind, &wanted->symbolizer->progress);
}

struct symbolizer *symbolizer_open(const struct symbol_sources *sources, int bell)
{
    struct symbolizer *symbolizer = memory_zeroed(1, sizeof *symbolizer);
    symbolizer->sources = sources;
    symbolizer->progress.bell = bell;
    worker_open(&symbolizer->loader, "pmutop-symbols", bell);
    worker_open(&symbolizer->downloader, "pmutop-download", bell);
    return symbolizer;
}

void symbolizer_close(struct symbolizer *symbolizer)
{
    symbolizer_abandon_downloads(symbolizer);
    worker_close(&symbolizer->loader, discard);
    worker_close(&symbolizer->downloader, discard);
    ARRAY_EACH(state, symbolizer->states)
        table_destroy(state->table);
    ARRAY_FREE(symbolizer->states);
    ARRAY_FREE(symbolizer->growing);
    ARRAY_FREE(symbolizer->downloading);
    free(symbolizer);
}

static struct module_job *new_job(struct symbolizer *symbolizer, const struct module *module,
                                  void (*run)(struct job *job))
{
    struct module_job *job = memory_zeroed(1, sizeof *job);
    job->job.run = run;
    job->symbolizer = symbolizer;
    job->module = module;
    job->pid = symbolizer->states.items[module->index].pid;
    return job;
}

static void start_load(struct symbolizer *symbolizer, const struct module *module,
                       bool only_if_grown)
{
    struct module_state *state = &symbolizer->states.items[module->index];
    struct module_job *job = new_job(symbolizer, module, run_load);
    /* The kernel takes long and stays, while a program may be gone in a moment. */
    job->job.can_wait = module_is_kernel(module);
    job->only_if_grown = only_if_grown;
    job->stamp = only_if_grown ? state->table->source_stamp : 0;
    state->loading = true;
    state->touched = false;
    worker_submit(&symbolizer->loader, &job->job);
}

static void download_what_is_missing(struct symbolizer *symbolizer, const struct module *module)
{
    struct module_state *state = &symbolizer->states.items[module->index];
    const struct symtab *table = state->table;
    enum download_kind kind = table->build_id.size ? DOWNLOAD_DEBUG_FILE : DOWNLOAD_PROGRAM;
    struct build_id id = table->build_id.size ? table->build_id : module->identity.build_id;
    if (!table->problem[0] || module->identity.kind != MODULE_FILE || !id.size ||
        (state->downloads_tried >> kind & 1) || !download_is_configured())
        return;
    struct module_job *job = new_job(symbolizer, module, run_download);
    job->build_id = id;
    job->kind = kind;
    state->downloads_tried |= (uint8_t)(1 << kind);
    ARRAY_PUSH(symbolizer->downloading, module);
    worker_submit(&symbolizer->downloader, &job->job);
}

void symbolizer_request(struct symbolizer *symbolizer, const struct module *module, pid_t pid)
{
    ARRAY_EXTEND(symbolizer->states, (size_t)module->index + 1);
    struct module_state *state = &symbolizer->states.items[module->index];
    state->pid = pid;
    state->touched = true;
    if (state->table || state->loading)
        return;
    if (load_can_grow(symbolizer->sources, module))
        ARRAY_PUSH(symbolizer->growing, module);
    start_load(symbolizer, module, false);
}

void symbolizer_missed(struct symbolizer *symbolizer, const struct module *module)
{
    symbolizer->states.items[module->index].missed = true;
}

static bool take_table(struct symbolizer *symbolizer, struct module_job *job)
{
    struct module_state *state = &symbolizer->states.items[job->module->index];
    state->loading = false;
    state->next_check_ns = clock_now_ns() + MAX(RELOAD_PAUSE_NS, job->took_ns * RELOAD_PACE);
    if (!job->table)
        return false;
    table_destroy(state->table);
    state->table = job->table;
    state->edition++;
    state->missed = false;
    job->table = NULL;
    download_what_is_missing(symbolizer, job->module);
    return true;
}

bool symbolizer_collect(struct symbolizer *symbolizer, bool at_once)
{
    bool changed = false;
    for (struct job *job; (job = worker_take(&symbolizer->loader)); discard(job))
        changed |= take_table(symbolizer, (struct module_job *)job);
    for (struct job *job; (job = worker_take(&symbolizer->downloader)); discard(job)) {
        const struct module_job *done = (const struct module_job *)job;
        ARRAY_REMOVE(symbolizer->downloading, 0, 1);
        symbolizer->lacks_library |= done->result == DOWNLOAD_LACKS_LIBRARY;
        if (done->result == DOWNLOADED)
            start_load(symbolizer, done->module, false);
    }
    uint64_t now_ns = clock_now_ns();
    ARRAY_EACH(module, symbolizer->growing) {
        const struct module_state *state = &symbolizer->states.items[(*module)->index];
        if (!state->loading &&
            (at_once || ((state->touched || state->missed) && now_ns >= state->next_check_ns)))
            start_load(symbolizer, *module, true);
    }
    return changed;
}

bool symbolizer_is_busy(const struct symbolizer *symbolizer)
{
    return symbolizer->loader.unfinished || symbolizer->downloader.unfinished;
}

bool symbolizer_describe_downloads(const struct symbolizer *symbolizer, char *text, size_t size)
{
    uint64_t total_bytes = symbolizer->progress.total_bytes;
    size_t count = symbolizer->downloading.count;
    if (symbolizer->lacks_library)
        text_copy(
            text, size,
            "DEBUGINFOD_URLS is set, but libdebuginfod is not installed (Debian: libdebuginfod1)");
    if (symbolizer->lacks_library || !count)
        return symbolizer->lacks_library;
    text_format(text, size, "downloading the names of %s", symbolizer->downloading.items[0]->name);
    if (total_bytes)
        text_append(text, size, ": %.1f of %.1f MB",
                    (double)symbolizer->progress.received_bytes / 1e6, (double)total_bytes / 1e6);
    if (count > 1)
        text_append(text, size, " (%zu more to go)", count - 1);
    return true;
}

void symbolizer_abandon_downloads(struct symbolizer *symbolizer)
{
    symbolizer->progress.abandoned = true;
}

struct module_symbols symbolizer_find(const struct symbolizer *symbolizer,
                                      const struct module *module)
{
    if (module->index >= symbolizer->states.count)
        return (struct module_symbols){0};
    const struct module_state *state = &symbolizer->states.items[module->index];
    return (struct module_symbols){state->table, state->edition, state->pid};
}
