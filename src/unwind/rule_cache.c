#include "unwind/rule_cache.h"

#include <poll.h>

#include "base/clock.h"
#include "base/table.h"
#include "base/thread.h"
#include "base/worker.h"

/* Past either of these, the cache starts over. */
enum { MOST_RULES = 128 * 1024, MOST_TABLES = 512 };

/* A module's table, and the job that opens it. */
struct module_rules {
    struct job job;
    const struct rule_cache *cache;
    const struct module *module;
    pid_t pid;
    bool opened; /* the job is back */
    bool unwanted;
    struct frame_table *table;
};

struct cached_rule {
    struct frame key;
    struct rule rule;
};

struct rule_cache {
    struct symbol_sources sources;
    const struct architecture *architecture;
    ARRAY(struct module_rules *) modules;
    TABLE(struct cached_rule) rules;
    uint32_t epoch;
    struct worker opener;
};

static void open_table(struct job *job)
{
    struct module_rules *own = (struct module_rules *)job;
    own->table =
        frame_table_open(&own->cache->sources, own->module, own->pid, own->cache->architecture);
}

struct rule_cache *rule_cache_create(const struct symbol_sources *sources,
                                     const struct architecture *architecture)
{
    struct error error; /* with no bell, waiting polls */
    struct rule_cache *cache = memory_zeroed(1, sizeof *cache);
    cache->sources = *sources;
    cache->architecture = architecture;
    worker_open(&cache->opener, "pmutop-frames", bell_open(&error));
    return cache;
}

static void forget_rules(struct rule_cache *cache)
{
    ARRAY_EACH(cached, cache->rules)
        rule_free(&cached->rule);
    TABLE_FREE(cache->rules);
    cache->epoch++;
}

static void forget_unwanted_tables(struct rule_cache *cache)
{
    size_t kept = 0;
    forget_rules(cache);
    ARRAY_EACH(own, cache->modules) {
        if (!(*own)->unwanted) {
            cache->modules.items[kept++] = *own;
            continue;
        }
        (*own)->module->uses->rules = NULL;
        frame_table_close((*own)->table);
        free(*own);
    }
    cache->modules.count = kept;
}

bool rule_cache_collect(struct rule_cache *cache)
{
    bool any = false;
    /* Those that are on their way stay, as samples wait for them. */
    if (cache->modules.count - cache->opener.unfinished > MOST_TABLES) {
        ARRAY_EACH(own, cache->modules)
            (*own)->unwanted = (*own)->opened;
        forget_unwanted_tables(cache);
    }
    for (struct job *job; (job = worker_take(&cache->opener)); any = true)
        ((struct module_rules *)job)->opened = true;
    return any;
}

static void leave_to_the_list(struct job *job)
{
    (void)job;
}

void rule_cache_destroy(struct rule_cache *cache)
{
    if (!cache)
        return;
    worker_close(&cache->opener, leave_to_the_list);
    ARRAY_EACH(own, cache->modules)
        (*own)->unwanted = true;
    forget_unwanted_tables(cache);
    ARRAY_FREE(cache->modules);
    cleanup_descriptor(&cache->opener.bell);
    free(cache);
}

void rule_cache_wait(const struct rule_cache *cache, uint64_t deadline_ns)
{
    if (!cache)
        return;
    int bell = cache->opener.bell;
    if (cache->opener.unfinished)
        poll(&(struct pollfd){bell, POLLIN, 0}, 1, bell < 0 ? 1 : clock_timeout_ms(deadline_ns));
    bell_clear(bell);
}

static const struct module_rules *ask(struct rule_cache *cache, const struct module *module,
                                      pid_t pid)
{
    if (module->uses->rules)
        return module->uses->rules;
    struct module_rules *own = module->uses->rules = memory_zeroed(1, sizeof *own);
    *own =
        (struct module_rules){.job.run = open_table, .cache = cache, .module = module, .pid = pid};
    ARRAY_PUSH(cache->modules, own);
    worker_submit(&cache->opener, &own->job);
    return own;
}

const struct rule *rule_cache_find(struct rule_cache *cache, struct frame frame, bool after_call,
                                   pid_t pid, bool patient)
{
    static const struct rule guess = {.kind = RULE_GUESS};
    if (frame.module->identity.kind != MODULE_FILE && frame.module->identity.kind != MODULE_VDSO)
        return &guess;
    struct frame key = {frame.module, frame.offset * 2 + after_call};
    uint32_t id = TABLE_FIND(cache->rules, &key);
    if (id != NO_ID)
        return &cache->rules.items[id].rule;
    const struct module_rules *own = ask(cache, frame.module, pid);
    while (patient && !own->opened) {
        rule_cache_wait(cache, 0);
        rule_cache_collect(cache);
    }
    if (!own->opened)
        return NULL;
    if (cache->rules.count == MOST_RULES)
        forget_rules(cache);
    id = TABLE_ADD(cache->rules, &key);
    frame_table_rule(own->table, frame.offset, after_call, &cache->rules.items[id].rule);
    return &cache->rules.items[id].rule;
}

struct frame_table *rule_cache_table(const struct module *module)
{
    const struct module_rules *own = module->uses->rules;
    return own && own->opened ? own->table : NULL;
}

uint32_t rule_cache_epoch(const struct rule_cache *cache)
{
    return cache->epoch;
}

void rule_cache_mark_modules(const struct rule_cache *cache, const struct modules *modules)
{
    ARRAY_EACH(own, cache->modules) {
        if (!(*own)->opened)
            modules_mark(modules, (*own)->module);
    }
}

void rule_cache_forget(struct rule_cache *cache, const struct module_list *released)
{
    bool any = false;
    ARRAY_EACH(module, released->list) {
        if ((*module)->uses->rules)
            any = (*module)->uses->rules->unwanted = true;
    }
    if (any)
        forget_unwanted_tables(cache);
}
