#include "lib/mpi_requests.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/index.h"

enum { BUCKETS = 4096 };

struct entry {
    struct request_note note;
    struct entry *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *buckets[BUCKETS], *spare;
static uint64_t last_serial;
static atomic_size_t count; /* a hint, which orders nothing: the lock does */

static struct entry **place_of(uintptr_t handle)
{
    struct entry **place = &buckets[hash_mix(handle, 0) % BUCKETS];
    while (*place && (*place)->note.handle != handle)
        place = &(*place)->next;
    return place;
}

static void add_to_count(int change)
{
    size_t before = atomic_load_explicit(&count, memory_order_relaxed);
    atomic_store_explicit(&count, before + (size_t)change, memory_order_relaxed);
}

void requests_put(struct request_note note)
{
    pthread_mutex_lock(&lock);
    struct entry **place = place_of(note.handle);
    if (!*place && (*place = spare ? spare : malloc(sizeof *spare))) {
        spare = spare ? spare->next : NULL;
        (*place)->next = NULL;
        add_to_count(1);
    }
    note.serial = ++last_serial;
    if (*place)
        (*place)->note = note;
    pthread_mutex_unlock(&lock);
}

bool requests_are_noted(void)
{
    return atomic_load_explicit(&count, memory_order_relaxed) != 0;
}

struct request_note requests_get(uintptr_t handle)
{
    pthread_mutex_lock(&lock);
    const struct entry *entry = *place_of(handle);
    struct request_note note = entry ? entry->note : (struct request_note){0};
    pthread_mutex_unlock(&lock);
    return note;
}

void requests_remove(const struct request_note *note)
{
    pthread_mutex_lock(&lock);
    struct entry **place = place_of(note->handle);
    struct entry *entry = *place;
    if (entry && entry->note.serial == note->serial) {
        *place = entry->next;
        entry->next = spare;
        spare = entry;
        add_to_count(-1);
    }
    pthread_mutex_unlock(&lock);
}
