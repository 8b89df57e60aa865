/* libpmutop: counts events from inside a program.
 *
 * Build with `pkg-config --cflags --libs pmutop`. The library never prints, exits or starts a
 * thread. A function that returns int gives a negative pmutop_status when it fails. */
#ifndef PMUTOP_H
#define PMUTOP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum pmutop_status {
    PMUTOP_OK = 0,
    PMUTOP_INVALID = -1, /* a bad argument */
    PMUTOP_NO_MEMORY = -2,
    PMUTOP_NO_EVENT = -3,    /* an unknown name, or an event that this machine lacks */
    PMUTOP_NOT_ALLOWED = -4, /* for lack of rights */
    PMUTOP_RUNNING = -5,     /* the set must be stopped first */
    PMUTOP_STOPPED = -6,     /* the set must be started first */
    PMUTOP_SYSTEM = -7       /* anything else that the kernel refused */
};

/* The cause of the calling thread's last failure, with the fix if there is one. */
const char *pmutop_error(void);
const char *pmutop_version(void);

/* Event sets. A set counts the thread that started it. One thread at a time may use a set. In the
 * child of a fork(), every set is stopped. */

typedef struct pmutop_set pmutop_set;

/* A flag: events without :u or :k leave out the kernel, unless they happen only there. */
#define PMUTOP_USER_SPACE 1U
/* A flag, in place of that one: such events leave out user space. */
#define PMUTOP_KERNEL_SPACE 2U
/* A flag: the set also counts the threads and children that start after its last change. */
#define PMUTOP_INHERIT 4U
/* The value of an event that has been waiting for a counter all the time. */
#define PMUTOP_UNCOUNTED (-1)

/* `events` is a list as `pmutop stat -e` takes it, or NULL for an empty set. */
int pmutop_set_create(pmutop_set **set, const char *events, unsigned flags);
void pmutop_set_destroy(pmutop_set *set);
/* These leave the set as it was if they fail. */
int pmutop_set_add(pmutop_set *set, const char *events);
int pmutop_set_remove(pmutop_set *set, size_t event);
size_t pmutop_set_size(const pmutop_set *set);
/* NULL past the end. */
const char *pmutop_set_name(const pmutop_set *set, size_t event);
/* The unit that a count has once it is multiplied by `*scale`; "" for a plain count. */
const char *pmutop_set_unit(const pmutop_set *set, size_t event, double *scale);
/* What stands for a PAPI preset, as "A+2*B", and how that differs from what the preset promises.
 * Each is NULL if there is nothing to say. */
const char *pmutop_set_recipe(const pmutop_set *set, size_t event, const char **caveat);

/* Has the set count a thread of any process, or with a `tid` of 0 the thread that starts it; and
 * only on one CPU, unless `cpu` is PMUTOP_ANY. A `tid` of PMUTOP_ANY is all that runs on `cpu`. */
#define PMUTOP_ANY (-1)
int pmutop_set_attach(pmutop_set *set, int tid, int cpu);

/* Counts from zero. `values` has room for each event; they are scaled if they were multiplexed. */
int pmutop_set_start(pmutop_set *set);
int pmutop_set_read(pmutop_set *set, int64_t *values);
/* Adds the counts to `values`, and resets. */
int pmutop_set_accumulate(pmutop_set *set, int64_t *values);
int pmutop_set_reset(pmutop_set *set);
/* Resets, and counts on from `values`. */
int pmutop_set_write(pmutop_set *set, const int64_t *values);
/* `values` may be NULL. A stopped set can still be read. */
int pmutop_set_stop(pmutop_set *set, int64_t *values);
int pmutop_set_is_running(const pmutop_set *set);
/* The part of the time, up to the last read, in which the event had a counter: from 0 to 1. */
double pmutop_set_share(const pmutop_set *set, size_t event);

/* Rates. Adds the events of metrics, named as `pmutop stat -M` takes them. */
int pmutop_set_add_metrics(pmutop_set *set, const char *names);
/* Reads the set, and gives a metric over the time since the start or the last reset. */
int pmutop_set_metric(pmutop_set *set, const char *name, double *value);

/* Overflow. The callback runs on the counted thread, in a handler of SIGURG: it may read, reset or
 * stop the set, and call what is async-signal-safe. A period of 0 ends the calls. A set that is
 * attached or inherits has none. */
typedef void pmutop_callback(pmutop_set *set, size_t event, void *address, void *context);
int pmutop_set_overflow(pmutop_set *set, size_t event, uint64_t period, pmutop_callback *callback,
                        void *context);
/* Every `period` events, adds 1 to buckets[(address - start) / bucket_bytes], if there is one. */
int pmutop_set_histogram(pmutop_set *set, size_t event, uint64_t period, const void *start,
                         size_t bucket_bytes, uint64_t *buckets, size_t bucket_count);

/* Regions. They nest, and each thread has its own. The environment sets PMUTOP_EVENTS,
 * PMUTOP_METRICS, PMUTOP_OUTPUT and PMUTOP_TRACE. */
int pmutop_region_begin(const char *name);
int pmutop_region_end(const char *name);
/* Records the counts so far of the innermost region, as its child "read 1", "read 2"... */
int pmutop_region_read(const char *name);
/* Closes the calling thread's counters until its next region. */
int pmutop_regions_pause(void);
/* Writes the file now. It is written at exit too, but a failure cannot be told then. */
int pmutop_regions_write(void);
/* Before the first region: what is used where the environment says nothing. NULL changes nothing.
 */
int pmutop_regions_default(const char *events, const char *output, unsigned flags);

/* Timers: a clock that never steps, and the calling thread's time on a CPU. */
uint64_t pmutop_real_ns(void);
uint64_t pmutop_thread_ns(void);

/* The machine. */
enum pmutop_fact {
    PMUTOP_CPUS,
    PMUTOP_CORES,
    PMUTOP_SOCKETS,
    PMUTOP_NODES,
    PMUTOP_CLOCK_KHZ,
    PMUTOP_MEMORY_BYTES,
    PMUTOP_LINE_BYTES,
    PMUTOP_L1_BYTES,
    PMUTOP_L2_BYTES,
    PMUTOP_L3_BYTES,
    PMUTOP_COUNTERS, /* the hardware events that can be counted at once */
    PMUTOP_MAKER,    /* a pmutop_maker */
    PMUTOP_FAMILY,
    PMUTOP_MODEL_NUMBER, /* on Arm, the part */
    PMUTOP_STEPPING,     /* on Arm, 0x12 for r1p2 */
    PMUTOP_IS_VIRTUAL
};

enum pmutop_maker { PMUTOP_INTEL = 1, PMUTOP_AMD, PMUTOP_ARM };

/* What the kernel does not tell is 0. */
struct pmutop_cache {
    int level, holds_data, holds_instructions;
    unsigned line_bytes, ways;
    uint64_t bytes;
};

/* 0 if the machine has none, or does not tell. */
uint64_t pmutop_machine(enum pmutop_fact fact);
const char *pmutop_machine_model(void);
/* Each kind of cache, by level. PMUTOP_INVALID past the last. */
int pmutop_machine_cache(size_t index, struct pmutop_cache *cache);
/* PMUTOP_OK if this user can count all of these events here. */
int pmutop_query(const char *events);
/* Visits the kernel's events that this user can count, without tracepoints, and then, untried,
 * libpfm4's for this CPU, once for each unit mask. The strings last for the visit. */
typedef void pmutop_visitor(const char *name, const char *description, void *context);
int pmutop_each_event(pmutop_visitor *visit, void *context);

#ifdef __cplusplus
}
#endif

#endif
