#include "serve/metrics.h"

#include <errno.h>

#include "history/plan.h"
#include "history/process_figures.h"

#define RECENT_NS NS_PER_MINUTE
#define NO_SERVICE "[none]"
#define OTHER_SERVICES "[other]"

/* Further services share a label. A ratio needs so many samples of each of its events. */
enum { MOST_SERVICES = 200, FEWEST_SAMPLES = 20, MOST_TRIES = 64 };
enum { SERVICE_TAG = 1 }; /* in the pool of names */

/* What a wrong clock has written ahead of now would hide all that comes before it. */
static uint64_t present_end_ns(const struct history *history)
{
    uint64_t end_ns = history_end_before(history, clock_read_ns(CLOCK_REALTIME) + NS_PER_MINUTE);
    return end_ns ? end_ns : history_hull(history).end_ns;
}

bool metrics_open(struct metrics *metrics, const char *const *paths, size_t count,
                  struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        ARRAY_PUSH(metrics->stores, (struct served_store){0});
        struct served_store *store = &ARRAY_LAST(metrics->stores);
        if (!history_open(&store->history, paths[i], error))
            return false;
        uint64_t end_ns = present_end_ns(&store->history);
        store->read_ns = end_ns - MIN(end_ns, RECENT_NS);
    }
    return true;
}

/* A scope is one login or one container, and a template has a unit for each of its uses. Their
 * names would never repeat. */
static void name_service(const struct chunk *chunk, const struct chunk_task *task, char *name,
                         size_t size)
{
    const char *unit = chunk_label_text(chunk, task->label, label_types[LABEL_SERVICE].name);
    const char *container = chunk_label_text(chunk, task->label, label_types[LABEL_CONTAINER].name);
    const char *at = strchr(unit, '@');
    if (*container)
        text_copy(name, size, container);
    else if (at && at[1] >= '0' && at[1] <= '9')
        text_format(name, size, "%.*s@.service", (int)(at - unit), unit);
    else
        text_copy(name, size, *unit && !text_ends_with(unit, ".scope") ? unit : NO_SERVICE);
}

static uint32_t add_service(struct metrics *metrics, const char *name)
{
    if (pool_find(&metrics->names, SERVICE_TAG, name, strlen(name) + 1) == NO_ID &&
        ++metrics->service_count > MOST_SERVICES)
        name = OTHER_SERVICES;
    return pool_intern(&metrics->names, SERVICE_TAG, name, strlen(name) + 1);
}

struct file_reading {
    struct metrics *metrics;
    struct served_store *store;
    struct time_range time;
    uint64_t end_ns; /* of the store */
};

static uint32_t series_of(const struct file_reading *reading, const struct chunk_head *head,
                          const struct chunk *chunk, const struct chunk_site *site)
{
    struct metrics *metrics = reading->metrics;
    char service[CGROUP_NAME_SIZE];
    name_service(chunk, chunk_row(chunk, CHUNK_TASKS, site->task), service, sizeof service);
    struct series_key key = {
        reading->store->host - 1, add_service(metrics, service),
        pool_intern_string(&metrics->names, head->events.items[site->event].name)};
    return TABLE_INTERN(metrics->series, &key);
}

static bool take_chunk(void *context, const struct chunk_head *head, const struct chunk *chunk,
                       struct error *error)
{
    (void)error;
    const struct file_reading *reading = context;
    struct served_store *store = reading->store;
    AUTO_FREE uint32_t *ids = memory_zeroed(chunk->tables[CHUNK_SITES].count + 1, sizeof *ids);
    store->host = pool_intern_string(&reading->metrics->names, head->origin.host) + 1;
    CHUNK_EACH(chunk_count, count, chunk, CHUNK_COUNTS) {
        const struct chunk_step *step = chunk_row(chunk, CHUNK_STEPS, count->step);
        if (!time_range_has(reading->time, step->begin_ns))
            continue;
        if (!ids[count->site])
            ids[count->site] =
                series_of(reading, head, chunk, chunk_row(chunk, CHUNK_SITES, count->site)) + 1;
        struct metric_series *series = &reading->metrics->series.items[ids[count->site] - 1];
        bool is_recent = step->begin_ns + RECENT_NS >= reading->end_ns;
        series->total += step->begin_ns >= store->read_ns ? count->period : 0;
        series->recent += is_recent ? count->period : 0;
        series->recent_samples += is_recent ? count->samples : 0;
        if (step->begin_ns + step->length_ns == reading->end_ns)
            series->last += (double)count->period / seconds_from_ns(step->length_ns);
    }
    store->read_ns = MAX(store->read_ns, reading->time.end_ns);
    return true;
}

static enum history_reading read_store(struct metrics *metrics, struct served_store *store,
                                       struct error *error)
{
    uint64_t end_ns = present_end_ns(&store->history);
    uint64_t recent_ns = end_ns - MIN(end_ns, RECENT_NS);
    CLEANUP(history_plan_free) struct history_plan plan = {0};
    enum history_reading result = HISTORY_READ;
    history_plan_add(&plan, &store->history, (struct time_range){store->read_ns, recent_ns},
                     HISTORY_LEVELS - 1);
    history_plan_add(&plan, &store->history, (struct time_range){recent_ns, end_ns}, 0);
    for (size_t i = 0; result == HISTORY_READ && i < plan.pieces.count; i++)
        result = history_read(
            &store->history, plan.pieces.items[i].file, take_chunk,
            &(struct file_reading){metrics, store, plan.pieces.items[i].time, end_ns}, error);
    return result;
}

