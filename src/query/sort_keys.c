#include "query/sort_keys.h"

#include <inttypes.h>
#include <limits.h>

#include "base/text.h"
#include "profile/calls.h"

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

/* clang-format off */
const struct sort_key_type sort_keys[SORT_KEY_COUNT] = {
    [SORT_COMM] = {"comm", NULL, "command", OF_SAMPLE, 0,
        comm_value, comm_label, {20, 10, 16, 2, 2}},
    [SORT_PID] = {"pid", NULL, "process", OF_SAMPLE, 0,
        pid_value, pid_label, {30, 14, 24, 2, 2}},
    [SORT_TID] = {"tid", NULL, "thread", OF_SAMPLE, 0,
        tid_value, tid_label, {40, 14, 24, 2, 2}},
    [SORT_CPU] = {"cpu", NULL, "cpu", OF_SAMPLE, NEEDS_CPU,
        cpu_value, cpu_label, {10, 3, 3, 2, 0}},
    [SORT_DSO] = {"dso", NULL, "object", OF_OBJECT, 0,
        dso_value, dso_label, {80, 10, 32, 6, 3}},
    [SORT_SYMBOL] = {"symbol", "sym", "function", OF_CODE, 0,
        symbol_value, symbol_label, {50, 18, 90, 0, 5}},
    [SORT_SRCFILE] = {"srcfile", NULL, "file", OF_CODE, NEEDS_LINES,
        srcfile_value, srcfile_label, {70, 12, 32, 2, 3}},
    [SORT_SRCLINE] = {"srcline", NULL, "line", OF_CODE, NEEDS_LINES,
        srcline_value, srcline_label, {60, 16, 40, 1, 3}},
    [SORT_TIME] = {"time", NULL, "time", OF_SAMPLE, NEEDS_TIME,
        time_value, time_label, {0, 14, 20, 1, 1}},
    [SORT_PARALLELISM] = {"parallelism", NULL, "running", OF_SAMPLE, NEEDS_RUNNING,
        parallelism_value, parallelism_label, {5, 7, 7, 2, 0}},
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
