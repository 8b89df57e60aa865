/* PAPI's event sets: numbers that stand for libpmutop's handles. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "lib/papi_shared.h"

enum { MOST_SETS = 16384, MOST_CODES = 192, VECTOR_BITS = 63 };

struct member {
    int code;
    PAPI_overflow_handler_t handler;
    struct profile_buffer {
        void *buckets;
        size_t bytes, bucket_bytes;
        uintptr_t offset;
        unsigned scale;
    } profile;
};

struct eventset {
    pmutop_set *set;
    int number;
    bool multiplexed;
    struct member members[MOST_CODES];
};

static _Atomic(struct eventset *) eventsets[MOST_SETS];

static struct eventset *find(int number)
{
    struct eventset *own = number >= 0 && number < MOST_SETS ? eventsets[number] : NULL;
    if (!own)
        papi_result(PAPI_ENOEVST);
    return own;
}

static int size_of(const struct eventset *own)
{
    return (int)pmutop_set_size(own->set);
}

static int index_of(const struct eventset *own, int code)
{
    for (int i = 0; i < size_of(own); i++)
        if (own->members[i].code == code)
            return i;
    return -1;
}

static int check_stopped(const struct eventset *own)
{
    return papi_result(!own ? PAPI_ENOEVST : pmutop_set_is_running(own->set) ? PAPI_EISRUN : 0);
}

static void destroy(struct eventset *own)
{
    if (own)
        pmutop_set_destroy(own->set);
    free(own);
}

void papi_destroy_all_sets(void)
{
    for (size_t i = 0; i < MOST_SETS; i++)
        if (eventsets[i])
            destroy(atomic_exchange(&eventsets[i], NULL));
}

int PAPI_create_eventset(int *set)
{
    if (!PAPI_is_initialized())
        return papi_result(PAPI_ENOINIT);
    if (!set || *set != PAPI_NULL)
        return papi_result(PAPI_EINVAL);
    struct eventset *own = calloc(1, sizeof *own);
    int status = own ? pmutop_set_create(&own->set, NULL, papi_set_flags()) : PMUTOP_NO_MEMORY;
    for (int number = 0; !status && number < MOST_SETS; number++) {
        struct eventset *none = NULL;
        own->number = number;
        if (atomic_compare_exchange_strong(&eventsets[number], &none, own)) {
            *set = number;
            return PAPI_OK;
        }
    }
    destroy(own);
    return papi_result_of(status ? status : PMUTOP_NO_MEMORY);
}

int PAPI_cleanup_eventset(int set)
{
    struct eventset *own = find(set);
    int result = check_stopped(own);
    while (!result && size_of(own))
        result = papi_result_of(pmutop_set_remove(own->set, (size_t)size_of(own) - 1));
    if (!result)
        own->multiplexed = false;
    return result;
}

int PAPI_destroy_eventset(int *set)
{
    if (!set)
        return papi_result(PAPI_EINVAL);
    struct eventset *own = find(*set);
    int result = check_stopped(own);
    if (result || size_of(own))
        return papi_result(result ? result : PAPI_EINVAL);
    destroy(atomic_exchange(&eventsets[*set], NULL));
    *set = PAPI_NULL;
    return PAPI_OK;
}

int PAPI_assign_eventset_component(int set, int component)
{
    return papi_result(!find(set) ? PAPI_ENOEVST : component ? PAPI_ENOCMP : PAPI_OK);
}

int PAPI_set_multiplex(int set)
{
    struct eventset *own = find(set);
    int result = check_stopped(own);
    if (result || own->multiplexed)
        return papi_result(result ? result : PAPI_EINVAL);
    own->multiplexed = true;
    return PAPI_OK;
}

int PAPI_get_multiplex(int set)
{
    const struct eventset *own = find(set);
    return own ? own->multiplexed : PAPI_ENOEVST;
}

int PAPI_add_event(int set, int code)
{
    struct eventset *own = find(set);
    const char *name = papi_event_name(code);
    int result = check_stopped(own);
    if (result)
        return result;
    if (!name)
        return papi_result(code & (PAPI_PRESET_MASK | PAPI_NATIVE_MASK) ? PAPI_ENOEVNT
                                                                        : PAPI_EINVAL);
    if (index_of(own, code) >= 0 || size_of(own) == MOST_CODES)
        return papi_result(PAPI_ECNFLCT);
    own->members[size_of(own)] = (struct member){.code = code};
    return papi_result_of(pmutop_set_add(own->set, name));
}

/* After a failure, the number that were done, if any. */
static int for_each_code(int (*change)(int, int), int set, const int *codes, int count)
{
    if (!codes || count <= 0)
        return papi_result(PAPI_EINVAL);
    for (int i = 0; i < count; i++) {
        int result = change(set, codes[i]);
        if (result)
            return i ? i : result;
    }
    return PAPI_OK;
}

