#include "session/history/stores.h"

#include <errno.h>

#include "chunk/into_profile.h"
#include "history/plan.h"
#include "session/intake.h"

#define FOLLOWING_NS (5 * NS_PER_S)

enum { PAUSE_PER_READING = 20, MOST_TRIES = 64 };
/* By the share for names, this gives as many rows as fit the other shares and are read in a moment.
 */
enum { BUDGET_PER_ROW = 48 };

struct open_store {
    struct history history;
    struct run_intake intake;
};

struct time_list {
    ARRAY(struct time_range) ranges;
};

struct stores {
    ARRAY(struct open_store) list;
    struct time_range hull;
    uint64_t reading_rows; /* of their files, that one time may take */
    struct wanted_time wanted;
    bool is_current, has_all; /* the profile: of that time, and of every sample of the stores */
    uint64_t due_ns, pause_ns;
    /* Of the last reading. */
    struct time_list covered;
    int coarsest;
    struct time_range cut_step; /* the hull of those that the time cuts; or zeroed */
};

static struct time_range hull_of(const struct stores *stores)
{
    struct time_range hull = {0};
    ARRAY_EACH(store, stores->list) {
        if (history_hull(&store->history).end_ns)
            hull = time_range_hull(hull, history_hull(&store->history));
    }
    return hull;
}

struct file_reading {
    struct session *session;
    struct open_store *store;
    const struct history_piece *pieces; /* of one file */
    size_t count;
};

static bool take_events(const struct file_reading *reading, const struct chunk_head *head,
                        struct error *error)
{
    struct profile *profile = &reading->session->profile;
    bool claimed[MAX_EVENTS + 1] = {false};
    reading->store->intake.events.count = 0;
    ARRAY_EACH(saved, head->events) {
        struct profile_event event = *saved;
        event.lost = event.overflow = event.throttled = 0;
        event.branch_event = 0;
        uint32_t id = intake_add_event(profile, &event, claimed);
        if (id == NO_ID)
            return fail(error, E2BIG, "the stores have more than %d events", MAX_EVENTS);
        ARRAY_PUSH(reading->store->intake.events, (uint16_t)id);
    }
    if (head->stacks != STACKS_OFF)
        reading->session->stacks = head->stacks;
    return true;
}

static bool take_newest(void *context, const struct chunk_head *head, const struct chunk *chunk,
                        struct error *error)
{
    (void)chunk;
    const struct file_reading *reading = context;
    char label[sizeof head->target];
    text_format(label, sizeof label, "%s: %s", head->origin.host, head->target);
    notes_add_new(&reading->session->notes, &head->notes);
    intake_finish(reading->session, label, &head->origin, 0);
    return take_events(reading, head, error);
}

/* The steps that it has are one stretch, which may reach beyond the piece. */
static void note_taken(const struct file_reading *reading, const struct chunk_head *head,
                       const struct chunk *chunk, struct time_range piece)
{
    struct session *session = reading->session;
    struct time_range taken = {0};
    size_t loser = 0;
    for (size_t i = 0; i < head->events.count; i++)
        loser = head->events.items[i].lost > head->events.items[loser].lost ? i : loser;
    CHUNK_EACH(chunk_step, step, chunk, CHUNK_STEPS) {
        struct time_range own = {step->begin_ns, step->begin_ns + step->length_ns};
        uint64_t shared_ns = time_range_length_ns(time_range_overlap(own, piece));
        if (shared_ns && shared_ns < step->length_ns)
            session->stores->cut_step = time_range_hull(session->stores->cut_step, own);
        if (!time_range_has(piece, step->begin_ns))
            continue;
        taken = time_range_hull(taken, own);
        session->profile.events.items[reading->store->intake.events.items[loser]].lost +=
            step->lost;
    }
    if (taken.end_ns)
        ARRAY_PUSH(session->stores->covered.ranges, taken);
}

static bool take_chunk(void *context, const struct chunk_head *head, const struct chunk *chunk,
                       struct error *error)
{
    const struct file_reading *reading = context;
    struct stores *stores = reading->session->stores;
    struct run_intake *intake = &reading->store->intake;
    int level = reading->pieces->file.level;
    if (!take_events(reading, head, error))
        return false;
    /* Each host's summaries have peaks of their own, which would cut the others' steps short. */
    intake->widened_ns = stores->list.count > 1 ? history_levels[level].step_ns : 0;
    stores->coarsest = MAX(stores->coarsest, level);
    for (size_t i = 0; i < reading->count; i++) {
        intake->times = (struct time_spec){.count = 1, .ranges = {reading->pieces[i].time}};
        profile_add_chunk(intake, chunk);
        note_taken(reading, head, chunk, reading->pieces[i].time);
    }
    return true;
}

