#include "query/sort_keys.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "profile/inlining.h"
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

static KEY_CAPTION(comm_caption)
{
    return (struct caption){.text = task_of(profile, sample)->comm};
}

static KEY_VALUE(pid_value)
{
    const struct task *task = task_of(profile, sample);
    return serial_or_name(profile, task->process_serial, task->process_comm);
}

static KEY_CAPTION(pid_caption)
{
    return (struct caption){true, task_of(profile, sample)->pid,
                            .text = task_of(profile, sample)->process_comm};
}

static KEY_VALUE(tid_value)
{
    const struct task *task = task_of(profile, sample);
    return serial_or_name(profile, task->thread_serial, task->comm);
}

static KEY_CAPTION(tid_caption)
{
    return (struct caption){true, task_of(profile, sample)->tid,
                            .text = task_of(profile, sample)->comm};
}

/* "worker-12" is of "worker". The digits of a program's own name, as in sqlite3, are no number. */
static KEY_VALUE(pool_value)
{
    const struct task *task = task_of(profile, sample);
    char name[COMM_SIZE];
    size_t length = strlen(task->comm);
    while (length && isdigit((unsigned char)task->comm[length - 1]))
        length--;
    bool is_numbered = length && task->comm[length] &&
                       (!isalpha((unsigned char)task->comm[length - 1]) ||
                        !text_equal(task->comm, task->process_comm));
    if (is_numbered && strchr(":/", task->comm[length - 1]))
        while (length > 1 && strchr("0123456789:/", task->comm[length - 1])) /* kworker/0:1 */
            length--;
    while (length > 1 && strchr(" #-._", task->comm[length - 1]))
        length--;
    text_copy_span(name, sizeof name, task->comm,
                   is_numbered && length > 1 ? length : strlen(task->comm));
    return string_value(profile, name);
}

static struct caption caption_of_task(const struct profile *profile, struct row_sample sample,
                                      enum label_key key)
{
    const char *text = store_label_text(&profile->store, task_of(profile, sample)->labels, key);
    return (struct caption){.text = text ? text : "-", .is_absent = !text};
}

