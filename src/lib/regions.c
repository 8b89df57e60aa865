#include "lib/regions.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "lib/rates.h"

enum { MOST_TRACED = 100000, DEEPEST = 256, MOST_READS = 1000, SETTING_SIZE = 4096 };

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static struct region_log the_log = {.output = "pmutop-%h-%p.json"};
static char default_events[SETTING_SIZE] = "task-clock,page-faults,cycles,instructions";
static char chosen_events[SETTING_SIZE], chosen_metrics[SETTING_SIZE];
static unsigned set_flags;
static pthread_key_t ending_key;
static _Thread_local struct region_thread *own;

static pid_t first_pid;

__attribute__((constructor)) static void note_first_process(void)
{
    first_pid = getpid();
}

static const char *setting(const char *name, const char *fallback)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : fallback;
}

static void lock_log(void)
{
    pthread_mutex_lock(&log_lock);
}

static void unlock_log(void)
{
    pthread_mutex_unlock(&log_lock);
}

/* A child starts with no regions. The parent's records are left alone: their locks may be held. */
static void restart_in_child(void)
{
    if (own)
        pmutop_set_destroy(own->set);
    own = the_log.first = the_log.last = NULL;
    the_log.began_ns = clock_now_ns();
    unlock_log();
}

static void end_thread(void *record)
{
    if (record == own) {
        pmutop_set_destroy(own->set);
        own->set = NULL;
    }
}

__attribute__((destructor)) static void write_at_exit(void)
{
    pmutop_regions_write();
}

/* An event that is unknown, or that this machine lacks, is reported in the file, as `stat` does. */
static int create_set(pmutop_set **set)
{
    int status = pmutop_set_create(set, NULL, set_flags);
    if (!status)
        status = set_extend(*set, plan_add_leniently, chosen_events, true);
    if (!status && chosen_metrics[0] && set_extend(*set, rates_add_events, chosen_metrics, true) &&
        set == &the_log.model)
        text_format(the_log.problem, sizeof the_log.problem, "PMUTOP_METRICS: %s", pmutop_error());
    if (status) {
        pmutop_set_destroy(*set);
        *set = NULL;
    }
    return status;
}

static int open_log(void)
{
    if (the_log.model)
        return PMUTOP_OK;
    char folder[PATH_MAX] = "";
    char output[PATH_MAX];
    text_copy(chosen_events, sizeof chosen_events, setting("PMUTOP_EVENTS", default_events));
    text_copy(chosen_metrics, sizeof chosen_metrics, setting("PMUTOP_METRICS", ""));
    int status = create_set(&the_log.model);
    if (status)
        return status;
    if (pthread_key_create(&ending_key, end_thread) != 0 ||
        pthread_atfork(lock_log, unlock_log, restart_in_child) != 0) {
        pmutop_set_destroy(the_log.model);
        the_log.model = NULL;
        return refuse(PMUTOP_NO_MEMORY, "cannot watch for the ends of threads");
    }
    /* The program may change its folder before it exits. */
    text_copy(output, sizeof output, setting("PMUTOP_OUTPUT", the_log.output));
    if (output[0] != '/' && !text_equal(output, "-") && getcwd(folder, sizeof folder) &&
        !strchr(folder, '%'))
        text_format(the_log.output, sizeof the_log.output, "%s/%s", folder, output);
    else
        text_copy(the_log.output, sizeof the_log.output, output);
    the_log.traces = !text_equal(setting("PMUTOP_TRACE", "0"), "0");
    the_log.began_ns = clock_now_ns();
    return PMUTOP_OK;
}

static struct region *add_region(struct region *parent, const char *name)
{
    size_t events = pmutop_set_size(the_log.model);
    size_t size = sizeof(struct region) + 2 * events * sizeof(struct count_tally);
    struct region *region = malloc(size);
    if (!region)
        return NULL;
    explicit_bzero(region, size); /* so that its pages fault now, and not within the region */
    text_copy(region->name, sizeof region->name, name);
    region->at_begin = region->tallies + events;
    region->parent = parent;
    if (parent) {
        *(parent->last_child ? &parent->last_child->next : &parent->first_child) = region;
        parent->last_child = region;
    }
    return region;
}

static int add_thread(void)
{
    struct region_thread *thread = calloc(1, sizeof *thread);
    struct region *root = thread ? add_region(NULL, "") : NULL;
    if (!root) {
        free(thread);
        return refuse(PMUTOP_NO_MEMORY, "out of memory");
    }
    pthread_mutex_init(&thread->lock, NULL);
    thread->tid = gettid();
    thread->root = thread->inner = root;
    prctl(PR_GET_NAME, thread->comm);
    *(the_log.last ? &the_log.last->next : &the_log.first) = thread;
    own = the_log.last = thread;
    return PMUTOP_OK;
}

static int start_thread(void)
{
    lock_log();
    int status = open_log();
    if (!status && !own)
        status = add_thread();
    unlock_log();
    if (status || !own)
        return status;
    pmutop_set *set;
    status = create_set(&set);
    if (!status && pmutop_set_size(set) != pmutop_set_size(the_log.model))
        status = refuse(PMUTOP_NO_EVENT, "the events differ from those of the first region");
    if (!status)
        status = pmutop_set_start(set);
    if (status) {
        pmutop_set_destroy(set);
        return status;
    }
    set_update(set); /* brings in the code and the stack of a read */
    own->set = set;
    pthread_setspecific(ending_key, own);
    return PMUTOP_OK;
}

