/* Grows in a known way: grows MODE. Tells "ready" first, and answers each line of its
 * input with the bytes that it has taken and not given back. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum { MIB = 1 << 20, RATE = 2000000, MOST_CACHED = 1 << 20 };

static size_t size = 256, held;
static void *cached[MOST_CACHED];
static size_t cached_count;
static int line[2];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

APART static void borrow(void)
{
    char *block = malloc(size);
    memset(block, 1, size);
    KEEP(block);
    free(block);
    KEEP(0);
}

APART static void leak(void)
{
    char *block = malloc(size); /* the line that leaks */
    memset(block, 2, size);
    cached[0] = block;
    held += size;
}

static void leak_beside_borrower(void)
{
    borrow();
    leak();
}

APART static void lengthen(void)
{
    static char *text;
    text = realloc(text, held + size);
    memset(text + held, 3, size);
    held += size;
}

/* As a string does. The leak then fills each buffer that it leaves. */
APART static void append(void)
{
    static char *text;
    static size_t length, room;
    if (length + size > room) {
        char *old = text;
        text = malloc(room = 2 * (length + size));
        if (old)
            memcpy(text, old, length);
        free(old);
    }
    memset(text + length, 9, size);
    length += size;
}

static void leak_beside_appending(void)
{
    leak_beside_borrower();
    append();
}

APART static void hand_over(void)
{
    char *block = memset(malloc(size), 4, size);
    if (write(line[1], &block, sizeof block) < 0)
        exit(1);
}

static void *free_what_comes(void *unused)
{
    for (char *block; read(line[0], &block, sizeof block) > 0;)
        free(block);
    return unused;
}

static void leak_beside_handing(void)
{
    hand_over();
    leak();
}

APART static void fill_cache(void)
{
    cached[cached_count++ % MOST_CACHED] = memset(malloc(size), 5, size);
    held += size;
}

/* The last block keeps the allocator from giving the others back. */
static void empty_cache(void)
{
    for (size_t i = 0; i + 1 < cached_count; i++)
        free(cached[i]);
    held = cached_count = 0;
}

APART static void replace_oldest(void)
{
    enum { ENTRIES = 64 };
    void **entry = &cached[cached_count++ % ENTRIES];
    free(*entry);
    *entry = memset(malloc(size), 6, size);
}

APART static void map_more(int flags, int advice)
{
    size_t slack = advice == MADV_HUGEPAGE ? size : 0;
    char *start = mmap(NULL, size + slack, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    start += slack ? -(size_t)start % size : 0;
    madvise(start, size, advice);
    if (!(flags & MAP_POPULATE))
        memset(start, 7, size);
    held += size;
}

static void map_private(void)
{
    map_more(MAP_PRIVATE, MADV_NORMAL);
}

static void map_huge(void)
{
    map_more(MAP_PRIVATE, MADV_HUGEPAGE);
}

static void map_shared(void)
{
    map_more(MAP_SHARED, MADV_NORMAL);
}

static void map_populated(void)
{
    map_more(MAP_PRIVATE | MAP_POPULATE, MADV_NORMAL);
}

APART static void move_break(void)
{
    memset(sbrk((intptr_t)size), 8, size);
    held += size;
}

static const struct mode {
    const char *name;
    void (*step)(void);
    size_t size;
} modes[] = {
    {"leak", leak_beside_borrower, 256},
    {"busy", leak_beside_borrower, 256},
    {"fork", leak_beside_borrower, 4000},
    {"realloc", lengthen, 20000},
    {"append", leak_beside_appending, 128},
    {"threads", leak_beside_handing, 4000},
    {"cache", fill_cache, 4000},
    {"level", replace_oldest, 4000},
    {"mmap", map_private, 64 * 1024},
    {"huge", map_huge, 2 * MIB},
    {"shared", map_shared, 64 * 1024},
    {"populate", map_populated, 64 * 1024},
    {"brk", move_break, 64 * 1024},
};

static size_t number_in(const char *name, size_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

/* Its input has commands of one letter: go, stop, empty the cache, count its entries or
 * the blocks that a busy loop has borrowed. */
static int obey(int is_growing, int wait_ms)
{
    char command[2];
    if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, wait_ms) <= 0)
        return is_growing;
    if (read(STDIN_FILENO, command, sizeof command) <= 0)
        exit(0);
    if (*command == 'e')
        empty_cache();
    printf("%zu\n", *command == 'c' ? cached_count : held);
    return *command == 'g' || (*command != 's' && is_growing);
}

int main(int count, char **arguments)
{
    const struct mode *mode = modes;
    pthread_t thread;
    while (count < 2 || strcmp(mode->name, arguments[1]) != 0)
        if (++mode == modes + sizeof modes / sizeof *modes)
            return 2;
    size = number_in("SIZE", mode->size);
    double rate = (double)number_in("RATE", RATE);
    int is_busy = strcmp(mode->name, "busy") == 0;
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (pipe(line) != 0 ||
        (mode->step == leak_beside_handing && pthread_create(&thread, NULL, free_what_comes, NULL)))
        return 1;
    for (size_t i = 0; mode->step == replace_oldest && i < 1000; i++)
        replace_oldest();
    puts("ready");
    while (!obey(0, -1))
        continue;
    if (strcmp(mode->name, "fork") == 0 && fork() > 0)
        pause();
    prctl(PR_SET_PDEATHSIG, 9);
    for (double due = now();;) {
        /* A machine that is too slow for the rate must still get to its input. */
        for (int i = 0; i < 10000 && due < now(); i++) {
            mode->step();
            due += (double)size / rate;
        }
        for (int i = 0; is_busy && i < 1000; i++, cached_count++)
            borrow();
        if (obey(1, is_busy ? 0 : 1))
            continue;
        while (!obey(0, -1))
            continue;
        due = now();
    }
}