static bool read_stores(struct metrics *metrics, struct error *error)
{
    enum history_reading result = HISTORY_CHANGED;
    for (int tries = 0; result == HISTORY_CHANGED && tries < MOST_TRIES; tries++) {
        result = HISTORY_READ;
        ARRAY_EACH(series, metrics->series)
            *series = (struct metric_series){series->key, .total = series->total};
        ARRAY_EACH(store, metrics->stores) {
            history_scan(&store->history);
            result = result == HISTORY_READ ? read_store(metrics, store, error) : result;
        }
    }
    return result == HISTORY_CHANGED
               ? fail(error, EAGAIN, "the store changes faster than it is read")
               : result == HISTORY_READ;
}

static void write_label(const struct metrics *metrics, const char *start, uint32_t name, FILE *out)
{
    AUTO_FREE char *text = text_escape(pool_string(&metrics->names, name), TEXT_PRINTABLE);
    fprintf(out, "%s=\"", start);
    for (const char *at = text; *at; at++)
        fprintf(out, "%s%c", strchr("\\\"", *at) ? "\\" : "", *at);
    fputc('"', out);
}

/* A family has the series of one event; or, with none, of those that were sampled. */
static const struct family {
    const char *name, *help;
    enum { TOTAL, LAST, RATIO } kind;
    const char *event, *divisor;
    double scale;
} families[] = {
    {"cpu_seconds_total", "CPU time", TOTAL, "cpu-time", NULL, 1e-9},
    {"throttled_seconds_total", "Time held back by a CPU quota", TOTAL, "throttled", NULL, 1e-9},
    {"read_bytes_total", "Bytes read by system calls", TOTAL, "read", NULL, 1},
    {"written_bytes_total", "Bytes written by system calls", TOTAL, "written", NULL, 1},
    {"memory_bytes", "Resident memory that is no file's and is not shared", LAST, "memory", NULL,
     1},
    {"events_total", "Sampled events; a clock counts nanoseconds", TOTAL, NULL, NULL, 1},
    {"ipc", "Instructions a cycle, over a minute", RATIO, "instructions", "cycles", 1},
    {"cache_mpki", "Cache misses in 1,000 instructions, over a minute", RATIO, "cache-misses",
     "instructions", 1000},
    {"branch_mpki", "Branch misses in 1,000 instructions, over a minute", RATIO, "branch-misses",
     "instructions", 1000},
};

static bool is_of_family(const struct family *family, const char *event)
{
    for (size_t i = 0; !family->event && i < PROCESS_FIGURE_COUNT; i++)
        if (text_equal(event, process_figure_names[i]))
            return false;
    size_t length = strcspn(event, ":");
    return !family->event ||
           (strlen(family->event) == length && !strncmp(event, family->event, length));
}

/* False if there is none. Both events of a ratio have the same modifiers. */
static bool find_value(const struct metrics *metrics, const struct family *family,
                       const struct metric_series *series, double *value)
{
    const char *event = pool_string(&metrics->names, series->key.event);
    char name[EVENT_NAME_SIZE];
    *value = family->kind == TOTAL ? (double)series->total : series->last;
    if (family->kind != RATIO)
        return true;
    struct series_key key = series->key;
    text_format(name, sizeof name, "%s%s", family->divisor, event + strcspn(event, ":"));
    key.event = pool_find_string(&metrics->names, name);
    uint32_t id = TABLE_FIND(metrics->series, &key);
    if (id == NO_ID ||
        MIN(series->recent_samples, metrics->series.items[id].recent_samples) < FEWEST_SAMPLES)
        return false;
    *value = (double)series->recent / (double)metrics->series.items[id].recent;
    return true;
}

static void write_heading(const char *name, const char *help, bool is_counter, FILE *out)
{
    fprintf(out, "# HELP pmutop_%s %s.\n# TYPE pmutop_%s %s\n", name, help, name,
            is_counter ? "counter" : "gauge");
}

static void write_family(const struct metrics *metrics, const struct family *family, FILE *out)
{
    double value;
    write_heading(family->name, family->help, family->kind == TOTAL, out);
    ARRAY_EACH(series, metrics->series) {
        if (!is_of_family(family, pool_string(&metrics->names, series->key.event)) ||
            !find_value(metrics, family, series, &value))
            continue;
        fprintf(out, "pmutop_%s", family->name);
        write_label(metrics, "{host", series->key.host, out);
        write_label(metrics, ",service", series->key.service, out);
        if (!family->event)
            write_label(metrics, ",event", series->key.event, out);
        fprintf(out, "} %.15g\n", value * family->scale);
    }
}

/* Two stores may be of one host. */
static void write_ends(const struct metrics *metrics, FILE *out)
{
    static const char name[] = "history_end_timestamp_seconds";
    write_heading(name, "When the newest history ends", false, out);
    ARRAY_EACH(store, metrics->stores) {
        bool is_newest = store->host;
        ARRAY_EACH(other, metrics->stores)
            is_newest &= other->host != store->host || other->read_ns < store->read_ns ||
                         (other->read_ns == store->read_ns && other >= store);
        if (!is_newest)
            continue;
        fprintf(out, "pmutop_%s", name);
        write_label(metrics, "{host", store->host - 1, out);
        fprintf(out, "} %.0f\n", seconds_from_ns(store->read_ns));
    }
}

bool metrics_write(struct metrics *metrics, FILE *out, struct error *error)
{
    if (!read_stores(metrics, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        write_family(metrics, &families[i], out);
    write_ends(metrics, out);
    return true;
}

void metrics_close(struct metrics *metrics)
{
    ARRAY_EACH(store, metrics->stores)
        history_close(&store->history);
    ARRAY_FREE(metrics->stores);
    pool_free(&metrics->names);
    TABLE_FREE(metrics->series);
}
