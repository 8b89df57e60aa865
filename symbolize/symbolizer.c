#include "symbolize/symbolizer.h"

#include <limits.h>

#include "base/clock.h"
#include "base/pool.h"
#include "base/text.h"
#include "base/worker.h"
#include "symbolize/files/download.h"
#include "symbolize/jit/jit.h"
#include "symbolize/load.h"
#include "tasks/procfs.h"

#define RELOAD_PAUSE_NS (500 * NS_PER_MS)
/* A table that was used this lately stays, whatever the budget. */
#define IDLE_NS (10 * NS_PER_S)

/* Reading a module again may take one part in this many of the time. */
enum { RELOAD_PACE = 50 };
/* Dropping tables costs a look at every address, so it waits until this much can go. */
enum { BYTES_WORTH_DROPPING = 128 * 1024 };

enum load_cause { LOAD_ANEW, LOAD_IF_GROWN, LOAD_SAMPLED, LOAD_DROPPED, LOAD_WHOLE };

struct module_job {
    struct job job;
    struct symbolizer *symbolizer;
    const struct module *module;
    pid_t pid;
    /* To load. */
    enum load_cause cause;
    bool has_ended;
    uint64_t stamp, took_ns;
    struct offset_list sampled; /* of JIT code */
    struct symtab *table;       /* NULL if nothing changed */
    /* To download. */
    struct build_id build_id;
    enum download_kind kind;
    enum download_result result;
};

struct module_state {
    struct module_symbols known;
    struct symtab *table;
    struct symtab *previous; /* of JIT code, until `table` is known to be of the same program */
    uint64_t used_ns, next_check_ns;
    uint8_t loads, downloads; /* under way */
    uint8_t downloads_tried;  /* a bit for each kind */
    bool grows, watched, touched, missed;
    bool released, kept;
};

struct symbolizer {
    const struct symbol_sources *sources;
    offset_lister *list_sampled;
    void *context;
    struct worker loader, downloader;
    ARRAY(const struct module *) all, with_table, growing, downloading;
    uint64_t now_ns; /* of the last collection */
    size_t table_bytes, released_bytes;
    struct pool build_ids; /* each followed by its path, and tagged if it is the kernel's */
    struct download_progress progress;
    bool lacks_library;
};

static struct module_state *state_of(const struct module *module)
{
    return module->uses->symbols;
}

static void table_destroy(struct symtab *table)
{
    if (table)
        symtab_free(table);
    free(table);
}

static void discard(struct job *job)
{
    table_destroy(((struct module_job *)job)->table);
    ARRAY_FREE(((struct module_job *)job)->sampled.list);
    free(job);
}

static void run_load(struct job *job)
{
    struct module_job *load = (struct module_job *)job;
    const struct symbol_sources *sources = load->symbolizer->sources;
    uint64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    /* First, so that what is read next is the last word. */
    load->has_ended = load_has_ended(sources, load->module);
    /* What was read from a source that has since gone is better than nothing. */
    uint64_t stamp = load->cause == LOAD_IF_GROWN ? load_stamp(sources, load->module) : 0;
    if (load->cause == LOAD_IF_GROWN && (!stamp || stamp == load->stamp))
        return;
    if (load->cause == LOAD_SAMPLED && !sources->recorded && !load_stamp(sources, load->module))
        return;
    load->table = memory_zeroed(1, sizeof *load->table);
    if (load->cause == LOAD_WHOLE || !load_cached_symbols(sources, load->module, load->table))
        load_symbols(sources, load->module, load->pid, load->sampled, load->table);
    load->took_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
}

static void run_download(struct job *job)
{
    struct module_job *wanted = (struct module_job *)job;
    wanted->result = download(&wanted->build_id, wanted->kind, &wanted->symbolizer->progress);
}

struct symbolizer *symbolizer_open(const struct symbol_sources *sources, int bell,
                                   offset_lister *list_sampled, void *context)
{
    struct symbolizer *symbolizer = memory_zeroed(1, sizeof *symbolizer);
    symbolizer->sources = sources;
    symbolizer->list_sampled = list_sampled;
    symbolizer->context = context;
    symbolizer->progress.bell = bell;
    symbolizer->now_ns = clock_now_ns();
    worker_open(&symbolizer->loader, "pmutop-symbols", bell);
    worker_open(&symbolizer->downloader, "pmutop-download", bell);
    return symbolizer;
}

static void forget(const struct module *module)
{
    struct module_state *state = state_of(module);
    module->uses->symbols = NULL;
    if (state->released)
        module_free(module);
    table_destroy(state->table);
    table_destroy(state->previous);
    free(state->known.problem);
    free(state);
}

