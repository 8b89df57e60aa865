/* The threads that PAPI knows, their data, and the program's two locks. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "lib/papi/shared.h"

struct thread {
    struct thread *next;
    atomic_bool listed;
    PAPI_thread_id_t id;
    int tid;
    void *_Atomic data[PAPI_NUM_TLS];
};

static unsigned long (*_Atomic identify_thread)(void);
static _Thread_local struct thread own;
static struct thread *threads; /* oldest first; each takes itself out before it ends */
static pthread_mutex_t threads_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t at_thread_exit;
static bool watches_exits;
static pthread_mutex_t locks[PAPI_NUM_LOCK] = {PTHREAD_MUTEX_INITIALIZER,
                                               PTHREAD_MUTEX_INITIALIZER};

static void lock_threads(void)
{
    pthread_mutex_lock(&threads_lock);
}

static void unlock_threads(void)
{
    pthread_mutex_unlock(&threads_lock);
}

static struct thread **link_to(const struct thread *thread)
{
    struct thread **link = &threads;
    while (*link && *link != thread)
        link = &(*link)->next;
    return link;
}

static void unlink_thread(struct thread **link)
{
    struct thread *thread = *link;
    *link = thread->next;
    for (size_t i = 0; i < PAPI_NUM_TLS; i++)
        thread->data[i] = NULL;
    thread->listed = false;
}

static void leave(void *thread)
{
    lock_threads();
    struct thread **link = link_to(thread);
    if (*link)
        unlink_thread(link);
    unlock_threads();
}

static void keep_only_this_thread(void)
{
    threads = own.listed ? &own : NULL;
    own.next = NULL;
    own.tid = gettid();
    own.id = identify_thread ? own.id : (PAPI_thread_id_t)own.tid;
    unlock_threads();
}

static void watch_threads(void)
{
    watches_exits = !pthread_key_create(&at_thread_exit, leave) &&
                    !pthread_atfork(lock_threads, unlock_threads, keep_only_this_thread);
}

static int enlist(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_threads);
    if (!watches_exits || pthread_setspecific(at_thread_exit, &own))
        return PAPI_ENOMEM;
    unsigned long (*identify)(void) = identify_thread;
    PAPI_thread_id_t id = identify ? identify() : (PAPI_thread_id_t)gettid();
    lock_threads();
    own.id = id;
    own.tid = gettid();
    if (!own.listed) {
        own.next = NULL;
        *link_to(NULL) = &own;
        own.listed = true;
    }
    unlock_threads();
    return PAPI_OK;
}

int papi_register_thread(void)
{
    return !PAPI_is_initialized() ? PAPI_ENOINIT : own.listed ? PAPI_OK : enlist();
}

void papi_forget_threads(void)
{
    lock_threads();
    while (threads)
        unlink_thread(&threads);
    unlock_threads();
    identify_thread = NULL;
}

bool papi_threads_have_ids(void)
{
    return identify_thread != NULL;
}

/* A small id could be OpenMP's as well as the kernel's, and is taken for the kernel's. */
int papi_kernel_tid(unsigned long id)
{
    int tid = 0;
    if (id <= INT_MAX)
        return (int)id;
    lock_threads();
    for (const struct thread *thread = threads; thread; thread = thread->next)
        tid = thread->id == id ? thread->tid : tid;
    unlock_threads();
    return tid;
}

int PAPI_thread_init(unsigned long (*identify)(void))
{
    if (!PAPI_is_initialized())
        return papi_result(PAPI_ENOINIT);
    identify_thread = identify;
    return papi_result(enlist());
}

unsigned long PAPI_thread_id(void)
{
    unsigned long (*identify)(void) = identify_thread;
    return identify ? identify() : (unsigned long)papi_result(PAPI_EMISC);
}

int PAPI_register_thread(void)
{
    return papi_result(papi_register_thread());
}

int PAPI_unregister_thread(void)
{
    papi_end_high_level();
    leave(&own);
    return papi_result(PAPI_is_initialized() ? PAPI_OK : PAPI_ENOINIT);
}

/* Without either array, it only counts. */
static int gather(PAPI_thread_id_t *ids, void **data, int tag, int *count)
{
    bool stores = ids || data;
    int found = 0;
    if (!PAPI_is_initialized())
        return PAPI_ENOINIT;
    if (!count || (stores && *count <= 0))
        return PAPI_EINVAL;
    lock_threads();
    for (const struct thread *each = threads; each && !(stores && found == *count);
         each = each->next) {
        if (ids)
            ids[found] = each->id;
        if (data)
            data[found] = each->data[tag];
        found++;
    }
    unlock_threads();
    *count = found;
    return PAPI_OK;
}

int PAPI_list_threads(PAPI_thread_id_t *ids, int *count)
{
    return papi_result(gather(ids, NULL, 0, count));
}

int PAPI_set_thr_specific(int tag, void *data)
{
    int result = tag < 0 || tag >= PAPI_NUM_TLS ? PAPI_EINVAL : papi_register_thread();
    if (!result)
        own.data[tag] = data;
    return papi_result(result);
}

int PAPI_get_thr_specific(int tag, void **data)
{
    int index = tag & ~PAPI_TLS_ALL_THREADS;
    if (!data || index < 0 || index >= PAPI_NUM_TLS)
        return papi_result(PAPI_EINVAL);
    if (tag & PAPI_TLS_ALL_THREADS) {
        PAPI_all_thr_spec_t *all = (PAPI_all_thr_spec_t *)data;
        return papi_result(gather(all->id, all->data, index, &all->num));
    }
    int result = papi_register_thread();
    if (!result)
        *data = own.data[index];
    return papi_result(result);
}

static int use_lock(int (*use)(pthread_mutex_t *), int lock)
{
    if (lock < 0 || lock >= PAPI_NUM_LOCK)
        return papi_result(PAPI_EINVAL);
    return papi_result(use(&locks[lock]) ? PAPI_ESYS : PAPI_OK);
}

int PAPI_lock(int lock)
{
    return use_lock(pthread_mutex_lock, lock);
}

int PAPI_unlock(int lock)
{
    return use_lock(pthread_mutex_unlock, lock);
}
