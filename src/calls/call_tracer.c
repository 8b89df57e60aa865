#include "calls/call_tracer.h"

#include <errno.h>

#include "base/clock.h"
#include "base/text.h"
#include "calls/plan/function_search.h"
#include "symbolize/demangle.h"
#include "tasks/members.h"

void call_tracer_open(struct call_tracer *tracer, const struct call_request *request)
{
    *tracer = (struct call_tracer){.counters.plan = request->counters,
                                   .functions = {request->target, NULL, &tracer->notes,
                                                 request->most_cost_pct, .is_held = request->held},
                                   .memory_bytes = request->memory_bytes,
                                   .began_ns = clock_now_ns()};
}

static struct call_timer *open_timer(struct call_tracer *tracer, bool of_system_calls,
                                     struct error *error)
{
    if (!call_counters_open(&tracer->counters, error))
        return NULL;
    /* Both can be open at once, and system calls have four times as many sums. */
    size_t memory_bytes = tracer->memory_bytes / 12 * (of_system_calls ? 7 : 5);
    struct call_timer_setup setup = {tracer->functions.target,    of_system_calls,
                                     tracer->functions.is_held,   tracer->counters.count,
                                     system_call_slot_of_32_bits, memory_bytes};
    struct call_timer *timer = call_timer_open(&setup, error);
    if (!timer || call_counters_connect(&tracer->counters, timer, error))
        return timer;
    call_timer_close(timer);
    return NULL;
}

static void close_what_is_unused(struct call_tracer *tracer)
{
    code_files_release(&tracer->files);
    if (!tracer->functions.list.count) {
        call_timer_close(tracer->function_timer);
        tracer->functions.timer = tracer->function_timer = NULL;
        code_files_free(&tracer->files);
        call_refusals_free(&tracer->refusals);
        notes_free(&tracer->notes);
        tracer->knows_files = false;
    }
    if (!tracer->function_timer && !tracer->system_timer)
        call_counters_close(&tracer->counters);
}

void call_tracer_close(struct call_tracer *tracer)
{
    function_probes_free(&tracer->functions);
    call_tracer_set_system_calls(tracer, false, NULL);
}

static bool need_function_timer(struct call_tracer *tracer, struct error *error)
{
    if (!tracer->function_timer)
        tracer->functions.timer = tracer->function_timer = open_timer(tracer, false, error);
    return tracer->function_timer != NULL;
}

static void add_target_files(struct call_tracer *tracer)
{
    const struct target *target = tracer->functions.target;
    CLEANUP(id_list_free) struct id_list processes = {0};
    if (tracer->knows_files)
        return;
    tracer->knows_files = true;
    if (tracer->functions.is_held)
        code_files_add_command(&tracer->files, target->command.name);
    else if (target->kind != TARGET_SYSTEM)
        target_processes(target, &processes);
    ARRAY_EACH(pid, processes.ids)
        code_files_add_process(&tracer->files, *pid);
}

/* C++ has commas of its own, within brackets. */
static char *next_pattern(char **rest)
{
    char *start = *rest;
    char *end = start;
    for (int depth = 0; end && *end && (*end != ',' || depth > 0); end++)
        depth += (strchr("(<[", *end) != NULL) - (strchr(")>]", *end) != NULL);
    *rest = end && *end ? end + 1 : NULL;
    if (end)
        *end = '\0';
    return start ? text_trim(start) : NULL;
}

static bool find_all(struct call_tracer *tracer, const char *patterns,
                     struct found_functions *found, struct error *error)
{
    AUTO_FREE char *copy = memory_copy_string(patterns);
    add_target_files(tracer);
    for (char *rest = copy, *pattern; (pattern = next_pattern(&rest));) {
        if (!*pattern)
            return fail_usage(error, "a function's name is empty");
        if (tracer->functions.target->kind == TARGET_SYSTEM &&
            !(strchr(pattern, '/') && strchr(pattern, ':'))) {
            error_set(error, true, 0, "on a whole machine, '%s' needs its file", pattern);
            return fail_fix(error, "write /PATH/TO/FILE:NAME, or name a process with -p");
        }
        if (!function_search(&tracer->files, pattern, found, &tracer->notes, error))
            return false;
    }
    if (found->list.count < CALL_MOST_FUNCTIONS)
        return true;
    error_set(error, true, 0, "%zu functions match, and at most %d are measured at once",
              found->list.count, CALL_MOST_FUNCTIONS - 1);
    return fail_fix(error, "narrow the pattern, or give its file as FILE:NAME");
}

