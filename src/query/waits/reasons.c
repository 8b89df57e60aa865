#include "query/waits/reasons.h"

#include "base/text.h"
#include "query/waits/own_code.h"
#include "query/waits/paths.h"
#include "runtime/runtime.h"

/* To start a thread, a library takes fewer frames than this. To hand out work, it takes more. */
enum { DISPATCHER_FRAMES = 4, MOST_TELLING_FRAMES = 32 };

/* How much one waker has to do with one path. */
struct waker_share {
    struct {
        uint32_t path, is_name;
        uint64_t waker; /* a function, or a text as its label has it */
    } key;
    uint64_t weight;
};

struct analysis {
    struct wait_paths paths;
    struct user_frames frames;
    uint32_t *path_of_labels;  /* plus one */
    uint32_t *waker_of_stacks; /* plus two; 0 until it is asked for */
    TABLE(struct waker_share) wakers;
};

static uint32_t path_of(struct analysis *analysis, const struct site *site)
{
    const struct store *store = &analysis->paths.profile->store;
    struct labels labels = store_labels(store, site->key.labels);
    uint64_t kind = labels_get(labels, LABEL_WAIT_KIND);
    struct wait_path_key key = {(uint32_t)labels_get(labels, LABEL_OWN_PLACE),
                                (uint32_t)labels_get(labels, LABEL_OWN_CALLERS), site->key.event,
                                (uint8_t)(kind < WAIT_KIND_COUNT ? kind : WAIT_OTHER),
                                labels_get(labels, LABEL_WAIT_ENDING) == SEEN_PARKED};
    uint32_t id = TABLE_FIND(analysis->paths.list, &key);
    if (id != NO_ID)
        return id;
    id = TABLE_ADD(analysis->paths.list, &key);
    analysis->paths.list.items[id] = (struct wait_path){key, (uint32_t)(site - store->sites.items),
                                                        .waker = NO_ID, .waker_name = ""};
    return id;
}

static uint32_t waker_of(struct analysis *analysis, uint32_t labels)
{
    struct profile *profile = analysis->paths.profile;
    uint64_t stack = store_label(&profile->store, labels, LABEL_WAKER_STACK);
    if (!analysis->waker_of_stacks[stack]) {
        user_frames_read(&analysis->frames, profile, NULL,
                         store_stack(&profile->store, (uint32_t)stack - 1));
        analysis->waker_of_stacks[stack] =
            user_frames_own_function(&analysis->frames, profile->names) + 2;
    }
    return analysis->waker_of_stacks[stack] - 2;
}

static void weigh_waker(struct analysis *analysis, struct waker_share share)
{
    uint32_t id = TABLE_INTERN(analysis->wakers, &share.key);
    analysis->wakers.items[id].weight += share.weight;
}

static void gather_site(struct analysis *analysis, const struct site *site)
{
    const struct store *store = &analysis->paths.profile->store;
    uint32_t path = path_of(analysis, site);
    struct thread_path wanted = {.key = {store->tasks.items[site->key.task].key.tid, path}};
    analysis->paths.list.items[path].threads +=
        TABLE_FIND(analysis->paths.of_threads, &wanted.key) == NO_ID;
    amount_add(&analysis->paths.list.items[path].amount, site->total);
    uint32_t id = TABLE_INTERN(analysis->paths.of_threads, &wanted.key);
    analysis->paths.of_threads.items[id].pid = store->tasks.items[site->key.task].key.pid;
    analysis->paths.of_threads.items[id].period += site->total.period;
    analysis->path_of_labels[site->key.labels] = path + 1;
    if (store_label(store, site->key.labels, LABEL_WAIT_ENDING) != ENDED_BY_THREAD)
        return;
    weigh_waker(analysis, (struct waker_share){{path, false, waker_of(analysis, site->key.labels)},
                                               site->total.samples});
    weigh_waker(analysis, (struct waker_share){
                              {path, true, store_label(store, site->key.labels, LABEL_WAKER_NAME)},
                              site->total.period});
}

static void choose_wakers(struct analysis *analysis)
{
    const struct store *store = &analysis->paths.profile->store;
    AUTO_FREE uint64_t *most = memory_zeroed(2 * analysis->paths.list.count, sizeof *most);
    ARRAY_EACH(share, analysis->wakers) {
        struct wait_path *path = &analysis->paths.list.items[share->key.path];
        uint64_t *best = &most[2 * share->key.path + share->key.is_name];
        if (share->weight <= *best)
            continue;
        *best = share->weight;
        if (!share->key.is_name)
            path->waker = (uint32_t)share->key.waker;
        else if (share->key.waker)
            path->waker_name = pool_string(&store->texts, (uint32_t)share->key.waker - 1);
    }
}

