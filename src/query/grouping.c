#include "query/grouping.h"

#include <inttypes.h>
#include <limits.h>
#include <strings.h>

#include "base/text.h"
#include "profile/calls.h"

static const struct {
    const char *name, *alias, *title;
} sort_keys[SORT_KEY_COUNT] = {
    [SORT_COMM] = {"comm", NULL, "command"},    [SORT_PID] = {"pid", NULL, "process"},
    [SORT_TID] = {"tid", NULL, "thread"},       [SORT_CPU] = {"cpu", NULL, "cpu"},
    [SORT_DSO] = {"dso", NULL, "object"},       [SORT_SYMBOL] = {"symbol", "sym", "function"},
    [SORT_SRCFILE] = {"srcfile", NULL, "file"}, [SORT_SRCLINE] = {"srcline", NULL, "line"},
};

const char *sort_key_name(enum sort_key key)
{
    return sort_keys[key].name;
}

const char *sort_key_title(enum sort_key key)
{
    return sort_keys[key].title;
}

bool grouping_has(const struct grouping *grouping, enum sort_key key)
{
    for (size_t i = 0; i < grouping->count; i++)
        if (grouping->keys[i] == key)
            return true;
    return false;
}

bool grouping_needs_lines(const struct grouping *grouping)
{
    return grouping_has(grouping, SORT_SRCFILE) || grouping_has(grouping, SORT_SRCLINE);
}

static bool add_key(struct grouping *grouping, const char *name, struct error *error)
{
    char valid[128] = "";
    if (strcasecmp(name, "overhead") == 0) /* perf's word for the order that rows have anyway */
        return true;
    for (enum sort_key key = 0; key < SORT_KEY_COUNT; key++) {
        if (strcasecmp(name, sort_keys[key].name) == 0 ||
            (sort_keys[key].alias && strcasecmp(name, sort_keys[key].alias) == 0)) {
            if (!grouping_has(grouping, key))
                grouping->keys[grouping->count++] = key;
            return true;
        }
        text_append(valid, sizeof valid, "%s%s", key ? ", " : "", sort_keys[key].name);
    }
    error_set(error, true, 0, "unknown sort key '%s'", name);
    return fail_fix(error, "the keys are %s", valid);
}

bool grouping_parse(struct grouping *grouping, const char *list, struct error *error)
{
    AUTO_FREE char *copy = memory_copy_string(list);
    grouping->count = 0;
    for (char *rest = copy, *name; (name = strsep(&rest, ","));)
        if (!add_key(grouping, text_trim(name), error))
            return false;
    return grouping->count || grouping_parse(grouping, "dso,symbol", error);
}

static uint32_t field_of(struct profile *profile, struct row_sample sample, enum sort_key key)
{
    const struct task *task = &profile->store.tasks.items[sample.task].key;
    /* Tasks that have lost their ids are still told apart by name. */
    const uint32_t by_name = UINT32_C(1) << 31;
    switch (key) {
    case SORT_COMM:
        return pool_intern_string(&profile->names.strings, task->comm);
    case SORT_PID:
        return task->process_serial
                   ? task->process_serial
                   : by_name | pool_intern_string(&profile->names.strings, task->process_comm);
    case SORT_TID:
        return task->thread_serial
                   ? task->thread_serial
                   : by_name | pool_intern_string(&profile->names.strings, task->comm);
    case SORT_CPU:
        return sample.cpu;
    case SORT_DSO:
        return profile->names.functions.items[sample.function].key.object;
    case SORT_SRCFILE:
        return profile->names.lines.items[sample.line].key.file;
    case SORT_SRCLINE:
        return sample.line;
    default:
        return sample.function;
    }
}

struct row_key grouping_key(const struct grouping *grouping, struct profile *profile,
                            struct row_sample sample)
{
    struct row_key key = {{0}};
    for (size_t i = 0; i < grouping->count; i++)
        key.fields[grouping->keys[i]] = field_of(profile, sample, grouping->keys[i]);
    return key;
}

static const char *line_text(struct names *names, uint32_t id, bool with_number)
{
    const struct source_line *line = &names->lines.items[id];
    const char *file = calls_file_name(names, id);
    char text[2 * NAME_MAX + 16];
    if (!with_number || id <= LINE_LOADING)
        return file;
    text_format(text, sizeof text, "%s:%u", file, line->key.number);
    return pool_string(&names->strings, pool_intern_string(&names->strings, text));
}

struct label sample_label(struct profile *profile, struct row_sample sample, enum sort_key key)
{
    const struct task *task = &profile->store.tasks.items[sample.task].key;
    switch (key) {
    case SORT_COMM:
        return (struct label){.text = task->comm};
    case SORT_PID:
        return (struct label){true, task->pid, task->process_comm};
    case SORT_TID:
        return (struct label){true, task->tid, task->comm};
    case SORT_CPU:
        return (struct label){true, sample.cpu == NO_CPU ? -1 : sample.cpu, NULL};
    case SORT_DSO:
        return (struct label){.text = names_object(&profile->names, sample.function)};
    case SORT_SRCFILE:
    case SORT_SRCLINE:
        return (struct label){.text = line_text(&profile->names, sample.line, key == SORT_SRCLINE)};
    default:
        return (struct label){.text = names_symbol(&profile->names, sample.function)};
    }
}

char *label_text(struct label label)
{
    char text[64] = "-";
    if (!label.numeric)
        return memory_copy_string(label.text);
    if (label.number >= 0)
        text_format(text, sizeof text, "%" PRId64, label.number);
    if (label.text)
        text_append(text, sizeof text, ":%s", label.text);
    return memory_copy_string(text);
}

bool grouping_equal(const struct grouping *one, const struct grouping *other)
{
    return one->count == other->count &&
           memcmp(one->keys, other->keys, one->count * sizeof *one->keys) == 0;
}