static void note_refusals(struct call_tracer *tracer)
{
    enum { MOST_TOLD = 8 };
    size_t count = tracer->refusals.list.count;
    for (size_t i = 0; i < MIN(count, MOST_TOLD); i++) {
        char topic[32];
        text_format(topic, sizeof topic, "refusal %zu", i);
        notes_set(&tracer->notes, topic, "%s", tracer->refusals.list.items[i].reason);
    }
    if (count > MOST_TOLD)
        notes_set(&tracer->notes, "refusals",
                  "%zu more cannot be probed; --format json lists them, with the reasons",
                  count - MOST_TOLD);
}

bool call_tracer_add_named(struct call_tracer *tracer, const char *patterns, struct error *error)
{
    CLEANUP(found_functions_free) struct found_functions found = {0};
    bool added = find_all(tracer, patterns, &found, error) && need_function_timer(tracer, error);
    for (size_t i = 0; added && i < found.list.count; i++) {
        const struct found_function *each = &found.list.items[i];
        if (function_probes_find(&tracer->functions, each->file, each->address) ||
            function_probes_add(&tracer->functions, &tracer->files, each, error))
            continue;
        AUTO_FREE char *name = demangle(each->symbol, false);
        call_refusals_add(&tracer->refusals, name, each->file->module->name, error->cause);
    }
    added = added && tracer->functions.list.count && function_probes_set(&tracer->functions, error);
    note_refusals(tracer);
    close_what_is_unused(tracer);
    return added;
}

static bool toggle_in_file(struct call_tracer *tracer, struct code_file *file, uint64_t offset,
                           struct error *error)
{
    const struct symbol *symbol =
        code_file_read(&tracer->files, file)
            ? symtab_find(&file->table, symtab_address(&file->table, offset))
            : NULL;
    if (!symbol)
        return fail(error, ENOENT, "%s does not tell where this function begins",
                    file->module->name);
    const struct probed_function *known =
        function_probes_find(&tracer->functions, file, symbol->start);
    bool was_on = known && !known->ended_ns;
    if (known)
        call_tracer_remove(tracer, known->slot);
    struct found_function found = found_function_at(file, symbol->start);
    AUTO_FREE __attribute__((unused)) char *name = found.symbol;
    return was_on || (need_function_timer(tracer, error) &&
                      function_probes_add(&tracer->functions, &tracer->files, &found, error) &&
                      function_probes_set(&tracer->functions, error));
}

bool call_tracer_toggle(struct call_tracer *tracer, const struct module *module, pid_t pid,
                        uint64_t offset, struct error *error)
{
    code_files_add_process(&tracer->files, pid); /* a tail call may lead into any of its files */
    struct code_file *file = code_files_add(&tracer->files, &module->identity, module->path,
                                            procfs_running_thread(pid), error);
    bool done = file && toggle_in_file(tracer, file, offset, error);
    close_what_is_unused(tracer);
    return done;
}

void call_tracer_remove(struct call_tracer *tracer, uint32_t slot)
{
    ARRAY_EACH(function, tracer->functions.list) {
        if (function->slot == slot && function->ended_ns)
            notes_remove(&tracer->notes, "taken off");
    }
    function_probes_remove(&tracer->functions, slot);
}

bool call_tracer_set_system_calls(struct call_tracer *tracer, bool on, struct error *error)
{
    if (on && !tracer->system_timer) {
        tracer->system_timer = open_timer(tracer, true, error);
        tracer->system_began_ns = clock_now_ns();
    } else if (!on) {
        call_timer_close(tracer->system_timer);
        tracer->system_timer = NULL;
    }
    close_what_is_unused(tracer);
    return !on || tracer->system_timer;
}

void call_tracer_start(struct call_tracer *tracer)
{
    struct call_sums sums;
    tracer->began_ns = tracer->system_began_ns = clock_now_ns();
    tracer->functions.is_held = false;
    ARRAY_EACH(function, tracer->functions.list) {
        if (function->ended_ns)
            continue;
        call_timer_zero(tracer->function_timer, function->slot);
        function->began_ns = tracer->began_ns;
    }
    tracer->functions.judged_ns = 0;
    for (uint32_t slot = 0; tracer->system_timer && slot < CALL_SYSTEM_SLOTS; slot++) {
        call_timer_read(tracer->system_timer, slot, false, &sums);
        if (sums.count)
            call_timer_zero(tracer->system_timer, slot);
    }
}

void call_tracer_maintain(struct call_tracer *tracer)
{
    function_probes_maintain(&tracer->functions);
    if (!tracer->functions.list.count && tracer->function_timer)
        close_what_is_unused(tracer);
}