static bool is_interpreted(const struct names *names, const struct user_frame *frame)
{
    return names->functions.items[frame->function].module->identity.kind == MODULE_FUNCTION;
}

/* The kernel can take a condition for a mutex, and knows nothing of runtimes. */
static enum wait_kind refine_kind(const struct user_frames *frames, struct names *names,
                                  const struct wait_path *path)
{
    const char *symbols[MOST_TELLING_FRAMES];
    struct runtime_wait wait = {path->key.kind, symbols, .is_in_libraries = true,
                                .waker = path->waker_name, .has_ended = path->amount.samples > 0};
    const struct runtime *runtime = NULL;
    bool is_mutex = false;
    if (path->key.is_sampled || (wait.kind != WAIT_LOCK && wait.kind != WAIT_CONDITION))
        return wait.kind;
    while (wait.count < MIN(frames->list.count, MOST_TELLING_FRAMES)) {
        const struct user_frame *frame = &frames->list.items[wait.count];
        const char *symbol = symbols[wait.count++] = names_symbol(names, frame->function);
        if (!runtime && is_interpreted(names, frame)) {
            runtime = runtime_of_function(names->functions.items[frame->function].module, symbol);
            wait.has_line = frame->location->key.offset != 0;
        }
        if (runtime && frame->ownership != OF_LIBRARY)
            break;
        if (runtime)
            continue;
        wait.native_count++;
        wait.is_in_libraries &= frame->ownership == OF_LIBRARY;
        is_mutex |= strstr(symbol, "lll_lock") != NULL;
        if (strstr(symbol, "pthread_cond_"))
            wait.kind = strstr(symbol, "wait") && !is_mutex ? WAIT_CONDITION : WAIT_LOCK;
    }
    return runtime && runtime->wait_kind ? runtime->wait_kind(&wait) : wait.kind;
}

static bool is_called_back(const struct user_frames *frames, struct names *names, size_t own)
{
    size_t run = 0;
    for (size_t i = own; i < frames->list.count && run < DISPATCHER_FRAMES; i++) {
        const struct user_frame *frame = &frames->list.items[i];
        const struct module *module = names->functions.items[frame->function].module;
        if (frame->ownership >= frames->best)
            run = 0;
        else
            run += is_interpreted(names, frame) ||
                   runtime_owns(module, names_symbol(names, frame->function));
    }
    return run == DISPATCHER_FRAMES;
}

static void describe_path(struct analysis *analysis, struct wait_path *path)
{
    struct profile *profile = analysis->paths.profile;
    struct names *names = profile->names;
    struct user_frames *frames = &analysis->frames;
    struct stack place = store_stack(&profile->store, path->key.place - 1);
    struct stack callers = profile_stack(profile, &profile->store.sites.items[path->first_site],
                                         path->key.callers - 1);
    user_frames_read(frames, profile,
                     place.count ? &profile->store.locations.items[place.locations[0]] : NULL,
                     callers);
    path->is_cut = stack_is_cut(&profile->store, callers) || !frames->list.count;
    path->kind = refine_kind(frames, names, path);
    path->own[path->own_count++] = user_frames_own_function(frames, names);
    ARRAY_EACH(frame, frames->list)
        path->depth += frame->ownership > OF_LIBRARY;
    size_t own = user_frames_next_own(frames, names, 0);
    if (frames->best == OF_LIBRARY || own == frames->list.count)
        return;
    path->is_interpreted = is_interpreted(names, &frames->list.items[own]);
    const struct runtime *runtime =
        runtime_of_function(names->functions.items[path->own[0]].module, "");
    path->blocks_loop = runtime && runtime->runs_in_event_loop;
    path->is_called_back = is_called_back(frames, names, own);
    while (path->own_count < MOST_OWN_FUNCTIONS &&
           (own = user_frames_next_own(frames, names, own + 1)) < frames->list.count) {
        uint32_t function = frames->list.items[own].function;
        if (names->functions.items[function].can_be_root || !names->functions.items[function].named)
            break;
        if (function != path->own[path->own_count - 1])
            path->own[path->own_count++] = function;
    }
}

