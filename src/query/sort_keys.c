#include "query/sort_keys.h"

#include <inttypes.h>
#include <limits.h>

#include "base/text.h"
#include "bpf/wait_kind.h"
#include "profile/calls.h"
#include "query/waits/own_code.h"

#define KEY_VALUE(name) static uint32_t name(struct profile *profile, struct row_sample sample)
#define KEY_LABEL(name) static struct label name(struct profile *profile, struct row_sample sample)

static const struct task *task_of(const struct profile *profile, struct row_sample sample)
{
    return &profile->store.tasks.items[sample.task].key;
}

/* Tasks that have lost their ids are still told apart by name. */
static uint32_t serial_or_name(struct profile *profile, uint32_t serial, const char *name)
{
    return serial ? serial : UINT32_C(1) << 31 | pool_intern_string(&profile->names->strings, name);
}

KEY_VALUE(comm_value)
{
    return pool_intern_string(&profile->names->strings, task_of(profile, sample)->comm);
}

KEY_LABEL(comm_label)
{
    return (struct label){.text = task_of(profile, sample)->comm};
}

KEY_VALUE(pid_value)
{
    const struct task *task = task_of(profile, sample);
    return serial_or_name(profile, task->process_serial, task->process_comm);
}

KEY_LABEL(pid_label)
{
    return (struct label){true, task_of(profile, sample)->pid,
                          task_of(profile, sample)->process_comm, false};
}

KEY_VALUE(tid_value)
{
    const struct task *task = task_of(profile, sample);
    return serial_or_name(profile, task->thread_serial, task->comm);
}

KEY_LABEL(tid_label)
{
    return (struct label){true, task_of(profile, sample)->tid, task_of(profile, sample)->comm,
                          false};
}

KEY_VALUE(cpu_value)
{
    return store_attributes(&profile->store, sample.attributes).cpu_plus_one - 1;
}

KEY_LABEL(cpu_label)
{
    return (struct label){.numeric = true, .number = (int32_t)cpu_value(profile, sample)};
}

KEY_VALUE(dso_value)
{
    return profile->names->functions.items[sample.function].key.object;
}

KEY_LABEL(dso_label)
{
    return (struct label){.text = names_object(profile->names, sample.function)};
}

KEY_VALUE(symbol_value)
{
    (void)profile;
    return sample.function;
}

KEY_LABEL(symbol_label)
{
    return (struct label){.text = names_symbol(profile->names, sample.function)};
}

KEY_VALUE(srcfile_value)
{
    return profile->names->lines.items[sample.line].key.file;
}

KEY_LABEL(srcfile_label)
{
    return (struct label){.text = calls_file_name(profile->names, sample.line)};
}

KEY_VALUE(srcline_value)
{
    (void)profile;
    return sample.line;
}

KEY_LABEL(srcline_label)
{
    struct names *names = profile->names;
    char text[2 * NAME_MAX + 16];
    if (sample.line <= LINE_LOADING)
        return srcfile_label(profile, sample);
    text_format(text, sizeof text, "%s:%u", calls_file_name(names, sample.line),
                names->lines.items[sample.line].key.number);
    return (struct label){
        .text = pool_string(&names->strings, pool_intern_string(&names->strings, text))};
}

KEY_LABEL(time_label)
{
    uint64_t time_ns = store_attributes(&profile->store, sample.attributes).time_ns;
    bool overflowed = !profile->names->functions.items[sample.function].module;
    return (struct label){
        .numeric = true, .number = !time_ns && overflowed ? -1 : (int64_t)time_ns, .is_time = true};
}

KEY_VALUE(time_value)
{
    uint64_t time_ns = store_attributes(&profile->store, sample.attributes).time_ns;
    return pool_intern_string(&profile->names->strings, text_timestamp(time_ns).text);
}

KEY_VALUE(parallelism_value)
{
    return store_attributes(&profile->store, sample.attributes).running;
}

KEY_LABEL(parallelism_label)
{
    int64_t running = parallelism_value(profile, sample);
    return (struct label){.numeric = true, .number = running ? running : -1};
}

KEY_VALUE(wait_value)
{
    uint32_t kind = store_attributes(&profile->store, sample.attributes).wait;
    return kind == WAIT_CONDITION ? WAIT_LOCK : kind;
}

KEY_LABEL(wait_label)
{
    static const char *const kinds[WAIT_KIND_COUNT] = {
        [WAIT_NONE] = "running",      [WAIT_LOCK] = "lock",           [WAIT_DISK] = "disk",
        [WAIT_NETWORK] = "network",   [WAIT_PIPE] = "pipe",           [WAIT_SLEEP] = "sleep",
        [WAIT_CHILD] = "child",       [WAIT_POLL] = "poll",           [WAIT_FAULT] = "fault",
        [WAIT_RUNNABLE] = "runnable", [WAIT_THROTTLED] = "throttled", [WAIT_OTHER] = "other"};
    bool overflowed = text_equal(task_of(profile, sample)->comm, "[overflow]");
    return (struct label){.text = overflowed ? "[overflow]" : kinds[wait_value(profile, sample)]};
}

static uint32_t text_value(struct profile *profile, const char *text)
{
    return VALUE_IS_TEXT | pool_intern_string(&profile->names->strings, text);
}

static struct label function_or_text(struct profile *profile, uint32_t value)
{
    return (struct label){.text = value & VALUE_IS_TEXT ? pool_string(&profile->names->strings,
                                                                      value & ~VALUE_IS_TEXT)
                                                        : names_symbol(profile->names, value)};
}

