#include "sample/ring_set.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "sample/ring_sizes.h"

struct ring_set *ring_set_create(struct sampled_event *first)
{
    struct ring_set *set = memory_zeroed(1, sizeof *set);
    ARRAY_PUSH(set->events, first);
    return set;
}

static void close_ring(struct owned_ring *ring)
{
    ring_unmap(&ring->ring);
    cleanup_descriptor(&ring->anchor);
}

void ring_set_close(struct ring_set *set)
{
    ARRAY_EACH(ring, set->rings)
        close_ring(ring);
    set->rings.count = 0;
    set->mapped = false;
    TABLE_FREE(set->routes);
    ARRAY_EACH(sampled, set->events) {
        ARRAY_EACH(opened, (*sampled)->opened)
            opened->connected = false;
    }
}

void ring_set_destroy(struct ring_set *set)
{
    ring_set_close(set);
    ARRAY_FREE(set->rings);
    ARRAY_FREE(set->events);
    free(set);
}

/* The kernel prepares one sample for all who listen to a fault or a switch. From Linux 6.3 on, each
 * of them then gets the id of the first, so only its ring tells whose it is. */
static bool can_share(const struct sampled_event *sampled)
{
    const struct perf_event_attr *attr = &sampled->attrs[0];
    return !sampled->metadata &&
           (attr->type != PERF_TYPE_SOFTWARE || event_role(attr) == ROLE_CLOCK);
}

bool ring_set_join(struct ring_set *set, struct sampled_event *sampled)
{
    const struct sampled_event *first = set->events.items[0];
    /* Stack copies fill a ring a thousand times as fast, and would crowd the other samples out. */
    if (!can_share(first) || !can_share(sampled) || first->per_thread != sampled->per_thread ||
        !first->attrs[0].sample_stack_user != !sampled->attrs[0].sample_stack_user)
        return false;
    ARRAY_PUSH(set->events, sampled);
    return true;
}

static size_t position_of(const struct ring_set *set, int owner)
{
    return ARRAY_PARTITION(set->rings, ring, ring->owner < owner);
}

static struct owned_ring *find_ring(const struct ring_set *set, int owner)
{
    size_t at = position_of(set, owner);
    return at < set->rings.count && set->rings.items[at].owner == owner ? &set->rings.items[at]
                                                                        : NULL;
}

/* Who owns the ring that a descriptor writes to; -1 if it writes nothing. */
static int owner_of(const struct sampled_event *sampled, const struct opened *opened)
{
    const struct stream *stream = &sampled->streams.items[opened->stream];
    return stream->use != STREAM_SAMPLED ? -1 : sampled->per_thread ? opened->thread : stream->cpu;
}

/* An event that watches nobody yet has its CPUs' rings all the same. */
static void list_owners(const struct ring_set *set, struct id_list *owners)
{
    ARRAY_EACH(each, set->events) {
        const struct sampled_event *sampled = *each;
        ARRAY_EACH(stream, sampled->streams) {
            if (stream->use == STREAM_SAMPLED && !sampled->per_thread)
                ARRAY_PUSH(owners->ids, stream->cpu);
        }
        for (size_t i = 0; sampled->per_thread && i < sampled->opened.count; i++)
            ARRAY_PUSH(owners->ids, sampled->opened.items[i].thread);
    }
    id_list_sort(owners);
}

size_t ring_set_need(const struct ring_set *set)
{
    CLEANUP(id_list_free) struct id_list owners = {0};
    list_owners(set, &owners);
    return owners.ids.count;
}

static void add_route(struct ring_set *set, struct sampled_event *sampled,
                      const struct opened *opened)
{
    uint32_t added = TABLE_INTERN(set->routes, &opened->id);
    set->routes.items[added] = (struct route){opened->id, sampled, opened->stream};
}

