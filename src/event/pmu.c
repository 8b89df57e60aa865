#include "event/pmu.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "base/file.h"
#include "base/text.h"
#include "event/generic.h"

static int compare_pmus(const void *left, const void *right)
{
    return strverscmp(((const struct pmu *)left)->name, ((const struct pmu *)right)->name);
}

static bool read_cpus(struct pmu *pmu, const char *file)
{
    char list[4096];
    return file_read(list, sizeof list, "%s/%s", pmu->directory, file) &&
           cpus_parse(&pmu->cpus, list);
}

void pmus_load(struct pmus *pmus, const char *sysfs)
{
    *pmus = (struct pmus){0};
    AUTO_CLOSEDIR DIR *devices = directory_open_at(AT_FDCWD, "%s/bus/event_source/devices", sysfs);
    for (const char *name; (name = directory_next(devices));) {
        struct pmu pmu = {0};
        text_copy(pmu.name, sizeof pmu.name, name);
        text_format(pmu.directory, sizeof pmu.directory, "%s/bus/event_source/devices/%s", sysfs,
                    name);
        int64_t type = file_read_number(-1, "%s/type", pmu.directory);
        if (type < 0)
            continue;
        pmu.type = (uint32_t)type;
        bool lists_cores = read_cpus(&pmu, "cpus");
        pmu.uncore = !lists_cores && read_cpus(&pmu, "cpumask");
        pmu.core = lists_cores || text_equal(name, "cpu");
        pmu.has_cpus = lists_cores || pmu.uncore;
        pmus->core_count += pmu.core;
        ARRAY_PUSH(pmus->list, pmu);
    }
    ARRAY_SORT(pmus->list, compare_pmus);
}

void pmus_free(struct pmus *pmus)
{
    ARRAY_FREE(pmus->list);
}

size_t pmu_family_length(const struct pmu *pmu)
{
    const char *suffix = strrchr(pmu->name, '_');
    bool numbered =
        pmu->uncore && suffix && suffix[1] && !suffix[1 + strspn(suffix + 1, "0123456789")];
    return numbered ? (size_t)(suffix - pmu->name) : strlen(pmu->name);
}

static bool are_alike(const struct pmu *one, const struct pmu *other)
{
    size_t length = pmu_family_length(one);
    return pmu_family_length(other) == length && strncmp(one->name, other->name, length) == 0;
}

size_t pmu_box_count(const struct pmus *pmus, const struct pmu *pmu)
{
    size_t count = 0;
    if (pmu > pmus->list.items && are_alike(pmu - 1, pmu))
        return 0;
    while (pmu + count < pmus->list.items + pmus->list.count && are_alike(pmu, pmu + count))
        count++;
    return count;
}

bool pmu_answers_to(const struct pmu *pmu, const char *name)
{
    char family[sizeof pmu->name];
    text_copy_span(family, sizeof family, pmu->name, pmu_family_length(pmu));
    size_t prefix = text_starts_with(family, "uncore_") ? strlen("uncore_") : 0;
    return fnmatch(name, pmu->name, 0) == 0 || text_equal(name, family) ||
           text_equal(name, family + prefix) || text_equal(name, pmu->name + prefix) ||
           (pmu->core && text_equal(name, "cpu"));
}

static bool is_event_file(const char *name)
{
    static const char *const properties[] = {".scale", ".unit", ".per-pkg", ".snapshot"};
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        if (text_ends_with(name, properties[i]))
            return false;
    return *name && !strchr(name, '/');
}

static bool read_event(const struct pmu *pmu, const char *name, char *terms, size_t size)
{
    return is_event_file(name) && file_read(terms, size, "%s/events/%s", pmu->directory, name);
}

bool pmu_has_event(const struct pmu *pmu, const char *name)
{
    char terms[256];
    return read_event(pmu, name, terms, sizeof terms);
}

void pmus_each_event(const struct pmus *pmus, event_visitor *visit, void *context)
{
    ARRAY_EACH(pmu, pmus->list) {
        size_t length = pmu_family_length(pmu);
        if (!pmu_box_count(pmus, pmu))
            continue;
        AUTO_CLOSEDIR DIR *events = directory_open_at(AT_FDCWD, "%s/events", pmu->directory);
        for (const char *file; (file = directory_next(events));) {
            char name[EVENT_NAME_SIZE];
            char terms[256];
            if (!read_event(pmu, file, terms, sizeof terms))
                continue;
            text_format(name, sizeof name, "%.*s/%s/", (int)length, pmu->name, file);
            visit(context, &(struct event_entry){KIND_PMU, name, NULL, terms});
        }
    }
}

