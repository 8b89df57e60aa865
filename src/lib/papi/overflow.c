/* What a set does at an overflow: call the program's handler, or count the address in a profile. */
#include <stdlib.h>
#include <string.h>

#include "lib/papi/sets.h"

enum { VECTOR_BITS = 63 };

struct profile {
    int flags, count;
    uint64_t random;
    PAPI_sprofil_t regions[];
};

static size_t bucket_bytes_of(int flags)
{
    return flags & PAPI_PROFIL_BUCKET_64 ? 8 : flags & PAPI_PROFIL_BUCKET_32 ? 4 : 2;
}

/* By convention, such a region is one bucket for what the others miss, whatever size it states. */
static bool takes_the_rest(const PAPI_sprofil_t *region)
{
    return !region->pr_off && region->pr_scale == 2;
}

/* A scale of 65536 gives a bucket to every two addresses, as in profil(3). */
static void *bucket_in(const PAPI_sprofil_t *region, size_t bucket_bytes, uintptr_t address)
{
    uintptr_t start = (uintptr_t)region->pr_off;
    __uint128_t bucket = (__uint128_t)(address - start) * region->pr_scale >> 17;
    if (takes_the_rest(region))
        return region->pr_base;
    if (address < start || bucket >= region->pr_size / bucket_bytes)
        return NULL;
    return (char *)region->pr_base + (size_t)bucket * bucket_bytes;
}

/* Of regions that overlap, the one that starts last has the address. */
static void *find_bucket(const struct profile *profile, uintptr_t address)
{
    void *found = NULL;
    uintptr_t found_start = 0;
    for (int i = 0; i < profile->count; i++) {
        const PAPI_sprofil_t *region = &profile->regions[i];
        void *bucket = bucket_in(region, bucket_bytes_of(profile->flags), address);
        if (bucket && (!found || (uintptr_t)region->pr_off > found_start)) {
            found = bucket;
            found_start = (uintptr_t)region->pr_off;
        }
    }
    return found;
}

/* Knuth's generator: rand() may not be called in a signal handler. */
static uint16_t draw(struct profile *profile)
{
    profile->random = profile->random * 6364136223846793005U + 1442695040888963407U;
    return (uint16_t)(profile->random >> 48);
}

static bool keeps_sample(struct profile *profile, uint64_t in_bucket)
{
    if (profile->flags & PAPI_PROFIL_RANDOM && draw(profile) <= UINT16_MAX / 4)
        return false;
    return !(profile->flags & PAPI_PROFIL_COMPRESS) || draw(profile) > in_bucket;
}

/* Each sample stands for just the threshold, so PAPI_PROFIL_WEIGHTED has nothing to weigh. */
static void add_to_profile(struct profile *profile, uintptr_t address)
{
    size_t bucket_bytes = bucket_bytes_of(profile->flags);
    void *bucket = find_bucket(profile, address);
    if (!bucket)
        return;
    if (bucket_bytes == sizeof(uint16_t))
        *(uint16_t *)bucket += keeps_sample(profile, *(uint16_t *)bucket);
    else if (bucket_bytes == sizeof(uint32_t))
        *(uint32_t *)bucket += keeps_sample(profile, *(uint32_t *)bucket);
    else
        *(uint64_t *)bucket += keeps_sample(profile, *(uint64_t *)bucket);
}

static void on_overflow(pmutop_set *set, size_t event, void *address, void *context)
{
    const struct eventset *own = context;
    const struct member *member = &own->members[event];
    (void)set;
    if (member->handler)
        member->handler(own->number, address, event < VECTOR_BITS ? 1LL << event : 0, NULL);
    else if (member->profile)
        add_to_profile(member->profile, (uintptr_t)address);
}

int eventset_watch(struct eventset *own, pmutop_set *set, int index)
{
    uint64_t period = (uint64_t)own->members[index].threshold;
    return papi_code_of(pmutop_set_overflow(set, (size_t)index, period, on_overflow, own));
}

/* `fault` is what is wrong with the member's handler or profile. */
static int check_watch(const struct eventset *own, const struct member *member, int fault)
{
    int result = eventset_check_stopped(own);
    if (result || eventset_index_of(own, member->code) < 0)
        return result ? result : PAPI_ENOEVNT;
    if (member->threshold <= 0)
        return member->threshold ? PAPI_EINVAL : PAPI_OK;
    return fault ? fault : settings_allow_overflow(own->settings) ? PAPI_OK : PAPI_ECOMBO;
}

/* Takes over the member's profile. */
static int watch(int set, struct member member, int fault)
{
    struct eventset *own = eventset_find(set);
    int result = check_watch(own, &member, fault);
    if (!result) {
        int index = eventset_index_of(own, member.code);
        struct member before = own->members[index];
        own->members[index] = member;
        result = eventset_watch(own, own->set, index);
        if (result) {
            own->members[index] = before;
            eventset_watch(own, own->set, index);
        } else {
            member = before;
        }
    }
    free(member.profile);
    return papi_result(result);
}

int PAPI_overflow(int set, int code, int threshold, int flags, PAPI_overflow_handler_t handler)
{
    (void)flags;
    struct member member = {code, threshold, .handler = threshold ? handler : NULL};
    return watch(set, member, handler ? PAPI_OK : PAPI_EINVAL);
}

static int make_profile(const PAPI_sprofil_t *regions, int count, int flags, struct profile **made)
{
    if (!regions || count <= 0)
        return PAPI_EINVAL;
    if (flags & (PAPI_PROFIL_DATA_EAR | PAPI_PROFIL_INST_EAR))
        return PAPI_ENOSUPP;
    for (int i = 0; i < count; i++) {
        size_t least = takes_the_rest(&regions[i]) ? 1 : bucket_bytes_of(flags);
        if (!regions[i].pr_base || regions[i].pr_size < least)
            return PAPI_EINVAL;
    }
    size_t bytes = (size_t)count * sizeof *regions;
    *made = malloc(sizeof **made + bytes);
    if (!*made)
        return PAPI_ENOMEM;
    **made = (struct profile){flags, count, 1};
    memcpy((*made)->regions, regions, bytes);
    return PAPI_OK;
}

int PAPI_sprofil(PAPI_sprofil_t *regions, int count, int set, int code, int threshold, int flags)
{
    struct member member = {code, .threshold = threshold};
    int fault = threshold ? make_profile(regions, count, flags, &member.profile) : PAPI_OK;
    return watch(set, member, fault);
}

int PAPI_profil(void *buffer, unsigned bytes, vptr_t offset, unsigned scale, int set, int code,
                int threshold, int flags)
{
    PAPI_sprofil_t region = {buffer, bytes < bucket_bytes_of(flags) ? 0 : bytes, offset, scale};
    return PAPI_sprofil(&region, 1, set, code, threshold, flags);
}

int PAPI_get_overflow_event_index(int set, long long overflow_vector, int *indexes, int *count)
{
    const struct eventset *own = eventset_find(set);
    if (!own || !overflow_vector || !indexes || !count || *count < 1)
        return papi_result(own ? PAPI_EINVAL : PAPI_ENOEVST);
    int found = 0;
    for (int i = 0; i < MIN(eventset_size(own), VECTOR_BITS) && found < *count; i++)
        if (overflow_vector >> i & 1)
            indexes[found++] = i;
    *count = found;
    return PAPI_OK;
}
