/* Makes code at run time, always at one address: jit NAME SECONDS [NAME SECONDS...]
 *
 * Runs the code for that much CPU time under that name in its map, and then executes itself with
 * the rest. The name "-" writes no map. Prints its id at each start. With SHARED in
 * its environment, the code lies in a memfd of that name, or in that file. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "made_code.h"
#include "work.h"

static void nothing(void)
{
}

static char *make_shared_code(const char *name)
{
    int file = *name == '/' ? open(name, O_CREAT | O_RDWR, 0600) : memfd_create(name, 0);
    if (*name == '/')
        unlink(name);
    if (write(file, code, sizeof code) < 0)
        exit(1);
    return mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    char path[64];
    const char *shared = getenv("SHARED");
    char *page = shared ? make_shared_code(shared) : make_code((void *)0x70000000);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = strcmp(argv[1], "-") == 0 ? NULL : fopen(path, "w");
    if (map) {
        fprintf(map, "%lx %zx %s\n", (unsigned long)page, sizeof code, argv[1]);
        fclose(map);
    }
    printf("%d\n", getpid());
    fflush(stdout);
    double end = seconds_on(CLOCK_PROCESS_CPUTIME_ID) + strtod(argv[2], NULL);
    while (seconds_on(CLOCK_PROCESS_CPUTIME_ID) < end)
        ((made_function *)page)(1000000, nothing);
    argv[2] = argv[0];
    return argc > 3 ? execv(argv[0], argv + 2) : 0;
}
