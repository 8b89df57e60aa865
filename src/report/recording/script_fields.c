#include "report/recording/script_fields.h"

#include <errno.h>

#include "base/text.h"

/* In the order of their bits. */
static const struct {
    const char *name;
    uint64_t needs; /* any of these in the samples */
    const char *option;
} known[] = {
    {"comm", 0, NULL},
    {"pid", 0, NULL},
    {"tid", 0, NULL},
    {"cpu", PERF_SAMPLE_CPU, "--sample-cpu"},
    {"time", PERF_SAMPLE_TIME, "-T"},
    {"period", 0, NULL},
    {"event", 0, NULL},
    {"trace", 0, NULL},
    {"addr", PERF_SAMPLE_ADDR, "-d"},
    {"weight", PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, "-e mem"},
    {"ip", 0, NULL},
    {"sym", 0, NULL},
    {"symoff", 0, NULL},
    {"dso", 0, NULL},
    {"dsoff", 0, NULL},
    {"srcline", 0, NULL},
    {"brstack", PERF_SAMPLE_BRANCH_STACK, "-b"},
};

static bool find_field(const char *name, unsigned *field, struct error *error)
{
    char names[256] = "";
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        *field = 1U << i;
        if (text_equal(name, known[i].name))
            return true;
        text_append(names, sizeof names, "%s%s", i ? ", " : "", known[i].name);
    }
    error_set(error, true, 0, "pmutop script has no field '%s'", name);
    return fail_fix(error, "the fields are %s", names);
}

bool script_fields_parse(struct script_fields *fields, const char *list, struct error *error)
{
    static const char *const kinds[SCRIPT_KIND_COUNT] = {"hw:", "sw:", "trace:", "raw:"};
    size_t only = 0;
    while (only < SCRIPT_KIND_COUNT && !text_starts_with(list, kinds[only]))
        only++;
    AUTO_FREE char *copy =
        memory_copy_string(list + (only < SCRIPT_KIND_COUNT ? strlen(kinds[only]) : 0));
    struct field_choice choice = {.replaces = *copy != '+' && *copy != '-'};
    for (char *rest = *copy ? copy : NULL, *name; (name = strsep(&rest, ","));) {
        unsigned field;
        name = text_trim(name);
        bool has_sign = *name == '+' || *name == '-';
        if (!find_field(name + has_sign, &field, error))
            return false;
        if (has_sign == choice.replaces)
            return fail_usage(error, "in -F, give every field a + or a -, or none");
        *(*name == '-' ? &choice.removed : &choice.added) |= field;
    }
    for (size_t kind = 0; kind < SCRIPT_KIND_COUNT; kind++) {
        struct field_choice *own = &fields->kinds[kind];
        if (only < SCRIPT_KIND_COUNT && kind != only)
            continue;
        *own = choice.replaces
                   ? choice
                   : (struct field_choice){own->replaces,
                                           (own->added & ~choice.removed) | choice.added,
                                           own->removed | choice.removed};
    }
    return true;
}

static enum script_kind kind_of(const struct profile_event *event)
{
    return event->type == PERF_TYPE_TRACEPOINT ? OF_TRACEPOINT
           : event->type == PERF_TYPE_SOFTWARE ? OF_SOFTWARE
           : event->type == PERF_TYPE_RAW      ? OF_RAW
                                               : OF_HARDWARE;
}

unsigned script_fields_of(const struct script_fields *fields, const struct profile_event *event)
{
    struct field_choice choice = fields->kinds[kind_of(event)];
    bool traces = event->type == PERF_TYPE_TRACEPOINT;
    unsigned usual = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT |
                     (traces ? FIELD_TRACE : FIELD_PERIOD);
    if (!traces || event->sample_type & PERF_SAMPLE_CALLCHAIN)
        usual |= FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO;
    unsigned chosen = (choice.replaces ? 0 : usual & ~choice.removed) | choice.added;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].needs && !(event->sample_type & known[i].needs))
            chosen &= ~(1U << i);
    return chosen;
}

bool script_fields_check(const struct script_fields *fields, const struct profile *profile,
                         struct error *error)
{
    unsigned asked = 0;
    unsigned given = 0;
    ARRAY_EACH(event, profile->events) {
        asked |= fields->kinds[kind_of(event)].added;
        given |= script_fields_of(fields, event);
    }
    if (!(asked & ~given))
        return true;
    int missing = __builtin_ctz(asked & ~given);
    error_set(error, false, EINVAL, "these samples do not have the field '%s'",
              known[missing].name);
    return fail_fix(error, "record with %s", known[missing].option);
}