void symbolizer_close(struct symbolizer *symbolizer)
{
    symbolizer_abandon_downloads(symbolizer);
    worker_close(&symbolizer->loader, discard);
    worker_close(&symbolizer->downloader, discard);
    ARRAY_EACH(module, symbolizer->all)
        forget(*module);
    ARRAY_FREE(symbolizer->all);
    ARRAY_FREE(symbolizer->with_table);
    ARRAY_FREE(symbolizer->growing);
    ARRAY_FREE(symbolizer->downloading);
    pool_free(&symbolizer->build_ids);
    free(symbolizer);
}

static struct module_job *new_job(struct symbolizer *symbolizer, const struct module *module,
                                  void (*run)(struct job *job))
{
    struct module_job *job = memory_zeroed(1, sizeof *job);
    job->job.run = run;
    job->symbolizer = symbolizer;
    job->module = module;
    job->pid = state_of(module)->known.pid;
    return job;
}

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static struct offset_list sampled_in(const struct symbolizer *symbolizer,
                                     const struct module *module)
{
    struct offset_list sampled = {0};
    if (module->identity.kind == MODULE_JIT && symbolizer->sources->purpose == PURPOSE_NAMES)
        symbolizer->list_sampled(symbolizer->context, module, &sampled);
    ARRAY_SORT(sampled.list, ascending);
    return sampled;
}

static void start_load(struct symbolizer *symbolizer, const struct module *module,
                       enum load_cause cause)
{
    struct module_state *state = state_of(module);
    struct module_job *job = new_job(symbolizer, module, run_load);
    /* The kernel takes long and stays, while a program may be gone in a moment. */
    job->job.can_wait = module_is_kernel(module);
    job->cause = cause;
    job->sampled = sampled_in(symbolizer, module);
    job->stamp = cause == LOAD_IF_GROWN && state->table ? state->table->source_stamp : 0;
    state->loads++;
    state->touched = false;
    worker_submit(&symbolizer->loader, &job->job);
}

static void download_what_is_missing(struct symbolizer *symbolizer, const struct module *module)
{
    struct module_state *state = state_of(module);
    const struct symtab *table = state->table;
    if (!table)
        return;
    enum download_kind kind = table->build_id.size ? DOWNLOAD_DEBUG_FILE : DOWNLOAD_PROGRAM;
    struct build_id id = table->build_id.size ? table->build_id : module->identity.build_id;
    if (!table->problem[0] || module->identity.kind != MODULE_FILE || !id.size ||
        (state->downloads_tried >> kind & 1) || !download_is_configured())
        return;
    struct module_job *job = new_job(symbolizer, module, run_download);
    job->build_id = id;
    job->kind = kind;
    state->downloads++;
    state->downloads_tried |= (uint8_t)(1 << kind);
    ARRAY_PUSH(symbolizer->downloading, module);
    worker_submit(&symbolizer->downloader, &job->job);
}

const struct symtab *symbolizer_table(struct symbolizer *symbolizer, const struct module *module)
{
    struct module_state *state = state_of(module);
    state->used_ns = symbolizer->now_ns;
    if (!state->table && !state->loads)
        start_load(symbolizer, module, state->known.edition ? LOAD_DROPPED : LOAD_ANEW);
    return state->table;
}

void symbolizer_request(struct symbolizer *symbolizer, const struct module *module, pid_t pid)
{
    struct module_state *state = state_of(module);
    if (!state) {
        state = module->uses->symbols = memory_zeroed(1, sizeof *state);
        state->grows = state->watched = load_can_grow(symbolizer->sources, module);
        ARRAY_PUSH(symbolizer->all, module);
        if (state->grows)
            ARRAY_PUSH(symbolizer->growing, module);
    }
    state->known.pid = pid;
    if (module->identity.kind == MODULE_FUNCTION)
        state->known.edition = 1; /* it is its own name */
    else
        symbolizer_table(symbolizer, module);
    state->touched = true; /* last, as a load that began just now does not know of this sample */
}

void symbolizer_missed(const struct module *module)
{
    state_of(module)->missed = true;
}

static size_t bytes_without_table(const struct module *module)
{
    return module_bytes(module) + sizeof(struct module_state);
}

void symbolizer_adopt(struct symbolizer *symbolizer, const struct module *module)
{
    if (!state_of(module)) {
        module_free(module);
        return;
    }
    state_of(module)->released = true;
    symbolizer->released_bytes += bytes_without_table(module);
}

static void remember_build_id(struct symbolizer *symbolizer, const struct module *module,
                              const struct build_id *id)
{
    struct {
        struct build_id id;
        char path[PATH_MAX];
    } entry = {.id = *id};
    text_copy(entry.path, sizeof entry.path, module->path);
    pool_intern(&symbolizer->build_ids, module_is_kernel(module), &entry,
                sizeof entry.id + strlen(entry.path) + 1);
}

