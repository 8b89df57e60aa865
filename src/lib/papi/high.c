/* PAPI's high level, which starts the library by itself: regions, rates and the counters calls. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "lib/papi/sets.h"

enum use { UNUSED, COUNTERS, IPC, EPC, FLOPS, FLIPS };
enum { RATE_EVENTS = 3 };

struct moment {
    long long real_ns, process_ns, values[RATE_EVENTS];
};

/* A thread does one of these things at a time. */
static _Thread_local struct {
    enum use use;
    int set, code; /* that of a rate */
    struct moment first, last;
} own;

void papi_end_high_level(void)
{
    if (own.use)
        eventset_destroy(eventset_find(own.set));
    own.use = UNUSED;
}

/* In the child of a fork, the set has stopped. */
static void forget_if_stopped(void)
{
    if (own.use && eventset_check_stopped(eventset_find(own.set)) != PAPI_EISRUN)
        papi_end_high_level();
}

/* Events beyond the `needed` first ones are left out if the machine lacks them. */
static int begin(enum use use, const int *codes, int count, int needed)
{
    PAPI_library_init(PAPI_VER_CURRENT);
    own.set = PAPI_NULL;
    int result = PAPI_create_eventset(&own.set);
    if (result)
        return result;
    own.use = use;
    own.code = codes[0];
    for (int i = 0; i < count && !result; i++)
        if (i < needed || (eventset_index_of(eventset_find(own.set), codes[i]) < 0 &&
                           PAPI_query_event(codes[i]) == PAPI_OK))
            result = PAPI_add_event(own.set, codes[i]);
    own.first = own.last = (struct moment){PAPI_get_real_nsec(), PAPI_get_virt_nsec(), {0}};
    if (!result)
        result = PAPI_start(own.set);
    if (result)
        papi_end_high_level();
    return result;
}

int PAPI_num_counters(void)
{
    PAPI_library_init(PAPI_VER_CURRENT);
    return PAPI_num_hwctrs();
}

int PAPI_start_counters(int *codes, int count)
{
    forget_if_stopped();
    if (!codes || count <= 0 || own.use)
        return papi_result(own.use == COUNTERS ? PAPI_EISRUN : PAPI_EINVAL);
    return begin(COUNTERS, codes, count, count);
}

static int check_counters(const long long *values, int count)
{
    forget_if_stopped();
    if (own.use != COUNTERS)
        return papi_result(own.use ? PAPI_EINVAL : PAPI_ENOTRUN);
    return papi_result(values && count >= PAPI_num_events(own.set) ? PAPI_OK : PAPI_EINVAL);
}

int PAPI_accum_counters(long long *values, int count)
{
    int result = check_counters(values, count);
    return result ? result : PAPI_accum(own.set, values);
}

int PAPI_read_counters(long long *values, int count)
{
    int result = check_counters(values, count);
    for (int i = 0; !result && i < PAPI_num_events(own.set); i++)
        values[i] = 0;
    return result ? result : PAPI_accum(own.set, values);
}

/* It ends a rate too. */
int PAPI_stop_counters(long long *values, int count)
{
    bool reads = own.use <= COUNTERS && (count || !own.use);
    int result = reads ? check_counters(values, count) : PAPI_OK;
    if (result)
        return result;
    result = PAPI_stop(own.set, reads ? values : NULL);
    papi_end_high_level();
    return result;
}

int PAPI_rate_stop(void)
{
    if (own.use <= COUNTERS)
        return papi_result(PAPI_ENOEVNT);
    papi_end_high_level();
    return PAPI_OK;
}

struct rate {
    enum use use;
    int codes[RATE_EVENTS]; /* the event; then, for a ratio, cycles and perhaps reference cycles */
    bool from_first;        /* the times and counts, but never the rate */
    float *real_s, *process_s, *rate;
    long long *counts[RATE_EVENTS];
};

