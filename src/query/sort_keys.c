#include "query/sort_keys.h"

#include <inttypes.h>

#include "base/text.h"
#include "profile/calls.h"
#include "query/keys/keys.h"

static const struct task *task_of(const struct profile *profile, struct row_sample sample)
{
    return &profile->store.tasks.items[sample.task].key;
}

/* Tasks that have lost their ids are still told apart by name. */
static uint32_t serial_or_name(struct profile *profile, uint32_t serial, const char *name)
{
    return serial ? serial : UINT32_C(1) << 31 | pool_intern_string(&profile->names->strings, name);
}

static KEY_VALUE(comm_value)
{
    return pool_intern_string(&profile->names->strings, task_of(profile, sample)->comm);
}

static KEY_LABEL(comm_label)
{
    return (struct label){.text = task_of(profile, sample)->comm};
}

static KEY_VALUE(pid_value)
{
    const struct task *task = task_of(profile, sample);
    return serial_or_name(profile, task->process_serial, task->process_comm);
}

static KEY_LABEL(pid_label)
{
    return (struct label){true, task_of(profile, sample)->pid,
                          task_of(profile, sample)->process_comm, false};
}

static KEY_VALUE(tid_value)
{
    const struct task *task = task_of(profile, sample);
    return serial_or_name(profile, task->thread_serial, task->comm);
}

static KEY_LABEL(tid_label)
{
    return (struct label){true, task_of(profile, sample)->tid, task_of(profile, sample)->comm,
                          false};
}

static KEY_VALUE(cpu_value)
{
    return store_attributes(&profile->store, sample.attributes).cpu_plus_one - 1;
}

static KEY_LABEL(cpu_label)
{
    return (struct label){.numeric = true, .number = (int32_t)cpu_value(profile, sample)};
}

static KEY_VALUE(dso_value)
{
    return profile->names->functions.items[sample.function].key.object;
}

static KEY_LABEL(dso_label)
{
    return (struct label){.text = names_object(profile->names, sample.function)};
}

static KEY_VALUE(symbol_value)
{
    (void)profile;
    return sample.function;
}

static KEY_LABEL(symbol_label)
{
    return (struct label){.text = names_symbol(profile->names, sample.function)};
}

static KEY_VALUE(srcfile_value)
{
    return profile->names->lines.items[sample.line].key.file;
}

static KEY_LABEL(srcfile_label)
{
    return (struct label){.text = calls_file_name(profile->names, sample.line)};
}

static KEY_VALUE(srcline_value)
{
    (void)profile;
    return sample.line;
}

static KEY_LABEL(srcline_label)
{
    return (struct label){.text = calls_line_name(profile->names, sample.line)};
}

static KEY_LABEL(time_label)
{
    uint64_t time_ns = store_attributes(&profile->store, sample.attributes).time_ns;
    bool overflowed = !profile->names->functions.items[sample.function].module;
    return (struct label){
        .numeric = true, .number = !time_ns && overflowed ? -1 : (int64_t)time_ns, .is_time = true};
}

static KEY_VALUE(time_value)
{
    uint64_t time_ns = store_attributes(&profile->store, sample.attributes).time_ns;
    return pool_intern_string(&profile->names->strings, text_timestamp(time_ns).text);
}

static KEY_VALUE(parallelism_value)
{
    return store_attributes(&profile->store, sample.attributes).running;
}

