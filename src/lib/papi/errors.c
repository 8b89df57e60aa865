/* PAPI's error codes, and the only printing that the layer does: the program asks for all of it. */
#include <stdatomic.h>
#include <stdlib.h>

#include "lib/papi/shared.h"

#define FAILURE(code, text) [-(code)] = {#code, text}
static const struct {
    const char *symbol, *text;
} failures[] = {
    FAILURE(PAPI_OK, "No error"),
    FAILURE(PAPI_EINVAL, "Invalid argument"),
    FAILURE(PAPI_ENOMEM, "Out of memory"),
    FAILURE(PAPI_ESYS, "A system call failed"),
    FAILURE(PAPI_ECMP, "The component cannot do this"),
    FAILURE(PAPI_ECLOST, "The counters were taken away"),
    FAILURE(PAPI_EBUG, "Internal error"),
    FAILURE(PAPI_ENOEVNT, "The event is unknown, or this machine cannot count it"),
    FAILURE(PAPI_ECNFLCT, "The event conflicts with another in the set"),
    FAILURE(PAPI_ENOTRUN, "The event set is not running"),
    FAILURE(PAPI_EISRUN, "The event set is running"),
    FAILURE(PAPI_ENOEVST, "There is no such event set"),
    FAILURE(PAPI_ENOTPRESET, "The event is not a preset"),
    FAILURE(PAPI_ENOCNTR, "This machine has no hardware counters"),
    FAILURE(PAPI_EMISC, "Unknown error"),
    FAILURE(PAPI_EPERM, "Not permitted: see kernel.perf_event_paranoid"),
    FAILURE(PAPI_ENOINIT, "PAPI_library_init has not been called"),
    FAILURE(PAPI_ENOCMP, "There is no such component"),
    FAILURE(PAPI_ENOSUPP, "Not supported"),
    FAILURE(PAPI_ENOIMPL, "Not implemented"),
    FAILURE(PAPI_EBUF, "The buffer is too small"),
    FAILURE(PAPI_EINVAL_DOM, "The domain is not supported"),
    FAILURE(PAPI_EATTR, "An attribute of the event is wrong or missing"),
    FAILURE(PAPI_ECOUNT, "There are too many events or attributes"),
    FAILURE(PAPI_ECOMBO, "These features do not go together"),
    FAILURE(PAPI_ECMP_DISABLED, "The component is turned off"),
    FAILURE(PAPI_EDELAY_INIT, "The component has not been started yet"),
    FAILURE(PAPI_EMULPASS, "The event takes several runs to count"),
};

static int print_failure(int code)
{
    if (PAPI_strerror(code))
        fprintf(stderr, "PAPI Error: Error Code %d, %s, %s\n", code, failures[-code].symbol,
                failures[-code].text);
    return code;
}

static _Thread_local int last_failure;
static atomic_int debug_level;
static _Atomic PAPI_debug_handler_t debug_handler = print_failure;

int papi_answer(int code)
{
    if (code < 0)
        last_failure = code;
    return code;
}

int papi_result(int code)
{
    if (papi_answer(code) >= 0 || debug_level == PAPI_QUIET)
        return code;
    PAPI_debug_handler_t handler = debug_handler;
    if (handler)
        handler(code);
    if (debug_level == PAPI_VERB_ESTOP)
        exit(-code);
    return code;
}

int papi_code_of(int pmutop_status)
{
    static const int codes[] = {
        [-PMUTOP_INVALID] = PAPI_EINVAL,   [-PMUTOP_NO_MEMORY] = PAPI_ENOMEM,
        [-PMUTOP_NO_EVENT] = PAPI_ENOEVNT, [-PMUTOP_NOT_ALLOWED] = PAPI_EPERM,
        [-PMUTOP_RUNNING] = PAPI_EISRUN,   [-PMUTOP_STOPPED] = PAPI_ENOTRUN,
        [-PMUTOP_SYSTEM] = PAPI_ESYS,
    };
    return (size_t)-pmutop_status < COUNT_OF(codes) ? codes[-pmutop_status] : PAPI_EMISC;
}

char *PAPI_strerror(int code)
{
    return code <= 0 && code > -(int)COUNT_OF(failures) ? (char *)failures[-code].text : NULL;
}

void PAPI_perror(const char *prefix)
{
    fprintf(stderr, "%s%s%s\n", prefix ? prefix : "", prefix && *prefix ? ": " : "",
            PAPI_strerror(last_failure));
}

PAPI_debug_option_t papi_debug(void)
{
    return (PAPI_debug_option_t){debug_level, debug_handler};
}

int papi_set_debug(PAPI_debug_option_t debug)
{
    if (debug.level < PAPI_QUIET || debug.level > PAPI_VERB_ESTOP)
        return PAPI_EINVAL;
    debug_handler = debug.handler;
    debug_level = debug.level;
    return PAPI_OK;
}

int PAPI_set_debug(int level)
{
    return papi_result(papi_set_debug((PAPI_debug_option_t){level, debug_handler}));
}
