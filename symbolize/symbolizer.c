#include "symbolize/symbolizer.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "symbolize/load.h"

#define RELOAD_PAUSE_NS (500 * NS_PER_MS)

struct job {
    const struct module *module;
    pid_t pid;
    bool reload; /* only if the source no longer has `stamp` */
    uint64_t stamp;
    struct symtab *table; /* the result; NULL if nothing changed */
};

struct module_state {
    struct symtab *table;
    uint32_t edition;
    pid_t pid;
    bool loading;
    uint64_t checked_ns;
};

struct symbolizer {
    struct symbol_sources sources;
    pthread_t thread;
    int bell;

    /* The reader's own. */
    ARRAY(struct module_state) states;
    size_t unfinished;

    /* Shared, under the lock. */
    pthread_mutex_t lock;
    pthread_cond_t work;
    ARRAY(struct job) waiting, done;
    bool closing;
};

static void table_destroy(struct symtab *table)
{
    if (table)
        symtab_free(table);
    free(table);
}

static bool take_job(struct symbolizer *symbolizer, struct job *job)
{
    pthread_mutex_lock(&symbolizer->lock);
    while (!symbolizer->closing && !symbolizer->waiting.count)
        pthread_cond_wait(&symbolizer->work, &symbolizer->lock);
    bool taken = !symbolizer->closing;
    if (taken) {
        /* The kernel takes long and stays, while a program may be gone in a moment. */
        size_t next =
            symbolizer->waiting.count > 1 && module_is_kernel(symbolizer->waiting.items[0].module);
        *job = symbolizer->waiting.items[next];
        ARRAY_REMOVE(symbolizer->waiting, next, 1);
    }
    pthread_mutex_unlock(&symbolizer->lock);
    return taken;
}

static void *run_loader(void *argument)
{
    struct symbolizer *symbolizer = argument;
    struct job job;
    while (take_job(symbolizer, &job)) {
        if (!job.reload || load_stamp(job.module, job.pid) != job.stamp) {
            job.table = memory_zeroed(1, sizeof *job.table);
            load_symbols(&symbolizer->sources, job.module, job.pid, job.table);
        }
        pthread_mutex_lock(&symbolizer->lock);
        ARRAY_PUSH(symbolizer->done, job);
        bell_ring(symbolizer->bell);
        pthread_mutex_unlock(&symbolizer->lock);
    }
    return NULL;
}

struct symbolizer *symbolizer_open(const struct symbol_sources *sources, struct error *error)
{
    struct symbolizer *symbolizer = memory_zeroed(1, sizeof *symbolizer);
    symbolizer->sources = *sources;
    pthread_mutex_init(&symbolizer->lock, NULL);
    pthread_cond_init(&symbolizer->work, NULL);
    symbolizer->bell = bell_open(error);
    if (symbolizer->bell >= 0 &&
        thread_start(&symbolizer->thread, "pmutop-symbols", run_loader, symbolizer, error))
        return symbolizer;
    cleanup_descriptor(&symbolizer->bell);
    free(symbolizer);
    return NULL;
}

void symbolizer_close(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    pthread_mutex_lock(&symbolizer->lock);
    symbolizer->closing = true;
    pthread_cond_signal(&symbolizer->work);
    pthread_mutex_unlock(&symbolizer->lock);
    pthread_join(symbolizer->thread, NULL);
    symbolizer_collect(symbolizer);
    ARRAY_EACH(state, symbolizer->states)
        table_destroy(state->table);
    ARRAY_FREE(symbolizer->states);
    ARRAY_FREE(symbolizer->waiting);
    ARRAY_FREE(symbolizer->done);
    close(symbolizer->bell);
    free(symbolizer);
}

static void submit(struct symbolizer *symbolizer, struct module_state *state, struct job job)
{
    state->loading = true;
    state->checked_ns = clock_now_ns();
    symbolizer->unfinished++;
    pthread_mutex_lock(&symbolizer->lock);
    ARRAY_PUSH(symbolizer->waiting, job);
    pthread_cond_signal(&symbolizer->work);
    pthread_mutex_unlock(&symbolizer->lock);
}

void symbolizer_request(struct symbolizer *symbolizer, const struct module *module, pid_t pid)
{
    ARRAY_EXTEND(symbolizer->states, (size_t)module->index + 1);
    struct module_state *state = &symbolizer->states.items[module->index];
    if (state->table || state->loading)
        return;
    state->pid = pid;
    submit(symbolizer, state, (struct job){.module = module, .pid = pid});
}

void symbolizer_missed(struct symbolizer *symbolizer, const struct module *module)
{
    struct module_state *state = &symbolizer->states.items[module->index];
    if (state->loading || !load_can_grow(&symbolizer->sources, module) ||
        clock_now_ns() - state->checked_ns < RELOAD_PAUSE_NS)
        return;
    submit(symbolizer, state,
           (struct job){module, state->pid, true, state->table->source_stamp, NULL});
}

int symbolizer_bell(const struct symbolizer *symbolizer)
{
    return symbolizer->bell;
}

bool symbolizer_collect(struct symbolizer *symbolizer)
{
    bool changed = false;
    if (!symbolizer->unfinished)
        return false;
    pthread_mutex_lock(&symbolizer->lock);
    bell_clear(symbolizer->bell);
    ARRAY_EACH(job, symbolizer->done) {
        struct module_state *state = &symbolizer->states.items[job->module->index];
        state->loading = false;
        symbolizer->unfinished--;
        if (job->table) {
            table_destroy(state->table);
            state->table = job->table;
            state->edition++;
            changed = true;
        }
    }
    symbolizer->done.count = 0;
    pthread_mutex_unlock(&symbolizer->lock);
    return changed;
}

void symbolizer_wait(struct symbolizer *symbolizer)
{
    while (symbolizer->unfinished) {
        poll(&(struct pollfd){.fd = symbolizer->bell, .events = POLLIN}, 1, -1);
        symbolizer_collect(symbolizer);
    }
}

const struct symtab *symbolizer_table(const struct symbolizer *symbolizer,
                                      const struct module *module, uint32_t *edition)
{
    if (module->index >= symbolizer->states.count)
        return NULL;
    const struct module_state *state = &symbolizer->states.items[module->index];
    *edition = state->edition;
    return state->table;
}