/* A waiter that passes a wake-up on, from the function in which it waited, hands over nothing. */
static void weigh_peers(struct analysis *analysis, const struct site *site)
{
    struct labels labels = store_labels(&analysis->paths.profile->store, site->key.labels);
    if (labels_get(labels, LABEL_WAIT_ENDING) != ENDED_BY_THREAD)
        return;
    struct thread_path peer = {
        .key = {(int32_t)labels_get(labels, LABEL_WAKER_TID), path_of(analysis, site)}};
    struct wait_path *path = &analysis->paths.list.items[peer.key.path];
    path->woken_ns += site->total.period;
    if (TABLE_FIND(analysis->paths.of_threads, &peer.key) != NO_ID &&
        waker_of(analysis, site->key.labels) != path->own[0])
        path->by_peers_ns += site->total.period;
}

/* Most waits for an interpreter's lock end by a timeout, so some paths never learn its holder. */
static uint32_t usual_holder(const struct analysis *analysis)
{
    const struct waker_share *best = NULL;
    ARRAY_EACH(share, analysis->wakers) {
        if (analysis->paths.list.items[share->key.path].kind == WAIT_GIL && !share->key.is_name &&
            (!best || share->weight > best->weight))
            best = share;
    }
    return best ? (uint32_t)best->key.waker : NO_ID;
}

static void keep_reasons(struct analysis *analysis, size_t count)
{
    struct wait_reasons *reasons = &analysis->paths.profile->wait_reasons;
    size_t known = reasons->by_labels.count;
    uint32_t holder = usual_holder(analysis);
    bool has_changed = false;
    ARRAY_EXTEND(reasons->by_labels, count);
    for (uint32_t labels = 0; labels < count; labels++) {
        struct wait_reason reason = {NO_ID, NO_ID, NO_ID, WAIT_NONE, false};
        uint32_t id = analysis->path_of_labels[labels];
        const struct wait_path *path = id ? &analysis->paths.list.items[id - 1] : NULL;
        if (path)
            reason = (struct wait_reason){path->own[path->level], path->own[0],
                                          waker_of(analysis, labels), (uint8_t)path->kind,
                                          path->is_idle};
        if (path && path->kind == WAIT_GIL)
            reason.site = path->waker != NO_ID ? path->waker : holder;
        has_changed |= labels < known && reason.is_idle != reasons->by_labels.items[labels].is_idle;
        reasons->by_labels.items[labels] = reason;
    }
    reasons->edition += has_changed;
}

static bool is_of_waits(const struct profile *profile, const struct site *site)
{
    return profile->events.items[site->key.event].role == ROLE_WAITING;
}

static void judge(struct profile *profile)
{
    const struct store *store = &profile->store;
    size_t count = store->labels.entries.count + 1;
    AUTO_FREE uint32_t *path_of_labels = memory_zeroed(count, sizeof *path_of_labels);
    AUTO_FREE uint32_t *wakers = memory_zeroed(store->stacks.entries.count + 1, sizeof *wakers);
    struct analysis analysis = {
        .paths.profile = profile, .path_of_labels = path_of_labels, .waker_of_stacks = wakers};
    ARRAY_EACH(site, store->sites) {
        if (is_of_waits(profile, site))
            gather_site(&analysis, site);
    }
    choose_wakers(&analysis);
    ARRAY_EACH(path, analysis.paths.list)
        describe_path(&analysis, path);
    ARRAY_EACH(site, store->sites) {
        if (is_of_waits(profile, site))
            weigh_peers(&analysis, site);
    }
    wait_paths_judge_idleness(&analysis.paths);
    wait_paths_find_partings(&analysis.paths);
    keep_reasons(&analysis, count);
    TABLE_FREE(analysis.paths.list);
    TABLE_FREE(analysis.paths.of_threads);
    TABLE_FREE(analysis.wakers);
    user_frames_free(&analysis.frames);
}

static struct wait_reasons *current_reasons(struct profile *profile)
{
    const uint64_t state[] = {profile->store.sites.count, profile->end_ns, profile->folds,
                              profile->names->updates, profile->names->sweeps};
    uint64_t stamp = 1;
    for (size_t i = 0; i < COUNT_OF(state); i++)
        stamp = stamp * UINT64_C(0x9e3779b97f4a7c15) + state[i];
    if (profile->wait_reasons.stamp != stamp) {
        profile->wait_reasons.stamp = stamp;
        judge(profile);
    }
    return &profile->wait_reasons;
}

struct wait_reason wait_reason_of(struct profile *profile, uint32_t labels)
{
    const struct wait_reasons *reasons = current_reasons(profile);
    return reasons->by_labels.items[labels < reasons->by_labels.count ? labels : 0];
}

uint64_t wait_reasons_edition(struct profile *profile)
{
    return current_reasons(profile)->edition;
}
