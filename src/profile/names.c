#include "profile/names.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>

#include "base/text.h"
#include "base/thread.h"
#include "profile/inlining.h"
#include "runtime/runtime.h"
#include "symbolize/demangle.h"
#include "symbolize/files/download.h"
#include "tasks/procfs.h"

static void list_sampled(void *names, const struct module *module, struct offset_list *sampled)
{
    ARRAY_EACH(store, ((struct names *)names)->stores) {
        ARRAY_EACH(location, (*store)->locations) {
            if (location->key.module == module)
                ARRAY_PUSH(sampled->list, location->key.offset);
        }
    }
}

bool names_open(struct names *names, const struct symbol_sources *sources, struct error *error)
{
    static const char *const no_lines[] = {
        [LINE_UNKNOWN] = "[unknown]", [LINE_LOADING] = "[loading]"};
    *names = (struct names){.sources = *sources, .bell = bell_open(error)};
    if (names->bell < 0)
        return false;
    names->symbolizer = symbolizer_open(&names->sources, names->bell, list_sampled, names);
    worker_open(&names->file_reader, "pmutop-files", names->bell);
    names->accesses = accesses_open(&names->sources, names->bell);
    names->line_service = line_service_open(&names->sources, names->bell);
    for (size_t i = 0; i < COUNT_OF(no_lines); i++) {
        struct source_line line = {.key = {pool_intern_string(&names->strings, no_lines[i]), 0}};
        TABLE_ADD(names->lines, &line.key);
    }
    return true;
}

static void finish_job(struct job *job)
{
    job->finish(job);
}

void names_close(struct names *names)
{
    if (!names->symbolizer)
        return;
    /* These first, as they may be reading a released module. */
    worker_close(&names->file_reader, finish_job);
    line_service_close(names->line_service);
    accesses_close(names->accesses);
    symbolizer_close(names->symbolizer);
    cleanup_descriptor(&names->bell);
    pool_free(&names->strings);
    pool_free(&names->chains);
    SWEPT_TABLE_FREE(names->functions);
    SWEPT_TABLE_FREE(names->lines);
    ARRAY_FREE(names->stores);
    TABLE_FREE(names->pins);
    TABLE_FREE(names->answers);
    TABLE_FREE(names->file_names);
}

bool names_are_being_read(const struct names *names)
{
    return symbolizer_is_loading(names->symbolizer) || line_service_is_busy(names->line_service) ||
           accesses_are_loading(names->accesses);
}

bool names_are_loading(const struct names *names)
{
    return names_are_being_read(names) || symbolizer_is_downloading(names->symbolizer);
}

/* A few functions' names take much less room than the table that they are from. */
static void drop_idle_tables(struct names *names)
{
    if (!symbolizer_choose_leaving(names->symbolizer))
        return;
    ARRAY_EACH(store, names->stores) {
        ARRAY_EACH(location, (*store)->locations) {
            if (location->key.module && symbolizer_find(location->key.module)->leaving)
                names_resolve(names, location);
        }
    }
    symbolizer_drop_leaving(names->symbolizer);
}

bool names_update(struct names *names)
{
    bell_clear(names->bell);
    bool changed = symbolizer_collect(names->symbolizer, false);
    names->updates += changed;
    for (struct job *job; (job = worker_take(&names->file_reader)); changed = true)
        finish_job(job);
    drop_idle_tables(names);
    changed |= accesses_update(names->accesses);
    return inlining_update(names) || changed;
}

static void wait_while_loading(struct names *names)
{
    while (names_are_loading(names)) {
        poll(&(struct pollfd){names->bell, POLLIN, 0}, 1, -1);
        names_update(names);
    }
}

void names_catch_up(struct names *names)
{
    /* Only a miss shows that the kernel's kept table falls short. */
    ARRAY_EACH(store, names->stores) {
        ARRAY_EACH(location, (*store)->locations) {
            if (location->key.module && location->key.module->identity.kind == MODULE_KERNEL)
                names_resolve(names, location);
        }
    }
    names->updates += symbolizer_collect(names->symbolizer, true);
}

void names_wait(struct names *names)
{
    wait_while_loading(names);
    names_catch_up(names);
    wait_while_loading(names);
}

static bool is_root_routine(const char *symbol)
{
    static const char *const roots[] = {"main",
                                        "_start",
                                        "start_thread",
                                        "__libc_start_main",
                                        "__libc_start_call_main",
                                        "clone",
                                        "__clone",
                                        "clone3",
                                        "__clone3",
                                        "thread_start",
                                        "_dl_start",
                                        "_dl_start_user",
                                        "__start_context",
                                        "__startcontext"};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (text_equal(symbol, roots[i]))
            return true;
    return runtime_has_root(symbol);
}

