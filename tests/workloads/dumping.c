/* Makes code at run time and logs it in jit-PID.dump: dumping SECONDS [damaged]
 *
 * "first" runs for that much CPU time, and then "second" takes its address for twice as long. Then
 * "second" moves to the end of the page, and runs for as long as the first.
 *
 * With DEAD=N in its environment, it logs that many functions that never run before and after
 * "first": at a thousand addresses in turn, or with FRESH each at its own. With MAP, it writes
 * /tmp/perf-PID.map in place of the dump, and "second" has the end of the page from the start. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "made_code.h"
#include "work.h"

static int dump;
static FILE *map;

static void add_record(uint32_t kind, const uint64_t *words, size_t count, const char *text)
{
    char record[256] = "";
    size_t size = 16 + count * sizeof *words + (kind == 1 ? 0 : strlen(text) + 1);
    uint64_t header[] = {kind | size << 32, (uint64_t)(seconds_on(CLOCK_MONOTONIC) * 1e9)};
    memcpy(record, header, sizeof header);
    memcpy(record + sizeof header, words, count * sizeof *words);
    memcpy(record + sizeof header + count * sizeof *words, text, strlen(text) + 1);
    if (write(dump, record, size) < 0)
        exit(1);
}

static void load(const char *at, uint64_t index, const char *name, const char *file)
{
    uint64_t address = (uintptr_t)at;
    if (map) {
        fprintf(map, "%lx %zx %s\n", (unsigned long)address, sizeof code, name);
        fflush(map);
        return;
    }
    add_record(2, (uint64_t[]){address, 1, address, 10 * index}, 4, file);
    add_record(0, (uint64_t[]){0, address, address, sizeof code, index}, 5, name);
}

static void load_dead_code(void)
{
    static uint64_t index = 3;
    const char *count = getenv("DEAD");
    for (long left = count ? strtol(count, NULL, 10) : 0; left; left--, index++) {
        char name[160];
        snprintf(name, sizeof name, "%0150lu", (unsigned long)index);
        load((const char *)0x10000000 + (getenv("FRESH") ? index : index % 1000) * 256, index, name,
             "dead.js");
    }
}

static void nothing(void)
{
}

static void run(char *at, double seconds)
{
    for (double end = seconds_on(CLOCK_PROCESS_CPUTIME_ID) + seconds;
         seconds_on(CLOCK_PROCESS_CPUTIME_ID) < end;)
        ((made_function *)at)(1000000, nothing);
}

int main(int argc, char **argv)
{
    const uint32_t header[10] = {0x4a695444, 1, sizeof header};
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    char path[64];
    char *page = make_code(NULL);
    char *end = memcpy(page + 2048, code, sizeof code);
    __builtin___clear_cache(end, end + sizeof code);
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    dump = open(path, O_CREAT | O_RDWR, 0644);
    if (write(dump, header, sizeof header) < 0 ||
        mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
        return 1;
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    map = getenv("MAP") ? fopen(path, "w") : NULL;
    load_dead_code();
    load(page, 1, "first", "one.js");
    run(page, seconds);
    load_dead_code();
    if (argc > 2 && write(dump, (uint32_t[]){0, 3, 0, 0}, 16) < 0)
        return 1;
    page = argc > 2 || map ? end : page;
    load(page, 2, "second", "two.js");
    run(page, seconds);
    mprotect(page, 4096, PROT_READ | PROT_EXEC); /* as a runtime does that may not write to code */
    run(page, seconds);
    uint64_t to = (uintptr_t)end;
    add_record(1, (uint64_t[]){0, to, (uintptr_t)page, to, sizeof code, 2}, 6, "");
    run(end, seconds);
    return 0;
}
