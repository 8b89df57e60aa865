/* PAPI's timers. */
#include "lib/papi/shared.h"

/* At the nominal clock; where that is unknown, a cycle is a nanosecond. */
static long long cycles_in(uint64_t ns)
{
    uint64_t khz = pmutop_machine(PMUTOP_CLOCK_KHZ);
    return (long long)(khz ? (__uint128_t)ns * khz / 1000000 : ns);
}

long long PAPI_get_real_nsec(void)
{
    return (long long)pmutop_real_ns();
}

long long PAPI_get_real_usec(void)
{
    return PAPI_get_real_nsec() / 1000;
}

long long PAPI_get_real_cyc(void)
{
    return cycles_in(pmutop_real_ns());
}

long long PAPI_get_virt_nsec(void)
{
    return (long long)pmutop_thread_ns();
}

long long PAPI_get_virt_usec(void)
{
    return PAPI_get_virt_nsec() / 1000;
}

long long PAPI_get_virt_cyc(void)
{
    return cycles_in(pmutop_thread_ns());
}