static bool read_newest(struct session *session, struct open_store *store, struct error *error)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        struct time_range hull = history_hull(&store->history);
        const struct history_file *newest = NULL;
        for (int level = 0; hull.end_ns && !newest && level < HISTORY_LEVELS; level++)
            newest = history_file_in(&store->history, level,
                                     (struct time_range){hull.end_ns - 1, hull.end_ns}, NULL);
        if (!newest)
            break;
        enum history_reading result =
            history_read(&store->history, *newest, take_newest,
                         &(struct file_reading){session, .store = store}, error);
        if (result != HISTORY_CHANGED)
            return result == HISTORY_READ;
    }
    error_set(error, false, ENODATA, "the store %s has no history%s", store->history.path,
              store->history.damaged.list.count ? " that is not damaged" : "");
    return fail_fix(error, "`pmutop daemon` writes it, from some seconds after its start");
}

static bool is_open(const struct stores *stores, const struct history *history)
{
    ARRAY_EACH(store, stores->list) {
        if (&store->history != history && history_is_same(&store->history, history))
            return true;
    }
    return false;
}

static void use_seconds(struct timeline *timeline)
{
    timeline_choose_step(timeline, 0);
    timeline_lengthen_step(timeline, NS_PER_S);
}

bool session_open_stores(struct session *session, const char *const *paths, size_t count,
                         struct error *error)
{
    struct stores *stores = session->stores = memory_zeroed(1, sizeof *stores);
    struct profile *profile = &session->profile;
    session->source = &history_source;
    stores->reading_rows = session->names.sources.budget.name_bytes / BUDGET_PER_ROW;
    if (session->needs_cpus || session->details.running || session->needs_addresses ||
        session->needs_branches)
        return fail_usage(error, "history has no CPUs, latencies, data or branches to choose by");
    session->details.cpu = false;
    for (size_t i = 0; i < count; i++) {
        ARRAY_PUSH(stores->list,
                   (struct open_store){.intake = {profile, &session->modules,
                                                  .details = session->details, .by_function = true,
                                                  .takes_hits = session->needs_offsets}});
        struct open_store *store = &ARRAY_LAST(stores->list);
        if (!history_open(&store->history, paths[i], error))
            return false;
        if (is_open(stores, &store->history))
            return fail_usage(error, "the store %s is named twice", paths[i]);
        if (!read_newest(session, store, error))
            return false;
    }
    use_seconds(&profile->timeline);
    stores->hull = hull_of(stores);
    stores->due_ns = clock_now_ns() + FOLLOWING_NS;
    profile->begin_ns = stores->hull.begin_ns;
    profile->end_ns = stores->hull.end_ns;
    return true;
}

struct session *session_open_history_of(const struct session *live, const char *path,
                                        struct error *error)
{
    struct symbol_sources sources = live->names.sources;
    sources.recorded = true;
    /* The shares of the views that cannot be opened meanwhile. */
    sources.budget =
        budget_for_recordings(2 * (sources.budget.wait_bytes + sources.budget.call_bytes +
                                   sources.budget.heap_bytes + sources.budget.counting_bytes));
    struct session *session = session_create(&sources, error);
    if (session)
        session->profile.timeline.budget_bytes = sources.budget.timeline_bytes;
    if (session && session_open_stores(session, &path, 1, error))
        return session;
    session_close(session);
    return NULL;
}

static uint64_t rows_for(const struct stores *stores, struct time_range time, int level)
{
    CLEANUP(history_plan_free) struct history_plan plan = {0};
    ARRAY_EACH(store, stores->list)
        history_plan_add(&plan, &store->history, time, level);
    return history_plan_rows(&plan);
}

/* A time, and the finest level that it is worth reading from. */
struct zone {
    struct time_range time;
    int level;
};

static struct zone zone_of(const struct session *session, struct time_range time, uint64_t rows)
{
    uint64_t quantum_ns = session->details.quantum_ns;
    struct zone zone = {time, 0};
    while (!session->needs_offsets && zone.level + 1 < HISTORY_LEVELS &&
           (!quantum_ns || quantum_ns % history_levels[zone.level + 1].step_ns == 0) &&
           rows_for(session->stores, time, zone.level) > rows)
        zone.level++;
    return zone;
}

/* Where zones overlap, the finest holds. */
static void plan_zones(struct history_plan *plan, const struct history *history,
                       const struct zone *zones, size_t count)
{
    for (uint64_t begin_ns = 0, end_ns; begin_ns < UINT64_MAX; begin_ns = end_ns) {
        int level = HISTORY_LEVELS;
        end_ns = UINT64_MAX;
        for (const struct zone *zone = zones; zone < zones + count; zone++) {
            bool is_ahead = zone->time.begin_ns > begin_ns;
            if (zone->time.end_ns <= begin_ns)
                continue;
            end_ns = MIN(end_ns, is_ahead ? zone->time.begin_ns : zone->time.end_ns);
            level = is_ahead ? level : MIN(level, zone->level);
        }
        if (level < HISTORY_LEVELS)
            history_plan_add(plan, history, (struct time_range){begin_ns, end_ns}, level);
    }
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct time_range *)left)->begin_ns,
                   ((const struct time_range *)right)->begin_ns);
}

