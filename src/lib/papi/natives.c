/* The native events in PAPI's order: each event, and then its unit masks. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "lib/papi/shared.h"

static struct papi_native *natives; /* fixed once it is made */
static size_t count, last_event;

static bool is_listed(const char *name, size_t length)
{
    for (size_t i = 0; i < count; i++)
        if (strncmp(natives[i].name, name, length) == 0 && !natives[i].name[length])
            return true;
    return false;
}

/* Each name once, or an enumeration would go in a circle: Intel's architectural events come twice.
 */
static bool append(const char *name, size_t name_length, const char *description,
                   size_t description_length, bool is_mask)
{
    if (is_listed(name, name_length))
        return false;
    struct papi_native *more = realloc(natives, (count + 1) * sizeof *natives);
    if (!more)
        return false;
    natives = more;
    struct papi_native native = {strndup(name, name_length),
                                 strndup(description, description_length), is_mask};
    if (!native.name || !native.description) {
        free(native.name);
        free(native.description);
        return false;
    }
    last_event = is_mask ? last_event : count;
    natives[count++] = native;
    return true;
}

/* A unit mask comes as EVENT:MASK, described as "the event's text: its own". */
static void take(const char *name, const char *description, void *context)
{
    const char *colon = strrchr(name, ':');
    bool is_mask = colon && colon > name && colon[-1] != ':';
    (void)context;
    if (is_mask) {
        size_t length = (size_t)(colon - name);
        const char *end = strstr(description, ": ");
        bool has_event = count && strncmp(natives[last_event].name, name, length) == 0 &&
                         !natives[last_event].name[length];
        if (!has_event && !append(name, length, description,
                                  end ? (size_t)(end - description) : strlen(description), false))
            return;
    }
    append(name, strlen(name), description, strlen(description), is_mask);
}

static void make_list(void)
{
    pmutop_each_event(take, NULL);
}

const struct papi_native *papi_native_at(size_t index)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_list);
    return index < count ? &natives[index] : NULL;
}

size_t papi_native_index(const char *name)
{
    const struct papi_native *native;
    for (size_t i = 0; (native = papi_native_at(i)); i++)
        if (strcmp(native->name, name) == 0)
            return i;
    return SIZE_MAX;
}