/* NOLINTBEGIN(readability-non-const-parameter): PAPI's prototypes */
int PAPI_add_events(int set, int *codes, int count)
{
    return for_each_code(PAPI_add_event, set, codes, count);
}

int PAPI_remove_events(int set, int *codes, int count)
{
    return for_each_code(PAPI_remove_event, set, codes, count);
}
/* NOLINTEND(readability-non-const-parameter) */

int PAPI_add_named_event(int set, const char *name)
{
    int code;
    int result = PAPI_event_name_to_code(name, &code);
    return result ? result : PAPI_add_event(set, code);
}

int PAPI_remove_event(int set, int code)
{
    struct eventset *own = find(set);
    int result = check_stopped(own);
    int index = result ? -1 : index_of(own, code);
    if (index < 0)
        return papi_result(result ? result : PAPI_EINVAL);
    memmove(&own->members[index], &own->members[index + 1],
            (size_t)(size_of(own) - index - 1) * sizeof *own->members);
    return papi_result_of(pmutop_set_remove(own->set, (size_t)index));
}

int PAPI_remove_named_event(int set, const char *name)
{
    int code;
    int result = PAPI_event_name_to_code(name, &code);
    return result ? result : PAPI_remove_event(set, code);
}

int PAPI_num_events(int set)
{
    const struct eventset *own = find(set);
    return own ? size_of(own) : PAPI_ENOEVST;
}

int PAPI_list_events(int set, int *codes, int *count)
{
    const struct eventset *own = find(set);
    if (!own || !count || *count < 0 || (*count && !codes))
        return papi_result(own ? PAPI_EINVAL : PAPI_ENOEVST);
    for (int i = 0; i < MIN(*count, size_of(own)); i++)
        codes[i] = own->members[i].code;
    *count = size_of(own);
    return PAPI_OK;
}

int PAPI_state(int set, int *state)
{
    const struct eventset *own = find(set);
    if (!own || !state)
        return papi_result(own ? PAPI_EINVAL : PAPI_ENOEVST);
    *state = pmutop_set_is_running(own->set) ? PAPI_RUNNING : PAPI_STOPPED;
    *state |= own->multiplexed ? PAPI_MULTIPLEXING : 0;
    for (int i = 0; i < size_of(own); i++)
        *state |= own->members[i].handler           ? PAPI_OVERFLOWING
                  : own->members[i].profile.buckets ? PAPI_PROFILING
                                                    : 0;
    return PAPI_OK;
}

int PAPI_start(int set)
{
    const struct eventset *own = find(set);
    if (own && !size_of(own))
        return papi_result(PAPI_ENOCMP);
    return own ? papi_result_of(pmutop_set_start(own->set)) : PAPI_ENOEVST;
}

int PAPI_reset(int set)
{
    const struct eventset *own = find(set);
    return own ? papi_result_of(pmutop_set_reset(own->set)) : PAPI_ENOEVST;
}

/* PAPI has no value for an event that has had no counter. It reads as 0, and is a conflict unless
 * the program has asked for turns and this one's may still come. */