void ring_set_prune(struct ring_set *set)
{
    CLEANUP(id_list_free) struct id_list owners = {0};
    size_t kept = 0;
    list_owners(set, &owners);
    ARRAY_EACH(ring, set->rings) {
        if (id_list_sorted_has(&owners, ring->owner))
            set->rings.items[kept++] = *ring;
        else
            close_ring(ring);
    }
    set->rings.count = kept;
    TABLE_FREE(set->routes);
    ARRAY_EACH(sampled, set->events) {
        ARRAY_EACH(opened, (*sampled)->opened) {
            if (opened->connected)
                add_route(set, *sampled, opened);
        }
    }
}

bool ring_set_leave(struct ring_set *set, const struct sampled_event *sampled)
{
    for (size_t i = 0; i < set->events.count; i++) {
        if (set->events.items[i] == sampled) {
            ARRAY_REMOVE(set->events, i, 1);
            ring_set_prune(set);
        }
    }
    return set->events.count > 0;
}

bool ring_set_open(struct ring_set *set, struct error *error)
{
    CLEANUP(id_list_free) struct id_list owners = {0};
    const struct sampled_event *first = set->events.items[0];
    struct perf_event_attr attr = event_dummy_attr();
    attr.use_clockid = first->attrs[0].use_clockid;
    attr.clockid = first->attrs[0].clockid;
    attr.watermark = 1;
    attr.wakeup_watermark = ring_wakeup_bytes(&first->attrs[0], set->ring_bytes);
    list_owners(set, &owners);
    ARRAY_EACH(owner, owners.ids) {
        if (find_ring(set, *owner))
            continue;
        struct scope scope = {SCOPE_TASK, first->per_thread ? *owner : 0};
        struct owned_ring ring = {
            .owner = *owner,
            .anchor = event_open_sparing(&attr, scope, first->per_thread ? -1 : *owner, -1)};
        /* A thread may have ended, or become another user's. */
        if (ring.anchor < 0 && first->per_thread && (errno == ESRCH || errno == EACCES))
            continue;
        if (ring.anchor < 0)
            return event_explain(&first->event, &attr, scope, errno, error);
        ARRAY_INSERT(set->rings, position_of(set, *owner), ring);
    }
    return true;
}

static bool map_ring(const struct ring_set *set, struct owned_ring *ring, int epoll,
                     struct error *error)
{
    if (!ring_map(&ring->ring, ring->anchor, set->ring_bytes))
        return errno == EPERM || errno == ENOMEM
                   ? fail(error, ENOBUFS, "not enough locked memory")
                   : fail_system(error, "cannot map a ring buffer for '%s'",
                                 set->events.items[0]->event.name);
    /* By edge, as a thread's anchor hangs up for good when the thread ends. A ring that epoll
     * refuses is still read on the timer. Closing a ring removes it. */
    epoll_ctl(epoll, EPOLL_CTL_ADD, ring->anchor,
              &(struct epoll_event){.events = EPOLLIN | EPOLLET});
    return true;
}

static bool connect_event(struct ring_set *set, struct sampled_event *sampled, struct error *error)
{
    ARRAY_EACH(opened, sampled->opened) {
        const struct owned_ring *ring = find_ring(set, owner_of(sampled, opened));
        if (!ring || opened->connected)
            continue;
        /* The events of a thread that has ended are refused. */
        if (ioctl(opened->descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->anchor) != 0 &&
            !(sampled->per_thread && !procfs_status(opened->thread, &(struct task_status){0})))
            return fail_system(error, "cannot give '%s' a ring buffer", sampled->event.name);
        opened->connected = true;
        add_route(set, sampled, opened);
    }
    return true;
}

bool ring_set_connect(struct ring_set *set, int epoll, struct error *error)
{
    ARRAY_EACH(ring, set->rings) {
        if (!ring->ring.control && !map_ring(set, ring, epoll, error))
            return false;
    }
    set->mapped = true;
    ARRAY_EACH(sampled, set->events) {
        if (!connect_event(set, *sampled, error))
            return false;
    }
    return true;
}
