#include "cli/history_options.h"

#include <errno.h>

#include "history/files.h"
#include "perf/rights.h"
#include "session/history/stores.h"

static OPTION_SETTER(add_store)
{
    ARRAY_PUSH(options->stores, value);
    return *value || option_bad_value(row, value, "a folder", error);
}

/* Steps begin at whole seconds, so that changes nothing but what is said of the time. */
static OPTION_SETTER(add_time)
{
    struct times_of_day *times = &OPTION_FIELD(struct times_of_day);
    uint64_t time_ns;
    if (times->count == COUNT_OF(times->ns))
        return fail_usage(error, "--%s is given too often", row->name);
    if (!calendar_read_time(value, clock_read_ns(CLOCK_REALTIME), &time_ns))
        return option_bad_value(row, value, CALENDAR_EXAMPLES, error);
    times->ns[times->count++] = time_range_around(time_ns + NS_PER_S - 1, NS_PER_S).begin_ns;
    return true;
}

/* clang-format off */
const struct option_group history_options = {"History", (const struct option_row[]){
    {0, "store", "FOLDER...", add_store, 0, "the stores, which add up (" DEFAULT_STORE ")"},
    {0, "since", "TIME", add_time, offsetof(struct input_options, since),
        "as journalctl takes it: 03:00, 'yesterday 03:00', -2h, a date"},
    {0, "until", "TIME", add_time, offsetof(struct input_options, until), "likewise"},
    {0}}};

const struct option_group store_options = {NULL, (const struct option_row[]){
    {0, "store", "FOLDER", add_store, 0, "the store of history (" DEFAULT_STORE ")"},
    {0}}};
/* clang-format on */

struct store_paths history_store_paths(const struct options *options)
{
    struct store_paths paths = {0};
    ARRAY_APPEND(paths.list, options->stores.items, options->stores.count);
    for (char **word = options->arguments; word && *word; word++)
        ARRAY_PUSH(paths.list, *word);
    if (!paths.list.count)
        ARRAY_PUSH(paths.list, DEFAULT_STORE);
    return paths;
}

void store_paths_free(struct store_paths *paths)
{
    ARRAY_FREE(paths->list);
}

struct session *history_open_session(const struct input_options *options,
                                     enum reading_purpose purpose, struct error *error)
{
    CLEANUP(store_paths_free) struct store_paths paths = history_store_paths(&options->common);
    if (options->times.count) {
        error_set(error, true, 0, "--time is for recordings; history takes --since and --until");
        return NULL;
    }
    rights_raise_limits();
    struct session *session = inputs_create_session(options, purpose, error);
    if (session && session_open_stores(session, paths.list.items, paths.list.count, error))
        return session;
    session_close(session);
    return NULL;
}

bool history_choose_time(const struct input_options *options, size_t index,
                         const struct session *session, struct time_range *time,
                         struct error *error)
{
    struct time_range all = {session->profile.begin_ns, session->profile.end_ns};
    struct time_range asked = {index < options->since.count ? options->since.ns[index] : 0,
                               index < options->until.count ? options->until.ns[index]
                                                            : UINT64_MAX};
    if (asked.begin_ns >= asked.end_ns)
        return fail_usage(error, "--since %s is not before --until %s",
                          calendar_plain(asked.begin_ns).text, calendar_plain(asked.end_ns).text);
    *time = time_range_overlap(asked, all);
    if (time_range_length_ns(*time))
        return true;
    bool is_later = asked.begin_ns >= all.end_ns;
    error_set(error, false, ENODATA, "there is no history %s %s", is_later ? "since" : "before",
              calendar_plain(is_later ? asked.begin_ns : asked.end_ns).text);
    return fail_fix(error, "it reaches from %s to %s", calendar_plain(all.begin_ns).text,
                    calendar_plain(all.end_ns).text);
}
