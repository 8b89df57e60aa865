#include <papi.h>
#include <pmutop.h>
#include <stdio.h>
#include <stdlib.h>

static void touch(int pages)
{
    volatile char *p = malloc(pages * 4096L);
    for (long i = 0; i < pages; i++)
        p[i * 4096] = 1;
}

int main(void)
{
    pmutop_set *set;
    int64_t ours;
    long long theirs;
    int events = PAPI_NULL;
    if (pmutop_region_begin("all") || pmutop_set_create(&set, "page-faults", 0) ||
        pmutop_set_start(set))
        return 1;
    touch(100);
    pmutop_set_stop(set, &ours);
    pmutop_set_destroy(set);
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&events) ||
        PAPI_add_named_event(events, "perf::PAGE-FAULTS") || PAPI_start(events))
        return 2;
    touch(200);
    PAPI_stop(events, &theirs);
    printf("%ld %lld\n", (long)ours, theirs);
    return pmutop_region_end("all") || ours < 95 || ours > 120 || theirs < 195 || theirs > 220;
}