static inline __attribute__((always_inline)) int
take_values(int set, int (*take)(pmutop_set *, int64_t *), long long *values)
{
    const struct eventset *own = find(set);
    if (!own)
        return PAPI_ENOEVST;
    int status = take(own->set, (int64_t *)values);
    if (status)
        return papi_result_of(status);
    bool uncounted = false;
    for (int i = 0, size = values ? size_of(own) : 0; i < size; i++) {
        if (take == pmutop_set_accumulate) {
            uncounted |= pmutop_set_share(own->set, (size_t)i) <= 0;
        } else if (values[i] == PMUTOP_UNCOUNTED) {
            uncounted = true;
            values[i] = 0;
        }
    }
    return uncounted && (!own->multiplexed || take == pmutop_set_stop) ? papi_result(PAPI_ECNFLCT)
                                                                       : PAPI_OK;
}

int PAPI_read(int set, long long *values)
{
    return take_values(set, pmutop_set_read, values);
}

int PAPI_accum(int set, long long *values)
{
    return take_values(set, pmutop_set_accumulate, values);
}

int PAPI_stop(int set, long long *values)
{
    return take_values(set, pmutop_set_stop, values);
}

/* A scale of 65536 gives a bucket to every two addresses, as in profil(3). */
static void add_to_profile(const struct profile_buffer *profile, uintptr_t address)
{
    __uint128_t bucket = (__uint128_t)(address - profile->offset) * profile->scale >> 17;
    if (address < profile->offset || bucket >= profile->bytes / profile->bucket_bytes)
        return;
    if (profile->bucket_bytes == sizeof(uint16_t))
        ((uint16_t *)profile->buckets)[bucket]++;
    else if (profile->bucket_bytes == sizeof(uint32_t))
        ((uint32_t *)profile->buckets)[bucket]++;
    else
        ((uint64_t *)profile->buckets)[bucket]++;
}

static void on_overflow(pmutop_set *set, size_t event, void *address, void *context)
{
    const struct eventset *own = context;
    const struct member *member = &own->members[event];
    (void)set;
    if (member->handler)
        member->handler(own->number, address, event < VECTOR_BITS ? 1LL << event : 0, NULL);
    else
        add_to_profile(&member->profile, (uintptr_t)address);
}

static int watch(int set, int threshold, struct member member, bool valid)
{
    struct eventset *own = find(set);
    int result = check_stopped(own);
    int index = result ? -1 : index_of(own, member.code);
    if (index < 0)
        return papi_result(result ? result : PAPI_ENOEVNT);
    if (threshold < 0 || (threshold && !valid))
        return papi_result(PAPI_EINVAL);
    own->members[index] = threshold ? member : (struct member){.code = member.code};
    return papi_result_of(
        pmutop_set_overflow(own->set, (size_t)index, (uint64_t)threshold, on_overflow, own));
}

int PAPI_overflow(int set, int code, int threshold, int flags, PAPI_overflow_handler_t handler)
{
    (void)flags;
    return watch(set, threshold, (struct member){code, .handler = handler}, handler);
}

int PAPI_profil(void *buffer, unsigned bytes, vptr_t offset, unsigned scale, int set, int code,
                int threshold, int flags)
{
    size_t bucket_bytes = flags & PAPI_PROFIL_BUCKET_64 ? 8 : flags & PAPI_PROFIL_BUCKET_32 ? 4 : 2;
    struct member member = {code,
                            .profile = {buffer, bytes, bucket_bytes, (uintptr_t)offset, scale}};
    if (!offset && scale == 2) /* by convention, everything goes into the first bucket */
        member.profile.scale = 0;
    return watch(set, threshold, member, buffer && bytes >= bucket_bytes);
}

int PAPI_get_overflow_event_index(int set, long long overflow_vector, int *indexes, int *count)
{
    const struct eventset *own = find(set);
    if (!own || !overflow_vector || !indexes || !count || *count < 1)
        return papi_result(own ? PAPI_EINVAL : PAPI_ENOEVST);
    int found = 0;
    for (int i = 0; i < MIN(size_of(own), VECTOR_BITS) && found < *count; i++)
        if (overflow_vector >> i & 1)
            indexes[found++] = i;
    *count = found;
    return PAPI_OK;
}