/* "config" is word 0, "config1" word 1 and so on; -1 for anything else. */
static int config_word(const char *name)
{
    static const char *const words[] = {"config", "config1", "config2"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_equal(name, words[i]))
            return (int)i;
    return -1;
}

/* A format such as "config:0-7,32-35" spreads a value over those bits, lowest first. */
static bool deposit(char *format, uint64_t value, struct event_code *code)
{
    int word = config_word(strsep(&format, ":"));
    struct cpus bits; /* the same list syntax */
    if (word < 0 || !format || !cpus_parse(&bits, format) || cpus_next(&bits, 64) >= 0)
        return false;
    CPUS_EACH(bit, &bits) {
        code->config[word] = (code->config[word] & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
        value >>= 1;
    }
    return !value;
}

static bool unknown_term(const struct pmu *pmu, const char *term, struct error *error)
{
    char known[400] = "name, period, freq";
    AUTO_CLOSEDIR DIR *formats =
        pmu ? directory_open_at(AT_FDCWD, "%s/format", pmu->directory) : NULL;
    for (const char *name; (name = directory_next(formats));)
        text_append(known, sizeof known, ", %s", name);
    error_set(error, true, 0, "unknown term or event '%s'%s%s", term, pmu ? " for the PMU " : "",
              pmu ? pmu->name : "");
    return fail_fix(error, "the terms are %s", known);
}

static bool apply_term(const struct pmu *pmu, const char *term, const char *text,
                       struct event_code *code, struct event *event, struct error *error)
{
    uint64_t value = 1;
    char format[128];
    if (text && text_equal(term, "name")) {
        text_copy(event->name, sizeof event->name, text);
        return true;
    }
    if (text_list_has("call-graph,stack-size,max-stack", term)) {
        error_set(error, true, 0, "'%s' cannot be set for one event", term);
        return fail_fix(error, "-g and --call-graph hold for all events");
    }
    if (text && !text_to_unsigned(text, &value))
        return fail_usage(error, "the term '%s' needs a number, not '%s'", term, text);
    if (text_equal(term, "period"))
        event->period = value;
    else if (text_equal(term, "freq"))
        event->frequency = value;
    else if (pmu && config_word(term) >= 0)
        code->config[config_word(term)] = value;
    else if (pmu && term[0] == 'r' && term[1] && !term[1 + strspn(term + 1, "0123456789abcdefx")])
        code->config[0] = strtoull(term + 1, NULL, 16);
    else if (!pmu || !file_read(format, sizeof format, "%s/format/%s", pmu->directory, term))
        return unknown_term(pmu, term, error);
    else if (!deposit(format, value, code))
        return fail_usage(error, "the value '%s' does not fit the term '%s'", text, term);
    return true;
}

static bool apply_named_event(const struct pmu *pmu, const char *name, char *terms,
                              struct event_code *code, struct event *event, struct error *error)
{
    char scale[64];
    if (file_read(scale, sizeof scale, "%s/events/%s.scale", pmu->directory, name))
        event->scale = strtod(scale, NULL);
    file_read(event->unit, sizeof event->unit, "%s/events/%s.unit", pmu->directory, name);
    for (char *value; (value = strsep(&terms, ","));) {
        const char *term = text_trim(strsep(&value, "="));
        /* "?" leaves the value to a term of the user's. */
        if ((!value || *value != '?') && !apply_term(pmu, term, value, code, event, error))
            return false;
    }
    return true;
}

/* cpu_core/cycles/ is the generic event on that core type alone. */
static bool apply_generic_event(const struct pmu *pmu, const char *name, struct event_code *code)
{
    struct event_code generic;
    if (!pmu->core || !generic_lookup(name, &generic) || generic.type == PERF_TYPE_SOFTWARE)
        return false;
    *code = generic;
    if (pmu->has_cpus)
        code->config[0] |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
    return true;
}

bool pmu_apply_terms(const struct pmu *pmu, const char *terms, struct event_code *code,
                     struct event *event, struct error *error)
{
    AUTO_FREE char *copy = memory_copy_string(terms);
    for (char *rest = copy, *value; (value = strsep(&rest, ","));) {
        const char *term = text_trim(strsep(&value, "="));
        char named[256];
        if (!*term)
            continue;
        if (pmu && !value && read_event(pmu, term, named, sizeof named)) {
            if (!apply_named_event(pmu, term, named, code, event, error))
                return false;
        } else if (pmu && !value && apply_generic_event(pmu, term, code)) {
            continue;
        } else if (!apply_term(pmu, term, value ? text_trim(value) : NULL, code, event, error)) {
            return false;
        }
    }
    return true;
}
