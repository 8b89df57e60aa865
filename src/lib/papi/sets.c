#include "lib/papi/sets.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SETS = 16384 };

static _Atomic(struct eventset *) eventsets[MOST_SETS];

struct eventset *eventset_find(int number)
{
    return number >= 0 && number < MOST_SETS ? eventsets[number] : NULL;
}

int eventset_index_of(const struct eventset *own, int code)
{
    for (int i = 0; i < eventset_size(own); i++)
        if (own->members[i].code == code)
            return i;
    return -1;
}

int eventset_check_stopped(const struct eventset *own)
{
    return !own ? PAPI_ENOEVST : pmutop_set_is_running(own->set) ? PAPI_EISRUN : PAPI_OK;
}

void eventset_destroy(struct eventset *own)
{
    if (!own)
        return;
    int size = eventset_size(own);
    pmutop_set_destroy(own->set);
    for (int i = 0; i < size; i++)
        free(own->members[i].profile);
    if (own->number != PAPI_NULL)
        eventsets[own->number] = NULL;
    free(own);
}

void eventset_destroy_all(void)
{
    for (size_t i = 0; i < MOST_SETS; i++)
        eventset_destroy(eventsets[i]);
}

/* PAPI_GRN_SYS is all that runs on the caller's CPU. */
static int aim(pmutop_set *set, struct settings settings)
{
    int cpu = settings.cpu;
    if (cpu == PMUTOP_ANY && !settings.tid && settings.granularity == PAPI_GRN_SYS)
        cpu = sched_getcpu();
    if (cpu == PMUTOP_ANY && !settings.tid)
        return PMUTOP_OK;
    return pmutop_set_attach(set, settings.tid ? settings.tid : PMUTOP_ANY, cpu);
}

int eventset_change(struct eventset *own, struct settings settings)
{
    pmutop_set *set;
    int result = papi_code_of(pmutop_set_create(&set, NULL, papi_flags_of(settings)));
    if (!result)
        result = papi_code_of(aim(set, settings));
    for (int i = 0; !result && i < eventset_size(own); i++) {
        result = papi_code_of(pmutop_set_add(set, papi_event_name(own->members[i].code)));
        if (!result && own->members[i].threshold)
            result = settings_allow_overflow(settings) ? eventset_watch(own, set, i) : PAPI_ECOMBO;
    }
    pmutop_set_destroy(result ? set : own->set);
    if (!result) {
        own->set = set;
        own->settings = settings;
    }
    return result;
}

static int take_number(struct eventset *own)
{
    for (own->number = 0; own->number < MOST_SETS; own->number++) {
        struct eventset *none = NULL;
        if (atomic_compare_exchange_strong(&eventsets[own->number], &none, own))
            return PAPI_OK;
    }
    own->number = PAPI_NULL;
    return PAPI_ENOMEM;
}

int PAPI_create_eventset(int *set)
{
    int result = papi_register_thread();
    if (result || !set || *set != PAPI_NULL)
        return papi_result(result ? result : PAPI_EINVAL);
    struct eventset *own = calloc(1, sizeof *own);
    if (!own)
        return papi_result(PAPI_ENOMEM);
    own->number = PAPI_NULL;
    result = eventset_change(own, papi_default_settings());
    if (!result)
        result = take_number(own);
    *set = own->number;
    if (result)
        eventset_destroy(own);
    return papi_result(result);
}

static int remove_member(struct eventset *own, int index)
{
    int later = eventset_size(own) - index - 1;
    int result = papi_code_of(pmutop_set_remove(own->set, (size_t)index));
    if (!result) {
        free(own->members[index].profile);
        memmove(&own->members[index], &own->members[index + 1],
                (size_t)later * sizeof *own->members);
    }
    return result;
}

static bool same_settings(struct settings one, struct settings other)
{
    return one.domain == other.domain && one.granularity == other.granularity &&
           one.inherits == other.inherits && one.tid == other.tid && one.cpu == other.cpu;
}

/* What is left is like a new set. */
int PAPI_cleanup_eventset(int set)
{
    struct eventset *own = eventset_find(set);
    int result = eventset_check_stopped(own);
    while (!result && eventset_size(own))
        result = remove_member(own, eventset_size(own) - 1);
    if (!result)
        own->multiplexed = own->has_component = false;
    if (!result && !same_settings(own->settings, papi_default_settings()))
        result = eventset_change(own, papi_default_settings());
    return papi_result(result);
}

int PAPI_destroy_eventset(int *set)
{
    if (!set)
        return papi_result(PAPI_EINVAL);
    struct eventset *own = eventset_find(*set);
    int result = eventset_check_stopped(own);
    if (result || eventset_size(own))
        return papi_result(result ? result : PAPI_EINVAL);
    eventset_destroy(own);
    *set = PAPI_NULL;
    return PAPI_OK;
}

int PAPI_assign_eventset_component(int set, int component)
{
    struct eventset *own = eventset_find(set);
    int result = own ? papi_check_component(component) : PAPI_ENOEVST;
    if (!result)
        own->has_component = true;
    return papi_result(result);
}

