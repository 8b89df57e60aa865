#include "lib/overflow.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "perf/ring.h"

enum { MOST_LISTENERS = 4096, RING_PAGES = 4, FREE = 0, TAKEN = -1 };

enum { SHORTEST_CLOCK_PERIOD_NS = 10000 };

struct source {
    struct ring ring;
    size_t event;
};

struct listener {
    pmutop_set *set;
    struct slot *slot;
    pid_t tid;
    volatile sig_atomic_t deferred; /* a signal came in the middle of a read */
    ARRAY(struct source) sources;
    struct ring_scratch scratch;
};

/* Whoever turns `owner` into TAKEN has the slot to itself: a handler, or an opening or closing. */
static struct slot {
    atomic_int owner; /* a thread id */
    struct listener *listener;
} slots[MOST_LISTENERS];
static atomic_size_t slots_used;
static struct sigaction displaced;

static bool take_slot(struct slot *slot, int owner)
{
    return slot->owner == owner && atomic_compare_exchange_strong(&slot->owner, &owner, TAKEN);
}

static void deliver(struct listener *listener)
{
    listener->deferred = listener->set->reading;
    if (listener->deferred)
        return;
    ARRAY_EACH(source, listener->sources) {
        const struct watch *watch = &listener->set->watches[source->event];
        ring_mark(&source->ring);
        for (const struct perf_event_header *record;
             (record = ring_next(&source->ring, &listener->scratch));) {
            uint64_t address;
            if (record->type != PERF_RECORD_SAMPLE)
                continue;
            memcpy(&address, record + 1, sizeof address);
            watch->callback(listener->set, source->event, (void *)(uintptr_t)address,
                            watch->context);
        }
        ring_release(&source->ring);
    }
}

static void handle_signal(int signal, siginfo_t *info, void *machine_context)
{
    int saved = errno;
    pid_t tid = gettid();
    for (size_t i = 0; i < slots_used; i++) {
        if (take_slot(&slots[i], tid)) {
            deliver(slots[i].listener);
            slots[i].owner = tid;
        }
    }
    errno = saved;
    /* The handler that we displaced may itself pass signals on to us. */
    static _Thread_local __attribute__((tls_model("initial-exec"))) bool passing_on;
    bool ours = info->si_code == POLL_IN || (info->si_code == SI_QUEUE && info->si_ptr == slots);
    if (ours || passing_on || displaced.sa_handler == SIG_DFL || displaced.sa_handler == SIG_IGN)
        return;
    passing_on = true;
    if (displaced.sa_flags & SA_SIGINFO)
        displaced.sa_sigaction(signal, info, machine_context);
    else
        displaced.sa_handler(signal);
    passing_on = false;
}

void overflow_catch_up(const struct listener *listener)
{
    if (!listener->deferred)
        return;
    siginfo_t info = {.si_signo = SIGURG, .si_code = SI_QUEUE};
    info.si_ptr = slots;
    syscall(SYS_rt_tgsigqueueinfo, getpid(), listener->tid, SIGURG, &info);
}