/* Returns the table that it replaces, or NULL. */
static struct symtab *install(struct symbolizer *symbolizer, const struct module *module,
                              struct symtab *table, bool is_new_edition)
{
    struct module_state *state = state_of(module);
    struct symtab *old = state->table;
    if (!old)
        ARRAY_PUSH(symbolizer->with_table, module);
    symbolizer->table_bytes += symtab_bytes(table) - (old ? symtab_bytes(old) : 0);
    state->table = table;
    state->missed = false;
    if (!is_new_edition)
        return old;
    free(state->known.problem);
    state->known.problem = table->problem[0] ? memory_copy_string(table->problem) : NULL;
    state->known.build_id = table->build_id;
    state->known.is_from_llvm = table->is_from_llvm;
    state->known.edition++;
    if (symbolizer->sources->purpose != PURPOSE_NAMES && table->build_id.size)
        remember_build_id(symbolizer, module, &table->build_id);
    return old;
}

/* A JVM's map has only the code that still exists, so what the last table had is added. */
static void complete_jit_table(struct symbolizer *symbolizer, const struct module *module,
                               struct symtab *table)
{
    struct module_state *state = state_of(module);
    struct jit_selection selection = {.most_bytes = load_most_jit_bytes(symbolizer->sources)};
    if (state->table) {
        symtab_fill_gaps(table, state->table);
        if (table->is_partial || jit_table_bytes(table) > selection.most_bytes) {
            selection.sampled = sampled_in(symbolizer, module);
            jit_keep_sampled(table, &selection);
            ARRAY_FREE(selection.sampled.list);
        }
    }
    if (table->is_partial && !state->watched) {
        state->watched = true;
        ARRAY_PUSH(symbolizer->growing, module);
    }
}

void symbolizer_add_saved(struct symbolizer *symbolizer, const struct module *module,
                          const char *problem)
{
    if (state_of(module))
        return;
    struct symtab *table = memory_zeroed(1, sizeof *table);
    table->build_id = module->identity.build_id;
    text_copy(table->problem, sizeof table->problem, problem);
    module->uses->symbols = memory_zeroed(1, sizeof(struct module_state));
    ARRAY_PUSH(symbolizer->all, module);
    install(symbolizer, module, table, true);
}

static bool take_table(struct symbolizer *symbolizer, struct module_job *job)
{
    struct module_state *state = state_of(job->module);
    state->loads--;
    state->grows &= !job->has_ended;
    state->next_check_ns = symbolizer->now_ns + MAX(RELOAD_PAUSE_NS, job->took_ns * RELOAD_PACE);
    if (!job->table)
        return false;
    if (job->module->identity.kind == MODULE_JIT)
        complete_jit_table(symbolizer, job->module, job->table);
    /* What has been named stays so, even if the file is gone by now. */
    struct symtab *old = install(symbolizer, job->module, job->table, job->cause != LOAD_DROPPED);
    job->table = NULL;
    table_destroy(state->previous);
    state->previous = job->module->identity.kind == MODULE_JIT && state->watched ? old : NULL;
    if (!state->previous)
        table_destroy(old);
    if (job->cause != LOAD_DROPPED)
        download_what_is_missing(symbolizer, job->module);
    return true;
}

/* Returns whether the table had to be taken back. */
static bool check_jit_table(struct symbolizer *symbolizer, const struct module *module)
{
    struct module_state *state = state_of(module);
    struct symtab *earlier = state->previous;
    if (module->identity.kind != MODULE_JIT || symbolizer->sources->recorded ||
        !jit_is_of_successor(module, state->table))
        return false;
    state->previous = NULL;
    if (!earlier || jit_is_of_successor(module, earlier)) {
        table_destroy(earlier);
        earlier = memory_zeroed(1, sizeof *earlier);
        jit_explain_replacement(module, earlier);
    }
    table_destroy(install(symbolizer, module, earlier, true));
    return true;
}

/* A cheap sign that JIT code is due for its last reading. */
static bool may_have_ended(const struct module *module)
{
    return module->identity.kind == MODULE_JIT &&
           (module->uses->replaced_ns || state_of(module)->released ||
            !procfs_exists(module->identity.pid));
}

/* Returns whether the module is still to be watched. */
static bool watch(struct symbolizer *symbolizer, const struct module *module, bool at_once)
{
    struct module_state *state = state_of(module);
    bool due = symbolizer->now_ns >= state->next_check_ns;
    if (due) { /* by now, word of an exec would have come */
        table_destroy(state->previous);
        state->previous = NULL;
    }
    bool is_partial = state->table && state->table->is_partial;
    /* Once the program has ended, nothing may wake us at the due time. */
    if (is_partial && state->touched && (at_once || due || !state->grows || may_have_ended(module)))
        start_load(symbolizer, module, LOAD_SAMPLED);
    else if (state->missed && state->table && state->table->mapping)
        start_load(symbolizer, module, LOAD_WHOLE);
    else if (state->grows &&
             (at_once || (due && (state->touched || state->missed || may_have_ended(module)))))
        start_load(symbolizer, module, LOAD_IF_GROWN);
    return state->grows || !due || state->loads || (is_partial && !state->released);
}