int PAPI_get_eventset_component(int set)
{
    const struct eventset *own = eventset_find(set);
    return papi_result(!own ? PAPI_ENOEVST : own->has_component ? 0 : PAPI_ENOCMP);
}

int PAPI_set_multiplex(int set)
{
    struct eventset *own = eventset_find(set);
    int result = eventset_check_stopped(own);
    if (result || own->multiplexed)
        return papi_result(result ? result : PAPI_EINVAL);
    own->multiplexed = true;
    return PAPI_OK;
}

int PAPI_get_multiplex(int set)
{
    const struct eventset *own = eventset_find(set);
    return papi_result(own ? own->multiplexed : PAPI_ENOEVST);
}

int PAPI_add_event(int set, int code)
{
    struct eventset *own = eventset_find(set);
    const char *name = papi_event_name(code);
    int result = eventset_check_stopped(own);
    if (result || (result = papi_check_component(0)))
        return papi_result(result);
    if (!name)
        return papi_result(code & PAPI_UE_MASK ? PAPI_ENOEVNT : PAPI_EINVAL);
    if (eventset_index_of(own, code) >= 0 || eventset_size(own) == MOST_CODES)
        return papi_result(PAPI_ECNFLCT);
    own->members[eventset_size(own)] = (struct member){.code = code};
    result = papi_code_of(pmutop_set_add(own->set, name));
    own->has_component |= !result;
    return papi_result(result);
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
    struct eventset *own = eventset_find(set);
    int result = eventset_check_stopped(own);
    int index = result ? -1 : eventset_index_of(own, code);
    return papi_result(result ? result : index < 0 ? PAPI_EINVAL : remove_member(own, index));
}

int PAPI_remove_named_event(int set, const char *name)
{
    int code;
    int result = PAPI_event_name_to_code(name, &code);
    return result ? result : PAPI_remove_event(set, code);
}

int PAPI_num_events(int set)
{
    const struct eventset *own = eventset_find(set);
    return papi_result(own ? eventset_size(own) : PAPI_ENOEVST);
}

int PAPI_list_events(int set, int *codes, int *count)
{
    const struct eventset *own = eventset_find(set);
    if (!own || !count || *count < 0 || (*count && !codes))
        return papi_result(own ? PAPI_EINVAL : PAPI_ENOEVST);
    for (int i = 0; i < *count && i < eventset_size(own); i++)
        codes[i] = own->members[i].code;
    *count = eventset_size(own);
    return PAPI_OK;
}

int PAPI_state(int set, int *state)
{
    const struct eventset *own = eventset_find(set);
    if (!own || !state)
        return papi_result(own ? PAPI_EINVAL : PAPI_ENOEVST);
    *state = pmutop_set_is_running(own->set) ? PAPI_RUNNING : PAPI_STOPPED;
    *state |= own->multiplexed ? PAPI_MULTIPLEXING : 0;
    *state |= own->settings.tid ? PAPI_ATTACHED : 0;
    *state |= own->settings.cpu != PMUTOP_ANY ? PAPI_CPU_ATTACHED : 0;
    for (int i = 0; i < eventset_size(own); i++)
        *state |= own->members[i].handler   ? PAPI_OVERFLOWING
                  : own->members[i].profile ? PAPI_PROFILING
                                            : 0;
    return PAPI_OK;
}

static int result_of(int status)
{
    return papi_result(papi_code_of(status));
}

int PAPI_start(int set)
{
    const struct eventset *own = eventset_find(set);
    if (!own || !eventset_size(own))
        return papi_result(own ? PAPI_ENOCMP : PAPI_ENOEVST);
    return result_of(pmutop_set_start(own->set));
}

int PAPI_reset(int set)
{
    const struct eventset *own = eventset_find(set);
    return own ? result_of(pmutop_set_reset(own->set)) : papi_result(PAPI_ENOEVST);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): PAPI's prototype */
int PAPI_write(int set, long long *values)
{
    const struct eventset *own = eventset_find(set);
    return own ? result_of(pmutop_set_write(own->set, (int64_t *)values))
               : papi_result(PAPI_ENOEVST);
}

/* PAPI has no value for an event that has had no counter. It reads as 0, and is a conflict unless
 * the program has asked for turns and this one's may still come. */
static inline __attribute__((always_inline)) int
take_values(int set, int (*take)(pmutop_set *, int64_t *), long long *values)
{
    const struct eventset *own = eventset_find(set);
    if (!own)
        return papi_result(PAPI_ENOEVST);
    int status = take(own->set, (int64_t *)values);
    if (status)
        return result_of(status);
    bool uncounted = false;
    for (int i = 0, size = values ? eventset_size(own) : 0; i < size; i++) {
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

int PAPI_read_ts(int set, long long *values, long long *cycles)
{
    if (!cycles)
        return papi_result(PAPI_EINVAL);
    int result = PAPI_read(set, values);
    *cycles = PAPI_get_real_cyc();
    return result;
}
