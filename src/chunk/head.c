#include "chunk/head.h"

#include "count/json_text.h"

/* What is not in the file reads as zero, so a later version can add a field. */
struct field {
    const char *name; /* NULL ends a table */
    size_t offset, size;
    enum { WHOLE, FLAG, TEXT, WORD } kind;
    const char *const *words; /* of an enum; NULL ends them */
};

#define FIELD(type, name, kind, member, ...)                                                       \
    {                                                                                              \
        name, offsetof(struct type, member), sizeof(((struct type *)0)->member), kind, __VA_ARGS__ \
    }
#define HEAD(name, kind, member) FIELD(chunk_head, name, kind, member, NULL)
#define EVENT(kind, member) FIELD(profile_event, #member, kind, member, NULL)

static const char *const stack_methods[] = {
    [STACKS_OFF] = "none", [STACKS_FRAME_POINTERS] = "fp", [STACKS_UNWOUND] = "dwarf", NULL};
static const char *const roles[] = {[ROLE_OTHER] = "other",
                                    [ROLE_CYCLES] = "cycles",
                                    [ROLE_INSTRUCTIONS] = "instructions",
                                    [ROLE_BRANCH_MISSES] = "branch_misses",
                                    [ROLE_CLOCK] = "clock",
                                    [ROLE_KERNEL_ONLY] = "kernel_only",
                                    [ROLE_WAITING] = "waiting",
                                    [ROLE_HEAP] = "heap",
                                    NULL};
static const char *const units[] = {[UNIT_EVENTS] = "events",
                                    [UNIT_NANOSECONDS] = "ns",
                                    [UNIT_CYCLES] = "cycles",
                                    [UNIT_BYTES] = "bytes",
                                    [UNIT_BYTE_SECONDS] = "byte_seconds",
                                    NULL};

static const struct field head_fields[] = {
    HEAD("run", WHOLE, run),
    HEAD("from_ns", WHOLE, span.begin_ns),
    HEAD("to_ns", WHOLE, span.end_ns),
    HEAD("begin_ns", WHOLE, time.begin_ns),
    HEAD("end_ns", WHOLE, time.end_ns),
    HEAD("step_ns", WHOLE, step_ns),
    HEAD("lost_metadata", WHOLE, lost_metadata),
    HEAD("target", TEXT, target),
    HEAD("host", TEXT, origin.host),
    HEAD("kernel", TEXT, origin.kernel),
    HEAD("command", TEXT, origin.command),
    HEAD("date", WHOLE, origin.date),
    HEAD("has_time_of_day", FLAG, origin.has_time_of_day),
    HEAD("to_unix_ns", WHOLE, origin.to_unix_ns),
    HEAD("by_function", FLAG, by_function),
    HEAD("has_default_events", FLAG, origin.has_default_events),
    HEAD("missed_cache", TEXT, origin.missed_cache),
    FIELD(chunk_head, "stacks", WORD, stacks, stack_methods),
    HEAD("has_cpus", FLAG, details.cpu),
    HEAD("has_running", FLAG, details.running),
    HEAD("by_latency", FLAG, details.by_latency),
    {0},
};

static const struct field event_fields[] = {
    EVENT(TEXT, name),
    FIELD(profile_event, "role", WORD, role, roles),
    FIELD(profile_event, "unit", WORD, unit, units),
    EVENT(WHOLE, values),
    EVENT(WHOLE, type),
    EVENT(WHOLE, sample_type),
    EVENT(WHOLE, precision),
    EVENT(WHOLE, branch_event),
    EVENT(WHOLE, since_ns),
    EVENT(WHOLE, lost),
    EVENT(WHOLE, throttled),
    EVENT(WHOLE, overflow),
    FIELD(profile_event, "enabled_ns", WHOLE, turns.enabled_ns, NULL),
    FIELD(profile_event, "running_ns", WHOLE, turns.running_ns, NULL),
    EVENT(FLAG, labels_own_stack),
    EVENT(FLAG, excludes_user),
    EVENT(FLAG, excludes_kernel),
    EVENT(FLAG, skids),
    EVENT(FLAG, ticks_evenly),
    EVENT(FLAG, has_stacks),
    EVENT(FLAG, has_subset),
    EVENT(FLAG, has_addresses),
    EVENT(FLAG, has_latencies),
    EVENT(FLAG, by_latency),
    EVENT(FLAG, filters_branches),
    EVENT(FLAG, counts_branches),
    EVENT(FLAG, tells_mispredictions),
    EVENT(FLAG, dropped),
    EVENT(FLAG, of_processes),
    EVENT(FLAG, never_ran),
    EVENT(FLAG, silent),
    EVENT(FLAG, hardware),
    EVENT(FLAG, counts_cache),
    EVENT(FLAG, is_unscaled),
    {0},
};