static bool is_idle_routine(const char *symbol)
{
    static const char *const marks[] = {"idle", "safe_halt", "mwait", "tick_nohz_"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(symbol, marks[i]))
            return true;
    return false;
}

static uint32_t intern_function(struct names *names, const struct module *module,
                                const char *object, const char *symbol, uint64_t start, bool named)
{
    struct function_key key = {pool_intern_string(&names->strings, object),
                               pool_intern_string(&names->strings, symbol), start};
    uint32_t id = SWEPT_TABLE_INTERN(names->functions, &key);
    struct function *function = &names->functions.items[id];
    function->module = module;
    function->named = named;
    if (!names->runtime)
        names->runtime = runtime_of_function(module, symbol);
    function->can_be_root |= is_root_routine(symbol);
    function->waits = module && module_is_kernel(module) && (!named || is_idle_routine(symbol));
    return id;
}

static uint32_t loading_function(struct names *names, const struct module *module)
{
    uint32_t id = intern_function(names, module, module->name, "[loading]", 0, false);
    names->functions.items[id].loading = true;
    return id;
}

static uint32_t named_function(struct names *names, const struct module *module, const char *name,
                               uint64_t start)
{
    const char *tab = module_is_kernel(module) ? strchr(name, '\t') : NULL;
    if (module->identity.kind == MODULE_JIT) {
        AUTO_FREE char *method = memory_copy_string(name);
        method[length_without_tier(name)] = '\0';
        return intern_function(names, module, module->name, method, start, true);
    }
    if (!tab)
        return intern_function(names, module, module->name, name, start, true);
    char symbol[512];
    text_copy_span(symbol, sizeof symbol, name, (size_t)(tab - name));
    return intern_function(names, module, tab + 1, symbol, start, true);
}

uint32_t names_add_saved(struct names *names, const char *object, const char *symbol,
                         const struct function *saved)
{
    uint32_t id =
        intern_function(names, saved->module, object, symbol, saved->key.start, saved->named);
    struct function *function = &names->functions.items[id];
    function->inlined = saved->inlined;
    function->can_be_root = saved->can_be_root;
    function->waits = saved->waits;
    return id;
}

uint32_t names_inlined(struct names *names, const struct module *module, const char *symbol)
{
    uint32_t id = intern_function(names, module, module->name, symbol, UINT64_MAX, true);
    names->functions.items[id].inlined = true;
    return id;
}

/* Its object is the file or the kind of memory, which also stands for a variable without a name. */
static uint32_t look_up_variable(struct names *names, struct frame frame,
                                 const struct symtab *table)
{
    uint64_t offset = frame.offset & ~(DATA_PAST_FILE | DATA_IN_HEAP);
    bool is_loaded = false;
    ARRAY_EACH(segment, table->segments)
        is_loaded |= offset - segment->offset < segment->size;
    const struct symbol *symbol =
        is_loaded ? symtab_find(table, symtab_address(table, offset)) : NULL;
    char object[NAME_MAX + 1];
    text_copy_span(object, sizeof object, frame.module->name,
                   module_path_length(frame.module->name));
    if (frame.offset & DATA_PAST_FILE && !is_loaded)
        text_copy(object, sizeof object, frame.offset & DATA_IN_HEAP ? "[heap]" : "[anon]");
    return intern_function(names, frame.module, object,
                           symbol ? symtab_name(table, symbol) : object, symbol ? symbol->start : 0,
                           symbol != NULL);
}

static uint32_t look_up(struct names *names, struct frame frame, const struct symtab *table)
{
    const struct module *module = frame.module;
    if (module->identity.kind == MODULE_DATA)
        return look_up_variable(names, frame, table);
    uint64_t address = symtab_address(table, frame.offset);
    const struct symbol *symbol = symtab_find(table, address);
    /* A runtime compiles one function several times, and moves it. */
    if (symbol && *symtab_name(table, symbol))
        return named_function(names, module, symtab_name(table, symbol),
                              module->identity.kind == MODULE_JIT ? 0 : symbol->start);
    symbolizer_missed(module);
    /* An address in a file can be looked up later; any other would only scatter the rows. */
    char name[32] = "[unknown]";
    if (symbol)
        text_format(name, sizeof name, "fn@0x%" PRIx64, symbol->start);
    else if (module->identity.kind == MODULE_FILE || module->identity.kind == MODULE_VDSO)
        text_format(name, sizeof name, "0x%" PRIx64, address);
    uint32_t id = intern_function(names, module, module->name, name, 0, false);
    /* With no file there is no telling, and the C library's first functions are not exported. */
    names->functions.items[id].can_be_root =
        module->identity.kind == MODULE_FILE &&
        (!table->segments.count || text_starts_with(module->name, "libc.so") ||
         text_starts_with(module->name, "libpthread"));
    return id;
}

