/* pmutop list: the events that this machine knows, and which of them open. */
#include "base/text.h"
#include "check/survey.h"
#include "cli/commands/listing.h"
#include "cli/option_groups.h"
#include "cli/perf_options.h"
#include "metric/metric.h"
#include "report/json_values.h"

enum { WIDEST_NAME_COLUMN = 34, STATUS_COLUMN = 7 };

struct list_options {
    struct options common;
    bool available_only, names_only, hides_descriptions;
};

static const char *const kind_titles[] = {
    [KIND_HARDWARE] = "Hardware events", [KIND_SOFTWARE] = "Software events",
    [KIND_CACHE] = "Cache events",       [KIND_PMU] = "PMU events, from sysfs",
    [KIND_PRESET] = "PAPI presets",      [KIND_NATIVE] = "Native events, from libpfm4",
    [KIND_TRACEPOINT] = "Tracepoints",
};

static const char *const availability_words[] = {[EVENT_UNTRIED] = "untried",
                                                 [EVENT_REFUSED] = "no",
                                                 [EVENT_COUNTS] = "count",
                                                 [EVENT_SAMPLES] = "yes"};

static bool is_available(const struct surveyed_event *finding)
{
    return finding->availability >= EVENT_COUNTS;
}

/* `shared_refusal` is that of every row of the section, and stands in its heading. */
static void print_finding(const struct surveyed_event *finding, int name_width, bool shared_refusal)
{
    const struct event_entry *entry = &finding->entry;
    const struct preset_recipe *recipe = finding->recipe;
    AUTO_FREE char *name = text_escape(entry->name, TEXT_ASCII);
    char about[2048];
    printf("  %-*s  ", STATUS_COLUMN, availability_words[finding->availability]);
    text_copy(about, sizeof about, entry->kind == KIND_TRACEPOINT ? "" : entry->description);
    if (entry->alias)
        text_append(about, sizeof about, " (also %s)", entry->alias);
    if (recipe)
        text_append(about, sizeof about, " = %s", recipe->terms);
    if (recipe && recipe->caveat)
        text_append(about, sizeof about, " (approximate: %s)", recipe->caveat);
    if (finding->refusal && !shared_refusal)
        text_append(about, sizeof about, "%s[%s]", about[0] ? " " : "", finding->refusal);
    if (!about[0]) {
        puts(name);
        return;
    }
    int indent = 2 + STATUS_COLUMN + 2 + name_width + 2;
    if (strlen(name) > (size_t)name_width && listing_wraps())
        printf("%s\n%*s", name, indent, "");
    else
        printf("%-*s  ", name_width, name);
    listing_print_wrapped(about, indent);
}

static void print_section(const struct surveyed_event *findings, size_t count, bool available_only)
{
    size_t available = 0;
    size_t name_width = 0;
    const char *refusal = findings->refusal;
    for (size_t i = 0; i < count; i++) {
        available += is_available(&findings[i]);
        name_width = MAX(name_width, MIN(strlen(findings[i].entry.name), WIDEST_NAME_COLUMN));
        refusal = findings[i].refusal == refusal ? refusal : NULL;
    }
    printf("%s: ", kind_titles[findings->entry.kind]);
    if (findings->availability == EVENT_UNTRIED)
        printf("%s, not tried\n", text_grouped(count).text);
    else
        printf("%s of %s available%s%s\n", text_grouped(available).text, text_grouped(count).text,
               refusal ? "; " : "", refusal ? refusal : "");
    for (size_t i = 0; i < count; i++)
        if (!available_only || is_available(&findings[i]))
            print_finding(&findings[i], (int)name_width, refusal != NULL);
}

static void print_text(const struct survey *survey, bool available_only)
{
    const struct surveyed_event *findings = survey->findings.items;
    for (size_t first = 0, end = 0; first < survey->findings.count; first = end) {
        while (end < survey->findings.count &&
               findings[end].entry.kind == findings[first].entry.kind)
            end++;
        if (first)
            putchar('\n');
        print_section(&findings[first], end - first, available_only);
    }
    fflush(stdout);
    print_notes(&survey->notes);
}

static json_t *optional_text(const char *text)
{
    return text ? json_text(text) : json_null();
}

static json_t *describe_finding(const struct surveyed_event *finding)
{
    const struct event_entry *entry = &finding->entry;
    const struct preset_recipe *recipe = finding->recipe;
    bool tried = finding->availability != EVENT_UNTRIED;
    json_t *event =
        json_pack("{so ss so so so so so}", "name", json_text(entry->name), "kind",
                  catalog_kind_name(entry->kind), "alias", optional_text(entry->alias),
                  "description", json_text(entry->description), "available",
                  tried ? json_boolean(is_available(finding)) : json_null(), "can_sample",
                  tried ? json_boolean(finding->availability == EVENT_SAMPLES) : json_null(),
                  "reason", optional_text(finding->refusal));
    if (entry->kind == KIND_PRESET) {
        json_object_set_new(event, "maps_to", optional_text(recipe ? recipe->terms : NULL));
        json_object_set_new(event, "approximate",
                            recipe ? json_boolean(recipe->caveat) : json_null());
        json_object_set_new(event, "caveat", optional_text(recipe ? recipe->caveat : NULL));
    }
    return event;
}

static bool wants_all_metrics(const char *pattern)
{
    return strcasecmp(pattern, "metric") == 0 || text_list_has("metrics,metricgroup", pattern);
}