static void pin_function_or_text(struct names *names, uint32_t value)
{
    names_pin(names, value & VALUE_IS_TEXT ? PIN_STRING : PIN_FUNCTION, value & ~VALUE_IS_TEXT);
}

static void pin_string(struct names *names, uint32_t value)
{
    names_pin(names, PIN_STRING, value);
}

KEY_VALUE(site_value)
{
    struct attributes attributes = store_attributes(&profile->store, sample.attributes);
    uint32_t function = first_own_function(profile, attributes.location, attributes.stack);
    return function == NO_ID ? text_value(profile, "-") : function;
}

KEY_LABEL(site_label)
{
    return function_or_text(profile, site_value(profile, sample));
}

/* A thread outside the target, or of the kernel, has only its name. */
KEY_VALUE(waker_value)
{
    static const char *const endings[] = {[ENDED_UNSEEN] = "[unknown]",
                                          [ENDED_BY_INTERRUPT] = "[interrupt]",
                                          [ENDED_BY_SCHEDULER] = "[scheduler]",
                                          [NOT_ENDED] = "[still waiting]"};
    struct attributes attributes = store_attributes(&profile->store, sample.attributes);
    uint32_t function = first_own_function(profile, 0, attributes.waker_stack);
    char name[COMM_SIZE + 2];
    if (function != NO_ID)
        return function;
    if (attributes.ending != ENDED_BY_THREAD)
        return text_value(profile, attributes.wait ? endings[attributes.ending] : "-");
    text_format(name, sizeof name, "[%s]", attributes.waker_comm);
    return text_value(profile, name);
}

KEY_LABEL(waker_label)
{
    return function_or_text(profile, waker_value(profile, sample));
}

KEY_VALUE(waker_tid_value)
{
    return (uint32_t)store_attributes(&profile->store, sample.attributes).waker_tid;
}

KEY_LABEL(waker_tid_label)
{
    int32_t tid = (int32_t)waker_tid_value(profile, sample);
    return (struct label){
        true, tid ? tid : -1,
        tid ? profile->store.attributes.items[sample.attributes - 1].key.waker_comm : NULL, false};
}

/* clang-format off */
const struct sort_key_type sort_keys[SORT_KEY_COUNT] = {
    [SORT_COMM] = {"comm", NULL, "command", OF_SAMPLE, 0,
        comm_value, comm_label, {20, 10, 16, 2, 2}, NULL},
    [SORT_PID] = {"pid", NULL, "process", OF_SAMPLE, 0,
        pid_value, pid_label, {30, 14, 24, 2, 2}, NULL},
    [SORT_TID] = {"tid", NULL, "thread", OF_SAMPLE, 0,
        tid_value, tid_label, {40, 14, 24, 2, 2}, NULL},
    [SORT_CPU] = {"cpu", NULL, "cpu", OF_SAMPLE, NEEDS_CPU,
        cpu_value, cpu_label, {10, 3, 3, 2, 0}, NULL},
    [SORT_DSO] = {"dso", NULL, "object", OF_OBJECT, 0,
        dso_value, dso_label, {80, 10, 32, 6, 3}, NULL},
    [SORT_SYMBOL] = {"symbol", "sym", "function", OF_CODE, 0,
        symbol_value, symbol_label, {50, 18, 90, 0, 5}, NULL},
    [SORT_SRCFILE] = {"srcfile", NULL, "file", OF_CODE, NEEDS_LINES,
        srcfile_value, srcfile_label, {70, 12, 32, 2, 3}, NULL},
    [SORT_SRCLINE] = {"srcline", NULL, "line", OF_CODE, NEEDS_LINES,
        srcline_value, srcline_label, {60, 16, 40, 1, 3}, NULL},
    [SORT_TIME] = {"time", NULL, "time", OF_SAMPLE, NEEDS_TIME,
        time_value, time_label, {0, 14, 20, 1, 1}, pin_string},
    [SORT_PARALLELISM] = {"parallelism", NULL, "running", OF_SAMPLE, NEEDS_RUNNING,
        parallelism_value, parallelism_label, {5, 7, 7, 2, 0}, NULL},
    [SORT_WAIT] = {"wait", NULL, "wait", OF_SAMPLE, NEEDS_WAITS,
        wait_value, wait_label, {42, 9, 9, 1, 0}, NULL},
    [SORT_SITE] = {"site", NULL, "site", OF_SAMPLE, NEEDS_WAITS,
        site_value, site_label, {44, 18, 60, 1, 4}, pin_function_or_text},
    [SORT_WAKER] = {"waker", NULL, "waker", OF_SAMPLE, NEEDS_WAITS,
        waker_value, waker_label, {46, 16, 60, 2, 3}, pin_function_or_text},
    [SORT_WAKER_TID] = {"waker_tid", NULL, "waking thread", OF_SAMPLE, NEEDS_WAITS,
        waker_tid_value, waker_tid_label, {48, 14, 24, 2, 2}, NULL},
};
/* clang-format on */

struct number_text label_number(struct label label)
{
    struct number_text number = {""};
    if (label.number >= 0 && label.is_time)
        return text_timestamp((uint64_t)label.number);
    if (label.number >= 0)
        text_format(number.text, sizeof number.text, "%" PRId64, label.number);
    return number;
}

char *label_text(struct label label)
{
    char text[64] = "-";
    if (!label.numeric)
        return memory_copy_string(label.text);
    if (label.number >= 0)
        text_copy(text, sizeof text, label_number(label).text);
    if (label.text)
        text_append(text, sizeof text, ":%s", label.text);
    return memory_copy_string(text);
}