bool symbolizer_collect(struct symbolizer *symbolizer, bool at_once)
{
    bool changed = false;
    symbolizer->now_ns = clock_now_ns();
    for (struct job *job; (job = worker_take(&symbolizer->loader)); discard(job))
        changed |= take_table(symbolizer, (struct module_job *)job);
    for (struct job *job; (job = worker_take(&symbolizer->downloader)); discard(job)) {
        const struct module_job *done = (const struct module_job *)job;
        ARRAY_REMOVE(symbolizer->downloading, 0, 1);
        state_of(done->module)->downloads--;
        symbolizer->lacks_library |= done->result == DOWNLOAD_LACKS_LIBRARY;
        if (done->result == DOWNLOADED)
            start_load(symbolizer, done->module, LOAD_ANEW);
    }
    size_t kept = 0;
    ARRAY_EACH(module, symbolizer->growing) {
        struct module_state *state = state_of(*module);
        changed |= !state->loads && check_jit_table(symbolizer, *module);
        if (state->loads || watch(symbolizer, *module, at_once))
            symbolizer->growing.items[kept++] = *module;
        else
            state->watched = false;
    }
    symbolizer->growing.count = kept;
    return changed;
}

bool symbolizer_is_loading(const struct symbolizer *symbolizer)
{
    return symbolizer->loader.unfinished;
}

bool symbolizer_is_downloading(const struct symbolizer *symbolizer)
{
    return symbolizer->downloader.unfinished;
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

const struct module_symbols *symbolizer_find(const struct module *module)
{
    return &state_of(module)->known;
}

static bool is_busy(const struct module *module)
{
    const struct module_state *state = state_of(module);
    return state->loads || state->downloads || state->watched;
}

bool symbolizer_choose_leaving(struct symbolizer *symbolizer)
{
    bool short_of_room = symbolizer->table_bytes > symbolizer->sources->budget.symbol_bytes;
    size_t bytes = 0;
    if (symbolizer->sources->recorded || (!short_of_room && !symbolizer->released_bytes))
        return false;
    ARRAY_EACH(module, symbolizer->with_table) {
        struct module_state *state = state_of(*module);
        uint64_t idle_ns = symbolizer->now_ns - state->used_ns;
        state->known.leaving =
            !is_busy(*module) &&
            (state->released ? idle_ns > RELOAD_PAUSE_NS : short_of_room && idle_ns > IDLE_NS);
        bytes += state->known.leaving ? symtab_bytes(state->table) : 0;
    }
    return bytes >= BYTES_WORTH_DROPPING;
}

void symbolizer_drop_leaving(struct symbolizer *symbolizer)
{
    size_t kept = 0;
    ARRAY_EACH(module, symbolizer->with_table) {
        struct module_state *state = state_of(*module);
        if (!state->known.leaving) {
            symbolizer->with_table.items[kept++] = *module;
            continue;
        }
        symbolizer->table_bytes -= symtab_bytes(state->table);
        table_destroy(state->table);
        state->table = NULL;
        state->known.leaving = false;
    }
    symbolizer->with_table.count = kept;
}

void symbolizer_keep(const struct module *module)
{
    state_of(module)->kept = true;
}

void symbolizer_sweep(struct symbolizer *symbolizer)
{
    size_t kept = 0;
    ARRAY_EACH(module, symbolizer->all) {
        struct module_state *state = state_of(*module);
        state->kept |= !state->released || is_busy(*module);
        state->known.leaving = !state->kept;
    }
    symbolizer_drop_leaving(symbolizer);
    ARRAY_EACH(module, symbolizer->all) {
        if (state_of(*module)->kept) {
            state_of(*module)->kept = false;
            symbolizer->all.items[kept++] = *module;
        } else {
            symbolizer->released_bytes -= bytes_without_table(*module);
            forget(*module);
        }
    }
    symbolizer->all.count = kept;
}

size_t symbolizer_released_bytes(const struct symbolizer *symbolizer)
{
    return symbolizer->released_bytes;
}

void symbolizer_each_build_id(const struct symbolizer *symbolizer, build_id_visitor *visit,
                              void *context)
{
    ARRAY_EACH(entry, symbolizer->build_ids.entries) {
        const struct build_id *id = entry->data;
        visit(context, (const char *)(id + 1), entry->tag, id);
    }
}
