#include "event/catalog.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "event/generic.h"
#include "event/native.h"
#include "event/preset.h"
#include "event/tracepoint.h"
#include "event/trial.h"

void catalog_open(struct catalog *catalog, const char *sysfs)
{
    *catalog = (struct catalog){.is_ours = text_equal(sysfs, "/sys"), .tracefs = -1};
    pmus_load(&catalog->pmus, sysfs);
}

void catalog_close(struct catalog *catalog)
{
    pmus_free(&catalog->pmus);
    pool_free(&catalog->parts);
    cleanup_descriptor(&catalog->tracefs);
    ARRAY_EACH(probe, catalog->probes)
        close(probe->remover);
    ARRAY_FREE(catalog->probes);
    notes_free(&catalog->notes);
}

int catalog_tracefs(struct catalog *catalog)
{
    if (!catalog->tracefs_tried) {
        catalog->tracefs_tried = true;
        catalog->tracefs = tracepoint_open_directory();
        catalog->tracefs_errno = errno;
    }
    return catalog->tracefs;
}

void catalog_each(struct catalog *catalog, event_visitor *visit, void *context)
{
    generic_each(visit, context);
    pmus_each_event(&catalog->pmus, visit, context);
    preset_each(visit, context);
    native_each(visit, context);
    tracepoint_each(catalog_tracefs(catalog), "*", "*", visit, context);
}

const char *catalog_kind_name(enum event_kind kind)
{
    static const char *const names[] = {
        [KIND_HARDWARE] = "hardware",     [KIND_SOFTWARE] = "software",
        [KIND_CACHE] = "cache",           [KIND_PMU] = "pmu",
        [KIND_PRESET] = "preset",         [KIND_NATIVE] = "native",
        [KIND_TRACEPOINT] = "tracepoint",
    };
    return names[kind];
}

bool catalog_finds_lacking(const struct catalog *catalog, const struct event *event)
{
    bool tried = catalog->is_ours && event_is_hardware(event);
    int code = tried ? event_try_alone(event, false) : 0;
    return code == ENOENT || code == EOPNOTSUPP || code == EINVAL;
}

enum { SUGGESTIONS = 3 };

struct nearest {
    const char *wanted;
    size_t count;
    struct suggestion {
        size_t distance;
        char name[EVENT_NAME_SIZE];
    } best[SUGGESTIONS + 1];
};

static void consider_name(struct nearest *nearest, const char *name)
{
    size_t length = strlen(nearest->wanted);
    size_t limit = 1 + length / 4;
    size_t distance = text_distance(nearest->wanted, name);
    if (distance > limit && length >= 3 && strcasestr(name, nearest->wanted))
        distance = limit + strlen(name) - length;
    else if (distance > limit)
        return;
    for (size_t i = 0; i < nearest->count; i++)
        if (text_equal(nearest->best[i].name, name))
            return;
    size_t place = nearest->count;
    for (; place && nearest->best[place - 1].distance > distance; place--)
        nearest->best[place] = nearest->best[place - 1];
    nearest->best[place].distance = distance;
    text_copy(nearest->best[place].name, EVENT_NAME_SIZE, name);
    nearest->count = MIN(nearest->count + 1, SUGGESTIONS);
}

static void consider_entry(void *nearest, const struct event_entry *entry)
{
    consider_name(nearest, entry->name);
    if (entry->alias)
        consider_name(nearest, entry->alias);
    if (entry->kind == KIND_PMU) { /* "pmu/name/" also goes by its name alone */
        char name[EVENT_NAME_SIZE];
        const char *start = strchr(entry->name, '/') + 1;
        text_copy_span(name, sizeof name, start, strcspn(start, "/"));
        consider_name(nearest, name);
    }
}

void catalog_suggest(struct catalog *catalog, const char *name, char *text, size_t size)
{
    struct nearest nearest = {.wanted = name};
    if (text_starts_with(name, "PAPI_")) /* programs ask for every preset, known to us or not */
        preset_each(consider_entry, &nearest);
    else
        catalog_each(catalog, consider_entry, &nearest);
    text[0] = '\0';
    for (size_t i = 0; i < nearest.count; i++)
        text_append(text, size, "%s%s", i ? ", " : "", nearest.best[i].name);
}