static KEY_LABEL(parallelism_label)
{
    int64_t running = parallelism_value(profile, sample);
    return (struct label){.numeric = true, .number = running ? running : -1};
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
    [SORT_TYPE] = {"type", NULL, "type", OF_SAMPLE, NEEDS_STUDY,
        type_value, NULL, {43, 18, 70, 1, 4}, pin_string},
    [SORT_TYPEOFF] = {"typeoff", NULL, "field", OF_SAMPLE, NEEDS_STUDY,
        typeoff_value, NULL, {45, 24, 90, 1, 5}, pin_string},
    [SORT_DATA] = {"data", NULL, "data", OF_SAMPLE, NEEDS_ADDRESSES,
        data_value, NULL, {46, 16, 60, 1, 4}, pin_string},
    [SORT_SYMBOL_DADDR] = {"symbol_daddr", NULL, "variable", OF_SAMPLE, NEEDS_ADDRESSES,
        symbol_daddr_value, NULL, {82, 18, 40, 1, 3}, pin_string},
    [SORT_DSO_DADDR] = {"dso_daddr", NULL, "memory", OF_SAMPLE, NEEDS_ADDRESSES,
        dso_daddr_value, NULL, {84, 10, 32, 3, 2}, pin_string},
    [SORT_DCACHELINE] = {"dcacheline", NULL, "cache line", OF_SAMPLE, NEEDS_ADDRESSES,
        dcacheline_value, dcacheline_label, {47, 18, 18, 1, 0}, pin_string},
    [SORT_DADDR] = {"daddr", NULL, "address", OF_SAMPLE, NEEDS_ADDRESSES,
        daddr_value, NULL, {48, 18, 18, 1, 0}, pin_string},
    [SORT_MEM] = {"mem", NULL, "level", OF_SAMPLE, NEEDS_ADDRESSES,
        mem_value, NULL, {41, 9, 17, 1, 1}, pin_string},
    [SORT_SYMBOL_FROM] = {"symbol_from", NULL, "from function", OF_CODE, NEEDS_BRANCHES,
        symbol_value, symbol_label, {50, 16, 60, 1, 4}, NULL},
    [SORT_DSO_FROM] = {"dso_from", NULL, "from object", OF_OBJECT, NEEDS_BRANCHES,
        dso_value, dso_label, {54, 11, 32, 6, 2}, NULL},
    [SORT_SRCLINE_FROM] = {"srcline_from", NULL, "from line", OF_CODE, NEEDS_BRANCHES | NEEDS_LINES,
        srcline_value, srcline_label, {52, 16, 40, 2, 3}, NULL},
    [SORT_ADDR_FROM] = {"addr_from", NULL, "from", OF_SAMPLE, NEEDS_BRANCHES,
        daddr_value, NULL, {56, 18, 18, 3, 0}, pin_string},
    [SORT_SYMBOL_TO] = {"symbol_to", NULL, "to function", OF_SAMPLE, NEEDS_BRANCHES,
        symbol_to_value, symbol_to_label, {62, 16, 60, 1, 4}, pin_function_or_text},
    [SORT_DSO_TO] = {"dso_to", NULL, "to object", OF_SAMPLE, NEEDS_BRANCHES,
        dso_to_value, NULL, {66, 11, 32, 6, 2}, pin_string},
    [SORT_SRCLINE_TO] = {"srcline_to", NULL, "to line", OF_SAMPLE, NEEDS_BRANCHES | NEEDS_LINES,
        srcline_to_value, NULL, {64, 16, 40, 2, 3}, pin_string},
    [SORT_ADDR_TO] = {"addr_to", NULL, "to", OF_SAMPLE, NEEDS_BRANCHES,
        addr_to_value, NULL, {68, 18, 18, 3, 0}, pin_string},
    [SORT_MISPREDICT] = {"mispredict", NULL, "mispredicted", OF_SAMPLE, NEEDS_BRANCHES,
        mispredict_value, NULL, {49, 6, 6, 2, 0}, pin_string},
    [SORT_BRANCH] = {"branch", NULL, "branch", OF_SAMPLE, NEEDS_STUDY,
        branch_value, NULL, {49, 24, 80, 1, 5}, pin_string},
};
/* clang-format on */

struct label sample_label(struct profile *profile, struct row_sample sample, enum sort_key key)
{
    return sort_keys[key].label
               ? sort_keys[key].label(profile, sample)
               : (struct label){.text = pool_string(&profile->names->strings,
                                                    sort_keys[key].value(profile, sample))};
}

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