/* Its file and its line tell it from its namesakes. */
static uint32_t interpreted_function(struct names *names, const struct module *module)
{
    uint64_t file = hash_bytes(module->path, strlen(module->path), 0);
    return intern_function(names, module, module->name, module->function,
                           file << 32 | module->identity.first_line, true);
}

static const char *mark_name(uint64_t mark)
{
    static const char *const names[MARK_COUNT] = {
        [MARK_OVERFLOW] = "[overflow]",     [MARK_NO_STACK] = "[no stack]",
        [MARK_EARLIER] = "[already there]", [MARK_KEPT] = "[kept by the allocator]",
        [MARK_FILES] = "[mapped files]",    [MARK_UNATTRIBUTED] = "[not attributed]",
        [MARK_SHARED] = "[shared memory]",  [MARK_TOUCHED] = "[first touch]"};
    return mark < MARK_COUNT && names[mark] ? names[mark] : "[truncated]";
}

uint32_t names_resolve(struct names *names, struct location *location)
{
    const struct module *module = location->key.module;
    uint32_t edition = module ? symbolizer_find(module)->edition : 0;
    if (location->edition == edition + 1)
        return location->function;
    if (module && module->identity.kind == MODULE_FUNCTION) {
        location->edition = edition + 1;
        return location->function = interpreted_function(names, module);
    }
    const struct symtab *table = module ? symbolizer_table(names->symbolizer, module) : NULL;
    const char *mark = module ? NULL : mark_name(location->key.offset);
    /* A table that was dropped comes back under the same edition. */
    location->edition = table || !edition ? edition + 1 : 0;
    location->chain = 0;
    location->function = table    ? look_up(names, location->key, table)
                         : module ? loading_function(names, module)
                                  : intern_function(names, NULL, mark, mark, 0, false);
    return location->function;
}

const char *names_symbol(struct names *names, uint32_t function)
{
    struct function *entry = &names->functions.items[function];
    if (names->sources.keeps_mangling)
        return pool_string(&names->strings, entry->key.symbol);
    if (!entry->shown) {
        AUTO_FREE char *plain = demangle(pool_string(&names->strings, entry->key.symbol), false);
        entry->shown = pool_intern_string(&names->strings, plain) + 1;
    }
    return pool_string(&names->strings, entry->shown - 1);
}

const char *names_object(const struct names *names, uint32_t function)
{
    return pool_string(&names->strings, names->functions.items[function].key.object);
}

char *names_whole_symbol(const struct names *names, uint32_t function)
{
    return demangle(pool_string(&names->strings, names->functions.items[function].key.symbol),
                    true);
}

/* The place of its debug file is of no use to someone who does not have that. */
static const char *advise_on_stripped(struct names *names, const struct module *module)
{
    char text[512];
    bool is_packaged = text_starts_with_any(module->path, (const char *[]){"/usr/", "/lib", "/bin/",
                                                                           "/sbin/", NULL}) &&
                       !text_starts_with(module->path, "/usr/local/");
    text_format(text, sizeof text, "%s is stripped: %s", module->name,
                !is_packaged ? "use a build that keeps its symbols"
                : download_is_configured()
                    ? "if debuginfod lacks it, install its -dbgsym or -debuginfo package"
                    : "set DEBUGINFOD_URLS=https://debuginfod.elfutils.org");
    return pool_string(&names->strings, pool_intern_string(&names->strings, text));
}

const char *names_problem(struct names *names, uint32_t function)
{
    const struct function *entry = &names->functions.items[function];
    const struct runtime *unread =
        names->sources.recorded && !names->sources.native && !names->runtime
            ? runtime_of_evaluator(pool_string(&names->strings, entry->key.symbol))
            : NULL;
    if (!unread && !names->sources.native)
        unread = runtime_unread_in(names_object(names, function));
    if (unread)
        return unread->unread_advice;
    if (entry->named || !entry->module)
        return NULL;
    /* A little of a runtime's code runs before it is found. What its process was is known only
     * while that lives. */
    if (entry->module->identity.kind == MODULE_JIT && names->runtime && names->runtime->frames &&
        (names->sources.recorded || !procfs_exists(entry->module->identity.pid)))
        return NULL;
    const char *problem = symbolizer_find(entry->module)->problem;
    return problem && strstr(problem, "/.build-id/") ? advise_on_stripped(names, entry->module)
                                                     : problem;
}
