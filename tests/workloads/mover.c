/* Moves code to other memory at the same addresses, as loaders of huge pages do, and then runs it:
 * mover HOW SECONDS [LIBRARY FUNCTION]. Built without frame pointers.
 *
 * HOW is `remap` for all of the program's code; or for the page of one function `anonymous`, `late`
 * (filled a while after it is mapped), `memfd` or `shared`; or `other`, which puts code of
 * its own making there. With a library, that function's page is moved. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "made_code.h"
#include "work.h"

#ifndef PAGE_BYTES /* with a larger size, the pages are from hugetlbfs */
#define PAGE_BYTES 4096
#endif

enum { ALL = PROT_READ | PROT_WRITE | PROT_EXEC, IS_HUGE = PAGE_BYTES / 4096 > 1 };

extern char etext[];

static KEEP __attribute__((aligned(PAGE_BYTES), section("own_pages"))) void
moved(long rounds, void (*then)(void))
{
    SPIN(rounds); /* hot */
    then();
}

static KEEP __attribute__((aligned(PAGE_BYTES), section("later_pages"))) void after(void)
{
    __asm__ volatile("");
}

static void move(const char *how, char *start, size_t size)
{
    char *copy = mmap(NULL, size, ALL, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, start, IS_HUGE ? 4096 : size); /* the file may map no more of a huge page */
    if (strcmp(how, "remap") == 0) {
        start = mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
    } else if (strcmp(how, "memfd") == 0 || strcmp(how, "shared") == 0) {
        int file = memfd_create("text", IS_HUGE ? MFD_HUGETLB : 0);
        if (ftruncate(file, (off_t)size) != 0)
            exit(1);
        memcpy(mmap(NULL, size, PROT_WRITE, MAP_SHARED, file, 0), copy, size);
        start = mmap(start, size, PROT_READ | PROT_EXEC,
                     MAP_FIXED | (*how == 's' ? MAP_SHARED : MAP_PRIVATE), file, 0);
    } else {
        start = mmap(start, size, ALL,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | (IS_HUGE ? MAP_HUGETLB : 0), -1, 0);
        if (strcmp(how, "late") == 0)
            usleep(400000);
        if (strcmp(how, "other") == 0)
            memcpy(start, code, sizeof code);
        else
            memcpy(start, copy, size);
    }
    if (start == MAP_FAILED)
        exit(1);
    __builtin___clear_cache(start, start + size);
}

static KEEP void run(made_function *function, double seconds)
{
    while (seconds_on(CLOCK_PROCESS_CPUTIME_ID) < seconds)
        function(1000000, after);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    uintptr_t page = PAGE_BYTES;
    void *function = argc > 4 ? dlsym(dlopen(argv[3], RTLD_NOW), argv[4]) : (void *)moved;
    bool whole = argc == 3 && strcmp(argv[1], "remap") == 0;
    uintptr_t start = (uintptr_t)(whole ? (void *)main : function) / page * page;
    move(argv[1], (char *)start,
         whole ? ((uintptr_t)etext - start + page - 1) / page * page : page);
    puts("ready");
    fflush(stdout);
    run((made_function *)function, strtod(argv[2], NULL));
    return 0;
}