/* Metrics are not tried, so --available leaves them out. */
static bool is_listed(const struct options *options, const struct metric *metric)
{
    bool is_wanted = !options->arguments;
    for (char *const *pattern = options->arguments; !is_wanted && *pattern; pattern++)
        is_wanted = wants_all_metrics(*pattern) || metric_is_among(metric, *pattern) ||
                    strcasestr(metric->name, *pattern);
    return is_wanted && metric->group && !((const struct list_options *)options)->available_only;
}

static bool opens_its_group(const struct metric_list *own, size_t index)
{
    const char *group = metric_at(own, index)->group;
    while (group && index--)
        if (metric_at(own, index)->group && text_equal(metric_at(own, index)->group, group))
            return false;
    return group;
}

/* The table is in another order, which decides the events that are grouped. */
static void print_metrics(const struct options *options, const char *gap)
{
    const struct metric_list *own = &options->config.metrics;
    const struct metric *metric;
    bool first = true;
    for (size_t start = 0; metric_at(own, start); start++) {
        for (size_t i = opens_its_group(own, start) ? start : SIZE_MAX;
             (metric = metric_at(own, i)); i++) {
            if (!is_listed(options, metric) ||
                !text_equal(metric->group, metric_at(own, start)->group))
                continue;
            AUTO_FREE char *label = text_escape(metric->label, TEXT_PRINTABLE);
            if (first)
                printf("%sMetrics, with their groups, for `pmutop stat -M`:\n", gap);
            first = false;
            printf("  %-9s  %-25s  ", metric->group, metric->name);
            listing_print_wrapped(label, 40);
        }
    }
}

static json_t *describe_metrics(const struct options *options)
{
    json_t *list = json_array();
    const struct metric *metric;
    for (size_t i = 0; (metric = metric_at(&options->config.metrics, i)); i++) {
        if (!is_listed(options, metric))
            continue;
        json_t *formulas = json_array();
        for (size_t recipe = 0; recipe < METRIC_RECIPES && metric->recipes[recipe]; recipe++)
            json_array_append_new(formulas, json_text(metric->recipes[recipe]));
        json_array_append_new(list, json_pack("{ss ss so so}", "name", metric->name, "group",
                                              metric->group, "description",
                                              json_text(metric->label), "formulas", formulas));
    }
    return list;
}

static void print_json(const struct survey *survey, bool available_only, json_t *metrics)
{
    json_t *events = json_array();
    ARRAY_EACH(finding, survey->findings) {
        if (!available_only || is_available(finding))
            json_array_append_new(events, describe_finding(finding));
    }
    json_write_document(json_pack("{si so so so}", "schema", 1, "notes", json_notes(&survey->notes),
                                  "events", events, "metrics", metrics),
                        stdout);
}

/* As perf does for completions: one line, of those that may work. */
static void print_names(const struct survey *survey, json_t *metrics)
{
    ARRAY_EACH(finding, survey->findings) {
        AUTO_FREE char *name = text_escape(finding->entry.name, TEXT_ASCII);
        if (finding->availability != EVENT_REFUSED)
            printf("%s ", name);
    }
    for (size_t i = 0; i < json_array_size(metrics); i++)
        printf("%s ", json_string_value(json_object_get(json_array_get(metrics, i), "name")));
    putchar('\n');
    json_decref(metrics);
}

static OPTION_SETTER(set_json)
{
    options->format = "json";
    return true;
}

static int run_list(struct options *options)
{
    const struct list_options *own = (const struct list_options *)options;
    bool available_only = own->available_only;
    CLEANUP(catalog_close) struct catalog catalog;
    CLEANUP(survey_free) struct survey survey = {0};
    catalog_open(&catalog, "/sys");
    json_t *metrics = describe_metrics(options);
    const char *first = options->arguments ? *options->arguments : NULL;
    if (!first || options->arguments[1] || !wants_all_metrics(first))
        survey_run(&survey, &catalog, options->arguments);
    for (size_t i = 0; own->hides_descriptions && i < survey.findings.count; i++)
        survey.findings.items[i].entry.description = "";
    if (!survey.findings.count && json_array_size(metrics))
        notes_free(&survey.notes); /* that nothing matches */
    if (own->names_only) {
        print_names(&survey, metrics);
    } else if (listing_is_json(options)) {
        print_json(&survey, available_only, metrics);
    } else {
        json_decref(metrics);
        print_text(&survey, available_only);
        print_metrics(options, survey.findings.count ? "\n" : "");
    }
    return listing_finish();
}

/* clang-format off */
static const struct option_group filter_options = {NULL, (const struct option_row[]){
    {0, "available", NULL, option_set_flag, offsetof(struct list_options, available_only),
        "only the events that opened"},
    {0, "raw-dump", NULL, option_set_flag, offsetof(struct list_options, names_only),
        "their names alone, on one line"},
    {0, "no-desc", NULL, option_set_flag, offsetof(struct list_options, hides_descriptions), NULL},
    {'j', "json", NULL, set_json, 0, NULL},
    {0}}};
/* clang-format on */

const struct cli_command list_command = {
    .name = "list",
    .usage = "list [OPTIONS] [PATTERN...]",
    .summary = "Lists events, and tries which of them open here",
    .examples = "  pmutop list --available\n"
                "  pmutop list tlb                 a part of a name, or else of a description\n"
                "  pmutop list 'sched:*wak*'       a glob\n"
                "  pmutop list preset              a kind: hardware, software, cache, pmu,\n"
                "                                  preset, native, tracepoint or metric\n",
    .groups =
        (const struct option_group *const[]){&listing_options, &filter_options, &config_options,
                                             &perf_list_options, &help_options, NULL},
    .options_size = sizeof(struct list_options),
    .run = run_list,
};