static int take_rate(struct rate rate)
{
    int count = 1 + !!rate.codes[1] + !!rate.codes[2];
    forget_if_stopped();
    if (!rate.real_s || !rate.process_s || !rate.rate || !rate.counts[0] || own.use == COUNTERS)
        return papi_result(PAPI_EINVAL);
    if (own.use != rate.use || own.code != rate.codes[0])
        papi_end_high_level();
    struct moment now = {PAPI_get_real_nsec(), PAPI_get_virt_nsec(), {0}};
    bool starts = !own.use;
    int result =
        starts ? begin(rate.use, rate.codes, count, MIN(count, 2)) : PAPI_read(own.set, now.values);
    if (result)
        return result;
    now = starts ? own.first : now;
    const struct moment *since = rate.from_first ? &own.first : &own.last;
    double divisor = count > 1 ? (double)(now.values[1] - own.last.values[1])
                               : (double)(now.process_ns - own.last.process_ns) / 1000;
    *rate.real_s = (float)(now.real_ns - since->real_ns) / 1e9F;
    *rate.process_s = (float)(now.process_ns - since->process_ns) / 1e9F;
    *rate.rate = divisor > 0 ? (float)((double)(now.values[0] - own.last.values[0]) / divisor) : 0;
    for (size_t i = 0; i < RATE_EVENTS; i++)
        if (rate.counts[i])
            *rate.counts[i] = now.values[i] - since->values[i];
    own.last = now;
    return PAPI_OK;
}

int PAPI_ipc(float *real_s, float *process_s, long long *instructions, float *ipc)
{
    return take_rate((struct rate){
        IPC, {PAPI_TOT_INS, PAPI_TOT_CYC}, false, real_s, process_s, ipc, {instructions}});
}

int PAPI_epc(int code, float *real_s, float *process_s, long long *reference_cycles,
             long long *cycles, long long *events, float *epc)
{
    return take_rate((struct rate){EPC,
                                   {code ? code : PAPI_TOT_INS, PAPI_TOT_CYC, PAPI_REF_CYC},
                                   false,
                                   real_s,
                                   process_s,
                                   epc,
                                   {events, cycles, reference_cycles}});
}

int PAPI_flops_rate(int code, float *real_s, float *process_s, long long *operations, float *mflops)
{
    if (code != PAPI_FP_OPS && code != PAPI_SP_OPS && code != PAPI_DP_OPS)
        return papi_result(PAPI_ENOEVNT);
    return take_rate((struct rate){FLOPS, {code}, false, real_s, process_s, mflops, {operations}});
}

int PAPI_flips_rate(int code, float *real_s, float *process_s, long long *instructions,
                    float *mflips)
{
    if (code != PAPI_FP_INS && code != PAPI_VEC_SP && code != PAPI_VEC_DP)
        return papi_result(PAPI_ENOEVNT);
    return take_rate(
        (struct rate){FLIPS, {code}, false, real_s, process_s, mflips, {instructions}});
}

int PAPI_flops(float *real_s, float *process_s, long long *operations, float *mflops)
{
    return take_rate(
        (struct rate){FLOPS, {PAPI_FP_OPS}, true, real_s, process_s, mflops, {operations}});
}

int PAPI_flips(float *real_s, float *process_s, long long *instructions, float *mflips)
{
    return take_rate(
        (struct rate){FLIPS, {PAPI_FP_INS}, true, real_s, process_s, mflips, {instructions}});
}

static void configure_regions(void)
{
    const char *events = secure_getenv("PAPI_EVENTS");
    const char *folder = secure_getenv("PAPI_OUTPUT_DIRECTORY");
    char output[PATH_MAX];
    snprintf(output, sizeof output, "%s/papi_hl_output/%%h-%%p.json",
             folder && *folder ? folder : ".");
    pmutop_regions_default(events && *events ? events : "task-clock,PAPI_TOT_INS,PAPI_TOT_CYC",
                           output, papi_flags_of(papi_default_settings()) & ~PMUTOP_INHERIT);
}

int PAPI_hl_region_begin(const char *region)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure_regions);
    PAPI_library_init(PAPI_VER_CURRENT);
    return papi_result(papi_code_of(pmutop_region_begin(region)));
}

int PAPI_hl_read(const char *region)
{
    return papi_result(papi_code_of(pmutop_region_read(region)));
}

int PAPI_hl_region_end(const char *region)
{
    return papi_result(papi_code_of(pmutop_region_end(region)));
}

int PAPI_hl_stop(void)
{
    int status = pmutop_regions_pause();
    return papi_result(status == PMUTOP_STOPPED ? PAPI_ENOEVNT : papi_code_of(status));
}