static int by_level_and_time(const void *left, const void *right)
{
    const struct history_piece *one = left;
    const struct history_piece *other = right;
    return one->file.level != other->file.level ? COMPARE(one->file.level, other->file.level)
                                                : by_time(&one->time, &other->time);
}

static enum history_reading read_level(struct session *session, struct open_store *store,
                                       const struct history_plan *plan, int level,
                                       struct error *error)
{
    const struct history_piece *pieces = plan->pieces.items;
    for (size_t first = 0, end = 1; first < plan->pieces.count; first = end++) {
        struct history_file file = pieces[first].file;
        if (file.level != level)
            continue;
        while (end < plan->pieces.count && pieces[end].file.level == level &&
               pieces[end].file.time.begin_ns == file.time.begin_ns)
            end++;
        enum history_reading result = history_read(
            &store->history, file, take_chunk,
            &(struct file_reading){session, store, pieces + first, end - first}, error);
        if (result != HISTORY_READ)
            return result;
    }
    return HISTORY_READ;
}

/* Long steps come first, so that another host's short ones fall into them. */
static enum history_reading read_zones(struct session *session, const struct zone *zones,
                                       size_t count, struct error *error)
{
    struct stores *stores = session->stores;
    AUTO_FREE struct history_plan *plans = memory_zeroed(stores->list.count, sizeof *plans);
    enum history_reading result = HISTORY_READ;
    profile_empty(&session->profile);
    use_seconds(&session->profile.timeline);
    stores->covered.ranges.count = 0;
    stores->coarsest = 0;
    stores->cut_step = (struct time_range){0};
    for (size_t i = 0; i < stores->list.count; i++) {
        plan_zones(&plans[i], &stores->list.items[i].history, zones, count);
        ARRAY_SORT(plans[i].pieces, by_level_and_time);
    }
    for (int level = HISTORY_LEVELS; level-- > 0;)
        for (size_t i = 0; result == HISTORY_READ && i < stores->list.count; i++)
            result = read_level(session, &stores->list.items[i], &plans[i], level, error);
    for (size_t i = 0; i < stores->list.count; i++)
        history_plan_free(&plans[i]);
    return result;
}

static void note_damage(struct session *session)
{
    ARRAY_EACH(store, session->stores->list) {
        const struct history_files *damaged = &store->history.damaged;
        if (damaged->list.count)
            notes_set(&session->notes, store->history.path,
                      "%zu damaged file%s of %s left out, the first for %s from %s",
                      damaged->list.count, damaged->list.count > 1 ? "s" : "", store->history.path,
                      text_duration(time_range_length_ns(damaged->list.items->time)).text,
                      calendar_plain(damaged->list.items->time.begin_ns).text);
    }
}

/* The daemon may replace files meanwhile. */
static bool read_steadily(struct session *session, const struct zone *zones, size_t count,
                          struct error *error)
{
    enum history_reading result = HISTORY_CHANGED;
    for (size_t tries = 0, damaged = 0; result == HISTORY_CHANGED && tries < MOST_TRIES + damaged;
         tries++) {
        result = read_zones(session, zones, count, error);
        damaged = 0;
        ARRAY_EACH(store, session->stores->list)
            damaged += store->history.damaged.list.count;
    }
    note_damage(session);
    ARRAY_SORT(session->stores->covered.ranges, by_time);
    return result == HISTORY_CHANGED
               ? fail(error, EAGAIN, "the store changes faster than it is read")
               : result == HISTORY_READ;
}

static void settle_time(struct session *session, struct time_range time)
{
    struct profile *profile = &session->profile;
    uint64_t done_ns = profile->begin_ns = time.begin_ns;
    profile->end_ns = time.end_ns;
    profile->gaps.count = 0;
    ARRAY_EACH(range, session->stores->covered.ranges) {
        if (range->begin_ns > done_ns)
            ARRAY_PUSH(profile->gaps, (struct time_range){done_ns, range->begin_ns});
        done_ns = MAX(done_ns, range->end_ns);
    }
    if (done_ns < time.end_ns)
        ARRAY_PUSH(profile->gaps, (struct time_range){done_ns, time.end_ns});
}

