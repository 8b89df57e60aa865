/* Counts a loop through PAPI: papi_counts ROUNDS EVENT... Prints PAPI_stop's result and the values.
 */
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int set = PAPI_NULL;
    long long values[16];
    PAPI_library_init(PAPI_VER_CURRENT);
    PAPI_create_eventset(&set);
    for (int i = 2; i < argc; i++)
        if (PAPI_add_named_event(set, argv[i]) != PAPI_OK)
            return 1;
    if (argc < 3 || PAPI_start(set) != PAPI_OK)
        return 1;
    for (volatile long left = strtol(argv[1], NULL, 10); left > 0; left--)
        continue;
    printf("%d", PAPI_stop(set, values));
    for (int i = 2; i < argc; i++)
        printf(" %lld", values[i - 2]);
    return 0;
}