static bool is_named(const struct region *region, const char *name)
{
    return strncmp(region->name, name, REGION_NAME_SIZE - 1) == 0;
}

static struct region *child_named(struct region *parent, const char *name)
{
    for (struct region *child = parent->first_child; child && !the_log.traces; child = child->next)
        if (is_named(child, name))
            return child;
    own->traced += the_log.traces;
    pthread_mutex_lock(&own->lock);
    struct region *child = add_region(parent, name);
    pthread_mutex_unlock(&own->lock);
    return child;
}

static bool is_too_deep(const struct region *region)
{
    size_t depth = 0;
    for (; region; region = region->parent)
        depth++;
    return depth > DEEPEST;
}

int pmutop_region_begin(const char *name)
{
    if (!name || !*name)
        return refuse(PMUTOP_INVALID, "a region needs a name");
    int status = own && own->set ? PMUTOP_OK : start_thread();
    if (status || !own)
        return status;
    if (own->untraced_depth || own->traced >= MOST_TRACED || is_too_deep(own->inner)) {
        pthread_mutex_lock(&own->lock);
        own->untraced++;
        own->untraced_depth++;
        pthread_mutex_unlock(&own->lock);
        return PMUTOP_OK;
    }
    struct region *region = child_named(own->inner, name);
    if (!region)
        return refuse(PMUTOP_NO_MEMORY, "out of memory");
    pthread_mutex_lock(&own->lock);
    own->inner = region;
    region->began_ns = clock_now_ns();
    region->reads = 0;
    pthread_mutex_unlock(&own->lock);
    set_update(own->set);
    memcpy(region->at_begin, own->set->tallies,
           own->set->plan.events.count * sizeof *region->at_begin);
    return PMUTOP_OK;
}

/* Adds what the set has counted since `open` began. */
static void add_execution(struct region *sum, const struct region *open, struct region *next_inner)
{
    uint64_t now_ns = clock_now_ns();
    pthread_mutex_lock(&own->lock);
    for (size_t i = 0; i < own->set->plan.events.count; i++) {
        const struct count_tally *now = &own->set->tallies[i];
        const struct count_tally *then = &open->at_begin[i];
        tally_add(&sum->tallies[i],
                  &(struct count_tally){
                      now->scaled - then->scaled, now->enabled_ns - then->enabled_ns,
                      now->running_ns - then->running_ns, now->unseen_ns - then->unseen_ns,
                      now->measured, now->terms_enabled, now->terms_counted});
    }
    sum->calls++;
    sum->elapsed_ns += now_ns - open->began_ns;
    sum->began_ns = open->began_ns;
    own->inner = next_inner;
    pthread_mutex_unlock(&own->lock);
}

static int read_inner(const char *name)
{
    if (!name || !own || !own->set || own->inner == own->root)
        return refuse(PMUTOP_INVALID, "this thread has no open region");
    set_update(own->set);
    if (!is_named(own->inner, name))
        return refuse(PMUTOP_INVALID, "the innermost region is '%s', not '%s'", own->inner->name,
                      name);
    return PMUTOP_OK;
}

int pmutop_region_end(const char *name)
{
    if (own && own->untraced_depth) {
        own->untraced_depth--;
        return PMUTOP_OK;
    }
    int status = read_inner(name);
    if (!status && own)
        add_execution(own->inner, own->inner, own->inner->parent);
    return status;
}

int pmutop_region_read(const char *name)
{
    if (own && (own->untraced_depth || own->traced >= MOST_TRACED))
        return PMUTOP_OK;
    int status = read_inner(name);
    if (status || !own)
        return status;
    if (own->inner->reads == MOST_READS)
        return refuse(PMUTOP_INVALID, "a region can be read %d times in one execution", MOST_READS);
    char label[32];
    text_format(label, sizeof label, "read %u", ++own->inner->reads);
    struct region *reading = child_named(own->inner, label);
    if (!reading)
        return refuse(PMUTOP_NO_MEMORY, "out of memory");
    add_execution(reading, own->inner, own->inner);
    return PMUTOP_OK;
}

int pmutop_regions_pause(void)
{
    if (!own || !own->set)
        return refuse(PMUTOP_STOPPED, "this thread is counting no regions");
    if (own->inner != own->root)
        return refuse(PMUTOP_RUNNING, "the region '%s' is open", own->inner->name);
    end_thread(own);
    return PMUTOP_OK;
}

int pmutop_regions_write(void)
{
    lock_log();
    if (getpid() != first_pid && !strstr(the_log.output, "%p") && the_log.first &&
        !text_equal(the_log.output, "-") && !text_starts_with(the_log.output, "/dev/std"))
        text_append(the_log.output, sizeof the_log.output, ".%%p"); /* after a fork */
    int status = the_log.first ? region_log_write(&the_log) : PMUTOP_OK;
    unlock_log();
    return status;
}

int pmutop_regions_default(const char *events, const char *output, unsigned flags)
{
    lock_log();
    bool late = the_log.model;
    if (!late && events)
        text_copy(default_events, sizeof default_events, events);
    if (!late && output)
        text_copy(the_log.output, sizeof the_log.output, output);
    set_flags = late ? set_flags : flags;
    unlock_log();
    return late ? refuse(PMUTOP_RUNNING, "the first region has begun already") : PMUTOP_OK;
}