bool session_read_time(struct session *session, struct wanted_time wanted, struct error *error)
{
    struct stores *stores = session->stores;
    if (!stores || (stores->is_current &&
                    (stores->has_all || memcmp(&wanted, &stores->wanted, sizeof wanted) == 0)))
        return true;
    uint64_t began_ns = clock_now_ns();
    uint64_t rows = stores->reading_rows;
    struct zone zones[4] = {zone_of(session, stores->hull, rows)};
    stores->has_all = !zones->level;
    if (!stores->has_all && wanted.shown.end_ns) {
        zones[0] = zone_of(session, wanted.shown, rows);
        zones[2] = zone_of(session, wanted.around, rows / 2);
        /* For a long step that begins before the plot does. */
        zones[3] = (struct zone){{time_range_around(wanted.around.begin_ns, NS_PER_HOUR).begin_ns,
                                  wanted.around.begin_ns},
                                 HISTORY_LEVELS - 1};
    }
    if (!stores->has_all)
        zones[1] = zone_of(session, wanted.compared, rows / 2);
    bool is_read = read_steadily(session, zones, COUNT_OF(zones), error);
    settle_time(session, stores->hull);
    stores->wanted = wanted;
    stores->is_current = true;
    stores->pause_ns = PAUSE_PER_READING * (clock_now_ns() - began_ns);
    return is_read;
}

static void note_limits(struct session *session, struct time_range asked)
{
    const struct profile *profile = &session->profile;
    const struct stores *stores = session->stores;
    uint64_t step_ns = history_levels[stores->coarsest].step_ns;
    struct time_range read = {profile->begin_ns, profile->end_ns};
    uint64_t read_ns = time_range_length_ns(read) - profile_missing_ns(profile, read);
    bool has_overflow = false;
    ARRAY_EACH(location, profile->store.locations)
        has_overflow |= !location->key.module && location->key.offset == MARK_OVERFLOW;
    if (stores->cut_step.end_ns)
        notes_set(&session->notes, "steps",
                  "this time is kept only in steps of up to %s, and those that begin in it are "
                  "shown; for "
                  "all of it, ask for %s to %s",
                  text_duration(step_ns).text,
                  calendar_plain(MIN(asked.begin_ns, stores->cut_step.begin_ns)).text,
                  calendar_plain(MAX(asked.end_ns, stores->cut_step.end_ns)).text);
    else if (read_ns < time_range_length_ns(asked))
        notes_set(&session->notes, "gaps",
                  "nothing was sampled for %s of this time, which the duration and the rates leave "
                  "out",
                  text_duration(time_range_length_ns(asked) - read_ns).text);
    if (session->needs_offsets && stores->coarsest)
        notes_set(&session->notes, "summary",
                  "some of this time is kept only as a summary, which has no addresses");
    else if (has_overflow && stores->coarsest)
        notes_set(
            &session->notes, "summary",
            "this is from a summary, where rare functions are [overflow]; a shorter time or a "
            "larger --max-memory reads more, if the store still has it");
}

bool session_read_only(struct session *session, struct time_range time, struct error *error)
{
    struct stores *stores = session->stores;
    struct zone zone = zone_of(session, time, stores->reading_rows);
    struct time_range read = {0};
    if (!read_steadily(session, &zone, 1, error))
        return false;
    ARRAY_EACH(range, stores->covered.ranges)
        read = time_range_hull(read, *range);
    settle_time(session, read.end_ns ? read : (struct time_range){time.begin_ns, time.begin_ns});
    session->origin.date = (time_t)(session->profile.begin_ns / NS_PER_S);
    note_limits(session, time);
    stores->due_ns = 0;
    return true;
}

uint64_t stores_due_ns(const struct stores *stores)
{
    return stores ? stores->due_ns : 0;
}

bool stores_follow(struct session *session)
{
    struct stores *stores = session->stores;
    if (!stores_due_ns(stores) || clock_now_ns() < stores->due_ns)
        return false;
    bool has_grown = false;
    ARRAY_EACH(store, stores->list) {
        uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
        uint64_t end_ns = history_end_before(&store->history, now_ns);
        history_scan(&store->history);
        has_grown |= history_end_before(&store->history, now_ns) > end_ns;
    }
    struct time_range hull = hull_of(stores);
    has_grown |= hull.end_ns > stores->hull.end_ns;
    stores->due_ns = clock_now_ns() + MAX(FOLLOWING_NS, stores->pause_ns);
    stores->hull = has_grown ? hull : stores->hull;
    stores->is_current &= !has_grown;
    return has_grown;
}

void stores_close(struct stores *stores)
{
    if (!stores)
        return;
    ARRAY_EACH(store, stores->list) {
        history_close(&store->history);
        run_intake_free(&store->intake);
    }
    ARRAY_FREE(stores->list);
    ARRAY_FREE(stores->covered.ranges);
    free(stores);
}