#define TASK_LABEL_KEY(name, key)                                                                  \
    static KEY_CAPTION(name##_caption)                                                             \
    {                                                                                              \
        return caption_of_task(profile, sample, key);                                              \
    }                                                                                              \
    static KEY_VALUE(name##_value)                                                                 \
    {                                                                                              \
        return string_value(profile, caption_of_task(profile, sample, key).text);                  \
    }

TASK_LABEL_KEY(cgroup, LABEL_CGROUP)
TASK_LABEL_KEY(service, LABEL_SERVICE)
TASK_LABEL_KEY(container, LABEL_CONTAINER)
TASK_LABEL_KEY(pod, LABEL_POD)
TASK_LABEL_KEY(host, LABEL_HOST)

static KEY_VALUE(cpu_value)
{
    return (uint32_t)sample_label(profile, sample, LABEL_CPU_PLUS_ONE) - 1;
}

static KEY_CAPTION(cpu_caption)
{
    return (struct caption){.numeric = true, .number = (int32_t)cpu_value(profile, sample)};
}

static KEY_VALUE(dso_value)
{
    return profile->names->functions.items[sample.function].key.object;
}

static KEY_CAPTION(dso_caption)
{
    return (struct caption){.text = names_object(profile->names, sample.function)};
}

static KEY_VALUE(symbol_value)
{
    (void)profile;
    return sample.function;
}

static KEY_CAPTION(symbol_caption)
{
    return (struct caption){.text = names_symbol(profile->names, sample.function)};
}

static KEY_VALUE(srcfile_value)
{
    return profile->names->lines.items[sample.line].key.file;
}

static KEY_CAPTION(srcfile_caption)
{
    return (struct caption){.text = line_file_name(profile->names, sample.line)};
}

static KEY_VALUE(srcline_value)
{
    (void)profile;
    return sample.line;
}

static KEY_CAPTION(srcline_caption)
{
    return (struct caption){.text = line_name(profile->names, sample.line)};
}

static KEY_CAPTION(time_caption)
{
    uint64_t time_ns = sample_label(profile, sample, LABEL_TIME);
    bool overflowed = !profile->names->functions.items[sample.function].module;
    return (struct caption){
        .numeric = true, .number = !time_ns && overflowed ? -1 : (int64_t)time_ns, .is_time = true};
}

static KEY_VALUE(time_value)
{
    uint64_t time_ns = sample_label(profile, sample, LABEL_TIME);
    return pool_intern_string(&profile->names->strings, text_timestamp(time_ns).text);
}

static KEY_VALUE(parallelism_value)
{
    return (uint32_t)sample_label(profile, sample, LABEL_RUNNING);
}

static KEY_CAPTION(parallelism_caption)
{
    int64_t running = parallelism_value(profile, sample);
    return (struct caption){.numeric = true, .number = running ? running : -1};
}

/* clang-format off */
const struct sort_key_type sort_keys[SORT_KEY_COUNT] = {
    [SORT_COMM] = {"comm", NULL, "command", OF_SAMPLE, 0,
        comm_value, comm_caption, {20, 10, 16, 2, 2}, NULL},
    [SORT_PID] = {"pid", NULL, "process", OF_SAMPLE, 0,
        pid_value, pid_caption, {30, 14, 24, 2, 2}, NULL},
    [SORT_TID] = {"tid", NULL, "thread", OF_SAMPLE, 0,
        tid_value, tid_caption, {40, 14, 24, 2, 2}, NULL},
    [SORT_POOL] = {"pool", NULL, "pool", OF_SAMPLE, 0,
        pool_value, NULL, {35, 10, 16, 2, 2}, pin_string},
    [SORT_CGROUP] = {"cgroup", NULL, "cgroup", OF_SAMPLE, 0,
        cgroup_value, cgroup_caption, {15, 16, 70, 2, 3}, pin_string},
    [SORT_SERVICE] = {"service", NULL, "service", OF_SAMPLE, 0,
        service_value, service_caption, {14, 12, 40, 2, 2}, pin_string},
    [SORT_CONTAINER] = {"container", NULL, "container", OF_SAMPLE, 0,
        container_value, container_caption, {13, 12, 40, 2, 2}, pin_string},
    [SORT_POD] = {"pod", NULL, "pod", OF_SAMPLE, 0,
        pod_value, pod_caption, {12, 12, 50, 2, 2}, pin_string},
    [SORT_HOST] = {"host", NULL, "host", OF_SAMPLE, 0,
        host_value, host_caption, {8, 8, 32, 2, 2}, pin_string},
    [SORT_CPU] = {"cpu", NULL, "cpu", OF_SAMPLE, NEEDS_CPU,
        cpu_value, cpu_caption, {10, 3, 3, 2, 0}, NULL},
    [SORT_DSO] = {"dso", NULL, "object", OF_OBJECT, 0,
        dso_value, dso_caption, {80, 10, 32, 6, 3}, NULL},
    [SORT_SYMBOL] = {"symbol", "sym", "function", OF_CODE, 0,
        symbol_value, symbol_caption, {50, 18, 90, 0, 5}, NULL},
    [SORT_SRCFILE] = {"srcfile", NULL, "file", OF_CODE, NEEDS_LINES,
        srcfile_value, srcfile_caption, {70, 12, 32, 2, 3}, NULL},
    [SORT_SRCLINE] = {"srcline", NULL, "line", OF_CODE, NEEDS_LINES,
        srcline_value, srcline_caption, {60, 16, 40, 1, 3}, NULL},
    [SORT_TIME] = {"time", NULL, "time", OF_SAMPLE, NEEDS_TIME,
        time_value, time_caption, {0, 14, 20, 1, 1}, pin_string},
    [SORT_PARALLELISM] = {"parallelism", NULL, "running", OF_SAMPLE, NEEDS_RUNNING,
        parallelism_value, parallelism_caption, {5, 7, 7, 2, 0}, NULL},
    [SORT_WAIT] = {"wait", NULL, "wait", OF_SAMPLE, NEEDS_WAITS,
        wait_value, wait_caption, {42, 9, 9, 1, 0}, NULL},
    [SORT_SITE] = {"site", NULL, "site", OF_SAMPLE, NEEDS_WAITS,
        site_value, site_caption, {44, 18, 60, 1, 4}, pin_function_or_text},
    [SORT_WAITER] = {"waiter", NULL, "waiter", OF_SAMPLE, NEEDS_WAITS,
        waiter_value, waiter_caption, {45, 18, 60, 1, 4}, pin_function_or_text},
    [SORT_WAKER] = {"waker", NULL, "waker", OF_SAMPLE, NEEDS_WAITS,
        waker_value, waker_caption, {46, 16, 60, 2, 3}, pin_function_or_text},
    [SORT_WAKER_TID] = {"waker_tid", NULL, "waking thread", OF_SAMPLE, NEEDS_WAITS,
        waker_tid_value, waker_tid_caption, {48, 14, 24, 2, 2}, NULL},
    [SORT_TYPE] = {"type", NULL, "type", OF_SAMPLE, NEEDS_ANALYSIS,
        type_value, type_caption, {43, 18, 70, 1, 4}, pin_string},
    [SORT_TYPEOFF] = {"typeoff", NULL, "field", OF_SAMPLE, NEEDS_ANALYSIS,
        typeoff_value, typeoff_caption, {45, 24, 90, 1, 5}, pin_string},
    [SORT_DATA] = {"data", NULL, "data", OF_SAMPLE, NEEDS_ADDRESSES,
        data_value, NULL, {46, 16, 60, 1, 4}, pin_string},
    [SORT_SYMBOL_DADDR] = {"symbol_daddr", NULL, "variable", OF_SAMPLE, NEEDS_ADDRESSES,
        symbol_daddr_value, NULL, {82, 18, 40, 1, 3}, pin_string},
    [SORT_DSO_DADDR] = {"dso_daddr", NULL, "memory", OF_SAMPLE, NEEDS_ADDRESSES,
        dso_daddr_value, NULL, {84, 10, 32, 3, 2}, pin_string},
    [SORT_DCACHELINE] = {"dcacheline", NULL, "cache line", OF_SAMPLE, NEEDS_ADDRESSES,
        dcacheline_value, dcacheline_caption, {47, 18, 18, 1, 0}, pin_string},
    [SORT_DADDR] = {"daddr", NULL, "address", OF_SAMPLE, NEEDS_ADDRESSES,
        daddr_value, NULL, {48, 18, 18, 1, 0}, pin_string},
    [SORT_MEM] = {"mem", NULL, "level", OF_SAMPLE, NEEDS_ADDRESSES,
        mem_value, NULL, {41, 9, 17, 1, 1}, pin_string},
    [SORT_SYMBOL_FROM] = {"symbol_from", NULL, "from function", OF_CODE, NEEDS_BRANCHES,
        symbol_value, symbol_caption, {50, 16, 60, 1, 4}, NULL},
    [SORT_DSO_FROM] = {"dso_from", NULL, "from object", OF_OBJECT, NEEDS_BRANCHES,
        dso_value, dso_caption, {54, 11, 32, 6, 2}, NULL},
    [SORT_SRCLINE_FROM] = {"srcline_from", NULL, "from line", OF_CODE, NEEDS_BRANCHES | NEEDS_LINES,
        srcline_value, srcline_caption, {52, 16, 40, 2, 3}, NULL},
    [SORT_ADDR_FROM] = {"addr_from", NULL, "from", OF_SAMPLE, NEEDS_BRANCHES,
        addr_from_value, NULL, {56, 18, 18, 3, 0}, pin_string},
    [SORT_SYMBOL_TO] = {"symbol_to", NULL, "to function", OF_SAMPLE, NEEDS_BRANCHES,
        symbol_to_value, symbol_to_caption, {62, 16, 60, 1, 4}, pin_function_or_text},
    [SORT_DSO_TO] = {"dso_to", NULL, "to object", OF_SAMPLE, NEEDS_BRANCHES,
        dso_to_value, NULL, {66, 11, 32, 6, 2}, pin_string},
    [SORT_SRCLINE_TO] = {"srcline_to", NULL, "to line", OF_SAMPLE, NEEDS_BRANCHES | NEEDS_LINES,
        srcline_to_value, NULL, {64, 16, 40, 2, 3}, pin_string},
    [SORT_ADDR_TO] = {"addr_to", NULL, "to", OF_SAMPLE, NEEDS_BRANCHES,
        addr_to_value, NULL, {68, 18, 18, 3, 0}, pin_string},
    [SORT_MISPREDICT] = {"mispredict", NULL, "mispredicted", OF_SAMPLE, NEEDS_BRANCHES,
        mispredict_value, NULL, {49, 6, 6, 2, 0}, pin_string},
    [SORT_BRANCH] = {"branch", NULL, "branch", OF_SAMPLE, NEEDS_ANALYSIS,
        branch_value, NULL, {49, 24, 80, 1, 5}, pin_string},
};
/* clang-format on */

struct caption sample_caption(struct profile *profile, struct row_sample sample, enum sort_key key)
{
    return sort_keys[key].caption
               ? sort_keys[key].caption(profile, sample)
               : (struct caption){.text = pool_string(&profile->names->strings,
                                                      sort_keys[key].value(profile, sample))};
}

struct number_text caption_number(struct caption caption)
{
    struct number_text number = {""};
    if (caption.number >= 0 && caption.is_time)
        return text_timestamp((uint64_t)caption.number);
    if (caption.number >= 0)
        text_format(number.text, sizeof number.text, "%" PRId64, caption.number);
    return number;
}

char *caption_text(struct caption caption)
{
    char text[64] = "-";
    if (caption.is_guess) {
        size_t size = strlen(caption.text) + sizeof GUESS_MARK;
        char *marked = memory_zeroed(size, 1);
        text_format(marked, size, "%s" GUESS_MARK, caption.text);
        return marked;
    }
    if (!caption.numeric)
        return memory_copy_string(caption.text);
    if (caption.number >= 0)
        text_copy(text, sizeof text, caption_number(caption).text);
    if (caption.text)
        text_append(text, sizeof text, ":%s", caption.text);
    return memory_copy_string(text);
}
