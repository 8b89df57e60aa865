/* Starting and ending the PAPI layer. */
#include <stdatomic.h>

#include "lib/papi/sets.h"

static atomic_bool initialized;

int PAPI_library_init(int version)
{
    if (version >> 16 != PAPI_VER_CURRENT >> 16)
        return papi_result(PAPI_EINVAL);
    initialized = true;
    int result = papi_register_thread();
    return result ? papi_result(result) : PAPI_VER_CURRENT;
}

int PAPI_is_initialized(void)
{
    if (!initialized)
        return PAPI_NOT_INITED;
    return PAPI_LOW_LEVEL_INITED | (papi_threads_have_ids() ? PAPI_THREAD_LEVEL_INITED : 0);
}

void PAPI_shutdown(void)
{
    papi_end_high_level();
    eventset_destroy_all();
    papi_forget_threads();
    papi_reset_defaults();
    initialized = false;
}

/* Any set takes turns on the counters when it must. */
int PAPI_multiplex_init(void)
{
    return PAPI_OK;
}
