#include "unwind/rule_cache.h"

#include <poll.h>
#include <unistd.h>

#include "base/queue.h"
#include "base/table.h"
#include "base/thread.h"

/* Past either of these, the cache starts over. */
enum { MOST_RULES = 128 * 1024, MOST_TABLES = 512 };

struct opening {
    const struct module *module; /* NULL ends the thread */
    pid_t pid;
    struct frame_table *table;
};

struct module_rules {
    enum { UNASKED, OPENING, OPENED } state;
    struct frame_table *table;
};

struct cached_rule {
    struct frame key;
    struct rule rule;
};

struct rule_cache {
    struct symbol_sources sources;
    const struct architecture *architecture;
    ARRAY(struct module_rules) modules;
    TABLE(struct cached_rule) cache;
    size_t table_count, unanswered;
    uint32_t epoch;

    pthread_t thread;
    bool has_thread;
    struct queue requests, answers;
    int request_bell, answer_bell;
};

static void wait_for(int bell)
{
    poll(&(struct pollfd){.fd = bell, .events = POLLIN}, 1, -1);
    bell_clear(bell);
}

static void open_table(const struct rule_cache *rules, struct opening *opening)
{
    opening->table =
        frame_table_open(&rules->sources, opening->module, opening->pid, rules->architecture);
}

static void *run_opener(void *argument)
{
    struct rule_cache *rules = argument;
    for (;;) {
        struct opening *opening = queue_pop(&rules->requests);
        if (!opening) {
            wait_for(rules->request_bell);
            continue;
        }
        if (!opening->module)
            return NULL;
        open_table(rules, opening);
        queue_push(&rules->answers, opening);
        bell_ring(rules->answer_bell);
    }
}

struct rule_cache *rule_cache_create(const struct symbol_sources *sources,
                                     const struct architecture *architecture)
{
    struct error error; /* with no thread, tables are opened in line */
    struct rule_cache *rules = memory_zeroed(1, sizeof *rules);
    rules->sources = *sources;
    rules->architecture = architecture;
    rules->request_bell = bell_open(&error);
    rules->answer_bell = bell_open(&error);
    rules->has_thread = rules->request_bell >= 0 && rules->answer_bell >= 0 &&
                        thread_start(&rules->thread, "pmutop-frames", run_opener, rules, &error);
    return rules;
}

static void forget_rules(struct rule_cache *rules)
{
    ARRAY_EACH(cached, rules->cache)
        rule_free(&cached->rule);
    TABLE_FREE(rules->cache);
    rules->epoch++;
}

static void forget_tables(struct rule_cache *rules)
{
    forget_rules(rules);
    ARRAY_EACH(module, rules->modules) {
        frame_table_close(module->table);
        if (module->table)
            *module = (struct module_rules){UNASKED, NULL};
    }
    rules->table_count = 0;
}

bool rule_cache_collect(struct rule_cache *rules)
{
    bool any = false;
    for (struct opening *opening; rules->unanswered && (opening = queue_pop(&rules->answers));) {
        if (opening->table && rules->table_count++ == MOST_TABLES)
            forget_tables(rules);
        rules->modules.items[opening->module->index] =
            (struct module_rules){OPENED, opening->table};
        rules->unanswered--;
        free(opening);
        any = true;
    }
    return any;
}

void rule_cache_destroy(struct rule_cache *rules)
{
    if (!rules)
        return;
    struct opening last = {0};
    if (rules->has_thread) {
        queue_push(&rules->requests, &last);
        bell_ring(rules->request_bell);
        pthread_join(rules->thread, NULL);
    }
    rule_cache_collect(rules);
    forget_tables(rules);
    ARRAY_FREE(rules->modules);
    cleanup_descriptor(&rules->request_bell);
    cleanup_descriptor(&rules->answer_bell);
    free(rules);
}

static void ask(struct rule_cache *rules, const struct module *module, pid_t pid)
{
    struct module_rules *known = &rules->modules.items[module->index];
    /* One place stays free for the request that ends the thread. */
    if (known->state != UNASKED || rules->unanswered == QUEUE_CAPACITY - 1)
        return;
    if (module->identity.kind != MODULE_FILE && module->identity.kind != MODULE_VDSO) {
        known->state = OPENED;
        return;
    }
    struct opening *opening = memory_zeroed(1, sizeof *opening);
    *opening = (struct opening){module, pid, NULL};
    known->state = OPENING;
    rules->unanswered++;
    if (!rules->has_thread)
        open_table(rules, opening);
    queue_push(rules->has_thread ? &rules->requests : &rules->answers, opening);
    bell_ring(rules->request_bell);
}

static bool has_table(struct rule_cache *rules, const struct module *module, pid_t pid,
                      bool patient)
{
    ARRAY_EXTEND(rules->modules, (size_t)module->index + 1);
    for (;;) {
        ask(rules, module, pid);
        if (rules->modules.items[module->index].state == OPENED)
            return true;
        if (!patient)
            return false;
        if (!rule_cache_collect(rules))
            wait_for(rules->answer_bell);
    }
}

const struct rule *rule_cache_find(struct rule_cache *rules, struct frame frame, pid_t pid,
                                   bool patient)
{
    static const struct rule guess = {.kind = RULE_GUESS};
    if (frame.module->identity.kind == MODULE_JIT)
        return &guess;
    uint32_t id = TABLE_FIND(rules->cache, &frame);
    if (id != NO_ID)
        return &rules->cache.items[id].rule;
    if (!has_table(rules, frame.module, pid, patient))
        return NULL;
    if (rules->cache.count == MOST_RULES)
        forget_rules(rules);
    id = TABLE_ADD(rules->cache, &frame);
    struct rule *rule = &rules->cache.items[id].rule;
    frame_table_rule(rules->modules.items[frame.module->index].table, frame.offset, rule);
    return rule;
}

uint32_t rule_cache_epoch(const struct rule_cache *rules)
{
    return rules->epoch;
}
