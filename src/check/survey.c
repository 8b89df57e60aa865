#include "check/survey.h"

#include <errno.h>
#include <fnmatch.h>
#include <strings.h>

#include "base/text.h"
#include "event/trial.h"
#include "perf/rights.h"

/* The kernel waits for a grace period, tens of milliseconds, as each one is closed. */
enum { MOST_TRACEPOINTS_TRIED = 24 };

struct search {
    struct survey *survey;
    char *const *patterns;
    bool in_descriptions;
};

static bool name_matches(const char *pattern, const char *name)
{
    return name && (strcasestr(name, pattern) || fnmatch(pattern, name, FNM_CASEFOLD) == 0);
}

static bool matches(const struct search *search, const char *pattern,
                    const struct event_entry *entry)
{
    static const char *const perf_kinds[] = {[KIND_HARDWARE] = "hw",
                                             [KIND_SOFTWARE] = "sw",
                                             [KIND_CACHE] = "hwcache",
                                             [KIND_NATIVE] = "pfm"};
    if (search->in_descriptions)
        return name_matches(pattern, entry->description);
    for (size_t kind = 0; kind < COUNT_OF(perf_kinds); kind++)
        if (perf_kinds[kind] && text_equal(pattern, perf_kinds[kind]))
            return entry->kind == kind;
    return strcasecmp(pattern, catalog_kind_name(entry->kind)) == 0 ||
           name_matches(pattern, entry->name) || name_matches(pattern, entry->alias);
}

static void add_if_matching(void *context, const struct event_entry *entry)
{
    const struct search *search = context;
    struct arena *strings = &search->survey->strings;
    bool is_wanted = !search->patterns;
    for (char *const *pattern = search->patterns; !is_wanted && *pattern; pattern++)
        is_wanted = matches(search, *pattern, entry);
    if (!is_wanted)
        return;
    struct surveyed_event finding = {
        .entry = {entry->kind, arena_copy_string(strings, entry->name),
                  entry->alias ? arena_copy_string(strings, entry->alias) : NULL,
                  arena_copy_string(strings, entry->description)},
        .order = search->survey->findings.count};
    ARRAY_PUSH(search->survey->findings, finding);
}

static int compare_findings(const void *left, const void *right)
{
    const struct surveyed_event *one = left;
    const struct surveyed_event *other = right;
    if (one->entry.kind != other->entry.kind)
        return COMPARE(one->entry.kind, other->entry.kind);
    return one->entry.kind == KIND_PMU ? strverscmp(one->entry.name, other->entry.name)
                                       : COMPARE(one->order, other->order);
}

static const char *describe_refusal(const struct event *event, int code, bool has_counters)
{
    if (event_times_waits(event))
        return code == EPERM ? "needs BPF: run with sudo" : "needs a kernel with BPF and BTF";
    if (code == EACCES || code == EPERM || code == ENOSYS)
        return "not permitted";
    if (code == EBUSY)
        return "another program has the PMU";
    if (!has_counters && event_is_hardware(event) && event->parts[0].code.type < PERF_TYPE_MAX)
        return "no hardware counters";
    return code == EINVAL ? "rejected by the kernel" : "not on this machine";
}

static void try_finding(struct surveyed_event *finding, struct catalog *catalog, bool has_counters)
{
    CLEANUP(event_list_free) struct event_list list = {0};
    struct error error;
    finding->availability = EVENT_REFUSED;
    if (!catalog_parse(catalog, finding->entry.name, &list, &error)) {
        finding->refusal =
            finding->entry.kind == KIND_PRESET ? "no event of this CPU fits" : "cannot be encoded";
        return;
    }
    const struct event *event = list.events.items;
    finding->recipe = event->recipe;
    if (!event->whole_machine && !event_try_alone(event, true)) {
        finding->availability = EVENT_SAMPLES;
        return;
    }
    int code = event_try_alone(event, false);
    if (code)
        finding->refusal = describe_refusal(event, code, has_counters);
    else
        finding->availability = EVENT_COUNTS;
}

static void try_findings(struct survey *survey, struct catalog *catalog)
{
    /* While one hardware event is open, the kernel keeps its buffers for all the others. */
    AUTO_CLOSE int holder __attribute__((unused)) = event_open_cycles();
    bool has_counters = machine_has_counters();
    size_t tracepoints = 0;
    ARRAY_EACH(finding, survey->findings)
        tracepoints += finding->entry.kind == KIND_TRACEPOINT;
    ARRAY_EACH(finding, survey->findings) {
        if (finding->entry.kind != KIND_TRACEPOINT || tracepoints <= MOST_TRACEPOINTS_TRIED)
            try_finding(finding, catalog, has_counters);
        if (text_equal(finding->refusal ? finding->refusal : "", "not permitted"))
            notes_set(&survey->notes, "rights",
                      "some events are not permitted to this user: `pmutop info` has the fix");
        else if (finding->refusal && !has_counters)
            notes_set(&survey->notes, "counters", "%s", machine_counters_missing_reason());
    }
    if (tracepoints > MOST_TRACEPOINTS_TRIED)
        notes_set(&survey->notes, "tracepoints",
                  "%s tracepoints were not tried, as each is slow to close: a pattern that "
                  "matches at most %d tries them",
                  text_grouped(tracepoints).text, MOST_TRACEPOINTS_TRIED);
}

void survey_run(struct survey *survey, struct catalog *catalog, char *const *patterns)
{
    const char *pattern = patterns ? *patterns : "";
    struct search search = {survey, patterns, false};
    *survey = (struct survey){0};
    catalog_each(catalog, add_if_matching, &search);
    search.in_descriptions = !survey->findings.count;
    if (search.in_descriptions)
        catalog_each(catalog, add_if_matching, &search);
    ARRAY_SORT(survey->findings, compare_findings);
    try_findings(survey, catalog);
    if (!survey->findings.count) {
        char nearest[400];
        catalog_suggest(catalog, pattern, nearest, sizeof nearest);
        notes_set(&survey->notes, "pattern", "no event matches '%s'%s%s", pattern,
                  nearest[0] ? "; the nearest names are " : "", nearest);
    }
    if (catalog->tracefs < 0)
        notes_set(&survey->notes, "tracepoints",
                  "tracepoints are left out, as tracefs cannot be read: run with sudo");
}

void survey_free(struct survey *survey)
{
    arena_free(&survey->strings);
    ARRAY_FREE(survey->findings);
    notes_free(&survey->notes);
}