static struct call_row *add_row(const struct call_tracer *tracer, const struct call_timer *timer,
                                uint32_t slot, struct call_table *table)
{
    struct call_sums sums;
    call_timer_read(timer, slot, true, &sums);
    ARRAY_EXTEND(table->rows, table->rows.count + 1);
    struct call_row *row = &ARRAY_LAST(table->rows);
    row->slot = slot;
    row->errors = sums.errors;
    row->total_ns = sums.total_ns;
    row->longest_ns = sums.longest_ns;
    memcpy(row->buckets, sums.buckets, sizeof row->buckets);
    for (size_t i = 0; i < CALL_BUCKETS; i++)
        row->timed += row->buckets[i];
    row->count = MAX(sums.count, row->timed); /* the two are not read at one instant */
    row->cost_ns = (double)sums.cost_ns / (double)MAX(row->count, 1);
    row->has_weighty_remark = sums.unkept;
    if (sums.unkept)
        text_format(
            row->remark, sizeof row->remark,
            "%s calls have no time, as there was no room beside the %s under way (--max-memory)",
            text_grouped(sums.unkept).text, text_grouped(call_timer_most_under_way(timer)).text);
    call_counters_read(&tracer->counters, &sums, row);
    return row;
}

/* Overloads are told apart by their parameters. */
static char *name_of(const struct function_probes *functions,
                     const struct probed_function *function)
{
    AUTO_FREE char *plain = demangle(function->symbol, false);
    bool has_namesake = false;
    ARRAY_EACH(other, functions->list) {
        AUTO_FREE char *its =
            other == function || other->symbol[0] != '_' ? NULL : demangle(other->symbol, false);
        has_namesake |= its && text_equal(its, plain);
    }
    return demangle(function->symbol, has_namesake);
}

static void add_function(const struct call_tracer *tracer, const struct probed_function *function,
                         uint64_t now_ns, struct call_table *table)
{
    struct call_row *row = add_row(tracer, tracer->function_timer, function->slot, table);
    row->name = name_of(&tracer->functions, function);
    row->object = memory_copy_string(function->plan.points.items->file->module->name);
    row->seconds =
        seconds_from_ns((function->ended_ns ? function->ended_ns : now_ns) - function->began_ns);
    row->is_taken_off = function->ended_ns != 0;
    if (row->is_taken_off)
        text_copy(row->remark, sizeof row->remark, function->ending);
    else if (row->timed < row->count && !row->remark[0])
        text_format(row->remark, sizeof row->remark, "%s call%s no time: %s",
                    text_grouped(row->count - row->timed).text,
                    row->count - row->timed == 1 ? " has" : "s have",
                    function->plan.remark[0]
                        ? function->plan.remark
                        : "under way, or left by an exception, a longjmp or an indirect tail call");
    if (function->sharers[0])
        text_append(row->remark, sizeof row->remark, "%s%s", row->remark[0] ? "; " : "",
                    function->sharers);
    /* With long calls, one for each thread is always under way. */
    row->has_weighty_remark |=
        row->is_taken_off || function->sharers[0] || row->count - row->timed > row->count / 100 + 1;
}

static void add_failure(void *context, struct call_failure failure, uint64_t count)
{
    ARRAY_EACH(row, ((struct call_table *)context)->rows) {
        if (!row->object && row->slot == failure.slot)
            call_row_add_code(row, (struct call_code){(int)failure.code, count});
    }
}

void call_tracer_read(const struct call_tracer *tracer, struct call_table *table)
{
    uint64_t now_ns = clock_now_ns();
    *table = (struct call_table){.seconds = seconds_from_ns(now_ns - tracer->began_ns),
                                 .cost_pct = tracer->functions.cost_pct,
                                 .has_system_calls = tracer->system_timer != NULL};
    text_copy(table->target, sizeof table->target, tracer->functions.target->label);
    notes_add_new(&table->notes, &tracer->notes);
    ARRAY_EACH(each, tracer->refusals.list)
        call_refusals_add(&table->refusals, each->name, each->object, each->reason);
    call_counters_name(&tracer->counters, table);
    ARRAY_EACH(function, tracer->functions.list)
        add_function(tracer, function, now_ns, table);
    for (uint32_t slot = 0; tracer->system_timer && slot < CALL_SYSTEM_SLOTS; slot++) {
        struct call_sums sums;
        call_timer_read(tracer->system_timer, slot, false, &sums);
        struct call_row *row =
            sums.count ? add_row(tracer, tracer->system_timer, slot, table) : NULL;
        if (!row)
            continue;
        row->name = memory_copy_string(system_call_name(slot).text);
        row->seconds = seconds_from_ns(now_ns - tracer->system_began_ns);
    }
    if (tracer->system_timer)
        call_timer_each_failure(tracer->system_timer, add_failure, table);
    call_table_sort(table);
}
