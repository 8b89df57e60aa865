/* Builds against any PAPI. Prints return codes, then counts; with an argument, a read's time. */
#include <papi.h>
#include <stdio.h>

#include "touch.h"

static volatile int overflows;

static void on_overflow(int set, void *address, long long vector, void *context)
{
    (void)set, (void)address, (void)context;
    overflows += vector != 0;
}

#define SHOW(call) printf("%d ", call)

int main(int argc, char **argv)
{
    int set = PAPI_NULL;
    int code = 0;
    long long read[2] = {0}, sum[2] = {0}, last[2] = {0};
    SHOW(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
#if defined(PAPI_TOT_INS) && PAPI_OK != PAPI_EINVAL
    SHOW(PAPI_TOT_INS);
#endif
    const PAPI_address_map_t *map = &PAPI_get_executable_info()->address_info;
    unsigned short buckets[4] = {0};
    int state = 0;
    SHOW((vptr_t)touch >= map->text_start && (vptr_t)touch < map->text_end);
    SHOW(PAPI_start(77));
    SHOW(PAPI_create_eventset(&set));
    SHOW(PAPI_add_named_event(set, "NO_SUCH_EVENT") < 0); /* which code depends on the components */
    SHOW(PAPI_event_name_to_code("perf::PAGE-FAULTS", &code));
    SHOW(PAPI_add_event(set, code));
    SHOW(PAPI_add_named_event(set, "perf::TASK-CLOCK"));
    SHOW(PAPI_stop(set, last));
    SHOW(PAPI_start(set));
    SHOW(PAPI_start(set));
    SHOW(PAPI_cleanup_eventset(set));
    if (argc > 1 && argv[1]) {
        long long began = PAPI_get_virt_nsec();
        for (int i = 0; i < 50000; i++)
            PAPI_read(set, read);
        printf("\n%f\n", (double)(PAPI_get_virt_nsec() - began) / 50000);
        return 0;
    }
    SHOW(PAPI_reset(set));
    touch(1000);
    SHOW(PAPI_read(set, read));
    touch(1000);
    SHOW(PAPI_accum(set, sum));
    touch(500);
    SHOW(PAPI_stop(set, last));
    SHOW(PAPI_overflow(set, code, 100, 0, on_overflow));
    SHOW(PAPI_start(set));
    touch(2050);
    SHOW(PAPI_stop(set, NULL));
    SHOW(PAPI_state(set, &state) + state);
    SHOW(PAPI_overflow(set, code, 0, 0, on_overflow));
    SHOW(PAPI_profil(buckets, sizeof buckets, (vptr_t)touch, 256, set, code, 100, 0));
    SHOW(PAPI_start(set));
    touch(1050);
    SHOW(PAPI_stop(set, NULL));
    SHOW(PAPI_profil(buckets, sizeof buckets, (vptr_t)touch, 256, set, code, 0, 0));
    SHOW(PAPI_destroy_eventset(&set));
    SHOW(PAPI_cleanup_eventset(set));
    SHOW(PAPI_destroy_eventset(&set));
    printf("\n%lld %lld %lld %d %d\n", read[0], sum[0], last[0], overflows, buckets[0]);
    PAPI_shutdown();
    return 0;
}