static const struct field gap_fields[] = {
    FIELD(time_range, "begin_ns", WHOLE, begin_ns, NULL),
    FIELD(time_range, "end_ns", WHOLE, end_ns, NULL),
    {0},
};

static const struct field note_fields[] = {
    FIELD(note, "topic", TEXT, topic, NULL),
    FIELD(note, "text", TEXT, text, NULL),
    {0},
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a short number is a long one's start");

static json_t *object_of(const struct field *fields, const void *record)
{
    json_t *object = json_object();
    for (const struct field *field = fields; field->name; field++) {
        const char *member = (const char *)record + field->offset;
        json_int_t number = 0;
        if (field->kind != TEXT)
            memcpy(&number, member, field->size);
        json_object_set_new(object, field->name,
                            field->kind == TEXT   ? json_text(member)
                            : field->kind == WORD ? json_string(field->words[number])
                            : field->kind == FLAG ? json_boolean(number)
                                                  : json_integer(number));
    }
    return object;
}

static void read_object(const struct field *fields, const json_t *object, void *record)
{
    for (const struct field *field = fields; field->name; field++) {
        char *member = (char *)record + field->offset;
        const json_t *value = json_object_get(object, field->name);
        const char *text = json_is_string(value) ? json_string_value(value) : "";
        json_int_t number = field->kind == FLAG    ? json_is_true(value)
                            : field->kind == WHOLE ? json_integer_value(value)
                                                   : 0;
        for (json_int_t i = 0; field->kind == WORD && field->words[i]; i++)
            number = text_equal(text, field->words[i]) ? i : number;
        if (field->kind == TEXT)
            text_copy(member, field->size, text);
        else
            memcpy(member, &number, field->size);
    }
}

#define WRITE_LIST(object, name, fields, array)                                                    \
    do {                                                                                           \
        json_t *list_ = json_array();                                                              \
        ARRAY_EACH(item_, array)                                                                   \
            json_array_append_new(list_, object_of(fields, item_));                                \
        json_object_set_new(object, name, list_);                                                  \
    } while (0)

#define READ_LIST(object, name, fields, array)                                                     \
    do {                                                                                           \
        const json_t *list_ = json_object_get(object, name);                                       \
        ARRAY_EXTEND(array, MIN(json_array_size(list_), MAX_EVENTS + 1));                          \
        ARRAY_EACH(item_, array)                                                                   \
            read_object(fields, json_array_get(list_, (size_t)(item_ - (array).items)), item_);    \
    } while (0)

void chunk_head_encode(const struct chunk_head *head, struct bytes *out)
{
    json_t *object = object_of(head_fields, head);
    WRITE_LIST(object, "events", event_fields, head->events);
    WRITE_LIST(object, "gaps", gap_fields, head->gaps);
    WRITE_LIST(object, "notes", note_fields, head->notes.list);
    AUTO_FREE char *line = json_dumps(object, JSON_COMPACT | JSON_ENSURE_ASCII);
    bytes_add(out, line, strlen(line));
    bytes_add(out, "\n", 1);
    json_decref(object);
}

static bool makes_sense(const struct chunk_head *head)
{
    bool shows_event = false;
    ARRAY_EACH(event, head->events) {
        if (event->branch_event >= head->events.count ||
            (event->branch_event && !head->events.items[event->branch_event].counts_branches))
            return false;
        shows_event |= !event->dropped;
    }
    return shows_event && head->time.begin_ns <= head->span.begin_ns &&
           head->span.begin_ns <= head->span.end_ns && head->span.end_ns <= head->time.end_ns &&
           head->time.end_ns <= INT64_MAX;
}

size_t chunk_head_decode(struct chunk_head *head, const char *data, size_t size)
{
    const char *end = memchr(data, '\n', size);
    json_t *object = end ? json_loadb(data, (size_t)(end - data), 0, NULL) : NULL;
    read_object(head_fields, object, head);
    READ_LIST(object, "events", event_fields, head->events);
    READ_LIST(object, "gaps", gap_fields, head->gaps);
    READ_LIST(object, "notes", note_fields, head->notes.list);
    json_decref(object);
    return makes_sense(head) ? (size_t)(end - data) + 1 : 0;
}

void chunk_head_copy(struct chunk_head *to, const struct chunk_head *from)
{
    *to = *from;
    memset(&to->events, 0, sizeof to->events);
    memset(&to->gaps, 0, sizeof to->gaps);
    to->notes = (struct notes){0};
    ARRAY_APPEND(to->events, from->events.items, from->events.count);
    ARRAY_APPEND(to->gaps, from->gaps.items, from->gaps.count);
    notes_add_new(&to->notes, &from->notes);
}

void chunk_head_free(struct chunk_head *head)
{
    ARRAY_FREE(head->events);
    ARRAY_FREE(head->gaps);
    notes_free(&head->notes);
}