/* Each time, as the program may have set a handler of its own since the last. */
static void install_handler(void)
{
    struct sigaction action = {.sa_sigaction = handle_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction before;
    if (sigaction(SIGURG, &action, &before) == 0 && before.sa_sigaction != handle_signal)
        displaced = before;
}

static bool enlist(struct listener *listener, struct error *error)
{
    install_handler();
    for (size_t i = 0; i < MOST_LISTENERS; i++) {
        if (!take_slot(&slots[i], FREE))
            continue;
        size_t used = slots_used;
        while (used <= i && !atomic_compare_exchange_weak(&slots_used, &used, i + 1))
            continue;
        listener->slot = &slots[i];
        slots[i].listener = listener;
        slots[i].owner = listener->tid;
        return true;
    }
    return fail(error, EMFILE, "%d sets have callbacks already", MOST_LISTENERS);
}

static bool add_source(struct listener *listener, const struct counter *counter,
                       struct error *error)
{
    struct source source = {.event = counter->event};
    struct f_owner_ex owner = {F_OWNER_TID, listener->tid};
    if (!ring_map(&source.ring, counter->descriptor, RING_PAGES * (size_t)getpagesize())) {
        error_set_system(error, "cannot map a buffer for overflows");
        return fail_fix(error, "raise the limit on locked memory (ulimit -l)");
    }
    ARRAY_PUSH(listener->sources, source);
    return (fcntl(counter->descriptor, F_SETOWN_EX, &owner) == 0 &&
            fcntl(counter->descriptor, F_SETSIG, SIGURG) == 0 &&
            fcntl(counter->descriptor, F_SETFL, O_ASYNC) == 0) ||
           fail_system(error, "cannot ask for a signal at overflows");
}

bool overflow_open(pmutop_set *set, struct error *error)
{
    ARRAY_EACH(counter, set->places.items[0].list) {
        if (!set->plan.events.items[counter->event].event.period)
            continue;
        if (!set->listener) {
            set->listener = memory_zeroed(1, sizeof *set->listener);
            set->listener->set = set;
            set->listener->tid = gettid();
        }
        if (!add_source(set->listener, counter, error))
            return false;
    }
    return !set->listener || enlist(set->listener, error);
}

void overflow_close(struct listener *listener, bool inherited)
{
    if (!listener)
        return;
    if (listener->slot && !inherited) {
        while (!take_slot(listener->slot, listener->tid))
            sched_yield();
        listener->slot->owner = FREE;
    }
    for (size_t i = 0; !inherited && i < listener->sources.count; i++)
        ring_unmap(&listener->sources.items[i].ring);
    ARRAY_FREE(listener->sources);
    free(listener);
}

void overflow_forget_all(void)
{
    for (size_t i = 0; i < slots_used; i++)
        slots[i].owner = FREE;
}

/* Opens the set at once, so that an event which cannot interrupt is refused here. */
static int watch_event(pmutop_set *set, size_t event, uint64_t period, struct watch watch)
{
    struct event *own = &set->plan.events.items[event].event;
    if (period > INT64_MAX)
        return refuse(PMUTOP_INVALID, "the period is too long");
    struct perf_event_attr attr = event_attr(own, 0);
    if (period && period < SHORTEST_CLOCK_PERIOD_NS && event_role(&attr) == ROLE_CLOCK)
        return refuse(PMUTOP_INVALID, "the kernel's shortest period for a clock is %d ns",
                      SHORTEST_CLOCK_PERIOD_NS);
    if (period && own->whole_machine)
        return refuse(PMUTOP_NO_EVENT, "'%s' counts a socket, and cannot interrupt", own->name);
    if (period && event_is_weighted(own))
        return refuse(PMUTOP_NO_EVENT, "'%s' is a weighted sum, and cannot interrupt", own->name);
    if (period && !set_is_inside(set))
        return refuse(PMUTOP_INVALID, "a set that is attached or inherits has no callbacks");
    set_close(set);
    own->period = period;
    set->watches[event] = watch;
    int status = set_open(set);
    if (status)
        own->period = 0;
    return status;
}

int pmutop_set_overflow(pmutop_set *set, size_t event, uint64_t period, pmutop_callback *callback,
                        void *context)
{
    int status = set_check_changeable(set, event);
    if (!status && period && !callback)
        status = refuse(PMUTOP_INVALID, "the callback is NULL");
    return status ? status
                  : watch_event(set, event, period, (struct watch){callback, .context = context});
}

static void add_to_histogram(pmutop_set *set, size_t event, void *address, void *context)
{
    const struct histogram_range *range = &set->watches[event].histogram;
    size_t bucket = ((uintptr_t)address - range->start) / range->bucket_bytes;
    (void)context;
    if ((uintptr_t)address >= range->start && bucket < range->bucket_count)
        __atomic_fetch_add(&range->buckets[bucket], 1, __ATOMIC_RELAXED); /* sets may share them */
}

int pmutop_set_histogram(pmutop_set *set, size_t event, uint64_t period, const void *start,
                         size_t bucket_bytes, uint64_t *buckets, size_t bucket_count)
{
    struct watch watch = {add_to_histogram,
                          .histogram = {(uintptr_t)start, bucket_bytes, bucket_count, buckets}};
    int status = set_check_changeable(set, event);
    if (!status && period && (!bucket_bytes || !buckets))
        status = refuse(PMUTOP_INVALID, "the histogram has no buckets, or they have no size");
    return status ? status : watch_event(set, event, period, watch);
}
